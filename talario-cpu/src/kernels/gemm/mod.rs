//! Matmul and convolution, as one register-tiled GEMM.
//!
//! A task computes one block of the result. It packs its part of B into panels that stay in L2, unless too few rows
//! use it, and runs strips of A's rows past them. A B that is packed already may instead be fetched a panel ahead.
//! A is read where it lies, through a table of offsets along k, so a convolution needs no im2col: its image is A, its
//! filters are B, and the tables make the window slide.

mod depthwise;
mod epilogue;
mod padding;
mod task;
mod tiny;

use std::ops::Range;

use talario_core::kernel::{CHAIN, Contraction};
use talario_core::plan::Step;

use super::pointwise::Pointwise;
use super::tile::{Earlier, MAX_ROWS, panel_vectors};
use super::{Context, Scratch, Stage, Task, part, pieces};
use crate::InstructionSet;
use crate::simd::{Isa, Vectorized};
use depthwise::Depthwise;
use epilogue::Epilogue;
use padding::PaddedImage;
use tiny::Tiny;

/// The most of k in one pass. Each pass loads and stores the result, and a strip of A this deep takes 12 KiB of L1.
const MAX_DEPTH: usize = 512;

const _: () = assert!(CHAIN <= MAX_DEPTH);

/// The widest block. At full depth its packed B takes 512 KiB.
const MAX_WIDTH: usize = 256;
const PACKED_FLOATS: usize = MAX_DEPTH * MAX_WIDTH;

/// The widest block at full depth, in panels. With AVX2 that is 256 KiB, half of the L2 that such processors have.
const DEEP_PANELS: usize = 8;

/// The most floats, and rows, in a block that is accumulated in scratch memory and then copied out.
const STAGED_FLOATS: usize = 32 * 1024;
const MAX_STAGED_ROWS: usize = 768;

/// A share this long, about half a millisecond, is split in two, so that a thread that is held up can be covered for.
const LONG_TASK_CYCLES: usize = 1_500_000;

/// At about this many rows, reading A for each panel of a weight costs what fetching the panels ahead saves.
const FEW_ROWS: usize = 96;

/// With this many rows, packing B is a few percent of a block's time.
const TALL_BLOCK: usize = 256;

/// The strips of a transposed A that are packed at once. They take up three whole cache lines of each column.
const PACKED_STRIPS: usize = 8;

pub(super) const SCRATCH_FLOATS: usize = PACKED_FLOATS + STAGED_FLOATS + PACKED_STRIPS * MAX_DEPTH * MAX_ROWS;

pub(super) fn stages(
    mut problem: Contraction,
    epilogue: Option<&Step>,
    instruction_set: InstructionSet,
) -> Vec<Box<dyn Stage>> {
    let [lanes, panel_width] = instruction_set.dispatch(Widths);
    let (is_depthwise, mut padded) = (depthwise::pays(&problem, lanes), None);
    if let Some(window) = problem.window {
        let (image, needed) = padding::lay_out(problem.b, window, if is_depthwise { lanes } else { 1 });
        padded = needed;
        // Each product commutes, so computing the transposed result gives the same bits.
        (problem.a, problem.b) = (image.transposed(), problem.a.transposed());
        (problem.c, problem.bias) = (problem.c.transposed(), problem.bias.map(|bias| bias.transposed()));
    }
    let (epilogue, padded_origin) = (epilogue.map(Pointwise::new), padded.as_ref().map(PaddedImage::origin));
    let in_place = problem.c.columns.uniform_stride() == Some(1)
        && problem.c.rows.uniform_stride().is_some()
        && problem.c.columns.count().is_multiple_of(lanes);
    let product: Box<dyn Stage> = match padded_origin {
        Some(padded_origin) if is_depthwise => Box::new(Depthwise { problem, epilogue, padded_origin, lanes }),
        _ if tiny::pays(&problem, lanes) => Box::new(Tiny { problem, epilogue, lanes }),
        _ => Box::new(Gemm { problem, epilogue, padded_origin, lanes, panel_width, in_place }),
    };
    padded.map(|padded| Box::new(padded) as _).into_iter().chain([product]).collect()
}

/// The passes over one chunk of k: a chain each if it has several, and otherwise even parts of its one chain.
#[inline(always)]
fn passes(problem: &Contraction, chunk: Range<usize>) -> impl Iterator<Item = (Range<usize>, Earlier)> + use<> {
    let (depth, later) = match problem.is_chained() {
        true => (problem.chain, Earlier::AddedTo),
        false => (chunk.len().div_ceil(chunk.len().div_ceil(MAX_DEPTH)), Earlier::Resumed),
    };
    pieces(chunk, depth).zip(std::iter::once(Earlier::Nothing).chain(std::iter::repeat(later)))
}

pub(crate) fn panel_width(instruction_set: InstructionSet) -> usize {
    instruction_set.dispatch(Widths)[1]
}

/// The floats in a vector, and across a panel.
struct Widths;

impl Vectorized for Widths {
    type Output = [usize; 2];

    fn run<S: Isa>(self, _: S) -> [usize; 2] {
        [S::F32_LANES, panel_vectors::<S>() * S::F32_LANES]
    }
}

