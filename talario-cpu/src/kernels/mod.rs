//! The kernels.
//!
//! They read and write through raw pointers, since tasks share operands and operands may alias. What makes that
//! sound is the same throughout: `Executable::run`'s caller vouches that each view lies in live memory, a kernel
//! stays within its views, and the tasks of a stage write disjoint elements.
#![allow(unsafe_code)]

mod attention;
mod copy;
pub(crate) mod delegated;
mod fold;
mod gemm;
mod index;
mod integers;
mod lanes;
mod linear;
mod paged_attention;
mod picks;
mod pointwise;
mod pool;
mod reduce;
mod reverse;
mod scan;
mod sort;
mod strided;
mod tile;
mod winograd;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use talario_core::backend::{Bindings, Fault};
use talario_core::kernel::{Contraction, Kernel};
use talario_core::limits::Deadline;
use talario_core::plan::{Step, View};
use talario_core::{Error, Result};

use crate::InstructionSet;
pub(crate) use gemm::panel_width;
pub(crate) use linear::FEW_ROWS;
pub(crate) use sort::FIRST_RUN;

/// Work that is split into tasks, which may run at the same time.
pub(crate) trait Stage: Sync {
    /// A rough count of the cycles that one core needs for all of it.
    fn cycles(&self) -> usize;

    /// How many tasks it has when this many threads work on it.
    fn tasks(&self, threads: usize) -> usize {
        // A spare task or two lets a thread that started late, or was interrupted, be covered for.
        if threads == 1 { 1 } else { 2 * threads }
    }

    /// How much of the plan's scratch memory it uses.
    fn shared_bytes(&self) -> usize {
        0
    }

    /// # Safety
    /// The context's bindings are valid for the step, earlier stages are done, and no task runs twice.
    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch);
}

/// The stages that carry out a step.
pub(crate) fn stages(step: &Step, instruction_set: InstructionSet) -> Vec<Box<dyn Stage>> {
    vec![match &step.kernel {
        Kernel::Pointwise { .. } | Kernel::Rows => pointwise::stage(step),
        Kernel::Attention(kernel) => Box::new(attention::AttentionStage::new(*kernel, step)),
        Kernel::PagedAttention => Box::new(paged_attention::PagedAttentionStage::new(step)),
        Kernel::Reduce(kernel) => Box::new(reduce::Reduction::new(kernel, step)),
        Kernel::Product(kernel) => {
            return gemm::stages(Contraction::of(kernel, step), step.epilogue.as_deref(), instruction_set);
        }
        Kernel::Linear(weights) => Box::new(linear::LinearStage::new(*weights, step)),
        Kernel::Dequantize(format) => Box::new(linear::Dequantize::new(*format, step)),
        Kernel::Winograd(kernel) if kernel.multiplies => {
            Box::new(winograd::Products::new(*kernel, step, instruction_set))
        }
        Kernel::Winograd(kernel) => Box::new(winograd::Transform::new(*kernel, step)),
        Kernel::Pool(kernel) => Box::new(pool::PoolStage::new(*kernel, step)),
        Kernel::Gather(kernel) => Box::new(index::Gather::new(*kernel, step)),
        Kernel::Scatter(kernel) => Box::new(index::ScatterStage::new(*kernel, step)),
        Kernel::Scan(op) => Box::new(scan::Scan::new(*op, step)),
        Kernel::Reverse => Box::new(reverse::Reverse::new(step)),
        Kernel::Sort(kernel) if kernel.selects => Box::new(sort::Selection::new(*kernel, step)),
        Kernel::Sort(kernel) => Box::new(sort::SortPass::new(*kernel, step)),
        Kernel::Search => Box::new(sort::Search::new(step)),
    }]
}

/// One of a stage's tasks.
#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub index: usize,
    pub count: usize,
    pub threads: usize,
}

impl Task {
    /// This task's even share of `0..total`.
    fn share(self, total: usize) -> Range<usize> {
        part(total, 1, self.index, self.count)
    }
}

/// Part `index` of `0..total` cut into `count` nearly equal parts, at multiples of `granule`.
fn part(total: usize, granule: usize, index: usize, count: usize) -> Range<usize> {
    if count == 1 {
        return 0..total;
    }
    let boundary = |index: usize| (total.div_ceil(granule) * index / count * granule).min(total);
    boundary(index)..boundary(index + 1)
}

/// `range` in pieces of `len`, the last of which may be shorter.
#[inline(always)]
fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let (mut start, end) = (range.start, range.end);
    std::iter::from_fn(move || {
        let piece = start..(start + len).min(end);
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// What every task of a run sees.
pub(crate) struct Context<'a> {
    pub instruction_set: InstructionSet,
    pub bindings: Bindings<'a>,
    pub faults: &'a Faults,
    pub deadline: Deadline,
}

impl Context<'_> {
    /// A view's first element.
    #[inline]
    fn start<T>(&self, view: &View) -> *mut T {
        view.address(&self.bindings) as *mut T
    }
}

/// Keeps the first fault, or failure of an outside library, until it is taken.
#[derive(Default)]
pub(crate) struct Faults(Mutex<Option<Result<Fault>>>);

impl Faults {
    fn lock(&self) -> MutexGuard<'_, Option<Result<Fault>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_pending(&self) -> bool {
        self.lock().is_some()
    }

    #[cold]
    fn report(&self, fault: Fault) {
        self.lock().get_or_insert(Ok(fault));
    }

    #[cold]
    fn fail(&self, error: Error) {
        self.lock().get_or_insert(Err(error));
    }

    pub fn take(&self) -> Result<Option<Fault>> {
        self.lock().take().transpose()
    }
}

/// One thread's working memory. It is always initialised, so a vector may run past the last element in use.
pub(crate) struct Scratch(Vec<f32>);

impl Scratch {
    /// Enough for the largest user, a GEMM task. Pages that no kernel touches cost nothing.
    const FLOATS: usize = gemm::SCRATCH_FLOATS;
    const CACHE_LINE: usize = 64;

    pub fn new() -> Self {
        Self(vec![0.0; Self::FLOATS + pointwise::REGISTER_FILE_FLOATS + Self::CACHE_LINE])
    }

    /// The first of [`Self::FLOATS`] floats, on a cache line boundary.
    fn start(&mut self) -> *mut f32 {
        let start = self.0.as_mut_ptr();
        start.wrapping_add(start.align_offset(Self::CACHE_LINE))
    }

    /// More memory, for a pointwise program that runs within another kernel or alone.
    fn registers(&mut self) -> *mut f32 {
        self.start().wrapping_add(Self::FLOATS)
    }
}
