//! Reading features from a table or a matrix, where its cells lie.

use std::ops::Range;

use talario_core::limits::Limits;
use talario_core::{Array, DType, Result, bail, ensure};
use talario_data::features::date_part;
use talario_data::{Cell, Column, ColumnType, DataFrame, Texts, Values};

use crate::feature::{Names, Places};
use crate::parallel::pieces;
use crate::{Encoding, Feature, Input};

/// How many of a matrix's elements are copied from its device at a time.
const ELEMENTS_AT_ONCE: usize = 1 << 19;

/// Rows to learn from or to predict. A `&DataFrame` converts to this, and its columns are then found by name.
#[derive(Clone, Copy)]
pub struct Samples<'a>(Kind<'a>);

#[derive(Clone, Copy)]
enum Kind<'a> {
    ByName(&'a DataFrame),
    InOrder(&'a DataFrame),
    Matrix(&'a Array),
}

impl<'a> From<&'a DataFrame> for Samples<'a> {
    fn from(table: &'a DataFrame) -> Self {
        Self(Kind::ByName(table))
    }
}

impl<'a> Samples<'a> {
    /// A table that has the ensemble's columns in its order, under any names.
    pub fn in_order(table: &'a DataFrame) -> Self {
        Self(Kind::InOrder(table))
    }

    /// A float32 matrix, in which NaN is missing.
    #[doc(hidden)]
    pub fn matrix(matrix: &'a Array) -> Result<Self> {
        let (shape, dtype) = (matrix.shape(), matrix.dtype());
        ensure!(shape.len() == 2, Shape, "samples of shape {shape} are not a matrix");
        ensure!(dtype == DType::Float32, DType, "a matrix of samples must be float32, not {dtype}");
        Ok(Self(Kind::Matrix(matrix)))
    }

    /// How many there are.
    pub fn rows(self) -> usize {
        match self.0 {
            Kind::ByName(table) | Kind::InOrder(table) => table.rows(),
            Kind::Matrix(matrix) => matrix.shape()[0],
        }
    }

    /// Its columns, for an ensemble that learns from it.
    pub(crate) fn inputs(self) -> Result<Vec<Input>> {
        let limits = Limits::current();
        match self.0 {
            Kind::ByName(table) | Kind::InOrder(table) => limits.collect(table.columns().map(|(name, column)| Input {
                name: name.into(),
                kind: column.kind(),
                width: width(column),
            })),
            Kind::Matrix(matrix) => limits.collect((0..matrix.shape()[1]).map(|at| Input {
                name: at.to_string(),
                kind: ColumnType::Float,
                width: 1,
            })),
        }
    }

    /// The columns that stand for these inputs, in their order.
    pub(crate) fn columns(self, inputs: &'a [Input]) -> Result<Columns<'a>> {
        let named: Vec<_> = match self.0 {
            Kind::ByName(table) => {
                inputs.iter().map(|input| Ok((&*input.name, table.column(&input.name)?))).collect::<Result<_>>()?
            }
            Kind::InOrder(table) => table.columns().collect(),
            Kind::Matrix(_) => Vec::new(),
        };
        let (matrix, places) =
            (if let Kind::Matrix(matrix) = self.0 { Some(matrix) } else { None }, named.iter().map(|own| width(own.1)));
        let columns = Columns { places: Places::new(places), named, matrix, rows: self.rows() };
        let (given, wanted) = (matrix.map_or(columns.places.width(), |own| own.shape()[1]), Places::of(inputs).width());
        ensure!(
            given == wanted || self.rows() == 0,
            Shape,
            "the model was fitted on rows of {wanted} numbers, and these have {given}"
        );
        Ok(columns)
    }
}

fn width(column: &Column) -> usize {
    match column.cells().next() {
        Some(Cell::Sparse(vector)) => vector.width,
        _ => 1,
    }
}

/// Samples whose columns are in an ensemble's order.
pub(crate) struct Columns<'a> {
    /// Those of a table.
    pub named: Vec<(&'a str, &'a Column)>,
    places: Places,
    matrix: Option<&'a Array>,
    pub rows: usize,
}

impl Columns<'_> {
    /// Calls `visit` for each of some runs of rows, in order. A table is one run, and a matrix is copied in several.
    pub fn for_each_run(&self, features: &[Feature], visit: &mut dyn FnMut(&Reader<'_>) -> Result<()>) -> Result<()> {
        self.read_in_runs(features, ELEMENTS_AT_ONCE, visit)
    }

    /// The same, with about this many of a matrix's elements in a run.
    pub fn read_in_runs(
        &self,
        features: &[Feature],
        elements: usize,
        visit: &mut dyn FnMut(&Reader<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let limits = Limits::current();
        let positions = features.iter().map(|feature| feature.position);
        let span = positions.clone().min().unwrap_or(0)..positions.max().map_or(0, |last| last + 1);
        let mut reader = Reader {
            features,
            sources: limits.with_capacity(features.len())?,
            sparse: Vec::new(),
            matrix: Vec::new(),
            width: span.len(),
            rows: 0..self.rows,
        };
        for feature in features {
            let source = self.source(feature, span.start, &mut reader)?;
            reader.sources.push(source);
        }
        reader.sparse.iter_mut().for_each(|(_, elements)| elements.sort_unstable());
        let Some(matrix) = self.matrix.filter(|_| !span.is_empty()) else { return visit(&reader) };
        for rows in pieces(0..self.rows, elements / span.len()) {
            let layout = matrix.layout().slice(0, rows.start, rows.len(), 1).slice(1, span.start, span.len(), 1);
            if reader.matrix.len() != rows.len() * span.len() {
                reader.matrix = limits.filled(0.0, rows.len() * span.len())?;
            }
            matrix.view(layout).read(bytemuck::cast_slice_mut(&mut reader.matrix))?;
            reader.rows = rows;
            visit(&reader)?;
        }
        Ok(())
    }

    fn source(&self, feature: &Feature, first_position: usize, reader: &mut Reader<'_>) -> Result<Source> {
        let Feature { position, encoding } = feature;
        if self.matrix.is_some() {
            let is_number = !matches!(encoding, Encoding::Names(_) | Encoding::DatePart(_));
            ensure!(is_number, DType, "the model needs text or dates in column {position}, and not a tensor");
            return Ok(Source::Matrix(position - first_position));
        }
        let at = self.places.column(*position);
        let (name, column) = self.named[at];
        Ok(match (encoding, column.stored()) {
            (Encoding::Names(names), (Values::Text(texts), rows)) => Source::Column(look_up(texts, rows, names)?),
            (Encoding::Names(_), _) => {
                bail!(DType, "column '{name}' has type {}, and the model needs text", column.kind())
            }
            (_, (Values::Text(_), _)) => bail!(DType, "column '{name}' has text, and the model needs numbers"),
            (Encoding::DatePart(part), _) => Source::Column(date_part(name, column, part.name())?),
            (_, (Values::Sparse(_), _)) => {
                let element = (position - self.places.start(at)) as u32;
                let is_same = |(other, _): &(Column, _)| {
                    std::ptr::eq(other.stored().0, column.stored().0) && other.stored().1 == column.stored().1
                };
                let sparse = reader.sparse.iter().rposition(is_same).unwrap_or_else(|| {
                    reader.sparse.push((column.clone(), Vec::new()));
                    reader.sparse.len() - 1
                });
                reader.sparse[sparse].1.push((element, reader.sources.len()));
                Source::Element(sparse, element)
            }
            _ => Source::Column(column.clone()),
        })
    }
}

/// The position of each text among the names.
fn look_up(texts: &Texts, rows: Range<usize>, names: &Names) -> Result<Column> {
    let (limits, codes) = (Limits::current(), &texts.codes[rows]);
    let find = |text| Ok(names.matcher.find(text)?.map_or(f64::NAN, |position| position as f64));
    // A few rows of a table share its whole dictionary.
    let is_small = texts.dictionary.iter().len() <= codes.len();
    let found = if is_small { limits.try_collect(texts.dictionary.iter().map(find))? } else { Vec::new() };
    let position = |&code: &u32| match found.get(code as usize) {
        Some(&position) => Ok(position),
        None if code == Texts::MISSING => Ok(f64::NAN),
        None => find(texts.dictionary.get(code)),
    };
    Ok(Values::Float(limits.try_collect(codes.iter().map(position))?).into())
}

enum Source {
    Column(Column),
    /// An element of one of the reader's sparse columns.
    Element(usize, u32),
    /// A column of the reader's matrix.
    Matrix(usize),
}

/// Reads some features from a run of rows, on any thread.
pub(crate) struct Reader<'a> {
    features: &'a [Feature],
    sources: Vec<Source>,
    /// Each sparse column, with its elements that are features, and which features they are.
    sparse: Vec<(Column, Vec<(u32, usize)>)>,
    matrix: Vec<f32>,
    width: usize,
    pub rows: Range<usize>,
}

impl Reader<'_> {
    /// A feature's values, from row `first` on.
    #[inline]
    pub fn read(&self, feature: usize, first: usize, numbers: &mut [f64]) {
        match &self.sources[feature] {
            Source::Column(column) => read_column(column, first, numbers),
            &Source::Element(sparse, element) => numbers.iter_mut().zip(first..).for_each(|(number, row)| {
                let found = entries(&self.sparse[sparse].0, row).iter().find(|entry| entry.0 == element);
                *number = found.map_or(0.0, |entry| entry.1.into());
            }),
            &Source::Matrix(at) => {
                let rows = self.matrix[(first - self.rows.start) * self.width..].chunks_exact(self.width);
                numbers.iter_mut().zip(rows).for_each(|(number, row)| *number = row[at].into());
            }
        }
        self.features[feature].encoding.apply(numbers, !self.matrix.is_empty());
    }

    /// One value.
    #[inline]
    pub fn get(&self, feature: usize, row: usize) -> f64 {
        let mut number = [0.0];
        self.read(feature, row, &mut number);
        number[0]
    }

    /// Reads at most `N` rows of every feature, each into the first of its two lists. A sparse row is gone over once.
    pub fn read_all<const N: usize>(&self, rows: Range<usize>, lists: &mut [[[f64; N]; 2]]) {
        for (feature, (source, [numbers, _])) in self.sources.iter().zip(&mut *lists).enumerate() {
            match source {
                Source::Element(..) => numbers[..rows.len()].fill(0.0),
                _ => self.read(feature, rows.start, &mut numbers[..rows.len()]),
            }
        }
        for (column, elements) in &self.sparse {
            for (lane, row) in rows.clone().enumerate() {
                for &(element, value) in entries(column, row) {
                    let found = &elements[elements.partition_point(|own| own.0 < element)..];
                    found
                        .iter()
                        .take_while(|own| own.0 == element)
                        .for_each(|own| lists[own.1][0][lane] = value.into());
                }
            }
            for &(_, feature) in elements {
                self.features[feature].encoding.apply(&mut lists[feature][0][..rows.len()], true);
            }
        }
    }
}

/// The numbers of a sparse cell that are not zero, each with its place.
pub(crate) fn entries(column: &Column, row: usize) -> &[(u32, f32)] {
    if let Cell::Sparse(vector) = column.cell(row) { vector.entries } else { &[] }
}

#[inline]
fn read_column(column: &Column, first: usize, numbers: &mut [f64]) {
    let (values, rows) = column.stored();
    let rows = rows.start + first..rows.start + first + numbers.len();
    match values {
        Values::Float(values) => numbers.copy_from_slice(&values[rows]),
        Values::Int(values) | Values::Date(values) => {
            numbers.iter_mut().zip(&values[rows]).for_each(|(own, &value)| {
                *own = if value == Values::MISSING { f64::NAN } else { value as f64 };
            })
        }
        _ => numbers.iter_mut().zip(rows).for_each(|(own, row)| *own = values.cell(row).number().unwrap_or(f64::NAN)),
    }
}
