//! Text is stored as a code for each cell, so that categories take four bytes and compare as numbers.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};
use talario_core::Result;
use talario_core::limits::Limits;

/// Distinct strings, numbered from 0 in the order in which they came.
#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    text: String,
    ends: Vec<usize>,
    codes: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// Whether the user listed these strings as classes. If so, ones that differ only in case are distinct on purpose.
    pub is_declared: bool,
}

fn entry<'a>(text: &'a str, ends: &[usize], code: u32) -> &'a str {
    &text[code.checked_sub(1).map_or(0, |before| ends[before as usize])..ends[code as usize]]
}

impl Dictionary {
    /// The string that has this code.
    pub fn get(&self, code: u32) -> &str {
        entry(&self.text, &self.ends, code)
    }

    /// Each string, in the order of the codes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.ends.len() as u32).map(|code| self.get(code))
    }

    pub(crate) fn find(&self, string: &str) -> Option<u32> {
        self.codes.find(self.hasher.hash_one(string), |&code| self.get(code) == string).copied()
    }

    /// [`Dictionary::intern`], unless the limits leave no room or time.
    #[inline]
    pub fn try_intern(&mut self, string: &str, limits: Limits) -> Result<u32> {
        limits.check(string.len()).map(|()| self.intern(string))
    }

    /// The code of a string, which is added if it is new.
    pub fn intern(&mut self, string: &str) -> u32 {
        let Self { text, ends, codes, hasher, .. } = self;
        let is_same = |&code: &u32| entry(text, ends, code) == string;
        let found = codes.entry(hasher.hash_one(string), is_same, |&code| hasher.hash_one(entry(text, ends, code)));
        let add = || {
            text.push_str(string);
            ends.push(text.len());
            ends.len() as u32 - 1
        };
        *found.or_insert_with(add).get()
    }
}

/// The cells of a text column.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    /// The code of each cell, or [`Texts::MISSING`].
    pub codes: Vec<u32>,
    /// It may have strings that no cell has.
    pub dictionary: Arc<Dictionary>,
}

impl Texts {
    /// The code of a missing cell.
    pub const MISSING: u32 = u32::MAX;

    /// Adds a cell.
    pub fn push(&mut self, text: Option<&str>) {
        self.codes.push(text.map_or(Self::MISSING, |text| Arc::make_mut(&mut self.dictionary).intern(text)));
    }
}
