//! The kernel families. Each module has the functions that record its kernels, and the description that
//! backends compute from, including the order of every floating-point sum.

mod assembly;
mod attention;
mod block_format;
mod channels_last;
mod contraction;
mod convolution;
mod expr;
mod index;
mod linear;
mod packing;
mod paged_attention;
mod pointwise;
mod pool;
mod product;
mod quantize;
mod reduce;
mod reverse;
mod rounding;
mod scan;
mod sort;
mod winograd;

pub use assembly::Assembly;
pub use attention::{ATTENTION_TILE, Attention, AttentionPass, AttentionSettings, HEAD_GRANULE, MAX_HEAD};
pub use block_format::{BlockFormat, GROUP};
pub use contraction::{Axis, Channels, Contraction, Matrix, Window};
pub use convolution::Convolution;
pub use expr::Expr;
pub use index::{IndexUse, Indexed, Lines, Scatter, ScatterOp, check_indices, gather, scatter};
pub use linear::{Linear, STEP_PER_PEAK, Weights, dequantize, quantized_linear};
pub(crate) use packing::LastUse;
pub use paged_attention::{PagedAttention, PagedSizes};
pub(crate) use pointwise::zero_if_blank;
pub use pointwise::{
    Input, Instruction, MAX_INSTRUCTIONS, MAX_OPERANDS, MAX_SCALARS, Op, Program, blank, concatenate, fill, map, write,
};
pub use pool::{Divisor, Pool, PoolPass, Pooling};
pub use product::{CHAIN, Product, matmul};
pub use quantize::quantize;
pub use reduce::{LANES, LONGEST_ROW, REDUCE_CHUNK, Reduce, ReduceOp, SHRINK, mean, reduce};
pub use reverse::reverse;
pub(crate) use rounding::Rounded;
pub use rounding::saved_factor;
pub use scan::{SCAN_CHUNK, scan};
pub use sort::{FIRST_RUN, Sort, argselect, argsort, search};
pub use winograd::{Correlation, TileTransform, Winograd};

use crate::{Array, Result, ensure, stream::Launch};

/// A kernel and its static parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// Runs a program at each position of operands that all have one shape.
    Pointwise {
        /// Does nothing while a fault is waiting to be reported, so that a bad batch cannot reach the weights.
        guarded: bool,
    },
    /// The same over `[rows, len]`, with [`Op::Fold`] among its instructions. An output that has stride 0 along the
    /// rows is given a value that is the same along each. The planner makes most of these.
    Rows,
    /// From `[input]` to `[partial results]`.
    Reduce(Reduce),
    /// A matmul or a pass of a convolution. [`Contraction::of`] spells out its operands.
    Product(Product),
    /// A product with quantised or 16-bit weights that are read in place. [`Linear::of`] names its operands.
    Linear(Weights),
    /// From `[blocks]`, whose rows are contiguous, to their `[weights]`.
    Dequantize(BlockFormat),
    /// A transform of tiles, from `[planes]` to `[matrices]` or back.
    Winograd(Winograd),
    /// A pass of a pooling layer.
    Pool(Pool),
    /// From `[source, index]` to `[output]`.
    Gather(Indexed),
    /// Writes or adds `[source, index]` to `[target]`.
    Scatter(Scatter),
    /// From a contiguous `[outer, len, inner]` input to the same, accumulated within each chunk of `len`.
    Scan(ReduceOp),
    /// From a contiguous `[outer, len, inner]` input to the same, with `len` in reverse.
    Reverse,
    /// A pass of a sort.
    Sort(Sort),
    /// From `[sorted, needles]` to `[counts]`.
    Search,
    /// A pass of attention.
    Attention(Attention),
    /// See [`PagedAttention`]. Its scalars are the scale and the window.
    PagedAttention,
}

impl Kernel {
    /// Whether it checks indices that come from the user.
    pub fn can_fault(&self) -> bool {
        matches!(self, Self::Gather(_) | Self::Scatter(_))
    }
}

/// Records a launch, unless it has nothing to write.
fn record(launch: &Launch<'_>) -> Result<()> {
    let mut arrays = launch.inputs.iter().chain(launch.outputs).map(Array::device);
    let device = arrays.next().expect("a kernel has an output");
    for other in arrays {
        ensure!(other == device, Device, "the tensors are on different devices, {device} and {other}");
    }
    if launch.outputs[0].shape().contains(&0) {
        return Ok(());
    }
    launch.inputs.iter().chain(launch.outputs).try_for_each(zero_if_blank)?;
    device.record(launch)
}

/// Records a kernel with one output, and returns that.
fn launch(kernel: Kernel, inputs: &[Array], output: Array) -> Result<Array> {
    record(&Launch::new(kernel, inputs, std::slice::from_ref(&output)))?;
    Ok(output)
}
