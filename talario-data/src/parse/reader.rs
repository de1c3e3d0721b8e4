//! Reading cells as a known type.

use talario_core::limits::{Deadline, Limits};
use talario_core::{Result, bail, ensure};

use super::date::{self, DateRules};
use super::date_format::DateFormat;
use super::error::{ReadError, ReadResult};
use super::number::{Amount, Number};
use super::tally::{Cells, Tally, present};
use super::words;
use crate::{Cell, ColumnType, Conventions, Date, Dictionary, Doubt, Format, NullWords, Texts, Values};

/// The most entries in the option `missing`. Each column keeps a copy of the list.
const MAX_MARKERS: usize = 1000;

/// A number may have a decimal point or comma, and a date the day or the month first. These are a cell's two
/// *readings*, and this says which is meant, where that is known.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choices {
    pub decimal_comma: Option<bool>,
    pub month_first: Option<bool>,
}

/// A column that has been read.
pub(crate) struct Parsed {
    pub values: Values,
    pub format: Format,
    /// The readings that its own cells need.
    pub proven: Choices,
}

/// Reads columns under some conventions.
pub(crate) struct Reader {
    pub given: Conventions,
    /// The only readings that are allowed.
    pub required: Choices,
    /// The readings to take where a cell is valid under both.
    pub preferred: Choices,
    /// The readings of a column whose cells prove nothing.
    pub fallback: Choices,
    pub doubt: Doubt,
    /// Whether each cell is read alone, so that none can settle another.
    pub is_cell_by_cell: bool,
    /// Whether the model was fitted on percentages. A number without `%` is then accepted as a fraction, up to 1.
    pub expects_percentages: bool,
    pub date_rules: DateRules,
    pub limits: Limits,
    deadline: Deadline,
    date_format: Option<DateFormat>,
    missing_texts: Dictionary,
    missing_numbers: Vec<f64>,
}

impl Reader {
    pub fn new(given: &Conventions) -> Result<Self> {
        if let Some(mark) = given.decimal.filter(|mark| !['.', ','].contains(mark)) {
            bail!(Argument, "decimal must be '.' or ',', and not '{mark}'");
        }
        let years_from = given.years_from.unwrap_or(date::USUAL_YEARS_FROM);
        ensure!(
            (1000..=9900).contains(&years_from),
            Argument,
            "yearsFrom must be a year such as 1930, not {years_from}"
        );
        ensure!(given.missing.len() <= MAX_MARKERS, Argument, "missing is past the limit of {MAX_MARKERS} entries");
        let date_format = given.date_format.as_deref().map(DateFormat::new).transpose()?;
        let (limits, mut missing_texts) = (Limits::current(), Dictionary::default());
        given.missing.iter().try_for_each(|marker| missing_texts.try_intern(marker.trim(), limits).map(drop))?;
        let mut missing_numbers = limits.collect(missing_texts.iter().filter_map(Number::certain))?;
        limits.sort_by(&mut missing_numbers, f64::total_cmp)?;
        Ok(Self {
            given: given.clone(),
            required: Choices {
                decimal_comma: given.decimal.map(|mark| mark == ','),
                month_first: date_format.as_ref().and_then(DateFormat::is_month_first),
            },
            preferred: Choices::default(),
            fallback: Choices::default(),
            doubt: Doubt::Never,
            is_cell_by_cell: false,
            expects_percentages: false,
            date_rules: DateRules { years_from, to_utc: false },
            limits,
            deadline: Deadline::current(),
            date_format,
            missing_texts,
            missing_numbers,
        })
    }

