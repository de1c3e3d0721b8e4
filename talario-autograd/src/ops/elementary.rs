//! Functions of one number.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use talario_core::kernel::{Expr, map};
use talario_core::{DType, Result, ensure};
use talario_macros::ops;

use super::pointwise::InTermsOf::{Input as OfInput, Output as OfOutput};
use super::pointwise::{real, stepwise, unary};
use crate::Tensor;

#[ops]
impl Tensor {
    /// The magnitude of each element.
    #[op(in_place, samples("[a,b]", "int[a]"))]
    pub fn abs(&self) -> Result<Tensor> {
        unary(self, self.dtype(), |x| x.abs(), OfInput, |g, x| x.gt(0.0).select(g, x.lt(0.0).select(-g, 0.0)))
    }

    /// -1, 0 or 1 for each element. NaN gives 0.
    #[op(in_place, samples("[a,b]", "int[a]", "bool[a]"))]
    pub fn sign(&self) -> Result<Tensor> {
        Ok(stepwise(map([&*self.array()], self.dtype(), |[x]| x.sign())?, [self.into()]))
    }

    /// The square of each element.
    #[op(in_place, samples("[a,b]", "int[a]"))]
    pub fn square(&self) -> Result<Tensor> {
        self.pow(2)
    }

    /// The square root of each element.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn sqrt(&self) -> Result<Tensor> {
        real(self, |x| x.sqrt(), OfOutput, |g, y| g / (y + y))
    }

    /// `1 / sqrt(self)`.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn rsqrt(&self) -> Result<Tensor> {
        real(self, |x| x.number(1.0) / x.sqrt(), OfOutput, |g, y| g * -0.5 * (y * y * y))
    }

    /// `1 / self`.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn reciprocal(&self) -> Result<Tensor> {
        real(self, |x| x.number(1.0) / x, OfOutput, |g, y| -g * (y * y))
    }

    /// e to the power of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn exp(&self) -> Result<Tensor> {
        real(self, |x| x.exp(), OfOutput, |g, y| g * y)
    }

    /// `exp(self) - 1`, accurate near zero.
    #[op(in_place, samples("[a,b]"))]
    pub fn expm1(&self) -> Result<Tensor> {
        real(self, |x| x.expm1(), OfOutput, |g, y| g * (y + 1.0))
    }

    /// The natural logarithm of each element.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn log(&self) -> Result<Tensor> {
        real(self, |x| x.log(), OfInput, |g, x| g / x)
    }

    /// `log(1 + self)`, accurate near zero.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn log1p(&self) -> Result<Tensor> {
        real(self, |x| x.log1p(), OfInput, |g, x| g / (x + 1.0))
    }

    /// The logarithm of each element to base 2.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn log2(&self) -> Result<Tensor> {
        real(self, |x| x.log2(), OfInput, |g, x| g / (x * LN_2))
    }

    /// The logarithm of each element to base 10.
    #[op(in_place, samples("positive[a,b]"))]
    pub fn log10(&self) -> Result<Tensor> {
        real(self, |x| x.log10(), OfInput, |g, x| g / (x * LN_10))
    }

    /// The sine of each element, in radians.
    #[op(in_place, samples("[a,b]"))]
    pub fn sin(&self) -> Result<Tensor> {
        real(self, |x| x.sin(), OfInput, |g, x| g * x.cos())
    }

    /// The cosine of each element, in radians.
    #[op(in_place, samples("[a,b]"))]
    pub fn cos(&self) -> Result<Tensor> {
        real(self, |x| x.cos(), OfInput, |g, x| -g * x.sin())
    }

    /// The error function of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn erf(&self) -> Result<Tensor> {
        real(self, |x| x.erf(), OfInput, |g, x| g * ((-(x * x)).exp() * FRAC_2_SQRT_PI))
    }

    /// The inverse of the error function.
    #[op(in_place, samples("unit[a,b]"))]
    pub fn erfinv(&self) -> Result<Tensor> {
        real(self, |x| x.erfinv(), OfOutput, |g, y| g * ((y * y).exp() * FRAC_2_SQRT_PI.recip()))
    }

    /// Each element rounded down.
    #[op(in_place, samples("[a,b]", "int[a]"))]
    pub fn floor(&self) -> Result<Tensor> {
        self.rounded(|x| x.floor())
    }

    /// Each element rounded up.
    #[op(in_place, samples("[a,b]"))]
    pub fn ceil(&self) -> Result<Tensor> {
        self.rounded(|x| -(-x).floor())
    }

    /// Each element rounded towards zero.
    #[op(in_place, samples("[a,b]"))]
    pub fn trunc(&self) -> Result<Tensor> {
        self.rounded(|x| x.trunc())
    }

    /// Each element rounded to so many decimal places, with halves going to the even neighbour.
    #[op(in_place, samples("[a,b]", "[a], 1", "[a], -1"))]
    pub fn round(&self, #[default(0)] decimals: i64) -> Result<Tensor> {
        ensure!(decimals >= 0 || self.dtype().is_float(), DType, "only floats can be rounded to {decimals} decimals");
        let scale = libm::exp10(decimals.unsigned_abs() as f64);
        self.rounded(|x| match decimals {
            0 => x.round(),
            1.. => (x * scale).round() / scale,
            _ => (x / scale).round() * scale,
        })
    }

    /// Puts finite numbers in place of NaN and the infinities: by default 0 and the largest of the dtype.
    #[op(in_place, samples("[a,b]", "[a], 1.5, 2.5, -2.5", "f16[a]", "int[a]"))]
    pub fn nan_to_num(
        &self,
        #[default(0.0)] nan: Option<f64>,
        #[default(None)] posinf: Option<f64>,
        #[default(None)] neginf: Option<f64>,
    ) -> Result<Tensor> {
        let largest = match self.dtype() {
            DType::Float32 => f32::MAX.into(),
            DType::Float16 => 65504.0,
            DType::BFloat16 => f32::from_bits(0x7f7f_0000).into(),
            _ => return self.copy(),
        };
        unary(
            self,
            self.dtype(),
            |x| {
                x.replace_infinite(posinf.unwrap_or(largest), neginf.unwrap_or(-largest))
                    .unless_nan(x, nan.unwrap_or(0.0))
            },
            OfInput,
            |g, x| is_finite(x).select(g, 0.0),
        )
    }

    fn rounded(&self, round: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>) -> Result<Tensor> {
        if !self.dtype().is_float() {
            return self.copy();
        }
        Ok(stepwise(map([&*self.array()], self.dtype(), |[x]| round(x))?, [self.into()]))
    }
}

pub(super) fn is_finite(x: Expr<'_>) -> Expr<'_> {
    x.abs().lt(f64::INFINITY)
}
