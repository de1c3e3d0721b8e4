//! Writing slices by index or by mask, and scatters that reduce.

use talario_core::kernel::{IndexUse, ScatterOp, check_indices, map};
use talario_core::{DType, Result, Shape, broadcast_shapes, ensure};
use talario_macros::ops;

use super::indexing::{index_use, spread_along};
use crate::{Operand, Rounding, ScatterReduction, Tensor};

const REDUCED: &IndexUse = &index_use("scatterReduce");

#[ops]
impl Tensor {
    /// This tensor, with each slice of `source` in place of the slice at its index. Of several for one, the last stays.
    #[op(in_place, samples("[a,b], 1, index<b>[1], [a,1]"))]
    pub fn index_copy(&self, dim: i64, index: &Tensor, source: &Tensor) -> Result<Tensor> {
        ensure!(index.dim() <= 1, Shape, "the indices must be a list, not of shape {}", index.shape());
        let (dim, target, values) = (self.resolve_dim(dim)?, self.at_least_1d()?, source.at_least_1d()?);
        let indices = spread_along(&index.array(), dim, target.shape())?;
        let shape = *indices.shape();
        ensure!(
            values.shape() == shape,
            Shape,
            "the source has shape {}, but these indices take {shape}",
            source.shape()
        );
        self.expect_same_dtype(source)?;
        target
            .scattered(ScatterOp::Assign, dim, indices, &values, &const { index_use("indexCopy") })?
            .reshape_to(self.shape())
    }

    /// This tensor, with `value` in the slices at these indices. A negative index counts from the end.
    #[op(in_place, samples("[a,b], 0, index<a>[c], []"))]
    pub fn index_fill(&self, dim: i64, index: &Tensor, value: Operand<'_>) -> Result<Tensor> {
        ensure!(index.dim() <= 1, Shape, "the indices must be a list, not of shape {}", index.shape());
        let (dim, shape) = (self.resolve_dim(dim)?, self.at_least_1d()?.shape());
        let places = from_the_front(&index.flatten()?, shape[dim])?;
        let none = Self::zeros_with(shape[dim], DType::Bool, &self.device(), false)?;
        let mask =
            none.scatter_elements(ScatterOp::Assign, 0, &places, true.into(), &const { index_use("indexFill") })?;
        let along: Shape = (0..self.dim()).map(|other| if other == dim { shape[dim] } else { 1 }).collect();
        self.masked_fill(&mask.reshape_to(along)?, value)
    }

    /// This tensor, with the first elements of `source` one after another where `mask` is true.
    #[op(in_place, samples("[a,b], bool[b], [a*b]"))]
    pub fn masked_scatter(&self, mask: &Tensor, source: &Tensor) -> Result<Tensor> {
        const TOO_FEW: &IndexUse =
            &IndexUse::Flags { op: "maskedScatter", complaint: "the source has fewer elements than the mask selects" };
        ensure!(
            mask.dtype() == DType::Bool,
            DType,
            "a mask must be bool, not {}; convert it with bool()",
            mask.dtype()
        );
        self.expect_same_dtype(source)?;
        let shape = broadcast_shapes(&self.shape(), &mask.shape())?;
        let seen = mask.expand(shape)?.flatten()?.cumsum(0)?;
        if source.numel() == 0 {
            check_indices(&seen.array(), 1, TOO_FEW)?;
            return source.sum()?.to_dtype(self.dtype())?.r#where(mask, self);
        }
        let positions = map([&*seen.array()], DType::Int64, |[seen]| (seen - 1).max(0))?;
        source.flatten()?.slices(0, &positions, TOO_FEW)?.reshape_to(shape)?.r#where(mask, self)
    }

    /// `gather`, with the other dimensions broadcast, or without `dim`, from the flattened tensor. A negative index
    /// counts from the end.
    #[op(samples("[a,b], index<b>[1,c], 1"))]
    pub fn take_along_dim(&self, indices: &Tensor, #[default(None)] dim: Option<i64>) -> Result<Tensor> {
        let Some(dim) = dim else { return self.flatten()?.take_along_dim_with(&indices.flatten()?, 0) };
        let (mut own, mut wanted, (dim, size)) = (self.shape(), indices.shape(), self.indexed_dim(dim)?);
        ensure!(own.len() == wanted.len(), Shape, "the indices {wanted} must have as many dimensions as {own}");
        let count = std::mem::replace(&mut wanted[dim], size as usize);
        own = broadcast_shapes(&own, &wanted)?;
        wanted = own;
        wanted[dim] = count;
        let places = from_the_front(indices, size as usize)?.expand(wanted)?.array().clone();
        self.expand(own)?.gathered(dim, places, ScatterOp::Add, &const { index_use("takeAlongDim") })
    }

