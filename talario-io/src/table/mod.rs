//! Tables in files: delimited text, JSON Lines and NPY.

mod blocks;
mod decimal;
mod delimited;
mod header;
mod json_lines;
mod layout;
mod lines;
mod matrix;
mod numeric;
mod plain;
mod rows;
mod sample;
mod spellings;
mod tensors;
mod text;
mod totals;

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::Path;

use talario_autograd::Tensor;
use talario_core::{Device, ErrorKind, Result, bail, ensure};
use talario_data::{ColumnType, Conventions, DataFrame, FrameBuilder, Provenance};

use self::layout::Layout;
use self::text::Text;
use crate::npy;
use crate::source::{Source, blame, unreadable};

/// How to read a table. What is not given is inferred.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TableOptions {
    /// The column of labels, which keeps its spelling.
    pub label: Option<String>,
    /// What separates cells.
    pub delimiter: Option<u8>,
    /// The name of the encoding, such as `shift_jis`, if it is not UTF-8. A byte order mark overrides it.
    pub encoding: Option<String>,
    /// Whether the first row names the columns. By default it does, unless it looks like the rows below.
    pub header: Option<bool>,
    /// The types of some columns.
    pub types: Vec<(String, ColumnType)>,
    /// How numbers and dates are written.
    pub conventions: Conventions,
    /// Whether to leave the columns that are not in `types` as text, for a model to read.
    #[doc(hidden)]
    pub as_text: bool,
    /// The most threads to use, or 0 for one for each core. The result does not depend on it.
    pub threads: usize,
}

impl TableOptions {
    fn builder(&self) -> FrameBuilder {
        let builder = FrameBuilder::new(&self.types, self.label.as_deref(), self.conventions.clone());
        if self.as_text { builder.without_inference() } else { builder }
    }

    /// Whether `missing` may list a number, which the readers of plain numbers would take for a value.
    fn has_missing_numbers(&self) -> bool {
        self.conventions.missing.iter().any(|marker| marker.contains(|char: char| char.is_ascii_digit()))
    }

    /// Whether this text is a missing cell in a column of numbers.
    fn is_missing(&self, cell: &str) -> bool {
        talario_data::is_missing(cell) || self.conventions.missing.iter().any(|marker| marker.trim() == cell)
    }

    /// The type that was given for each of these columns.
    fn types_of(&self, names: &[String]) -> Vec<Option<ColumnType>> {
        let types: HashMap<_, _> = self.types.iter().map(|(name, kind)| (name, *kind)).collect();
        names.iter().map(|name| types.get(name).copied()).collect()
    }
}

/// What [`read_numeric_table`] found.
pub enum Table {
    /// Every cell was a number.
    Tensors {
        /// The columns of `samples`.
        names: Vec<String>,
        /// Float32, of shape `[rows, features]`.
        samples: Tensor,
        /// Int64 if all are integers, and else float32.
        labels: Option<Tensor>,
        /// How each column of the file was read, by name.
        provenance: Vec<(String, Provenance)>,
    },
    /// Some cell was missing, was not a number, or was so large that float32 would round it by 1 or more.
    Frame(DataFrame),
}

/// Reads delimited text, JSON Lines or an NPY array of one or two dimensions, plain or gzipped, whatever its name.
pub fn read_table(path: impl AsRef<Path>, options: &TableOptions) -> Result<DataFrame> {
    let path = path.as_ref();
    Format::of(path, options).and_then(|format| format.frame(path, options)).map_err(|cause| blame(path, &cause))
}

/// Reads a table of numbers into tensors, and any other as [`read_table`] does.
pub fn read_numeric_table(path: impl AsRef<Path>, options: &TableOptions, device: &Device) -> Result<Table> {
    let path = path.as_ref();
    let read = |format: Format| match format.tensors(path, options, device) {
        Ok(table) => Ok(table),
        Err(error) if matches!(error.kind(), ErrorKind::Memory | ErrorKind::Device) => Err(error),
        // The fast readers take only plain numbers, and leave it to the general one to say what is wrong.
        Err(_) => tensors::from_frame(format.frame(path, options)?, options, device),
    };
    Format::of(path, options).and_then(read).map_err(|cause| blame(path, &cause))
}

enum Format {
    Delimited(Layout),
    JsonLines,
    Npy,
}

impl Format {
    fn of(path: &Path, options: &TableOptions) -> Result<Self> {
        let mut magic = Vec::new();
        Source::open(path)?.take(npy::MAGIC.len() as u64).read_to_end(&mut magic).map_err(unreadable)?;
        if magic == npy::MAGIC {
            return Ok(Self::Npy);
        }
        let is_workbook = magic.starts_with(b"PK\x03\x04") || magic.starts_with(b"\xd0\xcf\x11\xe0");
        ensure!(!is_workbook, File, "it is a workbook or a zip archive; save the table as CSV");
        ensure!(!magic.starts_with(b"PAR1\x15"), File, "it is a Parquet file; save the table as CSV");

        let mut text = Text::open(path, options)?;
        let start = text.fill_buf().map_err(unreadable)?;
        if let Some(at) = memchr::memchr(0, start) {
            let line = memchr::memchr_iter(b'\n', &start[..at]).count() + 1;
            bail!(
                File,
                "line {line} has a zero byte, so it is not text; if it is UTF-16, pass encoding: 'utf-16le' or 'utf-16be'"
            );
        }
        if options.delimiter.is_none() && json_lines::is_start(start) {
            return Ok(Self::JsonLines);
        }
        let marks: Vec<_> = start.iter().filter(|byte| !byte.is_ascii_whitespace()).take(9).copied().collect();
        match &marks.to_ascii_lowercase()[..] {
            [b'{', b'"', ..] if options.delimiter.is_none() => {
                bail!(File, "it is indented JSON; write one object on each line")
            }
            [b'[', b'{' | b'[' | b'"', ..] => bail!(File, "it is a JSON array; write one object on each line"),
            b"<!doctype" | [b'<', b'h', b't', b'm', b'l', ..] | [b'<', b'?', b'x', b'm', b'l', ..] => {
                bail!(File, "it is HTML or XML, and not a table")
            }
            _ => Layout::sniff(path, options, start).map(Self::Delimited),
        }
    }

    fn frame(&self, path: &Path, options: &TableOptions) -> Result<DataFrame> {
        match self {
            Self::Delimited(layout) => delimited::frame(path, layout, options),
            Self::JsonLines => json_lines::frame(path, options),
            Self::Npy => matrix::frame(path, options),
        }
    }

    /// Reads plain numbers without making a frame.
    fn tensors(&self, path: &Path, options: &TableOptions, device: &Device) -> Result<Table> {
        match self {
            Self::Delimited(layout) => numeric::tensors(path, layout, options, device),
            Self::JsonLines => Err(tensors::not_plain()),
            Self::Npy => matrix::tensors(path, options, device),
        }
    }
}
