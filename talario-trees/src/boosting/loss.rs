//! The losses, with their gradients and hessians.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::sums::Gradient;
use crate::training::{Targets, weighted_quantile};
use crate::{Link, TrainingSet};

/// Where a margin is a logarithm, no leaf is further from 0 than this before shrinkage. Newton's step is far too long
/// for a few rows of a rare class, or for a count that is many times what was predicted.
const MAX_LOG_STEP: f64 = 10.0;

/// What a regression minimises. Classes always have the log loss.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// It predicts the mean.
    #[default]
    SquaredError,
    /// It predicts the median.
    AbsoluteError,
    /// It predicts this quantile, which is between 0 and 1.
    Quantile(f64),
    /// It predicts the mean of counts, which are 0 or more.
    Poisson,
    /// It predicts the mean of amounts that are above 0.
    Gamma,
}

#[derive(Clone, Copy)]
pub(super) enum Objective {
    Squared,
    Quantile(f64),
    Poisson,
    Gamma,
    Binary,
    Softmax(usize),
}

impl Objective {
    pub fn new(loss: Loss, data: &TrainingSet<'_>) -> Result<Self> {
        ensure!(data.classes.is_none() || loss == Loss::default(), Argument, "classes cannot have the loss {loss:?}");
        Ok(match (data.classes, loss) {
            (Some(2), _) => Self::Binary,
            (Some(classes), _) => Self::Softmax(classes),
            (_, Loss::SquaredError) => Self::Squared,
            (_, Loss::AbsoluteError) => Self::Quantile(0.5),
            (_, Loss::Quantile(share)) => {
                ensure!(share > 0.0 && share < 1.0, Argument, "the quantile must be between 0 and 1, not {share}");
                Self::Quantile(share)
            }
            (_, Loss::Poisson) => {
                data.expect_labels("0 or more for the Poisson loss", |label| label >= 0.0).map(|()| Self::Poisson)?
            }
            (_, Loss::Gamma) => {
                data.expect_labels("above 0 for the gamma loss", |label| label > 0.0).map(|()| Self::Gamma)?
            }
        })
    }

    pub fn link(self) -> Link {
        match self {
            Self::Squared | Self::Quantile(_) => Link::Identity,
            Self::Poisson | Self::Gamma => Link::Exp,
            Self::Binary => Link::Logistic(1.0),
            Self::Softmax(_) => Link::Softmax,
        }
    }

    pub fn max_step(self) -> f64 {
        if self.link() == Link::Identity { f64::INFINITY } else { MAX_LOG_STEP }
    }

    /// The best constant margins for these rows, and the size of a row's hessian there.
    pub fn baseline(self, data: Targets<'_>, rows: &[u32]) -> Result<(Vec<f64>, f64)> {
        let weighted = rows.iter().map(|&row| [data.labels[row as usize], data.weight(row as usize)]);
        let total: f64 = weighted.clone().map(|[_, weight]| weight).sum();
        let (unit, mean) = (total / rows.len() as f64, weighted.clone().map(|[y, w]| y * w).sum::<f64>() / total);
        let logarithm = |share: f64| libm::log(share.max(1e-15));
        Ok(match self {
            Self::Squared => (vec![mean], unit),
            Self::Quantile(share) => (vec![weighted_quantile(&mut Limits::current().collect(weighted)?, share)], unit),
            Self::Poisson => {
                ensure!(mean > 0.0, Argument, "the Poisson loss needs a label above 0, and every one is 0");
                (vec![libm::log(mean)], unit * mean.min(1.0))
            }
            Self::Gamma => (vec![libm::log(mean)], unit),
            Self::Binary => (vec![logarithm(mean) - logarithm(1.0 - mean)], unit),
            Self::Softmax(classes) => {
                let mut weights = vec![0.0; classes];
                weighted.for_each(|[class, weight]| weights[class as usize] += weight);
                (weights.into_iter().map(|weight| logarithm(weight / total)).collect(), unit)
            }
        })
    }

    /// Writes some rows' gradients for one output, without their weights. Only the softmax has `log_totals`.
    pub fn gradients(self, output: usize, [labels, margins, log_totals]: [&[f64]; 3], gradients: &mut [Gradient]) {
        let rows = gradients.iter_mut().zip(labels.iter().copied().zip(margins.iter().copied()));
        match self {
            Self::Squared => rows.for_each(|(own, (label, margin))| *own = [(margin - label) as f32, 1.0]),
            Self::Quantile(share) => rows.for_each(|(own, (label, margin))| {
                let [under, over] = [label > margin, label < margin].map(|holds| f64::from(u8::from(holds)));
                *own = [(over * (1.0 - share) - under * share) as f32, 1.0];
            }),
            Self::Poisson => rows.for_each(|(own, (label, margin))| {
                let mean = exp(margin);
                *own = [(mean - label) as f32, mean as f32];
            }),
            Self::Gamma => rows.for_each(|(own, (label, margin))| {
                let ratio = label * exp(-margin);
                *own = [(1.0 - ratio) as f32, ratio as f32];
            }),
            Self::Binary => rows.for_each(|(own, (label, margin))| {
                let chance = 1.0 / (1.0 + exp(-margin));
                *own = [(chance - label) as f32, (chance * (1.0 - chance)) as f32];
            }),
            Self::Softmax(_) => rows.zip(log_totals).for_each(|((own, (label, margin)), log_total)| {
                let (chance, is_class) = (exp(margin - log_total), if label == output as f64 { 1.0 } else { 0.0 });
                *own = [(chance - is_class) as f32, (chance * (1.0 - chance)) as f32];
            }),
        }
    }

    /// One row's loss, which is 0 at best. `margins` has a list for each output.
    pub fn loss(self, label: f64, margins: &[Vec<f64>], row: usize) -> f64 {
        let margin = margins[0][row];
        match self {
            Self::Squared => (margin - label) * (margin - label),
            Self::Quantile(share) => (share * (label - margin)).max((share - 1.0) * (label - margin)),
            Self::Poisson if label == 0.0 => exp(margin),
            Self::Poisson => exp(margin) - label + label * (libm::log(label) - margin),
            Self::Gamma => margin - libm::log(label) + label * exp(-margin) - 1.0,
            Self::Binary => margin.max(0.0) - label * margin + libm::log1p(exp(-margin.abs())),
            Self::Softmax(_) => log_total(margins, row) - margins[label as usize][row],
        }
    }
}

/// The logarithm of the softmax's denominator.
pub(super) fn log_total(margins: &[Vec<f64>], row: usize) -> f64 {
    let most = margins.iter().map(|own| own[row]).fold(f64::NEG_INFINITY, f64::max);
    most + libm::log(margins.iter().map(|own| exp(own[row] - most)).sum())
}

/// The exponential to 8 digits, which is all that a gradient keeps. It has no branch, so loops over it vectorise.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// Adding this leaves a smaller number's nearest integer in the low bits.
    const SHIFTER: f64 = (3_u64 << 51) as f64;
    const TAYLOR: [f64; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let x = x.clamp(-700.0, 700.0);
    let shifted = x * std::f64::consts::LOG2_E + SHIFTER;
    let rest = x - (shifted - SHIFTER) * std::f64::consts::LN_2;
    let series = TAYLOR.iter().fold(1.0 / 5040.0, |sum, coefficient| sum * rest + coefficient);
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_exponential_has_eight_digits() {
        for x in (-7000..=7000).map(|step| f64::from(step) * 0.099_7) {
            assert!((super::exp(x) / libm::exp(x) - 1.0).abs() < 1e-8, "{x}");
        }
        assert_eq!(super::exp(0.0), 1.0);
    }
}
