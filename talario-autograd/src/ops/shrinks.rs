//! The rarer activation functions: CELU, softsign and the shrinks.

use talario_core::{Result, ensure};
use talario_macros::ops;

use super::pointwise::InTermsOf::Input as OfInput;
use super::pointwise::real;
use crate::{Functional, Tensor};

#[ops]
impl Functional {
    /// Each element if it is positive, and otherwise `alpha * (exp(input / alpha) - 1)`.
    #[op(samples("[a,b], 1.5"))]
    pub fn celu(input: &Tensor, #[default(1.0)] alpha: f64, #[default(false)] inplace: bool) -> Result<Tensor> {
        ensure!(alpha != 0.0, Argument, "alpha must not be 0");
        input.maybe_in_place(inplace, |input| {
            real(
                input,
                |x| x.gt(0.0).select(x, (x * alpha.recip()).expm1() * alpha),
                OfInput,
                move |g, x| g * (x.ge(0.0).select(0.0, x) * alpha.recip()).exp(),
            )
        })
    }

    /// `input / (1 + |input|)`.
    #[op(samples("[a,b]"))]
    pub fn softsign(input: &Tensor) -> Result<Tensor> {
        real(input, |x| x / (x.abs() + 1.0), OfInput, |g, x| g / x.abs().squared_difference(-1.0))
    }

    /// Each element, or 0 if its magnitude is at most `lambd`.
    #[op(samples("[a,b]"))]
    pub fn hardshrink(input: &Tensor, #[default(0.5)] lambd: f64) -> Result<Tensor> {
        real(input, |x| x.through_relu(x.abs() - lambd), OfInput, move |g, x| x.abs().gt(lambd).select(g, 0.0))
    }

    /// Each element moved towards 0 by up to `lambd`.
    #[op(samples("[a,b]"))]
    pub fn softshrink(input: &Tensor, #[default(0.5)] lambd: f64) -> Result<Tensor> {
        ensure!((0.0..=f32::MAX.into()).contains(&lambd), Argument, "lambd must be finite and 0 or more, not {lambd}");
        real(input, |x| x - x.clamp(-lambd, lambd), OfInput, move |g, x| x.abs().le(lambd).select(0.0, g))
    }
}
