//! Attention, and rotary positions.

use smallvec::smallvec;
use talario_autograd::{Functional as F, Tensor};
use talario_core::limits::Limits;
use talario_core::{DType, Result, bail, ensure};

use super::Operator;
use super::arguments::{choice, count, expect_float_precision, indices, like_input, number, sizes};
use super::generators::{positions, positions_along, turned_along};
use super::indexing::gathered;
use super::parts::padded;
use crate::{Call, Lowering, Node, Outputs, Value, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("Attention", 3..=7, |node| {
        let attention = Attention::new(node)?;
        multiple(move |call| attention.lower(call))
    }),
    ("LinearAttention", 3..=6, linear_attention),
    ("RotaryEmbedding", 3..=4, rotary_embedding),
];

/// An input as `[batch, heads, tokens, features]`, which it may be already.
fn heads(call: &Call<'_>, at: usize, count: Option<i64>) -> Result<Tensor> {
    let input = call.float(at)?;
    match (&*input.shape(), count) {
        (&[_, own, _, _], _) if count.is_none_or(|count| count == own as i64) => Ok(input),
        (&[batch, tokens, width], Some(count @ 1..)) => {
            input.reshape([batch, tokens, count as usize, width / count as usize])?.transpose(1, 2)
        }
        (own, _) => bail!(Shape, "input {at} has shape {own:?}, which does not fit the number of heads"),
    }
}

/// The opposite, for a result that is laid out as the first input is.
fn merged(call: &Call<'_>, heads: Tensor) -> Result<Value> {
    like_input(call, if call.shape(0)?.len() == 3 { heads.transpose(1, 2)?.flatten_with(2, 3)? } else { heads })
}

struct Attention {
    query_heads: Option<i64>,
    key_heads: Option<i64>,
    scale: Option<f64>,
    softcap: f64,
    is_causal: bool,
    /// Which step of the scores is an output: the products, or those after the cap, the mask or the softmax.
    shown: Option<usize>,
}

impl Attention {
    fn new(node: &Node<'_>) -> Result<Self> {
        expect_float_precision(node, "softmax_precision")?;
        let shown = node.int("qk_matmul_output_mode")?.unwrap_or(0);
        ensure!((0..4).contains(&shown), File, "the qk_matmul_output_mode {shown}");
        ensure!(node.has_input(4) == node.has_input(5), File, "only one of past_key and past_value");
        Ok(Self {
            query_heads: node.int("q_num_heads")?,
            key_heads: node.int("kv_num_heads")?,
            scale: node.float("scale")?.map(f64::from),
            softcap: number(node, "softcap", 0.0)?,
            is_causal: node.flag("is_causal", false)?,
            shown: node.has_output(3).then_some(shown as usize),
        })
    }

    fn lower(&self, call: &Call<'_>) -> Result<Outputs> {
        let with_past = |at: usize| {
            let new = heads(call, at, self.key_heads)?;
            call.optional_float(at + 3)?.map_or(Ok(new.clone()), |past| Tensor::cat_with(&[past, new], 2))
        };
        let (query, key, value) = (heads(call, 0, self.query_heads)?, with_past(1)?, with_past(2)?);
        let past = call.get(4).map_or(Ok(0), |_| sizes(call, 4).map(|[_, _, past, _]| past))?;
        let (own, shared) = (query.size(1)?, key.size(1)?);
        let fits = shared > 0 && own.is_multiple_of(shared) && value.size(1)? == shared;
        ensure!(fits, Shape, "{own} heads of queries cannot share {shared} of keys and {} of values", value.size(1)?);

        let is_fused = self.softcap == 0.0 && self.shown.is_none();
        // The op's causal mask starts at the first key.
        let leaves_causal = self.is_causal && is_fused && past == 0;
        let mask = mask(call, query.size(2)?, key.size(2)?, (self.is_causal && !leaves_causal).then_some(past))?;
        let (output, shown) = if is_fused {
            let (mask, is_grouped) = (mask.as_ref(), own != shared);
            let output = F::scaled_dot_product_attention_with(
                &query,
                &key,
                &value,
                mask,
                0.0,
                leaves_causal,
                self.scale,
                is_grouped,
            )?;
            (output, None)
        } else {
            let repeated = |heads: &Tensor| heads.repeat_interleave_with((own / shared) as i64, 1, None);
            let steps = self.scores(&query, &repeated(&key)?, mask)?;
            (steps[3].matmul(&repeated(&value)?)?, self.shown.map(|step| steps[step].clone()))
        };
        let mut outputs: Outputs = smallvec![merged(call, output)?, like_input(call, key)?];
        outputs.push(Value::new(value, call.ty(2)?)?);
        outputs.extend(shown.map(|scores| like_input(call, scores)).transpose()?);
        Ok(outputs)
    }

    fn scores(&self, query: &Tensor, key: &Tensor, mask: Option<Tensor>) -> Result<[Tensor; 4]> {
        let scale = self.scale.unwrap_or((query.size(3)? as f64).sqrt().recip());
        let products = query.mul(scale)?.matmul(&key.transpose(2, 3)?)?;
        let capped = if self.softcap == 0.0 {
            products.clone()
        } else {
            products.div(self.softcap)?.tanh()?.mul(self.softcap)?
        };
        let masked = mask.map_or(Ok(capped.clone()), |mask| capped.add(&mask.expand_as(&capped)?))?;
        // A query that sees no key gives zeros, as in the fused op.
        let is_blind = masked.eq(f64::NEG_INFINITY)?.all_with(3, true)?;
        let weights = masked.masked_fill(&is_blind, 0.0)?.softmax(3)?.masked_fill(&is_blind, 0.0)?;
        Ok([products, capped, masked, weights])
    }
}

