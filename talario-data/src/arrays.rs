//! From tables to arrays, and back.

use std::ops::Range;

use talario_core::limits::Limits;
use talario_core::{Array, DType, Device, Result, Shape, bail, ensure};

use crate::{Cell, Column, ColumnType, DataFrame, Dictionary, MAX_COLUMNS, Texts, Values};

/// How many rows are written at a time, so that they stay in the cache until every column is done.
const BAND: usize = 256;

/// The number in a cell. It fails if the cell is missing, or outside the range of float32.
fn number(name: &str, row: usize, cell: Cell<'_>) -> Result<f64> {
    match cell.number() {
        Some(number) if (number as f32).is_finite() => Ok(number),
        Some(_) => bail!(Argument, "in row {} of column '{name}', {cell} is not a finite float32", row + 1),
        None => {
            bail!(Argument, "row {} of column '{name}' is missing; use a SimpleImputer, or drop such rows", row + 1)
        }
    }
}

fn expect_numbers(name: &str, kind: ColumnType) -> Result<()> {
    let remedy = match kind {
        ColumnType::Text => "a OneHotEncoder, OrdinalEncoder or TfidfVectorizer",
        ColumnType::Date => "DateFeatures",
        _ => return Ok(()),
    };
    bail!(DType, "column '{name}' has type {kind}; make numbers of it with {remedy}, or drop it")
}

impl DataFrame {
    /// How many numbers a row stands for.
    #[doc(hidden)]
    pub fn width(&self) -> usize {
        self.columns().map(|(_, column)| column.width()).sum()
    }

    /// Calls `visit` with the row, the place within it and the value of each number of these rows, column by column.
    /// The zeros of a sparse column are left out.
    pub(crate) fn for_each_number(&self, rows: Range<usize>, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        let (mut place, limits) = (0, Limits::current());
        for (name, column) in self.columns() {
            limits.check(0)?;
            expect_numbers(name, column.kind())?;
            // Floats are the usual case, and are several times faster to read as a slice.
            if let (Values::Float(values), stored) = column.stored()
                && let values = &values[stored][rows.clone()]
                && values.iter().fold(true, |all, &value| all & (value as f32).is_finite())
            {
                rows.clone().zip(values).for_each(|(row, &value)| visit(row, place, value));
                place += 1;
                continue;
            }
            for row in rows.clone() {
                match column.cell(row) {
                    Cell::Sparse(vector) => {
                        vector.entries.iter().for_each(|&(at, value)| visit(row, place + at as usize, value.into()))
                    }
                    cell => visit(row, place, number(name, row, cell)?),
                }
            }
            place += column.width();
        }
        Ok(())
    }

    /// Writes rows from `first` on into a row-major block of zeros.
    pub(crate) fn write_dense<T>(&self, first: usize, block: &mut [T], convert: impl Fn(f64) -> T) -> Result<()> {
        let width = self.width();
        let rows = first..first + block.len().checked_div(width).unwrap_or(0);
        self.for_each_number(rows, |row, place, number| block[(row - first) * width + place] = convert(number))
    }

