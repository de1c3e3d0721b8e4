//! Reading an op's samples, in the notation of `docs/adding-an-op.md`. A sample that is not in it panics.

use std::collections::HashMap;

use talario_core::{DType, Device, Result, Scalar};

use super::{Op, Output, Types, Value};
use crate::Tensor;

/// What a tensor in a sample holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holds {
    /// Any numbers of the dtype.
    Any(DType),
    Positive,
    /// Positive, and with no gradient.
    Constant,
    /// Between 0 and 1.
    Unit,
    /// Well above 1.
    Large,
    /// Many zeros.
    Sparse,
    /// Integers other than 0.
    Nonzero,
    IndicesBelow(usize),
}

impl Holds {
    pub fn dtype(self) -> DType {
        match self {
            Self::Any(dtype) => dtype,
            Self::Nonzero | Self::IndicesBelow(_) => DType::Int64,
            _ => DType::Float32,
        }
    }
}

/// An argument, with tensors of type `T`.
#[derive(Clone)]
pub enum Arg<T> {
    Tensor(T),
    Tensors(Vec<T>),
    Numbers(Vec<Option<Scalar>>),
    Device,
    Plain(Value<'static>),
}

impl<T> Arg<T> {
    pub fn tensors(&self) -> &[T] {
        match self {
            Self::Tensor(tensor) => std::slice::from_ref(tensor),
            Self::Tensors(tensors) => tensors,
            _ => &[],
        }
    }

    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Arg<U> {
        match self {
            Self::Tensor(tensor) => Arg::Tensor(convert(tensor)),
            Self::Tensors(tensors) => Arg::Tensors(tensors.iter().map(convert).collect()),
            Self::Numbers(numbers) => Arg::Numbers(numbers.clone()),
            Self::Device => Arg::Device,
            Self::Plain(value) => Arg::Plain(*value),
        }
    }
}

impl Arg<Tensor> {
    pub fn value<'a>(&'a self, device: &'a Device) -> Value<'a> {
        match self {
            Self::Tensor(tensor) => Value::Tensor(tensor),
            Self::Tensors(tensors) => Value::Tensors(tensors),
            Self::Numbers(numbers) => Value::Numbers(numbers),
            Self::Device => Value::Device(device),
            Self::Plain(value) => *value,
        }
    }
}

impl Op {
    /// One argument for each parameter. `size` draws the value of each letter.
    pub fn read_sample(&self, sample: &'static str, size: impl FnMut() -> i64) -> Vec<Arg<(Holds, Vec<usize>)>> {
        let mut reader = Reader { size, letters: HashMap::new() };
        let default = |parameter: &super::Parameter| {
            if parameter.types == Types::DEVICE { Some(Arg::Device) } else { parameter.default.map(Arg::Plain) }
        };
        let mut args: Vec<_> = self.parameters.iter().map(default).collect();
        for (position, text) in split(sample).into_iter().enumerate() {
            let named = text.split_once('=').and_then(|(name, text)| {
                Some((self.parameters.iter().position(|parameter| parameter.name == name)?, text))
            });
            let (position, text) = named.unwrap_or((position, text));
            args[position] = Some(reader.argument(text));
        }
        args.into_iter().collect::<Option<_>>().unwrap_or_else(|| panic!("{}({sample}) lacks an argument", self.name))
    }

    /// Its results, or the tensor that it wrote to.
    pub fn run(&self, args: &[Arg<Tensor>], device: &Device) -> Result<Vec<Tensor>> {
        Ok(match (self.call)(&args.iter().map(|arg| arg.value(device)).collect::<Vec<_>>())? {
            Output::Tensor(result) => vec![result],
            Output::Tensors(results) => results.to_vec(),
            Output::Bool(holds) => vec![Tensor::full((), holds, device)?],
            Output::Nothing => args[0].tensors().to_vec(),
        })
    }
}

/// Splits at the commas that are outside brackets and quotes.
fn split(list: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let parts = list.split(|letter| {
        depth += i32::from("[(".contains(letter)) - i32::from("])".contains(letter));
        quoted ^= letter == '\'';
        letter == ',' && depth == 0 && !quoted
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

struct Reader<F> {
    size: F,
    letters: HashMap<&'static str, i64>,
}

impl<F: FnMut() -> i64> Reader<F> {
    fn argument(&mut self, text: &'static str) -> Arg<(Holds, Vec<usize>)> {
        match text.strip_prefix('(').and_then(|list| list.strip_suffix(')')).map(split) {
            Some(items) if text.contains('[') => {
                Arg::Tensors(items.into_iter().map(|item| self.tensor(item)).collect())
            }
            Some(items) => {
                Arg::Numbers(items.into_iter().map(|item| (item != "None").then(|| self.number(item))).collect())
            }
            None if text.ends_with(']') => Arg::Tensor(self.tensor(text)),
            None => Arg::Plain(match DType::ALL.iter().find(|dtype| dtype.name() == text) {
                Some(&dtype) => Value::DType(dtype),
                None if text == "None" => Value::None,
                None if text.starts_with('\'') => Value::Text(text.trim_matches('\'')),
                None => Value::Scalar(self.number(text)),
            }),
        }
    }

    fn number(&mut self, text: &'static str) -> Scalar {
        match (text.parse(), text.parse::<i64>(), text.parse()) {
            (Ok(flag), ..) => Scalar::Bool(flag),
            (_, Err(_), Ok(float)) => Scalar::Float(float),
            _ => Scalar::Int(self.integer(text)),
        }
    }

    /// A sum of products of numbers and letters.
    fn integer(&mut self, text: &'static str) -> i64 {
        let mut factor = |text: &'static str| {
            text.parse().unwrap_or_else(|_| *self.letters.entry(text).or_insert_with(&mut self.size))
        };
        text.split('+').map(|term| term.split('*').map(&mut factor).product::<i64>()).sum()
    }

    fn tensor(&mut self, text: &'static str) -> (Holds, Vec<usize>) {
        let (kind, shape) = text.trim_end_matches(']').split_once('[').expect("a tensor");
        let holds = match kind {
            "" => Holds::Any(DType::Float32),
            "int" => Holds::Any(DType::Int64),
            "u8" => Holds::Any(DType::UInt8),
            "bool" => Holds::Any(DType::Bool),
            "f16" => Holds::Any(DType::Float16),
            "bf16" => Holds::Any(DType::BFloat16),
            "positive" => Holds::Positive,
            "constant" => Holds::Constant,
            "unit" => Holds::Unit,
            "large" => Holds::Large,
            "sparse" => Holds::Sparse,
            "nonzero" => Holds::Nonzero,
            _ => {
                let bound =
                    kind.strip_prefix("index<").and_then(|bound| bound.strip_suffix('>')).expect("a kind of tensor");
                Holds::IndicesBelow(self.integer(bound) as usize)
            }
        };
        (holds, split(shape).into_iter().map(|size| self.integer(size) as usize).collect())
    }
}
