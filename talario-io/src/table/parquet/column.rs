//! Decoding one column of a file into cells.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

use half::f16;
use jiff::SignedDuration;
use jiff::civil::Time;
use parquet::column::reader::{ColumnReader as Decoder, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{DataType, Int96};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};
use talario_data::{Cell, Column, ColumnType, Date, MAX_CELL_BYTES, Texts, Values};

use super::meaning::{DAY, MICROSECOND, Meaning};
use super::pages::{Pages, STRINGS_AT_ONCE};
use super::{damaged, from_library};
use crate::source::unreadable;
use crate::table::blocks::lock;
use crate::table::guard::Expansion;

const NUMBERS_AT_ONCE: usize = 1 << 12;

/// A text that repeats takes no more memory, but it takes time. This many of its bytes count as one that was expanded.
const REPEATED_BYTES: usize = 32;

/// The Julian day of 1 January 1970.
const JULIAN_EPOCH: i64 = 2_440_588;

pub(super) struct ColumnReader<'a> {
    pub file: Mutex<File>,
    pub metadata: &'a ParquetMetaData,
    pub rows: usize,
    pub expansion: Arc<Expansion>,
    pub limits: Limits,
}

impl ColumnReader<'_> {
    pub fn read(&self, at: usize, meaning: Meaning) -> Result<Column> {
        let mut cells = Cells { values: Values::new(meaning.kind()), meaning, reader: self };
        cells.values.reserve(self.rows, self.limits)?;
        for group in self.metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
            let (chunk, rows) = (group.column(at), group.num_rows() as usize);
            let pages = Pages::new(chunk, self.stored_bytes(chunk)?, rows, self.expansion.clone(), self.limits)?;
            let is_optional = chunk.column_descr().max_def_level() > 0;
            let batches = |len| Batches { rows, len, is_optional };
            let (numbers, strings) = (batches(NUMBERS_AT_ONCE), batches(STRINGS_AT_ONCE));
            let cells = &mut cells;
            match get_column_reader(chunk.column_descr_ptr(), Box::new(pages)) {
                Decoder::BoolColumnReader(from) => numbers.copy(from, cells, |to, &value| to.push(Cell::Bool(value))),
                Decoder::Int32ColumnReader(from) => numbers.copy(from, cells, |to, &value| {
                    to.integer(if meaning == Meaning::Unsigned { (value as u32).into() } else { value.into() })
                }),
                Decoder::Int64ColumnReader(from) => numbers.copy(from, cells, |to, &value| {
                    to.integer(if meaning == Meaning::Unsigned { (value as u64).into() } else { value.into() })
                }),
                Decoder::Int96ColumnReader(from) => {
                    numbers.copy(from, cells, |to, value| to.integer(nanoseconds(value)))
                }
                Decoder::FloatColumnReader(from) => numbers.copy(from, cells, |to, &value| to.float(value.into())),
                Decoder::DoubleColumnReader(from) => numbers.copy(from, cells, |to, &value| to.float(value)),
                Decoder::ByteArrayColumnReader(from) => strings.copy(from, cells, |to, value| to.bytes(value.data())),
                Decoder::FixedLenByteArrayColumnReader(from) => {
                    strings.copy(from, cells, |to, value| to.bytes(value.data()))
                }
            }?;
        }
        Ok(cells.values.into())
    }

    fn stored_bytes(&self, chunk: &ColumnChunkMetaData) -> Result<Vec<u8>> {
        ensure!(chunk.file_path().is_none(), File, "its values are in another file");
        // Some writers give an offset of 0 for a dictionary that is not there.
        let start = chunk.dictionary_page_offset().filter(|&start| start > 0).unwrap_or(chunk.data_page_offset());
        let mut file = lock(&self.file);
        let (len, file_len) = (chunk.compressed_size(), file.metadata().map_err(unreadable)?.len());
        if start < 0 || len < 0 || start as u64 + len as u64 > file_len {
            return Err(damaged("its values are said to lie outside the file"));
        }
        // Chunks may overlap, so that even the stored bytes can add up to more than the file.
        self.expansion.add(len as u64)?;
        let mut bytes = self.limits.with_capacity(len as usize)?;
        file.seek(SeekFrom::Start(start as u64)).map_err(unreadable)?;
        (&mut *file).take(len as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }
}

/// The old timestamp of Impala and Spark: the nanoseconds of a day, and its Julian number.
fn nanoseconds(timestamp: &Int96) -> i128 {
    let [low, high, day] = [0, 1, 2].map(|at| timestamp.data()[at]);
    let time = (u64::from(high) << 32 | u64::from(low)) as i64;
    i128::from(i64::from(day as i32) - JULIAN_EPOCH) * i128::from(DAY) + i128::from(time)
}

/// How the rows of a chunk are decoded.
#[derive(Clone, Copy)]
struct Batches {
    rows: usize,
    len: usize,
    is_optional: bool,
}

