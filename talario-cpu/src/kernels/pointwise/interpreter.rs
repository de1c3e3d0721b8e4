//! Running a program's passes over one block after another.

use std::convert::identity;
use std::ops::Range;

use talario_core::kernel::Op;
use talario_core::math::{IntOp, WordOp};
use talario_core::plan::View;
use talario_core::{DType, Layout};

use super::schedule::{Line, Pass, Placed, Varies};
use super::transfer::{Load, Store};
use super::values::Values;
use super::{Pointwise, Runs};
use crate::kernels::fold::{Rows, Terms, fold};
use crate::kernels::lanes::{Call, Calls, Loops, MAX_LANES, Source};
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

/// The elements that are being computed: `count` rows of `len`, the first from element `start` on and each `pitch` later.
struct Block<'a> {
    start: usize,
    /// Those of that element, if the program goes by rows.
    coordinates: &'a [usize],
    len: usize,
    count: usize,
    pitch: usize,
    /// Where its results go instead of the output, and the floats from one row to the next there.
    target: Option<(*mut f32, usize)>,
}

impl Block<'_> {
    /// The rows and their length, for a pass whose values vary so.
    #[inline(always)]
    fn extent(&self, varies: Varies) -> (usize, usize) {
        match varies {
            Varies::Never => (1, 1),
            Varies::ByRow => (1, self.count),
            Varies::ByElement => (self.count, self.len),
        }
    }

    /// Its elements as ranges of indices, each with the row that it starts at. With `whole`, rows that follow on one
    /// another are one range.
    #[inline(always)]
    fn ranges(&self, whole: bool) -> impl Iterator<Item = (usize, Range<usize>)> {
        let (count, len) =
            if whole && self.pitch == self.len { (1, self.count * self.len) } else { (self.count, self.len) };
        (0..count).map(move |row| (row, self.start + row * self.pitch..self.start + row * self.pitch + len))
    }
}

impl Vectorized for Interpreter<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Pointwise { schedule, row, capacity, shape, .. } = self.program;
        let Runs { first, count: runs, pitch } = self.runs.clone();
        let (mut values, mut constants) = (Values::new(), &schedule.constants[..]);
        let padded = first.len().next_multiple_of(MAX_LANES);
        // Short runs are the rows of one block, if they are evenly spaced in each operand.
        let can_stack = runs > 1
            && row.is_none_or(|row| {
                shape.len() == 2 && pitch.is_multiple_of(row) && first.start % row + first.len() <= row
            });
        let together = if can_stack { (capacity / padded.max(1)).max(1) } else { 1 };
        let mut last_len = 0;
        for run in (0..runs).step_by(together) {
            let (origin, stacked) = (first.start + run * pitch, together.min(runs - run));
            let (mut start, end) = (origin, origin + first.len());
            while start < end {
                let rank = if row.is_some() { shape.len() } else { 0 };
                let coordinates = &strided::coordinates(&shape[..rank], start)[..rank];
                let (len, count) = self.next_rows(coordinates, end - start);
                let (count, pitch, target_pitch) =
                    if stacked > 1 { (stacked, pitch, padded) } else { (count, len, len) };
                let target = self.target.map(|to| (to.wrapping_add(run * padded + start - origin), target_pitch));
                let block = Block { start, coordinates, len, count, pitch, target };
                let after = if stacked > 1 { start + len } else { start + count * len };
                let next = if after < end { after } else { origin + stacked * self.runs.pitch };

                if last_len != len {
                    last_len = len;
                    (0..schedule.homes.len()).for_each(|value| self.in_register(&mut values, value, len));
                }
                let mut in_place = 0;
                for placed in &schedule.placed {
                    let value = usize::from(placed.value);
                    match self.place(placed, &block, end) {
                        Some((start, pitch)) => {
                            values.set(value, start, pitch);
                            in_place |= 1 << value;
                        }
                        None => {
                            self.in_register(&mut values, value, len);
                            if row.is_some() && strided::row_pitch(&placed.view.layout) == 0 && !placed.is_output {
                                // The rows are all the same, so one is loaded.
                                values.set(value, values.row(value, 0), 0);
                            }
                        }
                    }
                }
                let ahead = next.wrapping_sub(start);
                for passes in [std::mem::take(&mut constants), &schedule.passes] {
                    for pass in passes {
                        // SAFETY: the block is the caller's own, and a pass reads only the values of earlier ones. A
                        // register holds a block and one more vector, in either class, and no live value shares it. An
                        // operand stands in for a register only where it has room for whole vectors too.
                        unsafe {
                            match pass {
                                Pass::Chain(chain) => chain.run(simd, &mut values, block.extent(chain.varies), ahead),
                                Pass::Line(line) if line.elided_by & in_place != 0 => {}
                                Pass::Line(line) => self.execute(simd, line, &values, &block, ahead),
                            }
                        }
                    }
                }
                start = after;
            }
        }
    }
}

