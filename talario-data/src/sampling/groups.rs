//! Splits that keep the rows of a group, such as a customer, on one side.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::Splitter;
use crate::Column;
use crate::features::Ranks;

/// A number for each row, in the order of the values, and how many numbers there are. Nothing ties one missing cell to
/// another, so each gets a number of its own.
#[doc(hidden)]
pub fn group_numbers(column: &Column) -> Result<(Vec<u32>, usize)> {
    let Ranks { mut of_row, mut count } = Ranks::of(column)?;
    for number in of_row.iter_mut().filter(|number| **number == Ranks::MISSING) {
        *number = count as u32;
        count += 1;
    }
    Ok((of_row, count))
}

/// Splits the rows of a table so that no group is in two parts.
///
/// ```
/// use talario_data::{Cell, Column, ColumnType, GroupSplitter};
///
/// let customers = Column::of(ColumnType::Int, [7, 7, 8, 9, 7, 8].map(Cell::Int))?;
/// assert_eq!(GroupSplitter::new(&customers, None)?.folds(2)?, [0, 0, 1, 1, 0, 1]);
/// # Ok::<(), talario_core::Error>(())
/// ```
pub struct GroupSplitter {
    group_of_row: Vec<u32>,
    sizes: Vec<u32>,
    seed: Option<u64>,
    classes: Option<Classes>,
}

/// The class of each row, with the rows of a group together.
struct Classes {
    cells: Vec<u32>,
    /// Where each group starts in `cells`, and where the last ends.
    starts: Vec<usize>,
    sizes: Vec<u32>,
}

impl GroupSplitter {
    /// The groups are the column's values. A row with a missing cell is a group of its own. A seed shuffles them.
    pub fn new(groups: &Column, seed: Option<u64>) -> Result<Self> {
        let (group_of_row, count) = group_numbers(groups)?;
        Ok(Self { sizes: sizes(&group_of_row, count)?, group_of_row, seed, classes: None })
    }

    /// Also keeps the proportions of a column's values in each part, as far as the groups allow.
    pub fn stratified(self, classes: &Column) -> Result<Self> {
        let (limits, rows) = (Limits::current(), self.group_of_row.len());
        ensure!(classes.count() == rows, Shape, "there are {} classes for {rows} rows", classes.count());
        let Ranks { of_row, count } = Ranks::of(classes)?;
        let mut starts = limits.filled(0, self.sizes.len() + 1)?;
        self.sizes.iter().enumerate().for_each(|(group, &size)| starts[group + 1] = starts[group] + size as usize);
        let (mut cells, mut next) = (limits.filled(0, rows)?, limits.collect(starts.iter().copied())?);
        for (&group, &class) in self.group_of_row.iter().zip(&of_row) {
            cells[next[group as usize]] = class.min(count as u32);
            next[group as usize] += 1;
        }
        let sizes = sizes(&cells, count + usize::from(of_row.contains(&Ranks::MISSING)))?;
        Ok(Self { classes: Some(Classes { cells, starts, sizes }), ..self })
    }

    /// Each row's part: 0 for about this share of the rows, and 1 for the rest. Each part has a group or more.
    pub fn split(&self, ratio: f64) -> Result<Vec<u32>> {
        let (limits, groups) = (Limits::current(), self.sizes.len());
        ensure!(groups >= 2, Argument, "a split by group needs 2 groups or more, not {groups}");
        // A group counts as its rarest class, since that is the one that a part could lack.
        let stratum = |&group: &u32| self.classes.as_ref().and_then(|classes| classes.rarest(group));
        let mut order = limits.collect(self.order()?.iter().map(|group| (stratum(group), *group)))?;
        limits.sort_by(&mut order, |a, b| a.0.cmp(&b.0))?;
        let size = |&(_, group): &(_, u32)| f64::from(self.sizes[group as usize]);
        let (mut parts, mut owed) = (limits.filled(1, groups)?, 0.0);
        for stratum in order.chunk_by(|a, b| a.0 == b.0) {
            owed += ratio * stratum.iter().map(size).sum::<f64>();
            for entry in stratum {
                if size(entry) > 2.0 * owed {
                    break;
                }
                (parts[entry.1 as usize], owed) = (0, owed - size(entry));
            }
        }
        for (part, (_, group)) in [(0, order[0]), (1, order[groups - 1])] {
            if !parts.contains(&part) {
                parts[group as usize] = part;
            }
        }
        self.by_row(&parts)
    }

