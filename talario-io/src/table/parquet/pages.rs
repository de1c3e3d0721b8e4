//! The pages of one column of a row group, decompressed and checked on their way to the library's decoders.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use talario_core::Result;
use talario_core::limits::Limits;

use super::codecs::Output;
use super::varint::Cursor;
use super::{damaged, from_library};
use crate::table::guard::Expansion;

/// Strings are decoded this many at a time. Each may be as long as its page, if it repeats the one before.
pub(super) const STRINGS_AT_ONCE: usize = 32;

pub(super) struct Pages {
    stored: SerializedPageReader<Bytes>,
    codec: Compression,
    is_optional: bool,
    rows: u64,
    expansion: Arc<Expansion>,
    limits: Limits,
}

impl Pages {
    /// `bytes` are those of the chunk alone.
    pub fn new(
        chunk: &ColumnChunkMetaData,
        bytes: Vec<u8>,
        rows: usize,
        expansion: Arc<Expansion>,
        limits: Limits,
    ) -> Result<Self> {
        // Told that they are not compressed, the library gives the pages as they are stored.
        let as_stored = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
        let as_stored = as_stored.set_dictionary_page_offset(None).set_data_page_offset(0).build();
        let stored = as_stored.and_then(|chunk| SerializedPageReader::new(Arc::new(bytes.into()), &chunk, rows, None));
        let (codec, is_optional) = (chunk.compression(), chunk.column_descr().max_def_level() > 0);
        Ok(Self { stored: stored.map_err(from_library)?, codec, is_optional, rows: rows as u64, expansion, limits })
    }

    fn prepare(&self, page: &mut Page) -> Result<()> {
        let (count, encoding) = (u64::from(page.num_values()), page.encoding());
        let levels = match page {
            Page::DictionaryPage { buf, .. } => {
                self.decompress(buf, 0)?;
                if count > buf.len() as u64 * 8 {
                    return Err(damaged("a dictionary claims more values than it has"));
                }
                let bytes = count * size_of::<ByteArray>() as u64;
                return self.expansion.check(bytes).and_then(|()| self.limits.check(bytes as usize));
            }
            Page::DataPage { buf, def_level_encoding, .. } => {
                self.decompress(buf, 0)?;
                match buf.first_chunk() {
                    _ if !self.is_optional => 0,
                    Some(&len) if *def_level_encoding == Encoding::RLE => 4 + u64::from(u32::from_le_bytes(len)),
                    _ => count.div_ceil(8),
                }
            }
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
                let levels = u64::from(*def_levels_byte_len) + u64::from(*rep_levels_byte_len);
                if *is_compressed && levels <= buf.len() as u64 {
                    self.decompress(buf, levels as usize)?;
                }
                levels
            }
        };
        match page.buffer().get(levels as usize..) {
            Some(values) if count <= self.rows => self.check_lengths(values, encoding, count),
            _ => Err(damaged("a page claims more than it has")),
        }
    }

    /// The first `plain` bytes are not compressed.
    fn decompress(&self, page: &mut Bytes, plain: usize) -> Result<()> {
        if self.codec != Compression::UNCOMPRESSED {
            let mut output = Output { bytes: page[..plain].to_vec(), expansion: &self.expansion, limits: self.limits };
            output.decompress(self.codec, &page[plain..])?;
            *page = output.bytes.into();
        }
        Ok(())
    }

    /// The delta encodings of strings start with lists of lengths, which are allocated at the size that they claim.
    fn check_lengths(&self, values: &[u8], encoding: Encoding, count: u64) -> Result<()> {
        let lists = match encoding {
            _ if values.is_empty() => return Ok(()),
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Ok(()),
        };
        let mut cursor = Cursor(values);
        let lengths = (0..lists).try_for_each(|_| skip_deltas(&mut cursor, count));
        lengths.ok_or_else(|| damaged("a page claims more strings than it has"))?;
        let repeats = if encoding == Encoding::DELTA_BYTE_ARRAY { STRINGS_AT_ONCE * values.len() } else { 0 };
        self.limits.check(lists * size_of::<i32>() * count as usize + repeats)
    }
}

/// Passes a list in the encoding `DELTA_BINARY_PACKED`, unless it has more than `most` integers or is cut short.
fn skip_deltas(cursor: &mut Cursor<'_>, most: u64) -> Option<()> {
    let (block, miniblocks, count, _first) = (cursor.varint()?, cursor.varint()?, cursor.varint()?, cursor.varint()?);
    let miniblock = block.checked_div(miniblocks).filter(|&len| len > 0)?;
    let mut left = Some(count).filter(|&count| count <= most)?.saturating_sub(1);
    while left > 0 {
        let _least = cursor.varint()?;
        for &width in cursor.bytes(miniblocks)? {
            if left > 0 {
                cursor.bytes(miniblock.checked_mul(width.into())? / 8)?;
                left = left.saturating_sub(miniblock);
            }
        }
    }
    Some(())
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        while let Some(mut page) = self.stored.get_next_page()? {
            // The library would take a page without values for the end of the column.
            if page.is_dictionary_page() || page.num_values() > 0 {
                self.prepare(&mut page).map_err(|cause| ParquetError::External(cause.into()))?;
                return Ok(Some(page));
            }
        }
        Ok(None)
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.stored.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
