//! The values that go in and out of a method.

use std::any::Any;
use std::borrow::Cow;
use std::rc::Rc;

use talario::{DType, Error, Precision, Scalar, Shape, Tensor, Tensors};

use crate::method::Type;
use crate::nested::Elements;
use crate::zend::{Owned, PhpArray};

/// A PHP value, borrowed.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Null,
    Scalar(Scalar),
    /// Not necessarily UTF-8.
    Bytes(&'a [u8]),
    Array(PhpArray<'a>),
    Tensor(&'a Tensor),
    DType(DType),
    Precision(Precision),
    Handle(&'a dyn Any),
    Other,
}

impl<'a> Input<'a> {
    /// What a handle holds.
    pub fn held<T: Any>(self) -> talario::Result<&'a T> {
        let held = if let Self::Handle(held) = self { held.downcast_ref() } else { None };
        held.ok_or_else(|| talario_core::error!(Argument, "this is not a handle of the right kind"))
    }

    pub fn kind(self) -> Type {
        match self {
            Self::Null => Type::NULL,
            Self::Scalar(Scalar::Bool(_)) => Type::BOOL,
            Self::Scalar(Scalar::Int(_)) => Type::INT,
            Self::Scalar(_) => Type::FLOAT,
            Self::Bytes(_) => Type::STRING,
            Self::Array(_) => Type::ARRAY,
            Self::Tensor(_) => Type::TENSOR,
            Self::DType(_) => Type::DTYPE,
            Self::Precision(_) => Type::PRECISION,
            Self::Handle(_) => Type::HANDLE,
            Self::Other => Type::MIXED,
        }
    }

    pub fn kind_name(self) -> &'static str {
        self.kind().difference(Type::MIXED).names().next().unwrap_or("object")
    }
}

/// A value for PHP. It is built whole before Zend allocates anything, since that can bail out.
pub enum Reply {
    Null,
    This,
    Scalar(Scalar),
    Bytes(Vec<u8>),
    DType(DType),
    Precision(Precision),
    Shape(Shape),
    Tensor(Tensor),
    Tensors(Tensors),
    /// An iterator over a tensor's rows.
    Rows(Tensor),
    Nested(Shape, Elements),
    List(Vec<Reply>),
    Map(Vec<(&'static str, Reply)>),
    /// A map whose keys come from outside. As in any PHP array, one that looks like an integer becomes one.
    Entries(Vec<(String, Reply)>),
    /// Any Rust value, which lives as long as the object that PHP is given for it.
    Handle(Rc<dyn Any>),
    Php(Owned),
}

impl Reply {
    pub fn handle(held: impl Any) -> Self {
        Self::Handle(Rc::new(held))
    }
}

macro_rules! reply_from {
    ($($source:ty => $convert:expr,)+) => {$(
        impl From<$source> for Reply {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )+};
}

reply_from! {
    () => |()| Reply::Null,
    bool => |flag| Reply::Scalar(Scalar::Bool(flag)),
    usize => |count| Reply::Scalar(Scalar::Int(count as i64)),
    u64 => |count| Reply::Scalar(Scalar::Int(count as i64)),
    String => |text: String| Reply::Bytes(text.into_bytes()),
    Tensor => Reply::Tensor,
}

pub enum Failure {
    Talario(Error),
    TypeError(Cow<'static, str>),
    /// PHP has already thrown an exception.
    Thrown,
    /// PHP hit a fatal error, and its unwinding goes on once the Rust values are dropped.
    Bailout,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Talario(error)
    }
}

pub type Fallible<T> = Result<T, Failure>;
pub type Outcome = Fallible<Reply>;

/// The outcome of a call into Talario.
pub fn reply(result: talario::Result<impl Into<Reply>>) -> Outcome {
    Ok(result?.into())
}
