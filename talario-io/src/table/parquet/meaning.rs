//! What the stored values of a column stand for.

use parquet::basic::{ConvertedType as Old, LogicalType, TimeUnit, Type};
use parquet::schema::types::ColumnDescriptor;
use talario_core::{Result, bail};
use talario_data::ColumnType;

use super::footer::nested;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// With its number of decimal places.
    Decimal(i32),
    /// Since 1970, in units of this many nanoseconds.
    Date(i64),
    /// Since midnight, in units of this many nanoseconds.
    Time(i64),
    Text,
    Uuid,
}

pub(super) const MICROSECOND: i64 = 1_000;
const MILLISECOND: i64 = 1_000_000;
pub(super) const DAY: i64 = 86_400_000_000_000;

impl Meaning {
    /// Older files have only a converted type. The library derives one from a logical type, where there is one.
    pub fn of(column: &ColumnDescriptor) -> Result<Self> {
        let name = column.name();
        if column.max_rep_level() > 0 || column.path().parts().len() > 1 {
            return Err(nested(&column.path().parts()[0]));
        }
        let nanoseconds = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => MILLISECOND,
            TimeUnit::MICROS => MICROSECOND,
            TimeUnit::NANOS => 1,
        };
        Ok(match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) => Self::Date(nanoseconds(&time.unit)),
            (Some(LogicalType::Time(time)), _) => Self::Time(nanoseconds(&time.unit)),
            (Some(LogicalType::Float16), _) => Self::Float,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, Old::DATE) => Self::Date(DAY),
            (_, Old::TIMESTAMP_MILLIS) => Self::Date(MILLISECOND),
            (_, Old::TIMESTAMP_MICROS) => Self::Date(MICROSECOND),
            (_, Old::TIME_MILLIS) => Self::Time(MILLISECOND),
            (_, Old::TIME_MICROS) => Self::Time(MICROSECOND),
            (_, Old::DECIMAL) => Self::Decimal(column.type_scale()),
            (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            (_, Old::INT_8 | Old::INT_16 | Old::INT_32 | Old::INT_64) => Self::Signed,
            (_, Old::UTF8 | Old::ENUM | Old::JSON) => Self::Text,
            // `Unknown` is the type of a column that has only nulls.
            (None | Some(LogicalType::Unknown), Old::NONE) => match column.physical_type() {
                Type::BOOLEAN => Self::Bool,
                Type::INT32 | Type::INT64 => Self::Signed,
                Type::INT96 => Self::Date(1),
                Type::FLOAT | Type::DOUBLE => Self::Float,
                Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => Self::Text,
            },
            (Some(kind), _) => {
                let kind = format!("{kind:?}");
                let kind = kind.trim_start_matches('_').split(['(', ' ']).next().unwrap_or_default();
                bail!(File, "column '{name}' has the type {kind}, which no cell holds")
            }
            (None, kind) => bail!(File, "column '{name}' has the type {kind}, which no cell holds"),
        })
    }

    pub fn kind(self) -> ColumnType {
        match self {
            Self::Bool => ColumnType::Bool,
            Self::Signed | Self::Unsigned | Self::Decimal(0) => ColumnType::Int,
            Self::Float | Self::Decimal(_) => ColumnType::Float,
            Self::Date(_) => ColumnType::Date,
            Self::Time(_) | Self::Text | Self::Uuid => ColumnType::Text,
        }
    }
}
