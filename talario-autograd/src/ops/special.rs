//! The functions of `torch.special` that are also methods.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2};

use talario_core::kernel::Expr;
use talario_core::{Result, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::pointwise::InTermsOf::{Input as OfInput, Output as OfOutput};
use super::pointwise::{elementwise, floating, real};
use crate::{Operand, Tensor};

#[ops]
impl Tensor {
    /// 2 to the power of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn exp2(&self) -> Result<Tensor> {
        real(self, |x| x.exp2(), OfOutput, |g, y| g * (y * LN_2))
    }

    /// `1 - erf(self)`, accurate where that is small.
    #[op(in_place, samples("[a,b]"))]
    pub fn erfc(&self) -> Result<Tensor> {
        real(self, |x| x.erfc(), OfInput, |g, x| g * ((-(x * x)).exp() * -FRAC_2_SQRT_PI))
    }

    /// The logarithm of the magnitude of the gamma function.
    #[op(in_place, samples("[a,b]"))]
    pub fn lgamma(&self) -> Result<Tensor> {
        real(self, |x| x.lgamma(), OfInput, |g, x| g * x.digamma())
    }

    /// The derivative of `lgamma`.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn digamma(&self) -> Result<Tensor> {
        real(self, |x| x.digamma(), OfInput, |g, x| g * x.zeta(2.0))
    }

    /// The `n`th derivative of `digamma`.
    #[op(in_place, samples("positive[a,b], 2"))]
    pub fn polygamma(&self, n: i64) -> Result<Tensor> {
        /// The factorial in the next one's gradient does not fit float32.
        const HIGHEST: i64 = 33;
        ensure!((0..=HIGHEST).contains(&n), Argument, "n must be from 0 to {HIGHEST}, not {n}");
        if n == 0 {
            return self.digamma();
        }
        let (factor, order) = (-(1..=n).map(|term| -term as f64).product::<f64>(), (n + 1) as f64);
        real(self, |x| x.zeta(order) * factor, OfInput, move |g, x| g * (x.zeta(order + 1.0) * (factor * -order)))
    }

    /// The inverse of `sigmoid`. With `eps`, each element is first clamped to that far from 0 and 1.
    #[op(in_place, samples("unit[a,b]", "unit[a,b], 0.2"))]
    pub fn logit(&self, #[default(None)] eps: Option<f64>) -> Result<Tensor> {
        let margin = eps.filter(|&eps| eps >= 0.0).map(|eps| eps as f32);
        let (low, outside) = margin.map_or((0.0, f32::NAN), |low| (low, 0.0));
        real(
            self,
            |x| {
                let p = margin.map_or(x, |_| x.lt(low).select(low, x.min(1.0 - low)));
                (p / (-p + 1.0)).log()
            },
            OfInput,
            move |g, x| (x.ge(low) & x.le(1.0 - low)).select(g / (x * (-x + 1.0)), outside),
        )
    }

    /// `self * log(other)`, which is 0 where `self` is, unless `other` is NaN.
    #[op(in_place, samples("[a,b], positive[b]"))]
    pub fn xlogy(&self, other: Operand<'_>) -> Result<Tensor> {
        elementwise(
            [self.into(), other],
            floating(self.result_type(other)),
            |[x, y]| x.eq(0.0).select(0.0, x * y.log()).unless_nan(y, y),
            |position, g, [x, y]| match position {
                0 => ((x.eq(0.0) & y.le(0.0)) | (g.eq(0.0) & !is_regular(y))).select(0.0, g * y.log()),
                _ => g * x / y,
            },
        )
    }

    /// `log(exp(self) + exp(other))`, without overflow.
    #[op(samples("[a,b], [b]"))]
    pub fn logaddexp(&self, other: &Tensor) -> Result<Tensor> {
        self.log_of_exponentials(other, false)
    }

    /// `logaddexp`. With `shares_infinities`, two equal infinities each get half of the gradient, and not NaN.
    pub(super) fn log_of_exponentials(&self, other: &Tensor, shares_infinities: bool) -> Result<Tensor> {
        elementwise(
            [self.into(), other.into()],
            floating(self.result_type(other.into())),
            |[a, b]| {
                let (larger, gap) = (a.cast(FLOAT).max(b), (a.cast(FLOAT) - b).abs());
                ((-gap).exp().log1p() + larger).unless_nan(gap, larger)
            },
            move |own, g, terms| {
                let (a, b) = (terms[own].cast(FLOAT), terms[1 - own]);
                let gap = if shares_infinities { (a.eq(b) & (b - a).is_nan()).select(0.0, b - a) } else { b - a };
                g / (gap.exp() + 1.0)
            },
        )
    }
}

/// Whether the logarithm is finite.
fn is_regular(x: Expr<'_>) -> Expr<'_> {
    x.gt(0.0) & x.lt(f64::INFINITY)
}
