//! Conversions between element types.

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Result, ensure, error};

use super::Operator;
use crate::literal::stored_len;
use crate::{Call, ElementType, Literal, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("BitCast", 1..=1, |node| {
        let ty = target(node)?;
        single(move |call| reinterpret(call, ty))
    }),
    ("Cast", 1..=1, |node| {
        let ty = target(node)?;
        casting(node, move |_| Ok(ty))
    }),
    ("CastLike", 2..=2, |node| casting(node, |call| call.ty(1))),
];

fn target(node: &Node<'_>) -> Result<ElementType> {
    node.element_type("to")?.ok_or_else(|| node.missing("to"))
}

fn casting(node: &Node<'_>, target: impl Fn(&Call<'_>) -> Result<ElementType> + 'static) -> Result<Lowering> {
    // These are only for the 8-bit floats.
    node.ignore("saturate");
    node.ignore("round_mode");
    single(move |call| cast(call, target(call)?))
}

fn cast(call: &Call<'_>, ty: ElementType) -> Result<Value> {
    let (input, own) = (call.input(0)?, call.ty(0)?);
    match input {
        _ if own == ty => Ok(input.clone()),
        Value::Host(host) => Value::host(host.numbers().iter().copied(), &input.shape()?, ty),
        Value::Strings(_, texts) if ty.is_float() => Value::new(parsed::<f32>(call, texts)?, ty),
        Value::Strings(_, texts) => Value::wrapped(parsed::<i64>(call, texts)?, ty),
        _ if ty.is_float() => Value::new(call.float(0)?, ty),
        _ if is_within(own, ty) => Value::new(call.tensor(0)?, ty),
        _ => Value::wrapped(call.tensor(0)?, ty),
    }
}

/// Whether each value of an integer type is one of the other's.
fn is_within(own: ElementType, other: ElementType) -> bool {
    let ranges = own.range().zip(other.range());
    ranges.is_some_and(|(own, other)| other.contains(own.start()) && other.contains(own.end()))
}

fn parsed<T: talario_core::Element + std::str::FromStr>(call: &Call<'_>, texts: &[String]) -> Result<Tensor> {
    let parse = |text: &String| text.trim().parse::<T>().map_err(|_| error!(Argument, "'{text}' is not {}", T::DTYPE));
    Tensor::from_slice(&Limits::current().try_collect(texts.iter().map(parse))?, call.shape(0)?, call.device())
}

/// The same bytes as another type of that size. No op does this, so they go through the host.
fn reinterpret(call: &Call<'_>, ty: ElementType) -> Result<Value> {
    let (input, own) = (call.tensor(0)?, call.ty(0)?);
    let width = |ty| stored_len(ty, talario_core::Shape::new(&[2])?).map(|pair| pair / 2);
    let (size, shape) = (width(own)?, input.shape());
    ensure!(size > 0 && size == width(ty)?, DType, "the bytes of {own} cannot be read as {ty}");
    let held = input.to_bytes()?;
    let bytes = Limits::current().collect(held.chunks(input.dtype().size()).flat_map(|wide| &wide[..size]).copied())?;
    Ok(Value::Tensor(Literal::from_bytes(bytes, shape, ty)?.to_tensor(call.device())?, ty))
}
