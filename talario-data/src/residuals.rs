//! The regression metrics, for both arrays of PHP numbers and a trainer's tensors.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use crate::sum::CompensatedSum;

/// Values are divided by this first, so that no difference of differences overflows.
const HEADROOM: f64 = 4.0;

/// Actual and predicted values, as row-major matrices with a column for each target. A metric is right whenever its
/// result is within float64's range.
pub struct Residuals<'a> {
    actual: &'a [f64],
    predicted: &'a [f64],
    targets: usize,
}

impl<'a> Residuals<'a> {
    /// Both have the same rows of `targets` values.
    pub fn new(actual: &'a [f64], predicted: &'a [f64], targets: usize) -> Result<Self> {
        let is_sound = !actual.is_empty() && actual.len() == predicted.len() && actual.len().is_multiple_of(targets);
        ensure!(is_sound, Shape, "{} values cannot be compared with {} predictions", actual.len(), predicted.len());
        Ok(Self { actual, predicted, targets })
    }

    /// The mean absolute error.
    pub fn mean_absolute(&self) -> Result<f64> {
        mean(self.errors(0, 1), f64::abs).map(|(mean, unit)| mean * unit * HEADROOM)
    }

    /// The mean squared error.
    pub fn mean_square(&self) -> Result<f64> {
        mean(self.errors(0, 1), square).map(|(mean, unit)| mean * unit * HEADROOM * unit * HEADROOM)
    }

    /// The root of the mean squared error.
    pub fn root_mean_square(&self) -> Result<f64> {
        mean(self.errors(0, 1), square).map(|(mean, unit)| mean.sqrt() * unit * HEADROOM)
    }

    /// The mean absolute error as a share of the actual value, which counts as at least float64's epsilon.
    pub fn mean_relative(&self) -> Result<f64> {
        let shares = self.errors(0, 1).zip(self.actual).map(|(error, actual)| error / actual.abs().max(f64::EPSILON));
        mean(shares, f64::abs).map(|(mean, unit)| mean * unit * HEADROOM)
    }

    /// R², averaged over the targets. One that never varies scores 1 if it is met exactly, and otherwise 0.
    pub fn r2(&self) -> Result<f64> {
        let mut total = 0.0;
        for target in 0..self.targets {
            // Measured from one of them, equal values have a variance of exactly 0.
            let first = self.actual[target] / HEADROOM;
            let values = self.actual[target..].iter().step_by(self.targets).map(|actual| actual / HEADROOM - first);
            let centre = mean(values.clone(), |value| value).map(|(mean, unit)| mean * unit)?;
            let (variance, variance_unit) = mean(values.map(|value| value - centre), square)?;
            let (error, error_unit) = mean(self.errors(target, self.targets), square)?;
            total += match (variance == 0.0, error == 0.0) {
                (_, true) => 1.0,
                (true, false) => 0.0,
                _ => 1.0 - error / variance * square(error_unit / variance_unit),
            };
        }
        Ok(total / self.targets as f64)
    }

    /// Every `step`th error from `first` on, divided by [`HEADROOM`].
    fn errors(&self, first: usize, step: usize) -> impl ExactSizeIterator<Item = f64> + Clone {
        let pairs = self.actual[first..].iter().zip(&self.predicted[first..]).step_by(step);
        pairs.map(|(actual, predicted)| predicted / HEADROOM - actual / HEADROOM)
    }
}

fn square(value: f64) -> f64 {
    value * value
}

/// The mean of `term(value / unit)`, and that unit. It is a power of two near the largest value, so dividing by it is
/// exact, and squares neither overflow nor underflow.
fn mean(values: impl ExactSizeIterator<Item = f64> + Clone, term: impl Fn(f64) -> f64) -> Result<(f64, f64)> {
    const EXPONENT_BITS: u64 = f64::INFINITY.to_bits();
    let (limits, count) = (Limits::current(), values.len() as f64);
    let largest = values.clone().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs())).min(f64::MAX);
    let unit = f64::from_bits(largest.to_bits() & EXPONENT_BITS);
    let mut sum = CompensatedSum::default();
    for value in limits.iter(values) {
        sum = sum.plus(term(value? / unit));
    }
    Ok((sum.value() / count, unit))
}
