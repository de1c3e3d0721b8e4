//! Reading cells as a known type.

use talario_core::{Error, ErrorKind, Result, bail, host_vec};

use super::date_format::DateFormat;
use super::number::{Number, amount};
use super::tally::{Cells, Tally, present};
use super::{Conventions, date, words};
use crate::{Cell, ColumnType, Date, Texts, Values};

/// The most characters of a cell that an error shows.
const SHOWN: usize = 60;

/// Which of the two readings of numbers and of dates is meant, where that is known.
#[derive(Clone, Copy, Default)]
pub(crate) struct Habits {
    /// 0 for a point, and 1 for a comma.
    pub decimal: Option<usize>,
    /// 0 for the day first, and 1 for the month.
    pub order: Option<usize>,
}

/// When 1.234 may be a thousand and more, in a column that proves no decimal mark.
#[derive(Clone, Copy)]
pub(crate) enum Doubt {
    Never,
    /// Where 3.000 is beside 500: a program that keeps the zeros of one float keeps those of all.
    AmongIntegers,
    Always,
}

impl Doubt {
    fn applies<'a>(self, cells: impl Cells<'a>) -> bool {
        let has = |test: fn(&str) -> bool| {
            cells.clone().filter_map(present).any(|cell| matches!(cell, Cell::Text(text) if test(text)))
        };
        match self {
            Self::Never => false,
            Self::AmongIntegers => {
                has(|text| !text.contains('.')) && has(|text| text.contains('.') && text.ends_with('0'))
            }
            Self::Always => true,
        }
    }
}

/// Why a column cannot be read.
pub(crate) enum Fault {
    Cell { row: usize, value: String, complaint: String, is_ambiguous: bool },
    Other(Error),
}

impl Fault {
    pub(super) fn at(row: usize, cell: Cell<'_>, complaint: impl Into<String>, is_ambiguous: bool) -> Self {
        let mut value = cell.to_string();
        if let Some((end, _)) = value.char_indices().nth(SHOWN) {
            value.replace_range(end.., "...");
        }
        Self::Cell { row, value, complaint: complaint.into(), is_ambiguous }
    }

    pub fn is_ambiguous(&self) -> bool {
        matches!(self, Self::Cell { is_ambiguous: true, .. })
    }

    pub(super) fn advising(mut self, advice: &str) -> Self {
        if let Self::Cell { complaint, is_ambiguous: false, .. } = &mut self {
            complaint.push_str(advice);
        }
        self
    }

    pub fn into_error(self, kind: ErrorKind, name: &str, place: impl Fn(usize) -> String) -> Error {
        match self {
            Self::Cell { row, value, complaint, .. } => {
                Error::new(kind, format!("{}, column '{name}': '{value}' {complaint}", place(row)))
            }
            Self::Other(error) => error,
        }
    }
}

/// The values of a column, and the habits that it proves.
pub(crate) type Parsed = std::result::Result<(Values, Habits), Fault>;

/// Reads columns under some conventions.
#[derive(Clone)]
pub(crate) struct Reader {
    /// The only decimal mark that is read.
    pub decimal: Option<usize>,
    /// What settles a column that proves nothing itself.
    pub fallback: Habits,
    pub doubts_points: Doubt,
    format: Option<DateFormat>,
}

impl Reader {
    pub fn new(conventions: &Conventions) -> Result<Self> {
        let decimal = match conventions.decimal {
            None => None,
            Some(mark @ ('.' | ',')) => Some(usize::from(mark == ',')),
            Some(mark) => bail!(Argument, "decimal must be '.' or ',', and not '{mark}'"),
        };
        let format = conventions.date_format.as_deref().map(DateFormat::new).transpose()?;
        Ok(Self { decimal, fallback: Habits::default(), doubts_points: Doubt::Never, format })
    }

