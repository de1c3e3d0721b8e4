//! The columns that an ensemble reads, and the numbers that its splits see in them.

use std::sync::Arc;

use talario_core::Result;
use talario_data::{ColumnType, Matcher};

/// A column of an ensemble's input.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// Its name, or else its position as text.
    pub name: String,
    /// Its type.
    pub kind: ColumnType,
    /// How many numbers a cell stands for, which is 1 unless it is sparse.
    pub width: usize,
}

/// A number that is read from each row. NaN is a missing value.
#[derive(Clone)]
pub struct Feature {
    /// Where it is among a row's numbers, in which a sparse column counts with its width.
    pub position: usize,
    /// How the cell there is read.
    pub encoding: Encoding,
}

/// How a cell becomes a number.
#[derive(Clone)]
pub enum Encoding {
    /// As it is. A truth value is 0 or 1, and a date is its microseconds since 1970.
    Number,
    /// The same, but a number that is next to 0 is missing.
    NonZero,
    /// Without its fraction.
    Truncated,
    /// A part of a date.
    DatePart(DatePart),
    /// The position of a text among some names. Any other text is missing.
    Names(Arc<Names>),
    /// The code that goes with a number, in a list that is sorted by the numbers. Any other number is missing.
    Levels(Vec<(f64, u32)>),
}

/// A part of a date that comes round again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DatePart {
    /// From 1 to 12.
    Month,
    /// From 0, on Monday.
    DayOfWeek,
    /// From 0 to 23.
    Hour,
}

impl DatePart {
    pub(crate) const ALL: [Self; 3] = [Self::Month, Self::DayOfWeek, Self::Hour];

    pub(crate) fn name(self) -> &'static str {
        ["month", "dayOfWeek", "hour"][self as usize]
    }
}

/// The names of categories, and an index of them.
pub struct Names {
    pub(crate) list: Vec<String>,
    pub(crate) matcher: Matcher,
}

impl Encoding {
    /// How near to 0 a number is for [`Encoding::NonZero`]. It is LightGBM's bound.
    pub(crate) const NEXT_TO_ZERO: f64 = 1e-35_f32 as f64;

    /// Numbers these texts from 0.
    pub fn names(list: Vec<String>) -> Result<Self> {
        let matcher = Matcher::new(list.iter().map(String::as_str))?;
        Ok(Self::Names(Arc::new(Names { list, matcher })))
    }

    /// Numbers these values from 0.
    pub fn levels(values: &[f64]) -> Self {
        let mut levels = Vec::from_iter(values.iter().copied().zip(0..));
        levels.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self::Levels(levels)
    }

    /// How many categories it tells apart, if it is for categories.
    pub(crate) fn categories(&self) -> Option<usize> {
        match self {
            Self::Names(names) => Some(names.list.len()),
            Self::Levels(levels) => Some(levels.len()),
            _ => None,
        }
    }

    /// Finishes numbers that were read from cells. Texts and dates have been looked up by then. Numbers that were
    /// float32 match the levels that round to them.
    pub(crate) fn apply(&self, numbers: &mut [f64], were_f32: bool) {
        let (numbers, round) = (numbers.iter_mut(), |level: f64| if were_f32 { (level as f32).into() } else { level });
        match self {
            Self::Number | Self::DatePart(_) | Self::Names(_) => {}
            Self::NonZero => numbers.filter(|own| own.abs() <= Self::NEXT_TO_ZERO).for_each(|own| *own = f64::NAN),
            Self::Truncated => numbers.for_each(|own| *own = own.trunc()),
            Self::Levels(levels) => numbers.for_each(|own| {
                let found = levels.get(levels.partition_point(|level| round(level.0) < *own));
                *own = found.filter(|level| round(level.0) == *own).map_or(f64::NAN, |level| level.1.into());
            }),
        }
    }
}

/// Which of some columns has each of a row's numbers.
pub(crate) struct Places {
    ends: Vec<usize>,
}

impl Places {
    pub fn new(widths: impl Iterator<Item = usize>) -> Self {
        let add = |end: &mut usize, width| {
            *end = end.saturating_add(width);
            Some(*end)
        };
        Self { ends: widths.scan(0, add).collect() }
    }

    pub fn of(inputs: &[Input]) -> Self {
        Self::new(inputs.iter().map(|input| input.width))
    }

    /// How many numbers a row has.
    pub fn width(&self) -> usize {
        self.start(self.ends.len())
    }

    /// The position of a column's first number.
    pub fn start(&self, column: usize) -> usize {
        column.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    pub fn column(&self, position: usize) -> usize {
        self.ends.partition_point(|&end| end <= position)
    }
}
