//! Rows of float64 numbers, dense or sparse.

use talario_core::limits::Limits;
use talario_core::{Array, DType, Device, Result, Shape, bail, ensure};

use crate::{Column, ColumnType, DataFrame, SparseVectors, Values};

/// How many rows are converted at a time, so that they stay in the cache until every column is done.
const BAND: usize = 256;

/// Points of one width. Every number is within float32's range, so no squared distance overflows.
#[derive(Clone, Debug)]
pub struct Points {
    count: usize,
    width: usize,
    values: Vec<f64>,
    /// Without it, the values are a row-major matrix.
    sparsity: Option<Sparsity>,
    /// Whether they were given as float32. Queries are then rounded in the same way, and the points are saved as
    /// float32.
    is_float32: bool,
}

/// The pattern of compressed sparse rows.
#[derive(Clone, Debug)]
struct Sparsity {
    /// Where each row's values start, and where the last one's end.
    offsets: Vec<usize>,
    columns: Vec<usize>,
}

/// One point.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// The column of each value, if it is sparse.
    pub(super) columns: Option<&'a [usize]>,
    pub(super) values: &'a [f64],
}

impl Row<'_> {
    /// Visits the column and value of each number that is stored.
    #[inline]
    pub(super) fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self.columns {
            Some(columns) => columns.iter().zip(self.values).for_each(|(&column, &value)| visit(column, value)),
            None => self.values.iter().enumerate().for_each(|(column, &value)| visit(column, value)),
        }
    }
}

impl Points {
    pub(super) fn dense(values: Vec<f64>, count: usize, width: usize) -> Self {
        Self { count, width, values, sparsity: None, is_float32: false }
    }

    fn no_sparse_rows(width: usize) -> Self {
        Self { sparsity: Some(Sparsity { offsets: vec![0], columns: Vec::new() }), ..Self::dense(Vec::new(), 0, width) }
    }

    /// The rows of a table of numbers. They are sparse if a column is.
    pub fn from_frame(frame: &DataFrame) -> Result<Self> {
        let (limits, count, width) = (Limits::current(), frame.rows(), frame.width());
        if frame.columns().all(|(_, column)| column.kind() != ColumnType::Sparse) {
            let mut values = limits.filled(0.0, count.saturating_mul(width))?;
            for band in limits.iter(values.chunks_mut(BAND * width.max(1)).enumerate()) {
                let (band, block) = band?;
                frame.write_dense(band * BAND, block, |number| number)?;
            }
            return Ok(Self::dense(values, count, width));
        }
        let (mut points, mut columns, mut values) = (Self::no_sparse_rows(width), Vec::new(), Vec::new());
        for row in 0..count {
            frame.for_each_number(row..row + 1, |_, column, number| {
                columns.push(column);
                values.push(number);
            })?;
            points.push(Row { columns: Some(&columns), values: &values }, limits)?;
            columns.clear();
            values.clear();
        }
        Ok(points)
    }

    /// The rows of a matrix of float32 or int64 numbers, or of what [`Points::to_arrays`] gave.
    pub fn from_array(array: &Array) -> Result<Self> {
        let (&[count, width], _) = array.shape().split_first_chunk().unwrap_or((&[0; 2], &[]));
        let values = coordinates(array)?;
        ensure!(width > 0 && values.len() == count * width, Shape, "points must be a matrix, not {}", array.shape());
        Ok(Self { is_float32: array.dtype() == DType::Float32, ..Self::dense(values, count, width) })
    }

    /// Compressed sparse rows, as [`Points::to_arrays`] gave them.
    pub fn from_sparse_arrays([values, offsets, columns]: [&Array; 3], width: usize) -> Result<Self> {
        let (is_float32, values) = (values.dtype() == DType::Float32, coordinates(values)?);
        let (offsets, columns) = (positions(offsets)?, positions(columns)?);
        let is_sound = offsets.first() == Some(&0)
            && offsets.is_sorted()
            && offsets.last() == Some(&values.len())
            && columns.len() == values.len()
            && columns.iter().all(|&column| column < width);
        ensure!(is_sound, Shape, "these are not compressed sparse rows of width {width}");
        Ok(Self { count: offsets.len() - 1, width, values, sparsity: Some(Sparsity { offsets, columns }), is_float32 })
    }

