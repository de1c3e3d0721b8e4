//! Convolutions.

use talario_core::ensure;

use super::{Functional, Members, Module, Padding, init};
use crate::{Device, Result, Tensor};

/// A convolution over sequences.
pub type Conv1d = Conv<1>;

/// A convolution over images.
pub type Conv2d = Conv<2>;

/// A convolution over volumes.
pub type Conv3d = Conv<3>;

/// A transposed convolution over images.
pub type ConvTranspose2d = ConvTranspose<2>;

/// A transposed convolution over volumes.
pub type ConvTranspose3d = ConvTranspose<3>;

/// [`Conv1d`], [`Conv2d`] or [`Conv3d`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Conv<const N: usize> {
    /// Of shape `[out_channels, in_channels / groups, ..kernel_size]`.
    pub weight: Tensor,
    /// Of shape `[out_channels]`.
    pub bias: Option<Tensor>,
    /// The step between windows. The default is 1.
    pub stride: [usize; N],
    /// The zeros around the input.
    pub padding: Padding,
    /// The step between taps. The default is 1.
    pub dilation: [usize; N],
    groups: i64,
}

fn filter_shape(channels: [usize; 2], kernel_size: &[usize], groups: usize) -> Result<Vec<usize>> {
    let [first, second] = channels;
    ensure!(
        groups > 0 && first.is_multiple_of(groups) && second.is_multiple_of(groups),
        Argument,
        "{first} and {second} channels cannot both be split into {groups} groups"
    );
    Ok([&[first, second / groups], kernel_size].concat())
}

impl<const N: usize> Conv<N> {
    /// A layer with a bias and random square filters.
    pub fn new(
        in_channels: usize,
        out_channels: usize,
        kernel_size: usize,
        padding: impl Into<Padding>,
        device: &Device,
    ) -> Result<Self> {
        Self::new_with(in_channels, out_channels, [kernel_size; N], padding, 1, device)
    }

    /// A layer with filters of any size, whose channels are split into groups.
    pub fn new_with(
        in_channels: usize,
        out_channels: usize,
        kernel_size: [usize; N],
        padding: impl Into<Padding>,
        groups: usize,
        device: &Device,
    ) -> Result<Self> {
        const { assert!(matches!(N, 1..=3)) };
        let shape = filter_shape([out_channels, in_channels], &kernel_size, groups)?;
        let (weight, bias) = init::weight_and_bias(&shape, out_channels, device)?;
        Ok(Self { weight, bias, stride: [1; N], padding: padding.into(), dilation: [1; N], groups: groups as i64 })
    }
}

impl<const N: usize> Module for Conv<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let convolve = [Functional::conv1d_with, Functional::conv2d_with, Functional::conv3d_with][N - 1];
        convolve(input, &self.weight, self.bias.as_ref(), self.stride, self.padding, self.dilation, self.groups)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight).parameter("bias", &self.bias)
    }
}

/// [`ConvTranspose2d`] or [`ConvTranspose3d`], which spreads each element over a window of the output.
#[derive(Debug)]
#[non_exhaustive]
pub struct ConvTranspose<const N: usize> {
    /// Of shape `[in_channels, out_channels / groups, ..kernel_size]`.
    pub weight: Tensor,
    /// Of shape `[out_channels]`.
    pub bias: Option<Tensor>,
    /// The step between windows. The default is 1.
    pub stride: [usize; N],
    /// What is cut from each side of the output. The default is 0.
    pub padding: [usize; N],
    /// What is added to the far side of the output. The default is 0.
    pub output_padding: [usize; N],
    /// The step between taps. The default is 1.
    pub dilation: [usize; N],
    groups: i64,
}

impl<const N: usize> ConvTranspose<N> {
    /// A layer with a bias and random square filters.
    pub fn new(in_channels: usize, out_channels: usize, kernel_size: usize, device: &Device) -> Result<Self> {
        Self::new_with(in_channels, out_channels, [kernel_size; N], 1, device)
    }

    /// A layer with filters of any size, whose channels are split into groups.
    pub fn new_with(
        in_channels: usize,
        out_channels: usize,
        kernel_size: [usize; N],
        groups: usize,
        device: &Device,
    ) -> Result<Self> {
        const { assert!(N == 2 || N == 3) };
        let shape = filter_shape([in_channels, out_channels], &kernel_size, groups)?;
        let ((weight, bias), groups) = (init::weight_and_bias(&shape, out_channels, device)?, groups as i64);
        Ok(Self { weight, bias, stride: [1; N], padding: [0; N], output_padding: [0; N], dilation: [1; N], groups })
    }
}

impl<const N: usize> Module for ConvTranspose<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let &Self { ref weight, ref bias, stride, padding, output_padding, dilation, groups } = self;
        let spread = if N == 2 { Functional::conv_transpose2d_with } else { Functional::conv_transpose3d_with };
        spread(input, weight, bias, stride, padding, output_padding, groups, dilation)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight).parameter("bias", &self.bias)
    }
}
