//! The elementary functions. Each polynomial is a minimax fit on the stated interval, with its
//! coefficients rounded to `f32` one at a time. The tests bound each function's error in ULPs.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::machine::{Machine, SIGN, Word};
use super::rounding::{ROUNDER, floor};

/// ln 2 minus `LN_2`, which is that constant's rounding error.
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
    let result = times_power_of_two((r * r).fma(tail, r) + 1.0, rounded);
    // The lower bound is the last input whose result is not subnormal.
    x.lt(-87.33654).select(0.0, x.gt(89.0).select(f32::INFINITY, result))
}

/// `mantissa` times 2^n, where `rounded` is n plus the rounder.
#[inline(always)]
fn times_power_of_two<M: Machine>(mantissa: Word<M>, rounded: Word<M>) -> Word<M> {
    // It takes two factors, since n can be 128. The shifts push out the rounder's own bits.
    let first = ((rounded >> 1) << 23).wrapping_add(1.0);
    let second = (rounded.wrapping_sub(rounded >> 1) << 23).wrapping_add(1.0);
    mantissa * first * second
}

#[inline(always)]
pub(super) fn exp2<M: Machine>(x: Word<M>) -> Word<M> {
    let rounded = x + ROUNDER;
    // 2^r on [-0.5, 0.5]
    let mantissa = (x - (rounded - ROUNDER)).polynomial([
        1.0,
        LN_2,
        0.24022648,
        0.055503596,
        0.009618499,
        0.001339097,
        0.0001532931,
    ]);
    x.lt(-126.0).select(0.0, x.gt(128.0).select(f32::INFINITY, times_power_of_two(mantissa, rounded)))
}

/// e^a / 2 and e^-a / 2 for a magnitude. The first is finite a little further than e^a.
#[inline(always)]
fn half_exponentials<M: Machine>(a: Word<M>) -> (Word<M>, Word<M>) {
    /// e^32 / 2. Subtracting 32 from a larger float is exact.
    const HALF_EXP_32: f32 = 3.948148e13;
    let is_large = a.gt(64.0);
    let rising = exp(is_large.select(a - 32.0, a)) * is_large.select(HALF_EXP_32, a.constant(0.5));
    (rising, a.constant(0.25) / rising)
}

#[inline(always)]
pub(super) fn sinh<M: Machine>(x: Word<M>) -> Word<M> {
    let (a, square) = (x.abs(), x * x);
    let (rising, falling) = half_exponentials(a);
    let tail = square.polynomial([1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362_880.0]);
    a.lt(1.0).select((square * tail).fma(a, a), rising - falling) | (x & SIGN)
}

#[inline(always)]
pub(super) fn cosh<M: Machine>(x: Word<M>) -> Word<M> {
    let (rising, falling) = half_exponentials(x.abs());
    rising + falling
}

