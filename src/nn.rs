//! Layers, with PyTorch's initialisation and weight layouts.

pub use talario_autograd::{Approximate, Functional, Interpolation, KlReduction, PadMode, Padding, Reduction};

use crate::{Device, Result, Shape, Tensor};

/// A function of one tensor that may have parameters. Any such closure, and `Tensor::relu`, is one too.
pub trait Module {
    /// Computes the output.
    fn forward(&self, input: &Tensor) -> Result<Tensor>;

    /// The tensors that an optimizer trains.
    fn parameters(&self) -> Vec<Tensor> {
        Vec::new()
    }
}

impl<F: Fn(&Tensor) -> Result<Tensor>> Module for F {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self(input)
    }
}

/// A weight of this shape and its bias, uniform within one over the root of the inputs to each output.
fn initialise(shape: &[usize], device: &Device) -> Result<(Tensor, Option<Tensor>)> {
    let weight = Tensor::zeros(shape, device)?;
    let bias = Tensor::zeros(shape[0], device)?;
    let fan_in = Shape::new(&shape[1..])?.numel();
    let bound = if fan_in == 0 { 0.0 } else { (fan_in as f64).sqrt().recip() };
    for parameter in [&weight, &bias] {
        parameter.uniform_with_(-bound, bound)?;
        parameter.requires_grad_(true)?;
    }
    Ok((weight, Some(bias)))
}

/// A fully connected layer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Linear {
    /// Of shape `[out_features, in_features]`.
    pub weight: Tensor,
    /// Of shape `[out_features]`.
    pub bias: Option<Tensor>,
}

impl Linear {
    /// A layer with a bias and random weights.
    pub fn new(in_features: usize, out_features: usize, device: &Device) -> Result<Self> {
        let (weight, bias) = initialise(&[out_features, in_features], device)?;
        Ok(Self { weight, bias })
    }
}

impl Module for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::linear_with(input, &self.weight, self.bias.as_ref())
    }

    fn parameters(&self) -> Vec<Tensor> {
        std::iter::once(&self.weight).chain(&self.bias).cloned().collect()
    }
}

/// A convolution over images.
#[derive(Debug)]
#[non_exhaustive]
pub struct Conv2d {
    /// Of shape `[out_channels, in_channels, rows, columns]`.
    pub weight: Tensor,
    /// Of shape `[out_channels]`.
    pub bias: Option<Tensor>,
    /// The step between windows. It is 1 at first.
    pub stride: [usize; 2],
    /// The zeros around the input.
    pub padding: Padding,
}

impl Conv2d {
    /// A layer with a bias and random square filters.
    pub fn new(
        in_channels: usize,
        out_channels: usize,
        kernel_size: usize,
        padding: impl Into<Padding>,
        device: &Device,
    ) -> Result<Self> {
        let (weight, bias) = initialise(&[out_channels, in_channels, kernel_size, kernel_size], device)?;
        Ok(Self { weight, bias, stride: [1, 1], padding: padding.into() })
    }
}

impl Module for Conv2d {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::conv2d_with(input, &self.weight, self.bias.as_ref(), self.stride, self.padding, 1, 1)
    }

    fn parameters(&self) -> Vec<Tensor> {
        std::iter::once(&self.weight).chain(&self.bias).cloned().collect()
    }
}

/// Modules that run one after another.
#[derive(Default)]
pub struct Sequential(Vec<Box<dyn Module>>);

impl Sequential {
    /// A chain with no layers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a layer.
    #[must_use]
    pub fn then(mut self, layer: impl Module + 'static) -> Self {
        self.0.push(Box::new(layer));
        self
    }
}

impl Module for Sequential {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.0.iter().try_fold(input.clone(), |value, layer| layer.forward(&value))
    }

    fn parameters(&self) -> Vec<Tensor> {
        self.0.iter().flat_map(|layer| layer.parameters()).collect()
    }
}
