//! Numbers as people write them.

use crate::Values;

/// What may separate thousands, besides the mark that is not the decimal one.
const SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Int(i64),
    Float(f64),
    /// Digits that a number would not keep: they have leading zeros, or are too many.
    Id(Option<i64>, f64),
}

impl Number {
    pub fn from_int(value: i64) -> Self {
        if value == Values::MISSING { Self::Id(None, value as f64) } else { Self::Int(value) }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) | Self::Id(_, value) => value,
        }
    }

    pub fn int(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value),
            Self::Id(value, _) => value,
            // Past 2^53, the float may not be the integer that was written.
            Self::Float(value) => (value.fract() == 0.0 && value.abs() < 2f64.powi(53)).then_some(value as i64),
        }
    }

    /// Whether it is an id, or an integer that a float may round.
    pub fn is_fragile(self) -> bool {
        matches!(self, Self::Id(..)) || matches!(self, Self::Int(value) if value.unsigned_abs() > 1 << 53)
    }

    /// Its readings with a decimal point and with a decimal comma.
    pub fn readings(text: &str) -> [Option<Self>; 2] {
        match Self::plain(text) {
            Some(number) if !text.contains('.') => [Some(number); 2],
            Some(number) => [Some(number), Self::grouped(text, ',', '.')],
            None => match amount(text) {
                Some((_, amount)) => Self::readings(&amount),
                None => [Self::grouped(text, '.', ','), Self::grouped(text, ',', '.')],
            },
        }
    }

    /// As a program writes it.
    fn plain(text: &str) -> Option<Self> {
        let value = fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan())?;
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            // 1e999 is not infinity.
            return (value.is_finite() || digits.starts_with(['i', 'I'])).then_some(Self::Float(value));
        }
        Some(match text.parse().ok().filter(|&int| int != Values::MISSING) {
            Some(int) if digits.len() == 1 || !digits.starts_with('0') => Self::Int(int),
            int => Self::Id(int, value),
        })
    }

    fn grouped(text: &str, decimal: char, thousands: char) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
        if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == decimal) {
            return None;
        }
        let (whole, fraction) = unsigned.split_once(decimal).map_or((unsigned, None), |(a, b)| (a, Some(b)));
        let separator = whole.chars().find(|&char| char == thousands || SEPARATORS.contains(&char));
        if separator.is_some_and(|separator| !is_grouped(whole, separator)) {
            return None;
        }
        let mut plain = String::with_capacity(text.len());
        plain.extend(text.starts_with(['-', '\u{2212}']).then_some('-'));
        plain.extend(whole.chars().filter(|&char| Some(char) != separator));
        plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
        Self::plain(&plain)
    }
}

/// The one currency symbol at either end of a cell, and the cell without it.
pub(super) fn amount(text: &str) -> Option<(char, String)> {
    let unsigned = text.strip_prefix(['-', '\u{2212}']).unwrap_or(text);
    let symbol =
        unsigned.chars().next().into_iter().chain(unsigned.chars().next_back()).find(|end| CURRENCIES.contains(end))?;
    let digits = unsigned.strip_prefix(symbol).or_else(|| unsigned.strip_suffix(symbol))?.trim();
    (!digits.contains(CURRENCIES)).then(|| (symbol, [&text[..text.len() - unsigned.len()], digits].concat()))
}

/// Groups have three digits, or two before the last as in India's 12,34,567.
fn is_grouped(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(separator);
    let (Some(first), Some(last)) = (groups.next(), groups.next_back()) else { return false };
    let middle_has = |len| groups.clone().all(|group| group.len() == len);
    (last.len() == 3 && (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && (middle_has(3) || separator == ',' && first.len() < 3 && middle_has(2))
        && whole.chars().all(|char| char.is_ascii_digit() || char == separator)
}

/// Whether this is a number with either decimal mark.
pub fn is_number(text: &str) -> bool {
    Number::readings(text) != [None; 2]
}

/// The decimal mark of a number that can have only one.
pub fn decimal_mark(text: &str) -> Option<char> {
    match Number::readings(text) {
        [Some(_), None] => Some('.'),
        [None, Some(_)] => Some(','),
        _ => None,
    }
}
