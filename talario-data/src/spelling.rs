//! The text that a column was read from, so that a model can read it again in its own way.
//!
//! Most of that text can be written again from the values: `1.10` is 1.1, padded to two decimals. So a column keeps one
//! [`Style`], and the text of only those cells that depart from it.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use talario_core::Result;
use talario_core::limits::Limits;

use crate::{Cell, Dictionary};

/// What [`decimal_places`] gives for a number with an exponent or separators, or with more digits than a float64 keeps.
pub const IRREGULAR: u8 = u8::MAX;

/// How many digits follow the decimal mark of an unsigned number: 0 for an integer.
#[inline]
pub fn decimal_places(unsigned: &[u8], mark: u8) -> u8 {
    let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match &unsigned[whole..] {
        _ if whole == 0 => IRREGULAR,
        [] => 0,
        [first, fraction @ ..]
            if *first == mark && !fraction.is_empty() && unsigned.len() <= f64::DIGITS as usize + 1 =>
        {
            if fraction.iter().all(u8::is_ascii_digit) { fraction.len() as u8 } else { IRREGULAR }
        }
        _ => IRREGULAR,
    }
}

/// A way to write values: a number as its shortest decimal, padded with zeros, and anything else as [`Cell`] shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    mark: u8,
    /// The fewest digits after the mark.
    pub places: u8,
}

impl Style {
    /// The style of the numbers among some cells.
    pub fn of<'a>(decimal_comma: bool, cells: impl Iterator<Item = &'a str>) -> Self {
        let mark = if decimal_comma { b',' } else { b'.' };
        let places = cells.map(|cell| decimal_places(unsigned(cell.as_bytes()), mark)).min();
        Self { mark, places: places.filter(|&places| places != IRREGULAR).unwrap_or(0) }
    }

    /// Whether this style gives back exactly this text, from a float that keeps `digits` digits.
    pub fn writes(self, number: &str, digits: u32) -> bool {
        let number = number.as_bytes();
        self.writes_parsed(number, decimal_places(unsigned(number), self.mark), digits)
    }

    /// Whether this style pads a number as it was written: with these [`decimal_places`], and perhaps a last 0.
    #[inline(always)]
    pub fn pads_to(self, places: u8, ends_in_zero: bool) -> bool {
        (places == self.places) | (places > self.places) & !ends_in_zero & (places != IRREGULAR)
    }

    /// Like [`Style::writes`], given the number's [`decimal_places`]. It avoids branches, which digits make unpredictable.
    #[inline(always)]
    pub fn writes_parsed(self, number: &[u8], places: u8, digits: u32) -> bool {
        let unsigned = unsigned(number);
        let (Some(&first), Some(&last)) = (unsigned.first(), unsigned.last()) else { return false };
        let whole = unsigned.len().wrapping_sub(usize::from(places) + usize::from(places > 0));
        let is_exact = (places == 0) | (unsigned.len() <= digits as usize + 1);
        // `+1`, `01` and `-0` cannot be written again from their values.
        let is_bare = (first > b'0') | (first == b'0') & (whole == 1) & ((places > 0) | (number.len() == 1));
        self.pads_to(places, last == b'0') & is_exact & is_bare
    }

    fn write(self, value: Cell<'_>, text: &mut String) {
        // Writing to a string cannot fail.
        let _ = if let Cell::Float(number) = value { write!(text, "{number}") } else { write!(text, "{value}") };
        if !matches!(value, Cell::Float(_) | Cell::Int(_)) {
            return;
        }
        let places = text.find('.').map_or(0, |point| text.len() - point - 1);
        if places == 0 && self.places > 0 {
            text.push('.');
        }
        text.extend(std::iter::repeat_n('0', usize::from(self.places).saturating_sub(places)));
        if self.mark == b',' {
            *text = text.replace('.', ",");
        }
    }
}

#[inline(always)]
fn unsigned(number: &[u8]) -> &[u8] {
    &number[usize::from(number.first() == Some(&b'-'))..]
}

/// How a cell was written, if its column's style does not give that text.
#[derive(Clone, Copy, Debug)]
enum Exception {
    /// A code into the texts.
    Text(u32),
    /// `None` for a value that never was text.
    Style(Option<Style>),
}

/// How the cells of one column were written.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// `None` if cells need no style: the column is text, or was never read from text.
    style: Option<Style>,
    /// In order of their rows.
    exceptions: Vec<(u32, Exception)>,
    texts: Arc<Dictionary>,
    is_lost: bool,
}

impl Spelling {
    /// A table of plain numbers keeps this many exceptions, and this many distinct ones, shared among its columns.
    /// That is enough for codes, and keeps a file of measurements as small and quick to load as its numbers.
    const MOST_EXCEPTIONS: usize = 1 << 20;
    const MOST_TEXTS: usize = 1 << 14;

    /// No exceptions yet.
    pub fn new(style: Option<Style>) -> Self {
        Self { style, ..Self::default() }
    }

    pub(crate) fn lost() -> Self {
        Self { is_lost: true, ..Self::default() }
    }

    /// Whether the cells were text that has not been kept.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Whether it has anything that belongs to particular rows.
    pub fn has_exceptions(&self) -> bool {
        !self.exceptions.is_empty()
    }

