//! Ops on a float's sign and fraction, and those that pass over NaNs.

use talario_core::kernel::{Expr, map};
use talario_core::{DType, Result};
use talario_macros::ops;

use super::pointwise::InTermsOf::Input as OfInput;
use super::pointwise::{elementwise, floating, unary};
use crate::{Ints, Operand, Tensor};

#[ops]
impl Tensor {
    /// Whether each element has its sign bit set, as -0 has.
    #[op(not_differentiable, samples("[a,b]"))]
    pub fn signbit(&self) -> Result<Tensor> {
        map([&*self.array()], DType::Bool, |[x]| x.number(1.0).copysign(x).lt(0.0)).map(Self::new)
    }

    /// The magnitude of each element, with the sign of `other`.
    #[op(in_place, samples("[a,b], [b]"))]
    pub fn copysign(&self, other: Operand<'_>) -> Result<Tensor> {
        elementwise(
            [self.into(), other],
            floating(self.result_type(other)),
            |[x, sign]| x.copysign(sign),
            |position, g, [x, sign]| {
                if position == 0 { g * (x.copysign(sign).sign() * x.sign()) } else { g.number(0.0) }
            },
        )
    }

    /// What `trunc` leaves out of each element.
    #[op(in_place, samples("[a,b]"))]
    pub fn frac(&self) -> Result<Tensor> {
        self.expect_floating("the input")?;
        Ok(self.with_value(map([&*self.array()], self.dtype(), |[x]| x - x.trunc())?))
    }

    /// The larger of each pair of elements, or the one that is not NaN.
    #[op(samples("[a,b], [b]"))]
    pub fn fmax(&self, other: &Tensor) -> Result<Tensor> {
        self.or_other(other, |a, b| a.ge(b))
    }

    /// The smaller of each pair of elements, or the one that is not NaN.
    #[op(samples("[a,b], [b]"))]
    pub fn fmin(&self, other: &Tensor) -> Result<Tensor> {
        self.or_other(other, |a, b| a.le(b))
    }

    /// `sum`, with NaN as 0.
    #[op(samples("[a,b], 1"))]
    pub fn nansum(
        &self,
        #[default(None)] dim: Ints,
        #[default(false)] keepdim: bool,
        #[default(None)] dtype: Option<DType>,
    ) -> Result<Tensor> {
        if !self.dtype().is_float() {
            return self.sum_with(dim, keepdim, dtype);
        }
        unary(self, self.dtype(), |x| x.unless_nan(x, 0.0), OfInput, |g, x| g * x.eq(x))?.sum_with(dim, keepdim, dtype)
    }

    /// The mean of the elements that are not NaN, over some dimensions or over all.
    #[op(samples("[a,b], 1"))]
    pub fn nanmean(
        &self,
        #[default(None)] dim: Ints,
        #[default(false)] keepdim: bool,
        #[default(None)] dtype: Option<DType>,
    ) -> Result<Tensor> {
        self.expect_floating("the input")?;
        let input = self.to_dtype(dtype.unwrap_or(self.dtype()))?;
        input.expect_floating("the dtype")?;
        let count = input.eq(&input)?.sum_with(dim, keepdim, None)?;
        input.float()?.nansum_with(dim, keepdim, None)?.div(&count)?.to_dtype(input.dtype())
    }

    /// Each element where it wins or the other is NaN, and elsewhere the other.
    fn or_other(&self, other: &Tensor, wins: for<'p> fn(Expr<'p>, Expr<'p>) -> Expr<'p>) -> Result<Tensor> {
        elementwise(
            [self.into(), other.into()],
            self.result_type(other.into()),
            |[a, b]| (wins(a, b) | b.is_nan()).select(a, b),
            move |position, g, [a, b]| {
                let is_first = wins(a, b) | b.is_nan();
                if position == 0 { is_first.select(g, 0.0) } else { is_first.select(0.0, g) }
            },
        )
    }
}