/// What is added to the scores. With `causal`, the first query sees that many keys before its own.
fn mask(call: &Call<'_>, queries: usize, keys: usize, causal: Option<usize>) -> Result<Option<Tensor>> {
    let device = call.device();
    let hide = |mask: Option<Tensor>, sees: Tensor| {
        mask.map_or_else(|| Tensor::zeros((), device), Ok)?.r#where(&sees, f64::NEG_INFINITY).map(Some)
    };
    let mut mask = None;
    if call.get(3).is_some() {
        let given = call.tensor(3)?;
        let missing = [[0, keys.saturating_sub(given.size(-1)?) as i64]];
        mask = match given.dtype() {
            DType::Bool => hide(None, padded(&given, &missing, false.into())?)?,
            _ => Some(padded(&given.float()?, &missing, f64::NEG_INFINITY.into())?),
        };
    }
    if let Some(past) = causal {
        mask = hide(mask, positions(keys, device)?.le(&positions_along(queries, 0, 2, device)?.add(past as i64)?)?)?;
    }
    if call.get(6).is_some() {
        mask = hide(mask, positions(keys, device)?.lt(&turned_along(&indices(call, 6)?, 0, 4)?)?)?;
    }
    Ok(mask)
}

fn rotary_embedding(node: &Node<'_>) -> Result<Lowering> {
    let (count, is_interleaved) =
        (node.int("num_heads")?.filter(|&count| count != 0), node.flag("interleaved", false)?);
    let turned = node.int("rotary_embedding_dim")?.filter(|&width| width != 0);
    single(move |call| {
        let input = heads(call, 0, count)?;
        let width = input.size(3)? as i64;
        let turned = turned.unwrap_or(width);
        let angles = |at: usize| {
            let (table, own) = (call.input(at)?, call.shape(at)?);
            let rows = call.get(3).map_or(Ok(table.clone()), |places| gathered(call, table, 0, places))?;
            let fits = matches!(*rows.shape()?, [_, _, pairs] if 2 * pairs as i64 == turned);
            ensure!(fits, Shape, "a cache of shape {own} does not turn {turned} features");
            rows.float(call.device())?.unsqueeze(1)
        };
        let (cosines, sines) = (angles(1)?, angles(2)?);
        let (sizes, side) = if is_interleaved { ([turned / 2, 2], 4) } else { ([2, turned / 2], 3) };
        let pairs = input.narrow(3, 0, turned)?.unflatten(3, sizes)?;
        let (real, imaginary) = (pairs.select(side, 0)?, pairs.select(side, 1)?);
        let halves =
            [real.mul(&cosines)?.sub(&imaginary.mul(&sines)?)?, real.mul(&sines)?.add(&imaginary.mul(&cosines)?)?];
        let result = Tensor::stack_with(&halves, side)?.flatten_with(3, 4)?;
        if turned == width {
            return merged(call, result);
        }
        merged(call, Tensor::cat_with(&[result, input.narrow(3, turned, width - turned)?], 3)?)
    })
}

/// A recurrence on a matrix of keys by values for each head.
fn linear_attention(node: &Node<'_>) -> Result<Lowering> {
    let (own, shared) = (count(node, "q_num_heads", None)?, count(node, "kv_num_heads", None)?);
    ensure!(own.is_multiple_of(shared), File, "{own} heads of queries for {shared} of keys");
    let rules =
        [("gated_delta", [true, true]), ("linear", [false, false]), ("gated", [true, false]), ("delta", [false, true])];
    let fits = choice(node, "update_rule", &rules)? == [node.has_input(4), node.has_input(5)];
    ensure!(fits, File, "a decay or a beta that its update_rule does not call for, or none where it does");
    let scale = number(node, "scale", 0.0)?;
    // It only says how the work might be divided.
    node.ignore("chunk_size");
    multiple(move |call| {
        let [batch, tokens, width] = sizes(call, 0)?;
        let of_keys = |at| sizes::<3>(call, at).and_then(|_| heads(call, at, Some(shared as i64)));
        let queries = call.float(0)?.reshape([batch, tokens, shared, own / shared, width / own])?;
        let (keys, values) = (of_keys(1)?, of_keys(2)?);
        let decays = call.get(4).map(|_| of_keys(4)?.exp()).transpose()?;
        let rates = call.optional_float(5)?.map(|rates| rates.expand([batch, tokens, shared])).transpose()?;

        let held = [batch, shared, width / own, values.size(3)?];
        let mut state = call.optional_float(3)?.map_or_else(|| Tensor::zeros(held, call.device()), Ok)?;
        ensure!(state.shape() == held, Shape, "the past state has shape {}, not {held:?}", state.shape());
        let outputs = Limits::current().try_collect((0..tokens as i64).map(|token| {
            let (key, mut value) = (keys.narrow(2, token, 1)?, values.narrow(2, token, 1)?);
            if let Some(decays) = &decays {
                state = state.mul(&decays.narrow(2, token, 1)?.transpose(2, 3)?)?;
            }
            if let Some(rates) = &rates {
                value =
                    value.sub(&key.matmul(&state)?)?.mul(&rates.select(1, token)?.reshape([batch, shared, 1, 1])?)?;
            }
            state = state.add(&key.transpose(2, 3)?.mul(&value)?)?;
            queries.select(1, token)?.matmul(&state)
        }))?;
        let scale = if scale == 0.0 { ((width / own) as f64).sqrt().recip() } else { scale };
        let output = Tensor::stack_with(&outputs, 1)?.mul(scale)?.flatten_with(2, 4)?;
        Ok(smallvec![like_input(call, output)?, Value::new(state, call.ty(call.get(3).map_or(0, |_| 3))?)?])
    })
}
