//! The Rust layers and optimizers, against the runs that `php/tests/fixtures` records from PyTorch.

mod layers;
mod modules;
mod optimizers;

use serde_json::Value;
use talario::{Device, Result, Tensor};

const STEPS: usize = 20;

fn cpu() -> Device {
    talario::device("cpu").unwrap()
}

fn fixture(name: &str) -> std::fs::File {
    std::fs::File::open(format!("{}/php/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The numbers in nested lists.
fn numbers(value: &Value) -> Vec<f32> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Bool(flag) => vec![f32::from(*flag)],
        _ => vec![value.as_f64().unwrap() as f32],
    }
}

/// Nested lists as a tensor of the type that `torch.tensor` gives them.
fn tensor(value: &Value) -> Result<Tensor> {
    let nesting = || std::iter::successors(Some(value), |value| value.get(0));
    let shape: Vec<usize> = nesting().filter_map(Value::as_array).map(Vec::len).collect();
    let floats = Tensor::from_slice(&numbers(value), &shape[..], &cpu())?;
    match nesting().last() {
        Some(Value::Bool(_)) => floats.to_dtype(talario::DType::Bool),
        Some(first) if first.is_i64() => floats.to_dtype(talario::DType::Int64),
        _ => Ok(floats),
    }
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &Value, tolerance: f32, subject: impl std::fmt::Display) {
    let expected = numbers(expected);
    let close = |(actual, expected): (&f32, &f32)| (actual - expected).abs() <= tolerance * (1.0 + expected.abs());
    assert!(
        actual.len() == expected.len() && actual.iter().zip(&expected).all(close),
        "{subject}\n{actual:?}\n{expected:?}"
    );
}
