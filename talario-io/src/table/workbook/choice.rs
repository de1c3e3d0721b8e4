//! Choosing the sheet to read.

use calamine::{Data, SheetType, SheetVisible};
use talario_core::{Result, bail, error};

use crate::table::{Sheet, TableOptions};

/// With more sheets than this, one must be named, even if the others are empty.
const SHEETS_TRIED: usize = 20;

const NOTE_LINES: usize = 20;

pub(super) enum Contents {
    Nothing,
    /// A few lines of text, with one cell in each. It is read only if no sheet has more.
    Note,
    Table,
}

impl Contents {
    /// Each cell comes with its row.
    pub fn of(cells: impl Iterator<Item = Result<(u32, Data)>>) -> Result<Self> {
        let (mut lines, mut last) = (0, None);
        for cell in cells {
            match cell? {
                (_, Data::Empty) => {}
                (row, Data::String(_)) if last != Some(row) && lines < NOTE_LINES => {
                    (lines, last) = (lines + 1, Some(row))
                }
                _ => return Ok(Self::Table),
            }
        }
        Ok(if lines == 0 { Self::Nothing } else { Self::Note })
    }
}

/// The sheet that was asked for, or else the only visible one that has a table.
pub(super) fn choose(
    sheets: &[calamine::Sheet],
    options: &TableOptions,
    mut contents: impl FnMut(&str) -> Result<Contents>,
) -> Result<usize> {
    let list = |places: &[usize]| {
        let names = Vec::from_iter(places.iter().take(SHEETS_TRIED).map(|&at| format!("'{}'", sheets[at].name)));
        format!("[{}{}]", names.join(", "), if places.len() > SHEETS_TRIED { ", ..." } else { "" })
    };
    let all = Vec::from_iter((0..sheets.len()).filter(|&at| sheets[at].typ == SheetType::WorkSheet));
    if let Some(sheet) = &options.sheet {
        let (found, asked) = match sheet {
            Sheet::Named(name) => (all.iter().find(|&&at| sheets[at].name == *name), format!("'{name}'")),
            Sheet::At(position) => (all.get(*position), format!("at position {position}")),
        };
        return found.copied().ok_or_else(|| error!(File, "there is no sheet {asked}; the sheets are {}", list(&all)));
    }
    let (mut notes, mut tables) = (Vec::new(), Vec::new());
    for (tried, &at) in all.iter().filter(|&&at| sheets[at].visible == SheetVisible::Visible).enumerate() {
        match if tried < SHEETS_TRIED { contents(&sheets[at].name)? } else { Contents::Table } {
            Contents::Nothing => {}
            Contents::Note => notes.push(at),
            Contents::Table => tables.push(at),
        }
    }
    let candidates = if tables.is_empty() { notes } else { tables };
    match &candidates[..] {
        [only] => Ok(*only),
        [] => bail!(File, "it is empty: no visible sheet of {} has a cell", list(&all)),
        several @ [first, ..] => {
            bail!(File, "it has the sheets {}; choose one, as with sheet: '{}'", list(several), sheets[*first].name)
        }
    }
}
