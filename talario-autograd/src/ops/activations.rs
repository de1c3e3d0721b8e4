//! Activation functions. With `inplace`, the result is written to the input, which is returned.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use talario_core::kernel::Expr;
use talario_core::{Result, Scalar, Shape, ensure};
use talario_macros::ops;

use super::pointwise::InTermsOf::{Input as OfInput, Output as OfOutput};
use super::pointwise::{elementwise, real, unary};
use crate::{Approximate, Functional, Tensor};

#[ops]
impl Tensor {
    /// `max(self, 0)`. After a linear layer or a convolution, it is computed in the same kernel.
    #[op(in_place, samples("[a,b]", "int[a]"))]
    pub fn relu(&self) -> Result<Tensor> {
        unary(self, self.dtype(), |x| x.relu(), OfOutput, |g, y| g.through_relu(y))
    }

    /// `1 / (1 + exp(-self))`.
    #[op(in_place, functional, samples("[a,b]"))]
    pub fn sigmoid(&self) -> Result<Tensor> {
        real(self, sigmoid, OfOutput, |g, y| g * (y.number(1.0) - y) * y)
    }

    /// The hyperbolic tangent of each element.
    #[op(in_place, functional, samples("[a,b]"))]
    pub fn tanh(&self) -> Result<Tensor> {
        real(self, |x| x.tanh(), OfOutput, |g, y| g * (-y).fma(y, 1.0))
    }

    /// The result of `op`, in a new tensor or in this one.
    pub(super) fn maybe_in_place(&self, inplace: bool, op: impl Fn(&Self) -> Result<Self>) -> Result<Self> {
        if inplace { self.update_in_place(op).map(|()| self.clone()) } else { op(self) }
    }
}

#[ops]
impl Functional {
    /// `max(input, 0)`.
    #[op(samples("[a,b]"))]
    pub fn relu(input: &Tensor, #[default(false)] inplace: bool) -> Result<Tensor> {
        input.maybe_in_place(inplace, Tensor::relu)
    }

    /// Each element clamped to a range.
    #[op(samples("[a,b]", "[a], -0.5, 2", "int[a], -2, 3"))]
    pub fn hardtanh(
        input: &Tensor,
        #[default(-1.0)] min_val: Scalar,
        #[default(1.0)] max_val: Scalar,
        #[default(false)] inplace: bool,
    ) -> Result<Tensor> {
        ensure!(min_val.to_f64() <= max_val.to_f64(), Argument, "minVal {min_val} is above maxVal {max_val}");
        let [low, high] =
            [min_val, max_val].map(|end| if input.dtype().is_float() { end } else { end.to_i64().into() });
        input.maybe_in_place(inplace, |input| {
            unary(
                input,
                input.dtype(),
                |x| x.clamp(low, high),
                OfInput,
                move |g, x| (x.gt(low) & x.lt(high)).select(g, 0.0),
            )
        })
    }

    /// Each element clamped to the range from 0 to 6.
    #[op(samples("[a,b]"))]
    pub fn relu6(input: &Tensor, #[default(false)] inplace: bool) -> Result<Tensor> {
        Self::hardtanh_with(input, 0, 6, inplace)
    }

    /// Each element, times `negativeSlope` if it is negative.
    #[op(samples("[a,b]", "[a], -0.2"))]
    pub fn leaky_relu(
        input: &Tensor,
        #[default(0.01)] negative_slope: f64,
        #[default(false)] inplace: bool,
    ) -> Result<Tensor> {
        input.maybe_in_place(inplace, |input| {
            real(input, |x| x.leak(x, negative_slope), OfInput, move |g, x| g.leak(x, negative_slope))
        })
    }

    /// A leaky ReLU whose slope is learned: one for all elements, or one for each channel.
    #[op(samples("[a,b,c], [b]", "[a], [1]", "[], []"))]
    pub fn prelu(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
        let (shape, slopes) = (input.shape(), weight.numel());
        let fits = weight.dim() <= 1 && (slopes == 1 || shape.get(1) == Some(&slopes));
        ensure!(
            fits,
            Shape,
            "an input of shape {shape} takes one slope or one for each channel, not {}",
            weight.shape()
        );
        weight.expect_floating("the weight")?;
        let weight =
            weight.reshape_to((0..shape.len()).map(|dim| if dim == 1 { slopes } else { 1 }).collect::<Shape>())?;
        elementwise(
            [input.into(), (&weight).into()],
            input.result_type((&weight).into()),
            |[x, slope]| x.leak(x, slope),
            |position, g, [x, slope]| {
                if position == 0 { g.leak(x, slope) } else { x.gt(0.0).select(0.0, g * x) }
            },
        )
    }

    /// Each element if it is positive, and otherwise `alpha * (exp(input) - 1)`.
    #[op(samples("[a,b]", "[a], 0.3"))]
    pub fn elu(input: &Tensor, #[default(1.0)] alpha: f64, #[default(false)] inplace: bool) -> Result<Tensor> {
        input.maybe_in_place(inplace, |input| scaled_elu(input, alpha, 1.0))
    }

    /// ELU with the constants that make a network normalise itself.
    #[op(samples("[a,b]"))]
    pub fn selu(input: &Tensor, #[default(false)] inplace: bool) -> Result<Tensor> {
        input.maybe_in_place(inplace, |input| scaled_elu(input, 1.673_263_242_354_377_2, 1.050_700_987_355_480_5))
    }

