//! Gather and scatter along one dimension. The kernels check every index.

use super::{Kernel, ReduceOp, fill, launch};
use crate::backend::Fault;
use crate::layout::coalesce;
use crate::plan::Step;
use crate::{Array, DType, Error, Layout, Result, Scalar, Shape, ensure, error};

/// The longest line for one kernel. On a GPU a line is one invocation's loop, so a longer one is split over several
/// kernels. That avoids the driver's watchdog, and stays within the 65,535 turns that lavapipe 22 allows a loop.
const MAX_LINE: usize = 1 << 14;

/// How the error message for a bad index is worded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexUse {
    /// "`op`: `noun` 12 is out of range for 10 `counted`".
    Picks {
        /// The op that the user called.
        op: &'static str,
        /// What an index is to that op.
        noun: &'static str,
        /// What it picks from.
        counted: &'static str,
    },
    /// "`op`: `complaint`". The index is only how an op reports that its data breaks a rule.
    Flags {
        /// The op that the user called.
        op: &'static str,
        /// What is wrong.
        complaint: &'static str,
    },
}

impl From<Fault> for Error {
    fn from(Fault { source, index, extent }: Fault) -> Self {
        match *source {
            IndexUse::Picks { op, noun, counted } => {
                error!(Index, "{noun} {index} is out of range for {extent} {counted}").deferred_from(op)
            }
            IndexUse::Flags { op, complaint } => error!(Argument, "{complaint}").deferred_from(op),
        }
    }
}

/// The dimension that indices pick along. All three operands have the indices' shape, and the one that is
/// indexed has stride 0 along that dimension: an index times `stride` is added to its position.
///
/// For an index out of range, a gather gives NaN, or 0 if it is of integers, and a scatter writes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indexed {
    /// The size of the dimension.
    pub extent: usize,
    /// Its stride.
    pub stride: usize,
    /// Who supplied the indices.
    pub source: &'static IndexUse,
}

/// What a scatter does with each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScatterOp {
    /// Adds it to the target, which is float32 or int64.
    Add,
    /// Multiplies the target by it, likewise.
    Multiply,
    /// Keeps the larger of the two, or NaN if either is, likewise.
    Max,
    /// Keeps the smaller.
    Min,
    /// Writes it. Of several for one place, the last stays.
    Assign,
    /// Writes it, where no index occurs twice in a line. All can then be written at once.
    AssignDistinct,
}

impl ScatterOp {
    /// How it combines a value with what is there, if it does.
    pub fn combination(self) -> Option<ReduceOp> {
        match self {
            Self::Add => Some(ReduceOp::Sum),
            Self::Multiply => Some(ReduceOp::Prod),
            Self::Max => Some(ReduceOp::Max),
            Self::Min => Some(ReduceOp::Min),
            Self::Assign | Self::AssignDistinct => None,
        }
    }
}

/// A scatter kernel. The indexed dimension is the last of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scatter {
    /// What it does with each value.
    pub op: ScatterOp,
    /// The dimension of the target that indices pick along.
    pub indexed: Indexed,
}

/// A scatter's operands as lines along the indexed dimension. Each line is taken in ascending order, and
/// different lines touch different elements of the target.
#[derive(Clone, Copy, Debug)]
pub struct Lines {
    /// The start of each line in the source, the indices and the target.
    pub starts: [Layout; 3],
    /// The elements in a line.
    pub len: usize,
    /// The stride along a line in the source and in the indices.
    pub strides: [usize; 2],
}

impl Scatter {
    /// Splits its operands.
    pub fn lines(&self, step: &Step) -> Lines {
        let operands @ [source, index, _] = [step.inputs[0], step.inputs[1], step.outputs[0]].map(|view| view.layout);
        let last = index.rank() - 1;
        let (mut starts, len) = match self.op {
            ScatterOp::AssignDistinct => (operands, 1),
            _ => (operands.map(|layout| layout.pick(0..last)), index.shape[last]),
        };
        coalesce(&mut starts);
        Lines { starts, len, strides: [source.strides[last], index.strides[last]] }
    }
}

/// Describes `dim` of `array`, and views the array with the shape of `index` as the kernels take it.
fn indexed(array: &Array, dim: usize, index: &Array, source: &'static IndexUse) -> Result<(Indexed, Array)> {
    let (own, wanted) = (array.shape(), index.shape());
    ensure!(index.dtype() == DType::Int64, DType, "the indices must be int64, not {}", index.dtype());
    let fits = own.len() == wanted.len() && (0..own.len()).all(|other| other == dim || wanted[other] <= own[other]);
    ensure!(fits, Shape, "indices of shape {wanted} do not fit {own} outside dimension {dim}");
    let mut layout = Layout { shape: *wanted, ..*array.layout() };
    let kernel = Indexed { extent: own[dim], stride: std::mem::take(&mut layout.strides[dim]), source };
    if kernel.extent == 0 && layout.end() > 0 {
        let mut first = [0; 8];
        index.view(index.layout().pick(0..0)).read(&mut first)?;
        return Err(Fault { source, index: i64::from_le_bytes(first), extent: 0 }.into());
    }
    Ok((kernel, array.view(layout)))
}

/// `torch.gather`.
pub fn gather(input: &Array, dim: usize, index: &Array, source: &'static IndexUse) -> Result<Array> {
    let (kernel, view) = indexed(input, dim, index, source)?;
    let output = Array::unwritten(*index.shape(), input.dtype(), input.device())?;
    launch(Kernel::Gather(kernel), &[view, index.clone()], output)
}

/// Faults unless each index is at least 0 and below `extent`.
pub fn check_indices(index: &Array, extent: usize, source: &'static IndexUse) -> Result<()> {
    let anything = fill(Shape::default(), Scalar::Bool(false), DType::Bool, index.device())?;
    let list = index.reshape(Shape::new(&[index.shape().numel()])?)?;
    gather(&anything.broadcast_to(&Shape::new(&[extent])?)?, 0, &list, source).map(drop)
}

/// The opposite of [`gather`]: takes `values`, which has the shape of `index`, to their places in `target`.
/// Both have one dtype, and the target shares no memory with the others or with itself.
pub fn scatter(
    op: ScatterOp,
    target: &Array,
    dim: usize,
    index: &Array,
    values: &Array,
    source: &'static IndexUse,
) -> Result<()> {
    assert!(values.shape() == index.shape() && values.dtype() == target.dtype());
    assert!(!target.shares_storage(values) && !target.shares_storage(index) && !target.layout().repeats_elements());
    assert!(op.combination().is_none() || matches!(target.dtype(), DType::Float32 | DType::Int64));
    let (indexed, view) = indexed(target, dim, index, source)?;
    let order = (0..index.shape().len()).filter(|&other| other != dim).chain([dim]);
    let (len, most) = (index.shape()[dim], if op == ScatterOp::AssignDistinct { usize::MAX } else { MAX_LINE });
    for start in (0..len).step_by(most) {
        let piece =
            |array: &Array| array.view(array.layout().slice(dim, start, most.min(len - start), 1).pick(order.clone()));
        launch(Kernel::Scatter(Scatter { op, indexed }), &[piece(values), piece(index)], piece(&view))?;
    }
    target.storage().note_write();
    Ok(())
}
