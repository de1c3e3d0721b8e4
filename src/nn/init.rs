//! New parameters.

use crate::{Device, Ints, Result, Tensor};

/// A tensor that starts at one value.
pub(super) fn constant(shape: impl Into<Ints>, value: f64, device: &Device) -> Result<Tensor> {
    Tensor::full_with(shape, value, None, device, true)
}

/// A tensor drawn uniformly from ±1 / sqrt(`fan_in`).
pub(super) fn uniform(shape: impl Into<Ints>, fan_in: f64, device: &Device) -> Result<Tensor> {
    let (tensor, bound) = (Tensor::zeros(shape, device)?, if fan_in == 0.0 { 0.0 } else { fan_in.sqrt().recip() });
    tensor.uniform_with_(-bound, bound)?;
    tensor.requires_grad_(true).cloned()
}

/// A weight of this shape and a bias of this length, drawn by [`uniform`]. The fan-in is the product of the weight's
/// sizes after the first.
pub(super) fn weight_and_bias(shape: &[usize], outputs: usize, device: &Device) -> Result<(Tensor, Option<Tensor>)> {
    let fan_in = shape[1..].iter().map(|&size| size as f64).product();
    Ok((uniform(shape, fan_in, device)?, Some(uniform(outputs, fan_in, device)?)))
}
