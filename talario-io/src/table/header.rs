//! Telling titles, the header and data apart.

use std::collections::{HashMap, HashSet};

use talario_core::{Result, bail, ensure};
use talario_data::{is_missing, is_number};

use super::TableOptions;
use super::sample::{Record, column, usual_width};

/// What stands above the data.
pub(super) struct Header {
    /// One for each cell of the first row after the titles. It is empty for a column that has no name.
    pub names: Vec<String>,
    /// How many rows are titles, the header, or its units.
    pub rows: usize,
}

impl Header {
    /// There must be a row after the titles.
    pub fn find(rows: &[Record], titles: usize, options: &TableOptions) -> Result<Self> {
        let (first, below) = (&rows[titles], &rows[titles + 1..]);
        if options.header.is_none() && has_gap(first) && below.len() > 1 && is_set_off(rows, titles + 1) {
            let could_be_names = numbers(&below[0]).next().is_none() && !recurs(&below[0], &below[1..]);
            ensure!(
                !could_be_names,
                File,
                "line {} may be a title or names; remove it, or pass header: true",
                first.lines.start
            );
        }
        if !options.header.map_or_else(|| is_header(first, below, options.label.as_deref()), Ok)? {
            return Ok(Self { names: vec![String::new(); first.cells.len()], rows: titles });
        }
        let upper = rows[..titles].last().filter(|upper| is_upper_row(upper, first));
        let name = |(at, own): (usize, &String)| {
            upper.filter(|_| own.is_empty()).map_or(own, |upper| &upper.cells[at]).clone()
        };
        let has_units = below.first().is_some_and(has_no_units);
        Ok(Self {
            names: first.cells.iter().enumerate().map(name).collect(),
            rows: titles + 1 + usize::from(has_units),
        })
    }
}

/// A column without a name is named by its position. A repeated name gets `_2`, `_3` and so on, unless that is taken.
pub(super) fn distinct_names(given: &[&str]) -> Vec<String> {
    let mut taken: HashSet<_> = given.iter().map(|&name| name.to_owned()).collect();
    let (mut seen, mut next_suffixes) = (HashSet::new(), HashMap::new());
    let distinct = |(at, &name): (usize, &&str)| {
        let stem = if name.is_empty() { at.to_string() } else { name.to_owned() };
        let is_free = if name.is_empty() { taken.insert(stem.clone()) } else { seen.insert(stem.clone()) };
        if is_free {
            return stem;
        }
        let suffixes = next_suffixes.entry(stem.clone()).or_insert(2..);
        suffixes.map(|suffix: usize| format!("{stem}_{suffix}")).find(|name| taken.insert(name.clone())).unwrap_or(stem)
    };
    given.iter().enumerate().map(distinct).collect()
}

/// Counts the title rows above a clear header. If the header is in doubt, there are none, and such rows fail as ragged.
pub(super) fn count_titles(rows: &[Record]) -> usize {
    let usual = usual_width(rows).1;
    let width = rows.iter().filter(|row| row.cells.len() == usual).map(Record::extent).max().unwrap_or(0);
    let count = |is_title: &dyn Fn(&Record) -> bool| {
        let count = rows.iter().take_while(|row| is_title(row) && !is_all_numbers(row)).count();
        Some(count).filter(|&count| are_titles(rows, count, width))
    };
    // A sentence may have as many commas as the table.
    let has_tight_rows = rows.last().is_some_and(|last| !last.is_prose);
    let with_prose = count(&|row| row.extent() != width || row.is_prose && has_tight_rows);
    // A title on the left may have a date on the far right.
    let with_gaps = count(&|row| row.extent() != width || has_gap(row))
        .filter(|&count| is_set_off(rows, count) && words_over_numbers(&rows[count], &rows[count + 1..]) > 0);
    count(&|row| row.extent() != width).or(with_prose).or(with_gaps).unwrap_or(0)
}

fn are_titles(rows: &[Record], count: usize, width: usize) -> bool {
    let (titles @ [_, ..], [header, below @ ..]) = rows.split_at(count) else { return false };
    if below.is_empty() {
        return false;
    }

    let is_named =
        numbers(header).all(|(_, cell)| is_year(cell)) && !is_all_numbers(header) || is_series(header, below);
    // Above two columns, one word may instead be the header of a single column whose cells contain the delimiter.
    let is_short = |title: &Record| 2 * title.extent() <= width && (width > 2 || title.cells[0].contains(' '));
    let is_clear = words_over_numbers(header, below) > 0
        || (is_set_off(rows, count) || titles.iter().all(is_short)) && !recurs(header, below);
    is_named && is_clear
}

