//! The tile transforms of Winograd's convolution, with a channel in each lane.

mod fallback;
mod filters;
mod images;
mod products;
mod rules;

use std::marker::PhantomData;
use std::ops::Range;

use talario_core::kernel::{TileTransform, Winograd};
use talario_core::plan::{Step, View};

use super::{Context, Scratch, Stage, Task, part};
use crate::simd::prefetch;
use fallback::Fallback;
use filters::Filters;
use images::Images;
pub(super) use products::Products;

const SIDE: usize = Winograd::SIDE;

/// The channels in a cache line.
const LINE: usize = Winograd::CHANNEL_GRANULE;

pub(super) struct Transform {
    kernel: Winograd,
    planes: View,
    matrices: View,
    fallback: Option<Fallback>,
}

impl Transform {
    pub fn new(kernel: Winograd, step: &Step) -> Self {
        let (from, to) = (step.inputs[0], step.outputs[0]);
        let (planes, matrices) = if kernel.transform.is_inverse() { (to, from) } else { (from, to) };
        let fallback = kernel.fallback.map(|rule| Fallback { rule, images: step.inputs[1], factors: step.inputs[2] });
        Self { kernel, planes, matrices, fallback }
    }

    /// A task's rows of tiles and its channels. They are cut as the GEMM cuts the matrices, so that a thread reads what
    /// it has written.
    fn share(&self, task: Task) -> [Range<usize>; 2] {
        let (shape, is_filter) = (self.planes.layout.shape, self.kernel.transform.side() == filters::SIDE);
        let (sizes, granules) = ([shape[0] * self.kernel.tiles[0], shape[1]], [1, LINE]);
        let outer = usize::from(is_filter || self.matrices.layout.shape[1] <= shape[1]);
        let most = sizes[outer].div_ceil(granules[outer]).min(task.count);
        let parts = (1..=most).rfind(|&parts| task.count.is_multiple_of(parts)).unwrap_or(1);
        let inner = task.count / parts;
        [0, 1].map(|axis| match axis == outer {
            true => part(sizes[axis], granules[axis], task.index / inner, parts),
            false => part(sizes[axis], granules[axis], task.index % inner, inner),
        })
    }
}

impl Stage for Transform {
    fn cycles(&self) -> usize {
        self.matrices.layout.shape.numel()
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let ([rows, channels], set) = (self.share(task), context.instruction_set);
        let matrices = context.start(&self.matrices);
        let own = Share { stage: self, context, rows, channels, matrices, scratch: scratch.start() };
        match self.kernel.transform {
            TileTransform::Input => set.dispatch(Images::<rules::Input>(own, PhantomData)),
            TileTransform::OutputGradient => set.dispatch(Images::<rules::OutputGradient>(own, PhantomData)),
            TileTransform::Output => set.dispatch(Images::<rules::Output>(own, PhantomData)),
            TileTransform::Filter | TileTransform::FlippedFilter => {
                set.dispatch(Filters::<rules::Filter>(own, PhantomData))
            }
            TileTransform::FilterGradient => set.dispatch(Filters::<rules::FilterGradient>(own, PhantomData)),
        }
    }
}

/// One task's part of a transform.
struct Share<'a> {
    stage: &'a Transform,
    context: &'a Context<'a>,
    /// The rows of tiles, counted through all stacks.
    rows: Range<usize>,
    channels: Range<usize>,
    /// Where the matrices start.
    matrices: *mut f32,
    scratch: *mut f32,
}

/// Where a channel's column starts in a matrix.
#[inline(always)]
fn column(matrices: &View, channel: usize) -> usize {
    let width = matrices.layout.shape[3];
    channel / width * matrices.layout.strides[2] + channel % width
}

/// Asks for a line in each matrix, since 36 streams are more than the processor follows by itself.
#[inline(always)]
fn prefetch_positions(first: *const f32, pitch: usize) {
    (0..Winograd::POSITIONS).for_each(|position| prefetch(first.wrapping_add(position * pitch)));
}
