//! Random numbers, from Talario's generator.
//!
//! ONNX does not say which numbers a `seed` gives, so a node that would draw from one is refused.

use smallvec::smallvec;
use talario_autograd::Tensor;
use talario_core::{DType, Result, Scalar, Shape, ensure};

use super::Operator;
use super::arguments::{count, like_input, number, shape_of, sizes};
use crate::{Call, ElementType, Lowering, Node, Value, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("Bernoulli", 1..=1, |node| {
        let ty = node.element_type("dtype")?;
        single(move |call| Value::new(call.float(0)?.bernoulli()?, ty.unwrap_or(call.ty(0)?)))
    }),
    ("Dropout", 1..=3, dropout),
    ("Multinomial", 1..=1, |node| {
        let (ty, samples) = (node.element_type("dtype")?, count(node, "sample_size", Some(1))? as i64);
        single(move |call| {
            sizes::<2>(call, 0)?;
            Value::wrapped(
                call.float(0)?.softmax(1)?.multinomial_with(samples, true)?,
                ty.unwrap_or(ElementType::INT32),
            )
        })
    }),
    ("RandomNormal", 0..=0, normal),
    ("RandomNormalLike", 1..=1, normal),
    ("RandomUniform", 0..=0, uniform),
    ("RandomUniformLike", 1..=1, uniform),
];

fn normal(node: &Node<'_>) -> Result<Lowering> {
    let (mean, scale) = (number(node, "mean", 0.0)?, number(node, "scale", 1.0)?);
    drawing(node, move |shape, call| Tensor::randn(shape, call.device())?.mul(scale)?.add(mean))
}

fn uniform(node: &Node<'_>) -> Result<Lowering> {
    let (low, high) = (number(node, "low", 0.0)?, number(node, "high", 1.0)?);
    drawing(node, move |shape, call| Tensor::rand(shape, call.device())?.mul(high - low)?.add(low))
}

/// The shape and the default type are those of the input, if there is one.
fn drawing(node: &Node<'_>, draw: impl Fn(Shape, &Call<'_>) -> Result<Tensor> + 'static) -> Result<Lowering> {
    let ty = node.element_type("dtype")?;
    if node.has_input(0) {
        return single(move |call| Value::new(draw(call.shape(0)?, call)?, ty.unwrap_or(call.ty(0)?)));
    }
    let shape = shape_of(node.ints("shape")?.ok_or_else(|| node.missing("shape"))?)?;
    single(move |call| Value::new(draw(shape, call)?, ty.unwrap_or(ElementType::FLOAT32)))
}

fn dropout(node: &Node<'_>) -> Result<Lowering> {
    let is_off = |flag: &Value| flag.on_host() == Some(&[Scalar::Bool(false)]);
    if !node.has_input(2) || node.constant(2).is_some_and(is_off) {
        node.ignore("seed");
        node.ignore("ratio");
    }
    let (has_mask, is_mask_bool) = (node.has_output(1), node.opset() >= 10);
    multiple(move |call| {
        let is_training = call.get(2).map(Value::scalar).transpose()?.is_some_and(|flag| flag.to_i64() != 0);
        if !is_training && !has_mask {
            return Ok(smallvec![call.input(0)?.clone()]);
        }
        let (output, is_kept) = if is_training {
            let ratio = call.get(1).map(Value::scalar).transpose()?.map_or(0.5, Scalar::to_f64);
            ensure!((0.0..1.0).contains(&ratio), Argument, "the ratio must be from 0 to below 1, not {ratio}");
            let is_kept = Tensor::rand(call.shape(0)?, call.device())?.ge(ratio)?;
            (like_input(call, call.float(0)?.mul(&is_kept)?.div(1.0 - ratio)?)?, is_kept)
        } else {
            (call.input(0)?.clone(), Tensor::ones_with(call.shape(0)?, DType::Bool, call.device(), false)?)
        };
        Ok(smallvec![output, if is_mask_bool { is_kept.into() } else { like_input(call, is_kept)? }])
    })
}
