//! Softmax and its logarithms.

use talario_core::kernel::{ReduceOp, fill, map};
use talario_core::{Array, DType, Result};
use talario_macros::ops;

use super::FLOAT;
use super::formula::mapped;
use super::pointwise::floating;
use super::reduced::Reduced;
use crate::tape::Saved;
use crate::{Ints, Tensor};

#[ops]
impl Tensor {
    /// Exponentials that sum to 1 along `dim`.
    #[op(functional, samples("[a,b], 1", "[a,b,c], -2", "[a,70], -1", "[], 0"))]
    pub fn softmax(&self, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
        self.to_dtype(dtype.unwrap_or(self.dtype()))?.normalized_exponentials(dim, false)
    }

    /// The logarithm of `softmax`, without its overflow or underflow.
    #[op(functional, samples("[a,b], 1", "[a,b,c], 0", "[a,70], -1"))]
    pub fn log_softmax(&self, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
        let (input, along) = (self.to_dtype(dtype.unwrap_or(self.dtype()))?, Reduced::of(self, dim.into(), true)?);
        input.expect_floating("the input")?;
        let Exponentials { peak, total, .. } = Exponentials::of(&input.array(), along, false)?;
        let log_total = map([&total], FLOAT, |[total]| total.log())?;
        let output =
            map([&*input.array(), &peak, &log_total], input.dtype(), |[x, peak, log_total]| x - peak - log_total)?;
        let saved = Saved::output(&output);
        Ok(input.chain(output, move |gradient| {
            mapped([gradient, &saved, &along.sum(gradient)?], FLOAT, |[g, y, total]| g - y.exp() * total)
        }))
    }

    /// `log(sum(exp(self)))` over some dimensions, without overflow.
    #[op(samples("[a,b], 1", "[a,b,c], (0,2), true", "int[a,b], 0", "[a,0], 1"))]
    pub fn logsumexp(&self, dim: Ints, #[default(false)] keepdim: bool) -> Result<Tensor> {
        let (reduced, dtype) = (Reduced::of(self, dim, keepdim)?, floating(self.dtype()));
        let Exponentials { peak, total, .. } = Exponentials::of(&self.array(), reduced, true)?;
        let output = map([&peak, &total], dtype, |[peak, total]| total.log() + peak)?;
        let saved = [Saved::new(self), Saved::output(&output)];
        Ok(self.chain(reduced.result(&output, dtype)?, move |gradient| {
            mapped([&reduced.spread(gradient)?, &saved[0], &saved[1]], FLOAT, |[g, x, y]| g * (x - y).exp())
        }))
    }

    /// Softmax. With `masked`, a line that is all -inf gives zeros, and not NaNs.
    pub(super) fn normalized_exponentials(&self, dim: i64, masked: bool) -> Result<Tensor> {
        self.expect_floating("the input")?;
        let along = Reduced::of(self, dim.into(), true)?;
        let Exponentials { values, total, .. } = Exponentials::of(&self.array(), along, masked)?;
        let output =
            map([&values, &total], self.dtype(), |[value, total]| value / if masked { total.max(1.0) } else { total })?;
        let saved = Saved::output(&output);
        Ok(self.chain(output, move |gradient| {
            let mean = along.sum(&mapped([gradient, &saved], FLOAT, |[g, y]| g * y)?)?;
            mapped([gradient, &saved, &mean], FLOAT, |[g, y, mean]| g.scaled_difference(mean, y))
        }))
    }
}

/// `exp(x - peak)` over some dimensions, where subtracting the largest element keeps it from overflowing.
pub(super) struct Exponentials {
    pub peak: Array,
    values: Array,
    pub total: Array,
}

impl Exponentials {
    /// With `finite_peak`, 0 stands in for a peak that is infinite.
    pub fn of(input: &Array, over: Reduced, finite_peak: bool) -> Result<Self> {
        let mut peak = match over.count() {
            0 => fill(over.shape(true), 0.into(), FLOAT, input.device())?,
            _ => over.apply(input, ReduceOp::Max)?,
        };
        if finite_peak {
            peak = map([&peak], FLOAT, |[peak]| peak.abs().eq(f64::INFINITY).select(0.0, peak))?;
        }
        let values = map([input, &peak], FLOAT, |[x, peak]| (x - peak).exp())?;
        Ok(Self { total: over.apply(&values, ReduceOp::Sum)?, peak, values })
    }
}
