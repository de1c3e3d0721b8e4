//! Pointwise programs, interpreted a block of elements at a time so that intermediate values stay in L1.

mod chain;
mod copying;
mod interpreter;
mod schedule;
mod transfer;
mod truth_table;
mod values;

use std::ops::{Range, RangeInclusive};

use talario_core::Shape;
use talario_core::kernel::{Kernel, LONGEST_ROW, MAX_INSTRUCTIONS};
use talario_core::plan::{Step, View};

use super::lanes::MAX_LANES;
use super::strided::inner_stride;
use super::{Context, Scratch, Stage, Task, part};
use interpreter::Interpreter;
use schedule::Schedule;

/// The fewest elements in a block, and the most in a register. A long one hides the dispatch, and a short one stays in L1.
const BLOCK: RangeInclusive<usize> = 512..=2 * LONGEST_ROW;

/// A program with few values joins up to this many registers into one, for longer blocks.
const JOINED_REGISTERS: usize = 8;

/// The floats of all blocks that are in use at once, with those of the operands: three quarters of a small L1.
const CACHED_FLOATS: usize = 6 << 10;

/// Along rows this long, a block is made of rows. An operand is then used where it lies, or is one number for each.
const LONG_ROW: usize = 48;

/// A register holds a block of either class. Its size is not a multiple of 4 KiB, or all would share L1 sets.
const REGISTER_FLOATS: usize = 2 * *BLOCK.end() + 37 * MAX_LANES;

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
    /// An operand that is one number along each of the rows below has that dimension left out.
    inputs: Vec<View>,
    outputs: Vec<View>,
    scalars: Vec<usize>,
    kernel: Kernel,
    shape: Shape,
    cycles: usize,
    /// The most elements in a block.
    capacity: usize,
    register_floats: usize,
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
        let is_rows = step.kernel == Kernel::Rows;
        let row = shape.last().copied().filter(|&row| is_rows || row >= LONG_ROW && shape.len() > 1);
        let schedule = Schedule::new(step, row.is_some());
        let registers = schedule.homes.iter().fold(1, |count, home| count.max(home.register + 1));
        let joined = (MAX_INSTRUCTIONS / registers).min(JOINED_REGISTERS);
        let cached = CACHED_FLOATS / (schedule.busy_registers + schedule.placed.len()).max(2) / 128 * 128;
        let wanted = if schedule.is_one_pass() { usize::MAX } else { cached };
        let capacity = wanted.clamp(*BLOCK.start(), joined * BLOCK.end()).max(row.filter(|_| is_rows).unwrap_or(0));
        let cycles = shape.numel() * step.code.iter().map(|line| schedule::cycles(line.op)).sum::<usize>() / 8;
        let narrowed = |view: &View| match row.is_some() && inner_stride(&view.layout) == 0 {
            true => View { layout: view.layout.pick(0..shape.len() - 1), ..*view },
            false => *view,
        };
        let [inputs, outputs] = [&step.inputs, &step.outputs].map(|views| views.iter().map(narrowed).collect());
        Self {
            schedule,
            inputs,
            outputs,
            scalars: step.scalars.clone(),
            kernel: step.kernel,
            shape,
            cycles,
            capacity,
            register_floats: capacity.div_ceil(*BLOCK.end()) * REGISTER_FLOATS,
            row,
        }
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
            let granule = self.row.filter(|_| self.kernel == Kernel::Rows).unwrap_or(*BLOCK.start());
            // SAFETY: the same contract, and the tasks' parts are apart.
            unsafe {
                self.compute(
                    part(self.shape.numel(), granule, task.index, task.count).into(),
                    None,
                    context,
                    scratch.registers(),
                )
            };
        }
    }
}
