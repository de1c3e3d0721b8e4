//! What makes a tensor work with PHP's own syntax: `count`, `foreach`, `echo`, JSON and `serialize`.

use talario::{Result, Scalar, Tensor};
use talario_core::{bail, ensure, error};

use super::tensor::from_bytes;
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;
use crate::{dtype_named, nested};

pub const INTERFACES: &[&str] = &[
    "ArrayAccess<mixed, \\Talario\\Tensor>",
    "Countable",
    "IteratorAggregate<int, \\Talario\\Tensor>",
    "JsonSerializable",
];

/// The version of what `serialize` writes.
const SERIALIZED_FORMAT: i64 = 1;

pub fn methods() -> Vec<Method> {
    vec![
        Method::new("count", Type::INT, "The size of the first dimension.", |call| reply(row_count(call.this()?))),
        Method::new("getIterator", Type::ITERATOR, "Each row in turn, as a view.", |call| {
            row_count(call.this()?)?;
            Ok(Reply::Rows(call.this()?.clone()))
        })
        .returning("\\Iterator<int, \\Talario\\Tensor>"),
        Method::new("jsonSerialize", Type::MIXED, "What toArray() returns.", |call| {
            reply(nested::to_array(call.this()?))
        }),
        Method::new("__toString", Type::STRING, "The elements, abridged past a thousand.", |call| {
            reply(call.this()?.describe())
        }),
        Method::new("__debugInfo", Type::ARRAY, "What var_dump() shows.", |call| {
            Ok(Reply::Map(call.this().map(debug_info).unwrap_or_default()))
        })
        .returning("array<string, mixed>"),
        Method::new("__serialize", Type::ARRAY, "The elements, without the device or the tape.", serialize)
            .returning("array<string, mixed>"),
        Method::new("__unserialize", Type::VOID, "Restores a leaf on the default device.", |call| {
            reply(
                unserialize(call.input(0))
                    .and_then(|tensor| call.initialise(tensor))
                    .map_err(|error| error.in_op("unserialize")),
            )
        })
        .takes("data", Type::ARRAY)
        .of("array<string, mixed>"),
    ]
}

pub fn iterator_methods() -> Vec<Method> {
    vec![
        Method::new("current", Type::TENSOR, "", |call| reply(call.this()?.select(0, call.cursor().get() as i64))),
        Method::new("key", Type::INT, "", |call| Ok(call.cursor().get().into())),
        Method::new("next", Type::VOID, "", |call| move_to(call, call.cursor().get() + 1)),
        Method::new("rewind", Type::VOID, "", |call| move_to(call, 0)),
        Method::new("valid", Type::BOOL, "", |call| Ok((call.cursor().get() < row_count(call.this()?)?).into())),
    ]
}

fn move_to(call: &Call<'_>, row: usize) -> Outcome {
    call.cursor().set(row);
    Ok(Reply::Null)
}

fn row_count(tensor: &Tensor) -> Result<usize> {
    tensor
        .shape()
        .first()
        .copied()
        .ok_or_else(|| error!(Shape, "a tensor of shape [] has no rows to count or iterate over; use item()"))
}

/// This must not throw, since PHP makes that a fatal error.
fn debug_info(tensor: &Tensor) -> Vec<(&'static str, Reply)> {
    vec![
        ("shape", tensor.shape().to_string().into()),
        ("dtype", tensor.dtype().to_string().into()),
        ("device", tensor.device().to_string().into()),
        ("requiresGrad", tensor.requires_grad().into()),
        ("values", tensor.to_string().into()),
    ]
}

fn serialize(call: &Call<'_>) -> Outcome {
    let tensor = call.this()?;
    let mut fields = vec![
        ("format", Reply::Scalar(SERIALIZED_FORMAT.into())),
        ("dtype", tensor.dtype().to_string().into()),
        ("shape", Reply::Shape(tensor.shape())),
        ("requiresGrad", tensor.requires_grad().into()),
        ("bytes", nested::to_bytes(tensor).map_err(|error| error.in_op("serialize"))?),
    ];
    if tensor.is_parameter() && !tensor.requires_grad() {
        fields.push(("frozen", true.into()));
    }
    Ok(Reply::Map(fields))
}

fn unserialize(data: Input<'_>) -> Result<Tensor> {
    let Input::Array(data) = data else { bail!(Argument, "the data is not an array") };
    let is_ours = matches!(data.get("format"), Input::Scalar(Scalar::Int(SERIALIZED_FORMAT)));
    ensure!(
        is_ours,
        Argument,
        "the data is not a tensor in format {SERIALIZED_FORMAT}; a later version of Talario may have written it"
    );
    let dtype = if let Input::Bytes(name) = data.get("dtype") { dtype_named(name) } else { None };
    let tensor = from_bytes([data.get("bytes"), data.get("shape"), dtype.map_or(Input::Null, Input::DType)], None)?;
    let is_set = |key| matches!(data.get(key), Input::Scalar(Scalar::Bool(true)));
    // Turning the flag on and then off is what marks a tensor as frozen.
    tensor.requires_grad_(is_set("frozen"))?.requires_grad_(is_set("requiresGrad")).cloned()
}
