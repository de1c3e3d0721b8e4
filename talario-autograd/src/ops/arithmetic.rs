//! Broadcasting arithmetic.

use talario_core::kernel::{Expr, map};
use talario_core::{DType, Result, Scalar, ensure};
use talario_macros::ops;

use super::formula::mapped;
use super::pointwise::InTermsOf::Input as OfInput;
use super::pointwise::{combine, elementwise, floating, unary};
use crate::arguments::result_type;
use crate::tape::Saved;
use crate::{Operand, Tensor};

#[ops]
impl Tensor {
    /// `self + alpha * other`.
    #[op(in_place, samples("[a,b,c], [b,c]", "[a,b], [a,1], -3.125", "[a], 2.5", "int[a,b], int[b], 3", "u8[a], 200"))]
    pub fn add(&self, other: Operand<'_>, #[default(1)] alpha: Scalar) -> Result<Tensor> {
        self.add_scaled(other, alpha, false)
    }

    /// `self - alpha * other`.
    #[op(in_place, samples("[a,b], [b]", "[a,b], [], 0.5", "[a], int[a]", "int[a], 7", "u8[a], u8[a]"))]
    pub fn sub(&self, other: Operand<'_>, #[default(1)] alpha: Scalar) -> Result<Tensor> {
        expect_signed(self.result_type(other))?;
        self.add_scaled(other, alpha, true)
    }

    /// `self * other`.
    #[op(in_place, samples("[a,b], [a,b]", "[a,b,c], [b,1]", "[a], -0.3", "int[a], int[a]", "[a,b], bool[b]"))]
    pub fn mul(&self, other: Operand<'_>) -> Result<Tensor> {
        let dtype = self.result_type(other);
        let (a, b) = (Saved::for_gradient_of(other, self), Saved::for_gradient_of(self, other));
        Ok(Self::with_gradient(
            combine([self.into(), other], dtype, |[a, b]| a * b)?,
            [Some(self), other.tensor()],
            move |gradient, sink| {
                sink.give(0, || mapped([gradient, &b], dtype, |[g, b]| g * b))?;
                sink.give(1, || mapped([gradient, &a], dtype, |[g, a]| g * a))
            },
        ))
    }

