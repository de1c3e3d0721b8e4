//! Attention.

use talario_core::kernel::{AttentionSettings, HEAD_GRANULE, MAX_HEAD, map};
use talario_core::random::Key;
use talario_core::{Array, DType, Layout, Result, Shape, broadcast_shapes, ensure};
use talario_macros::ops;

use super::sampling::{checked_probability, dropped};
use crate::tape::{Saved, is_grad_enabled, through};
use crate::{Functional, Tensor};

/// Fewer queries, as in generating a token, would leave most of a tile idle, and their scores are small anyway.
const FEWEST_QUERIES: usize = 8;

#[ops]
impl Functional {
    /// For each query of [.., queries, features], the values weighted by the softmax of its products with the keys.
    /// A bool mask is true where a query may attend, and a float one is added to the products. With `enableGqa`,
    /// several heads of queries share one of keys and values.
    #[op(samples(
        "[n,l,e], [n,s,e], [n,s,v]",
        "[n,2,l,e], [n,2,s,e], [n,2,s,v], isCausal=true",
        "[l,e], [n,s,e], [n,s,v], bool[l,s], scale=0.3",
        "[n,l,e], [n,s,e], [n,s,v], [n,1,s]",
        "[4,l,e], [2,s,e], [2,s,v], enableGqa=true",
        "[2,l+30,16], [2,s+30,16], [2,s+30,16], isCausal=true",
        "[l+7,e], [n,s+60,e], [n,s+60,v+32], bool[l+7,s+60]",
        "[1,2,l+62,e+32], [1,2,s,e+32], [s,v], constant[s], isCausal=true"
    ))]
    pub fn scaled_dot_product_attention(
        query: &Tensor,
        key: &Tensor,
        value: &Tensor,
        #[default(None)] attn_mask: Option<&Tensor>,
        #[default(0.0)] dropout_p: f64,
        #[default(false)] is_causal: bool,
        #[default(None)] scale: Option<f64>,
        #[default(false)] enable_gqa: bool,
    ) -> Result<Tensor> {
        let [q, k, v] = [query, key, value].map(Tensor::shape);
        let least = if enable_gqa { 3 } else { 2 };
        ensure!(
            q.len().min(k.len()).min(v.len()) >= least && q.last() == k.last() && k[k.len() - 2] == v[v.len() - 2],
            Shape,
            "the query {q}, key {k} and value {v} do not have shapes [.., queries, features], [.., keys, features] and [.., keys, any]"
        );
        [(query, "the query"), (key, "the key"), (value, "the value")]
            .into_iter()
            .try_for_each(|(head, name)| head.expect_float32(name))?;
        let shared = |heads: &Tensor| {
            if !enable_gqa {
                return Ok(heads.clone());
            }
            let (wanted, own) = (query.size(-3)?, heads.size(-3)?);
            ensure!(
                own > 0 && wanted.is_multiple_of(own),
                Shape,
                "{wanted} heads of queries cannot share {own} of keys or values"
            );
            heads.repeat_interleave_with((wanted / own) as i64, -3, None)
        };

        let (key, value) = (shared(key)?, shared(value)?);
        let leading = |tensor: &Tensor| Shape::new(&tensor.shape()[..tensor.dim() - 2]);
        let mut scores = broadcast_shapes(&broadcast_shapes(&leading(query)?, &leading(&key)?)?, &leading(&value)?)?;
        [q[q.len() - 2], k[k.len() - 2]].into_iter().for_each(|size| scores.push(size));
        let mask = attn_mask.map(|mask| additive(mask, scores)).transpose()?;
        let scale = scale.unwrap_or((q[q.len() - 1].max(1) as f64).sqrt().recip());
        checked_probability(dropout_p)?;

        // Nothing fuses across attention. If inference is cut here, all layers of a transformer share one plan, so a
        // new shape is planned once and not for each, and a GPU runs one layer while the next is recorded.
        if ![query, &key, &value].iter().any(|head| head.is_tracked()) {
            query.device().end_layer()?;
        }
        let is_fusible = q[q.len() - 2] >= FEWEST_QUERIES
            && scores.len() <= 5
            && !scores.contains(&0)
            && [q, v].iter().all(|shape| (1..=MAX_HEAD).contains(&shape[shape.len() - 1]))
            && !mask.as_ref().is_some_and(Tensor::is_tracked);
        let dropout = (dropout_p > 0.0).then(|| (dropout_p, Key::draw()));
        let (heads, settings) =
            ([query, &key, &value], AttentionSettings { scale: scale as f32, causal: is_causal, dropout });
        if is_fusible { fused(heads, mask, scores, settings) } else { by_products(heads, mask.as_ref(), settings) }
    }
}

