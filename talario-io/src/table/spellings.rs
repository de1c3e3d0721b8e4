//! Records how plain numbers were written while threads parse them. See [`Spelling`].

use std::sync::Mutex;

use talario_core::Result;
use talario_core::limits::Limits;
use talario_data::{Provenance, Spelling, Style};

use super::TableOptions;
use super::blocks::lock;
use super::layout::Layout;
use super::plain::{Guess, Number};
use super::rows::Rows;

/// The spelling of each column of a file.
pub(super) struct Spellings {
    styles: Vec<Style>,
    /// How many digits the floats that hold the values keep.
    digits: u32,
    columns: Mutex<Vec<Spelling>>,
    limits: Limits,
}

/// The cells of one block whose text cannot be written again from their values and their column's style.
pub(super) struct Exceptions {
    /// `None` for a column whose spelling is lost already.
    styles: Vec<Option<Style>>,
    digits: u32,
    /// The row and column of each cell, and its end in `text`.
    cells: Vec<(u32, u32, u32)>,
    text: Vec<u8>,
}

impl Spellings {
    pub fn new(layout: &Layout, guess: &Guess, digits: u32) -> Self {
        let style = |at| Style::of(guess.decimal == Some(','), layout.sampled(at));
        let styles: Vec<_> = (0..layout.names.len()).map(style).collect();
        let columns = Mutex::new(styles.iter().map(|&style| Spelling::new(Some(style))).collect());
        Self { styles, digits, columns, limits: Limits::current() }
    }

    pub fn start_block(&self) -> Exceptions {
        let columns = lock(&self.columns);
        let styles = self.styles.iter().zip(&*columns).map(|(&style, column)| (!column.is_lost()).then_some(style));
        Exceptions { styles: styles.collect(), digits: self.digits, cells: Vec::new(), text: Vec::new() }
    }

    /// Blocks must come in order.
    pub fn add_block(&self, block: &Exceptions, first_row: usize) -> Result<()> {
        let (mut columns, text, mut start) = (lock(&self.columns), String::from_utf8_lossy(&block.text), 0);
        for &(row, column, end) in &block.cells {
            let cell = &text[std::mem::replace(&mut start, end as usize)..end as usize];
            columns[column as usize].push_within_share(
                first_row + row as usize,
                cell,
                self.styles.len(),
                self.limits,
            )?;
        }
        Ok(())
    }

    /// The provenance of each column.
    pub fn finish(&self, layout: &Layout, guess: &Guess, options: &TableOptions) -> Result<Vec<Provenance>> {
        let spellings = std::mem::take(&mut *lock(&self.columns)).into_iter().enumerate();
        let provenance = |(at, spelling)| Provenance::new(guess.format(at, layout, options), Some(spelling));
        self.limits.collect(spellings.map(provenance))
    }
}

impl Exceptions {
    #[inline(always)]
    pub fn note_number(&mut self, row: usize, column: usize, number: Number, rows: &Rows<'_>, start: usize) {
        let Some(style) = self.styles[column] else { return };
        // This runs for every cell, so it settles the usual ones with one branch.
        let is_exact = rows.at - start <= self.digits as usize + 2;
        if !(style.pads_to(number.places, number.ends_in_zero) & is_exact & number.is_canonical) {
            self.note_unusual(row, column, style, rows.last_cell(start), number.places);
        }
    }

    #[inline(never)]
    fn note_unusual(&mut self, row: usize, column: usize, style: Style, cell: &[u8], places: u8) {
        let cell = cell.trim_ascii();
        let number = if let [b'"', number @ .., b'"'] = cell { number } else { cell };
        if !style.writes_parsed(number, places, self.digits) {
            self.push(row, column, number);
        }
    }

    pub fn note_missing(&mut self, row: usize, column: usize, text: &str) {
        if self.styles[column].is_some() && !text.is_empty() {
            self.push(row, column, text.as_bytes());
        }
    }

    #[cold]
    fn push(&mut self, row: usize, column: usize, text: &[u8]) {
        self.text.extend_from_slice(text);
        self.cells.push((row as u32, column as u32, self.text.len() as u32));
    }
}
