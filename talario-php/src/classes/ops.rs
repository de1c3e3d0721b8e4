//! A method for each op in the registry. No op has any code of its own here.

use talario::Result;
use talario_autograd::registry::{self, Op, Output, Returns, Types, Value};
use talario_core::error;

use crate::method::{Input, Method, Outcome, Parameter, Reply, Type};
use crate::zend::Call;
use crate::{nested, settings};

/// The most parameters of any op, so that their values fit on the stack.
const MAX_PARAMETERS: usize = 12;

pub fn methods(class: &'static str) -> impl Iterator<Item = Method> {
    registry::ops().filter(move |op| op.class == class).map(|op| {
        assert!(op.parameters.len() <= MAX_PARAMETERS);
        let returns = match op.returns {
            Returns::Bool => Type::BOOL,
            Returns::Nothing if !op.is_method => Type::VOID,
            Returns::Tensor | Returns::Nothing => Type::TENSOR,
        };
        let parameters = op.parameters[usize::from(op.is_method)..].iter().map(parameter).collect();
        Method {
            is_static: !op.is_method,
            parameters,
            ..Method::new(op.name, returns, op.doc, move |call| run(op, call))
        }
    })
}

fn parameter(parameter: &registry::Parameter) -> Parameter {
    let types = [
        (Types::NONE, Type::NULL),
        (Types::BOOL, Type::BOOL),
        (Types::INT, Type::INT),
        (Types::FLOAT, Type::FLOAT),
        (Types::TEXT, Type::STRING),
        (Types::INTS, Type::ARRAY),
        (Types::TENSOR, Type::TENSOR),
        (Types::DTYPE, Type::DTYPE),
        (Types::DEVICE, Type::STRING | Type::NULL),
    ];
    let accepts = types.into_iter().filter(|(types, _)| parameter.types.contains(*types)).map(|(_, php)| php).collect();
    let default = if parameter.types == Types::DEVICE { Some(Value::None) } else { parameter.default };
    Parameter { name: parameter.name, accepts, default, detail: Some("list<int>") }
}

fn run(op: &Op, call: &Call<'_>) -> Outcome {
    let first = usize::from(op.is_method);
    let named = |error: talario::Error| error.in_op(op.name);
    let device = op.parameters.iter().position(|parameter| parameter.types == Types::DEVICE);
    let device = device.map(|position| settings::device(call.bytes(position - first))).transpose().map_err(named)?;

    let mut values = [Value::None; MAX_PARAMETERS];
    for (position, (value, parameter)) in values.iter_mut().zip(op.parameters).enumerate() {
        *value = match &device {
            _ if position < first => Value::Tensor(call.this()?),
            Some(device) if parameter.types == Types::DEVICE => Value::Device(device),
            _ => convert(call.input(position - first), parameter.name).map_err(named)?,
        };
    }
    Ok(match (op.call)(&values)? {
        Output::Tensor(tensor) => tensor.into(),
        Output::Bool(holds) => holds.into(),
        Output::Nothing if op.is_method => Reply::This,
        Output::Nothing => Reply::Null,
    })
}

fn convert<'a>(input: Input<'a>, parameter: &str) -> Result<Value<'a>> {
    Ok(match input {
        Input::Null | Input::Other => Value::None,
        Input::Scalar(number) => Value::Scalar(number),
        Input::Bytes(bytes) => {
            Value::Text(str::from_utf8(bytes).map_err(|_| error!(Argument, "{parameter} is not UTF-8"))?)
        }
        Input::Array(array) => Value::Ints(nested::ints(array, parameter)?),
        Input::Tensor(tensor) => Value::Tensor(tensor),
        Input::DType(dtype) => Value::DType(dtype),
    })
}
