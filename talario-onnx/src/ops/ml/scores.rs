//! From a model's sums to its scores and labels.

use std::f64::consts::SQRT_2;
use std::rc::Rc;

use smallvec::smallvec;
use talario_autograd::Tensor;
use talario_core::{Result, ensure};

use super::categories::Labels;
use super::samples;
use crate::ops::Operator;
use crate::ops::arguments::choice;
use crate::ops::generators::positions;
use crate::ops::normalization::over_nonzero;
use crate::{Call, Lowering, Node, Outputs, Value, single};

pub const OPERATORS: &[Operator] = &[("ZipMap", 1..=1, zip_map)];

/// The `post_transform`.
#[derive(Clone, Copy, PartialEq)]
pub enum Transform {
    None,
    Softmax,
    Logistic,
    /// A softmax that leaves zeros out.
    SoftmaxZero,
    Probit,
}

impl Transform {
    /// In the order of their numbers.
    pub const ALL: [(&str, Self); 5] = [
        ("NONE", Self::None),
        ("SOFTMAX", Self::Softmax),
        ("LOGISTIC", Self::Logistic),
        ("SOFTMAX_ZERO", Self::SoftmaxZero),
        ("PROBIT", Self::Probit),
    ];

    pub fn new(node: &Node<'_>) -> Result<Self> {
        choice(node, "post_transform", &Self::ALL)
    }

    pub fn apply(self, sums: Tensor) -> Result<Value> {
        let scores = match self {
            Self::None => sums,
            Self::Softmax => sums.softmax(1)?,
            Self::Logistic => sums.sigmoid()?,
            Self::SoftmaxZero => {
                let kept = sums.softmax(1)?.r#where(&sums.abs()?.gt(1e-7)?, 0.0)?;
                over_nonzero(&kept, &kept.sum_with(1, true, None)?)?
            }
            Self::Probit => sums.mul(2.0)?.sub(1.0)?.erfinv()?.mul(SQRT_2)?,
        };
        Ok(scores.into())
    }
}

/// Both columns for two classes, from the second's probability or else its margin.
pub fn two_classes(second: Tensor, is_probability: bool) -> Result<Tensor> {
    let first = if is_probability { second.neg()?.add(1.0)? } else { second.neg()? };
    Tensor::cat_with(&[first, second], 1)
}

/// A classifier's labels and scores, from a column of sums for each class.
pub fn classified(call: &Call<'_>, sums: Tensor, labels: &Labels, transform: Transform) -> Result<Outputs> {
    Ok(smallvec![labels.at(call, &sums.argmax_with(1, false)?)?, transform.apply(sums)?])
}

fn zip_map(node: &Node<'_>) -> Result<Lowering> {
    let labels = Labels::find(node, "classlabels")?;
    single(move |call| {
        let (scores, count) = (samples(call)?, labels.len());
        ensure!(scores.size(1)? == count, Shape, "there are {count} labels for scores of shape {}", scores.shape());
        Ok(Value::Maps(Rc::new((labels.at(call, &positions(count, call.device())?)?, scores))))
    })
}
