//! The ops. Each is one function that holds its signature, checks, kernels, gradient and test samples.

mod activations;
mod adaptive;
mod arithmetic;
mod attention;
mod choosing;
mod class_losses;
mod comparisons;
mod conversions;
mod convolution;
mod division;
mod einsum;
mod elementary;
mod embedding;
mod factories;
mod indexing;
mod joining;
mod logic;
mod losses;
mod matmul;
mod normalization;
mod ordering;
mod parts;
mod pointwise;
mod pooling;
mod quantized;
mod random;
mod reduced;
mod reductions;
mod resampling;
mod sampling;
mod scattering;
mod softmax;
mod statistics;
mod updates;
mod views;

pub(crate) use conversions::cast;
pub(crate) use indexing::{spread_along, true_positions};
pub(crate) use ordering::OWN_INDICES;
pub use quantized::QuantizedMatrix;
pub(crate) use reduced::sum_to;
pub(crate) use updates::Update;

use talario_core::DType;

use crate::registry::Op;

/// The dtype that gradients and intermediate values are computed in.
const FLOAT: DType = DType::Float32;

/// Floats are faster than int64, and hold every whole number up to this.
const EXACT_FLOATS: usize = 1 << f32::MANTISSA_DIGITS;

pub(crate) const TABLES: &[&[Op]] = &[
    activations::TENSOR_OPS,
    activations::FUNCTIONAL_OPS,
    adaptive::FUNCTIONAL_OPS,
    arithmetic::TENSOR_OPS,
    attention::FUNCTIONAL_OPS,
    choosing::TENSOR_OPS,
    class_losses::FUNCTIONAL_OPS,
    comparisons::TENSOR_OPS,
    conversions::TENSOR_OPS,
    convolution::FUNCTIONAL_OPS,
    division::TENSOR_OPS,
    einsum::TENSOR_OPS,
    elementary::TENSOR_OPS,
    embedding::FUNCTIONAL_OPS,
    factories::TENSOR_OPS,
    indexing::TENSOR_OPS,
    joining::TENSOR_OPS,
    joining::FUNCTIONAL_OPS,
    logic::TENSOR_OPS,
    losses::FUNCTIONAL_OPS,
    matmul::TENSOR_OPS,
    matmul::FUNCTIONAL_OPS,
    normalization::FUNCTIONAL_OPS,
    ordering::TENSOR_OPS,
    parts::TENSOR_OPS,
    pooling::FUNCTIONAL_OPS,
    random::TENSOR_OPS,
    reductions::TENSOR_OPS,
    resampling::FUNCTIONAL_OPS,
    sampling::TENSOR_OPS,
    sampling::FUNCTIONAL_OPS,
    scattering::TENSOR_OPS,
    softmax::TENSOR_OPS,
    statistics::TENSOR_OPS,
    statistics::FUNCTIONAL_OPS,
    updates::UPDATE_OPS,
    views::TENSOR_OPS,
];

/// The functions of `torch.nn.functional`. It is usually imported as `F`.
#[non_exhaustive]
pub struct Functional;
