//! The spellings of missing, true and false.

use crate::NullWords;

/// What programs write for no value, and people seldom mean as text.
const NULLS: [&str; 14] =
    ["NA", "N/A", "n/a", "n.a.", "N.A.", "#NA", "#N/A", "<NA>", "NULL", "null", "(null)", "\\N", "NaN", "nan"];

/// These mean a missing cell only in a column of numbers, truth values or dates. Case does not matter.
const PLACEHOLDERS: [&str; 12] =
    ["", "none", "nil", "nat", "-nan", "missing", "?", ".", "-", "--", "\u{2013}", "\u{2014}"];

/// True and false, with the words that spreadsheets use in some other languages.
const TRUTHS: [[&str; 2]; 7] = [
    ["true", "false"],
    ["yes", "no"],
    ["t", "f"],
    ["y", "n"],
    ["wahr", "falsch"],
    ["vrai", "faux"],
    ["verdadero", "falso"],
];

/// Whether this text is a missing cell in a column of numbers, truth values or dates.
pub fn is_missing(text: &str) -> bool {
    is_zero_date(text)
        || !text.starts_with(|first: char| first.is_ascii_digit())
            && text.len() <= "missing".len()
            && NULLS.iter().chain(&PLACEHOLDERS).any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether it is a placeholder that may also be an answer, as in a survey's column for the choice `None`.
pub(super) fn may_be_answer(text: &str) -> bool {
    ["none", "nil", "missing"].iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// MySQL's zero date, as MySQL writes it and as PHP's `DateTime` prints it.
fn is_zero_date(text: &str) -> bool {
    let time = text.strip_prefix("0000-00-00").or_else(|| text.strip_prefix("-0001-11-30"));
    time.is_some_and(|time| time.bytes().all(|byte| b"0 T:.Z".contains(&byte)))
}

/// Whether this text is a missing cell in a column of text.
pub(super) fn is_null(text: &str, words: NullWords) -> bool {
    match words {
        _ if text.is_empty() => true,
        NullWords::Text => false,
        NullWords::Missing => NULLS.contains(&text),
        NullWords::MissingButNa => text != "NA" && NULLS.contains(&text),
    }
}

pub(super) fn truth(text: &str) -> Option<bool> {
    TRUTHS.iter().find_map(|pair| pair.iter().position(|word| word.eq_ignore_ascii_case(text))).map(|at| at == 0)
}
