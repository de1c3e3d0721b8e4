//! Activation functions.

use talario_autograd::{Approximate, Functional as F, Tensor};
use talario_core::Result;

use super::Operator;
use super::arguments::{choice, in_float, like_input, number, resolve_axis};
use super::generators::positions_along;
use crate::{Call, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("Celu", 1..=1, |node| with_alpha(node, 1.0, |x, alpha| F::celu_with(x, alpha, false))),
    ("Elu", 1..=1, |node| with_alpha(node, 1.0, |x, alpha| F::elu_with(x, alpha, false))),
    ("Gelu", 1..=1, |node| {
        let approximate = choice(node, "approximate", &[("none", Approximate::None), ("tanh", Approximate::Tanh)])?;
        in_float(move |x| F::gelu_with(x, approximate))
    }),
    ("HardSigmoid", 1..=1, |node| {
        let (alpha, beta) = (number(node, "alpha", 0.2)?, number(node, "beta", 0.5)?);
        in_float(move |x| hard_sigmoid(x, alpha, beta))
    }),
    ("HardSwish", 1..=1, |_| in_float(F::hardswish)),
    ("Hardmax", 1..=1, |node| along_axis(node, hardmax)),
    ("LeakyRelu", 1..=1, |node| with_alpha(node, 0.01, |x, alpha| F::leaky_relu_with(x, alpha, false))),
    ("LogSoftmax", 1..=1, |node| along_axis(node, |x, axis| x.log_softmax(axis))),
    ("Mish", 1..=1, |_| in_float(F::mish)),
    ("PRelu", 2..=2, |_| single(prelu)),
    ("Relu", 1..=1, |_| single(|call| Value::new(call.tensor(0)?.relu()?, call.ty(0)?))),
    ("Selu", 1..=1, |node| {
        let (alpha, gamma) = (number(node, "alpha", 1.673_263_2)?, number(node, "gamma", 1.050_701)?);
        in_float(move |x| F::elu_with(x, alpha, false)?.mul(gamma))
    }),
    ("Shrink", 1..=1, |node| {
        let (bias, limit) = (number(node, "bias", 0.0)?, number(node, "lambd", 0.5)?);
        in_float(move |x| x.add(bias)?.r#where(&x.lt(-limit)?, &x.sub(bias)?.r#where(&x.gt(limit)?, 0.0)?))
    }),
    ("Sigmoid", 1..=1, |_| in_float(Tensor::sigmoid)),
    ("Softmax", 1..=1, |node| along_axis(node, |x, axis| x.softmax(axis))),
    ("Softplus", 1..=1, |_| in_float(F::softplus)),
    ("Softsign", 1..=1, |_| in_float(F::softsign)),
    ("Swish", 1..=1, |node| with_alpha(node, 1.0, swish)),
    ("Tanh", 1..=1, |_| in_float(Tensor::tanh)),
    ("ThresholdedRelu", 1..=1, |node| with_alpha(node, 1.0, thresholded_relu)),
];

pub fn with_alpha(node: &Node<'_>, default: f32, function: fn(&Tensor, f64) -> Result<Tensor>) -> Result<Lowering> {
    let alpha = number(node, "alpha", default)?;
    in_float(move |input| function(input, alpha))
}

pub fn hard_sigmoid(input: &Tensor, alpha: f64, beta: f64) -> Result<Tensor> {
    if (alpha as f32, beta) == (1.0 / 6.0, 0.5) {
        return F::hardsigmoid(input);
    }
    F::hardtanh_with(&input.mul(alpha)?.add(beta)?, 0, 1, false)
}

pub fn swish(input: &Tensor, alpha: f64) -> Result<Tensor> {
    if alpha == 1.0 { F::silu(input) } else { input.mul(&input.mul(alpha)?.sigmoid()?) }
}

pub fn thresholded_relu(input: &Tensor, alpha: f64) -> Result<Tensor> {
    input.r#where(&input.gt(alpha)?, 0.0)
}

fn prelu(call: &Call<'_>) -> Result<Value> {
    let input = call.tensor(0)?;
    like_input(call, input.r#where(&input.gt(0)?, &input.mul(call.argument(1)?.operand())?)?)
}

fn hardmax(input: &Tensor, axis: i64) -> Result<Tensor> {
    if input.numel() == 0 {
        return Ok(input.clone());
    }
    let dim = resolve_axis(axis, input.dim())?;
    positions_along(input.shape()[dim], dim, input.dim(), &input.device())?.eq(&input.argmax_with(axis, true)?)
}

/// Before opset 13, such an operator takes all dimensions from its axis on as one.
fn along_axis(node: &Node<'_>, function: fn(&Tensor, i64) -> Result<Tensor>) -> Result<Lowering> {
    let flattens = node.opset() < 13;
    let axis = node.int("axis")?.unwrap_or(if flattens { 1 } else { -1 });
    in_float(move |input| {
        let axis = resolve_axis(axis, input.dim())? as i64;
        if flattens { function(&input.flatten_with(axis, -1)?, axis)?.reshape_as(input) } else { function(input, axis) }
    })
}