/// Attention from other ops, which stores the scores.
fn by_products(
    [query, key, value]: [&Tensor; 3],
    mask: Option<&Tensor>,
    settings: AttentionSettings,
) -> Result<Tensor> {
    let mut weights = query.mul(settings.scale)?.matmul(&key.transpose(-2, -1)?)?;
    if settings.causal {
        let earlier = Tensor::ones_with([query.size(-2)?, key.size(-2)?], DType::Bool, &query.device(), false)?;
        weights = weights.r#where(&earlier.tril()?, f64::NEG_INFINITY)?;
    }
    let weights = mask.map_or(Ok(weights.clone()), |mask| weights.add(mask))?.normalized_exponentials(-1, true)?;
    settings.dropout.map_or(Ok(weights.clone()), |(p, key)| dropped(&weights, p, key, weights.dim()))?.matmul(value)
}

/// A mask as the floats that are added to scores of this shape.
fn additive(mask: &Tensor, scores: Shape) -> Result<Tensor> {
    // The scores are never stored, so they may be past the limit on a tensor's size.
    let own = mask.shape();
    let fits = own.len() <= scores.len()
        && own.iter().rev().zip(scores.iter().rev()).all(|(own, size)| own == size || *own == 1);
    ensure!(fits, Shape, "a mask of shape {own} does not broadcast to the scores, of shape {scores}");
    match mask.dtype() {
        DType::Bool => {
            map([&*mask.array()], DType::Float32, |[sees]| sees.select(0.0, f64::NEG_INFINITY)).map(Tensor::new)
        }
        _ => mask.expect_floating("a mask that is not bool").and_then(|()| mask.float()),
    }
}

fn fused(heads: [&Tensor; 3], mask: Option<Tensor>, scores: Shape, settings: AttentionSettings) -> Result<Tensor> {
    let width = heads[2].size(-1)?;
    let [query, key, value] = heads.map(|head| {
        // Zeros add nothing to a product.
        let missing = (head.size(-1)?.next_multiple_of(HEAD_GRANULE) - head.size(-1)?) as i64;
        let head = if missing > 0 { Functional::pad(head, &[0, missing])? } else { head.clone() };
        let shape: Shape = scores[..scores.len() - 2].iter().chain(&head.shape()[head.dim() - 2..]).copied().collect();
        if shape == head.shape() { Ok(head) } else { head.expand(shape) }
    });
    let (query, key, value) = (query?, key?, value?);
    let stretched = move |mask: &Array| {
        let strides = mask.layout().dims().map(|(size, stride)| if size == 1 { 0 } else { stride });
        let strides = std::iter::repeat_n(0, scores.len() - mask.shape().len()).chain(strides).collect();
        mask.view(Layout { shape: scores, strides, ..*mask.layout() })
    };
    let mask = mask.map(|mask| stretched(&mask.array()));
    let [output, logsumexp] = settings.forward([&query.array(), &key.array(), &value.array()], mask.as_ref())?;

    let (heads, mask) = ([&query, &key, &value].map(Saved::factor), mask.as_ref().map(Saved::constant));
    let saved = [&output, &logsumexp].map(Saved::constant);
    let output = Tensor::with_gradient(output, [Some(&query), Some(&key), Some(&value)], move |gradient, sink| {
        let [query, key, value] = &heads;
        let mask = mask.as_ref().map(Saved::array).transpose()?;
        if is_grad_enabled() {
            return through(
                [query.tensor()?, key.tensor()?, value.tensor()?],
                gradient,
                sink,
                |[query, key, value]| {
                    by_products(
                        [&query.float()?, &key.float()?, &value.float()?],
                        mask.map(Tensor::new).as_ref(),
                        settings,
                    )
                },
            );
        }
        let (heads, results) = ([query.array()?, key.array()?, value.array()?], [saved[0].array()?, saved[1].array()?]);
        let gradients = settings.backward(heads.each_ref(), mask.as_ref(), &gradient.array(), results.each_ref())?;
        gradients
            .into_iter()
            .enumerate()
            .try_for_each(|(input, gradient)| sink.give(input, || Ok(Tensor::new(gradient))))
    });
    if output.size(-1)? == width { Ok(output) } else { output.narrow(-1, 0, width as i64)?.copy() }
}
