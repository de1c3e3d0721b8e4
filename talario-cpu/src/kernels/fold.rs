//! The inner loops of reductions on floats, in the order that `talario_core::kernel::reduce` lays down.

use talario_core::kernel::{LANES, ReduceOp};
use talario_core::math::WordOp;

use super::lanes::{Source, compute};
use crate::simd::{Isa, Vectorized, load, outlined, store};

/// Calls a function that is generic over the instruction set and the instruction that combines two floats.
macro_rules! specialize {
    ($op:expr, $function:ident($($arg:expr),+)) => {
        match $op {
            ReduceOp::Sum => $function::<S, { WordOp::Add as usize }>($($arg),+),
            ReduceOp::Prod => $function::<S, { WordOp::Mul as usize }>($($arg),+),
            ReduceOp::Max => $function::<S, { WordOp::Max as usize }>($($arg),+),
            ReduceOp::Min => $function::<S, { WordOp::Min as usize }>($($arg),+),
        }
    };
}

/// Reduces up to one chunk of floats.
///
/// # Safety
/// There are `len` values.
#[inline(always)]
pub(super) unsafe fn fold<S: Isa>(simd: S, op: ReduceOp, values: Source, len: usize) -> f32 {
    // SAFETY: the same contract.
    unsafe { specialize!(op, fold_with(simd, op.on_floats().1, values, len)) }
}

#[inline(always)]
unsafe fn fold_with<S: Isa, const OP: usize>(simd: S, neutral: f32, values: Source, len: usize) -> f32 {
    // Only as many of these are used as hold the lanes, and they stay in registers.
    let (mut totals, vectors) = ([simd.splat_f32s(neutral); LANES], LANES / S::F32_LANES);
    let mut last = [neutral; LANES];
    // SAFETY: the whole rounds are within the values, and the rest is copied to a round of its own.
    unsafe {
        for (at, last) in (len / LANES * LANES..len).zip(&mut last) {
            *last = *values.start().add(at * values.step());
        }
        for round in 0..len / LANES {
            for (vector, total) in totals[..vectors].iter_mut().enumerate() {
                let next = values.vector::<S>(round * LANES + vector * S::F32_LANES);
                *total = compute::<S, OP>(simd, [*total, next, next]);
            }
        }
        if !len.is_multiple_of(LANES) {
            for (vector, total) in totals[..vectors].iter_mut().enumerate() {
                let next = load::<S>(last.as_ptr().add(vector * S::F32_LANES));
                *total = compute::<S, OP>(simd, [*total, next, next]);
            }
        }
    }
    for level in (0..vectors.ilog2()).rev() {
        for low in 0..1 << level {
            let high = totals[low + (1 << level)];
            totals[low] = compute::<S, OP>(simd, [totals[low], high, high]);
        }
    }
    let mut total = totals[0];
    for level in (0..S::F32_LANES.ilog2()).rev() {
        let high = simd.rotate_left_f32s(total, 1 << level);
        total = compute::<S, OP>(simd, [total, high, high]);
    }
    bytemuck::cast_slice(std::slice::from_ref(&total))[0]
}

/// Rows of floats, which start `pitch` apart.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub first: *const f32,
    pub count: usize,
    pub pitch: usize,
}

impl Rows {
    /// This many are taken in for one load and store of the totals.
    pub const TOGETHER: usize = 4;

    #[inline(always)]
    pub fn one(first: *const f32) -> Self {
        Self { first, count: 1, pitch: 0 }
    }
}

/// `totals[i]` becomes `before[i]` combined with element `i` of each row in turn, for `i` below `len`.
///
/// # Safety
/// All are `len` long, which is whole vectors. `before` is the totals or does not overlap them, and nor do the rows.
#[inline(always)]
pub(super) unsafe fn accumulate<S: Isa>(
    simd: S,
    op: ReduceOp,
    before: Source,
    rows: Rows,
    totals: *mut f32,
    len: usize,
) {
    struct Loop(ReduceOp, Source, Rows, *mut f32, usize);

    impl Vectorized for Loop {
        type Output = ();

        #[inline(always)]
        fn run<S: Isa>(self, simd: S) {
            let Self(op, before, rows, totals, len) = self;
            // SAFETY: `accumulate`'s caller vouches for the lengths.
            unsafe { specialize!(op, accumulate_with(simd, before, rows, totals, len)) }
        }
    }

    outlined(simd, Loop(op, before, rows, totals, len));
}

#[inline(always)]
unsafe fn accumulate_with<S: Isa, const OP: usize>(
    simd: S,
    mut before: Source,
    rows: Rows,
    totals: *mut f32,
    len: usize,
) {
    // SAFETY: the same contract.
    unsafe {
        if rows.count == Rows::TOGETHER {
            return take_in::<S, OP, { Rows::TOGETHER }>(simd, before, rows, totals, len);
        }
        for row in 0..rows.count {
            take_in::<S, OP, 1>(simd, before, Rows::one(rows.first.add(row * rows.pitch)), totals, len);
            before = Source::block(totals);
        }
    }
}

#[inline(always)]
unsafe fn take_in<S: Isa, const OP: usize, const COUNT: usize>(
    simd: S,
    before: Source,
    rows: Rows,
    totals: *mut f32,
    len: usize,
) {
    for at in (0..len / S::F32_LANES).map(|vector| vector * S::F32_LANES) {
        // SAFETY: the same contract.
        unsafe {
            let mut total = before.vector::<S>(at);
            for row in 0..COUNT {
                let next = load::<S>(rows.first.add(row * rows.pitch + at));
                total = compute::<S, OP>(simd, [total, next, next]);
            }
            store::<S>(totals.add(at), total);
        }
    }
}
