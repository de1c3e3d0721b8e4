//! Gather and scatter-add.

use std::ops::Range;

use talario_core::backend::Fault;
use talario_core::kernel::{Indexed, Lines};
use talario_core::plan::{Step, View};

use super::strided::{for_each_run, inner_stride};
use super::{Context, Scratch, Stage, Task};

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

    /// `T` is an integer of the elements' size, and `ones` has every bit set: a NaN in each float format.
    unsafe fn gather<T: Copy + Default>(&self, elements: Range<usize>, context: &Context<'_>, ones: T) {
        let missing = if self.output.dtype.is_float() { ones } else { T::default() };
        let (source, indices) = (context.start::<T>(&self.source), context.start::<i64>(&self.index));
        let output = context.start::<T>(&self.output).wrapping_add(elements.start);
        let layouts = [&self.source.layout, &self.index.layout];
        let [source_stride, index_stride] = layouts.map(inner_stride);
        for_each_run(layouts, elements, |[from, index], done, len| {
            // SAFETY: the runs are within their views, and a checked offset stays within the indexed dimension.
            unsafe {
                let offset = |at: usize| checked_offset(&self.kernel, *indices.add(index + at * index_stride), context);
                if self.copies_runs()
                    && let Some(offset) = offset(0)
                {
                    return output.add(done).copy_from_nonoverlapping(source.add(from + offset), len);
                }
                for at in 0..len {
                    output
                        .add(done + at)
                        .write(offset(at).map_or(missing, |offset| *source.add(from + at * source_stride + offset)));
                }
            }
        });
    }
}

impl Stage for Gather {
    fn cycles(&self) -> usize {
        let elements = self.output.layout.shape.numel();
        if self.copies_runs() { elements * self.output.dtype.size() / 8 } else { elements * 3 }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let elements = task.share(self.output.layout.shape.numel());
        // SAFETY: each type has the size of the elements.
        unsafe {
            match self.output.dtype.size() {
                1 => self.gather(elements, context, u8::MAX),
                2 => self.gather(elements, context, u16::MAX),
                4 => self.gather(elements, context, u32::MAX),
                _ => self.gather(elements, context, u64::MAX),
            }
        }
    }
}

pub(super) struct ScatterAdd {
    kernel: Indexed,
    lines: Lines,
    source: View,
    index: View,
    target: View,
}

impl ScatterAdd {
    pub fn new(kernel: Indexed, step: &Step) -> Self {
        Self { kernel, lines: Lines::of(step), source: step.inputs[0], index: step.inputs[1], target: step.outputs[0] }
    }
}

impl Stage for ScatterAdd {
    fn cycles(&self) -> usize {
        self.source.layout.shape.numel() * 3
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let (source, target) = (context.start::<f32>(&self.source), context.start::<f32>(&self.target));
        let indices = context.start::<i64>(&self.index);
        let Lines { starts, len: steps, strides } = &self.lines;
        let [source_stride, index_stride, target_stride] = starts.each_ref().map(inner_stride);
        // Neighbouring lines advance together, since they are usually neighbours in memory.
        for_each_run(starts.each_ref(), task.share(starts[0].shape.numel()), |[from, index, to], _, lines| {
            for (step, line) in (0..*steps).flat_map(|step| (0..lines).map(move |line| (step, line))) {
                // SAFETY: the lines are within their views and are this task's own, and a checked offset stays
                // within the indexed dimension.
                unsafe {
                    let index = *indices.add(index + line * index_stride + step * strides[1]);
                    if let Some(offset) = checked_offset(&self.kernel, index, context) {
                        *target.add(to + line * target_stride + offset) +=
                            *source.add(from + line * source_stride + step * strides[0]);
                    }
                }
            }
        });
    }
}