    /// Keeps the text of a row, which comes after those kept so far.
    pub(crate) fn push(&mut self, row: usize, text: &str, limits: Limits) -> Result<()> {
        let code = Arc::make_mut(&mut self.texts).try_intern(text, limits)?;
        limits.push(&mut self.exceptions, (row as u32, Exception::Text(code)))
    }

    /// Like [`Spelling::push`], for one of `width` columns of plain numbers. Past the column's share of the limits
    /// above, the whole spelling is dropped and marked as lost.
    pub fn push_within_share(&mut self, row: usize, text: &str, width: usize, limits: Limits) -> Result<()> {
        if !self.is_lost {
            self.push(row, text, limits)?;
        }
        let is_past = |count: usize, most: usize| count > (most / width).max(16);
        if is_past(self.exceptions.len(), Self::MOST_EXCEPTIONS) || is_past(self.texts.iter().len(), Self::MOST_TEXTS) {
            *self = Self::lost();
        }
        Ok(())
    }

    /// Notes that a row, which comes after those kept so far, never was text.
    pub(crate) fn push_value(&mut self, row: usize, limits: Limits) -> Result<()> {
        if self.style.is_some() {
            limits.push(&mut self.exceptions, (row as u32, Exception::Style(None)))
        } else {
            Ok(())
        }
    }

    /// The cell of a row as it was given, which `buffer` may be needed to write.
    pub(crate) fn cell<'a>(&'a self, row: usize, value: Cell<'a>, buffer: &'a mut String) -> Cell<'a> {
        match self.exception(row).unwrap_or(Exception::Style(self.style)) {
            Exception::Text(code) => Cell::Text(self.texts.get(code)),
            Exception::Style(None) => value,
            Exception::Style(Some(style)) => {
                buffer.clear();
                style.write(value, buffer);
                Cell::Text(buffer)
            }
        }
    }

    fn exception(&self, row: usize) -> Option<Exception> {
        // Where every cell is an exception, each is at its own row.
        let direct = self.exceptions.get(row).filter(|&&(own, _)| own as usize == row);
        direct.or_else(|| self.within(row..row + 1).first()).map(|&(_, exception)| exception)
    }

    fn within(&self, rows: Range<usize>) -> &[(u32, Exception)] {
        let rest = &self.exceptions[self.exceptions.partition_point(|&(row, _)| (row as usize) < rows.start)..];
        let rest = &rest[..rest.len().min(rows.len())];
        &rest[..rest.partition_point(|&(row, _)| (row as usize) < rows.end)]
    }

    /// The spelling of these rows, in this order. `None` stands for a new value that never was text.
    pub(crate) fn take(&self, rows: impl Iterator<Item = Option<usize>>, limits: Limits) -> Result<Self> {
        let mut taken = Self { exceptions: Vec::new(), texts: self.texts.clone(), ..*self };
        for (place, row) in rows.enumerate() {
            match row.map(|row| self.exception(row)) {
                Some(Some(exception)) => limits.push(&mut taken.exceptions, (place as u32, exception))?,
                Some(None) => limits.check(0)?,
                None => taken.push_value(place, limits)?,
            }
        }
        Ok(taken)
    }

    /// The spelling of concatenated columns, given the rows of each.
    pub(crate) fn concat(parts: &[(&Self, Range<usize>)], limits: Limits) -> Result<Self> {
        let longest = parts.iter().max_by_key(|(_, rows)| rows.len());
        let (mut joined, mut start) = (Self::new(longest.and_then(|(part, _)| part.style)), 0);
        let restyled = parts.iter().filter(|(part, _)| part.style != joined.style).map(|(_, rows)| rows.len());
        if parts.iter().any(|(part, _)| part.is_lost) || restyled.sum::<usize>() > Self::MOST_TEXTS {
            return Ok(Self::lost());
        }
        for (part, rows) in parts {
            let is_alike = part.style == joined.style;
            let mut add = |row: usize, exception| match exception {
                Exception::Text(code) => joined.push(start + row - rows.start, part.texts.get(code), limits),
                _ => limits.push(&mut joined.exceptions, ((start + row - rows.start) as u32, exception)),
            };
            if is_alike {
                part.within(rows.clone()).iter().try_for_each(|&(row, exception)| add(row as usize, exception))?;
            } else {
                rows.clone()
                    .try_for_each(|row| add(row, part.exception(row).unwrap_or(Exception::Style(part.style))))?;
            }
            start += rows.len();
        }
        Ok(joined)
    }

    /// The spelling once the values are rounded to float32, in a table of `width` columns.
    pub(crate) fn rounded<'a>(&self, values: impl Iterator<Item = Cell<'a>>, width: usize) -> Result<Self> {
        let Some(style) = self.style else { return Ok(self.clone()) };
        let (mut rounded, mut buffer, limits) = (Self::new(self.style), String::new(), Limits::current());
        for (row, value) in values.enumerate() {
            match self.cell(row, value, &mut buffer) {
                _ if rounded.is_lost => break,
                Cell::Text(text) if style.writes(text, f32::DIGITS) => limits.check(0)?,
                Cell::Text(text) => rounded.push_within_share(row, text, width, limits)?,
                _ => rounded.push_value(row, limits)?,
            }
        }
        Ok(rounded)
    }
}
