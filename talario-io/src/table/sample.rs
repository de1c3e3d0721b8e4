//! The first rows of a file, and the delimiter that splits them best.

use std::path::Path;

use talario_core::{ErrorKind, Result, ensure};
use talario_data::is_number;

use super::TableOptions;
use super::blocks::{Block, Blocks};
use super::rows::Rows;
use super::text::Text;

/// Later ones win ties, since a comma is the likeliest to be a part of a cell.
const DELIMITERS: [u8; 4] = *b",|;\t";

const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 1 << 20;

/// However long they are, this many rows are needed to tell a title, a header and data apart.
const LEAST_ROWS: usize = 4;

/// Whether this many rows, with this much text, are a sample.
pub(super) fn is_enough(rows: usize, bytes: usize) -> bool {
    rows >= SAMPLE_ROWS || bytes > SAMPLE_BYTES && rows >= LEAST_ROWS
}

/// A row of the sample.
pub(super) struct Record {
    pub cells: Vec<String>,
    /// Its first line, and the one after its last.
    pub lines: std::ops::Range<u64>,
    /// Whether it is split only at commas that have a space after them, as a sentence would be.
    pub is_prose: bool,
    /// Whether it has a number in quotes that it did not need.
    pub has_quoted_number: bool,
}

impl Record {
    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(String::as_str)
    }

    /// How many cells it has before the empty ones at its end.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// The cells of one column.
pub(super) fn column(rows: &[Record], at: usize) -> impl Iterator<Item = &str> + Clone {
    rows.iter().filter_map(move |row| row.cells.get(at)).map(String::as_str)
}

pub(super) struct Sample {
    pub delimiter: u8,
    pub rows: Vec<Record>,
    /// The error that ended the sample early. It may only mean that the delimiter is wrong.
    pub fault: Result<()>,
}

impl Sample {
    /// `start` is the start of the file's text.
    pub fn best(path: &Path, options: &TableOptions, start: &[u8]) -> Result<Self> {
        let announced = announced_delimiter(start);
        let sample = |delimiter| {
            ensure!(is_delimiter(delimiter), Argument, "'{}' cannot be the delimiter", delimiter.escape_ascii());
            let first = 1 + u64::from(announced.is_some());
            let (blocks, mut rows) = (Blocks::new(Text::open(path, options)?, Some(delimiter), first, 0)?, Vec::new());
            match read(blocks, delimiter, &mut rows) {
                Err(error) if error.kind() != ErrorKind::File => Err(error),
                fault => Ok(Self { delimiter, rows, fault }),
            }
        };
        if let Some(delimiter) = options.delimiter.or(announced) {
            return sample(delimiter);
        }
        let mut best = sample(DELIMITERS[0])?;
        for &delimiter in &DELIMITERS[1..] {
            // A very long title or cell can hide the delimiter from the start of the file.
            let may_be_hidden = best.fault.is_ok() && memchr::memchr_iter(b'\n', start).count() < LEAST_ROWS;
            if start.contains(&delimiter) || may_be_hidden {
                let other = sample(delimiter)?;
                best = if other.score() >= best.score().max((0, true)) { other } else { best };
            }
        }
        if best.has_spaced_numbers() { sample(b' ') } else { Ok(best) }
    }

    /// How many rows agree on a width above 1, and then whether the first row is split.
    fn score(&self) -> (usize, bool) {
        let (agreeing, width) = usual_width(&self.rows);
        // A title that has the usual width by chance does not count if the header below it is not split at all.
        let is_chance =
            matches!(&self.rows[..], [title, header, ..] if title.cells.len() == width && header.cells.len() == 1);
        let agreeing = agreeing - usize::from(is_chance && agreeing > 2);
        (if width > 1 { agreeing } else { 0 }, self.rows.first().is_some_and(|row| row.cells.len() > 1))
    }

    /// Whether each row is one cell of numbers with spaces between them, as NumPy's `savetxt` writes.
    fn has_spaced_numbers(&self) -> bool {
        let [first, data @ ..] = &self.rows[..] else { return false };
        let width = first.cells[0].split_whitespace().count();
        let is_spaced = |row: &Record| match &row.cells[..] {
            [cell] => {
                let words = cell.split_whitespace();
                // Groups of digits may be a telephone number, but not with a decimal point.
                !is_number(cell) && cell.contains('.') && words.clone().count() == width && { words }.all(is_number)
            }
            _ => false,
        };
        first.cells.len() == 1 && !data.is_empty() && data.iter().all(is_spaced)
    }
}

fn read(mut blocks: Blocks, delimiter: u8, records: &mut Vec<Record>) -> Result<()> {
    let (mut block, mut bytes) = (Block::default(), 0);
    while blocks.read(&mut block)? {
        let mut rows = Rows::new(&block, delimiter, None)?;
        while rows.next_row()? {
            let (mut cells, mut spaces, mut is_quoted, mut has_quoted_number) = (Vec::new(), 0, rows.is_at('"'), false);
            while let Some(cell) = rows.cell()? {
                blocks.limits.check(cell.len())?;
                bytes += cell.len() + 1;
                has_quoted_number |= is_quoted && !cell.contains([',', ' ']) && is_number(cell);
                cells.push(cell.to_owned());
                spaces += usize::from(rows.is_at(' '));
                is_quoted = rows.is_at('"');
            }
            let is_prose = delimiter == b',' && spaces + 1 >= cells.len();
            records.push(Record { cells, lines: rows.row.line..rows.line, is_prose, has_quoted_number });
            if is_enough(records.len(), bytes) {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Excel takes the delimiter from a first line such as `sep=;`.
fn announced_delimiter(start: &[u8]) -> Option<u8> {
    match *start.strip_prefix(b"\"").unwrap_or(start) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, next, ..] if is_delimiter(delimiter) => {
            (next == delimiter || b"\n\" ".contains(&next)).then_some(delimiter)
        }
        _ => None,
    }
}

fn is_delimiter(byte: u8) -> bool {
    byte.is_ascii() && !b"\"\r\n".contains(&byte)
}

/// How many rows have the most common width, and that width. Leading rows of one cell are left out, as titles.
pub(super) fn usual_width(rows: &[Record]) -> (usize, usize) {
    let titles = rows.iter().take_while(|row| row.cells.len() == 1).count();
    let widths = rows[if titles + 2 <= rows.len() { titles } else { 0 }..].iter().map(|row| row.cells.len());
    widths.clone().map(|width| (widths.clone().filter(|&other| other == width).count(), width)).max().unwrap_or((0, 0))
}
