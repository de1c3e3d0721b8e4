//! Matrix products and determinants.

use talario_autograd::{Functional as F, Tensor, Tensors};
use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::arguments::{in_float, like_input, number, shared_type};
use super::generators::positions_along;
use super::{MANY, Operator};
use crate::{Call, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("Det", 1..=1, |_| in_float(determinant)),
    ("Einsum", 1..=MANY, einsum),
    ("Gemm", 2..=3, gemm),
    ("MatMul", 2..=2, |_| single(matmul)),
];

/// An input in the dtype that products are computed in.
fn factor(call: &Call<'_>, at: usize) -> Result<Tensor> {
    if call.ty(at)?.is_float() { call.float(at) } else { call.tensor(at)?.long() }
}

/// A matrix of floats for `linear`, which reads 16-bit weights as they are unless they need a gradient.
fn weight(call: &Call<'_>, at: usize) -> Result<Tensor> {
    let matrix = call.tensor(at)?;
    if matrix.requires_grad() { matrix.float() } else { Ok(matrix) }
}

fn matmul(call: &Call<'_>) -> Result<Value> {
    let (ty, left) = (shared_type(call, 0)?, factor(call, 0)?);
    let is_linear = ty.is_float() && matches!(*call.shape(1)?, [depth, _] if left.shape().last() == Some(&depth));
    like_input(
        call,
        if is_linear { F::linear(&left, &weight(call, 1)?.t()?)? } else { left.matmul(&factor(call, 1)?)? },
    )
}

/// The first factor may have leading dimensions, as it does once a `MatMul` and an `Add` are fused.
fn gemm(node: &Node<'_>) -> Result<Lowering> {
    let (alpha, beta) = (number(node, "alpha", 1.0)?, number(node, "beta", 1.0)?);
    let (turns_left, turns_right) = (node.flag("transA", false)?, node.flag("transB", false)?);
    single(move |call| {
        let (ty, own) = (shared_type(call, 0)?, call.shape(1)?);
        ensure!(own.len() == 2, Shape, "the second factor must be a matrix, not of shape {own}");
        let left = if turns_left { factor(call, 0)?.t()? } else { factor(call, 0)? };
        let right = if ty.is_float() { weight(call, 1)? } else { factor(call, 1)? };
        let rows = if turns_right { right } else { right.t()? };
        let mut addend = call.get(2).filter(|_| beta != 0.0).map(|_| factor(call, 2)).transpose()?;
        let product = if ty.is_float() {
            let is_bias = |addend: &mut Tensor| (alpha, beta) == (1.0, 1.0) && addend.shape() == [rows.shape()[0]];
            F::linear_with(&left, &rows, addend.take_if(is_bias).as_ref())?
        } else {
            left.matmul(&rows.t()?)?
        };
        let scaled = |tensor: Tensor, scale: f64| if scale == 1.0 { Ok(tensor) } else { tensor.mul(scale) };
        let result = scaled(product, alpha)?;
        match addend {
            Some(addend) => like_input(call, result.add(&scaled(addend, beta)?.expand_as(&result)?)?),
            None => like_input(call, result),
        }
    })
}

fn einsum(node: &Node<'_>) -> Result<Lowering> {
    let equation = node.string("equation")?.ok_or_else(|| node.missing("equation"))?.replace(' ', "");
    single(move |call| {
        shared_type(call, 0)?;
        let operands = (0..call.input_count()).map(|at| factor(call, at)).collect::<Result<Tensors>>()?;
        like_input(call, Tensor::einsum(&equation, &operands)?)
    })
}

/// Gaussian elimination with partial pivoting.
fn determinant(matrices: &Tensor) -> Result<Tensor> {
    let (own, device) = (matrices.shape(), matrices.device());
    let is_square = matches!(*own, [.., rows, columns] if rows == columns);
    ensure!(is_square, Shape, "it takes square matrices, not the shape {own}");
    let (batch, side) = (&own[..own.len() - 2], own[own.len() - 1]);
    let count = batch.iter().product();
    let (mut rest, mut result) = (matrices.reshape([count, side, side])?, Tensor::ones([count, 1, 1], &device)?);
    for left in Limits::current().iter((0..side).rev()) {
        let left = left?;
        let tail = |tensor: &Tensor, dim| tensor.narrow(dim, 1, left as i64);
        let best = rest.narrow(2, 0, 1)?.abs()?.argmax_with(1, true)?;
        let pivot_row = rest.gather(1, &best.expand([count, 1, left + 1])?)?;
        let pivot = pivot_row.narrow(2, 0, 1)?;
        result = result.mul(&pivot.r#where(&best.eq(0)?, &pivot.neg()?)?)?;
        let is_swapped = positions_along(left, 1, 3, &device)?.add(1)?.eq(&best)?;
        let below = rest.narrow(1, 0, 1)?.r#where(&is_swapped, &tail(&rest, 1)?)?;
        let factors = below.narrow(2, 0, 1)?.div(&pivot.r#where(&pivot.ne(0)?, 1.0)?)?;
        rest = tail(&below, 2)?.sub(&factors.mul(&tail(&pivot_row, 2)?)?)?;
    }
    result.reshape(batch)
}
