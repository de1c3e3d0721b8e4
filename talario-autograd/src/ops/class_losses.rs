//! Losses over classes.

use talario_core::kernel::{IndexUse, Program, ReduceOp, ScatterOp, gather, map, reduce};
use talario_core::{Array, DType, Result, Shape, ensure};
use talario_macros::ops;

use super::factories::generate;
use super::formula::mapped;
use super::reduced::Reduced;
use super::softmax::Exponentials;
use super::{FLOAT, cast};
use crate::tape::{Saved, is_grad_enabled};
use crate::{Functional, Reduction, Tensor, divisors};

#[ops]
impl Functional {
    /// The negative log likelihood of class labels, from log probabilities of shape [batch, classes, ..] or [classes].
    #[op(samples("[n,c], index<c>[n]", "[n,c+1,d], index<c+1>[n,d], constant[c+1], ignoreIndex=0, reduction='sum'"))]
    pub fn nll_loss(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] size_average: Option<bool>,
        #[default(-100)] ignore_index: i64,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
    ) -> Result<Tensor> {
        let labels = Labels::new(&Classes::of(input, weight)?, target, ignore_index, &const { label_use("nllLoss") })?;
        labels.loss(input, Scores::LogProbabilities, reduction.or_legacy(size_average, reduce))
    }

    /// Softmax cross-entropy, from logits of shape [batch, classes, ..] or [classes]. The target holds int64 class
    /// labels, or class probabilities in the shape of the input.
    #[op(samples(
        "[n,c], index<c>[n]",
        "[c], index<c>[]",
        "[n,c], index<c>[n], constant[c], reduction='none'",
        "[n,c+1,d], index<c+1>[n,d], constant[c+1], ignoreIndex=1, reduction='sum', labelSmoothing=0.2",
        "[n,c], index<c>[n], constant[c], labelSmoothing=0.1",
        "[n,c], positive[n,c], constant[c], labelSmoothing=0.1"
    ))]
    pub fn cross_entropy(
        input: &Tensor,
        target: &Tensor,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] size_average: Option<bool>,
        #[default(-100)] ignore_index: i64,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
        #[default(0.0)] label_smoothing: f64,
    ) -> Result<Tensor> {
        ensure!(
            (0.0..=1.0).contains(&label_smoothing),
            Argument,
            "labelSmoothing must be from 0 to 1, not {label_smoothing}"
        );
        let (classes, reduction) = (Classes::of(input, weight)?, reduction.or_legacy(size_average, reduce));
        let log_probabilities = || input.log_softmax(classes.dim as i64);
        let spread = label_smoothing / classes.count() as f64;

        if target.dtype().is_float() && target.shape() == input.shape() {
            let target =
                if label_smoothing > 0.0 { target.mul(1.0 - label_smoothing)?.add(spread)? } else { target.clone() };
            return reduction.apply(classes.weighted_sum(&log_probabilities()?.mul(&target)?)?.neg()?);
        }
        let labels = Labels::new(&classes, target, ignore_index, &const { label_use("crossEntropy") })?;
        let loss = labels.loss(input, Scores::Logits, reduction)?;
        if label_smoothing == 0.0 {
            return Ok(loss);
        }
        let uniform = classes.weighted_sum(&log_probabilities()?)?.mul(&target.ne(ignore_index)?)?.mul(-spread)?;
        let uniform = match reduction {
            Reduction::Mean => uniform.sum()?.div(&Tensor::new(divisors::noted(total(&labels.weights)?)?))?,
            _ => reduction.apply(uniform)?,
        };
        let loss = uniform.add_with(&loss, 1.0 - label_smoothing)?;
        if reduction == Reduction::Mean {
            divisors::returned(&loss);
        }
        Ok(loss)
    }
}

const fn label_use(op: &'static str) -> IndexUse {
    IndexUse::Picks { op, noun: "label", counted: "classes" }
}

fn total(values: &Array) -> Result<Array> {
    reduce(values, ReduceOp::Sum, |_| true)?.reshape(Shape::default())
}

/// The class dimension of a classifier's output.
struct Classes {
    dim: usize,
    input: Shape,
    /// Shaped to broadcast against the input.
    weight: Option<Array>,
}

impl Classes {
    fn of(input: &Tensor, weight: Option<&Tensor>) -> Result<Self> {
        ensure!(input.dim() > 0, Shape, "the input must have shape [batch, classes, ..] or [classes], not []");
        input.expect_float32("the input")?;
        let mut classes = Self { dim: usize::from(input.dim() > 1), input: input.shape(), weight: None };
        if let Some(weight) = weight {
            let count = classes.count();
            weight.expect_float32("the weight")?;
            ensure!(
                weight.shape() == [count],
                Shape,
                "the weight has shape {}, but there are {count} classes",
                weight.shape()
            );
            ensure!(!weight.is_tracked(), Autograd, "the loss has no gradient for the class weights; detach() them");
            classes.weight = Some(weight.array().reshape(classes.along())?);
        }
        Ok(classes)
    }

    fn count(&self) -> usize {
        self.input[self.dim]
    }

    /// The shape that has the classes and nothing else.
    fn along(&self) -> Shape {
        (0..self.input.len()).map(|dim| if dim == self.dim { self.count() } else { 1 }).collect()
    }

