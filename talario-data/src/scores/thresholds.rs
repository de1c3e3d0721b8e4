//! The confusion matrix at each threshold, and the curves and scores that follow from it.

use talario_core::Result;
use talario_core::limits::Limits;

use super::{share, ties};

/// The rows that score at least a threshold.
#[derive(Clone, Copy)]
struct Step {
    threshold: f64,
    hits: f64,
    alarms: f64,
}

/// What a threshold is chosen for. Higher is better.
#[derive(Clone, Copy)]
pub enum Objective {
    /// The mean of the two classes' recalls.
    BalancedAccuracy,
    /// The harmonic mean of precision and recall.
    F1,
    /// The mean gain of a row, from those of a true negative, a false positive, a false negative and a true positive.
    Gain([f64; 4]),
}

/// Each distinct score of a binary classifier as a threshold, from the highest down.
pub struct Thresholds {
    steps: Vec<Step>,
    positives: f64,
    negatives: f64,
}

impl Thresholds {
    const NONE: Step = Step { threshold: f64::INFINITY, hits: 0.0, alarms: 0.0 };

    /// `actual` is 1 for a positive row, and otherwise 0.
    pub fn new(actual: &[f64], scores: &[f64]) -> Result<Self> {
        let (mut hits, mut alarms) = (0.0, 0.0);
        let steps = Limits::current().collect(ties(actual, scores)?.into_iter().map(|tie| {
            (hits, alarms) = (hits + tie.total, alarms + tie.rows - tie.total);
            Step { threshold: tie.score, hits, alarms }
        }))?;
        Ok(Self { steps, positives: hits, negatives: alarms })
    }

    /// The area under the ROC curve.
    pub fn roc_auc(&self) -> f64 {
        let trapezoid =
            |(before, step): (&Step, &Step)| (step.alarms - before.alarms) * (step.hits + before.hits) / 2.0;
        self.pairs().map(trapezoid).sum::<f64>() / (self.positives * self.negatives)
    }

    /// The mean of the precision at each positive row's score.
    pub fn average_precision(&self) -> f64 {
        let term = |(before, step): (&Step, &Step)| (step.hits - before.hits) * step.hits / (step.hits + step.alarms);
        share(self.pairs().map(term).sum(), self.positives)
    }

    /// The false and the true positive rates, and their thresholds. The first is infinite.
    pub fn roc_curve(&self, drop_intermediate: bool) -> Result<[Vec<f64>; 3]> {
        let is_corner =
            |[a, b, c]: [&Step; 3]| a.hits + c.hits != 2.0 * b.hits || a.alarms + c.alarms != 2.0 * b.alarms;
        let steps = [&Self::NONE].into_iter().chain(self.kept(move |around| !drop_intermediate || is_corner(around)));
        let limits = Limits::current();
        Ok([
            limits.collect(steps.clone().map(|step| step.alarms / self.negatives))?,
            limits.collect(steps.clone().map(|step| step.hits / self.positives))?,
            limits.collect(steps.map(|step| step.threshold))?,
        ])
    }

    /// The precisions and recalls from the lowest threshold up, and the thresholds. The last point has none.
    pub fn precision_recall_curve(&self, drop_intermediate: bool) -> Result<[Vec<f64>; 3]> {
        let steps = self.kept(move |[before, _, after]| !drop_intermediate || before.hits != after.hits).rev();
        let limits = Limits::current();
        Ok([
            limits.collect(steps.clone().map(|step| step.hits / (step.hits + step.alarms)).chain([1.0]))?,
            limits.collect(steps.clone().map(|step| step.hits / self.positives).chain([0.0]))?,
            limits.collect(steps.map(|step| step.threshold))?,
        ])
    }

    /// The objective, if the rows that score at least `threshold` are taken as positive.
    pub fn objective(&self, objective: Objective, threshold: f64) -> f64 {
        let reached = self.steps.partition_point(|step| step.threshold >= threshold);
        let &Step { hits, alarms, .. } = self.steps[..reached].last().unwrap_or(&Self::NONE);
        let (misses, passes) = (self.positives - hits, self.negatives - alarms);
        match objective {
            Objective::BalancedAccuracy => (share(hits, self.positives) + share(passes, self.negatives)) / 2.0,
            Objective::F1 => share(2.0 * hits, 2.0 * hits + alarms + misses),
            Objective::Gain(gains) => {
                let total: f64 = [passes, alarms, misses, hits].iter().zip(gains).map(|(rows, gain)| rows * gain).sum();
                total / (self.positives + self.negatives)
            }
        }
    }

    /// Each step, after the one before it.
    fn pairs(&self) -> impl Iterator<Item = (&Step, &Step)> {
        [&Self::NONE].into_iter().chain(&self.steps).zip(&self.steps)
    }

    /// The first and last steps, and those between that pass a test of them and their neighbours.
    fn kept(&self, test: impl Fn([&Step; 3]) -> bool + Clone) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        let steps = &self.steps;
        let is_kept =
            move |&at: &usize| at == 0 || at + 1 == steps.len() || test([&steps[at - 1], &steps[at], &steps[at + 1]]);
        (0..steps.len()).filter(is_kept).map(|at| &steps[at])
    }
}
