//! Activation functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use talario_core::kernel::{Expr, ReduceOp, map, reduce};
use talario_core::{Array, DType, Result, ensure};
use talario_macros::ops;

use super::InTermsOf::{Input as OfInput, Output as OfOutput};
use super::{cast, floating, unary};
use crate::tape::Saved;
use crate::{Approximate, Functional, Tensor};

const FLOAT: DType = DType::Float32;

#[ops]
impl Tensor {
    /// `max(self, 0)`. After a linear layer or a convolution, it is computed in the same kernel.
    #[op(in_place, functional, samples("[a,b]", "int[a]"))]
    pub fn relu(&self) -> Result<Tensor> {
        unary(self, self.dtype(), |x| x.relu(), OfOutput, |g, y| y.le(0.0).select(0.0, g))
    }

    /// `1 / (1 + exp(-self))`.
    #[op(in_place, functional, samples("[a,b]"))]
    pub fn sigmoid(&self) -> Result<Tensor> {
        unary(self, floating(self.dtype()), sigmoid, OfOutput, |g, y| g * (y.number(1.0) - y) * y)
    }

    /// The hyperbolic tangent of each element.
    #[op(in_place, functional, samples("[a,b]"))]
    pub fn tanh(&self) -> Result<Tensor> {
        unary(self, floating(self.dtype()), |x| x.tanh(), OfOutput, |g, y| g * (-y).fma(y, 1.0))
    }

    /// Exponentials that sum to 1 along `dim`.
    #[op(functional, samples("[a,b], 1", "[a,b,c], -2", "[a,70], -1", "[], 0"))]
    pub fn softmax(&self, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
        let (input, dim) = (self.to_dtype(dtype.unwrap_or(self.dtype()))?, self.resolve_dim(dim)?);
        let Exponentials { values, total, .. } = Exponentials::of(&input.array(), dim)?;
        let output = map([&values, &total], input.dtype(), |[value, total]| value / total)?;
        let saved = Saved::new(&output);
        Ok(input.chain(output, move |gradient| {
            let y = saved.array()?;
            let mean = sum_along(&map([gradient, y], FLOAT, |[g, y]| g * y)?, dim)?;
            map([gradient, y, &mean], FLOAT, |[g, y, mean]| y * (g - mean))
        }))
    }

    /// The logarithm of `softmax`, without its overflow or underflow.
    #[op(functional, samples("[a,b], 1", "[a,b,c], 0", "[a,70], -1"))]
    pub fn log_softmax(&self, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
        let (input, dim) = (self.to_dtype(dtype.unwrap_or(self.dtype()))?, self.resolve_dim(dim)?);
        let Exponentials { peak, total, .. } = Exponentials::of(&input.array(), dim)?;
        let output = map([&*input.array(), &peak, &total], input.dtype(), |[x, peak, total]| x - peak - total.log())?;
        let saved = Saved::new(&output);
        Ok(input.chain(output, move |gradient| {
            let total = sum_along(&cast(gradient, FLOAT)?, dim)?;
            map([gradient, saved.array()?, &total], FLOAT, |[g, y, total]| g - y.exp() * total)
        }))
    }
}

#[ops]
impl Functional {
    /// Each element times the probability that a standard normal variable is below it.
    #[op(samples("[a,b]", "[a,b], 'tanh'"))]
    pub fn gelu(input: &Tensor, #[default("none")] approximate: Approximate) -> Result<Tensor> {
        const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        const CUBIC: f64 = 0.044715;
        fn cdf(x: Expr<'_>) -> Expr<'_> {
            (x * FRAC_1_SQRT_2).erf().fma(0.5, 0.5)
        }
        fn squashed(x: Expr<'_>) -> Expr<'_> {
            (x * (x * x).fma(SQRT_2_OVER_PI * CUBIC, SQRT_2_OVER_PI)).tanh()
        }

        let dtype = floating(input.dtype());
        match approximate {
            Approximate::None => unary(
                input,
                dtype,
                |x| x * cdf(x),
                OfInput,
                |g, x| {
                    let density = (x * x * -0.5).exp() * (SQRT_2_OVER_PI / 2.0);
                    g * x.fma(density, cdf(x))
                },
            ),
            Approximate::Tanh => unary(
                input,
                dtype,
                |x| x * squashed(x).fma(0.5, 0.5),
                OfInput,
                |g, x| {
                    let (t, slope) = (squashed(x), (x * x).fma(1.5 * SQRT_2_OVER_PI * CUBIC, SQRT_2_OVER_PI / 2.0));
                    g * (x * slope).fma((-t).fma(t, 1.0), t.fma(0.5, 0.5))
                },
            ),
        }
    }
}

fn sigmoid(x: Expr<'_>) -> Expr<'_> {
    x.number(1.0) / ((-x.cast(FLOAT)).exp() + 1.0)
}

fn sum_along(values: &Array, dim: usize) -> Result<Array> {
    reduce(values, ReduceOp::Sum, |other| other == dim)
}

/// `exp(x - peak)` along a dimension, where subtracting the largest element keeps it from overflowing.
struct Exponentials {
    peak: Array,
    values: Array,
    total: Array,
}

impl Exponentials {
    fn of(input: &Array, dim: usize) -> Result<Self> {
        ensure!(
            input.dtype().is_float(),
            DType,
            "the input must be floating point, not {}; convert it with to()",
            input.dtype()
        );
        let input = cast(input, FLOAT)?;
        let peak = if input.shape().contains(&0) {
            input.clone()
        } else {
            reduce(&input, ReduceOp::Max, |other| other == dim)?
        };
        let values = map([&input, &peak], FLOAT, |[x, peak]| (x - peak).exp())?;
        Ok(Self { total: sum_along(&values, dim)?, peak, values })
    }
}
