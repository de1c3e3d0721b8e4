//! Pooling. Each task takes some of the planes.

use std::ops::Range;
use std::slice::from_ref;

use talario_core::kernel::{Divisor, Pool, PoolPass, Pooling};
use talario_core::limits::Deadline;
use talario_core::plan::{Step, View};

use super::picks::{Picks, TABLE_ENTRIES};
use super::{Context, Scratch, Stage, Task, pieces};
use crate::simd::{Isa, Vectorized};

const EMPTY_WINDOW: (f32, i64) = (f32::NEG_INFINITY, -1);

/// An average works out a window's bounds and divisor once for this many planes.
const TOGETHER: usize = 6;

pub(super) struct PoolStage {
    kernel: Pool,
    /// The inputs, then the outputs.
    views: Vec<View>,
    planes: usize,
}

impl PoolStage {
    pub fn new(kernel: Pool, step: &Step) -> Self {
        let planes = step.outputs[0].layout.shape.iter().rev().skip(2).product();
        Self { kernel, views: step.views().copied().collect(), planes }
    }

    /// Some planes of an operand, or nothing if that was left out.
    ///
    /// # Safety
    /// `T` is the operand's element, and nothing else refers to the planes if they are written.
    #[expect(clippy::mut_from_ref, reason = "the memory is the plan's, not the stage's")]
    unsafe fn planes<T>(&self, context: &Context<'_>, operand: usize, planes: Range<usize>) -> &mut [T] {
        let Some(view) = self.views.get(operand) else { return &mut [] };
        let len: usize = view.layout.shape.iter().rev().take(2).product();
        // SAFETY: pooling's operands are contiguous stacks of planes.
        unsafe { std::slice::from_raw_parts_mut(context.start::<T>(view).add(planes.start * len), planes.len() * len) }
    }
}

impl Stage for PoolStage {
    fn cycles(&self) -> usize {
        let Pooling { output, kernel, .. } = self.kernel.pooling;
        (self.planes * output[0] * output[1]).saturating_mul(2 * kernel[0] * kernel[1])
    }

    fn tasks(&self, threads: usize) -> usize {
        if threads == 1 { 1 } else { (2 * threads).min(self.planes.max(1)) }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let (pooling, deadline) = (&self.kernel.pooling, context.deadline);
        if self.kernel.pass == PoolPass::Max && pooling.kernel[0] * pooling.kernel[1] <= TABLE_ENTRIES {
            return context.instruction_set.dispatch(MaxByVectors {
                stage: self,
                task,
                context,
                table: scratch.picks(),
            });
        }
        let together = if matches!(self.kernel.pass, PoolPass::Max | PoolPass::MaxGradient) { 1 } else { TOGETHER };
        for planes in pieces(task.share(self.planes), together) {
            // SAFETY: each pass has these operands, all in different storage, and the planes are this task's own.
            unsafe {
                let floats = |operand| self.planes::<f32>(context, operand, planes.clone());
                let positions = |operand| self.planes::<i64>(context, operand, planes.clone());
                match self.kernel.pass {
                    PoolPass::Max => max(pooling, deadline, floats(0), floats(1), positions(2)),
                    PoolPass::MaxGradient => max_gradient(floats(0), positions(1), floats(2)),
                    PoolPass::Average(divisor) => average(pooling, deadline, divisor, floats(0), floats(1)),
                    PoolPass::AverageGradient(divisor) => {
                        average_gradient(pooling, deadline, divisor, floats(0), floats(1))
                    }
                }
            }
        }
    }
}

/// Max pooling with a window in each lane. Every plane has the same windows, so their positions are listed once.
struct MaxByVectors<'a> {
    stage: &'a PoolStage,
    task: Task,
    context: &'a Context<'a>,
    /// An entry for each vector of windows and each tap.
    table: &'a mut [Picks],
}

