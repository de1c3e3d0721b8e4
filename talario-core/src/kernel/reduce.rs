//! Reductions, in an order that depends on sizes alone.
//!
//! The elements that make up one result, in row-major order, are cut into chunks of [`REDUCE_CHUNK`]. Within
//! a chunk, lane `l` of [`LANES`] starts from the identity and takes in elements `l`, `l + LANES` and so on.
//! Then the upper half of the lanes is folded onto the lower half until one is left. If there are several
//! chunks, their results are reduced in the same way. A reduction that is `in_order` has a single lane.
//!
//! A mean divides each chunk's sum: the last level's by what is left of the count, and the others' by a whole chunk.
//! So no partial result can overflow, and the bits are those of one division at the end.

use super::{Instruction, Kernel, Op, fill, launch, record};
use crate::layout::coalesce;
use crate::math::{IntOp, WordOp};
use crate::plan::Step;
use crate::stream::Launch;
use crate::{Array, DType, Layout, Result, Scalar, Shape, ensure};

/// The virtual lanes of a reduction: a GPU warp, or a few SIMD vectors.
pub const LANES: usize = 32;

/// Long enough to amortise the fold, and short enough that a sum of a million elements fills a GPU.
pub const REDUCE_CHUNK: usize = 2048;

/// The longest rows that every backend fuses with the programs around them. A GPU holds one in the registers of its lanes.
pub const LONGEST_ROW: usize = 1024;

/// With more rows than this, the kernels that fusing them would save are too small a part of the work.
const FEW_ROWS: usize = 256;

/// A chunk's terms, scaled by this, cannot overflow their sum. It is a power of two, so scaling does not round.
pub const SHRINK: f32 = 0.5 / REDUCE_CHUNK as f32;

/// How elements are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReduceOp {
    /// The sum.
    Sum,
    /// The product.
    Prod,
    /// The largest, or NaN if there is one.
    Max,
    /// The smallest, or NaN if there is one.
    Min,
}

impl ReduceOp {
    /// The program of a [`Kernel::Rows`] that only does this.
    pub(crate) fn along_rows(self) -> [Instruction; 3] {
        [(Op::Load, [0; 3]), (Op::Fold(self), [0; 3]), (Op::Store, [1, 0, 0])]
            .map(|(op, args)| Instruction { op, args })
    }

    /// The instruction that combines two floats, and its identity.
    pub const fn on_floats(self) -> (WordOp, f32) {
        match self {
            // Only -0 leaves both zeros unchanged, which lets a kernel skip the lanes that are empty.
            Self::Sum => (WordOp::Add, -0.0),
            Self::Prod => (WordOp::Mul, 1.0),
            Self::Max => (WordOp::Max, f32::NEG_INFINITY),
            Self::Min => (WordOp::Min, f32::INFINITY),
        }
    }

    /// The instruction that combines two integers, and its identity.
    pub const fn on_ints(self) -> (IntOp, i64) {
        match self {
            Self::Sum => (IntOp::Add, 0),
            Self::Prod => (IntOp::Mul, 1),
            Self::Max => (IntOp::Max, i64::MIN),
            Self::Min => (IntOp::Min, i64::MAX),
        }
    }
}

/// Reduces each chunk of a float32 or int64 input to a contiguous `[results, chunks]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    /// How elements are combined.
    pub op: ReduceOp,
    /// How many leading dimensions of the input are kept.
    pub kept: usize,
    /// Whether the elements of a chunk are taken in one after another. Only the partial sums of products are.
    pub in_order: bool,
    /// For a mean, the bits of the float that each chunk's sum is divided by. Where that sum is not finite, the terms
    /// and the divisor are scaled by [`SHRINK`] first.
    pub divisor: Option<u32>,
}

impl Reduce {
    /// The layout of the first element of each result, and of one result's elements from there.
    pub fn split(&self, step: &Step) -> [Layout; 2] {
        let input = step.inputs[0].layout;
        [0..self.kept, self.kept..input.rank()].map(|dims| {
            let mut part = [input.pick(dims)];
            coalesce(&mut part);
            part[0]
        })
    }
}

