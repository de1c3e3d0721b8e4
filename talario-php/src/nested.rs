//! Nested PHP arrays to tensors and back.

use talario::{DType, Device, Element, Ints, Result, Scalar, Shape, Tensor, Tensors};
use talario_core::limits::Deadline;
use talario_core::{Layout, MAX_RANK, bail, ensure, host_vec};

use crate::room;
use crate::value::{Input, Reply};
use crate::zend::PhpArray;

/// A list of integers, such as a shape.
pub fn ints(array: PhpArray<'_>, parameter: &str) -> Result<Ints> {
    let int = |(_, item)| match item {
        Input::Scalar(Scalar::Int(int)) => Ok(int),
        other => bail!(
            Argument,
            "{parameter} must hold only integers, but it has a value of type {}",
            Input::kind_name(other)
        ),
    };
    array.entries().map(int).collect()
}

/// Appends a list of numbers and nulls.
pub fn numbers(list: PhpArray<'_>, parameter: &str, numbers: &mut Vec<Option<Scalar>>) -> Result<()> {
    for (_, item) in list.entries() {
        numbers.push(match item {
            Input::Scalar(number) => Some(number),
            Input::Null => None,
            other => {
                bail!(Argument, "{parameter} must hold only integers, but it has a value of type {}", other.kind_name())
            }
        });
    }
    Ok(())
}

pub fn tensors(list: Input<'_>, parameter: &str) -> Result<Tensors> {
    let Input::Array(list) = list else { bail!(Argument, "{parameter} must be a list of tensors") };
    let tensor = |(_, item)| match item {
        Input::Tensor(tensor) => Ok(Tensor::clone(tensor)),
        other => bail!(
            Argument,
            "{parameter} must hold only tensors, but it has a value of type {}",
            Input::kind_name(other)
        ),
    };
    list.entries().map(tensor).collect()
}

/// A tensor of a number or of nested lists. By default it is float32 if any element is a float, and else int64 or bool.
pub fn to_tensor(data: Input<'_>, dtype: Option<DType>, device: &Device) -> Result<Tensor> {
    let shape = shape_of(data)?;
    let mut highest = if shape.numel() == 0 { DType::Float32 } else { DType::Bool };
    if dtype.is_none() {
        walk(data, &shape, &mut Shape::default(), &mut |number, _| {
            highest = highest.promote(number.dtype());
            Ok(())
        })?;
    }
    let dtype = dtype.unwrap_or(highest);
    let whole = |number: Scalar| {
        (number.dtype() != DType::Float32 || number.to_f64().abs() < 2f64.powi(63)).then(|| number.to_i64())
    };
    match dtype {
        DType::Bool => collect(data, shape, device, |number| Some(number.to_f64() != 0.0)),
        DType::UInt8 => collect(data, shape, device, |number| u8::try_from(whole(number)?).ok()),
        DType::Int64 => collect(data, shape, device, whole),
        _ => collect(data, shape, device, |number| Some(number.to_f64() as f32))?.to_dtype(dtype),
    }
}

/// The shape that the first element at each level implies.
pub fn shape_of(mut data: Input<'_>) -> Result<Shape> {
    let mut shape = Shape::default();
    while let Input::Array(array) = data {
        ensure!(
            shape.len() < MAX_RANK,
            Shape,
            "the array is nested more than {MAX_RANK} deep, which is the limit on dimensions"
        );
        shape.push(array.count());
        data = array.entries().next().map_or(Input::Null, |(_, first)| first);
    }
    Ok(Layout::contiguous(shape)?.shape)
}

fn collect<T: Element>(
    data: Input<'_>,
    shape: Shape,
    device: &Device,
    convert: impl Fn(Scalar) -> Option<T>,
) -> Result<Tensor> {
    let mut elements = host_vec(shape.numel())?;
    walk(data, &shape, &mut Shape::default(), &mut |number, at| {
        let Some(element) = convert(number) else {
            bail!(DType, "{number}, at {}, does not fit {}", path(at), T::DTYPE)
        };
        elements.push(element);
        Ok(())
    })?;
    Tensor::from_slice(&elements, shape, device)
}

