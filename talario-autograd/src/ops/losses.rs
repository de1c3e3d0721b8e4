//! Losses that compare element with element. `sizeAverage` and `reduce` are PyTorch's old way to say `reduction`,
//! and hold its place in the argument order.

use talario_core::kernel::{Expr, IndexUse};
use talario_core::{Result, broadcast_shapes, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::activations::{log_sigmoid, sigmoid};
use super::pointwise::{elementwise, floating, refuse_where};
use crate::{Functional, KlReduction, Operand, Reduction, Tensor};

impl Reduction {
    pub(super) fn or_legacy(self, size_average: Option<bool>, reduce: Option<bool>) -> Self {
        match (size_average, reduce) {
            (None, None) => self,
            (_, Some(false)) => Self::None,
            (Some(false), _) => Self::Sum,
            _ => Self::Mean,
        }
    }

    pub(super) fn apply(self, losses: Tensor) -> Result<Tensor> {
        match self {
            // This is cheaper than `mean`, which guards against overflow. If the losses' sum overflows, the run has
            // diverged anyway.
            Self::Mean => losses.sum()?.div(losses.numel() as f64),
            Self::Sum => losses.sum(),
            Self::None => Ok(losses),
        }
    }

    /// The same, where the mean divides by the sum of the weights.
    fn apply_weighted(self, losses: Tensor, weight: Option<&Tensor>) -> Result<Tensor> {
        match weight {
            Some(weight) if self == Self::Mean => {
                weighted(losses.clone(), Some(weight))?.sum()?.div(&weight.expand(losses.shape())?.sum()?)
            }
            _ => self.apply(weighted(losses, weight)?),
        }
    }
}

#[ops]
impl Functional {
    /// The squared difference between `input` and `target`, which are broadcast.
    #[op(samples(
        "[a,b], [a,b]",
        "[a,b], [b], reduction='sum'",
        "[a], [a], reduction='none'",
        "[a], [a], weight=positive[a]"
    ))]
    pub fn mse_loss(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
        #[default(None)] weight: Option<&Tensor>,
    ) -> Result<Tensor> {
        let losses = of_difference(input, target, |error| error * error, |error| error + error)?;
        reduction.or_legacy(size_average, reduce).apply_weighted(losses, weight)
    }

    /// The distance between `input` and `target`, which are broadcast.
    #[op(samples("[a,b], [a,b]", "[a,b], [b], reduction='none', weight=positive[a,b]"))]
    pub fn l1_loss(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
        #[default(None)] weight: Option<&Tensor>,
    ) -> Result<Tensor> {
        reduction
            .or_legacy(size_average, reduce)
            .apply_weighted(of_difference(input, target, |error| error.abs(), |error| error.sign())?, weight)
    }

    /// `l1Loss`, rounded off to a parabola where the distance is below `beta`.
    #[op(samples("[a,b], [a,b]", "[a], [a], reduction='sum', beta=2.5", "[a], [a], beta=0"))]
    pub fn smooth_l1_loss(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
        #[default(1.0)] beta: f64,
    ) -> Result<Tensor> {
        ensure!(beta >= 0.0, Argument, "beta must be 0 or more, not {beta}");
        let is_rounded = beta >= f32::MIN_POSITIVE.into();
        let losses = of_difference(
            input,
            target,
            |error| error.smooth_l1(beta),
            move |error| if is_rounded { (error / beta).clamp(-1.0, 1.0) } else { error.sign() },
        )?;
        reduction.or_legacy(size_average, reduce).apply(losses)
    }

    /// Half the squared difference where the distance is below `delta`, and a straight line from there on.
    #[op(samples("[a,b], [a,b]", "[a], [a], 'none', 2.5", "[a], [a], weight=positive[a]"))]
    pub fn huber_loss(
        input: &Tensor,
        target: &Tensor,
        #[default("mean")] reduction: Reduction,
        #[default(1.0)] delta: f64,
        #[default(None)] weight: Option<&Tensor>,
    ) -> Result<Tensor> {
        ensure!(delta > 0.0, Argument, "delta must be above 0, not {delta}");
        let losses = of_difference(input, target, |error| error.huber(delta), move |error| error.clamp(-delta, delta))?;
        reduction.apply(weighted(losses, weight)?)
    }

    /// The cross-entropy of probabilities. Each logarithm is at least -100, so the loss stays finite.
    #[op(samples("unit[a,b], unit[a,b]", "unit[a,b], unit[a,b], constant[b], reduction='none'"))]
    pub fn binary_cross_entropy(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
    ) -> Result<Tensor> {
        const WRONG: &IndexUse = &IndexUse::Flags {
            op: "binaryCrossEntropy",
            complaint: "an input or a target is not from 0 to 1; for logits, use binaryCrossEntropyWithLogits",
        };
        expect_same_shape(input, target)?;
        refuse_where(&input.array(), WRONG, |p| {
            let t = p.beside(&*target.array());
            !(p.min(t).ge(0.0) & p.max(t).le(1.0))
        })?;
        let losses = elementwise(
            [input.into(), target.into()],
            floating(input.dtype()),
            |[p, t]| (t - 1.0) * (-p).log1p().max(-100.0) - t * p.log().max(-100.0),
            |position, g, [p, t]| match position {
                0 => g * (p - t) / ((-p + 1.0) * p).max(1e-12),
                _ => g * ((-p).log1p() - p.log()),
            },
        )?;
        reduction.or_legacy(size_average, reduce).apply(weighted(losses, weight)?)
    }

    /// `binaryCrossEntropy` of `sigmoid(input)`, without its overflow. `posWeight` scales the loss of positive targets.
    #[op(samples("[a,b], unit[a,b]", "[a,b], unit[a,b], constant[a,1], reduction='sum', posWeight=positive[b]"))]
    pub fn binary_cross_entropy_with_logits(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
        #[default(None)] pos_weight: Option<&Tensor>,
    ) -> Result<Tensor> {
        expect_same_shape(input, target)?;
        let pos_weight = pos_weight.map(|weight| weight.expand(input.shape())).transpose()?;
        let losses = elementwise(
            [input.into(), target.into(), pos_weight.as_ref().map_or(1.0.into(), Operand::Tensor)],
            floating(input.dtype()),
            |[x, t, w]| (-t + 1.0) * x - (w - 1.0).fma(t, 1.0) * log_sigmoid(x),
            |position, g, [x, t, w]| match position {
                0 => g * ((w - 1.0).fma(t, 1.0) * sigmoid(x) - w * t),
                1 => -g * (w - 1.0).fma(log_sigmoid(x), x),
                _ => -g * t * log_sigmoid(x),
            },
        )?;
        reduction.or_legacy(size_average, reduce).apply(weighted(losses, weight)?)
    }

    /// The Kullback-Leibler divergence of `target` from log probabilities. Only 'batchmean' is the mean divergence.
    #[op(samples("[a,b], unit[a,b], reduction='batchmean'", "[a,b], [a,b], logTarget=true"))]
    pub fn kl_div(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: KlReduction,
        #[default(false)] log_target: bool,
    ) -> Result<Tensor> {
        let losses = elementwise(
            [input.into(), target.into()],
            floating(input.result_type(target.into())),
            |[x, t]| if log_target { t.exp() * (t - x) } else { t.eq(0.0).select(0.0, t * t.log()) - t * x },
            move |position, g, [x, t]| match (position, log_target) {
                (0, true) => -g * t.exp(),
                (0, false) => -g * t,
                (_, true) => g * t.exp() * (t - x + 1.0),
                (_, false) => g * (t.log() + 1.0 - x),
            },
        )?;
        match reduction {
            _ if size_average.or(reduce).is_some() => Reduction::Mean.or_legacy(size_average, reduce).apply(losses),
            KlReduction::Mean => Reduction::Mean.apply(losses),
            KlReduction::Sum => losses.sum(),
            KlReduction::None => Ok(losses),
            KlReduction::BatchMean => losses.sum()?.div(input.shape().first().map_or(1, |&rows| rows as i64)),
        }
    }
}