impl Vectorized for MaxByVectors<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Self { stage, task, context, table } = self;
        let (pooling, lanes) = (&stage.kernel.pooling, S::F32_LANES);
        let (taps, columns) = (pooling.kernel[0] * pooling.kernel[1], pooling.output[1]);
        for block in pieces(0..pooling.output[0] * columns, TABLE_ENTRIES / taps * lanes) {
            if context.deadline.has_passed() {
                return;
            }
            let mut any_empty = false;
            for at in 0..block.len().next_multiple_of(lanes) {
                // Repeating a window's last position changes neither its maximum nor where that is.
                let (output, mut last) = ((block.start + at).min(block.end - 1), None);
                let mut positions = window(pooling, [output / columns, output % columns]);
                for tap in 0..taps {
                    last = positions.next().or(last);
                    table[at / lanes * taps + tap].offsets[at % lanes] = last.unwrap_or(0) as u32;
                }
                any_empty |= last.is_none();
            }
            for picks in &mut table[..block.len().div_ceil(lanes) * taps] {
                picks.settle::<S>(pooling.input[0] * pooling.input[1]);
            }
            for plane in task.share(stage.planes) {
                // SAFETY: these are the pass's operands, all in different storage, and the plane is this task's own.
                let (input, maxima, positions) = unsafe {
                    (
                        &*stage.planes::<f32>(context, 0, plane..plane + 1),
                        stage.planes::<f32>(context, 1, plane..plane + 1),
                        stage.planes::<i64>(context, 2, plane..plane + 1),
                    )
                };
                for (outputs, table) in pieces(block.clone(), lanes).zip(table.chunks_exact(taps)) {
                    // SAFETY: the table holds positions within a plane.
                    let (best, best_at) = unsafe {
                        match positions.is_empty() {
                            true => (largest(simd, input, table).0, simd.splat_u32s(0)),
                            false => largest(simd, input, table),
                        }
                    };
                    let (best, best_at): (&[f32], &[u32]) =
                        (bytemuck::cast_slice(from_ref(&best)), bytemuck::cast_slice(from_ref(&best_at)));
                    // A constant length makes the usual case two vector stores.
                    let mut keep = |len: usize| {
                        maxima[outputs.start..][..len].copy_from_slice(&best[..len]);
                        if let Some(positions) = positions.get_mut(outputs.start..outputs.start + len) {
                            positions.iter_mut().zip(best_at).for_each(|(position, &at)| *position = at.into());
                        }
                    };
                    if outputs.len() == lanes { keep(lanes) } else { keep(outputs.len()) }
                }
                for output in block
                    .clone()
                    .take_while(|_| any_empty)
                    .filter(|at| window(pooling, [at / columns, at % columns]).next().is_none())
                {
                    keep_maximum(maxima, positions, output, EMPTY_WINDOW);
                }
            }
        }
    }
}

/// The maximum in each lane, and its position.
///
/// # Safety
/// `table` has been settled for planes like `input`.
#[inline(always)]
unsafe fn largest<S: Isa>(simd: S, input: &[f32], table: &[Picks]) -> (S::f32s, S::u32s) {
    let (mut best, mut best_at) = (simd.splat_f32s(0.0), simd.splat_u32s(0));
    for (tap, picks) in table.iter().enumerate() {
        // SAFETY: the caller vouches for the positions.
        let (values, positions) = (unsafe { picks.read(simd, input.as_ptr()) }, picks.positions::<S>());
        let wins = simd.or_m32s(simd.less_than_f32s(best, values), simd.not_m32s(simd.equal_f32s(values, values)));
        (best, best_at) = match tap {
            0 => (values, positions),
            _ => (simd.select_f32s(wins, values, best), simd.select_u32s(wins, positions, best_at)),
        };
    }
    (best, best_at)
}

/// The positions that a window covers, in row-major order.
#[inline(always)]
fn window(pooling: &Pooling, [row, column]: [usize; 2]) -> impl Iterator<Item = usize> {
    let (columns, width) = (pooling.taps(1, column).step_by(pooling.dilation[1]), pooling.input[1]);
    pooling.taps(0, row).step_by(pooling.dilation[0]).flat_map(move |y| columns.clone().map(move |x| y * width + x))
}

