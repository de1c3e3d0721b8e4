//! The calendar parts of dates: as integers, as a column for each value, or as points on a circle.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use jiff::civil::DateTime;
use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};

use crate::{Cell, Column, ColumnType, Date, Values};

type Part = fn(DateTime) -> i64;

/// Each part, by name. Days of the week count from Monday as 0, and weeks are those of ISO 8601.
const DATE_PARTS: [(&str, Part); 11] = [
    ("year", |time| time.year().into()),
    ("quarter", |time| (i64::from(time.month()) + 2) / 3),
    ("month", |time| time.month().into()),
    ("week", |time| time.iso_week_date().week().into()),
    ("day", |time| time.day().into()),
    ("dayOfWeek", |time| time.weekday().to_monday_zero_offset().into()),
    ("dayOfYear", |time| time.day_of_year().into()),
    ("hour", |time| time.hour().into()),
    ("minute", |time| time.minute().into()),
    ("second", |time| time.second().into()),
    ("timestamp", |time| Date::from_civil(time).microseconds().div_euclid(1_000_000)),
];

/// The parts that repeat, each with all its values, and with how many there are in the cycle of a date.
const SEASONS: [(&str, RangeInclusive<i64>, Part); 9] = [
    ("quarter", 1..=4, |_| 4),
    ("month", 1..=12, |_| 12),
    ("week", 1..=53, |time| time.iso_week_date().weeks_in_year().into()),
    ("day", 1..=31, |time| time.days_in_month().into()),
    ("dayOfWeek", 0..=6, |_| 7),
    ("dayOfYear", 1..=366, |time| time.days_in_year().into()),
    ("hour", 0..=23, |_| 24),
    ("minute", 0..=59, |_| 60),
    ("second", 0..=59, |_| 60),
];

/// One part of each date.
pub fn date_part(name: &str, column: &Column, part: &str) -> Result<Column> {
    Ok(Values::Int(map_dates(name, column, Values::MISSING, named_part(part)?)?).into())
}

/// Each value that a part can have, with a column that is 1 where it has that value, and else 0.
pub fn one_hot_date_part(name: &str, column: &Column, part: &str) -> Result<Vec<(i64, Column)>> {
    let (values, _) = season(part)?;
    let numbers = map_dates(name, column, Values::MISSING, named_part(part)?)?;
    let indicator = |value| {
        let cell = |&number| if number == Values::MISSING { f64::NAN } else { f64::from(number == value) };
        Ok((value, Values::Float(Limits::current().collect(numbers.iter().map(cell))?).into()))
    };
    values.map(indicator).collect()
}

/// The sine and the cosine of how far a part is through its cycle, so that December is next to January.
pub fn cyclical_date_part(name: &str, column: &Column, part: &str) -> Result<[Column; 2]> {
    let ((values, period), part) = (season(part)?, named_part(part)?);
    let angles =
        map_dates(name, column, f64::NAN, |time| TAU * (part(time) - values.start()) as f64 / period(time) as f64)?;
    let wave = |of: fn(f64) -> f64| Limits::current().collect(angles.iter().copied().map(of)).map(Values::Float);
    Ok([wave(libm::sin)?.into(), wave(libm::cos)?.into()])
}

fn named_part(name: &str) -> Result<Part> {
    let Some(&(_, part)) = DATE_PARTS.iter().find(|(own, _)| *own == name) else {
        bail!(Argument, "a part of a date is one of {}, not '{name}'", DATE_PARTS.map(|(name, _)| name).join(", "));
    };
    Ok(part)
}

fn season(name: &str) -> Result<(RangeInclusive<i64>, Part)> {
    let Some((_, values, period)) = SEASONS.into_iter().find(|(own, ..)| *own == name) else {
        bail!(Argument, "a seasonal part is one of {}, not '{name}'", SEASONS.map(|(name, ..)| name).join(", "));
    };
    Ok((values, period))
}

fn map_dates<T: Copy>(name: &str, column: &Column, missing: T, map: impl Fn(DateTime) -> T) -> Result<Vec<T>> {
    ensure!(column.kind() == ColumnType::Date, DType, "column '{name}' has type {}, and not date", column.kind());
    let value = |cell| if let Cell::Date(date) = cell { map(date.to_civil()) } else { missing };
    Limits::current().collect(column.cells().map(value))
}
