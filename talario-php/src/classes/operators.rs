//! `+ - * / % ** & | ^ ~` on tensors.

use talario::{Operand, Result, Scalar, Tensor};
use talario_core::bail;

use crate::value::Input;

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Remainder,
    And,
    Or,
    Xor,
    Not,
    /// `<<` or `>>`, for which PHP would quietly cast the tensor to an int.
    Shift,
}

#[derive(Clone, Copy)]
pub enum Operands<'a> {
    TensorFirst(&'a Tensor, Operand<'a>),
    NumberFirst(Scalar, &'a Tensor),
}

/// `None` leaves it to PHP to say that the operand types are unsupported.
pub fn operands<'a>(left: Input<'a>, right: Input<'a>) -> Option<Operands<'a>> {
    match (left, right) {
        (Input::Tensor(left), Input::Tensor(right)) => Some(Operands::TensorFirst(left, right.into())),
        (Input::Tensor(left), Input::Scalar(right)) => Some(Operands::TensorFirst(left, right.into())),
        (Input::Scalar(left), Input::Tensor(right)) => Some(Operands::NumberFirst(left, right)),
        _ => None,
    }
}

impl Operator {
    pub fn apply(self, operands: Operands<'_>) -> Result<Tensor> {
        match (self, operands) {
            (Self::Shift, _) => bail!(Argument, "the operators of tensors are + - * / % ** & | ^ and ~"),
            (Self::Remainder, Operands::TensorFirst(left, right)) => left.remainder(right),
            (Self::And, Operands::TensorFirst(left, right)) => left.bitwise_and(right),
            (Self::Or, Operands::TensorFirst(left, right)) => left.bitwise_or(right),
            (Self::Xor, Operands::TensorFirst(left, right)) => left.bitwise_xor(right),
            (Self::Not, Operands::TensorFirst(only, _)) => only.bitwise_not(),
            (Self::Add, Operands::TensorFirst(left, right)) => left.add(right),
            (Self::Sub, Operands::TensorFirst(left, right)) => left.sub(right),
            (Self::Mul, Operands::TensorFirst(left, right)) => left.mul(right),
            (Self::Div, Operands::TensorFirst(left, right)) => left.div(right),
            (Self::Pow, Operands::TensorFirst(left, right)) => left.pow(right),
            (Self::Add | Self::Mul, Operands::NumberFirst(left, right)) => {
                self.apply(Operands::TensorFirst(right, left.into()))
            }
            (_, Operands::NumberFirst(left, right)) => {
                self.apply(Operands::TensorFirst(&right.promote_scalar(left)?, right.into()))
            }
        }
    }
}
