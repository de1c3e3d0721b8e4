//! Lags and rolling windows. A row sees only the rows before it in its series: never itself, and never a later one.

use std::collections::BTreeSet;
use std::ops::Range;
use std::str::FromStr;

use talario_core::{Error, Result, bail, ensure};

use super::aggregate::{Aggregate, RowSets, Summary, count_present};
use super::groups::Groups;
use super::workers::Workers;
use super::{NONE, named};
use crate::features::{Ranks, order_key};
use crate::{Column, ColumnType, DataFrame};

/// What the rows of a series that have the same time see of each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ties {
    /// Nothing, since none is in the past of another.
    #[default]
    Exclude,
    /// Those that come earlier in the table, for events that were recorded in order.
    RowOrder,
}

impl FromStr for Ties {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        named("ties", name, &[("exclude", Self::Exclude), ("rowOrder", Self::RowOrder)])
    }
}

/// How the rows of a table form series in time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Series<'a> {
    /// The columns of the time, the most significant first. A row without a time has no past, and is in nobody's.
    pub order_by: &'a [&'a str],
    /// The columns that tell one series from another, as the key of [`DataFrame::group_by`] does.
    pub by: &'a [&'a str],
    /// What rows with the same time see of each other.
    pub ties: Ties,
    /// The most threads to use, or 0 for one for each core.
    pub threads: usize,
}

impl<'a> Series<'a> {
    /// On all cores, and with no row seeing another of the same time.
    pub fn new(order_by: &'a [&'a str], by: &'a [&'a str]) -> Self {
        Self { order_by, by, ties: Ties::default(), threads: 0 }
    }
}

impl DataFrame {
    /// With a column such as `sales_lag12` for each lag: the cell that many rows back in the past, if there is one.
    pub fn lag(&self, name: &str, lags: &[usize], series: &Series<'_>) -> Result<Self> {
        ensure!(!lags.contains(&0), Argument, "a lag must be 1 or more");
        let (column, workers) = (self.column(name)?, Workers::new(series.threads));
        let timeline = Timeline::new(self, series, workers)?;
        let lagged = lags.iter().map(|&lag| {
            let rows = timeline.past.iter().map(|past| match past.len() >= lag {
                true => timeline.rows[past.end as usize - lag],
                false => NONE,
            });
            Ok((format!("{name}_lag{lag}"), workers.gather(column, &workers.limits.collect(rows)?)?))
        });
        self.extended(lagged.collect::<Result<_>>()?)
    }

    /// With a column such as `sales_mean3`: the aggregate of the last `window` rows of the past. It is missing where fewer
    /// than `min_periods` of those have a value.
    pub fn rolling(
        &self,
        name: &str,
        window: usize,
        aggregate: Aggregate,
        min_periods: usize,
        series: &Series<'_>,
    ) -> Result<Self> {
        ensure!(window > 0, Argument, "the window must be 1 or more");
        ensure!(
            (1..=window).contains(&min_periods),
            Argument,
            "minPeriods must be from 1 to {window}, not {min_periods}"
        );
        let (column, workers) = (self.column(name)?, Workers::new(series.threads));
        let timeline = Timeline::new(self, series, workers)?;
        let (ordered, windows) =
            (workers.gather(column, &timeline.rows)?, Windows { starts: &timeline.starts, len: window });
        let counts = count_present(&ordered, &windows, workers)?;
        let last =
            |past: &Range<u32>| past.clone().next_back().filter(|&last| counts[last as usize] as usize >= min_periods);
        let lasts = workers.limits.collect(timeline.past.iter().map(|past| last(past).unwrap_or(NONE)))?;
        let rolled = workers.gather(&aggregate.apply(name, &ordered, &windows, workers)?, &lasts)?;
        self.extended(vec![(format!("{name}_{}{window}", aggregate.name()), rolled)])
    }

    fn extended(&self, columns: Vec<(String, Column)>) -> Result<Self> {
        if let Some((name, _)) = columns.iter().find(|(name, _)| self.has_column(name)) {
            bail!(Argument, "there is a column '{name}' already; rename it or drop it");
        }
        self.with(columns.iter().map(|(name, column)| (name.as_str(), column.clone())))
    }
}

/// The rows that have a time, one series after another, and each series in order of time.
struct Timeline {
    rows: Vec<u32>,
    /// Where each series starts in `rows`, and where the last ends.
    starts: Vec<u32>,
    /// For each row of the table, the part of `rows` that it may see.
    past: Vec<Range<u32>>,
}

