//! A column whose type is not known yet.

use talario_core::limits::Limits;
use talario_core::{Result, error};

use crate::Cell;

const MISSING: u32 = u32::MAX;
const TYPED: u32 = u32::MAX - 1;

/// Cells as they were given, since the last one may decide how the first is read.
#[derive(Debug, Default)]
pub struct RawColumn {
    /// For each cell, its length in `text`, or `MISSING`, or `TYPED` if it is the next of `typed`.
    lengths: Vec<u32>,
    text: String,
    typed: Vec<Cell<'static>>,
}

impl RawColumn {
    /// How many cells it has.
    pub fn count(&self) -> usize {
        self.lengths.len()
    }

    /// Adds a cell.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>, limits: Limits) -> Result<()> {
        let typed = match cell {
            Cell::Text(text) => {
                self.push_text(text, limits)?;
                return limits.push(&mut self.lengths, text.len() as u32);
            }
            Cell::Sparse(vector) => return self.push(Cell::Text(&vector.to_string()), limits),
            Cell::Float(value) if !value.is_nan() => Cell::Float(value),
            Cell::Int(value) => Cell::Int(value),
            Cell::Bool(value) => Cell::Bool(value),
            Cell::Date(value) => Cell::Date(value),
            Cell::Missing | Cell::Float(_) => return limits.push(&mut self.lengths, MISSING),
        };
        limits.push(&mut self.typed, typed)?;
        limits.push(&mut self.lengths, TYPED)
    }

    #[inline]
    fn push_text(&mut self, text: &str, limits: Limits) -> Result<()> {
        limits.check(text.len())?;
        self.text
            .try_reserve(text.len())
            .map_err(|_| error!(Memory, "out of memory on the host, for a table's text"))?;
        self.text.push_str(text);
        Ok(())
    }

    /// Adds the cells of another.
    pub fn append(&mut self, more: &Self, limits: Limits) -> Result<()> {
        limits.reserve(&mut self.lengths, more.lengths.len())?;
        limits.reserve(&mut self.typed, more.typed.len())?;
        self.push_text(&more.text, limits)?;
        self.lengths.extend(&more.lengths);
        self.typed.extend(&more.typed);
        Ok(())
    }

    /// Adds missing cells until it has at least `count`.
    pub fn pad(&mut self, count: usize, limits: Limits) -> Result<()> {
        let added = count.saturating_sub(self.count());
        limits.reserve(&mut self.lengths, added)?;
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
