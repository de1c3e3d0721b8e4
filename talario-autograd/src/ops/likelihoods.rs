//! Losses that are the negative log-likelihood of a distribution.

use std::f64::consts::TAU;

use talario_core::kernel::{IndexUse, map};
use talario_core::{Result, ensure};
use talario_macros::ops;

use super::pointwise::InTermsOf::Input as OfInput;
use super::pointwise::{real, refuse_where};
use crate::{Functional, Operand, Reduction, Tensor};

#[ops]
impl Functional {
    /// For counts from Poisson distributions whose rates are `exp(input)`, or without `logInput`, `input + eps`. `full`
    /// adds Stirling's approximation of `log(target!)`.
    #[op(samples("[a,b], positive[a,b], full=true", "positive[a], positive[a], false, reduction='none'"))]
    pub fn poisson_nll_loss(
        input: &Tensor,
        target: &Tensor,
        #[default(true)] log_input: bool,
        #[default(false)] full: bool,
        #[default(None)] size_average: Option<bool>,
        #[default(1e-8)] eps: f64,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
    ) -> Result<Tensor> {
        let (rate, log_rate) =
            if log_input { (input.exp()?, input.clone()) } else { (input.clone(), input.add(eps)?.log()?) };
        let mut losses = rate.sub(&target.mul(&log_rate)?)?;
        if full {
            let stirling = real(
                target,
                |t| t.le(1.0).select(0.0, (t + 0.5).fma(t.log(), -t) + 0.5 * TAU.ln()),
                OfInput,
                |g, t| t.le(1.0).select(0.0, g * (t.log() + t.number(0.5) / t)),
            )?;
            losses = losses.add(&stirling)?;
        }
        reduction.or_legacy(size_average, reduce).apply(losses)
    }

    /// For targets from normal distributions with means `input` and variances `var`, which count as at least `eps`.
    /// `var` is a number, or broadcasts to the input, or lacks its last dimension. `full` adds the constant term.
    #[op(samples("[a,b], [a,b], unit[a], true"))]
    pub fn gaussian_nll_loss(
        input: &Tensor,
        target: &Tensor,
        var: Operand<'_>,
        #[default(false)] full: bool,
        #[default(1e-6)] eps: f64,
        #[default("mean")] reduction: Reduction,
    ) -> Result<Tensor> {
        const NEGATIVE: &IndexUse = &IndexUse::Flags { op: "gaussianNllLoss", complaint: "a variance is negative" };
        input.expect_floating("the input")?;
        let shape = input.shape();
        let var = match var {
            Operand::Scalar(number) => input.promote_scalar(number)?,
            Operand::Tensor(var) if shape.split_last().is_some_and(|(_, rest)| *var.shape() == *rest) => {
                var.unsqueeze(-1)?
            }
            Operand::Tensor(var) => {
                let fits = var.dim() == input.dim() && var.expand(shape).is_ok();
                ensure!(fits, Shape, "var has shape {}, which does not fit an input of shape {shape}", var.shape());
                var.clone()
            }
        };
        var.expect_floating("var")?;
        refuse_where(&var.array(), NEGATIVE, |var| var.lt(0.0))?;
        // A variance that is too small still gets the gradient that raises it.
        let var = var.with_value(map([&*var.array()], var.dtype(), |[var]| var.max(eps))?);
        let losses = input.sub(target)?.square()?.div(&var)?.add(&var.log()?)?;
        reduction.apply(if full { losses.add(TAU.ln())? } else { losses }.mul(0.5)?)
    }
}
