//! Choosing and ordering rows by their values.

use std::cmp::Ordering;
use std::str::FromStr;

use talario_core::{Error, Result, bail, ensure};

use crate::{Cell, Column, ColumnType, DataFrame, Values};

/// How [`DataFrame::filter`] tests a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// It equals one of the values. A missing cell equals only a missing value.
    In,
    /// It equals none of them.
    NotIn,
    /// It is less than the value. Here and below, a missing cell fails.
    Less,
    /// It is at most the value.
    LessOrEqual,
    /// It is more than the value.
    Greater,
    /// It is at least the value.
    GreaterOrEqual,
}

impl FromStr for Comparison {
    type Err = Error;

    fn from_str(operator: &str) -> Result<Self> {
        Ok(match operator {
            "=" | "==" | "in" => Self::In,
            "!=" | "not in" => Self::NotIn,
            "<" => Self::Less,
            "<=" => Self::LessOrEqual,
            ">" => Self::Greater,
            ">=" => Self::GreaterOrEqual,
            _ => bail!(Argument, "the operator must be ==, !=, <, <=, >, >=, 'in' or 'not in', not '{operator}'"),
        })
    }
}

/// The order of two cells of one column, with the missing ones last.
pub(crate) fn order(a: Cell<'_>, b: Cell<'_>) -> Ordering {
    a.compare(b).unwrap_or_else(|| a.kind().is_none().cmp(&b.kind().is_none()))
}

impl DataFrame {
    /// The rows whose cell in a column passes a test. A value may be given as text, such as a date.
    pub fn filter(&self, name: &str, comparison: Comparison, values: &[Cell<'_>]) -> Result<Self> {
        use Comparison::{Greater, GreaterOrEqual, In, Less, LessOrEqual, NotIn};
        let column = self.column(name)?;
        let held: Vec<_> = values.iter().map(|&value| column.comparable(name, value)).collect::<Result<_>>()?;
        let mut values: Vec<_> = held.iter().map(|value| value.cell(0)).collect();
        values.sort_by(|&a, &b| order(a, b));
        let is_one_value = matches!(values[..], [value] if value != Cell::Missing);
        ensure!(is_one_value || matches!(comparison, In | NotIn), Argument, "an order is tested against one value");
        let is_listed = |cell| values.binary_search_by(|&value| order(value, cell)).is_ok();
        let passes = |cell: Cell<'_>, test: fn(Ordering) -> bool| cell.compare(values[0]).is_some_and(test);
        self.keep(|row| match (comparison, column.cell(row)) {
            (In, cell) => is_listed(cell),
            (NotIn, cell) => !is_listed(cell),
            (Less, cell) => passes(cell, Ordering::is_lt),
            (LessOrEqual, cell) => passes(cell, Ordering::is_le),
            (Greater, cell) => passes(cell, Ordering::is_gt),
            (GreaterOrEqual, cell) => passes(cell, Ordering::is_ge),
        })
    }

    /// The rows that have a value in each of these columns.
    pub fn drop_missing(&self, names: &[&str]) -> Result<Self> {
        let columns: Vec<_> = names.iter().map(|name| self.column(name)).collect::<Result<_>>()?;
        self.keep(|row| columns.iter().all(|column| column.cell(row) != Cell::Missing))
    }

    fn keep(&self, is_kept: impl Fn(usize) -> bool) -> Result<Self> {
        let rows: Vec<_> = (0..self.rows() as u32).filter(|&row| is_kept(row as usize)).collect();
        if rows.len() == self.rows() { Ok(self.clone()) } else { self.take(&rows) }
    }

    /// The rows in order of some columns, each with whether it descends. Ties keep their order, and missing cells go last.
    pub fn sort(&self, keys: &[(&str, bool)]) -> Result<Self> {
        let mut rows: Vec<_> = (0..self.rows() as u32).collect();
        for &(name, descending) in keys.iter().rev() {
            let keys = self.column(name)?.sort_keys();
            let mut keyed: Vec<_> = rows.iter().map(|&row| (keys[row as usize], row)).collect();
            keyed.sort_by_key(|&(key, _)| if descending && key != MISSING_KEY { !key } else { key });
            rows = keyed.into_iter().map(|(_, row)| row).collect();
        }
        self.take(&rows)
    }
}

const MISSING_KEY: i64 = i64::MAX;

impl Column {
    /// For each cell a rank, which is equal only for equal cells, or else [`MISSING_KEY`].
    pub(crate) fn sort_keys(&self) -> Vec<i64> {
        if let (Values::Text(texts), rows) = self.stored() {
            let ranks = texts.dictionary.ranks();
            let key = |&code: &u32| ranks.get(code as usize).map_or(MISSING_KEY, |&rank| rank.into());
            return texts.codes[rows].iter().map(key).collect();
        }
        if self.kind() == ColumnType::Sparse {
            return (0..self.count() as i64).collect();
        }
        let raw = |cell| match cell {
            Cell::Int(value) => Some(value),
            Cell::Date(date) => Some(date.microseconds()),
            // Adding 0 makes the two zeros one.
            _ => cell.number().map(|number| (number + 0.0).to_bits() as i64).map(|bits| bits ^ (bits >> 63 & i64::MAX)),
        };
        let mut sorted: Vec<_> = (0u32..).zip(self.cells()).filter_map(|(row, cell)| Some((raw(cell)?, row))).collect();
        sorted.sort_unstable();
        let mut keys = vec![MISSING_KEY; self.count()];
        for (rank, equal) in (0..).zip(sorted.chunk_by(|a, b| a.0 == b.0)) {
            equal.iter().for_each(|&(_, row)| keys[row as usize] = rank);
        }
        keys
    }

    /// A value as a column of one cell that compares with this column's.
    pub(crate) fn comparable(&self, name: &str, value: Cell<'_>) -> Result<Self> {
        let is_number = |kind| matches!(kind, ColumnType::Int | ColumnType::Float);
        let (own, single) = (self.kind(), Self::of(value.kind().unwrap_or(self.kind()), [value])?);
        let cast = |kind| single.cast(name, kind, &Default::default());
        let converted = match single.kind() {
            kind if kind == own || is_number(kind) && is_number(own) => Some(single.clone()),
            ColumnType::Text if own == ColumnType::Int => cast(own).or_else(|_| cast(ColumnType::Float)).ok(),
            ColumnType::Text | ColumnType::Int if own != ColumnType::Text => cast(own).ok(),
            _ => None,
        };
        match converted.filter(|column| column.cell(0).kind().is_some() == value.kind().is_some()) {
            Some(column) => Ok(column),
            None => {
                bail!(Argument, "column '{name}' has type {own}, and the {} '{value}' does not fit it", single.kind())
            }
        }
    }
}
