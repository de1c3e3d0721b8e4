//! The distinct values of a column, and how often each occurs.

use std::borrow::Cow;
use std::cmp::Reverse;

use hashbrown::HashMap;
use talario_core::Result;
use talario_core::limits::Limits;

use super::Ranks;
use crate::{Cell, Column, ColumnType, normalized};

/// The distinct values of a column, in order. Missing cells are left out.
pub struct ValueCounts<'a> {
    column: &'a Column,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// A row that has the value.
    row: u32,
    count: u32,
}

impl<'a> ValueCounts<'a> {
    /// Counts the values exactly as they are stored.
    pub fn new(column: &'a Column) -> Result<Self> {
        let (limits, ranks) = (Limits::current(), Ranks::of(column)?);
        let mut entries = limits.filled(Entry { row: 0, count: 0 }, ranks.count)?;
        for (row, rank) in (0..).zip(limits.iter(ranks.of_row)) {
            if let Some(entry) = entries.get_mut(rank? as usize) {
                *entry = Entry { row, count: entry.count + 1 };
            }
        }
        Ok(Self { column, entries })
    }

    /// Counts categories: texts that differ only in Unicode form or padding are one, spelled in NFC if any cell is.
    pub fn of_categories(column: &'a Column) -> Result<Self> {
        let (limits, mut counts) = (Limits::current(), Self::new(column)?);
        let mut variants = HashMap::<Cow<'_, str>, usize>::new();
        for at in limits.iter(0..counts.entries.len()) {
            let at = at?;
            let Cell::Text(text) = counts.value(counts.entries[at]) else { break };
            let normal = normalized(text);
            if normal == text {
                continue;
            }
            let is_before = |entry: &Entry| matches!(counts.value(*entry), Cell::Text(own) if own < &*normal);
            let place = counts.entries.partition_point(is_before);
            let is_there = counts.entries.get(place).is_some_and(|&entry| counts.value(entry) == Cell::Text(&normal));
            let kept = if is_there { place } else { *variants.entry(normal).or_insert(at) };
            counts.entries[kept].count += std::mem::take(&mut counts.entries[at].count);
        }
        counts.entries.retain(|entry| entry.count > 0);
        Ok(counts)
    }

    fn value(&self, entry: Entry) -> Cell<'a> {
        self.column.cell(entry.row as usize)
    }

    /// Each value and its count.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Cell<'a>, usize)> {
        self.entries.iter().map(|&entry| (self.value(entry), entry.count as usize))
    }

    /// The most frequent value, or the least of those, and its count.
    pub fn mode(&self) -> Option<(Cell<'a>, usize)> {
        let entry = self.entries.iter().min_by_key(|entry| Reverse(entry.count))?;
        Some((self.value(*entry), entry.count as usize))
    }

    /// Moves the `count` most frequent values to the front, and keeps both parts in order. Of equally frequent values
    /// it prefers the greatest, as scikit-learn's encoder does.
    pub fn put_most_frequent_first(&mut self, count: usize) -> Result<()> {
        let (limits, entries) = (Limits::current(), &self.entries);
        if count < entries.len() {
            let mut places = limits.collect((0..entries.len()).rev())?;
            limits.sort_by(&mut places, |&a, &b| entries[b].count.cmp(&entries[a].count))?;
            let parts: [_; 2] = places.split_at_mut(count).into();
            parts.into_iter().try_for_each(|part| limits.sort_by(part, Ord::cmp))?;
            self.entries = limits.collect(places.into_iter().map(|place| entries[place]))?;
        }
        Ok(())
    }

    /// The value to fill missing cells with. That is the mode, unless values seldom repeat and the mode means nothing.
    /// Dates then get their median, and free text and ids get the empty text.
    pub fn typical(&self) -> Result<Option<Cell<'a>>> {
        let Some((mode, repeats)) = self.mode() else { return Ok(None) };
        let (mut cells, mut singles, mut sentences) = (0, 0, 0);
        for entry in Limits::current().iter(self.iter()) {
            let (value, count) = entry?;
            cells += count;
            singles += usize::from(count == 1);
            sentences += usize::from(is_sentence(value));
        }
        // Even a column of categories has a few values that occur only once.
        let values_repeat = repeats > 1 && singles <= 10 + cells / 20;
        let is_prose = is_sentence(mode) || 2 * sentences >= self.entries.len();
        Ok(match self.column.kind() {
            ColumnType::Text if is_prose || !values_repeat => Some(Cell::Text("")),
            ColumnType::Date if !values_repeat => self.at_rank((cells - 1) / 2),
            _ => Some(mode),
        })
    }

    /// The value at this place among all cells in order.
    fn at_rank(&self, place: usize) -> Option<Cell<'a>> {
        let mut passed = 0;
        self.iter().find_map(|(value, count)| {
            passed += count;
            (passed > place).then_some(value)
        })
    }
}

/// Whether it has three words or more, or is as long as they would be in a script without spaces.
fn is_sentence(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Text(text) if text.len() > 30 || text.split_whitespace().nth(2).is_some())
}
