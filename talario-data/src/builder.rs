//! Making a table from rows.

use std::collections::{HashMap, TryReserveError};

use talario_core::{Error, ErrorKind, MAX_ELEMENTS, Result, ensure, error};

use crate::parse::{Fault, Habits, RawColumn, Reader, Role, map_on_threads};
use crate::{Cell, Column, ColumnType, Conventions, DataFrame, MAX_COLUMNS, Values};

/// The most bytes in a cell.
pub const MAX_CELL_BYTES: usize = 16 << 20;

/// Past this many cells, rows must give one in [`MAX_SPARSITY`], or a few megabytes of keys could ask for all memory.
const SPARSE_CELLS: usize = 1 << 24;
const MAX_SPARSITY: usize = 100;

/// Fewer cells than this are not worth a thread.
const PARALLEL_CELLS: usize = 1 << 12;

/// Collects rows, and infers the type of each column from all of its cells.
#[derive(Debug)]
pub struct FrameBuilder {
    types: Vec<(String, ColumnType)>,
    label: Option<String>,
    conventions: Conventions,
    /// Set if the cells are those of a delimited file.
    delimiter: Option<u8>,
    columns: Vec<(String, RawColumn)>,
    positions: HashMap<String, usize>,
    rows: usize,
    cells_given: usize,
}

impl FrameBuilder {
    /// No rows yet. Columns in `types` are not inferred, and the `label` column keeps its spelling.
    pub fn new(types: &[(String, ColumnType)], label: Option<&str>, conventions: Conventions) -> Self {
        Self {
            types: types.to_vec(),
            label: label.map(str::to_owned),
            conventions,
            delimiter: None,
            columns: Vec::new(),
            positions: HashMap::new(),
            rows: 0,
            cells_given: 0,
        }
    }

