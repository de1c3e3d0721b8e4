//! The domain `ai.onnx.ml`, which scikit-learn, XGBoost and LightGBM export to.

mod categories;
mod features;
mod forest;
mod linear;
mod scores;
mod trees;

use talario_autograd::Tensor;
use talario_core::{Element, Result, bail};

use super::Operator;
use crate::Call;

pub const FAMILIES: &[&[Operator]] =
    &[categories::OPERATORS, features::OPERATORS, linear::OPERATORS, scores::OPERATORS, trees::OPERATORS];

/// The first input as a float32 matrix with a row for each sample. A list is one sample.
fn samples(call: &Call<'_>) -> Result<Tensor> {
    match *call.shape(0)? {
        [_] => call.float(0)?.unsqueeze(0),
        [_, _] => call.float(0),
        ref other => bail!(Shape, "the samples must have shape [rows, features], not {other:?}"),
    }
}

/// An attribute's numbers as a list on the device, where it is kept under its name.
fn uploaded<T: Element>(call: &Call<'_>, name: &'static str, numbers: &[T]) -> Result<Tensor> {
    call.once(name, &[], || Tensor::from_slice(numbers, [numbers.len()], call.device()))
}
