//! Sums, means and extremes over dimensions.

use talario_core::kernel::{ReduceOp, map, reduce};
use talario_core::{Array, DType, MAX_RANK, Result, Shape, ensure};
use talario_macros::ops;

use super::cast;
use super::factories::generate;
use crate::tape::Saved;
use crate::{Ints, Tensor};

/// Reduces in float32 or int64, leaving each reduced dimension with size 1.
fn reduce_wide(array: &Array, op: ReduceOp, is_reduced: impl Fn(usize) -> bool) -> Result<Array> {
    reduce(&cast(array, if array.dtype().is_float() { DType::Float32 } else { DType::Int64 })?, op, is_reduced)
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

/// The dimensions that an op reduces, and the shapes before and after.
#[derive(Clone, Copy)]
struct Reduced {
    dims: [bool; MAX_RANK],
    input: Shape,
    keepdim: bool,
}

impl Reduced {
    fn of(tensor: &Tensor, dims: Ints, keepdim: bool) -> Result<Self> {
        Ok(Self { dims: dims.dims_of(tensor)?, input: tensor.shape(), keepdim })
    }

    fn shape(&self, keepdim: bool) -> Shape {
        self.input
            .iter()
            .zip(self.dims)
            .filter(|&(_, reduced)| keepdim || !reduced)
            .map(|(&size, reduced)| if reduced { 1 } else { size })
            .collect()
    }

    /// The number of elements in each result.
    fn count(&self) -> usize {
        self.input.iter().zip(self.dims).filter(|&(_, reduced)| reduced).map(|(size, _)| size).product()
    }

    /// Keeps the reduced dimensions, so that the result broadcasts against the input.
    fn apply(&self, array: &Array, op: ReduceOp) -> Result<Array> {
        reduce_wide(array, op, |dim| self.dims[dim])
    }

    fn result(&self, kept: &Array, dtype: DType) -> Result<Array> {
        cast(kept, dtype)?.reshape(self.shape(self.keepdim))
    }

    /// A result's gradient at each element that went into it.
    fn spread(&self, gradient: &Array) -> Result<Array> {
        gradient.reshape(self.shape(true))?.broadcast_to(&self.input)
    }
}

#[ops]
impl Tensor {
    /// The sum over some dimensions, or over all. Integers and bools are summed as int64.
    #[op(samples(
        "[a,b]",
        "[a,b,c], (0,-1)",
        "[a,b], 0, true",
        "[a,2100], 1",
        "[2100,9], 0",
        "bool[a,b], 1",
        "[a,0], 1",
        "[]"
    ))]
    pub fn sum(
        &self,
        #[default(None)] dim: Ints,
        #[default(false)] keepdim: bool,
        #[default(None)] dtype: Option<DType>,
    ) -> Result<Tensor> {
        let (input, reduced) = (self.to_dtype(dtype.unwrap_or(self.dtype()))?, Reduced::of(self, dim, keepdim)?);
        let dtype = dtype.unwrap_or(if self.dtype().is_float() { self.dtype() } else { DType::Int64 });
        let output = reduced.result(&reduced.apply(&input.array(), ReduceOp::Sum)?, dtype)?;
        Ok(input.chain(output, move |gradient| reduced.spread(gradient)))
    }

    /// The mean over some dimensions, or over all.
    #[op(samples("[a,b]", "[a,b,c], (1,2), true", "[a,b], -2", "u8[a,b], 0, dtype=float32"))]
    pub fn mean(
        &self,
        #[default(None)] dim: Ints,
        #[default(false)] keepdim: bool,
        #[default(None)] dtype: Option<DType>,
    ) -> Result<Tensor> {
        let (dtype, reduced) = (dtype.unwrap_or(self.dtype()), Reduced::of(self, dim, keepdim)?);
        ensure!(
            dtype.is_float(),
            DType,
            "the input must be floating point, not {dtype}; convert it with to(), or pass a dtype"
        );
        let (input, count) = (self.to_dtype(dtype)?, reduced.count() as f64);
        let mean = map([&reduced.apply(&input.array(), ReduceOp::Sum)?], dtype, |[sum]| sum / count)?;
        Ok(input.chain(reduced.result(&mean, dtype)?, move |gradient| {
            reduced.spread(&map([gradient], dtype, |[g]| g / count)?)
        }))
    }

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

    fn extreme(&self, op: ReduceOp, reduced: Reduced) -> Result<Tensor> {
        let extreme = reduced.apply(&self.array(), op)?;
        let saved = [Saved::new(&self.array()), Saved::new(&extreme)];
        Ok(self.chain(reduced.result(&extreme, self.dtype())?, move |gradient| {
            let hits = map([saved[0].array()?, saved[1].array()?], DType::Float32, |[x, extreme]| x.eq(extreme))?;
            let ties = reduced.apply(&hits, ReduceOp::Sum)?;
            map([&reduced.spread(gradient)?, &hits, &ties], DType::Float32, |[g, hit, ties]| g / ties * hit)
        }))
    }

    fn position_of_extreme(&self, op: ReduceOp, dim: Option<i64>, keepdim: bool) -> Result<Tensor> {
        let (input, reduced) = (self.array(), Reduced::of(self, dim.map(Ints::from).unwrap_or_default(), keepdim)?);
        let extreme = reduced.apply(&input, op)?;
        let along =
            input.shape().iter().zip(reduced.dims).map(|(&size, reduced)| if reduced { size } else { 1 }).collect();
        let positions = generate(along, DType::Int64, input.device(), |at| at)?;
        let candidates = map([&*input, &extreme, &positions], DType::Int64, |[x, extreme, position]| {
            x.eq(extreme).select(position, x.ne(x).select(position, i64::MAX))
        })?;
        reduced.result(&reduced.apply(&candidates, ReduceOp::Min)?, DType::Int64).map(Self::new)
    }
}
