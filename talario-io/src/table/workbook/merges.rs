//! Merged cells. A workbook stores the value once, in the first cell, and shows it for all of them.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use calamine::Dimensions;
use talario_core::Result;
use talario_core::limits::Limits;
use talario_data::Cell;

use super::value::Value;

struct Merged {
    last_row: u32,
    columns: RangeInclusive<u32>,
    value: Value,
}

/// Follows the merged ranges of a sheet down its rows.
#[derive(Default)]
pub(super) struct Merges {
    /// The last cell of each range, by its first.
    ends: HashMap<(u32, u32), (u32, u32)>,
    open: Vec<Merged>,
}

impl Merges {
    pub fn new(ranges: &[Dimensions], limits: Limits) -> Result<Self> {
        limits.check(2 * size_of_val(ranges))?;
        let is_forward = |range: &&Dimensions| range.start.1 <= range.end.1;
        let ends = ranges.iter().filter(is_forward).map(|range| (range.start, range.end)).collect();
        Ok(Self { ends, open: Vec::new() })
    }

    /// Moves on to a row with these cells of its own, and gives the ranges of columns that are merged in it.
    pub fn enter(
        &mut self,
        row: u32,
        cells: &[(u32, Value)],
    ) -> impl Iterator<Item = (RangeInclusive<u32>, &Value)> + use<'_> {
        self.open.retain(|merged| merged.last_row >= row);
        self.open.extend(cells.iter().filter_map(|(column, value)| {
            let &(last_row, last_column) = self.ends.get(&(row, *column))?;
            // Text across several columns is a heading or a note, and no value of theirs.
            let last_column = if matches!(value.cell(), Cell::Text(_)) { *column } else { last_column };
            Some(Merged { last_row, columns: *column..=last_column, value: value.clone() })
        }));
        self.open.iter().map(|merged| (merged.columns.clone(), &merged.value))
    }
}
