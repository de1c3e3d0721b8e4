//! Comparisons, truth values and bits.

use std::cmp::Ordering;

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Result, Scalar, broadcast_shapes, ensure};

use super::Operator;
use super::arguments::{choice, like_input, shared_type};
use super::arithmetic::Binary;
use super::host::{self, stretched};
use crate::{Call, ElementType, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("And", 2..=2, |_| on_bits(|a, b| a & b, |a, b| a.bitwise_and(b))),
    ("BitShift", 2..=2, bit_shift),
    ("BitwiseAnd", 2..=2, |_| on_bits(|a, b| a & b, |a, b| a.bitwise_and(b))),
    ("BitwiseNot", 1..=1, |_| single(|call| like_input(call, call.tensor(0)?.bitwise_not()?))),
    ("BitwiseOr", 2..=2, |_| on_bits(|a, b| a | b, |a, b| a.bitwise_or(b))),
    ("BitwiseXor", 2..=2, |_| on_bits(|a, b| a ^ b, |a, b| a.bitwise_xor(b))),
    ("Equal", 2..=2, |_| comparison(Ordering::is_eq, |a, b| a.eq(b))),
    ("Greater", 2..=2, |_| comparison(Ordering::is_gt, |a, b| a.gt(b))),
    ("GreaterOrEqual", 2..=2, |_| comparison(Ordering::is_ge, |a, b| a.ge(b))),
    ("IsInf", 1..=1, is_infinite),
    ("IsNaN", 1..=1, |_| single(|call| Ok(call.tensor(0)?.isnan()?.into()))),
    ("Less", 2..=2, |_| comparison(Ordering::is_lt, |a, b| a.lt(b))),
    ("LessOrEqual", 2..=2, |_| comparison(Ordering::is_le, |a, b| a.le(b))),
    ("Not", 1..=1, |_| single(not)),
    ("Or", 2..=2, |_| on_bits(|a, b| a | b, |a, b| a.bitwise_or(b))),
    ("Where", 3..=3, |_| single(select)),
    ("Xor", 2..=2, |_| on_bits(|a, b| a ^ b, |a, b| a.bitwise_xor(b))),
];

fn on_bits(on_host: fn(i64, i64) -> i64, on_device: Binary) -> Result<Lowering> {
    single(move |call| {
        let ty = shared_type(call, 0)?;
        ensure!(!ty.is_float(), DType, "it takes bools and integers, not {ty}");
        match host::elementwise(call, ty, &|pair| Some(on_host(pair.first()?.to_i64(), pair.get(1)?.to_i64()).into()))?
        {
            Some(result) => Ok(result),
            None => Value::new(on_device(&call.tensor(0)?, call.argument(1)?.operand())?, ty),
        }
    })
}

fn comparison(holds: fn(Ordering) -> bool, on_device: Binary) -> Result<Lowering> {
    let on_host = move |pair: &[Scalar]| match *pair {
        [Scalar::Float(a), Scalar::Float(b)] => Some(a.partial_cmp(&b).is_some_and(holds).into()),
        [a, b] => Some(holds(a.to_i64().cmp(&b.to_i64())).into()),
        _ => None,
    };
    single(move |call| {
        shared_type(call, 0)?;
        if let (Value::Strings(left, a), Value::Strings(right, b)) = (call.input(0)?, call.input(1)?) {
            let shape = broadcast_shapes(left, right)?;
            let (left, right) = (stretched(*left, shape)?, stretched(*right, shape)?);
            let truths = (0..shape.numel()).map(|at| holds(a[left.position(at)].cmp(&b[right.position(at)])));
            return Ok(Tensor::from_slice(&Limits::current().collect(truths)?, shape, call.device())?.into());
        }
        match host::elementwise(call, ElementType::BOOL, &on_host)? {
            Some(result) => Ok(result),
            None => Ok(on_device(&call.tensor(0)?, call.argument(1)?.operand())?.into()),
        }
    })
}

fn not(call: &Call<'_>) -> Result<Value> {
    match host::elementwise(call, ElementType::BOOL, &|truth| Some((truth[0].to_f64() == 0.0).into()))? {
        Some(result) => Ok(result),
        None => Ok(call.tensor(0)?.logical_not()?.into()),
    }
}

fn select(call: &Call<'_>) -> Result<Value> {
    let on_host = |operands: &[Scalar]| match *operands {
        [Scalar::Bool(holds), a, b] => Some(if holds { a } else { b }),
        _ => None,
    };
    let ty = shared_type(call, 1)?;
    match host::elementwise(call, ty, &on_host)? {
        Some(result) => Ok(result),
        None => Value::new(call.tensor(1)?.r#where(&call.tensor(0)?, call.argument(2)?.operand())?, ty),
    }
}

fn is_infinite(node: &Node<'_>) -> Result<Lowering> {
    // Nothing equals NaN.
    let sought = |name, infinity| node.flag(name, true).map(|detects| if detects { infinity } else { f64::NAN });
    let (low, high) = (sought("detect_negative", f64::NEG_INFINITY)?, sought("detect_positive", f64::INFINITY)?);
    single(move |call| {
        let input = call.float(0)?;
        Ok(input.eq(low)?.logical_or(&input.eq(high)?)?.into())
    })
}

fn bit_shift(node: &Node<'_>) -> Result<Lowering> {
    node.string("direction")?.ok_or_else(|| node.missing("direction"))?;
    let goes_left = choice(node, "direction", &[("LEFT", true), ("RIGHT", false)])?;
    single(move |call| {
        let ty = shared_type(call, 0)?;
        ensure!(ty.range().is_some_and(|range| *range.start() == 0), DType, "it takes unsigned integers, not {ty}");
        let (input, shifts) = (call.tensor(0)?.long()?, call.tensor(1)?.long()?);
        like_input(
            call,
            if goes_left { input.bitwise_left_shift(&shifts)? } else { input.bitwise_right_shift(&shifts)? },
        )
    })
}
