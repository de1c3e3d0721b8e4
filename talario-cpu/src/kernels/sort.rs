//! The passes of a merge sort, and binary search.

use talario_core::kernel::{FIRST_RUN, Sort};
use talario_core::plan::{Step, View};

use super::{Context, Scratch, Stage, Task};

pub(super) struct SortPass {
    kernel: Sort,
    inputs: Vec<View>,
    outputs: [View; 2],
}

impl SortPass {
    pub fn new(kernel: Sort, step: &Step) -> Self {
        Self { kernel, inputs: step.inputs.clone(), outputs: [step.outputs[0], step.outputs[1]] }
    }

    /// The length of a line, and of the runs that the pass writes.
    fn lengths(&self) -> (usize, usize) {
        (self.outputs[0].layout.shape[1], self.kernel.merged_run.map_or(FIRST_RUN, |run| 2 * run))
    }
}

impl Stage for SortPass {
    fn cycles(&self) -> usize {
        let (elements, (_, run)) = (self.outputs[0].layout.shape.numel(), self.lengths());
        if self.kernel.merged_run.is_some() {
            elements.div_ceil(run) * run.min(self.kernel.keep) * 8
        } else {
            elements * 30
        }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let (Sort { merged_run, keep }, (len, run)) = (self.kernel, self.lengths());
        let runs = len.div_ceil(run);
        for item in task.share(self.outputs[0].layout.shape[0] * runs) {
            let first = item % runs * run;
            let (start, count) = (item / runs * len + first, run.min(len - first));
            let at_run = |view: &View| context.start::<i64>(view).wrapping_add(start);
            let (keys, [sorted_keys, sorted_positions]) =
                (at_run(&self.inputs[0]), self.outputs.each_ref().map(at_run));
            // SAFETY: the run is within its line and is this task's own, and only what the last pass kept is read.
            unsafe {
                let Some(half) = merged_run else {
                    // An element's place is the number that come before it. Counting them needs no branch.
                    let keys = std::slice::from_raw_parts(keys, count);
                    for (at, &key) in keys.iter().enumerate() {
                        let earlier = keys[..at].iter().filter(|&&other| other <= key).count();
                        let place = earlier + keys[at + 1..].iter().filter(|&&other| other < key).count();
                        sorted_keys.add(place).write(key);
                        sorted_positions.add(place).write((first + at) as i64);
                    }
                    continue;
                };
                let positions = at_run(&self.inputs[1]);
                let (mut left, mut right) = (0..half.min(count), half..count);
                for place in 0..count.min(keep) {
                    let from_right =
                        left.is_empty() || !right.is_empty() && *keys.add(right.start) < *keys.add(left.start);
                    let at = std::hint::select_unpredictable(from_right, right.start, left.start);
                    left.start += usize::from(!from_right);
                    right.start += usize::from(from_right);
                    sorted_keys.add(place).write(*keys.add(at));
                    sorted_positions.add(place).write(*positions.add(at));
                }
            }
        }
    }
}

pub(super) struct Search {
    sorted: View,
    needles: View,
    output: View,
}

impl Search {
    pub fn new(step: &Step) -> Self {
        Self { sorted: step.inputs[0], needles: step.inputs[1], output: step.outputs[0] }
    }
}

impl Stage for Search {
    fn cycles(&self) -> usize {
        self.output.layout.shape.numel() * 5 * (self.sorted.layout.shape[1].ilog2() as usize + 1)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let (len, per_line) = (self.sorted.layout.shape[1], self.needles.layout.shape[1]);
        let [sorted, needles, output] =
            [&self.sorted, &self.needles, &self.output].map(|view| context.start::<i64>(view));
        for at in task.share(self.output.layout.shape.numel()) {
            // SAFETY: the operands are contiguous and have as many lines, and the element is this task's own.
            unsafe {
                let (line, needle) =
                    (std::slice::from_raw_parts(sorted.add(at / per_line * len), len), *needles.add(at));
                output.add(at).write(line.partition_point(|&key| key <= needle) as i64);
            }
        }
    }
}
