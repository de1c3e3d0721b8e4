//! Delimited plain numbers straight into tensors.
//!
//! One pass counts the rows. In a second, threads take turns to read a block of lines, and each parses its block into
//! its own rows of the tensor. So little is in memory besides the tensor.

use std::io::{BufRead, Read};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use talario_core::{Device, Result};
use talario_data::on_threads;

use super::layout::Layout;
use super::tensors::{Columns, Output, not_plain};
use super::text::Text;
use super::{Table, TableOptions};

/// A block is this many bytes and the rest of a line: few enough to stay in a core's cache.
const BLOCK: usize = 1 << 17;

/// Longer lines are left to the general reader, which has the limits.
const MAX_LINE: usize = 4 << 20;

/// Reading is serial, and cannot feed more threads than this.
const MAX_THREADS: usize = 16;

pub(super) fn tensors(path: &Path, layout: &Layout, options: &TableOptions, device: &Device) -> Result<Table> {
    let (columns, syntax) = (Columns::new(&layout.names, options)?, Syntax::new(layout, options)?);
    let open = || layout.records(path, options).map(|records| records.into_rest());
    let (rows, blocks) = count(open()?, &syntax, &columns).ok_or_else(not_plain)?;
    columns.fill(rows, device, |output| {
        // The queue is `None` once some thread has given up.
        let (queue, has_floats) = (Mutex::new(Some((open()?, output))), AtomicBool::new(false));
        let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let work = || {
            let mut block = Vec::new();
            loop {
                let output = lock().as_mut().and_then(|(text, output)| {
                    read_block(text, &mut block)?;
                    output.split_off(syntax.lines(&block).count())
                })?;
                if block.is_empty() {
                    return Some(());
                }
                has_floats.fetch_or(syntax.parse(&mut block, output)?, Relaxed);
            }
        };
        on_threads(options.threads, blocks.min(MAX_THREADS), || work().unwrap_or_else(|| *lock() = None));
        // Rows are left over if the file shrank between the passes.
        let is_full = lock().as_ref().is_some_and(|(_, output)| output.is_empty());
        if is_full { Ok(has_floats.load(Relaxed)) } else { Err(not_plain()) }
    })
}

/// Counts the rows and the blocks. It tries the first row of each block, to give up early on other files.
fn count(mut text: Text, syntax: &Syntax, columns: &Columns) -> Option<(usize, usize)> {
    let (mut block, mut rows, mut blocks, mut bytes) = (Vec::new(), 0, 0, 0);
    loop {
        read_block(&mut text, &mut block)?;
        if block.is_empty() {
            return Some((rows, blocks));
        }
        let mut first = syntax.lines(&block).next().unwrap_or_default().to_vec();
        columns.with_scratch(|output| syntax.parse(&mut first, output))?;
        (rows, blocks, bytes) = (rows + syntax.lines(&block).count(), blocks + 1, bytes + block.len());
        // Short rows under a wide header must not get a tensor far larger than the file.
        if rows * syntax.width > bytes {
            return None;
        }
    }
}

fn read_block(text: &mut Text, block: &mut Vec<u8>) -> Option<()> {
    block.clear();
    while block.len() < BLOCK {
        let bytes = text.fill_buf().ok()?;
        let len = bytes.len();
        if len == 0 {
            return Some(());
        }
        block.extend_from_slice(bytes);
        text.consume(len);
    }
    (text.take(MAX_LINE as u64).read_until(b'\n', block).ok()? < MAX_LINE).then_some(())
}

struct Syntax {
    delimiter: u8,
    width: usize,
    /// `None` if a mark could be ambiguous, so that only integers are plain.
    decimal: Option<char>,
}

impl Syntax {
    fn new(layout: &Layout, options: &TableOptions) -> Result<Self> {
        let Layout { delimiter, .. } = *layout;
        let decimal = options.conventions.decimal.or(layout.decimal).or((delimiter != b';').then_some('.'));
        let is_distinct = b",;|\t ".contains(&delimiter) && decimal != Some(delimiter.into());
        is_distinct.then_some(Self { delimiter, width: layout.names.len(), decimal }).ok_or_else(not_plain)
    }

    fn is_blank(&self, bytes: &[u8]) -> bool {
        bytes.iter().all(|&byte| byte == self.delimiter || byte == b' ')
    }

    /// The lines that are not blank.
    fn lines<'a>(&self, block: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', block).chain([block.len()]);
        let lines = ends.map(move |end| &block[std::mem::replace(&mut start, end + 1)..end]);
        lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).filter(|line| !self.is_blank(line))
    }

    /// Parses whole lines, and says whether some label was not written as an integer.
    fn parse(&self, block: &mut [u8], mut output: Output<'_>) -> Option<bool> {
        if self.decimal != Some('.') && memchr::memchr(b'.', block).is_some() {
            return None;
        }
        if self.decimal == Some(',') {
            block.iter_mut().for_each(|byte| *byte = if *byte == b',' { b'.' } else { *byte });
        }
        let mut has_floats = false;
        for (row, mut rest) in self.lines(block).enumerate() {
            for column in 0..self.width {
                let (value, is_integer) = take_number(&mut rest)?;
                output.set(row, column, value, is_integer)?;
                has_floats |= !is_integer && output.label == Some(column);
                rest = match rest {
                    [next, after @ ..] if *next == self.delimiter => after,
                    _ if column + 1 == self.width => rest,
                    _ => unpadded(rest).strip_prefix(&[self.delimiter])?,
                };
            }
            if !self.is_blank(rest) {
                return None;
            }
        }
        Some(has_floats)
    }
}

#[inline]
fn unpadded(mut bytes: &[u8]) -> &[u8] {
    while let [b' ', rest @ ..] = bytes {
        bytes = rest;
    }
    bytes
}

/// Takes a number, which may be quoted, off the front, and says whether it is written as an integer.
#[inline]
fn take_number(rest: &mut &[u8]) -> Option<(f64, bool)> {
    let cell = unpadded(rest);
    let is_quoted = cell.first() == Some(&b'"');
    let cell = &cell[usize::from(is_quoted)..];
    let (value, len) = fast_float2::parse_partial(cell).ok()?;
    let (number, after) = cell.split_at(len);
    *rest = if is_quoted { after.strip_prefix(b"\"")? } else { after };

    let digits = &number[usize::from(matches!(number.first(), Some(b'-' | b'+')))..];
    let is_integer = digits.iter().all(u8::is_ascii_digit);
    let is_id = is_integer && matches!(digits, [b'0', _, ..]);
    // The integer -0 has no sign.
    (!is_id).then_some((if is_integer { value + 0.0 } else { value }, is_integer))
}
