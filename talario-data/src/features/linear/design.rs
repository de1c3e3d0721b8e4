//! The design matrix: a table's numbers as centred features. Floats are borrowed, and sparse columns stay sparse.

use std::borrow::Cow;
use std::ops::Range;

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::matrix::{Matrix, divide};
use crate::features::numbers::Moments;
use crate::{Cell, Column, ColumnType, DataFrame, Values};

/// The limit on `min(rows, features)` for a decomposition, whose memory grows with the square of that.
const MAX_SMALLER_SIDE: usize = 4096;

/// The most cells of a wide sparse table that are made dense for a decomposition: 2 GiB.
const MAX_DENSIFIED_CELLS: usize = 1 << 28;

/// About how many cells are validated between two checks of the limits.
const CELLS_PER_CHECK: usize = 1 << 20;

pub struct Design<'a> {
    pub rows: usize,
    pub features: Vec<Feature<'a>>,
    pub is_sparse: bool,
    is_centred: bool,
}

/// One column of the design matrix.
pub struct Feature<'a> {
    cells: Cells<'a>,
    /// What is subtracted from each cell: 0 unless the design is centred.
    pub mean: f64,
    /// The Euclidean norm after centring. It is 0 for a feature that varies only by rounding.
    pub norm: f64,
    /// The norm before centring.
    pub raw_norm: f64,
}

enum Cells<'a> {
    Dense(Cow<'a, [f64]>),
    /// Each row that is not zero, in order, with its number.
    Sparse(Vec<(u32, f32)>),
}

impl<'a> Design<'a> {
    /// Fails on a cell that is not a finite number.
    pub fn new(frame: &'a DataFrame, is_centred: bool) -> Result<Self> {
        let (limits, rows) = (Limits::current(), frame.rows());
        ensure!(frame.width() > 0, Shape, "there are no features");
        ensure!(rows > 0, Shape, "there are no rows");
        let step = CELLS_PER_CHECK.div_ceil(frame.columns().len());
        for start in limits.iter((0..rows).step_by(step)) {
            let start = start?;
            frame.for_each_number(start..rows.min(start + step), |_, _, _| ())?;
        }
        let mut features = limits.with_capacity(frame.width())?;
        for (_, column) in frame.columns() {
            for cells in Cells::of(column)? {
                features.push(Feature::new(cells, rows, is_centred)?);
            }
        }
        let is_sparse = frame.columns().any(|(_, column)| column.kind() == ColumnType::Sparse);
        Ok(Self { rows, features, is_sparse, is_centred })
    }

    pub fn is_wide(&self) -> bool {
        self.features.len() >= self.rows
    }

    pub fn smaller_side(&self) -> usize {
        self.rows.min(self.features.len())
    }

    /// Fails if the table is too large for a decomposition.
    pub fn expect_decomposable(&self) -> Result<()> {
        let (rows, width) = (self.rows, self.features.len());
        ensure!(
            self.smaller_side() <= MAX_SMALLER_SIDE,
            Shape,
            "it takes at most {MAX_SMALLER_SIDE} rows or at most {MAX_SMALLER_SIDE} features, not {rows} rows of {width}"
        );
        ensure!(
            !(self.is_sparse && self.is_wide()) || rows.saturating_mul(width) <= MAX_DENSIFIED_CELLS,
            Shape,
            "{rows} rows of {width} sparse features are past the limit of {MAX_DENSIFIED_CELLS} cells"
        );
        Ok(())
    }

    /// The longest feature's length, or 1 if none varies. Dividing by it keeps squares from underflowing.
    pub fn scale(&self) -> f64 {
        self.features.iter().map(|feature| feature.norm).filter(|&norm| norm > 0.0).reduce(f64::max).unwrap_or(1.0)
    }

    /// The transpose of the [deflated](Self::deflated) features divided by [`Self::scale`], and which feature each row
    /// is. They are sorted by falling norm, so that a QR decomposition does not round the small ones away.
    pub fn transposed(&self) -> Result<(Matrix, Vec<usize>)> {
        let (limits, scale) = (Limits::current(), self.scale());
        let mut order = limits.collect(0..self.features.len())?;
        limits.sort_by(&mut order, |&a, &b| self.features[b].norm.total_cmp(&self.features[a].norm))?;
        let mut transposed = Matrix::zeros(order.len(), self.rows)?;
        for (place, &feature) in order.iter().enumerate() {
            let cells = self.deflated(&self.features[feature], scale)?;
            cells.into_iter().enumerate().for_each(|(row, cell)| transposed[(place, row)] = cell);
        }
        Ok((transposed, order))
    }

