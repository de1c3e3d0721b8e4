//! Making a table from rows.

use std::collections::HashMap;

use talario_core::limits::Limits;
use talario_core::{ErrorKind, MAX_ELEMENTS, Result, ensure};

use crate::parse::{Collected, Origin, RawColumn, Reader, Role};
use crate::{Cell, Column, ColumnType, Conventions, DataFrame, Field, MAX_COLUMNS, Values};

/// The most bytes in a cell.
pub const MAX_CELL_BYTES: usize = 16 << 20;

/// A key that a row lacks still takes memory, as a missing cell. So in a table of more cells than this, at least one
/// cell in [`MAX_SPARSITY`] must be given.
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
    infers: bool,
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
            infers: true,
            columns: Vec::new(),
            positions: HashMap::new(),
            rows: 0,
            cells_given: 0,
        }
    }

    /// Leaves the columns that are not in `types` as text, for a model to read.
    #[doc(hidden)]
    pub fn without_inference(self) -> Self {
        Self { infers: false, ..self }
    }

    /// Gives the types of more columns.
    #[doc(hidden)]
    pub fn with_types(mut self, types: impl IntoIterator<Item = (String, ColumnType)>) -> Self {
        self.types.extend(types);
        self
    }

    /// Adds a row. Its keys may come in any order, and it is missing in the columns that it has no key for.
    ///
    /// After an error, the builder may hold a part of the row.
    pub fn push_row<'a>(&mut self, cells: impl IntoIterator<Item = (&'a str, Cell<'a>)>) -> Result<()> {
        self.push_row_within(cells, Limits::current())
    }

    /// [`FrameBuilder::push_row`] for a worker thread, which is given the limits of the thread that started it.
    #[doc(hidden)]
    pub fn push_row_within<'a>(
        &mut self,
        cells: impl IntoIterator<Item = (&'a str, Cell<'a>)>,
        limits: Limits,
    ) -> Result<()> {
        let row = self.rows;
        self.rows += 1;
        for (usual, (name, cell)) in cells.into_iter().enumerate() {
            let position = match self.columns.get(usual) {
                Some((known, _)) if known == name => usual,
                _ => self.position(name)?,
            };
            let column = &mut self.columns[position].1;
            ensure!(column.count() <= row, Argument, "a row has the key '{name}' twice");
            column.pad(row, limits)?;
            self.push_cell(position, cell, limits)?;
        }
        self.check_sparsity()
    }

    /// Adds the rows of another.
    #[doc(hidden)]
    pub fn append(&mut self, more: Self, limits: Limits) -> Result<()> {
        let start = self.rows;
        let positions = more.columns.iter().map(|(name, _)| self.position(name)).collect::<Result<Vec<_>>>()?;
        (self.rows, self.cells_given) = (start + more.rows, self.cells_given + more.cells_given);
        self.check_sparsity()?;
        for (position, (_, cells)) in positions.into_iter().zip(&more.columns) {
            let column = &mut self.columns[position].1;
            column.pad(start, limits).and_then(|()| column.append(cells, limits))?;
        }
        Ok(())
    }

    /// The table. A cell that does not fit its column is an error, which has its row, counted from 1.
    pub fn finish(mut self) -> Result<DataFrame> {
        if self.rows == 0 {
            for name in self.named().map(str::to_owned).collect::<Vec<_>>() {
                self.position(&name)?;
            }
        }
        self.build(1, ErrorKind::Argument, |row| format!("row {}", row + 1))
    }

    /// The table of a model's columns, each read as the model says. A column that no row has is missing.
    #[doc(hidden)]
    pub fn conform(mut self, fields: &[Field<'_>]) -> Result<DataFrame> {
        let read = |field: &Field<'_>| {
            let position = self.position(field.name)?;
            let mut cells = std::mem::take(&mut self.columns[position].1);
            cells.pad(self.rows, Limits::current())?;
            Ok((field.name.to_owned(), field.read(&cells, None)?))
        };
        DataFrame::new(fields.iter().map(read).collect::<Result<Vec<_>>>()?)
    }

    /// The names of the columns so far.
    #[doc(hidden)]
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// Starts the columns of a file.
    #[doc(hidden)]
    pub fn with_columns(mut self, names: &[String]) -> Result<Self> {
        for name in names {
            ensure!(!self.positions.contains_key(name), File, "two columns are named '{name}'");
            self.add_column(name)?;
        }
        self.check_options()?;
        Ok(self)
    }

    /// Adds a cell to the end of a column.
    #[doc(hidden)]
    #[inline]
    pub fn push_cell(&mut self, position: usize, cell: Cell<'_>, limits: Limits) -> Result<()> {
        let (name, column) = &mut self.columns[position];
        let is_too_long = matches!(cell, Cell::Text(text) if text.len() > MAX_CELL_BYTES);
        ensure!(!is_too_long, Shape, "a cell of column '{name}' is past the limit of {MAX_CELL_BYTES} bytes");
        ensure!(column.count() < MAX_ELEMENTS, Shape, "the rows are past the limit of {MAX_ELEMENTS}");
        column.push(cell, limits)?;
        self.rows = self.rows.max(column.count());
        self.cells_given += 1;
        Ok(())
    }

    /// Like [`FrameBuilder::finish`], with errors of this kind that name a row by its `place`.
    #[doc(hidden)]
    pub fn build(mut self, threads: usize, kind: ErrorKind, place: impl Fn(usize) -> String) -> Result<DataFrame> {
        let pad = |(_, raw): &mut (String, RawColumn)| {
            raw.pad(self.rows, Limits::current()).map(|()| Collected::Cells(std::mem::take(raw)))
        };
        let columns = self.columns.iter_mut().map(pad).collect::<Result<_>>()?;
        self.infer(columns, Origin::Typed, threads, kind, place)
    }

    /// The table of a delimited file's columns. `decimal` is the mark that its first rows prove.
    #[doc(hidden)]
    pub fn build_delimited(
        self,
        columns: Vec<Collected>,
        delimiter: u8,
        decimal: Option<char>,
        threads: usize,
        place: impl Fn(usize) -> String,
    ) -> Result<DataFrame> {
        self.infer(columns, Origin::Delimited { delimiter, decimal }, threads, ErrorKind::File, place)
    }

    /// The table of the columns of a file whose cells have types.
    #[doc(hidden)]
    pub fn build_typed(
        self,
        columns: Vec<Collected>,
        threads: usize,
        place: impl Fn(usize) -> String,
    ) -> Result<DataFrame> {
        self.infer(columns, Origin::Typed, threads, ErrorKind::File, place)
    }

    fn infer(
        &self,
        columns: Vec<Collected>,
        origin: Origin,
        threads: usize,
        kind: ErrorKind,
        place: impl Fn(usize) -> String,
    ) -> Result<DataFrame> {
        let declared: HashMap<_, _> = self.types.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
        let role = |name: &str| match (declared.get(name), origin) {
            (Some(&kind), _) => Role::Declared(kind),
            _ if !self.infers => Role::Unparsed,
            _ if self.label.as_deref() != Some(name) => Role::Feature,
            (_, Origin::Delimited { .. }) => Role::DelimitedLabel,
            (_, Origin::Typed) => Role::TypedLabel,
        };
        let threads =
            if columns.iter().map(Collected::unread_cells).sum::<usize>() < PARALLEL_CELLS { 1 } else { threads };
        let names = self.names();
        let columns = names.clone().zip(columns).map(|(name, column)| (name, role(name), column)).collect();
        let columns = names.zip(self.check_options()?.read_all(columns, origin, threads)).map(|(name, column)| {
            column.map(|column| (name, column)).map_err(|error| error.into_error(kind, name, &place))
        });
        DataFrame::new(columns.collect::<Result<Vec<_>>>()?)
    }

    fn check_sparsity(&self) -> Result<()> {
        let (rows, columns) = (self.rows, self.columns.len());
        ensure!(
            rows.saturating_mul(columns) <= SPARSE_CELLS.max(self.cells_given.saturating_mul(MAX_SPARSITY)),
            Shape,
            "{rows} rows have {columns} distinct keys, and fill less than the limit of one cell in {MAX_SPARSITY}"
        );
        Ok(())
    }

    /// The position of a column, which is added if it is new.
    fn position(&mut self, name: &str) -> Result<usize> {
        self.positions.get(name).copied().map_or_else(|| self.add_column(name), Ok)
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
            // An empty table with these names gives the usual error, which lists the columns.
            let empty = Column::from(Values::new(ColumnType::Float));
            DataFrame::new(self.names().map(|name| (name, empty.clone())))?.column(unknown)?;
        }
        Reader::new(&self.conventions)
    }
}
