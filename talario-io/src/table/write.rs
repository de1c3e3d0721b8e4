//! Saving a table, and its form as CSV.

use std::io::{self, Write};
use std::path::Path;

use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};
use talario_data::{Cell, ColumnType, DataFrame, is_number};

use super::formulas::{GUARD, needs_guard};
use crate::Replacement;

/// Writes a table as CSV or Parquet, whichever the path ends in. A reader finds all of the old file, or all of the new.
pub fn write_table(path: impl AsRef<Path>, frame: &DataFrame) -> Result<()> {
    let path = path.as_ref();
    let write = || {
        let write = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => write_csv,
            #[cfg(feature = "parquet")]
            Some("parquet") => super::parquet::write,
            #[cfg(not(feature = "parquet"))]
            Some("parquet") => bail!(Argument, "Parquet needs the feature `parquet`"),
            _ => bail!(Argument, "its name must end in .csv or .parquet"),
        };
        ensure!(frame.columns().len() > 0, Argument, "the table has no columns");
        if let Some((name, _)) = frame.columns().find(|(_, column)| column.kind() == ColumnType::Sparse) {
            bail!(DType, "column '{name}' is sparse; drop it, or save the table that it was made from");
        }
        let mut file = Replacement::begin(path).map_err(unwritable)?;
        write(frame, file.writer())?;
        file.commit().map_err(unwritable)
    };
    write().map_err(|cause| Error::new(cause.kind(), format!("cannot write {}: {cause}", path.display())))
}

fn unwritable(cause: io::Error) -> Error {
    error!(File, "{cause}")
}

fn write_csv(frame: &DataFrame, mut file: &mut (dyn Write + Send)) -> Result<()> {
    // The quotes tell a header of numbers from the numbers below.
    let is_quoted = frame.columns().any(|(name, _)| is_number(name.trim()));
    let names = frame.columns().map(|(name, _)| Cell::Text(name));
    write_row(names, is_quoted, &mut file).map_err(unwritable)?;
    for row in Limits::current().iter(0..frame.rows()) {
        let row = row?;
        write_row(frame.columns().map(|(_, column)| column.cell(row)), false, &mut file).map_err(unwritable)?;
    }
    Ok(())
}

fn write_row<'a>(
    cells: impl ExactSizeIterator<Item = Cell<'a>> + Clone,
    is_quoted: bool,
    file: &mut impl Write,
) -> io::Result<()> {
    // Readers pass over an empty line, and over a row of empty cells.
    if cells.clone().all(|cell| cell == Cell::Missing || matches!(cell, Cell::Text(text) if text.trim().is_empty())) {
        return match cells.len() {
            1 => writeln!(file, "\"\""),
            width => writeln!(file, "#N/A{}", ",".repeat(width - 1)),
        };
    }
    for (at, cell) in cells.enumerate() {
        file.write_all(if at > 0 { b"," } else { b"" })?;
        match cell {
            Cell::Text(text) => write_text(text, is_quoted, file),
            _ => write!(file, "{cell}"),
        }?;
    }
    file.write_all(b"\n")
}

fn write_text(text: &str, is_quoted: bool, file: &mut impl Write) -> io::Result<()> {
    let guard = if needs_guard(text) { GUARD.to_string() } else { String::new() };
    // Any of these may be taken for the delimiter, and so start a cell.
    match is_quoted || text.contains(['"', ',', ';', '|', '\t', '\r', '\n']) {
        true => write!(file, "\"{guard}{}\"", text.replace('"', "\"\"")),
        false => write!(file, "{guard}{text}"),
    }
}
