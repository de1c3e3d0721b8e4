//! Transforming filters and multiplying a few tiles by them at once.
//!
//! The transformed filters are four times the size of the weight, and so few tiles take less time to multiply than those
//! would take to store. Here they go no further than a block in L2.

use std::marker::PhantomData;
use std::ops::Range;

use talario_core::Layout;
use talario_core::kernel::Winograd;
use talario_core::plan::{Step, View};

use super::filters::{Filters, TAPS};
use super::{LINE, Share, Transform, rules};
use crate::InstructionSet;
use crate::kernels::tile::{Earlier, MAX_ROWS, Panels, Streams, Strip, strips};
use crate::kernels::{Context, Scratch, Stage, Task, panel_width, part, pieces};
use crate::simd::{Isa, Vectorized};

/// The channels of the images in a block. With AVX2 that takes 146 KiB.
const DEPTH: usize = 64;

/// The offsets along k in a row of the tiles.
static STEPS: [isize; DEPTH] = {
    let (mut steps, mut k) = ([0; DEPTH], 0);
    while k < DEPTH {
        steps[k] = k as isize;
        k += 1;
    }
    steps
};

pub(in crate::kernels) struct Products {
    /// Its matrices are the block, which every panel takes in turn.
    filters: Transform,
    tiles: View,
    products: View,
}

impl Products {
    pub fn new(kernel: Winograd, step: &Step, instruction_set: InstructionSet) -> Self {
        let (products, width) = (step.outputs[0], panel_width(instruction_set).max(LINE));
        // The spare line keeps a filter's 36 elements from sharing a set of the cache.
        let pitch = DEPTH * width + LINE;
        assert!(TAPS * LINE + Winograd::POSITIONS * pitch <= Scratch::FLOATS);
        let [shape, strides] = [[Winograd::POSITIONS, DEPTH, 1, width], [pitch, width, 0, 1]];
        let layout = Layout { shape: shape.into_iter().collect(), strides: strides.into_iter().collect(), offset: 0 };
        let filters =
            Transform { kernel, planes: step.inputs[0], matrices: View { layout, ..products }, fallback: None };
        Self { filters, tiles: step.inputs[1], products }
    }

    fn width(&self) -> usize {
        self.filters.matrices.layout.shape[3]
    }
}

impl Stage for Products {
    fn cycles(&self) -> usize {
        let ([from, to], rows) = ([0, 1].map(|dim| self.filters.planes.layout.shape[dim]), self.tiles.layout.shape[1]);
        Winograd::POSITIONS * from * to * (rows + MAX_ROWS) / LINE
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let ([from, to], width) = ([0, 1].map(|dim| self.filters.planes.layout.shape[dim]), self.width());
        let (scratch, set) = (scratch.start(), context.instruction_set);
        let block = scratch.wrapping_add(TAPS * LINE);
        for channels in pieces(part(to, width, task.index, task.count), width) {
            for depth in pieces(0..from, DEPTH) {
                let (rows, matrices) = (depth.clone(), block.wrapping_sub(depth.start * width));
                let own = Share { stage: &self.filters, context, rows, channels: channels.clone(), matrices, scratch };
                set.dispatch(Filters::<rules::Filter>(own, PhantomData));
                set.dispatch(Multiply { stage: self, context, depth, channels: channels.clone(), block });
            }
        }
    }
}

/// Takes the products of some channels further along k, by the block that has just been transformed.
struct Multiply<'a> {
    stage: &'a Products,
    context: &'a Context<'a>,
    depth: Range<usize>,
    channels: Range<usize>,
    block: *const f32,
}

impl Vectorized for Multiply<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Self { stage: stage @ Products { filters, tiles, products }, context, depth, channels, block } = self;
        let element = |view: &View, position: usize, row: usize, column: usize| {
            let strides = &view.layout.strides;
            context.start::<f32>(view).wrapping_add(position * strides[0] + row * strides[1] + column)
        };
        for position in 0..Winograd::POSITIONS {
            let matrix = block.wrapping_add(position * filters.matrices.layout.strides[0]);
            for rows in strips(0..tiles.layout.shape[1]) {
                let starts: [_; MAX_ROWS] =
                    std::array::from_fn(|row| element(tiles, position, rows.start + row, depth.start).cast_const());
                let strip = Strip {
                    rows: &starts[..rows.len()],
                    steps: &STEPS[..depth.len()],
                    b: Panels::in_rows::<S>(matrix, stage.width() as isize),
                    vectors: channels.len().next_multiple_of(LINE) / S::F32_LANES,
                    result: element(products, position, rows.start, channels.start),
                    result_stride: products.layout.strides[1],
                    earlier: if depth.start == 0 { Earlier::Nothing } else { Earlier::Resumed },
                    upcoming: None,
                    later_rows: None,
                    streams: Streams::default(),
                };
                // SAFETY: the rows are within the tiles, the block and the products have whole lines of columns, and
                // these columns of the products are this task's own.
                unsafe { strip.multiply(simd) };
            }
        }
    }
}
