//! Finding the table among the cells of a sheet, by the rules that find it in delimited text.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use calamine::Dimensions;
use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};
use talario_data::{Cell, Collected, ColumnType, DataFrame, MAX_CELL_BYTES, MAX_COLUMNS, RawColumn, is_number};

use super::damaged;
use super::merges::Merges;
use super::value::Value;
use crate::table::guard::Expansion;
use crate::table::header::{self, Header, distinct_names};
use crate::table::lines::Lines;
use crate::table::sample::{self, Record};
use crate::table::{TableOptions, totals};

/// A row that has some value. Rows and columns count from 0.
struct Row {
    number: u32,
    cells: Vec<(u32, Value)>,
}

#[derive(Default)]
struct SheetColumn {
    name: String,
    cells: RawColumn,
    /// Its first error that does not stand for a missing cell, and the row of that.
    error: Option<(u32, String)>,
}

/// Takes the cells of a sheet, row by row.
pub(super) struct Grid<'a> {
    options: &'a TableOptions,
    expansion: &'a Expansion,
    limits: Limits,
    /// The rows that are not in the columns yet. The first ones wait until they have shown the header.
    waiting: Vec<Row>,
    is_header_known: bool,
    text_bytes: usize,
    /// Those that have a name or a value, by their place in the sheet.
    columns: BTreeMap<u32, SheetColumn>,
    merges: Merges,
    lines: Lines,
    /// The number of the last row that is surely data.
    table_end: Option<u32>,
    /// The first of the lone texts that have followed an empty row, with nothing else after them.
    note: Option<(u32, u32)>,
}

impl<'a> Grid<'a> {
    pub fn new(options: &'a TableOptions, expansion: &'a Expansion) -> Self {
        let (waiting, columns, merges, lines) = Default::default();
        Self {
            options,
            expansion,
            limits: Limits::current(),
            waiting,
            is_header_known: false,
            text_bytes: 0,
            columns,
            merges,
            lines,
            table_end: None,
            note: None,
        }
    }

    /// Takes the sheet's merged ranges, before its cells.
    pub fn merge(&mut self, ranges: &[Dimensions]) -> Result<()> {
        self.merges = Merges::new(ranges, self.limits)?;
        Ok(())
    }

    pub fn push(&mut self, (row, column): (u32, u32), value: Option<Value>) -> Result<()> {
        let Some(value) = value else { return self.limits.check(0) };
        let len = if let Cell::Text(text) = value.cell() { text.len() } else { 0 };
        ensure!(
            len <= MAX_CELL_BYTES,
            File,
            "{} is past the limit of {MAX_CELL_BYTES} bytes",
            cell_name((row, column))
        );
        ensure!((column as usize) < MAX_COLUMNS, File, "its columns are past the limit of {MAX_COLUMNS}");
        // Any number of cells may share one text.
        self.expansion.add(len as u64)?;
        self.text_bytes += len;
        match self.waiting.last_mut() {
            Some(last) if last.number == row => return self.limits.push(&mut last.cells, (column, value)),
            Some(last) if last.number > row => return Err(damaged(format_args!("row {} is out of order", row + 1))),
            _ => {}
        }
        if self.is_header_known || sample::is_enough(self.waiting.len(), self.text_bytes) {
            self.flush()?;
        }
        self.waiting.push(Row { number: row, cells: vec![(column, value)] });
        Ok(())
    }

    pub fn finish(mut self) -> Result<DataFrame> {
        self.flush()?;
        let Self { options, limits, columns, lines, note, .. } = self;
        let names = distinct_names(&Vec::from_iter(columns.values().map(|column| column.name.as_str())));
        if let Some(place) = note {
            let name = &names[columns.range(..place.1).count()];
            ensure!(
                names.len() == 1 || options.types.iter().any(|(declared, _)| declared == name),
                File,
                "{} may be a note below the table; remove it, or keep it as a row with types: ['{name}' => 'string']",
                cell_name(place)
            );
        }
        let builder = options.builder().with_columns(&names)?;
        self.expansion.add((lines.rows() * names.len()) as u64)?;
        let mut collected = Vec::new();
        for ((at, mut column), kind) in columns.into_iter().zip(options.types_of(&names)) {
            if let Some((row, error)) =
                column.error.filter(|_| kind.map_or(!options.as_text, |kind| kind != ColumnType::Text))
            {
                let cell = cell_name((row, at));
                bail!(
                    File,
                    "{cell} has the error {error}; correct it, or pass missing: ['{error}'] if it stands for no value"
                );
            }
            column.cells.pad(lines.rows(), limits)?;
            collected.push(Collected::Cells(column.cells));
        }
        let place = |row| format!("row {}", lines.line(row));
        let frame = builder.build_typed(collected, options.threads, place)?;
        totals::check(&frame, options, place)?;
        Ok(frame)
    }

    fn flush(&mut self) -> Result<()> {
        let mut rows = std::mem::take(&mut self.waiting);
        let skipped = if std::mem::replace(&mut self.is_header_known, true) { 0 } else { self.read_header(&rows)? };
        rows.drain(..).skip(skipped).try_for_each(|row| self.add(row))?;
        self.waiting = rows;
        Ok(())
    }

