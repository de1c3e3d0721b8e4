//! Pooling, a plane at a time.

use std::hint::select_unpredictable;
use std::ops::Range;

use talario_core::kernel::{Divisor, Pool, PoolPass, Pooling};
use talario_core::plan::{Step, View};

use super::{Context, Scratch, Stage, Task};

pub(super) struct Pooler {
    kernel: Pool,
    /// The inputs, then the outputs.
    views: Vec<View>,
    planes: usize,
}

impl Pooler {
    pub fn new(kernel: Pool, step: &Step) -> Self {
        let planes = step.outputs[0].layout.shape.iter().rev().skip(2).product();
        Self { kernel, views: step.views().copied().collect(), planes }
    }

    /// One plane of an operand.
    ///
    /// # Safety
    /// `T` is the operand's element, and nothing else refers to the plane if it is written.
    #[expect(clippy::mut_from_ref, reason = "the memory is the plan's, not the stage's")]
    unsafe fn plane<T>(&self, context: &Context<'_>, operand: usize, plane: usize) -> &mut [T] {
        let view = &self.views[operand];
        let len = view.layout.shape.iter().rev().take(2).product();
        // SAFETY: pooling's operands are contiguous stacks of planes.
        unsafe { std::slice::from_raw_parts_mut(context.start::<T>(view).add(plane * len), len) }
    }
}

impl Stage for Pooler {
    fn cycles(&self) -> usize {
        let Pooling { output, kernel, .. } = self.kernel.pooling;
        (self.planes * output[0] * output[1]).saturating_mul(2 * kernel[0] * kernel[1])
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let pooling = &self.kernel.pooling;
        for plane in task.share(self.planes) {
            // SAFETY: each pass has these operands, all in different storage, and the plane is this task's own.
            unsafe {
                let floats = |operand| self.plane::<f32>(context, operand, plane);
                let positions = |operand| self.plane::<i64>(context, operand, plane);
                match self.kernel.pass {
                    PoolPass::Max => max(pooling, floats(0), floats(1), positions(2)),
                    PoolPass::MaxGradient => max_gradient(floats(0), positions(1), floats(2)),
                    PoolPass::Average(divisor) => average(pooling, divisor, floats(0), floats(1)),
                    PoolPass::AverageGradient(divisor) => average_gradient(pooling, divisor, floats(0), floats(1)),
                }
            }
        }
    }
}

/// The positions that a window covers, in row-major order.
#[inline(always)]
fn window(pooling: &Pooling, [row, column]: [usize; 2]) -> impl Iterator<Item = usize> {
    let (columns, width) = (pooling.taps(1, column).step_by(pooling.dilation[1]), pooling.input[1]);
    pooling.taps(0, row).step_by(pooling.dilation[0]).flat_map(move |y| columns.clone().map(move |x| y * width + x))
}

fn windows(pooling: &Pooling) -> impl Iterator<Item = [usize; 2]> {
    (0..pooling.output[0]).flat_map(|row| (0..pooling.output[1]).map(move |column| [row, column]))
}

/// The windows along an axis that do not touch the padding.
fn interior(pooling: &Pooling, axis: usize) -> Range<usize> {
    let (span, padding, stride) =
        ((pooling.kernel[axis] - 1) * pooling.dilation[axis], pooling.padding[axis], pooling.stride[axis]);
    let end = (pooling.input[axis] + padding).saturating_sub(span).div_ceil(stride).min(pooling.output[axis]);
    padding.div_ceil(stride).min(end)..end
}

#[inline(always)]
fn largest(input: &[f32], mut positions: impl Iterator<Item = usize>) -> (f32, i64) {
    let Some(first) = positions.next() else { return (f32::NEG_INFINITY, -1) };
    let (bits, position) = positions.fold((input[first].to_bits(), first), |best, position| {
        let value = input[position];
        select_unpredictable((value > f32::from_bits(best.0)) | value.is_nan(), (value.to_bits(), position), best)
    });
    (f32::from_bits(bits), position as i64)
}

fn max(pooling: &Pooling, input: &[f32], maxima: &mut [f32], positions: &mut [i64]) {
    // The usual windows get loops that are unrolled.
    match pooling.kernel {
        [2, 2] => max_with(pooling, [2, 2], input, maxima, positions),
        [3, 3] => max_with(pooling, [3, 3], input, maxima, positions),
        kernel => max_with(pooling, kernel, input, maxima, positions),
    }
}

#[inline(always)]
fn max_with(pooling: &Pooling, kernel: [usize; 2], input: &[f32], maxima: &mut [f32], positions: &mut [i64]) {
    let Pooling { input: [_, width], output: [_, columns], stride, padding, dilation, .. } = *pooling;
    let (inner_rows, inner_columns) = (interior(pooling, 0), interior(pooling, 1));
    for (row, (maxima, positions)) in
        maxima.chunks_exact_mut(columns).zip(positions.chunks_exact_mut(columns)).enumerate()
    {
        let inner = if inner_rows.contains(&row) { inner_columns.clone() } else { 0..0 };
        for column in (0..inner.start).chain(inner.end..columns) {
            (maxima[column], positions[column]) = largest(input, window(pooling, [row, column]));
        }
        for column in inner {
            let corner = (row * stride[0] - padding[0]) * width + column * stride[1] - padding[1];
            let taps = (0..kernel[0] * kernel[1])
                .map(|tap| corner + tap / kernel[1] * dilation[0] * width + tap % kernel[1] * dilation[1]);
            (maxima[column], positions[column]) = largest(input, taps);
        }
    }
}

fn max_gradient(gradient: &[f32], positions: &[i64], result: &mut [f32]) {
    result.fill(0.0);
    for (&gradient, &position) in gradient.iter().zip(positions) {
        if let Some(sum) = result.get_mut(position as usize) {
            *sum += gradient;
        }
    }
}

fn average(pooling: &Pooling, divisor: Divisor, input: &[f32], averages: &mut [f32]) {
    for (at, average) in windows(pooling).zip(averages) {
        *average = window(pooling, at).fold(0.0, |sum, position| sum + input[position]) / pooling.divisor(divisor, at);
    }
}

fn average_gradient(pooling: &Pooling, divisor: Divisor, gradient: &[f32], result: &mut [f32]) {
    result.fill(0.0);
    for (at, gradient) in windows(pooling).zip(gradient) {
        let share = gradient / pooling.divisor(divisor, at);
        window(pooling, at).for_each(|position| result[position] += share);
    }
}
