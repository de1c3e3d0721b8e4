//! Comparisons. All broadcast, and all but `equal` and `allclose` give a bool tensor.

use talario_core::kernel::Expr;
use talario_core::{DType, Result, ensure};
use talario_macros::ops;

use super::elementary::is_finite;
use super::pointwise::combine;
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
        /// Large tensors that differ mostly differ from the start, so this many elements are compared first.
        const SAMPLE: usize = 256;
        if self.shape() != other.shape() {
            return Ok(false);
        }
        if self.numel() > SAMPLE * SAMPLE && self.is_contiguous() && other.is_contiguous() {
            let [own, others] = [self, other].map(|whole| whole.detach().flatten()?.narrow(0, 0, SAMPLE as i64));
            if !own?.equal(&others?)? {
                return Ok(false);
            }
        }
        self.eq(other)?.all()?.item()
    }

    /// Whether each element is within `atol + rtol * |other|` of `other`.
    #[op(not_differentiable, samples("[a,b], [b], 0.5, 0.5", "int[a], int[a]", "[a], [a], equalNan=true"))]
    pub fn isclose(
        &self,
        other: &Tensor,
        #[default(1e-5)] rtol: f64,
        #[default(1e-8)] atol: f64,
        #[default(false)] equal_nan: bool,
    ) -> Result<Tensor> {
        ensure!(rtol >= 0.0 && atol >= 0.0, Argument, "rtol and atol must be 0 or more, not {rtol} and {atol}");
        self.compare(other.into(), |a, b| {
            let distance = (a - b).abs();
            a.eq(b)
                | (is_finite(distance) & distance.le(b.abs().fma(rtol, atol)))
                | (a.is_nan() & b.is_nan() & equal_nan)
        })
    }

    /// Whether `isclose` holds for every element.
    #[op(not_differentiable, samples("[2], [2], 1, 1", "[0], []"))]
    pub fn allclose(
        &self,
        other: &Tensor,
        #[default(1e-5)] rtol: f64,
        #[default(1e-8)] atol: f64,
        #[default(false)] equal_nan: bool,
    ) -> Result<bool> {
        self.isclose_with(other, rtol, atol, equal_nan)?.all()?.item()
    }

    fn compare(&self, other: Operand<'_>, test: impl for<'p> FnOnce(Expr<'p>, Expr<'p>) -> Expr<'p>) -> Result<Tensor> {
        // A float16 tensor equals 0.1 where it holds the float16 nearest to that.
        let common = Some(self.result_type(other)).filter(|dtype| dtype.is_float()).unwrap_or(DType::Int64);
        combine([self.into(), other], DType::Bool, |[a, b]| test(a.cast(common), b.cast(common))).map(Self::new)
    }
}
