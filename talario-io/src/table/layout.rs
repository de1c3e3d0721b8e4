//! What the start of a delimited file says about the rest.

use std::path::Path;

use talario_core::{Result, bail};
use talario_data::{ColumnType, decimal_mark, is_missing, is_number};

use super::blocks::Blocks;
use super::sample::{Record, Sample, column};
use super::text::Text;
use super::{TableOptions, header};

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
        let inferred = || header::is_header(first, below, options.label.as_deref());
        let has_header = options.header.map_or_else(inferred, Ok).or_else(|doubt| fault.and(Err(doubt)))?;
        let name = |at: usize| match &first.cells[at] {
            name if has_header && !name.is_empty() => name.clone(),
            _ => at.to_string(),
        };
        let names: Vec<_> = (0..width(first, below)).map(name).collect();
        let first_line = if has_header { first.lines.end } else { first.lines.start };
        let sample = rows.split_off(titles + usize::from(has_header));
        let decimal = proven_mark(&sample, &options.types_of(&names));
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

fn proven_mark(rows: &[Record], types: &[Option<ColumnType>]) -> Option<char> {
    let is_numeric = |&at: &usize| {
        matches!(types[at], None | Some(ColumnType::Float | ColumnType::Int))
            && column(rows, at).all(|cell| is_missing(cell) || is_number(cell))
    };
    let mut marks = (0..types.len()).filter(is_numeric).flat_map(|at| column(rows, at)).filter_map(decimal_mark);
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}
