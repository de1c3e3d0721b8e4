//! Writing a table, in the types and the codec that every reader has.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use talario_core::limits::Limits;
use talario_core::{Error, Result, error};
use talario_data::{Cell, Column, ColumnType, DataFrame};

use super::EXACT_TYPES;
use super::meaning::{DAY, MICROSECOND};

const GROUP_ROWS: usize = 1 << 20;

/// Cells are handed over this many at a time, or fewer if they have this many bytes of text.
const BATCH_CELLS: usize = 1 << 12;
const BATCH_BYTES: usize = 1 << 20;

const MICROSECONDS_PER_DAY: i64 = DAY / MICROSECOND;

pub(in crate::table) fn write(frame: &DataFrame, file: &mut (dyn Write + Send)) -> Result<()> {
    let types = Vec::from_iter(frame.columns().map(|(_, column)| stored_type(column)));
    let fields = frame.columns().zip(&types).map(|((name, _), (physical, logical))| {
        let field = Type::primitive_type_builder(name, *physical).with_logical_type(logical.clone());
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new).map_err(unwritable)
    });
    let schema = Type::group_type_builder("schema").with_fields(fields.collect::<Result<_>>()?).build();
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_key_value_metadata(Some(vec![KeyValue::new(EXACT_TYPES.into(), "true".to_owned())]));
    let writer = schema.and_then(|schema| SerializedFileWriter::new(file, schema.into(), properties.build().into()));
    let mut writer = writer.map_err(unwritable)?;
    for start in (0..frame.rows()).step_by(GROUP_ROWS) {
        let (rows, mut group) = (frame.slice(start..start + GROUP_ROWS), writer.next_row_group().map_err(unwritable)?);
        for ((_, column), &(physical, _)) in rows.columns().zip(&types) {
            let chunk = group.next_column().map_err(unwritable)?;
            write_chunk(column, physical, chunk.ok_or_else(|| error!(Internal, "the schema lacks a column"))?)?;
        }
        group.close().map_err(unwritable)?;
    }
    writer.close().map(drop).map_err(unwritable)
}

fn unwritable(cause: ParquetError) -> Error {
    match cause {
        ParquetError::External(cause) => error!(File, "{cause}"),
        _ => error!(File, "{cause}"),
    }
}

fn stored_type(column: &Column) -> (Physical, Option<LogicalType>) {
    let has_time = |cell| matches!(cell, Cell::Date(date) if date.microseconds() % MICROSECONDS_PER_DAY != 0);
    match column.kind() {
        ColumnType::Float => (Physical::DOUBLE, None),
        ColumnType::Int => (Physical::INT64, None),
        ColumnType::Bool => (Physical::BOOLEAN, None),
        ColumnType::Date if column.cells().any(has_time) => {
            (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS)))
        }
        ColumnType::Date => (Physical::INT32, Some(LogicalType::Date)),
        _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    }
}

fn write_chunk(column: &Column, physical: Physical, chunk: SerializedColumnWriter<'_>) -> Result<()> {
    let integer = |cell: Cell<'_>| match cell {
        Cell::Int(value) => Some(value),
        Cell::Date(date) => Some(date.microseconds()),
        _ => None,
    };
    match physical {
        Physical::DOUBLE => write_cells::<DoubleType>(column, chunk, |cell| cell.number()),
        Physical::INT64 => write_cells::<Int64Type>(column, chunk, integer),
        Physical::INT32 => {
            write_cells::<Int32Type>(column, chunk, |cell| Some((integer(cell)? / MICROSECONDS_PER_DAY) as i32))
        }
        Physical::BOOLEAN => write_cells::<BoolType>(column, chunk, |cell| Some(cell.number()? == 1.0)),
        _ => write_cells::<ByteArrayType>(column, chunk, |cell| match cell {
            Cell::Text(text) => Some(ByteArray::from(text)),
            _ => None,
        }),
    }
}

fn write_cells<T: DataType>(
    column: &Column,
    mut chunk: SerializedColumnWriter<'_>,
    stored: impl Fn(Cell<'_>) -> Option<T::T>,
) -> Result<()> {
    let (mut levels, mut values, mut bytes, limits) = (Vec::new(), Vec::new(), 0, Limits::current());
    for (row, cell) in (1..).zip(column.cells()) {
        bytes += if let Cell::Text(text) = cell { text.len() } else { 0 };
        levels.push(i16::from(cell != Cell::Missing));
        values.extend(stored(cell));
        if levels.len() == BATCH_CELLS || bytes >= BATCH_BYTES || row == column.count() {
            limits.check(std::mem::take(&mut bytes))?;
            chunk.typed::<T>().write_batch(&values, Some(&levels), None).map_err(unwritable)?;
            levels.clear();
            values.clear();
        }
    }
    chunk.close().map_err(unwritable)
}
