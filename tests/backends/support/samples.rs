//! Turns an op's sample, in the notation of `docs/adding-an-op.md`, into random arguments.

use std::collections::HashMap;

use talario::{DType, Scalar};
use talario_autograd::registry::{Op, Types, Value};

use super::data::{Data, Random};

#[derive(Clone)]
pub enum Arg {
    Tensor { data: Data, differentiable: bool },
    Ints(Vec<i64>),
    Device,
    Plain(Value<'static>),
}

/// One argument for each of the op's parameters. With `wild`, floats are any bits at all.
pub fn arguments(op: &Op, sample: &'static str, random: &mut Random, wild: bool) -> Vec<Arg> {
    let mut reader = Reader { random, sizes: HashMap::new(), wild };
    let mut args: Vec<Option<Arg>> = (op.parameters.iter())
        .map(
            |parameter| {
                if parameter.types == Types::DEVICE { Some(Arg::Device) } else { parameter.default.map(Arg::Plain) }
            },
        )
        .collect();
    for (position, text) in split(sample).into_iter().enumerate() {
        let named = text
            .split_once('=')
            .map(|(name, text)| (op.parameters.iter().position(|parameter| parameter.name == name).unwrap(), text));
        let (position, text) = named.unwrap_or((position, text));
        args[position] = Some(reader.argument(text));
    }
    args.into_iter()
        .map(|arg| arg.unwrap_or_else(|| panic!("the sample \"{sample}\" of {} lacks an argument", op.name)))
        .collect()
}

/// Splits at the commas that are outside brackets.
fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = list.split(|letter| {
        depth += i32::from("[(".contains(letter)) - i32::from("])".contains(letter));
        letter == ',' && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

struct Reader<'a> {
    random: &'a mut Random,
    sizes: HashMap<&'static str, i64>,
    wild: bool,
}

impl Reader<'_> {
    fn argument(&mut self, text: &'static str) -> Arg {
        if let Some((kind, shape)) = text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            return self.tensor(kind, shape);
        }
        if let Some(list) = text.strip_prefix('(') {
            return Arg::Ints(self.list(list.trim_end_matches(')')));
        }
        let dtype = DType::ALL.iter().find(|dtype| dtype.name() == text);
        Arg::Plain(match text {
            "None" => Value::None,
            "true" | "false" => Value::Scalar(Scalar::Bool(text == "true")),
            _ if dtype.is_some() => Value::DType(*dtype.unwrap()),
            _ if text.starts_with('\'') => Value::Text(text.trim_matches('\'')),
            _ if text.contains('.') || text.contains("e-") => Value::Scalar(Scalar::Float(text.parse().unwrap())),
            _ => Value::Scalar(Scalar::Int(self.integer(text))),
        })
    }

    fn list(&mut self, list: &'static str) -> Vec<i64> {
        split(list).into_iter().map(|item| self.integer(item)).collect()
    }

    /// A sum of products of numbers and letters. A letter is the same random size throughout a sample.
    fn integer(&mut self, text: &'static str) -> i64 {
        let mut factor = |text: &'static str| {
            let most = if self.random.below(4) == 0 { 19 } else { 5 };
            text.parse().unwrap_or_else(|_| *self.sizes.entry(text).or_insert(1 + self.random.below(most) as i64))
        };
        text.split('+').map(|term| term.split('*').map(&mut factor).product::<i64>()).sum()
    }

    fn tensor(&mut self, kind: &'static str, shape: &'static str) -> Arg {
        let shape: Vec<usize> = self.list(shape).into_iter().map(|size| size as usize).collect();
        let bound = kind.strip_prefix("index<").map(|bound| self.integer(bound.trim_end_matches('>')) as usize);
        let dtype = match kind {
            "" | "positive" | "constant" => DType::Float32,
            "f16" => DType::Float16,
            "bf16" => DType::BFloat16,
            "u8" => DType::UInt8,
            "bool" => DType::Bool,
            _ => DType::Int64,
        };
        let data = self.random.data(&shape, dtype, |random| match kind {
            _ if self.wild && dtype.is_float() => random.wild(),
            "" => random.between(-3.0, 3.0),
            "positive" | "constant" => random.between(0.25, 3.0),
            "f16" | "bf16" => random.below(129) as f32 / 16.0 - 4.0,
            "int" => random.below(13) as f32 - 6.0,
            "u8" => random.below(256) as f32,
            "bool" => random.below(2) as f32,
            _ => random.below(bound.expect("a known kind of tensor")) as f32,
        });
        Arg::Tensor { data, differentiable: dtype.is_float() && kind != "constant" }
    }
}