fn has_gap(row: &Record) -> bool {
    row.cells().take(row.extent()).skip(1).any(str::is_empty)
}

/// Whether this row has an empty line above it, and none below.
fn is_set_off(rows: &[Record], at: usize) -> bool {
    rows[at - 1].lines.end < rows[at].lines.start && rows[at].lines.end == rows[at + 1].lines.start
}

/// Whether a title is really the upper row of a two-row header, which names the columns that the lower row leaves
/// empty.
fn is_upper_row(title: &Record, header: &Record) -> bool {
    title.cells.len() == header.cells.len() && title.lines.end == header.lines.start && words(title).count() > 1
}

/// Whether it is a blank row of units below the header: only dashes and empty cells.
fn has_no_units(row: &Record) -> bool {
    row.cells().any(str::is_empty) && row.cells().all(|cell| ["", "-"].contains(&cell))
}

/// Whether a row names the columns of the rows below it.
fn is_header(row: &Record, below: &[Record], label: Option<&str>) -> Result<bool> {
    let (count, words) = (numbers(row).count(), words_over_numbers(row, below));
    let has_label = label.is_some_and(|label| !is_number(label) && row.cells().any(|cell| cell == label));
    let has_only_integers = numbers(row).all(|(_, cell)| integer(cell).is_some());
    let is_quoted_alone = row.has_quoted_number && !below.is_empty() && !below.iter().any(|row| row.has_quoted_number);
    if words >= count || words > 0 && has_only_integers || has_label || is_quoted_alone || is_series(row, below) {
        return Ok(true);
    }
    let is_data = match is_all_numbers(row) {
        true => count < 3 || !counts_from(row, 0) || below.first().is_none_or(|next| counts_from(next, count as i64)),
        false => words == 0 && recurs(row, below),
    };
    if !is_data {
        bail!(File, "line {} may be names or data; pass header: true or header: false", row.lines.start);
    }
    Ok(false)
}

/// Whether the row's numbers are column names: rising years above other numbers, or 0, 1, 2 as pandas writes them.
fn is_series(row: &Record, below: &[Record]) -> bool {
    let (count, cells) = (numbers(row).count(), || numbers(row).map(|(_, cell)| cell));
    let are_years = cells().all(is_year) && cells().is_sorted_by(|a, b| a < b);
    let has_below = |test: fn(&str) -> bool| numbers(row).all(|(at, _)| column(below, at).any(test));
    if count > 1 && are_years {
        return has_below(|cell| !is_year(cell));
    }
    match is_all_numbers(row) {
        true => count > 2 && counts_from(row, 0) && has_below(|cell| is_number(cell) && integer(cell).is_none()),
        false if row.cells[0].is_empty() => counts_from(row, 0),
        false => count > 2 && (counts_from(row, 0) || counts_from(row, 1)),
    }
}

fn counts_from(row: &Record, first: i64) -> bool {
    numbers(row).zip(first..).all(|((_, cell), expected)| integer(cell) == Some(expected))
}

/// How many of its words are above columns that are mostly numbers.
fn words_over_numbers(row: &Record, below: &[Record]) -> usize {
    let is_numeric = |at| {
        let cells = column(below, at).filter(|cell| !is_missing(cell));
        2 * cells.clone().filter(|cell| is_number(cell)).count() > cells.count()
    };
    words(row).filter(|&(at, _)| is_numeric(at)).count()
}

/// Whether one of its words comes again in its column, as a category does.
fn recurs(row: &Record, below: &[Record]) -> bool {
    words(row).any(|(at, word)| column(below, at).any(|cell| cell == word))
}

/// Missing cells count as numbers. An empty first cell does not, since a header often leaves the index unnamed.
fn is_all_numbers(row: &Record) -> bool {
    !row.cells[0].is_empty() && numbers(row).next().is_some() && words(row).next().is_none()
}

fn numbers(row: &Record) -> impl Iterator<Item = (usize, &str)> {
    row.cells().enumerate().filter(|(_, cell)| is_number(cell))
}

fn words(row: &Record) -> impl Iterator<Item = (usize, &str)> {
    row.cells().enumerate().filter(|(_, cell)| !is_missing(cell) && !is_number(cell))
}

fn integer(cell: &str) -> Option<i64> {
    cell.parse().ok()
}

fn is_year(cell: &str) -> bool {
    cell.len() == 4 && matches!(integer(cell), Some(1800..2200))
}
