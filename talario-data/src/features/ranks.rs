//! Dense ranks of a column's cells, on which sorting, counting and stratifying are built.

use hashbrown::HashMap;
use talario_core::Result;
use talario_core::limits::Limits;

use crate::{Cell, Column, ColumnType, Texts, Values};

/// A rank below `count` for each row, or [`Ranks::MISSING`]. Two rows have the same rank exactly if their cells are
/// equal.
pub(crate) struct Ranks {
    pub of_row: Vec<u32>,
    pub count: usize,
}

impl Ranks {
    pub const MISSING: u32 = u32::MAX;

    /// Ranks in the order of the values. Sparse vectors have no order, so each gets a rank of its own.
    pub fn of(column: &Column) -> Result<Self> {
        let limits = Limits::current();
        if let Some((mut ranks, texts)) = Self::by_first_use(column)? {
            let mut sorted = limits.collect(0..texts.len() as u32)?;
            limits.sort_by(&mut sorted, |&a, &b| texts[a as usize].cmp(texts[b as usize]))?;
            let mut places = limits.filled(0, texts.len())?;
            for entry in limits.iter((0..).zip(sorted)) {
                entry.map(|(place, text)| places[text as usize] = place)?;
            }
            for rank in limits.iter(&mut ranks.of_row) {
                rank.map(|rank| *rank = places.get(*rank as usize).copied().unwrap_or(Self::MISSING))?;
            }
            return Ok(ranks);
        }
        if column.kind() == ColumnType::Sparse {
            return Ok(Self { of_row: limits.collect(0..column.count() as u32)?, count: column.count() });
        }
        // A key is held as bytes, which need no padding beside the row: an entry takes 12 bytes and not 16.
        let entry = |(row, cell)| Some((key(cell)?.to_ne_bytes(), row));
        let mut sorted = limits.collect((0_u32..).zip(column.cells()).filter_map(entry))?;
        limits.sort_by(&mut sorted, |a, b| i64::from_ne_bytes(a.0).cmp(&i64::from_ne_bytes(b.0)))?;
        let (mut ranks, mut previous) =
            (Self { of_row: limits.filled(Self::MISSING, column.count())?, count: 0 }, None);
        for entry in limits.iter(sorted) {
            let (key, row) = entry?;
            ranks.count += usize::from(previous.replace(key) != Some(key));
            ranks.of_row[row as usize] = ranks.count as u32 - 1;
        }
        Ok(ranks)
    }

    /// For a column of text: its distinct texts as they first appear, and each row's place among those.
    /// The work follows the rows and not the dictionary, which a slice shares with the whole table.
    pub fn by_first_use(column: &Column) -> Result<Option<(Self, Vec<&str>)>> {
        let (Values::Text(Texts { codes, dictionary, .. }), rows) = column.stored() else { return Ok(None) };
        let (limits, codes, mut texts) = (Limits::current(), &codes[rows], Vec::new());
        let is_small = dictionary.iter().len() <= 4 * codes.len();
        let mut table = limits.filled(Self::MISSING, if is_small { dictionary.iter().len() } else { 0 })?;
        let mut map = HashMap::new();
        let of_row = limits.try_collect(codes.iter().map(|&code| {
            if code == Texts::MISSING {
                return Ok(Self::MISSING);
            }
            let place = table.get_mut(code as usize).unwrap_or_else(|| map.entry(code).or_insert(Self::MISSING));
            if *place == Self::MISSING {
                *place = texts.len() as u32;
                limits.push(&mut texts, dictionary.get(code))?;
            }
            Ok(*place)
        }))?;
        Ok(Some((Self { of_row, count: texts.len() }, texts)))
    }

    /// These rows in the order of their ranks, by a stable counting sort. Missing cells go last.
    pub fn sorted(&self, rows: &[u32], descending: bool) -> Result<Vec<u32>> {
        let limits = Limits::current();
        let bucket = |row: u32| match self.of_row[row as usize] {
            Self::MISSING => self.count,
            rank if descending => self.count - 1 - rank as usize,
            rank => rank as usize,
        };
        let mut starts = limits.filled(0_u32, self.count + 2)?;
        for row in limits.iter(rows) {
            starts[bucket(*row?) + 1] += 1;
        }
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut sorted = limits.filled(0, rows.len())?;
        for row in limits.iter(rows.iter().copied()) {
            let row = row?;
            let next = &mut starts[bucket(row)];
            sorted[*next as usize] = row;
            *next += 1;
        }
        Ok(sorted)
    }
}

/// An integer that is ordered as the cell is.
fn key(cell: Cell<'_>) -> Option<i64> {
    match cell {
        Cell::Int(value) => Some(value),
        Cell::Date(date) => Some(date.microseconds()),
        _ => cell.number().map(order_key),
    }
}

/// An integer that is ordered as a number is.
#[inline]
pub(crate) fn order_key(number: f64) -> i64 {
    // Adding 0 turns -0 into 0.
    let bits = (number + 0.0).to_bits() as i64;
    bits ^ (bits >> 63 & i64::MAX)
}
