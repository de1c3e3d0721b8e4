//! What a graph declares of its inputs and outputs, and the check of a value against that.

use std::fmt;

use talario_core::limits::Limits;
use talario_core::{DType, Device, Result, Shape, bail, ensure};

use crate::{ElementType, Value};

/// An input or an output of a graph.
#[derive(Clone, Debug)]
pub struct Port {
    /// Its name in the graph.
    pub name: String,
    /// What the graph declares it to be.
    pub ty: Type,
}

/// The declared type of a value.
#[derive(Clone, Debug)]
pub enum Type {
    /// A tensor, with its shape if that is declared.
    Tensor(ElementType, Option<Vec<Dimension>>),
    /// A sequence of values.
    Sequence(Box<Type>),
    /// A map from keys to values.
    Map(ElementType, Box<Type>),
    /// A value that may be absent.
    Optional(Box<Type>),
    /// A kind that is not supported.
    SparseOrOpaque,
    /// Nothing is declared.
    Unknown,
}

/// The declared size of a dimension.
#[derive(Clone, Debug)]
pub enum Dimension {
    /// Exactly this size.
    Fixed(usize),
    /// Any size, under a name such as "batch".
    Named(String),
    /// Any size.
    Unknown,
}

impl Type {
    /// The type without its shape, as in "sequence of float32".
    pub fn name(&self) -> String {
        match self {
            Self::Tensor(element, _) => element.to_string(),
            Self::Sequence(inner) => format!("sequence of {}", inner.name()),
            Self::Map(key, inner) => format!("map from {key} to {}", inner.name()),
            Self::Optional(inner) => format!("optional {}", inner.name()),
            Self::SparseOrOpaque => "sparse or opaque".into(),
            Self::Unknown => "unknown".into(),
        }
    }

    /// About its memory.
    pub(crate) fn bytes(&self) -> usize {
        let bytes =
            |size: &Dimension| size_of_val(size) + if let Dimension::Named(name) = size { name.len() } else { 0 };
        match self {
            Self::Tensor(_, shape) => shape.iter().flatten().map(bytes).sum(),
            Self::Sequence(inner) | Self::Map(_, inner) | Self::Optional(inner) => size_of::<Self>() + inner.bytes(),
            Self::SparseOrOpaque | Self::Unknown => 0,
        }
    }

    /// Whether values can hold it. Maps only come out of a model, in a sequence.
    pub(crate) fn is_supported(&self, is_output: bool) -> bool {
        match self {
            Self::Tensor(element, _) => *element == ElementType::STRING || element.dtype().is_ok(),
            Self::Sequence(inner) if matches!(**inner, Self::Map(..)) => is_output,
            Self::Sequence(inner) | Self::Optional(inner) => inner.is_supported(is_output),
            Self::Map(..) | Self::SparseOrOpaque => false,
            Self::Unknown => true,
        }
    }

    /// A caller's value as this type.
    pub(crate) fn admit(&self, value: &Value, device: &Device) -> Result<Value> {
        match (self, value) {
            (Self::Optional(_), Value::Absent) | (Self::Unknown, _) => Ok(value.clone()),
            (Self::Optional(inner), _) => inner.admit(value, device),
            (Self::Sequence(inner), _) => {
                let items = value.items()?.iter().map(|item| inner.admit(item, device));
                Ok(Value::Sequence(Limits::current().try_collect(items)?.into()))
            }
            (Self::Tensor(element, shape), _) => {
                shape.as_ref().map_or(Ok(()), |shape| expect_shape(value.shape()?, shape))?;
                converted(value, *element, device)
            }
            _ => Err(value.unexpected(&self.name())),
        }
    }
}

/// An exporter writes the sizes that it took for fixed into the graph, so other sizes could give wrong results.
fn expect_shape(given: Shape, declared: &[Dimension]) -> Result<()> {
    let fits = |(size, declared): (&usize, &Dimension)| !matches!(declared, Dimension::Fixed(fixed) if fixed != size);
    if given.len() != declared.len() || !given.iter().zip(declared).all(fits) {
        let declared: Vec<_> = declared.iter().map(Dimension::to_string).collect();
        bail!(Shape, "it has shape {given}, but the model takes [{}]", declared.join(", "));
    }
    Ok(())
}

fn converted(value: &Value, wanted: ElementType, device: &Device) -> Result<Value> {
    if let Value::Tensor(tensor, _) = value {
        let own = tensor.device();
        ensure!(own == *device, Device, "it is on {own}, but the model is on {device}; move one with to()");
    }
    let given = value.ty()?;
    if given == wanted {
        return Ok(value.clone());
    }
    let is_number = given.is_float() || given.range().is_some();
    let is_integer = given.range().is_some() && wanted.range().is_some();
    ensure!(is_integer || is_number && wanted.is_float(), DType, "it is {given}, but the model takes {wanted}");
    let tensor = value.tensor(device)?;
    if let Some(range) = wanted.range().filter(|_| wanted != ElementType::INT64 && tensor.numel() > 0) {
        let wide = tensor.to_dtype(DType::Int64)?;
        for extreme in [wide.amin()?, wide.amax()?] {
            let extreme = extreme.item()?;
            ensure!(range.contains(&extreme), Argument, "it has {extreme}, but the model takes {wanted}");
        }
    }
    Value::new(tensor, wanted)
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => size.fmt(f),
            Self::Named(name) => f.write_str(name),
            Self::Unknown => f.write_str("?"),
        }
    }
}
