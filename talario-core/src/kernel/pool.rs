//! Pooling over contiguous float32 planes. Sums start from +0 and go through windows in row-major order.

use std::ops::Range;

use super::{Kernel, launch, record};
use crate::stream::Launch;
use crate::{Array, DType, Result, Shape};

/// What an average is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Divisor {
    /// The taps that fall on the input.
    Inside,
    /// The taps that fall on the input or its padding.
    Padded,
    /// This number.
    Fixed(i32),
}

/// The geometry of a pooling layer, as (rows, columns). The padded input's sides fit an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pooling {
    /// The size of an input plane.
    pub input: [usize; 2],
    /// The size of an output plane.
    pub output: [usize; 2],
    /// The taps in a window.
    pub kernel: [usize; 2],
    /// The step between windows.
    pub stride: [usize; 2],
    /// The margin on each side of the input.
    pub padding: [usize; 2],
    /// The step between taps. It is 1 for an average.
    pub dilation: [usize; 2],
    /// Whether the windows are spread evenly over the input, whatever the stride. `kernel` then bounds their size.
    pub is_adaptive: bool,
}

/// Which pass a [`Pool`] kernel is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PoolPass {
    /// From `[input]` to `[maxima, positions]`. The first maximum wins, or the last NaN. A window that
    /// misses the input gives -inf and position -1. The planner leaves out positions that nobody reads.
    Max,
    /// From `[gradient, positions]` to `[input gradient]`.
    MaxGradient,
    /// From `[input]` to `[averages]`: each window's sum, divided.
    Average(Divisor),
    /// From `[gradient]` to `[input gradient]`: the sum of each window's divided gradient.
    AverageGradient(Divisor),
}

/// A pooling kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pool {
    /// Which pass it is.
    pub pass: PoolPass,
    /// Its windows.
    pub pooling: Pooling,
}

impl Pooling {
    /// The windows that cover an input with a grid of outputs. Neighbours overlap where the sizes do not divide.
    pub fn adaptive(input: [usize; 2], output: [usize; 2]) -> Self {
        let widest = |axis: usize| {
            let (from, to) = (input[axis], output[axis]);
            (from.div_ceil(to) + usize::from(from % to != 0)).min(from)
        };
        Self {
            input,
            output,
            kernel: [0, 1].map(widest),
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            is_adaptive: true,
        }
    }

    /// The input coordinates that window `at` covers along an axis, to be stepped through by the dilation.
    #[inline]
    pub fn taps(&self, axis: usize, at: usize) -> Range<usize> {
        if self.is_adaptive {
            let (from, to) = (self.input[axis], self.output[axis]);
            return at * from / to..((at + 1) * from).div_ceil(to);
        }
        let (start, padding, dilation) = (at * self.stride[axis], self.padding[axis], self.dilation[axis]);
        let first = if start < padding { start + (padding - start).next_multiple_of(dilation) } else { start };
        let end = start + (self.kernel[axis] - 1) * dilation + 1;
        first - padding..end.saturating_sub(padding).min(self.input[axis])
    }

    /// What the window at (row, column) is divided by, given how many of its taps fall on the input.
    #[inline]
    pub fn divisor(&self, divisor: Divisor, at: [usize; 2], inside: usize) -> f32 {
        let padded = |axis: usize| {
            self.kernel[axis].min(self.input[axis] + 2 * self.padding[axis] - at[axis] * self.stride[axis])
        };
        match divisor {
            Divisor::Inside => inside as f32,
            Divisor::Padded => (padded(0) * padded(1)) as f32,
            Divisor::Fixed(divisor) => divisor as f32,
        }
    }

    /// The maximum of each window, and its row-major position in its plane.
    pub fn max(self, input: &Array) -> Result<[Array; 2]> {
        let output = |dtype| with_planes(input, self.output, dtype);
        let outputs = [output(DType::Float32)?, output(DType::Int64)?];
        record(&Launch::new(self.kernel(PoolPass::Max), &[planes(input, self.input, DType::Float32)?], &outputs))?;
        Ok(outputs)
    }

    /// The gradient of [`Pooling::max`], given the positions that it returned.
    pub fn max_gradient(self, gradient: &Array, positions: &Array) -> Result<Array> {
        assert_eq!(gradient.shape(), positions.shape());
        let inputs = [planes(gradient, self.output, DType::Float32)?, planes(positions, self.output, DType::Int64)?];
        launch(self.kernel(PoolPass::MaxGradient), &inputs, with_planes(gradient, self.input, DType::Float32)?)
    }

    /// The average of each window.
    pub fn average(self, input: &Array, divisor: Divisor) -> Result<Array> {
        let inputs = [planes(input, self.input, DType::Float32)?];
        launch(self.kernel(PoolPass::Average(divisor)), &inputs, with_planes(input, self.output, DType::Float32)?)
    }

    /// The gradient of [`Pooling::average`].
    pub fn average_gradient(self, gradient: &Array, divisor: Divisor) -> Result<Array> {
        let inputs = [planes(gradient, self.output, DType::Float32)?];
        launch(
            self.kernel(PoolPass::AverageGradient(divisor)),
            &inputs,
            with_planes(gradient, self.input, DType::Float32)?,
        )
    }

    fn kernel(self, pass: PoolPass) -> Kernel {
        Kernel::Pool(Pool { pass, pooling: self })
    }
}

/// The array made contiguous, after checking that it is what the kernel will read it as.
fn planes(array: &Array, plane: [usize; 2], dtype: DType) -> Result<Array> {
    assert!(array.shape().ends_with(&plane) && array.dtype() == dtype);
    array.contiguous()
}

/// A new array with the leading dimensions of `like`.
fn with_planes(like: &Array, plane: [usize; 2], dtype: DType) -> Result<Array> {
    let leading = &like.shape()[..like.shape().len() - 2];
    Array::unwritten(leading.iter().copied().chain(plane).collect::<Shape>(), dtype, like.device())
}
