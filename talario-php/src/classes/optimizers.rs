//! An optimizer's work on a whole group of parameters in one call, which saves a small model a third of its step.

use talario::{Result, Scalar, Tensor};
use talario_autograd::registry::{self, Op, Value};
use talario_core::{bail, ensure, error};

use super::ops::MAX_PARAMETERS;
use crate::method::{Method, TENSOR_LIST, Type};
use crate::value::{Input, Reply};
use crate::zend::{Call, PhpArray};

/// The parameter and its gradient, which every rule takes first.
const OPERANDS: usize = 2;

pub fn methods() -> Vec<Method> {
    let rules: Vec<&Op> = registry::ops().filter(|op| op.class == "Update").collect();
    vec![
        Method::new_static("zeroGradAll", Type::VOID, "Forgets each parameter's gradient.", |call| {
            list(call, 0)?.entries().try_for_each(|(_, item)| tensor(item).map(Tensor::zero_grad))?;
            Ok(Reply::Null)
        })
        .takes("parameters", Type::ARRAY)
        .of(TENSOR_LIST),
        Method::new_static("fillGradWithZeros", Type::VOID, "A sparse gradient is left with no rows.", |call| {
            Ok(tensor(call.input(0))?.fill_grad_with_zeros()?.into())
        })
        .takes("parameter", Type::TENSOR),
        Method::new_static(
            "sparseGrad",
            Type::ARRAY | Type::NULL,
            "The row numbers of a sparse gradient, in order, and its values. Of a row's repeats, all but the last are \
             zeros.",
            |call| {
                let parts = tensor(call.input(0))?.sparse_grad()?;
                Ok(parts.map_or(Reply::Null, |parts| Reply::Tensors(parts.into_iter().collect())))
            },
        )
        .takes("parameter", Type::TENSOR)
        .returning(r"?array{\Talario\Tensor, \Talario\Tensor}"),
        Method::new_static(
            "updateAll",
            Type::INT | Type::NULL,
            "Applies a rule to each parameter that is not frozen, and returns how many those are. `arguments` are the \
             rule's, after the gradient. A string among them is a key of the parameter's state, and a count there is \
             passed plus 1. It does nothing and returns null if a gradient or a state is missing, sparse or on another \
             device.",
            move |call| {
                let rule = rules.iter().find(|rule| Some(rule.name.as_bytes()) == call.bytes(0));
                let rule = rule.ok_or_else(|| error!(Argument, "there is no such rule"))?;
                let updated = update_all(rule, list(call, 1)?, list(call, 2)?, list(call, 3)?)?;
                Ok(updated.map_or(Reply::Null, Reply::from))
            },
        )
        .takes("rule", Type::STRING)
        .takes("arguments", Type::ARRAY)
        .of("list<bool|float|string|null>")
        .takes("parameters", Type::ARRAY)
        .of(TENSOR_LIST)
        .takes("states", Type::ARRAY)
        .of("list<array<string, mixed>>"),
    ]
}

fn update_all(
    rule: &Op,
    arguments: PhpArray<'_>,
    parameters: PhpArray<'_>,
    states: PhpArray<'_>,
) -> Result<Option<usize>> {
    let fits = OPERANDS + arguments.count() == rule.parameters.len() && parameters.count() == states.count();
    ensure!(fits, Argument, "{} takes other arguments, or a parameter has no state", rule.name);
    let (mut shared, mut keys, mut key_count) = ([Value::None; MAX_PARAMETERS], [(0, ""); MAX_PARAMETERS], 0);
    for (at, (_, argument)) in (OPERANDS..).zip(arguments.entries()) {
        match argument {
            Input::Scalar(number) => shared[at] = Value::Scalar(number),
            Input::Bytes(key) => {
                keys[key_count] = (at, str::from_utf8(key).unwrap_or_default());
                key_count += 1;
            }
            _ => {}
        }
    }
    let (keys, pairs) = (&keys[..key_count], || parameters.entries().zip(states.entries()));

    for ((_, parameter), (_, state)) in pairs() {
        let parameter = tensor(parameter)?;
        if parameter.has_sparse_grad() {
            return Ok(None);
        }
        let is_ready = match parameter.grad() {
            Some(_) => keys.iter().all(|(_, key)| state_value(state, key, parameter).is_some()),
            None => !parameter.requires_grad(),
        };
        if !is_ready {
            return Ok(None);
        }
    }

    let mut updated = 0;
    for ((_, parameter), (_, state)) in pairs() {
        let parameter = tensor(parameter)?;
        let Some(gradient) = parameter.grad() else { continue };
        let mut values = shared;
        (values[0], values[1]) = (Value::Tensor(parameter), Value::Tensor(&gradient));
        for &(at, key) in keys {
            values[at] = state_value(state, key, parameter).unwrap_or(Value::None);
        }
        (rule.call)(&values).map_err(|error| error.in_op(rule.name))?;
        updated += 1;
    }
    Ok(Some(updated))
}

/// What the rule takes for one key of a parameter's state, if the state has it in a usable form.
fn state_value<'a>(state: Input<'a>, key: &str, parameter: &Tensor) -> Option<Value<'a>> {
    let Input::Array(state) = state else { return None };
    match state.get(key) {
        Input::Tensor(tensor) if tensor.array().device() == parameter.array().device() => Some(Value::Tensor(tensor)),
        Input::Scalar(Scalar::Int(steps)) => steps.checked_add(1).map(|step| Value::Scalar(Scalar::Int(step))),
        _ => None,
    }
}

fn list<'a>(call: &Call<'a>, position: usize) -> Result<PhpArray<'a>> {
    let Input::Array(list) = call.input(position) else { bail!(Argument, "it takes an array") };
    Ok(list)
}

fn tensor(item: Input<'_>) -> Result<&Tensor> {
    let Input::Tensor(tensor) = item else { bail!(Argument, "a parameter must be a tensor") };
    Ok(tensor)
}
