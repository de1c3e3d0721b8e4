//! The types of ops' parameters.

use std::cell::Ref;

use talario_core::kernel::Input;
use talario_core::{Array, DType, Result, Scalar, Shape, bail, ensure};

use crate::{Ints, Sizes, Tensor};

/// A tensor or a number.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// A tensor, which is broadcast.
    Tensor(&'a Tensor),
    /// A number.
    Scalar(Scalar),
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(scalar: T) -> Self {
        Self::Scalar(scalar.into())
    }
}

/// An operand, borrowed for a kernel.
pub(crate) enum Held<'a> {
    Array(Ref<'a, Array>),
    Scalar(Scalar),
}

impl Held<'_> {
    pub fn input(&self) -> Input<'_> {
        match self {
            Self::Array(array) => Input::Array(array),
            Self::Scalar(scalar) => Input::Scalar(*scalar),
        }
    }
}

impl<'a> Operand<'a> {
    pub(crate) fn tensor(self) -> Option<&'a Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    /// An integer, which may be given as a tensor that holds one.
    pub(crate) fn integer(self, name: &str) -> Result<i64> {
        match self {
            Self::Scalar(Scalar::Int(number)) => Ok(number),
            Self::Tensor(tensor) if tensor.dtype() == DType::Int64 => tensor.item(),
            _ => bail!(Argument, "{name} must be an integer"),
        }
    }

    pub(crate) fn hold(self) -> Held<'a> {
        match self {
            Self::Tensor(tensor) => Held::Array(tensor.array()),
            Self::Scalar(scalar) => Held::Scalar(scalar),
        }
    }
}

/// PyTorch's type promotion. Tensors with dimensions decide first, then those without, then numbers. A later group
/// changes the result only if it is of a higher category: bool, then integer, then float.
pub(crate) fn result_type<'a>(operands: impl IntoIterator<Item = Operand<'a>>) -> DType {
    let mut by_rank: [Option<DType>; 3] = [None; 3];
    for operand in operands {
        let (rank, dtype) = match operand {
            Operand::Tensor(tensor) => (1 + usize::from(tensor.dim() > 0), tensor.dtype()),
            Operand::Scalar(scalar) => (0, scalar.dtype()),
        };
        by_rank[rank] = Some(by_rank[rank].map_or(dtype, |earlier| earlier.promote(dtype)));
    }
    let outrank = |low: DType, high: DType| if low.category() > high.category() { low } else { high };
    by_rank.into_iter().flatten().reduce(outrank).unwrap_or(DType::Float32)
}

/// One of `count` dimensions as an index from the front. A negative one counts from the end.
pub(crate) fn resolve_dim(dim: i64, count: usize, shape: &Shape) -> Result<usize> {
    let count = count as i64;
    ensure!(
        (-count..count).contains(&dim),
        Index,
        "dimension {dim} is out of range for shape {shape}; it can be from {} to {}",
        -count,
        count - 1
    );
    Ok(dim.rem_euclid(count) as usize)
}

/// The zeros around a convolution's input.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Padding {
    /// This many on each side.
    Sizes(Ints),
    /// As many as keep the output the size of the input.
    Same,
}

impl<T: Into<Ints>> From<T> for Padding {
    fn from(sizes: T) -> Self {
        Self::Sizes(sizes.into())
    }
}

/// One integer or a list of them, which may be in an int64 tensor.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum SizesOrTensor<'a> {
    /// On the host.
    Sizes(Sizes<'a>),
    /// In a tensor, which is waited for.
    Tensor(&'a Tensor),
}

impl<'a, T: Into<Sizes<'a>>> From<T> for SizesOrTensor<'a> {
    fn from(sizes: T) -> Self {
        Self::Sizes(sizes.into())
    }
}

impl<'a> From<&'a Tensor> for SizesOrTensor<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

/// The first argument of `var` and `std`, which PyTorch overloads.
#[derive(Clone, Copy, Default)]
pub(crate) struct DimsOrFlag {
    pub dims: Ints,
    pub flag: Option<bool>,
}
