//! A model's input from the few rows of a request. Parsing a column costs more than most predictions do, so one that
//! is given as numbers is taken as it is.

use std::collections::HashMap;

use talario::{Result, Scalar};
use talario_data::{Cell, Column, ColumnType, Conventions, DataFrame, Field, FrameBuilder, Provenance};

use crate::classes::cells;
use crate::value::Input;

/// With more rows, the cost for each column no longer counts.
const MAX_ROWS: usize = 16;

/// The table that a builder would give, or `None` unless there are few rows, and each is an array with a plain cell
/// under the name of each field.
pub fn read(rows: Input<'_>, fields: &[Field<'_>]) -> Result<Option<DataFrame>> {
    let Some(cells) = cells_by_row(rows, fields) else { return Ok(None) };
    let rows = cells.chunks(fields.len());
    let typed =
        Vec::from_iter(fields.iter().enumerate().map(|(at, own)| numbers(own, rows.clone().map(|row| row[at]))));
    let others = Vec::from_iter((0..fields.len()).filter(|&at| typed[at].is_none()));
    let mut builder = FrameBuilder::new(&[], None, Conventions::default());
    for row in rows {
        builder.push_row(others.iter().map(|&at| (fields[at].name, row[at])))?;
    }
    let read = builder.conform(&Vec::from_iter(others.iter().map(|&at| fields[at])))?;
    let columns = fields
        .iter()
        .zip(typed)
        .map(|(field, typed)| Ok((field.name, typed.map_or_else(|| read.column(field.name).cloned(), Ok)?)));
    DataFrame::new(columns.collect::<Result<Vec<_>>>()?).map(Some)
}

fn cells_by_row<'a>(rows: Input<'a>, fields: &[Field<'_>]) -> Option<Vec<Cell<'a>>> {
    let Input::Array(rows) = rows else { return None };
    if fields.is_empty() || !(1..=MAX_ROWS).contains(&rows.keyed().take(MAX_ROWS + 1).count()) {
        return None;
    }
    let (positions, mut found) = (HashMap::<_, _>::from_iter(fields.iter().map(|own| own.name).zip(0..)), Vec::new());
    for (_, row) in rows.keyed() {
        let (Input::Array(row), start) = (row, found.len()) else { return None };
        found.resize(start + fields.len(), None);
        for (key, value) in row.keyed() {
            let name =
                cells::text_of(key.map_or_else(|number| Input::Scalar(Scalar::Int(number)), Input::Bytes)).ok()?;
            if let Some(&at) = positions.get(&*name) {
                found[start + at] = Some(cells::cell(value).ok()?);
            }
        }
    }
    found.into_iter().collect()
}

/// The column, if its cells are numbers of the field's type that no option of the model would change.
fn numbers<'a>(field: &Field<'_>, cells: impl Iterator<Item = Cell<'a>> + Clone) -> Option<Column> {
    let typed = |cell| match (field.kind, cell) {
        (ColumnType::Float | ColumnType::Int, Cell::Missing) => Some(cell),
        (ColumnType::Float, Cell::Float(number)) => number.is_finite().then_some(cell),
        (ColumnType::Float, Cell::Int(number)) => i32::try_from(number).ok().map(|own| Cell::Float(own.into())),
        (ColumnType::Int, Cell::Int(_)) => Some(cell),
        _ => None,
    };
    let is_plain = cells.clone().all(|cell| typed(cell).is_some()) && field.accepts(field.kind, &Provenance::default());
    is_plain.then(|| Column::of(field.kind, cells.filter_map(typed)).ok())?
}
