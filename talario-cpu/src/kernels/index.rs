//! Gather and scatter.

use std::convert::identity;
use std::ops::Range;

use talario_core::DType;
use talario_core::backend::Fault;
use talario_core::kernel::{Indexed, Lines, Scatter, ScatterOp};
use talario_core::plan::{Step, View};

use super::lanes::{larger, smaller};
use super::picks::{Picks, TABLE_ENTRIES};
use super::strided::{convert_run, for_each_run, inner_stride};
use super::{Context, Scratch, Stage, Task, pieces};
use crate::simd::{Isa, Vectorized, store};

/// Listing the positions of a row pays from this many rows on.
const MANY_ROWS: usize = 8;

/// The offset that an index stands for, or `None` after reporting that it is out of range.
#[inline(always)]
fn checked_offset(kernel: &Indexed, index: i64, context: &Context<'_>) -> Option<usize> {
    if (index as u64) < kernel.extent as u64 {
        return Some(index as usize * kernel.stride);
    }
    context.faults.report(Fault { source: kernel.source, index, extent: kernel.extent });
    None
}

pub(super) struct Gather {
    kernel: Indexed,
    source: View,
    index: View,
    output: View,
}

impl Gather {
    pub fn new(kernel: Indexed, step: &Step) -> Self {
        Self { kernel, source: step.inputs[0], index: step.inputs[1], output: step.outputs[0] }
    }

    /// Whether each run of the output is a copy of a run of the source, as in selecting rows.
    fn copies_runs(&self) -> bool {
        inner_stride(&self.index.layout) == 0 && inner_stride(&self.source.layout) == 1
    }

    /// Whether every row picks the same columns, as in flipping, padding and resizing.
    fn rows_are_alike(&self) -> bool {
        let strides = &self.index.layout.strides;
        strides[..strides.len() - 1].iter().all(|&stride| stride == 0) && inner_stride(&self.source.layout) == 0
    }

    /// Gathers whole rows of 32-bit elements through a table of their positions, unless an index is out of range.
    #[inline(always)]
    unsafe fn gather_alike<S: Isa>(
        &self,
        simd: S,
        rows: Range<usize>,
        context: &Context<'_>,
        table: &mut [Picks],
    ) -> bool {
        let (Indexed { extent, stride, .. }, lanes) = (self.kernel, S::F32_LANES);
        let (source, output) = (context.start::<f32>(&self.source), context.start::<f32>(&self.output));
        let width = self.output.layout.shape[self.output.layout.rank() - 1];
        // SAFETY: the columns are within the views, and the table holds only positions that have been checked.
        unsafe {
            let index =
                |column: usize| *context.start::<i64>(&self.index).add(column * inner_stride(&self.index.layout));
            if width < lanes || (0..width).any(|column| index(column) as u64 >= extent as u64) {
                return false;
            }
            // The last vector of a row overlaps the one before.
            let column = |vector: usize| (vector * lanes).min(width - lanes);
            for vectors in pieces(0..width.div_ceil(lanes), TABLE_ENTRIES) {
                for (picks, vector) in table.iter_mut().zip(vectors.clone()) {
                    for (lane, offset) in picks.offsets[..lanes].iter_mut().enumerate() {
                        *offset = (index(column(vector) + lane) as usize * stride) as u32;
                    }
                    picks.settle::<S>(if stride == 1 { extent } else { 0 });
                }
                for_each_run(
                    [&self.source.layout],
                    rows.start * width..rows.end * width,
                    #[inline(always)]
                    |[from], done, _| {
                        let to = output.add(rows.start * width + done);
                        for (picks, vector) in table.iter().zip(vectors.clone()) {
                            store::<S>(to.add(column(vector)), picks.read(simd, source.add(from)));
                        }
                    },
                );
            }
        }
        true
    }

    /// `T` is an integer of the elements' size, and `ones` has every bit set: a NaN in each float format.
    #[inline(always)]
    unsafe fn gather<T: Copy + Default>(&self, elements: Range<usize>, context: &Context<'_>, ones: T) {
        let missing = if self.output.dtype.is_float() { ones } else { T::default() };
        let (source, indices) = (context.start::<T>(&self.source), context.start::<i64>(&self.index));
        let output = context.start::<T>(&self.output).wrapping_add(elements.start);
        let (layouts, kernel, copies_runs) =
            ([&self.source.layout, &self.index.layout], self.kernel, self.copies_runs());
        let [source_stride, index_stride] = layouts.map(inner_stride);
        for_each_run(
            layouts,
            elements,
            #[inline(always)]
            |[from, index], done, len| {
                // SAFETY: the runs are within their views, and a checked offset stays within the indexed dimension.
                unsafe {
                    let offset = |at: usize| checked_offset(&kernel, *indices.add(index + at * index_stride), context);
                    if copies_runs && let Some(offset) = offset(0) {
                        return convert_run((source.add(from + offset), 1), (output.add(done), 1), len, identity);
                    }
                    for at in 0..len {
                        let value =
                            offset(at).map_or(missing, |offset| *source.add(from + at * source_stride + offset));
                        output.add(done + at).write(value);
                    }
                }
            },
        );
    }
}

impl Stage for Gather {
    fn cycles(&self) -> usize {
        let elements = self.output.layout.shape.numel();
        if self.copies_runs() || self.rows_are_alike() { elements * self.output.dtype.size() / 8 } else { elements * 3 }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        context.instruction_set.dispatch(Gathering { stage: self, task, context, table: scratch.picks() });
    }
}