    /// This tensor, with each element that `index` points to along `dim` reduced together with its values from `src`, or
    /// without `includeSelf`, replaced by their reduction.
    #[op(
        in_place,
        samples(
            "[a,b], 1, index<b>[a,c], [a,c], 'mean', false",
            "[a], 0, index<a>[c], [c], 'amax'",
            "[a], 0, index<a>[4], sparse[4], 'prod'"
        )
    )]
    pub fn scatter_reduce(
        &self,
        dim: i64,
        index: &Tensor,
        src: &Tensor,
        reduce: ScatterReduction,
        #[default(true)] include_self: bool,
    ) -> Result<Tensor> {
        use ScatterReduction::{Amax, Amin, Mean, Prod, Sum};
        self.expect_same_dtype(src)?;
        let places = Places { dim, index };
        let [lowest, highest]: [Operand<'_>; 2] = match self.dtype() {
            DType::Bool => [false.into(), true.into()],
            DType::UInt8 => [u8::MIN.into(), u8::MAX.into()],
            DType::Int64 => [i64::MIN.into(), i64::MAX.into()],
            _ => [f64::NEG_INFINITY.into(), f64::INFINITY.into()],
        };
        let (op, identity) = match reduce {
            Sum | Mean => (ScatterOp::Add, 0.into()),
            Prod => (ScatterOp::Multiply, 1.into()),
            Amax => (ScatterOp::Max, lowest),
            Amin => (ScatterOp::Min, highest),
        };
        let start = if include_self { self.clone() } else { places.put(ScatterOp::Assign, self, identity)? };
        if reduce == Sum {
            return places.put(op, &start, src.into());
        }
        if reduce == Mean {
            ensure!(self.dtype() != DType::Bool, DType, "bools have no mean; convert them with to()");
            let own = Self::full_like_with(self, i64::from(include_self), DType::Int64, None, false)?;
            let counts = places.put(op, &own, 1.into())?.clamp_min(1)?;
            let rounding = (!self.dtype().is_float()).then_some(Rounding::Floor);
            return places.put(op, &start, src.into())?.div_with(&counts, rounding)?.to_dtype(self.dtype());
        }
        let result = places.put(op, &start.detach(), (&src.detach()).into())?;
        if !self.is_tracked() && !src.is_tracked() {
            return Ok(result);
        }
        let (start, values) = (start.float()?, places.values_in(src)?.float()?);
        let model = match reduce {
            Prod => places.product(&start, &values)?,
            _ => places.shares(&result.float()?, &self.eq(&result)?, &start, &values)?,
        };
        Ok(model.to_dtype(self.dtype())?.with_value(result.array().clone()))
    }
}

/// Negative indices counted from the end. One that is still out of range stays as it is, for the error.
fn from_the_front(index: &Tensor, size: usize) -> Result<Tensor> {
    ensure!(index.dtype() == DType::Int64, DType, "the indices must be int64, not {}", index.dtype());
    let size = size as i64;
    map([&*index.array()], DType::Int64, |[at]| (at.lt(0) & at.ge(-size)).select(at + size, at)).map(Tensor::new)
}

/// Where the values of a scatter go. Extremes and products have no gradient of their own, so each is given that of
/// a sum of terms with the same derivatives.
struct Places<'a> {
    dim: i64,
    index: &'a Tensor,
}

impl Places<'_> {
    fn put(&self, op: ScatterOp, target: &Tensor, values: Operand<'_>) -> Result<Tensor> {
        target.scatter_elements(op, self.dim, self.index, values, REDUCED)
    }

    fn add(&self, target: &Tensor, values: &Tensor) -> Result<Tensor> {
        self.put(ScatterOp::Add, target, values.into())
    }

    /// The part of a source that has indices.
    fn values_in(&self, src: &Tensor) -> Result<Tensor> {
        if self.index.numel() == 0 {
            return src.flatten()?.narrow(0, 0, 0)?.reshape_to(self.index.shape());
        }
        let sizes = self.index.at_least_1d()?.shape();
        let part =
            (0..).zip(sizes.iter()).try_fold(src.at_least_1d()?, |part, (dim, &size)| part.narrow(dim, 0, size as i64));
        part?.reshape_to(self.index.shape())
    }

    /// The mean of the terms that equal the extreme. As in PyTorch, an element that is replaced still counts as a tie.
    fn shares(&self, extremes: &Tensor, is_own: &Tensor, start: &Tensor, values: &Tensor) -> Result<Tensor> {
        let hits = values.eq(&extremes.gather(self.dim, self.index)?)?;
        let ties = self.add(&is_own.float()?, &hits.float()?)?;
        self.add(&start.mul(is_own)?, &values.mul(&hits)?)?.div(&ties)
    }

    /// The product of the factors that are not 0, through their logarithms, times that of one or two zeros.
    fn product(&self, start: &Tensor, values: &Tensor) -> Result<Tensor> {
        let sum = |term: &dyn Fn(&Tensor) -> Result<Tensor>| self.add(&term(start)?, &term(values)?);
        let nonzero = |x: &Tensor| x.masked_fill(&x.eq(0.0)?, 1.0);
        let zero = |x: &Tensor| x.r#where(&x.eq(0.0)?, 0.0);
        let others = self.put(ScatterOp::Multiply, &nonzero(&start.detach())?, (&nonzero(&values.detach())?).into())?;
        let growth = sum(&|x| nonzero(x)?.abs()?.log())?;
        let (count, single) = (sum(&|x| x.eq(0.0)?.float())?, sum(&zero)?);
        let pair = single.square()?.sub(&sum(&|x| zero(x)?.square())?)?.mul(0.5)?.mul(&count.eq(2.0)?)?;
        let zeros = single.r#where(&count.eq(1.0)?, &pair)?.masked_fill(&count.eq(0.0)?, 1.0)?;
        growth.sub(&growth.detach())?.exp()?.mul(&others)?.mul(&zeros)
    }
}
