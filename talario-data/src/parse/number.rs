//! Numbers as people write them.

use crate::Values;

/// What may separate thousands, besides the mark that is not the decimal one.
const SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

/// Signs of currencies. In an amount that starts with one of the first six, a comma marks thousands.
const SIGNS: [char; 15] = ['$', '£', '¥', '₹', '₩', '₱', '€', '₽', '₺', '₴', '₪', '₦', '₫', '฿', '￥'];

/// Names of currencies, which must be set off by a space: `CAD100` is more likely a code.
const NAMES: [&str; 20] = [
    "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "NZD", "INR", "BRL", "MXN", "SEK", "NOK", "DKK", "PLN",
    "CZK", "kr", "zł", "Kč",
];

const MINUS: [char; 2] = ['-', '\u{2212}'];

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
        let Some(Amount { unit, is_negative, digits }) = Amount::of(text) else { return Self::unitless(text) };
        let readings = if is_negative { Self::unitless(&format!("-{digits}")) } else { Self::unitless(digits) };
        // Dividing by 100 would round twice, and 12.3% would not be 0.123.
        let fraction = |percent: Self| Self::plain(&format!("{}e-2", percent.float()));
        if unit == "%" { readings.map(|reading| fraction(reading?)) } else { readings }
    }

    /// The value of a text, unless that depends on the decimal mark.
    pub fn certain(text: &str) -> Option<f64> {
        match Self::unitless(text) {
            [Some(point), Some(comma)] if point != comma => None,
            [point, comma] => point.or(comma).map(Self::float),
        }
    }

    fn unitless(text: &str) -> [Option<Self>; 2] {
        match Self::plain(text) {
            Some(number) if !text.contains('.') => [Some(number); 2],
            Some(number) => [Some(number), Self::grouped(text, ',', '.')],
            None => [Self::grouped(text, '.', ','), Self::grouped(text, ',', '.')],
        }
    }

    /// Parses a number as programs write it, with no thousands separator or unit.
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
        plain.extend(text.starts_with(MINUS).then_some('-'));
        plain.extend(whole.chars().filter(|&char| Some(char) != separator));
        plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
        Self::plain(&plain)
    }
}

/// A cell that has `%` or a currency at one end.
pub(super) struct Amount<'a> {
    pub unit: &'a str,
    /// Whether a minus comes before the unit, or parentheses enclose it as in accounts.
    is_negative: bool,
    digits: &'a str,
}

impl<'a> Amount<'a> {
    #[inline]
    pub fn of(text: &'a str) -> Option<Self> {
        let is_bare = matches!(text.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'9', .., b'0'..=b'9']);
        if is_bare { None } else { Self::split(text) }
    }

    fn split(text: &'a str) -> Option<Self> {
        let negated = text.strip_prefix(MINUS).or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        let text = negated.or_else(|| text.strip_prefix('+')).unwrap_or(text);
        let is_in_unit = |char: char| !matches!(char, '0'..='9' | '+' | '-' | '\u{2212}' | '.' | ',');
        let (spaced, digits) = match text.find(|char| !is_in_unit(char))? {
            0 => {
                let digits = text.trim_end_matches(is_in_unit);
                (&text[digits.len()..], digits)
            }
            end => text.split_at(end),
        };
        let unit = spaced.trim();
        let is_dollar =
            unit.strip_suffix('$').is_some_and(|of| of.len() <= 2 && of.bytes().all(|at| at.is_ascii_uppercase()));
        let is_unit =
            unit == "%" || is_dollar || unit.strip_prefix(SIGNS) == Some("") || spaced != unit && NAMES.contains(&unit);
        is_unit.then_some(Self { unit, is_negative: negated.is_some(), digits })
    }

    /// Whether it is an amount such as `$65,548`. After a leading `$`, `£` or the like, a comma marks thousands.
    pub fn has_thousands_comma(text: &str) -> bool {
        text.contains(',') && text.trim_start_matches(['-', '\u{2212}', '+', '(']).starts_with(&SIGNS[..6])
    }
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
