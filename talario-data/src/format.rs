//! How the text of a column is read: what the user says, and what its cells show.

use crate::ColumnType;

/// How numbers, dates and missing cells are written. What is not given is inferred, and is an error where it is
/// ambiguous.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conventions {
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<char>,
    /// The form of dates, in the letters of PHP's `date()`, such as `d/m/Y`.
    pub date_format: Option<String>,
    /// The first of the hundred years that a two-digit year can stand for.
    pub years_from: Option<i16>,
    /// More texts that mean a missing cell, in any column. A number among them matches by its value.
    pub missing: Vec<String>,
}

impl Conventions {
    /// These conventions, with the unset ones taken from `others`.
    pub(crate) fn or(&self, others: &Self) -> Self {
        let mut missing = [&self.missing[..], &others.missing].concat();
        missing.sort_unstable();
        missing.dedup();
        Self {
            decimal: self.decimal.or(others.decimal),
            date_format: self.date_format.clone().or_else(|| others.date_format.clone()),
            years_from: self.years_from.or(others.years_from),
            missing,
        }
    }
}

/// When `1.200` counts as ambiguous, if no cell of its column shows the decimal mark. `1,200` always does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Doubt {
    /// Never: the cells came from a program, and programs write a decimal point.
    #[default]
    Never,
    /// If the column also has integers, as with `3.000` and `500`. A program would have written `500.000`.
    AmongIntegers,
    /// In a file with semicolons, which suggest a decimal comma.
    Always,
}

/// Whether words such as `NA` and `NULL` are missing cells in a column of text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NullWords {
    /// They are text, and cells keep their padding.
    #[default]
    Text,
    /// They are missing.
    Missing,
    /// All but `NA`, which among two-letter codes is Namibia or North America.
    MissingButNa,
}

/// How a column was read. A fitted model keeps it, to read later input in the same way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Format {
    /// The user's options.
    pub given: Conventions,
    /// Whether the decimal mark is a comma, if anything said so or a cell depended on it.
    pub decimal_comma: Option<bool>,
    /// When a point is ambiguous. It applies only while the decimal mark is unknown.
    pub doubt: Doubt,
    /// Whether `03/04/2025` is in March.
    pub month_first: Option<bool>,
    /// `%`, or a currency.
    pub unit: Option<String>,
    /// Whether words such as `NA` are missing. It applies only to a text column.
    pub null_words: NullWords,
    /// The type that the cells were read as, if a cast has changed their meaning since.
    pub cast_from: Option<ColumnType>,
}

impl Format {
    /// The format of a column that was not read from text.
    pub(crate) const NONE: Self = Self {
        given: Conventions { decimal: None, date_format: None, years_from: None, missing: Vec::new() },
        decimal_comma: None,
        doubt: Doubt::Never,
        month_first: None,
        unit: None,
        null_words: NullWords::Text,
        cast_from: None,
    };

    pub(crate) fn is_percentage(&self) -> bool {
        self.unit.as_deref() == Some("%")
    }

    /// The format of columns that are joined end to end. What they disagree on is unknown.
    pub(crate) fn joined<'a>(formats: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let first = formats.clone().find(|&format| *format != Self::NONE).cloned().unwrap_or_default();
        Self {
            given: formats.clone().fold(Conventions::default(), |given, format| given.or(&format.given)),
            decimal_comma: unanimous(formats.clone().filter_map(|format| format.decimal_comma)),
            month_first: unanimous(formats.clone().filter_map(|format| format.month_first)),
            unit: unanimous(formats.filter_map(|format| format.unit.as_ref())).cloned(),
            ..first
        }
    }
}

pub(crate) fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    votes.next().filter(|first| votes.all(|vote| vote == *first))
}
