//! The optimizers' update rules: one pass over a parameter and its state, with PyTorch's arithmetic.
//!
//! They are guarded. If a bad index, such as a label out of range, is waiting to be reported, they change nothing.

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
        samples("[a,b], [a,b], None, 0.1, 0, 0, 0.01, false", "[a], [a], [a], 0.1, 0.9, 0.1, 0, true")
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
    ) -> Result<()> {
        expect_not_negative([("lr", lr), ("momentum", momentum), ("weightDecay", weight_decay)])?;
        let (program, weights) = (Program::default(), parameter.array());
        let (p, g) = operands(&program, parameter, gradient, weight_decay)?;
        let Some(velocity) = velocity.map(Tensor::array) else {
            return program.assign([(&weights, g.fma(-lr, p))], true);
        };
        let v = g.fma(1.0 - dampening, program.input(&*velocity) * momentum);
        let direction = if nesterov { v.fma(momentum, g) } else { v };
        program.assign([(&weights, direction.fma(-lr, p)), (&velocity, v)], true)
    }

    /// Step number `step`, from 1, of Adam. `mean` and `square` are the running averages of the gradient and its square.
    #[op(not_differentiable, samples("[a,b], [a,b], [a,b], positive[a,b], c, 0.01, 0.9, 0.999, 1e-8, 0.1"))]
    pub fn adam(
        parameter: &Tensor,
        gradient: &Tensor,
        mean: &Tensor,
        square: &Tensor,
        step: i64,
        lr: f64,
        beta1: f64,
        beta2: f64,
        eps: f64,
        weight_decay: f64,
    ) -> Result<()> {
        expect_not_negative([("lr", lr), ("eps", eps), ("weightDecay", weight_decay)])?;
        ensure!(
            [beta1, beta2].iter().all(|beta| (0.0..1.0).contains(beta)),
            Argument,
            "each beta must be at least 0 and below 1, not {beta1} and {beta2}"
        );
        // libm's `pow` gives the same bits on every platform, which the system's does not.
        let [correction1, correction2] = [beta1, beta2].map(|beta| 1.0 - libm::pow(beta, step as f64));

        let program = Program::default();
        let (p, g) = operands(&program, parameter, gradient, weight_decay)?;
        let (m, v) = (program.input(&*mean.array()), program.input(&*square.array()));
        let (m, v) = ((g - m).fma(1.0 - beta1, m), (g * (1.0 - beta2)).fma(g, v * beta2));
        let p = (m / v.sqrt().fma(correction2.sqrt().recip(), eps)).fma(-lr / correction1, p);
        program.assign([(&parameter.array(), p), (&mean.array(), m), (&square.array(), v)], true)
    }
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
) -> Result<(Expr<'p>, Expr<'p>)> {
    parameter.expect_float32("a parameter")?;
    let (p, g) = (program.input(&*parameter.array()), program.input(&*gradient.array()));
    Ok((p, if weight_decay == 0.0 { g } else { p.fma(weight_decay, g) }))
}
