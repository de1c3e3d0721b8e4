//! Parquet files of flat columns.
//!
//! The `parquet` crate allocates whatever sizes a file claims, and a failed allocation would end the process. So it gets
//! the footer and each page only once their claims have been checked.

mod codecs;
mod column;
mod footer;
mod meaning;
mod pages;
mod varint;
mod write;

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};

use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use talario_core::limits::Limits;
use talario_core::{Error, MAX_ELEMENTS, Result, ensure, error};
use talario_data::{Collected, Column, DataFrame, map_on_threads};

use self::column::ColumnReader;
use self::meaning::Meaning;
pub(super) use self::write::write;
use super::TableOptions;
use super::header::distinct_names;
use crate::source::unreadable;
use crate::table::guard::{Expansion, contain_panics};

/// In the files that Talario writes, this key says that each column is just as its type says, text included.
const EXACT_TYPES: &str = "talario.exact_types";

/// Fewer cells than this are not worth a thread.
const PARALLEL_CELLS: usize = 1 << 14;

pub(super) fn frame(path: &Path, options: &TableOptions) -> Result<DataFrame> {
    let (mut file, limits) = (File::open(path).map_err(unreadable)?, Limits::current());
    let expansion = Expansion::of(file.metadata().map_err(unreadable)?.len());
    let metadata = contain_panics(|| footer::read(&mut file, &expansion, limits))?;
    let schema = metadata.file_metadata().schema_descr().columns();
    let is_exact =
        metadata.file_metadata().key_value_metadata().into_iter().flatten().any(|pair| pair.key == EXACT_TYPES);
    let names = schema.iter().map(|column| if is_exact { column.name() } else { column.name().trim() });
    let names = distinct_names(&Vec::from_iter(names));
    let meanings = schema.iter().map(|column| Meaning::of(column)).collect::<Result<Vec<_>>>()?;
    let builder = options.builder().with_columns(&names)?;
    let rows = count_rows(&metadata, &expansion)?;
    limits.check(meanings.iter().map(|meaning| meaning.kind().bytes()).sum::<usize>().saturating_mul(rows))?;

    let reader =
        ColumnReader { file: Mutex::new(file), metadata: &metadata, rows, expansion: Arc::new(expansion), limits };
    let threads = if rows * names.len() < PARALLEL_CELLS { 1 } else { options.threads };
    let columns = map_on_threads(threads, meanings.into_iter().enumerate().collect(), |(at, meaning)| {
        let column = contain_panics(|| reader.read(at, meaning));
        column.map_err(|cause| Error::new(cause.kind(), format!("column '{}': {cause}", names[at])))
    });
    let columns = columns.into_iter().collect::<Result<Vec<_>>>()?;

    let mut types = Vec::new();
    let collect = |((column, given), name): ((Column, Option<_>), &String)| match is_exact && given.is_none() {
        true if options.conventions.missing.is_empty() => Collected::Parsed(column),
        is_exact => {
            types.extend(is_exact.then(|| (name.clone(), column.kind())));
            Collected::Typed(column)
        }
    };
    let columns = columns.into_iter().zip(options.types_of(&names)).zip(&names).map(collect).collect();
    builder.with_types(types).build_typed(columns, options.threads, |row| format!("row {}", row + 1))
}

/// Also refuses a file whose sizes say that it is past the limit, before anything is decompressed.
fn count_rows(metadata: &ParquetMetaData, expansion: &Expansion) -> Result<usize> {
    let (mut rows, mut bytes) = (0_u64, 0_u64);
    for group in metadata.row_groups() {
        let own = u64::try_from(group.num_rows()).map_err(|_| damaged("a count of rows is negative"))?;
        expansion.add(own.saturating_mul(group.num_columns() as u64))?;
        let sizes = group.columns().iter().map(|chunk| chunk.uncompressed_size().max(0) as u64);
        (rows, bytes) = (rows.saturating_add(own), sizes.fold(bytes, u64::saturating_add));
    }
    expansion.check(bytes)?;
    ensure!(rows <= MAX_ELEMENTS as u64, File, "its {rows} rows are past the limit of {MAX_ELEMENTS}");
    Ok(rows as usize)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(File, "it is damaged: {cause}")
}

/// Our own errors come back through the library as they were.
fn from_library(cause: ParquetError) -> Error {
    match cause {
        ParquetError::External(cause) => cause.downcast().map_or_else(damaged, |own| *own),
        ParquetError::NYI(cause) => error!(File, "it uses a part of Parquet that is not read: {cause}"),
        ParquetError::General(cause) | ParquetError::EOF(cause) => damaged(cause),
        _ => damaged(cause),
    }
}
