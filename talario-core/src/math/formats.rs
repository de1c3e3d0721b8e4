//! Functions on bit patterns: the narrow formats, and random bits.

use super::machine::{Machine, SIGN, Word, unrolled};
use super::rounding::{floor, trunc};

/// The difference between the exponent biases of float32 and float16, in place.
const REBIAS: u32 = (127 - 15) << 23;

/// The smallest normal float16.
const HALF_MIN: f32 = 1.0 / (1 << 14) as f32;

#[inline(always)]
pub(super) fn from_half<M: Machine>(half: Word<M>) -> Word<M> {
    let magnitude = half & 0x7fff;
    let normal = (magnitude << 13).wrapping_add(REBIAS);
    // The mantissa goes under the smallest normal exponent, whose implicit bit is then subtracted.
    let subnormal = normal.wrapping_add(1u32 << 23) - HALF_MIN;
    let finite = magnitude.below(0x0400u32).select(subnormal, normal);
    magnitude.below(0x7c00u32).select(finite, normal.wrapping_add(REBIAS)) | ((half & 0x8000) << 16)
}

#[inline(always)]
pub(super) fn to_half<M: Machine>(x: Word<M>) -> Word<M> {
    let magnitude = x.abs();
    // Floats near 0.5 are 2^-24 apart, like float16's subnormals, so the addition does the rounding.
    let subnormal = (magnitude + 0.5).wrapping_sub(0.5);
    let normal = round_off(magnitude.wrapping_sub(REBIAS), 13);
    let finite = magnitude.below(HALF_MIN).select(subnormal, normal);
    let overflow = x.is_nan().select(0x7e00u32, 0x7c00u32);
    magnitude.below(65536.0).select(finite, overflow) | ((x & SIGN) >> 16)
}

#[inline(always)]
pub(super) fn to_bfloat<M: Machine>(x: Word<M>) -> Word<M> {
    x.is_nan().select(0x7fc0u32, round_off(x, 16))
}

/// The low byte of the int64 that a float truncates and saturates to, as a float.
#[inline(always)]
pub(super) fn to_byte<M: Machine>(x: Word<M>) -> Word<M> {
    const SATURATED: f32 = (1u64 << 63) as f32;
    let whole = trunc(x);
    x.abs().lt(SATURATED).select(floor(whole * (1.0 / 256.0)).fma(-256.0, whole).abs(), x.gt(0.0).select(255.0, 0.0))
}

/// Drops low bits, rounding to nearest even.
#[inline(always)]
fn round_off<M: Machine>(bits: Word<M>, dropped: u32) -> Word<M> {
    bits.wrapping_add((1u32 << (dropped - 1)) - 1).wrapping_add((bits >> dropped) & 1) >> dropped
}

/// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3").
#[inline(always)]
pub(crate) fn threefry<M: Machine>(key: [Word<M>; 2], counter: [Word<M>; 2]) -> [Word<M>; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1bd1_1bda];
    let (mut a, mut b) = (counter[0].wrapping_add(key[0]), counter[1].wrapping_add(key[1]));
    unrolled!(for group in [0, 1, 2, 3, 4] {
        for rotation in ROTATIONS[group % 2] {
            a = a.wrapping_add(b);
            b = ((b << rotation) | (b >> (32 - rotation))) ^ a;
        }
        a = a.wrapping_add(keys[(group + 1) % 3]);
        b = b.wrapping_add(keys[(group + 2) % 3]).wrapping_add(group as u32 + 1);
    });
    [a, b]
}

/// The top 24 bits as a float in [0, 1).
#[inline(always)]
pub(super) fn unit_interval<M: Machine>(bits: Word<M>) -> Word<M> {
    let last_bit = (bits & 0x100).below(1u32).select(0.0, f32::EPSILON / 2.0);
    (((bits >> 9) | 1f32.to_bits()) - 1.0) + last_bit
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;
    use crate::math::Host;
    use crate::math::ulps::{floats, word};

    #[test]
    fn every_float16_widens_exactly() {
        for bits in 0..=u16::MAX {
            let (got, want) = (from_half(Word::new(Host, bits.into())).raw(), f16::from_bits(bits).to_f32());
            assert!(got == want.to_bits() || want.is_nan() && f32::from_bits(got).is_nan(), "{bits:#x}");
        }
    }

    #[test]
    fn narrowing_rounds_to_nearest_even() {
        // Multiples of 0x1000 include every tie of both formats.
        for bits in (0..=u32::MAX).step_by(0x1000).flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1]) {
            let (x, word) = (f32::from_bits(bits), Word::new(Host, bits));
            let got = (f16::from_bits(to_half(word).raw() as u16), bf16::from_bits(to_bfloat(word).raw() as u16));
            if x.is_nan() {
                assert!(got.0.is_nan() && got.1.is_nan());
            } else {
                assert_eq!(
                    (got.0.to_bits(), got.1.to_bits()),
                    (f16::from_f32(x).to_bits(), bf16::from_f32(x).to_bits())
                );
            }
        }
    }

    #[test]
    fn a_byte_is_the_low_end_of_an_int64() {
        for x in floats(4099).chain([-0.5, 255.9, 256.0, -1.0, -257.5, 2f32.powi(63), -2f32.powi(63), f32::NAN]) {
            assert_eq!(to_byte(word(x)).raw(), f32::from(x as i64 as u8).to_bits(), "{x}");
        }
    }

    #[test]
    fn the_unit_interval_is_half_open() {
        let at = |bits| f32::from_bits(unit_interval(Word::new(Host, bits)).raw());
        assert_eq!([at(0), at(0x100), at(1 << 31), at(u32::MAX)], [0.0, 2f32.powi(-24), 0.5, 1f32.next_down()]);
    }
}