    /// Names the columns, and says how many rows are above the data.
    fn read_header(&mut self, rows: &[Row]) -> Result<usize> {
        ensure!(!rows.is_empty(), File, "the sheet is empty");
        let places: BTreeSet<_> = rows.iter().flat_map(|row| &row.cells).map(|&(column, _)| column).collect();
        let positions: HashMap<_, _> = places.iter().copied().zip(0..).collect();
        let record = |row: &Row| {
            let (mut cells, line) = (vec![String::new(); places.len()], u64::from(row.number) + 1);
            row.cells.iter().for_each(|(column, value)| cells[positions[column]] = value.cell().to_string());
            Record { cells, lines: line..line + 1, is_prose: false, has_quoted_number: false }
        };
        self.limits.check(rows.len() * places.len() * size_of::<String>())?;
        let records = self.limits.collect(rows.iter().map(record))?;
        let titles = if self.options.header == Some(false) { 0 } else { count_titles(rows, &records) };
        let Header { names, rows: skipped } = Header::find(&records, titles, self.options)?;
        if skipped > titles {
            rows[titles]
                .cells
                .iter()
                .try_for_each(|(column, value)| expect_computed((rows[titles].number, *column), value))?;
        }
        let named = places.into_iter().zip(names).filter(|(_, name)| !name.is_empty());
        self.columns = named.map(|(place, name)| (place, SheetColumn { name, ..SheetColumn::default() })).collect();
        Ok(skipped)
    }

    fn add(&mut self, mut row: Row) -> Result<()> {
        let above = self.lines.rows();
        match (&row.cells[..], self.table_end) {
            ([(column, value)], Some(end)) if row.number > end + 1 && is_word(value) => {
                self.note.get_or_insert((row.number, *column));
            }
            _ => (self.table_end, self.note) = (Some(row.number), None),
        }
        self.fill_merged(&mut row)?;
        for (at, value) in row.cells {
            expect_computed((row.number, at), &value)?;
            let column = self.columns.entry(at).or_default();
            let Some(gap) = above.checked_sub(column.cells.count()) else {
                return Err(damaged(format_args!("it has {} twice", cell_name((row.number, at)))));
            };
            if gap > 0 {
                self.expansion.add(gap as u64)?;
                column.cells.pad(above, self.limits)?;
            }
            column.cells.push(value.cell(), self.limits)?;
            if let (Value::Error(error), None) = (value, &column.error) {
                column.error = (!self.options.is_missing(&error)).then_some((row.number, error));
            }
        }
        self.lines.push(u64::from(row.number) + 1);
        Ok(())
    }

    /// Gives a merged value to each column of the table that it covers. One that a merge only widens stays out.
    fn fill_merged(&mut self, row: &mut Row) -> Result<()> {
        let mut covered = BTreeMap::new();
        for (columns, value) in self.merges.enter(row.number, &row.cells) {
            let len = if let Cell::Text(text) = value.cell() { text.len() as u64 } else { 0 };
            for (&column, _) in self.columns.range(columns) {
                self.expansion.add(1 + len)?;
                self.limits.check(len as usize)?;
                covered.insert(column, value.clone());
            }
        }
        row.cells.iter().for_each(|(column, _)| drop(covered.remove(column)));
        row.cells.extend(covered);
        Ok(())
    }
}

fn is_word(value: &Value) -> bool {
    matches!(value.cell(), Cell::Text(text) if !is_number(text))
}

/// In a sheet no delimiter can be wrong, so rows of one cell above a row of several words are surely titles.
fn count_titles(rows: &[Row], records: &[Record]) -> usize {
    let single = rows.iter().take_while(|row| row.cells.len() == 1).count();
    let are_titles = match &rows[single..] {
        // pandas names the second column and leaves the first, its index, unnamed.
        [header, _, ..]
            if header.cells.len() == 2
                && rows[..single].last().is_some_and(|last| last.cells[0].0 == header.cells[1].0) =>
        {
            false
        }
        [header, _, ..] => header.cells.iter().all(|(_, value)| is_word(value)),
        _ => false,
    };
    header::count_titles(records).max(if are_titles { single } else { 0 })
}

fn expect_computed(place: (u32, u32), value: &Value) -> Result<()> {
    if matches!(value, Value::Uncomputed) { Err(uncomputed(place)) } else { Ok(()) }
}

pub(super) fn uncomputed(place: (u32, u32)) -> Error {
    error!(
        File,
        "{} has a formula without its result; open the workbook in a spreadsheet, and save it",
        cell_name(place)
    )
}

/// Such as `cell AB12`.
fn cell_name((row, column): (u32, u32)) -> String {
    let places = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters = Vec::from_iter(places.map(|rest| char::from(b'A' + (rest % 26) as u8)));
    format!("cell {}{}", String::from_iter(letters.iter().rev()), u64::from(row) + 1)
}
