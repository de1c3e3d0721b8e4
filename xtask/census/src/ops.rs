//! What each op takes and launches, found by trying its samples with every dtype.

use std::fmt::Write;

use anyhow::{Result, ensure};
use talario_autograd::Tensor;
use talario_autograd::autograd::backward;
use talario_autograd::registry::samples::{Arg, Holds};
use talario_autograd::registry::{Op, Returns, Value, ops};
use talario_core::{DType, Device};

use crate::dry_run::{Families, families_of};
use crate::shaders::Shaders;

pub fn tables(shaders: &Shaders) -> Result<String> {
    let mut text = String::new();
    for (class, title) in [("Tensor", "Tensor"), ("Functional", "Functional"), ("Update", "The optimizers' rules")] {
        let mut own: Vec<&Op> = ops().filter(|op| op.class == class).collect();
        own.sort_by_key(|op| op.name);
        write!(
            text,
            "\n## {title}\n\n| op | gradient | second derivative | dtypes | backends | kernels |\n|---|---|---|---|---|---|\n"
        )?;
        let is_listed = |name: &str| own.iter().any(|op| op.name == name);
        for op in own.iter().filter(|op| !op.name.strip_suffix('_').is_some_and(is_listed)) {
            let (dtypes, families) = survey(op);
            ensure!(!dtypes.is_empty(), "no sample of {} runs", op.name);
            let in_place = format!("{}_", op.name);
            writeln!(
                text,
                "| `{}`{} | {} | {} | {} | {} | {} |",
                op.name,
                if is_listed(&in_place) { format!(" `{in_place}`") } else { String::new() },
                if op.differentiable { "yes" } else { "no" },
                if has_second_derivative(op) { "yes" } else { "no" },
                describe(&dtypes),
                if families.iter().all(|&family| shaders.contains_key(family)) { "CPU, Vulkan" } else { "CPU" },
                families.into_iter().collect::<Vec<_>>().join(", "),
            )?;
        }
    }
    Ok(text)
}

fn survey(op: &Op) -> (Vec<DType>, Families) {
    let (mut dtypes, mut families) = (Vec::new(), Families::new());
    for &dtype in DType::ALL {
        let runs: Vec<_> = op
            .samples
            .iter()
            .filter_map(|sample| families_of(|device| run(op, sample, dtype, device, false)))
            .collect();
        dtypes.extend((!runs.is_empty()).then_some(dtype));
        families.extend(runs.into_iter().flatten());
    }
    (dtypes, families)
}

/// Whether a gradient of each float32 sample can be differentiated. The tests check the values.
fn has_second_derivative(op: &Op) -> bool {
    let runs = |sample, is_twice| families_of(|device| run(op, sample, DType::Float32, device, is_twice)).is_some();
    op.differentiable && op.samples.iter().all(|sample| runs(sample, true) || !runs(sample, false))
}

/// Runs a sample and its gradient, and perhaps the gradient of that, with `dtype` in place of that of the main input.
fn run(op: &Op, sample: &'static str, dtype: DType, device: &Device, is_twice: bool) -> talario_core::Result<()> {
    let args = op.read_sample(sample, || 3);
    let kinds = || args.iter().flat_map(Arg::tensors).map(|&(holds, _)| holds);
    let is_index = |holds: Holds| matches!(holds, Holds::IndicesBelow(_));
    let main = kinds().find(|&holds| !is_index(holds)).or(kinds().next());
    let is_main =
        |holds: Holds| main.is_some_and(|main| main.dtype() == holds.dtype() && is_index(main) == is_index(holds));

    let tensor = |(holds, shape): &(Holds, Vec<usize>)| {
        let own = if is_main(*holds) { dtype } else { holds.dtype() };
        let tracked = own.is_float() && *holds != Holds::Constant && op.returns != Returns::Nothing;
        // Uploading bytes launches no kernel, so only the op's own are recorded.
        let bytes = vec![0; shape.iter().product::<usize>() * own.size()];
        let tensor = Tensor::from_bytes(&bytes, &shape[..], own, device).expect("a small tensor");
        tensor.requires_grad_(tracked).expect("a float leaf").clone()
    };
    let inputs: Vec<_> = (args.iter().zip(op.parameters))
        .map(|(arg, parameter)| {
            if main.is_none() && parameter.name == "dtype" { Arg::Plain(Value::DType(dtype)) } else { arg.map(tensor) }
        })
        .collect();
    for result in op.run(&inputs, device)?.into_iter().filter(Tensor::requires_grad) {
        backward(std::slice::from_ref(&result), &[Some(&result)], Some(true), is_twice)?;
    }
    let gradients: Vec<_> = inputs.iter().flat_map(Arg::tensors).filter_map(Tensor::grad).collect();
    gradients.iter().filter(|own| own.requires_grad()).try_for_each(|own| own.backward_with(Some(own), true))
}

fn describe(dtypes: &[DType]) -> String {
    let floats = DType::ALL.iter().all(|dtype| !dtype.is_float() || dtypes.contains(dtype));
    let others = dtypes.iter().filter(|dtype| !(floats && dtype.is_float())).map(|dtype| dtype.name());
    if dtypes == DType::ALL {
        "all".into()
    } else {
        floats.then_some("floats").into_iter().chain(others).collect::<Vec<_>>().join(", ")
    }
}