struct Gathering<'a> {
    stage: &'a Gather,
    task: Task,
    context: &'a Context<'a>,
    table: &'a mut [Picks],
}

impl Vectorized for Gathering<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Self { stage, task, context, table } = self;
        let (shape, size) = (&stage.output.layout.shape, stage.output.dtype.size());
        let rows = shape[..shape.len() - 1].iter().product();
        // SAFETY: each type has the size of the elements. All tasks see the same indices, so all go the same way.
        unsafe {
            let is_tabled = size == size_of::<f32>() && rows >= MANY_ROWS * task.count && stage.rows_are_alike();
            if is_tabled && stage.gather_alike(simd, task.share(rows), context, table) {
                return;
            }
            let elements = task.share(shape.numel());
            match size {
                1 => stage.gather(elements, context, u8::MAX),
                2 => stage.gather(elements, context, u16::MAX),
                4 => stage.gather(elements, context, u32::MAX),
                _ => stage.gather(elements, context, u64::MAX),
            }
        }
    }
}

pub(super) struct ScatterStage {
    kernel: Scatter,
    lines: Lines,
    source: View,
    index: View,
    target: View,
}

impl ScatterStage {
    pub fn new(kernel: Scatter, step: &Step) -> Self {
        Self {
            kernel,
            lines: kernel.lines(step),
            source: step.inputs[0],
            index: step.inputs[1],
            target: step.outputs[0],
        }
    }

    /// `T` has the elements' size, and `combine` takes the target's element and the value.
    #[inline(never)]
    unsafe fn scatter<T: Copy>(&self, task: Task, context: &Context<'_>, combine: impl Fn(T, T) -> T) {
        let (source, target) = (context.start::<T>(&self.source), context.start::<T>(&self.target));
        let (indices, kernel) = (context.start::<i64>(&self.index), self.kernel.indexed);
        let &Lines { ref starts, len: steps, strides } = &self.lines;
        let [source_stride, index_stride, target_stride] = starts.each_ref().map(inner_stride);
        let whole_rows = [source_stride, index_stride, target_stride] == [1, 0, 1];
        // Lines that are neighbours in the target advance together. Otherwise each is finished while it is in the cache.
        let together = target_stride < kernel.stride && starts[0].shape.numel() > 1 || steps == 1;
        for_each_run(
            starts.each_ref(),
            task.share(starts[0].shape.numel()),
            #[inline(always)]
            |[from, index, to], _, lines| {
                // SAFETY: the lines are within their views and are this task's own, and a checked offset stays within
                // the indexed dimension.
                unsafe {
                    let value = |line: usize, step: usize| source.add(from + line * source_stride + step * strides[0]);
                    let place = |line: usize, step: usize| {
                        checked_offset(&kernel, *indices.add(index + line * index_stride + step * strides[1]), context)
                            .map(|offset| target.add(to + line * target_stride + offset))
                    };
                    let put = |line: usize, step: usize| {
                        if let Some(place) = place(line, step) {
                            place.write(combine(*place, *value(line, step)));
                        }
                    };
                    if !together {
                        return (0..lines).for_each(|line| (0..steps).for_each(|step| put(line, step)));
                    }
                    for step in 0..steps {
                        if whole_rows && let Some(row) = place(0, step) {
                            combine_row(row, value(0, step), lines, &combine);
                        } else {
                            (0..lines).for_each(|line| put(line, step));
                        }
                    }
                }
            },
        );
    }
}

/// # Safety
/// Both have `len` elements, and do not overlap.
#[inline(always)]
unsafe fn combine_row<T: Copy>(row: *mut T, values: *const T, len: usize, combine: impl Fn(T, T) -> T) {
    /// Arrays of a fixed length become vectors, with none of the prologue that a short loop would mostly be.
    const PIECE: usize = 8;
    // SAFETY: the same contract.
    unsafe {
        for piece in 0..len / PIECE {
            let (own, given) = (row.cast::<[T; PIECE]>().add(piece), values.cast::<[T; PIECE]>().add(piece).read());
            let mut combined = own.read();
            (0..PIECE).for_each(|at| combined[at] = combine(combined[at], given[at]));
            own.write(combined);
        }
        (len / PIECE * PIECE..len).for_each(|at| row.add(at).write(combine(*row.add(at), *values.add(at))));
    }
}

impl Stage for ScatterStage {
    fn cycles(&self) -> usize {
        self.source.layout.shape.numel() * 3
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        // SAFETY: each type has the size of the elements.
        unsafe {
            match (self.kernel.op, self.target.dtype, self.target.dtype.size()) {
                (ScatterOp::Add, DType::Int64, _) => self.scatter(task, context, i64::wrapping_add),
                (ScatterOp::Add, ..) => self.scatter(task, context, |sum: f32, value| sum + value),
                (ScatterOp::Multiply, DType::Int64, _) => self.scatter(task, context, i64::wrapping_mul),
                (ScatterOp::Multiply, ..) => self.scatter(task, context, |product: f32, value| product * value),
                (ScatterOp::Max, DType::Int64, _) => self.scatter(task, context, i64::max),
                (ScatterOp::Max, ..) => self.scatter(task, context, larger),
                (ScatterOp::Min, DType::Int64, _) => self.scatter(task, context, i64::min),
                (ScatterOp::Min, ..) => self.scatter(task, context, smaller),
                (.., 1) => self.scatter(task, context, |_, value: u8| value),
                (.., 2) => self.scatter(task, context, |_, value: u16| value),
                (.., 4) => self.scatter(task, context, |_, value: u32| value),
                _ => self.scatter(task, context, |_, value: u64| value),
            }
        }
    }
}
