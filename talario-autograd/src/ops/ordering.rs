//! The largest and smallest elements, their positions, and sorting.

use talario_core::kernel::{IndexUse, ReduceOp, ScatterOp, argsort, map};
use talario_core::{DType, Result, Scalar, bail, ensure};
use talario_macros::ops;

use super::factories::generate;
use super::formula::mapped;
use super::reduced::Reduced;
use super::{EXACT_FLOATS, FLOAT};
use crate::registry::{Outcome, Output};
use crate::tape::Saved;
use crate::{Ints, Operand, Tensor};

/// For indices that an op has worked out itself, which cannot be out of range.
pub(crate) const OWN_INDICES: &IndexUse =
    &IndexUse::Picks { op: "a bug in Talario", noun: "index", counted: "positions" };

#[ops]
impl Tensor {
    /// The largest element over some dimensions, or over all. Ties share the gradient.
    #[op(samples("[a,b]", "[a,b,c], (0,2), true", "int[a,b], 1"))]
    pub fn amax(&self, #[default(None)] dim: Ints, #[default(false)] keepdim: bool) -> Result<Tensor> {
        self.extreme(ReduceOp::Max, Reduced::of(self, dim, keepdim)?)
    }

    /// The smallest element over some dimensions, or over all. Ties share the gradient.
    #[op(samples("[a,b]", "[a,b,c], 1", "u8[a,b], 0"))]
    pub fn amin(&self, #[default(None)] dim: Ints, #[default(false)] keepdim: bool) -> Result<Tensor> {
        self.extreme(ReduceOp::Min, Reduced::of(self, dim, keepdim)?)
    }

    /// The index of the first largest element along a dimension, or in the flattened tensor. NaN is the largest.
    #[op(not_differentiable, samples("[a,b]", "[a,b], 1", "int[a,b,c], -2, true", "[2100]"))]
    pub fn argmax(&self, #[default(None)] dim: Option<i64>, #[default(false)] keepdim: bool) -> Result<Tensor> {
        self.position_of_extreme(ReduceOp::Max, dim, keepdim)
    }

    /// The index of the first smallest element along a dimension, or in the flattened tensor. NaN is the smallest.
    #[op(not_differentiable, samples("[a,b]", "int[a,b], 0"))]
    pub fn argmin(&self, #[default(None)] dim: Option<i64>, #[default(false)] keepdim: bool) -> Result<Tensor> {
        self.position_of_extreme(ReduceOp::Min, dim, keepdim)
    }

    /// The largest elements along a dimension, and their indices. Over all dimensions, it is `amax`.
    #[op(rust_only)]
    pub fn max(&self, dim: i64, #[default(false)] keepdim: bool) -> Result<(Tensor, Tensor)> {
        self.extreme_with_position(ReduceOp::Max, dim, keepdim)
    }

    /// The smallest elements along a dimension, and their indices. Over all dimensions, it is `amin`.
    #[op(rust_only)]
    pub fn min(&self, dim: i64, #[default(false)] keepdim: bool) -> Result<(Tensor, Tensor)> {
        self.extreme_with_position(ReduceOp::Min, dim, keepdim)
    }

    /// The largest element. Given a dimension, the largest along it and their indices. Given a tensor, `maximum`.
    /// @return ($dim is int ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "max", samples("[a,b]", "[a,b,c], 1", "int[a,b], -1, true", "[], 0", "[a,b], [b]"))]
    fn any_max(&self, #[default(None)] dim: Option<Operand<'_>>, #[default(false)] keepdim: bool) -> Result<Output> {
        self.any_extreme(ReduceOp::Max, dim, keepdim)
    }

    /// The smallest element. Given a dimension, the smallest along it and their indices. Given a tensor, `minimum`.
    /// @return ($dim is int ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "min", samples("[a,b]", "[a,b], 0", "[a], [a]"))]
    fn any_min(&self, #[default(None)] dim: Option<Operand<'_>>, #[default(false)] keepdim: bool) -> Result<Output> {
        self.any_extreme(ReduceOp::Min, dim, keepdim)
    }

    /// The elements in order along a dimension, and their indices. NaN is the largest. The sort is always stable.
    #[op(samples("[a,b]", "[a,b,c], 1, true", "int[a,70], descending=true", "[150]", "[]", "[a,0]"))]
    pub fn sort(
        &self,
        #[default(-1)] dim: i64,
        #[default(false)] descending: bool,
        #[default(false)] stable: bool,
    ) -> Result<(Tensor, Tensor)> {
        let positions = self.argsort_with(dim, descending, stable)?;
        Ok((self.take_distinct(dim, &positions)?, positions))
    }

