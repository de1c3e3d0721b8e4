//! Products with quantised or 16-bit weights that are read in place.
//!
//! A lane holds one output throughout, so no sum crosses lanes, and a vector of any width gives the same bits. Each
//! row of the weights is contiguous in memory, so 16 bytes of several rows are loaded and transposed in registers.

mod activations;
mod decode;
mod dequantize;
mod halves;
mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
mod outputs;
mod quantized;
mod tile;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use talario_core::DType;
use talario_core::kernel::{Linear, Weights};
use talario_core::plan::Step;

use super::pointwise::{Pointwise, Runs};
use super::{Context, Scratch, Stage, Task, part};
pub(super) use dequantize::Dequantize;
pub(crate) use halves::FEW_ROWS;
pub(super) use halves::Widening;
use lanes::{Lanes, OnLanes};

/// Tasks start on a multiple of this many columns, which is whole vectors and whole cache lines.
const GRANULE: usize = 32;

/// The most rows that go past the weights at once. Unpacking those is then a few percent of the work.
const MAX_ROWS: usize = 128;

/// A share this long, about a third of a millisecond, is split, so that a thread that is held up can be covered for.
const LONG_TASK_CYCLES: usize = 1_000_000;

/// The epilogue runs when about this many outputs are finished, while they are in L2.
const FINISHED: usize = 16 * 1024;

pub(super) struct LinearStage {
    weights: Weights,
    problem: Linear,
    epilogue: Option<Pointwise>,
}

impl LinearStage {
    pub fn new(weights: Weights, step: &Step) -> Self {
        Self { weights, problem: Linear::of(step), epilogue: step.epilogue.as_deref().map(Pointwise::new) }
    }

    /// How many blocks the output is cut into, down and across. A cut across repeats the rounding of the input, and a
    /// cut down the reading of the weights.
    fn grid(&self, threads: usize) -> [usize; 2] {
        let [m, n, _] = self.problem.sizes;
        let down = m.div_ceil(MAX_ROWS);
        // Short shares are not cut further, since each task starts by waiting for memory.
        let is_long = threads > 1 && m <= FEW_ROWS && self.cycles() / threads > LONG_TASK_CYCLES;
        let threads = if is_long { 4 * threads } else { threads };
        let shares_evenly = |across: usize| (down * across).is_multiple_of(threads) || down * across >= 4 * threads;
        let most = n.div_ceil(GRANULE);
        [down, (1..most).find(|&across| shares_evenly(across)).unwrap_or(most)]
    }
}

impl Stage for LinearStage {
    fn cycles(&self) -> usize {
        let [m, n, k] = self.problem.sizes;
        let per_cycle = if self.weights == Weights::Halves { 16 } else { 32 };
        // Reading a weight from memory takes as long as multiplying by several rows.
        ((m + 6) * n).saturating_mul(k) / per_cycle + self.epilogue.as_ref().map_or(0, Stage::cycles)
    }

    fn tasks(&self, threads: usize) -> usize {
        self.grid(threads).iter().product()
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let ([m, n, _], [down, across]) = (self.problem.sizes, self.grid(task.threads));
        let block = Block {
            stage: self,
            context,
            input: context.start(&self.problem.input),
            weight: context.start(&self.problem.weight),
            bias: self.problem.bias.map(|bias| context.start::<f32>(&bias).cast_const()),
            output: context.start(&self.problem.output),
            rows: part(m, tile::ROWS, task.index / across, down),
            columns: part(n, GRANULE, task.index % across, across),
            scratch: scratch.start().cast(),
            registers: scratch.registers(),
        };
        if !block.rows.is_empty() && !block.columns.is_empty() {
            // SAFETY: the caller vouches for the operands, and no other task has this block.
            unsafe { lanes::dispatch(context.instruction_set, &block) };
        }
    }
}

/// One task's part of the output. The pointers are to the first elements of whole operands.
struct Block<'a> {
    stage: &'a LinearStage,
    context: &'a Context<'a>,
    input: *const f32,
    weight: *const u8,
    bias: Option<*const f32>,
    output: *mut f32,
    rows: Range<usize>,
    columns: Range<usize>,
    scratch: *mut u8,
    registers: *mut f32,
}

impl OnLanes for &Block<'_> {
    unsafe fn run<L: Lanes>(self, lanes: L) {
        // SAFETY: the same contract.
        unsafe {
            match (self.stage.weights, self.stage.problem.weight.dtype) {
                (Weights::Blocks(format), _) => decode::for_format!(format, quantized::multiply::<L>(lanes, self)),
                (Weights::Halves, DType::Float16) => halves::multiply::<L, false>(lanes, self),
                (Weights::Halves, _) => halves::multiply::<L, true>(lanes, self),
            }
        }
    }
}

impl Block<'_> {
    /// The columns, in as many as are finished together.
    fn bands(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        super::pieces(self.columns.clone(), (FINISHED / self.rows.len()).next_multiple_of(GRANULE))
    }

    /// Runs the epilogue on these columns.
    ///
    /// # Safety
    /// They are this block's, and are finished.
    unsafe fn finish(&self, columns: Range<usize>) {
        let Some(epilogue) = &self.stage.epilogue else { return };
        let n = self.stage.problem.sizes[1];
        let (start, count) = (self.rows.start * n + columns.start, self.rows.len());
        let runs = match columns.len() == n {
            true => (start..start + count * n).into(),
            false => Runs { first: start..start + columns.len(), count, pitch: n },
        };
        // SAFETY: the same contract.
        unsafe { epilogue.compute(runs, None, self.context, self.registers) };
    }

    /// The weights of a vector of columns, from this many bytes into each.
    #[inline(always)]
    fn weights<L: Lanes>(&self, column: usize, offset: usize) -> lanes::Rows {
        let Linear { pitch, sizes: [_, n, _], .. } = self.stage.problem;
        lanes::Rows::new::<L>(self.weight.wrapping_add(offset), pitch, column..n)
    }
}
