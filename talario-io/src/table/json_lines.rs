//! JSON Lines: one flat object on each line.

use std::borrow::Cow;
use std::fmt;
use std::io::{BufRead, Read};
use std::path::Path;

use serde::Deserializer;
use serde::de::{self, MapAccess, Visitor};
use serde_json::value::RawValue;
use talario_core::{Error, ErrorKind, Result, bail, ensure, error};
use talario_data::{Cell, DataFrame, FrameBuilder, MAX_COLUMNS};

use super::records::MAX_ROW_BYTES;
use super::text::Text;
use super::{Lines, TableOptions};
use crate::source::unreadable;

pub(super) fn frame(path: &Path, options: &TableOptions) -> Result<DataFrame> {
    let (mut text, mut builder, mut lines) = (Text::open(path, options)?, options.builder(), Lines::default());
    let mut row = Vec::new();
    for line in 1.. {
        let blame = |cause: Error| {
            let kind = if cause.kind() == ErrorKind::Memory { ErrorKind::Memory } else { ErrorKind::File };
            Error::new(kind, format!("line {line}: {cause}"))
        };
        row.clear();
        let read = (&mut text).take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut row);
        if read.map_err(unreadable).map_err(blame)? == 0 {
            break;
        }
        ensure!(row.len() <= MAX_ROW_BYTES, File, "line {line} is past the limit of {MAX_ROW_BYTES} bytes");
        if !row.trim_ascii().is_empty() {
            push(&mut builder, row.trim_ascii_end()).map_err(blame)?;
            lines.push(line)?;
        }
    }
    lines.finish(builder, options)
}

fn push(builder: &mut FrameBuilder, row: &[u8]) -> Result<()> {
    let mut json = serde_json::Deserializer::from_slice(row);
    let members = json.deserialize_map(Members).and_then(|members| json.end().map(|()| members)).map_err(invalid)?;
    let values = members.iter().map(|(key, raw)| Value::new(key, raw.get())).collect::<Result<Vec<_>>>()?;
    builder.push_row(members.iter().zip(&values).map(|((key, _), value)| (key.as_str(), value.cell())))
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
            _ if json.contains(['.', 'e', 'E']) => Self::Scalar(json.parse().map_or(Cell::Text(json), Cell::Float)),
            // An integer that is too long keeps its digits.
            _ => Self::Scalar(json.parse().map_or(Cell::Text(json), Cell::Int)),
        })
    }

    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Scalar(cell) => *cell,
            Self::String(text) => Cell::Text(text),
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
