//! Gradient clipping, for between `backward` and an optimizer's step.

use talario_core::{Result, bail, ensure};

use crate::{Tensor, Tensors};

fn gradients(parameters: &[Tensor]) -> impl Iterator<Item = Tensor> {
    parameters.iter().filter(|parameter| parameter.numel() > 0).filter_map(Tensor::grad)
}

/// Scales the gradients so that their Euclidean norm, as one vector, is at most `max_norm`. Returns it as it was.
pub fn clip_grad_norm_(parameters: &[Tensor], max_norm: f64) -> Result<Tensor> {
    clip_grad_norm_with_(parameters, max_norm, 2.0)
}

/// [`clip_grad_norm_`] with a norm of any order, which may be infinite.
pub fn clip_grad_norm_with_(parameters: &[Tensor], max_norm: f64, norm_type: f64) -> Result<Tensor> {
    ensure!(max_norm >= 0.0, Argument, "max_norm must be 0 or more, not {max_norm}");
    let Some(device) = parameters.first().map(Tensor::device) else {
        bail!(Argument, "there are no parameters to clip")
    };
    let norm = |tensor: Tensor| tensor.norm_with(norm_type, (), false)?.to_device(&device);
    let norms: Tensors = gradients(parameters).map(norm).collect::<Result<_>>()?;
    if norms.is_empty() {
        return Tensor::zeros([0; 0], &device);
    }
    let total = norm(Tensor::stack(&norms)?)?;
    // Scaling by 1 costs less than waiting to learn that there is nothing to do.
    let scale = total.add(1e-6)?.reciprocal()?.mul(max_norm)?.clamp_with(None, Some(1.0.into()))?;
    gradients(parameters).try_for_each(|gradient| gradient.mul_(&scale.to_device(&gradient.device())?))?;
    Ok(total)
}

/// Limits each element of the gradients to between `-clip_value` and `clip_value`.
pub fn clip_grad_value_(parameters: &[Tensor], clip_value: f64) -> Result<()> {
    ensure!(clip_value >= 0.0, Argument, "clip_value must be 0 or more, not {clip_value}");
    let [min, max] = [-clip_value, clip_value].map(|bound| Some(bound.into()));
    gradients(parameters).try_for_each(|gradient| gradient.clamp_with_(min, max))
}
