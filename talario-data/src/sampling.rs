//! Shuffles, splits and folds, as lists of rows. The same seed gives the same rows on every machine.

use talario_core::random::Key;

use crate::Column;

/// The rows of a table in some order, to be dealt out into two parts.
pub struct Splitter {
    order: Vec<u32>,
    /// The same rows, with those of each class together.
    by_class: Option<Vec<u32>>,
}

impl Splitter {
    /// The rows in order, or with a seed, in any order with equal chance.
    pub fn new(rows: u32, seed: Option<u64>) -> Self {
        let mut order: Vec<_> = (0..rows).collect();
        for (key, last) in
            seed.map(Key::fixed).into_iter().flat_map(|key| (1..u64::from(rows)).map(move |last| (key, last)))
        {
            order.swap(last as usize, ((u128::from(key.bits(last)) * u128::from(last + 1)) >> 64) as usize);
        }
        Self { order, by_class: None }
    }

    /// The same for the rows of a column, each of whose values is then dealt out in proportion, to within one row.
    pub fn stratified(classes: &Column, seed: Option<u64>) -> Self {
        let (splitter, keys) = (Self::new(classes.count() as u32, seed), classes.sort_keys());
        let mut by_class = splitter.order.clone();
        by_class.sort_by_key(|&row| keys[row as usize]);
        Self { by_class: Some(by_class), ..splitter }
    }

    /// This many rows, and the others.
    pub fn split(&self, first: usize) -> [Vec<u32>; 2] {
        let (first, rows) = (first as u64, self.order.len() as u64);
        let taken = |at: u64| (at * first).div_ceil(rows);
        self.deal(|at| if self.by_class.is_some() { taken(at + 1) > taken(at) } else { at < first })
    }

    /// The rows outside and within one of `folds` parts, whose sizes differ by at most one.
    pub fn fold(&self, index: usize, folds: usize) -> [Vec<u32>; 2] {
        let (index, folds, rows) = (index as u64, folds.max(1) as u64, self.order.len() as u64);
        self.deal(|at| index != if self.by_class.is_some() { at % folds } else { at * folds / rows })
    }

    fn deal(&self, is_first: impl Fn(u64) -> bool) -> [Vec<u32>; 2] {
        let mut in_first = vec![false; self.order.len()];
        for (at, &row) in (0..).zip(self.by_class.as_ref().unwrap_or(&self.order)) {
            in_first[row as usize] = is_first(at);
        }
        self.order.iter().partition::<Vec<u32>, _>(|&&row| in_first[row as usize]).into()
    }
}
