//! Attention, and the transformer's encoder layer.

use talario_core::ensure;

use super::{Dropout, Functional, LayerNorm, Linear, Members, Module, init};
use crate::{DType, Device, Result, Tensor};

/// Attention masks. A bool mask is true where attention is forbidden, and a float one is added to the scores.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Masks<'a> {
    attention: Option<&'a Tensor>,
    key_padding: Option<&'a Tensor>,
    causal: bool,
}

impl<'a> Masks<'a> {
    /// No masks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a mask of `[queries, keys]` or `[batch * heads, queries, keys]`.
    pub fn attention(self, mask: &'a Tensor) -> Self {
        Self { attention: Some(mask), ..self }
    }

    /// Adds a mask of `[batch, keys]`.
    pub fn key_padding(self, mask: &'a Tensor) -> Self {
        Self { key_padding: Some(mask), ..self }
    }

    /// Adds the causal mask, which hides later keys from each query.
    pub fn causal(self) -> Self {
        Self { causal: true, ..self }
    }

    /// All masks as one term to add to scores of `[..batch, heads, queries, keys]`, where the batch is one size or
    /// none.
    fn merged(self, batch: &[usize], [heads, queries, keys]: [usize; 3]) -> Result<Option<Tensor>> {
        let additive = |mask: &Tensor| match mask.dtype() {
            DType::Bool => Tensor::zeros(mask.shape(), &mask.device())?.masked_fill(mask, f64::NEG_INFINITY),
            dtype if dtype.is_float() => Ok(mask.clone()),
            dtype => Err(talario_core::error!(DType, "a mask must be bool or floating-point, not {dtype}")),
        };
        let attention = self.attention.map(|mask| {
            let (shape, each) = (mask.shape(), [batch.iter().product::<usize>() * heads, queries, keys]);
            ensure!(
                shape == each || *shape == each[1..],
                Shape,
                "the attention mask must be {:?} or {each:?}, not {shape}",
                &each[1..]
            );
            if shape.len() == 3 && !batch.is_empty() {
                additive(mask)?.unflatten(0, [batch[0], heads])
            } else {
                additive(mask)
            }
        });
        let key_padding = self.key_padding.map(|mask| {
            let shape = mask.shape();
            ensure!(
                shape.split_last() == Some((&keys, batch)),
                Shape,
                "the key padding mask must be {:?}, not {shape}",
                [batch, &[keys]].concat()
            );
            additive(mask)?.unsqueeze(-2)?.unsqueeze(-2)
        });
        match (attention.transpose()?, key_padding.transpose()?) {
            (Some(attention), Some(key_padding)) => attention.add(&key_padding).map(Some),
            (attention, key_padding) => Ok(attention.or(key_padding)),
        }
    }
}

/// Attention with several heads, over sequences of `[steps, batch, embed_dim]` or those without the batch.
///
/// [`Module::forward`] is self-attention with no mask.
#[derive(Debug)]
pub struct MultiheadAttention {
    /// The projections of queries, keys and values, stacked. Its keys are `in_proj_weight` and `in_proj_bias`.
    pub in_proj: Linear,
    /// The projection of the joined heads.
    pub out_proj: Linear,
    /// Applied to the attention weights. The default probability is 0.
    pub dropout: Dropout,
    /// Whether the batch comes before the steps. The default is `false`.
    pub batch_first: bool,
    heads: usize,
}

impl MultiheadAttention {
    /// A layer whose heads each have an equal part of `embed_dim`.
    pub fn new(embed_dim: usize, num_heads: usize, device: &Device) -> Result<Self> {
        ensure!(
            embed_dim > 0 && embed_dim.is_multiple_of(num_heads),
            Argument,
            "an embed_dim of {embed_dim} cannot be split into {num_heads} heads"
        );
        let (stacked, size) = (embed_dim.saturating_mul(3), embed_dim as f64);
        let linear = |outputs: usize, fan_in| -> Result<Linear> {
            let weight = init::uniform([outputs, embed_dim], fan_in, device)?;
            Ok(Linear { weight, bias: Some(init::constant(outputs, 0.0, device)?) })
        };
        // The input projection has Xavier's initialisation, with a bound of sqrt(6 / (inputs + outputs)).
        let (in_proj, out_proj) = (linear(stacked, 4.0 * size / 6.0)?, linear(embed_dim, size)?);
        Ok(Self { in_proj, out_proj, dropout: Dropout::new(0.0), batch_first: false, heads: num_heads })
    }

