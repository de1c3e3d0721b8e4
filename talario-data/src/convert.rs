//! Changing the cells of columns: casts, fills, and joining tables end to end.

use talario_core::limits::Limits;
use talario_core::{MAX_ELEMENTS, Result, bail, ensure, error};

use crate::{Cell, Column, ColumnType, Conventions, DataFrame, Format, Provenance, Values, parse_column};

/// A float holds every integer up to this.
const EXACT_INTEGERS: u64 = 1 << f64::MANTISSA_DIGITS;

/// The same value in another type that is not text, if it has one.
fn converted(cell: Cell<'_>, to: ColumnType) -> Option<Cell<'_>> {
    match (cell, to) {
        _ if cell.kind().is_none_or(|kind| kind == to) => Some(cell),
        (Cell::Int(value), ColumnType::Float) if value.unsigned_abs() > EXACT_INTEGERS => {
            (value as f64 as i128 == value.into()).then_some(Cell::Float(value as f64))
        }
        (_, ColumnType::Float) => cell.number().map(Cell::Float),
        (_, ColumnType::Int) => cell
            .number()
            .filter(|number| number.fract() == 0.0 && number.abs() < -(i64::MIN as f64))
            .map(|number| Cell::Int(number as i64)),
        (_, ColumnType::Bool) => {
            cell.number().filter(|number| [0.0, 1.0].contains(number)).map(|number| Cell::Bool(number == 1.0))
        }
        _ => None,
    }
}

impl Values {
    fn extend<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        let (limits, cells) = (Limits::current(), cells.into_iter());
        self.reserve(cells.size_hint().0, limits)?;
        for cell in cells {
            self.reserve(1, limits)?;
            ensure!(self.push(cell), Argument, "a column of type {} cannot hold '{cell}'", self.kind());
        }
        Ok(())
    }
}

impl Column {
    /// A column of these cells, each of which is missing or of this type.
    pub fn of<'a>(kind: ColumnType, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<Self> {
        let mut values = Values::new(kind);
        values.extend(cells)?;
        Ok(values.into())
    }

    pub(crate) fn cast(&self, name: &str, to: ColumnType, conventions: &Conventions) -> Result<Self> {
        match self.kind() {
            kind if kind == to => return Ok(self.clone()),
            ColumnType::Text => return parse_column(name, self, to, conventions),
            _ => {}
        }
        let (mut values, limits) = (Values::new(to), Limits::current());
        values.reserve(self.count(), limits)?;
        for (row, cell) in (1..).zip(self.cells()) {
            limits.check(0)?;
            let is_added = match cell.kind() {
                Some(_) if to == ColumnType::Text => values.push(Cell::Text(&cell.to_string())),
                _ => converted(cell, to).is_some_and(|cell| values.push(cell)),
            };
            ensure!(is_added, Argument, "in row {row} of column '{name}', {cell} has no exact value of type {to}");
        }
        if self.kind() != ColumnType::Bool && to != ColumnType::Text {
            return Ok(Self::new(values, self.provenance().take(self.stored().1)?));
        }
        // `yes` has become 1 or `true`. The first type is recorded, so that a model reads a later `yes` in the same two
        // steps.
        let is_from_text = self.provenance().spelling.is_some();
        let cast_from = self.format().cast_from.or(is_from_text.then_some(self.kind()));
        Ok(Self::new(values, Provenance::new(Format { cast_from, ..self.format().clone() }, None)))
    }

    /// With a value of its type in each missing cell.
    fn filled(&self, value: Cell<'_>) -> Result<Self> {
        let mut values = Values::new(self.kind());
        values.extend(self.cells().map(|cell| if cell == Cell::Missing { value } else { cell }))?;
        let kept = self.stored().1.zip(self.cells()).map(|(row, cell)| (cell != Cell::Missing).then_some(row));
        Ok(Self::new(values, self.provenance().refilled(kept)?))
    }

    pub(crate) fn concat(name: &str, parts: &[&Self]) -> Result<Self> {
        let kind = common_type(name, parts)?;
        let mut values = Values::new(kind);
        values.reserve(parts.iter().map(|part| part.count()).sum(), Limits::current())?;
        for part in parts {
            values.extend(part.cast(name, kind, &Conventions::default())?.cells())?;
        }
        let provenances: Vec<_> = parts.iter().map(|part| (part.provenance(), part.stored().1)).collect();
        Ok(Self::new(values, Provenance::concat(name, &provenances)?))
    }

    pub(crate) fn is_all_missing(&self) -> bool {
        self.cells().all(|cell| cell == Cell::Missing)
    }
}

