//! Reading the columns of a table together, so that one can settle what is ambiguous in another.

use super::error::{ReadError, ReadResult};
use super::reader::{Choices, Reader};
use super::{RawColumn, Role, map_on_threads};
use crate::format::unanimous;
use crate::{Column, ColumnType, Doubt, Format};

/// A column before inference.
pub enum Collected {
    /// As it was given.
    Cells(RawColumn),
    /// As a file with types stored it. Its text is still to be read, and the options to be applied.
    Typed(Column),
    /// Already read.
    Parsed(Column),
}

impl Collected {
    pub(crate) fn unread_cells(&self) -> usize {
        match self {
            Self::Cells(raw) => raw.count(),
            Self::Typed(column) => column.count(),
            Self::Parsed(_) => 0,
        }
    }
}

/// Where cells came from.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    /// A program, for which 1.234 has decimals whatever other columns have.
    Typed,
    /// A delimited file, with the decimal mark that its first rows prove.
    Delimited { delimiter: u8, decimal: Option<char> },
}

impl Reader {
    /// Each column, or why it cannot be read.
    pub fn read_all(
        mut self,
        columns: Vec<(&str, Role, Collected)>,
        origin: Origin,
        threads: usize,
    ) -> Vec<ReadResult<Column>> {
        if let Origin::Delimited { decimal, .. } = origin {
            (self.doubt, self.fallback.decimal_comma) = (Doubt::Always, decimal.map(|mark| mark == ','));
        }
        let alone = map_on_threads(threads, columns, |(name, role, column)| {
            (role, self.read_collected(name, &column, role).map_err(|error| (error, name, column)))
        });

        // A column that is ambiguous alone follows the others, if they agree.
        let proven = alone.iter().filter_map(|(_, read)| read.as_ref().ok()).map(|(_, proven)| proven);
        let commas = proven.clone().filter_map(|proven| proven.decimal_comma);
        self.doubt = match origin {
            Origin::Delimited { delimiter, .. } if delimiter == b';' || commas.clone().any(|is| is) => Doubt::Always,
            Origin::Delimited { .. } => Doubt::AmongIntegers,
            Origin::Typed => Doubt::Never,
        };
        self.fallback = Choices {
            decimal_comma: self.fallback.decimal_comma.or_else(|| unanimous(commas)),
            month_first: unanimous(proven.filter_map(|proven| proven.month_first)),
        };
        map_on_threads(threads, alone, |(role, read)| {
            let (column, _) = read.or_else(|(error, name, column)| {
                let read = if error.is_ambiguous() { self.read_collected(name, &column, role) } else { Err(error) };
                match (read, &column) {
                    // Its file says that it is text, and its cells have not shown it to be anything else.
                    (Err(ReadError::Cell { .. }), Collected::Typed(text)) if self.may_stay_text(role) => {
                        self.read(name, text.cells(), Role::Unparsed)
                    }
                    (read, _) => read,
                }
            })?;
            Ok(self.with_table_format(column, role, origin))
        })
    }

    fn read_collected(&self, name: &str, column: &Collected, role: Role) -> ReadResult<(Column, Choices)> {
        match column {
            Collected::Cells(raw) => self.read(name, raw.cells(), role),
            Collected::Typed(column) if self.may_change(column, role) => self.read(name, column.cells(), role),
            Collected::Typed(column) => Ok((column.clone().with_format(self.format()), Choices::default())),
            Collected::Parsed(column) => Ok((column.clone(), Choices::default())),
        }
    }

    /// An option that does not fit the cells is a mistake to report.
    fn may_stay_text(&self, role: Role) -> bool {
        !matches!(role, Role::Declared(_)) && self.given.decimal.is_none() && self.given.date_format.is_none()
    }

    /// Whether reading a typed column could give other cells than it has.
    fn may_change(&self, column: &Column, role: Role) -> bool {
        column.kind() == ColumnType::Text
            || matches!(role, Role::Declared(kind) if kind != column.kind())
            || !self.given.missing.is_empty()
            || column.is_all_missing()
    }

    /// Records the table's decimal mark and date order for this column too, since a model's later input may be
    /// ambiguous.
    fn with_table_format(&self, column: Column, role: Role, origin: Origin) -> Column {
        let (mut format, kind): (Format, _) = (column.format().clone(), column.kind());
        if kind == ColumnType::Date {
            format.month_first = format.month_first.or(self.fallback.month_first);
        }
        let has_numbers = matches!(kind, ColumnType::Int | ColumnType::Float) || role == Role::Unparsed;
        if has_numbers && matches!(origin, Origin::Delimited { .. }) {
            format.decimal_comma = format.decimal_comma.or(self.fallback.decimal_comma);
            format.doubt = if format.decimal_comma.is_none() { self.doubt } else { Doubt::Never };
        }
        column.with_format(format)
    }
}
