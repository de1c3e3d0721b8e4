//! Pointwise programs, interpreted a block of elements at a time so that intermediate values stay in L1.

use std::convert::identity;
use std::ops::Range;

use talario_core::DType;
use talario_core::kernel::{Instruction, Kernel, LONGEST_ROW, MAX_INSTRUCTIONS, Op};
use talario_core::math::{Class, WordOp};
use talario_core::plan::{Step, View};

use super::lanes::{MAX_LANES, Source, apply_ints, apply_words, fold};
use super::{Context, Scratch, Stage, Task, part, strided};
use crate::simd::{Isa, Vectorized};

/// Long enough to hide the dispatch, and short enough for a dozen live values to fit in 32 KiB.
const BLOCK: usize = 512;

/// Along rows this long, blocks end with the row. An operand is then used where it lies, or is one number.
const LONG_ROW: usize = 96;

/// A register holds a row of either class. Its size is not a multiple of 4 KiB, or all would share L1 sets.
const REGISTER_FLOATS: usize = 2 * LONGEST_ROW + 37 * MAX_LANES;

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
            lines.push(Line { instruction, register, shortcut: Shortcut::None });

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
        let Step { inputs, outputs, scalars, kernel, .. } = step.clone();
        Self { lines, inputs, outputs, scalars, kernel, len: shape.numel(), row }
    }

    /// Runs the program on some elements. With `target`, its one float32 output goes there, from the first of them on.
    ///
    /// # Safety
    /// The context's bindings are valid for the step, the elements are the caller's own, and `target` has room.
    pub unsafe fn compute(
        &self,
        elements: Range<usize>,
        target: Option<*mut f32>,
        context: &Context<'_>,
        registers: *mut f32,
    ) {
        let target = target.map(|target| target.wrapping_sub(elements.start));
        context.instruction_set.dispatch(Interpreter { program: self, context, registers, elements, target });
    }
}

impl Stage for Pointwise {
    fn cycles(&self) -> usize {
        let per_vector = |line: &Line| match line.instruction.op {
            Op::Scalar(_) => 0,
            Op::Word(WordOp::Div | WordOp::Sqrt) => 6,
            Op::Word(WordOp::Exp | WordOp::Expm1 | WordOp::Log | WordOp::Log1p | WordOp::Tanh | WordOp::Erf) => 16,
            Op::Word(WordOp::Pow | WordOp::RandomBits | WordOp::Sin | WordOp::Cos) => 48,
            Op::Int(_) => 8,
            _ => 2,
        };
        self.len * self.lines.iter().map(per_vector).sum::<usize>() / 8
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        if self.kernel != (Kernel::Pointwise { guarded: true }) || !context.faults.is_pending() {
            let granule = self.row.filter(|_| self.kernel == Kernel::Rows).unwrap_or(BLOCK);
            // SAFETY: the same contract, and the tasks' parts are apart.
            unsafe {
                self.compute(part(self.len, granule, task.index, task.count), None, context, scratch.registers())
            };
        }
    }
}

struct Interpreter<'a> {
    program: &'a Pointwise,
    context: &'a Context<'a>,
    registers: *mut f32,
    elements: Range<usize>,
    /// Where element 0 of the output would be.
    target: Option<*mut f32>,
}

impl Vectorized for Interpreter<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let (Pointwise { lines, row, kernel, .. }, Range { mut start, end }) = (self.program, self.elements.clone());
        let mut values = [Source::NONE; MAX_INSTRUCTIONS];
        while start < end {
            let left = row.map_or(end - start, |row| (row - start % row).min(end - start));
            // A ragged end has a block of its own, so that the rest can take the shortcuts.
            let len = match kernel {
                Kernel::Rows => left,
                _ if left > BLOCK / 4 => left.min(BLOCK) / MAX_LANES * MAX_LANES,
                _ => left,
            };
            for (at, line) in lines.iter().enumerate() {
                if start == self.elements.start || !matches!(line.instruction.op, Op::Scalar(_)) {
                    // SAFETY: the block is the caller's own, and a line reads only the values of earlier lines.
                    values[at] = unsafe { self.execute(simd, line, &values, start..start + len) };
                }
            }
            start += len;
        }
    }
}

