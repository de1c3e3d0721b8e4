//! Decompressing a page, to no more than the limits allow.

use std::io::Read;

use lz4_flex::block::DecompressError;
use parquet::basic::Compression;
use ruzstd::decoding::StreamingDecoder;
use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};

use super::damaged;
use crate::table::guard::Expansion;

/// The first byte of a Brotli stream with a window of up to 1 GiB, which is an extension of the format.
const LARGE_WINDOW: u8 = 0x11;

/// A page that is being decompressed.
pub(super) struct Output<'a> {
    pub bytes: Vec<u8>,
    pub expansion: &'a Expansion,
    pub limits: Limits,
}

impl Output<'_> {
    pub fn decompress(&mut self, codec: Compression, mut input: &[u8]) -> Result<()> {
        match codec {
            _ if input.is_empty() => Ok(()),
            Compression::SNAPPY => {
                let room = self.grow(snap::raw::decompress_len(input).map_err(damaged)?)?;
                snap::raw::Decoder::new().decompress(input, room).map(drop).map_err(damaged)
            }
            Compression::GZIP(_) => self.read_all(flate2::bufread::MultiGzDecoder::new(input)),
            Compression::BROTLI(_) => {
                ensure!(input[0] != LARGE_WINDOW, File, "it is compressed with large-window Brotli, which is not read");
                self.read_all(brotli_decompressor::Decompressor::new(input, 1 << 12))
            }
            Compression::ZSTD(_) => {
                while !input.is_empty() {
                    self.read_all(StreamingDecoder::new(&mut input).map_err(damaged)?)?;
                }
                Ok(())
            }
            Compression::LZ4 => {
                hadoop_blocks(input).unwrap_or(vec![input]).into_iter().try_for_each(|block| self.lz4(block))
            }
            Compression::LZ4_RAW => self.lz4(input),
            _ => bail!(File, "it is compressed with {codec}, which is not read"),
        }
    }

    /// Adds zeros, to be written over.
    fn grow(&mut self, len: usize) -> Result<&mut [u8]> {
        let start = self.bytes.len();
        self.expansion.add(len as u64)?;
        self.limits.reserve(&mut self.bytes, len)?;
        self.bytes.resize(start + len, 0);
        Ok(&mut self.bytes[start..])
    }

    fn read_all(&mut self, mut stream: impl Read) -> Result<()> {
        const PIECE: usize = 1 << 16;
        loop {
            self.limits.reserve(&mut self.bytes, PIECE)?;
            let len = (&mut stream).take(PIECE as u64).read_to_end(&mut self.bytes).map_err(damaged)?;
            self.expansion.add(len as u64)?;
            if len < PIECE {
                return Ok(());
            }
        }
    }

    /// A block does not say how long its contents are, so the room doubles until they fit.
    fn lz4(&mut self, block: &[u8]) -> Result<()> {
        let (start, mut room) = (self.bytes.len(), 4 * block.len());
        loop {
            self.limits.reserve(&mut self.bytes, room)?;
            self.bytes.resize(start + room, 0);
            match lz4_flex::block::decompress_into(block, &mut self.bytes[start..]) {
                Ok(len) => {
                    self.bytes.truncate(start + len);
                    return self.expansion.add(len as u64);
                }
                Err(DecompressError::OutputTooSmall { .. }) => self.expansion.check(room as u64)?,
                Err(cause) => return Err(damaged(cause)),
            }
            self.bytes.truncate(start);
            room *= 2;
        }
    }
}

/// Hadoop puts two lengths before each block of LZ4. Other writers have used the same codec's number for a bare block.
fn hadoop_blocks(mut input: &[u8]) -> Option<Vec<&[u8]>> {
    let mut blocks = Vec::new();
    while !input.is_empty() {
        let ([_, _, _, _, len @ ..], rest) = input.split_first_chunk::<8>()?;
        let block;
        (block, input) = rest.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        blocks.push(block);
    }
    Some(blocks)
}