/// Reduces a float32 or int64 array over the dimensions that `is_reduced` picks, leaving each with size 1.
pub fn reduce(input: &Array, op: ReduceOp, is_reduced: impl Fn(usize) -> bool) -> Result<Array> {
    reduce_with(input, op, Variant::Plain, is_reduced)
}

/// The mean of a float32 array over the same. It is finite wherever the elements are, even if their sum is not.
pub fn mean(input: &Array, is_reduced: impl Fn(usize) -> bool) -> Result<Array> {
    assert_eq!(input.dtype(), DType::Float32);
    reduce_with(input, ReduceOp::Sum, Variant::Mean, is_reduced)
}

/// Adds the rows of a float32 matrix from first to last, in chunks of [`REDUCE_CHUNK`].
pub(super) fn add_rows_in_order(matrix: &Array) -> Result<Array> {
    reduce_with(matrix, ReduceOp::Sum, Variant::InOrder, |dim| dim == 0)
}

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Plain,
    InOrder,
    Mean,
}

fn reduce_with(input: &Array, op: ReduceOp, variant: Variant, is_reduced: impl Fn(usize) -> bool) -> Result<Array> {
    let (dtype, device) = (input.dtype(), input.device());
    assert!(matches!(dtype, DType::Float32 | DType::Int64));
    let dims = 0..input.shape().len();
    let shape: Shape = dims.clone().map(|dim| if is_reduced(dim) { 1 } else { input.shape()[dim] }).collect();
    let (kept, reduced) = (dims.clone().filter(|&dim| !is_reduced(dim)), dims.filter(|&dim| is_reduced(dim)));
    let mut len: usize = reduced.clone().map(|dim| input.shape()[dim]).product();
    if len == 0 {
        ensure!(
            matches!(op, ReduceOp::Sum | ReduceOp::Prod),
            Shape,
            "cannot reduce {} over a dimension of size 0",
            input.shape()
        );
        let of_nothing = if variant == Variant::Mean { Scalar::Float(f64::NAN) } else { Scalar::Int(op.on_ints().1) };
        return fill(shape, of_nothing, dtype, device);
    }

    let mut source = input.view(input.layout().pick(kept.clone().chain(reduced)));
    let has_long_rows = (REDUCE_CHUNK + 1..=device.preferences().longest_row).contains(&len);
    if has_long_rows
        && shape.numel() <= FEW_ROWS
        && (variant, dtype) == (Variant::Plain, DType::Float32)
        && source.layout().is_contiguous()
    {
        return fold_rows(&source.reshape(Shape::new(&[shape.numel(), len])?)?, op)?.reshape(shape);
    }
    let (mut kept, mut count) = (kept.count(), len as f32);
    loop {
        len = len.div_ceil(REDUCE_CHUNK);
        let partials = Array::unwritten(Shape::new(&[shape.numel(), len])?, dtype, device)?;
        let divisor = (variant == Variant::Mean).then_some(if len == 1 { count } else { REDUCE_CHUNK as f32 });
        let kernel = Reduce { op, kept, in_order: variant == Variant::InOrder, divisor: divisor.map(f32::to_bits) };
        source = launch(Kernel::Reduce(kernel), &[source], partials)?;
        if len == 1 {
            return source.reshape(shape);
        }
        (kept, count) = (1, count / REDUCE_CHUNK as f32);
    }
}

/// Reduces rows of several chunks in one kernel and not two, which the planner can then fuse with its neighbours.
fn fold_rows(rows: &Array, op: ReduceOp) -> Result<Array> {
    let totals = Array::unwritten(Shape::new(&[rows.shape()[0], 1])?, DType::Float32, rows.device())?;
    let (inputs, outputs) = (std::slice::from_ref(rows), [totals.broadcast_to(rows.shape())?]);
    record(&Launch { code: &op.along_rows(), ..Launch::new(Kernel::Rows, inputs, &outputs) }).map(|()| totals)
}
