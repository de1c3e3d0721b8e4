//! Reading a model's input as its training data was read.

use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};

use super::error::ReadResult;
use super::reader::{Choices, Parsed, Reader};
use super::tally::Cells;
use super::{RawColumn, date};
use crate::{Cell, Column, ColumnType, Format, Provenance};

/// A column of the table that a model was fitted on.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its type. A column of integers also takes fractions.
    pub kind: ColumnType,
    /// `None` for a model that was saved without formats. Its input then follows the rules that it was trained under:
    /// the cells of a batch settle each other's format, times with an offset become UTC, and two-digit years start at
    /// 1970.
    pub format: Option<&'a Format>,
}

impl Field<'_> {
    fn fitted(&self) -> &Format {
        static NONE: Format = Format::NONE;
        self.format.unwrap_or(&NONE)
    }

    /// Whether a column has the values that the model would have read from the same cells.
    pub fn accepts(&self, kind: ColumnType, provenance: &Provenance) -> bool {
        let (fitted, own) = (self.fitted(), provenance.format());
        let is_typed = provenance.spelling.is_none();
        let differ =
            |fitted: Option<bool>, own: Option<bool>| fitted.zip(own).is_some_and(|(fitted, own)| fitted != own);
        let is_read_alike = match self.kind {
            ColumnType::Int | ColumnType::Float => {
                let has_other_mark = own.given.decimal.is_none() && differ(fitted.decimal_comma, own.decimal_comma);
                self.check_unit(own).is_ok()
                    && (is_typed || !has_other_mark && fitted.is_percentage() == own.is_percentage())
            }
            ColumnType::Date if self.format.is_none() => !provenance.depends_on_rows(),
            ColumnType::Date => {
                let has_other_form = fitted.given.date_format.is_some() || differ(fitted.month_first, own.month_first);
                let has_other_years = fitted.given.years_from.is_some() && own.given.years_from.is_none();
                is_typed || !(has_other_form && own.given.date_format.is_none() || has_other_years)
            }
            ColumnType::Text => self.format.is_none() || fitted.null_words == own.null_words,
            _ => true,
        };
        (kind == self.kind || is_number(kind) && is_number(self.kind))
            && is_read_alike
            && (fitted.cast_from.is_none() || fitted.cast_from == own.cast_from)
            && fitted.given.missing.iter().all(|marker| own.given.missing.contains(marker))
    }

    /// The column as the model would have read it. Options that it was loaded with override the model's.
    pub fn conform(&self, column: &Column) -> Result<Column> {
        let (name, kind) = (self.name, column.kind());
        if self.accepts(kind, column.provenance()) {
            return Ok(column.clone());
        }
        if kind == ColumnType::Sparse || kind == ColumnType::Bool && is_number(self.kind) {
            return column.cast(name, self.kind, &Default::default());
        }
        if is_number(kind) && is_number(self.kind) {
            self.check_unit(column.format())?;
        }
        self.check_spelling(column)?;
        let (limits, mut cells, mut buffer) = (Limits::current(), RawColumn::default(), String::new());
        (0..column.count()).try_for_each(|row| cells.push(column.spelled(row, &mut buffer), limits))?;
        self.read(&cells, Some(column.format()))
    }

    /// Reads cells as the model does. `own` is their table's format. Without one they are loose rows, each read alone.
    pub(crate) fn read(&self, cells: &RawColumn, own: Option<&Format>) -> Result<Column> {
        let (name, fitted) = (self.name, self.fitted());
        ensure!(
            self.kind != ColumnType::Sparse,
            Argument,
            "column '{name}' must be sparse, as only transformers make it"
        );
        let reader = self.reader(own)?;
        let parsed = match fitted.cast_from {
            Some(first) => self.parse(&reader, reader.where_possible(cells, first)?.cells()),
            None => self.parse(&reader, cells.cells()),
        };
        let Parsed { values, format, .. } = parsed.map_err(|error| error.in_column(name))?;
        self.check_unit(&format)?;
        let unit = format.unit.or_else(|| fitted.unit.clone());
        Ok(Column::new(values, Provenance::new(Format { given: format.given, unit, ..fitted.clone() }, None)))
    }

    fn parse<'a>(&self, reader: &Reader, cells: impl Cells<'a>) -> ReadResult<Parsed> {
        let cells = reader.unmarked(cells);
        match self.kind {
            ColumnType::Text => reader.texts(cells, self.fitted().null_words),
            ColumnType::Int => {
                reader.declared(cells.clone(), ColumnType::Int).or_else(|_| reader.declared(cells, ColumnType::Float))
            }
            kind => reader.declared(cells, kind),
        }
    }

    fn reader(&self, own: Option<&Format>) -> Result<Reader> {
        let (fitted, is_table) = (self.fitted(), own.is_some());
        let own = own.cloned().unwrap_or_default();
        let mut given = own.given.or(&fitted.given);
        // The model's options only settle what is ambiguous, and do not forbid the other reading.
        given.decimal = own.given.decimal;
        given.years_from = given.years_from.or(self.format.is_none().then_some(date::USUAL_YEARS_FROM));
        let mut reader = Reader::new(&given)?;
        reader.required.month_first = reader.required.month_first.filter(|_| own.given.date_format.is_some());
        reader.preferred = Choices { decimal_comma: fitted.decimal_comma, month_first: fitted.month_first };
        reader.fallback = Choices { decimal_comma: own.decimal_comma, month_first: own.month_first };
        reader.doubt = if is_table { own.doubt } else { fitted.doubt };
        reader.is_cell_by_cell = !is_table && self.format.is_some();
        reader.expects_percentages = fitted.is_percentage();
        reader.date_rules.to_utc = self.format.is_none();
        Ok(reader)
    }

    /// An amount of money may drop its currency or gain one. Nothing else may change its unit.
    fn check_unit(&self, own: &Format) -> Result<()> {
        let name = self.name;
        match (&own.unit, &self.fitted().unit) {
            (Some(own), Some(fitted)) if own != fitted => {
                bail!(Argument, "column '{name}' is in {own}, and the model was fitted on {fitted}")
            }
            (_, None) if own.is_percentage() => {
                bail!(Argument, "column '{name}' has percentages, and the model was fitted on numbers without a % sign")
            }
            _ => Ok(()),
        }
    }

    /// Fails if the column must be read again from its text, and that text was not kept.
    fn check_spelling(&self, column: &Column) -> Result<()> {
        if !column.provenance().spelling.as_ref().is_some_and(|spelling| spelling.is_lost()) {
            return Ok(());
        }
        let (name, fitted, own) = (self.name, self.fitted(), column.format());
        // 1.2345 and 1234.5 cannot have been written with a mark for thousands.
        let proves_mark =
            |value: f64| value.fract() != 0.0 && (value.abs() > 1e3 || (value * 1e3).round() / 1e3 != value);
        let is_mark_certain = own.given.decimal.is_some()
            || fitted.decimal_comma.zip(own.decimal_comma).is_none_or(|(fitted, own)| fitted == own)
            || column.cells().filter_map(Cell::number).any(proves_mark);
        let is_same_number = is_number(self.kind) && is_mark_certain && fitted.is_percentage() == own.is_percentage();
        ensure!(
            is_same_number || self.kind == ColumnType::Bool,
            Argument,
            "the model reads column '{name}' differently, and its text was not kept, because it was materialized or is \
             spelled too irregularly; load it with types: ['{name}' => 'string']"
        );
        Ok(())
    }
}

impl Reader {
    /// Converts the cells that parse as this type, and leaves the others as they are.
    fn where_possible(&self, cells: &RawColumn, kind: ColumnType) -> Result<RawColumn> {
        let mut values = RawColumn::default();
        for cell in cells.cells() {
            let parsed = self.declared(self.unmarked([cell].into_iter()), kind);
            values.push(parsed.as_ref().map_or(cell, |parsed| parsed.values.cell(0)), self.limits)?;
        }
        Ok(values)
    }
}

fn is_number(kind: ColumnType) -> bool {
    matches!(kind, ColumnType::Int | ColumnType::Float)
}
