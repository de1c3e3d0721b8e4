//! Preparing numeric features.

use talario_autograd::{Tensor, Tensors};
use talario_core::{Result, Scalar, Shape, ensure};

use super::{samples, uploaded};
use crate::ops::arguments::{choice, like_input, number};
use crate::ops::indexing::gathered;
use crate::ops::normalization::over_nonzero;
use crate::ops::parts::padded;
use crate::ops::shapes::reshaped;
use crate::ops::{MANY, Operator};
use crate::{Call, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("ArrayFeatureExtractor", 2..=2, |_| single(extract)),
    ("Binarizer", 1..=1, |node| {
        let threshold = number(node, "threshold", 0.0)?;
        single(move |call| Value::new(call.float(0)?.gt(threshold)?, call.ty(0)?))
    }),
    ("FeatureVectorizer", 1..=MANY, feature_vectorizer),
    ("Imputer", 1..=1, imputer),
    ("Normalizer", 1..=1, normalizer),
    ("Scaler", 1..=1, |node| {
        let offsets = node.floats("offset")?.unwrap_or(&[0.0]).to_vec();
        let scales = node.floats("scale")?.unwrap_or(&[1.0]).to_vec();
        single(move |call| {
            let input = call.float(0)?;
            let each = |name, numbers: &[f32]| uploaded(call, name, numbers)?.expand_as(&input);
            Ok(input.sub(&each("offsets", &offsets)?)?.mul(&each("scales", &scales)?)?.into())
        })
    }),
];

fn extract(call: &Call<'_>) -> Result<Value> {
    let (own, count) = (call.shape(0)?, call.shape(1)?.numel());
    let rows = if own.len() == 1 { Shape::new(&[1, own[0]])? } else { own };
    let (data, places) =
        (reshaped(call, call.input(0)?, rows)?, reshaped(call, call.input(1)?, Shape::new(&[count])?)?);
    gathered(call, &data, -1, &places)
}

fn feature_vectorizer(node: &Node<'_>) -> Result<Lowering> {
    let widths = node.ints("inputdimensions")?.unwrap_or_default().to_vec();
    let fits = widths.len() == node.input_count() && widths.iter().all(|&width| width >= 0);
    ensure!(fits, File, "the inputdimensions {widths:?}");
    single(move |call| {
        let part = |(at, width): (usize, &i64)| {
            let own = call.float(at)?;
            let rows = if own.dim() == 1 { own.unsqueeze(0)? } else { own.flatten_with(1, -1)? };
            padded(&rows, &[[0, width - rows.size(1)? as i64]], 0.into())
        };
        Ok(Tensor::cat_with(&widths.iter().enumerate().map(part).collect::<Result<Tensors>>()?, 1)?.into())
    })
}

fn imputer(node: &Node<'_>) -> Result<Lowering> {
    let floats = node.floats("imputed_value_floats")?.unwrap_or_default().to_vec();
    let ints = node.ints("imputed_value_int64s")?.unwrap_or_default().to_vec();
    let (float, int) = (number(node, "replaced_value_float", 0.0)?, node.int("replaced_value_int64")?.unwrap_or(0));
    single(move |call| {
        let input = call.tensor(0)?;
        let (replaced, imputed): (Scalar, _) = match input.dtype().is_float() {
            true => (float.into(), uploaded(call, "floats", &floats)?),
            false => (int.into(), uploaded(call, "ints", &ints)?),
        };
        let is_missing = if replaced.to_f64().is_nan() { input.isnan()? } else { input.eq(replaced)? };
        like_input(call, imputed.expand_as(&input)?.r#where(&is_missing, &input)?)
    })
}

fn normalizer(node: &Node<'_>) -> Result<Lowering> {
    let power = choice(node, "norm", &[("MAX", None), ("L1", Some(1.0)), ("L2", Some(2.0))])?;
    single(move |call| {
        let rows = samples(call)?;
        let norms = power.map_or_else(|| rows.amax_with(1, true), |power| rows.norm_with(power, 1, true))?;
        Ok(over_nonzero(&rows, &norms)?.reshape(call.shape(0)?)?.into())
    })
}
