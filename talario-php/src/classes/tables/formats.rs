//! A column's format as the PHP array that a model saves. Its keys are part of the stored format.

use talario::{Result, Scalar};
use talario_core::{bail, error};
use talario_data::{Cell, Doubt, Format, NullWords};

use crate::classes::cells::{self, entries, text_of};
use crate::value::{Input, Reply};

const MARKS: [(&str, bool); 2] = [(".", false), (",", true)];
const ORDERS: [(&str, bool); 2] = [("dayFirst", false), ("monthFirst", true)];
const DOUBTS: [(&str, Doubt); 2] = [("amongIntegers", Doubt::AmongIntegers), ("always", Doubt::Always)];
const NULL_WORDS: [(&str, NullWords); 2] = [("missing", NullWords::Missing), ("missingButNa", NullWords::MissingButNa)];

/// The fields that are set, or `None` for a column that was not read from text.
pub fn to_saved(format: &Format) -> Option<Reply> {
    fn name<T: PartialEq>(names: [(&str, T); 2], value: Option<T>) -> Option<Reply> {
        names.into_iter().find(|(_, own)| Some(own) == value.as_ref()).map(|(name, _)| name.to_owned().into())
    }
    let missing = Vec::from_iter(format.given.missing.iter().cloned().map(Reply::from));
    let fields = [
        ("decimal", name(MARKS, format.decimal_comma)),
        ("ambiguousPoint", name(DOUBTS, Some(format.doubt))),
        ("unit", format.unit.clone().map(Reply::from)),
        ("dateOrder", name(ORDERS, format.month_first)),
        ("dateFormat", format.given.date_format.clone().map(Reply::from)),
        ("yearsFrom", format.given.years_from.map(|year| Cell::Int(year.into()).into())),
        ("missing", (!missing.is_empty()).then_some(Reply::List(missing))),
        ("nullWords", name(NULL_WORDS, Some(format.null_words))),
        ("castFrom", format.cast_from.map(|kind| kind.to_string().into())),
    ];
    let fields = Vec::from_iter(fields.into_iter().filter_map(|(key, value)| Some((key, value?))));
    (!fields.is_empty()).then_some(Reply::Map(fields))
}

pub fn from_saved(saved: Input<'_>) -> Result<Format> {
    fn named<T>(names: [(&str, T); 2], key: &str, value: Input<'_>) -> Result<T> {
        let name = text_of(value)?;
        let known = names.into_iter().find(|(own, _)| *own == name);
        known.map(|(_, value)| value).ok_or_else(|| error!(Argument, "a format's {key} cannot be '{name}'"))
    }
    let Input::Array(_) = saved else { bail!(Argument, "a format must be an array, not {}", saved.kind_name()) };
    let mut format = Format::default();
    for (key, value) in entries(saved, Ok)? {
        match (&*key, value) {
            ("decimal", _) => format.decimal_comma = Some(named(MARKS, &key, value)?),
            ("ambiguousPoint", _) => format.doubt = named(DOUBTS, &key, value)?,
            ("unit", _) => format.unit = Some(text_of(value)?.into()),
            ("dateOrder", _) => format.month_first = Some(named(ORDERS, &key, value)?),
            ("dateFormat", _) => format.given.date_format = Some(text_of(value)?.into()),
            ("yearsFrom", Input::Scalar(Scalar::Int(year))) => format.given.years_from = Some(cells::years_from(year)?),
            ("missing", Input::Array(_)) => format.given.missing = cells::markers(value)?,
            ("nullWords", _) => format.null_words = named(NULL_WORDS, &key, value)?,
            ("castFrom", _) => format.cast_from = Some(cells::kind(value)?),
            _ => bail!(Argument, "a format cannot have '{key}' of type {}", value.kind_name()),
        }
    }
    Ok(format)
}
