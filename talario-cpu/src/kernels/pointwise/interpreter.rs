//! Running a program's passes over one block after another.

use std::convert::identity;
use std::ops::Range;
use std::ptr::NonNull;

use talario_core::kernel::{Kernel, MAX_INSTRUCTIONS, Op};
use talario_core::math::Class;
use talario_core::plan::View;

use super::chain::Values;
use super::schedule::{Home, Line, Pass, Placed};
use super::{Pointwise, REGISTER_FLOATS, Runs};
use crate::kernels::fold::{Rows, fold};
use crate::kernels::lanes::{Call, MAX_LANES, Source, apply_ints, apply_words};
use crate::kernels::{Context, strided};
use crate::simd::{Isa, Vectorized, outlined};

/// A longer block that is not whole vectors leaves its end to the next, so that it can use operands where they lie.
const LONGEST_RAGGED: usize = 128;

pub(super) struct Interpreter<'a> {
    pub program: &'a Pointwise,
    pub context: &'a Context<'a>,
    pub registers: *mut f32,
    pub runs: Runs,
    pub target: Option<*mut f32>,
}

/// The elements that are being computed.
struct Block<'a> {
    elements: Range<usize>,
    /// Those of its first element, if it lies within a row. Otherwise there are none.
    coordinates: &'a [usize],
    /// How much later the next block starts.
    ahead: usize,
    /// Where its results go instead of the output.
    target: Option<*mut f32>,
}

impl Vectorized for Interpreter<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Pointwise { schedule, row, kernel, block: longest, outputs, .. } = self.program;
        let (Runs { first, count, pitch }, shape) = (self.runs.clone(), &*outputs[0].layout.shape);
        let mut values = [Source::NONE; MAX_INSTRUCTIONS];
        for (value, home) in values.iter_mut().zip(&schedule.homes) {
            *value = self.register(*home);
        }
        let mut constants = &schedule.constants[..];
        for run in 0..count {
            let (mut start, end) = (first.start + run * pitch, first.end + run * pitch);
            let mut target =
                self.target.map(|target| target.wrapping_add(run * first.len().next_multiple_of(MAX_LANES)));
            while start < end {
                let rank = if row.is_some() { shape.len() } else { 0 };
                let coordinates = strided::coordinates(&shape[..rank], start);
                let left = row.map_or(end - start, |row| (row - coordinates[rank - 1]).min(end - start));
                let len = match kernel {
                    Kernel::Rows => left,
                    _ if left > LONGEST_RAGGED => left.min(*longest) / MAX_LANES * MAX_LANES,
                    _ => left,
                };
                let next = if start + len < end { start + len } else { first.start + (run + 1) * pitch };
                let (elements, ahead) = (start..start + len, next.wrapping_sub(start));
                let block = Block { elements, coordinates: &coordinates[..rank], ahead, target };
                let (mut in_place, overrun) = (0, len.next_multiple_of(MAX_LANES) - len);
                for placed in &schedule.placed {
                    let (value, place) = (usize::from(placed.value), self.place(placed, &block, overrun, end));
                    values[value] = place.map_or(self.register(schedule.homes[value]), |start| Source::block(start));
                    in_place |= u64::from(place.is_some()) << value;
                }
                for passes in [std::mem::take(&mut constants), &schedule.passes] {
                    for pass in passes {
                        // SAFETY: the block is the caller's own, and a pass reads only the values of earlier ones. A
                        // register holds a block rounded up to whole vectors, in either class, and no live value
                        // shares it. An operand stands in for a register only where it has those vectors too.
                        unsafe {
                            match pass {
                                Pass::Chain(chain) => {
                                    chain.run(simd, &values, if chain.is_uniform { MAX_LANES } else { len }, ahead)
                                }
                                Pass::Line(line) if line.elided_by & in_place != 0 => {}
                                Pass::Line(line) => self.execute(simd, line, &values, &block),
                            }
                        }
                    }
                }
                (start, target) = (start + len, target.map(|target| target.wrapping_add(len)));
            }
        }
    }
}

