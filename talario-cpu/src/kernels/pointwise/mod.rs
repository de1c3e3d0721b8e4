//! Pointwise programs, interpreted a block of elements at a time so that intermediate values stay in L1.

mod chain;
mod copying;
mod interpreter;
mod schedule;
mod truth_table;

use std::ops::Range;

use talario_core::kernel::{Kernel, LONGEST_ROW, MAX_INSTRUCTIONS};
use talario_core::plan::{Step, View};

use super::lanes::MAX_LANES;
use super::{Context, Scratch, Stage, Task, part};
use interpreter::Interpreter;
use schedule::Schedule;

/// Long enough to hide the dispatch, and short enough for a dozen live values to fit in 32 KiB.
const BLOCK: usize = 512;

/// A program that goes through no more registers than this has blocks as long as they hold.
const FEW_REGISTERS: usize = 3;

/// Along rows this long, blocks end with the row. An operand is then used where it lies, or is one number.
const LONG_ROW: usize = 96;

/// A register holds a row of either class. Its size is not a multiple of 4 KiB, or all would share L1 sets.
const REGISTER_FLOATS: usize = 2 * LONGEST_ROW + 37 * MAX_LANES;

pub(super) const REGISTER_FILE_FLOATS: usize = MAX_INSTRUCTIONS * REGISTER_FLOATS;

/// The stage for a program that runs alone. Copies and logic on masks have quicker ways than the interpreter.
pub(super) fn stage(step: &Step) -> Box<dyn Stage> {
    if step.kernel == (Kernel::Pointwise { guarded: false }) {
        if let Some(copying) = copying::Copying::of(step) {
            return Box::new(copying);
        }
        if let Some(table) = truth_table::TruthTable::of(step) {
            return Box::new(table);
        }
    }
    Box::new(Pointwise::new(step))
}

pub(super) struct Pointwise {
    schedule: Schedule,
    inputs: Vec<View>,
    outputs: Vec<View>,
    scalars: Vec<usize>,
    kernel: Kernel,
    len: usize,
    cycles: usize,
    /// The most elements in a block.
    block: usize,
    /// The length of the rows that blocks stay within, if they do.
    row: Option<usize>,
}

/// Some of a program's elements: `count` runs like the first, whose starts are `pitch` apart.
#[derive(Clone)]
pub(super) struct Runs {
    pub first: Range<usize>,
    pub count: usize,
    pub pitch: usize,
}

impl From<Range<usize>> for Runs {
    fn from(first: Range<usize>) -> Self {
        Self { pitch: first.len(), first, count: 1 }
    }
}

impl Pointwise {
    pub fn new(step: &Step) -> Self {
        let shape = step.outputs[0].layout.shape;
        let row =
            shape.last().copied().filter(|&row| row >= LONG_ROW || shape.len() == 1 || step.kernel == Kernel::Rows);
        let (schedule, len) = (Schedule::new(step, row.is_some()), shape.numel());
        let block = if schedule.busy_registers <= FEW_REGISTERS { LONGEST_ROW } else { BLOCK };
        let cycles = len * step.code.iter().map(|instruction| schedule::cycles(instruction.op)).sum::<usize>() / 8;
        let (inputs, outputs, scalars) = (step.inputs.clone(), step.outputs.clone(), step.scalars.clone());
        Self { schedule, inputs, outputs, scalars, kernel: step.kernel, len, cycles, block, row }
    }

    /// Runs the program on some elements. With `target`, its one float32 output goes there instead, each run filled up
    /// to a multiple of [`MAX_LANES`]. That many floats after the last are overwritten too.
    ///
    /// # Safety
    /// The context's bindings are valid for the step, the elements are the caller's own, and `target` has room.
    pub unsafe fn compute(&self, runs: Runs, target: Option<*mut f32>, context: &Context<'_>, registers: *mut f32) {
        context.instruction_set.dispatch(Interpreter { program: self, context, registers, runs, target });
    }
}

impl Stage for Pointwise {
    fn cycles(&self) -> usize {
        self.cycles
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        if self.kernel != (Kernel::Pointwise { guarded: true }) || !context.faults.is_pending() {
            let granule = self.row.filter(|_| self.kernel == Kernel::Rows).unwrap_or(BLOCK);
            // SAFETY: the same contract, and the tasks' parts are apart.
            unsafe {
                self.compute(part(self.len, granule, task.index, task.count).into(), None, context, scratch.registers())
            };
        }
    }
}