    /// The indices that `sort` returns.
    #[op(not_differentiable, samples("[a,b]", "bool[40,b], 0", "u8[a,b], 1, true"))]
    pub fn argsort(
        &self,
        #[default(-1)] dim: i64,
        #[default(false)] descending: bool,
        #[default(false)] stable: bool,
    ) -> Result<Tensor> {
        _ = stable;
        self.first_positions(dim, descending, None)
    }

    /// The `k` largest or smallest elements along a dimension, always in order, and their indices.
    #[op(samples("[a,b+2], 3", "[a+1,b], 2, 0, false", "int[a,200], 40", "[300], 2", "int[a,300], 9", "[a], 0"))]
    pub fn topk(
        &self,
        k: i64,
        #[default(-1)] dim: i64,
        #[default(true)] largest: bool,
        #[default(true)] sorted: bool,
    ) -> Result<(Tensor, Tensor)> {
        _ = sorted;
        let positions = self.first_positions(dim, largest, Some(k))?;
        Ok((self.take_distinct(dim, &positions)?, positions))
    }

    fn first_positions(&self, dim: i64, descending: bool, count: Option<i64>) -> Result<Tensor> {
        let (axis, lines) = (self.resolve_dim(dim)?, self.detach().at_least_1d()?);
        let len = lines.shape()[axis] as i64;
        let count = count.unwrap_or(len);
        ensure!(
            (0..=len).contains(&count),
            Argument,
            "k is {count}, but dimension {dim} of {} has {len} elements",
            self.shape()
        );
        let positions = Self::new(argsort(&lines.array(), axis, descending, count as usize)?);
        if self.dim() == 0 { positions.squeeze() } else { Ok(positions) }
    }

    /// `gather`, for positions of which none occurs twice in a line.
    pub(super) fn take_distinct(&self, dim: i64, positions: &Tensor) -> Result<Tensor> {
        // A copy, since the caller may write to the positions that it is given.
        let own = if self.is_tracked() { positions.copy()? } else { positions.clone() };
        let own = own.at_least_1d()?.array().clone();
        self.at_least_1d()?
            .gathered(self.resolve_dim(dim)?, own, ScatterOp::AssignDistinct, OWN_INDICES)?
            .reshape_to(positions.shape())
    }

    fn extreme(&self, op: ReduceOp, reduced: Reduced) -> Result<Tensor> {
        let extreme = reduced.apply(&self.array(), op)?;
        let saved = [Saved::constant(&self.array()), Saved::constant(&extreme)];
        Ok(self.chain(reduced.result(&extreme, self.dtype())?, move |gradient| {
            let hits = map([&saved[0].array()?, &saved[1].array()?], FLOAT, |[x, extreme]| x.matches(extreme))?;
            let ties = reduced.apply(&hits, ReduceOp::Sum)?;
            mapped([&reduced.spread(gradient)?, &hits, &ties], FLOAT, |[g, hit, ties]| g / ties * hit)
        }))
    }

    fn position_of_extreme(&self, op: ReduceOp, dim: Option<i64>, keepdim: bool) -> Result<Tensor> {
        let (input, reduced) = (self.array(), Reduced::of(self, dim.map(Ints::from).unwrap_or_default(), keepdim)?);
        let extreme = reduced.apply(&input, op)?;
        let dtype = if reduced.count() <= EXACT_FLOATS { FLOAT } else { DType::Int64 };
        let positions = generate(reduced.reduced_shape(), dtype, input.device(), |at| at)?;
        let candidates = map([&*input, &extreme, &positions], dtype, |[x, extreme, position]| {
            x.matches(extreme).select(position, i64::MAX)
        })?;
        reduced.result(&reduced.apply(&candidates, ReduceOp::Min)?, DType::Int64).map(Self::new)
    }

    fn extreme_with_position(&self, op: ReduceOp, dim: i64, keepdim: bool) -> Result<(Tensor, Tensor)> {
        let positions = self.position_of_extreme(op, Some(dim), true)?;
        let values = self.take_distinct(dim, &positions)?;
        if keepdim { Ok((values, positions)) } else { Ok((values.squeeze_with(dim)?, positions.squeeze_with(dim)?)) }
    }

    fn any_extreme(&self, op: ReduceOp, dim: Option<Operand<'_>>, keepdim: bool) -> Result<Output> {
        Ok(match dim {
            None => self.extreme(op, Reduced::of(self, ().into(), keepdim)?)?.erase(),
            Some(Operand::Scalar(Scalar::Int(dim))) => self.extreme_with_position(op, dim, keepdim)?.erase(),
            Some(Operand::Scalar(number)) => {
                bail!(Argument, "{number} is not a dimension; to bound the elements, use clamp()")
            }
            Some(other) if op == ReduceOp::Max => self.maximum(other)?.erase(),
            Some(other) => self.minimum(other)?.erase(),
        })
    }
}
