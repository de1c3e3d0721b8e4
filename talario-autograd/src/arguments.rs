//! The types of ops' parameters.

use std::cell::Ref;

use talario_core::kernel::Input;
use talario_core::{Array, DType, Dims, MAX_RANK, Result, Scalar, Shape, bail, ensure};

use crate::Tensor;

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

    pub(crate) fn hold(self) -> Held<'a> {
        match self {
            Self::Tensor(tensor) => Held::Array(tensor.array()),
            Self::Scalar(scalar) => Held::Scalar(scalar),
        }
    }

    /// PyTorch's type promotion. A tensor with dimensions outranks one without, which outranks a number, and
    /// the lower rank has a say only if it is a higher kind of number.
    pub(crate) fn result_type(self, other: Self) -> DType {
        let ranked = |operand| match operand {
            Self::Tensor(tensor) => (1 + u8::from(tensor.dim() > 0), tensor.dtype()),
            Self::Scalar(scalar) => (0, scalar.dtype()),
        };
        let (a, b) = (ranked(self), ranked(other));
        let (high, low) = if a.0 >= b.0 { (a, b) } else { (b, a) };
        if high.0 == low.0 || low.1.category() > high.1.category() { high.1.promote(low.1) } else { high.1 }
    }
}

/// A shape, some dimensions or a pair of sizes. It converts from an integer, from an array or slice of them,
/// and from `()` for PyTorch's `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ints {
    items: Dims<i64>,
    /// How many were given, which may be more than are kept, or `None` for no list at all.
    given: Option<usize>,
}

impl FromIterator<i64> for Ints {
    fn from_iter<I: IntoIterator<Item = i64>>(items: I) -> Self {
        let mut items = items.into_iter();
        let kept: Dims<i64> = items.by_ref().take(MAX_RANK).collect();
        Self { items: kept, given: Some(kept.len() + items.count()) }
    }
}

macro_rules! ints_from {
    ($($int:ty),+) => {$(
        impl From<&[$int]> for Ints {
            fn from(items: &[$int]) -> Self {
                items.iter().map(|&item| i64::try_from(item).unwrap_or(i64::MAX)).collect()
            }
        }

        impl<const N: usize> From<[$int; N]> for Ints {
            fn from(items: [$int; N]) -> Self {
                items[..].into()
            }
        }

        impl From<$int> for Ints {
            fn from(item: $int) -> Self {
                [item].into()
            }
        }
    )+};
}
ints_from!(i32, i64, usize);

impl From<Shape> for Ints {
    fn from(shape: Shape) -> Self {
        (*shape).into()
    }
}

impl From<()> for Ints {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl Ints {
    pub(crate) fn is_none(&self) -> bool {
        self.given.is_none()
    }

    pub(crate) fn items(&self) -> Result<Dims<i64>> {
        let given = self.given.unwrap_or(0);
        ensure!(given <= MAX_RANK, Shape, "{given} dimensions are more than the limit of {MAX_RANK}");
        Ok(self.items)
    }

    pub(crate) fn shape(&self) -> Result<Shape> {
        let items = self.items()?;
        ensure!(items.iter().all(|&size| size >= 0), Shape, "the shape {items} has a negative size");
        Ok(items.iter().map(|&size| size as usize).collect())
    }

    /// Sizes for rows and columns, from one for both or one each.
    pub(crate) fn pair(&self, name: &str, least: i64) -> Result<[usize; 2]> {
        /// Sums of a few such sizes still fit a shader's integers.
        const MOST: i64 = 1 << 28;
        let pair = match *self.items()? {
            [both] => [both; 2],
            [rows, columns] => [rows, columns],
            _ => bail!(Argument, "{name} takes one number or two, not {}", self.items),
        };
        ensure!(
            pair.iter().all(|size| (least..=MOST).contains(size)),
            Argument,
            "{name} must be from {least} to {MOST}, not {}",
            self.items
        );
        Ok(pair.map(|size| size as usize))
    }

    /// Which of a tensor's dimensions are listed. None at all stands for every one.
    pub(crate) fn dims_of(&self, tensor: &Tensor) -> Result<[bool; MAX_RANK]> {
        let items = self.items()?;
        let mut listed = [items.is_empty(); MAX_RANK];
        for &dim in items.iter() {
            let repeated = std::mem::replace(&mut listed[tensor.resolve_dim(dim)?], true);
            ensure!(!repeated, Argument, "dimension {dim} is repeated in {items}");
        }
        Ok(listed)
    }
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

/// What a loss does with its values for each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Averages them.
    Mean,
    /// Adds them up.
    Sum,
    /// Returns them all.
    None,
}

/// How GELU is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approximate {
    /// With the error function.
    None,
    /// With tanh, as GPT-2 does.
    Tanh,
}