fn expect_same_shape(input: &Tensor, target: &Tensor) -> Result<()> {
    ensure!(
        input.shape() == target.shape(),
        Shape,
        "the input has shape {}, but the target has {}",
        input.shape(),
        target.shape()
    );
    Ok(())
}

fn weighted(losses: Tensor, weight: Option<&Tensor>) -> Result<Tensor> {
    weight.map_or(Ok(losses.clone()), |weight| losses.mul(&weight.expand(losses.shape())?))
}

/// A function of `input - target`, given with its derivative.
fn of_difference(
    input: &Tensor,
    target: &Tensor,
    loss: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
    slope: impl for<'p> Fn(Expr<'p>) -> Expr<'p> + 'static,
) -> Result<Tensor> {
    // Broadcasting [n, 1] against [n] makes a model learn the mean. PyTorch only warns of it.
    let (own, wanted) = (input.shape(), target.shape());
    ensure!(
        broadcast_shapes(&own, &wanted)?.numel() <= own.numel().max(wanted.numel()),
        Shape,
        "an input of shape {own} and a target of shape {wanted} would be compared in all pairs; reshape one to match"
    );
    elementwise(
        [input.into(), target.into()],
        floating(input.result_type(target.into())),
        |[x, t]| loss(x.cast(FLOAT) - t),
        move |position, g, [x, t]| if position == 0 { g } else { -g } * slope(x.cast(FLOAT) - t),
    )
}
