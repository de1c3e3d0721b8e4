//! The optimizers' update rules: one pass over a parameter and its state, with PyTorch's arithmetic.
//!
//! They are guarded. If a bad index, such as a label out of range, is waiting to be reported, they change nothing.

use arrayvec::ArrayVec;
use talario_core::kernel::{Expr, Program};
use talario_core::{Result, bail, ensure};
use talario_macros::ops;

use crate::Tensor;

/// The rules that the Rust and PHP optimizers share.
pub(crate) struct Update;

#[ops]
impl Update {
    /// One step of stochastic gradient descent. With momentum, `velocity` holds the running sum of gradients.
    #[op(
        not_differentiable,
        samples("[a,b], [a,b], None, 0.1, 0, 0, 0.01, false, false", "[a], [a], [a], 0.1, 0.9, 0.1, 0, true, true")
    )]
    pub fn sgd(
        parameter: &Tensor,
        gradient: &Tensor,
        velocity: Option<&Tensor>,
        lr: f64,
        momentum: f64,
        dampening: f64,
        weight_decay: f64,
        nesterov: bool,
        maximize: bool,
    ) -> Result<()> {
        expect_not_negative([("lr", lr), ("momentum", momentum), ("weightDecay", weight_decay)])?;
        let program = Program::default();
        let (p, g) = operands(&program, parameter, gradient, weight_decay, maximize)?;
        let v = state(&program, velocity).map(|v| g.fma(1.0 - dampening, v * momentum));
        let direction = v.map_or(g, |v| if nesterov { v.fma(momentum, g) } else { v });
        store(&program, [Some((parameter, direction.fma(-lr, p))), velocity.zip(v)])
    }

    /// Step number `step`, from 1, of Adam. `mean` and `square` are the running averages of the gradient and its
    /// square, and `maxSquare` is AMSGrad's largest of the latter. With `decoupled`, it is AdamW.
    #[op(
        not_differentiable,
        samples(
            "[a,b], [a,b], [a,b], positive[a,b], None, c, 0.01, 0.9, 0.999, 1e-8, 0.1, false, false",
            "[a], [a], [a], positive[a], positive[a], c, 0.01, 0.9, 0.999, 1e-8, 0.1, true, true"
        )
    )]
    pub fn adam(
        parameter: &Tensor,
        gradient: &Tensor,
        mean: &Tensor,
        square: &Tensor,
        max_square: Option<&Tensor>,
        step: i64,
        lr: f64,
        beta1: f64,
        beta2: f64,
        eps: f64,
        weight_decay: f64,
        decoupled: bool,
        maximize: bool,
    ) -> Result<()> {
        expect_not_negative([("lr", lr), ("eps", eps), ("weightDecay", weight_decay)])?;
        ensure!(
            [beta1, beta2].iter().all(|beta| (0.0..1.0).contains(beta)),
            Argument,
            "each beta must be at least 0 and below 1, not {beta1} and {beta2}"
        );
        let [correction1, correction2] = [beta1, beta2].map(|beta| 1.0 - power(beta, step.unsigned_abs()));

        let program = Program::default();
        let (p, g) = operands(&program, parameter, gradient, if decoupled { 0.0 } else { weight_decay }, maximize)?;
        let p = if decoupled { p * (1.0 - lr * weight_decay) } else { p };
        let (m, v) = (program.input(&*mean.array()), program.input(&*square.array()));
        let (m, v) = ((g - m).fma(1.0 - beta1, m), (g * (1.0 - beta2)).fma(g, v * beta2));
        let largest = state(&program, max_square).map(|largest| largest.max(v));
        let p = (m / largest.unwrap_or(v).sqrt().fma(correction2.sqrt().recip(), eps)).fma(-lr / correction1, p);
        store(&program, [Some((parameter, p)), Some((mean, m)), Some((square, v)), max_square.zip(largest)])
    }

    /// One step of RMSprop. `square` is the running average of the gradient's square. With `mean`, that of the
    /// gradient, it is centred.
    #[op(
        not_differentiable,
        samples(
            "[a,b], [a,b], positive[a,b], None, None, 0.01, 0.99, 1e-8, 0, 0, false",
            "[a], [a], large[a], unit[a], [a], 0.01, 0.9, 1e-8, 0.1, 0.5, true"
        )
    )]
    pub fn rmsprop(
        parameter: &Tensor,
        gradient: &Tensor,
        square: &Tensor,
        mean: Option<&Tensor>,
        velocity: Option<&Tensor>,
        lr: f64,
        alpha: f64,
        eps: f64,
        weight_decay: f64,
        momentum: f64,
        maximize: bool,
    ) -> Result<()> {
        expect_not_negative([
            ("lr", lr),
            ("alpha", alpha),
            ("eps", eps),
            ("weightDecay", weight_decay),
            ("momentum", momentum),
        ])?;
        let program = Program::default();
        let (p, g) = operands(&program, parameter, gradient, weight_decay, maximize)?;
        let s = (g * (1.0 - alpha)).fma(g, program.input(&*square.array()) * alpha);
        let m = state(&program, mean).map(|m| (g - m).fma(1.0 - alpha, m));
        let scaled = g / (m.map_or(s, |m| (-m).fma(m, s)).sqrt() + eps);
        let v = state(&program, velocity).map(|v| v.fma(momentum, scaled));
        store(
            &program,
            [Some((parameter, v.unwrap_or(scaled).fma(-lr, p))), Some((square, s)), mean.zip(m), velocity.zip(v)],
        )
    }

    /// Step number `step`, from 1, of Adagrad. `sum` adds up the gradient's squares.
    #[op(not_differentiable, samples("[a,b], [a,b], positive[a,b], c, 0.1, 0.05, 1e-10, 0.1, false"))]
    pub fn adagrad(
        parameter: &Tensor,
        gradient: &Tensor,
        sum: &Tensor,
        step: i64,
        lr: f64,
        lr_decay: f64,
        eps: f64,
        weight_decay: f64,
        maximize: bool,
    ) -> Result<()> {
        expect_not_negative([("lr", lr), ("lrDecay", lr_decay), ("eps", eps), ("weightDecay", weight_decay)])?;
        let program = Program::default();
        let (p, g) = operands(&program, parameter, gradient, weight_decay, maximize)?;
        let (s, rate) = (g.fma(g, program.input(&*sum.array())), lr / (1.0 + (step as f64 - 1.0) * lr_decay));
        store(&program, [Some((parameter, (g / (s.sqrt() + eps)).fma(-rate, p))), Some((sum, s))])
    }
}

