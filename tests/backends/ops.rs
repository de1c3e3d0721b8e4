//! Every op, through the samples in its definition, at random sizes and strides.

use proptest::prelude::any;
use proptest::test_runner::TestRunner;
use talario::{DType, Device, Ints, Result, Tensor};
use talario_autograd::registry::{Op, Output, Returns, Value, ops};

use crate::support::data::Random;
use crate::support::devices::{cpu, exact_variants, variants};
use crate::support::reference::Call;
use crate::support::samples::{Arg, arguments};
use crate::support::{Snapshot, assert_agree, config};

fn for_each_sample(cases: u32, wild: bool, check: impl Fn(&Op, &[Arg], &str)) {
    for (index, (op, sample)) in ops().flat_map(|op| op.samples.iter().map(move |sample| (op, *sample))).enumerate() {
        let outcome = TestRunner::new(proptest::test_runner::Config { max_shrink_iters: 0, ..config(cases) }).run(
            &any::<u64>(),
            |seed| {
                let args = arguments(op, sample, &mut Random::new(seed ^ index as u64), wild);
                check(op, &args, &format!("{}::{}({sample})", op.class, op.name));
                Ok(())
            },
        );
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    }
}

/// The weights that turn a result into one number to differentiate.
fn seed_for(shape: &[usize]) -> crate::support::data::Data {
    Random::new(3).floats(shape)
}

/// The positions of the arguments whose gradients are checked.
fn differentiated<'a>(op: &Op, args: &'a [Arg]) -> impl Iterator<Item = usize> + use<'a> {
    let floating =
        op.returns != Returns::Nothing || matches!(&args[0], Arg::Tensor { data, .. } if data.dtype.is_float());
    let wanted = op.differentiable && floating;
    (0..args.len())
        .filter(move |&position| wanted && matches!(args[position], Arg::Tensor { differentiable: true, .. }))
}

/// Returns the result, then a gradient for each differentiated argument, then any other argument that was written to.
fn run(op: &Op, args: &[Arg], device: &Device) -> Result<Vec<Tensor>> {
    let tensor = |arg: &Arg| match arg {
        Arg::Tensor { data, differentiable: true } if op.differentiable || op.returns != Returns::Nothing => {
            data.leaf_on(device).map(Some)
        }
        Arg::Tensor { data, .. } => data.on(device).map(Some),
        _ => Ok(None),
    };
    let leaves = args.iter().map(tensor).collect::<Result<Vec<_>>>()?;
    let mut inputs = leaves.clone();
    if let (Returns::Nothing, Arg::Tensor { data, .. }) = (op.returns, &args[0]) {
        // A leaf cannot be written to, so the op gets a copy that has the same strides.
        let copy = data.on(device)?;
        copy.copy_(leaves[0].as_ref().unwrap())?;
        inputs[0] = Some(copy);
    }
    let values = args.iter().zip(&inputs).map(|(arg, input)| match arg {
        Arg::Tensor { .. } => Value::Tensor(input.as_ref().unwrap()),
        Arg::Ints(items) => Value::Ints(Ints::from(&items[..])),
        Arg::Device => Value::Device(device),
        Arg::Plain(value) => *value,
    });
    let result = match (op.call)(&values.collect::<Vec<_>>())? {
        Output::Tensor(result) => result,
        Output::Bool(holds) => Tensor::full((), holds, device)?,
        Output::Nothing => inputs[0].clone().unwrap(),
    };

    let leaves: Vec<Tensor> = differentiated(op, args).map(|position| leaves[position].clone().unwrap()).collect();
    assert_eq!(
        result.requires_grad(),
        !leaves.is_empty(),
        "{} must have a gradient, or be declared not differentiable",
        op.name
    );
    if result.requires_grad() {
        result.backward_with(Some(&seed_for(&result.shape()).on(device)?), false)?;
    }
    let gradients =
        leaves.iter().map(|leaf| leaf.grad().unwrap_or_else(|| panic!("{} gave an input no gradient", op.name)));
    let state = inputs.into_iter().skip(1).flatten().filter(|_| op.returns == Returns::Nothing);
    Ok(std::iter::once(result).chain(gradients).chain(state).collect())
}

#[test]
fn values_and_gradients_have_the_same_bits_everywhere() {
    for_each_sample(2, false, |op, args, context| {
        drop(assert_agree(&variants(), context, |device| run(op, args, device)))
    });
}

#[test]
fn so_do_those_of_infinities_nans_and_subnormals() {
    for_each_sample(2, true, |op, args, context| {
        drop(assert_agree(&exact_variants(), context, |device| run(op, args, device)))
    });
}

#[test]
fn values_match_a_float64_reference() {
    for_each_sample(6, false, |op, args, context| {
        let Some(expected) = Call { op, args, nudge: None }.evaluate() else { return };
        let result = Snapshot::of(&run(op, args, &cpu()).unwrap()[0]);
        let stored = |&value: &f64| match result.dtype {
            DType::Bool => f64::from(value != 0.0),
            DType::UInt8 => value.trunc().rem_euclid(256.0),
            DType::Int64 => value.trunc(),
            _ => value,
        };
        assert_eq!(*result.shape, expected.shape, "{context}");
        result.assert_close(&expected.values.iter().map(stored).collect::<Vec<_>>(), context);
    });
}

#[test]
fn gradients_match_finite_differences_of_that_reference() {
    const STEP: f64 = 1e-7;
    for_each_sample(3, false, |op, args, context| {
        let results: Vec<_> = run(op, args, &cpu()).unwrap().iter().map(Snapshot::of).collect();
        let (seed, mut random) = (seed_for(&results[0].shape), Random::new(5));
        for (position, gradient) in differentiated(op, args).zip(&results[1..]) {
            let tolerance = if [gradient.dtype, results[0].dtype] == [DType::Float32; 2] { 1e-4 } else { 2e-2 };
            // A random direction takes in every element at once, and single elements keep one wrong value from hiding.
            let len = gradient.values.len();
            for only in [None, Some(0), Some(len / 2), Some(len.saturating_sub(1))] {
                let direction: Vec<f64> = (0..len)
                    .map(|at| only.map_or(random.between(-1.0, 1.0).into(), |only| f64::from(at == only)))
                    .collect();
                let [above, below] = [STEP, -STEP].map(|step| {
                    let nudge: Vec<f64> = direction.iter().map(|along| along * step).collect();
                    Call { op, args, nudge: Some((position, &nudge)) }.evaluate().unwrap().values
                });
                let moved = above.iter().zip(&below).zip(&seed.values);
                let expected: f64 =
                    moved.map(|((above, below), &weight)| (above - below) / (2.0 * STEP) * f64::from(weight)).sum();
                let terms = || gradient.values.iter().zip(&direction).map(|(slope, along)| slope * along);
                let (got, scale) = (
                    terms().sum::<f64>(),
                    terms().chain(gradient.values.iter().copied()).fold(0.1, |scale, term| term.abs().max(scale)),
                );
                let slack = tolerance * scale * if only.is_none() { (len as f64).sqrt() } else { 1.0 };
                assert!(
                    (got - expected).abs() <= slack,
                    "{context}: argument {position} has slope {got} along {only:?}, not {expected}"
                );
            }
        }
    });
}
