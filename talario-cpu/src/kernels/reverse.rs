//! Copies in reverse order.

use talario_core::plan::{Step, View};

use super::{Context, Scratch, Stage, Task};
use crate::simd::{Isa, Vectorized};

/// Arrays of this length become vectors.
const PIECE: usize = 8;

pub(super) struct Reverse {
    input: View,
    output: View,
}

impl Reverse {
    pub fn new(step: &Step) -> Self {
        Self { input: step.inputs[0], output: step.outputs[0] }
    }

    /// # Safety
    /// As for [`Stage::run`], and `T` has the size of the elements.
    #[inline(always)]
    unsafe fn copy<T: Copy>(&self, task: Task, context: &Context<'_>) {
        let [outer, len, inner] = [0, 1, 2].map(|dim| self.output.layout.shape[dim]);
        let (from, to) = (context.start::<T>(&self.input), context.start::<T>(&self.output));
        let own = task.share(outer * len);
        for line in own.start / len..own.end.div_ceil(len) {
            let (mut at, end) = (own.start.max(line * len), own.end.min((line + 1) * len));
            // Slice `at` comes from the one that ends at `mirror - at`.
            let mirror = (2 * line + 1) * len;
            // SAFETY: both operands are contiguous and apart, and these slices of the output are this task's own.
            unsafe {
                if inner > 1 {
                    for at in at..end {
                        let (from, to) = (from.add((mirror - at - 1) * inner), to.add(at * inner));
                        if inner >= PIECE {
                            to.copy_from_nonoverlapping(from, inner);
                        } else {
                            (0..PIECE).filter(|&at| at < inner).for_each(|at| to.add(at).write(*from.add(at)));
                        }
                    }
                    continue;
                }
                let is_long = end - at >= PIECE;
                while is_long && at < end {
                    // The last piece overlaps the one before.
                    at = at.min(end - PIECE);
                    let piece = from.add(mirror - at - PIECE).cast::<[T; PIECE]>().read();
                    to.add(at).cast::<[T; PIECE]>().write(std::array::from_fn(|lane| piece[PIECE - 1 - lane]));
                    at += PIECE;
                }
                (at..end).take(PIECE - 1).for_each(|at| to.add(at).write(*from.add(mirror - at - 1)));
            }
        }
    }
}

impl Stage for Reverse {
    fn cycles(&self) -> usize {
        self.output.layout.shape.numel() / 2
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        context.instruction_set.dispatch(Run(self, task, context));
    }
}

struct Run<'a>(&'a Reverse, Task, &'a Context<'a>);

impl Vectorized for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        let Self(stage, task, context) = self;
        // SAFETY: each type has the size of the elements.
        unsafe {
            match stage.output.dtype.size() {
                1 => stage.copy::<u8>(task, context),
                2 => stage.copy::<u16>(task, context),
                4 => stage.copy::<u32>(task, context),
                _ => stage.copy::<u64>(task, context),
            }
        }
    }
}
