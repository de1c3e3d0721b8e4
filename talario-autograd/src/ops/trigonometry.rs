//! The tangent, the hyperbolic functions, and the inverses of both kinds.

use std::f64::consts::LN_2;

use talario_core::Result;
use talario_core::kernel::Expr;
use talario_macros::ops;

use super::FLOAT;
use super::pointwise::InTermsOf::{Input as OfInput, Output as OfOutput};
use super::pointwise::{elementwise, floating, real};
use crate::Tensor;

/// From here on, the inverse hyperbolic functions are `log(2 x)`, and a square could overflow.
const LARGE: f64 = 1e9;

#[ops]
impl Tensor {
    /// The tangent of each element, in radians.
    #[op(in_place, samples("unit[a,b]"))]
    pub fn tan(&self) -> Result<Tensor> {
        real(self, |x| x.tan(), OfOutput, |g, y| g * y.fma(y, 1.0))
    }

    /// The arcsine of each element.
    #[op(in_place, samples("unit[a,b]"))]
    pub fn asin(&self) -> Result<Tensor> {
        real(self, |x| x.asin(), OfInput, |g, x| g / one_less_square(x).sqrt())
    }

    /// The arccosine of each element.
    #[op(in_place, samples("unit[a,b]"))]
    pub fn acos(&self) -> Result<Tensor> {
        real(self, |x| x.acos(), OfInput, |g, x| -g / one_less_square(x).sqrt())
    }

    /// The arctangent of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn atan(&self) -> Result<Tensor> {
        real(self, |x| x.atan2(1.0), OfInput, |g, x| g / x.fma(x, 1.0))
    }

    /// The angle of each point whose y is in this tensor and whose x is in `other`, from -pi to pi.
    #[op(in_place, samples("[a,b], [b]"))]
    pub fn atan2(&self, other: &Tensor) -> Result<Tensor> {
        elementwise(
            [self.into(), other.into()],
            floating(self.result_type(other.into())),
            |[y, x]| y.atan2(x),
            |position, g, [y, x]| {
                let length = y.hypot(x);
                let length = length.eq(0.0).select(1.0, length);
                g * (if position == 0 { x } else { -y.cast(FLOAT) } / length / length)
            },
        )
    }

    /// `sqrt(self² + other²)`, without overflow.
    #[op(in_place, samples("[a,b], [b]"))]
    pub fn hypot(&self, other: &Tensor) -> Result<Tensor> {
        elementwise(
            [self.into(), other.into()],
            floating(self.result_type(other.into())),
            |[a, b]| a.hypot(b),
            |own, g, sides| g * (sides[own] / sides[0].hypot(sides[1])),
        )
    }

    /// The hyperbolic sine of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn sinh(&self) -> Result<Tensor> {
        real(self, |x| x.sinh(), OfInput, |g, x| g * x.cosh())
    }

    /// The hyperbolic cosine of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn cosh(&self) -> Result<Tensor> {
        real(self, |x| x.cosh(), OfInput, |g, x| g * x.sinh())
    }

    /// The inverse hyperbolic sine of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn asinh(&self) -> Result<Tensor> {
        real(
            self,
            |x| log_of_sum(x.abs(), x * x / (x.fma(x, 1.0).sqrt() + 1.0) + x.abs()).copysign(x),
            OfInput,
            |g, x| g / x.hypot(1.0),
        )
    }

    /// The inverse hyperbolic cosine of each element.
    #[op(in_place, samples("large[a,b]"))]
    pub fn acosh(&self) -> Result<Tensor> {
        real(
            self,
            |x| x.lt(1.0).select(f64::NAN, log_of_sum(x, x.fma(x, -1.0).sqrt() + (x - 1.0))),
            OfInput,
            |g, x| g / x.gt(LARGE).select(x, x.fma(x, -1.0).sqrt()),
        )
    }

    /// The inverse hyperbolic tangent of each element.
    #[op(in_place, samples("unit[a,b]"))]
    pub fn atanh(&self) -> Result<Tensor> {
        real(
            self,
            |x| ((x.abs() * 2.0 / (-x.abs() + 1.0)).log1p() * 0.5).copysign(x),
            OfInput,
            |g, x| g / one_less_square(x),
        )
    }
}

fn one_less_square(x: Expr<'_>) -> Expr<'_> {
    (-x).fma(x, 1.0)
}

/// `log(x + sqrt(x² ± 1))`, given how far that sum is above 1.
fn log_of_sum<'p>(x: Expr<'p>, excess: Expr<'p>) -> Expr<'p> {
    let is_large = x.gt(LARGE);
    is_large.fma(LN_2, is_large.select(x, excess).log1p())
}
