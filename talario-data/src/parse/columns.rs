//! Reading the columns of a table together, so that one can settle what is ambiguous in another.

use super::error::ReadResult;
use super::reader::{Choices, Reader};
use super::{RawColumn, Role, map_on_threads};
use crate::format::unanimous;
use crate::{Column, ColumnType, Doubt, Format};

/// A column before inference.
pub enum Collected {
    /// As it was given.
    Cells(RawColumn),
    /// Already read.
    Parsed(Column),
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
        let alone = map_on_threads(threads, columns, |(name, role, column)| match column {
            Collected::Parsed(column) => (role, Ok((column, Choices::default()))),
            Collected::Cells(raw) => (role, self.read(name, raw.cells(), role).map_err(|error| (error, name, raw))),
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
            let (column, _) = match read {
                Err((error, name, raw)) if error.is_ambiguous() => self.read(name, raw.cells(), role),
                read => read.map_err(|(error, ..)| error),
            }?;
            Ok(self.with_table_format(column, role, origin))
        })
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
