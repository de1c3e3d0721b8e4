//! The logarithm of the gamma function, and its derivatives. Each reflects a negative argument.

use std::f32::consts::PI;

use super::elementary::log;
use super::machine::{Machine, SIGN, Word, unrolled};
use super::rounding::{ROUNDER, floor, round};

/// sin(pi x), for x in [-1/2, 1/2].
#[inline(always)]
fn sin_pi<M: Machine>(x: Word<M>) -> Word<M> {
    // sin(pi x) / x in x^2
    x * (x * x).polynomial([PI, -5.1677203, 2.550259, -0.599367, 0.07969464])
}

/// ln |gamma(x)|.
#[inline(always)]
pub(super) fn lgamma<M: Machine>(x: Word<M>) -> Word<M> {
    /// (ln(2 pi) - 1) / 2.
    const STIRLING: f32 = 0.41893855;
    let is_reflected = x.le(-0.5);
    let a = is_reflected.select(-x, x);
    // Below 4.5, the recurrence leads to 2 + t. Both roots are then at t = 0, and keep their relative accuracy.
    let (steps, t) = (round(a), a - round(a));
    let above = steps.lt(3.0).select(1.0, steps.lt(4.0).select(a - 1.0, (a - 1.0) * (a - 2.0)));
    let factor = steps.lt(1.0).select(a.fma(a, a).abs(), steps.lt(2.0).select(a, above));
    let logarithm = log(a.lt(4.5).select(factor, a));
    // ln gamma(2 + t) / t on [-1/2, 1/2]
    let near_two = t.polynomial([
        0.42278433,
        0.32246703,
        -0.06735148,
        0.02058136,
        -0.0074016107,
        0.0028803034,
        -0.001090159,
        0.0005684588,
        -0.00043943946,
    ]);
    let near = near_two.fma(t, steps.lt(2.0).select(-logarithm, logarithm)) + 0.0;
    let reciprocal = x.constant(1.0) / a;
    let series = reciprocal.squared().polynomial([1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0]);
    let direct = a.lt(4.5).select(near, (a - 0.5).fma(logarithm - 1.0, series.fma(reciprocal, STIRLING)));
    if !is_reflected.may_hold() {
        return direct;
    }
    let reflected = t.abs().gt(0.0).select(-log((a * sin_pi(t)).abs() * (1.0 / PI)) - direct, f32::INFINITY);
    is_reflected.select(reflected, direct)
}

/// The derivative of [`lgamma`]. As in PyTorch, it is infinite at 0 and NaN at a negative integer.
#[inline(always)]
pub(super) fn digamma<M: Machine>(x: Word<M>) -> Word<M> {
    let one = x.constant(1.0);
    let a = x.lt(0.0).select(one - x, x);
    // Four steps of the recurrence lead to where the asymptotic series is good.
    let steps = one / a + (one / (a + 1.0) + (one / (a + 2.0) + one / (a + 3.0)));
    let reciprocal = one / (a + 4.0);
    let series = reciprocal.squared().polynomial([1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0]);
    let direct = log(a + 4.0) - reciprocal.fma(series, 0.5).fma(reciprocal, steps);
    if !x.lt(0.0).may_hold() {
        return direct;
    }
    let rest = x - round(x);
    let cotangent = sin_pi(x.constant(0.5) - rest.abs()) / sin_pi(rest);
    x.lt(0.0).select(rest.eq(0.0).select(f32::NAN, cotangent.fma(-PI, direct)), direct)
}

/// x^n, for the n in the low six bits of `exponent`.
#[inline(always)]
fn whole_power<M: Machine>(x: Word<M>, exponent: Word<M>) -> Word<M> {
    let (mut power, mut square) = ((exponent & 1).below(1u32).select(1.0, x), x);
    unrolled!(for bit in [1, 2, 3, 4, 5] {
        square = square.squared();
        power = (exponent & (1 << bit)).below(1u32).select(power, power * square);
    });
    power
}

