//! Pooling.

use super::{Functional, Module};
use crate::{Result, Tensor};

/// The largest of each window of a sequence.
pub type MaxPool1d = MaxPool<1>;

/// The largest of each window of an image.
pub type MaxPool2d = MaxPool<2>;

/// The largest of each window of a volume.
pub type MaxPool3d = MaxPool<3>;

/// The mean of each window of a sequence.
pub type AvgPool1d = AvgPool<1>;

/// The mean of each window of an image.
pub type AvgPool2d = AvgPool<2>;

/// The mean of each window of a volume.
pub type AvgPool3d = AvgPool<3>;

/// Averages an image of any size down to a fixed one.
pub type AdaptiveAvgPool2d = AdaptiveAvgPool<2>;

/// Averages a volume of any size down to a fixed one.
pub type AdaptiveAvgPool3d = AdaptiveAvgPool<3>;

/// [`MaxPool1d`], [`MaxPool2d`] or [`MaxPool3d`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MaxPool<const N: usize> {
    /// The size of a window.
    pub kernel_size: [usize; N],
    /// The step between windows. The default is their size.
    pub stride: [usize; N],
    /// How far windows reach past each side. The default is 0.
    pub padding: [usize; N],
    /// The step between taps. The default is 1.
    pub dilation: [usize; N],
    /// Whether a last, partial window counts. The default is `false`.
    pub ceil_mode: bool,
}

impl<const N: usize> MaxPool<N> {
    /// Square windows that do not overlap.
    pub fn new(kernel_size: usize) -> Self {
        const { assert!(matches!(N, 1..=3)) };
        let kernel_size = [kernel_size; N];
        Self { kernel_size, stride: kernel_size, padding: [0; N], dilation: [1; N], ceil_mode: false }
    }
}

impl<const N: usize> Module for MaxPool<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let pool = [Functional::max_pool1d_with, Functional::max_pool2d_with, Functional::max_pool3d_with][N - 1];
        pool(input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode)
    }
}

/// [`AvgPool1d`], [`AvgPool2d`] or [`AvgPool3d`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AvgPool<const N: usize> {
    /// The size of a window.
    pub kernel_size: [usize; N],
    /// The step between windows. The default is their size.
    pub stride: [usize; N],
    /// The zeros on each side. The default is 0.
    pub padding: [usize; N],
    /// Whether a last, partial window counts. The default is `false`.
    pub ceil_mode: bool,
    /// Whether the padding counts in the divisor. The default is `true`.
    pub count_include_pad: bool,
}

impl<const N: usize> AvgPool<N> {
    /// Square windows that do not overlap.
    pub fn new(kernel_size: usize) -> Self {
        let MaxPool { kernel_size, stride, padding, ceil_mode, .. } = MaxPool::new(kernel_size);
        Self { kernel_size, stride, padding, ceil_mode, count_include_pad: true }
    }
}

impl<const N: usize> Module for AvgPool<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let &Self { kernel_size, stride, padding, ceil_mode, count_include_pad } = self;
        match N {
            1 => Functional::avg_pool1d_with(input, kernel_size, stride, padding, ceil_mode, count_include_pad),
            2 => Functional::avg_pool2d_with(input, kernel_size, stride, padding, ceil_mode, count_include_pad, None),
            _ => Functional::avg_pool3d_with(input, kernel_size, stride, padding, ceil_mode, count_include_pad, None),
        }
    }
}

/// [`AdaptiveAvgPool2d`] or [`AdaptiveAvgPool3d`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AdaptiveAvgPool<const N: usize> {
    /// The sides of the output.
    pub output_size: [usize; N],
}

impl<const N: usize> AdaptiveAvgPool<N> {
    /// A layer with square outputs.
    pub fn new(output_size: usize) -> Self {
        const { assert!(N == 2 || N == 3) };
        Self { output_size: [output_size; N] }
    }
}

impl<const N: usize> Module for AdaptiveAvgPool<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let pool = if N == 2 { Functional::adaptive_avg_pool2d } else { Functional::adaptive_avg_pool3d };
        pool(input, self.output_size)
    }
}
