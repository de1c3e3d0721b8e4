//! Sines, cosines and tangents.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2};

use super::machine::{Machine, SIGN, Word};
use super::rounding::{ROUNDER, round};

/// pi / 2 minus `FRAC_PI_2`, which is that constant's rounding error.
pub(super) const FRAC_PI_2_LOW: f32 = (std::f64::consts::FRAC_PI_2 - FRAC_PI_2 as f64) as f32;

/// What those two lack of it.
const FRAC_PI_2_LOWEST: f32 = -1.7150994e-15;

/// Up to this angle, those three floats are enough of pi / 2.
const MODERATE: f32 = (1 << 17) as f32;

/// The first 216 bits of 2 / pi, as digits in base 2^24.
const TWO_OVER_PI: [u32; 9] =
    [0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163];

/// The digits that one argument needs. No float is nearer than 2^-30 to a multiple of pi / 2.
const DIGITS: usize = 5;

#[inline(always)]
const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((127 + exponent) as u32) << 23)
}

/// An angle as a number of right angles, and a remainder of at most pi / 4.
struct Angle<M: Machine> {
    /// In the low bits.
    quadrant: Word<M>,
    rest: Word<M>,
    /// The rounding error of `rest`.
    rest_low: Word<M>,
}

#[inline(always)]
fn reduce<M: Machine>(a: Word<M>) -> Angle<M> {
    let (near, is_large) = (reduce_moderate(a), a.constant(MODERATE).below(a));
    if !is_large.may_hold() {
        return near;
    }
    let far = reduce_large(a);
    Angle {
        quadrant: is_large.select(far.quadrant, near.quadrant),
        rest: is_large.select(far.rest, near.rest),
        rest_low: is_large.select(far.rest_low, near.rest_low),
    }
}

/// Cody and Waite's reduction of a magnitude. The first subtraction is exact, and the second's errors are kept.
#[inline(always)]
fn reduce_moderate<M: Machine>(a: Word<M>) -> Angle<M> {
    let quadrant = a.fma(FRAC_2_PI, ROUNDER);
    let n = quadrant - ROUNDER;
    let (rough, excess) = (n.fma(-FRAC_PI_2, a), n * FRAC_PI_2_LOW);
    let rest = rough - excess;
    let lost = ((rough - rest) - excess) - n.fma(FRAC_PI_2_LOW, -excess);
    Angle { quadrant, rest, rest_low: n.fma(-FRAC_PI_2_LOWEST, lost) }
}

/// Payne and Hanek's reduction of a magnitude, in float32. Each product is kept exactly, as a sum of two floats.
#[inline(always)]
fn reduce_large<M: Machine>(a: Word<M>) -> Angle<M> {
    // The leading digits give a large argument only whole turns, so they are skipped.
    let (mut scaled, mut digits) = (a, [a; DIGITS]);
    for skipped in 0..=TWO_OVER_PI.len() - DIGITS {
        let skips = a.gt(power_of_two(25 + 24 * skipped as i32));
        scaled = skips.select(a * power_of_two(-24 * skipped as i32), scaled);
        for (place, digit) in digits.iter_mut().enumerate() {
            let value = TWO_OVER_PI[skipped + place] as f32 * power_of_two(-24 * (place as i32 + 1));
            *digit = if skipped == 0 { a.constant(value) } else { skips.select(value, *digit) };
        }
    }

    // Each term's integer part is taken out at once, so that the sum keeps the bits of a small remainder.
    let (mut whole, mut sum, mut low) = (a.constant(ROUNDER), a.constant(0.0), a.constant(0.0));
    for at in 0..2 * DIGITS - 1 {
        let product = scaled * digits[at / 2];
        let term = if at % 2 == 0 { product } else { scaled.fma(digits[at / 2], -product) };
        let term = if at < 3 { round(term * 0.25).fma(-4.0, term) } else { term };
        let total = sum + term;
        let taken = total - sum;
        low = low + ((sum - (total - taken)) + (term - taken));
        let nearest = (total + ROUNDER) - ROUNDER;
        (whole, sum) = (whole + nearest, total - nearest);
    }
    let fraction = sum + low;
    let fraction_low = (sum - fraction) + low;
    let rest = fraction * FRAC_PI_2;
    let rest_low = fraction_low.fma(FRAC_PI_2, fraction.fma(FRAC_PI_2_LOW, fraction.fma(FRAC_PI_2, -rest)));
    Angle { quadrant: whole, rest, rest_low }
}

/// The sine and cosine of the remainder.
#[inline(always)]
fn of_remainder<M: Machine>(&Angle { rest, rest_low, .. }: &Angle<M>) -> (Word<M>, Word<M>) {
    let square = rest * rest;
    let odd = square.polynomial([-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let sine = (rest * square).fma(odd, rest_low) + rest;
    let even = square.polynomial([-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0]);
    (sine, square.fma(even, -rest * rest_low) + 1.0)
}

#[inline(always)]
fn sine<M: Machine>(angle @ Angle { quadrant, .. }: Angle<M>) -> Word<M> {
    let (sine, cosine) = of_remainder(&angle);
    (quadrant & 1).below(1u32).select(sine, cosine) ^ ((quadrant << 30) & SIGN)
}

#[inline(always)]
pub(super) fn sin<M: Machine>(x: Word<M>) -> Word<M> {
    sine(reduce(x.abs())) ^ (x & SIGN)
}

#[inline(always)]
pub(super) fn cos<M: Machine>(x: Word<M>) -> Word<M> {
    let angle = reduce(x.abs());
    sine(Angle { quadrant: angle.quadrant.wrapping_add(1u32), ..angle })
}

#[inline(always)]
pub(super) fn tan<M: Machine>(x: Word<M>) -> Word<M> {
    let angle = reduce(x.abs());
    let ((sine, cosine), is_even) = (of_remainder(&angle), (angle.quadrant & 1).below(1u32));
    (is_even.select(sine, -cosine) / is_even.select(cosine, sine)) ^ (x & SIGN)
}

/// cos(2 pi x), for x in [0, 1].
#[inline(always)]
pub(super) fn cos_turns<M: Machine>(x: Word<M>) -> Word<M> {
    let t = (x - 0.5).abs() - 0.25;
    // sin(2 pi t) / t in t^2, on [0, 1/4]
    t * (t * t).polynomial([std::f32::consts::TAU, -41.341763, 81.60829, -76.71898, 40.803658])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::ulps::{assert_ulps, ulps, value, word};

    #[test]
    fn sin_and_cos_are_within_their_bound() {
        assert_ulps(sin, f64::sin, 1.5);
        assert_ulps(cos, f64::cos, 1.5);
    }

    #[test]
    fn tan_is_within_its_bound() {
        assert_ulps(tan, f64::tan, 3.0);
    }

    #[test]
    fn also_at_the_float_nearest_to_a_right_angle() {
        let x = 16_367_173.0 * power_of_two(72);
        assert!(f64::from(x).cos().abs() < 2e-9);
        assert!(ulps(value(cos(word(x))), f64::from(x).cos()) <= 1.5);
    }

    #[test]
    fn cos_turns_is_close_over_a_whole_turn() {
        for x in (0..=4096).map(|step| step as f32 / 4096.0) {
            let want = (f64::from(x) * std::f64::consts::TAU).cos();
            assert!((f64::from(value(cos_turns(word(x)))) - want).abs() < 2.5e-7, "at {x}");
        }
    }
}