impl Batches {
    fn copy<T: DataType>(
        self,
        mut decoder: ColumnReaderImpl<T>,
        cells: &mut Cells<'_>,
        push: impl Fn(&mut Cells<'_>, &T::T) -> Result<()>,
    ) -> Result<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        for start in (0..self.rows).step_by(self.len) {
            cells.reader.limits.check(0)?;
            let len = self.len.min(self.rows - start);
            levels.clear();
            values.clear();
            let (read, ..) = decoder.read_records(len, Some(&mut levels), None, &mut values).map_err(from_library)?;
            if read < len {
                return Err(damaged("it has fewer values than rows"));
            }
            if !self.is_optional || values.len() == len {
                values.iter().try_for_each(|value| push(cells, value))?;
                continue;
            }
            let mut values = values.iter();
            for &level in &levels {
                match level {
                    0 => cells.push(Cell::Missing),
                    _ => push(cells, values.next().ok_or_else(|| damaged("a level of definition is out of range"))?),
                }?;
            }
        }
        Ok(())
    }
}

/// The cells of a column so far, with room for all.
struct Cells<'a> {
    values: Values,
    meaning: Meaning,
    reader: &'a ColumnReader<'a>,
}

impl Cells<'_> {
    #[inline]
    fn push(&mut self, cell: Cell<'_>) -> Result<()> {
        if self.values.push(cell) { Ok(()) } else { Err(damaged("its values do not have its type")) }
    }

    #[inline]
    fn float(&mut self, value: f64) -> Result<()> {
        self.push(Cell::Float(value))
    }

    #[inline]
    fn integer(&mut self, value: i128) -> Result<()> {
        match (self.meaning, &mut self.values, i64::try_from(value)) {
            (Meaning::Date(unit), ..) => {
                let microseconds = match unit {
                    MICROSECOND => value,
                    _ => (value * i128::from(unit)).div_euclid(MICROSECOND.into()),
                };
                let date = microseconds.try_into().ok().and_then(Date::from_microseconds);
                self.push(Cell::Date(date.ok_or_else(|| self.refuse("a date outside the years -9999 to 9999"))?))
            }
            (Meaning::Time(unit), ..) => {
                let nanoseconds = i64::try_from(value * i128::from(unit)).ok().map(SignedDuration::from_nanos);
                let time = nanoseconds.and_then(|since| Time::midnight().checked_add(since).ok());
                self.text(&time.ok_or_else(|| self.refuse("a time outside the day"))?.to_string())
            }
            (Meaning::Decimal(places @ 1..), ..) => self.float(decimal(value, places)),
            (_, Values::Int(values), Ok(value)) if value != Values::MISSING => {
                values.push(value);
                Ok(())
            }
            _ => self.digits(value),
        }
    }

    /// An integer that is too long keeps its digits, as in the other formats, and so the column becomes text.
    #[cold]
    fn digits(&mut self, value: i128) -> Result<()> {
        if self.values.kind() != ColumnType::Text {
            let earlier = std::mem::replace(&mut self.values, Values::new(ColumnType::Text));
            self.values.reserve(self.reader.rows, self.reader.limits)?;
            for cell in (0..earlier.count()).map(|row| earlier.cell(row)) {
                if cell == Cell::Missing { self.push(cell) } else { self.text(&cell.to_string()) }?;
            }
        }
        self.text(&value.to_string())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        match (self.meaning, bytes) {
            (Meaning::Float, &[low, high]) => self.float(f16::from_le_bytes([low, high]).into()),
            (Meaning::Decimal(_), [first, rest @ ..]) => {
                let shift = |value: i128, &byte: &u8| Some(value.checked_mul(256)? + i128::from(byte));
                let value = rest.iter().try_fold(i128::from(*first as i8), shift);
                self.integer(value.ok_or_else(|| self.refuse("a decimal of more than 38 digits"))?)
            }
            (Meaning::Uuid, _) if bytes.len() == 16 => {
                let hex = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
                self.text(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
            }
            (Meaning::Text, _) => {
                self.text(str::from_utf8(bytes).map_err(|_| self.refuse("bytes that are not UTF-8"))?)
            }
            _ => Err(damaged("its values do not have its type")),
        }
    }

    fn text(&mut self, text: &str) -> Result<()> {
        if text.len() > MAX_CELL_BYTES {
            return Err(self.refuse(&format!("a cell past the limit of {MAX_CELL_BYTES} bytes")));
        }
        let Values::Text(Texts { codes, dictionary }) = &mut self.values else {
            bail!(Internal, "text came to a column of another type");
        };
        let known = dictionary.iter().len();
        let code = Arc::make_mut(dictionary).try_intern(text, self.reader.limits)?;
        codes.push(code);
        match if code as usize == known { text.len() } else { text.len() / REPEATED_BYTES } {
            0 => Ok(()),
            bytes => self.reader.expansion.add(bytes as u64),
        }
    }

    fn refuse(&self, value: &str) -> Error {
        error!(File, "row {} has {value}", self.values.count() + 1)
    }
}

/// The float that is nearest to a decimal, as its digits in a text file would give.
fn decimal(unscaled: i128, places: i32) -> f64 {
    // Both are exact floats here, so only the division rounds.
    if unscaled.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && places <= 18 {
        return unscaled as i64 as f64 / 10_u64.pow(places as u32) as f64;
    }
    format!("{unscaled}e-{places}").parse().unwrap_or(f64::NAN)
}
