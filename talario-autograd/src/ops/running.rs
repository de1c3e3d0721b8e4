//! Running extremes, and the running `logsumexp`.

use talario_core::kernel::{ReduceOp, ScatterOp, map, scan};
use talario_core::{DType, Result, Shape};
use talario_macros::ops;

use super::factories::generate;
use super::ordering::OWN_INDICES;
use super::reduced::widened;
use super::{EXACT_FLOATS, FLOAT, cast};
use crate::Tensor;

#[ops]
impl Tensor {
    /// The largest element so far along a dimension, and the index where it was last seen. NaN is the largest.
    #[op(samples("[a,b+300], 1", "int[a,b], 0"))]
    pub fn cummax(&self, dim: i64) -> Result<(Tensor, Tensor)> {
        self.running_extreme(ReduceOp::Max, dim)
    }

    /// The smallest element so far along a dimension, and the index where it was last seen. NaN is the smallest.
    #[op(samples("[a,b], 0"))]
    pub fn cummin(&self, dim: i64) -> Result<(Tensor, Tensor)> {
        self.running_extreme(ReduceOp::Min, dim)
    }

    /// `log(cumsum(exp(self)))` along a dimension, without overflow or underflow.
    #[op(samples("[a,5], 1"))]
    pub fn logcumsumexp(&self, dim: i64) -> Result<Tensor> {
        self.expect_floating("the input")?;
        let rows = self.at_least_1d()?.transpose(0, self.resolve_dim(dim)? as i64)?;
        let totals = log_running_sums(&rows.float()?.contiguous()?)?;
        totals.transpose(0, dim)?.copy()?.to_dtype(self.dtype())?.reshape_to(self.shape())
    }

    fn running_extreme(&self, op: ReduceOp, dim: i64) -> Result<(Tensor, Tensor)> {
        let (axis, lines) = (self.resolve_dim(dim)?, self.at_least_1d()?);
        let (elements, len) = (widened(&lines.array())?, lines.shape()[axis]);
        let extremes = scan(&elements, op, axis)?;
        let along: Shape = (0..lines.dim()).map(|other| if other == axis { len } else { 1 }).collect();
        let dtype = if len <= EXACT_FLOATS { FLOAT } else { DType::Int64 };
        let steps = generate(along, dtype, elements.device(), |at| at)?;
        let records = map([&elements, &extremes, &steps], dtype, |[x, extreme, at]| x.matches(extreme).select(at, 0))?;
        let positions = cast(&scan(&records, ReduceOp::Max, axis)?, DType::Int64)?;
        let extremes = cast(&extremes, self.dtype())?;
        let values = match self.is_tracked() {
            // A copy, since the caller may write to the positions that it is given.
            true => lines.gathered(axis, positions.copy()?, ScatterOp::Add, OWN_INDICES)?.with_value(extremes),
            false => Self::new(extremes),
        };
        Ok((values.reshape_to(self.shape())?, Self::new(positions).reshape_to(self.shape())?))
    }
}

/// Along the first dimension. Neighbours are added in pairs, those are scanned, and the rows between are filled in.
fn log_running_sums(rows: &Tensor) -> Result<Tensor> {
    let len = rows.shape()[0];
    if len < 2 || rows.numel() == 0 {
        return Ok(rows.clone());
    }
    let (pairs, between) = (len / 2, (len - 1) / 2);
    let every_other = |first: usize, count: usize| rows.part(move |layout| layout.slice(0, first, count, 2));
    let odd = log_running_sums(&every_other(0, pairs).log_of_exponentials(&every_other(1, pairs), true)?)?;
    let before = odd.narrow(0, 0, between as i64)?;
    let even = before.log_of_exponentials(&every_other(2, between), true)?;
    let woven = Tensor::stack_with(&[before, even], 1)?.flatten_with(0, 1)?;
    Tensor::cat(&[rows.narrow(0, 0, 1)?, woven, odd.narrow(0, between as i64, (pairs - between) as i64)?])
}
