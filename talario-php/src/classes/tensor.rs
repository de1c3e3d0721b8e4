//! The methods of `Tensor` that are not ops: data in and out, properties, and the tape.

use talario::{Result, Tensor, autograd};
use talario_core::{bail, ensure};

use super::callbacks::after_pass;
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;
use crate::{dtype_named, nested, settings};

fn getter<T: Into<Reply> + 'static>(
    name: &'static str,
    returns: Type,
    doc: &'static str,
    get: fn(&Tensor) -> T,
) -> Method {
    Method::new(name, returns, doc, move |call| Ok(get(call.this()?).into()))
}

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static(
            "from",
            Type::TENSOR,
            "A tensor of a number or of nested lists: float32, int64 or bool by default.",
            from,
        )
        .takes("data", Type::ARRAY | Type::NUMBER)
        .of("array<mixed>")
        .may_take("dtype", Type::DTYPE)
        .may_take("device", Type::STRING)
        .takes_flag("requiresGrad", false),
        Method::new_static("fromBytes", Type::TENSOR, "A tensor of row-major, little-endian elements.", |call| {
            reply(
                from_bytes([0, 1, 2].map(|position| call.input(position)), call.bytes(3))
                    .map_err(|error| error.in_op("fromBytes")),
            )
        })
        .takes("bytes", Type::STRING)
        .takes("shape", Type::ARRAY)
        .of("list<int>")
        .takes("dtype", Type::DTYPE)
        .may_take("device", Type::STRING),
        Method::new("toBytes", Type::STRING, "The elements, row-major and little-endian.", |call| {
            reply(nested::to_bytes(call.this()?).map_err(|error| error.in_op("toBytes")))
        }),
        Method::new(
            "toArray",
            Type::ARRAY | Type::NUMBER,
            "Nested lists, or a number if there are no dimensions.",
            |call| reply(nested::to_array(call.this()?).map_err(|error| error.in_op("toArray"))),
        )
        .returning("list<mixed>|int|float|bool"),
        Method::new("tolist", Type::ARRAY | Type::NUMBER, "PyTorch's name for toArray().", |call| {
            reply(nested::to_array(call.this()?).map_err(|error| error.in_op("tolist")))
        })
        .returning("list<mixed>|int|float|bool"),
        Method::new("cpu", Type::TENSOR, "This tensor on the CPU.", |call| {
            reply(call.this()?.to_device(&talario::device("cpu")?))
        }),
        Method::new("item", Type::NUMBER, "The only element.", |call| Ok(Reply::Scalar(nested::item(call.this()?)?))),
        Method::new("to", Type::TENSOR, "This tensor with another dtype, on another device, or both.", |call| {
            reply(convert(call.this()?, call, 0).map_err(|error| error.in_op("to")))
        })
        .may_take("device", Type::DTYPE | Type::STRING)
        .may_take("dtype", Type::DTYPE),
        getter("shape", Type::ARRAY, "The size of each dimension.", |tensor| Reply::Shape(tensor.shape()))
            .returning("list<int>"),
        Method::new("size", Type::ARRAY | Type::INT, "The size of one dimension, or the shape.", |call| {
            match call.int(0) {
                Some(dim) => reply(call.this()?.size(dim)),
                None => Ok(Reply::Shape(call.this()?.shape())),
            }
        })
        .may_take("dim", Type::INT)
        .returning("($dim is null ? list<int> : int)"),
        getter("dim", Type::INT, "The number of dimensions.", Tensor::dim),
        getter("numel", Type::INT, "The number of elements.", Tensor::numel),
        getter("dtype", Type::DTYPE, "The type of the elements.", |tensor| Reply::DType(tensor.dtype())),
        getter("device", Type::STRING, "Where the tensor lives: 'cpu' or 'vulkan:N'.", |tensor| {
            tensor.device().to_string()
        }),
        getter(
            "isContiguous",
            Type::BOOL,
            "Whether the elements lie in row-major order with no gaps.",
            Tensor::is_contiguous,
        ),
        getter("isFloatingPoint", Type::BOOL, "Whether the dtype is a floating-point one.", |tensor| {
            tensor.dtype().is_float()
        }),
        getter("requiresGrad", Type::BOOL, "Whether backward() computes a gradient through it.", Tensor::requires_grad),
        getter(
            "isLeaf",
            Type::BOOL,
            "Whether it is not the result of a recorded op. Others keep a gradient only after retainGrad().",
            Tensor::is_leaf,
        ),
        getter("detach", Type::TENSOR, "A tensor that shares the elements and is not on the tape.", Tensor::detach),
        Method::new(
            "grad",
            Type::TENSOR | Type::NULL,
            "The gradient collected in this tensor. Of a sparse one it is a dense copy, which takes its place if written to.",
            |call| Ok(call.this()?.try_grad()?.map_or(Reply::Null, Reply::Tensor)),
        ),
        getter("zeroGrad", Type::VOID, "Forgets the collected gradient.", Tensor::zero_grad),
        Method::new("requiresGrad_", Type::TENSOR, "Makes a leaf collect its gradient, or stop doing so.", |call| {
            reply(call.this()?.requires_grad_(call.flag(0)).map(|_| Reply::This))
        })
        .takes_flag("requiresGrad", true),
        Method::new(
            "backward",
            Type::VOID,
            "Adds this tensor's gradient to each leaf that it was computed from. With createGraph, those can be differentiated.",
            |call| {
                let (root, creates) = (std::slice::from_ref(call.this()?), call.flag(2));
                after_pass(autograd::backward(root, &[call.tensor(0)], Some(call.flag(1) || creates), creates))
                    .map(Reply::from)
            },
        )
        .may_take("gradient", Type::TENSOR)
        .takes_flag("retainGraph", false)
        .takes_flag("createGraph", false),
        Method::new("retainGrad", Type::VOID, "Makes a computed tensor keep its gradient, as a leaf does.", |call| {
            reply(call.this()?.retain_grad())
        }),
        getter("retainsGrad", Type::BOOL, "Whether retainGrad() has made it keep its gradient.", Tensor::retains_grad),
        Method::new(
            "registerHook",
            Type::MIXED,
            "Has each backward pass call a function with the gradient. A tensor that it returns takes its place.",
            |call| call.delegate("Talario\\Internal\\Autograd\\TensorHooks::register").map(Reply::Php),
        )
        .takes("hook", Type::CALLABLE)
        .of("callable(\\Talario\\Tensor): mixed")
        .returning("\\Talario\\Autograd\\RemovableHandle"),
    ]
}

