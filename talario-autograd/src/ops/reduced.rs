//! What the ops that reduce over dimensions are built with.

use talario_core::kernel::{ReduceOp, mean, reduce};
use talario_core::{Array, DType, MAX_RANK, Result, Shape};

use super::{EXACT_FLOATS, FLOAT, cast};
use crate::{Ints, Tensor};

/// Reduces in float32 or int64, leaving each reduced dimension with size 1.
fn reduce_wide(array: &Array, op: ReduceOp, is_reduced: impl Fn(usize) -> bool) -> Result<Array> {
    reduce(&widened(array)?, op, is_reduced)
}

/// The array in the dtype that it is accumulated in.
pub(super) fn widened(array: &Array) -> Result<Array> {
    cast(array, if array.dtype().is_float() { DType::Float32 } else { DType::Int64 })
}

/// Undoes a broadcast from `shape` by summing.
pub(crate) fn sum_to(array: &Array, shape: &Shape) -> Result<Array> {
    if array.shape() == shape {
        return Ok(array.clone());
    }
    let added = array.shape().len() - shape.len();
    let stretched = |dim: usize| dim < added || shape[dim - added] != array.shape()[dim];
    let mut dims = 0..array.shape().len();
    if dims.any(|dim| stretched(dim) && array.shape()[dim] != 1) {
        reduce_wide(array, ReduceOp::Sum, stretched)?.reshape(*shape)
    } else {
        array.reshape(*shape)
    }
}

impl Tensor {
    /// [`sum_to`] on the tape.
    pub(crate) fn summed_to(&self, shape: &Shape) -> Result<Tensor> {
        let own = self.shape();
        Ok(self.chain(sum_to(&self.array(), shape)?, move |gradient| gradient.expand(own)))
    }
}

/// The dimensions that an op reduces, and the shapes before and after.
#[derive(Clone, Copy)]
pub(super) struct Reduced {
    dims: [bool; MAX_RANK],
    input: Shape,
    keepdim: bool,
}

impl Reduced {
    pub fn of(tensor: &Tensor, dims: Ints, keepdim: bool) -> Result<Self> {
        Ok(Self { dims: dims.dims_of(tensor)?, input: tensor.shape(), keepdim })
    }

    pub fn shape(&self, keepdim: bool) -> Shape {
        self.input
            .iter()
            .zip(self.dims)
            .filter(|&(_, reduced)| keepdim || !reduced)
            .map(|(&size, reduced)| if reduced { 1 } else { size })
            .collect()
    }

    /// The shape of the elements that make up one result.
    pub fn reduced_shape(&self) -> Shape {
        self.input.iter().zip(self.dims).map(|(&size, reduced)| if reduced { size } else { 1 }).collect()
    }

    /// The number of elements in each result.
    pub fn count(&self) -> usize {
        self.input.iter().zip(self.dims).map(|(&size, reduced)| if reduced { size } else { 1 }).product()
    }

    /// A view of the first element of each result.
    pub fn first(&self, array: &Array) -> Array {
        let dims = (0..self.input.len()).filter(|&dim| self.dims[dim]);
        array.view(dims.fold(*array.layout(), |layout, dim| layout.slice(dim, 0, self.input[dim].min(1), 1)))
    }

    /// Keeps the reduced dimensions, so that the result broadcasts against the input.
    pub fn apply(&self, array: &Array, op: ReduceOp) -> Result<Array> {
        // Floats are exact for these, and are converted as they are reduced, where int64s would be stored first.
        let fits_floats = match (array.dtype(), op) {
            (DType::Bool | DType::UInt8, ReduceOp::Max | ReduceOp::Min) => true,
            (DType::Bool, ReduceOp::Sum) => self.count() <= EXACT_FLOATS,
            _ => false,
        };
        if fits_floats {
            return cast(&reduce(&cast(array, FLOAT)?, op, |dim| self.dims[dim])?, DType::Int64);
        }
        reduce_wide(array, op, |dim| self.dims[dim])
    }

    /// The sum of floats on the tape, in float32, with the same shape.
    pub fn sum(&self, values: &Tensor) -> Result<Tensor> {
        let own = values.shape();
        Ok(values.chain(self.apply(&values.array(), ReduceOp::Sum)?, move |gradient| gradient.expand(own)))
    }

    /// The mean of floats, in float32, with the same shape.
    pub fn mean(&self, array: &Array) -> Result<Array> {
        mean(&widened(array)?, |dim| self.dims[dim])
    }

    pub fn result(&self, kept: &Array, dtype: DType) -> Result<Array> {
        cast(kept, dtype)?.reshape(self.shape(self.keepdim))
    }

    /// A result's gradient at each element that went into it.
    pub fn spread(&self, gradient: &Tensor) -> Result<Tensor> {
        let (own, kept) = (gradient.shape(), self.shape(true));
        let spread = gradient.array().reshape(kept)?.broadcast_to(&self.input)?;
        Ok(gradient.chain(spread, move |gradient| gradient.summed_to(&kept)?.reshape_to(own)))
    }
}