    /// The values, and then the offsets and columns if they are sparse. No tensor holds float64, so such a value
    /// becomes a last dimension of eight little-endian bytes.
    pub fn to_arrays(&self, device: &Device) -> Result<Vec<Array>> {
        let mut shape = if self.is_sparse() { vec![self.values.len()] } else { vec![self.count, self.width] };
        let values = if self.is_float32 {
            filled(&self.values, |value| (value as f32).to_le_bytes(), &shape, DType::Float32, device)
        } else {
            shape.push(size_of::<f64>());
            filled(&self.values, f64::to_le_bytes, &shape, DType::UInt8, device)
        };
        let pattern = self.sparsity.iter().flat_map(|sparsity| [&sparsity.offsets, &sparsity.columns]);
        let integers =
            pattern.map(|list| filled(list, |at| (at as i64).to_le_bytes(), &[list.len()], DType::Int64, device));
        [values].into_iter().chain(integers).collect()
    }

    /// The points as one column of float32 vectors, which may be wider than a table can be.
    pub fn to_column(&self) -> Result<Column> {
        ensure!(u32::try_from(self.width).is_ok(), Shape, "{} numbers are too many for a vector", self.width);
        let (limits, mut vectors) = (Limits::current(), SparseVectors::new(self.width));
        for row in self.rows() {
            let mut entries = limits.with_capacity(row.values.len())?;
            row.for_each(|column, value| entries.extend((value != 0.0).then_some((column as u32, value as f32))));
            vectors.push_within(&entries, limits)?;
        }
        Ok(Values::Sparse(vectors).into())
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// How many numbers each stands for.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The numbers that are stored, row by row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub(super) fn is_sparse(&self) -> bool {
        self.sparsity.is_some()
    }

    #[inline]
    pub(super) fn row(&self, at: usize) -> Row<'_> {
        match &self.sparsity {
            Some(Sparsity { offsets, columns }) => {
                let entries = offsets[at]..offsets[at + 1];
                Row { columns: Some(&columns[entries.clone()]), values: &self.values[entries] }
            }
            None => Row { columns: None, values: &self.values[at * self.width..][..self.width] },
        }
    }

    pub(super) fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.count).map(|at| self.row(at))
    }

    /// These points and then the others.
    pub fn concat(&self, others: &Self) -> Result<Self> {
        self.expect_width(others)?;
        let joined = self.collect(self.is_sparse(), self.rows().chain(others.rows()))?;
        Ok(Self { is_float32: self.is_float32 && others.is_float32, ..joined })
    }

    /// Some of the points, as dense ones.
    pub fn take(&self, rows: &Array) -> Result<Self> {
        let rows = positions(rows)?;
        ensure!(rows.iter().all(|&row| row < self.count), Index, "there are only {} points", self.count);
        self.collect(false, rows.into_iter().map(|row| self.row(row)))
    }

    /// Queries, stored and rounded as these points are. A query that repeats a training row then equals it.
    pub(super) fn alike(&self, queries: &Self) -> Result<Self> {
        self.expect_width(queries)?;
        let mut alike = self.collect(self.is_sparse(), queries.rows())?;
        if self.is_float32 {
            alike.values.iter_mut().for_each(|value| *value = (*value as f32).into());
        }
        Ok(alike)
    }

    /// The sparse transpose: for each column, the points that are not zero there.
    pub(super) fn transposed(&self) -> Result<Self> {
        let limits = Limits::current();
        let mut offsets = limits.filled(0, self.width + 1)?;
        for row in limits.iter(self.rows()) {
            row?.for_each(|column, value| offsets[column] += usize::from(value != 0.0));
        }
        (1..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        let (mut columns, mut values) =
            (limits.filled(0, offsets[self.width])?, limits.filled(0.0, offsets[self.width])?);
        // Each offset starts at its list's end, and moves to the start as the list fills.
        for at in limits.iter((0..self.count).rev()) {
            let at = at?;
            self.row(at).for_each(|column, value| {
                if value != 0.0 {
                    offsets[column] -= 1;
                    (columns[offsets[column]], values[offsets[column]]) = (at, value);
                }
            });
        }
        Ok(Self { sparsity: Some(Sparsity { offsets, columns }), ..Self::dense(values, self.width, self.count) })
    }

    pub(super) fn expect_width(&self, others: &Self) -> Result<()> {
        ensure!(self.width == others.width, Shape, "rows of {} and of {} numbers differ", self.width, others.width);
        Ok(())
    }

    fn collect<'a>(&self, is_sparse: bool, mut rows: impl Iterator<Item = Row<'a>>) -> Result<Self> {
        let limits = Limits::current();
        let mut points =
            if is_sparse { Self::no_sparse_rows(self.width) } else { Self::dense(Vec::new(), 0, self.width) };
        limits
            .reserve(&mut points.values, if is_sparse { 0 } else { rows.size_hint().0.saturating_mul(self.width) })?;
        rows.try_for_each(|row| points.push(row, limits)).map(|()| points)
    }

    fn push(&mut self, row: Row<'_>, limits: Limits) -> Result<()> {
        self.count += 1;
        let Some(Sparsity { offsets, columns }) = &mut self.sparsity else {
            let start = self.values.len();
            limits.reserve(&mut self.values, self.width)?;
            self.values.resize(start + self.width, 0.0);
            row.for_each(|column, value| self.values[start + column] = value);
            return Ok(());
        };
        limits.reserve(columns, row.values.len())?;
        limits.reserve(&mut self.values, row.values.len())?;
        row.for_each(|column, value| {
            if value != 0.0 {
                columns.push(column);
                self.values.push(value);
            }
        });
        limits.push(offsets, columns.len())
    }
}

