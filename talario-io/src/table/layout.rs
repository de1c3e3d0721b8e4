//! What the start of a delimited file says about the rest.

use std::path::Path;

use talario_core::{Result, bail};
use talario_data::{ColumnType, decimal_mark, is_number};

use super::blocks::Blocks;
use super::header::{self, Header, distinct_names};
use super::sample::{Record, Sample, column};
use super::text::Text;
use super::{TableOptions, formulas};

pub(super) struct Layout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// The decimal mark that the first rows prove.
    pub decimal: Option<char>,
    /// The first rows of data.
    sample: Vec<Record>,
    /// The line after any `sep=` line, titles and header.
    first_line: u64,
}

impl Layout {
    pub fn sniff(path: &Path, options: &TableOptions, start: &[u8]) -> Result<Self> {
        let Sample { delimiter, mut rows, fault } = Sample::best(path, options, start)?;
        let titles = if options.header == Some(false) { 0 } else { header::count_titles(&rows) };
        let [first, below @ ..] = &rows[titles..] else {
            fault?;
            bail!(File, "it is empty");
        };
        let header = Header::find(&rows, titles, options).or_else(|doubt| fault.and(Err(doubt)))?;
        let given = header.names[..width(first, below)].iter().map(String::as_str);
        let is_guarded = formulas::are_guarded(given.clone());
        let names = distinct_names(&Vec::from_iter(
            given.map(|name| if is_guarded { formulas::without_guard(name) } else { name }),
        ));
        let first_line = if header.rows > titles { rows[header.rows - 1].lines.end } else { first.lines.start };
        let sample = rows.split_off(header.rows);
        let decimal = proven_mark(&sample, &names, options);
        Ok(Self { delimiter, names, decimal, sample, first_line })
    }

    /// The first cells of a column.
    pub fn sampled(&self, at: usize) -> impl Iterator<Item = &str> {
        column(&self.sample, at)
    }

    /// The rows of data.
    pub fn blocks(&self, path: &Path, options: &TableOptions) -> Result<Blocks> {
        Blocks::new(Text::open(path, options)?, Some(self.delimiter), self.first_line, self.names.len())
    }
}

/// Empty cells at the end of the first row are columns only if all rows have them, and some row fills them.
fn width(first: &Record, below: &[Record]) -> usize {
    let are_alike = below.iter().all(|row| row.cells.len() == first.cells.len());
    below.iter().filter(|_| are_alike).chain([first]).map(Record::extent).fold(1, usize::max)
}

fn proven_mark(rows: &[Record], names: &[String], options: &TableOptions) -> Option<char> {
    let types = options.types_of(names);
    let values = |at| column(rows, at).filter(|cell| !options.is_missing(cell));
    let is_numeric = |&at: &usize| {
        matches!(types[at], None | Some(ColumnType::Float | ColumnType::Int)) && values(at).all(is_number)
    };
    let mut marks = (0..types.len()).filter(is_numeric).flat_map(values).filter_map(decimal_mark);
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}
