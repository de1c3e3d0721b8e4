//! The partial derivatives of the instructions, in terms of instructions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LN_10};

use talario_core::kernel::{Expr, Op};
use talario_core::math::{IntOp, WordOp};

/// From the result's gradient and the arguments to the gradient of one argument.
pub(super) type Partial = for<'p> fn(Expr<'p>, [Expr<'p>; 3]) -> Expr<'p>;

/// One for each argument, or `None` where the result is flat in it.
pub(super) fn partials(op: Op) -> [Option<Partial>; 3] {
    match op {
        Op::Word(op) => of_word(op),
        Op::Int(IntOp::FloatRem) => two(|g, _| g, |g, [a, b, _]| -g * (a / b).trunc()),
        _ => [None; 3],
    }
}

fn one(a: Partial) -> [Option<Partial>; 3] {
    [Some(a), None, None]
}

fn two(a: Partial, b: Partial) -> [Option<Partial>; 3] {
    [Some(a), Some(b), None]
}

fn three(a: Partial, b: Partial, c: Partial) -> [Option<Partial>; 3] {
    [Some(a), Some(b), Some(c)]
}

/// The gradient of whichever operand wins when `a` is the larger. Equal ones share it.
pub(super) fn share<'p>(gradient: Expr<'p>, a: Expr<'p>, b: Expr<'p>) -> Expr<'p> {
    a.lt(b).select(0.0, a.eq(b).select(gradient * 0.5, gradient))
}

