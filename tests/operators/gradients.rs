//! A lowering is made of ops whose gradients have their own tests. Here it must only keep its input on the tape.

use talario::{DType, Result};
use talario_onnx::{Model, Value};

use crate::cases::Case;

/// Operators whose floats do not vary smoothly with their first input's.
const WITHOUT_GRADIENT: &[&str] = &[
    "Binarizer",
    "BitCast",
    "DequantizeLinear",
    "EyeLike",
    "Hardmax",
    "OneHot",
    "OneHotEncoder",
    "Range",
    "TreeEnsemble",
    "TreeEnsembleClassifier",
    "TreeEnsembleRegressor",
];

/// Whether the gradient of the first output reaches the first input, if both are float32.
fn has_gradient(case: &Case) -> Result<Option<bool>> {
    let cpu = talario::device("cpu")?;
    let Ok(model) = Model::load(case.model_file(), &cpu) else { return Ok(None) };
    let program = &model.session.program;
    let is_smooth = |name: &String| !WITHOUT_GRADIENT.iter().any(|own| name.ends_with(own));
    let as_floats = |value: &Value| value.tensor(&cpu).ok().filter(|tensor| tensor.dtype() == DType::Float32);
    let mut inputs = case.inputs(program, &cpu)?;
    let Some(input) = inputs.first().and_then(as_floats).filter(|_| program.operators.keys().all(is_smooth)) else {
        return Ok(None);
    };
    inputs[0] = input.requires_grad_(true)?.clone().into();
    let Some(output) = as_floats(&model.run_values(&inputs)?[0]).filter(|output| output.numel() > 0) else {
        return Ok(None);
    };
    output.sum()?.backward()?;
    Ok(Some(input.grad().map(|gradient| gradient.to_vec::<f32>()).transpose()?.is_some()))
}

#[test]
fn gradients_flow_through_operators_on_floats() {
    let (mut checked, mut failed) = (0, Vec::new());
    for case in crate::node_tests().iter().chain(&crate::recorded_cases()) {
        match has_gradient(case) {
            Ok(None) => {}
            Ok(Some(true)) => checked += 1,
            other => failed.push(format!("{}: {other:?}", case.name)),
        }
    }
    assert!(checked > 0 && failed.is_empty(), "{}", failed.join("\n"));
}