    /// Reads cells as the type that the user gave.
    pub fn declared<'a>(&self, cells: impl Cells<'a>, kind: ColumnType) -> Parsed {
        match kind {
            ColumnType::Text => texts(cells, |_| false),
            ColumnType::Bool => truths(cells),
            ColumnType::Date => self.dates(cells.clone(), &Tally::new(cells, |cell| self.date(cell))),
            _ => self.numbers(cells.clone(), &Tally::new(cells, |cell| self.number(cell)), kind),
        }
    }

    pub(super) fn number(&self, cell: Cell<'_>) -> [Option<Number>; 2] {
        match cell {
            Cell::Int(value) => [Some(Number::from_int(value)); 2],
            Cell::Float(value) => [Some(Number::Float(value)); 2],
            Cell::Text(text) => only(self.decimal, Number::readings(text)),
            _ => [None; 2],
        }
    }

    pub(super) fn formatted_date(&self, cell: Cell<'_>) -> Option<Date> {
        match cell {
            Cell::Text(text) => self.format.as_ref()?.parse(text),
            _ => None,
        }
    }

    pub(super) fn date(&self, cell: Cell<'_>) -> [Option<Date>; 2] {
        let order = self.format.as_ref().and_then(DateFormat::is_month_first).map(usize::from);
        match (self.formatted_date(cell), cell) {
            (Some(date), _) | (_, Cell::Date(date)) => [Some(date); 2],
            (_, Cell::Text(text)) => only(order, date::readings(text)),
            _ => [None; 2],
        }
    }

    pub(super) fn numbers<'a>(&self, cells: impl Cells<'a>, tally: &Tally<'a>, kind: ColumnType) -> Parsed {
        let has_comma = |cell: Cell<'_>| matches!(cell, Cell::Text(text) if text.contains(','));
        let settled = tally.winner().or(self.fallback.decimal);
        let mark = match tally.ambiguous {
            Some((row, cell))
                if settled.is_none() && (self.doubts_points.applies(cells.clone()) || cells.clone().any(has_comma)) =>
            {
                let complaint = "may have decimals or thousands; pass decimal: '.' or decimal: ','";
                return Err(Fault::at(row, cell, complaint, true));
            }
            _ => settled.unwrap_or(0),
        };
        let number = |cell| match cell {
            Cell::Bool(value) => Some(Number::Int(value.into())),
            _ => self.number(cell)[mark],
        };
        let values = match kind {
            ColumnType::Int => {
                Values::Int(each(cells.clone(), Values::MISSING, "an integer", |cell| number(cell)?.int())?)
            }
            _ => Values::Float(each(cells.clone(), f64::NAN, "a number", |cell| number(cell).map(Number::float))?),
        };
        check_currency(cells)?;
        Ok((values, Habits { decimal: tally.winner(), order: None }))
    }

    pub(super) fn dates<'a>(&self, cells: impl Cells<'a>, tally: &Tally<'a>) -> Parsed {
        let order = match (tally.winner().or(self.fallback.order), tally.ambiguous) {
            (None, Some((row, cell))) => {
                let complaint = "may start with the day or the month; pass dateFormat: 'd/m/Y' or dateFormat: 'm/d/Y'";
                return Err(Fault::at(row, cell, complaint, true));
            }
            (order, _) => order.unwrap_or(0),
        };
        let values = each(cells, Values::MISSING, "a date", |cell| self.date(cell)[order].map(Date::microseconds));
        let values = values.map_err(|fault| fault.advising("; dateFormat: gives the form of dates"))?;
        Ok((Values::Date(values), Habits { decimal: None, order: tally.winner() }))
    }
}

/// A number drops its symbol, so all must have the same.
fn check_currency<'a>(cells: impl Cells<'a>) -> std::result::Result<(), Fault> {
    let mut amounts = cells.enumerate().filter_map(|(row, cell)| match cell {
        Cell::Text(text) => Some((row, cell, amount(text.trim())?.0)),
        _ => None,
    });
    let Some((_, _, first)) = amounts.next() else { return Ok(()) };
    let other = amounts.find(|&(_, _, symbol)| symbol != first);
    other.map_or(Ok(()), |(row, cell, _)| {
        Err(Fault::at(row, cell, format!("is not in {first}, as those before it are"), false))
    })
}

/// Readings, under the one convention if it was given.
fn only<T: Copy>(given: Option<usize>, readings: [T; 2]) -> [T; 2] {
    given.map_or(readings, |given| [readings[given]; 2])
}

fn each<'a, T: Copy>(
    cells: impl Cells<'a>,
    missing: T,
    expected: &str,
    read: impl Fn(Cell<'a>) -> Option<T>,
) -> std::result::Result<Vec<T>, Fault> {
    let mut values = host_vec(cells.len()).map_err(Fault::Other)?;
    for (row, cell) in cells.enumerate() {
        let value = present(cell).map_or(Some(missing), &read);
        values.push(value.ok_or_else(|| Fault::at(row, cell, format!("is not {expected}"), false))?);
    }
    Ok(values)
}

pub(super) fn truths<'a>(cells: impl Cells<'a>) -> Parsed {
    let truth = |cell| match cell {
        Cell::Text(digit @ ("0" | "1")) => Some(digit == "1"),
        Cell::Text(text) => words::truth(text),
        _ => cell.number().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0),
    };
    Ok((Values::Bool(each(cells, None, "true or false", |cell| truth(cell).map(Some))?), Habits::default()))
}

/// Empty cells are always missing.
pub(super) fn texts<'a>(cells: impl Cells<'a>, is_null: impl Fn(&str) -> bool) -> Parsed {
    let mut texts = Texts { codes: host_vec(cells.len()).map_err(Fault::Other)?, ..Texts::default() };
    for cell in cells {
        match cell {
            Cell::Text(text) => texts.push(Some(text).filter(|text| !text.is_empty() && !is_null(text))),
            _ => texts.push(cell.kind().map(|_| cell.to_string()).as_deref()),
        }
    }
    Ok((Values::Text(texts), Habits::default()))
}
