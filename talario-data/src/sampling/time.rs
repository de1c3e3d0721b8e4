//! Splits whose second part is later than the first.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use crate::Column;
use crate::features::Ranks;

/// Splits the rows of a table into earlier and later ones, each in order of time. Equal times stay together.
///
/// ```
/// use talario_data::{Cell, Column, ColumnType, TimeSplitter};
///
/// let years = Column::of(ColumnType::Int, [2024, 2022, 2023, 2024].map(Cell::Int))?;
/// assert_eq!(TimeSplitter::new(&years)?.split(0.6)?, [&[1, 2], &[0, 3]]);
/// # Ok::<(), talario_core::Error>(())
/// ```
pub struct TimeSplitter {
    order: Vec<u32>,
    /// Where each time starts in `order`, and where the last ends.
    starts: Vec<usize>,
}

impl TimeSplitter {
    /// The column has each row's time, as any values that sort. None may be missing.
    pub fn new(times: &Column) -> Result<Self> {
        let (limits, ranks) = (Limits::current(), Ranks::of(times)?);
        let missing = ranks.of_row.iter().filter(|&&rank| rank == Ranks::MISSING).count();
        ensure!(missing == 0, Argument, "the time is missing in {missing} of the rows");
        let mut starts = limits.filled(0, ranks.count + 1)?;
        ranks.of_row.iter().for_each(|&rank| starts[rank as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        Ok(Self { order: ranks.sorted(&limits.collect(0..times.count() as u32)?, false)?, starts })
    }

    /// The earliest rows, as near to this share as the times allow, and the rest.
    pub fn split(&self, ratio: f64) -> Result<[&[u32]; 2]> {
        let times = self.starts.len() - 1;
        ensure!(times >= 2, Argument, "a split by time needs 2 different times or more, not {times}");
        let miss = |start: usize| (start as f64 - ratio * self.order.len() as f64).abs();
        // Of two cuts that are as near, the later one leaves more to train on.
        let cut = self.starts[1..times].iter().rev().min_by(|&&a, &&b| miss(a).total_cmp(&miss(b)));
        Ok(self.order.split_at(cut.copied().unwrap_or(0)).into())
    }

    /// The rows before one of `folds` equal spans of times, less `gap` times, and those within it. This is
    /// scikit-learn's `TimeSeriesSplit` over the different times.
    pub fn fold(&self, index: usize, folds: usize, gap: usize) -> Result<[&[u32]; 2]> {
        ensure!(index < folds, Index, "there is no fold {index} among {folds}");
        let times = self.starts.len() - 1;
        let span = times / folds.saturating_add(1);
        ensure!(span > 0, Argument, "{folds} folds need more than {folds} different times, and there are {times}");
        let first = times - folds * span;
        ensure!(gap < first, Argument, "a gap of {gap} leaves none of the first {first} times to train on");
        let start = first + index * span;
        Ok([&self.order[..self.starts[start - gap]], &self.order[self.starts[start]..self.starts[start + span]]])
    }
}
