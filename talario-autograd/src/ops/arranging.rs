//! Diagonals, turns, tiles and pieces.

use talario_core::kernel::{fill, write};
use talario_core::{DType, Layout, Result, Shape, bail, ensure};
use talario_macros::ops;

use crate::arguments::resolve_dim;
use crate::{Ints, Sizes, SizesOrTensor, Tensor, Tensors};

#[ops]
impl Tensor {
    /// The square matrix with this vector on a diagonal, or a copy of that diagonal of this matrix.
    #[op(samples("[a], -1", "[a,b], 1"))]
    pub fn diag(&self, #[default(0)] diagonal: i64) -> Result<Tensor> {
        match self.dim() {
            1 => self.diag_embed_with(diagonal, 0, 1),
            2 => self.diagonal_with(diagonal, 0, 1)?.copy(),
            _ => bail!(Shape, "it takes a vector or a matrix, not {}", self.shape()),
        }
    }

    /// The opposite of `diagonal`: zeros, with the last dimension on a diagonal of two new ones.
    #[op(samples("[a,b], 1, 2, 0"))]
    pub fn diag_embed(
        &self,
        #[default(0)] offset: i64,
        #[default(-2)] dim1: i64,
        #[default(-1)] dim2: i64,
    ) -> Result<Tensor> {
        let (mut shape, len) = (self.shape(), self.size(-1)?);
        let (rows, columns) = (resolve_dim(dim1, self.dim() + 1, &shape)?, resolve_dim(dim2, self.dim() + 1, &shape)?);
        let side = len.saturating_add(offset.unsigned_abs() as usize);
        shape.remove(self.dim() - 1);
        ensure!(rows != columns, Argument, "dim1 and dim2 are both dimension {rows}");
        shape.insert(rows.min(columns), side)?;
        shape.insert(rows.max(columns), side)?;
        let output = fill(shape, 0.into(), self.dtype(), &self.device())?;
        write(&Self::new(output.clone()).diagonal_with(offset, dim1, dim2)?.array(), &*self.array())?;
        Ok(self.chain(output, move |gradient| gradient.diagonal_with(offset, dim1, dim2)))
    }

    /// The sum of a matrix's diagonal.
    #[op(samples("[a,b]"))]
    pub fn trace(&self) -> Result<Tensor> {
        ensure!(self.dim() == 2, Shape, "it takes a matrix, not {}", self.shape());
        self.diagonal()?.sum()
    }

    /// A copy turned by `k` right angles, from the first of two dimensions towards the second.
    #[op(samples("[a,b,2], -1, (0,1)"))]
    pub fn rot90(&self, #[default(1)] k: i64, #[default(None)] dims: Ints) -> Result<Tensor> {
        let dims = if dims.is_none() { [0, 1].into() } else { dims };
        let [from, to] = *dims.items()? else { bail!(Argument, "dims takes two dimensions, not {}", dims.items()?) };
        ensure!(self.dim() >= 2, Shape, "it takes matrices, not a tensor of shape {}", self.shape());
        dims.dims_of(self)?;
        match k.rem_euclid(4) {
            0 => self.copy(),
            1 => self.flip(to)?.transpose(from, to),
            2 => self.flip(dims),
            _ => self.flip(from)?.transpose(from, to),
        }
    }

    /// `repeat`, in which the leading dimensions that have no count are not repeated.
    #[op(samples("[a,b], (2)"))]
    pub fn tile(&self, dims: Ints) -> Result<Tensor> {
        let counts = dims.items()?;
        let ones = std::iter::repeat_n(1, self.dim().saturating_sub(counts.len()));
        self.repeat(ones.chain(counts.iter().copied()).collect::<Ints>())
    }

    /// The Kronecker product: a block for each element, which is `other` times that.
    #[op(samples("[a,2], [2,b,3]"))]
    pub fn kron(&self, other: &Tensor) -> Result<Tensor> {
        let rank = self.dim().max(other.dim());
        let size =
            |factor: &Tensor, dim: usize| (dim + factor.dim()).checked_sub(rank).map_or(1, |dim| factor.shape()[dim]);
        let [mut own, mut others, mut shape] = [Shape::default(); 3];
        for dim in 0..rank {
            let (blocks, within) = (size(self, dim), size(other, dim));
            shape.push(blocks * within);
            for pair in [[blocks, 1], [1, within]].into_iter().filter(|&pair| pair != [1, 1]) {
                own.insert(own.len(), pair[0])?;
                others.push(pair[1]);
            }
        }
        let (dtype, shape) = (self.result_type(other.into()), Layout::contiguous(shape)?.shape);
        let (mut a, mut b) = (self.to_dtype(dtype)?.reshape_to(own)?, other.to_dtype(dtype)?.reshape_to(others)?);
        // Both are first stretched to whole rows of the result, since a block's rows are short.
        if let ([.., blocks @ (2..), 1], [.., 1, within @ (2..)]) = (&*own, &*others) {
            let last = own.len() - 1;
            (a, b) = (a.tiled(last, last, *within)?, b.tiled(last - 1, last - 1, *blocks)?);
        }
        a.mul(&b)?.reshape_to(shape)
    }

