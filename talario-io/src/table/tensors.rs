//! Filling the tensors of a table of numbers.

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Array, DType, Device, Error, Result, Shape, error};
use talario_data::{Cell, ColumnType, DataFrame, Provenance};

use super::{Table, TableOptions};

/// The integers up to these are exact in float32, and in float64.
const EXACT_IN_F32: u64 = 1 << 24;
const EXACT_IN_F64: u64 = (1 << 53) - 1;

/// The error by which a fast reader gives up. The general reader then reads the file.
#[cold]
pub(super) fn not_plain() -> Error {
    error!(File, "it does not hold only plain numbers")
}

/// The columns of a file that is read straight into tensors.
pub(super) struct Columns {
    features: Vec<String>,
    label: Option<usize>,
    is_label_float: bool,
}

impl Columns {
    /// Fails on options that only the general reader applies.
    pub fn new(names: &[String], options: &TableOptions) -> Result<Self> {
        options.builder().with_columns(names)?;
        let has_other_types = options.types.iter().any(|(_, kind)| *kind != ColumnType::Float);
        if options.conventions.date_format.is_some() || has_other_types || options.has_missing_numbers() {
            return Err(not_plain());
        }
        let is_label = |name: &String| Some(name) == options.label.as_ref();
        Ok(Self {
            features: names.iter().filter(|name| !is_label(name)).cloned().collect(),
            label: names.iter().position(is_label),
            is_label_float: options.types.iter().any(|(name, _)| is_label(name)),
        })
    }

    /// Makes the tensors. `write` sets every cell. It gives whether some label was not written as an integer, and the
    /// provenance of the columns.
    pub fn fill(
        self,
        rows: usize,
        device: &Device,
        mut write: impl FnMut(Output<'_>) -> Result<(bool, Vec<(String, Provenance)>)>,
    ) -> Result<Table> {
        let (width, label, mut has_floats) = (self.features.len(), self.label, false);
        if rows == 0 || width == 0 {
            return Err(not_plain());
        }
        let (mut labels, mut provenance) = (Limits::current().filled(0.0, label.map_or(0, |_| rows))?, Vec::new());
        let fill = |bytes: &mut [u8]| {
            (has_floats, provenance) =
                write(Output { samples: bytes.as_chunks_mut().0, labels: &mut labels, width, label })?;
            Ok(())
        };
        let samples = Tensor::new(Array::filled_by(fill, Shape::new(&[rows, width])?, DType::Float32, device)?);
        let labels = label.map(|_| match has_floats || self.is_label_float {
            true => vector(labels.iter().map(|&label| (label as f32).to_le_bytes()), DType::Float32, device),
            false => vector(labels.iter().map(|&label| (label as i64).to_le_bytes()), DType::Int64, device),
        });
        Ok(Table::Tensors { names: self.features, samples, labels: labels.transpose()?, provenance })
    }
}

/// Some rows of the tensors.
pub(super) struct Output<'a> {
    samples: &'a mut [[u8; 4]],
    labels: &'a mut [f64],
    width: usize,
    pub label: Option<usize>,
}

impl Output<'_> {
    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// Splits off its first rows, if it has that many.
    #[inline]
    pub fn split_off(&mut self, rows: usize) -> Option<Self> {
        let samples = self.samples.split_off_mut(..rows * self.width)?;
        let labels = self.labels.split_off_mut(..self.label.map_or(0, |_| rows))?;
        Some(Self { samples, labels, width: self.width, label: self.label })
    }

    /// Sets a cell by its column in the file, unless it is NaN or the tensor cannot hold it.
    #[inline]
    pub fn set(&mut self, row: usize, column: usize, value: f64, is_integer: bool) -> Option<()> {
        let is_label = self.label == Some(column);
        if is_label {
            self.labels[row] = value;
        } else {
            let feature = column - usize::from(self.label.is_some_and(|label| label < column));
            self.samples[row * self.width + feature] = (value as f32).to_le_bytes();
        }
        let survives =
            || if is_integer { is_label && value.abs() <= EXACT_IN_F64 as f64 } else { suits_float32(value, is_label) };
        (value.abs() <= EXACT_IN_F32 as f64 || survives()).then_some(())
    }
}

/// Float32 would round a feature such as the time 1700000000.5 by whole seconds. A number past 2^53 is approximate
/// anyway.
fn suits_float32(value: f64, is_label: bool) -> bool {
    let has_units = value.abs() > EXACT_IN_F32 as f64 && value.abs() <= EXACT_IN_F64 as f64;
    value.abs() <= f32::MAX.into() && (is_label || !has_units)
}

fn vector<const N: usize>(
    mut elements: impl ExactSizeIterator<Item = [u8; N]>,
    dtype: DType,
    device: &Device,
) -> Result<Tensor> {
    let shape = Shape::new(&[elements.len()])?;
    let fill = |bytes: &mut [u8]| {
        bytes.as_chunks_mut().0.iter_mut().zip(&mut elements).for_each(|(to, element)| *to = element);
        Ok(())
    };
    Array::filled_by(fill, shape, dtype, device).map(Tensor::new)
}

/// Converts a frame to tensors if they can hold every cell, and otherwise returns the frame.
pub(super) fn from_frame(frame: DataFrame, options: &TableOptions, device: &Device) -> Result<Table> {
    let is_label = |name: &str| Some(name) == options.label.as_deref();
    let fits = |name, cell| match cell {
        Cell::Int(value) => is_label(name) || value.unsigned_abs() <= EXACT_IN_F32,
        Cell::Float(value) => value.is_infinite() || suits_float32(value, is_label(name)),
        _ => false,
    };
    let (labels, features): (Vec<_>, Vec<_>) = frame.columns().partition(|(name, _)| is_label(name));
    let is_numeric = frame.columns().all(|(name, column)| column.cells().all(|cell| fits(name, cell)));
    if !is_numeric || features.is_empty() || frame.rows() == 0 {
        return Ok(Table::Frame(frame));
    }

    let float = |cell: Cell<'_>| (cell.number().unwrap_or(f64::NAN) as f32).to_le_bytes();
    let int = |cell: Cell<'_>| if let Cell::Int(value) = cell { value.to_le_bytes() } else { [0; 8] };
    let fill = |bytes: &mut [u8]| {
        let cells = (0..frame.rows()).flat_map(|row| features.iter().map(move |(_, column)| column.cell(row)));
        bytes.as_chunks_mut().0.iter_mut().zip(cells).for_each(|(to, cell)| *to = float(cell));
        Ok(())
    };
    let samples = Array::filled_by(fill, Shape::new(&[frame.rows(), features.len()])?, DType::Float32, device)?;
    let labels = labels.first().map(|(_, column)| match column.kind() {
        ColumnType::Int => vector(column.cells().map(int), DType::Int64, device),
        _ => vector(column.cells().map(float), DType::Float32, device),
    });
    let names = features.iter().map(|&(name, _)| name.to_owned()).collect();
    let width = frame.columns().len();
    let provenance = frame.columns().map(|(name, column)| Ok((name.to_owned(), column.rounded_provenance(width)?)));
    let provenance = provenance.collect::<Result<_>>()?;
    Ok(Table::Tensors { names, samples: Tensor::new(samples), labels: labels.transpose()?, provenance })
}
