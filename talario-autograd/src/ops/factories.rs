//! Tensors made from a few numbers.

use talario_core::kernel::{Expr, Program, blank, fill};
use talario_core::{Array, DType, Device, MAX_ELEMENTS, Result, Scalar, Shape, ensure};
use talario_macros::ops;

use super::conversions::expect_to_fit;
use crate::{Ints, Tensor};

/// A new array whose elements are a function of their row-major index.
pub(super) fn generate(
    shape: Shape,
    dtype: DType,
    device: &Device,
    element: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
) -> Result<Array> {
    let program = Program::default();
    program.produce(shape, device, [(element(program.index()), dtype)]).map(|[array]| array)
}

pub(super) fn leaf(array: Array, requires_grad: bool) -> Result<Tensor> {
    Tensor::new(array).requires_grad_(requires_grad).cloned()
}

#[ops]
impl Tensor {
    /// A tensor of zeros, float32 by default.
    #[op(not_differentiable, samples("(a,b)", "(a), int64", "()"))]
    pub fn zeros(
        size: Ints,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::full_with(size, 0.0, dtype, device, requires_grad)
    }

    /// A tensor of ones, float32 by default.
    #[op(not_differentiable, samples("(a,b)", "(a), bool", "(a,0)"))]
    pub fn ones(
        size: Ints,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::full_with(size, 1.0, dtype, device, requires_grad)
    }

    /// A tensor with `fillValue` everywhere, by default in that number's dtype.
    #[op(not_differentiable, samples("(a,b), 0.25", "(a), -9", "(a), 1.5, float16"))]
    pub fn full(
        size: Ints,
        fill_value: Scalar,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        let dtype = dtype.unwrap_or(fill_value.dtype());
        expect_to_fit(fill_value, dtype)?;
        leaf(fill(size.shape()?, fill_value, dtype, device)?, requires_grad)
    }

    /// The numbers from `start` up to but not including `end`, `step` apart. Given one number, it counts from 0 to
    /// that. The dtype is int64 by default, or float32 if any of the three is a float.
    #[op(not_differentiable, samples("a", "-3, b, 2", "1.0, -2.0, -0.25"))]
    pub fn arange(
        #[default(0)] start: Scalar,
        #[default(None)] end: Option<Scalar>,
        #[default(1)] step: Scalar,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        let (start, end) = end.map_or((Scalar::Int(0), start), |end| (start, end));
        let floats = [start, end, step].iter().any(|number| number.dtype().is_float());
        let span = if floats {
            end.to_f64() - start.to_f64()
        } else {
            (i128::from(end.to_i64()) - i128::from(start.to_i64())) as f64
        };
        let len = (span / step.to_f64()).ceil();
        ensure!(
            span / step.to_f64() >= 0.0 && len.is_finite(),
            Argument,
            "steps of {step} do not lead from {start} to {end}"
        );
        ensure!(len <= MAX_ELEMENTS as f64, Shape, "{len} elements are past the limit of {MAX_ELEMENTS} in one tensor");
        let dtype = dtype.unwrap_or(if floats { DType::Float32 } else { DType::Int64 });
        let shape = Shape::new(&[len as usize])?;
        leaf(
            generate(shape, dtype, device, |at| if floats { at.fma(step, start) } else { at * step + start })?,
            requires_grad,
        )
    }

    /// `steps` evenly spaced numbers, from `start` to `end` inclusive.
    #[op(not_differentiable, samples("-1, 2.5, a", "3, 0, 1", "0, 8, 5, int64"))]
    pub fn linspace(
        start: f64,
        end: f64,
        steps: i64,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        let (shape, step) = (Ints::from(steps).shape()?, (end - start) / (steps.max(2) - 1) as f64);
        // Each half is measured from its own end, so that both ends are exact.
        let points = generate(shape, dtype.unwrap_or(DType::Float32), device, |at| {
            at.lt((steps / 2).max(1)).select(at.fma(step, start), (at - (steps - 1)).fma(step, end))
        });
        leaf(points?, requires_grad)
    }

    /// A matrix with ones on its diagonal and zeros elsewhere. It is square unless `m` gives its columns.
    #[op(not_differentiable, samples("a", "a, b, bool", "0"))]
    pub fn eye(
        n: i64,
        #[default(None)] m: Option<i64>,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        let matrix = Self::zeros_with([n, m.unwrap_or(n)], dtype, device, false)?;
        matrix.diagonal()?.fill_(1)?;
        matrix.requires_grad_(requires_grad).cloned()
    }

    /// A tensor that is about to be filled. It holds zeros, so that no result depends on stale memory.
    #[op(not_differentiable, samples("(a,b)"))]
    pub fn empty(
        size: Ints,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        leaf(blank(size.shape()?, dtype.unwrap_or(DType::Float32), device)?, requires_grad)
    }

    /// Zeros with the shape of `input`, and by default its dtype and device.
    #[op(not_differentiable, samples("[a,b]", "int[a], float32"))]
    pub fn zeros_like(
        input: &Tensor,
        #[default(None)] dtype: Option<DType>,
        #[default(None)] device: Option<&Device>,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::zeros_with(
            input.shape(),
            dtype.unwrap_or(input.dtype()),
            device.unwrap_or(&input.device()),
            requires_grad,
        )
    }

    /// Ones with the shape of `input`, and by default its dtype and device.
    #[op(not_differentiable, samples("[a,b]", "int[a], float32"))]
    pub fn ones_like(
        input: &Tensor,
        #[default(None)] dtype: Option<DType>,
        #[default(None)] device: Option<&Device>,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::ones_with(input.shape(), dtype.unwrap_or(input.dtype()), device.unwrap_or(&input.device()), requires_grad)
    }

    /// `empty` with the shape of `input`, and by default its dtype and device.
    #[op(not_differentiable, samples("[a,b]", "int[a], float32"))]
    pub fn empty_like(
        input: &Tensor,
        #[default(None)] dtype: Option<DType>,
        #[default(None)] device: Option<&Device>,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::empty_with(
            input.shape(),
            dtype.unwrap_or(input.dtype()),
            device.unwrap_or(&input.device()),
            requires_grad,
        )
    }

    /// `fillValue` in the shape of `input`, and by default with its dtype and device.
    #[op(not_differentiable, samples("[a,b], 2", "int[a], -3"))]
    pub fn full_like(
        input: &Tensor,
        fill_value: Scalar,
        #[default(None)] dtype: Option<DType>,
        #[default(None)] device: Option<&Device>,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::full_with(
            input.shape(),
            fill_value,
            dtype.unwrap_or(input.dtype()),
            device.unwrap_or(&input.device()),
            requires_grad,
        )
    }
}
