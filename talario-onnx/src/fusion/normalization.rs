//! Layer normalisation, as it is written out before opset 17.

use talario_autograd::Functional;
use talario_core::Result;

use super::matcher::Matcher;
use super::{Found, is_float32};
use crate::graph::Id;
use crate::node::Attribute;
use crate::{Call, Value};

/// `(x - mean) / sqrt(variance + eps)` along the last axis, with a weight and a bias if it has them.
pub(super) fn layer_norm(matcher: &mut Matcher<'_>, result: Id) -> Option<Found> {
    let weighted = |matcher: &mut Matcher<'_>, id, bias| {
        matcher
            .either(id, "Mul", |matcher, standard, weight| Some((standardized(matcher, standard)?, Some(weight), bias)))
    };
    let ((x, axis, eps), weight, bias) = matcher
        .either(result, "Add", |matcher, scaled, bias| weighted(matcher, scaled, Some(bias)))
        .or_else(|| weighted(matcher, result, None))
        .or_else(|| Some((standardized(matcher, result)?, None, None)))?;
    let fusion = Box::new(move |call: &Call<'_>| normalize(call, axis, eps));
    Some(Found { name: "LayerNormalization", inputs: vec![Some(x), weight, bias], fusion })
}

/// The input, the axis and epsilon.
fn standardized(matcher: &mut Matcher<'_>, id: Id) -> Option<(Id, i64, f64)> {
    let [centered, deviation] = matcher.inputs(id, "Div")?;
    let ([x, mean], [sum]) = (matcher.inputs(centered, "Sub")?, matcher.inputs(deviation, "Sqrt")?);
    let (input, axis) = mean_of(matcher, mean)?;
    matcher.either(sum, "Add", |matcher, variance, eps| {
        let (squares, other_axis) = mean_of(matcher, variance)?;
        let is_square = match matcher.inputs(squares, "Pow") {
            Some([base, two]) => base == centered && matcher.number(two) == Some(2.0),
            None => matcher.inputs(squares, "Mul")? == [centered; 2],
        };
        (is_square && input == x && axis == other_axis).then_some((x, axis, matcher.number(eps)?))
    })
}

/// The input and the axis of a mean along one axis, which is kept.
fn mean_of(matcher: &mut Matcher<'_>, id: Id) -> Option<(Id, i64)> {
    let node = matcher.node(id, "ReduceMean").filter(|node| node.int("keepdims", 1) == Some(1))?;
    let axes = match node.attribute("axes") {
        Some(Attribute::Ints(axes)) => axes.to_vec(),
        _ => matcher.numbers(node.input(1)?)?.iter().map(|axis| axis.to_i64()).collect(),
    };
    let [axis] = axes[..] else { return None };
    Some((node.input(0)?, axis))
}

fn normalize(call: &Call<'_>, axis: i64, eps: f64) -> Result<Option<Value>> {
    let shape = call.shape(0)?;
    let Some(&width) = shape.last().filter(|&&width| width > 0) else { return Ok(None) };
    let is_vector = |at| call.get(at).is_none_or(|own| own.shape().is_ok_and(|shape| shape == [width]));
    if !(is_float32(call) && (axis == -1 || axis == shape.len() as i64 - 1) && is_vector(1) && is_vector(2)) {
        return Ok(None);
    }
    let (weight, bias) = (call.optional_float(1)?, call.optional_float(2)?);
    Ok(Some(Functional::layer_norm_with(&call.tensor(0)?, width, weight.as_ref(), bias.as_ref(), eps)?.into()))
}
