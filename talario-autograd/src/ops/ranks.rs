//! Order statistics: the elements at given ranks, and what lies between them.

use talario_core::kernel::{IndexUse, argselect, map};
use talario_core::{DType, Result, Shape, ensure};
use talario_macros::ops;

use super::pointwise::refuse_where;
use super::{EXACT_FLOATS, FLOAT};
use crate::registry::{Outcome, Output};
use crate::{Operand, QuantileMethod, Tensor};

#[ops]
impl Tensor {
    /// The `k`th smallest element along a dimension, counting from 1, and its index. NaN is the largest.
    #[op(samples("[a,b+40], 7", "int[a+2,b], 2, 0, true"))]
    pub fn kthvalue(
        &self,
        k: i64,
        #[default(-1)] dim: i64,
        #[default(false)] keepdim: bool,
    ) -> Result<(Tensor, Tensor)> {
        let len = self.at_least_1d()?.size(dim)? as i64;
        ensure!(
            (1..=len).contains(&k),
            Argument,
            "k is {k}, but dimension {dim} of {} has {len} elements",
            self.shape()
        );
        self.with_positions(dim, self.position_of_rank(dim, k as usize - 1)?, keepdim)
    }

    /// The middle element, or the lower of two. It is NaN if any element is, or if there are none. Ties share the gradient.
    #[op(rust_only)]
    pub fn median(&self) -> Result<Tensor> {
        if self.numel() == 0 {
            self.expect_floating("an empty input")?;
            return self.mean();
        }
        let middle = self.detach().flatten()?.median_along(0)?.0;
        if !self.is_tracked() {
            return Ok(middle);
        }
        let hits = Self::new(map([&*self.array(), &*middle.array()], DType::Bool, |[x, middle]| {
            x.eq(middle) | (x.is_nan() & middle.is_nan())
        })?);
        Ok(self.r#where(&hits, 0.0)?.sum()?.div(&hits.sum()?)?.with_value(middle.array().clone()))
    }

    /// The median along a dimension, and its index.
    #[op(rust_only)]
    pub fn median_along(&self, dim: i64, #[default(false)] keepdim: bool) -> Result<(Tensor, Tensor)> {
        let len = self.at_least_1d()?.size(dim)?;
        ensure!(len > 0, Shape, "dimension {dim} of {} is empty, and has no median", self.shape());
        self.with_positions(dim, self.or_first_nan(dim, self.position_of_rank(dim, (len - 1) / 2)?)?, keepdim)
    }

    /// The middle element, or the lower of two. Given a dimension, those along it and their indices. It is NaN if any
    /// element is.
    /// @return ($dim is int ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "median", samples("[a,b]", "[a,b], 0"))]
    fn any_median(&self, #[default(None)] dim: Option<i64>, #[default(false)] keepdim: bool) -> Result<Output> {
        dim.map_or_else(
            || self.median().map(Self::erase),
            |dim| self.median_along_with(dim, keepdim).map(Outcome::erase),
        )
    }

    /// The values that a share `q` of the elements lie below, along a dimension or among all. A list of shares adds a first
    /// dimension. It is NaN if any element is.
    #[op(samples("[a,b], unit[2], 1", "[a,b], 0.4, interpolation='higher'"))]
    pub fn quantile(
        &self,
        q: Operand<'_>,
        #[default(None)] dim: Option<i64>,
        #[default(false)] keepdim: bool,
        #[default("linear")] interpolation: QuantileMethod,
    ) -> Result<Tensor> {
        self.expect_floating("the input")?;
        let axis = dim.map(|dim| self.resolve_dim(dim)).transpose()?;
        let lines = match axis {
            Some(axis) => self.at_least_1d()?.movedim(axis, -1)?,
            None => self.flatten()?,
        };
        let len = lines.size(-1)?;
        ensure!((1..=EXACT_FLOATS).contains(&len), Shape, "it takes from 1 to {EXACT_FLOATS} elements, not {len}");
        let quantiles = match q {
            Operand::Scalar(q) => lines.one_quantile(q.to_f64(), interpolation)?,
            Operand::Tensor(q) => lines.quantiles(q, interpolation)?,
        };
        let is_reduced = |dim: usize| axis.is_none_or(|axis| axis == dim);
        let kept = (0..self.dim()).filter(|&dim| keepdim || !is_reduced(dim));
        let mut shape: Shape = kept.map(|dim| if is_reduced(dim) { 1 } else { self.shape()[dim] }).collect();
        if let Some(q) = q.tensor().filter(|q| q.dim() == 1) {
            shape.insert(0, q.numel())?;
        }
        quantiles.movedim(-1, 0)?.to_dtype(self.dtype())?.reshape_to(shape)
    }

    /// Along the last dimension, without sorting it. As in PyTorch, ranks are float32.
    fn one_quantile(&self, q: f64, method: QuantileMethod) -> Result<Tensor> {
        ensure!((0.0..=1.0).contains(&q), Argument, "q must be from 0 to 1, not {q}");
        let rank = q as f32 * (self.size(-1)? - 1) as f32;
        let at = |rank: f32| self.gather(-1, &self.or_first_nan(-1, self.position_of_rank(-1, rank as usize)?)?);
        match method {
            QuantileMethod::Lower => at(rank),
            QuantileMethod::Higher => at(rank.ceil()),
            QuantileMethod::Nearest => at(rank.round_ties_even()),
            QuantileMethod::Midpoint => at(rank)?.lerp(&at(rank.ceil())?, 0.5),
            QuantileMethod::Linear => at(rank)?.lerp(&at(rank.ceil())?, rank.fract()),
        }
    }

    /// The same for several shares, which take the place of the last dimension.
    fn quantiles(&self, q: &Tensor, method: QuantileMethod) -> Result<Tensor> {
        const OUTSIDE: &IndexUse = &IndexUse::Flags { op: "quantile", complaint: "a q is not from 0 to 1" };
        ensure!(q.dim() <= 1, Shape, "q must be a number or a list, not of shape {}", q.shape());
        q.expect_floating("q")?;
        refuse_where(&q.array(), OUTSIDE, |q| !(q.ge(0.0) & q.le(1.0)))?;
        let last = (self.size(-1)? - 1) as f64;
        let (order, ranks) = (self.argsort()?, q.to_dtype(FLOAT)?.flatten()?.mul(last)?);
        let at = |ranks: Tensor| {
            let positions =
                order.index_select(-1, &ranks.detach().clamp_with(Operand::from(0.0), Operand::from(last))?.long()?)?;
            self.gather(-1, &self.or_first_nan(-1, positions)?)
        };
        match method {
            QuantileMethod::Lower => at(ranks.floor()?),
            QuantileMethod::Higher => at(ranks.ceil()?),
            QuantileMethod::Nearest => at(ranks.round()?),
            QuantileMethod::Midpoint => at(ranks.floor()?)?.lerp(&at(ranks.ceil()?)?, 0.5),
            QuantileMethod::Linear => at(ranks.floor()?)?.lerp(&at(ranks.ceil()?)?, &ranks.frac()?),
        }
    }

    /// The dimension is left with size 1.
    fn position_of_rank(&self, dim: i64, rank: usize) -> Result<Tensor> {
        argselect(&self.at_least_1d()?.array(), self.resolve_dim(dim)?, rank).map(Self::new)
    }

    /// These positions, or in a line that has a NaN, the first one's.
    fn or_first_nan(&self, dim: i64, positions: Tensor) -> Result<Tensor> {
        let (largest, position) = self.detach().at_least_1d()?.max_with(dim, true)?;
        position.r#where(&largest.isnan()?, &positions)
    }

    /// The element at one position in each line, and that position.
    fn with_positions(&self, dim: i64, positions: Tensor, keepdim: bool) -> Result<(Tensor, Tensor)> {
        let values = self.at_least_1d()?.take_distinct(dim, &positions)?;
        if keepdim && self.dim() > 0 {
            Ok((values, positions))
        } else {
            Ok((values.squeeze_with(dim)?, positions.squeeze_with(dim)?))
        }
    }
}
