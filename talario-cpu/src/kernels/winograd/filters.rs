//! Transforming filters, each of which is one tile.

use std::marker::PhantomData;

use talario_core::kernel::TileTransform;

use super::rules::{Rule, transform};
use super::{LINE, Share, Transform, column, prefetch_positions};
use crate::kernels::pieces;
use crate::simd::{Isa, SQUARE, Vectorized, prefetch};

pub(super) const SIDE: usize = 3;
pub(super) const TAPS: usize = SIDE * SIDE;

/// How many lines ahead the operands are prefetched.
const AHEAD: usize = 4;

pub(super) struct Filters<'a, R>(pub Share<'a>, pub PhantomData<R>);

impl<R: Rule> Vectorized for Filters<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Share { stage: Transform { kernel, planes, matrices, fallback }, context, rows, channels, scratch, .. } =
            self.0;
        let (is_inverse, is_flipped) =
            (const { R::TRANSFORM.is_inverse() }, kernel.transform == TileTransform::FlippedFilter);
        let (strides, pitch, row_stride) =
            (&*planes.layout.strides, matrices.layout.strides[0], matrices.layout.strides[1]);
        // The scratch memory has a line for each tap.
        let (first_tap, tap_step) = if is_flipped { ((TAPS - 1) * LINE, -(LINE as isize)) } else { (0, LINE as isize) };
        // A panel at a time, each matrix is walked in order.
        for panel in pieces(channels, matrices.layout.shape[3].max(LINE)) {
            for stack in rows.clone() {
                let row = self.0.matrices.wrapping_add(stack * row_stride);
                for line in pieces(panel.clone(), LINE) {
                    let filters =
                        context.start::<f32>(planes).wrapping_add(stack * strides[0] + line.start * strides[1]);
                    // SAFETY: these filters and their line of each matrix are this task's own.
                    unsafe {
                        if !is_inverse {
                            (0..LINE)
                                .for_each(|at| prefetch(filters.wrapping_add(AHEAD * strides[0] + at * strides[1])));
                            exchange::<S, true>(simd, filters, strides[1], line.len(), scratch);
                        }
                        let mut total = simd.splat_f32s(0.0);
                        for at in (0..LINE).step_by(S::F32_LANES) {
                            let (taps, first) =
                                (scratch.add(first_tap + at), row.add(column(matrices, line.start + at)));
                            if at == 0 && !kernel.multiplies {
                                prefetch_positions(first.wrapping_add(AHEAD * LINE), pitch);
                            }
                            let tap = |y: usize, x: usize| taps.wrapping_offset((y * SIDE + x) as isize * tap_step);
                            total = simd.add_f32s(total, transform::<S, R>(simd, tap, first, pitch));
                        }
                        let Some(fallback) = fallback.as_ref().filter(|_| is_inverse) else { continue };
                        exchange::<S, false>(simd, filters, strides[1], line.len(), scratch);
                        if simd.reduce_sum_f32s(total).is_finite() {
                            continue;
                        }
                        for channel in line.clone().take_while(|_| !context.deadline.has_passed()) {
                            let taps = &mut *filters.add((channel - line.start) * strides[1]).cast::<[f32; TAPS]>();
                            if taps.iter().any(|tap| !tap.is_finite()) {
                                let sums = fallback.filter_gradient(context, [stack, channel]);
                                taps.iter_mut()
                                    .zip(sums)
                                    .filter(|(tap, _)| !tap.is_finite())
                                    .for_each(|(tap, sum)| *tap = sum);
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Copies up to a line of filters into lanes if `PACK`, where the rest are zeros, and otherwise out of them.
///
/// # Safety
/// There are `count` filters, `stride` apart, and `taps` has a line for each tap.
#[inline(always)]
unsafe fn exchange<S: Isa, const PACK: bool>(simd: S, filters: *mut f32, stride: usize, count: usize, taps: *mut f32) {
    let squares = count / SQUARE;
    // SAFETY: the same contract.
    unsafe {
        if PACK && count < LINE {
            taps.write_bytes(0, TAPS * LINE);
        }
        for first in (0..squares).map(|square| square * SQUARE) {
            let by_filter = std::array::from_fn(|at| filters.add((first + at) * stride));
            let by_tap = std::array::from_fn(|at| taps.add(at * LINE + first));
            if PACK { simd.transpose(by_filter, by_tap) } else { simd.transpose(by_tap, by_filter) }
        }
        let copy = |filter: usize, tap: usize| {
            let (own, lane) = (filters.add(filter * stride + tap), taps.add(tap * LINE + filter));
            if PACK { *lane = *own } else { *own = *lane }
        };
        (0..count).for_each(|filter| copy(filter, TAPS - 1));
        (squares * SQUARE..count).for_each(|filter| (0..SQUARE).for_each(|tap| copy(filter, tap)));
    }
}