impl Interpreter<'_> {
    /// Where element `at` of a view is.
    #[inline(always)]
    fn element(&self, view: &View, at: usize) -> *mut f32 {
        let position = if self.program.row.is_some() { view.layout.position(at) } else { at };
        self.context.start::<u8>(view).wrapping_add(position * view.dtype.size()).cast()
    }

    #[inline(always)]
    fn output(&self, output: usize, at: usize) -> *mut f32 {
        self.target.map_or_else(|| self.element(&self.program.outputs[output], at), |target| target.wrapping_add(at))
    }

    /// Whether a view has one element for a whole block.
    #[inline(always)]
    fn is_uniform(&self, view: &View) -> bool {
        self.program.row.is_some() && strided::inner_stride(&view.layout) == 0
    }

    /// Runs one line on one block, and returns where its value is.
    #[inline(always)]
    unsafe fn execute<S: Isa>(
        &self,
        simd: S,
        line: &Line,
        values: &[Source; MAX_INSTRUCTIONS],
        block: Range<usize>,
    ) -> Source {
        let Pointwise { inputs, scalars, .. } = self.program;
        let [first, second, third] = line.instruction.args.map(usize::from);
        let args = [values[first], values[second], values[third]];
        let (register, is_whole) =
            (self.registers.wrapping_add(line.register * REGISTER_FLOATS), block.len().is_multiple_of(MAX_LANES));
        // What is computed from values that are the same throughout the block is too.
        let destination = |arity: usize| match line.shortcut {
            _ if args[..arity].iter().all(|arg| arg.step == 0) => (register, MAX_LANES, 0),
            Shortcut::Into(output) if is_whole => (self.output(output, block.start), block.len(), 1),
            _ => (register, block.len(), 1),
        };
        // SAFETY: a register holds a block rounded up to whole vectors, in either class, and no live value
        // shares it. An operand stands in for a register only for whole vectors.
        unsafe {
            match line.instruction.op {
                Op::Word(op) => {
                    let (start, len, step) = destination(op.arity());
                    apply_words(simd, op, args, start, len);
                    return Source { start, step };
                }
                Op::Int(op) => {
                    let (start, len, step) = destination(op.signature().0.len());
                    apply_ints(simd, op, args, start, len);
                    return Source { start, step };
                }
                Op::Fold(op) => return Source::uniform(register, fold(simd, op, args[0], block.len()).to_bits()),
                Op::Scalar(Class::Word) => {
                    return Source::uniform(register, self.context.bindings.scalars[scalars[first]] as u32);
                }
                Op::Scalar(Class::Int) => {
                    return Source::uniform(register, self.context.bindings.scalars[scalars[first]]);
                }
                Op::Load if line.shortcut == Shortcut::Borrow && is_whole => {
                    return Source::block(self.element(&inputs[first], block.start));
                }
                Op::Load if self.is_uniform(&inputs[first]) => {
                    let element = self.element(&inputs[first], block.start);
                    return match inputs[first].dtype.size() {
                        1 => Source::uniform(register, f32::from(*element.cast::<u8>())),
                        2 => Source::uniform(register, u32::from(*element.cast::<u16>())),
                        4 => Source::uniform(register, *element.cast::<u32>()),
                        _ => Source::uniform(register, *element.cast::<u64>()),
                    };
                }
                Op::Load => self.load(&inputs[first], block, register),
                Op::Index => {
                    block.enumerate().for_each(|(at, index)| register.cast::<i64>().add(at).write(index as i64))
                }
                Op::Store
                    if self.program.lines[first].shortcut == Shortcut::Into(second)
                        && is_whole
                        && args[0].step == 1 => {}
                Op::Store => self.store(args[0], second, block, register),
            }
        }
        Source::block(register)
    }

    #[inline(always)]
    unsafe fn load(&self, input: &View, block: Range<usize>, register: *mut f32) {
        let (from, layout) = (self.context.start::<u8>(input), &input.layout);
        // SAFETY: the elements are read with their own size, and a register holds a block of the widest.
        unsafe {
            match input.dtype.size() {
                1 => strided::read(from, layout, block, register, f32::from),
                2 => strided::read(from.cast::<u16>(), layout, block, register.cast(), u32::from),
                4 => strided::read(from.cast::<u32>(), layout, block, register.cast(), identity),
                _ => strided::read(from.cast::<i64>(), layout, block, register.cast(), identity),
            }
        }
    }

    /// `spare` is a free register, in which a uniform value is spread over the block.
    #[inline(always)]
    unsafe fn store(&self, value: Source, position: usize, mut block: Range<usize>, spare: *mut f32) {
        let output = &self.program.outputs[position];
        if self.is_uniform(output) {
            block.end = block.start + 1;
        }
        // SAFETY: the value has the class that the output's dtype is stored from, and a register holds a block of it.
        unsafe {
            let from = if value.step == 0 { spare.cast_const() } else { value.start };
            match (value.step, output.dtype.size()) {
                (0, 8) => std::slice::from_raw_parts_mut(spare.cast::<u64>(), block.len()).fill(*value.start.cast()),
                (0, _) => std::slice::from_raw_parts_mut(spare.cast::<u32>(), block.len()).fill(*value.start.cast()),
                _ => {}
            }
            if self.target.is_some() {
                return self.output(position, block.start).copy_from_nonoverlapping(from, block.len());
            }
            let (to, layout) = (self.context.start::<u8>(output), &output.layout);
            match output.dtype.size() {
                1 => strided::write(from, to, layout, block, byte),
                2 => strided::write(from.cast(), to.cast(), layout, block, |word: u32| word as u16),
                4 => strided::write(from.cast::<u32>(), to.cast(), layout, block, identity),
                _ => strided::write(from.cast::<i64>(), to.cast(), layout, block, identity),
            }
        }
    }
}

/// A whole float from 0 to 255 as a byte. Unlike `as`, this has no saturation to keep it from vectorising.
#[inline(always)]
fn byte(value: f32) -> u8 {
    (value + (1 << 23) as f32).to_bits() as u8
}
