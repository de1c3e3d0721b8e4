//! GELU, SiLU and hard swish, which exporters write out.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use talario_autograd::{Approximate, Functional, Tensor};
use talario_core::Result;

use super::matcher::{Matcher, is_close};
use super::{Found, is_float32};
use crate::graph::Id;

/// The factor of the cube in GELU's approximation.
const CUBIC: f64 = 0.044_715;

fn activation(name: &'static str, input: Id, apply: fn(&Tensor) -> Result<Tensor>) -> Found {
    let fusion = Box::new(move |call: &crate::Call<'_>| {
        is_float32(call).then(|| Ok(apply(&call.tensor(0)?)?.into())).transpose()
    });
    Found { name, inputs: vec![Some(input)], fusion }
}

/// `x * (1 + erf(x / √2)) / 2`, or its approximation by `tanh`.
pub(super) fn gelu(matcher: &mut Matcher<'_>, result: Id) -> Option<Found> {
    let (half, factors) = matcher.factors(result)?;
    let [a, b] = <[Id; 2]>::try_from(factors).ok().filter(|_| half == 0.5)?;
    [(a, b), (b, a)].into_iter().find_map(|(x, gate)| {
        matcher.either(gate, "Add", |matcher, one, curve| {
            matcher.constant(one, 1.0)?;
            if let Some([inner]) = matcher.inputs(curve, "Erf") {
                let is_gelu = scaled(matcher, inner, FRAC_1_SQRT_2)? == [x];
                return is_gelu.then(|| activation("Gelu", x, Functional::gelu));
            }
            let [inner] = matcher.inputs(curve, "Tanh")?;
            let [sum] = scaled(matcher, inner, FRAC_2_PI.sqrt())?[..] else { return None };
            matcher.either(sum, "Add", |matcher, linear, cubic| {
                is_cubic_term(matcher, cubic, x).filter(|()| linear == x)
            })?;
            Some(activation("Gelu", x, |x| Functional::gelu_with(x, Approximate::Tanh)))
        })
    })
}

/// The other factors of a product whose constant one is `wanted`.
fn scaled(matcher: &mut Matcher<'_>, product: Id, wanted: f64) -> Option<Vec<Id>> {
    matcher.factors(product).filter(|&(constant, _)| is_close(constant, wanted)).map(|(_, others)| others)
}

fn is_cubic_term(matcher: &mut Matcher<'_>, term: Id, x: Id) -> Option<()> {
    match scaled(matcher, term, CUBIC)?[..] {
        [power] => matcher
            .inputs(power, "Pow")
            .filter(|&[base, _]| base == x)
            .and_then(|[_, three]| matcher.constant(three, 3.0)),
        ref factors => (factors == [x; 3]).then_some(()),
    }
}

/// `x * sigmoid(x)` and `x * hardsigmoid(x)`.
pub(super) fn gated(matcher: &mut Matcher<'_>, result: Id) -> Option<Found> {
    matcher.either(result, "Mul", |matcher, x, gate| {
        if let Some([input]) = matcher.inputs(gate, "Sigmoid") {
            return (input == x).then(|| activation("Swish", x, Functional::silu));
        }
        let gate = matcher.node(gate, "HardSigmoid")?;
        let is_usual = is_close(gate.float("alpha", 0.2)?.into(), 1.0 / 6.0) && gate.float("beta", 0.5)? == 0.5;
        (is_usual && gate.inputs == [Some(x)]).then(|| activation("HardSwish", x, Functional::hardswish))
    })
}