fn path(at: &Shape) -> String {
    at.iter().fold("$data".into(), |path, index| format!("{path}[{index}]"))
}

/// Visits each number in order, with its position, after checking that the data has this shape around it.
fn walk(
    data: Input<'_>,
    shape: &Shape,
    at: &mut Shape,
    visit: &mut impl FnMut(Scalar, &Shape) -> Result<()>,
) -> Result<()> {
    match (data, shape.get(at.len())) {
        (Input::Scalar(number), None) => visit(number, at),
        (Input::Array(array), Some(&len)) => {
            // PHP arrays share their rows, so a small one can stand for billions of numbers.
            Deadline::current().check()?;
            ensure!(
                array.count() == len,
                Shape,
                "the array is ragged: {} has {} elements, where the first has {len}",
                path(at),
                array.count()
            );
            for (index, (key, item)) in array.entries().enumerate() {
                if let Some(key) = key {
                    bail!(
                        Argument,
                        "{} has the key '{}', but it must be a list; use array_values()",
                        path(at),
                        String::from_utf8_lossy(key)
                    );
                }
                at.push(index);
                walk(item, shape, at, visit)?;
                at.remove(at.len() - 1);
            }
            Ok(())
        }
        (Input::Array(_), None) => {
            bail!(Shape, "the array is ragged: {} is an array, where the first element is a number", path(at))
        }
        (Input::Scalar(_), Some(len)) => {
            bail!(Shape, "the array is ragged: {} is a number, where the first has {len} elements", path(at))
        }
        (other, _) => bail!(DType, "{} is of type {}, not int, float or bool", path(at), other.kind_name()),
    }
}

/// The elements of nested lists.
pub enum Elements {
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    Ints(Vec<i64>),
    Bools(Vec<bool>),
}

impl Elements {
    pub fn get(&self, index: usize) -> Scalar {
        match self {
            Self::Floats(elements) => elements[index].into(),
            Self::Doubles(elements) => elements[index].into(),
            Self::Ints(elements) => elements[index].into(),
            Self::Bools(elements) => elements[index].into(),
        }
    }
}

pub fn item(tensor: &Tensor) -> Result<Scalar> {
    match tensor.dtype() {
        DType::Bool => tensor.item::<bool>().map(Scalar::from),
        dtype if dtype.is_float() => tensor.item::<f32>().map(Scalar::from),
        _ => tensor.item::<i64>().map(Scalar::from),
    }
}

/// Refuses nested lists of this shape unless PHP has room for so many copies of them.
pub fn expect_room(shape: &Shape, subject: &str, copies: usize) -> Result<()> {
    /// The most elements in a PHP array.
    const MAX_LEN: usize = 1 << 30;
    ensure!(shape.iter().all(|&len| len < MAX_LEN), Memory, "{subject} of shape {shape} is too long for a PHP array");
    let bytes = shape.iter().rev().fold(0, |inner, &len| room::list(len) + len * inner);
    room::expect(copies * bytes, format_args!("{subject} of shape {shape}"), "an array")
}

/// Nested lists, or one number for a tensor with no dimensions.
pub fn to_array(tensor: &Tensor) -> Result<Reply> {
    let shape = tensor.shape();
    expect_room(&shape, "a tensor", 1)?;
    let elements = match tensor.dtype() {
        DType::Bool => Elements::Bools(tensor.to_vec()?),
        dtype if dtype.is_float() => Elements::Floats(tensor.to_vec()?),
        _ => Elements::Ints(tensor.to_vec()?),
    };
    Ok(Reply::Nested(shape, elements))
}

pub fn to_bytes(tensor: &Tensor) -> Result<Reply> {
    room::expect(
        tensor.numel() * tensor.dtype().size(),
        format_args!("a tensor of shape {}", tensor.shape()),
        "a string",
    )?;
    tensor.to_bytes().map(Reply::Bytes)
}
