//! Splitting a block of delimited text into rows and cells.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use encoding_rs::UTF_8;
use memchr::{memchr, memchr_iter, memchr2};
use talario_core::{Result, bail, ensure, error};
use talario_data::{MAX_CELL_BYTES, MAX_COLUMNS};

use super::blocks::{Block, MAX_ROW_BYTES, is_padding};
use super::plain::{self, Form, Number};

/// A cursor over the rows of a block. Every block ends in a line break, so a search for one always succeeds.
pub(super) struct Rows<'a> {
    text: &'a str,
    /// The same text, with points for its decimal marks.
    pointed: Cow<'a, [u8]>,
    delimiter: u8,
    /// Built only when a quote is met, since building it costs as much as parsing a thousand numbers.
    parser: Option<Reader>,
    unquoted: Vec<u8>,
    /// Where the next cell starts.
    pub at: usize,
    /// The line that `at` is on.
    pub line: u64,
    pub row: Row,
}

/// The row that is being read.
#[derive(Default)]
pub(super) struct Row {
    pub line: u64,
    start: usize,
    cells: usize,
    is_ended: bool,
}

impl<'a> Rows<'a> {
    /// Plain numbers have the `decimal` mark, or else a point.
    pub fn new(block: &'a Block, delimiter: u8, decimal: Option<char>) -> Result<Self> {
        // This validates with SIMD, and the standard library does not.
        let Some(Cow::Borrowed(text)) = UTF_8.decode_without_bom_handling_and_without_replacement(&block.bytes) else {
            bail!(File, "the text from line {} on is not valid UTF-8", block.line);
        };
        Ok(Self {
            text,
            pointed: plain::pointed(&block.bytes, decimal),
            delimiter,
            parser: None,
            unquoted: vec![0; 256],
            at: 0,
            line: block.line,
            row: Row::default(),
        })
    }

    /// Starts the next row that is not blank, and says whether there is one.
    #[inline]
    pub fn next_row(&mut self) -> Result<bool> {
        loop {
            self.row = Row { line: self.line, start: self.at, cells: 0, is_ended: false };
            match self.text.as_bytes().get(self.at) {
                None => return Ok(false),
                Some(b'\n') => self.pass_end(self.at)?,
                Some(&first) if first > b'"' && first != self.delimiter => return Ok(true),
                Some(_) if self.is_blank() => self.skip_line()?,
                Some(_) => return Ok(true),
            }
        }
    }

    /// Whether the next cell starts with this character.
    pub fn is_at(&self, first: char) -> bool {
        self.text[self.at..].starts_with(first)
    }

