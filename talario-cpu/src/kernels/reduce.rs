//! Reductions, in the order that `talario_core::kernel::reduce` lays down.

use std::convert::identity;
use std::ops::Range;

use talario_core::kernel::{Instruction, LANES, Op, REDUCE_CHUNK, Reduce, ReduceOp, SHRINK};
use talario_core::math::WordOp;
use talario_core::plan::{Step, View};
use talario_core::{DType, Layout};

use super::fold::{Rows, Terms, accumulate, fold};
use super::lanes::{MAX_LANES, Source};
use super::pointwise::{Pointwise, Runs};
use super::{Context, Scratch, Stage, Task, pieces, strided};
use crate::simd::{Isa, Vectorized};

/// The most results that are computed side by side when vectors run across them. Long columns are read a page at a time.
const WIDTH: usize = 1024;

/// The same for other reductions, whose elements or lanes should stay in L1.
const CACHED_WIDTH: usize = 256;

/// This many results are taken one lane after another. Fewer are taken in the order of their elements.
const WIDE: usize = 128;

/// The fewest results side by side, where that gives each thread some: two cache lines.
const LEAST_WIDTH: usize = 32;

/// Fewer elements than this leave most of a vector empty.
const SHORT: usize = 8;

/// The elements of a few results that are fetched at a time.
const BATCH: usize = 8;

const _: () = assert!((LANES + BATCH) * WIDTH <= Scratch::FLOATS && 4 * REDUCE_CHUNK <= Scratch::FLOATS);

pub(super) struct Reduction {
    op: ReduceOp,
    divisor: Option<f32>,
    input: View,
    output: View,
    kept: Layout,
    reduced: Layout,
    /// Whether a vector holds one lane of several results, and not several lanes of one.
    across_results: bool,
    /// Whether the input is one matrix with a few columns, each of which gives a result.
    is_narrow: bool,
    /// The most results that vectors run across at a time.
    widest: usize,
    /// How many lanes the elements are spread over.
    lanes: usize,
    /// Computes the input, in the order in which it is taken.
    prologue: Option<Pointwise>,
    direct: Option<Direct>,
}

/// A prologue of one instruction that a fold can take in, on operands whose reduced elements are consecutive or are one.
struct Direct {
    op: WordOp,
    /// Each has the layout of the kept dimensions.
    operands: [View; 2],
}

impl Direct {
    fn of(kernel: &Reduce, prologue: &Step) -> Option<Self> {
        let [loads @ .., instruction @ Instruction { op: Op::Word(op), .. }, store] = &prologue.code[..] else {
            return None;
        };
        if usize::from(store.args[0]) != loads.len() || loads.iter().any(|line| line.op != Op::Load) {
            return None;
        }
        let operand = |&arg: &u8| prologue.inputs[usize::from(loads[usize::from(arg)].args[0])];
        let mut own = prologue.clone();
        (own.inputs, own.outputs) = (instruction.values().iter().map(operand).collect(), Vec::new());
        let reduced = |view: &View| view.layout.pick(kernel.kept..view.layout.rank());
        let is_plain =
            |view: &View| view.dtype == DType::Float32 && (reduced(view).is_contiguous() || reduced(view).end() == 1);
        let are_rows = own.inputs.iter().map(|view| reduced(view).is_contiguous());
        (own.inputs.iter().all(is_plain) && Terms::takes(kernel.op, instruction.op, are_rows)).then(|| {
            own.views_mut().for_each(|view| view.layout = view.layout.pick(0..kernel.kept));
            own.coalesce();
            Self { op: *op, operands: [own.inputs[0], own.inputs[own.inputs.len() - 1]] }
        })
    }
}

