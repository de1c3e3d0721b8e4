//! Arguments whose types are known only at run time.

use talario_core::{DType, Device, Error, Result, Scalar, error};

use crate::arguments::DimsOrFlag;
use crate::{Ints, Operand, Padding, PerAxis, Sizes, SizesOrTensor, Tensor};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    None,
    Scalar(Scalar),
    Text(&'a str),
    Numbers(&'a [Option<Scalar>]),
    Tensor(&'a Tensor),
    Tensors(&'a [Tensor]),
    DType(DType),
    Device(&'a Device),
}

bitflags::bitflags! {
    /// The kinds of value that a parameter takes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Types: u16 {
        const NONE = 1;
        const BOOL = 1 << 1;
        const INT = 1 << 2;
        const FLOAT = 1 << 3;
        const TEXT = 1 << 4;
        const INTS = 1 << 5;
        /// A list that may also hold floats and nulls.
        const NUMBERS = 1 << 6;
        const TENSOR = 1 << 7;
        const TENSORS = 1 << 8;
        const DTYPE = 1 << 9;
        const DEVICE = 1 << 10;
    }
}

/// A type that an op's parameter can have.
pub trait Argument<'a>: Sized {
    const TYPES: Types;

    fn from_value(value: Value<'a>, parameter: &str) -> Result<Self>;
}

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    const TYPES: Types = T::TYPES.union(Types::NONE);

    fn from_value(value: Value<'a>, parameter: &str) -> Result<Self> {
        if let Value::None = value { Ok(None) } else { T::from_value(value, parameter).map(Some) }
    }
}

#[cold]
pub(crate) fn mismatch(value: Value<'_>, parameter: &str, expected: &str) -> Error {
    match value {
        Value::Text(text) => error!(Argument, "{parameter} must be {expected}, not '{text}'"),
        _ => error!(Argument, "{parameter} must be {expected}"),
    }
}

macro_rules! arguments {
    ($parameter:ident: $($argument:ty, $expected:literal, $($types:ident)|+ { $($pattern:pat => $value:expr,)+ })+) => {$(
        impl<'a> Argument<'a> for $argument {
            const TYPES: Types = Types::empty()$(.union(Types::$types))+;

            #[inline]
            fn from_value(value: Value<'a>, $parameter: &str) -> Result<Self> {
                match value {
                    $($pattern => Ok($value),)+
                    _ => Err(mismatch(value, $parameter, $expected)),
                }
            }
        }
    )+};
}

arguments! {
    parameter:
    bool, "a bool", BOOL {
        Value::Scalar(Scalar::Bool(flag)) => flag,
    }
    i64, "an integer", INT {
        Value::Scalar(Scalar::Int(number)) => number,
    }
    f64, "a number", FLOAT {
        Value::Scalar(number) => number.to_f64(),
    }
    Scalar, "a number", BOOL | INT | FLOAT {
        Value::Scalar(number) => number,
    }
    &'a str, "a string", TEXT {
        Value::Text(text) => text,
    }
    &'a Tensor, "a tensor", TENSOR {
        Value::Tensor(tensor) => tensor,
    }
    &'a [Tensor], "a list of tensors", TENSORS {
        Value::Tensors(tensors) => tensors,
    }
    Operand<'a>, "a tensor or a number", TENSOR | BOOL | INT | FLOAT {
        Value::Tensor(tensor) => Operand::Tensor(tensor),
        Value::Scalar(number) => Operand::Scalar(number),
    }
    DType, "a dtype", DTYPE {
        Value::DType(dtype) => dtype,
    }
    &'a Device, "a device", DEVICE {
        Value::Device(device) => device,
    }
    Sizes<'a>, "an integer or a list of them", INT | INTS {
        Value::Scalar(Scalar::Int(number)) => number.into(),
        Value::Numbers(numbers) => Sizes::of_numbers(numbers, parameter)?,
    }
    SizesOrTensor<'a>, "an integer, a list of them or a tensor", INT | INTS | TENSOR {
        Value::Tensor(tensor) => tensor.into(),
        sizes @ (Value::Scalar(_) | Value::Numbers(_)) => Sizes::from_value(sizes, parameter)?.into(),
    }
    Ints, "an integer or a list of them", INT | INTS {
        Value::None => Ints::default(),
        Value::Scalar(Scalar::Int(number)) => number.into(),
        Value::Numbers(numbers) => Sizes::of_numbers(numbers, parameter)?.iter().collect(),
    }
    DimsOrFlag, "an integer or a list of them", INT | INTS | BOOL {
        Value::Scalar(Scalar::Bool(flag)) => DimsOrFlag { flag: Some(flag), ..DimsOrFlag::default() },
        dims @ (Value::None | Value::Scalar(_) | Value::Numbers(_)) => DimsOrFlag { dims: Ints::from_value(dims, parameter)?, flag: None },
    }
    PerAxis, "a number or a list of them", INT | FLOAT | NUMBERS {
        Value::None => PerAxis::default(),
        Value::Scalar(number) => number.to_f64().into(),
        Value::Numbers(numbers) => numbers.iter().map(|number| number.map(Scalar::to_f64)).collect(),
    }
    Padding, "an integer, a pair of them, 'valid' or 'same'", INT | INTS | TEXT {
        sizes @ (Value::Scalar(Scalar::Int(_)) | Value::Numbers(_)) => Ints::from_value(sizes, parameter)?.into(),
        Value::Text("valid") => 0.into(),
        Value::Text("same") => Padding::Same,
    }
}
