//! Looking up categories and labels.

use std::collections::HashMap;

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Result, Scalar, Shape, bail, ensure};

use super::uploaded;
use crate::ops::Operator;
use crate::ops::generators::positions;
use crate::ops::host::strings_of;
use crate::{Call, ElementType, Literal, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("CategoryMapper", 1..=1, category_mapper),
    ("LabelEncoder", 1..=1, label_encoder),
    ("OneHotEncoder", 1..=1, one_hot_encoder),
];

/// A list from an attribute.
pub enum Labels {
    Ints(Vec<i64>, ElementType),
    Floats(Vec<f32>),
    Strings(Vec<String>),
}

impl Labels {
    /// The one attribute among `{prefix}_strings`, `{prefix}_int64s` and their like that has items.
    pub fn find(node: &Node<'_>, prefix: &str) -> Result<Self> {
        let name = |suffix: &str| format!("{prefix}_{suffix}");
        let ints =
            |suffix| node.ints(&name(suffix)).map(|list| list.map(|own| Self::Ints(own.into(), ElementType::INT64)));
        let found = [
            ints("int64s")?,
            ints("ints")?,
            node.floats(&name("floats"))?.map(|list| Self::Floats(list.into())),
            node.strings(&name("strings"))?.map(|list| Self::Strings(list.into())),
            node.tensor(&name("tensor"))?.map(Self::of_literal).transpose()?,
        ];
        let mut lists = found.into_iter().flatten().filter(|list| list.len() > 0);
        match (lists.next(), lists.next()) {
            (Some(list), None) => Ok(list),
            (None, _) => bail!(File, "no {prefix}"),
            _ => bail!(File, "{prefix} of more than one type"),
        }
    }

    fn of_literal(literal: &Literal) -> Result<Self> {
        Ok(match literal.ty {
            ElementType::STRING => Self::Strings(literal.strings().into()),
            ElementType::FLOAT32 => Self::Floats(literal.numbers()?.iter().map(|own| own.to_f64() as f32).collect()),
            ty if ty.range().is_some() => Self::Ints(literal.numbers()?.into_iter().map(Scalar::to_i64).collect(), ty),
            ty => bail!(DType, "the type {ty}"),
        })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Ints(list, _) => list.len(),
            Self::Floats(list) => list.len(),
            Self::Strings(list) => list.len(),
        }
    }

    /// The labels at some positions, each of which is below their number.
    pub fn at(&self, call: &Call<'_>, places: &Tensor) -> Result<Value> {
        let pick = |list: Tensor| list.index_select(0, &places.flatten()?)?.reshape_as(places);
        match self {
            Self::Ints(list, ty) => Value::new(pick(uploaded(call, "ints", list)?)?, *ty),
            Self::Floats(list) => Ok(pick(uploaded(call, "floats", list)?)?.into()),
            Self::Strings(list) => {
                strings_of(places.shape(), places.to_vec::<i64>()?.iter().map(|&at| &*list[at as usize]))
            }
        }
    }

    /// The list with the default after it: `default_tensor`, or else the attribute for its type.
    fn with_default(mut self, node: &Node<'_>) -> Result<Self> {
        let (int, float, text) =
            (node.int("default_int64")?, node.float("default_float")?, node.string("default_string")?);
        match (&mut self, node.tensor("default_tensor")?.map(Self::of_literal).transpose()?) {
            (Self::Ints(list, _), None) => list.push(int.unwrap_or(-1)),
            (Self::Floats(list), None) => list.push(float.unwrap_or(-0.0)),
            (Self::Strings(list), None) => list.push(text.unwrap_or("_Unused").into()),
            (Self::Ints(list, _), Some(Self::Ints(one, _))) if one.len() == 1 => list.extend(one),
            (Self::Floats(list), Some(Self::Floats(one))) if one.len() == 1 => list.extend(one),
            (Self::Strings(list), Some(Self::Strings(one))) if one.len() == 1 => list.extend(one),
            _ => bail!(File, "a default_tensor that is not one of its values' type"),
        }
        Ok(self)
    }
}

/// The position of each of some keys. Of equal ones, the last counts.
struct Lookup {
    len: usize,
    has_floats: bool,
    numbers: HashMap<i64, i64>,
    strings: HashMap<String, i64>,
}

