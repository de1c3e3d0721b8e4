//! The values of a file's metadata.

use std::fmt;

use talario_core::{Result, Scalar, bail, error};

use super::reader::Reader;

/// The format's numbers for these types. The other types are scalars.
const STRING: u32 = 8;
const ARRAY: u32 = 9;

/// The longest lists are vocabularies and their merges, with an eighth of this.
const MAX_ITEMS: u64 = 1 << 22;

/// The value of a key.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A truth value or a number.
    Scalar(Scalar),
    /// A text.
    String(String),
    /// A list of numbers or truth values.
    Numbers(Vec<f64>),
    /// A list of texts.
    Strings(Strings),
}

/// A list of texts. They share one buffer, as a vocabulary has very many short ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Strings {
    text: Vec<u8>,
    /// Where each one starts, and then where the last one ends.
    bounds: Vec<u32>,
}

impl Strings {
    /// The text at a place in the list.
    pub fn get(&self, at: usize) -> Option<&str> {
        self.iter().nth(at)
    }

    /// The texts, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        let text = |bounds: &[u32]| str::from_utf8(&self.text[bounds[0] as usize..bounds[1] as usize]);
        self.bounds.windows(2).map(move |bounds| text(bounds).expect("each was checked when it was read"))
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let (limits, count) = (reader.limits, reader.count("items", 8, MAX_ITEMS)?);
        let (mut text, mut bounds, mut buffer) = (Vec::new(), vec![0], Vec::new());
        for _ in 0..count {
            let item = reader.str(&mut buffer)?.as_bytes();
            limits.reserve(&mut text, item.len())?;
            text.extend_from_slice(item);
            limits.push(&mut bounds, text.len() as u32)?;
        }
        Ok(Self { text, bounds })
    }
}

impl Value {
    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(match reader.u32()? {
            STRING => Self::String(reader.string()?),
            ARRAY => match reader.u32()? {
                STRING => Self::Strings(Strings::read(reader)?),
                ARRAY => bail!(File, "a list of lists is not supported"),
                kind => {
                    let (limits, count) = (reader.limits, reader.count("items", 1, MAX_ITEMS)?);
                    let mut numbers = Vec::new();
                    (0..count).try_for_each(|_| limits.push(&mut numbers, scalar(reader, kind)?.to_f64()))?;
                    Self::Numbers(numbers)
                }
            },
            kind => Self::Scalar(scalar(reader, kind)?),
        })
    }
}

fn scalar(reader: &mut Reader<'_>, kind: u32) -> Result<Scalar> {
    Ok(match kind {
        0 => Scalar::Int(u8::from_le_bytes(reader.bytes()?).into()),
        1 => Scalar::Int(i8::from_le_bytes(reader.bytes()?).into()),
        2 => Scalar::Int(u16::from_le_bytes(reader.bytes()?).into()),
        3 => Scalar::Int(i16::from_le_bytes(reader.bytes()?).into()),
        4 => Scalar::Int(reader.u32()?.into()),
        5 => Scalar::Int(i32::from_le_bytes(reader.bytes()?).into()),
        6 => Scalar::Float(f32::from_le_bytes(reader.bytes()?).into()),
        7 => Scalar::Bool(reader.bytes()? != [0]),
        10 => reader.u64().map(|number| number.try_into().map_or(Scalar::Float(number as f64), Scalar::Int))?,
        11 => Scalar::Int(i64::from_le_bytes(reader.bytes()?)),
        12 => Scalar::Float(f64::from_le_bytes(reader.bytes()?)),
        _ => return Err(error!(File, "there is no type of value with the number {kind}")),
    })
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::String(text) => write!(f, "'{text}'"),
            Self::Numbers(numbers) => write!(f, "a list of {} numbers", numbers.len()),
            Self::Strings(texts) => write!(f, "a list of {} texts", texts.iter().len()),
        }
    }
}
