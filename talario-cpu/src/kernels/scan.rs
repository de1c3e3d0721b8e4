//! Running sums and products, within each chunk of a line.

use std::ops::{Add, Mul};

use talario_core::DType;
use talario_core::kernel::{ReduceOp, SCAN_CHUNK};
use talario_core::plan::{Step, View};

use super::{Context, Scratch, Stage, Task};

pub(super) struct Scan {
    op: ReduceOp,
    input: View,
    output: View,
}

impl Scan {
    pub fn new(op: ReduceOp, step: &Step) -> Self {
        Self { op, input: step.inputs[0], output: step.outputs[0] }
    }

    /// Lines that are neighbours in memory advance together.
    ///
    /// # Safety
    /// As for [`Stage::run`], and `T` is the type of the elements.
    unsafe fn accumulate<T: Copy>(&self, task: Task, context: &Context<'_>, combine: impl Fn(T, T) -> T) {
        let [outer, len, inner] = [0, 1, 2].map(|dim| self.output.layout.shape[dim]);
        let chunks = len.div_ceil(SCAN_CHUNK);
        for item in task.share(outer * chunks) {
            let first = item % chunks * SCAN_CHUNK;
            let (start, count) = ((item / chunks * len + first) * inner, SCAN_CHUNK.min(len - first) * inner);
            // SAFETY: both operands are contiguous, and the chunk is this task's own.
            unsafe {
                let (from, to) =
                    (context.start::<T>(&self.input).add(start), context.start::<T>(&self.output).add(start));
                to.copy_from_nonoverlapping(from, inner);
                (inner..count).for_each(|at| to.add(at).write(combine(*to.add(at - inner), *from.add(at))));
            }
        }
    }
}

impl Stage for Scan {
    fn cycles(&self) -> usize {
        self.output.layout.shape.numel() * 4
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        // SAFETY: each arm has the type of the elements.
        unsafe {
            match (self.output.dtype, self.op) {
                (DType::Int64, ReduceOp::Sum) => self.accumulate(task, context, i64::wrapping_add),
                (DType::Int64, _) => self.accumulate(task, context, i64::wrapping_mul),
                (_, ReduceOp::Sum) => self.accumulate(task, context, <f32 as Add>::add),
                _ => self.accumulate(task, context, <f32 as Mul>::mul),
            }
        }
    }
}
