//! A file decoded to UTF-8, with LF for every line break.

use std::io::{self, BufRead, Read};
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use talario_core::{Result, error};

use super::TableOptions;
use crate::source::Source;

const BLOCK: usize = 1 << 16;

pub(super) struct Text {
    source: Source,
    /// `None` while nothing was given and all has been ASCII, which needs no decoding.
    decoder: Option<Decoder>,
    stored: Vec<u8>,
    decoded: Vec<u8>,
    consumed: usize,
    state: State,
    ends_in_cr: bool,
}

#[derive(PartialEq)]
enum State {
    Start,
    Reading,
    Ended,
    /// The text before the bad bytes is returned first, so that the error gets the right line.
    Malformed(&'static str),
}

impl Text {
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self> {
        let decoder = options.encoding.as_deref().map(|name| {
            let encoding = Encoding::for_label_no_replacement(name.as_bytes());
            encoding.map(Encoding::new_decoder).ok_or_else(|| error!(Argument, "there is no encoding '{name}'"))
        });
        let (decoder, source) = (decoder.transpose()?, Source::open(path)?);
        let (stored, decoded) = (Vec::new(), Vec::new());
        Ok(Self { source, decoder, stored, decoded, consumed: 0, state: State::Start, ends_in_cr: false })
    }

    /// No more bytes than this are read.
    pub fn most_bytes(&self) -> u64 {
        self.source.most_bytes
    }

    fn refill(&mut self) -> io::Result<()> {
        self.stored.clear();
        self.stored.reserve(BLOCK);
        let is_last = (&mut self.source).take(BLOCK as u64).read_to_end(&mut self.stored)? == 0;
        if self.decoder.is_none() && !self.stored.is_ascii() {
            let is_start = self.state == State::Start;
            self.decoder = Some(if is_start { UTF_8.new_decoder() } else { UTF_8.new_decoder_without_bom_handling() });
        }
        (self.consumed, self.state) = (0, if is_last { State::Ended } else { State::Reading });
        let Some(decoder) = &mut self.decoder else {
            std::mem::swap(&mut self.stored, &mut self.decoded);
            return Ok(());
        };
        let room = decoder.max_utf8_buffer_length_without_replacement(self.stored.len());
        self.decoded.resize(room.ok_or(io::ErrorKind::OutOfMemory)?, 0);
        let (result, _, len) = decoder.decode_to_utf8_without_replacement(&self.stored, &mut self.decoded, is_last);
        self.decoded.truncate(len);
        if result != DecoderResult::InputEmpty {
            self.state = State::Malformed(decoder.encoding().name());
        }
        Ok(())
    }

    fn unify_line_breaks(&mut self) {
        let Some(&last) = self.decoded.last() else { return };
        let is_split = std::mem::replace(&mut self.ends_in_cr, last == b'\r') && self.decoded[0] == b'\n';
        let (mut from, mut to) = (usize::from(is_split), 0);
        while let Some(len) = memchr::memchr(b'\r', &self.decoded[from..]) {
            self.decoded.copy_within(from..from + len, to);
            self.decoded[to + len] = b'\n';
            (from, to) = (from + len + 1, to + len + 1);
            from += usize::from(self.decoded.get(from) == Some(&b'\n'));
        }
        self.decoded.drain(to..from);
    }
}

impl BufRead for Text {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed == self.decoded.len() {
            match self.state {
                State::Ended => break,
                State::Malformed(encoding) => {
                    let advice = "pass its encoding, such as encoding: 'windows-1252'";
                    return Err(io::Error::other(format!("it is not valid {encoding}; {advice}")));
                }
                _ => {
                    self.refill()?;
                    self.unify_line_breaks();
                }
            }
        }
        Ok(&self.decoded[self.consumed..])
    }

    fn consume(&mut self, len: usize) {
        self.consumed += len;
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}
