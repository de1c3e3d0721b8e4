//! Quotients and remainders.

use talario_core::kernel::{Expr, IndexUse};
use talario_core::{DType, Result, ensure};
use talario_macros::ops;

use super::formula::mapped;
use super::pointwise::{combine, elementwise, floating, refuse_where, stepwise};
use crate::tape::Saved;
use crate::{Operand, Rounding, Tensor};

const BY_ZERO: &str = "an integer was divided by zero";

#[ops]
impl Tensor {
    /// `self / other`: in floating point, or rounded in the dtype of the operands.
    #[op(
        in_place,
        samples(
            "[a,b], positive[a,b]",
            "[a,b], positive[b]",
            "[a], 255",
            "[a], -7",
            "[a], constant[]",
            "[a,b], positive[b], 'trunc'",
            "[a], -0.3, 'floor'",
            "int[a,b], nonzero[b], 'floor'",
            "int[a], -4, 'trunc'"
        )
    )]
    pub fn div(&self, other: Operand<'_>, #[default(None)] rounding_mode: Option<Rounding>) -> Result<Tensor> {
        let operands = [self.into(), other];
        if let Some(rounding) = rounding_mode {
            let dtype = self.checked_divisor(other, &const { IndexUse::Flags { op: "div", complaint: BY_ZERO } })?;
            let output = combine(operands, dtype, |[a, b]| match (rounding, dtype.is_float()) {
                (Rounding::Trunc, true) => (a / b).trunc(),
                (Rounding::Trunc, false) => a.quotient(b),
                (Rounding::Floor, true) => floored_quotient(a, b),
                (Rounding::Floor, false) => a.quotient(b) - rounds_up(a.fmod(b), b),
            })?;
            return Ok(stepwise(output, operands));
        }
        let dtype = floating(self.result_type(other));
        let (a, b) = (Saved::for_gradient_of(other, self), Saved::operand(other));
        Ok(Self::with_gradient(
            combine(operands, dtype, |[a, b]| a / b)?,
            [Some(self), other.tensor()],
            move |gradient, sink| {
                sink.give(0, || mapped([gradient, &b], dtype, |[g, b]| g / b))?;
                sink.give(1, || mapped([gradient, &a, &b], dtype, |[g, a, b]| -g * (a / b / b)))
            },
        ))
    }

    /// The remainder of `self / other`, with the sign of `other`.
    #[op(in_place, samples("[a,b], positive[b]", "[a], -0.7", "int[a,b], nonzero[b]", "u8[a], 7"))]
    pub fn remainder(&self, other: Operand<'_>) -> Result<Tensor> {
        elementwise(
            [self.into(), other],
            self.checked_divisor(other, &const { IndexUse::Flags { op: "remainder", complaint: BY_ZERO } })?,
            |[a, b]| {
                let rest = a.fmod(b);
                rounds_up(rest, b).select(rest + b, rest)
            },
            |position, g, [a, b]| if position == 0 { g } else { -g * floored_quotient(a, b) },
        )
    }

    /// The remainder of `self / other`, with the sign of `self`.
    #[op(in_place, samples("[a,b], positive[b]", "int[a], nonzero[a]"))]
    pub fn fmod(&self, other: Operand<'_>) -> Result<Tensor> {
        elementwise(
            [self.into(), other],
            self.checked_divisor(other, &const { IndexUse::Flags { op: "fmod", complaint: BY_ZERO } })?,
            |[a, b]| a.fmod(b),
            |position, g, [a, b]| if position == 0 { g } else { -g * (a / b).trunc() },
        )
    }

    /// The dtype of a rounded quotient, after checking that no integer is divided by zero.
    fn checked_divisor(&self, divisor: Operand<'_>, source: &'static IndexUse) -> Result<DType> {
        let dtype = self.result_type(divisor);
        match divisor {
            _ if dtype.is_float() => {}
            Operand::Tensor(divisor) => refuse_where(&divisor.array(), source, |x| x.eq(0))?,
            Operand::Scalar(divisor) => {
                ensure!(divisor.to_i64() != 0, Argument, "{BY_ZERO}");
            }
        }
        Ok(dtype)
    }
}

/// Whether truncating rounded a quotient up, given the remainder that it left.
fn rounds_up<'p>(rest: Expr<'p>, divisor: Expr<'p>) -> Expr<'p> {
    rest.ne(0) & (rest.lt(0) ^ divisor.lt(0))
}

/// Python's `a // b`. Flooring `a / b` would be wrong where that division rounds up to an integer.
fn floored_quotient<'p>(a: Expr<'p>, b: Expr<'p>) -> Expr<'p> {
    let (a, b) = (a.cast(DType::Float32), b.cast(DType::Float32));
    let rest = a.fmod(b);
    let whole = ((a - rest) / b - rounds_up(rest, b)).round();
    b.eq(0.0).select(a / b, whole.eq(0.0).select(a / b * 0.0, whole))
}
