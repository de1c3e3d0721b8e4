//! Reductions, in the order that `talario_core::kernel::reduce` lays down.

use std::convert::identity;
use std::ops::Range;

use talario_core::kernel::{LANES, REDUCE_CHUNK, Reduce, ReduceOp};
use talario_core::math::{Host, Word};
use talario_core::plan::{Step, View};
use talario_core::{DType, Layout};

use super::lanes::{Source, apply_words};
use super::{Context, Scratch, Stage, Task, strided};
use crate::simd::{Isa, Vectorized, Vectors, load, store};

/// The results that are computed side by side when vectors run across them. All their lanes fit in L1.
const WIDTH: usize = 128;

const _: () = assert!((LANES + 1) * WIDTH <= Scratch::FLOATS && 2 * REDUCE_CHUNK <= Scratch::FLOATS);

pub(super) struct Reduction {
    op: ReduceOp,
    input: View,
    output: View,
    kept: Layout,
    reduced: Layout,
    /// Whether a vector holds one lane of several results, and not several lanes of one.
    across_results: bool,
}

impl Reduction {
    pub fn new(kernel: &Reduce, step: &Step) -> Self {
        let [kept, reduced] = kernel.split(step);
        let (input, output) = (step.inputs[0], step.outputs[0]);
        let by_columns = strided::inner_stride(&kept) < strided::inner_stride(&reduced);
        let across_results =
            input.dtype == DType::Float32 && kept.shape.numel() >= 8 && (by_columns || reduced.shape.numel() < LANES);
        Self { op: kernel.op, input, output, kept, reduced, across_results }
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
        self.input.layout.shape.numel() / 2
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let (input, output) = (context.start(&self.input), context.start(&self.output));
        context.instruction_set.dispatch(Run { reduction: self, task, input, output, scratch: scratch.start() });
    }
}

struct Run<'a> {
    reduction: &'a Reduction,
    task: Task,
    input: *const f32,
    output: *mut f32,
    scratch: *mut f32,
}

impl Vectorized for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let reduction = self.reduction;
        let (results, chunks) = (reduction.kept.shape.numel(), reduction.chunks());
        let width = if reduction.across_results { WIDTH } else { 1 };
        for item in self.task.share(results.div_ceil(width) * chunks) {
            let (first, chunk) = (item / chunks * width, item % chunks);
            let elements = reduction.chunk(chunk);
            // SAFETY: the results and elements are within the input's layout, and the output is `[results, chunks]`.
            unsafe {
                if reduction.across_results {
                    let sums = self.side_by_side(simd, first..(first + WIDTH).min(results), elements);
                    for (result, sum) in (first..).zip(sums) {
                        self.output.add(result * chunks + chunk).write(*sum);
                    }
                } else if reduction.input.dtype == DType::Int64 {
                    self.output.cast::<i64>().add(item).write(self.integers(first, elements));
                } else {
                    // Each arm is compiled with its op as a constant.
                    self.output.add(item).write(match reduction.op {
                        ReduceOp::Sum => self.one_result(simd, ReduceOp::Sum, first, elements),
                        ReduceOp::Prod => self.one_result(simd, ReduceOp::Prod, first, elements),
                        ReduceOp::Max => self.one_result(simd, ReduceOp::Max, first, elements),
                        ReduceOp::Min => self.one_result(simd, ReduceOp::Min, first, elements),
                    });
                }
            }
        }
    }
}

impl Run<'_> {
    /// Reduces one chunk of one result.
    #[inline(always)]
    unsafe fn one_result<S: Isa>(&self, simd: S, op: ReduceOp, result: usize, elements: Range<usize>) -> f32 {
        let (Reduction { kept, reduced, .. }, (op, neutral)) = (self.reduction, op.on_floats());
        let mut lanes = [neutral; LANES];
        // SAFETY: the chunk is within the view, and the scratch holds it padded to whole rounds of lanes.
        unsafe {
            let (first, len) = (self.input.add(kept.position(result)), elements.len());
            let values = if reduced.strides == [1] && len.is_multiple_of(LANES) {
                first.add(elements.start)
            } else {
                strided::read(first, reduced, elements, self.scratch, identity);
                self.scratch.add(len).cast::<[f32; LANES]>().write(lanes);
                self.scratch
            };
            for round in 0..len.div_ceil(LANES) {
                for vector in 0..LANES / S::F32_LANES {
                    let lane = lanes.as_mut_ptr().add(vector * S::F32_LANES);
                    let sum = Word::new(Vectors(simd), load::<S>(lane));
                    let next = Word::new(Vectors(simd), load::<S>(values.add(round * LANES + vector * S::F32_LANES)));
                    store::<S>(lane, op.apply([sum, next, next]).raw());
                }
            }
        }
        for level in (0..LANES.ilog2()).rev() {
            for lane in 0..1 << level {
                let (low, high) =
                    (Word::new(Host, lanes[lane].to_bits()), Word::new(Host, lanes[lane + (1 << level)].to_bits()));
                lanes[lane] = f32::from_bits(op.apply([low, high, high]).raw());
            }
        }
        lanes[0]
    }

    /// Reduces one chunk of up to [`WIDTH`] results.
    #[inline(always)]
    unsafe fn side_by_side<S: Isa>(&self, simd: S, results: Range<usize>, elements: Range<usize>) -> &[f32] {
        let (Reduction { kept, reduced, .. }, (op, neutral)) = (self.reduction, self.reduction.op.on_floats());
        let (width, used_lanes) = (results.len(), elements.len().min(LANES));
        let lane = |index: usize| self.scratch.wrapping_add(index * WIDTH);
        let (row, in_place) = (lane(LANES), kept.strides == [1] && width.is_multiple_of(S::F32_LANES));
        // SAFETY: the rows are within the view, and the scratch holds `WIDTH` floats for each lane and one more row.
        unsafe {
            std::slice::from_raw_parts_mut(self.scratch, used_lanes * WIDTH).fill(neutral);
            for (at, element) in elements.enumerate() {
                let first = self.input.add(reduced.position(element));
                if !in_place {
                    strided::read(first, kept, results.clone(), row, identity);
                }
                let (sums, values) = (lane(at % LANES), if in_place { first.add(results.start) } else { row });
                apply_words(simd, op, [Source::block(sums), Source::block(values), Source::NONE], sums, width);
            }
            for half in (0..LANES.ilog2()).rev().map(|level| 1 << level) {
                for low in (0..half).take_while(|low| low + half < used_lanes) {
                    apply_words(
                        simd,
                        op,
                        [Source::block(lane(low)), Source::block(lane(low + half)), Source::NONE],
                        lane(low),
                        width,
                    );
                }
            }
            std::slice::from_raw_parts(self.scratch, width)
        }
    }

    /// Integer arithmetic is exact, so any order will do.
    unsafe fn integers(&self, result: usize, elements: Range<usize>) -> i64 {
        let (Reduction { kept, reduced, .. }, (op, neutral)) = (self.reduction, self.reduction.op.on_ints());
        let (copy, len) = (self.scratch.cast::<i64>(), elements.len());
        // SAFETY: the chunk is within the view, and the scratch holds a chunk of integers.
        let values = unsafe {
            strided::read(self.input.cast::<i64>().add(kept.position(result)), reduced, elements, copy, identity);
            std::slice::from_raw_parts(copy, len)
        };
        values.iter().fold(neutral, |total, &value| op.apply([total, value, 0]))
    }
}
