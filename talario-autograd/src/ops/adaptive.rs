//! Adaptive pooling: windows whose size follows from the size of the result.

use talario_core::kernel::{Divisor, Pooling};
use talario_core::{DType, Layout, Result, Shape, bail};
use talario_macros::ops;

use super::pooling::{averages, maxima};
use crate::registry::Output;
use crate::{Functional, PerAxis, Tensor};

#[ops]
impl Functional {
    /// The means of `outputSize` windows that cover the last dimension.
    #[op(samples("[n,c,h], a"))]
    pub fn adaptive_avg_pool1d(input: &Tensor, output_size: PerAxis) -> Result<Tensor> {
        Planes::of_last(1, input, output_size)?.average()
    }

    /// The means of a grid of windows that covers each image. A size of null keeps that side as it is.
    #[op(samples("[n,c,h,w], (a,b)", "[c,h,w], 1", "[c,2*a,3*b], (a,b)", "[n,c,h,w], (None,a)"))]
    pub fn adaptive_avg_pool2d(input: &Tensor, output_size: PerAxis) -> Result<Tensor> {
        Planes::of_last(2, input, output_size)?.average()
    }

    /// The means of a grid of windows that covers each volume. A size of null keeps that side as it is.
    #[op(samples("[2,c,d,h,3], (a,None,2)"))]
    pub fn adaptive_avg_pool3d(input: &Tensor, output_size: PerAxis) -> Result<Tensor> {
        let result = pooled_shape(input, 3, output_size)?;
        let (first, mut planes) = (input.dim() - 3, result);
        if result[first..] == [1; 3] {
            return Planes::new(input, result, first, first + 1).average();
        }
        planes[first] = input.shape()[first];
        let planes = Planes::new(input, Layout::contiguous(planes)?.shape, first + 1, first + 2).average()?;
        average_along(&planes, first, result[first])
    }

    /// The largest elements of `output_size` windows that cover the last dimension, and their indices.
    #[op(rust_only)]
    pub fn adaptive_max_pool1d(input: &Tensor, output_size: PerAxis) -> Result<(Tensor, Tensor)> {
        Planes::of_last(1, input, output_size)?.maximum()
    }

    /// The largest elements of a grid of windows that covers each image, and their row-major positions in it.
    #[op(rust_only)]
    pub fn adaptive_max_pool2d(input: &Tensor, output_size: PerAxis) -> Result<(Tensor, Tensor)> {
        Planes::of_last(2, input, output_size)?.maximum()
    }

    /// The largest elements of `outputSize` windows that cover the last dimension, with their indices if asked for.
    /// @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "adaptiveMaxPool1d", samples("[n,c,h], a", "[c,h], a, true"))]
    fn any_adaptive_max_pool1d(
        input: &Tensor,
        output_size: PerAxis,
        #[default(false)] return_indices: bool,
    ) -> Result<Output> {
        Self::adaptive_max_pool1d(input, output_size).map(|both| Output::first_or_both(both, return_indices))
    }

    /// The largest elements of a grid of windows that covers each image, with their positions in it if asked for.
    /// @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "adaptiveMaxPool2d", samples("[n,c,h,w], (a,b), true", "[c,h,w], 1", "[c,h+40,w+30], (2,a)"))]
    fn any_adaptive_max_pool2d(
        input: &Tensor,
        output_size: PerAxis,
        #[default(false)] return_indices: bool,
    ) -> Result<Output> {
        Self::adaptive_max_pool2d(input, output_size).map(|both| Output::first_or_both(both, return_indices))
    }
}

/// The shape of the result, in which the last `axes` dimensions are pooled.
fn pooled_shape(input: &Tensor, axes: usize, output_size: PerAxis) -> Result<Shape> {
    input.expect_floating("the input")?;
    let mut shape = input.shape();
    let Some(first @ (1 | 2)) = shape.len().checked_sub(axes).filter(|&first| !shape[first..].contains(&0)) else {
        bail!(
            Shape,
            "the input must have channels and {axes} more dimensions, with or without a batch, and have pixels, not be {shape}"
        );
    };
    for (axis, size) in shape[first..].iter_mut().enumerate() {
        *size = output_size.size("outputSize", axis, axes)?.unwrap_or(*size);
    }
    Ok(Layout::contiguous(shape)?.shape)
}

/// An input as a stack of planes, and the shapes that pooling them gives.
struct Planes<'a> {
    input: &'a Tensor,
    /// The first dimension of a plane.
    first: usize,
    /// The planes, rows and columns of the input.
    sizes: [usize; 3],
    grid: [usize; 2],
    result: Shape,
}

impl<'a> Planes<'a> {
    /// The dimensions from `first` on make a plane, and those from `columns` on make one of its rows.
    fn new(input: &'a Tensor, result: Shape, first: usize, columns: usize) -> Self {
        let merged = |shape: &[usize]| {
            [&shape[..first], &shape[first..columns], &shape[columns..]].map(|sizes| sizes.iter().product::<usize>())
        };
        let [_, grid @ ..] = merged(&result);
        Self { input, first, sizes: merged(&input.shape()), grid, result }
    }

    fn of_last(axes: usize, input: &'a Tensor, output_size: PerAxis) -> Result<Self> {
        Ok(Self::new(input, pooled_shape(input, axes, output_size)?, input.dim() - axes, input.dim() - 1))
    }

    fn stacked(&self) -> Result<Tensor> {
        self.input.float()?.reshape(self.sizes)
    }

    fn pooling(&self) -> Pooling {
        Pooling::adaptive([self.sizes[1], self.sizes[2]], self.grid)
    }

    /// A result with no elements, which is still on the tape.
    fn empty(&self) -> Result<Tensor> {
        self.input.narrow(0, 0, 0)?.copy()
    }

    fn average(&self) -> Result<Tensor> {
        let pooled = match self.grid {
            _ if self.result.contains(&0) => self.empty()?,
            // A reduction shares one large window among many lanes, where pooling gives it to one.
            [1, 1] => self.input.mean_with((self.first..self.input.dim()).collect::<Shape>(), false, None)?,
            _ => averages(&self.stacked()?, self.pooling(), Divisor::Inside)?,
        };
        pooled.to_dtype(self.input.dtype())?.reshape_to(self.result)
    }

    fn maximum(&self) -> Result<(Tensor, Tensor)> {
        let (values, positions) = match self.grid {
            _ if self.result.contains(&0) => (self.empty()?, self.empty()?.to_dtype(DType::Int64)?),
            [1, 1] => self.input.flatten_with(self.first as i64, -1)?.max(-1)?,
            _ => maxima(&self.stacked()?, self.pooling())?,
        };
        Ok((values.to_dtype(self.input.dtype())?.reshape_to(self.result)?, positions.reshape_to(self.result)?))
    }
}

/// The means of `size` windows that cover any one dimension.
pub(super) fn average_along(input: &Tensor, dim: usize, size: usize) -> Result<Tensor> {
    let mut result = input.shape();
    result[dim] = size;
    Planes::new(input, Layout::contiguous(result)?.shape, dim, dim + 1).average()
}
