//! A model's inputs from PHP's values, and its outputs to them.

use talario::{Device, Error, Result, Shape};
use talario_core::limits::Limits;
use talario_core::{bail, ensure};
use talario_onnx::{ElementType, Outputs, Port, Type, Value};

use crate::classes::cells;
use crate::value::{Input, Reply};
use crate::{nested, room};

/// The inputs in the order of their ports.
pub fn inputs(given: Input<'_>, ports: &[Port], device: &Device) -> Result<Outputs> {
    let Input::Array(given) = given else { bail!(Argument, "the inputs must be an array") };
    // PHP makes an integer of a key that looks like one.
    let is_for = |port: &Port, key: std::result::Result<&[u8], i64>| match key {
        Ok(name) => name == port.name.as_bytes(),
        Err(number) => number.to_string() == port.name,
    };
    let names = || Vec::from_iter(ports.iter().map(|port| format!("{:?}", port.name))).join(", ");
    if let Some((key, _)) = given.keyed().find(|&(key, _)| !ports.iter().any(|port| is_for(port, key))) {
        let key = key.map_or_else(|number| number.to_string(), |name| format!("{:?}", String::from_utf8_lossy(name)));
        bail!(Argument, "the model has no input {key}; it takes {}", names());
    }
    let input = |port: &Port| match given.keyed().find(|&(key, _)| is_for(port, key)) {
        Some((_, input)) => value(input, &port.ty, device)
            .map_err(|cause| Error::new(cause.kind(), format!("the input {:?}: {cause}", port.name))),
        None if matches!(port.ty, Type::Optional(_)) => Ok(Value::Absent),
        None => bail!(Argument, "the input {:?} is missing; the model takes {}", port.name, names()),
    };
    Limits::current().iter(ports).map(|port| input(port?)).collect()
}

fn value(input: Input<'_>, ty: &Type, device: &Device) -> Result<Value> {
    match (ty, input) {
        (Type::Optional(_), Input::Null) => Ok(Value::Absent),
        (Type::Optional(inner), _) => value(input, inner, device),
        (Type::Sequence(inner), Input::Array(_)) => {
            Value::sequence(cells::values(input, |item| value(item, inner, device))?)
        }
        (_, Input::Tensor(tensor)) => Ok(tensor.clone().into()),
        (Type::Tensor(ElementType::STRING, _), _) => {
            let (shape, mut all) = (nested::shape_of(input)?, Vec::new());
            strings(input, &shape, &mut all).map(|()| Value::Strings(shape, all.into()))
        }
        (_, Input::Array(_) | Input::Scalar(_)) => nested::to_tensor(input, None, device).map(Value::from),
        _ => bail!(Argument, "it must be a tensor, a number or nested lists, not {}", input.kind_name()),
    }
}

fn strings(input: Input<'_>, shape: &[usize], all: &mut Vec<String>) -> Result<()> {
    match (input, shape) {
        (Input::Bytes(bytes), []) => Limits::current().push(all, cells::text(bytes)?.to_owned()),
        (Input::Array(rows), [len, rest @ ..]) => {
            ensure!(rows.keyed().count() == *len, Shape, "its rows differ in length");
            rows.keyed().try_for_each(|(_, row)| strings(row, rest, all))
        }
        _ => {
            bail!(Argument, "it must be lists of strings, equally deep, but has a value of type {}", input.kind_name())
        }
    }
}

/// Tensors alone take a list that is reused.
pub fn outputs(values: &[Value]) -> Result<Reply> {
    let tensor = |value: &Value| if let Value::Tensor(tensor, _) = value { Some(tensor.clone()) } else { None };
    match values.iter().map(tensor).collect() {
        Some(tensors) => Ok(Reply::Tensors(tensors)),
        None => Limits::current().try_collect(values.iter().map(output)).map(Reply::List),
    }
}

fn output(value: &Value) -> Result<Reply> {
    match value {
        Value::Tensor(tensor, _) => Ok(tensor.clone().into()),
        Value::Strings(shape, all) => texts(all, shape),
        Value::Sequence(items) => outputs(items),
        Value::Maps(maps) => {
            let (keys, rows) = (&maps.0, &maps.1);
            let keys: Vec<String> = match keys {
                Value::Strings(_, keys) => keys.to_vec(),
                _ => keys.ints()?.iter().map(i64::to_string).collect(),
            };
            room::expect(room::list(rows.numel()), format_args!("the result"), "arrays")?;
            let map = |row: &[f32]| {
                Reply::Entries(
                    keys.iter().cloned().zip(row.iter().map(|&number| Reply::Scalar(number.into()))).collect(),
                )
            };
            Limits::current().collect(rows.to_vec::<f32>()?.chunks(keys.len().max(1)).map(map)).map(Reply::List)
        }
        Value::Host(_) | Value::Absent => Ok(Reply::Null),
    }
}

fn texts(all: &[String], shape: &[usize]) -> Result<Reply> {
    let Some((&len, rest)) = shape.split_first() else { return Ok(all[0].clone().into()) };
    let each = Shape::new(rest)?.numel();
    Limits::current().try_collect((0..len).map(|at| texts(&all[at * each..][..each], rest))).map(Reply::List)
}
