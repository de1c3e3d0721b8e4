//! A JSON array of flat objects. Each is cut out and read as a line of JSON Lines is, so the file is never in memory.

use std::io::BufRead;
use std::path::Path;

use talario_core::limits::Limits;
use talario_core::{ErrorKind, Result, bail, ensure};
use talario_data::DataFrame;

use super::blocks::MAX_ROW_BYTES;
use super::text::Text;
use super::{TableOptions, json_lines};
use crate::source::unreadable;

pub(super) fn frame(path: &Path, options: &TableOptions) -> Result<DataFrame> {
    let (mut text, mut builder, limits) = (Text::open(path, options)?, options.builder(), Limits::current());
    let place = |row: usize| format!("row {}", row + 1);
    skip_to_array(&mut text)?;
    let mut element = Vec::new();
    for row in 0.. {
        let blame = |cause| json_lines::blame(&place(row), &cause);
        let is_last = read_element(&mut text, &mut element, limits).map_err(blame)?;
        // A comma may follow the last element.
        if !(is_last && element.trim_ascii().is_empty()) {
            json_lines::push(&mut builder, element.trim_ascii(), limits).map_err(blame)?;
        }
        if is_last {
            break;
        }
    }
    while let rest @ [_, ..] = text.fill_buf().map_err(unreadable)? {
        ensure!(rest.trim_ascii().is_empty(), File, "it goes on after its JSON array");
        let len = rest.len();
        text.consume(len);
    }
    builder.build(options.threads, ErrorKind::File, place)
}

/// Passes the lines of comments above the array, and its opening bracket.
fn skip_to_array(text: &mut Text) -> Result<()> {
    loop {
        match text.fill_buf().map_err(unreadable)?.first().copied() {
            Some(b'#' | b'/') => text.skip_until(b'\n').map(drop).map_err(unreadable)?,
            Some(byte) if byte.is_ascii_whitespace() => text.consume(1),
            _ => return text.skip_until(b'[').map(drop).map_err(unreadable),
        }
    }
}

/// Reads up to the comma after an element, or up to the end of the array, and says whether it was the end.
fn read_element(text: &mut Text, element: &mut Vec<u8>, limits: Limits) -> Result<bool> {
    let (mut depth, mut is_in_string, mut is_escaped) = (0_usize, false, false);
    element.clear();
    loop {
        let input = text.fill_buf().map_err(unreadable)?;
        let end = input.iter().position(|&byte| {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'"' => is_in_string = !is_in_string,
                _ if is_in_string => is_escaped = byte == b'\\',
                b',' | b']' if depth == 0 => return true,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            false
        });
        let (len, mark) = (end.unwrap_or(input.len()), end.map(|end| input[end]));
        limits.reserve(element, len)?;
        element.extend_from_slice(&input[..len]);
        ensure!(element.len() <= MAX_ROW_BYTES, File, "it is past the limit of {MAX_ROW_BYTES} bytes");
        text.consume(len + usize::from(mark.is_some()));
        match mark {
            Some(mark) => return Ok(mark == b']'),
            None if len == 0 => bail!(File, "the file ends before its JSON array does"),
            None => {}
        }
    }
}
