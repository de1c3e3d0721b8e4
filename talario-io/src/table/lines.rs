//! The line on which each row starts, for errors.

use talario_core::limits::Limits;
use talario_core::{MAX_ELEMENTS, Result, ensure};

#[derive(Default)]
pub(super) struct Lines {
    /// Each row that does not start on the line after the previous row, with its line. The others follow from these.
    jumps: Vec<(usize, u64)>,
    rows: usize,
    last: u64,
}

impl Lines {
    #[inline]
    pub fn push(&mut self, line: u64) {
        if self.rows == 0 || line != self.last + 1 {
            self.jumps.push((self.rows, line));
        }
        (self.rows, self.last) = (self.rows + 1, line);
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn append(&mut self, more: &Self, limits: Limits) -> Result<()> {
        ensure!(self.rows + more.rows <= MAX_ELEMENTS, File, "its rows are past the limit of {MAX_ELEMENTS}");
        limits.reserve(&mut self.jumps, more.jumps.len())?;
        self.jumps.extend(more.jumps.iter().map(|&(row, line)| (self.rows + row, line)));
        (self.rows, self.last) = (self.rows + more.rows, self.last.max(more.last));
        Ok(())
    }

    pub fn line(&self, row: usize) -> u64 {
        let (start, line) = self.jumps.iter().rfind(|&&(start, _)| start <= row).copied().unwrap_or_default();
        line + (row - start) as u64
    }

    pub fn place(&self, row: usize) -> String {
        format!("line {}", self.line(row))
    }
}
