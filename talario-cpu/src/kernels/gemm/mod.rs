//! Matmul and convolution, as one register-tiled GEMM.
//!
//! A task computes one block of the result. It packs its part of B into panels that stay in L2, unless too few rows
//! use it, and runs strips of A's rows past them. A B that is packed already may instead be fetched a panel ahead.
//! A is read where it lies, through a table of offsets along k, so a convolution needs no im2col: its image is A, its
//! filters are B, and the tables make the window slide.

mod depthwise;
mod epilogue;
mod packing;
mod padding;
mod task;
mod tiny;

use std::ops::Range;

use talario_core::DType;
use talario_core::kernel::{CHAIN, Contraction, Matrix};
use talario_core::plan::{Step, View};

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
const PACKED_FLOATS: usize = (MAX_DEPTH + 1) * MAX_WIDTH;

/// The widest block at full depth, in panels. With AVX2 that is 256 KiB, half of the L2 that such processors have.
const DEEP_PANELS: usize = 8;

/// The most floats, and rows, in a block that is accumulated in scratch memory and then copied out.
const STAGED_FLOATS: usize = 32 * 1024;
const MAX_STAGED_ROWS: usize = 768;
const STAGED_WIDTH: usize = 64;

/// A share this long, about half a millisecond, is split in two, so that a thread that is held up can be covered for.
/// That takes this many results too, or the halves would spend too long packing.
const LONG_TASK_CYCLES: usize = 1_500_000;
const LARGE_BLOCK: usize = 32 * 1024;

/// At about this many rows, reading A for each panel of a weight costs what fetching the panels ahead saves.
const FEW_ROWS: usize = 96;

/// An A and a C with no more floats than this may well be in L2 already.
const CACHED_FLOATS: usize = 1 << 16;

/// With this many rows, packing B is a few percent of a block's time.
const TALL_BLOCK: usize = 256;

/// The strips of a transposed A that are packed at once. They take up three whole cache lines of each column.
const PACKED_STRIPS: usize = 8;

pub(super) const SCRATCH_FLOATS: usize = PACKED_FLOATS + STAGED_FLOATS + PACKED_STRIPS * packing::STRIP_FLOATS;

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
    let is_streamed = |view: &&View| view.dtype == DType::Float32 && view.layout.strides == [1];
    let streams = epilogue.iter().flat_map(|step| step.views()).filter(is_streamed);
    let streams = streams.filter(|view| view.slot != problem.c.view.slot).copied().collect();
    let (epilogue, padded_origin) = (epilogue.map(Pointwise::new), padded.as_ref().map(PaddedImage::origin));
    let in_place = problem.c.columns.uniform_stride() == Some(1)
        && problem.c.rows.uniform_stride().is_some()
        && (problem.c.columns.count().is_multiple_of(lanes) || problem.c.columns.count() > panel_width);
    let product: Box<dyn Stage> = match padded_origin {
        Some(padded_origin) if is_depthwise => Box::new(Depthwise { problem, epilogue, padded_origin, lanes }),
        _ if problem.b.view.dtype == DType::Float32 && tiny::pays(&problem, lanes) => {
            Box::new(Tiny { problem, epilogue, lanes })
        }
        _ => Box::new(Gemm {
            sizes: problem.sizes(),
            chunks: problem.chunks(),
            problem,
            epilogue,
            streams,
            padded_origin,
            lanes,
            panel_width,
            in_place,
        }),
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
    sizes: [usize; 3],
    chunks: usize,
    epilogue: Option<Pointwise>,
    /// The epilogue's other operands, which are laid out like C.
    streams: Vec<View>,
    /// If A is a padded copy in the plan's scratch memory, the offset of its first element.
    padded_origin: Option<isize>,
    lanes: usize,
    panel_width: usize,
    /// Whether tiles are stored straight to C, but for a last one that ends within a vector.
    in_place: bool,
}

impl Gemm {
    /// Whether all strips go past one panel of B before any goes on to the next, which is fetched meanwhile. Otherwise
    /// the first strip waits for memory, and memory for all the others. A is then read again for each panel, which
    /// costs little if it has a few contiguous rows or is an image.
    fn goes_by_panels(&self) -> bool {
        let Contraction { a, packed, window, .. } = &self.problem;
        *packed && (window.is_some() || self.sizes[0] <= FEW_ROWS && a.columns.strides[2] == 1)
    }

    /// The independent products: each matrix of the batch, for each chunk of k.
    fn products(&self) -> usize {
        self.problem.c.batch.count() * self.chunks
    }

    /// Whether a thread takes the same block of every product. A batch with a packed B is that of Winograd's
    /// convolution, whose transforms give each thread a part of all its matrices.
    fn is_interleaved(&self) -> bool {
        self.problem.packed && self.problem.c.batch.count() > 1
    }

