//! Operators on values that are on the host. Arithmetic on shapes is done here, so that it never waits for the device.

use talario_core::limits::Limits;
use talario_core::{Layout, Result, Scalar, Shape, broadcast_shapes};

use crate::{Call, ElementType, HOST_LEN, List, Value};

/// A function of the broadcast inputs, if they are all on the host and it has a value for each element.
pub fn elementwise(
    call: &Call<'_>,
    ty: ElementType,
    function: &dyn Fn(&[Scalar]) -> Option<Scalar>,
) -> Result<Option<Value>> {
    let inputs = || (0..call.input_count()).filter_map(|at| call.get(at));
    if !inputs().all(|input| input.on_host().is_some()) {
        return Ok(None);
    }
    let shape = inputs().try_fold(Shape::default(), |shape, input| broadcast_shapes(&shape, &input.shape()?))?;
    if Layout::contiguous(shape)?.shape.numel() > HOST_LEN {
        return Ok(None);
    }
    let mut results = List::new();
    for at in 0..shape.numel() {
        let mut operands = List::new();
        for input in inputs() {
            let own = input.shape()?;
            let position = if own == shape { at } else { stretched(own, shape)?.position(at) };
            operands.extend(input.on_host().map(|numbers| numbers[position]));
        }
        let Some(result) = function(&operands) else { return Ok(None) };
        results.push(result);
    }
    Value::host(results, &shape, ty).map(Some)
}

/// Where the elements of a row-major tensor are once it is broadcast.
pub fn stretched(own: Shape, shape: Shape) -> Result<Layout> {
    Layout::contiguous(own)?.broadcast_to(&shape)
}

/// Folds numbers of one type. Floats are rounded to float32 at each step, as on a device.
pub fn fold(
    numbers: &[Scalar],
    on_ints: fn(i64, i64) -> Option<i64>,
    on_floats: fn(f32, f32) -> Option<f32>,
) -> Option<Scalar> {
    let (&first, rest) = numbers.split_first()?;
    rest.iter().try_fold(first, |result, &next| match (result, next) {
        (Scalar::Int(a), Scalar::Int(b)) => on_ints(a, b).map(Scalar::Int),
        (Scalar::Float(a), Scalar::Float(b)) => on_floats(a as f32, b as f32).map(Scalar::from),
        _ => None,
    })
}

/// The elements of a value at the row-major positions that `source` gives, if it is strings, or numbers that can stay
/// on the host.
pub fn picked(value: &Value, shape: Shape, source: &dyn Fn(usize) -> usize) -> Result<Option<Value>> {
    let positions = (0..Layout::contiguous(shape)?.shape.numel()).map(source);
    match value {
        Value::Host(host) if positions.len() <= HOST_LEN => {
            Value::host(positions.map(|at| host.numbers()[at]), &shape, value.ty()?).map(Some)
        }
        Value::Strings(_, strings) => strings_of(shape, positions.map(|at| &*strings[at])).map(Some),
        _ => Ok(None),
    }
}

/// A tensor of strings.
pub fn strings_of<'a>(shape: Shape, strings: impl Iterator<Item = &'a str>) -> Result<Value> {
    let limits = Limits::current();
    let copies = limits.try_collect(strings.map(|text| limits.check(text.len()).map(|()| text.to_owned())))?;
    Ok(Value::Strings(shape, copies.into()))
}
