//! What boosting and forests share: the training set, its bins, and the search for a split.

mod bins;
mod features;
mod random;
mod split;
mod thresholds;

use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};

pub(crate) use bins::{Bins, MISSING_BIN, Store};
pub(crate) use features::{DateParts, dense_features, sparse_features};
pub(crate) use random::Random;
pub(crate) use split::{Rule, Sides, best_rule};
pub(crate) use thresholds::MAX_BINS;

use crate::Samples;
use crate::ensemble::MAX_OUTPUTS;

/// Rows to learn from, and what to learn.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct TrainingSet<'a> {
    /// Text is read as categories, and any cell may be missing.
    pub samples: Samples<'a>,
    /// For each row, a number, or the number of its class from 0.
    pub labels: &'a [f64],
    /// How many classes there are, if the labels are classes.
    pub classes: Option<usize>,
    /// How much each row counts. A row of weight 0 is left out.
    pub weights: Option<&'a [f64]>,
    /// The positions of columns whose numbers or dates are categories.
    pub categorical: &'a [usize],
    /// The rows to fit. By default they are all that are not held out.
    pub rows: Option<&'a [u32]>,
    /// The rows whose loss tells boosting when to stop.
    pub held_out: &'a [u32],
}

/// A training set without its samples, which may be on a device that only one thread can reach.
#[derive(Clone, Copy)]
pub(crate) struct Targets<'a> {
    pub labels: &'a [f64],
    pub classes: Option<usize>,
    pub weights: Option<&'a [f64]>,
}

impl Targets<'_> {
    #[inline]
    pub fn weight(self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }
}

/// The rows of a training set that have any weight, in order.
pub(crate) struct Rows {
    pub fitted: Vec<u32>,
    pub held_out: Vec<u32>,
}

impl<'a> TrainingSet<'a> {
    /// For a regression on all the rows, with equal weights.
    pub fn new(samples: impl Into<Samples<'a>>, labels: &'a [f64]) -> Self {
        let samples = samples.into();
        Self { samples, labels, classes: None, weights: None, categorical: &[], rows: None, held_out: &[] }
    }

    pub(crate) fn targets(&self) -> Targets<'a> {
        Targets { labels: self.labels, classes: self.classes, weights: self.weights }
    }

    /// Fails at the first label that is not valid.
    pub(crate) fn expect_labels(&self, wanted: &str, is_valid: impl Fn(f64) -> bool) -> Result<()> {
        match self.labels.iter().position(|&label| !is_valid(label)) {
            Some(row) => bail!(Argument, "the label of row {} is {}, and must be {wanted}", row + 1, self.labels[row]),
            None => Ok(()),
        }
    }

    /// Checks everything but the samples' cells.
    pub(crate) fn checked_rows(&self) -> Result<Rows> {
        let (limits, count) = (Limits::current(), self.samples.rows());
        ensure!(self.labels.len() == count, Shape, "there are {} labels for {count} rows", self.labels.len());
        match self.classes {
            None => self.expect_labels("finite", f64::is_finite)?,
            Some(classes @ 2..=MAX_OUTPUTS) => {
                let is_class = |label: f64| label as usize as f64 == label && (label as usize) < classes;
                self.expect_labels("the number of a class", is_class)?;
            }
            Some(classes) => bail!(Argument, "trees take 2 to {MAX_OUTPUTS} classes, and there are {classes}"),
        }
        if let Some(weights) = self.weights {
            ensure!(weights.len() == count, Shape, "there are {} weights for {count} rows", weights.len());
            if let Some(row) = weights.iter().position(|weight| !(*weight >= 0.0 && weight.is_finite())) {
                bail!(Argument, "the weight of row {} is {}, and must be 0 or more and finite", row + 1, weights[row]);
            }
        }
        // Whether each row is held out, if it is used at all.
        let mut roles = limits.filled(self.rows.is_none().then_some(false), count)?;
        for (rows, is_held_out) in [(self.rows.unwrap_or_default(), false), (self.held_out, true)] {
            for &row in rows {
                ensure!((row as usize) < count, Index, "row {row} is out of range for {count} rows");
                roles[row as usize] = Some(is_held_out);
            }
        }
        let with_role = |role| {
            let rows = (0..count).filter(|&row| roles[row] == Some(role) && self.targets().weight(row) > 0.0);
            let mut found = limits.with_capacity(rows.clone().count())?;
            found.extend(rows.map(|row| row as u32));
            Ok::<_, talario_core::Error>(found)
        };
        let rows = Rows { fitted: with_role(false)?, held_out: with_role(true)? };
        ensure!(!rows.fitted.is_empty(), Argument, "there is no row with a weight above 0 to learn from");
        Ok(rows)
    }
}

/// The least value that has this share of the weight at or below it, or halfway to the next if it has just that share.
/// It reorders the values, of which there must be some.
pub(crate) fn weighted_quantile(mut items: &mut [[f64; 2]], share: f64) -> f64 {
    let weight = |items: &[[f64; 2]]| items.iter().map(|[_, weight]| weight).sum::<f64>();
    let total = weight(items);
    let (mut wanted, mut next, rounding) = (share * total, None, 1e-12 * total);
    while items.len() > 1 {
        let middle = items.len() / 2;
        items.select_nth_unstable_by(middle, |a, b| a[0].total_cmp(&b[0]));
        let (lower, upper) = items.split_at_mut(middle);
        let below = weight(lower);
        if below >= wanted - rounding {
            (next, items) = (Some(upper[0][0]), lower);
        } else {
            (wanted, items) = (wanted - below, upper);
        }
    }
    let [value, own] = items[0];
    next.filter(|_| own <= wanted + rounding).map_or(value, |next| value.midpoint(next))
}

#[cfg(test)]
mod tests {
    use super::weighted_quantile;

    #[test]
    fn a_weight_counts_as_repeats_in_a_quantile() {
        for (share, expected) in [(0.1, 1.0), (0.25, 1.5), (0.5, 3.5), (0.6, 5.0), (0.875, 7.0), (0.9, 9.0)] {
            let repeated = [5.0, 1.0, 2.0, 5.0, 9.0, 2.0, 1.0, 5.0].map(|value| [value, 1.0]);
            assert_eq!(weighted_quantile(&mut repeated.clone(), share), expected, "{share}");
            let mut weighted = [[5.0, 0.3], [1.0, 0.2], [9.0, 0.1], [2.0, 0.2]];
            assert_eq!(weighted_quantile(&mut weighted, share), expected, "{share}");
        }
    }
}