    /// The cross products of the vectors along `dim`, which by default is the first dimension of size 3.
    #[op(samples("[a,3], [1,3], 1"))]
    pub fn cross(&self, other: &Tensor, #[default(None)] dim: Option<i64>) -> Result<Tensor> {
        let (a, b) = (self.shape(), other.shape());
        let dim = dim.map(|dim| self.resolve_dim(dim)).transpose()?.or(a.iter().position(|&size| size == 3));
        let Some(dim) = dim.filter(|&dim| a.len() == b.len() && [a.get(dim), b.get(dim)] == [Some(&3); 2]) else {
            bail!(Shape, "{a} and {b} must have as many dimensions, and size 3 in that of the vectors");
        };
        let (a, b) = (self.unbind_with(dim as i64)?, other.unbind_with(dim as i64)?);
        let component = |i: usize, j: usize| a[i].mul(&b[j])?.sub(&a[j].mul(&b[i])?);
        Self::stack_with(&[component(1, 2)?, component(2, 0)?, component(0, 1)?], dim as i64)
    }

    /// Each element less the one before it along a dimension, `n` times over, after `prepend` and `append` are joined on.
    #[op(samples("[a,b+2], 2, 1, [a,1]"))]
    pub fn diff(
        &self,
        #[default(1)] n: i64,
        #[default(-1)] dim: i64,
        #[default(None)] prepend: Option<&Tensor>,
        #[default(None)] append: Option<&Tensor>,
    ) -> Result<Tensor> {
        self.indexed_dim(dim)?;
        ensure!(n >= 0, Argument, "n must be 0 or more, not {n}");
        let mut result = match prepend.or(append) {
            _ if n == 0 => return self.copy(),
            None => self.clone(),
            Some(_) => {
                Self::cat_with(&[prepend, Some(self), append].into_iter().flatten().cloned().collect::<Tensors>(), dim)?
            }
        };
        let size = result.size(dim)? as i64;
        if n >= size || result.numel() == 0 {
            return result.narrow(dim, 0, (size - n).max(0))?.copy();
        }
        for len in (size - n..size).rev() {
            let (later, earlier) = (result.narrow(dim, 1, len)?, result.narrow(dim, 0, len)?);
            result = if result.dtype() == DType::Bool { later.logical_xor(&earlier) } else { later.sub(&earlier) }?;
        }
        Ok(result)
    }

    /// Views of a dimension in so many pieces, whose sizes differ by at most 1, or cut at a list of indices.
    #[op(samples("[a,b], 3", "[a,b], (2,-1), 1"))]
    pub fn tensor_split(&self, indices_or_sections: SizesOrTensor<'_>, #[default(0)] dim: i64) -> Result<Tensors> {
        let cuts = match indices_or_sections {
            SizesOrTensor::Sizes(cuts) => cuts,
            SizesOrTensor::Tensor(cuts) => {
                let fits = cuts.dtype() == DType::Int64 && cuts.dim() <= 1;
                ensure!(fits, Argument, "the cuts must be one int64 or a list, not {} {}", cuts.dtype(), cuts.shape());
                let items = cuts.to_vec::<i64>()?;
                return self
                    .tensor_split_with(if cuts.dim() == 0 { Sizes::from(items[0]) } else { items[..].into() }, dim);
            }
        };
        let (_, size) = self.indexed_dim(dim)?;
        let pieces = cuts.single().unwrap_or(cuts.len() as i64 + 1);
        ensure!(pieces > 0, Argument, "there must be 1 or more sections, not {pieces}");
        let start = |piece: i64| match cuts.single() {
            Some(_) => piece * (size / pieces) + piece.min(size % pieces),
            None if piece == 0 => 0,
            None if piece == pieces => size,
            None => match cuts.get(piece as usize - 1) {
                cut @ 0.. => cut.min(size),
                cut => (cut + size).max(0),
            },
        };
        Tensors::build(pieces as usize, |piece| {
            let (start, end) = (start(piece as i64), start(piece as i64 + 1));
            self.narrow(dim, start, (end - start).max(0))
        })
    }
}