impl Reduction {
    pub fn new(kernel: &Reduce, step: &Step) -> Self {
        let [kept, reduced] = kernel.split(step);
        let (input, output) = (step.inputs[0], step.outputs[0]);
        let by_columns = strided::inner_stride(&kept) < strided::inner_stride(&reduced);
        let is_narrow = !kernel.in_order
            && input.dtype == DType::Float32
            && (2..WIDE).contains(&kept.shape.numel())
            && kept.strides == [1]
            && reduced.strides == [kept.shape[0]]
            && reduced.shape[0] >= LANES;
        let across_results = kernel.in_order
            || is_narrow
            || kept.shape.numel() >= SHORT && (by_columns || reduced.shape.numel() < SHORT);
        let prologue = step.prologue.as_deref().map(|prologue| {
            let (mut prologue, rank) = (prologue.clone(), input.layout.rank());
            let first = if across_results { kernel.kept } else { 0 };
            prologue.views_mut().for_each(|view| view.layout = view.layout.pick((first..rank).chain(0..first)));
            prologue.outputs[0].layout =
                Layout::contiguous(prologue.outputs[0].layout.shape).expect("an array's shape");
            prologue.coalesce();
            Pointwise::new(&prologue)
        });
        Self {
            op: kernel.op,
            divisor: kernel.divisor.map(f32::from_bits),
            input,
            output,
            kept,
            reduced,
            across_results,
            is_narrow,
            widest: if by_columns && reduced.shape.numel() >= LANES { WIDTH } else { CACHED_WIDTH },
            // Where no lane would have a second element, the first fold is the same as taking them in with half as many.
            lanes: if kernel.in_order {
                1
            } else {
                (reduced.shape.numel().next_power_of_two() / 2).clamp(BATCH, LANES)
            },
            prologue,
            direct: step.prologue.as_deref().and_then(|prologue| Direct::of(kernel, prologue)),
        }
    }

    fn chunks(&self) -> usize {
        self.output.layout.shape[1]
    }

    fn chunk(&self, index: usize) -> Range<usize> {
        index * REDUCE_CHUNK..((index + 1) * REDUCE_CHUNK).min(self.reduced.shape.numel())
    }
}

impl Stage for Reduction {
    fn cycles(&self) -> usize {
        self.input.layout.shape.numel() / 2 + self.prologue.as_ref().map_or(0, Stage::cycles)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let (input, output) = (context.start(&self.input), context.start(&self.output));
        context.instruction_set.dispatch(Run {
            reduction: self,
            context,
            task,
            input,
            output,
            scratch: scratch.start(),
            registers: scratch.registers(),
        });
    }
}

struct Run<'a> {
    reduction: &'a Reduction,
    context: &'a Context<'a>,
    task: Task,
    input: *const f32,
    output: *mut f32,
    scratch: *mut f32,
    registers: *mut f32,
}

impl Vectorized for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let reduction = self.reduction;
        let (results, chunks) = (reduction.kept.shape.numel(), reduction.chunks());
        let width = match reduction.across_results {
            _ if reduction.is_narrow => results,
            true => {
                results.div_ceil(self.task.threads.div_ceil(chunks)).next_multiple_of(LEAST_WIDTH).min(reduction.widest)
            }
            false => (REDUCE_CHUNK / reduction.chunk(0).len()).min(results.div_ceil(self.task.count)),
        };
        // Results that are neighbours in memory can be read where they lie, so others are not taken with them.
        let line = reduction.kept.shape[reduction.kept.rank() - 1];
        let line = if reduction.across_results && line >= LEAST_WIDTH { line } else { results };
        let width = if line < width { width / line * line } else { width };
        for item in self.task.share(results.div_ceil(width) * chunks) {
            let (first, chunk) = (item / chunks * width, item % chunks);
            let (mut start, end) = (first, (first + width).min(results));
            while start < end {
                let own = start..if line == results { end } else { end.min((start / line + 1) * line) };
                start = own.end;
                // SAFETY: the results and the chunk are within the input's layout, and are this task's own.
                unsafe {
                    match reduction.input.dtype {
                        DType::Int64 => self.integers(own, chunk),
                        _ => self.floats(simd, own, chunk),
                    }
                }
            }
        }
    }
}

