//! Picking elements by position.

use talario_core::kernel::{IndexUse, fill, gather, map, scatter_add};
use talario_core::{Array, DType, Layout, Result, Scalar, Shape, ensure};
use talario_macros::ops;

use super::cast;
use crate::Tensor;
use crate::in_place::embed;
use crate::tape::Saved;

const fn index_use(op: &'static str) -> IndexUse {
    IndexUse { op, noun: "index", counted: "positions" }
}

#[ops]
impl Tensor {
    /// The view at one index of a dimension, which is removed. A negative index counts from the end.
    #[op(samples("[a,b+2,c], 1, 2", "[a,b], 0, -1", "int[a], 0, 0"))]
    pub fn select(&self, dim: i64, index: i64) -> Result<Tensor> {
        let (dim, size) = self.indexed_dim(dim)?;
        ensure!(
            (-size..size).contains(&index),
            Index,
            "index {index} is out of range for dimension {dim} of {}",
            self.shape()
        );
        self.part(move |layout| layout.select(dim, index.rem_euclid(size) as usize))
    }

    /// The view of `length` elements of a dimension, from `start`. A negative start counts from the end.
    #[op(samples("[a+3,b], 0, 2, a", "[a,b], -1, -1, 1", "[a,b], 1, b, 0"))]
    pub fn narrow(&self, dim: i64, start: i64, length: i64) -> Result<Tensor> {
        let (dim, size) = self.indexed_dim(dim)?;
        let first = if start < 0 { start + size } else { start };
        ensure!(
            (0..=size).contains(&first) && (0..=size - first).contains(&length),
            Index,
            "{length} elements from {start} do not fit dimension {dim} of {}",
            self.shape()
        );
        self.part(move |layout| layout.slice(dim, first as usize, length as usize, 1))
    }

    /// The slices of a dimension at a list of int64 indices, such as some rows of a matrix.
    #[op(samples(
        "[a,b], 0, index<a>[c]",
        "[a,b,c], 1, index<b>[d]",
        "u8[a,b,c], 0, index<a>[d]",
        "[], 0, index<1>[1]"
    ))]
    pub fn index_select(&self, dim: i64, index: &Tensor) -> Result<Tensor> {
        ensure!(index.dim() <= 1, Shape, "the indices must be a list, not of shape {}", index.shape());
        self.slices(self.resolve_dim(dim)?, &index.array(), &const { index_use("indexSelect") })
    }

    /// For each element of `index`, the element of this tensor at the same position but for that index along `dim`.
    #[op(samples("[a,b], 1, index<b>[a,c]", "[a,b+1], 0, index<a>[c,b]", "int[a], 0, index<a>[b]"))]
    pub fn gather(&self, dim: i64, index: &Tensor) -> Result<Tensor> {
        let dim = self.resolve_dim(dim)?;
        let indices = index.at_least_1d()?.array().clone();
        self.at_least_1d()?.gathered(dim, indices, &const { index_use("gather") })?.reshape_to(index.shape())
    }

    /// PyTorch's `x[ids]`: the rows at int64 indices of any shape, which may count from the end.
    #[doc(hidden)]
    pub fn rows(&self, ids: &Tensor) -> Result<Tensor> {
        let (_, size) = self.indexed_dim(0)?;
        ensure!(ids.dtype() == DType::Int64, DType, "a tensor that selects rows must be int64, not {}", ids.dtype());
        let ids = ids.to_device(&self.device())?;
        let wrapped =
            map([&*ids.array()], DType::Int64, |[id]| id.lt(0).select(id.lt(-size).select(id, id + size), id))?;
        let rows = self.slices(0, &wrapped, &IndexUse { op: "indexing", noun: "index", counted: "rows" })?;
        rows.reshape(ids.shape().iter().chain(&self.shape()[1..]).map(|&size| size as i64).collect::<crate::Ints>())
    }

    fn indexed_dim(&self, dim: i64) -> Result<(usize, i64)> {
        ensure!(self.dim() > 0, Index, "a tensor of shape [] has no dimension to index; use item()");
        Ok((self.resolve_dim(dim)?, self.size(dim)? as i64))
    }

    fn at_least_1d(&self) -> Result<Tensor> {
        if self.dim() == 0 { self.unsqueeze(0) } else { Ok(self.clone()) }
    }

    /// The view that `cut` takes of any layout of this shape.
    fn part(&self, cut: impl Fn(Layout) -> Layout + 'static) -> Result<Tensor> {
        let (layout, whole) = (cut(*self.array().layout()), Layout::contiguous(self.shape())?);
        Ok(self.view_as(layout, move |gradient| embed(gradient, cut(whole), whole)))
    }

    fn slices(&self, dim: usize, indices: &Array, source: &'static IndexUse) -> Result<Tensor> {
        let count = indices.shape().numel();
        if self.dim() == 0 {
            ensure!(count == 1, Shape, "a tensor of shape [] takes one index, not {count}");
            return self.unsqueeze(0)?.slices(0, indices, source)?.squeeze();
        }
        let along: Shape = (0..self.dim()).map(|other| if other == dim { count } else { 1 }).collect();
        let mut shape = self.shape();
        shape[dim] = count;
        self.gathered(dim, indices.reshape(along)?.broadcast_to(&shape)?, source)
    }

    fn gathered(&self, dim: usize, indices: Array, source: &'static IndexUse) -> Result<Tensor> {
        let (shape, saved) = (self.shape(), Saved::new(&indices));
        Ok(self.chain(gather(&self.array(), dim, &indices, source)?, move |gradient| {
            let sums = fill(shape, Scalar::Int(0), DType::Float32, gradient.device())?;
            scatter_add(&sums, dim, saved.array()?, &cast(gradient, DType::Float32)?, source)?;
            Ok(sums)
        }))
    }
}
