//! The aggregates, each defined once for groups and for windows.

use std::borrow::Cow;
use std::str::FromStr;

use talario_core::{Error, Result, bail, error};

use super::workers::Workers;
use super::{NONE, named};
use crate::features::{Ranks, order_key};
use crate::sum::CompensatedSum;
use crate::{Cell, Column, Values};

/// One value for some cells. Missing cells are skipped, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregate {
    /// How many have a value.
    Count,
    /// How many there are, the missing ones too.
    Size,
    /// How many distinct values they have. The missing cells count as one.
    NUnique,
    /// Their sum, which for integers is exact, and for no cells is 0.
    Sum,
    /// Their mean.
    Mean,
    /// Their median.
    Median,
    /// The standard deviation of a sample.
    Std,
    /// The variance of a sample.
    Var,
    /// The least. Text is ordered by its code points.
    Min,
    /// The greatest.
    Max,
    /// The first, which may be missing.
    First,
    /// The last, which may be missing.
    Last,
}

const NAMES: [(&str, Aggregate); 12] = [
    ("count", Aggregate::Count),
    ("size", Aggregate::Size),
    ("nunique", Aggregate::NUnique),
    ("sum", Aggregate::Sum),
    ("mean", Aggregate::Mean),
    ("median", Aggregate::Median),
    ("std", Aggregate::Std),
    ("var", Aggregate::Var),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
    ("first", Aggregate::First),
    ("last", Aggregate::Last),
];

impl FromStr for Aggregate {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        named("an aggregate", name, &NAMES)
    }
}

/// Sets of rows, each of which gets one value.
pub(super) trait RowSets {
    /// The summary of each set, given that of one row.
    fn fold<S: Summary>(&self, of_row: impl Fn(usize) -> S + Sync, workers: Workers) -> Result<Vec<S>>;

    /// NaN is missing, here and in the result.
    fn medians(&self, numbers: &[f64], workers: Workers) -> Result<Vec<f64>>;

    fn count_distinct(&self, name: &str, column: &Column, workers: Workers) -> Result<Vec<i64>>;
}

/// What is kept of some rows. The default is that of no rows.
pub(super) trait Summary: Copy + Default + Send + Sync {
    fn merge(self, later: Self) -> Self;
}

impl Aggregate {
    pub(super) fn name(self) -> &'static str {
        NAMES.iter().find(|&&(_, own)| own == self).map_or("", |&(name, _)| name)
    }

    /// A cell for each set of a column's rows.
    pub(super) fn apply(self, name: &str, column: &Column, sets: &impl RowSets, workers: Workers) -> Result<Column> {
        let (limits, kind) = (workers.limits, column.kind());
        let needs_numbers = matches!(self, Self::Sum | Self::Mean | Self::Median | Self::Std | Self::Var);
        if needs_numbers && !kind.is_numeric() {
            bail!(DType, "column '{name}' has type {kind}, and its {} needs numbers", self.name());
        }
        let values = match self {
            Self::Count => Values::Int(count_present(column, sets, workers)?),
            Self::Size => Values::Int(sets.fold(|_| 1, workers)?),
            Self::NUnique => Values::Int(sets.count_distinct(name, column, workers)?),
            Self::Sum | Self::Mean => self.total(name, column, sets, workers)?,
            Self::Median => Values::Float(sets.medians(&floats(column, workers)?, workers)?),
            Self::Std | Self::Var => {
                let numbers = &*floats(column, workers)?;
                let variances = sets.fold(|row| Spread::of(numbers[row]), workers)?.into_iter().map(Spread::variance);
                Values::Float(limits.collect(variances.map(|own| if self == Self::Std { own.sqrt() } else { own }))?)
            }
            Self::Min | Self::Max | Self::First | Self::Last => {
                let rows = self.extremes(name, column, sets, workers)?.into_iter().map(|greatest| greatest.row);
                return workers.gather(column, &limits.collect(rows)?);
            }
        };
        Ok(values.into())
    }

    fn total(self, name: &str, column: &Column, sets: &impl RowSets, workers: Workers) -> Result<Values> {
        let (limits, is_mean) = (workers.limits, self == Self::Mean);
        if let (Values::Float(numbers), rows) = column.stored() {
            let numbers = &numbers[rows];
            let totals = sets.fold(|row| FloatTotal::of(numbers[row]), workers)?.into_iter();
            let value = |FloatTotal { sum, count }| sum.value() / if is_mean { count as f64 } else { 1.0 };
            return limits.collect(totals.map(value)).map(Values::Float);
        }
        let numbers = &*integers(column, workers)?;
        let totals = sets.fold(|row| IntTotal::of(numbers[row]), workers)?.into_iter();
        if is_mean {
            return limits.collect(totals.map(|total| total.sum() as f64 / f64::from(total.count))).map(Values::Float);
        }
        let narrow = |total: IntTotal| {
            let sum = i64::try_from(total.sum()).ok().filter(|&sum| sum != Values::MISSING);
            sum.ok_or_else(|| error!(Argument, "a sum of column '{name}' is past 64 bits; cast it to float"))
        };
        limits.try_collect(totals.map(narrow)).map(Values::Int)
    }

    fn extremes(self, name: &str, column: &Column, sets: &impl RowSets, workers: Workers) -> Result<Vec<Greatest>> {
        let sign = if matches!(self, Self::Min | Self::First) { -1 } else { 1 };
        // A missing key is its own negative, and so stays the least.
        let at = |row: usize, key: i64| Greatest { key: key.wrapping_mul(sign), row: row as u32 };
        match column.stored() {
            _ if matches!(self, Self::First | Self::Last) => sets.fold(|row| at(row, row as i64), workers),
            (Values::Sparse(_), _) => bail!(DType, "column '{name}' is sparse, so it has no {}", self.name()),
            (Values::Float(numbers), rows) => {
                let numbers = &numbers[rows];
                let key = |number: f64| if number.is_nan() { Values::MISSING } else { order_key(number) };
                sets.fold(|row| at(row, key(numbers[row])), workers)
            }
            _ => {
                let keys = &*integers(column, workers)?;
                sets.fold(|row| at(row, keys[row]), workers)
            }
        }
    }
}

