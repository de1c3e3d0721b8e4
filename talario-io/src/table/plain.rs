//! Numbers as programs write them, which can be kept without their spelling.

use std::borrow::Cow;

use talario_core::Result;
use talario_data::{ColumnType, DateFormat, is_missing};

use super::layout::Layout;
use super::{TableOptions, decimal};

/// Integers below this are exact in float64.
const EXACT: f64 = (1u64 << 53) as f64;

/// Longer numbers are left to the reader of text, which has the limits.
const MAX_LEN: usize = 400;

/// A finite number, which is exact if it is an integer.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: f64,
    /// Whether it is written as one.
    pub is_integer: bool,
}

/// The plain numbers that a column takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// Any, since the decimal mark is known.
    Any,
    Integer,
    /// The mark is a point only while no column has a comma, and no integer suggests that 3.000 has thousands.
    Fraction,
}

/// Text with a point for each decimal comma, and a comma for each point.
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
    let unsigned = Some(&pointed[sign..]).filter(|unsigned| matches!(unsigned.first(), Some(b'.'..=b'9')))?;
    let (size, len, is_integer) = decimal::parse(unsigned).filter(|&(_, len, _)| len <= MAX_LEN)?;
    let value = f64::from_bits(size.to_bits() | u64::from(is_negative) << 63);
    if !is_integer {
        return (form != Form::Integer && size.is_finite())
            .then_some((Number { value, is_integer: false }, sign + len));
    }
    // The integer -0 has no sign.
    let integer = Number { value: value + 0.0, is_integer: true };
    (form != Form::Fraction && size < EXACT && !matches!(unsigned[..len], [b'0', _, ..]))
        .then_some((integer, sign + len))
}

/// Which columns look plain in the first rows. Being wrong costs another pass, and never changes the result.
pub(super) struct Guess {
    pub decimal: Option<char>,
    /// `None` for a column that needs its spelling.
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
            (_, Some(_)) => &[Form::Any],
            (None, _) if layout.delimiter != b';' => &[Form::Integer, Form::Fraction],
            _ => &[Form::Integer],
        };
        let fits = |cell: &str, form| {
            number(&pointed(cell.as_bytes(), decimal), form).is_some_and(|(_, len)| len == cell.len())
                && format.as_ref().is_none_or(|format| format.parse(cell).is_none())
        };
        let form = |(at, kind)| {
            let cells = || layout.sampled(at).filter(|cell| !is_missing(cell));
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

    fn of(decimal: Option<char>, mut forms: Vec<Option<Form>>) -> Self {
        if forms.contains(&None) {
            forms.iter_mut().for_each(|form| *form = form.filter(|&form| form != Form::Fraction));
        }
        Self { decimal, forms }
    }
}
