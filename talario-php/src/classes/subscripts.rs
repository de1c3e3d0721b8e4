//! `$x[..]`, for reading and for assignment.

use talario::{DType, Device, Index, Result, Scalar, Subscript};
use talario_core::error;

use crate::method::{Method, Type};
use crate::nested;
use crate::value::{Failure, Fallible, Input, Outcome, reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    vec![
        Method::new("offsetExists", Type::BOOL, "Whether there is a row at this index.", |call| {
            let rows = call.this()?.shape().first().map_or(0, |&rows| rows as i64);
            Ok(match call.input(0) {
                Input::Scalar(Scalar::Int(index)) => (-rows..rows).contains(&index),
                _ => subscript(call).is_ok_and(|subscript| call.this().is_ok_and(|this| this.accepts(&subscript))),
            }
            .into())
        })
        .takes("offset", Type::MIXED),
        Method::new(
            "offsetGet",
            Type::TENSOR,
            "What an index, slices such as '1:, ::2', a mask, a tensor of indices or a list of these picks.",
            |call| reply(call.this()?.index(&subscript(call)?)),
        )
        .takes("offset", Type::MIXED),
        Method::new(
            "offsetSet",
            Type::VOID,
            "Overwrites the picked elements with a tensor, a number or a list.",
            assign,
        )
        .takes("offset", Type::MIXED)
        .takes("value", Type::MIXED),
        Method::new("offsetUnset", Type::VOID, "Always throws.", |_| {
            Err(error!(Argument, "a tensor's rows cannot be removed").into())
        })
        .takes("offset", Type::MIXED),
    ]
}

fn subscript(call: &Call<'_>) -> Fallible<Subscript> {
    let device = call.this()?.device();
    let built = match call.input(0) {
        // As in PyTorch, a list of numbers picks rows, and any other list has an item for each dimension.
        Input::Array(items) if items.entries().any(|(_, item)| !matches!(item, Input::Scalar(_))) => {
            items.entries().try_fold(Subscript::default(), |subscript, (_, item)| append(subscript, item, &device))
        }
        item => append(Subscript::default(), item, &device),
    };
    built.map_err(|failure| match failure {
        Failure::Talario(error) => error.in_op("indexing").into(),
        other => other,
    })
}

fn append(subscript: Subscript, item: Input<'_>, device: &Device) -> Fallible<Subscript> {
    let index = match item {
        Input::Bytes(text) => return Ok(subscript.then_text(&String::from_utf8_lossy(text))?),
        Input::Scalar(Scalar::Int(at)) => Index::At(at),
        Input::Null => Index::NewAxis,
        Input::Tensor(tensor) => Index::Tensor(tensor.clone()),
        Input::Array(list) => {
            Index::Tensor(nested::to_tensor(item, (list.count() == 0).then_some(DType::Int64), device)?)
        }
        other => {
            let message =
                format!("an index of a tensor must be an int, a string, a tensor or a list, not {}", other.kind_name());
            return Err(Failure::TypeError(message.into()));
        }
    };
    Ok(subscript.then(index)?)
}

fn assign(call: &Call<'_>) -> Outcome {
    if let Input::Null = call.input(0) {
        return Err(Failure::TypeError("a tensor cannot be appended to; use Tensor::cat()".into()));
    }
    let (this, subscript) = (call.this()?, subscript(call)?);
    let written: Result<()> = match call.input(1) {
        Input::Tensor(value) => this.index_put_(&subscript, value),
        Input::Scalar(value) => this.index_put_(&subscript, value),
        list @ Input::Array(_) => nested::to_tensor(list, Some(this.dtype()), &this.device())
            .and_then(|value| this.index_put_(&subscript, &value)),
        other => {
            let message = format!("a value of type {} cannot be assigned to a tensor", other.kind_name());
            return Err(Failure::TypeError(message.into()));
        }
    };
    reply(written.map_err(|error| error.in_op("assignment")))
}
