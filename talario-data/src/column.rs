//! Columns. Each is a range within a buffer of values, which slices of it share.

use std::ops::Range;
use std::sync::Arc;

use talario_core::Result;
use talario_core::limits::Limits;

use crate::{Cell, ColumnType, Date, Format, Provenance, SparseVectors, Texts};

/// The cells of a column, as they are stored.
#[derive(Clone, Debug)]
pub enum Values {
    /// NaN is missing.
    Float(Vec<f64>),
    /// [`Values::MISSING`] is missing.
    Int(Vec<i64>),
    /// `None` is missing.
    Bool(Vec<Option<bool>>),
    /// Microseconds since 1970, or [`Values::MISSING`].
    Date(Vec<i64>),
    /// Codes into a dictionary.
    Text(Texts),
    /// Vectors.
    Sparse(SparseVectors),
}

impl Values {
    /// A missing integer or date.
    pub const MISSING: i64 = i64::MIN;

    /// No cells yet.
    pub fn new(kind: ColumnType) -> Self {
        match kind {
            ColumnType::Float => Self::Float(Vec::new()),
            ColumnType::Int => Self::Int(Vec::new()),
            ColumnType::Bool => Self::Bool(Vec::new()),
            ColumnType::Date => Self::Date(Vec::new()),
            ColumnType::Text => Self::Text(Texts::default()),
            ColumnType::Sparse => Self::Sparse(SparseVectors::default()),
        }
    }

    /// The type of its cells.
    pub fn kind(&self) -> ColumnType {
        match self {
            Self::Float(_) => ColumnType::Float,
            Self::Int(_) => ColumnType::Int,
            Self::Bool(_) => ColumnType::Bool,
            Self::Date(_) => ColumnType::Date,
            Self::Text(_) => ColumnType::Text,
            Self::Sparse(_) => ColumnType::Sparse,
        }
    }

    /// How many cells it has.
    pub fn count(&self) -> usize {
        match self {
            Self::Float(values) => values.len(),
            Self::Int(values) | Self::Date(values) => values.len(),
            Self::Bool(values) => values.len(),
            Self::Text(texts) => texts.codes.len(),
            Self::Sparse(vectors) => vectors.count(),
        }
    }

    /// Makes room for more cells, unless the limits leave none.
    pub fn reserve(&mut self, additional: usize, limits: Limits) -> Result<()> {
        match self {
            Self::Float(values) => limits.reserve(values, additional),
            Self::Int(values) | Self::Date(values) => limits.reserve(values, additional),
            Self::Bool(values) => limits.reserve(values, additional),
            Self::Text(texts) => limits.reserve(&mut texts.codes, additional),
            Self::Sparse(_) => limits.check(additional.saturating_mul(size_of::<usize>())),
        }
    }

    /// Adds a cell that is missing or of its type, and says whether it was.
    #[inline]
    #[must_use]
    pub fn push(&mut self, cell: Cell<'_>) -> bool {
        match (self, cell) {
            (Self::Float(values), Cell::Float(value)) => values.push(value),
            (Self::Int(values), Cell::Int(value)) if value != Self::MISSING => values.push(value),
            (Self::Bool(values), Cell::Bool(value)) => values.push(Some(value)),
            (Self::Date(values), Cell::Date(value)) => values.push(value.0),
            (Self::Text(texts), Cell::Text(value)) => texts.push(Some(value)),
            (Self::Sparse(vectors), Cell::Sparse(vector)) => return vectors.try_push(vector),
            (Self::Sparse(_), _) => return false,
            (_, cell) if cell.kind().is_some() => return false,
            (Self::Float(values), _) => values.push(f64::NAN),
            (Self::Int(values) | Self::Date(values), _) => values.push(Self::MISSING),
            (Self::Bool(values), _) => values.push(None),
            (Self::Text(texts), _) => texts.push(None),
        }
        true
    }

    /// One cell.
    #[inline]
    pub fn cell(&self, at: usize) -> Cell<'_> {
        match self {
            Self::Float(values) if !values[at].is_nan() => Cell::Float(values[at]),
            Self::Int(values) if values[at] != Self::MISSING => Cell::Int(values[at]),
            Self::Bool(values) => values[at].map_or(Cell::Missing, Cell::Bool),
            Self::Date(values) if values[at] != Self::MISSING => Cell::Date(Date(values[at])),
            Self::Text(texts) if texts.codes[at] != Texts::MISSING => Cell::Text(texts.dictionary.get(texts.codes[at])),
            Self::Sparse(vectors) => Cell::Sparse(vectors.get(at)),
            _ => Cell::Missing,
        }
    }
}

