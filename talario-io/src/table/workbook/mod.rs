//! One sheet of an xlsx or ods workbook.

mod choice;
mod grid;
mod merges;
mod survey;
mod value;
mod watch;

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use calamine::{Data, DataRef, Ods, Reader, Xlsx};
use talario_core::limits::Limits;
use talario_core::{Error, Result, error};
use talario_data::DataFrame;

use self::choice::{Contents, choose};
use self::grid::Grid;
use self::survey::{Kind, OdsSheets};
use self::value::{Epoch, Value};
use self::watch::Watch;
use super::TableOptions;
use crate::source::unreadable;
use crate::table::guard::{Expansion, contain_panics};

pub(super) fn frame(path: &Path, options: &TableOptions) -> Result<DataFrame> {
    let file = File::open(path).map_err(unreadable)?;
    let (expansion, watch) = (Expansion::of(file.metadata().map_err(unreadable)?.len()), Watch::new(Limits::current()));
    let (mut file, mut grid) = (watch.over(BufReader::new(file)), Grid::new(options, &expansion));
    let read = contain_panics(|| {
        let kind = survey::survey(&mut file, &expansion, &watch)?;
        file.rewind().map_err(unreadable)?;
        match kind {
            Kind::Xlsx { has_merges } => read_xlsx(file, options, has_merges, &mut grid),
            Kind::Ods(found) => read_ods(file, options, &found, &mut grid),
        }
    });
    watch.outcome().and(read)?;
    grid.finish()
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(File, "it is a damaged workbook: {cause}")
}

/// The sheet is read a cell at a time, so one far cell does not make a range of billions.
fn read_xlsx(file: impl Read + Seek, options: &TableOptions, has_merges: bool, grid: &mut Grid<'_>) -> Result<()> {
    let mut book = Xlsx::new(file).map_err(damaged)?;
    let sheets = book.sheets_metadata().to_vec();
    let epoch = if book.has_1904_epoch() { Epoch::Of1904 } else { Epoch::Of1900 };
    let chosen = choose(&sheets, options, |name| {
        let mut cells = book.worksheet_cells_reader(name).map_err(damaged)?;
        let cells = std::iter::from_fn(|| cells.next_cell().map_err(damaged).transpose());
        Contents::of(cells.map(|cell| cell.map(|cell| (cell.get_position().0, cell.get_value().clone().into()))))
    })?;
    // They are listed after the cells, so finding them takes another pass.
    if has_merges {
        grid.merge(&book.merge_cells_by_sheet_name(&sheets[chosen].name).map_err(damaged)?)?;
    }
    let mut cells = book.worksheet_cells_reader(&sheets[chosen].name).map_err(damaged)?;
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
        let is_uncomputed = cell.formula.is_some() && cell.value == DataRef::Empty;
        grid.push(cell.pos, if is_uncomputed { Some(Value::Uncomputed) } else { Value::of(cell.value.into(), epoch) })?;
    }
    Ok(())
}

fn read_ods(file: impl Read + Seek, options: &TableOptions, found: &OdsSheets, grid: &mut Grid<'_>) -> Result<()> {
    let mut book = Ods::new(file).map_err(|cause| match cause {
        calamine::OdsError::Password => error!(File, "it is a workbook with a password"),
        _ => damaged(cause),
    })?;
    let sheets = book.sheets_metadata().to_vec();
    let chosen = choose(&sheets, options, |name| {
        let range = book.worksheet_range(name).map_err(damaged)?;
        Contents::of(range.used_cells().map(|(row, _, cell)| Ok((row as u32, cell.clone()))))
    })?;
    if let Some(&(_, place)) = found.uncomputed.iter().find(|&&(sheet, _)| sheet == chosen) {
        return Err(grid::uncomputed(place));
    }
    let merges = found.merges.iter().filter(|(sheet, _)| *sheet == chosen).map(|&(_, range)| range);
    grid.merge(&Vec::from_iter(merges))?;
    let range = book.worksheet_range(&sheets[chosen].name).map_err(damaged)?;
    drop(book);
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().try_for_each(|(row, column, cell): (_, _, &Data)| {
        grid.push((top + row as u32, left + column as u32), Value::of(cell.clone(), Epoch::Of1900))
    })
}
