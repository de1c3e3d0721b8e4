//! Gather and scatter-add along one dimension. The kernels check every index.

use super::{Kernel, launch};
use crate::backend::Fault;
use crate::layout::coalesce;
use crate::plan::Step;
use crate::{Array, DType, Layout, Result, ensure};

/// A line is one invocation's loop on a GPU, so a longer one is added by several kernels in turn. That spares
/// watchdogs, and lavapipe 22, which silently ends a loop after 65,535 turns.
const MAX_LINE: usize = 1 << 14;

/// The words for a fault: "`op`: `noun` 12 is out of range for 10 `counted`".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IndexUse {
    /// The op that the user called.
    pub op: &'static str,
    /// What an index is to that op.
    pub noun: &'static str,
    /// What it picks from.
    pub counted: &'static str,
}

/// The dimension that indices pick along. All three operands have the indices' shape, and the one that is
/// indexed has stride 0 along that dimension: an index times `stride` is added to its position.
///
/// For an index out of range, a gather gives NaN, or 0 if it is of integers, and a scatter adds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indexed {
    /// The size of the dimension.
    pub extent: usize,
    /// Its stride.
    pub stride: usize,
    /// Who supplied the indices.
    pub source: &'static IndexUse,
}

/// A scatter's operands as lines along the indexed dimension. Each line is added in ascending order, and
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

impl Lines {
    /// Splits the operands of a [`Kernel::ScatterAdd`], whose last dimension is the indexed one.
    pub fn of(step: &Step) -> Self {
        let [source, index, target] = [step.inputs[0], step.inputs[1], step.outputs[0]].map(|view| view.layout);
        let last = index.rank() - 1;
        let mut starts = [source, index, target].map(|layout| layout.pick(0..last));
        coalesce(&mut starts);
        Self { starts, len: index.shape[last], strides: [source.strides[last], index.strides[last]] }
    }
}

/// Describes `dim` of `array`, and views the array with the shape of `index` as the kernels take it.
fn indexed(array: &Array, dim: usize, index: &Array, source: &'static IndexUse) -> Result<(Indexed, Array)> {
    let (own, wanted) = (array.shape(), index.shape());
    ensure!(index.dtype() == DType::Int64, DType, "each {} must be int64, not {}", source.noun, index.dtype());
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

/// The adjoint of [`gather`]: adds `values`, which has the shape of `index`, into `target`.
/// Both are float32, and nothing else has a view of the target yet.
pub fn scatter_add(target: &Array, dim: usize, index: &Array, values: &Array, source: &'static IndexUse) -> Result<()> {
    assert!(target.owns_storage() && values.shape() == index.shape());
    assert!(target.dtype() == DType::Float32 && values.dtype() == DType::Float32);
    let (kernel, view) = indexed(target, dim, index, source)?;
    let order = (0..index.shape().len()).filter(|&other| other != dim).chain([dim]);
    let len = index.shape()[dim];
    (0..len).step_by(MAX_LINE).try_for_each(|start| {
        let piece = |array: &Array| {
            array.view(array.layout().slice(dim, start, MAX_LINE.min(len - start), 1).pick(order.clone()))
        };
        launch(Kernel::ScatterAdd(kernel), &[piece(values), piece(index)], piece(&view)).map(drop)
    })
}
