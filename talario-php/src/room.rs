//! Estimates the PHP memory that a result needs, and refuses one that does not fit. Passing `memory_limit` is a fatal
//! error.

use std::fmt::Arguments;

use talario::Result;
use talario_core::ensure;

use crate::value::Reply;
use crate::zend;

const ARRAY_HEADER: usize = 64;
const STRING_HEADER: usize = 32;
const LIST_ELEMENT: usize = 16;
const MAP_ELEMENT: usize = 40;

/// An object, with its slot in a table that doubles as it grows.
const OBJECT: usize = 112 + 24;

pub fn expect(bytes: usize, subject: Arguments<'_>, form: &str) -> Result<()> {
    /// Smaller results are not checked. Any ordinary PHP statement may allocate as much.
    const NEGLIGIBLE: usize = 1 << 20;
    if bytes > NEGLIGIBLE {
        let (left, limit) = zend::memory_left()
            .map_or_else(|| (talario_cpu::free_memory() / 2, "the system"), |left| (left, "memory_limit"));
        ensure!(
            bytes + NEGLIGIBLE <= left,
            Memory,
            "{subject} takes {bytes} bytes as {form}, but {limit} leaves {left}"
        );
    }
    Ok(())
}

/// Refuses a reply whose arrays would not fit.
pub fn expect_for(reply: &Reply) -> Result<()> {
    match reply {
        Reply::List(_) | Reply::Map(_) | Reply::Entries(_) | Reply::Tensors(_) => {
            expect(bytes_of(reply), format_args!("the result"), "an array")
        }
        _ => Ok(()),
    }
}

fn bytes_of(reply: &Reply) -> usize {
    fn map(entries: &[(impl AsRef<str>, Reply)]) -> usize {
        let contents = entries.iter().map(|(key, value)| string(key.as_ref().len()) + bytes_of(value));
        array(entries.len(), MAP_ELEMENT) + contents.sum::<usize>()
    }
    match reply {
        Reply::Bytes(bytes) => string(bytes.len()),
        Reply::List(items) => list(items.len()) + items.iter().map(bytes_of).sum::<usize>(),
        Reply::Tensor(_) | Reply::Handle(_) => OBJECT,
        Reply::Tensors(tensors) => list(tensors.len()) + tensors.len() * OBJECT,
        Reply::Map(entries) => map(entries),
        Reply::Entries(entries) => map(entries),
        _ => 0,
    }
}

/// The bytes of a list, without what its elements point to.
pub fn list(len: usize) -> usize {
    array(len, LIST_ELEMENT)
}

/// An array's capacity is a power of two.
fn array(len: usize, element: usize) -> usize {
    ARRAY_HEADER + if len == 0 { 0 } else { zend_block(len.next_power_of_two().max(8) * element + 8) }
}

fn string(len: usize) -> usize {
    zend_block(STRING_HEADER + len)
}

/// What Zend's allocator uses for a block, at most: small ones go to size classes, and others to whole pages.
fn zend_block(bytes: usize) -> usize {
    const PAGE: usize = 4096;
    const CHUNK: usize = 2 << 20;
    match bytes.next_multiple_of(PAGE) {
        _ if bytes <= 3072 => bytes + bytes / 4,
        pages if pages >= CHUNK => pages,
        // A chunk's first page is its header, so the rest is shared by a whole number of blocks.
        pages => CHUNK / ((CHUNK - PAGE) / pages),
    }
}
