//! Plain numbers: those that programs write, with no thousands separator or unit. They are parsed in place.

use std::borrow::Cow;

use talario_core::Result;
use talario_data::{ColumnType, DateFormat, Doubt, Format};

use super::layout::Layout;
use super::{TableOptions, decimal};

/// A finite number, which is exact if it is an integer.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: f64,
    /// See [`talario_data::decimal_places`].
    pub places: u8,
    /// Whether it has no plus sign, no leading zero beyond that of `0.5`, and is not the integer `-0`.
    pub is_canonical: bool,
    /// Whether its last digit is 0, which in a fraction is padding.
    pub ends_in_zero: bool,
}

impl Number {
    /// Whether it is written as an integer.
    #[inline(always)]
    pub fn is_integer(self) -> bool {
        self.places == 0
    }
}

/// The plain numbers that a column takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// Integers and fractions, since the decimal mark is known.
    Any,
    Integer,
    /// Only numbers with a point, in a file whose decimal mark is not known. `3.000` could still be three thousand, so
    /// the column goes to the general reader if it has an integer, or if another column is not plain.
    Fraction,
}

/// Swaps commas and points if the decimal mark is a comma, so that one parser reads both.
pub(super) fn pointed(text: &[u8], decimal: Option<char>) -> Cow<'_, [u8]> {
    let swapped = |&byte: &u8| if byte == b',' || byte == b'.' { byte ^ b',' ^ b'.' } else { byte };
    if decimal == Some(',') { text.iter().map(swapped).collect() } else { text.into() }
}

/// The number at the start of some text, and its length.
#[inline(always)]
pub(super) fn number(pointed: &[u8], form: Form) -> Option<(Number, usize)> {
    // The parser would branch on the sign, and in most data the processor cannot predict it.
    let is_negative = *pointed.first()? == b'-';
    let sign = usize::from(is_negative | (pointed[0] == b'+'));
    let unsigned = &pointed[sign..];
    let (size, len, places) = decimal::parse(unsigned)?;
    let value = f64::from_bits(size.to_bits() | u64::from(is_negative) << 63);
    let (has_plus, starts_above_zero) = (pointed[0] == b'+', unsigned[0] > b'0');
    let ends_in_zero = unsigned[len - 1] == b'0';
    if places > 0 {
        let is_canonical = !has_plus & (starts_above_zero | (len == usize::from(places) + 2));
        return (form != Form::Integer).then_some((Number { value, places, is_canonical, ends_in_zero }, sign + len));
    }
    let is_canonical = !has_plus & (starts_above_zero | !is_negative);
    // Adding 0 turns the integer -0 into 0.
    let integer = Number { value: value + 0.0, places, is_canonical, ends_in_zero };
    (form != Form::Fraction && starts_above_zero | (len == 1)).then_some((integer, sign + len))
}

/// Which columns look plain in the first rows. Being wrong costs another pass, and never changes the result.
pub(super) struct Guess {
    pub decimal: Option<char>,
    /// `None` for a column that the general reader gets as text.
    pub forms: Vec<Option<Form>>,
}

impl Guess {
    pub fn new(layout: &Layout, options: &TableOptions) -> Result<Self> {
        let format = options.conventions.date_format.as_deref().map(DateFormat::new).transpose()?;
        let known = options.conventions.decimal.or(layout.decimal);
        let decimal = known.filter(|&mark| mark != layout.delimiter.into());
        let candidates: &[Form] = match (known, decimal) {
            // Any other delimiter could be taken for a part of a number.
            _ if !b",;|:\t ".contains(&layout.delimiter) => &[],
            _ if options.as_text || options.has_missing_numbers() => &[],
            (_, Some(_)) => &[Form::Any],
            (None, _) if layout.delimiter != b';' => &[Form::Integer, Form::Fraction],
            _ => &[Form::Integer],
        };
        let fits = |cell: &str, form| {
            number(&pointed(cell.as_bytes(), decimal), form).is_some_and(|(_, len)| len == cell.len())
                && format.as_ref().is_none_or(|format| !format.matches(cell))
        };
        let form = |(at, kind)| {
            let cells = || layout.sampled(at).filter(|cell| !options.is_missing(cell));
            let may_be_plain = matches!(kind, None | Some(ColumnType::Float)) && cells().next().is_some();
            candidates.iter().copied().find(|&form| may_be_plain && cells().all(|cell| fits(cell, form)))
        };
        Ok(Self::of(decimal, options.types_of(&layout.names).into_iter().enumerate().map(form).collect()))
    }

    /// The guess without the columns that were not plain to the end.
    pub fn without(&self, are_lost: impl Iterator<Item = bool>) -> Self {
        Self::of(
            self.decimal,
            self.forms.iter().zip(are_lost).map(|(form, is_lost)| form.filter(|_| !is_lost)).collect(),
        )
    }

    /// The format of a column that was plain to the end.
    pub fn format(&self, at: usize, layout: &Layout, options: &TableOptions) -> Format {
        let mark = options.conventions.decimal.or(layout.decimal);
        let decimal_comma = mark.map(|mark| mark == ',').or((self.forms[at] == Some(Form::Fraction)).then_some(false));
        let doubt = match (decimal_comma, layout.delimiter) {
            (Some(_), _) => Doubt::Never,
            (None, b';') => Doubt::Always,
            (None, _) => Doubt::AmongIntegers,
        };
        Format { given: options.conventions.clone(), decimal_comma, doubt, ..Format::default() }
    }

    fn of(decimal: Option<char>, mut forms: Vec<Option<Form>>) -> Self {
        if forms.contains(&None) {
            forms.iter_mut().for_each(|form| *form = form.filter(|&form| form != Form::Fraction));
        }
        Self { decimal, forms }
    }
}