    /// How many blocks each product is cut into, down and across.
    fn grid(&self, threads: usize) -> [usize; 2] {
        let ([m, n, _], panel) = (self.sizes, self.panel_width);
        let (strips, panels) = (m.div_ceil(MAX_ROWS), n.div_ceil(panel));
        let widest = if self.problem.chunk > MAX_DEPTH / 2 { MAX_WIDTH.min(DEEP_PANELS * panel) } else { MAX_WIDTH };
        // B is packed again for each staged block, so those are narrow and tall.
        let widest = if self.in_place { widest } else { STAGED_WIDTH.max(2 * panel) };
        let (mut down, mut across) = (1, if self.goes_by_panels() { 1 } else { n.div_ceil(widest) });
        if !self.in_place {
            let staged_panels = if self.goes_by_panels() { 1 } else { panels.div_ceil(across) };
            let rows = (STAGED_FLOATS / (staged_panels * panel)).min(MAX_STAGED_ROWS);
            down = strips.div_ceil(rows / MAX_ROWS);
        }
        if self.is_interleaved() {
            // Each block reads the whole of one factor, which pays only for several strips.
            return match m > n {
                true => [down.max(threads.min(strips.div_ceil(PACKED_STRIPS))), across],
                false => [down, across.max(threads.min(panels))],
            };
        }
        if m >= n {
            // The kernels before and after this one share out the rows, which then stay with their thread.
            down = down.max((threads / self.products()).min(m / TALL_BLOCK));
        }
        // Cut until the tasks share out evenly, or are so many that it hardly matters. A cut down repeats the
        // packing of B and a cut across only the reading of A, so blocks are kept tall.
        let is_long = self.cycles() / threads > LONG_TASK_CYCLES && self.products() * m * n / threads > LARGE_BLOCK;
        let least = if threads > 1 && is_long { 2 * threads } else { threads };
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
        let [m, n, k] = self.sizes;
        // Two FMAs a cycle, and packing costs about as much as a strip of rows.
        (self.problem.c.batch.count() * (m + MAX_ROWS) * n.div_ceil(self.lanes)).saturating_mul(k) / 2
            + self.epilogue.as_ref().map_or(0, Stage::cycles)
    }

    fn tasks(&self, threads: usize) -> usize {
        let [down, across] = self.grid(threads);
        // Small blocks are taken several at a time, so that each is fetched during the one before.
        let most = if down * across == 1 || self.is_interleaved() { 6 * threads } else { usize::MAX };
        if threads == 1 { 1 } else { most.min(self.products() * down * across) }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let grid = self.grid(task.threads);
        let mut parts =
            task.share(self.products() * grid[0] * grid[1]).map(|number| self.part(number, grid)).peekable();
        while let Some(part) = parts.next() {
            // SAFETY: the same contract.
            unsafe { self.run_part(&part, parts.peek(), context, scratch) };
        }
    }
}

/// One block of one matrix of the result, over one chunk of k.
struct Part {
    matrix: usize,
    chunk: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Gemm {
    fn part(&self, number: usize, [down, across]: [usize; 2]) -> Part {
        let ([m, n, _], chunks, products) = (self.sizes, self.chunks, self.products());
        let (product, block) = match self.is_interleaved() {
            true => (number % products, number / products),
            false => (number / (down * across), number % (down * across)),
        };
        Part {
            matrix: product / chunks,
            chunk: product % chunks,
            rows: part(m, MAX_ROWS, block / across, down),
            columns: part(n, self.panel_width, block % across, across),
        }
    }

    /// # Safety
    /// As for [`Stage::run`], and no other task has this part.
    unsafe fn run_part(&self, part: &Part, next: Option<&Part>, context: &Context<'_>, scratch: &mut Scratch) {
        let (problem, [m, n, k], &Part { matrix, chunk, .. }) = (&self.problem, self.sizes, part);
        let first =
            |operand: &Matrix| context.start::<f32>(&operand.view).wrapping_offset(operand.batch.offset(matrix));
        let in_padded =
            |origin| (context.bindings.scratch as *mut f32).wrapping_offset(origin + problem.a.batch.offset(matrix));
        let from_c = |view: &View| context.start::<f32>(view) as isize - context.start::<f32>(&problem.c.view) as isize;
        let streams = std::array::from_fn(|at| self.streams.get(at).filter(|_| self.in_place).map(from_c));
        let panel = |part: &Part, column: usize| {
            let Matrix { view, batch, rows, columns } = &problem.b;
            let offset = batch.offset(part.matrix) + rows.offset(part.chunk * problem.chunk) + columns.offset(column);
            context.start::<f32>(view).wrapping_byte_offset(offset * view.dtype.size() as isize).cast_const()
        };
        for columns in pieces(part.columns.clone(), if self.goes_by_panels() { self.panel_width } else { n }) {
            let next_panel = || match columns.end < part.columns.end {
                true => Some(panel(part, columns.end)),
                false => next.map(|next| panel(next, next.columns.start)),
            };
            context.instruction_set.dispatch(task::Block {
                instruction_set: context.instruction_set,
                problem,
                a: self.padded_origin.map_or_else(|| first(&problem.a), in_padded),
                b: first(&problem.b),
                c: first(&problem.c).wrapping_add(chunk * problem.chunk_stride),
                bias: problem.bias.as_ref().map_or(std::ptr::null_mut(), first),
                rows: part.rows.clone(),
                is_large: (problem.c.batch.count() * m).saturating_mul(n + k) > CACHED_FLOATS,
                streams,
                next_panel: self.goes_by_panels().then(next_panel),
                columns,
                depth: chunk * problem.chunk..((chunk + 1) * problem.chunk).min(k),
                in_place: self.in_place,
                scratch: scratch.start(),
                epilogue: Epilogue::of(self.epilogue.as_ref(), problem, context, scratch),
            });
        }
    }
}
