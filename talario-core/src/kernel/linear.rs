//! Products with a matrix of weights that is read where it lies, a row for each output. They are bound by memory, so
//! no second copy of the weights could make them faster.
//!
//! 16-bit weights are summed like any [product](super::product). Quantised weights have an order of their own:
//!
//! 1. Each [`GROUP`](super::GROUP) of an input row gets a `step`, its largest magnitude times [`STEP_PER_PEAK`]. An
//!    element becomes the integer `x` nearest to its exact product with `1 / step`, or the even one of two. With a step
//!    of 0 they are all 0, and a group that is not finite has a step of NaN.
//! 2. The group's `dot` is the exact sum of `x * (number - zero point)`, in Q6_K times each number's signed byte.
//! 3. Its `term` is `dot * scale`, or with a minimum `fma(dot, scale, minimum * sum of x)`.
//! 4. An output is one chain of `fma(term, step, sum)` over the groups in ascending order, from +0. The bias is added last.
//!
//! Only the last step is sequential, and it is a thirty-second of the work. So a vector can have an output in each lane,
//! a GPU can have an invocation for each group, and a row's bits do not depend on its batch.

use arrayvec::ArrayVec;

use super::product::chain_length;
use super::{BlockFormat, CHAIN, GROUP, Kernel, REDUCE_CHUNK, launch};
use crate::plan::{Step, View};
use crate::{Array, DType, Layout, Result, Shape};

/// The largest activation of a group becomes 127.
pub const STEP_PER_PEAK: f32 = 1.0 / 127.0;

/// The size of a GPU's widest load.
const VECTOR_BYTES: usize = 16;

/// How the weights of a [`Kernel::Linear`] are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weights {
    /// As 16-bit floats. The input has few rows.
    Halves,
    /// As bytes, in blocks.
    Blocks(BlockFormat),
}

/// The operands of a [`Kernel::Linear`].
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    /// A contiguous, aligned `[m, k]`, where k is whole groups.
    pub input: View,
    /// `n` rows, each of which is contiguous.
    pub weight: View,
    /// A contiguous `[n]`.
    pub bias: Option<View>,
    /// A contiguous `m` by `n`.
    pub output: View,
    /// `[m, n, k]`
    pub sizes: [usize; 3],
    /// The bytes from one row of the weights to the next.
    pub pitch: usize,
}

impl Linear {
    /// Names a step's operands.
    pub fn of(step: &Step) -> Self {
        let (input, weight) = (step.inputs[0], step.inputs[1]);
        Self {
            input,
            weight,
            bias: step.inputs.get(2).copied(),
            output: step.outputs[0],
            sizes: [input.layout.shape[0], weight.layout.shape[0], input.layout.shape[1]],
            pitch: weight.layout.strides[0] * weight.dtype.size(),
        }
    }

    /// With [`Weights::Halves`], the terms of a chain. The results of several are added in order.
    pub fn chain(&self) -> usize {
        chain_length(self.sizes[2])
    }
}

/// Whether each row of a matrix is contiguous, and starts on a multiple of this many bytes.
fn has_aligned_rows(matrix: &Array, alignment: usize) -> bool {
    let Layout { strides, offset, .. } = matrix.layout();
    strides[1] == 1 && [*offset, strides[0]].iter().all(|at| (at * matrix.dtype().size()).is_multiple_of(alignment))
}

fn with_aligned_rows(matrix: &Array, alignment: usize) -> Result<Array> {
    if has_aligned_rows(matrix, alignment) { Ok(matrix.clone()) } else { matrix.copy() }
}

/// Whether this is a matrix of 16-bit weights, `[n, k]`, that backends read in place.
pub(super) fn is_read_in_place(weight: &Array) -> bool {
    matches!(weight.dtype(), DType::Float16 | DType::BFloat16)
        && matches!(**weight.shape(), [_, k] if k.is_multiple_of(GROUP) && (1..=CHAIN * REDUCE_CHUNK).contains(&k))
        && has_aligned_rows(weight, VECTOR_BYTES)
}

/// `input` of `[m, k]` times the transpose of `weight`, plus a bias of `[n]`.
pub(super) fn linear(weights: Weights, input: &Array, weight: Array, bias: Option<&Array>) -> Result<Array> {
    let (shape, device) = (Shape::new(&[input.shape()[0], weight.shape()[0]])?, input.device());
    assert!(std::iter::once(input).chain(bias).all(|array| array.dtype() == DType::Float32));
    assert!(bias.is_none_or(|bias| **bias.shape() == shape[1..]));
    let output = Array::unwritten(Shape::new(&[1, Layout::contiguous(shape)?.shape.numel()])?, DType::Float32, device)?;
    let factors = [with_aligned_rows(&input.contiguous()?, VECTOR_BYTES)?, weight];
    let inputs: ArrayVec<Array, 3> = factors.into_iter().chain(bias.map(Array::contiguous).transpose()?).collect();
    launch(Kernel::Linear(weights), &inputs, output)?.reshape(shape)
}

/// A float32 `[m, k]` times the transpose of the quantised `[n, k]` whose rows `blocks` has, plus a bias of `[n]`.
pub fn quantized_linear(input: &Array, blocks: &Array, format: BlockFormat, bias: Option<&Array>) -> Result<Array> {
    assert!(blocks.dtype() == DType::UInt8 && input.shape()[1] == format.columns(blocks.shape()[1])?);
    linear(Weights::Blocks(format), input, with_aligned_rows(blocks, format.alignment())?, bias)
}

/// The weights of a quantised matrix, as float32. Each is rounded once, when its minimum is added.
pub fn dequantize(blocks: &Array, format: BlockFormat) -> Result<Array> {
    assert_eq!(blocks.dtype(), DType::UInt8);
    let shape = Shape::new(&[blocks.shape()[0], format.columns(blocks.shape()[1])?])?;
    let output = Array::unwritten(shape, DType::Float32, blocks.device())?;
    launch(Kernel::Dequantize(format), &[with_aligned_rows(blocks, format.alignment())?], output)
}
