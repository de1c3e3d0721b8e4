//! Tables in files: delimited text, JSON, workbooks, Parquet and NPY.

mod blocks;
mod decimal;
mod delimited;
mod formulas;
#[cfg(any(feature = "parquet", feature = "workbooks"))]
mod guard;
mod header;
mod json_array;
mod json_lines;
mod layout;
mod lines;
mod matrix;
mod numeric;
#[cfg(feature = "parquet")]
mod parquet;
mod plain;
mod rows;
mod sample;
mod spellings;
mod tensors;
mod text;
mod totals;
#[cfg(feature = "workbooks")]
mod workbook;
mod write;

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::Path;

use talario_autograd::Tensor;
use talario_core::{Device, ErrorKind, Result, bail, ensure};
use talario_data::{ColumnType, Conventions, DataFrame, FrameBuilder, Provenance};

use self::layout::Layout;
use self::text::Text;
pub use self::write::write_table;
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
    /// The sheet of a workbook. By default it is the only visible one that has a table.
    pub sheet: Option<Sheet>,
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

/// A sheet of a workbook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sheet {
    /// The one of this name.
    Named(String),
    /// The one at this position, from 0.
    At(usize),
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

/// Reads a table, whatever its file's name.
///
/// Delimited text, JSON Lines, a JSON array and an NPY array of one or two dimensions may be gzipped. xlsx and ods need
/// the feature `workbooks`, and Parquet the feature `parquet`.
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

/// How many bytes tell the binary formats apart.
const MAGIC_BYTES: u64 = 8;

enum Format {
    Delimited(Layout),
    JsonLines,
    JsonArray,
    Npy,
    Parquet,
    Workbook,
}

impl Format {
    fn of(path: &Path, options: &TableOptions) -> Result<Self> {
        let (mut source, mut magic) = (Source::open(path)?, Vec::new());
        (&mut source).take(MAGIC_BYTES).read_to_end(&mut magic).map_err(unreadable)?;
        let format = match &magic[..] {
            _ if magic.starts_with(npy::MAGIC) => Self::Npy,
            [b'P', b'K', 3, 4, ..] => Self::Workbook,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                bail!(File, "it is an xls workbook, or has a password; save it as plain xlsx")
            }
            // Text may start with these letters too, but no control character follows them there.
            [b'P', b'A', b'R', b'1' | b'E', rest @ ..]
                if rest.iter().any(|&byte| byte < b' ' && !byte.is_ascii_whitespace()) =>
            {
                Self::Parquet
            }
            _ => Self::of_text(path, options)?,
        };
        let is_workbook = matches!(format, Self::Workbook);
        ensure!(is_workbook || options.sheet.is_none(), Argument, "it is no workbook, so it has no sheets");
        let needs_seeks = is_workbook || matches!(format, Self::Parquet);
        ensure!(
            !(needs_seeks && source.is_gzipped),
            File,
            "it is a gzipped workbook or Parquet file; decompress it first"
        );
        Ok(format)
    }

    fn of_text(path: &Path, options: &TableOptions) -> Result<Self> {
        let mut text = Text::open(path, options)?;
        let start = text.fill_buf().map_err(unreadable)?;
        if let Some(at) = memchr::memchr(0, start) {
            let line = memchr::memchr_iter(b'\n', &start[..at]).count() + 1;
            bail!(
                File,
                "line {line} has a zero byte, so it is not text; if it is UTF-16, pass encoding: 'utf-16le' or 'utf-16be'"
            );
        }
        let rows = start.split(|&byte| byte == b'\n').skip_while(|line| !json_lines::is_row(line));
        let marks: Vec<_> = rows.flatten().filter(|byte| !byte.is_ascii_whitespace()).take(9).copied().collect();
        match &marks.to_ascii_lowercase()[..] {
            b"[]" => bail!(File, "it is empty"),
            [b'[', b'{', ..] => Ok(Self::JsonArray),
            _ if options.delimiter.is_none() && json_lines::is_start(start) => Ok(Self::JsonLines),
            [b'{', b'"', ..] if options.delimiter.is_none() => {
                bail!(File, "it is indented JSON; write an array of objects, or one object on each line")
            }
            [b'[', b'[' | b'"', ..] => {
                bail!(File, "it is a JSON array of arrays or strings; write an object for each row")
            }
            [b'`', b'`', b'`', ..] => bail!(File, "it is a block of Markdown; remove the lines of backticks around it"),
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
            Self::JsonArray => json_array::frame(path, options),
            Self::Npy => matrix::frame(path, options),
            #[cfg(feature = "parquet")]
            Self::Parquet => parquet::frame(path, options),
            #[cfg(not(feature = "parquet"))]
            Self::Parquet => bail!(File, "it is a Parquet file, which needs the feature `parquet`"),
            #[cfg(feature = "workbooks")]
            Self::Workbook => workbook::frame(path, options),
            #[cfg(not(feature = "workbooks"))]
            Self::Workbook => bail!(File, "it is a zip archive or a workbook, which needs the feature `workbooks`"),
        }
    }

    /// Reads plain numbers without making a frame.
    fn tensors(&self, path: &Path, options: &TableOptions, device: &Device) -> Result<Table> {
        match self {
            Self::Delimited(layout) => numeric::tensors(path, layout, options, device),
            Self::Npy => matrix::tensors(path, options, device),
            _ => Err(tensors::not_plain()),
        }
    }
}