/// One plane is never cut into tasks, and can take hours, so they end early when time is up.
fn windows(pooling: &Pooling, deadline: Deadline) -> impl Iterator<Item = [usize; 2]> {
    let all = (0..pooling.output[0]).flat_map(|row| (0..pooling.output[1]).map(move |column| [row, column]));
    all.take_while(move |_| !deadline.has_passed())
}

/// For windows too large for the table.
fn max(pooling: &Pooling, deadline: Deadline, input: &[f32], maxima: &mut [f32], positions: &mut [i64]) {
    for (output, [row, column]) in windows(pooling, deadline).enumerate() {
        let (columns, mut best) = (pooling.taps(1, column), EMPTY_WINDOW);
        for row in pooling.taps(0, row).step_by(pooling.dilation[0]) {
            let start = row * pooling.input[1];
            for at in (start + columns.start..start + columns.end).step_by(pooling.dilation[1]) {
                if best.1 < 0 || input[at] > best.0 || input[at].is_nan() {
                    best = (input[at], at as i64);
                }
            }
        }
        keep_maximum(maxima, positions, output, best);
    }
}

fn keep_maximum(maxima: &mut [f32], positions: &mut [i64], output: usize, (maximum, position): (f32, i64)) {
    maxima[output] = maximum;
    if let Some(own) = positions.get_mut(output) {
        *own = position;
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

/// Each sum waits for its last addition, so those of all planes advance together.
fn average(pooling: &Pooling, deadline: Deadline, divisor: Divisor, input: &[f32], averages: &mut [f32]) {
    let (area, outputs) = (pooling.input[0] * pooling.input[1], pooling.output[0] * pooling.output[1]);
    let count = averages.len() / outputs;
    // Past the last plane, that is summed again in vain.
    let planes: [_; TOGETHER] = std::array::from_fn(|plane| &input[plane.min(count - 1) * area..][..area]);
    for_each_average(pooling, deadline, divisor, |output, rows, divisor| {
        let mut sums = [0.0; TOGETHER];
        for row in rows {
            row.for_each(|at| sums.iter_mut().zip(planes).for_each(|(sum, plane)| *sum += plane[at]));
        }
        (0..count).zip(sums).for_each(|(plane, sum)| averages[plane * outputs + output] = sum / divisor);
    });
}

fn average_gradient(pooling: &Pooling, deadline: Deadline, divisor: Divisor, gradient: &[f32], result: &mut [f32]) {
    let (area, outputs) = (pooling.input[0] * pooling.input[1], pooling.output[0] * pooling.output[1]);
    let count = gradient.len() / outputs;
    result.fill(0.0);
    for_each_average(pooling, deadline, divisor, |output, rows, divisor| {
        for plane in 0..count {
            let (share, plane) = (gradient[plane * outputs + output] / divisor, &mut result[plane * area..]);
            rows.clone().for_each(|row| plane[row].iter_mut().for_each(|sum| *sum += share));
        }
    });
}

/// The positions in each row of a window.
#[derive(Clone)]
struct Taps {
    row: Range<usize>,
    rows: usize,
    pitch: usize,
}

impl Iterator for Taps {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        self.rows = self.rows.checked_sub(1)?;
        let next = self.row.start + self.pitch..self.row.end + self.pitch;
        Some(std::mem::replace(&mut self.row, next))
    }
}

/// Calls `visit(output, taps, divisor)` for each window of a plane.
#[inline(always)]
fn for_each_average(pooling: &Pooling, deadline: Deadline, divisor: Divisor, mut visit: impl FnMut(usize, Taps, f32)) {
    for (output, at) in windows(pooling, deadline).enumerate() {
        let (rows, columns, pitch) = (pooling.taps(0, at[0]), pooling.taps(1, at[1]), pooling.input[1]);
        let start = rows.start * pitch + columns.start;
        let taps = Taps { row: start..start + columns.len(), rows: rows.len(), pitch };
        visit(output, taps, pooling.divisor(divisor, at, rows.len() * columns.len()));
    }
}