impl Interpreter<'_> {
    #[inline(always)]
    fn register(&self, home: Home) -> Source {
        let start = self.registers.wrapping_add(home.register * REGISTER_FLOATS);
        if home.is_uniform { Source::repeating(start) } else { Source::block(start) }
    }

    #[inline(always)]
    fn element(&self, view: &View, position: usize) -> *mut f32 {
        self.context.start::<u8>(view).wrapping_add(position * view.dtype.size()).cast()
    }

    /// Where a block is in an operand, if `overrun` more elements can be used there. The caller's own go up to `end`.
    #[inline(always)]
    fn place(&self, placed: &Placed, block: &Block<'_>, overrun: usize, end: usize) -> Option<*mut f32> {
        let Placed { view, is_output, overrun_limit, .. } = placed;
        if *is_output && block.target.is_some() {
            return block.target;
        }
        let position =
            if block.coordinates.is_empty() { block.elements.start } else { strided::position(&view.layout, block.coordinates) };
        let limit = if *is_output { end.min(*overrun_limit) } else { *overrun_limit };
        (overrun == 0 || position + block.elements.len() + overrun <= limit).then(|| self.element(view, position))
    }

    /// Runs one instruction on one block.
    #[inline(always)]
    unsafe fn execute<S: Isa>(&self, simd: S, line: &Line, values: &Values, block: &Block<'_>) {
        let Pointwise { inputs, outputs, scalars, .. } = self.program;
        let [first, second, third] = line.instruction.args.map(usize::from);
        let (args, own) = ([values[first], values[second], values[third]], values[usize::from(line.value)]);
        let (result, elements) = (own.start().cast_mut(), block.elements.clone());
        let len = if own.step() == 0 { MAX_LANES } else { elements.len() };
        let upcoming =
            |value: u8| NonNull::new(values[usize::from(value)].start().wrapping_add(block.ahead).cast_mut());
        // SAFETY: the same contract, and an operand's elements are read and written with their own size.
        unsafe {
            match line.instruction.op {
                Op::Word(op) => {
                    apply_words(simd, op, &Call { args, result, len, upcoming: line.prefetches.and_then(upcoming) })
                }
                Op::Int(op) => apply_ints(simd, op, &Call { args, result, len, upcoming: None }),
                Op::Fold(op) => {
                    let mut row = args[0].start();
                    if args[0].step() == 0 {
                        strided::convert_run((row, 0), (result, 1), elements.len(), identity);
                        row = result;
                    }
                    fold(simd, op, Rows::one(row), elements.len(), result);
                    repeat(result, *result)
                }
                Op::Scalar(Class::Word) => repeat(result, self.context.bindings.scalars[scalars[first]] as u32),
                Op::Scalar(Class::Int) => repeat(result, self.context.bindings.scalars[scalars[first]]),
                Op::Index => {
                    elements.enumerate().for_each(|(at, index)| result.cast::<i64>().add(at).write(index as i64))
                }
                Op::Load if own.step() == 0 => {
                    let input = &inputs[first];
                    let element = self.element(input, strided::position(&input.layout, block.coordinates));
                    match input.dtype.size() {
                        1 => repeat(result, f32::from(*element.cast::<u8>())),
                        2 => repeat(result, u32::from(*element.cast::<u16>())),
                        4 => repeat(result, *element.cast::<u32>()),
                        _ => repeat(result, *element.cast::<u64>()),
                    }
                }
                Op::Load => {
                    let input = &inputs[first];
                    outlined(simd, Load { input, from: self.context.start(input), elements, register: result })
                }
                Op::Store => {
                    let (output, value) = (&outputs[second], args[0]);
                    let is_one_number = !block.coordinates.is_empty() && strided::inner_stride(&output.layout) == 0;
                    match block.target {
                        Some(target) => strided::convert_run((value.start(), value.step()), (target, 1), len, identity),
                        None if is_one_number && output.dtype.size() == size_of::<f32>() => {
                            let element = self.element(output, strided::position(&output.layout, block.coordinates));
                            element.write(*value.start())
                        }
                        None => {
                            let elements = if is_one_number { elements.start..elements.start + 1 } else { elements };
                            outlined(simd, Store { output, to: self.context.start(output), elements, value })
                        }
                    }
                }
            }
        }
    }
}

/// Writes a uniform value to each lane of its register.
#[inline(always)]
unsafe fn repeat<T: Copy>(register: *mut f32, value: T) {
    // SAFETY: a register has room for that in either class.
    unsafe { register.cast::<[T; MAX_LANES]>().write([value; MAX_LANES]) }
}

struct Load<'a> {
    input: &'a View,
    from: *const u8,
    elements: Range<usize>,
    register: *mut f32,
}

impl Vectorized for Load<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        let Self { input: View { dtype, layout, .. }, from, elements, register } = self;
        // SAFETY: the elements are read with their own size, and a register holds a block of the widest.
        unsafe {
            match dtype.size() {
                1 => strided::read(from, layout, elements, register, f32::from),
                2 => strided::read(from.cast::<u16>(), layout, elements, register.cast(), u32::from),
                4 => strided::read(from.cast::<u32>(), layout, elements, register.cast(), identity),
                _ => strided::read(from.cast::<i64>(), layout, elements, register.cast(), identity),
            }
        }
    }
}

struct Store<'a> {
    output: &'a View,
    to: *mut u8,
    elements: Range<usize>,
    value: Source,
}

impl Vectorized for Store<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        let Self { output: View { dtype, layout, .. }, to, elements, value } = self;
        let (from, step) = (value.start(), value.step());
        // SAFETY: the value has the class that the output's dtype is stored from.
        unsafe {
            match dtype.size() {
                1 => strided::write((from, step), to, layout, elements, byte),
                2 => strided::write((from.cast(), step), to.cast(), layout, elements, |word: u32| word as u16),
                4 => strided::write((from.cast::<u32>(), step), to.cast(), layout, elements, identity),
                _ => strided::write((from.cast::<i64>(), step), to.cast(), layout, elements, identity),
            }
        }
    }
}

/// A whole float from 0 to 255 as a byte. Unlike `as`, this has no saturation to keep it from vectorising.
#[inline(always)]
fn byte(value: f32) -> u8 {
    (value + (1 << 23) as f32).to_bits() as u8
}
