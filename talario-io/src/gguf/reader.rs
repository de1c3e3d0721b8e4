//! The bytes of a header, in order. No length is believed before the file is known to have that many bytes.

use std::io::{BufReader, Read};

use talario_core::limits::Limits;
use talario_core::{Result, ensure, error};

use crate::weights::unreadable;

/// The largest vocabularies take a quarter of this.
const MAX_HEADER_BYTES: u64 = 64 << 20;

pub(super) struct Reader<'a> {
    bytes: BufReader<&'a mut dyn Read>,
    pub position: u64,
    file_len: u64,
    pub limits: Limits,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a mut dyn Read, file_len: u64) -> Self {
        Self { bytes: BufReader::new(file), position: 0, file_len, limits: Limits::current() }
    }

    /// Fails unless the header has room for this many more bytes.
    fn expect(&self, bytes: u64) -> Result<()> {
        let (position, left) = (self.position, self.file_len - self.position);
        ensure!(
            bytes <= left,
            File,
            "it is truncated or corrupt: its header needs {bytes} bytes from byte {position}, but only {left} are there"
        );
        ensure!(position + bytes <= MAX_HEADER_BYTES, File, "its header is past the limit of {MAX_HEADER_BYTES} bytes");
        Ok(())
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.expect(bytes.len() as u64)?;
        self.position += bytes.len() as u64;
        self.bytes.read_exact(bytes).map_err(unreadable)
    }

    pub fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    /// How many `items` follow, each of which takes at least `item_bytes`.
    pub fn count(&mut self, items: &str, item_bytes: u64, most: u64) -> Result<usize> {
        let count = self.u64()?;
        ensure!(count <= most, File, "its header claims {count} {items}, which is past the limit of {most}");
        self.expect(count * item_bytes).map(|()| count as usize)
    }

    /// Reads a string into a buffer, which can be used again.
    pub fn str<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<&'b str> {
        let len = self.count("bytes of text", 1, MAX_HEADER_BYTES)?;
        buffer.clear();
        self.limits.reserve(buffer, len)?;
        buffer.resize(len, 0);
        self.fill(buffer)?;
        str::from_utf8(buffer).map_err(|_| error!(File, "the text before byte {} is not UTF-8", self.position))
    }

    pub fn string(&mut self) -> Result<String> {
        self.str(&mut Vec::new()).map(str::to_owned)
    }
}