    /// `self` to the power `exponent`.
    #[op(
        in_place,
        samples(
            "positive[a,b], [b]",
            "[a], 2",
            "[a], 3",
            "positive[a], 0.5",
            "positive[a], -1.7",
            "[a], 0",
            "int[a], 3"
        )
    )]
    pub fn pow(&self, exponent: Operand<'_>) -> Result<Tensor> {
        let dtype = self.result_type(exponent);
        if let Operand::Scalar(exponent) = exponent {
            let power = exponent.to_f64();
            ensure!(
                dtype.is_float() || power >= 0.0,
                Argument,
                "an integer tensor cannot be raised to the negative power {exponent}"
            );
            return unary(
                self,
                dtype,
                |x| constant_power(x, exponent),
                OfInput,
                move |g, x| match power {
                    0.0 => x.number(0.0),
                    _ => g * (constant_power(x, Scalar::Float(power - 1.0)) * power),
                },
            );
        }
        elementwise(
            [self.into(), exponent],
            dtype,
            |[x, y]| x.pow(y),
            |position, g, [x, y]| match position {
                0 => y.eq(0.0).select(0.0, g * (y * x.pow(y - 1.0))),
                _ => (x.eq(0.0) & y.ge(0.0)).select(0.0, g * (x.pow(y.cast(DType::Float32)) * x.log())),
            },
        )
    }

    /// `-self`.
    #[op(in_place, samples("[a,b]", "int[a]"))]
    pub fn neg(&self) -> Result<Tensor> {
        let dtype = self.dtype();
        expect_signed(dtype)?;
        Ok(self.chain(map([&*self.array()], dtype, |[x]| -x)?, move |gradient| mapped([gradient], dtype, |[g]| -g)))
    }

    /// `self + value * tensor1 * tensor2`.
    #[op(in_place, samples("[a,b], [a,1], [b], 3.14", "int[a], int[a], int[], 2"))]
    pub fn addcmul(&self, tensor1: &Tensor, tensor2: &Tensor, #[default(1)] value: Scalar) -> Result<Tensor> {
        let operands = [self, tensor1, tensor2].map(Operand::from);
        let dtype = result_type(operands);
        let value = if dtype.is_float() { value } else { value.to_i64().into() };
        let output = combine(operands, dtype, |[x, a, b]| x + a.cast(dtype) * value * b)?;
        let (a, b) = (Saved::for_gradient_of(tensor2, tensor1), Saved::for_gradient_of(tensor1, tensor2));
        Ok(Self::with_gradient(output, operands.map(Operand::tensor), move |gradient, sink| {
            sink.give(0, || Ok(gradient.clone()))?;
            sink.give(1, || mapped([gradient, &b], dtype, |[g, b]| g * value * b))?;
            sink.give(2, || mapped([gradient, &a], dtype, |[g, a]| g * value * a))
        }))
    }

    /// `self + value * tensor1 / tensor2`.
    #[op(in_place, samples("[a,b], [a,1], positive[b], -0.5"))]
    pub fn addcdiv(&self, tensor1: &Tensor, tensor2: &Tensor, #[default(1)] value: Scalar) -> Result<Tensor> {
        self.add_with(&tensor1.div(tensor2)?, value)
    }

    /// `self + weight * (end - self)`, exact at both ends.
    #[op(in_place, samples("[a,b], [b], 0.3", "[a,b], [a,b], [a,1]"))]
    pub fn lerp(&self, end: &Tensor, weight: Operand<'_>) -> Result<Tensor> {
        let operands = [self.into(), end.into(), weight];
        elementwise(
            operands,
            floating(result_type(operands)),
            |[start, end, weight]| start.lerp(end, weight),
            |position, g, [start, end, weight]| match position {
                0 => g * (-weight + 1.0),
                1 => g * weight,
                _ => g * (end - start),
            },
        )
    }

    /// A 0-d tensor that behaves like this number in arithmetic with `self`, for operators with the number first.
    #[doc(hidden)]
    pub fn promote_scalar(&self, number: Scalar) -> Result<Tensor> {
        Self::full_with((), number, self.result_type(number.into()), &self.device(), false)
    }

    pub(super) fn result_type(&self, other: Operand<'_>) -> DType {
        result_type([self.into(), other])
    }

    fn add_scaled(&self, other: Operand<'_>, alpha: Scalar, subtract: bool) -> Result<Tensor> {
        let dtype = self.result_type(other);
        ensure!(dtype.is_float() || !alpha.dtype().is_float(), DType, "alpha is {alpha}, but the tensors are {dtype}");
        let unscaled = alpha == Scalar::Int(1);
        let output = combine([self.into(), other], dtype, |[a, b]| {
            let b = if unscaled { b } else { b * alpha };
            if subtract { a - b } else { a + b }
        })?;
        let factor = if subtract { -alpha.to_f64() } else { alpha.to_f64() };
        Ok(Self::with_gradient(output, [Some(self), other.tensor()], move |gradient, sink| {
            sink.give(0, || Ok(gradient.clone()))?;
            sink.give(1, || {
                if unscaled && !subtract { Ok(gradient.clone()) } else { mapped([gradient], dtype, |[g]| g * factor) }
            })
        }))
    }
}

fn expect_signed(dtype: DType) -> Result<()> {
    ensure!(dtype != DType::Bool, DType, "bool tensors cannot be negated or subtracted; convert them with to()");
    Ok(())
}

/// `x` to a power. The common ones are exact or nearly, and much cheaper than the general case.
fn constant_power(x: Expr<'_>, exponent: Scalar) -> Expr<'_> {
    let x = if exponent.dtype().is_float() { x.cast(DType::Float32) } else { x };
    match exponent.to_f64() {
        1.0 => x,
        2.0 => x * x,
        3.0 => x * x * x,
        0.5 => x.sqrt(),
        -0.5 => x.number(1.0) / x.sqrt(),
        -1.0 => x.number(1.0) / x,
        _ => x.pow(exponent),
    }
}