impl Timeline {
    fn new(frame: &DataFrame, series: &Series<'_>, workers: Workers) -> Result<Self> {
        ensure!(!series.order_by.is_empty(), Argument, "orderBy must name the column of the time");
        let ranks = |&name: &&str| match frame.column(name)? {
            column if column.kind() == ColumnType::Date || column.kind().is_numeric() => Ranks::of(column),
            column => bail!(DType, "column '{name}' has type {}, and a time must be a date or a number", column.kind()),
        };
        let (times, limits) = (series.order_by.iter().map(ranks).collect::<Result<Vec<_>>>()?, workers.limits);
        let has_time = |&row: &u32| times.iter().all(|time| time.of_row[row as usize] != Ranks::MISSING);
        let mut rows = limits.collect((0..frame.rows() as u32).filter(has_time))?;
        for time in times.iter().rev() {
            rows = time.sorted(&rows, false)?;
        }
        let (rows, starts) =
            Groups::of(frame, series.by, workers)?.arrange(rows.iter().map(|&row| (row, row)), workers)?;

        let are_tied = |&a: &u32, &b: &u32| {
            series.ties == Ties::Exclude && times.iter().all(|time| time.of_row[a as usize] == time.of_row[b as usize])
        };
        let mut past = limits.collect(std::iter::repeat_n(0..0, frame.rows()))?;
        for ends in starts.windows(2) {
            let mut seen = ends[0]..ends[0];
            for tied in limits.iter(rows[ends[0] as usize..ends[1] as usize].chunk_by(are_tied)) {
                let tied = tied?;
                tied.iter().for_each(|&row| past[row as usize] = seen.clone());
                seen.end += tied.len() as u32;
            }
        }
        Ok(Self { rows, starts, past })
    }
}

/// For each place on a timeline, the window of its series that ends with it.
struct Windows<'a> {
    starts: &'a [u32],
    len: usize,
}

impl Windows<'_> {
    fn series(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    fn count(&self) -> usize {
        self.starts.last().map_or(0, |&end| end as usize)
    }
}

impl RowSets for Windows<'_> {
    /// As van Herk, Gil and Werman: a series is cut into blocks of a window's length, and a window is the end of one block
    /// and the start of the next. Nothing is subtracted, so a value that has left the window leaves no rounding error.
    fn fold<S: Summary>(&self, of_row: impl Fn(usize) -> S + Sync, workers: Workers) -> Result<Vec<S>> {
        let limits = workers.limits;
        let mut summaries = workers.filled(S::default(), self.count())?;
        for series in self.series() {
            for start in series.clone().step_by(self.len) {
                let (end, mut head, mut tail) =
                    (series.end.min(start.saturating_add(self.len)), S::default(), S::default());
                if start > series.start {
                    for row in limits.iter((start - self.len + 1..start).rev()) {
                        let row = row?;
                        tail = of_row(row).merge(tail);
                        if row + self.len - 1 < end {
                            summaries[row + self.len - 1] = tail;
                        }
                    }
                }
                for row in limits.iter(start..end) {
                    let row = row?;
                    head = head.merge(of_row(row));
                    summaries[row] = summaries[row].merge(head);
                }
            }
        }
        Ok(summaries)
    }

    fn medians(&self, numbers: &[f64], workers: Workers) -> Result<Vec<f64>> {
        let entry = |row: usize| (!numbers[row].is_nan()).then(|| (order_key(numbers[row]), row));
        let mut medians = workers.limits.with_capacity(self.count())?;
        for series in self.series() {
            // The lower half of the window has as many numbers as the upper, or one more.
            let (mut lower, mut upper) = (BTreeSet::new(), BTreeSet::new());
            for row in series.clone() {
                if let Some(gone) = row.checked_sub(self.len).filter(|&gone| gone >= series.start).and_then(entry) {
                    _ = lower.remove(&gone) || upper.remove(&gone);
                }
                if let Some(new) = entry(row) {
                    lower.insert(new);
                    upper.extend(lower.pop_last());
                }
                while lower.len() < upper.len() {
                    lower.extend(upper.pop_first());
                }
                while lower.len() > upper.len() + 1 {
                    upper.extend(lower.pop_last());
                }
                let number = |entry: Option<&(i64, usize)>| entry.map_or(f64::NAN, |&(_, row)| numbers[row]);
                let (below, above) = (number(lower.last()), number(upper.first()));
                workers
                    .limits
                    .push(&mut medians, if lower.len() > upper.len() { below } else { below.midpoint(above) })?;
            }
        }
        Ok(medians)
    }

    fn count_distinct(&self, _: &str, _: &Column, _: Workers) -> Result<Vec<i64>> {
        bail!(Argument, "nunique is for groups, and not for windows")
    }
}