    /// The rest of the line.
    fn peek_line(&self) -> &'a str {
        let rest = &self.text[self.at..];
        &rest[..memchr(b'\n', rest.as_bytes()).unwrap_or(0)]
    }

    pub fn skip_line(&mut self) -> Result<()> {
        self.pass_end(self.at + self.peek_line().len())
    }

    fn is_blank(&self) -> bool {
        let line = self.peek_line();
        let is_empty = |cell: &[u8]| matches!(cell.trim_ascii(), b"" | b"\"\"");
        // A lone "" is how a table of one column writes a missing cell.
        line.trim_ascii() != "\"\"" && line.as_bytes().split(|&byte| byte == self.delimiter).all(is_empty)
    }

    /// The cell that was taken last, with any padding and quotes, given where it started.
    #[inline(always)]
    pub fn last_cell(&self, start: usize) -> &'a [u8] {
        &self.text.as_bytes()[start..self.at - 1]
    }

    /// Takes the next cell if it is a plain number, which may be padded or quoted.
    #[inline(always)]
    pub fn number(&mut self, form: Form) -> Option<Number> {
        if self.row.is_ended {
            return None;
        }
        // Most cells are bare, and not the last.
        if let Some((number, len)) = plain::number(&self.pointed[self.at..], form) {
            if self.text.as_bytes()[self.at + len] == self.delimiter {
                (self.at, self.row.cells) = (self.at + len + 1, self.row.cells + 1);
                return Some(number);
            }
            return self.pass_padding(self.at + len).map(|()| number);
        }
        let number = self.wrapped_number(form)?;
        // A copy, so that the results above stay in registers.
        Some(Number { ..number })
    }

    #[inline(never)]
    fn wrapped_number(&mut self, form: Form) -> Option<Number> {
        let bytes = self.text.as_bytes();
        let start = self.unpadded(self.at);
        let is_quoted = bytes[start] == b'"';
        let start = start + usize::from(is_quoted);
        let (number, len) = plain::number(&self.pointed[start..], form)?;
        let is_closed = !is_quoted || bytes[start + len] == b'"';
        is_closed.then(|| self.pass_padding(start + len + usize::from(is_quoted)))?.map(|()| number)
    }

    /// Ends the cell, if it has nothing but padding from `end` on.
    fn pass_padding(&mut self, mut end: usize) -> Option<()> {
        let bytes = self.text.as_bytes();
        while bytes[end] != self.delimiter && bytes[end] != b'\n' {
            end += is_padding(bytes[end], self.delimiter).then_some(1)?;
        }
        self.pass_end(end).ok()
    }

    /// Takes the next cell, without its padding, unless the row has ended.
    #[inline]
    pub fn cell(&mut self) -> Result<Option<&str>> {
        if self.row.is_ended {
            return Ok(None);
        }
        let (start, line) = (self.unpadded(self.at), self.row.line);
        // One more cell than the limit leaves room for a trailing separator.
        ensure!(self.row.cells <= MAX_COLUMNS, File, "line {line} is past the limit of {MAX_COLUMNS} columns");
        let rest = &self.text[start..];
        if rest.starts_with('"') {
            return self.quoted(start).map(Some);
        }
        let len = memchr2(self.delimiter, b'\n', rest.as_bytes()).unwrap_or(0);
        ensure!(len <= MAX_CELL_BYTES, File, "line {line}: a cell is past the limit of {MAX_CELL_BYTES} bytes");
        self.pass_end(start + len)?;
        Ok(Some(rest[..len].trim()))
    }

    fn quoted(&mut self, start: usize) -> Result<&str> {
        let (mut end, mut len, line) = (start, 0, self.line);
        let parser = self.parser.get_or_insert_with(|| ReaderBuilder::new().delimiter(self.delimiter).build());
        loop {
            let input = &self.text.as_bytes()[end..];
            ensure!(!input.is_empty(), File, "line {line}: a quote is never closed");
            let (result, read, written) = parser.read_field(input, &mut self.unquoted[len..]);
            (end, len) = (end + read, len + written);
            if len > MAX_CELL_BYTES {
                bail!(File, "line {line}: a cell is past the limit of {MAX_CELL_BYTES} bytes, or its quote is open");
            }
            match result {
                ReadFieldResult::Field { .. } => break,
                _ => self.unquoted.resize((2 * len).clamp(self.unquoted.len(), MAX_CELL_BYTES + 1), 0),
            }
        }
        let spelled = &self.text[start..end - 1];
        let count = |byte, bytes| memchr_iter(byte, bytes).count();
        let (breaks, quotes) = (count(b'\n', spelled.as_bytes()), count(b'"', &self.unquoted[..len]));
        self.line += breaks as u64;
        self.pass_end(end - 1)?;
        if spelled.len() == len + quotes + 2 && spelled.trim_end().ends_with('"') {
            let cell = str::from_utf8(&self.unquoted[..len]).map_err(|cause| error!(File, "line {line}: {cause}"))?;
            return Ok(cell.trim());
        }
        // Quotes that do not enclose the whole cell are part of its text. If they span lines, they have swallowed rows.
        ensure!(breaks == 0, File, "line {line}: a quote is not closed at the end of its cell");
        Ok(spelled.trim())
    }

    /// Takes what is left of a row, which must have had `width` cells, and after them only empty ones.
    #[inline]
    pub fn end_row(&mut self, width: usize) -> Result<()> {
        let mut is_ragged = self.row.cells < width;
        while let Some(cell) = self.cell()? {
            is_ragged |= !cell.is_empty();
        }
        let Row { line, cells, .. } = self.row;
        ensure!(
            !is_ragged,
            File,
            "line {line} has {cells} {}, and not {width}; correct its quotes or cells, or pass delimiter: if it is not '{}'",
            if cells == 1 { "cell" } else { "cells" },
            self.delimiter.escape_ascii()
        );
        Ok(())
    }

    #[inline]
    fn unpadded(&self, mut at: usize) -> usize {
        while is_padding(self.text.as_bytes()[at], self.delimiter) {
            at += 1;
        }
        at
    }

    /// Moves past the delimiter or the line break at `end`.
    #[inline]
    fn pass_end(&mut self, end: usize) -> Result<()> {
        if self.text.as_bytes()[end] == b'\n' {
            let Row { line, start, .. } = self.row;
            ensure!(end - start <= MAX_ROW_BYTES, File, "line {line} is past the limit of {MAX_ROW_BYTES} bytes");
            (self.line, self.row.is_ended) = (self.line + 1, true);
        }
        (self.at, self.row.cells) = (end + 1, self.row.cells + 1);
        Ok(())
    }
}
