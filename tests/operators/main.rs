//! ONNX's operators, against the standard's node tests and against ONNX Runtime's recorded results.
//!
//! `TALARIO_TEST_DEVICE=vulkan` also requires the CPU's bits of that device. `TALARIO_TEST_OP=text` picks the cases
//! whose names have that text.

mod cases;
mod comparison;
mod fuzzing;
mod gradients;

use std::io::Write;
use std::path::{Path, PathBuf};

use talario::{Device, Result};
use talario_onnx::{Model, Source, Value};

use self::cases::Case;
use self::comparison::{Snapshot, Tolerance};

/// So many of the node tests of the version that xtask installs must pass.
const LEAST_PASSED: usize = 1490;

enum Outcome {
    Passed,
    /// At load, with the names of what is not supported.
    Refused(Vec<String>),
    Failed(String),
}

/// The outputs, with small inputs either on the host or on the device, since they are lowered differently.
fn run(case: &Case, model: &Model, keeps_on_host: bool) -> Result<Vec<Snapshot>> {
    talario::manual_seed(7);
    let inputs = case.inputs(&model.session.program, &model.device)?;
    let placed = |input: &Value| match input {
        Value::Host(_) if !keeps_on_host => Value::new(input.tensor(&model.device)?, input.ty()?),
        _ => Ok(input.clone()),
    };
    let outputs = model.run_values(&inputs.iter().map(placed).collect::<Result<Vec<_>>>()?)?;
    outputs.iter().map(|output| Snapshot::of(output, &model.device)).collect()
}

fn check(case: &Case, tolerance: Tolerance, other: Option<&Device>) -> Result<Outcome> {
    let (path, cpu) = (case.model_file(), talario::device("cpu")?);
    let program = Source::open(&path, &mut ())?.program;
    if !program.unsupported.is_empty() {
        return Ok(Outcome::Refused(program.unsupported.clone()));
    }
    let expected = case.outputs(&program, &cpu)?;
    let expected: Vec<_> = expected.iter().map(|output| Snapshot::of(output, &cpu)).collect::<Result<_>>()?;
    let (model, twin) = (Model::load(&path, &cpu)?, other.map(|device| Model::load(&path, device)).transpose()?);
    for keeps_on_host in [true, false] {
        let outputs = run(case, &model, keeps_on_host)?;
        if let Some(difference) = Snapshot::difference(&outputs, &expected, tolerance) {
            return Ok(Outcome::Failed(difference));
        }
        let Some(twin) = &twin else { continue };
        let tolerance = if twin.device.info().exact { Tolerance::SameBits } else { Tolerance::OfLargest };
        if let Some(difference) = Snapshot::difference(&run(case, twin, keeps_on_host)?, &outputs, tolerance) {
            return Ok(Outcome::Failed(format!("on {}, {difference} as on the CPU", twin.device)));
        }
    }
    Ok(Outcome::Passed)
}

/// Requires that no case fails. Returns how many passed, and a line for each that is refused.
fn check_all(cases: &[Case], tolerance: fn(&Case) -> Tolerance) -> (usize, Vec<String>) {
    let other = std::env::var("TALARIO_TEST_DEVICE").ok().map(|name| talario::device(&name).unwrap());
    let (mut passed, mut refused, mut failed) = (0, Vec::new(), Vec::new());
    for case in cases {
        match check(case, tolerance(case), other.as_ref()).unwrap_or_else(|error| Outcome::Failed(error.to_string())) {
            Outcome::Passed => passed += 1,
            Outcome::Refused(names) => refused.push(format!("{}: {}", case.name, names.join("; "))),
            Outcome::Failed(cause) => failed.push(format!("{}: {cause}", case.name)),
        }
    }
    refused.iter().for_each(|line| println!("refused {line}"));
    note(&format!("{passed} cases passed, {} were refused and {} failed", refused.len(), failed.len()));
    assert!(failed.is_empty(), "{}", failed.join("\n"));
    (passed, refused)
}

/// Written directly, since the test harness hides what `eprintln!` prints.
fn note(line: &str) {
    std::io::stderr().write_all(format!("\nnote: {line}\n").as_bytes()).unwrap();
}

/// The standard's, which xtask installs.
fn node_tests() -> Vec<Case> {
    let folder = std::env::var_os("TALARIO_TEST_ONNX_NODES");
    picked(folder.map(|folder| Case::in_folder(Path::new(&folder))).unwrap_or_default())
}

/// ONNX Runtime's.
fn recorded_cases() -> Vec<Case> {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("php/tests/fixtures/onnx-operators.pb.gz");
    picked(Case::in_bundle(&std::env::var_os("TALARIO_TEST_ONNX_CASES").map_or_else(own, PathBuf::from)))
}

fn picked(mut cases: Vec<Case>) -> Vec<Case> {
    let text = std::env::var("TALARIO_TEST_OP").unwrap_or_default();
    cases.retain(|case| case.name.contains(&text));
    cases
}

#[test]
fn each_node_test_of_the_standard_passes_or_is_refused_at_load() {
    if std::env::var_os("TALARIO_TEST_ONNX_NODES").is_none() {
        return note("TALARIO_TEST_ONNX_NODES is not set, so ONNX's node tests are SKIPPED");
    }
    // Where the inverse transform is exactly 0, these files have a rounding error of 2e-7.
    let tolerance = |case: &Case| match &*case.name {
        "test_dft_inverse" | "test_dft_inverse_opset19" => Tolerance::OfEach { absolute: 1e-6 },
        _ => Tolerance::OfEach { absolute: 1e-7 },
    };
    let (passed, _) = check_all(&node_tests(), tolerance);
    assert!(passed >= LEAST_PASSED || std::env::var_os("TALARIO_TEST_OP").is_some(), "only {passed} passed");
}

#[test]
fn older_opsets_other_shapes_and_scikit_learn_match_onnx_runtime() {
    let (_, refused) = check_all(&recorded_cases(), |_| Tolerance::OfLargest);
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}