#[inline(always)]
pub(super) fn expm1<M: Machine>(x: Word<M>) -> Word<M> {
    let rounded = x.fma(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.fma(-LN_2_LOW, n.fma(-LN_2, x));
    // Taylor's series, which unlike the fit above is good relative to r.
    let tail = r.polynomial([0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0, 1.0 / 40_320.0]);
    let scale = (rounded << 23).wrapping_add(1.0);
    let near_zero = (r * r).fma(tail, r).fma(scale, scale - 1.0);
    x.abs().lt(16.0).select(near_zero, exp(x) - 1.0) | (x & SIGN)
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

#[inline(always)]
pub(super) fn log1p<M: Machine>(x: Word<M>) -> Word<M> {
    let sum = x + 1.0;
    let lost = x - (sum - 1.0);
    log_edges(sum, (log(sum) + lost / sum) | (x & SIGN))
}

/// ln x times a constant. It rounds only at the end, so a power of the base gives its exponent exactly.
#[inline(always)]
pub(super) fn scaled_log<M: Machine>(x: Word<M>, factor: f64) -> Word<M> {
    let ((high, low), leading) = (log_extended(x), factor as f32);
    log_edges(x, high.fma(leading, high.fma((factor - f64::from(leading)) as f32, low * leading)))
}

/// ln x as an unevaluated sum, good to about 30 bits, for positive finite x.
#[inline(always)]
fn log_extended<M: Machine>(x: Word<M>) -> (Word<M>, Word<M>) {
    // ln m = 2 atanh(s) with s = (m - 1) / (m + 1), and `s_low` is the rounding error of s.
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

    let (whole, half) = (floor(y.abs()), y.abs() * 0.5);
    let signed = floor(half).eq(half).select(magnitude, magnitude | (x & SIGN));
    let fractional = x.lt(0.0).select(base.lt(f32::INFINITY).select(f32::NAN, magnitude), magnitude);
    let result = whole.eq(y.abs()).select(signed, fractional);
    y.eq(0.0).select(1.0, x.eq(1.0).select(1.0, result))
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

#[inline(always)]
pub(super) fn erfc<M: Machine>(x: Word<M>) -> Word<M> {
    let (a, square) = (x.abs(), x * x);
    // (1 + 2a) e^(a^2) erfc(a) - 1 in (a - 2) / (a + 2), for a in [0, 9.3]
    let excess = ((a - 2.0) / (a + 2.0)).polynomial([
        0.2769784,
        -0.092763826,
        -0.16603154,
        0.16405267,
        -0.05420597,
        -0.008048758,
        0.008644795,
        0.0013031883,
        -0.0012510864,
        -0.00040864895,
    ]);
    let bell = exp_of_sum(-square, Some((-x).fma(x, square)));
    // The bound is where the result becomes subnormal.
    let tail = a.gt(9.19455).select(0.0, excess.fma(bell, bell) / a.fma(2.0, 1.0));
    x.lt(0.0).select(x.constant(2.0) - tail, tail)
}

#[inline(always)]
pub(super) fn erfinv<M: Machine>(x: Word<M>) -> Word<M> {
    let w = -log((-x).fma(x, 1.0));
    // erfinv(x) / x in w - 2.5, on w in [0, 5]
    let central = (w - 2.5).polynomial([
        1.5014094,
        0.24664028,
        -0.0041773883,
        -0.0012527253,
        0.00021834589,
        -4.9730697e-6,
        -3.463093e-6,
        4.6826696e-7,
        2.32648e-8,
        -8.941414e-9,
    ]);
    // The same in sqrt(w) - 3, up to the last float below 1
    let tail = (w.sqrt() - 3.0).polynomial([
        2.8329768,
        1.0016751,
        0.009445821,
        -0.0076394863,
        0.005682049,
        -0.0035862664,
        0.0014988168,
        -7.879263e-5,
        -0.00032117235,
        0.000130971,
    ]);
    w.lt(5.0).select(central, tail) * x
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::ulps::{assert_ulps, ulps, value, word};

    #[test]
    fn exp_is_within_its_bound() {
        assert_ulps(exp, f64::exp, 1.1);
    }

    #[test]
    fn log_is_within_its_bound() {
        assert_ulps(log, f64::ln, 1.0);
    }

    #[test]
    fn their_relatives_are_within_their_bounds() {
        assert_ulps(exp2, f64::exp2, 1.1);
        assert_ulps(sinh, f64::sinh, 3.0);
        assert_ulps(cosh, f64::cosh, 3.0);
        assert_ulps(expm1, f64::exp_m1, 2.0);
        assert_ulps(log1p, f64::ln_1p, 2.0);
        assert_ulps(|x| scaled_log(x, std::f64::consts::LOG2_E), f64::log2, 0.6);
        assert_ulps(|x| scaled_log(x, std::f64::consts::LOG10_E), f64::log10, 0.6);
    }

    #[test]
    fn erfinv_is_within_its_bound() {
        fn by_newton(y: f64) -> f64 {
            let excess = |x| if y.abs() < 0.5 { libm::erf(x) - y.abs() } else { 1.0 - y.abs() - libm::erfc(x) };
            let step = |x: f64, _| x - excess(x) * (x * x).exp() / std::f64::consts::FRAC_2_SQRT_PI;
            if y.abs() < 1.0 {
                (0..if y.abs() < 0.01 { 3 } else { 30 }).fold(0.0, step).copysign(y)
            } else {
                y / (1.0 - y.abs()).sqrt()
            }
        }
        assert_ulps(erfinv, by_newton, 4.0);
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
    fn erfc_is_within_its_bound() {
        assert_ulps(erfc, libm::erfc, 5.0);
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
}
