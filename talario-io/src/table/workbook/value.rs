//! The value of a sheet's cell, as a table takes it.

use calamine::{Data, ExcelDateTime};
use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use talario_data::{Cell, Date};

const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

/// The day from which a workbook counts its dates.
#[derive(Clone, Copy)]
pub(super) enum Epoch {
    Of1900,
    Of1904,
}

#[derive(Clone)]
pub(super) enum Value {
    Typed(Cell<'static>),
    Text(String),
    /// Such as `#DIV/0!`.
    Error(String),
    /// A formula whose result was not saved.
    Uncomputed,
}

impl Value {
    /// `None` for an empty cell.
    pub fn of(cell: Data, epoch: Epoch) -> Option<Self> {
        Some(match cell {
            Data::Empty => return None,
            Data::String(text) if text.trim().is_empty() => return None,
            Data::String(text) => Self::Text(text),
            Data::Int(value) => Self::Typed(Cell::Int(value)),
            Data::Float(value) => Self::number(value),
            Data::Bool(value) => Self::Typed(Cell::Bool(value)),
            Data::DateTime(serial) => Self::serial(serial, epoch).unwrap_or(Self::number(serial.as_f64())),
            Data::DateTimeIso(text) => text.parse().map_or(Self::Text(text), Self::date),
            Data::DurationIso(text) => text.parse().map_or(Self::Text(text), Self::duration),
            Data::Error(error) => Self::Error(error.to_string()),
        })
    }

    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Typed(cell) => *cell,
            Self::Text(text) | Self::Error(text) => Cell::Text(text.trim()),
            Self::Uncomputed => Cell::Text("="),
        }
    }

    /// A sheet has only floats, so a whole one is an integer.
    fn number(value: f64) -> Self {
        let is_whole = value.fract() == 0.0 && value.abs() <= (1_u64 << f64::MANTISSA_DIGITS) as f64;
        Self::Typed(if is_whole { Cell::Int(value as i64) } else { Cell::Float(value) })
    }

    fn date(time: DateTime) -> Self {
        Self::Typed(Cell::Date(Date::from_civil(time)))
    }

    /// A time of day or a duration, as the text that a sheet shows: `10:30:00`.
    fn duration(duration: SignedDuration) -> Self {
        let (sign, whole) = (if duration.is_negative() { "-" } else { "" }, duration.as_secs().unsigned_abs());
        let (hours, minutes, seconds) = (whole / 3600, whole / 60 % 60, whole % 60);
        let fraction = format!(".{:09}", duration.subsec_nanos().abs());
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        Self::Text(format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{fraction}"))
    }

    /// `None` for a number that is no day. calamine's own conversion would give the nearest one that is.
    fn serial(serial: ExcelDateTime, epoch: Epoch) -> Option<Self> {
        let days = serial.as_f64();
        let since = SignedDuration::from_millis((days * MILLISECONDS_PER_DAY).round() as i64);
        if serial.is_duration() || (0.0..1.0).contains(&days) {
            return Some(Self::duration(since));
        }
        // Excel counts a 29 February 1900, so the days before it are off by one.
        let zero = match epoch {
            _ if !days.is_finite() => return None,
            Epoch::Of1904 => civil::date(1904, 1, 1),
            Epoch::Of1900 if (1.0..60.0).contains(&days) => civil::date(1899, 12, 31),
            Epoch::Of1900 if (60.0..61.0).contains(&days) => return None,
            Epoch::Of1900 => civil::date(1899, 12, 30),
        };
        DateTime::from(zero).checked_add(since).ok().map(Self::date)
    }
}
