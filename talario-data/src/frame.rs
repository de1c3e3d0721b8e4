//! A table, and picking its columns and rows.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use talario_core::{MAX_ELEMENTS, Result, ensure, error};

use crate::Column;

/// The most columns in a table.
pub const MAX_COLUMNS: usize = 100_000;

/// The most column names that an error lists.
const NAMES_SHOWN: usize = 20;

/// Named columns of one length. It never changes: each operation gives a new table, which shares what it can.
#[derive(Clone, Debug, Default)]
pub struct DataFrame {
    columns: Vec<(Arc<str>, Column)>,
    positions: HashMap<Arc<str>, usize>,
    rows: usize,
}

impl DataFrame {
    /// A table of these columns, which have distinct names and one length.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<Arc<str>>, Column)>) -> Result<Self> {
        let columns: Vec<(Arc<str>, _)> = columns.into_iter().map(|(name, column)| (name.into(), column)).collect();
        let (mut positions, rows) = (HashMap::new(), columns.first().map_or(0, |(_, column)| column.count()));
        ensure!(columns.len() <= MAX_COLUMNS, Shape, "{} columns are past the limit of {MAX_COLUMNS}", columns.len());
        ensure!(rows <= MAX_ELEMENTS, Shape, "{rows} rows are past the limit of {MAX_ELEMENTS}");
        for (position, (name, column)) in columns.iter().enumerate() {
            ensure!(positions.insert(name.clone(), position).is_none(), Argument, "two columns are named '{name}'");
            ensure!(column.count() == rows, Shape, "column '{name}' has {} rows, and not {rows}", column.count());
        }
        Ok(Self { columns, positions, rows })
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Each column and its name, in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, &Column)> + Clone {
        self.columns.iter().map(|(name, column)| (&**name, column))
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Result<&Column> {
        self.positions.get(name).map(|&position| &self.columns[position].1).ok_or_else(|| {
            let names: Vec<_> = self.columns().take(NAMES_SHOWN).map(|(name, _)| format!("'{name}'")).collect();
            let more = if self.columns.len() > NAMES_SHOWN { ", ..." } else { "" };
            error!(Argument, "there is no column '{name}'; the columns are [{}{more}]", names.join(", "))
        })
    }

    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    /// Only these columns, in this order.
    pub fn select(&self, names: &[&str]) -> Result<Self> {
        let columns: Result<Vec<_>> = names.iter().map(|&name| Ok((name, self.column(name)?.clone()))).collect();
        Ok(Self { rows: self.rows, ..Self::new(columns?)? })
    }

    /// All columns but these.
    pub fn drop(&self, names: &[&str]) -> Result<Self> {
        let dropped: HashSet<_> = names.iter().map(|&name| self.column(name).map(|_| name)).collect::<Result<_>>()?;
        self.select(&self.columns().map(|(name, _)| name).filter(|name| !dropped.contains(name)).collect::<Vec<_>>())
    }

    /// With new names for some columns, given as (old, new).
    pub fn rename(&self, names: &[(&str, &str)]) -> Result<Self> {
        let new: HashMap<_, _> = names.iter().map(|&pair| self.column(pair.0).map(|_| pair)).collect::<Result<_>>()?;
        let columns = self.columns().map(|(name, column)| (*new.get(name).unwrap_or(&name), column.clone()));
        Ok(Self { rows: self.rows, ..Self::new(columns)? })
    }

    /// With these columns in place of those of the same names, or else after the others.
    pub fn with<'a>(&self, columns: impl IntoIterator<Item = (&'a str, Column)>) -> Result<Self> {
        let mut all = self.columns.clone();
        for (name, column) in columns {
            ensure!(
                column.count() == self.rows,
                Shape,
                "column '{name}' has {} rows, and not {}",
                column.count(),
                self.rows
            );
            match self.positions.get(name) {
                Some(&position) => all[position].1 = column,
                None => all.push((name.into(), column)),
            }
        }
        Ok(Self { rows: self.rows, ..Self::new(all)? })
    }

    /// Removes the `old` columns, and inserts the `new` ones where the first of them was.
    #[doc(hidden)]
    pub fn splice(&self, old: &[&str], new: impl IntoIterator<Item = (impl Into<Arc<str>>, Column)>) -> Result<Self> {
        let mut columns = self.drop(old)?.columns;
        let place = old.iter().map(|&name| self.positions[name]).min().unwrap_or(columns.len());
        columns.splice(place..place, new.into_iter().map(|(name, column)| (name.into(), column)));
        let spliced = Self::new(columns)?;
        Self { rows: self.rows, ..Self::default() }.with(spliced.columns().map(|(name, column)| (name, column.clone())))
    }

    /// A view of these rows. The range is clamped to the table.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let end = rows.end.min(self.rows);
        let rows = rows.start.min(end)..end;
        self.with_cells(rows.len(), self.columns().map(|(_, column)| column.slice(rows.clone())).collect())
    }

    /// These rows, in this order.
    pub fn take(&self, rows: &[u32]) -> Result<Self> {
        let last = rows.iter().max().map(|&row| row as usize).filter(|&row| row >= self.rows);
        last.map_or(Ok(()), |row| Err(error!(Index, "row {row} is out of range for {} rows", self.rows)))?;
        Ok(self.with_cells(rows.len(), self.columns().map(|(_, column)| column.take(rows)).collect::<Result<_>>()?))
    }

    /// The same names for other columns.
    fn with_cells(&self, rows: usize, columns: Vec<Column>) -> Self {
        let columns = self.columns.iter().map(|(name, _)| name.clone()).zip(columns).collect();
        Self { columns, positions: self.positions.clone(), rows }
    }
}
