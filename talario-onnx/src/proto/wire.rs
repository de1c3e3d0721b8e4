//! The fields of Protocol Buffers messages, within limits.

use std::io::{BufReader, Read, Seek};

use rten_onnx::protobuf::{ErrorKind, ProtobufError, ReadPos, ReadValue, ValueReader};
use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};

/// Protocol Buffers' own limit on a message.
const MAX_BYTES: u64 = 1 << 31;

/// The default of Protocol Buffers' own parsers. A subgraph takes three levels.
const MAX_DEPTH: usize = 100;

/// A message takes two bytes of a file, and far more memory.
const MAX_ITEMS: usize = 1 << 22;

pub(crate) trait Input: Read + Seek {}

impl<T: Read + Seek> Input for T {}

/// A field whose tag has been read.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Varint(i64),
    Fixed32([u8; 4]),
    Fixed64([u8; 8]),
    /// So many bytes follow, all within the message.
    Bytes(usize),
}

pub(super) struct Wire<'a> {
    reader: ValueReader<ReadPos<BufReader<&'a mut dyn Input>>>,
    len: u64,
    depth: usize,
    items: usize,
    pub limits: Limits,
}

impl<'a> Wire<'a> {
    /// A reader, and the field that is the whole input.
    pub fn new(input: &'a mut dyn Input, len: u64) -> Result<(Self, Field)> {
        ensure!(
            len <= MAX_BYTES,
            File,
            "it has {len} bytes, and ONNX allows {MAX_BYTES}; save its weights as external data"
        );
        let reader = ValueReader::new(ReadPos::new(BufReader::new(input)));
        Ok((Self { reader, len, depth: 0, items: 0, limits: Limits::current() }, Field::Bytes(len as usize)))
    }

    pub fn position(&self) -> u64 {
        self.reader.position()
    }

    /// Gives `take` the number and value of each field of a message. What that leaves unread is skipped.
    pub fn message(&mut self, message: Field, mut take: impl FnMut(&mut Self, u64, Field) -> Result<()>) -> Result<()> {
        let end = self.position() + self.delimited(message)? as u64;
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, File, "its messages are nested more than {MAX_DEPTH} deep");
        while self.position() < end {
            self.limits.check(0)?;
            let (number, field, next) = self.field(end)?;
            take(self, number, field)?;
            self.reader.skip((next - self.position()) as usize).map_err(unreadable)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// The next field's number, its value and its end.
    fn field(&mut self, end: u64) -> Result<(u64, Field, u64)> {
        let tag = self.reader.read_varint().map_err(unreadable)?;
        let field = match tag & 7 {
            _ if tag >> 3 == 0 => return Err(self.malformed()),
            0 => self.reader.read_varint().map(|number| Field::Varint(number as i64)),
            1 => self.reader.read_i64().map(|bits| Field::Fixed64(bits.to_le_bytes())),
            2 => self.reader.read_varint().map(|len| Field::Bytes(len as usize)),
            5 => self.reader.read_i32().map(|bits| Field::Fixed32(bits.to_le_bytes())),
            _ => return Err(self.malformed()),
        };
        let field = field.map_err(unreadable)?;
        let next = self.position().saturating_add(if let Field::Bytes(len) = field { len as u64 } else { 0 });
        if next > end && self.depth == 1 {
            bail!(File, "it is truncated, or not an ONNX file: a part ends at byte {next}, but it has {}", self.len);
        }
        if next > end { Err(self.malformed()) } else { Ok((tag >> 3, field, next)) }
    }

    /// The length of a field of bytes, which counts as an item.
    fn delimited(&mut self, field: Field) -> Result<usize> {
        self.items += 1;
        ensure!(self.items <= MAX_ITEMS, File, "it has more than {MAX_ITEMS} names and messages");
        if let Field::Bytes(len) = field { Ok(len) } else { Err(self.malformed()) }
    }

    pub fn int(&self, field: Field) -> Result<i64> {
        if let Field::Varint(number) = field { Ok(number) } else { Err(self.malformed()) }
    }

    pub fn float(&self, field: Field) -> Result<f32> {
        if let Field::Fixed32(bytes) = field { Ok(f32::from_le_bytes(bytes)) } else { Err(self.malformed()) }
    }

    pub fn bytes(&mut self, field: Field) -> Result<Vec<u8>> {
        let Field::Bytes(len) = field else { return Err(self.malformed()) };
        self.limits.check(len)?;
        self.reader.read_bytes(len).map_err(unreadable)
    }

    pub fn string(&mut self, field: Field) -> Result<String> {
        self.delimited(field)?;
        String::from_utf8(self.bytes(field)?).map_err(|_| self.malformed())
    }

    /// Appends what `decode` makes of a field.
    pub fn push<T>(
        &mut self,
        items: &mut Vec<T>,
        field: Field,
        decode: fn(&mut Self, Field) -> Result<T>,
    ) -> Result<()> {
        let item = decode(self, field)?;
        self.limits.push(items, item)
    }

    /// Appends the integers of a repeated field, packed or not.
    pub fn ints(&mut self, numbers: &mut Vec<i64>, field: Field) -> Result<()> {
        let Field::Bytes(len) = field else { return self.limits.push(numbers, self.int(field)?) };
        let end = self.position() + len as u64;
        while self.position() < end {
            self.limits.push(numbers, self.reader.read_varint().map_err(unreadable)? as i64)?;
        }
        if self.position() == end { Ok(()) } else { Err(self.malformed()) }
    }

    /// Appends the bytes of a repeated field of floats, packed or not.
    pub fn fixed(&mut self, bytes: &mut Vec<u8>, field: Field) -> Result<()> {
        let packed;
        let more = match &field {
            Field::Fixed32(more) => &more[..],
            Field::Fixed64(more) => more,
            _ => {
                packed = self.bytes(field)?;
                &packed
            }
        };
        self.limits.reserve(bytes, more.len()).map(|()| bytes.extend_from_slice(more))
    }

    pub fn malformed(&self) -> Error {
        error!(File, "it is damaged, or not an ONNX file: byte {} makes no sense", self.position())
    }
}

fn unreadable(cause: ProtobufError) -> Error {
    match cause.kind() {
        ErrorKind::IoError(cause) if cause.kind() != std::io::ErrorKind::UnexpectedEof => error!(File, "{cause}"),
        _ => error!(File, "it is truncated, or not an ONNX file: it ends within a number"),
    }
}
