//! The operators of ONNX Runtime's own domain that its quantiser writes.

use talario_autograd::{Functional as F, Rounding, Tensor};
use talario_core::{Result, ensure};

use super::arguments::{count, like_input, number, resolve_axis};
use super::integer_products::{Pieces, requantized};
use super::pooling::global_average;
use super::quantization::{Granularity, dequantized, quantized};
use super::{MANY, Operator};
use crate::{Call, ElementType, List, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("MatMulNBits", 3..=6, mat_mul_n_bits),
    ("QGemm", 6..=9, q_gemm),
    ("QLinearAdd", 7..=8, |_| single(|call| output(call, 0, 6, floats(call, 0)?.add(&floats(call, 3)?)?))),
    ("QLinearConcat", 5..=MANY, |node| {
        let axis = node.int("axis")?.ok_or_else(|| node.missing("axis"))?;
        single(move |call| {
            let parts = (2..call.input_count()).step_by(3).map(|at| floats(call, at)).collect::<Result<List<_>>>()?;
            output(call, 2, 0, Tensor::cat_with(&parts, resolve_axis(axis, parts[0].dim())? as i64)?)
        })
    }),
    ("QLinearGlobalAveragePool", 5..=5, |node| {
        ensure!(!node.flag("channels_last", false)?, File, "channels_last");
        unary(global_average)
    }),
    ("QLinearLeakyRelu", 4..=5, |node| {
        let alpha = number(node, "alpha", 0.01)?;
        unary(move |input| F::leaky_relu_with(input, alpha, false))
    }),
    ("QLinearMul", 7..=8, |_| single(|call| output(call, 0, 6, floats(call, 0)?.mul(&floats(call, 3)?)?))),
    ("QLinearSigmoid", 4..=5, |_| unary(Tensor::sigmoid)),
];

const PER_TENSOR: Granularity = Granularity { axis: 0, block: 0 };

fn floats(call: &Call<'_>, at: usize) -> Result<Tensor> {
    dequantized(call, at, PER_TENSOR)
}

/// A result in the type of input `like`, with the scale at `scale` and the zero point after it.
fn output(call: &Call<'_>, like: usize, scale: usize, result: Tensor) -> Result<Value> {
    let parameter = |at| PER_TENSOR.parameter(call, at, result.shape());
    quantized(&result.div(parameter(scale)?.operand())?, parameter(scale + 1)?.operand(), call.ty(like)?)
}

fn unary(function: impl Fn(&Tensor) -> Result<Tensor> + 'static) -> Result<Lowering> {
    single(move |call| output(call, 0, 3, function(&floats(call, 0)?)?))
}

fn q_gemm(node: &Node<'_>) -> Result<Lowering> {
    ensure!(!node.flag("transA", false)?, File, "transA");
    let (alpha, is_transposed, pieces) = (number(node, "alpha", 1.0)?, node.flag("transB", false)?, Pieces::default());
    single(move |call| {
        let sums = pieces.matmul(call, [0, 2], [3, 5], is_transposed)?;
        let biased = call.get(6).map_or(Ok(sums.clone()), |_| sums.long()?.add(&call.tensor(6)?))?;
        let scales = call.float(1)?.mul(alpha)?.mul(&call.float(4)?)?;
        match call.get(7) {
            Some(_) => requantized(call, &biased, &scales, 7),
            None => Ok(biased.float()?.mul(&scales)?.into()),
        }
    })
}

/// The numbers of so many bits in the bytes of the last dimension, lowest first, as floats.
fn unpacked(bytes: &Tensor, bits: usize) -> Result<Tensor> {
    let (whole, levels) = (bytes.float()?, f64::from(1 << bits));
    let above = |at: usize| whole.div_with(f64::from(1 << (at * bits)), Rounding::Trunc);
    let numbers = (0..8 / bits).map(|at| above(at)?.sub_with(&above(at + 1)?, levels)).collect::<Result<List<_>>>()?;
    Tensor::stack_with(&numbers, -1)?.flatten_with(-2, -1)
}

/// A product with weights in blocks of a few bits. They are widened to float32 once.
fn mat_mul_n_bits(node: &Node<'_>) -> Result<Lowering> {
    let (depth, outputs, block) = (count(node, "K", None)?, count(node, "N", None)?, count(node, "block_size", None)?);
    let bits = count(node, "bits", Some(4))?;
    ensure!(matches!(bits, 2 | 4 | 8), File, "weights of {bits} bits");
    ensure!(!node.has_input(4), File, "the input g_idx");
    // It is the least accuracy that is asked for.
    node.ignore("accuracy_level");
    single(move |call| {
        ensure!(call.ty(1)? == ElementType::UINT8, DType, "the weights must be uint8, not {}", call.ty(1)?);
        let weights = call.once("weights", &[1, 2, 3], || {
            let blocks = depth.div_ceil(block);
            let levels = unpacked(&call.tensor(1)?.flatten()?, bits)?.reshape([outputs, blocks, block])?;
            let centred = if call.get(3).is_none() {
                levels.sub(1 << (bits - 1))?
            } else {
                let given = call.tensor(3)?.reshape([outputs as i64, -1])?;
                let points = if given.dtype().is_float() { given.float()? } else { unpacked(&given, bits)? };
                levels.sub(&points.narrow(1, 0, blocks as i64)?.unsqueeze(2)?)?
            };
            let scaled = centred.mul(&call.float(2)?.reshape([outputs, blocks, 1])?)?;
            scaled.flatten_with(1, 2)?.narrow(1, 0, depth as i64)
        })?;
        like_input(call, F::linear_with(&call.float(0)?, &weights, call.optional_float(5)?.as_ref())?)
    })
}
