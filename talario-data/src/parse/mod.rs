//! Turning text into typed columns.

mod columns;
mod conform;
mod date;
mod date_format;
mod error;
mod infer;
mod number;
mod parallel;
mod raw;
mod reader;
mod tally;
mod words;

pub use columns::Collected;
pub(crate) use columns::Origin;
pub use conform::Field;
pub use date_format::DateFormat;
pub(crate) use infer::Role;
pub use number::{decimal_mark, is_number};
pub use parallel::{map_on_threads, on_threads};
pub use raw::RawColumn;
pub(crate) use reader::Reader;
use talario_core::Result;
pub use words::is_missing;

use crate::{Column, ColumnType, Conventions};

/// Converts a text column. A cell that does not convert is an error, which has its row, counted from 1, and its value.
pub fn parse_column(name: &str, text: &Column, to: ColumnType, conventions: &Conventions) -> Result<Column> {
    let reader = Reader::new(&conventions.or(&text.format().given))?;
    let read = reader.read(name, text.cells(), Role::Declared(to));
    read.map(|(column, _)| column).map_err(|error| error.in_column(name))
}
