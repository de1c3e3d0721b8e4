//! Cuts text into blocks of whole rows, which threads can parse independently.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memchr::{memchr, memchr_iter};
use talario_core::limits::Limits;
use talario_core::{Error, Result, error};
use talario_data::on_threads;

use super::text::Text;
use crate::source::unreadable;

/// The most bytes in a row.
pub(super) const MAX_ROW_BYTES: usize = 64 << 20;

/// A block is this many bytes and the rest of a row: few enough to stay in a core's cache.
const BLOCK: usize = 1 << 17;

/// A block has a fixed cost for each column, so a wide table gets larger blocks.
const BYTES_PER_COLUMN: usize = 64;

/// Reading is serial, and cannot feed more threads than this.
const MAX_THREADS: usize = 16;

/// Whole rows, each with its line break. Only a row that is past the limit is cut short.
#[derive(Default)]
pub(super) struct Block {
    /// How many blocks came before it.
    pub index: usize,
    /// Its first line, counted from 1.
    pub line: u64,
    pub bytes: Vec<u8>,
}

pub(super) struct Blocks {
    text: Text,
    /// `None` if every line is a row, whatever its quotes.
    delimiter: Option<u8>,
    size: usize,
    index: usize,
    line: u64,
    pub limits: Limits,
}

impl Blocks {
    /// The rows from the line `first` on, of about `width` cells.
    pub fn new(mut text: Text, delimiter: Option<u8>, first: u64, width: usize) -> Result<Self> {
        let (size, limits) = (BLOCK.max(width * BYTES_PER_COLUMN), Limits::current());
        (1..first).try_for_each(|line| text.skip_until(b'\n').map(drop).map_err(|cause| blame(line, cause)))?;
        Ok(Self { text, delimiter, size, index: 0, line: first, limits })
    }

    /// Reads the next block, and says whether there was one.
    pub fn read(&mut self, block: &mut Block) -> Result<bool> {
        let (bytes, mut quotes, mut filled) = (&mut block.bytes, Quotes::default(), 0);
        let breaks = |bytes: &[u8]| memchr_iter(b'\n', bytes).count() as u64;
        (block.index, block.line) = (self.index, self.line);
        self.index += 1;
        bytes.clear();
        while bytes.len() - filled <= MAX_ROW_BYTES {
            let input = self.text.fill_buf().map_err(|cause| blame(self.line + breaks(bytes), cause))?;
            let (start, is_full) = (bytes.len(), bytes.len() >= self.size);
            if input.is_empty() || is_full && !quotes.is_open && bytes.ends_with(b"\n") {
                break;
            }
            let stop = is_full.then(|| memchr(if quotes.is_open { b'"' } else { b'\n' }, input)).flatten();
            let input = stop.map_or(input, |stop| &input[..=stop]);
            // One more byte is for a last line break.
            self.limits.reserve(bytes, input.len() + 1)?;
            bytes.extend_from_slice(input);
            self.text.consume(bytes.len() - start);
            if let Some(delimiter) = self.delimiter {
                quotes.pass(bytes, start, delimiter);
            }
            filled = if is_full { filled } else { bytes.len() };
        }
        if bytes.last().is_some_and(|&last| last != b'\n') {
            bytes.push(b'\n');
        }
        self.line += breaks(bytes);
        Ok(!bytes.is_empty())
    }

    /// Parses blocks on several threads, and merges what they give in order. The error is the first in the file.
    pub fn process<T: Send>(
        self,
        threads: usize,
        parse: impl Fn(&Block) -> Result<T> + Sync,
        merge: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let tasks = (self.text.most_bytes() / self.size as u64 + 1).min(MAX_THREADS as u64) as usize;
        let limits = self.limits;
        // It is `None` after an error.
        let unread = Mutex::new(Some(self));
        let results = Mutex::new(InOrder { waiting: BTreeMap::new(), next: 0, merge, outcome: Ok(()) });
        on_threads(threads, tasks, || {
            let mut block = Block::default();
            loop {
                let read = lock(&unread).as_mut().map_or(Ok(false), |blocks| blocks.read(&mut block));
                if matches!(read, Ok(false)) {
                    return;
                }
                // Parsing may copy the block.
                let result = read.and(limits.check(block.bytes.len())).and_then(|()| parse(&block));
                if !lock(&results).add(block.index, result) {
                    *lock(&unread) = None;
                }
            }
        });
        results.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn blame(line: u64, cause: std::io::Error) -> Error {
    error!(File, "line {line}: {}", unreadable(cause))
}

/// Whether a byte may stand between a delimiter and its cell.
#[inline]
pub(super) fn is_padding(byte: u8, delimiter: u8) -> bool {
    byte == b' ' || byte == b'\t' && delimiter != b'\t'
}

/// Tracks whether the text so far ends inside a quoted cell, where a line break does not end the row.
#[derive(Default)]
struct Quotes {
    is_open: bool,
    /// The position after the last closing quote. A quote there is the second half of an escaped one, `""`.
    closed: usize,
}

impl Quotes {
    fn pass(&mut self, bytes: &[u8], start: usize, delimiter: u8) {
        for at in memchr_iter(b'"', &bytes[start..]).map(|at| start + at) {
            if self.is_open {
                (self.is_open, self.closed) = (false, at + 1);
            } else {
                // Anywhere but at the start of a cell, a quote is text, as in 5".
                let before = bytes[..at].iter().rfind(|&&byte| byte == delimiter || !is_padding(byte, delimiter));
                self.is_open = at == self.closed || before.is_none_or(|&byte| byte == delimiter || byte == b'\n');
            }
        }
    }
}

/// Holds results until those before them have come.
struct InOrder<T, F> {
    waiting: BTreeMap<usize, Result<T>>,
    next: usize,
    merge: F,
    outcome: Result<()>,
}

impl<T, F: FnMut(T) -> Result<()>> InOrder<T, F> {
    /// Returns false after an error, when later blocks are no longer needed.
    fn add(&mut self, index: usize, result: Result<T>) -> bool {
        let is_ok = result.is_ok();
        self.waiting.insert(index, result);
        while self.outcome.is_ok()
            && let Some(result) = self.waiting.remove(&self.next)
        {
            self.outcome = result.and_then(&mut self.merge);
            self.next += 1;
        }
        is_ok && self.outcome.is_ok()
    }
}