/// Cells of one type, any of which may be missing. It never changes, so clones and slices share its memory.
#[derive(Clone, Debug)]
pub struct Column {
    values: Arc<Values>,
    rows: Range<usize>,
    /// It covers all of `values`, not only `rows`.
    provenance: Provenance,
}

#[doc(hidden)]
impl From<Values> for Column {
    fn from(values: Values) -> Self {
        Self::new(values, Provenance::default())
    }
}

impl Column {
    #[doc(hidden)]
    pub fn new(values: Values, provenance: Provenance) -> Self {
        Self { rows: 0..values.count(), values: Arc::new(values), provenance }
    }

    /// The type of its cells.
    pub fn kind(&self) -> ColumnType {
        self.values.kind()
    }

    /// How many cells it has.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// How many numbers a cell stands for.
    pub(crate) fn width(&self) -> usize {
        if let Values::Sparse(vectors) = &*self.values { vectors.width() } else { 1 }
    }

    /// One cell. Panics past the end.
    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        assert!(row < self.count());
        self.values.cell(self.rows.start + row)
    }

    /// Each cell, in order.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> + Clone {
        self.rows.clone().map(|at| self.values.cell(at))
    }

    /// The shared values, and this column's range within them.
    #[doc(hidden)]
    pub fn stored(&self) -> (&Values, Range<usize>) {
        (&self.values, self.rows.clone())
    }

    /// How it was read from text.
    #[doc(hidden)]
    pub fn format(&self) -> &Format {
        self.provenance.format()
    }

    pub(crate) fn with_format(mut self, format: Format) -> Self {
        self.provenance.format = Some(format.into());
        self
    }

    /// How it was read from text. Row numbers in it are those of [`Column::stored`].
    #[doc(hidden)]
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// Restores the provenance of a column that was converted to a tensor and back.
    #[doc(hidden)]
    pub fn with_provenance(self, provenance: Provenance) -> Self {
        Self { provenance, ..self }
    }

    /// The provenance of its cells as float32, in a table of `width` columns.
    #[doc(hidden)]
    pub fn rounded_provenance(&self, width: usize) -> Result<Provenance> {
        let mut provenance = self.provenance.take(self.rows.clone())?;
        if let (Some(spelling), ColumnType::Float) = (&mut provenance.spelling, self.kind()) {
            *spelling = spelling.rounded(self.cells(), width)?.into();
        }
        Ok(provenance)
    }

    /// A cell as it was given: as text, if it was read from text.
    pub(crate) fn spelled<'a>(&'a self, row: usize, buffer: &'a mut String) -> Cell<'a> {
        let spelling = self.provenance.spelling.as_ref();
        spelling.map_or(self.cell(row), |spelling| spelling.cell(self.rows.start + row, self.cell(row), buffer))
    }

    /// A view of some rows. Panics past the end.
    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.count());
        Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..self.clone() }
    }

    /// A copy of these rows, in this order. Panics past the end.
    pub(crate) fn take(&self, rows: &[u32]) -> Result<Self> {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Result<Vec<T>> {
            Limits::current().collect(rows.iter().map(|&row| values[row as usize]))
        }
        let (own, stored_rows) = (self.rows.clone(), rows.iter().map(|&row| self.rows.start + row as usize));
        let values = match &*self.values {
            Values::Float(values) => Values::Float(pick(&values[own], rows)?),
            Values::Int(values) => Values::Int(pick(&values[own], rows)?),
            Values::Bool(values) => Values::Bool(pick(&values[own], rows)?),
            Values::Date(values) => Values::Date(pick(&values[own], rows)?),
            Values::Text(Texts { codes, dictionary }) => {
                Values::Text(Texts { codes: pick(&codes[own], rows)?, dictionary: dictionary.clone() })
            }
            Values::Sparse(vectors) => {
                let (mut taken, limits) = (SparseVectors::new(vectors.width()), Limits::current());
                stored_rows.clone().try_for_each(|row| taken.push_within(vectors.get(row).entries, limits))?;
                Values::Sparse(taken)
            }
        };
        Ok(Self::new(values, self.provenance.take(stored_rows)?))
    }
}
