//! Elementwise arithmetic and elementary functions.

use talario_autograd::{Operand, Rounding, Tensor};
use talario_core::limits::Limits;
use talario_core::{Result, Scalar, broadcast_shapes, ensure};

use super::arguments::{in_float, like_input, number, shared_type};
use super::host::{self, fold};
use super::{MANY, Operator};
use crate::{Argument, Call, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("Abs", 1..=1, |_| unary(i64::checked_abs, f32::abs, Tensor::abs)),
    ("Acos", 1..=1, |_| in_float(Tensor::acos)),
    ("Acosh", 1..=1, |_| in_float(Tensor::acosh)),
    ("Add", 2..=2, |_| folding(sum, |a, b| a.add(b))),
    ("Asin", 1..=1, |_| in_float(Tensor::asin)),
    ("Asinh", 1..=1, |_| in_float(Tensor::asinh)),
    ("Atan", 1..=1, |_| in_float(Tensor::atan)),
    ("Atanh", 1..=1, |_| in_float(Tensor::atanh)),
    ("Ceil", 1..=1, |_| unary(Some, f32::ceil, Tensor::ceil)),
    ("Clip", 1..=3, clip),
    ("Cos", 1..=1, |_| in_float(Tensor::cos)),
    ("Cosh", 1..=1, |_| in_float(Tensor::cosh)),
    ("Div", 2..=2, |_| folding(|numbers| fold(numbers, i64::checked_div, |a, b| Some(a / b)), divide)),
    ("Erf", 1..=1, |_| in_float(Tensor::erf)),
    ("Exp", 1..=1, |_| in_float(Tensor::exp)),
    ("Floor", 1..=1, |_| unary(Some, f32::floor, Tensor::floor)),
    ("Log", 1..=1, |_| in_float(Tensor::log)),
    ("Max", 1..=MANY, |_| folding(largest, |a, b| a.maximum(b))),
    ("Mean", 1..=MANY, |_| single(mean)),
    ("Min", 1..=MANY, |_| folding(smallest, |a, b| a.minimum(b))),
    ("Mod", 2..=2, modulo),
    ("Mul", 2..=2, |_| folding(product, |a, b| a.mul(b))),
    ("Neg", 1..=1, |_| unary(i64::checked_neg, |x| -x, Tensor::neg)),
    ("Pow", 2..=2, |_| single(power)),
    ("Reciprocal", 1..=1, |_| unary(|_| None, f32::recip, Tensor::reciprocal)),
    ("Round", 1..=1, |_| unary(Some, f32::round_ties_even, Tensor::round)),
    ("Sign", 1..=1, |_| single(|call| like_input(call, sign(&call.tensor(0)?)?))),
    ("Sin", 1..=1, |_| in_float(Tensor::sin)),
    ("Sinh", 1..=1, |_| in_float(Tensor::sinh)),
    ("Sqrt", 1..=1, |_| unary(|_| None, f32::sqrt, Tensor::sqrt)),
    ("Sub", 2..=2, |_| folding(|numbers| fold(numbers, i64::checked_sub, |a, b| Some(a - b)), |a, b| a.sub(b))),
    ("Sum", 1..=MANY, |_| folding(sum, |a, b| a.add(b))),
    ("Tan", 1..=1, |_| in_float(Tensor::tan)),
];

/// A function of numbers on the host. Where it has no value, the device decides.
pub type OnHost = fn(&[Scalar]) -> Option<Scalar>;

