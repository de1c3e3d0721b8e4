//! The elementary functions. Each polynomial is a minimax fit on the stated interval, with its
//! coefficients rounded to `f32` one at a time. The tests bound each function's error in ULPs.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::machine::{Machine, SIGN, Word};

/// Adding this rounds a float below 2^22 in magnitude to an integer, which is left in the low bits.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// What `LN_2` lacks of ln 2.
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;

#[inline(always)]
pub(super) fn exp<M: Machine>(x: Word<M>) -> Word<M> {
    exp_of_sum(x, None)
}

/// e^(x + correction), for a correction of a few ULPs of x.
#[inline(always)]
fn exp_of_sum<M: Machine>(x: Word<M>, correction: Option<Word<M>>) -> Word<M> {
    let rounded = x.fma(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let mut r = n.fma(-LN_2_LOW, n.fma(-LN_2, x));
    if let Some(correction) = correction {
        r = r + correction;
    }
    // (e^r - 1 - r) / r^2 on [-0.35, 0.35]
    let tail = r.polynomial([0.49999994, 0.16666517, 0.04166828, 0.008369248, 0.0013820789]);
    let mantissa = (r * r).fma(tail, r) + 1.0;
    // 2^n in two factors, since n can be 128. The shifts push out the rounder's own bits.
    let first = ((rounded >> 1) << 23).wrapping_add(1.0);
    let second = (rounded.wrapping_sub(rounded >> 1) << 23).wrapping_add(1.0);
    let result = mantissa * first * second;
    // The lower bound is the last input whose result is not subnormal.
    x.lt(-87.33654).select(0.0, x.gt(89.0).select(f32::INFINITY, result))
}

/// Splits a positive normal number into m * 2^e with m in [sqrt(1/2), sqrt(2)).
#[inline(always)]
fn split_exponent<M: Machine>(x: Word<M>) -> (Word<M>, Word<M>) {
    let shifted = x.wrapping_add(1f32.to_bits() - FRAC_1_SQRT_2.to_bits());
    let mantissa = (shifted & 0x007f_ffff).wrapping_add(FRAC_1_SQRT_2);
    (mantissa, (shifted >> 23).wrapping_add(ROUNDER) - (ROUNDER + 127.0))
}

/// `result` where x is positive and finite, and elsewhere what the logarithm is there.
#[inline(always)]
fn log_edges<M: Machine>(x: Word<M>, result: Word<M>) -> Word<M> {
    let not_positive = x.eq(0.0).select(f32::NEG_INFINITY, f32::NAN);
    x.le(0.0).select(not_positive, x.lt(f32::INFINITY).select(result, x))
}

#[inline(always)]
pub(super) fn log<M: Machine>(x: Word<M>) -> Word<M> {
    let (mantissa, exponent) = split_exponent(x);
    let f = mantissa - 1.0;
    // (ln(1 + f) - f + f^2 / 2) / f^3 on [-0.293, 0.415]
    let tail = f.polynomial([
        0.3333333,
        -0.2500082,
        0.20001237,
        -0.16623397,
        0.14201707,
        -0.13159929,
        0.12761362,
        -0.076343074,
    ]);
    let small = (f * f).fma(f.fma(tail, -0.5), exponent * LN_2_LOW);
    log_edges(x, exponent.fma(LN_2, f + small))
}

/// ln x as an unevaluated sum, good to about 30 bits, for positive finite x.
#[inline(always)]
fn log_extended<M: Machine>(x: Word<M>) -> (Word<M>, Word<M>) {
    // ln m = 2 atanh(s) with s = (m - 1) / (m + 1), and `s_low` is what rounding took from s.
    let (mantissa, exponent) = split_exponent(x);
    let f = mantissa - 1.0;
    let reciprocal = x.constant(1.0) / (mantissa + 1.0);
    let s = f * reciprocal;
    let s_low = (-s).fma(f, s.fma(-2.0, f)) * reciprocal;
    let square = s * s;
    let series = square.polynomial([2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0]);
    let tail = (s * square).fma(series, s_low * square.fma(2.0, 2.0));

    let scaled = exponent * LN_2;
    let scaled_low = exponent.fma(LN_2_LOW, exponent.fma(LN_2, -scaled));
    let sum = s.fma(2.0, scaled);
    let low = s.fma(2.0, scaled - sum) + scaled_low + tail;
    let high = sum + low;
    (high, (sum - high) + low)
}

/// x^y, with the special cases of C's `pow`.
#[inline(always)]
pub(super) fn pow<M: Machine>(x: Word<M>, y: Word<M>) -> Word<M> {
    let base = x.abs();
    let (high, low) = log_extended(base);
    let high = log_edges(base, high);
    let product = y * high;
    let magnitude = exp_of_sum(product, Some(y.fma(low, y.fma(high, -product))));
    let magnitude = base.eq(1.0).select(y.is_nan().select(y, 1.0), magnitude);

    let (whole, half) = (floor_of_magnitude(y), y.abs() * 0.5);
    let signed = floor_of_magnitude(half).eq(half).select(magnitude, magnitude | (x & SIGN));
    let fractional = x.lt(0.0).select(base.lt(f32::INFINITY).select(f32::NAN, magnitude), magnitude);
    let result = whole.eq(y.abs()).select(signed, fractional);
    y.eq(0.0).select(1.0, x.eq(1.0).select(1.0, result))
}

/// The integer part of |x|.
#[inline(always)]
fn floor_of_magnitude<M: Machine>(x: Word<M>) -> Word<M> {
    const ALL_INTEGERS: f32 = (1 << 23) as f32;
    let x = x.abs();
    let nearest = (x + ALL_INTEGERS) - ALL_INTEGERS;
    x.lt(ALL_INTEGERS).select(nearest.gt(x).select(nearest - 1.0, nearest), x)
}

#[inline(always)]
pub(super) fn tanh<M: Machine>(x: Word<M>) -> Word<M> {
    let (a, square) = (x.abs(), x * x);
    // (tanh(x) / x - 1) / x^2 in x^2, on [0, 0.625]
    let tail = square.polynomial([-0.33333284, 0.13331485, -0.05374299, 0.02064901, -0.005715355]);
    let near_zero = (square * tail).fma(a, a);
    let far = x.constant(1.0) - x.constant(2.0) / (exp(a + a) + 1.0);
    a.lt(0.625).select(near_zero, far) | (x & SIGN)
}

#[inline(always)]
pub(super) fn erf<M: Machine>(x: Word<M>) -> Word<M> {
    let a = x.abs();
    // erf(x) / x - 1 in x^2, on [0, 1]
    let excess = (x * x).polynomial([
        0.12837917,
        -0.3761263,
        0.11283618,
        -0.026855126,
        0.005190734,
        -0.00080307614,
        7.920368e-5,
    ]);
    // ln erfc(x) in x - 1, on [1, 4]. From there on, erf rounds to 1.
    let log_complement = (a - 1.0).polynomial([
        -1.8496056,
        -2.638962,
        -0.84319556,
        -0.041069437,
        0.008822152,
        -0.000549884,
        -0.0005280373,
        0.00014872628,
    ]);
    let far = a.gt(4.0).select(1.0, x.constant(1.0) - exp(log_complement));
    a.lt(1.0).select(excess.fma(a, a), far) | (x & SIGN)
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
    use crate::math::Host;

    fn word(x: f32) -> Word<Host> {
        Word::new(Host, x.to_bits())
    }

    fn value(word: Word<Host>) -> f32 {
        f32::from_bits(word.raw())
    }

    /// Subnormal results count as right when they are zero, since kernels flush them.
    fn ulps(got: f32, want: f64) -> f64 {
        let rounded = want as f32;
        if got == rounded && !got.is_normal() || got.is_nan() && want.is_nan() || got == 0.0 && rounded.is_subnormal() {
            return 0.0;
        }
        let spacing = 2f64.powi(want.abs().log2().floor() as i32 - 23);
        let error = (f64::from(got) - want).abs() / spacing;
        if error.is_nan() { f64::INFINITY } else { error }
    }

    /// Every 1021st float, or with `TALARIO_EXHAUSTIVE` set, every one.
    fn assert_ulps(ours: fn(Word<Host>) -> Word<Host>, exact: fn(f64) -> f64, bound: f64) {
        let step = if std::env::var_os("TALARIO_EXHAUSTIVE").is_some() { 1 } else { 1021 };
        let edges = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN_POSITIVE, 88.72283, 88.72284];
        for x in (0..=u32::MAX).step_by(step).map(f32::from_bits).chain(edges).filter(|x| !x.is_subnormal()) {
            let error = ulps(value(ours(word(x))), exact(x.into()));
            assert!(error <= bound, "{error} ULPs at {x:e}");
        }
    }

    #[test]
    fn exp_is_within_its_bound() {
        assert_ulps(exp, f64::exp, 1.1);
    }

    #[test]
    fn log_is_within_its_bound() {
        assert_ulps(log, f64::ln, 1.0);
    }

    #[test]
    fn tanh_is_within_its_bound() {
        assert_ulps(tanh, f64::tanh, 1.5);
    }

    #[test]
    fn erf_is_within_its_bound() {
        assert_ulps(erf, libm::erf, 1.5);
    }

    #[test]
    fn pow_is_within_its_bound_and_has_the_special_cases_of_c() {
        let edges = [0.0, 0.5, 1.0, 2.0, 3.0, 2.5, 1e10, 16777215.0, f32::INFINITY, f32::NAN].map(|x| [x, -x]).concat();
        let special = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y)));
        let bases = (f32::MIN_POSITIVE.to_bits()..f32::MAX.to_bits()).step_by(20_011).map(f32::from_bits);
        let spread = bases.flat_map(|x| [-86.0, -3.3, 0.4, 17.0, 88.0].map(|log_result| (x, log_result / x.ln())));
        for (x, y) in special.chain(spread) {
            let (got, want) = (value(pow(word(x), word(y))), f64::from(x).powf(y.into()));
            assert!(ulps(got, want) <= 4.0, "{x}^{y} gave {got}, not {want}");
            assert!(want.is_nan() || got.is_sign_negative() == want.is_sign_negative(), "the sign of {x}^{y}");
        }
    }

    #[test]
    fn cos_turns_is_close_over_a_whole_turn() {
        for x in (0..=4096).map(|step| step as f32 / 4096.0) {
            let want = (f64::from(x) * std::f64::consts::TAU).cos();
            assert!((f64::from(value(cos_turns(word(x)))) - want).abs() < 2.5e-7, "at {x}");
        }
    }
}
