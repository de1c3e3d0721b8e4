//! The inner loops of reductions on floats, in the order that `talario_core::kernel::reduce` lays down.

use talario_core::kernel::{LANES, Op, ReduceOp};
use talario_core::math::WordOp;

use super::lanes::{Source, compute};
use crate::simd::{CACHE_LINE_FLOATS, Isa, Vectorized, load, outlined, prefetch_near, store};

/// The floats by which a row is prefetched, so that memory is not idle while the one before is folded.
const AHEAD: usize = 512;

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

/// What is reduced.
#[derive(Clone, Copy)]
pub(super) enum Terms {
    Plain(ReduceOp, Rows),
    /// The results of an instruction that is so common there that they are not stored first, and its arguments.
    Computed(WordOp, Rows, Rows),
}

impl Terms {
    /// Whether they can be this reduction of this instruction's results. Each argument is a row, or a number for one.
    pub fn takes(op: ReduceOp, instruction: Op, are_rows: impl Iterator<Item = bool>) -> bool {
        match (op, instruction) {
            (ReduceOp::Sum, Op::Word(WordOp::Mul)) => are_rows.eq([true, true]),
            (ReduceOp::Sum, Op::Word(op)) if Self::has_number(op) => are_rows.eq([true, false]),
            (ReduceOp::Max, Op::Word(WordOp::Abs)) => are_rows.eq([true]),
            _ => false,
        }
    }

    /// Whether an instruction's second argument is one number for each row.
    pub const fn has_number(op: WordOp) -> bool {
        matches!(op, WordOp::SquaredDifference | WordOp::SquaredProduct)
    }
}

/// Reduces each of some rows, of up to one chunk of floats, to one of `totals`.
///
/// # Safety
/// Each row has `len` values, and there is room for the totals.
#[inline(always)]
pub(super) unsafe fn fold<S: Isa>(simd: S, terms: Terms, len: usize, totals: *mut f32) {
    struct Loop(Terms, usize, *mut f32);

    impl Vectorized for &Loop {
        type Output = ();

        #[inline(always)]
        fn run<S: Isa>(self, simd: S) {
            const ADD: usize = WordOp::Add as usize;
            const MUL: usize = WordOp::Mul as usize;
            const MAX: usize = WordOp::Max as usize;
            const MIN: usize = WordOp::Min as usize;
            let &Loop(terms, len, totals) = self;
            // SAFETY: `fold`'s caller vouches for the lengths.
            unsafe {
                match terms {
                    Terms::Plain(ReduceOp::Sum, rows) => fold_rows::<S, ADD, PLAIN>(simd, [rows; 2], len, totals),
                    Terms::Plain(ReduceOp::Prod, rows) => fold_rows::<S, MUL, PLAIN>(simd, [rows; 2], len, totals),
                    Terms::Plain(ReduceOp::Max, rows) => fold_rows::<S, MAX, PLAIN>(simd, [rows; 2], len, totals),
                    Terms::Plain(ReduceOp::Min, rows) => fold_rows::<S, MIN, PLAIN>(simd, [rows; 2], len, totals),
                    Terms::Computed(WordOp::Mul, a, b) => fold_rows::<S, ADD, MUL>(simd, [a, b], len, totals),
                    Terms::Computed(WordOp::SquaredDifference, a, b) => {
                        fold_rows::<S, ADD, { WordOp::SquaredDifference as usize }>(simd, [a, b], len, totals)
                    }
                    Terms::Computed(WordOp::SquaredProduct, a, b) => {
                        fold_rows::<S, ADD, { WordOp::SquaredProduct as usize }>(simd, [a, b], len, totals)
                    }
                    Terms::Computed(_, rows, _) => fold_rows::<S, MAX, MAGNITUDES>(simd, [rows; 2], len, totals),
                }
            }
        }
    }

    outlined(simd, &Loop(terms, len, totals));
}

/// The instruction that gives the terms. No fold takes in a negation, so that stands for none.
const PLAIN: usize = WordOp::Neg as usize;
const MAGNITUDES: usize = WordOp::Abs as usize;

#[inline(always)]
fn term<S: Isa, const TERMS: usize>(simd: S, first: S::f32s, second: S::f32s) -> S::f32s {
    if TERMS == PLAIN { first } else { compute::<S, TERMS>(simd, [first, second, second]) }
}

