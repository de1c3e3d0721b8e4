//! Finding a header, category or label among known ones, however its Unicode form, padding and case were typed.

use std::borrow::Cow;
use std::sync::OnceLock;

use talario_core::Result;
use talario_core::limits::Limits;
use unicase::UniCase;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::Dictionary;

/// The text in NFC and without its padding. Texts with the same result look alike.
pub fn normalized(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() || is_nfc(text) { text.into() } else { Cow::Owned(text.nfc().collect()) }
}

/// The text without its padding, case and compatibility forms, such as full-width letters and no-break spaces.
pub fn folded(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() {
        return text.to_ascii_lowercase().into();
    }
    Cow::Owned(UniCase::new(text.nfkd().collect::<String>()).to_folded_case().nfkc().collect())
}

/// An index of known texts.
#[derive(Debug)]
pub struct Matcher {
    exact: Dictionary,
    /// The position of each text in `exact`, which has no repeats.
    positions: Vec<usize>,
    /// Built at the first text that has no exact match.
    loose: OnceLock<Loose>,
}

#[derive(Debug, Default)]
struct Loose {
    normalized: Dictionary,
    /// The first known text of each normal form.
    by_form: Vec<usize>,
    folded: Dictionary,
    /// `None` where several normal forms differ only in case.
    by_case: Vec<Option<usize>>,
}

impl Matcher {
    /// Indexes the known texts.
    pub fn new<'a>(known: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let (limits, mut exact, mut positions) = (Limits::current(), Dictionary::default(), Vec::new());
        for (position, text) in known.into_iter().enumerate() {
            if exact.try_intern(text, limits)? as usize == positions.len() {
                limits.push(&mut positions, position)?;
            }
        }
        Ok(Self { exact, positions, loose: OnceLock::new() })
    }

    /// The position of the known text that matches: exactly, or else once [`normalized`], or else once [`folded`] if
    /// only one does.
    pub fn find(&self, text: &str) -> Result<Option<usize>> {
        if let Some(code) = self.exact.find(text) {
            return Ok(Some(self.positions[code as usize]));
        }
        let loose = match self.loose.get() {
            Some(loose) => loose,
            None => self.index_loosely().map(|loose| self.loose.get_or_init(|| loose))?,
        };
        let by_form = loose.normalized.find(&normalized(text)).map(|code| loose.by_form[code as usize]);
        Ok(by_form.or_else(|| loose.by_case[loose.folded.find(&folded(text))? as usize]))
    }

    fn index_loosely(&self) -> Result<Loose> {
        let (limits, mut loose) = (Limits::current(), Loose::default());
        for (text, &position) in self.exact.iter().zip(&self.positions) {
            if (loose.normalized.try_intern(&normalized(text), limits)? as usize) < loose.by_form.len() {
                continue;
            }
            limits.push(&mut loose.by_form, position)?;
            let code = loose.folded.try_intern(&folded(text), limits)?;
            match loose.by_case.get_mut(code as usize) {
                Some(shared) => *shared = None,
                None => limits.push(&mut loose.by_case, Some(position))?,
            }
        }
        Ok(loose)
    }
}

#[cfg(test)]
mod tests {
    use super::Matcher;

    #[test]
    fn the_closest_spelling_wins_and_a_tie_in_case_matches_nothing() {
        let matcher = Matcher::new(["us", "US", "us", "Málaga", "Ma\u{301}laga", "Gießen", "Oslo "]).unwrap();
        for (text, position) in [
            ("US", Some(1)),
            (" us", Some(0)),
            ("Us", None),
            ("Ma\u{301}laga", Some(4)),
            ("MA\u{301}LAGA", Some(3)),
            ("GIESSEN", Some(5)),
            ("oslo", Some(6)),
            ("Ｏｓｌｏ", Some(6)),
            ("Malaga", None),
        ] {
            assert_eq!(matcher.find(text).unwrap(), position, "{text}");
        }
    }
}
