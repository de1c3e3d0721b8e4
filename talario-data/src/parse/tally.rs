//! Counting how many cells of a column are numbers or dates, and which of the two readings of those they need.

use super::words::is_missing;
use crate::Cell;

/// In a column that is mostly numbers or dates, up to this many distinct words count as mistakes.
const STRAY_WORDS: usize = 3;

/// More distinct words also count as mistakes, if they fill at most one cell in this many.
const STRAY_SHARE: usize = 10;

/// The cells of a column, which are gone through several times.
pub(crate) trait Cells<'a>: ExactSizeIterator<Item = Cell<'a>> + Clone {}

impl<'a, T: ExactSizeIterator<Item = Cell<'a>> + Clone> Cells<'a> for T {}

/// A cell without its padding, unless it is missing.
pub(super) fn present(cell: Cell<'_>) -> Option<Cell<'_>> {
    match cell {
        Cell::Text(text) => Some(text.trim()).filter(|text| !is_missing(text)).map(Cell::Text),
        _ => cell.kind().map(|_| cell),
    }
}

/// The counts for one column and one type. A misfit is a cell that has no reading.
#[derive(Default)]
pub(super) struct Tally<'a> {
    fits: usize,
    misfits: usize,
    distinct_misfits: Vec<Cell<'a>>,
    /// How many cells have only the first reading, and only the second.
    votes: [usize; 2],
    /// The first cell whose readings differ, and its row.
    pub ambiguous: Option<(usize, Cell<'a>)>,
}

impl<'a> Tally<'a> {
    pub fn new<T: PartialEq>(cells: impl Cells<'a>, mut readings: impl FnMut(Cell<'a>) -> [Option<T>; 2]) -> Self {
        let (mut tally, count) = (Self::default(), cells.len());
        for (row, cell) in cells.enumerate().filter_map(|(row, cell)| Some((row, present(cell)?))) {
            match readings(cell) {
                [None, None] => {
                    tally.misfits += 1;
                    if tally.distinct_misfits.len() <= STRAY_WORDS && !tally.distinct_misfits.contains(&cell) {
                        tally.distinct_misfits.push(cell);
                    }
                    // Stop once the remaining cells could not change the outcome.
                    if tally.misfits > count / if tally.distinct_misfits.len() > STRAY_WORDS { STRAY_SHARE } else { 2 }
                    {
                        break;
                    }
                    continue;
                }
                [Some(first), Some(second)] if first == second => {}
                [Some(_), Some(_)] => tally.ambiguous = tally.ambiguous.or(Some((row, cell))),
                [_, second] => tally.votes[usize::from(second.is_some())] += 1,
            }
            tally.fits += 1;
        }
        tally
    }

    pub fn has_misfits(&self) -> bool {
        self.misfits > 0
    }

    /// Whether the column has this type: most cells fit, and any others look like mistakes.
    pub fn is_convincing(&self) -> bool {
        let are_rare = self.fits + self.misfits >= STRAY_SHARE * self.misfits;
        self.fits > self.misfits && (self.distinct_misfits.len() <= STRAY_WORDS || are_rare)
    }

    /// Whether more cells need the second reading than the first, unless none needs either.
    pub fn winner(&self) -> Option<bool> {
        (self.votes != [0; 2]).then_some(self.votes[1] > self.votes[0])
    }
}