    /// Adds a row. Its keys may come in any order, and it is missing in the columns that it has no key for.
    ///
    /// After an error, the builder may hold a part of the row.
    pub fn push_row<'a>(&mut self, cells: impl IntoIterator<Item = (&'a str, Cell<'a>)>) -> Result<()> {
        let row = self.rows;
        self.rows += 1;
        for (usual, (name, cell)) in cells.into_iter().enumerate() {
            let position = match self.columns.get(usual) {
                Some((known, _)) if known == name => usual,
                _ => self.positions.get(name).copied().map_or_else(|| self.add_column(name), Ok)?,
            };
            let column = &mut self.columns[position].1;
            ensure!(column.count() <= row, Argument, "row {} has the key '{name}' twice", row + 1);
            column.pad(row).map_err(out_of_memory)?;
            self.push_cell(position, cell)?;
        }
        let (rows, columns) = (self.rows, self.columns.len());
        ensure!(
            rows.saturating_mul(columns) <= SPARSE_CELLS.max(self.cells_given.saturating_mul(MAX_SPARSITY)),
            Shape,
            "{rows} rows have {columns} distinct keys, and fill less than the limit of one cell in {MAX_SPARSITY}"
        );
        Ok(())
    }

    /// The table. A cell that does not fit its column is an error, which has its row, counted from 1.
    pub fn finish(mut self) -> Result<DataFrame> {
        if self.rows == 0 {
            for name in self.named().map(str::to_owned).collect::<Vec<_>>() {
                if !self.positions.contains_key(&name) {
                    self.add_column(&name)?;
                }
            }
        }
        self.build(1, ErrorKind::Argument, |row| format!("row {}", row + 1))
    }

    /// Starts the columns of a file, which has a delimiter if all of its cells are text.
    #[doc(hidden)]
    pub fn with_columns(mut self, names: &[String], delimiter: Option<u8>) -> Result<Self> {
        for name in names {
            ensure!(!self.positions.contains_key(name), File, "two columns are named '{name}'");
            self.add_column(name)?;
        }
        self.check_options()?;
        Ok(Self { delimiter, ..self })
    }

    /// Adds a cell to the end of a column.
    #[doc(hidden)]
    #[inline]
    pub fn push_cell(&mut self, position: usize, cell: Cell<'_>) -> Result<()> {
        let (name, column) = &mut self.columns[position];
        let is_too_long = matches!(cell, Cell::Text(text) if text.len() > MAX_CELL_BYTES);
        ensure!(!is_too_long, Shape, "a cell of column '{name}' is past the limit of {MAX_CELL_BYTES} bytes");
        ensure!(column.count() < MAX_ELEMENTS, Shape, "the rows are past the limit of {MAX_ELEMENTS}");
        column.push(cell).map_err(out_of_memory)?;
        self.rows = self.rows.max(column.count());
        self.cells_given += 1;
        Ok(())
    }

    /// Like [`FrameBuilder::finish`], with errors of this kind that name a row by its `place`.
    #[doc(hidden)]
    pub fn build(mut self, threads: usize, kind: ErrorKind, place: impl Fn(usize) -> String) -> Result<DataFrame> {
        let mut reader = self.check_options()?;
        reader.doubts_points = self.delimiter == Some(b';');
        reader.decimal = reader.decimal.or(self.delimiter.is_none().then_some(0));
        let mut columns = std::mem::take(&mut self.columns);
        columns.iter_mut().try_for_each(|(_, raw)| raw.pad(self.rows)).map_err(out_of_memory)?;

        let declared: HashMap<_, _> = self.types.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
        let role = |name: &str| match declared.get(name) {
            Some(&kind) => Role::Declared(kind),
            None if self.label.as_deref() != Some(name) => Role::Feature,
            None if self.delimiter.is_some() => Role::SpelledLabel,
            None => Role::TypedLabel,
        };
        let threads = if self.cells_given < PARALLEL_CELLS { 1 } else { threads };
        let parsed = map_on_threads(threads, columns, |(name, raw)| {
            let parsed = reader.read(&name, raw.cells(), role(&name));
            (name, parsed.map_err(|fault| (fault, raw)))
        });

        // A column that is ambiguous alone follows the others, if they agree.
        let habits = parsed.iter().filter_map(|(_, parsed)| parsed.as_ref().ok()).map(|(_, habits)| habits);
        reader.fallback = Habits {
            decimal: unanimous(habits.clone().filter_map(|habits| habits.decimal)),
            order: unanimous(habits.filter_map(|habits| habits.order)),
        };
        let settle = |(name, parsed): (String, std::result::Result<_, (Fault, RawColumn)>)| {
            let parsed = parsed.or_else(|(fault, raw)| {
                if fault.is_ambiguous() { reader.read(&name, raw.cells(), role(&name)) } else { Err(fault) }
            });
            let (values, _) = parsed.map_err(|fault| fault.into_error(kind, &name, &place))?;
            Ok((name, Column::from(values)))
        };
        DataFrame::new(parsed.into_iter().map(settle).collect::<Result<Vec<_>>>()?)
    }

    fn add_column(&mut self, name: &str) -> Result<usize> {
        let position = self.columns.len();
        ensure!(position < MAX_COLUMNS, Shape, "the columns are past the limit of {MAX_COLUMNS}");
        self.positions.insert(name.to_owned(), position);
        self.columns.push((name.to_owned(), RawColumn::default()));
        Ok(position)
    }

    /// The columns that the options name.
    fn named(&self) -> impl Iterator<Item = &str> {
        self.types.iter().map(|(name, _)| name.as_str()).chain(self.label.as_deref())
    }

    fn check_options(&self) -> Result<Reader> {
        if let Some(unknown) = self.named().find(|&name| !self.positions.contains_key(name)) {
            // A table's own error lists the columns that there are.
            let empty = Column::from(Values::new(ColumnType::Float));
            DataFrame::new(self.columns.iter().map(|(name, _)| (name.as_str(), empty.clone())))?.column(unknown)?;
        }
        Reader::new(&self.conventions)
    }
}

fn unanimous(mut votes: impl Iterator<Item = usize>) -> Option<usize> {
    votes.next().filter(|&first| votes.all(|vote| vote == first))
}

fn out_of_memory(_: TryReserveError) -> Error {
    error!(Memory, "out of memory on the host, for the cells of a table")
}
