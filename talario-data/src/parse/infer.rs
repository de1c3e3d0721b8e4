//! Choosing the type of a column.

use super::convert::{Fault, Parsed, Reader, texts, truths};
use super::number::Number;
use super::tally::{Cells, Tally, present};
use super::words;
use crate::{Cell, ColumnType};

/// What a column is for, which limits the types that its text may become.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Declared(ColumnType),
    Feature,
    /// Labels from a file, where everything is text.
    SpelledLabel,
    /// Labels from a program, which could have given integers had it meant them.
    TypedLabel,
}

impl Reader {
    pub fn read<'a>(&self, name: &str, cells: impl Cells<'a>, role: Role) -> Parsed {
        if let Role::Declared(kind) = role {
            return self.declared(cells, kind);
        }
        let advice = |fault: Fault| fault.advising(&format!("; correct it, or pass types: ['{name}' => 'string']"));
        self.infer(cells, role).map_err(advice)
    }

    fn infer<'a>(&self, cells: impl Cells<'a>, role: Role) -> Parsed {
        let values = cells.clone().filter_map(present);
        let is_text = |cell| matches!(cell, Cell::Text(_));
        let keeps_spelling = role == Role::TypedLabel && cells.clone().any(is_text);
        let as_text = || {
            let has_codes = are_codes(values.clone());
            texts(cells.clone(), |text| !keeps_spelling && words::is_null(text) && !(has_codes && text == "NA"))
        };
        if values.clone().next().is_none() {
            return if keeps_spelling { as_text() } else { self.declared(cells, ColumnType::Float) };
        }
        let may_retype = role == Role::Feature || !values.clone().any(is_text);
        if may_retype && are_truths(values.clone()) {
            return truths(cells);
        }
        // A format such as Ymd takes what would be numbers.
        if may_retype && values.clone().all(|cell| self.formatted_date(cell).is_some()) {
            return self.declared(cells, ColumnType::Date);
        }

        let (mut has_ids, mut is_fragile, mut has_floats) = (false, false, [false; 2]);
        let numbers = Tally::new(cells.clone(), |cell| {
            let readings = self.number(cell);
            has_ids |= matches!(readings[0], Some(Number::Id(..)));
            is_fragile |= readings[0].is_some_and(Number::is_fragile);
            has_floats = [0, 1].map(|mark| has_floats[mark] || matches!(readings[mark], Some(Number::Float(_))));
            readings
        });
        let has_floats = has_floats[numbers.winner().or(self.fallback.decimal).unwrap_or(0)];
        let may_be_classes = || !has_floats || has_ids || repeat_few(values.clone());
        let are_classes = keeps_spelling && may_be_classes() && (numbers.has_misfits() || values.clone().all(is_text));
        if has_ids && !has_floats || are_classes {
            return as_text();
        }
        if has_floats && is_fragile && numbers.is_convincing() {
            self.check_digits(cells.clone())?;
        }
        if numbers.is_convincing() {
            return self.numbers(cells, &numbers, if has_floats { ColumnType::Float } else { ColumnType::Int });
        }
        match may_retype.then(|| Tally::new(cells.clone(), |cell| self.date(cell))) {
            Some(dates) if dates.is_convincing() => self.dates(cells, &dates),
            _ => as_text(),
        }
    }

    /// An id among floats would lose digits as a float, and as text would take the floats with it.
    fn check_digits<'a>(&self, cells: impl Cells<'a>) -> Result<(), Fault> {
        let is_changed = |&(_, cell): &(usize, Cell<'_>)| {
            self.number(cell)[0].is_some_and(|id| id.is_fragile() && id.float().to_string() != cell.to_string())
        };
        let changed = cells.enumerate().filter_map(|(row, cell)| Some((row, present(cell)?))).find(is_changed);
        let complaint = "would lose digits as a float, which types: 'float' allows";
        changed.map_or(Ok(()), |(row, cell)| Err(Fault::at(row, cell, complaint, false)))
    }
}

/// A column of only `F` or `N` is more likely a category, so letters count only if both values are there.
fn are_truths<'a>(values: impl Iterator<Item = Cell<'a>>) -> bool {
    let (mut seen, mut has_words) = ([false; 2], false);
    for cell in values {
        let (truth, is_word) = match cell {
            Cell::Bool(value) => (Some(value), true),
            Cell::Text(text) => (words::truth(text), text.len() > 1),
            _ => return false,
        };
        let Some(truth) = truth else { return false };
        seen[usize::from(truth)] = true;
        has_words |= is_word;
    }
    has_words || seen == [true; 2]
}

/// Decimals that a program gave as strings are prices from a database, unless a few of them repeat, as versions do.
fn repeat_few<'a>(values: impl Iterator<Item = Cell<'a>>) -> bool {
    const FEW: usize = 20;
    let (mut seen, mut count) = (Vec::new(), 0);
    for cell in values {
        count += 1;
        if !seen.contains(&cell) {
            seen.push(cell);
        }
        if seen.len() > FEW {
            return false;
        }
    }
    count >= 2 * seen.len()
}

/// Among codes of two capitals, `NA` is Namibia or North America.
fn are_codes<'a>(mut values: impl Iterator<Item = Cell<'a>>) -> bool {
    values.all(|cell| matches!(cell, Cell::Text(text) if matches!(text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z'])))
}