impl Interpreter<'_> {
    /// The length and number of the rows of the block that starts at these coordinates, of `left` elements.
    #[inline(always)]
    fn next_rows(&self, coordinates: &[usize], left: usize) -> (usize, usize) {
        let Pointwise { capacity, shape, .. } = self.program;
        let (&[.., rows, row], &[.., done, column]) = (&**shape, coordinates) else {
            return (if left > LONGEST_RAGGED { left.min(*capacity) / MAX_LANES * MAX_LANES } else { left }, 1);
        };
        let most = left.min(*capacity);
        if column == 0 && 2 * row <= most { (row, (most / row).min(rows - done)) } else { (most.min(row - column), 1) }
    }

    #[inline(always)]
    fn in_register(&self, values: &mut Values, value: usize, len: usize) {
        let home = self.program.schedule.homes[value];
        let pitch = match home.varies {
            Varies::Never => 0,
            Varies::ByRow => home.floats,
            Varies::ByElement => home.floats * len,
        };
        values.set(value, self.registers.wrapping_add(home.register * self.program.register_floats), pitch);
    }

    /// The position of a block's first element in an operand, and the distance from one of its rows to the next there.
    #[inline(always)]
    fn locate(&self, layout: &Layout, block: &Block<'_>) -> (usize, usize) {
        let Some(row) = self.program.row else { return (block.start, block.pitch) };
        let rows = if block.pitch <= row { 1 } else { block.pitch / row };
        (strided::position(layout, block.coordinates), rows * layout.strides[block.coordinates.len() - 2])
    }

    /// Where a block is in an operand, and its pitch there, unless its last vector would reach too far. The caller's own
    /// elements go up to `end`.
    #[inline(always)]
    fn place(&self, placed: &Placed, block: &Block<'_>, end: usize) -> Option<(*mut f32, usize)> {
        let Placed { view: view @ View { layout, dtype, .. }, is_output, overrun_limit, .. } = placed;
        if *is_output && block.target.is_some() {
            return block.target;
        }
        let (position, pitch) = self.locate(layout, block);
        let limit = if *is_output { end.min(*overrun_limit) } else { *overrun_limit };
        let fits = block.len.is_multiple_of(MAX_LANES)
            || position + (block.count - 1) * pitch + block.len + MAX_LANES <= limit;
        let floats = if *dtype == DType::Int64 { 2 } else { 1 };
        fits.then(|| (self.context.start::<f32>(view).wrapping_add(position * floats), pitch * floats))
    }

    /// Runs one instruction on one block. The next block starts `ahead` elements later.
    #[inline(always)]
    unsafe fn execute<S: Isa>(&self, simd: S, line: &Line, values: &Values, block: &Block<'_>, ahead: usize) {
        let Pointwise { schedule, scalars, .. } = self.program;
        let (own, [first, second, _]) = (usize::from(line.value), line.instruction.args.map(usize::from));
        let rows = |value| Rows { first: values.row(value, 0), count: block.count, pitch: values.pitch(value) };
        // SAFETY: the same contract.
        unsafe {
            match line.instruction.op {
                Op::Word(op) if line.is_folded => {
                    fold(simd, Terms::Computed(op, rows(first), rows(second)), block.len, values.row(own, 0))
                }
                Op::Word(_) | Op::Int(_) => self.apply(simd, line, values, block, ahead),
                Op::Fold(op) if schedule.homes[first].varies == Varies::ByElement => {
                    fold(simd, Terms::Plain(op, rows(first)), block.len, values.row(own, 0))
                }
                Op::Fold(op) => {
                    let (totals, terms) = (values.row(own, 0), values.row(own, 0).add(block.count));
                    for row in 0..block.count {
                        std::slice::from_raw_parts_mut(terms, block.len).fill(*values.row(first, row));
                        fold(simd, Terms::Plain(op, Rows::one(terms)), block.len, totals.add(row));
                    }
                }
                // A word is in the low half.
                Op::Scalar(_) => values.row(own, 0).cast::<u64>().write(self.context.bindings.scalars[scalars[first]]),
                Op::Index => {
                    for (row, indices) in block.ranges(true) {
                        let to = std::slice::from_raw_parts_mut(values.row(own, row).cast::<i64>(), indices.len());
                        to.iter_mut().enumerate().for_each(|(at, index)| *index = (indices.start + at) as i64);
                    }
                }
                Op::Load => self.load(simd, &self.program.inputs[first], own, values, block),
                Op::Store => self.store(simd, &self.program.outputs[second], first, values, block),
            }
        }
    }

    #[inline(always)]
    unsafe fn apply<S: Isa>(&self, simd: S, line: &Line, values: &Values, block: &Block<'_>, ahead: usize) {
        let (homes, own) = (&self.program.schedule.homes, usize::from(line.value));
        let (mut count, mut len) = block.extent(homes[own].varies);
        let is_dense = |value: usize| values.is_dense(value, homes[value], len);
        if count > 1 && is_dense(own) && line.instruction.values().iter().all(|&arg| is_dense(arg.into())) {
            (count, len) = (1, count * len);
        }
        let source = |arg: usize| match homes[arg].varies < homes[own].varies {
            true => Source::repeating(values.row(arg, 0)),
            false => Source::block(values.row(arg, 0)),
        };
        let ([a, b, c], prefetched) = (line.instruction.args.map(usize::from), line.prefetches.map(usize::from));
        let upcoming = prefetched.map(|value| values.row(value, 0).wrapping_add(ahead).cast_const());
        let first = Call { args: [source(a), source(b), source(c)], result: values.row(own, 0), len, upcoming };
        let pitches = [a, b, c, own, prefetched.unwrap_or(own)].map(|value| values.pitch(value));
        let calls = Calls { first, count, pitches };
        // SAFETY: the same contract.
        unsafe {
            match line.instruction.op {
                Op::Word(op) => op.specialize(WordOp::on(simd, &calls)),
                Op::Int(op) => op.specialize(IntOp::on(simd, &calls)),
                _ => unreachable!("it computes"),
            }
        }
    }

    /// The indices, in an operand, of a block's values that vary so. Each range comes with the row that it starts at.
    #[inline(always)]
    fn indices(&self, block: &Block<'_>, varies: Varies, whole: bool) -> impl Iterator<Item = (usize, Range<usize>)> {
        let row = self.program.row.unwrap_or(1);
        block.ranges(whole).map(move |(at, indices)| match varies {
            Varies::Never => (at, 0..1),
            Varies::ByRow => (at, indices.start / row..indices.end.div_ceil(row)),
            Varies::ByElement => (at, indices),
        })
    }

    #[inline(always)]
    unsafe fn load<S: Isa>(&self, simd: S, input: &View, value: usize, values: &Values, block: &Block<'_>) {
        let varies = self.program.schedule.homes[value].varies;
        if varies == Varies::ByRow && input.dtype == DType::Float32 {
            let (position, pitch) = self.locate(&input.layout, block);
            let (from, to) = (self.context.start::<f32>(input), values.row(value, 0));
            // SAFETY: the same contract.
            return (0..block.count).for_each(|row| unsafe { to.add(row).write(*from.add(position + row * pitch)) });
        }
        let is_one_row = values.pitch(value) == 0;
        for (row, elements) in self.indices(block, varies, !is_one_row).take(if is_one_row { 1 } else { usize::MAX }) {
            outlined(simd, &Load { input, from: self.context.start(input), elements, register: values.row(value, row) })
        }
    }

    #[inline(always)]
    unsafe fn store<S: Isa>(&self, simd: S, output: &View, value: usize, values: &Values, block: &Block<'_>) {
        let home = self.program.schedule.homes[value];
        let step = usize::from(home.varies == Varies::ByElement);
        if let Some((target, pitch)) = block.target {
            for row in 0..block.count {
                // SAFETY: the same contract.
                unsafe {
                    strided::convert_run(
                        (values.row(value, row), step),
                        (target.add(row * pitch), 1),
                        block.len,
                        identity,
                    )
                }
            }
            return;
        }
        let (varies, step, whole) = match output.layout.rank() < self.program.shape.len() {
            true => (Varies::ByRow, values.pitch(value) / home.floats, true),
            false => (Varies::ByElement, step, values.is_dense(value, home, block.len)),
        };
        for (row, elements) in self.indices(block, varies, whole) {
            outlined(
                simd,
                &Store { output, to: self.context.start(output), elements, from: values.row(value, row), step },
            )
        }
    }
}
