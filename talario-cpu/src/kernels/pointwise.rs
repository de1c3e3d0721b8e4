//! Pointwise programs, interpreted a block of elements at a time so that intermediate values stay in L1.

use std::convert::identity;
use std::ops::Range;

use talario_core::DType;
use talario_core::kernel::{Instruction, MAX_INSTRUCTIONS, Op};
use talario_core::math::{Class, WordOp};
use talario_core::plan::{Step, View};

use super::lanes::{MAX_LANES, Source, apply_ints, apply_words};
use super::{Context, Scratch, Stage, Task, part, pieces, strided};
use crate::simd::{Isa, Vectorized};

/// Long enough to hide the dispatch, and short enough for a dozen live values to fit in 32 KiB.
const BLOCK: usize = 512;

/// A register holds a block of either class. Its size is not a multiple of 4 KiB, or all would share L1 sets.
const REGISTER_FLOATS: usize = 2 * BLOCK + 5 * MAX_LANES;

const _: () = assert!(MAX_INSTRUCTIONS * REGISTER_FLOATS <= Scratch::FLOATS);

pub(super) struct Pointwise {
    lines: Vec<Line>,
    inputs: Vec<View>,
    outputs: Vec<View>,
    first_scalar: usize,
    guarded: bool,
    len: usize,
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

/// Whether the elements in memory look like a register's.
fn is_plain(view: &View) -> bool {
    matches!(view.dtype, DType::Float32 | DType::Int64) && view.layout.strides == [1]
}

impl Pointwise {
    pub fn new(step: &Step, guarded: bool) -> Self {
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
            let is_read = |view: &View| step.inputs.iter().any(|input| input.slot == view.slot);
            match instruction.op {
                Op::Load if is_plain(&step.inputs[first]) => lines[at].shortcut = Shortcut::Borrow,
                Op::Store => match lines[first].instruction.op {
                    Op::Word(_) | Op::Int(_) if is_plain(&step.outputs[second]) && !is_read(&step.outputs[second]) => {
                        lines[first].shortcut = Shortcut::Into(second);
                    }
                    // An earlier store may have overwritten the input by now.
                    Op::Load if step.outputs.iter().any(is_read) => lines[first].shortcut = Shortcut::None,
                    _ => {}
                },
                _ => {}
            }
        }
        let (inputs, outputs) = (step.inputs.clone(), step.outputs.clone());
        Self { lines, inputs, len: outputs[0].layout.shape.numel(), outputs, first_scalar: step.first_scalar, guarded }
    }
}

impl Stage for Pointwise {
    fn cycles(&self) -> usize {
        let per_vector = |line: &Line| match line.instruction.op {
            Op::Scalar(_) => 0,
            Op::Word(WordOp::Div | WordOp::Sqrt) => 6,
            Op::Word(WordOp::Exp | WordOp::Expm1 | WordOp::Log | WordOp::Log1p | WordOp::Tanh | WordOp::Erf)
            | Op::Int(_) => 16,
            Op::Word(WordOp::Pow | WordOp::RandomBits | WordOp::Sin | WordOp::Cos) => 48,
            _ => 2,
        };
        self.len * self.lines.iter().map(per_vector).sum::<usize>() / 8
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        if !(self.guarded && context.faults.lock().is_some()) {
            let elements = part(self.len, BLOCK, task.index, task.count);
            context.instruction_set.dispatch(Interpreter {
                program: self,
                context,
                registers: scratch.start(),
                elements,
            });
        }
    }
}

struct Interpreter<'a> {
    program: &'a Pointwise,
    context: &'a Context<'a>,
    registers: *mut f32,
    elements: Range<usize>,
}

impl Vectorized for Interpreter<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let mut values = [Source::NONE; MAX_INSTRUCTIONS];
        for block in pieces(self.elements.clone(), BLOCK) {
            for (at, line) in self.program.lines.iter().enumerate() {
                if block.start == self.elements.start || !matches!(line.instruction.op, Op::Scalar(_)) {
                    // SAFETY: the block is this task's own, and a line reads only the values of earlier lines.
                    values[at] = unsafe { self.execute(simd, line, &values, block.clone()) };
                }
            }
        }
    }
}

impl Interpreter<'_> {
    /// Where element `at` of a plain view is.
    #[inline(always)]
    fn element(&self, view: &View, at: usize) -> *mut f32 {
        self.context.start::<u8>(view).wrapping_add(at * view.dtype.size()).cast()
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
        let Pointwise { inputs, outputs, first_scalar, .. } = self.program;
        let [first, second, third] = line.instruction.args.map(usize::from);
        let args = [values[first], values[second], values[third]];
        let result = match line.shortcut {
            Shortcut::Borrow if block.len().is_multiple_of(S::F32_LANES) => {
                return Source::block(self.element(&inputs[first], block.start));
            }
            Shortcut::Into(output) if block.len().is_multiple_of(S::F32_LANES) => {
                self.element(&outputs[output], block.start)
            }
            _ => self.registers.wrapping_add(line.register * REGISTER_FLOATS),
        };
        // SAFETY: a register holds a block rounded up to whole vectors, in either class, and no live value
        // shares it. An operand stands in for a register only for whole vectors.
        unsafe {
            match line.instruction.op {
                Op::Word(op) => apply_words(simd, op, args, result, block.len()),
                Op::Int(op) => apply_ints(op, args, result, block.len()),
                Op::Index => block.enumerate().for_each(|(at, index)| result.cast::<i64>().add(at).write(index as i64)),
                Op::Scalar(class) => {
                    let bits = self.context.bindings.scalars[first_scalar + first];
                    match class {
                        Class::Word => result.cast::<[u32; MAX_LANES]>().write([bits as u32; MAX_LANES]),
                        Class::Int => result.cast::<u64>().write(bits),
                    }
                    return Source { start: result, step: 0 };
                }
                Op::Load => self.load(&inputs[first], block, result),
                Op::Store => self.store(args[0], &outputs[second], block, result),
            }
        }
        Source::block(result)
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

    /// `spare` is a free register, in which a scalar is spread over the block.
    #[inline(always)]
    unsafe fn store(&self, value: Source, output: &View, block: Range<usize>, spare: *mut f32) {
        if is_plain(output) && value.start == self.element(output, block.start) {
            return;
        }
        let (to, layout) = (self.context.start::<u8>(output), &output.layout);
        // SAFETY: the value has the class that the output's dtype is stored from, and a register holds a block of it.
        unsafe {
            let from = if value.step == 0 { spare.cast_const() } else { value.start };
            match (value.step, output.dtype.size()) {
                (0, 8) => std::slice::from_raw_parts_mut(spare.cast::<u64>(), block.len()).fill(*value.start.cast()),
                (0, _) => std::slice::from_raw_parts_mut(spare.cast::<u32>(), block.len()).fill(*value.start.cast()),
                _ => {}
            }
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