#[inline(always)]
fn take<S: Isa, const OP: usize, const TERMS: usize>(simd: S, total: S::f32s, term: S::f32s) -> S::f32s {
    if TERMS == MAGNITUDES {
        // The bits of magnitudes are in order, with NaN last, and integers take one instruction.
        let larger = simd.max_i32s(bytemuck::cast(total), bytemuck::cast(term));
        return bytemuck::cast(larger);
    }
    compute::<S, OP>(simd, [total, term, term])
}

#[inline(always)]
unsafe fn fold_rows<S: Isa, const OP: usize, const TERMS: usize>(
    simd: S,
    [rows, others]: [Rows; 2],
    len: usize,
    results: *mut f32,
) {
    let neutral = const {
        match WordOp::ALL[OP] {
            WordOp::Add => ReduceOp::Sum,
            WordOp::Mul => ReduceOp::Prod,
            WordOp::Max => ReduceOp::Max,
            _ => ReduceOp::Min,
        }
        .on_floats()
        .1
    };
    let (neutral, vectors) = (simd.splat_f32s(neutral), LANES / S::F32_LANES);
    let ragged = simd.mask_between_m32s(0, (len % S::F32_LANES) as u32).mask();
    for row in 0..rows.count {
        // Only as many of these are used as hold the lanes, and they stay in registers.
        let (mut totals, mut at) = ([neutral; LANES], 0);
        let (first, second) =
            (rows.first.wrapping_add(row * rows.pitch), others.first.wrapping_add(row * others.pitch));
        // SAFETY: the whole vectors are within the row, and the last is read only as far as the row goes.
        unsafe {
            // In place of a second row, the first is read again, in vain.
            let has_number = const { Terms::has_number(WordOp::ALL[TERMS]) };
            let (number, second) = if has_number { (Some(simd.splat_f32s(*second)), first) } else { (None, second) };
            for _ in 0..len / LANES {
                prefetch_near(first.wrapping_add(at + AHEAD));
                prefetch_near(first.wrapping_add(at + AHEAD + CACHE_LINE_FLOATS));
                for total in &mut totals[..vectors] {
                    let next =
                        term::<S, TERMS>(simd, load::<S>(first.add(at)), number.unwrap_or(load::<S>(second.add(at))));
                    (*total, at) = (take::<S, OP, TERMS>(simd, *total, next), at + S::F32_LANES);
                }
            }
            for total in &mut totals[..vectors] {
                if at + S::F32_LANES <= len {
                    let next =
                        term::<S, TERMS>(simd, load::<S>(first.add(at)), number.unwrap_or(load::<S>(second.add(at))));
                    *total = take::<S, OP, TERMS>(simd, *total, next);
                } else if at < len {
                    let own = simd.mask_load_ptr_f32s(ragged.into(), first.add(at));
                    let next = term::<S, TERMS>(
                        simd,
                        own,
                        number.unwrap_or(simd.mask_load_ptr_f32s(ragged.into(), second.add(at))),
                    );
                    *total = take::<S, OP, TERMS>(simd, *total, simd.select_f32s(ragged, next, neutral));
                }
                at += S::F32_LANES;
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
            let high = simd.upper_lanes(total, 1 << level);
            total = compute::<S, OP>(simd, [total, high, high]);
        }
        // SAFETY: the caller vouches for the room.
        unsafe { results.add(row).write(bytemuck::cast_slice(std::slice::from_ref(&total))[0]) };
    }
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
/// All are `len` long, rounded up to whole vectors. `before` is the totals or does not overlap them. A row does not
/// overlap them either, or starts at least `len` after them.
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
        let mut row = 0;
        while row < rows.count {
            let rest = Rows { first: rows.first.add(row * rows.pitch), ..rows };
            if rows.count - row >= Rows::TOGETHER {
                take_in::<S, OP, { Rows::TOGETHER }>(simd, before, rest, totals, len);
                row += Rows::TOGETHER;
            } else {
                take_in::<S, OP, 1>(simd, before, rest, totals, len);
                row += 1;
            }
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
    for at in (0..len.div_ceil(S::F32_LANES)).map(|vector| vector * S::F32_LANES) {
        // SAFETY: the same contract.
        unsafe {
            let mut total = before.vector(simd, at);
            for row in 0..COUNT {
                let next = load::<S>(rows.first.add(row * rows.pitch + at));
                total = compute::<S, OP>(simd, [total, next, next]);
            }
            store::<S>(totals.add(at), total);
        }
    }
}
