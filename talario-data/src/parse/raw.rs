//! A column whose type is not known yet.

use std::collections::TryReserveError;

use crate::Cell;

const MISSING: u32 = u32::MAX;
const TYPED: u32 = u32::MAX - 1;

/// Cells as they were given: the last one may decide how the first is read.
#[derive(Debug, Default)]
pub struct RawColumn {
    /// For each cell, its length in `text`, or `MISSING`, or `TYPED` if it is the next of `typed`.
    lengths: Vec<u32>,
    text: String,
    typed: Vec<Cell<'static>>,
}

impl RawColumn {
    pub(crate) fn count(&self) -> usize {
        self.lengths.len()
    }

    /// Adds a cell.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>) -> Result<(), TryReserveError> {
        self.lengths.try_reserve(1)?;
        let typed = match cell {
            Cell::Text(text) => {
                self.text.try_reserve(text.len())?;
                self.text.push_str(text);
                self.lengths.push(text.len() as u32);
                return Ok(());
            }
            Cell::Sparse(vector) => return self.push(Cell::Text(&vector.to_string())),
            Cell::Float(value) if !value.is_nan() => Cell::Float(value),
            Cell::Int(value) => Cell::Int(value),
            Cell::Bool(value) => Cell::Bool(value),
            Cell::Date(value) => Cell::Date(value),
            Cell::Missing | Cell::Float(_) => return self.pad(self.count() + 1),
        };
        self.typed.try_reserve(1)?;
        self.typed.push(typed);
        self.lengths.push(TYPED);
        Ok(())
    }

    /// Adds the cells of another.
    pub fn append(&mut self, more: &Self) -> Result<(), TryReserveError> {
        self.lengths.try_reserve(more.lengths.len())?;
        self.text.try_reserve(more.text.len())?;
        self.typed.try_reserve(more.typed.len())?;
        self.lengths.extend(&more.lengths);
        self.text.push_str(&more.text);
        self.typed.extend(&more.typed);
        Ok(())
    }

    /// Adds missing cells until it has at least `count`.
    pub(crate) fn pad(&mut self, count: usize) -> Result<(), TryReserveError> {
        let added = count.saturating_sub(self.count());
        self.lengths.try_reserve(added)?;
        self.lengths.extend(std::iter::repeat_n(MISSING, added));
        Ok(())
    }

    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> + Clone {
        let (mut rest, mut typed) = (self.text.as_str(), self.typed.iter());
        self.lengths.iter().map(move |&length| match length {
            MISSING => Cell::Missing,
            TYPED => typed.next().copied().unwrap_or(Cell::Missing),
            _ => {
                let text;
                (text, rest) = rest.split_at(length as usize);
                Cell::Text(text)
            }
        })
    }
}