fn coordinates(array: &Array) -> Result<Vec<f64>> {
    let values = match array.dtype() {
        DType::UInt8 if array.shape().last() == Some(&size_of::<f64>()) => elements(array, f64::from_le_bytes)?,
        _ => to_float64(array)?,
    };
    ensure!(values.iter().all(|&value| (value as f32).is_finite()), Argument, "points must be finite");
    Ok(values)
}

/// The elements of a float32 or int64 array.
pub fn to_float64(array: &Array) -> Result<Vec<f64>> {
    match array.dtype() {
        DType::Float32 => elements(array, |bytes| f32::from_le_bytes(bytes).into()),
        DType::Int64 => elements(array, |bytes| i64::from_le_bytes(bytes) as f64),
        dtype => bail!(DType, "numbers must be float32 or int64, not {dtype}"),
    }
}

/// An int64 array as indices. A negative one becomes `usize::MAX`, which the caller's range check refuses.
fn positions(array: &Array) -> Result<Vec<usize>> {
    ensure!(array.dtype() == DType::Int64, DType, "positions must be int64, not {}", array.dtype());
    elements(array, |bytes| usize::try_from(i64::from_le_bytes(bytes)).unwrap_or(usize::MAX))
}

fn elements<T, const SIZE: usize>(array: &Array, convert: impl Fn([u8; SIZE]) -> T) -> Result<Vec<T>> {
    let (limits, bytes) = (Limits::current(), array.to_bytes()?);
    let mut elements = limits.with_capacity(bytes.len() / SIZE)?;
    for piece in limits.iter(bytes.as_chunks().0.chunks(1 << 16)) {
        elements.extend(piece?.iter().copied().map(&convert));
    }
    Ok(elements)
}

fn filled<T: Copy, const SIZE: usize>(
    items: &[T],
    convert: impl Fn(T) -> [u8; SIZE],
    shape: &[usize],
    dtype: DType,
    device: &Device,
) -> Result<Array> {
    let fill = |bytes: &mut [u8]| {
        bytes.as_chunks_mut().0.iter_mut().zip(items).for_each(|(element, &item)| *element = convert(item));
        Limits::current().check(0)
    };
    Array::filled_by(fill, Shape::new(shape)?, dtype, device)
}
