//! The ops. Each is one function that holds its signature, checks, kernels, gradient and test samples.

mod activations;
mod adaptive;
mod arithmetic;
mod arranging;
mod attention;
mod bags;
mod choosing;
mod class_losses;
mod comparisons;
mod conversions;
mod convolution;
mod distances;
mod division;
mod einsum;
mod elementary;
mod embedding;
mod factories;
mod float_parts;
mod formula;
mod gamma;
mod grid;
mod indexing;
mod instructions;
mod joining;
mod likelihoods;
mod local_norms;
mod logic;
mod losses;
mod matmul;
mod normalization;
mod ordering;
mod partials;
mod parts;
mod patches;
mod placing;
mod pointwise;
mod pooling;
mod quantized;
mod random;
mod ranks;
mod reduced;
mod reductions;
mod resampling;
mod running;
mod sampling;
mod scattering;
mod sets;
mod shrinks;
mod softmax;
mod special;
mod statistics;
mod summaries;
mod trigonometry;
mod updates;
mod views;
mod volumes;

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
    arranging::TENSOR_OPS,
    attention::FUNCTIONAL_OPS,
    bags::FUNCTIONAL_OPS,
    choosing::TENSOR_OPS,
    class_losses::FUNCTIONAL_OPS,
    comparisons::TENSOR_OPS,
    conversions::TENSOR_OPS,
    convolution::FUNCTIONAL_OPS,
    distances::TENSOR_OPS,
    distances::FUNCTIONAL_OPS,
    division::TENSOR_OPS,
    einsum::TENSOR_OPS,
    elementary::TENSOR_OPS,
    embedding::FUNCTIONAL_OPS,
    factories::TENSOR_OPS,
    float_parts::TENSOR_OPS,
    gamma::TENSOR_OPS,
    grid::FUNCTIONAL_OPS,
    indexing::TENSOR_OPS,
    joining::TENSOR_OPS,
    joining::FUNCTIONAL_OPS,
    likelihoods::FUNCTIONAL_OPS,
    local_norms::FUNCTIONAL_OPS,
    logic::TENSOR_OPS,
    losses::FUNCTIONAL_OPS,
    matmul::TENSOR_OPS,
    matmul::FUNCTIONAL_OPS,
    normalization::FUNCTIONAL_OPS,
    ordering::TENSOR_OPS,
    parts::TENSOR_OPS,
    patches::TENSOR_OPS,
    patches::FUNCTIONAL_OPS,
    placing::TENSOR_OPS,
    pooling::FUNCTIONAL_OPS,
    random::TENSOR_OPS,
    ranks::TENSOR_OPS,
    reductions::TENSOR_OPS,
    resampling::FUNCTIONAL_OPS,
    running::TENSOR_OPS,
    sampling::TENSOR_OPS,
    sampling::FUNCTIONAL_OPS,
    scattering::TENSOR_OPS,
    sets::TENSOR_OPS,
    shrinks::FUNCTIONAL_OPS,
    softmax::TENSOR_OPS,
    special::TENSOR_OPS,
    statistics::TENSOR_OPS,
    statistics::FUNCTIONAL_OPS,
    summaries::TENSOR_OPS,
    trigonometry::TENSOR_OPS,
    updates::UPDATE_OPS,
    views::TENSOR_OPS,
    volumes::FUNCTIONAL_OPS,
];

/// The functions of `torch.nn.functional`. It is usually imported as `F`.
#[non_exhaustive]
pub struct Functional;