    /// Each row's fold. Without a seed, these are scikit-learn's `GroupKFold` and `StratifiedGroupKFold`.
    pub fn folds(&self, folds: usize) -> Result<Vec<u32>> {
        let (limits, groups) = (Limits::current(), self.sizes.len());
        ensure!((1..=groups).contains(&folds), Argument, "{folds} folds need as many groups, and there are {groups}");
        let mut order = self.order()?;
        if let Some(classes) = self.classes.as_ref().filter(|_| folds < groups) {
            let fold_of_group = classes.balance(&mut order, folds)?;
            // Balancing the classes can leave a fold empty, if there are few groups.
            if !sizes(&fold_of_group, folds)?.contains(&0) {
                return self.by_row(&fold_of_group);
            }
        }
        if self.seed.is_none() {
            limits.sort_by(&mut order, |&a, &b| (self.sizes[b as usize], b).cmp(&(self.sizes[a as usize], a)))?;
        }
        let (mut fold_of_group, mut loads) = (limits.filled(0, groups)?, limits.filled(0, folds)?);
        for group in limits.iter(order) {
            let (group, lightest) = (group? as usize, (0..folds).min_by_key(|&fold| loads[fold]).unwrap_or(0));
            loads[lightest] += self.sizes[group];
            fold_of_group[group] = lightest as u32;
        }
        self.by_row(&fold_of_group)
    }

    fn order(&self) -> Result<Vec<u32>> {
        Ok(Splitter::try_new(self.sizes.len() as u32, self.seed)?.order)
    }

    fn by_row(&self, by_group: &[u32]) -> Result<Vec<u32>> {
        Limits::current().collect(self.group_of_row.iter().map(|&group| by_group[group as usize]))
    }
}

impl Classes {
    fn of(&self, group: u32) -> &[u32] {
        &self.cells[self.starts[group as usize]..self.starts[group as usize + 1]]
    }

    /// The size and the number of the rarest class that a group has.
    fn rarest(&self, group: u32) -> Option<(u32, u32)> {
        self.of(group).iter().map(|&class| (self.sizes[class as usize], class)).min()
    }

    fn count_into(&self, counts: &mut [f64], group: u32) {
        counts.fill(0.0);
        self.of(group).iter().for_each(|&class| counts[class as usize] += 1.0);
    }

    /// Each group's fold. The most lopsided group goes first, and each to the fold that leaves the classes most even.
    fn balance(&self, order: &mut [u32], folds: usize) -> Result<Vec<u32>> {
        let (limits, classes) = (Limits::current(), self.sizes.len());
        let mut own = limits.filled(0.0, classes)?;
        let skews = limits.collect((0..order.len() as u32).map(|group| {
            self.count_into(&mut own, group);
            deviation(own.iter().copied())
        }))?;
        limits.sort_by(order, |&a, &b| skews[b as usize].total_cmp(&skews[a as usize]))?;

        let (mut held, mut loads) = (limits.filled(0.0, classes * folds)?, limits.filled(0, folds)?);
        let mut fold_of_group = limits.filled(0, order.len())?;
        for &group in &*order {
            self.count_into(&mut own, group);
            let (mut best, mut least) = (0, f64::INFINITY);
            for fold in 0..folds {
                limits.check(0)?;
                let spread = |(class, held): (usize, &[f64])| {
                    let rows = |at: usize| held[at] + if at == fold { own[class] } else { 0.0 };
                    deviation((0..folds).map(|at| rows(at) / f64::from(self.sizes[class])))
                };
                let unevenness = held.chunks(folds).enumerate().map(spread).sum::<f64>() / classes as f64;
                let is_close = (unevenness - least).abs() <= 1e-8 + 1e-5 * least;
                if unevenness < least || is_close && loads[fold] < loads[best] {
                    (best, least) = (fold, unevenness);
                }
            }
            held.chunks_mut(folds).zip(&own).for_each(|(held, own)| held[best] += own);
            loads[best] += self.of(group).len();
            fold_of_group[group as usize] = best as u32;
        }
        Ok(fold_of_group)
    }
}

/// How often each number below `count` occurs.
fn sizes(numbers: &[u32], count: usize) -> Result<Vec<u32>> {
    let mut sizes = Limits::current().filled(0, count)?;
    numbers.iter().for_each(|&number| sizes[number as usize] += 1);
    Ok(sizes)
}

/// The standard deviation.
fn deviation(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (values.map(|value| (value - mean) * (value - mean)).sum::<f64>() / count).sqrt()
}