impl Run<'_> {
    /// Reduces one chunk of some results, and writes them to the output, which is `[results, chunks]`.
    #[inline(always)]
    unsafe fn floats<S: Isa>(&self, simd: S, results: Range<usize>, chunk: usize) {
        let (Reduction { divisor, across_results, .. }, chunks) = (self.reduction, self.reduction.chunks());
        let (output, elements) =
            (self.output.wrapping_add(results.start * chunks + chunk), self.reduction.chunk(chunk));
        for shrinks in [false, true] {
            // SAFETY: the same contract. Both ways leave a total for each result in the scratch memory.
            unsafe {
                let totals = match across_results {
                    _ if self.reduction.is_narrow => self.narrow(simd, elements.clone(), shrinks),
                    true => self.side_by_side(simd, results.clone(), elements.clone(), shrinks),
                    false => self.one_by_one(simd, results.clone(), elements.clone(), shrinks),
                };
                let (totals, mut are_finite) = (std::slice::from_raw_parts_mut(totals, results.len()), true);
                if let Some(divisor) = divisor.map(|divisor| if shrinks { divisor * SHRINK } else { divisor }) {
                    for total in &mut *totals {
                        *total /= divisor;
                        are_finite &= total.is_finite();
                    }
                }
                if !shrinks {
                    strided::convert_run((totals.as_ptr(), 1), (output, chunks), totals.len(), identity);
                    if are_finite {
                        return;
                    }
                    continue;
                }
                for (result, &total) in totals.iter().enumerate() {
                    if !(*output.add(result * chunks)).is_finite() {
                        output.add(result * chunks).write(total);
                    }
                }
            }
        }
    }

    /// Reduces one chunk of one result, or all of several that are no longer than a chunk together.
    #[inline(always)]
    unsafe fn one_by_one<S: Isa>(
        &self,
        simd: S,
        results: Range<usize>,
        elements: Range<usize>,
        shrinks: bool,
    ) -> *mut f32 {
        let (Reduction { op, kept, reduced, prologue, .. }, len) = (self.reduction, elements.len());
        // SAFETY: the chunk is within the view, and the scratch holds it and then the totals.
        unsafe {
            let totals = self.scratch.add(REDUCE_CHUNK);
            if prologue.is_none() && reduced.strides == [1] && !shrinks {
                let (first, pitch) = (self.input.add(elements.start), strided::inner_stride(kept));
                strided::for_each_run([kept], results, |[position], done, count| {
                    fold(
                        simd,
                        Terms::Plain(*op, Rows { first: first.add(position), count, pitch }),
                        len,
                        totals.add(done),
                    )
                });
                return totals;
            }
            if let (Some(Direct { op, operands: [a, b] }), false) = (&self.reduction.direct, shrinks) {
                strided::for_each_run([&a.layout, &b.layout], results, |[first, second], done, count| {
                    let rows = |view: &View, position: usize| Rows {
                        first: self.context.start::<f32>(view).add(position),
                        count,
                        pitch: strided::inner_stride(&view.layout),
                    };
                    let second = second + if Terms::has_number(*op) { 0 } else { elements.start };
                    fold(
                        simd,
                        Terms::Computed(*op, rows(a, first + elements.start), rows(b, second)),
                        len,
                        totals.add(done),
                    )
                });
                return totals;
            }
            let count = results.len();
            if let Some(prologue) = prologue {
                let start = results.start * reduced.shape.numel() + elements.start;
                prologue.compute((start..start + count * len).into(), Some(self.scratch), self.context, self.registers);
            } else {
                for (at, result) in results.enumerate() {
                    let first = self.input.add(kept.position(result));
                    strided::read(first, reduced, elements.clone(), self.scratch.add(at * len), identity);
                }
            }
            if shrinks {
                shrink(self.scratch, count * len);
            }
            fold(simd, Terms::Plain(*op, Rows { first: self.scratch, count, pitch: len }), len, totals);
            totals
        }
    }

    /// Reduces one chunk of all columns of a narrow matrix. A row for each lane is one round of consecutive floats.
    #[inline(always)]
    unsafe fn narrow<S: Isa>(&self, simd: S, rows: Range<usize>, shrinks: bool) -> *mut f32 {
        let Reduction { op, kept, prologue, .. } = self.reduction;
        let (width, neutral, totals) = (kept.shape[0], op.on_floats().1, self.scratch);
        let (round, mut before) = (LANES * width, Source::repeating(&neutral));
        let (mut start, end) = (rows.start * width, rows.end * width);
        // SAFETY: the rows are within the view, and the scratch holds a round of totals and then the terms.
        unsafe {
            while start < end {
                let mut rounds =
                    Rows { first: self.input.wrapping_add(start), count: (end - start) / round, pitch: round };
                if prologue.is_some() || shrinks || rounds.count == 0 {
                    let (terms, len) = (totals.add(round), (end - start).min(REDUCE_CHUNK.next_multiple_of(round)));
                    match prologue {
                        Some(prologue) => {
                            prologue.compute((start..start + len).into(), Some(terms), self.context, self.registers)
                        }
                        None => terms.copy_from_nonoverlapping(rounds.first, len),
                    }
                    if shrinks {
                        shrink(terms, len);
                    }
                    std::slice::from_raw_parts_mut(terms.add(len), len.next_multiple_of(round) - len).fill(neutral);
                    (rounds.first, rounds.count) = (terms, len.div_ceil(round));
                }
                accumulate(simd, *op, before, rounds, totals, round);
                (start, before) = (start + rounds.count * round, Source::block(totals));
            }
            for half in (0..LANES.ilog2()).rev().map(|level| width << level) {
                accumulate(simd, *op, before, Rows::one(totals.add(half)), totals, half);
            }
        }
        totals
    }

    /// Reduces one chunk of up to [`WIDTH`] results.
    #[inline(always)]
    unsafe fn side_by_side<S: Isa>(
        &self,
        simd: S,
        results: Range<usize>,
        elements: Range<usize>,
        shrinks: bool,
    ) -> *mut f32 {
        let Reduction { op, kept, reduced, lanes, prologue, .. } = self.reduction;
        let (width, used_lanes) = (results.len(), elements.len().min(*lanes));
        let (pitch, neutral) = (width.next_multiple_of(MAX_LANES), [op.on_floats().1]);
        let lane = |index: usize| self.scratch.wrapping_add(index * pitch);
        // A batch is some elements of one lane, or one element of each of some lanes.
        let is_by_lanes = width >= WIDE || *lanes == 1;
        let (step, most) = if is_by_lanes { (*lanes, Rows::TOGETHER) } else { (1, BATCH) };
        let (origin, line) = (kept.position(results.start), kept.shape[kept.rank() - 1]);
        let are_neighbours = strided::inner_stride(kept) == 1 && results.start % line + width <= line;
        let in_place = prologue.is_none() && !shrinks && are_neighbours && reduced.rank() == 1;
        // The last vector of a row may run on into the next elements, if there are any.
        let readable = self.reduction.input.layout.end();
        let row = |element: usize| self.input.wrapping_add(reduced.position(element));
        // SAFETY: the rows are within the view, and the scratch holds `WIDTH` floats for each lane and for a batch.
        unsafe {
            for start in elements.start..elements.start + if is_by_lanes { used_lanes } else { 1 } {
                for batch in pieces(start..elements.end, most * step) {
                    let (count, copies) = (batch.len().div_ceil(step), lane(LANES));
                    let mut rows = Rows { first: copies, count, pitch };
                    if let Some(prologue) = prologue {
                        let all = kept.shape.numel();
                        let first = batch.start * all + results.start..batch.start * all + results.end;
                        prologue.compute(
                            Runs { first, count, pitch: step * all },
                            Some(copies),
                            self.context,
                            self.registers,
                        );
                    } else if in_place
                        && origin + (batch.start + (count - 1) * step) * reduced.strides[0] + pitch <= readable
                    {
                        (rows.first, rows.pitch) = (row(batch.start).add(origin), step * reduced.strides[0]);
                    } else {
                        for at in 0..count {
                            let to = copies.add(at * pitch);
                            strided::read(row(batch.start + at * step), kept, results.clone(), to, identity);
                        }
                    }
                    if shrinks {
                        shrink(copies, count * pitch);
                    }
                    let (totals, is_first) = (lane(batch.start % lanes), batch.start < elements.start + lanes);
                    let before =
                        |totals| if is_first { Source::repeating(neutral.as_ptr()) } else { Source::block(totals) };
                    if is_by_lanes {
                        accumulate(simd, *op, before(totals), rows, totals, pitch);
                        continue;
                    }
                    let together = if rows.pitch == pitch { count } else { 1 };
                    for at in (0..count).step_by(together) {
                        let (totals, row) = (totals.add(at * pitch), Rows::one(rows.first.add(at * rows.pitch)));
                        accumulate(simd, *op, before(totals), row, totals, together * pitch);
                    }
                }
            }
            for half in (0..LANES.ilog2()).rev().map(|level| 1 << level).filter(|&half| half < used_lanes) {
                let len = half.min(used_lanes - half) * pitch;
                accumulate(simd, *op, Source::block(lane(0)), Rows::one(lane(half)), lane(0), len);
            }
        }
        self.scratch
    }

    /// Integer arithmetic is exact, so any order will do.
    #[inline(always)]
    unsafe fn integers(&self, results: Range<usize>, chunk: usize) {
        let Reduction { op, kept, reduced, across_results, .. } = self.reduction;
        let (input, elements, chunks) =
            (self.input.cast::<i64>(), self.reduction.chunk(chunk), self.reduction.chunks());
        let (copy, neutral) = (self.scratch.cast::<i64>(), op.on_ints().1);
        let (outer, inner, lines, line) = match across_results {
            true => (reduced, kept, elements, results.clone()),
            false => (kept, reduced, results.clone(), elements),
        };
        // SAFETY: the lines are within the view, and the scratch holds a chunk of integers and then the totals.
        unsafe {
            let totals = std::slice::from_raw_parts_mut(copy.add(REDUCE_CHUNK), results.len());
            totals.fill(neutral);
            for (at, index) in lines.enumerate() {
                let mut first = input.add(outer.position(index));
                if inner.strides == [1] {
                    first = first.add(line.start);
                } else {
                    strided::read(first, inner, line.clone(), copy, identity);
                    first = copy;
                }
                let values = std::slice::from_raw_parts(first, line.len());
                let totals = if *across_results { &mut totals[..] } else { &mut totals[at..=at] };
                match op {
                    ReduceOp::Sum => take_in(totals, values, i64::wrapping_add),
                    ReduceOp::Prod => take_in(totals, values, i64::wrapping_mul),
                    ReduceOp::Max => take_in(totals, values, i64::max),
                    ReduceOp::Min => take_in(totals, values, i64::min),
                }
            }
            let output = self.output.cast::<i64>().add(results.start * chunks + chunk);
            totals.iter().enumerate().for_each(|(at, &total)| output.add(at * chunks).write(total));
        }
    }
}

/// Combines all values with the only total, or each with its own.
#[inline(always)]
fn take_in(totals: &mut [i64], values: &[i64], combine: impl Fn(i64, i64) -> i64) {
    match totals {
        [total] => *total = values.iter().fold(*total, |total, &value| combine(total, value)),
        _ => totals.iter_mut().zip(values).for_each(|(total, &value)| *total = combine(*total, value)),
    }
}

/// Scales the terms of a sum that has overflowed.
///
/// # Safety
/// There are `len` of them, and nothing else refers to them.
#[cold]
unsafe fn shrink(terms: *mut f32, len: usize) {
    // SAFETY: the same contract.
    unsafe { std::slice::from_raw_parts_mut(terms, len) }.iter_mut().for_each(|term| *term *= SHRINK);
}