    /// The cells, with those listed in the option `missing` turned into missing cells.
    ///
    /// Once time is up, every cell reads as missing. That ends each pass quickly, and the next store reports the
    /// timeout.
    pub(super) fn unmarked<'a>(&self, cells: impl Cells<'a>) -> impl Cells<'a> {
        let has_markers = !self.given.missing.is_empty();
        cells.map(
            move |cell| {
                if self.deadline.has_passed() || has_markers && self.is_marked(cell) { Cell::Missing } else { cell }
            },
        )
    }

    fn is_marked(&self, cell: Cell<'_>) -> bool {
        let number = match cell {
            Cell::Text(text) if self.missing_texts.find(text.trim()).is_some() => return true,
            Cell::Text(_) if self.missing_numbers.is_empty() => None,
            Cell::Text(text) if text.contains(['.', ',']) => match self.number(Cell::Text(text.trim())) {
                [Some(point), Some(comma)] if point != comma => None,
                [point, comma] => point.or(comma).map(Number::float),
            },
            Cell::Int(_) | Cell::Float(_) => cell.number(),
            _ => None,
        };
        number.is_some_and(|number| self.missing_numbers.binary_search_by(|own| own.total_cmp(&number)).is_ok())
    }

    /// Reads cells as a type that is not in doubt.
    pub(super) fn declared<'a>(&self, cells: impl Cells<'a>, kind: ColumnType) -> ReadResult<Parsed> {
        match kind {
            ColumnType::Text => self.texts(cells, NullWords::Text),
            ColumnType::Bool => self.truths(cells),
            ColumnType::Date => self.dates(cells.clone(), &Tally::new(cells, |cell| self.date(cell))),
            _ => self.numbers(cells.clone(), &Tally::new(cells, |cell| self.number(cell)), kind),
        }
    }

    /// A cell's readings with a decimal point and with a decimal comma.
    pub(super) fn number(&self, cell: Cell<'_>) -> [Option<Number>; 2] {
        let text = match cell {
            Cell::Int(value) => return [Some(Number::from_int(value)); 2],
            Cell::Float(value) => return [Some(Number::Float(value)); 2],
            Cell::Text(text) => text,
            _ => return [None; 2],
        };
        let mut readings = Number::readings(text);
        match (self.required.decimal_comma, self.preferred.decimal_comma) {
            (Some(comma), _) => return [readings[usize::from(comma)]; 2],
            (_, Some(comma)) => return prefer(comma, readings),
            _ => {}
        }
        if is_ambiguous(readings) && self.fallback.decimal_comma.is_none() && Amount::has_thousands_comma(text) {
            readings[1] = None;
        }
        let is_open = || is_ambiguous(readings) && self.doubts(text, || text.ends_with('0'));
        if self.is_cell_by_cell && !is_open() { prefer(false, readings) } else { readings }
    }

    /// Whether a number with two readings cannot be taken to have a decimal point.
    fn doubts(&self, text: &str, is_padded_among_integers: impl FnOnce() -> bool) -> bool {
        text.contains(',')
            || Amount::of(text).is_some_and(|amount| amount.unit != "%")
            || self.doubt == Doubt::Always
            || self.doubt == Doubt::AmongIntegers && is_padded_among_integers()
    }

    pub(super) fn formatted_date(&self, cell: Cell<'_>, rules: DateRules) -> Option<Date> {
        match cell {
            Cell::Text(text) => self.date_format.as_ref()?.parse(text, rules),
            Cell::Int(digits) => self.date_format.as_ref()?.parse(&digits.to_string(), rules),
            _ => None,
        }
    }

    /// A cell's readings with the day first and with the month first.
    pub(super) fn date(&self, cell: Cell<'_>) -> [Option<Date>; 2] {
        self.date_under(cell, self.date_rules)
    }

    fn date_under(&self, cell: Cell<'_>, rules: DateRules) -> [Option<Date>; 2] {
        let readings = match (self.formatted_date(cell, rules), cell) {
            (Some(date), _) | (_, Cell::Date(date)) => return [Some(date); 2],
            (_, Cell::Text(text)) => date::readings(text, rules),
            _ => return [None; 2],
        };
        match (self.required.month_first, self.preferred.month_first) {
            (Some(month_first), _) => [readings[usize::from(month_first)]; 2],
            (_, Some(month_first)) => prefer(month_first, readings),
            _ if self.is_cell_by_cell && !is_ambiguous(readings) => prefer(false, readings),
            _ => readings,
        }
    }

    pub(super) fn numbers<'a>(&self, cells: impl Cells<'a>, tally: &Tally<'a>, kind: ColumnType) -> ReadResult<Parsed> {
        let settled = self.required.decimal_comma.or(tally.winner()).or(self.fallback.decimal_comma);
        if let (None, Some((row, cell @ Cell::Text(text)))) = (settled, tally.ambiguous) {
            let has = |test: fn(&str) -> bool| {
                cells.clone().filter_map(present).any(|cell| matches!(cell, Cell::Text(text) if test(text)))
            };
            let is_padded = || has(|text| !text.contains('.')) && has(|text| text.contains('.') && text.ends_with('0'));
            if self.is_cell_by_cell || self.doubts(text, is_padded) || has(|text| text.contains(',')) {
                let complaint =
                    format!("may have decimals or thousands; {}", self.advice("decimal: '.' or decimal: ','"));
                return Err(ReadError::ambiguous(row, cell, complaint));
            }
        }
        let decimal_comma = settled.or(tally.ambiguous.map(|_| false));
        let number = |cell| match cell {
            Cell::Bool(value) => Some(Number::Int(value.into())),
            _ => self.number(cell)[usize::from(decimal_comma == Some(true))],
        };
        let values = match kind {
            ColumnType::Int => {
                Values::Int(self.each(cells.clone(), Values::MISSING, "an integer", |cell| number(cell)?.int())?)
            }
            _ => Values::Float(self.each(cells.clone(), f64::NAN, "a number", |cell| number(cell).map(Number::float))?),
        };
        let format = Format { decimal_comma, unit: self.unit(cells, &values)?, ..self.format() };
        Ok(Parsed { values, format, proven: Choices { decimal_comma: tally.winner(), month_first: None } })
    }

    /// Numbers drop their unit, so all must have the same one.
    fn unit<'a>(&self, cells: impl Cells<'a>, values: &Values) -> ReadResult<Option<String>> {
        let units = cells.enumerate().filter_map(|(row, cell)| match present(cell)? {
            cell @ Cell::Text(text) => Some((row, cell, Amount::of(text).map(|amount| amount.unit))),
            _ => None,
        });
        let first = units.clone().find_map(|(.., unit)| unit);
        let Some(unit) = first.or(self.expects_percentages.then_some("%")) else { return Ok(None) };
        let largest_fraction = if self.expects_percentages { 1.0 } else { 0.0 };
        for (row, cell, own) in units {
            let is_fraction = || values.cell(row).number().is_some_and(|value| value.abs() <= largest_fraction);
            let complaint = match own {
                Some(own) if own != unit => format!("is not in {unit}, as those before it are"),
                None if unit == "%" && !is_fraction() => "has no % sign, and the column holds percentages".into(),
                _ => continue,
            };
            return Err(ReadError::invalid(row, cell, complaint));
        }
        Ok(Some(unit.to_owned()))
    }

    pub(super) fn dates<'a>(&self, cells: impl Cells<'a>, tally: &Tally<'a>) -> ReadResult<Parsed> {
        let month_first = self.required.month_first.or(tally.winner()).or(self.fallback.month_first);
        if let (None, Some((row, cell))) = (month_first, tally.ambiguous) {
            let advice = self.advice("dateFormat: 'd/m/Y' or dateFormat: 'm/d/Y'");
            return Err(ReadError::ambiguous(row, cell, format!("may start with the day or the month; {advice}")));
        }
        let reading = usize::from(month_first == Some(true));
        let date = |cell| self.date(cell)[reading].map(Date::microseconds);
        let dates = self.each(cells.clone(), Values::MISSING, "a date", date);
        let dates = dates.map_err(|error| error.advising("; dateFormat: gives the form of dates"))?;
        if self.given.years_from.is_none() {
            self.check_centuries(cells, &dates, reading)?;
        }
        let proven = Choices { decimal_comma: None, month_first: tally.winner() };
        Ok(Parsed { values: Values::Date(dates), format: Format { month_first, ..self.format() }, proven })
    }

    /// Refuses a two-digit year that spreadsheets and PHP put in different centuries.
    fn check_centuries<'a>(&self, cells: impl Cells<'a>, dates: &[i64], reading: usize) -> ReadResult<()> {
        let rules = DateRules { years_from: date::SPREADSHEET_YEARS_FROM, ..self.date_rules };
        let earliest = Date::from_civil(jiff::civil::date(date::SPREADSHEET_YEARS_FROM + 100, 1, 1).into());
        let later = cells.enumerate().filter(|&(row, _)| dates[row] >= earliest.microseconds());
        for (row, cell) in later.filter_map(|(row, cell)| Some((row, present(cell)?))) {
            if self.date_under(cell, rules)[reading] != Some(Date(dates[row])) {
                let year = Date(dates[row]).to_civil().year();
                let advice = self.advice("yearsFrom: with the earliest year, such as yearsFrom: 1930");
                return Err(ReadError::ambiguous(row, cell, format!("may be in {} or {year}; {advice}", year - 100)));
            }
        }
        Ok(())
    }

    pub(super) fn truths<'a>(&self, cells: impl Cells<'a>) -> ReadResult<Parsed> {
        let truth = |cell: Cell<'_>| {
            let number = match cell {
                Cell::Text(text) => words::truth(text).map(f64::from).or_else(|| Number::certain(text)),
                _ => cell.number(),
            };
            number.filter(|number| [0.0, 1.0].contains(number)).map(|number| Some(number == 1.0))
        };
        let values = Values::Bool(self.each(cells, None, "true or false", truth)?);
        Ok(Parsed { values, format: self.format(), proven: Choices::default() })
    }

    /// Blank cells are always missing.
    pub(super) fn texts<'a>(&self, cells: impl Cells<'a>, null_words: NullWords) -> ReadResult<Parsed> {
        let (mut codes, mut dictionary) = (self.limits.with_capacity(cells.len())?, Dictionary::default());
        for cell in cells {
            let code = match cell {
                Cell::Text(text) if words::is_null(text.trim(), null_words) => Texts::MISSING,
                Cell::Text(text) if null_words == NullWords::Text => dictionary.try_intern(text, self.limits)?,
                Cell::Text(text) => dictionary.try_intern(text.trim(), self.limits)?,
                _ if cell.kind().is_none() => Texts::MISSING,
                _ => dictionary.try_intern(&cell.to_string(), self.limits)?,
            };
            self.limits.push(&mut codes, code)?;
        }
        let values = Values::Text(Texts { codes, dictionary: dictionary.into() });
        Ok(Parsed { values, format: Format { null_words, ..self.format() }, proven: Choices::default() })
    }

    fn each<'a, T: Copy>(
        &self,
        cells: impl Cells<'a>,
        missing: T,
        expected: &str,
        read: impl Fn(Cell<'a>) -> Option<T>,
    ) -> ReadResult<Vec<T>> {
        let mut values = self.limits.with_capacity(cells.len())?;
        for (row, cell) in cells.enumerate() {
            let value = present(cell).map_or(Some(missing), &read);
            let value = value.ok_or_else(|| ReadError::invalid(row, cell, format!("is not {expected}")))?;
            self.limits.push(&mut values, value)?;
        }
        Ok(values)
    }

    pub(super) fn format(&self) -> Format {
        Format { given: self.given.clone(), ..Format::NONE }
    }

    /// How to pass an option. `predict()` takes none, so rows that went straight to a model need a dataset first.
    fn advice(&self, option: &str) -> String {
        match self.is_cell_by_cell {
            true => format!(
                "the training data did not show which, so pass the rows through Dataset::fromRows with {option}"
            ),
            false => format!("pass {option}"),
        }
    }
}

fn is_ambiguous<T: PartialEq>(readings: [Option<T>; 2]) -> bool {
    matches!(readings, [Some(first), Some(second)] if first != second)
}

/// Picks the preferred reading, or the other if that is the only valid one, and returns it for both.
fn prefer<T: Copy>(second: bool, readings: [Option<T>; 2]) -> [Option<T>; 2] {
    [readings[usize::from(second)].or(readings[usize::from(!second)]); 2]
}
