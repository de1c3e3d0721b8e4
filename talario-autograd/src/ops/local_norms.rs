//! Normalisation within one sample's channel, and across neighbouring channels.

use talario_core::kernel::Program;
use talario_core::{Result, ensure};
use talario_macros::ops;

use super::normalization::channels_of;
use crate::tape::is_recomputing;
use crate::{Functional, Tensor};

#[ops]
impl Functional {
    /// Normalises each channel of each sample of [batch, channels, ..], then scales and shifts it. Running statistics
    /// move by `momentum` towards the mean of the samples' own. Without `useInputStats`, it uses those instead.
    #[op(samples("[n,c,h+2], constant[c], constant[c], [c], [c]"))]
    pub fn instance_norm(
        input: &Tensor,
        #[default(None)] running_mean: Option<&Tensor>,
        #[default(None)] running_var: Option<&Tensor>,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] bias: Option<&Tensor>,
        #[default(true)] use_input_stats: bool,
        #[default(0.1)] momentum: f64,
        #[default(1e-5)] eps: f64,
    ) -> Result<Tensor> {
        if !use_input_stats {
            return Self::batch_norm_with(input, running_mean, running_var, weight, bias, false, momentum, eps);
        }
        let (shape, channels) =
            (input.shape(), channels_of(input, [("runningMean", running_mean), ("runningVar", running_var)])?);
        let count = shape[2..].iter().product();
        ensure!(count != 1, Shape, "it needs more than one value for each channel, but the input has shape {shape}");
        ensure!(
            running_mean.is_some() == running_var.is_some(),
            Argument,
            "it needs both runningMean and runningVar, or neither"
        );
        let output = Self::group_norm_with(input, channels.max(1) as i64, weight, bias, eps)?;
        if let Some((mean, variance)) = running_mean.zip(running_var).filter(|_| input.numel() > 0 && !is_recomputing())
        {
            ensure!(
                !mean.is_tracked() && !variance.is_tracked(),
                Autograd,
                "the running statistics have no gradient; detach() them"
            );
            let rows = input.detach().float()?.reshape([shape[0], channels, count])?;
            let means = rows.mean_with(2, true, None)?;
            let squares = rows.sub(&means)?.square()?.sum_with(2, true, None)?;
            let (program, [mean, variance]) = (Program::default(), [mean, variance].map(Tensor::array));
            let towards = |running, own: Tensor, divisor: usize| -> Result<_> {
                let batch = program.input(&*own.mean_with([0, 2], false, None)?.array()) / divisor as f64;
                Ok(batch.fma(momentum, program.input(running) * (1.0 - momentum)))
            };
            program.assign(
                [(&*mean, towards(&*mean, means, 1)?), (&*variance, towards(&*variance, squares, count - 1)?)],
                true,
            )?;
        }
        Ok(output)
    }

    /// Divides [batch, channels, ..] by `(k + alpha * mean)^beta`, where the mean is of the squares in `size`
    /// neighbouring channels.
    #[op(samples("[n,c,h], 4, 0.5"))]
    pub fn local_response_norm(
        input: &Tensor,
        size: i64,
        #[default(1e-4)] alpha: f64,
        #[default(0.75)] beta: f64,
        #[default(1.0)] k: f64,
    ) -> Result<Tensor> {
        ensure!(
            input.dim() >= 3,
            Shape,
            "the input must have a batch, channels and more dimensions, not {}",
            input.shape()
        );
        ensure!(size > 0, Argument, "size must be 1 or more, not {size}");
        input.expect_floating("the input")?;
        if input.numel() == 0 {
            return input.copy();
        }
        // A window of an even size gives one mean too many.
        let squares = input.float()?.square()?.flatten_with(2, -1)?;
        let means = Self::avg_pool2d_with(&squares, [size, 1], 1, [size / 2, 0], false, true, None)?;
        let means = means.narrow(1, 0, input.shape()[1] as i64)?.reshape_to(input.shape())?;
        input.div(&means.mul(alpha)?.add(k)?.pow(beta)?)?.to_dtype(input.dtype())
    }
}