    /// The numbers that are not zero, in compressed sparse rows: where each row starts and the last ends, then the
    /// place of each number in its row, and its value.
    #[doc(hidden)]
    pub fn to_sparse_rows(&self) -> Result<(Vec<i64>, Vec<i64>, Vec<f32>)> {
        let (mut offsets, mut places, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..self.rows() {
            self.for_each_number(row..row + 1, |_, place, number| {
                if number != 0.0 {
                    places.push(place as i64);
                    values.push(number as f32);
                }
            })?;
            offsets.push(places.len() as i64);
        }
        Ok((offsets, places, values))
    }

    /// All cells, which must be finite numbers, truth values or vectors, as a float32 matrix.
    #[doc(hidden)]
    pub fn to_matrix(&self, device: &Device) -> Result<Array> {
        let fill = |bytes: &mut [u8]| {
            bytes.as_chunks_mut().0.chunks_mut(BAND * self.width().max(1)).enumerate().try_for_each(|(band, block)| {
                block.fill([0; 4]);
                self.write_dense(band * BAND, block, |number| (number as f32).to_le_bytes())
            })
        };
        Array::filled_by(fill, Shape::new(&[self.rows(), self.width()])?, DType::Float32, device)
    }

    /// A column as labels. Floats become float32. Integers and truth values become int64.
    #[doc(hidden)]
    pub fn to_labels(&self, name: &str, device: &Device) -> Result<Array> {
        let (column, shape) = (self.column(name)?, Shape::new(&[self.rows()])?);
        let kind = column.kind();
        ensure!(kind.is_numeric(), DType, "the label '{name}' has type {kind}; cast it to string for named classes");
        let missing = column.cells().position(|cell| cell == Cell::Missing);
        ensure!(missing.is_none(), Argument, "row {} has no label '{name}'; drop such rows", missing.unwrap_or(0) + 1);
        if column.kind() == ColumnType::Float {
            return self.select(&[name])?.to_matrix(device)?.reshape(shape);
        }
        let integer = |row: usize| match column.cell(row) {
            Cell::Int(value) => Ok(value),
            cell => number(name, row, cell).map(|number| number as i64),
        };
        let fill = |bytes: &mut [u8]| {
            let mut elements = bytes.as_chunks_mut().0.iter_mut().enumerate();
            elements.try_for_each(|(row, element)| integer(row).map(|value| *element = value.to_le_bytes()))
        };
        Array::filled_by(fill, shape, DType::Int64, device)
    }
}

impl Column {
    /// The columns of a float32, int64 or bool matrix.
    #[doc(hidden)]
    pub fn all_of(matrix: &Array) -> Result<Vec<Self>> {
        let [_, width] = **matrix.shape() else { bail!(Shape, "a table has two dimensions, not {}", matrix.shape()) };
        ensure!(width <= MAX_COLUMNS, Shape, "{width} columns are past the limit of {MAX_COLUMNS}");
        let (bytes, size) = (matrix.to_bytes()?, matrix.dtype().size());
        let column = |at| {
            let elements = bytes.chunks_exact(size).skip(at).step_by(width);
            match matrix.dtype() {
                DType::Bool => Self::of(ColumnType::Bool, elements.map(|element| Cell::Bool(element == [1]))),
                DType::Int64 => Self::of(ColumnType::Int, elements.map(bytemuck::pod_read_unaligned).map(Cell::Int)),
                DType::Float32 => {
                    let floats = elements.map(bytemuck::pod_read_unaligned).map(widened);
                    Ok(Values::Float(Limits::current().collect(floats)?).into())
                }
                dtype => bail!(DType, "a table cannot hold {dtype}"),
            }
        };
        (0..width).map(column).collect()
    }

    /// Replaces class numbers by the names of the classes.
    #[doc(hidden)]
    pub fn named(&self, classes: &[&str]) -> Self {
        let mut dictionary = Dictionary::default();
        dictionary.is_declared = true;
        let codes: Vec<_> = classes.iter().map(|class| dictionary.intern(class)).collect();
        let code =
            |cell| if let Cell::Int(position @ 0..) = cell { codes.get(position as usize).copied() } else { None };
        let codes = self.cells().map(|cell| code(cell).unwrap_or(Texts::MISSING)).collect();
        Values::Text(Texts { codes, dictionary: dictionary.into() }).into()
    }

    /// The sorted dictionary of a text column, which its slices and samples share.
    #[doc(hidden)]
    pub fn categories(&self) -> Result<Option<Vec<&str>>> {
        let ((Values::Text(texts), _), limits) = (self.stored(), Limits::current()) else { return Ok(None) };
        let mut categories = limits.collect(texts.dictionary.iter())?;
        limits.sort_by(&mut categories, Ord::cmp)?;
        Ok(Some(categories))
    }
}

/// Converts through the shortest decimal, so that 39.1 stays 39.1.
fn widened(value: f32) -> f64 {
    /// Rounding to these decimal places is exact: a float32 times such a power fits a float64.
    const POWERS: [f64; 13] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12];
    let size = f64::from(value.abs());
    if size < f64::from(1 << f32::MANTISSA_DIGITS) {
        // Start at 6 or 7 significant digits, since a shorter decimal is one of those too. 1233 / 4096 is log10(2).
        let magnitude = (((size.to_bits() >> 52) as i32 - 1023) * 1233) >> 12;
        let places = if size == 0.0 { 0 } else { (5 - magnitude).max(0) as usize };
        let mut rounded = POWERS.iter().skip(places).map(|power| (size * power + 0.5) as i64 as f64 / power);
        if let Some(shortest) = rounded.find(|&decimal| decimal as f32 == value.abs()) {
            return shortest.copysign(value.into());
        }
    }
    widened_by_text(value)
}

/// The same for any value, and ten times slower.
fn widened_by_text(value: f32) -> f64 {
    format!("{value:e}").parse().ok().filter(|&wide: &f64| wide as f32 == value).unwrap_or(value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_finds_the_decimal_that_printing_does() {
        let powers_of_two = (0..255)
            .flat_map(|exponent: u32| (0..3).map(move |ulps| (exponent << 23).wrapping_sub(1).wrapping_add(ulps)));
        let ties_and_ends = [39.1, -0.0, 1.003_906_3, 2_097_152.3, 9_999_999.0, f32::INFINITY].map(f32::to_bits);
        for value in (0..=u32::MAX).step_by(20_011).chain(powers_of_two).chain(ties_and_ends).map(f32::from_bits) {
            assert!(value.is_nan() || widened(value).to_bits() == widened_by_text(value).to_bits(), "{value:e}");
        }
        assert_eq!(widened(39.1), 39.1);
    }
}
