//! Reading elements by position or by mask.

use talario_core::kernel::{IndexUse, ReduceOp, ScatterOp, fill, gather, map, scan, scatter, search, write};
use talario_core::{Array, DType, Result, Scalar, Shape, broadcast_shapes, ensure};
use talario_macros::ops;

use super::factories::generate;
use super::ordering::OWN_INDICES;
use super::pointwise::refuse_where;
use super::{FLOAT, cast};
use crate::registry::{Outcome, Output};
use crate::tape::Saved;
use crate::{Operand, Tensor, Tensors};

pub(super) const fn index_use(op: &'static str) -> IndexUse {
    IndexUse::Picks { op, noun: "index", counted: "positions" }
}

#[ops]
impl Tensor {
    /// The slices of a dimension at a list of int64 indices, such as some rows of a matrix.
    #[op(samples(
        "[a,b], 0, index<a>[c]",
        "[a,b,c], 1, index<b>[d]",
        "u8[a,b,c], 0, index<a>[d]",
        "[a+8,90], 1, index<90>[b+16]",
        "[], 0, index<1>[1]"
    ))]
    pub fn index_select(&self, dim: i64, index: &Tensor) -> Result<Tensor> {
        ensure!(index.dim() <= 1, Shape, "the indices must be a list, not of shape {}", index.shape());
        self.slices(self.resolve_dim(dim)?, &index.array(), &const { index_use("indexSelect") })
    }

    /// For each element of `index`, the element of this tensor at the same position but for that index along `dim`.
    #[op(samples("[a,b], 1, index<b>[a,c]", "[a,b+1], 0, index<a>[c,b]", "int[a], 0, index<a>[b]"))]
    pub fn gather(&self, dim: i64, index: &Tensor, #[default(false)] sparse_grad: bool) -> Result<Tensor> {
        _ = sparse_grad;
        let (dim, indices) = (self.resolve_dim(dim)?, index.at_least_1d()?.array().clone());
        if index.numel() == 0 {
            return self.flatten()?.narrow(0, 0, 0)?.copy()?.reshape_to(index.shape());
        }
        self.at_least_1d()?
            .gathered(dim, indices, ScatterOp::Add, &const { index_use("gather") })?
            .reshape_to(index.shape())
    }

    /// The elements where `mask` is true, as a list. It waits for the device, to count them.
    #[op(samples("[a,b], bool[a,b]", "[b], bool[a,b]", "int[a,b], bool[a,1]", "[300], bool[300]"))]
    pub fn masked_select(&self, mask: &Tensor) -> Result<Tensor> {
        ensure!(
            mask.dtype() == DType::Bool,
            DType,
            "a mask must be bool, not {}; convert it with bool()",
            mask.dtype()
        );
        let shape = broadcast_shapes(&self.shape(), &mask.shape())?;
        let positions = true_positions(&mask.array().broadcast_to(&shape)?)?;
        self.expand(shape)?.flatten()?.gathered(0, positions, ScatterOp::AssignDistinct, OWN_INDICES)
    }

    /// The indices of the elements that are not zero, a row for each. It waits for the device, to count them.
    #[op(rust_only)]
    pub fn nonzero(&self) -> Result<Tensor> {
        let (positions, shape) = (true_positions(&self.array())?, self.shape());
        let result =
            fill(Shape::new(&[positions.shape()[0], shape.len()])?, 0.into(), DType::Int64, positions.device())?;
        for (dim, &size) in shape.iter().enumerate() {
            let step = shape[dim + 1..].iter().product::<usize>() as i64;
            let indices = map([&positions], DType::Int64, |[position]| {
                // Division is slow, and the first and last dimensions need only one.
                let slices = if dim + 1 == shape.len() { position } else { position.quotient(step) };
                if dim == 0 { slices } else { slices.fmod(size as i64) }
            })?;
            write(&result.view(result.layout().select(1, dim)), &indices)?;
        }
        Ok(Self::new(result))
    }

    /// The indices of the elements that are not zero: a row for each, or with `asTuple`, a tensor for each dimension.
    /// It waits for the device, to count them.
    /// @return ($asTuple is true ? list<\Talario\Tensor> : \Talario\Tensor)
    #[op(php_only = "nonzero", not_differentiable, samples("int[a,b]", "bool[a,b,c], true", "[]", "bool[600]"))]
    fn any_nonzero(&self, #[default(false)] as_tuple: bool) -> Result<Output> {
        if as_tuple {
            self.at_least_1d()?.nonzero()?.unbind_with(1).map(Tensors::erase)
        } else {
            self.nonzero().map(Self::erase)
        }
    }

    /// Repeats each slice of a dimension, or each element of the flattened tensor. With a tensor of counts, it waits
    /// for the device unless `outputSize` gives their sum.
    #[op(samples("[a,b], 2", "[a,b], 3, 1", "[a,b], index<3>[a], 0", "int[a,b], index<4>[1], -1"))]
    pub fn repeat_interleave(
        &self,
        repeats: Operand<'_>,
        #[default(None)] dim: Option<i64>,
        #[default(None)] output_size: Option<i64>,
    ) -> Result<Tensor> {
        let input = if dim.is_some() { self.clone() } else { self.flatten()? };
        let (dim, size) = input.indexed_dim(dim.unwrap_or(0))?;
        let Operand::Tensor(counts) = repeats else {
            let count = repeats.integer("repeats")?;
            ensure!(count >= 0, Argument, "repeats must be 0 or more, not {count}");
            let len = size.saturating_mul(count);
            ensure!(
                output_size.is_none_or(|given| given == len),
                Argument,
                "the result has {len} slices, which is not outputSize"
            );
            return input.tiled(dim, dim + 1, count as usize);
        };
        ensure!(counts.dtype() == DType::Int64, DType, "repeats must be int64, not {}", counts.dtype());
        let fits = counts.dim() <= 1 && (counts.numel() == 1 || counts.numel() as i64 == size);
        ensure!(fits, Shape, "repeats has shape {}, but there are {size} slices to repeat", counts.shape());
        if size == 0 {
            return input.copy();
        }
        let counts = counts.to_device(&self.device())?.expand([1, size])?.array().clone();
        const WRONG: &IndexUse = &IndexUse::Flags {
            op: "repeatInterleave",
            complaint: "repeats must be from 0 to 2^31 - 1, and add up to outputSize",
        };
        refuse_where(&counts, WRONG, |count| count.lt(0) | count.gt(i32::MAX))?;
        let ends = Self::new(scan(&counts, ReduceOp::Sum, 1)?);
        let total = ends.select(1, -1)?;
        let len = match output_size {
            Some(given) => refuse_where(&total.array(), WRONG, |total| total.ne(given)).map(|()| given)?,
            None => total.item()?,
        };
        let places = generate(crate::Ints::from([1, len]).shape()?, DType::Int64, counts.device(), |at| at)?;
        input.slices(dim, &search(&ends.array(), &places)?, WRONG)
    }

    pub(crate) fn indexed_dim(&self, dim: i64) -> Result<(usize, i64)> {
        ensure!(self.dim() > 0, Index, "a tensor of shape [] has no dimension to index; use item()");
        Ok((self.resolve_dim(dim)?, self.size(dim)? as i64))
    }

    pub(super) fn at_least_1d(&self) -> Result<Tensor> {
        if self.dim() == 0 { self.unsqueeze(0) } else { Ok(self.clone()) }
    }

    /// The slices of a dimension at these indices, which are taken in row-major order.
    pub(crate) fn slices(&self, dim: usize, indices: &Array, source: &'static IndexUse) -> Result<Tensor> {
        if self.dim() == 0 {
            let count = indices.shape().numel();
            ensure!(count == 1, Shape, "a tensor of shape [] takes one index, not {count}");
            return self.unsqueeze(0)?.slices(0, indices, source)?.squeeze();
        }
        self.gathered(dim, spread_along(indices, dim, self.shape())?, ScatterOp::Add, source)
    }

    /// `backward` says how the gradients go back to their places.
    pub(super) fn gathered(
        &self,
        dim: usize,
        indices: Array,
        backward: ScatterOp,
        source: &'static IndexUse,
    ) -> Result<Tensor> {
        let (shape, saved) = (self.shape(), Saved::constant(&indices));
        let picked = gather(&self.array(), dim, &indices, source)?;
        Ok(self.chain(picked, move |gradient| gradient.placed(shape, dim, saved.array()?, backward, source)))
    }

    /// The adjoint of `gathered`: float32 zeros of this shape, with each element at its index.
    pub(super) fn placed(
        &self,
        shape: Shape,
        dim: usize,
        indices: Array,
        op: ScatterOp,
        source: &'static IndexUse,
    ) -> Result<Tensor> {
        let (sums, saved) = (fill(shape, Scalar::Int(0), FLOAT, self.array().device())?, Saved::constant(&indices));
        scatter(op, &sums, dim, &indices, &cast(&self.array(), FLOAT)?, source)?;
        Ok(self.chain(sums, move |gradient| gradient.gathered(dim, saved.array()?, op, source)))
    }
}

/// A list of indices as dimension `dim` of `shape`, repeated along the others.
pub(crate) fn spread_along(indices: &Array, dim: usize, mut shape: Shape) -> Result<Array> {
    shape[dim] = indices.shape().numel();
    let along: Shape = (0..shape.len()).map(|other| if other == dim { shape[dim] } else { 1 }).collect();
    indices.reshape(along)?.broadcast_to(&shape)
}

/// The row-major positions of the elements that are not zero.
pub(crate) fn true_positions(mask: &Array) -> Result<Array> {
    let (len, device) = (mask.shape().numel(), mask.device());
    if len == 0 {
        return fill(Shape::new(&[0])?, 0.into(), DType::Int64, device);
    }
    let ones = map([mask], DType::Int64, |[x]| x.cast(DType::Bool))?.reshape(Shape::new(&[1, len])?)?;
    let seen = scan(&ones, ReduceOp::Sum, 1)?;
    let count = Tensor::new(seen.clone()).select(1, -1)?.item::<i64>()? as usize;
    search(&seen, &generate(Shape::new(&[1, count])?, DType::Int64, device, |at| at)?)?.reshape(Shape::new(&[count])?)
}