fn from(call: &Call<'_>) -> Outcome {
    let dtype = if let Input::DType(dtype) = call.input(1) { Some(dtype) } else { None };
    let build = || {
        nested::to_tensor(call.input(0), dtype, &settings::device(call.bytes(2))?)?
            .requires_grad_(call.flag(3))
            .cloned()
    };
    reply(build().map_err(|error| error.in_op("from")))
}

/// From its bytes, its shape and its dtype.
pub fn from_bytes(parts: [Input<'_>; 3], device: Option<&[u8]>) -> Result<Tensor> {
    let [Input::Bytes(bytes), Input::Array(shape), Input::DType(dtype)] = parts else {
        bail!(Argument, "a tensor needs its bytes, its shape and its dtype");
    };
    Tensor::from_bytes(bytes, nested::ints(shape, "shape")?, dtype, &settings::device(device)?)
}

/// Converts as the arguments of `to()` say, which start at `first`.
pub fn convert(tensor: &Tensor, call: &Call<'_>, first: usize) -> Result<Tensor> {
    let (target, dtype) = (call.input(first), call.input(first + 1));
    ensure!(
        !matches!((target, dtype), (Input::DType(_), Input::DType(_))),
        Argument,
        "it takes a device and a dtype, not two dtypes"
    );
    [target, dtype].into_iter().try_fold(tensor.clone(), |tensor, target| match target {
        Input::DType(dtype) => tensor.to_dtype(dtype),
        Input::Bytes(name) => dtype_named(name)
            .map_or_else(|| tensor.to_device(&settings::device(Some(name))?), |dtype| tensor.to_dtype(dtype)),
        _ => Ok(tensor),
    })
}
