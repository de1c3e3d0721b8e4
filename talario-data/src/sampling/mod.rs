//! Shuffles, splits and folds, as lists of rows. The same seed gives the same rows on every machine.

mod groups;
mod time;

use talario_core::Result;
use talario_core::limits::Limits;
use talario_core::random::Key;

use crate::Column;
use crate::features::Ranks;
pub use groups::{GroupSplitter, group_numbers};
pub use time::TimeSplitter;

/// Splits the rows of a table in two, for a holdout or for cross-validation.
pub struct Splitter {
    order: Vec<u32>,
    /// The same rows, with those of each class together.
    by_class: Option<Vec<u32>>,
}

/// For the methods that cannot fail. Only a host such as PHP sets limits, and it calls the `try_` methods instead.
fn unlimited<T>(result: Result<T>) -> T {
    result.expect("out of memory")
}

impl Splitter {
    /// The rows in order, or with a seed, uniformly shuffled.
    pub fn new(rows: u32, seed: Option<u64>) -> Self {
        unlimited(Self::try_new(rows, seed))
    }

    /// The same for the rows of a column, each of whose values is then split in proportion, to within one row.
    pub fn stratified(classes: &Column, seed: Option<u64>) -> Self {
        unlimited(Self::try_stratified(classes, seed))
    }

    /// This many rows, and the others.
    pub fn split(&self, first: usize) -> [Vec<u32>; 2] {
        unlimited(self.try_split(first))
    }

    /// The rows outside and within one of `folds` parts, whose sizes differ by at most one.
    pub fn fold(&self, index: usize, folds: usize) -> [Vec<u32>; 2] {
        unlimited(self.try_fold(index, folds))
    }

    #[doc(hidden)]
    pub fn try_new(rows: u32, seed: Option<u64>) -> Result<Self> {
        let limits = Limits::current();
        let mut order = limits.collect(0..rows)?;
        if let Some(key) = seed.map(Key::fixed) {
            // The Fisher–Yates shuffle.
            for last in limits.iter(1..u64::from(rows)) {
                let last = last?;
                order.swap(last as usize, ((u128::from(key.bits(last)) * u128::from(last + 1)) >> 64) as usize);
            }
        }
        Ok(Self { order, by_class: None })
    }

    #[doc(hidden)]
    pub fn try_stratified(classes: &Column, seed: Option<u64>) -> Result<Self> {
        let order = Self::try_new(classes.count() as u32, seed)?.order;
        Ok(Self { by_class: Some(Ranks::of(classes)?.sorted(&order, false)?), order })
    }

    #[doc(hidden)]
    pub fn try_split(&self, first: usize) -> Result<[Vec<u32>; 2]> {
        let (first, rows) = (first as u64, self.order.len() as u64);
        let taken = |at: u64| (at * first).div_ceil(rows);
        self.partition(|at| if self.by_class.is_some() { taken(at + 1) > taken(at) } else { at < first })
    }

    #[doc(hidden)]
    pub fn try_fold(&self, index: usize, folds: usize) -> Result<[Vec<u32>; 2]> {
        let (index, folds, rows) = (index as u64, folds.max(1) as u64, self.order.len() as u64);
        self.partition(|at| index != if self.by_class.is_some() { at % folds } else { at * folds / rows })
    }

    /// `is_first` decides by a row's place among those sorted by class. Both parts keep the shuffled order.
    fn partition(&self, is_first: impl Fn(u64) -> bool) -> Result<[Vec<u32>; 2]> {
        let limits = Limits::current();
        let mut in_first = limits.filled(false, self.order.len())?;
        for (at, row) in (0..).zip(limits.iter(self.by_class.as_ref().unwrap_or(&self.order))) {
            in_first[*row? as usize] = is_first(at);
        }
        let mut parts = [Vec::new(), Vec::new()];
        self.order.iter().try_for_each(|&row| limits.push(&mut parts[usize::from(!in_first[row as usize])], row))?;
        Ok(parts)
    }
}

/// Each row's fold, as scikit-learn's `StratifiedKFold` assigns it without shuffling: a run of each class's rows.
#[doc(hidden)]
pub fn stratified_runs(classes: &Column, folds: usize) -> Result<Vec<u32>> {
    let (limits, folds) = (Limits::current(), folds.max(1));
    let (classes, count) = group_numbers(classes)?;
    let (mut sizes, mut appearing) = (limits.filled(0_usize, count)?, Vec::new());
    for &class in &classes {
        if sizes[class as usize] == 0 {
            limits.push(&mut appearing, class as usize)?;
        }
        sizes[class as usize] += 1;
    }
    // Dealing out the rows class by class decides how many of each class a fold gets.
    let (mut dealt, mut next) = (limits.collect((0..classes.len()).map(|at| (at % folds) as u32))?, sizes.clone());
    let mut start = 0;
    for class in appearing {
        limits.sort_by(&mut dealt[start..start + sizes[class]], Ord::cmp)?;
        (next[class], start) = (start, start + sizes[class]);
    }
    limits.collect(classes.iter().map(|&class| {
        next[class as usize] += 1;
        dealt[next[class as usize] - 1]
    }))
}