/// Three terms of the sum, and Euler and Maclaurin's formula for the rest.
#[inline(always)]
fn zeta_of_positive<M: Machine>(x: Word<M>, s: Word<M>) -> Word<M> {
    /// Each Bernoulli number over its factorial, as a multiple of the one before.
    const RATIOS: [f32; 3] = [-1.0 / 60.0, -1.0 / 42.0, -1.0 / 40.0];
    let (one, exponent) = (x.constant(1.0), s + (ROUNDER - 1.0));
    let reciprocal = one / (x + 3.0);
    let mut series = one;
    unrolled!(for term in [2, 1, 0] {
        let rising = (s + (2 * term + 1) as f32) * (s + (2 * term + 2) as f32);
        series = (rising * RATIOS[term] * reciprocal.squared()).fma(series, 1.0);
    });
    let rest = (s * (1.0 / 12.0) * reciprocal).fma(series, 0.5).fma(reciprocal, one / (s - 1.0));
    let mut sum = whole_power(reciprocal, exponent) * rest;
    unrolled!(for term in [2, 1, 0] {
        let reciprocal = one / (x + term as f32);
        sum = whole_power(reciprocal, exponent).fma(reciprocal, sum);
    });
    sum
}

/// Hurwitz's zeta function: the sum of (x + k)^-s over k from 0 on, for a whole s from 2 to 64.
#[inline(always)]
pub(super) fn zeta<M: Machine>(x: Word<M>, s: Word<M>) -> Word<M> {
    let is_negative = x.lt(0.0);
    let ahead = zeta_of_positive(is_negative.select(x - floor(x), x), s);
    if !is_negative.may_hold() {
        return ahead;
    }
    // The negative terms are those from the nearest to 0 downwards, less those beyond x.
    let behind = zeta_of_positive((floor(x) + 1.0) - x, s) - zeta_of_positive(x.constant(1.0) - x, s);
    is_negative.select(ahead + (behind ^ (((s + ROUNDER) << 31) & SIGN)), ahead)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::ulps::{floats, ulps, value, word};

    #[test]
    fn lgamma_is_within_its_bounds() {
        for x in floats(1021) {
            let (got, want) = (value(lgamma(word(x))), libm::lgamma(x.into()));
            // Between the poles it has roots, near which only the absolute error is small.
            let is_near = x < 0.0 && (f64::from(got) - want).abs() <= 2e-6 * want.abs().max(1.0);
            assert!(ulps(got, want) <= 8.0 || is_near, "lgamma({x:e}) gave {got:e}, not {want:e}");
        }
    }

    #[test]
    fn digamma_is_within_its_bound() {
        fn exact(x: f64) -> f64 {
            if x < 0.0 {
                return exact(1.0 - x) - std::f64::consts::PI / (std::f64::consts::PI * (x - x.round())).tan();
            }
            let far = x + 40.0;
            far.ln() - 0.5 / far - 1.0 / (12.0 * far * far) - (0..40).map(|k| 1.0 / (x + f64::from(k))).sum::<f64>()
        }
        for x in floats(10_007).filter(|&x| x.is_finite() && (x > 0.0 || x.fract() != 0.0)) {
            let (got, want) = (value(digamma(word(x))), exact(x.into()));
            let scale = want.abs().max(f64::from(1.0 - x.min(0.0)).ln()).max(1.0);
            assert!((f64::from(got) - want).abs() <= 1e-6 * scale, "digamma({x:e}) gave {got:e}, not {want:e}");
        }
        let at = |x| value(digamma(word(x)));
        assert_eq!([at(0.0), at(-0.0), at(f32::INFINITY)], [f32::NEG_INFINITY, f32::INFINITY, f32::INFINITY]);
        assert!(at(-3.0).is_nan() && at(f32::NEG_INFINITY).is_nan() && at(f32::NAN).is_nan());
    }

    #[test]
    fn zeta_is_within_its_bound() {
        for s in [2, 3, 4, 7, 12, 34] {
            for x in (-300..900).map(|step| step as f32 * 0.0371 + 0.0133).chain([1e3, 1e9, 1e30]) {
                let terms = || (0..2000).map(|k| (f64::from(x) + f64::from(k)).powi(-s));
                let rest = (f64::from(x) + 1999.5).powi(1 - s) / f64::from(s - 1);
                let (want, scale) = (terms().sum::<f64>() + rest, terms().map(f64::abs).sum::<f64>() + rest);
                let got = f64::from(value(zeta(word(x), word(s as f32))));
                assert!(
                    (got - want).abs() <= 2e-7 * f64::from(s) * scale || !(1e-35..1e38).contains(&scale),
                    "zeta({s}, {x}) gave {got:e}, not {want:e}"
                );
            }
        }
    }
}
