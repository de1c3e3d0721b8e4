//! Finding the delimiter, the header and the first row of data from the start of a file.

use std::path::Path;

use talario_core::{Result, bail, ensure};
use talario_data::{decimal_mark, is_missing, is_number};

use super::TableOptions;
use super::records::{Record, Records};
use super::text::Text;

/// Later ones win ties, since a comma is the likeliest to be a part of a cell.
const DELIMITERS: [u8; 4] = *b",|;\t";

const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 4 << 20;

pub(super) struct Layout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// The decimal mark that a number near the start proves.
    pub decimal: Option<char>,
    /// The rows before the data: a `sep=` line, titles and the header.
    skipped: usize,
}

impl Layout {
    pub fn sniff(path: &Path, options: &TableOptions, start: &[u8]) -> Result<Self> {
        let announced = announced_delimiter(start);
        let sample = |delimiter| Sample::new(path, options, delimiter, announced.is_some());
        let Sample { delimiter, rows, fault } = match options.delimiter.or(announced) {
            Some(delimiter) => sample(delimiter)?,
            None => DELIMITERS[1..].iter().try_fold(sample(DELIMITERS[0])?, |best, &delimiter| {
                sample(delimiter).map(|other| if other.score() >= best.score().max((0, 1)) { other } else { best })
            })?,
        };
        let titles = if options.header == Some(false) { 0 } else { count_titles(&rows) };
        let Some(first) = rows.get(titles) else {
            fault?;
            bail!(File, "it is empty");
        };
        let has_header = options.header.unwrap_or_else(|| !is_all_numbers(first));
        let data = &rows[titles + usize::from(has_header)..];
        let names = if has_header {
            let name = |(at, name): (usize, &str)| if name.is_empty() { at.to_string() } else { name.to_owned() };
            first.cells().take(first.extent().max(1)).enumerate().map(name).collect()
        } else {
            let alike = data.iter().filter(|row| row.cells().len() == first.cells().len());
            (0..alike.map(Record::extent).fold(1, usize::max)).map(|at| at.to_string()).collect()
        };
        let decimal = data.iter().flat_map(Record::cells).find_map(decimal_mark);
        Ok(Self { delimiter, names, decimal, skipped: usize::from(announced.is_some()) + rows.len() - data.len() })
    }

    /// The rows of data.
    pub fn records(&self, path: &Path, options: &TableOptions) -> Result<Records> {
        let mut records = Records::new(Text::open(path, options)?, self.delimiter);
        (0..self.skipped).try_for_each(|_| records.read(&mut Record::default()).map(drop))?;
        Ok(records)
    }
}

/// Excel takes the delimiter from a first line such as `sep=;`.
fn announced_delimiter(start: &[u8]) -> Option<u8> {
    match *start.strip_prefix(b"\"").unwrap_or(start) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, next, ..] if is_delimiter(delimiter) => {
            (next == delimiter || b"\r\n\"".contains(&next)).then_some(delimiter)
        }
        _ => None,
    }
}

fn is_delimiter(byte: u8) -> bool {
    byte.is_ascii() && !b"\"\r\n".contains(&byte)
}

/// The first rows, as one delimiter splits them.
struct Sample {
    delimiter: u8,
    rows: Vec<Record>,
    /// What ended it early, which may be only that the delimiter is wrong.
    fault: Result<()>,
}

impl Sample {
    fn new(path: &Path, options: &TableOptions, delimiter: u8, skips_first: bool) -> Result<Self> {
        ensure!(is_delimiter(delimiter), Argument, "'{}' cannot be the delimiter", delimiter.escape_ascii());
        let mut records = Records::new(Text::open(path, options)?, delimiter);
        if skips_first {
            records.read(&mut Record::default())?;
        }
        let (mut rows, mut bytes) = (Vec::new(), 0);
        let fault = loop {
            let mut record = Record::default();
            match records.read(&mut record) {
                Ok(true) => bytes += record.bytes(),
                ended => break ended.map(drop),
            }
            rows.push(record);
            if rows.len() == SAMPLE_ROWS || bytes > SAMPLE_BYTES {
                break Ok(());
            }
        };
        Ok(Self { delimiter, rows, fault })
    }

    /// How many rows agree on a width above 1, and then whether the first row is split.
    fn score(&self) -> (usize, u8) {
        let (agreeing, width) = usual_width(&self.rows);
        let splits_first = self.rows.first().is_some_and(|row| row.cells().len() > 1);
        (if width > 1 { agreeing } else { 0 }, splits_first.into())
    }
}

/// How many rows have the most common width, and that width.
fn usual_width(rows: &[Record]) -> (usize, usize) {
    let widths = rows.iter().map(|row| row.cells().len());
    widths.clone().map(|width| (widths.clone().filter(|&other| other == width).count(), width)).max().unwrap_or((0, 0))
}

/// Titles are short rows above something that is clearly a header. Anything less clear is left to be a ragged row.
fn count_titles(rows: &[Record]) -> usize {
    let width = usual_width(rows).1.min(rows.iter().map(Record::extent).max().unwrap_or(0));
    let is_title = |row: &&Record| row.extent() < width && !is_all_numbers(row);
    let titles = rows.iter().take_while(is_title).count();
    let is_header = |row: &Record| {
        let mut numbers = row.cells().filter(|cell| is_number(cell));
        let is_year = |cell: &str| cell.len() == 4 && matches!(cell.parse(), Ok(1800..2200));
        row.extent() == width && !is_all_numbers(row) && numbers.all(is_year)
    };
    let [header, first, ..] = &rows[titles..] else { return 0 };
    // A longer title could be a header that lacks a name, unless the row under it has words above numbers.
    let stands_out = header.cells().zip(first.cells()).any(|(name, cell)| !is_missing(name) && is_number(cell));
    let are_short = rows[..titles].iter().all(|title| 2 * title.extent() <= width);
    if is_header(header) && (are_short || stands_out) { titles } else { 0 }
}

/// Missing cells count, except the first: a header often leaves the name of the index empty.
fn is_all_numbers(row: &Record) -> bool {
    row.cells().next().is_some_and(is_number) && row.cells().all(|cell| is_number(cell) || is_missing(cell))
}