/// The type that holds the cells of all these columns. Those without any values do not count.
pub(crate) fn common_type(name: &str, columns: &[&Column]) -> Result<ColumnType> {
    let mut kinds = columns.iter().filter(|column| !column.is_all_missing()).map(|column| column.kind());
    let first = kinds.next().unwrap_or(columns[0].kind());
    kinds.try_fold(first, |common, kind| match (common, kind) {
        _ if common == kind => Ok(common),
        (ColumnType::Int, ColumnType::Float) | (ColumnType::Float, ColumnType::Int) => Ok(ColumnType::Float),
        _ => bail!(Argument, "column '{name}' has type {common} in one table and {kind} in another; cast one of them"),
    })
}

impl DataFrame {
    /// With some columns in other types. Text is parsed, and a value that would change is an error.
    pub fn cast(&self, types: &[(&str, ColumnType)], conventions: &Conventions) -> Result<Self> {
        let cast = |&(name, to)| Ok((name, self.column(name)?.cast(name, to, conventions)?));
        self.with(types.iter().map(cast).collect::<Result<Vec<_>>>()?)
    }

    /// With a value in the missing cells of each of some columns. A fraction turns integers into floats.
    pub fn fill_missing(&self, values: &[(&str, Cell<'_>)]) -> Result<Self> {
        let fill = |&(name, value): &(_, Cell<'_>)| {
            let column = self.column(name)?;
            // An all-missing column has only a guessed type, so it takes the value's. Dates are given as text, and stay
            // dates.
            let filler = match value.kind() {
                Some(kind) if column.is_all_missing() && column.kind() != ColumnType::Date => {
                    Column::of(kind, [value])?
                }
                _ => {
                    let filler = column.comparable(name, value)?;
                    filler.cast(name, column.kind(), &Conventions::default()).unwrap_or(filler)
                }
            };
            if column.cells().all(|cell| cell != Cell::Missing) {
                return Ok((name, column.clone()));
            }
            Ok((name, column.cast(name, filler.kind(), &Conventions::default())?.filled(filler.cell(0))?))
        };
        self.with(values.iter().map(fill).collect::<Result<Vec<_>>>()?)
    }

    /// This table's rows and then those of the others, which have the same columns in any order.
    pub fn concat(&self, others: &[&Self]) -> Result<Self> {
        let rows = others.iter().fold(self.rows(), |rows, other| rows.saturating_add(other.rows()));
        ensure!(rows <= MAX_ELEMENTS, Shape, "{rows} rows are past the limit of {MAX_ELEMENTS}");
        for (from, to) in others.iter().flat_map(|&other| [(self, other), (other, self)]) {
            let lacking = from.columns().find(|(name, _)| to.column(name).is_err());
            lacking
                .map_or(Ok(()), |(name, _)| Err(error!(Argument, "only some of the tables have a column '{name}'")))?;
        }
        let join = |(name, first)| {
            let parts: Vec<_> =
                [Ok(first)].into_iter().chain(others.iter().map(|other| other.column(name))).collect::<Result<_>>()?;
            Ok((name, Column::concat(name, &parts)?))
        };
        Self::new(self.columns().map(join).collect::<Result<Vec<_>>>()?)
    }
}
