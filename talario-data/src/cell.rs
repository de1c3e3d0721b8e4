//! One value of a table.

use std::cmp::Ordering;
use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

use crate::SparseVector;

/// What a column holds, besides missing cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnType {
    /// 64-bit floats.
    Float,
    /// 64-bit integers.
    Int,
    /// True and false.
    Bool,
    /// Dates, each with a time of day.
    Date,
    /// UTF-8 text.
    Text,
    /// Long vectors that are mostly zeros, such as those of TF-IDF. No cell is missing.
    Sparse,
}

impl ColumnType {
    /// Every type that text can be read as.
    pub const ALL: &[Self] = &[Self::Float, Self::Int, Self::Bool, Self::Date, Self::Text];

    /// Its name in a schema.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Int => "int",
            Self::Bool => "bool",
            Self::Date => "date",
            Self::Text => "string",
            Self::Sparse => "sparse",
        }
    }

    /// What a cell takes, besides its text or its vector.
    #[doc(hidden)]
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool => size_of::<bool>(),
            Self::Text => size_of::<u32>(),
            _ => size_of::<i64>(),
        }
    }

    pub(crate) fn is_numeric(self) -> bool {
        matches!(self, Self::Float | Self::Int | Self::Bool)
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A date and a time of day, to the microsecond and in no time zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(pub(crate) i64);

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

impl Date {
    #[doc(hidden)]
    pub fn from_civil(time: DateTime) -> Self {
        Self(time.duration_since(EPOCH).as_nanos().div_euclid(1000) as i64)
    }

    #[doc(hidden)]
    pub fn to_civil(self) -> DateTime {
        EPOCH.saturating_add(SignedDuration::from_micros(self.0))
    }

    /// The date this long after the start of 1970, if it is within the years -9999 to 9999.
    #[inline]
    pub fn from_microseconds(microseconds: i64) -> Option<Self> {
        (-377_705_116_800_000_000..253_402_300_800_000_000).contains(&microseconds).then_some(Self(microseconds))
    }

    /// The microseconds since the start of 1970.
    pub fn microseconds(self) -> i64 {
        self.0
    }
}

/// As in ISO 8601 with a space for the `T`, and without the time at midnight.
impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_civil() {
            time if time.time() == civil::Time::midnight() => write!(f, "{}", time.date()),
            time => write!(f, "{} {}", time.date(), time.time()),
        }
    }
}

/// One value of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// No value.
    Missing,
    /// A float. A column takes NaN as missing.
    Float(f64),
    /// An integer. A column cannot hold `i64::MIN`.
    Int(i64),
    /// True or false.
    Bool(bool),
    /// A date.
    Date(Date),
    /// Text.
    Text(&'a str),
    /// A vector.
    Sparse(SparseVector<'a>),
}

impl Cell<'_> {
    /// Its type, unless it is missing.
    pub fn kind(self) -> Option<ColumnType> {
        match self {
            Self::Missing => None,
            Self::Float(value) => (!value.is_nan()).then_some(ColumnType::Float),
            Self::Int(_) => Some(ColumnType::Int),
            Self::Bool(_) => Some(ColumnType::Bool),
            Self::Date(_) => Some(ColumnType::Date),
            Self::Text(_) => Some(ColumnType::Text),
            Self::Sparse(_) => Some(ColumnType::Sparse),
        }
    }

    /// A number, or a truth value as 0 or 1.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(value),
            Self::Int(value) => Some(value as f64),
            Self::Bool(value) => Some(f64::from(u8::from(value))),
            _ => None,
        }
    }

    /// The order of two numbers, or of two values of one type. Text is ordered by its code points.
    pub fn compare(self, other: Cell<'_>) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Cell::Int(b)) => Some(a.cmp(&b)),
            (Self::Date(a), Cell::Date(b)) => Some(a.cmp(&b)),
            (Self::Text(a), Cell::Text(b)) => Some(a.cmp(b)),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }
}

/// A missing cell is empty.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => Ok(()),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Date(value) => write!(f, "{value}"),
            Self::Text(value) => f.write_str(value),
            Self::Sparse(value) => write!(f, "{value}"),
        }
    }
}
