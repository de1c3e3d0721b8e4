//! Truth values and bits.

use talario_core::kernel::{Expr, map};
use talario_core::{DType, Result, ensure};
use talario_macros::ops;

use super::elementary::is_finite;
use super::pointwise::combine;
use crate::{Operand, Tensor};

const BOOL: DType = DType::Bool;

#[ops]
impl Tensor {
    /// Whether each element is NaN.
    #[op(not_differentiable, samples("[a,b]", "int[a]"))]
    pub fn isnan(&self) -> Result<Tensor> {
        self.test(|x| x.is_nan())
    }

    /// Whether each element is infinite.
    #[op(not_differentiable, samples("[a,b]", "f16[a]"))]
    pub fn isinf(&self) -> Result<Tensor> {
        self.test(|x| x.abs().eq(f64::INFINITY))
    }

    /// Whether each element is neither NaN nor infinite.
    #[op(not_differentiable, samples("[a,b]", "int[a]"))]
    pub fn isfinite(&self) -> Result<Tensor> {
        self.test(is_finite)
    }

    /// Whether each element is zero.
    #[op(not_differentiable, in_place, samples("bool[a,b]", "int[a]"))]
    pub fn logical_not(&self) -> Result<Tensor> {
        self.test(|x| !x.cast(BOOL))
    }

    /// Whether neither of each pair of elements is zero.
    #[op(not_differentiable, in_place, samples("bool[a,b], bool[b]", "int[a], [a]"))]
    pub fn logical_and(&self, other: Operand<'_>) -> Result<Tensor> {
        combine([self.into(), other], BOOL, |[a, b]| a.cast(BOOL) & b.cast(BOOL)).map(Self::new)
    }

    /// Whether either of each pair of elements is not zero.
    #[op(not_differentiable, in_place, samples("bool[a,b], int[b]"))]
    pub fn logical_or(&self, other: Operand<'_>) -> Result<Tensor> {
        combine([self.into(), other], BOOL, |[a, b]| a.cast(BOOL) | b.cast(BOOL)).map(Self::new)
    }

    /// Whether just one of each pair of elements is zero.
    #[op(not_differentiable, in_place, samples("bool[a,b], bool[b]"))]
    pub fn logical_xor(&self, other: Operand<'_>) -> Result<Tensor> {
        combine([self.into(), other], BOOL, |[a, b]| a.cast(BOOL) ^ b.cast(BOOL)).map(Self::new)
    }

    /// `~self`, for bools and integers.
    #[op(not_differentiable, in_place, samples("bool[a,b]", "int[a]", "u8[a]"))]
    pub fn bitwise_not(&self) -> Result<Tensor> {
        self.bitwise(false.into(), |[x, _]| !x)
    }

    /// `self & other`, for bools and integers.
    #[op(not_differentiable, in_place, samples("bool[a,b], bool[b]", "int[a], 5"))]
    pub fn bitwise_and(&self, other: Operand<'_>) -> Result<Tensor> {
        self.bitwise(other, |[a, b]| a & b)
    }

    /// `self | other`, for bools and integers.
    #[op(not_differentiable, in_place, samples("bool[a], bool[a]", "int[a], u8[a]"))]
    pub fn bitwise_or(&self, other: Operand<'_>) -> Result<Tensor> {
        self.bitwise(other, |[a, b]| a | b)
    }

    /// `self ^ other`, for bools and integers.
    #[op(not_differentiable, in_place, samples("bool[a], true", "int[a], int[a]"))]
    pub fn bitwise_xor(&self, other: Operand<'_>) -> Result<Tensor> {
        self.bitwise(other, |[a, b]| a ^ b)
    }

    /// `self << other`, for integers. A shift by less than 0 or more than 63 gives 0.
    #[op(not_differentiable, in_place, samples("int[a], index<9>[a]"))]
    pub fn bitwise_left_shift(&self, other: Operand<'_>) -> Result<Tensor> {
        self.bitwise(other, |[a, b]| a.shift_left(b))
    }

    /// `self >> other`, for integers. It keeps the sign.
    #[op(not_differentiable, in_place, samples("int[a], index<4>[a]"))]
    pub fn bitwise_right_shift(&self, other: Operand<'_>) -> Result<Tensor> {
        self.bitwise(other, |[a, b]| a.shift_right(b))
    }

    fn test(&self, holds: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>) -> Result<Tensor> {
        map([&*self.array()], BOOL, |[x]| holds(x)).map(Self::new)
    }

    fn bitwise(&self, other: Operand<'_>, function: impl for<'p> FnOnce([Expr<'p>; 2]) -> Expr<'p>) -> Result<Tensor> {
        let dtype = self.result_type(other);
        ensure!(!dtype.is_float(), DType, "it takes bools and integers, not {dtype}");
        combine([self.into(), other], dtype, function).map(Self::new)
    }
}