pub(super) fn count_present(column: &Column, sets: &impl RowSets, workers: Workers) -> Result<Vec<i64>> {
    let (values, rows) = column.stored();
    sets.fold(|row| i64::from(!matches!(values.cell(rows.start + row), Cell::Missing)), workers)
}

fn floats(column: &Column, workers: Workers) -> Result<Cow<'_, [f64]>> {
    match column.stored() {
        (Values::Float(numbers), rows) => Ok(numbers[rows].into()),
        _ => workers.limits.collect(column.cells().map(|cell| cell.number().unwrap_or(f64::NAN))).map(Cow::Owned),
    }
}

/// Integers and dates as they are stored, truth values as 0 and 1, and text as its ranks.
fn integers(column: &Column, workers: Workers) -> Result<Cow<'_, [i64]>> {
    let integers = match column.stored() {
        (Values::Int(numbers) | Values::Date(numbers), rows) => return Ok(numbers[rows].into()),
        (Values::Bool(truths), rows) => {
            workers.limits.collect(truths[rows].iter().map(|truth| truth.map_or(Values::MISSING, i64::from)))
        }
        _ => {
            let widen = |rank| if rank == Ranks::MISSING { Values::MISSING } else { i64::from(rank) };
            workers.limits.collect(Ranks::of(column)?.of_row.into_iter().map(widen))
        }
    };
    integers.map(Cow::Owned)
}

impl Summary for i64 {
    #[inline]
    fn merge(self, later: Self) -> Self {
        self + later
    }
}

#[derive(Clone, Copy, Default)]
struct FloatTotal {
    sum: CompensatedSum,
    count: u64,
}

impl FloatTotal {
    #[inline]
    fn of(number: f64) -> Self {
        Self { sum: if number.is_nan() { 0.0 } else { number }.into(), count: u64::from(!number.is_nan()) }
    }
}

impl Summary for FloatTotal {
    #[inline]
    fn merge(self, later: Self) -> Self {
        Self { sum: self.sum.merge(later.sum), count: self.count + later.count }
    }
}

/// A sum of 96 bits, which no table's integers can pass. An `i128` would double the size.
#[derive(Clone, Copy, Default)]
struct IntTotal {
    low: u64,
    high: i32,
    count: u32,
}

impl IntTotal {
    #[inline]
    fn of(number: i64) -> Self {
        let term = if number == Values::MISSING { 0 } else { number };
        Self { low: term as u64, high: (term >> 63) as i32, count: u32::from(number != Values::MISSING) }
    }

    fn sum(self) -> i128 {
        i128::from(self.high) << 64 | i128::from(self.low)
    }
}

impl Summary for IntTotal {
    #[inline]
    fn merge(self, later: Self) -> Self {
        let (low, carry) = self.low.overflowing_add(later.low);
        Self { low, high: self.high + later.high + i32::from(carry), count: self.count + later.count }
    }
}

/// A mean, and the sum of the squared deviations from it.
#[derive(Clone, Copy, Default)]
struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Spread {
    #[inline]
    fn of(number: f64) -> Self {
        if number.is_nan() { Self::default() } else { Self { count: 1.0, mean: number, squares: 0.0 } }
    }

    fn variance(self) -> f64 {
        if self.count > 1.0 && self.mean.is_finite() { self.squares / (self.count - 1.0) } else { f64::NAN }
    }
}

impl Summary for Spread {
    /// The update of Chan, Golub and LeVeque, which does not lose a small spread around a large mean.
    #[inline]
    fn merge(self, later: Self) -> Self {
        if self.count == 0.0 || later.count == 0.0 {
            return if self.count == 0.0 { later } else { self };
        }
        let (count, gap) = (self.count + later.count, later.mean - self.mean);
        let shift = gap * (later.count / count);
        Self { count, mean: self.mean + shift, squares: self.squares + later.squares + gap * shift * self.count }
    }
}

/// The first row with the greatest key.
#[derive(Clone, Copy)]
struct Greatest {
    key: i64,
    row: u32,
}

impl Default for Greatest {
    fn default() -> Self {
        Self { key: Values::MISSING, row: NONE }
    }
}

impl Summary for Greatest {
    #[inline]
    fn merge(self, later: Self) -> Self {
        if later.key > self.key { later } else { self }
    }
}
