//! The bytes of a file, which may be gzipped whatever its name.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::GzDecoder;
use talario_core::{Error, ErrorKind, Result, ensure, error};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A compressed file may grow to this many bytes, or to [`MAX_EXPANSION`] times its size if that is more.
const FREE_EXPANSION: u64 = 128 << 20;
const MAX_EXPANSION: u64 = 200;

pub(crate) fn expansion_limit(file_bytes: u64) -> u64 {
    FREE_EXPANSION.max(file_bytes.saturating_mul(MAX_EXPANSION))
}

pub(crate) struct Source {
    bytes: Box<dyn Read + Send>,
    /// No more bytes than this will come.
    pub most_bytes: u64,
    pub is_gzipped: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = std::fs::metadata(path).map_err(unreadable)?;
        crate::expect_regular_file(&metadata).map_err(unreadable)?;
        Self::new(File::open(path).map_err(unreadable)?, metadata.len())
    }

    pub fn new(file: impl Read + Send + 'static, len: u64) -> Result<Self> {
        let mut file = BufReader::new(file.take(len));
        if !file.fill_buf().map_err(unreadable)?.starts_with(&GZIP_MAGIC) {
            return Ok(Self { bytes: Box::new(file), most_bytes: len, is_gzipped: false });
        }
        let limit = expansion_limit(len);
        let members = Gunzip { member: Some(GzDecoder::new(file)), produced: 0, limit };
        Ok(Self { bytes: Box::new(members), most_bytes: limit, is_gzipped: true })
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// Reads concatenated gzip members. flate2's `MultiGzDecoder` would report trailing bytes as a truncated header.
struct Gunzip<R> {
    member: Option<GzDecoder<R>>,
    produced: u64,
    limit: u64,
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let len = member.read(buffer)?;
            self.produced += len as u64;
            if self.produced > self.limit {
                let refusal = format!("it expands past the limit of {} bytes; decompress it first", self.limit);
                return Err(io::Error::other(refusal));
            }
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            self.member = match member.get_mut().fill_buf()? {
                [] => None,
                [0x1f] | [0x1f, 0x8b, ..] => self.member.take().map(|member| GzDecoder::new(member.into_inner())),
                _ => return Err(io::Error::other("it goes on after its gzip stream")),
            };
        }
        Ok(0)
    }
}

/// Reads exactly `len` bytes. Memory grows with what is there, not with what a header claims.
pub(crate) fn read_part(file: &mut impl Read, len: usize, part: &str) -> Result<Vec<u8>> {
    const PIECE: usize = 1 << 24;
    let mut bytes = Vec::new();
    for start in (0..len).step_by(PIECE) {
        let piece = PIECE.min(len - start);
        talario_core::limits::check(piece)?;
        if file.take(piece as u64).read_to_end(&mut bytes).map_err(unreadable)? < piece {
            break;
        }
    }
    let found = bytes.len();
    ensure!(found == len, File, "it is truncated: {part} should take {len} bytes, but only {found} are there");
    Ok(bytes)
}

pub(crate) fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => error!(File, "it is truncated, in the middle of its gzip stream"),
        io::ErrorKind::OutOfMemory => error!(Memory, "out of memory on the host"),
        _ => error!(File, "{cause}"),
    }
}

/// Names the file. Whatever is wrong with its contents is an error of the file.
pub(crate) fn blame(path: &Path, cause: &Error) -> Error {
    let is_kept = |kind: &_| matches!(kind, ErrorKind::Argument | ErrorKind::Memory | ErrorKind::Device);
    let kind = Some(cause.kind()).filter(is_kept).unwrap_or(ErrorKind::File);
    Error::new(kind, format!("cannot read {}: {cause}", path.display()))
}
