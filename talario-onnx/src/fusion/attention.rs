//! Scaled dot-product attention, as exporters write it out.

use talario_autograd::{Functional, Tensor};
use talario_core::{Result, Shape, broadcast_shapes};

use super::matcher::Matcher;
use super::{Found, is_float32};
use crate::graph::Id;
use crate::{Call, Value};

// The fused node's inputs. The keys are transposed, and any of the last five may be left out.
const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;
const MASK: usize = 3;
const QUERY_FACTOR: usize = 4;
const KEY_FACTOR: usize = 5;
const FACTOR: usize = 6;
const DIVISOR: usize = 7;

/// `softmax(query @ key * scale + mask) @ value`. The scale may be on the scores or on their factors.
pub(super) fn attention(matcher: &mut Matcher<'_>, result: Id) -> Option<Found> {
    let [weights, value] = matcher.inputs(result, "MatMul")?;
    let weights = matcher.attempt(|matcher| without_nans(matcher, weights)).unwrap_or(weights);
    let softmax = matcher.node(weights, "Softmax")?;
    let (axis, logits) = (softmax.int("axis", if softmax.opset < 13 { 1 } else { -1 })?, softmax.input(0)?);
    let mut inputs = matcher
        .either(logits, "Add", |matcher, product, mask| scores(matcher, product, Some(mask)))
        .or_else(|| scores(matcher, logits, None))?;
    inputs[VALUE] = Some(value);
    Some(Found { name: "Attention", inputs: inputs.into(), fusion: Box::new(move |call| attend(call, axis)) })
}

/// PyTorch gives zeros to a query that may attend to nothing, and so does the fused op.
fn without_nans(matcher: &mut Matcher<'_>, id: Id) -> Option<Id> {
    let [condition, zero, weights] = matcher.inputs(id, "Where")?;
    let is_zero = matches!(matcher.numbers(zero)?[..], [number] if number.to_f64() == 0.0);
    (is_zero && matcher.inputs(condition, "IsNaN")? == [weights]).then_some(weights)
}

fn scores(matcher: &mut Matcher<'_>, id: Id, mask: Option<Id>) -> Option<[Option<Id>; 8]> {
    let mut inputs = [None; 8];
    inputs[MASK] = mask;
    let product = if let Some([product, divisor]) = matcher.inputs(id, "Div") {
        inputs[DIVISOR] = Some(divisor);
        product
    } else {
        split_factor(matcher, id, &mut inputs[FACTOR])
    };
    let [query, key] = matcher.inputs(product, "MatMul")?;
    inputs[QUERY] = Some(split_factor(matcher, query, &mut inputs[QUERY_FACTOR]));
    inputs[KEY] = Some(split_factor(matcher, key, &mut inputs[KEY_FACTOR]));
    Some(inputs)
}

/// A value without the number that it was multiplied by. That is a constant, or the root of a head's size.
fn split_factor(matcher: &mut Matcher<'_>, id: Id, factor: &mut Option<Id>) -> Id {
    let is_number =
        |matcher: &Matcher<'_>, id| matcher.numbers(id).is_some_and(|all| all.len() == 1) || matcher.is(id, "Sqrt");
    let split = matcher.is_used_once(id).then(|| {
        matcher.either(id, "Mul", |matcher, rest, number| is_number(matcher, number).then_some((rest, number)))
    });
    split.flatten().map_or(id, |(rest, number)| {
        *factor = Some(number);
        rest
    })
}

fn attend(call: &Call<'_>, axis: i64) -> Result<Option<Value>> {
    let Some(scale) = is_float32(call).then(|| scale(call)).flatten().filter(|_| fits(call, axis) == Some(true)) else {
        return Ok(None);
    };
    let [query, key, value] = [QUERY, KEY, VALUE].map(|at| call.tensor(at));
    let (key, mask): (_, Option<Tensor>) = (key?.transpose(-2, -1)?, call.optional_float(MASK)?);
    let attended = Functional::scaled_dot_product_attention_with(
        &query?,
        &key,
        &value?,
        mask.as_ref(),
        0.0,
        false,
        Some(scale),
        false,
    )?;
    Ok(Some(attended.into()))
}

/// The product of the factors, if each is one number on the host.
fn scale(call: &Call<'_>) -> Option<f64> {
    let number = |at| {
        let Some(value) = call.get(at) else { return Some(1.0) };
        let [number] = value.on_host()? else { return None };
        (value.shape().ok()?.len() <= 2).then(|| number.to_f64())
    };
    Some(number(QUERY_FACTOR)? * number(KEY_FACTOR)? * number(FACTOR)? / number(DIVISOR)?)
        .filter(|scale| scale.is_normal())
}

/// Whether all three are matrices, the softmax is over the keys, and the mask does not enlarge the scores.
fn fits(call: &Call<'_>, axis: i64) -> Option<bool> {
    let [query, key, value] = [QUERY, KEY, VALUE].map(|at| call.shape(at).ok().filter(|shape| shape.len() >= 2));
    let (query, key, value) = (query?, key?, value?);
    let leading = |shape: Shape| Shape::new(&shape[..shape.len() - 2]).ok();
    let mut scores = broadcast_shapes(&leading(query)?, &leading(key)?).ok()?;
    [query[query.len() - 2], key[key.len() - 1]].into_iter().for_each(|size| scores.push(size));
    let mask = call.get(MASK).map_or(Some(scores), |mask| mask.shape().ok())?;
    let is_within = mask.len() <= scores.len()
        && mask.iter().rev().zip(scores.iter().rev()).all(|(own, size)| own == size || *own == 1);
    Some(is_within && (axis == -1 || axis == scores.len() as i64 - 1) && !value.contains(&0))
}
