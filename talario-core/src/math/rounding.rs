//! Rounding to integers, and remainders. Each result has the sign of its argument.

use super::WordOp;
use super::machine::{Machine, SIGN, Word};

/// Adding this rounds a float below 2^22 in magnitude to an integer, which is left in the low bits.
pub(super) const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// From here on, every float is an integer.
const ALL_INTEGERS: f32 = (1 << 23) as f32;

/// The nearest integer, or the even one of two.
#[inline(always)]
pub(super) fn round<M: Machine>(x: Word<M>) -> Word<M> {
    let a = x.abs();
    a.lt(ALL_INTEGERS).select((a + ALL_INTEGERS) - ALL_INTEGERS, a) | (x & SIGN)
}

#[inline(always)]
pub(super) fn floor<M: Machine>(x: Word<M>) -> Word<M> {
    let nearest = round(x);
    x.natively(WordOp::Floor, x, nearest.gt(x).select(nearest - 1.0, nearest))
}

#[inline(always)]
pub(super) fn trunc<M: Machine>(x: Word<M>) -> Word<M> {
    floor(x.abs()) | (x & SIGN)
}

/// C's `fmod`, which is exact, by long division of the mantissas. Subnormals are zeros.
pub(super) fn float_rem(a: u32, b: u32) -> u32 {
    const HIDDEN_BIT: u32 = 1 << 23;
    /// A mantissa can be shifted this far within 64 bits.
    const STEP: u32 = 40;
    let (sign, a, b) = (a & SIGN, a & !SIGN, b & !SIGN);
    if a >= f32::INFINITY.to_bits() || b > f32::INFINITY.to_bits() || b < HIDDEN_BIT {
        return f32::NAN.to_bits();
    }
    if a < b {
        return sign | if a < HIDDEN_BIT { 0 } else { a };
    }
    let [mut rest, divisor] = [a, b].map(|bits| u64::from(bits & (HIDDEN_BIT - 1) | HIDDEN_BIT));
    let mut gap = (a >> 23) - (b >> 23);
    loop {
        rest = (rest << gap.min(STEP)) % divisor;
        gap -= gap.min(STEP);
        if gap == 0 {
            break;
        }
    }
    let scaled = i64::from((rest as f32).to_bits()) + ((i64::from(b >> 23) - 150) << 23);
    sign | if rest == 0 || scaled < HIDDEN_BIT.into() { 0 } else { scaled as u32 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::ulps::{assert_ulps, floats};

    #[test]
    fn rounding_is_exact() {
        assert_ulps(round, f64::round_ties_even, 0.0);
        assert_ulps(floor, f64::floor, 0.0);
        assert_ulps(trunc, f64::trunc, 0.0);
    }

    #[test]
    fn the_remainder_is_exact() {
        for (a, b) in floats(2_000_003).flat_map(|a| floats(5_000_011).map(move |b| (a, b))) {
            let (got, want) = (f32::from_bits(float_rem(a.to_bits(), b.to_bits())), a % b);
            let want = if want.is_subnormal() { 0f32.copysign(a) } else { want };
            assert!(got.to_bits() == want.to_bits() || got.is_nan() && want.is_nan(), "{a:e} % {b:e} gave {got:e}");
        }
    }
}
