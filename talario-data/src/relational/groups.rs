//! Groups of rows, and a table with a row for each.

use bytemuck::Zeroable;
use talario_core::{Result, ensure};

use super::aggregate::{Aggregate, RowSets, Summary};
use super::keys::{self, BLOCK};
use super::workers::{PIECE, Workers};
use crate::{Column, DataFrame};

/// Up to this many groups, each piece of the rows is summarised alone. With more, merging those would cost too much.
const FEW_GROUPS: usize = PIECE / 16;

/// Groups, numbered in the order in which they first appear.
pub(super) struct Groups {
    pub of_row: Vec<u32>,
    /// The first row of each.
    pub firsts: Vec<u32>,
}

impl Groups {
    pub fn of(frame: &DataFrame, names: &[&str], workers: Workers) -> Result<Self> {
        let columns = names.iter().map(|&name| Ok((name, frame.column(name)?))).collect::<Result<Vec<_>>>()?;
        keys::group(&columns, frame.rows(), workers)
    }

    pub fn count(&self) -> usize {
        self.firsts.len()
    }

    /// Sorts items by the group of their rows, and keeps their order within it. Also gives where each group starts, and
    /// where the last ends.
    pub fn arrange<T: Zeroable>(
        &self,
        items: impl Iterator<Item = (u32, T)> + Clone,
        workers: Workers,
    ) -> Result<(Vec<T>, Vec<u32>)> {
        let mut starts: Vec<u32> = workers.zeros(self.count() + 2)?;
        for item in workers.limits.iter(items.clone()) {
            starts[self.of_row[item?.0 as usize] as usize + 2] += 1;
        }
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut arranged = workers.zeros(starts.pop().unwrap_or(0) as usize)?;
        for item in workers.limits.iter(items) {
            let (row, item) = item?;
            let next = &mut starts[self.of_row[row as usize] as usize + 1];
            arranged[*next as usize] = item;
            *next += 1;
        }
        Ok((arranged, starts))
    }

    /// Summarises the groups from `first` on. Each gets its rows in order, however the groups are shared out.
    fn fold_share<S: Summary>(
        &self,
        first: u32,
        summaries: &mut [S],
        of_row: impl Fn(usize) -> S,
        workers: Workers,
    ) -> Result<()> {
        let mut own = [(0_u32, 0_u32); BLOCK];
        for (start, groups) in (0..).step_by(BLOCK).zip(self.of_row.chunks(BLOCK)) {
            workers.limits.check(0)?;
            // Its rows are picked without a branch, which no processor could predict.
            let mut len = 0;
            for (row, group) in (start..).zip(groups) {
                own[len] = (row, group.wrapping_sub(first));
                len += usize::from((own[len].1 as usize) < summaries.len());
            }
            for &(row, group) in &own[..len] {
                summaries[group as usize] = summaries[group as usize].merge(of_row(row as usize));
            }
        }
        Ok(())
    }
}

impl RowSets for Groups {
    fn fold<S: Summary>(&self, of_row: impl Fn(usize) -> S + Sync, workers: Workers) -> Result<Vec<S>> {
        let mut summaries = workers.filled(S::default(), self.count())?;
        if self.count() > FEW_GROUPS {
            let share = self.count().div_ceil(workers.shares());
            let shares = (0..).step_by(share).zip(summaries.chunks_mut(share));
            workers.each(shares, |(first, own)| self.fold_share(first, own, &of_row, workers))?;
            return Ok(summaries);
        }
        let parts = workers.map(self.of_row.len(), |rows| {
            let mut part = summaries.clone();
            for (row, &group) in rows.clone().zip(&self.of_row[rows]) {
                part[group as usize] = part[group as usize].merge(of_row(row));
            }
            part
        })?;
        for part in parts {
            summaries.iter_mut().zip(part).for_each(|(summary, later)| *summary = summary.merge(later));
        }
        Ok(summaries)
    }

    fn medians(&self, numbers: &[f64], workers: Workers) -> Result<Vec<f64>> {
        let present = (0..).zip(numbers.iter().copied()).filter(|(_, number)| !number.is_nan());
        let (mut numbers, starts) = self.arrange(present, workers)?;
        let mut medians = workers.zeros(self.count())?;
        // A task has as many groups as have a piece of rows, on average.
        let (share, mut rest) = (self.count().div_ceil(numbers.len() / PIECE + 1).max(1), &mut numbers[..]);
        let tasks = (0..).step_by(share).zip(medians.chunks_mut(share)).filter_map(|(first, medians)| {
            let ends = &starts[first..=first + medians.len()];
            Some((medians, ends, rest.split_off_mut(..(ends[ends.len() - 1] - ends[0]) as usize)?))
        });
        workers.each(tasks, |(medians, ends, numbers)| {
            for (to, own) in medians.iter_mut().zip(ends.windows(2)) {
                *to = median(&mut numbers[(own[0] - ends[0]) as usize..(own[1] - ends[0]) as usize]);
            }
            Ok(())
        })?;
        Ok(medians)
    }

    fn count_distinct(&self, name: &str, column: &Column, workers: Workers) -> Result<Vec<i64>> {
        let values = keys::group(&[(name, column)], column.count(), workers)?;
        let mut counts = workers.zeros(self.count())?;
        for row in workers.limits.iter(keys::pairs(self, &values, workers)?.firsts) {
            counts[self.of_row[row? as usize] as usize] += 1;
        }
        Ok(counts)
    }
}

fn median(numbers: &mut [f64]) -> f64 {
    let len = numbers.len();
    if len == 0 {
        return f64::NAN;
    }
    let (below, &mut middle, _) = numbers.select_nth_unstable_by(len / 2, f64::total_cmp);
    if len % 2 == 1 { middle } else { below.iter().copied().fold(f64::NEG_INFINITY, f64::max).midpoint(middle) }
}

impl DataFrame {
    /// A row for each distinct key, in the order in which they first appear. It has the key's columns, and then each
    /// aggregate, given as (its name, a column, what to compute).
    ///
    /// A missing cell is a key like any other, and text is equal in any Unicode form. 0 threads means one for each core.
    pub fn group_by(&self, keys: &[&str], aggregates: &[(&str, &str, Aggregate)], threads: usize) -> Result<Self> {
        ensure!(!keys.is_empty(), Argument, "at least one column must be the key");
        let workers = Workers::new(threads);
        let groups = Groups::of(self, keys, workers)?;
        let keys = keys.iter().map(|&name| Ok((name, workers.gather(self.column(name)?, &groups.firsts)?)));
        let aggregates = aggregates.iter().map(|&(name, column, aggregate)| {
            Ok((name, aggregate.apply(column, self.column(column)?, &groups, workers)?))
        });
        Self::new(keys.chain(aggregates).collect::<Result<Vec<_>>>()?)
    }
}
