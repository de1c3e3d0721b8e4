//! What a column remembers of the text that it came from. Tensors that were read from a file keep it too.

use std::ops::Range;
use std::sync::Arc;

use talario_core::limits::Limits;
use talario_core::{Result, bail};

use crate::{Format, Spelling};

/// A column's format and spelling. One that was computed has neither.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub(crate) format: Option<Arc<Format>>,
    pub(crate) spelling: Option<Arc<Spelling>>,
}

impl Provenance {
    /// The provenance of a column that was read in this format.
    pub fn new(format: Format, spelling: Option<Spelling>) -> Self {
        Self { format: Some(Arc::new(format)), spelling: spelling.map(Arc::new) }
    }

    /// How the column was read.
    pub fn format(&self) -> &Format {
        static NONE: Format = Format::NONE;
        self.format.as_deref().unwrap_or(&NONE)
    }

    /// The format, with the spelling marked as lost.
    pub fn without_spelling(&self) -> Self {
        Self { format: self.format.clone(), spelling: self.spelling.as_ref().map(|_| Spelling::lost().into()) }
    }

    /// Whether it changes when rows are picked.
    pub fn depends_on_rows(&self) -> bool {
        self.spelling.as_deref().is_some_and(Spelling::has_exceptions)
    }

    /// The provenance of these rows, in this order.
    pub fn take(&self, rows: impl Iterator<Item = usize>) -> Result<Self> {
        if self.depends_on_rows() { self.refilled(rows.map(Some)) } else { Ok(self.clone()) }
    }

    /// Like [`Provenance::take`]. `None` stands for a cell that was filled in, and never was text.
    pub(crate) fn refilled(&self, rows: impl Iterator<Item = Option<usize>>) -> Result<Self> {
        let spelling = self.spelling.as_ref().map(|spelling| spelling.take(rows, Limits::current())).transpose()?;
        Ok(Self { format: self.format.clone(), spelling: spelling.map(Arc::new) })
    }

    /// The provenance of concatenated columns, given the rows of each.
    pub fn concat(name: &str, parts: &[(&Self, Range<usize>)]) -> Result<Self> {
        let mut units = parts.iter().filter_map(|(part, _)| part.format().unit.as_ref());
        if let Some((first, other)) = units.next().and_then(|first| Some((first, units.find(|&unit| unit != first)?))) {
            bail!(Argument, "column '{name}' is in {first} in one table and in {other} in another");
        }
        let (values, format) = (Spelling::default(), Format::joined(parts.iter().map(|(part, _)| part.format())));
        if parts.iter().all(|(part, _)| part.spelling.is_none()) {
            return Ok(Self::new(format, None));
        }
        let spellings = parts.iter().map(|(part, rows)| (part.spelling.as_deref().unwrap_or(&values), rows.clone()));
        Ok(Self::new(format, Some(Spelling::concat(&Vec::from_iter(spellings), Limits::current())?)))
    }
}