    /// For each query, the mean of the values, weighted by how well their keys match it.
    pub fn forward_with(&self, query: &Tensor, key: &Tensor, value: &Tensor, masks: Masks<'_>) -> Result<Tensor> {
        let ([q, k, v], size) = ([query, key, value].map(Tensor::shape), self.out_proj.weight.size(0)?);
        let time = usize::from(self.batch_first && q.len() == 3);
        let alike = q.len() == k.len() && (0..q.len()).all(|dim| dim == time || q[dim] == k[dim]);
        ensure!(
            matches!(*q, [_, last] | [_, _, last] if last == size) && alike && k == v,
            Shape,
            "the query {q}, key {k} and value {v} must have {size} features and one batch, and as many keys as values"
        );
        let [queries, keys, values] = self
            .project([query, key, value])?
            .map(|projected| projected.unflatten(-1, [self.heads, size / self.heads])?.movedim(time as i64, -2));
        let batch = if q.len() == 3 { &q[1 - time..2 - time] } else { &[] };
        let mixed = Functional::scaled_dot_product_attention_with(
            &queries?,
            &keys?,
            &values?,
            &masks.merged(batch, [self.heads, q[time], k[time]])?,
            self.dropout.chance(),
            masks.causal,
            None,
            false,
        )?;
        self.out_proj.forward(&mixed.movedim(-2, time as i64)?.flatten_with(-2, -1)?)
    }

    fn project(&self, inputs: [&Tensor; 3]) -> Result<[Tensor; 3]> {
        if inputs.iter().all(|input| input.is(inputs[0])) {
            let parts = self.in_proj.forward(inputs[0])?.chunk_with(3, -1)?;
            return Ok(std::array::from_fn(|part| parts[part].clone()));
        }
        let weights = self.in_proj.weight.chunk(3)?;
        let biases = self.in_proj.bias.as_ref().map(|bias| bias.chunk(3)).transpose()?;
        let part =
            |at: usize| Functional::linear_with(inputs[at], &weights[at], biases.as_ref().map(|biases| &biases[at]));
        Ok([part(0)?, part(1)?, part(2)?])
    }
}

impl Module for MultiheadAttention {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.forward_with(input, input, input, Masks::new())
    }

    fn members(&self) -> Members<'_> {
        Members::new()
            .parameter("in_proj_weight", &self.in_proj.weight)
            .parameter("in_proj_bias", &self.in_proj.bias)
            .module("out_proj", &self.out_proj)
            .module("dropout", &self.dropout)
    }
}

/// Self-attention and then a feed-forward network, each with a residual connection and a normalisation.
#[non_exhaustive]
pub struct TransformerEncoderLayer {
    /// The attention. Its `batch_first` is the layer's.
    pub self_attn: MultiheadAttention,
    /// The first layer of the feed-forward network.
    pub linear1: Linear,
    /// The second layer of the feed-forward network.
    pub linear2: Linear,
    /// The activation between those two layers. The default is a ReLU.
    pub activation: Box<dyn Module>,
    /// The attention's normalisation.
    pub norm1: LayerNorm,
    /// The feed-forward network's normalisation.
    pub norm2: LayerNorm,
    /// Whether a block's input is normalised, and not its sum with the residual. The default is `false`.
    pub norm_first: bool,
    /// Applied after the activation and after each block.
    pub dropout: Dropout,
}

impl TransformerEncoderLayer {
    /// A layer in training mode. In PyTorch, `dim_feedforward` defaults to 2048 and `dropout` to 0.1.
    pub fn new(d_model: usize, nhead: usize, dim_feedforward: usize, dropout: f64, device: &Device) -> Result<Self> {
        Ok(Self {
            self_attn: MultiheadAttention {
                dropout: Dropout::new(dropout),
                ..MultiheadAttention::new(d_model, nhead, device)?
            },
            linear1: Linear::new(d_model, dim_feedforward, device)?,
            linear2: Linear::new(dim_feedforward, d_model, device)?,
            activation: Box::new(Tensor::relu),
            norm1: LayerNorm::new(d_model, device)?,
            norm2: LayerNorm::new(d_model, device)?,
            norm_first: false,
            dropout: Dropout::new(dropout),
        })
    }

    /// [`Module::forward`] with masks for the attention.
    pub fn forward_with(&self, input: &Tensor, masks: Masks<'_>) -> Result<Tensor> {
        let attended = self.residual(input, &self.norm1, |x| self.self_attn.forward_with(x, x, x, masks))?;
        self.residual(&attended, &self.norm2, |x| {
            self.linear2.forward(&self.dropout.forward(&self.activation.forward(&self.linear1.forward(x)?)?)?)
        })
    }

    fn residual(&self, input: &Tensor, norm: &LayerNorm, block: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        let with_block = |x: &Tensor| input.add(&self.dropout.forward(&block(x)?)?);
        if self.norm_first { with_block(&norm.forward(input)?) } else { norm.forward(&with_block(input)?) }
    }
}

impl Module for TransformerEncoderLayer {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.forward_with(input, Masks::new())
    }

    fn members(&self) -> Members<'_> {
        Members::new()
            .module("self_attn", &self.self_attn)
            .module("linear1", &self.linear1)
            .module("dropout", &self.dropout)
            .module("linear2", &self.linear2)
            .module("norm1", &self.norm1)
            .module("norm2", &self.norm2)
            .module("activation", &*self.activation)
    }
}
