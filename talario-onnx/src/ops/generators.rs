//! Tensors made from a few numbers.

use talario_autograd::{Ints, Tensor};
use talario_core::{Device, MAX_ELEMENTS, Result, Scalar, Shape, ensure};

use super::Operator;
use super::arguments::{expect_float_precision, integer, resolve_axis, shape_of, shared_type, sizes};
use crate::{Call, ElementType, HOST_LEN, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("ConstantOfShape", 1..=1, constant_of_shape),
    ("EyeLike", 1..=1, eye_like),
    ("OneHot", 3..=3, one_hot),
    ("Range", 3..=3, |node| expect_float_precision(node, "stash_type").and_then(|()| single(range))),
];

/// The integers from 0, so many of them.
pub fn positions(len: usize, device: &Device) -> Result<Tensor> {
    Tensor::arange_with(len as i64, None, 1, None, device, false)
}

/// A list as one of `rank` dimensions, which broadcasts along the others.
pub fn turned_along(list: &Tensor, dim: usize, rank: usize) -> Result<Tensor> {
    list.reshape((0..rank).map(|own| if own == dim { list.numel() as i64 } else { 1 }).collect::<Ints>())
}

/// [`positions`], [`turned_along`] a dimension.
pub fn positions_along(len: usize, dim: usize, rank: usize, device: &Device) -> Result<Tensor> {
    turned_along(&positions(len, device)?, dim, rank)
}

fn constant_of_shape(node: &Node<'_>) -> Result<Lowering> {
    let (number, ty) = match node.tensor("value")? {
        None => (Scalar::Float(0.0), ElementType::FLOAT32),
        Some(value) => {
            ensure!(value.shape.numel() == 1, File, "a value of shape {}", value.shape);
            (value.numbers()?[0], value.ty)
        }
    };
    let dtype = ty.dtype()?;
    single(move |call| match shape_of(&call.ints(0)?)? {
        shape if shape.numel() <= HOST_LEN => Value::host(std::iter::repeat_n(number, shape.numel()), &shape, ty),
        shape => Value::new(Tensor::full_with(shape, number, dtype, call.device(), false)?, ty),
    })
}

fn eye_like(node: &Node<'_>) -> Result<Lowering> {
    let (ty, diagonal) = (node.element_type("dtype")?, node.int("k")?.unwrap_or(0));
    single(move |call| {
        let [rows, columns] = sizes(call, 0)?;
        let offsets = positions(columns, call.device())?.sub(&positions_along(rows, 0, 2, call.device())?)?;
        Value::new(offsets.eq(diagonal)?, ty.unwrap_or(call.ty(0)?))
    })
}

fn one_hot(node: &Node<'_>) -> Result<Lowering> {
    let axis = node.int("axis")?.unwrap_or(-1);
    single(move |call| {
        let (labels, depth, values) = (call.tensor(0)?.long()?, integer(call, 1)?, call.tensor(2)?);
        ensure!(depth > 0 && values.shape() == [2], Argument, "it takes a depth above 0 and two values");
        let (dim, rank) = (resolve_axis(axis, labels.dim() + 1)?, labels.dim() + 1);
        let labels = labels.add(depth)?.r#where(&labels.lt(0)?, &labels)?.unsqueeze(dim as i64)?;
        let is_hot = labels.eq(&positions_along(depth as usize, dim, rank, call.device())?)?;
        Value::new(values.select(0, 1)?.r#where(&is_hot, &values.select(0, 0)?)?, call.ty(2)?)
    })
}

fn range(call: &Call<'_>) -> Result<Value> {
    let ty = shared_type(call, 0)?;
    let (start, limit, step) = (call.input(0)?.scalar()?, call.input(1)?.scalar()?, call.input(2)?.scalar()?);
    ensure!(step.to_f64() != 0.0, Argument, "the step is 0");
    let len = if ty.is_float() {
        // The standard takes the quotient in the type of the inputs.
        f64::from(((limit.to_f64() - start.to_f64()) as f32 / step.to_f64() as f32).ceil())
    } else {
        let [start, limit, step] = [start, limit, step].map(|number| i128::from(number.to_i64()));
        ((limit - start + step - step.signum()) / step) as f64
    };
    ensure!(len <= MAX_ELEMENTS as f64, Shape, "{len} elements are past the limit of {MAX_ELEMENTS} in one tensor");
    let shape = Shape::new(&[len as usize])?;
    if shape[0] <= HOST_LEN && !ty.is_float() {
        let numbers = (0..len as i64).map(|at| start.to_i64().wrapping_add(step.to_i64().wrapping_mul(at)));
        return Value::host(numbers.map(Scalar::Int), &shape, ty);
    }
    Value::new(positions(shape[0], call.device())?.mul(step)?.add(start)?, ty)
}
