//! Pointwise programs, interpreted a block of elements at a time so that intermediate values stay in L1.

mod interpreter;

use std::ops::Range;

use talario_core::DType;
use talario_core::kernel::{Instruction, Kernel, LONGEST_ROW, MAX_INSTRUCTIONS, Op};
use talario_core::math::WordOp;
use talario_core::plan::{Step, View};

use super::lanes::MAX_LANES;
use super::{Context, Scratch, Stage, Task, part, strided};
use interpreter::Interpreter;

/// Long enough to hide the dispatch, and short enough for a dozen live values to fit in 32 KiB.
const BLOCK: usize = 512;

/// Along rows this long, blocks end with the row. An operand is then used where it lies, or is one number.
const LONG_ROW: usize = 96;

/// A register holds a row of either class. Its size is not a multiple of 4 KiB, or all would share L1 sets.
const REGISTER_FLOATS: usize = 2 * LONGEST_ROW + 37 * MAX_LANES;

/// With fewer elements than this, the operands are likely to be in L2 already.
const UNCACHED: usize = 1 << 16;

pub(super) const REGISTER_FILE_FLOATS: usize = MAX_INSTRUCTIONS * REGISTER_FLOATS;

pub(super) struct Pointwise {
    lines: Vec<Line>,
    inputs: Vec<View>,
    outputs: Vec<View>,
    scalars: Vec<usize>,
    kernel: Kernel,
    len: usize,
    /// The length of the rows that blocks stay within, if they do.
    row: Option<usize>,
}

/// An instruction, and where its value goes.
struct Line {
    instruction: Instruction,
    register: usize,
    shortcut: Shortcut,
    /// The operand whose next block is fetched while this is computed. Otherwise memory and arithmetic take turns.
    fetches: Option<View>,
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

/// A way to skip a copy through a register. It applies to blocks of whole vectors.
#[derive(Clone, Copy, PartialEq)]
enum Shortcut {
    None,
    /// A load whose input is used where it lies.
    Borrow,
    /// A value that is computed straight into this output.
    Into(usize),
}

impl Pointwise {
    pub fn new(step: &Step) -> Self {
        let shape = step.outputs[0].layout.shape;
        let row =
            shape.last().copied().filter(|&row| row >= LONG_ROW || shape.len() == 1 || step.kernel == Kernel::Rows);
        // Whether a block in memory looks like a register's.
        let is_plain = |view: &View| {
            matches!(view.dtype, DType::Float32 | DType::Int64)
                && if row.is_some() { strided::inner_stride(&view.layout) == 1 } else { view.layout.is_contiguous() }
        };
        let mut last_use: Vec<usize> = (0..step.code.len()).collect();
        for (at, instruction) in step.code.iter().enumerate() {
            instruction.values().iter().for_each(|&value| last_use[value as usize] = at);
        }

        let mut busy_until: Vec<usize> = Vec::new();
        let mut lines: Vec<Line> = Vec::with_capacity(step.code.len());
        for (at, &instruction) in step.code.iter().enumerate() {
            // A scalar is written once per task, so it cannot share a register with an earlier value.
            let is_scalar = matches!(instruction.op, Op::Scalar(_));
            let register = busy_until.iter().position(|&until| until < at && !is_scalar).unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(register + 1), 0);
            busy_until[register] = if is_scalar { usize::MAX } else { last_use[at] };
            lines.push(Line { instruction, register, shortcut: Shortcut::None, fetches: None });

            let [first, second, _] = instruction.args.map(usize::from);
            match instruction.op {
                Op::Load if is_plain(&step.inputs[first]) => lines[at].shortcut = Shortcut::Borrow,
                Op::Store => {
                    let output = &step.outputs[second];
                    let is_input = |line: &Line| {
                        line.instruction.op == Op::Load
                            && step.inputs[usize::from(line.instruction.args[0])].slot == output.slot
                    };
                    let is_spent = lines.iter().zip(&last_use).all(|(line, &used)| !is_input(line) || used <= first);
                    match lines[first].instruction.op {
                        Op::Word(_) | Op::Int(_) if is_plain(output) && is_spent => {
                            lines[first].shortcut = Shortcut::Into(second)
                        }
                        // An earlier store may have overwritten the input by now.
                        Op::Load
                            if step
                                .outputs
                                .iter()
                                .any(|view| step.inputs.iter().any(|input| input.slot == view.slot)) =>
                        {
                            lines[first].shortcut = Shortcut::None;
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        if shape.numel() >= UNCACHED {
            let is_streamed =
                |view: &&View| view.dtype == DType::Float32 && is_plain(view) && !view.layout.repeats_elements();
            let outputs =
                step.outputs.iter().filter(|output| step.inputs.iter().all(|input| input.slot != output.slot));
            let mut slowest: Vec<_> =
                lines.iter_mut().filter(|line| matches!(line.instruction.op, Op::Word(_))).collect();
            slowest.sort_by_key(|line| std::cmp::Reverse(line.cycles()));
            for (line, view) in slowest.into_iter().zip(step.inputs.iter().chain(outputs).filter(is_streamed)) {
                line.fetches = Some(*view);
            }
        }
        let (inputs, outputs, scalars) = (step.inputs.clone(), step.outputs.clone(), step.scalars.clone());
        Self { lines, inputs, outputs, scalars, kernel: step.kernel, len: shape.numel(), row }
    }

    /// Runs the program on some elements. With `target`, its one float32 output goes there instead, each run filled up
    /// to a multiple of [`MAX_LANES`].
    ///
    /// # Safety
    /// The context's bindings are valid for the step, the elements are the caller's own, and `target` has room.
    pub unsafe fn compute(&self, runs: Runs, target: Option<*mut f32>, context: &Context<'_>, registers: *mut f32) {
        context.instruction_set.dispatch(Interpreter { program: self, context, registers, runs, target });
    }
}

impl Line {
    /// Roughly, for eight elements.
    fn cycles(&self) -> usize {
        match self.instruction.op {
            Op::Scalar(_) => 0,
            Op::Word(WordOp::Div | WordOp::Sqrt) => 6,
            Op::Word(WordOp::Exp | WordOp::Expm1 | WordOp::Log | WordOp::Log1p | WordOp::Tanh | WordOp::Erf) => 16,
            Op::Word(WordOp::Pow | WordOp::RandomBits | WordOp::Sin | WordOp::Cos) => 48,
            Op::Int(_) => 8,
            _ => 2,
        }
    }
}

impl Stage for Pointwise {
    fn cycles(&self) -> usize {
        self.len * self.lines.iter().map(Line::cycles).sum::<usize>() / 8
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
