//! Text that a spreadsheet would run as a formula is written after an apostrophe, which reading takes off again.

use talario_core::Result;
use talario_core::limits::Limits;
use talario_data::{Column, DataFrame, Dictionary, Texts, Values, is_number};

pub(super) const GUARD: char = '\'';

/// Whether a text gets an apostrophe. One that has its own before a formula gets another, to tell the two apart.
pub(super) fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches(GUARD);
    let start = bare.trim_start();
    bare.starts_with(['\t', '\r', '\n'])
        || start.starts_with(['=', '+', '@'])
        || start.starts_with('-') && !is_number(start)
}

/// Whether some texts were written with guards. If one of them lacks its guard, the others' apostrophes are their own.
pub(super) fn are_guarded<'a>(texts: impl Iterator<Item = &'a str>) -> bool {
    let mut formulas = texts.filter(|text| needs_guard(text)).peekable();
    formulas.peek().is_some() && formulas.all(|text| text.starts_with(GUARD))
}

pub(super) fn without_guard(text: &str) -> &str {
    text.strip_prefix(GUARD).filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// A table that was just read, without the guards in its columns of text.
pub(super) fn unguarded(frame: DataFrame) -> Result<DataFrame> {
    let (limits, mut changed) = (Limits::current(), Vec::new());
    for (name, column) in frame.columns() {
        if let Values::Text(texts) = column.stored().0
            && are_guarded(texts.dictionary.iter())
        {
            // Distinct texts stay distinct, so each keeps its code.
            let mut dictionary = Dictionary::default();
            texts
                .dictionary
                .iter()
                .try_for_each(|text| dictionary.try_intern(without_guard(text), limits).map(drop))?;
            let texts = Texts { codes: limits.collect(texts.codes.iter().copied())?, dictionary: dictionary.into() };
            changed.push((name, Column::new(Values::Text(texts), column.provenance().clone())));
        }
    }
    if changed.is_empty() { Ok(frame) } else { frame.with(changed) }
}
