//! A method for each op in the registry. No op has any code of its own here.

use std::cell::Cell;

use talario::{Result, Scalar, Tensors};
use talario_autograd::registry::{self, Op, Output, Returns, Types, Value};
use talario_core::{bail, error};

use crate::method::{Method, Parameter, TENSOR_LIST, Type};
use crate::value::{Input, Outcome, Reply};
use crate::zend::Call;
use crate::{nested, settings};

/// The most parameters of any op, so that their values fit on the stack.
pub const MAX_PARAMETERS: usize = 13;

thread_local! {
/// The numbers of all lists in a call. It is empty between calls, and kept for its capacity.
static NUMBERS: Cell<Vec<Option<Scalar>>> = const { Cell::new(Vec::new()) };
}

pub fn methods(class: &'static str) -> impl Iterator<Item = Method> {
    registry::ops().filter(move |op| op.class == class).map(|op| {
        assert!(op.parameters.len() <= MAX_PARAMETERS);
        let (returns, returns_detail) = match op.returns {
            Returns::Bool => (Type::BOOL, None),
            Returns::Nothing if !op.is_method => (Type::VOID, None),
            Returns::Tensor | Returns::Nothing => (Type::TENSOR, None),
            Returns::Pair => (Type::ARRAY, Some("array{\\Talario\\Tensor, \\Talario\\Tensor}")),
            Returns::List => (Type::ARRAY, Some(TENSOR_LIST)),
            Returns::Either => (Type::TENSOR | Type::ARRAY, None),
        };
        let parameters = op.parameters[usize::from(op.is_method)..].iter().map(parameter).collect();
        let method = Method {
            is_static: !op.is_method,
            parameters,
            returns_detail,
            ..Method::new(op.name, returns, op.doc, move |call| run(op, call))
        };
        if op.variadic { method.or_any_number_of(Type::TENSOR) } else { method }
    })
}

fn parameter(parameter: &registry::Parameter) -> Parameter {
    let types = [
        (Types::NONE, Type::NULL),
        (Types::BOOL, Type::BOOL),
        (Types::INT, Type::INT),
        (Types::FLOAT, Type::FLOAT),
        (Types::TEXT, Type::STRING),
        (Types::INTS | Types::NUMBERS | Types::TENSORS, Type::ARRAY),
        (Types::TENSOR, Type::TENSOR),
        (Types::DTYPE, Type::DTYPE),
        (Types::DEVICE, Type::STRING | Type::NULL),
    ];
    let accepts =
        types.into_iter().filter(|(types, _)| parameter.types.intersects(*types)).map(|(_, php)| php).collect();
    let default = if parameter.types == Types::DEVICE { Some(Value::None) } else { parameter.default };
    let detail = match parameter.types {
        Types::TENSORS => TENSOR_LIST,
        types if types.contains(Types::NUMBERS) => "list<int|float|null>",
        _ => "list<int>",
    };
    Parameter { name: parameter.name, accepts, default, detail: Some(detail) }
}

fn run(op: &Op, call: &Call<'_>) -> Outcome {
    let output = call_op(op, call).map_err(|error| error.in_op(op.name));
    Ok(match output? {
        Output::Tensor(tensor) => tensor.into(),
        Output::Tensors(tensors) => Reply::Tensors(tensors),
        Output::Bool(holds) => holds.into(),
        Output::Nothing if op.is_method => Reply::This,
        Output::Nothing => Reply::Null,
    })
}

fn call_op(op: &Op, call: &Call<'_>) -> Result<Output> {
    let first = usize::from(op.is_method);
    let (mut values, mut needs_lists) = ([Value::None; MAX_PARAMETERS], false);
    if op.is_method {
        values[0] = Value::Tensor(call.this()?);
    }
    for (at, (parameter, value)) in op.parameters.iter().zip(&mut values).skip(first).enumerate() {
        needs_lists |= parameter.types.intersects(Types::TENSORS | Types::DEVICE);
        *value = match call.input(at) {
            Input::Tensor(tensor) => Value::Tensor(tensor),
            Input::Scalar(number) => Value::Scalar(number),
            Input::DType(dtype) => Value::DType(dtype),
            Input::Bytes(_) if parameter.types.contains(Types::DEVICE) => continue,
            Input::Bytes(bytes) => {
                Value::Text(str::from_utf8(bytes).map_err(|_| error!(Argument, "{} is not UTF-8", parameter.name))?)
            }
            Input::Array(_) => {
                needs_lists = true;
                continue;
            }
            Input::Null | Input::Precision(_) | Input::Handle(_) | Input::Other => continue,
        };
    }
    if !needs_lists {
        return (op.call)(&values);
    }
    let mut numbers = NUMBERS.take();
    let output = call_with_lists(op, call, values, &mut numbers);
    numbers.clear();
    NUMBERS.set(numbers);
    output
}

/// Adds the values that borrow from something other than the call: lists, and a device.
fn call_with_lists(
    op: &Op,
    call: &Call<'_>,
    values: [Value<'_>; MAX_PARAMETERS],
    numbers: &mut Vec<Option<Scalar>>,
) -> Result<Output> {
    let first = usize::from(op.is_method);
    let parameters =
        || op.parameters[first..].iter().enumerate().map(|(at, parameter)| (at, parameter, call.input(at)));

    let (mut device, mut tensors) = (None, None);
    for (at, parameter, input) in parameters() {
        match input {
            Input::Array(_) if parameter.types == Types::TENSORS && !(op.variadic && call.count() > at + 1) => {
                tensors = Some(nested::tensors(input, parameter.name)?);
            }
            _ if parameter.types == Types::TENSORS => tensors = Some(one_by_one(call, at)?),
            Input::Array(list) => nested::numbers(list, parameter.name, numbers)?,
            Input::Null if parameter.types.contains(Types::NONE) => {}
            _ if parameter.types.contains(Types::DEVICE) => device = Some(settings::device(call.bytes(at))?),
            _ => {}
        }
    }

    let (mut values, mut numbers) = (values, &numbers[..]);
    for (at, parameter, input) in parameters() {
        values[first + at] = match (input, &device, &tensors) {
            (_, Some(device), _) if parameter.types.contains(Types::DEVICE) => Value::Device(device),
            (.., Some(tensors)) if parameter.types == Types::TENSORS => Value::Tensors(tensors),
            (Input::Array(list), ..) => Value::Numbers(numbers.split_off(..list.count()).unwrap_or_default()),
            _ => continue,
        };
    }
    (op.call)(&values)
}

/// The arguments from `first` on.
fn one_by_one(call: &Call<'_>, first: usize) -> Result<Tensors> {
    let tensor = |at| match call.tensor(at) {
        Some(tensor) => Ok(tensor.clone()),
        None => bail!(Argument, "it takes tensors one by one, or one list of them"),
    };
    (first..call.count()).map(tensor).collect()
}
