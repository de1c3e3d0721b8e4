//! The ops. Each is one function that holds its signature, checks, kernels, gradient and test samples.

mod activations;
mod arithmetic;
mod comparisons;
mod conversions;
mod convolution;
mod factories;
mod indexing;
mod losses;
mod matmul;
mod pooling;
mod random;
mod reductions;
mod updates;
mod views;

pub(crate) use conversions::cast;
pub(crate) use reductions::sum_to;
pub(crate) use updates::Update;

use talario_core::kernel::{Expr, map};
use talario_core::{Array, DType, Result};

use crate::registry::Op;
use crate::tape::Saved;
use crate::{Operand, Tensor};

pub(crate) const TABLES: &[&[Op]] = &[
    activations::TENSOR_OPS,
    activations::FUNCTIONAL_OPS,
    arithmetic::TENSOR_OPS,
    comparisons::TENSOR_OPS,
    conversions::TENSOR_OPS,
    convolution::FUNCTIONAL_OPS,
    factories::TENSOR_OPS,
    indexing::TENSOR_OPS,
    losses::FUNCTIONAL_OPS,
    matmul::TENSOR_OPS,
    matmul::FUNCTIONAL_OPS,
    pooling::FUNCTIONAL_OPS,
    random::TENSOR_OPS,
    reductions::TENSOR_OPS,
    updates::UPDATE_OPS,
    views::TENSOR_OPS,
];

/// The functions of `torch.nn.functional`. It is usually imported as `F`.
#[non_exhaustive]
pub struct Functional;

/// Which value a unary op's derivative is written in terms of.
#[derive(Clone, Copy, PartialEq)]
enum InTermsOf {
    Input,
    Output,
}

/// `dtype` if it is a float, and otherwise float32.
fn floating(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::Float32 }
}

/// A pointwise op on one tensor. `backward` takes the result's gradient and the value that `basis` names.
fn unary(
    input: &Tensor,
    dtype: DType,
    forward: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
    basis: InTermsOf,
    backward: impl for<'p> Fn(Expr<'p>, Expr<'p>) -> Expr<'p> + 'static,
) -> Result<Tensor> {
    let output = map([&*input.array()], dtype, |[x]| forward(x))?;
    let saved = if basis == InTermsOf::Input { Saved::new(&input.array()) } else { Saved::new(&output) };
    Ok(input.chain(output, move |gradient| map([gradient, saved.array()?], dtype, |[g, value]| backward(g, value))))
}

/// A pointwise function of a tensor and an operand, with no gradient.
fn binary(
    a: &Tensor,
    b: Operand<'_>,
    dtype: DType,
    function: impl for<'p> FnOnce(Expr<'p>, Expr<'p>) -> Expr<'p>,
) -> Result<Array> {
    map([(&*a.array()).into(), b.hold().input()], dtype, |[a, b]| function(a, b))
}
