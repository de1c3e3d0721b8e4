//! Views of parts of a tensor.

use talario_core::{Result, bail, ensure};
use talario_macros::ops;

use crate::{Operand, Sizes, Tensor, Tensors};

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
        Ok(self.part(move |layout| layout.select(dim, index.rem_euclid(size) as usize)))
    }

    /// The view of `length` elements of a dimension, from `start`. A negative start counts from the end.
    #[op(samples("[a+3,b], 0, 2, a", "[a,b], -1, -1, 1", "[a,b], 1, b, 0", "[a+2], 0, index<2>[], a"))]
    pub fn narrow(&self, dim: i64, start: Operand<'_>, length: i64) -> Result<Tensor> {
        let ((dim, size), start) = (self.indexed_dim(dim)?, start.integer("start")?);
        let first = if start < 0 { start + size } else { start };
        ensure!(
            (0..=size).contains(&first) && (0..=size - first).contains(&length),
            Index,
            "{length} elements from {start} do not fit dimension {dim} of {}",
            self.shape()
        );
        Ok(self.part(move |layout| layout.slice(dim, first as usize, length as usize, 1)))
    }

    /// The view of a diagonal of two dimensions, which becomes the last. A positive offset is to the right.
    #[op(samples("[a,b]", "[a,b,c], 1, 2, 0", "int[a,b], -2"))]
    pub fn diagonal(
        &self,
        #[default(0)] offset: i64,
        #[default(0)] dim1: i64,
        #[default(1)] dim2: i64,
    ) -> Result<Tensor> {
        let ((rows, height), (columns, width)) = (self.indexed_dim(dim1)?, self.indexed_dim(dim2)?);
        ensure!(rows != columns, Argument, "dim1 and dim2 are both dimension {rows}");
        let (top, left) = (offset.saturating_neg().clamp(0, height), offset.clamp(0, width));
        let len = (height - top).min(width - left) as usize;
        Ok(self.part(move |layout| {
            let square = layout.slice(rows, top as usize, len, 1).slice(columns, left as usize, len, 1);
            let mut diagonal = square.pick((0..layout.rank()).filter(|&dim| dim != rows && dim != columns));
            diagonal.shape.push(len);
            diagonal.strides.push(layout.strides[rows] + layout.strides[columns]);
            diagonal
        }))
    }

    /// Views of a dimension in pieces: of one size, of which the last may fall short, or of a list of sizes.
    #[op(samples("[a,b], 2", "[a,b+c+1], (b,1,0,c), 1", "[0,a], 3"))]
    pub fn split(&self, split_size: Sizes<'_>, #[default(0)] dim: i64) -> Result<Tensors> {
        let (_, size) = self.indexed_dim(dim)?;
        let count = match split_size.single() {
            Some(0..) if size == 0 => 1,
            Some(each @ 1..) => (size as u64).div_ceil(each as u64) as usize,
            Some(each) => bail!(Argument, "splitSize must be 1 or more, not {each}"),
            None => {
                let total =
                    split_size.iter().try_fold(0i64, |total, each| total.checked_add(each).filter(|_| each >= 0));
                ensure!(
                    total == Some(size),
                    Shape,
                    "the sizes {:?} do not make up dimension {dim} of {}",
                    split_size.iter().collect::<Vec<_>>(),
                    self.shape()
                );
                split_size.len()
            }
        };
        let mut start = 0;
        Tensors::build(count, |piece| {
            let len = split_size.get(piece).min(size - start);
            start += len;
            self.narrow(dim, start - len, len)
        })
    }

    /// Views of a dimension in at most `chunks` pieces of one size, of which the last may fall short.
    #[op(samples("[a,b], 3", "[a,4*b], 4, -1", "[0], 2"))]
    pub fn chunk(&self, chunks: i64, #[default(0)] dim: i64) -> Result<Tensors> {
        ensure!(chunks > 0, Argument, "chunks must be 1 or more, not {chunks}");
        match self.indexed_dim(dim)? {
            (_, 0) => Tensors::build(chunks as usize, |_| self.narrow(dim, 0, 0)),
            (_, size) => self.split_with((size as u64).div_ceil(chunks as u64) as i64, dim),
        }
    }

    /// The view at each index of a dimension.
    #[op(samples("[a,b]", "[a,b,c], -2"))]
    pub fn unbind(&self, #[default(0)] dim: i64) -> Result<Tensors> {
        Tensors::build(self.indexed_dim(dim)?.1 as usize, |index| self.select(dim, index as i64))
    }
}
