//! Comparisons. All broadcast, and all but `equal` give a bool tensor.

use talario_core::kernel::Expr;
use talario_core::{DType, Result};
use talario_macros::ops;

use super::binary;
use crate::{Operand, Tensor};

#[ops]
impl Tensor {
    /// `self == other`, for each element.
    #[op(not_differentiable, samples("int[a,b], int[b]", "[a], 0.5", "bool[a], true"))]
    pub fn eq(&self, other: Operand<'_>) -> Result<Tensor> {
        self.compare(other, |a, b| a.eq(b))
    }

    /// `self != other`, for each element.
    #[op(not_differentiable, samples("int[a,b], int[b]", "[a], [a]"))]
    pub fn ne(&self, other: Operand<'_>) -> Result<Tensor> {
        self.compare(other, |a, b| a.ne(b))
    }

    /// `self < other`, for each element.
    #[op(not_differentiable, samples("[a,b], [a,1]", "int[a], 0.5", "int[a], int[a]"))]
    pub fn lt(&self, other: Operand<'_>) -> Result<Tensor> {
        self.compare(other, |a, b| a.lt(b))
    }

    /// `self <= other`, for each element.
    #[op(not_differentiable, samples("[a,b], [b]", "int[a], int[a]"))]
    pub fn le(&self, other: Operand<'_>) -> Result<Tensor> {
        self.compare(other, |a, b| a.le(b))
    }

    /// `self > other`, for each element.
    #[op(not_differentiable, samples("[a,b], 0", "u8[a], int[a]"))]
    pub fn gt(&self, other: Operand<'_>) -> Result<Tensor> {
        self.compare(other, |a, b| a.gt(b))
    }

    /// `self >= other`, for each element.
    #[op(not_differentiable, samples("[a,b], [a,b]", "int[a], 1"))]
    pub fn ge(&self, other: Operand<'_>) -> Result<Tensor> {
        self.compare(other, |a, b| a.ge(b))
    }

    /// Whether both have the same shape and equal elements.
    #[op(not_differentiable, samples("bool[2], bool[2]", "[a], [b]", "[0], [0]"))]
    pub fn equal(&self, other: &Tensor) -> Result<bool> {
        Ok(self.shape() == other.shape() && self.ne(other)?.sum()?.item::<i64>()? == 0)
    }

    fn compare(&self, other: Operand<'_>, test: impl for<'p> FnOnce(Expr<'p>, Expr<'p>) -> Expr<'p>) -> Result<Tensor> {
        // A float16 tensor equals 0.1 where it holds the float16 nearest to that.
        let common = Some(self.result_type(other)).filter(|dtype| dtype.is_float()).unwrap_or(DType::Int64);
        binary(self, other, DType::Bool, |a, b| test(a.cast(common), b.cast(common))).map(Self::new)
    }
}