    /// A feature divided by `scale`. Centring lowers the rank by one, which rounding errors would hide. So a
    /// Householder reflection moves the lost dimension into the last row, which is then set to exactly zero.
    pub fn deflated(&self, feature: &Feature<'_>, scale: f64) -> Result<Vec<f64>> {
        let mut cells = Limits::current().filled(0.0, self.rows)?;
        feature.write(0..self.rows, scale, &mut cells);
        if self.is_centred {
            let (root, last) = ((self.rows as f64).sqrt(), self.rows - 1);
            let shift = (cells.iter().sum::<f64>() / root + cells[last]) / (root + 1.0);
            cells.iter_mut().for_each(|cell| *cell -= shift);
            cells[last] = 0.0;
        }
        Ok(cells)
    }
}

impl<'a> Cells<'a> {
    /// The cells of each feature in a column. Only a sparse column has several.
    fn of(column: &'a Column) -> Result<Vec<Self>> {
        let limits = Limits::current();
        match column.stored() {
            (Values::Float(values), rows) => Ok(vec![Self::Dense(Cow::Borrowed(&values[rows]))]),
            (Values::Sparse(vectors), rows) => {
                let mut features = limits.collect((0..vectors.width()).map(|_| Vec::new()))?;
                for (row, stored) in (0..).zip(rows) {
                    for &(at, number) in vectors.get(stored).entries {
                        limits.push(&mut features[at as usize], (row, number))?;
                    }
                }
                limits.collect(features.into_iter().map(Self::Sparse))
            }
            _ => Ok(vec![Self::Dense(limits.collect(column.cells().filter_map(Cell::number))?.into())]),
        }
    }
}

impl<'a> Feature<'a> {
    fn new(cells: Cells<'a>, rows: usize, is_centred: bool) -> Result<Self> {
        let moments = match &cells {
            Cells::Dense(numbers) => Moments::of(numbers, 0)?,
            Cells::Sparse(entries) => {
                let numbers = Limits::current().collect(entries.iter().map(|entry| entry.1.into()))?;
                Moments::of(&numbers, rows - entries.len())?
            }
        };
        let root = (rows as f64).sqrt();
        let raw_norm = root * libm::hypot(moments.mean, moments.std);
        let (mean, norm) = match is_centred {
            true if moments.is_constant() => (moments.mean, 0.0),
            true => (moments.mean, root * moments.std),
            false => (0.0, raw_norm),
        };
        Ok(Self { cells, mean, norm, raw_norm })
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.cells, Cells::Sparse(_))
    }

    /// Writes some rows, centred and divided by `scale`.
    pub fn write(&self, rows: Range<usize>, scale: f64, out: &mut [f64]) {
        match &self.cells {
            _ if self.norm == 0.0 => out.fill(0.0),
            Cells::Dense(numbers) => {
                out.iter_mut().zip(&numbers[rows]).for_each(|(out, number)| *out = number - self.mean)
            }
            Cells::Sparse(entries) => {
                out.fill(-self.mean);
                let first = entries.partition_point(|entry| (entry.0 as usize) < rows.start);
                for &(row, number) in entries[first..].iter().take_while(|entry| (entry.0 as usize) < rows.end) {
                    out[row as usize - rows.start] += f64::from(number);
                }
            }
        }
        divide(out, scale);
    }

    /// The centred feature's dot product with a vector whose elements add up to `sum`.
    pub fn dot(&self, vector: &[f64], sum: f64) -> f64 {
        match &self.cells {
            Cells::Dense(numbers) => {
                numbers.iter().zip(vector).map(|(number, other)| (number - self.mean) * other).sum()
            }
            Cells::Sparse(entries) => {
                let products = entries.iter().map(|&(row, number)| f64::from(number) * vector[row as usize]);
                products.sum::<f64>() - self.mean * sum
            }
        }
    }

    /// Adds a multiple of the centred feature to `out`. A sparse one leaves out the part that is the same in every row,
    /// and returns it.
    pub fn add_to(&self, out: &mut [f64], weight: f64) -> f64 {
        match &self.cells {
            Cells::Dense(numbers) => {
                out.iter_mut().zip(numbers.iter()).for_each(|(out, number)| *out += weight * (number - self.mean));
                0.0
            }
            Cells::Sparse(entries) => {
                entries.iter().for_each(|&(row, number)| out[row as usize] += weight * f64::from(number));
                -weight * self.mean
            }
        }
    }
}