    /// Each element times the probability that a standard normal variable is below it.
    #[op(samples("[a,b]", "[a,b], 'tanh'"))]
    pub fn gelu(input: &Tensor, #[default("none")] approximate: Approximate) -> Result<Tensor> {
        const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        const CUBIC: f64 = 0.044715;
        fn squashed(x: Expr<'_>) -> Expr<'_> {
            (x * (x * x).fma(SQRT_2_OVER_PI * CUBIC, SQRT_2_OVER_PI)).tanh()
        }

        match approximate {
            Approximate::None => real(input, |x| x.gelu(), OfInput, |g, x| g.through_gelu(x)),
            Approximate::Tanh => real(
                input,
                |x| x * squashed(x).fma(0.5, 0.5),
                OfInput,
                |g, x| {
                    let (t, slope) = (squashed(x), (x * x).fma(1.5 * SQRT_2_OVER_PI * CUBIC, SQRT_2_OVER_PI / 2.0));
                    g * (x * slope).fma((-t).fma(t, 1.0), t.fma(0.5, 0.5))
                },
            ),
        }
    }

    /// `input * sigmoid(input)`.
    #[op(samples("[a,b]"))]
    pub fn silu(input: &Tensor, #[default(false)] inplace: bool) -> Result<Tensor> {
        input.maybe_in_place(inplace, |input| {
            real(
                input,
                |x| x / ((-x).exp() + 1.0),
                OfInput,
                |g, x| {
                    let gate = sigmoid(x);
                    g * gate * x.fma(x.number(1.0) - gate, 1.0)
                },
            )
        })
    }

    /// `input * tanh(softplus(input))`.
    #[op(samples("[a,b]"))]
    pub fn mish(input: &Tensor, #[default(false)] inplace: bool) -> Result<Tensor> {
        input.maybe_in_place(inplace, |input| {
            real(
                input,
                |x| x * x.exp().log1p().tanh(),
                OfInput,
                |g, x| {
                    let gate = x.exp().log1p().tanh();
                    g * (x * sigmoid(x)).fma((-gate).fma(gate, 1.0), gate)
                },
            )
        })
    }

    /// A straight line from 0 at -3 to 1 at 3, and flat outside.
    #[op(samples("[a,b]"))]
    pub fn hardsigmoid(input: &Tensor, #[default(false)] inplace: bool) -> Result<Tensor> {
        input.maybe_in_place(inplace, |input| {
            real(input, |x| x.number(1.0).hard_gate(x), OfInput, |g, x| x.abs().lt(3.0).select(g / 6.0, 0.0))
        })
    }

    /// `input * hardsigmoid(input)`.
    #[op(samples("[a,b]"))]
    pub fn hardswish(input: &Tensor, #[default(false)] inplace: bool) -> Result<Tensor> {
        input.maybe_in_place(inplace, |input| {
            real(
                input,
                |x| x.hard_gate(x),
                OfInput,
                |g, x| x.lt(3.0).select(x.fma(1.0 / 3.0, 0.5) * g, g).through_relu(x + 3.0),
            )
        })
    }

    /// `log(sigmoid(input))`, without underflow.
    #[op(samples("[a,b]"))]
    pub fn logsigmoid(input: &Tensor) -> Result<Tensor> {
        real(input, log_sigmoid, OfInput, |g, x| g * sigmoid(-x))
    }

    /// `log(1 + exp(beta * input)) / beta`, or the input itself where `beta * input` is above `threshold`.
    #[op(samples("[a,b]", "[a], 3, 0.2"))]
    pub fn softplus(input: &Tensor, #[default(1.0)] beta: f64, #[default(20.0)] threshold: f64) -> Result<Tensor> {
        real(
            input,
            |x| {
                let scaled = x * beta;
                scaled.gt(threshold).select(x, scaled.exp().log1p() / beta)
            },
            OfInput,
            move |g, x| {
                let scaled = x * beta;
                scaled.gt(threshold).select(g, g * sigmoid(scaled))
            },
        )
    }

    /// The first half of a dimension, times the sigmoid of the second.
    #[op(samples("[a,2*b]", "[2*a,b], 0"))]
    pub fn glu(input: &Tensor, #[default(-1)] dim: i64) -> Result<Tensor> {
        let size = input.size(dim)? as i64;
        ensure!(size % 2 == 0, Shape, "dimension {dim} of {} cannot be halved", input.shape());
        input.narrow(dim, 0, size / 2)?.mul(&input.narrow(dim, size / 2, size / 2)?.sigmoid()?)
    }
}

pub(super) fn sigmoid(x: Expr<'_>) -> Expr<'_> {
    x.number(1.0) / ((-x).exp() + 1.0)
}

pub(super) fn log_sigmoid(x: Expr<'_>) -> Expr<'_> {
    x.min(0.0) - (-x.abs()).exp().log1p()
}

fn scaled_elu(input: &Tensor, alpha: f64, scale: f64) -> Result<Tensor> {
    real(
        input,
        |x| x.gt(0.0).select(x * scale, x.expm1() * (alpha * scale)),
        OfInput,
        move |g, x| g * x.gt(0.0).select(scale, x.exp() * (alpha * scale)),
    )
}
