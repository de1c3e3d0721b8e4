//! Running sums, products and extremes, within each chunk of a line.

use std::ops::{Add, Mul};

use talario_core::DType;
use talario_core::kernel::{ReduceOp, SCAN_CHUNK};
use talario_core::plan::{Step, View};

use super::lanes::{larger, smaller};
use super::{Context, Scratch, Stage, Task};

/// Each step along a line waits for the one before, so this many chunks of consecutive elements advance together.
const TOGETHER: usize = 4;

/// The processor overlaps shorter lines than this by itself.
const SHORT: usize = 24;

pub(super) struct Scan {
    op: ReduceOp,
    input: View,
    output: View,
}

impl Scan {
    pub fn new(op: ReduceOp, step: &Step) -> Self {
        Self { op, input: step.inputs[0], output: step.outputs[0] }
    }

    /// # Safety
    /// As for [`Stage::run`], and `T` is the type of the elements.
    unsafe fn accumulate<T: Copy>(&self, task: Task, context: &Context<'_>, combine: impl Fn(T, T) -> T) {
        let [outer, len, inner] = [0, 1, 2].map(|dim| self.output.layout.shape[dim]);
        let (from, to) = (context.start::<T>(&self.input), context.start::<T>(&self.output));
        let chunks = len.div_ceil(SCAN_CHUNK);
        // Where a chunk starts, and its elements.
        let chunk = |item: usize| {
            let (line, first) = if chunks == 1 { (item, 0) } else { (item / chunks, item % chunks * SCAN_CHUNK) };
            ((line * len + first) * inner, SCAN_CHUNK.min(len - first) * inner)
        };
        let mut items = task.share(outer * chunks);
        // SAFETY: both operands are contiguous, and the chunks are this task's own.
        unsafe {
            if inner == 1 && len < SHORT {
                for start in items.map(|line| line * len) {
                    let mut total = *from.add(start);
                    to.add(start).write(total);
                    for at in start + 1..start + len {
                        total = combine(total, *from.add(at));
                        to.add(at).write(total);
                    }
                }
                return;
            }
            while inner == 1 && !items.is_empty() {
                // Past the task's last chunk it is repeated, and writes the same again.
                let own: [_; TOGETHER] = std::array::from_fn(|at| chunk((items.start + at).min(items.end - 1)));
                let shortest = own.iter().fold(usize::MAX, |shortest, &(_, count)| shortest.min(count));
                let mut totals = own.map(|(start, _)| *from.add(start));
                own.iter().zip(totals).for_each(|(&(start, _), total)| to.add(start).write(total));
                let advance = |total: &mut T, at: usize| {
                    *total = combine(*total, *from.add(at));
                    to.add(at).write(*total);
                };
                for at in 1..shortest {
                    totals.iter_mut().zip(&own).for_each(|(total, (start, _))| advance(total, start + at));
                }
                for (mut total, (start, count)) in totals.into_iter().zip(own) {
                    (shortest..count).for_each(|at| advance(&mut total, start + at));
                }
                items.start += TOGETHER;
            }
            // Lines that are neighbours in memory advance together.
            for (start, count) in items.map(chunk) {
                let (from, to) = (from.add(start), to.add(start));
                to.copy_from_nonoverlapping(from, inner);
                (inner..count).for_each(|at| to.add(at).write(combine(*to.add(at - inner), *from.add(at))));
            }
        }
    }
}

impl Stage for Scan {
    fn cycles(&self) -> usize {
        self.output.layout.shape.numel() * 2
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        // SAFETY: each arm has the type of the elements.
        unsafe {
            match (self.output.dtype, self.op) {
                (DType::Int64, ReduceOp::Sum) => self.accumulate(task, context, i64::wrapping_add),
                (DType::Int64, ReduceOp::Prod) => self.accumulate(task, context, i64::wrapping_mul),
                (DType::Int64, ReduceOp::Max) => self.accumulate(task, context, i64::max),
                (DType::Int64, ReduceOp::Min) => self.accumulate(task, context, i64::min),
                (_, ReduceOp::Sum) => self.accumulate(task, context, <f32 as Add>::add),
                (_, ReduceOp::Prod) => self.accumulate(task, context, <f32 as Mul>::mul),
                (_, ReduceOp::Max) => self.accumulate(task, context, larger),
                (_, ReduceOp::Min) => self.accumulate(task, context, smaller),
            }
        }
    }
}
