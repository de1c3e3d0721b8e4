//! Counts, histograms, and the reductions that give two results.

use talario_core::kernel::{IndexUse, map};
use talario_core::{DType, Result, ensure};
use talario_macros::ops;

use super::EXACT_FLOATS;
use super::elementary::is_finite;
use super::pointwise::refuse_where;
use super::statistics::correction_of;
use crate::arguments::DimsOrFlag;
use crate::{Combine, Ints, Tensor};

#[ops]
impl Tensor {
    /// How many elements are not zero, over some dimensions or over all.
    #[op(not_differentiable, samples("sparse[a,b], 1"))]
    pub fn count_nonzero(&self, #[default(None)] dim: Ints) -> Result<Tensor> {
        self.bool()?.sum_with(dim, false, None)
    }

    /// `amin` and `amax`, along a dimension or over all.
    #[op(samples("[a,b], 1"))]
    pub fn aminmax(
        &self,
        #[default(None)] dim: Option<i64>,
        #[default(false)] keepdim: bool,
    ) -> Result<(Tensor, Tensor)> {
        let dims = dim.map(Ints::from).unwrap_or_default();
        Ok((self.amin_with(dims, keepdim)?, self.amax_with(dims, keepdim)?))
    }

    /// `var` and `mean`.
    #[op(rust_only)]
    pub fn var_mean(
        &self,
        #[default(None)] dim: Ints,
        #[default(1.0)] correction: f64,
        #[default(false)] keepdim: bool,
    ) -> Result<(Tensor, Tensor)> {
        Ok((self.var_with(dim, correction, keepdim)?, self.mean_with(dim, keepdim, None)?))
    }

    /// `std` and `mean`.
    #[op(rust_only)]
    pub fn std_mean(
        &self,
        #[default(None)] dim: Ints,
        #[default(1.0)] correction: f64,
        #[default(false)] keepdim: bool,
    ) -> Result<(Tensor, Tensor)> {
        Ok((self.std_with(dim, correction, keepdim)?, self.mean_with(dim, keepdim, None)?))
    }

    /// `var` and `mean`.
    #[op(php_only = "varMean", samples("[a,b+1], 1"))]
    fn any_var_mean(
        input: &Tensor,
        #[default(None)] dim: DimsOrFlag,
        #[default(None)] unbiased: Option<bool>,
        #[default(false)] keepdim: bool,
        #[default(None)] correction: Option<f64>,
    ) -> Result<(Tensor, Tensor)> {
        input.var_mean_with(dim.dims, correction_of(unbiased.or(dim.flag), correction)?, keepdim)
    }

    /// `std` and `mean`.
    #[op(php_only = "stdMean", samples("[a,b+1], 1, correction=0"))]
    fn any_std_mean(
        input: &Tensor,
        #[default(None)] dim: DimsOrFlag,
        #[default(None)] unbiased: Option<bool>,
        #[default(false)] keepdim: bool,
        #[default(None)] correction: Option<f64>,
    ) -> Result<(Tensor, Tensor)> {
        input.std_mean_with(dim.dims, correction_of(unbiased.or(dim.flag), correction)?, keepdim)
    }

    /// How many elements fall in each of `bins` equal parts of the range from `min` to `max`. If those are equal, the
    /// range is that of the elements.
    #[op(not_differentiable, samples("[a,b], 8, -2, 2"))]
    pub fn histc(
        &self,
        #[default(100)] bins: i64,
        #[default(0.0)] min: f64,
        #[default(0.0)] max: f64,
    ) -> Result<Tensor> {
        const UNBOUNDED: &IndexUse =
            &IndexUse::Flags { op: "histc", complaint: "the range of the elements is not finite" };
        ensure!(bins > 0, Argument, "bins must be 1 or more, not {bins}");
        let is_finite_range = min <= max && (min as f32).is_finite() && (max as f32).is_finite();
        ensure!(is_finite_range, Argument, "from {min} to {max} is not a finite range");
        self.expect_floating("the input")?;
        let (elements, device) = (self.detach().flatten()?, self.device());
        // The last bin takes what is outside the range.
        let counts = Self::zeros_with(bins.saturating_add(1), DType::Int64, &device, false)?;
        let (low, high) = match min == max && self.numel() > 0 {
            true => elements.aminmax()?,
            false => (Self::full((), min, &device)?, Self::full((), max, &device)?),
        };
        refuse_where(&low.array(), UNBOUNDED, |low| !(is_finite(low) & is_finite(low.beside(&*high.array()))))?;
        let places = map([&*elements.array(), &*low.array(), &*high.array()], DType::Int64, |[x, low, high]| {
            // One value is the middle of a range that reaches 1 to each side, which a large one would round away.
            let is_lost = low.eq(high) & low.abs().ge(EXACT_FLOATS as f64);
            let (low, high) = (low - low.eq(high), high + low.eq(high));
            let bin = ((x - low) * bins as f64 / (high - low)).cast(DType::Int64).clamp(0, bins - 1);
            (x.ge(low) & x.le(high)).select(is_lost.select(bins / 2, bin), bins)
        })?;
        counts.scatter_with(0, &Self::new(places), 1, Combine::Add)?.narrow(0, 0, bins)?.to_dtype(self.dtype())
    }
}