fn erf_slope(x: Expr<'_>) -> Expr<'_> {
    (-(x * x)).exp() * FRAC_2_SQRT_PI
}

fn of_word(op: WordOp) -> [Option<Partial>; 3] {
    use WordOp as W;
    match op {
        W::Add => two(|g, _| g, |g, _| g),
        W::Sub => two(|g, _| g, |g, _| -g),
        W::Mul => two(|g, [_, b, _]| g * b, |g, [a, ..]| g * a),
        W::Div => two(|g, [_, b, _]| g / b, |g, [a, b, _]| -g * (a / b / b)),
        W::Fma => three(|g, [_, b, _]| g * b, |g, [a, ..]| g * a, |g, _| g),
        W::Neg => one(|g, _| -g),
        W::Abs => one(|g, [a, ..]| g * a.sign()),
        W::Sqrt => one(|g, [a, ..]| g * 0.5 / a.sqrt()),
        W::Relu => one(|g, [a, ..]| g.through_relu(a)),
        W::ReluGradient => one(|g, [_, output, _]| g.through_relu(output)),
        W::Max => two(|g, [a, b, _]| share(g, a, b), |g, [a, b, _]| share(g, b, a)),
        W::Min => two(|g, [a, b, _]| share(g, b, a), |g, [a, b, _]| share(g, a, b)),
        W::Clamp => three(
            |g, [a, low, high]| (a.ge(low) & a.le(high)).select(g, 0.0),
            |g, [a, low, high]| (a.lt(low) & low.lt(high)).select(g, 0.0),
            |g, [a, low, high]| (a.gt(high) | high.lt(low)).select(g, 0.0),
        ),
        W::Select => [None, Some(|g, [holds, ..]| holds.select(g, 0.0)), Some(|g, [holds, ..]| holds.select(0.0, g))],
        W::ReplaceInfinite => three(
            |g, [a, ..]| a.abs().eq(f64::INFINITY).select(0.0, g),
            |g, [a, ..]| a.eq(f64::INFINITY).select(g, 0.0),
            |g, [a, ..]| a.eq(f64::NEG_INFINITY).select(g, 0.0),
        ),
        W::UnlessNan => [
            Some(|g, [_, tested, _]| g.unless_nan(tested, 0.0)),
            None,
            Some(|g, [_, tested, _]| g.number(0.0).unless_nan(tested, g)),
        ],
        W::ScaledDifference => {
            three(|g, [.., scale]| g * scale, |g, [.., scale]| -g * scale, |g, [a, b, _]| a.scaled_difference(b, g))
        }
        W::SquaredDifference => {
            two(|g, [a, b, _]| a.scaled_difference(b, g + g), |g, [a, b, _]| b.scaled_difference(a, g + g))
        }
        W::SquaredProduct => two(|g, [a, b, _]| (g + g) * (a * b * b), |g, [a, b, _]| (g + g) * (a * b * a)),
        W::Lerp => three(
            |g, [.., weight]| g * (-weight + 1.0),
            |g, [.., weight]| g * weight,
            |g, [start, end, _]| end.scaled_difference(start, g),
        ),
        W::Leak => [
            Some(|g, [_, gate, slope]| g.leak(gate, slope)),
            None,
            Some(|g, [a, gate, _]| gate.gt(0.0).select(0.0, g * a)),
        ],
        W::HardGate => {
            two(|g, [_, gate, _]| g.hard_gate(gate), |g, [a, gate, _]| gate.abs().lt(3.0).select(g * a / 6.0, 0.0))
        }
        W::Gelu => one(|g, [a, ..]| g.through_gelu(a)),
        W::GeluGradient => two(
            |g, [_, x, _]| g.through_gelu(x),
            |g, [a, x, _]| g * a * (-x).fma(x, 2.0) * (erf_slope(x * FRAC_1_SQRT_2) * (FRAC_1_SQRT_2 / 2.0)),
        ),
        W::Huber => two(
            |g, [error, delta, _]| g * error.clamp(-delta, delta),
            |g, [error, delta, _]| g * (error.abs() - delta).relu(),
        ),
        W::SmoothL1 => two(
            |g, [error, beta, _]| g * error.abs().lt(beta).select(error / beta, error.sign()),
            |g, [error, beta, _]| {
                g * -0.5 * error.abs().lt(beta).select(error.squared_product(g.number(1.0) / beta), 1.0)
            },
        ),
        W::Exp | W::Expm1 => one(|g, [a, ..]| g * a.exp()),
        W::Log => one(|g, [a, ..]| g / a),
        W::Log1p => one(|g, [a, ..]| g / (a + 1.0)),
        W::Log2 => one(|g, [a, ..]| g / (a * LN_2)),
        W::Log10 => one(|g, [a, ..]| g / (a * LN_10)),
        W::Pow => two(
            |g, [a, b, _]| b.eq(0.0).select(0.0, g * (b * a.pow(b - 1.0))),
            |g, [a, b, _]| (a.eq(0.0) & b.ge(0.0)).select(0.0, g * (a.pow(b) * a.log())),
        ),
        W::Tanh => one(|g, [a, ..]| g * (-a.tanh()).fma(a.tanh(), 1.0)),
        W::Erf => one(|g, [a, ..]| g * erf_slope(a)),
        W::Erfinv => one(|g, [a, ..]| g / erf_slope(a.erfinv())),
        W::Sin => one(|g, [a, ..]| g * a.cos()),
        W::Cos => one(|g, [a, ..]| -g * a.sin()),
        W::CosTurns => one(|g, [a, ..]| g * -std::f64::consts::TAU * (a * std::f64::consts::TAU).sin()),
        W::Tan => one(|g, [a, ..]| g * a.tan().fma(a.tan(), 1.0)),
        W::Asin => one(|g, [a, ..]| g / (-a).fma(a, 1.0).sqrt()),
        W::Acos => one(|g, [a, ..]| -g / (-a).fma(a, 1.0).sqrt()),
        W::Atan2 => {
            two(|g, [a, b, _]| g * (b / a.hypot(b) / a.hypot(b)), |g, [a, b, _]| -g * (a / a.hypot(b) / a.hypot(b)))
        }
        W::Hypot => two(|g, [a, b, _]| g * (a / a.hypot(b)), |g, [a, b, _]| g * (b / a.hypot(b))),
        W::Sinh => one(|g, [a, ..]| g * a.cosh()),
        W::Cosh => one(|g, [a, ..]| g * a.sinh()),
        W::Exp2 => one(|g, [a, ..]| g * (a.exp2() * LN_2)),
        W::Erfc => one(|g, [a, ..]| -g * erf_slope(a)),
        W::Lgamma => one(|g, [a, ..]| g * a.digamma()),
        W::Digamma => one(|g, [a, ..]| g * a.zeta(2.0)),
        // The order is always a constant.
        W::Zeta => one(|g, [a, order, _]| -g * order * a.zeta(order + 1.0)),
        W::CopySign => one(|g, [a, b, _]| g * a.sign() * a.number(1.0).copysign(b)),
        W::FromHalf | W::ToHalf | W::FromBFloat | W::ToBFloat => unreachable!("a conversion is an op of its own"),
        W::Equal | W::NotEqual | W::Less | W::LessEqual | W::Matches => [None; 3],
        W::Sign | W::Round | W::Floor | W::Trunc | W::PowerOfTwo | W::ToByte => [None; 3],
        W::RandomBits | W::UnitInterval => [None; 3],
    }
}
