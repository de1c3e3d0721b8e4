//! The inverse trigonometric functions, and the length of a vector in the plane.

use std::f32::consts::{FRAC_PI_2, PI};

use super::machine::{Machine, SIGN, Word};
use super::trigonometry::FRAC_PI_2_LOW;

/// The arcsine of a magnitude up to 1/2, and from there on half its arccosine, which has no steep end.
#[inline(always)]
fn folded_asin<M: Machine>(a: Word<M>) -> Word<M> {
    let square = a.le(0.5).select(a * a, a.fma(-0.5, 0.5));
    let root = a.le(0.5).select(a, square.sqrt());
    // (asin(x) / x - 1) / x^2 in x^2, on [0, 1/2]
    (square * square.polynomial([0.16666754, 0.07495252, 0.04547604, 0.024152093, 0.042211797])).fma(root, root)
}

#[inline(always)]
pub(super) fn asin<M: Machine>(x: Word<M>) -> Word<M> {
    let folded = folded_asin(x.abs());
    x.abs().le(0.5).select(folded, folded.fma(-2.0, FRAC_PI_2_LOW) + FRAC_PI_2) | (x & SIGN)
}

#[inline(always)]
pub(super) fn acos<M: Machine>(x: Word<M>) -> Word<M> {
    let folded = folded_asin(x.abs());
    let central = (x.constant(FRAC_PI_2_LOW) - (folded | (x & SIGN))) + FRAC_PI_2;
    x.abs().le(0.5).select(central, x.lt(0.0).select(folded.fma(-2.0, 2.0 * FRAC_PI_2_LOW) + PI, folded + folded))
}

/// The angle of the point (x, y), with the special cases of C's `atan2`.
#[inline(always)]
pub(super) fn atan2<M: Machine>(y: Word<M>, x: Word<M>) -> Word<M> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = run.lt(rise);
    // Two zeros or two infinities have no quotient.
    let slope = is_steep.select(run, rise) / is_steep.select(rise, run);
    let slope = rise.eq(run).select(run.eq(0.0).select(0.0, 1.0), slope);
    let square = slope * slope;
    // (atan(t) / t - 1) / t^2 in t^2, on [0, 1]
    let tail = square.polynomial([
        -0.33333167,
        0.19994147,
        -0.14214285,
        0.10679223,
        -0.07581154,
        0.04356009,
        -0.016585084,
        0.002975537,
    ]);
    let angle = (square * tail).fma(slope, slope);
    let angle = is_steep.select((x.constant(FRAC_PI_2_LOW) - angle) + FRAC_PI_2, angle);
    x.below(SIGN).select(angle, (x.constant(2.0 * FRAC_PI_2_LOW) - angle) + PI) | (y & SIGN)
}

/// The squares are taken in a unit that keeps them in range. As in C, an infinity wins over a NaN.
#[inline(always)]
pub(super) fn hypot<M: Machine>(x: Word<M>, y: Word<M>) -> Word<M> {
    const LARGE: f32 = (1u64 << 40) as f32;
    const UNIT: f32 = (1u128 << 80) as f32;
    let (a, b) = (x.abs(), y.abs());
    let (is_large, is_small) = ((a + b).gt(LARGE), (a + b).lt(1.0 / LARGE));
    let scale = is_large.select(1.0 / UNIT, is_small.select(UNIT, x.constant(1.0)));
    let unit = is_large.select(UNIT, is_small.select(1.0 / UNIT, x.constant(1.0)));
    let length = (a * scale).fma(a * scale, (b * scale).squared()).sqrt() * unit;
    a.eq(f32::INFINITY).select(a, b.eq(f32::INFINITY).select(b, length))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::ulps::{assert_ulps, floats, ulps, value, word};

    #[test]
    fn the_inverse_functions_are_within_their_bound() {
        assert_ulps(asin, f64::asin, 3.0);
        assert_ulps(acos, f64::acos, 3.0);
        assert_ulps(|x| atan2(x, x.constant(1.0)), f64::atan, 3.0);
    }

    #[test]
    fn atan2_and_hypot_are_within_their_bounds_and_have_the_special_cases_of_c() {
        for (y, x) in floats(4_000_037).flat_map(|y| floats(9_000_011).map(move |x| (y, x))) {
            let (got, want) = (value(atan2(word(y), word(x))), f64::from(y).atan2(x.into()));
            assert!(ulps(got, want) <= 3.0 || (want as f32).is_subnormal(), "atan2({y:e}, {x:e}) gave {got:e}");
            assert!(want.is_nan() || got.is_sign_negative() == want.is_sign_negative(), "atan2({y:e}, {x:e})");
            let (got, want) = (value(hypot(word(y), word(x))), f64::from(y).hypot(x.into()));
            assert!(ulps(got, want) <= 1.5, "hypot({y:e}, {x:e}) gave {got:e}");
        }
    }
}
