//! Choosing the type of a column.

use super::error::{ReadError, ReadResult};
use super::number::{Number, decimal_mark};
use super::reader::{Choices, Parsed, Reader};
use super::tally::{Cells, Tally, present};
use super::{date, words};
use crate::{Cell, Column, ColumnType, NullWords, Provenance, Spelling, Style, Values};

/// How many cells decide the style of a column.
const STYLE_SAMPLE: usize = 100;

/// What a column is for, which limits the types that its text may become.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Declared(ColumnType),
    Feature,
    /// Text that a model will read later.
    Unparsed,
    /// Labels from a delimited file, where everything is text.
    DelimitedLabel,
    /// Labels from a program. Their strings stay strings, since the program could have passed integers.
    TypedLabel,
}

impl Reader {
    /// A column, and the readings that its cells prove.
    pub fn read<'a>(&self, name: &str, given: impl Cells<'a>, role: Role) -> ReadResult<(Column, Choices)> {
        let cells = self.unmarked(given.clone());
        let advice = |error: ReadError| {
            error.advising(&format!("; correct it, or pass types: ['{name}' => 'string']")).advising_marker()
        };
        let parsed = match role {
            Role::Declared(kind) => self.declared(cells, kind),
            Role::Unparsed => self.unparsed(cells),
            _ => self.infer(cells, role).map_err(advice),
        }?;
        let spelling = self.spelling(given, &parsed)?;
        Ok((Column::new(parsed.values, Provenance::new(parsed.format, spelling)), parsed.proven))
    }

    fn unparsed<'a>(&self, cells: impl Cells<'a>) -> ReadResult<Parsed> {
        let values = cells.clone().filter_map(present);
        let mut parsed = self.texts(cells, null_words(values.clone()))?;
        // The file's own floats have just been written with points, whatever mark the model was trained on.
        let has_comma = |cell| matches!(cell, Cell::Text(text) if decimal_mark(text) == Some(','));
        if values.clone().any(|cell| matches!(cell, Cell::Float(_))) && !values.clone().any(has_comma) {
            parsed.format.given.decimal = Some('.');
        }
        Ok(parsed)
    }

    fn infer<'a>(&self, cells: impl Cells<'a>, role: Role) -> ReadResult<Parsed> {
        let values = cells.clone().filter_map(present);
        let keeps_spelling = role == Role::TypedLabel && cells.clone().any(is_text);
        let as_text =
            || self.texts(cells.clone(), if keeps_spelling { NullWords::Text } else { null_words(values.clone()) });
        if values.clone().next().is_none() {
            let has_answers = cells.clone().any(|cell| matches!(cell, Cell::Text(text) if words::may_be_answer(text)));
            return if keeps_spelling || has_answers { as_text() } else { self.declared(cells, ColumnType::Float) };
        }
        let may_retype = role == Role::Feature || !values.clone().any(is_text);
        if may_retype && are_truths(values.clone()) {
            return self.truths(cells);
        }
        // A date format such as `Ymd` wins over reading the same cells as numbers.
        let has_format = |cell| is_text(cell) && self.formatted_date(cell, self.date_rules).is_some();
        if may_retype && values.clone().all(has_format) {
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
        let has_floats = has_floats[usize::from(numbers.winner().or(self.fallback.decimal_comma) == Some(true))];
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
        let are_seasons = || values.clone().all(|cell| matches!(cell, Cell::Text(text) if date::is_season(text)));
        match (may_retype && !are_seasons()).then(|| Tally::new(cells.clone(), |cell| self.date(cell))) {
            Some(dates) if dates.is_convincing() => self.dates(cells, &dates),
            _ => as_text(),
        }
    }

    /// Refuses a long id in a column of floats. As a float it would lose digits, and as text it would make the floats
    /// text.
    fn check_digits<'a>(&self, cells: impl Cells<'a>) -> ReadResult<()> {
        let is_changed = |&(_, cell): &(usize, Cell<'_>)| {
            self.number(cell)[0].is_some_and(|id| id.is_fragile() && id.float().to_string() != cell.to_string())
        };
        let changed = cells.enumerate().filter_map(|(row, cell)| Some((row, present(cell)?))).find(is_changed);
        let complaint = "would lose digits as a float, which types: 'float' allows";
        changed.map_or(Ok(()), |(row, cell)| Err(ReadError::invalid(row, cell, complaint)))
    }

    /// Records the text of the cells that cannot be written again from their values.
    fn spelling<'a>(
        &self,
        cells: impl Cells<'a>,
        Parsed { values, format, .. }: &Parsed,
    ) -> ReadResult<Option<Spelling>> {
        if !cells.clone().any(is_text) {
            return Ok(None);
        }
        let text = |cell| if let Cell::Text(text) = cell { Some(text.trim()) } else { None };
        let style = Style::of(format.decimal_comma == Some(true), cells.clone().take(STYLE_SAMPLE).filter_map(text));
        let mut spelling = Spelling::new((!matches!(values, Values::Text(_))).then_some(style));
        for (row, cell) in cells.enumerate() {
            self.limits.check(0)?;
            match (text(cell), values.cell(row)) {
                (None | Some(""), Cell::Missing) | (_, Cell::Text(_)) | (Some("true" | "false"), Cell::Bool(_)) => {}
                (Some(text), Cell::Date(_)) if format.given.date_format.is_none() && date::is_as_shown(text) => {}
                (Some(text), Cell::Int(_) | Cell::Float(_)) if style.writes(text, f64::DIGITS) => {}
                (Some(text), _) => spelling.push(row, text, self.limits)?,
                (None, _) => spelling.push_value(row, self.limits)?,
            }
        }
        Ok(Some(spelling))
    }
}

fn is_text(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Text(_))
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

/// Whether a few values repeat. Labels such as `'1.10'` are then classes, like versions, and not prices from a
/// database.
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

fn null_words<'a>(values: impl Iterator<Item = Cell<'a>>) -> NullWords {
    let is_code = |cell| matches!(cell, Cell::Text(text) if matches!(text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']));
    let mut values = values.peekable();
    if values.peek().is_some() && values.all(is_code) { NullWords::MissingButNa } else { NullWords::Missing }
}