/// By squaring, which gives the same bits on every platform. `powi` does not promise that.
fn power(base: f64, exponent: u64) -> f64 {
    let bits = (0..u64::BITS - exponent.leading_zeros()).rev();
    bits.fold(1.0, |result, bit| result * result * if exponent >> bit & 1 == 1 { base } else { 1.0 })
}

fn state<'p>(program: &'p Program, tensor: Option<&Tensor>) -> Option<Expr<'p>> {
    tensor.map(|tensor| program.input(&*tensor.array()))
}

fn store<const N: usize>(program: &Program, writes: [Option<(&Tensor, Expr<'_>)>; N]) -> Result<()> {
    let held: ArrayVec<_, N> = writes.iter().flatten().map(|(tensor, value)| (tensor.array(), value)).collect();
    program.assign(held.iter().map(|(array, value)| (&**array, **value)), true)
}

fn expect_not_negative<const N: usize>(settings: [(&str, f64); N]) -> Result<()> {
    match settings.iter().find(|(_, value)| !(0.0..f64::INFINITY).contains(value)) {
        Some((name, value)) => bail!(Argument, "{name} must be a finite number of 0 or more, not {value}"),
        None => Ok(()),
    }
}

/// The parameter, and its gradient with weight decay added.
fn operands<'p>(
    program: &'p Program,
    parameter: &Tensor,
    gradient: &Tensor,
    weight_decay: f64,
    maximize: bool,
) -> Result<(Expr<'p>, Expr<'p>)> {
    parameter.expect_float32("a parameter")?;
    let (p, g) = (program.input(&*parameter.array()), program.input(&*gradient.array()));
    let g = if maximize { -g } else { g };
    Ok((p, if weight_decay == 0.0 { g } else { p.fma(weight_decay, g) }))
}
