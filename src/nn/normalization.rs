//! Normalisation. Each layer's `weight` starts at one and its `bias` at zero, and either may be set to `None`.

use std::cell::Cell;

use talario_core::ensure;

use super::{Functional, Members, Module, init};
use crate::{DType, Device, Ints, Result, Tensor};

const EPS: f64 = 1e-5;

fn scale_and_shift(shape: impl Into<Ints> + Copy, device: &Device) -> Result<(Option<Tensor>, Option<Tensor>)> {
    Ok((Some(init::constant(shape, 1.0, device)?), Some(init::constant(shape, 0.0, device)?)))
}

/// Normalises each channel of `[batch, channels, ..]` over the rest. It is PyTorch's `BatchNorm1d`, `2d` and `3d`.
#[derive(Debug)]
pub struct BatchNorm {
    /// The scale of each channel.
    pub weight: Option<Tensor>,
    /// The shift of each channel.
    pub bias: Option<Tensor>,
    /// The mean that is used in eval mode.
    pub running_mean: Tensor,
    /// The variance that is used in eval mode.
    pub running_var: Tensor,
    /// The share of each batch in the running statistics. The default is 0.1.
    pub momentum: f64,
    /// Added to the variance. The default is 1e-5.
    pub eps: f64,
    num_batches_tracked: Tensor,
    training: Cell<bool>,
}

impl BatchNorm {
    /// A layer in training mode.
    pub fn new(num_features: usize, device: &Device) -> Result<Self> {
        let (weight, bias) = scale_and_shift(num_features, device)?;
        Ok(Self {
            weight,
            bias,
            running_mean: Tensor::zeros(num_features, device)?,
            running_var: Tensor::ones(num_features, device)?,
            momentum: 0.1,
            eps: EPS,
            num_batches_tracked: Tensor::zeros_with([0; 0], DType::Int64, device, false)?,
            training: Cell::new(true),
        })
    }
}

impl Module for BatchNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let (Self { weight, bias, running_mean, running_var, .. }, training) = (self, self.training.get());
        let output = Functional::batch_norm_with(
            input,
            running_mean,
            running_var,
            weight,
            bias,
            training,
            self.momentum,
            self.eps,
        )?;
        if training && !crate::autograd::is_recomputing() {
            self.num_batches_tracked.add_(1)?;
        }
        Ok(output)
    }

    fn members(&self) -> Members<'_> {
        Members::new()
            .parameter("weight", &self.weight)
            .parameter("bias", &self.bias)
            .buffer("running_mean", &self.running_mean)
            .buffer("running_var", &self.running_var)
            .buffer("num_batches_tracked", &self.num_batches_tracked)
            .mode(&self.training)
    }
}

/// Normalises each channel of each sample of `[batch, channels, ..]`. It is PyTorch's `InstanceNorm1d`, `2d` and `3d`
/// with `affine`.
#[derive(Debug)]
#[non_exhaustive]
pub struct InstanceNorm {
    /// The scale of each channel.
    pub weight: Option<Tensor>,
    /// The shift of each channel.
    pub bias: Option<Tensor>,
    /// Added to the variance. The default is 1e-5.
    pub eps: f64,
}

impl InstanceNorm {
    /// A layer with no running statistics.
    pub fn new(num_features: usize, device: &Device) -> Result<Self> {
        scale_and_shift(num_features, device).map(|(weight, bias)| Self { weight, bias, eps: EPS })
    }
}

impl Module for InstanceNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::instance_norm_with(input, None, None, &self.weight, &self.bias, true, 0.0, self.eps)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight).parameter("bias", &self.bias)
    }
}

/// Normalises over the last dimensions.
#[derive(Debug)]
pub struct LayerNorm {
    /// The scale of each element.
    pub weight: Option<Tensor>,
    /// The shift of each element.
    pub bias: Option<Tensor>,
    /// Added to the variance. The default is 1e-5.
    pub eps: f64,
    shape: Ints,
}

impl LayerNorm {
    /// A layer for inputs whose shape ends in this one.
    pub fn new(normalized_shape: impl Into<Ints>, device: &Device) -> Result<Self> {
        let shape = normalized_shape.into();
        scale_and_shift(shape, device).map(|(weight, bias)| Self { weight, bias, eps: EPS, shape })
    }
}

impl Module for LayerNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::layer_norm_with(input, self.shape, &self.weight, &self.bias, self.eps)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight).parameter("bias", &self.bias)
    }
}

/// Divides by the root mean square of the last dimensions.
#[derive(Debug)]
pub struct RmsNorm {
    /// The scale of each element.
    pub weight: Option<Tensor>,
    /// Added to the mean square. The default is `f32::EPSILON`.
    pub eps: f64,
    shape: Ints,
}

impl RmsNorm {
    /// A layer for inputs whose shape ends in this one.
    pub fn new(normalized_shape: impl Into<Ints>, device: &Device) -> Result<Self> {
        let shape = normalized_shape.into();
        Ok(Self { weight: Some(init::constant(shape, 1.0, device)?), eps: f32::EPSILON.into(), shape })
    }
}

impl Module for RmsNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::rms_norm_with(input, self.shape, &self.weight, self.eps)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight)
    }
}

/// Normalises each sample of `[batch, channels, ..]` over groups of its channels.
#[derive(Debug)]
pub struct GroupNorm {
    /// The scale of each channel.
    pub weight: Option<Tensor>,
    /// The shift of each channel.
    pub bias: Option<Tensor>,
    /// Added to the variance. The default is 1e-5.
    pub eps: f64,
    groups: i64,
}

impl GroupNorm {
    /// A layer whose groups are of equal size.
    pub fn new(num_groups: usize, num_channels: usize, device: &Device) -> Result<Self> {
        ensure!(
            num_groups > 0 && num_channels.is_multiple_of(num_groups),
            Argument,
            "{num_channels} channels cannot be split into {num_groups} groups"
        );
        scale_and_shift(num_channels, device).map(|(weight, bias)| Self {
            weight,
            bias,
            eps: EPS,
            groups: num_groups as i64,
        })
    }
}

impl Module for GroupNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::group_norm_with(input, self.groups, &self.weight, &self.bias, self.eps)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight).parameter("bias", &self.bias)
    }
}
