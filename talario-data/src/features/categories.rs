//! The distinct values of a column, and numbering cells by them.

use talario_core::{Result, ensure};

use crate::rows::order;
use crate::{Cell, Column, SparseVectors, Values};

/// The most cells that one column is spread over: 2 GiB.
const MAX_DENSE_CELLS: usize = 1 << 28;

/// Each value in order, and how many cells have it. Missing cells are left out.
pub fn value_counts(column: &Column) -> Vec<(Cell<'_>, usize)> {
    let keys = column.sort_keys();
    let mut rows: Vec<_> = (0..column.count()).filter(|&row| column.cell(row) != Cell::Missing).collect();
    rows.sort_unstable_by_key(|&row| keys[row]);
    rows.chunk_by(|&a, &b| keys[a] == keys[b]).map(|rows| (column.cell(rows[0]), rows.len())).collect()
}

/// Each cell's position among the categories. It is missing for a cell that is none of them.
pub fn positions(name: &str, column: &Column, categories: &[Cell<'_>]) -> Result<Column> {
    let held: Vec<_> = categories.iter().map(|&category| column.comparable(name, category)).collect::<Result<_>>()?;
    let mut sorted: Vec<_> = held.iter().map(|category| category.cell(0)).zip(0..).collect();
    sorted.sort_by(|a, b| order(a.0, b.0));
    let position = |cell| sorted.binary_search_by(|own| order(own.0, cell)).map_or(Values::MISSING, |at| sorted[at].1);
    Ok(Values::Int(column.cells().map(position).collect()).into())
}

/// For each cell, a 1 in the slot of its category: as a column for each slot, or as one sparse column.
/// Categories past the last slot share that one.
pub fn one_hot(positions: &Column, slots: usize, sparse: bool) -> Result<Vec<Column>> {
    let slot = |cell: Cell<'_>| Some((cell.number()? as usize).min(slots.checked_sub(1)?));
    if sparse {
        let mut vectors = SparseVectors::new(slots);
        positions.cells().for_each(|cell| vectors.push(slot(cell).map(|slot| (slot as u32, 1.0)).as_slice()));
        return Ok(vec![Values::Sparse(vectors).into()]);
    }
    let cells = slots.saturating_mul(positions.count());
    ensure!(
        cells <= MAX_DENSE_CELLS,
        Memory,
        "{slots} columns of {} rows are too many; ask for sparse output",
        positions.count()
    );
    let mut columns = vec![vec![0.0; positions.count()]; slots];
    for (row, slot) in positions.cells().enumerate().filter_map(|(row, cell)| Some((row, slot(cell)?))) {
        columns[slot][row] = 1.0;
    }
    Ok(columns.into_iter().map(|ones| Values::Float(ones).into()).collect())
}
