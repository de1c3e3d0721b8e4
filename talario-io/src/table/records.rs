//! Splitting delimited text into rows of cells.

use std::io::BufRead;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use talario_core::{Error, Result, ensure, error};
use talario_data::{MAX_CELL_BYTES, MAX_COLUMNS};

use super::text::Text;
use crate::source::unreadable;

/// The most bytes in a row.
pub(super) const MAX_ROW_BYTES: usize = 64 << 20;

/// A row of the file.
#[derive(Default)]
pub(super) struct Record {
    /// Where it starts, counted from 1.
    pub line: u64,
    text: String,
    ends: Vec<usize>,
}

impl Record {
    /// Its cells, without their padding.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        let start = |at: usize| at.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends.iter().enumerate().map(move |(at, &end)| self.text[start(at)..end].trim())
    }

    /// How many cells it has before the empty ones at its end.
    pub fn extent(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.ends.len()
    }
}

pub(super) struct Records {
    text: Text,
    parser: Reader,
    cell: Vec<u8>,
    lines: LineCount,
}

/// Lines end in LF, CRLF or CR.
#[derive(Default)]
struct LineCount {
    ended: u64,
    last: u8,
}

impl LineCount {
    fn pass(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.ended += u64::from(byte == b'\r' || byte == b'\n' && self.last != b'\r');
            self.last = byte;
        }
    }

    fn blame(&self, cause: std::io::Error) -> Error {
        error!(File, "line {}: {}", self.ended + 1, unreadable(cause))
    }
}

impl Records {
    pub fn new(text: Text, delimiter: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(delimiter).build();
        Self { text, parser, cell: vec![0; 256], lines: LineCount::default() }
    }

    /// The text after the rows that were read.
    pub fn into_rest(self) -> Text {
        self.text
    }

    /// Reads the next row that is not blank, and says whether there was one.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        while let Some(first) = self.skip(|byte| matches!(byte, b' ' | b'\r' | b'\n'))? {
            record.text.clear();
            record.ends.clear();
            record.line = self.lines.ended + 1;
            while !self.read_cell(record)? {
                // The parser takes a quote after padding for text.
                self.skip(|byte| byte == b' ')?;
            }
            // A lone "" is how a table of one column writes a missing cell.
            if record.extent() > 0 || first == b'"' && record.ends.len() == 1 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Passes over some bytes, and gives the one after them.
    #[inline]
    fn skip(&mut self, is_skipped: impl Fn(u8) -> bool) -> Result<Option<u8>> {
        loop {
            let input = self.text.fill_buf().map_err(|cause| self.lines.blame(cause))?;
            let len = input.iter().take_while(|&&byte| is_skipped(byte)).count();
            if len == 0 {
                return Ok(input.first().copied());
            }
            self.lines.pass(&input[..len]);
            self.text.consume(len);
        }
    }

    /// Adds a cell to the row, and says whether it was the last.
    fn read_cell(&mut self, record: &mut Record) -> Result<bool> {
        let (line, mut len) = (record.line, 0);
        let is_last = loop {
            let input = self.text.fill_buf().map_err(|cause| self.lines.blame(cause))?;
            // At the end the parser would close an open quote in silence, which a line break does not.
            let at_end = input.is_empty();
            let (result, read, written) =
                self.parser.read_field(if at_end { b"\n" } else { input }, &mut self.cell[len..]);
            len += written;
            if !at_end {
                self.lines.pass(&input[..read]);
                self.text.consume(read);
            }
            ensure!(len <= MAX_CELL_BYTES, File, "line {line}: a cell is past the limit of {MAX_CELL_BYTES} bytes");
            match result {
                ReadFieldResult::Field { record_end } => break record_end,
                ReadFieldResult::OutputFull => self.cell.resize(2 * self.cell.len(), 0),
                _ => {
                    ensure!(!at_end, File, "line {line}: a quote is never closed");
                }
            }
        };
        record.text.push_str(str::from_utf8(&self.cell[..len]).map_err(|cause| error!(File, "line {line}: {cause}"))?);
        record.ends.push(record.text.len());
        // One more cell than the limit leaves room for a trailing separator.
        ensure!(record.ends.len() <= MAX_COLUMNS + 1, File, "line {line} is past the limit of {MAX_COLUMNS} columns");
        ensure!(record.text.len() <= MAX_ROW_BYTES, File, "line {line} is past the limit of {MAX_ROW_BYTES} bytes");
        Ok(is_last)
    }
}