struct Gemm {
    problem: Contraction,
    epilogue: Option<Pointwise>,
    /// If A is a padded copy in the plan's scratch memory, the offset of its first element.
    padded_origin: Option<isize>,
    lanes: usize,
    panel_width: usize,
    /// Whether tiles can be stored straight to C.
    in_place: bool,
}

impl Gemm {
    /// Whether all strips go past one panel of B before any goes on to the next, which is fetched meanwhile. Otherwise
    /// the first strip waits for memory, and memory for all the others. A is then read again for each panel, which
    /// costs little if it has few rows or is an image.
    fn goes_by_panels(&self) -> bool {
        self.problem.packed && (self.problem.window.is_some() || self.problem.a.rows.count() <= FEW_ROWS)
    }

    /// The independent products: each matrix of the batch, for each chunk of k.
    fn products(&self) -> usize {
        self.problem.c.batch.count() * self.problem.chunks()
    }

    /// How many blocks each product is cut into, down and across.
    fn grid(&self, threads: usize) -> [usize; 2] {
        let ([m, n, _], panel) = (self.problem.sizes(), self.panel_width);
        let (strips, panels) = (m.div_ceil(MAX_ROWS), n.div_ceil(panel));
        let widest = if self.problem.chunk > MAX_DEPTH / 2 { MAX_WIDTH.min(DEEP_PANELS * panel) } else { MAX_WIDTH };
        let (mut down, mut across) = (1, if self.goes_by_panels() { 1 } else { n.div_ceil(widest) });
        if !self.in_place {
            let staged_panels = if self.goes_by_panels() { 1 } else { panels.div_ceil(across) };
            let rows = (STAGED_FLOATS / (staged_panels * panel)).min(MAX_STAGED_ROWS);
            down = strips.div_ceil(rows / MAX_ROWS);
        }
        if m >= n {
            // The kernels before and after this one share out the rows, which then stay with their thread.
            down = down.max((threads / self.products()).min(m / TALL_BLOCK));
        }
        // Cut until the tasks share out evenly, or are so many that it hardly matters. A cut down repeats the
        // packing of B and a cut across only the reading of A, so blocks are kept tall.
        let least = if threads > 1 && self.cycles() / threads > LONG_TASK_CYCLES { 2 * threads } else { threads };
        let uneven = |tasks: usize| tasks < least || (!tasks.is_multiple_of(threads) && tasks < 4 * threads);
        while uneven(self.products() * down * across) {
            if across < panels && (down == strips || 4 * n / across >= m / down) {
                across += 1;
            } else if down < strips {
                down += 1;
            } else {
                break;
            }
        }
        [down, across]
    }
}

impl Stage for Gemm {
    fn cycles(&self) -> usize {
        let [m, n, k] = self.problem.sizes();
        // Two FMAs a cycle, and packing costs about as much as a strip of rows.
        (self.problem.c.batch.count() * (m + MAX_ROWS) * n.div_ceil(self.lanes)).saturating_mul(k) / 2
            + self.epilogue.as_ref().map_or(0, Stage::cycles)
    }

    fn tasks(&self, threads: usize) -> usize {
        let grid = self.grid(threads);
        // Whole products are taken several at a time, so that each is fetched during the one before.
        if grid == [1, 1] { self.products().min(6 * threads) } else { self.products() * grid[0] * grid[1] }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let grid = if task.count <= self.products() { [1, 1] } else { self.grid(task.threads) };
        let blocks = task.share(self.products() * grid[0] * grid[1]);
        for block in blocks.clone() {
            // SAFETY: the same contract.
            unsafe { self.run_block(block, block + 1 < blocks.end, grid, context, scratch) };
        }
    }
}

impl Gemm {
    /// # Safety
    /// As for [`Stage::run`], and no other task has this block.
    unsafe fn run_block(
        &self,
        number: usize,
        has_next: bool,
        [down, across]: [usize; 2],
        context: &Context<'_>,
        scratch: &mut Scratch,
    ) {
        let (problem, [m, n, k], chunks) = (&self.problem, self.problem.sizes(), self.problem.chunks());
        let (product, block) = (number / (down * across), number % (down * across));
        let (matrix, chunk) = (product / chunks, product % chunks);

        let first = |operand: &talario_core::kernel::Matrix| {
            context.start::<f32>(&operand.view).wrapping_offset(operand.batch.offset(matrix))
        };
        let in_padded =
            |origin| (context.bindings.scratch as *mut f32).wrapping_offset(origin + problem.a.batch.offset(matrix));
        let all_columns = part(n, self.panel_width, block % across, across);
        for columns in pieces(all_columns.clone(), if self.goes_by_panels() { self.panel_width } else { n }) {
            context.instruction_set.dispatch(task::Block {
                problem,
                a: self.padded_origin.map_or_else(|| first(&problem.a), in_padded),
                b: first(&problem.b),
                c: first(&problem.c).wrapping_add(chunk * problem.chunk_stride),
                bias: problem.bias.as_ref().map_or(std::ptr::null_mut(), first),
                rows: part(m, MAX_ROWS, block / across, down),
                has_next_panel: self.goes_by_panels().then_some(has_next || columns.end < all_columns.end),
                columns,
                depth: chunk * problem.chunk..((chunk + 1) * problem.chunk).min(k),
                in_place: self.in_place,
                scratch: scratch.start(),
                epilogue: Epilogue::of(self.epilogue.as_ref(), problem, context, scratch),
            });
        }
    }
}
