//! Rows in an order that keeps those of each leaf together.

use std::ops::Range;

use talario_core::Result;
use talario_core::limits::Limits;

use crate::parallel::Threads;
use crate::training::{Bins, Rule, Store};

/// A leaf is a range of these rows. Each range is ascending, so that reading by it goes one way through memory.
pub(super) struct Partition<'a> {
    all: &'a [u32],
    pub rows: Vec<u32>,
    scratch: Vec<u32>,
}

impl<'a> Partition<'a> {
    pub fn new(all: &'a [u32], limits: Limits) -> Result<Self> {
        Ok(Self { all, rows: limits.filled(0, all.len())?, scratch: limits.filled(0, all.len())? })
    }

    /// Puts all rows in one leaf, and gives its range.
    pub fn reset(&mut self) -> Range<usize> {
        self.rows.copy_from_slice(self.all);
        0..self.all.len()
    }

    /// Divides a leaf's rows, and gives the ranges of the left and the right ones.
    pub fn split(
        &mut self,
        range: Range<usize>,
        bins: &Bins,
        (feature, rule): (usize, &Rule),
        threads: &mut Threads,
    ) -> Result<[Range<usize>; 2]> {
        let (binned, cycles) = (&bins.binned[feature], 4 * range.len());
        let (rows, scratch) = (&mut self.rows[range.clone()], &mut self.scratch[range.clone()]);
        let mut goes_left = vec![false; binned.count.max(256)];
        rule.bins().for_each(|bin| goes_left[bin] = true);
        let piece = rows.len().div_ceil(threads.useful(cycles)).max(1);
        let lefts = threads.map(cycles, rows.chunks_mut(piece).zip(scratch.chunks_mut(piece)), |(rows, right)| {
            let narrow = &goes_left[..256];
            Ok(match &binned.store {
                Store::Narrow(column) => divide(rows, right, |row| narrow[usize::from(column[row as usize])]),
                _ => divide(rows, right, |row| goes_left[bins.get(binned, row)]),
            })
        })?;
        let mut end = 0;
        for (start, &left) in (0..).step_by(piece).zip(&lefts) {
            if start > end {
                rows.copy_within(start..start + left, end);
            }
            end += left;
        }
        let middle = range.start + end;
        for (right, left) in scratch.chunks(piece).zip(lefts) {
            rows[end..][..right.len() - left].copy_from_slice(&right[..right.len() - left]);
            end += right.len() - left;
        }
        Ok([range.start..middle, middle..range.end])
    }
}

/// Moves the rows that go left to the front, writes the others to `right`, and counts the first. It has no branch.
#[inline(never)]
fn divide(rows: &mut [u32], right: &mut [u32], goes_left: impl Fn(u32) -> bool) -> usize {
    let mut left = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        (rows[left], right[at - left]) = (row, row);
        left += usize::from(goes_left(row));
    }
    left
}
