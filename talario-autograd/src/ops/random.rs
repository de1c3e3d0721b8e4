//! Random tensors. A seed gives the same ones on every device.

use talario_core::kernel::Expr;
use talario_core::limits::Limits;
use talario_core::random::Key;
use talario_core::{DType, Device, Layout, Result, Shape, bail, ensure, host_vec};
use talario_macros::ops;

use super::conversions::expect_to_fit;
use super::factories::{generate, leaf};
use crate::{Ints, Operand, Tensor};

/// The Box-Muller transform.
pub(super) fn standard_normal(at: Expr<'_>) -> Expr<'_> {
    let radius = ((at.number(1.0) - at.random_uniform(Key::draw())).log() * -2.0).sqrt();
    radius * at.random_uniform(Key::draw()).cos_turns()
}

fn floats(
    shape: Shape,
    dtype: DType,
    device: &Device,
    element: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
) -> Result<Tensor> {
    ensure!(dtype.is_float(), DType, "the dtype must be floating point, not {dtype}");
    generate(shape, dtype, device, element).map(Tensor::new)
}

#[ops]
impl Tensor {
    /// Numbers drawn uniformly from [0, 1).
    #[op(not_differentiable, samples("(a,b)", "(a), float16"))]
    pub fn rand(
        size: Ints,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        let dtype = dtype.unwrap_or(DType::Float32);
        // A 16-bit float could round up to 1.
        let largest = 1.0 - 0.5f64.powi(if dtype == DType::Float16 { 11 } else { 8 });
        let uniform = floats(size.shape()?, dtype, device, |at| {
            if dtype == DType::Float32 {
                at.random_uniform(Key::draw())
            } else {
                at.random_uniform(Key::draw()).min(largest)
            }
        });
        uniform?.requires_grad_(requires_grad).cloned()
    }

    /// Numbers drawn from the standard normal distribution.
    #[op(not_differentiable, samples("(a,b)"))]
    pub fn randn(
        size: Ints,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        floats(size.shape()?, dtype.unwrap_or(DType::Float32), device, standard_normal)?
            .requires_grad_(requires_grad)
            .cloned()
    }

    /// Integers drawn uniformly from `low` up to but not including `high`. Given two arguments, they are `high` and `size`.
    #[op(not_differentiable, samples("-5, 1000, (a,b)", "7, (a)"))]
    pub fn randint(
        #[default(0)] low: i64,
        #[default(None)] high: Ints,
        #[default(None)] size: Ints,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        let (low, high, size) = match *high.items()? {
            _ if size.is_none() && !high.is_none() => (0, low, high),
            [high] => (low, high, size),
            _ => bail!(Argument, "it takes (high, size) or (low, high, size)"),
        };
        ensure!(low < high, Argument, "low is {low}, which is not below high, {high}");
        let dtype = dtype.unwrap_or(DType::Int64);
        [low, high - 1].into_iter().try_for_each(|end| expect_to_fit(end.into(), dtype))?;
        leaf(generate(size.shape()?, dtype, device, |at| at.random_below(high.wrapping_sub(low)) + low)?, requires_grad)
    }

    /// The integers from 0 to `n - 1` in random order.
    #[op(not_differentiable, samples("a", "0"))]
    pub fn randperm(
        n: i64,
        #[default(None)] dtype: Option<DType>,
        device: &Device,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        /// Draws that are made together do not wait for one another.
        const DRAWS: usize = 32;
        let (shape, key) = (Layout::contiguous(Ints::from(n).shape()?)?.shape, Key::draw());
        let dtype = dtype.unwrap_or(DType::Int64);
        expect_to_fit((n - 1).max(0).into(), dtype)?;
        let mut order: Vec<i64> = host_vec(shape.numel())?;
        // Fisher and Yates' shuffle is sequential, so the host does it.
        for first in Limits::current().iter((0..n).step_by(DRAWS)) {
            let first = first?;
            let draws: [u64; DRAWS] = std::array::from_fn(|at| key.bits(first as u64 + at as u64));
            for (last, draw) in (first..n).zip(draws) {
                order.push(last);
                order.swap(last as usize, (draw % (last as u64 + 1)) as usize);
            }
        }
        Self::from_slice(&order, shape, device)?.to_dtype(dtype)?.requires_grad_(requires_grad).cloned()
    }

    /// `rand` with the shape of `input`, and by default its dtype and device.
    #[op(not_differentiable, samples("[a,b]", "int[a], float32"))]
    pub fn rand_like(
        input: &Tensor,
        #[default(None)] dtype: Option<DType>,
        #[default(None)] device: Option<&Device>,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::rand_with(input.shape(), dtype.unwrap_or(input.dtype()), device.unwrap_or(&input.device()), requires_grad)
    }

    /// `randn` with the shape of `input`, and by default its dtype and device.
    #[op(not_differentiable, samples("[a,b]", "int[a], float32"))]
    pub fn randn_like(
        input: &Tensor,
        #[default(None)] dtype: Option<DType>,
        #[default(None)] device: Option<&Device>,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        Self::randn_with(
            input.shape(),
            dtype.unwrap_or(input.dtype()),
            device.unwrap_or(&input.device()),
            requires_grad,
        )
    }

    /// `randint` with the shape of `input`, and by default its dtype and device. Given one number, that is `high`.
    #[op(not_differentiable, samples("[a,b], 7", "int[a], -3, 3"))]
    pub fn randint_like(
        input: &Tensor,
        #[default(0)] low: i64,
        #[default(None)] high: Option<i64>,
        #[default(None)] dtype: Option<DType>,
        #[default(None)] device: Option<&Device>,
        #[default(false)] requires_grad: bool,
    ) -> Result<Tensor> {
        let (low, high) = high.map_or((0, low), |high| (low, high));
        Self::randint_with(
            low,
            high,
            input.shape(),
            dtype.unwrap_or(input.dtype()),
            device.unwrap_or(&input.device()),
            requires_grad,
        )
    }

    /// Fills the tensor with numbers drawn uniformly from `from` to `to`.
    #[op(not_differentiable, samples("[a,b]", "[a], -2, 3"))]
    pub fn uniform_(&self, #[default(0.0)] from: f64, #[default(1.0)] to: f64) -> Result<()> {
        ensure!(from <= to && (to - from).is_finite(), Argument, "from {from} to {to} is not a finite range");
        let draw = floats(self.shape(), self.dtype(), &self.device(), |at| {
            at.random_uniform(Key::draw()).fma(to - from, from)
        })?;
        self.overwrite(Operand::Tensor(&draw))
    }

    /// Fills the tensor with numbers drawn from a normal distribution.
    #[op(not_differentiable, samples("[a,b]", "[a], 5, 0.1"))]
    pub fn normal_(&self, #[default(0.0)] mean: f64, #[default(1.0)] std: f64) -> Result<()> {
        ensure!(std >= 0.0, Argument, "std must be 0 or more, not {std}");
        let draw = floats(self.shape(), self.dtype(), &self.device(), |at| standard_normal(at).fma(std, mean))?;
        self.overwrite(Operand::Tensor(&draw))
    }
}
