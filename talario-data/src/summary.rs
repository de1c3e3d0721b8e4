//! Statistics of columns, in float64.

use talario_core::Result;

use crate::features::{Moments, ValueCounts, quantile, sorted_numbers};
use crate::{Cell, Column, ColumnType, DataFrame};

const QUANTILES: [(&str, f64); 5] = [("min", 0.0), ("25%", 0.25), ("50%", 0.5), ("75%", 0.75), ("max", 1.0)];

struct Summary {
    present: usize,
    distinct: usize,
    /// The most frequent value, or the least of those, unless the column has numbers.
    top: Option<String>,
    /// The mean, the standard deviation and the quantiles.
    numbers: [f64; 2 + QUANTILES.len()],
}

impl Summary {
    fn of(column: &Column) -> Result<Self> {
        let counts = ValueCounts::new(column)?;
        let has_numbers = matches!(column.kind(), ColumnType::Int | ColumnType::Float);
        let top = counts.mode().filter(|_| !has_numbers).map(|(cell, _)| cell.to_string());
        let (present, distinct) = (counts.iter().map(|(_, count)| count).sum(), counts.iter().len());
        drop(counts);

        let sorted = if column.kind().is_numeric() { sorted_numbers(column)? } else { Vec::new() };
        let (Moments { mean, std }, count) = (Moments::of(&sorted, 0)?, sorted.len() as f64);
        let numbers = std::array::from_fn(|at| match at {
            0 => mean,
            1 => std * (count / (count - 1.0)).sqrt(),
            _ => quantile(&sorted, QUANTILES[at - 2].1),
        });
        Ok(Self { present, distinct, top, numbers })
    }
}

impl DataFrame {
    /// A table with a row of statistics for each column. The standard deviation is that of a sample.
    pub fn describe(&self) -> Result<Self> {
        let summaries: Vec<_> = self.columns().map(|(_, column)| Summary::of(column)).collect::<Result<_>>()?;
        let counts = |count: &dyn Fn(&Summary) -> usize| {
            Column::of(ColumnType::Int, summaries.iter().map(|summary| Cell::Int(count(summary) as i64)))
        };
        let tops = summaries.iter().map(|summary| summary.top.as_deref().map_or(Cell::Missing, Cell::Text));
        let mut columns = vec![
            ("column", Column::of(ColumnType::Text, self.columns().map(|(name, _)| Cell::Text(name)))?),
            ("type", Column::of(ColumnType::Text, self.columns().map(|(_, column)| Cell::Text(column.kind().name())))?),
            ("count", counts(&|summary| summary.present)?),
            ("missing", counts(&|summary| self.rows() - summary.present)?),
            ("unique", counts(&|summary| summary.distinct)?),
            ("top", Column::of(ColumnType::Text, tops)?),
        ];
        for (at, name) in ["mean", "std"].into_iter().chain(QUANTILES.map(|(name, _)| name)).enumerate() {
            columns
                .push((name, Column::of(ColumnType::Float, summaries.iter().map(|own| Cell::Float(own.numbers[at])))?));
        }
        Self::new(columns)
    }
}