    fn weighted_sum(&self, values: &Tensor) -> Result<Tensor> {
        let weighted =
            self.weight.as_ref().map_or(Ok(values.clone()), |weight| values.mul(&Tensor::new(weight.clone())))?;
        weighted.sum_with(self.dim, false, None)
    }
}

/// What a classifier's output holds.
#[derive(Clone, Copy, PartialEq)]
enum Scores {
    LogProbabilities,
    Logits,
}

/// Class labels, with a class dimension of size 1.
struct Labels {
    dim: usize,
    shape: Shape,
    along: Shape,
    source: &'static IndexUse,
    /// The label, or 0 where it is ignored.
    picks: Array,
    /// 1 where the label is not ignored.
    counted: Array,
    /// The weight of the label's class, or 0 where it is ignored.
    weights: Array,
}

impl Labels {
    fn new(classes: &Classes, target: &Tensor, ignore_index: i64, source: &'static IndexUse) -> Result<Self> {
        let (dim, input, mut shape) = (classes.dim, classes.input, classes.input);
        shape.remove(dim);
        ensure!(
            target.shape() == shape,
            Shape,
            "an input of shape {input} takes labels of shape {shape}, not {}",
            target.shape()
        );
        let dtype = target.dtype();
        ensure!(
            matches!(dtype, DType::Int64 | DType::UInt8),
            DType,
            "class labels must be int64, not {dtype}; convert them with to()"
        );

        let labels = cast(&target.array(), DType::Int64)?;
        let (labels, program) = (labels.view(labels.layout().unsqueeze(dim)?), Program::default());
        let label = program.input(&labels);
        let counts = label.ne(ignore_index);
        let [picks, counted] = program.produce(
            *labels.shape(),
            labels.device(),
            [(counts.select(label, 0), DType::Int64), (counts, FLOAT)],
        )?;
        let weights = match &classes.weight {
            Some(weight) => map(
                [&gather(&weight.broadcast_to(&input)?, dim, &picks, source)?, &counted],
                FLOAT,
                |[weight, counted]| counted.select(weight, 0.0),
            )?,
            None => counted.clone(),
        };
        Ok(Self { dim, shape, along: classes.along(), source, picks, counted, weights })
    }

    /// The negative log likelihood. From logits, it never forms all the log probabilities, which over a vocabulary
    /// would be the largest tensor of a step.
    fn loss(&self, input: &Tensor, scores: Scores, reduction: Reduction) -> Result<Tensor> {
        let (mut picked, mut softmax) = (gather(&input.array(), self.dim, &self.picks, self.source)?, None);
        if scores == Scores::Logits {
            let along = Reduced::of(input, self.dim.into(), true)?;
            let Exponentials { peak, total, .. } = Exponentials::of(&input.array(), along, false)?;
            let log_total = map([&total], FLOAT, |[total]| total.log())?;
            picked = map([&picked, &peak, &log_total], FLOAT, |[x, peak, log_total]| x - peak - log_total)?;
            softmax = Some((Saved::new(input), along, peak, Tensor::new(log_total)));
        }
        let losses = map([&picked, &self.counted, &self.weights], FLOAT, |[picked, counted, weight]| {
            counted.select(-picked * weight, 0.0)
        })?;
        let divisor = (reduction == Reduction::Mean).then(|| divisors::noted(total(&self.weights)?)).transpose()?;
        let output = match &divisor {
            Some(divisor) => map([&total(&losses)?, divisor], FLOAT, |[sum, divisor]| sum / divisor)?,
            None if reduction == Reduction::Sum => total(&losses)?,
            None => losses.reshape(self.shape)?,
        };

        let (along, picks, counted, weights) =
            (self.along, self.picks.clone(), self.counted.clone(), self.weights.clone());
        let (shape, dim, source) = (input.shape(), self.dim, self.source);
        let divisor = divisor.map_or(Saved::operand(1.0.into()), |divisor| Saved::constant(&divisor));
        let loss = input.chain(output, move |gradient| {
            let gradient =
                if reduction == Reduction::None { gradient.reshape_to(*picks.shape())? } else { gradient.clone() };
            let slope = mapped([&gradient, &counted, &weights, &divisor], FLOAT, |[g, counted, weight, divisor]| {
                counted.select(-g * weight / divisor, 0.0)
            })?;
            let Some((logits, classes, peak, log_total)) = &softmax else {
                return slope.placed(shape, dim, picks.clone(), ScatterOp::AssignDistinct, source);
            };
            let log_total = match is_grad_enabled() {
                true => classes.sum(&mapped([logits, peak], FLOAT, |[x, peak]| (x - peak).exp())?)?.log()?,
                false => log_total.clone(),
            };
            let class = generate(along, DType::Int64, picks.device(), |at| at)?;
            mapped(
                [logits, peak, &log_total, &class, &picks, &slope],
                FLOAT,
                |[x, peak, log_total, class, pick, slope]| {
                    class.eq(pick).select(slope, 0.0) - (x - peak - log_total).exp() * slope
                },
            )
        });
        if reduction == Reduction::Mean {
            divisors::returned(&loss);
        }
        Ok(loss)
    }
}