pub type Binary = fn(&Tensor, Operand<'_>) -> Result<Tensor>;

pub fn sum(numbers: &[Scalar]) -> Option<Scalar> {
    fold(numbers, i64::checked_add, |a, b| Some(a + b))
}

pub fn product(numbers: &[Scalar]) -> Option<Scalar> {
    fold(numbers, i64::checked_mul, |a, b| Some(a * b))
}

pub fn largest(numbers: &[Scalar]) -> Option<Scalar> {
    fold(numbers, |a, b| Some(a.max(b)), |a, b| a.partial_cmp(&b).map(|order| if order.is_lt() { b } else { a }))
}

pub fn smallest(numbers: &[Scalar]) -> Option<Scalar> {
    fold(numbers, |a, b| Some(a.min(b)), |a, b| a.partial_cmp(&b).map(|order| if order.is_gt() { b } else { a }))
}

fn unary(
    on_int: fn(i64) -> Option<i64>,
    on_float: fn(f32) -> f32,
    on_device: fn(&Tensor) -> Result<Tensor>,
) -> Result<Lowering> {
    let on_host = move |numbers: &[Scalar]| match numbers[0] {
        Scalar::Int(number) => on_int(number).map(Scalar::Int),
        Scalar::Float(number) => Some(on_float(number as f32).into()),
        _ => None,
    };
    single(move |call| match host::elementwise(call, call.ty(0)?, &on_host)? {
        Some(result) => Ok(result),
        None => like_input(call, on_device(&call.tensor(0)?)?),
    })
}

/// An operator that combines its inputs from left to right.
fn folding(on_host: OnHost, on_device: Binary) -> Result<Lowering> {
    single(move |call| match host::elementwise(call, shared_type(call, 0)?, &on_host)? {
        Some(result) => Ok(result),
        None => like_input(call, fold_inputs(call, call.tensor(0)?, on_device)?),
    })
}

fn fold_inputs(call: &Call<'_>, first: Tensor, combine: Binary) -> Result<Tensor> {
    (1..call.input_count()).try_fold(first, |result, at| combine(&result, call.argument(at)?.operand()))
}

fn divide(dividend: &Tensor, divisor: Operand<'_>) -> Result<Tensor> {
    dividend.div_with(divisor, (!dividend.dtype().is_float()).then_some(Rounding::Trunc))
}

fn mean(call: &Call<'_>) -> Result<Value> {
    let total = fold_inputs(call, call.float(0)?, |a, b| a.add(b))?;
    like_input(call, total.div(call.input_count() as f64)?)
}

fn modulo(node: &Node<'_>) -> Result<Lowering> {
    if node.flag("fmod", false)? {
        return folding(|numbers| fold(numbers, i64::checked_rem, |_, _| None), |a, b| a.fmod(b));
    }
    fn with_sign_of_divisor(a: i64, b: i64) -> Option<i64> {
        a.checked_rem(b).map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
    }
    folding(|numbers| fold(numbers, with_sign_of_divisor, |_, _| None), |a, b| a.remainder(b))
}

fn sign(input: &Tensor) -> Result<Tensor> {
    input.r#where(&input.isnan()?, &input.sign()?)
}

fn power(call: &Call<'_>) -> Result<Value> {
    let result = match (call.ty(0)?.is_float(), call.ty(1)?.is_float()) {
        (true, _) => match call.argument(1)? {
            Argument::Number(exponent) => call.float(0)?.pow(exponent.to_f64())?,
            Argument::Tensor(exponents) => call.float(0)?.pow(&exponents.float()?)?,
        },
        (false, false) => call.tensor(0)?.long()?.pow(&call.tensor(1)?.long()?)?,
        // The result is truncated, so the last bit of a float32 power could make it one too small.
        (false, true) => {
            let shape = broadcast_shapes(&call.shape(0)?, &call.shape(1)?)?;
            let bases = call.tensor(0)?.expand(shape)?.to_vec::<i64>()?;
            let pairs = bases.into_iter().zip(call.tensor(1)?.expand(shape)?.to_vec::<f32>()?);
            let powers = pairs.map(|(base, exponent)| libm::pow(base as f64, exponent.into()) as i64);
            Tensor::from_slice(&Limits::current().collect(powers)?, shape, call.device())?
        }
    };
    like_input(call, result)
}

fn clip(node: &Node<'_>) -> Result<Lowering> {
    if node.opset() < 11 {
        ensure!(!node.has_input(1) && !node.has_input(2), File, "bounds as inputs before opset 11");
        let (low, high) = (number(node, "min", f32::MIN)?, number(node, "max", f32::MAX)?);
        return in_float(move |input| input.clamp_with(Operand::from(low), Operand::from(high)));
    }
    single(|call| {
        shared_type(call, 0)?;
        let bound = |at| call.get(at).map(|_| call.argument(at)).transpose();
        match (bound(1)?, bound(2)?) {
            (None, None) => call.input(0).cloned(),
            (low, high) => {
                let [low, high] = [&low, &high].map(|bound| bound.as_ref().map(Argument::operand));
                Value::new(call.tensor(0)?.clamp_with(low, high)?, call.ty(0)?)
            }
        }
    })
}
