//! The arithmetic of each transform, on one tile of a vector of channels.

use talario_core::kernel::{TileTransform, Winograd};

use super::SIDE;
use crate::simd::{Isa, load, store};

/// Transforms a tile from its pixels to its positions in the matrices, or back. Returns a sum of an inverse transform's
/// results, which is finite only if they all are.
///
/// # Safety
/// There is a vector at each `pixel` within the rule's side, and at `first` plus each of 36 multiples of `pitch`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll")]
pub(super) unsafe fn transform<S: Isa, R: Rule>(
    simd: S,
    pixel: impl Fn(usize, usize) -> *mut f32,
    first: *mut f32,
    pitch: usize,
) -> S::f32s {
    let (is_inverse, side) = const { (R::TRANSFORM.is_inverse(), R::TRANSFORM.side()) };
    let (from, to) = if is_inverse { (SIDE, side) } else { (side, SIDE) };
    let place = |in_matrices: bool, y: usize, x: usize| match in_matrices {
        true => first.wrapping_add((y * SIDE + x) * pitch),
        false => pixel(y, x),
    };
    let zero = simd.splat_f32s(0.0);
    let (mut rows, mut total) = ([[zero; SIDE]; SIDE], zero);
    for x in 0..from {
        let mut column = [zero; SIDE];
        for y in 0..from {
            // SAFETY: the same contract.
            column[y] = unsafe { load::<S>(place(is_inverse, y, x)) };
        }
        let column = R::apply(Arithmetic(simd), column);
        for y in 0..to {
            rows[y][x] = column[y];
        }
    }
    for y in 0..to {
        let row = R::apply(Arithmetic(simd), rows[y]);
        for x in 0..to {
            // SAFETY: the same contract.
            unsafe { store::<S>(place(!is_inverse, y, x), row[x]) };
        }
        if is_inverse {
            let rest = if to > 3 { simd.add_f32s(row[2], row[3]) } else { row[2] };
            total = simd.add_f32s(total, simd.add_f32s(simd.add_f32s(row[0], row[1]), rest));
        }
    }
    total
}

const A: f32 = Winograd::POINTS[0];
const B: f32 = Winograd::POINTS[1];
const SCALES: [f32; 3] = Winograd::SCALES;

#[derive(Clone, Copy)]
pub(super) struct Arithmetic<S>(S);

impl<S: Isa> Arithmetic<S> {
    /// `factor * x + addend`, rounded once.
    #[inline(always)]
    fn fma(self, factor: f32, x: S::f32s, addend: S::f32s) -> S::f32s {
        self.0.mul_add_f32s(self.0.splat_f32s(factor), x, addend)
    }

    #[inline(always)]
    fn times(self, factor: f32, x: S::f32s) -> S::f32s {
        self.0.mul_f32s(self.0.splat_f32s(factor), x)
    }

    /// A polynomial's values at a point and at its negative, from its even and its odd part.
    #[inline(always)]
    fn at(self, point: f32, even: S::f32s, odd: S::f32s) -> [S::f32s; 2] {
        [self.fma(point, odd, even), self.fma(-point, odd, even)]
    }

    #[inline(always)]
    fn sum_and_difference(self, x: S::f32s, y: S::f32s) -> [S::f32s; 2] {
        [self.0.add_f32s(x, y), self.0.sub_f32s(x, y)]
    }
}

/// The arithmetic that [`TileTransform`] lays down. Elements past a tile's side mean nothing.
pub(super) trait Rule {
    const TRANSFORM: TileTransform;

    fn apply<S: Isa>(on: Arithmetic<S>, values: [S::f32s; SIDE]) -> [S::f32s; SIDE];
}

pub(super) struct Input;
pub(super) struct Filter;
pub(super) struct OutputGradient;
pub(super) struct Output;
pub(super) struct FilterGradient;

impl Rule for Input {
    const TRANSFORM: TileTransform = TileTransform::Input;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, d: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let first = on.fma(A * A * B * B, d[0], on.fma(-(A * A + B * B), d[2], d[4]));
        let last = on.fma(A * A * B * B, d[1], on.fma(-(A * A + B * B), d[3], d[5]));
        let a = on.at(A, on.fma(-B * B, d[2], d[4]), on.fma(-B * B, d[1], d[3]));
        let b = on.at(B, on.fma(-A * A, d[2], d[4]), on.fma(-A * A, d[1], d[3]));
        [first, a[0], a[1], b[0], b[1], last]
    }
}

impl Rule for Filter {
    const TRANSFORM: TileTransform = TileTransform::Filter;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, g: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let (a, b) = (on.at(A, on.fma(A * A, g[2], g[0]), g[1]), on.at(B, on.fma(B * B, g[2], g[0]), g[1]));
        let [n0, na, nb] = SCALES;
        [on.times(n0, g[0]), on.times(na, a[0]), on.times(na, a[1]), on.times(nb, b[0]), on.times(nb, b[1]), g[2]]
    }
}

impl Rule for OutputGradient {
    const TRANSFORM: TileTransform = TileTransform::OutputGradient;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, y: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let a = on.at(A, on.fma(A * A, y[2], y[0]), on.fma(A * A, y[3], y[1]));
        let b = on.at(B, on.fma(B * B, y[2], y[0]), on.fma(B * B, y[3], y[1]));
        [y[0], a[0], a[1], b[0], b[1], y[3]]
    }
}

impl Rule for Output {
    const TRANSFORM: TileTransform = TileTransform::Output;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, mut m: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let ([sa, da], [sb, db]) = (on.sum_and_difference(m[1], m[2]), on.sum_and_difference(m[3], m[4]));
        m[0] = on.0.add_f32s(on.0.add_f32s(m[0], sa), sb);
        m[1] = on.fma(A, da, on.times(B, db));
        m[2] = on.fma(A * A, sa, on.times(B * B, sb));
        m[3] = on.fma(A * A * A, da, on.fma(B * B * B, db, m[5]));
        m
    }
}

impl Rule for FilterGradient {
    const TRANSFORM: TileTransform = TileTransform::FilterGradient;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, mut m: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let (a, b, [n0, na, nb]) = (on.sum_and_difference(m[1], m[2]), on.sum_and_difference(m[3], m[4]), SCALES);
        let ([sa, da], [sb, db]) = ([on.times(na, a[0]), on.times(na, a[1])], [on.times(nb, b[0]), on.times(nb, b[1])]);
        m[0] = on.fma(n0, m[0], on.0.add_f32s(sa, sb));
        m[1] = on.fma(A, da, on.times(B, db));
        m[2] = on.fma(A * A, sa, on.fma(B * B, sb, m[5]));
        m
    }
}
