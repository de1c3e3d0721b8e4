//! Activations and losses that are one instruction each, since interpreting their few steps would take several times as long.

use std::f32::consts::LOG2_E;

use super::machine::{Machine, Word};
use super::rounding::ROUNDER;

/// Further from 0, the normal distribution's tail is below 1e-9, and counts as 0.
const NORMAL_REACH: f32 = 6.0;

/// 2^x, for x from -125 to 0.
#[inline(always)]
#[expect(clippy::approx_constant, reason = "the fit moves that coefficient away from ln 2")]
fn exp2<M: Machine>(x: Word<M>) -> Word<M> {
    let rounded = x + ROUNDER;
    // A minimax fit on [-0.5, 0.5].
    let mantissa =
        (x - (rounded - ROUNDER)).polynomial([1.0, 0.693147, 0.24022247, 0.055507116, 0.009671302, 0.0013269293]);
    mantissa.wrapping_add(rounded << 23)
}

/// The probability that a standard normal variable is below x.
#[inline(always)]
fn normal_cdf<M: Machine>(x: Word<M>) -> Word<M> {
    // The tail's logarithm to base 2 on [0, 6], fitted for the least error in the tail itself.
    let logarithm = x.abs().polynomial([
        -1.0,
        -1.1511052,
        -0.45920852,
        -0.052495237,
        0.0070620864,
        -0.0001359247,
        -0.00018659772,
        3.9465587e-5,
        -2.8422692e-6,
    ]);
    let tail = x.abs().lt(NORMAL_REACH).select(exp2(logarithm), 0.0);
    x.lt(0.0).select(tail, x.constant(1.0) - tail)
}

#[inline(always)]
pub(super) fn gelu<M: Machine>(x: Word<M>) -> Word<M> {
    x * normal_cdf(x)
}

#[inline(always)]
pub(super) fn gelu_slope<M: Machine>(x: Word<M>) -> Word<M> {
    /// The normal density at 0, as a power of 2.
    const LOG2_PEAK: f32 = -1.3257481;
    let density = x.abs().lt(2.0 * NORMAL_REACH).select(exp2((x * x).fma(-0.5 * LOG2_E, LOG2_PEAK)), 0.0);
    x.fma(density, normal_cdf(x))
}

/// `value` times the hard sigmoid of `gate`.
#[inline(always)]
pub(super) fn hard_gate<M: Machine>(value: Word<M>, gate: Word<M>) -> Word<M> {
    let (shifted, six) = (gate + 3.0, gate.constant(6.0));
    value * shifted.le(0.0).select(0.0, shifted.gt(six).select(six, shifted)) / six
}

/// It is measured from the nearer end, so that both ends are exact.
#[inline(always)]
pub(super) fn lerp<M: Machine>(start: Word<M>, end: Word<M>, weight: Word<M>) -> Word<M> {
    let is_near_start = weight.abs().lt(0.5);
    is_near_start.select(weight, weight - 1.0).fma(end - start, is_near_start.select(start, end))
}

#[inline(always)]
pub(super) fn huber<M: Machine>(error: Word<M>, delta: Word<M>) -> Word<M> {
    error.abs().lt(delta).select(error * error * 0.5, (error.abs() - delta * 0.5) * delta)
}

#[inline(always)]
pub(super) fn smooth_l1<M: Machine>(error: Word<M>, beta: Word<M>) -> Word<M> {
    error.abs().lt(beta).select(error * error * 0.5 / beta, error.abs() - beta * 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::ulps::{floats, value, word};

    #[test]
    fn gelu_and_its_slope_are_within_their_bounds() {
        for x in floats(1021).filter(|x| x.is_finite()) {
            let (wide, size) = (f64::from(x), f64::from(x.abs().max(2.0 * f32::MIN_POSITIVE)));
            let cdf = libm::erfc(-wide / std::f64::consts::SQRT_2) / 2.0;
            let slope = cdf + wide * (-wide * wide / 2.0).exp() / std::f64::consts::TAU.sqrt();
            assert!((f64::from(value(gelu(word(x)))) - wide * cdf).abs() <= 2e-7 * size, "gelu({x:e})");
            assert!((f64::from(value(gelu_slope(word(x)))) - slope).abs() <= 2e-7, "the slope at {x:e}");
        }
        assert_eq!(value(gelu(word(f32::INFINITY))), f32::INFINITY);
        assert!(value(gelu(word(f32::NAN))).is_nan() && value(gelu_slope(word(f32::NAN))).is_nan());
    }
}
