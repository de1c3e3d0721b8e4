//! Choosing the features of a training set's columns.

use std::cmp::Reverse;

use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};
use talario_data::features::ValueCounts;
use talario_data::{Cell, Column, ColumnType};

use super::MAX_BINS;
use super::split::MIN_CATEGORY_ROWS;
use crate::feature::Places;
use crate::samples::{Columns, entries};
use crate::{DatePart, Encoding, Feature, Input};

/// The most categories of one column. With the bin for missing cells, they fit 16 bits.
const MAX_CATEGORIES: usize = u16::MAX as usize;

/// Whether a date also gives its [parts](DatePart) as features.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DateParts {
    With,
    Without,
}

/// The features of all columns but the sparse ones.
pub(crate) fn dense_features(
    columns: &Columns<'_>,
    inputs: &[Input],
    categorical: &[usize],
    parts: DateParts,
) -> Result<Vec<Feature>> {
    let (limits, places, mut features) = (Limits::current(), Places::of(inputs), Vec::new());
    let mut is_listed = limits.filled(false, inputs.len())?;
    for &at in categorical {
        ensure!(at < columns.named.len(), Argument, "there is no column {at} of a table to read as categories");
        is_listed[at] = true;
    }
    for (at, Input { name, kind, .. }) in inputs.iter().enumerate() {
        let mut add = |encoding| limits.push(&mut features, Feature { position: places.start(at), encoding });
        match (kind, is_listed[at]) {
            (ColumnType::Sparse, true) => bail!(Argument, "column '{name}' is sparse, so it cannot be categorical"),
            (ColumnType::Sparse, false) => {}
            (ColumnType::Text, _) | (_, true) => add(categories(columns.named[at].1)?)?,
            (ColumnType::Date, _) if parts == DateParts::With => {
                add(Encoding::Number)?;
                DatePart::ALL.into_iter().map(Encoding::DatePart).try_for_each(add)?;
            }
            _ => add(Encoding::Number)?,
        }
    }
    Ok(features)
}

/// Of many categories, those that are too rare to learn anything of are left out. So ids and free text give none.
fn categories(column: &Column) -> Result<Encoding> {
    let (limits, counts) = (Limits::current(), ValueCounts::of_categories(column)?);
    let least = if counts.iter().len() > MAX_BINS { MIN_CATEGORY_ROWS } else { 1 };
    let mut kept = limits.collect(counts.iter().filter(|&(_, count)| count >= least))?;
    limits.sort_by(&mut kept, |a, b| Reverse(a.1).cmp(&Reverse(b.1)))?;
    let cells = kept.iter().take(MAX_CATEGORIES).map(|&(cell, _)| cell);
    if column.kind() == ColumnType::Text {
        return Encoding::names(limits.collect(cells.map(|cell| cell.to_string()))?);
    }
    let number = |cell| if let Cell::Date(date) = cell { Some(date.microseconds() as f64) } else { cell.number() };
    Ok(Encoding::levels(&limits.collect(cells.filter_map(number))?))
}

/// The elements of a sparse column that are not zero in at least `least` of these rows.
pub(crate) fn sparse_features(column: &Column, width: usize, rows: &[u32], least: usize) -> Result<Vec<u32>> {
    let limits = Limits::current();
    let mut counts = limits.filled(0_u32, width)?;
    for row in limits.iter(rows) {
        entries(column, *row? as usize).iter().for_each(|&(element, _)| counts[element as usize] += 1);
    }
    limits.collect((0..).zip(counts).filter(|&(_, count)| count as usize >= least).map(|(element, _)| element))
}
