//! What the elementwise ops are built with.

use arrayvec::ArrayVec;
use talario_core::kernel::{Expr, IndexUse, MAX_OPERANDS, ReduceOp, check_indices, map, reduce};
use talario_core::{Array, DType, Result};

use super::formula::{Formula, Source, mapped};
use crate::tape::Saved;
use crate::{Operand, Tensor};

/// Which value a unary op's derivative is written in terms of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InTermsOf {
    Input,
    Output,
}

/// `dtype` if it is a float, and otherwise float32.
pub(super) fn floating(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::Float32 }
}

/// An op on one tensor. `backward` takes the result's gradient and the value that `basis` names.
pub(super) fn unary(
    input: &Tensor,
    dtype: DType,
    forward: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
    basis: InTermsOf,
    backward: impl for<'p> Fn(Expr<'p>, Expr<'p>) -> Expr<'p> + 'static,
) -> Result<Tensor> {
    let output = map([&*input.array()], dtype, |[x]| forward(x))?;
    let saved = if basis == InTermsOf::Input { Saved::new(input) } else { Saved::output(&output) };
    Ok(input.chain(output, move |gradient| mapped([gradient, &saved], dtype, |[g, value]| backward(g, value))))
}

/// [`unary`] for a function of real numbers, which gives floats whatever it is given.
pub(super) fn real(
    input: &Tensor,
    forward: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
    basis: InTermsOf,
    backward: impl for<'p> Fn(Expr<'p>, Expr<'p>) -> Expr<'p> + 'static,
) -> Result<Tensor> {
    unary(input, floating(input.dtype()), |x| forward(x.cast(DType::Float32)), basis, backward)
}

/// A function of broadcast operands, with no gradient.
pub(super) fn combine<const N: usize>(
    operands: [Operand<'_>; N],
    dtype: DType,
    function: impl for<'p> FnOnce([Expr<'p>; N]) -> Expr<'p>,
) -> Result<Array> {
    let held = operands.map(Operand::hold);
    map(held.each_ref().map(|held| held.input()), dtype, function)
}

/// An op on broadcast operands. `backward` takes an operand's position, the result's gradient and all operands.
pub(super) fn elementwise<const N: usize>(
    operands: [Operand<'_>; N],
    dtype: DType,
    forward: impl for<'p> FnOnce([Expr<'p>; N]) -> Expr<'p>,
    backward: impl for<'p> Fn(usize, Expr<'p>, [Expr<'p>; N]) -> Expr<'p> + 'static,
) -> Result<Tensor> {
    let (output, saved) = (combine(operands, dtype, forward)?, operands.map(Saved::operand));
    Ok(Tensor::with_gradient(output, operands.map(Operand::tensor), move |gradient, sink| {
        let mut sources = ArrayVec::<&dyn Source, MAX_OPERANDS>::new();
        sources.push(gradient);
        saved.iter().for_each(|saved| sources.push(saved));
        (0..N).try_for_each(|position| {
            sink.give(position, || {
                Formula {
                    sources: &sources,
                    function: &|values| backward(position, values[0], std::array::from_fn(|at| values[at + 1])),
                }
                .evaluate(dtype)
            })
        })
    }))
}

/// The result of a function that is flat wherever it is continuous, such as rounding.
pub(super) fn stepwise<const N: usize>(output: Array, operands: [Operand<'_>; N]) -> Tensor {
    Tensor::with_gradient(output, operands.map(Operand::tensor), |gradient, sink| {
        (0..N).try_for_each(|position| sink.give(position, || mapped([gradient], gradient.dtype(), |[g]| g.number(0))))
    })
}

/// Faults if `is_wrong` holds for any element. Nothing waits for the device.
pub(super) fn refuse_where(
    values: &Array,
    source: &'static IndexUse,
    is_wrong: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
) -> Result<()> {
    if values.shape().contains(&0) {
        return Ok(());
    }
    let any = reduce(&map([values], DType::Float32, |[x]| is_wrong(x))?, ReduceOp::Max, |_| true)?;
    check_indices(&super::cast(&any, DType::Int64)?, 1, source)
}
