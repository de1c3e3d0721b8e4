//! JSON Lines: one flat object on each line.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;
use std::path::Path;

use serde::Deserializer;
use serde::de::{self, MapAccess, Visitor};
use serde_json::value::RawValue;
use talario_core::limits::Limits;
use talario_core::{Error, ErrorKind, Result, bail, ensure, error};
use talario_data::{Cell, DataFrame, FrameBuilder, MAX_COLUMNS};

use super::TableOptions;
use super::blocks::{Block, Blocks, MAX_ROW_BYTES};
use super::lines::Lines;
use super::text::Text;

/// Whether a file starts with objects. If only its second row is one, the first is damaged and not a header.
pub(super) fn is_start(text: &[u8]) -> bool {
    let is_object = |row: &[u8]| {
        row.trim_ascii().strip_prefix(b"{").is_some_and(|rest| matches!(rest.trim_ascii(), [b'"', ..] | b"}"))
    };
    text.split(|&byte| byte == b'\n').filter(|line| is_row(line)).take(2).any(is_object)
}

/// Blank lines and comments are not rows.
pub(super) fn is_row(line: &[u8]) -> bool {
    !matches!(line.trim_ascii_start(), [] | [b'#', ..] | [b'/', b'/', ..])
}

pub(super) fn frame(path: &Path, options: &TableOptions) -> Result<DataFrame> {
    let (mut builder, mut lines) = (options.builder(), Lines::default());
    let (blocks, limits) = (Blocks::new(Text::open(path, options)?, None, 1, 0)?, Limits::current());
    let merge = |(rows, more)| lines.append(&more, limits).and_then(|()| builder.append(rows, limits));
    blocks.process(options.threads, |block| parse(block, limits), merge)?;
    builder.build(options.threads, ErrorKind::File, |row| lines.place(row))
}

fn parse(block: &Block, limits: Limits) -> Result<(FrameBuilder, Lines)> {
    let (mut builder, mut lines, mut start) = (TableOptions::default().builder(), Lines::default(), 0);
    for (end, line) in memchr::memchr_iter(b'\n', &block.bytes).zip(block.line..) {
        let row = &block.bytes[std::mem::replace(&mut start, end + 1)..end];
        ensure!(row.len() <= MAX_ROW_BYTES, File, "line {line} is past the limit of {MAX_ROW_BYTES} bytes");
        if is_row(row) {
            push(&mut builder, row, limits).map_err(|cause| blame(&format!("line {line}"), &cause))?;
            lines.push(line);
        }
    }
    Ok((builder, lines))
}

pub(super) fn blame(place: &str, cause: &Error) -> Error {
    let is_limit = matches!(cause.kind(), ErrorKind::Memory | ErrorKind::Device);
    let kind = if is_limit { cause.kind() } else { ErrorKind::File };
    Error::new(kind, format!("{place}: {cause}"))
}

pub(super) fn push(builder: &mut FrameBuilder, row: &[u8], limits: Limits) -> Result<()> {
    let quoted = OnceCell::new();
    let members = match members(row) {
        Err(cause) if cause.is_syntax() => members(quoted.get_or_init(|| quote_constants(row))).or(Err(cause)),
        members => members,
    };
    let members = members.map_err(invalid)?;
    let values = members.iter().map(|(key, raw)| Value::new(key, raw.get())).collect::<Result<Vec<_>>>()?;
    builder.push_row_within(members.iter().zip(&values).map(|((key, _), value)| (key.trim(), value.cell())), limits)
}

fn members(row: &[u8]) -> serde_json::Result<Vec<(String, &RawValue)>> {
    let mut json = serde_json::Deserializer::from_slice(row);
    json.deserialize_map(Members).and_then(|members| json.end().map(|()| members))
}

/// Python writes these words bare, which JSON forbids. As strings they are read as a CSV file's are.
fn quote_constants(mut rest: &[u8]) -> Vec<u8> {
    let (mut quoted, mut is_in_string) = (Vec::new(), false);
    while let [first, after @ ..] = rest {
        let constant = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word.as_bytes()));
        let constant = constant.filter(|_| !is_in_string);
        let len = constant.map_or(1 + usize::from(*first == b'\\' && !after.is_empty()), str::len);
        let quote = constant.map(|_| b'"');
        quoted.extend(quote.iter().chain(&rest[..len]).chain(&quote));
        is_in_string ^= *first == b'"';
        rest = &rest[len..];
    }
    quoted
}

fn invalid(cause: serde_json::Error) -> Error {
    let cause = cause.to_string().replace(" at line 1 column ", " at byte ");
    error!(File, "it is not one JSON object: {cause}")
}

enum Value<'a> {
    Scalar(Cell<'a>),
    String(Cow<'a, str>),
}

impl<'a> Value<'a> {
    fn new(key: &str, json: &'a str) -> Result<Self> {
        Ok(match json.as_bytes() {
            [b'{' | b'[', ..] => bail!(File, "the value of '{key}' is nested, and a cell holds only one value"),
            [b'"', ..] if json.contains('\\') => Self::String(Cow::Owned(serde_json::from_str(json).map_err(invalid)?)),
            [b'"', ..] => Self::String(json[1..json.len() - 1].into()),
            b"null" => Self::Scalar(Cell::Missing),
            b"true" | b"false" => Self::Scalar(Cell::Bool(json == "true")),
            _ if json.contains(['.', 'e', 'E']) => match json.parse() {
                Ok(value) if f64::is_finite(value) => Self::Scalar(Cell::Float(value)),
                _ => bail!(File, "the value of '{key}' is past the range of floats"),
            },
            // An integer that is too long keeps its digits.
            _ => Self::Scalar(json.parse().map_or(Cell::Text(json), Cell::Int)),
        })
    }

    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Scalar(cell) => *cell,
            Self::String(text) => Cell::Text(text.trim()),
        }
    }
}

/// Collects the members of an object in their order, with their values unparsed.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(member) = map.next_entry()? {
            if members.len() == MAX_COLUMNS {
                return Err(de::Error::custom(format!("its keys are past the limit of {MAX_COLUMNS}")));
            }
            members.push(member);
        }
        Ok(members)
    }
}