/// A float as a key. All NaNs are one, and so are the zeros.
fn float_key(number: f32) -> i64 {
    if number.is_nan() { -1 } else { (number + 0.0).to_bits().into() }
}

impl Lookup {
    fn new(keys: Labels) -> Self {
        let (len, has_floats) = (keys.len(), matches!(keys, Labels::Floats(_)));
        let mut lookup = Self { len, has_floats, numbers: Default::default(), strings: Default::default() };
        match keys {
            Labels::Ints(list, _) => lookup.numbers.extend(list.into_iter().zip(0..)),
            Labels::Floats(list) => lookup.numbers.extend(list.into_iter().map(float_key).zip(0..)),
            Labels::Strings(list) => lookup.strings.extend(list.into_iter().zip(0..)),
        }
        lookup
    }

    /// The position of each element of the first input, or the number of keys if it is none of them.
    fn places(&self, call: &Call<'_>) -> Result<(Vec<i64>, Shape)> {
        let (limits, input) = (Limits::current(), call.input(0)?);
        let place = |found: Option<&i64>| found.copied().unwrap_or(self.len as i64);
        let of_number = |key: i64| place(self.numbers.get(&key));
        let places = match input {
            Value::Strings(_, texts) if self.numbers.is_empty() => {
                limits.collect(texts.iter().map(|text| place(self.strings.get(text))))?
            }
            _ if self.numbers.is_empty() => return Err(input.unexpected("strings")),
            _ if self.has_floats => limits.collect(input.floats()?.into_iter().map(float_key).map(of_number))?,
            _ => limits.collect(call.tensor(0)?.to_vec()?.into_iter().map(of_number))?,
        };
        Ok((places, input.shape()?))
    }

    fn translate(&self, call: &Call<'_>, values: &Labels) -> Result<Value> {
        let (places, shape) = self.places(call)?;
        values.at(call, &Tensor::from_slice(&places, shape, call.device())?)
    }
}

/// Strings become numbers, and numbers become strings.
fn both_ways(node: &Node<'_>, texts: &[String], numbers: Vec<i64>) -> Result<Lowering> {
    ensure!(texts.len() == numbers.len(), File, "{} strings for {} numbers", texts.len(), numbers.len());
    let (texts, numbers) = (|| Labels::Strings(texts.into()), || Labels::Ints(numbers.clone(), ElementType::INT64));
    let from_texts = (Lookup::new(texts()), numbers().with_default(node)?);
    let from_numbers = (Lookup::new(numbers()), texts().with_default(node)?);
    single(move |call| {
        let (keys, values) = if call.ty(0)? == ElementType::STRING { &from_texts } else { &from_numbers };
        keys.translate(call, values)
    })
}

fn category_mapper(node: &Node<'_>) -> Result<Lowering> {
    let texts = node.strings("cats_strings")?.unwrap_or_default();
    both_ways(node, texts, node.ints("cats_int64s")?.unwrap_or_default().into())
}

fn label_encoder(node: &Node<'_>) -> Result<Lowering> {
    if node.opset() < 2 {
        let texts = node.strings("classes_strings")?.unwrap_or_default();
        return both_ways(node, texts, (0..texts.len() as i64).collect());
    }
    let (keys, values) = (Lookup::new(Labels::find(node, "keys")?), Labels::find(node, "values")?);
    ensure!(keys.len == values.len(), File, "{} keys for {} values", keys.len, values.len());
    let values = values.with_default(node)?;
    single(move |call| keys.translate(call, &values))
}

fn one_hot_encoder(node: &Node<'_>) -> Result<Lowering> {
    let (keys, allows_unknown) = (Lookup::new(Labels::find(node, "cats")?), node.flag("zeros", true)?);
    single(move |call| {
        let (places, shape) = keys.places(call)?;
        if let Some(at) = places.iter().position(|&place| !allows_unknown && place == keys.len as i64) {
            bail!(Argument, "element {at} is not one of the {} categories", keys.len);
        }
        let places = Tensor::from_slice(&places, shape, call.device())?.unsqueeze(-1)?;
        Ok(places.eq(&positions(keys.len, call.device())?)?.float()?.into())
    })
}
