//! `Talario\Internal\Quantized`: matrices in GGUF's block formats, each a uint8 tensor and the name of its format.

use talario::{QuantizedMatrix, Result, Tensor};
use talario_core::error;

use super::cells::name;
use crate::method::{Method, Type};
use crate::value::{Outcome, Reply, reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    let method = |name, doc, body: fn(&Call<'_>) -> Outcome| Method::new_static(name, Type::TENSOR, doc, body);
    let with_matrix = |method: Method| method.takes("blocks", Type::TENSOR).takes("format", Type::STRING);
    let linear = method("linear", "The input times the transpose of a matrix, plus a bias.", |call| {
        reply(matrix(call, 1)?.linear(tensor(call, 0)?, call.tensor(3)))
    });
    let embedding = method("embedding", "The rows of a matrix at int64 indices, as float32.", |call| {
        reply(matrix(call, 1)?.embedding(tensor(call, 0)?))
    });
    let quantize = method("quantize", "The blocks of a float matrix, in Q8_0 or Q4_0.", |call| {
        Ok(QuantizedMatrix::quantize(tensor(call, 0)?, name(call, 1)?.parse()?)?.blocks().into())
    });
    vec![
        with_matrix(linear.takes("input", Type::TENSOR)).may_take("bias", Type::TENSOR),
        with_matrix(embedding.takes("ids", Type::TENSOR)),
        quantize.takes("weight", Type::TENSOR).takes("format", Type::STRING),
        with_matrix(method("dequantize", "A matrix as float32.", |call| reply(matrix(call, 0)?.dequantize()))),
        with_matrix(Method::new_static("shape", Type::ARRAY, "A matrix's rows and columns.", |call| {
            Ok(Reply::Shape(matrix(call, 0)?.shape().iter().copied().collect()))
        }))
        .returning("list<int>"),
    ]
}

fn tensor<'a>(call: &Call<'a>, position: usize) -> Result<&'a Tensor> {
    call.tensor(position).ok_or_else(|| error!(Argument, "argument {} must be a tensor", position + 1))
}

/// From the blocks at this position, and the format after them.
fn matrix(call: &Call<'_>, position: usize) -> Result<QuantizedMatrix> {
    QuantizedMatrix::new(tensor(call, position)?, name(call, position + 1)?.parse()?)
}
