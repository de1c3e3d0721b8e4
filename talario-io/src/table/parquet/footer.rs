//! The footer, which has the schema and the place of each column.
//!
//! The library recurses once for each level of a schema, and allocates each list at the length that it claims. So the
//! footer's Thrift is walked first, to refuse nested columns and to count what the lists really hold.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};
use talario_data::MAX_COLUMNS;

use super::varint::Cursor;
use super::{damaged, from_library};
use crate::source::{read_part, unreadable};
use crate::table::guard::Expansion;

/// About what the library keeps for an element of a list.
const ELEMENT_BYTES: u64 = 128;

const MAX_DEPTH: usize = 32;

/// The types of Thrift's compact protocol.
const BOOLS: [u8; 2] = [1, 2];
const BYTE: u8 = 3;
const INTEGERS: [u8; 3] = [4, 5, 6];
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LISTS: [u8; 2] = [9, 10];
const STRUCT: u8 = 12;

/// The numbers of fields: `FileMetaData.schema`, and in its elements, `name` and `num_children`.
const SCHEMA: i64 = 2;
const NAME: i64 = 4;
const CHILDREN: i64 = 5;

pub(super) fn read(file: &mut File, expansion: &Expansion, limits: Limits) -> Result<ParquetMetaData> {
    let truncated = || error!(File, "it is truncated: it starts as a Parquet file, and does not end as one");
    let end = file.seek(SeekFrom::End(-(FOOTER_SIZE as i64))).map_err(|_| truncated())?;
    let tail = FooterTail::try_from(&read_part(file, FOOTER_SIZE, "its end")?[..]).map_err(|_| truncated())?;
    ensure!(!tail.is_encrypted_footer(), File, "it is an encrypted Parquet file");
    let start =
        end.checked_sub(tail.metadata_length() as u64).ok_or_else(|| damaged("its footer is longer than it is"))?;
    file.seek(SeekFrom::Start(start)).map_err(unreadable)?;
    let footer = read_part(file, tail.metadata_length(), "its footer")?;

    let mut walk = Walk { bytes: Cursor(&footer), elements: 0, refusal: None };
    if walk.file().is_none() {
        return Err(walk.refusal.unwrap_or_else(|| damaged("its footer is not valid Thrift")));
    }
    expansion.add(walk.elements * ELEMENT_BYTES)?;
    limits.check((walk.elements * ELEMENT_BYTES) as usize)?;

    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let metadata =
        ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options)).map_err(from_library)?;
    if metadata.file_metadata().schema_descr().num_columns() == 0 {
        bail!(File, "it is empty");
    }
    Ok(metadata)
}

pub(super) fn nested(name: &str) -> Error {
    error!(File, "column '{name}' is a list, a map or a struct, and a cell holds only one value")
}

/// Its methods give `None` if the bytes are not valid, or if there is a refusal.
struct Walk<'a> {
    bytes: Cursor<'a>,
    /// Those of all lists so far.
    elements: u64,
    refusal: Option<Error>,
}

impl<'a> Walk<'a> {
    fn file(&mut self) -> Option<()> {
        self.fields(|walk, field, kind| if field == SCHEMA { walk.schema() } else { walk.skip(kind, 0) })
    }

    fn schema(&mut self) -> Option<()> {
        let (len, _) = self.list()?;
        if len > MAX_COLUMNS as u64 + 1 {
            return self.refuse(error!(File, "its columns are past the limit of {MAX_COLUMNS}"));
        }
        for at in 0..len {
            let (mut name, mut children) = (&[][..], 0);
            self.fields(|walk, field, kind| match field {
                NAME => walk.binary().map(|own| name = own),
                CHILDREN => walk.bytes.varint().map(|own| children = own),
                _ => walk.skip(kind, 0),
            })?;
            // The first element is the root, whose children are the columns.
            if at > 0 && children != 0 {
                return self.refuse(nested(&String::from_utf8_lossy(name)));
            }
        }
        Some(())
    }

    fn refuse(&mut self, refusal: Error) -> Option<()> {
        self.refusal = Some(refusal);
        None
    }

    /// Goes through a struct. `read` takes a field's number and type, and passes its value.
    fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Option<()>) -> Option<()> {
        let mut field = 0_i64;
        while let header @ 1.. = self.bytes.byte()? {
            field = match header >> 4 {
                0 => self.bytes.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))?,
                step => field + i64::from(step),
            };
            read(self, i16::try_from(field).ok()?.into(), header & 0xf)?;
        }
        Some(())
    }

    /// The length of a list, and the type of its elements.
    fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.bytes.byte()?;
        let len = if header >> 4 == 0xf { self.bytes.varint()? } else { u64::from(header >> 4) };
        self.elements += Some(len).filter(|&len| len <= self.bytes.0.len() as u64)?;
        Some((len, header & 0xf))
    }

    fn binary(&mut self) -> Option<&'a [u8]> {
        self.bytes.varint().and_then(|len| self.bytes.bytes(len))
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            _ if BOOLS.contains(&kind) => Some(()),
            _ if INTEGERS.contains(&kind) => self.bytes.varint().map(drop),
            _ if LISTS.contains(&kind) => {
                // A bool has no byte of its own in a struct, but it has in a list.
                let (len, kind) = self.list()?;
                (0..len).try_for_each(|_| self.skip(if BOOLS.contains(&kind) { BYTE } else { kind }, depth + 1))
            }
            BYTE => self.bytes.byte().map(drop),
            DOUBLE => self.bytes.bytes(8).map(drop),
            BINARY => self.binary().map(drop),
            STRUCT => self.fields(|walk, _, kind| walk.skip(kind, depth + 1)),
            _ => None,
        }
    }
}
