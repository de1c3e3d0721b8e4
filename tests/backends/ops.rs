//! Every op, through the samples in its definition, at random sizes and strides.

use proptest::prelude::any;
use proptest::test_runner::TestRunner;
use talario::{DType, Device, Result, Tensor};
use talario_autograd::registry::{Op, Returns, ops};

use crate::support::data::Random;
use crate::support::devices::{cpu, exact_variants, variants};
use crate::support::reference::Call;
use crate::support::samples::{Arg, Sampled, arguments};
use crate::support::{Snapshot, assert_agree, config};

pub fn for_each_sample(cases: u32, wild: bool, check: impl Fn(&Op, &[Arg], &str)) {
    let only = std::env::var("TALARIO_TEST_OP").ok();
    let samples = ops().flat_map(|op| op.samples.iter().map(move |sample| (op, *sample))).enumerate();
    let mut failures = Vec::new();
    for (index, (op, sample)) in samples.filter(|(_, (op, _))| only.as_ref().is_none_or(|name| name == op.name)) {
        let mut runner = TestRunner::new(proptest::test_runner::Config { max_shrink_iters: 0, ..config(cases) });
        let outcome = runner.run(&any::<u64>(), |seed| {
            let args = arguments(op, sample, &mut Random::new(seed ^ index as u64), wild);
            check(op, &args, &format!("{}::{}({sample})", op.class, op.name));
            Ok(())
        });
        failures.extend(outcome.err().map(|failure| format!("{}: {failure}", op.name)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The weights that turn a result into one number to differentiate.
pub fn seed_for(shape: &[usize]) -> crate::support::data::Data {
    Random::new(3).floats(shape)
}

/// The tensors whose gradients are checked, as an argument's position and their own in it.
pub fn differentiated(op: &Op, args: &[Arg], results: &[Tensor]) -> Vec<(usize, usize)> {
    let wanted = op.differentiable && results.iter().any(|result| result.dtype().is_float());
    let tensors = args
        .iter()
        .enumerate()
        .flat_map(|(at, arg)| arg.tensors().iter().enumerate().map(move |(item, own)| ((at, item), own)));
    tensors.filter(|(_, own)| wanted && own.differentiable).map(|(place, _)| place).collect()
}

struct Run {
    results: Vec<Tensor>,
    gradients: Vec<((usize, usize), Tensor)>,
    /// The arguments, which an op may have written to.
    inputs: Vec<Tensor>,
}

impl Run {
    fn all(self) -> Vec<Tensor> {
        self.results
            .into_iter()
            .chain(self.gradients.into_iter().map(|(_, gradient)| gradient))
            .chain(self.inputs)
            .collect()
    }
}

fn run(op: &Op, args: &[Arg], device: &Device) -> Result<Run> {
    let tracked = op.differentiable || op.returns != Returns::Nothing;
    let leaf =
        |own: &Sampled| if own.differentiable && tracked { own.data.leaf_on(device) } else { own.data.on(device) };
    let leaves: Vec<_> = args.iter().map(|arg| arg.map(|own| leaf(own).unwrap())).collect();
    let mut inputs = leaves.clone();
    if op.returns == Returns::Nothing {
        // A leaf cannot be written to, so the op gets a copy that has the same strides.
        inputs[0] = args[0].map(|own| own.data.on(device).unwrap());
        inputs[0].tensors()[0].copy_(&leaves[0].tensors()[0])?;
    }
    let results = op.run(&inputs, device)?;

    let places = differentiated(op, args, &results);
    let floats = || results.iter().filter(|result| result.dtype().is_float());
    let written_over = op.returns == Returns::Nothing && !op.differentiable;
    assert!(
        written_over || floats().all(|result| result.requires_grad() != places.is_empty()),
        "{} must have a gradient, or be declared not differentiable",
        op.name
    );
    for result in floats().filter(|_| !places.is_empty()) {
        result.backward_with(Some(&seed_for(&result.shape()).on(device)?), true)?;
    }
    let gradient = |(at, item): (usize, usize)| {
        (
            (at, item),
            leaves[at].tensors()[item].grad().unwrap_or_else(|| panic!("{} gave an input no gradient", op.name)),
        )
    };
    let gradients = places.into_iter().map(gradient).collect();
    Ok(Run { results, gradients, inputs: inputs.iter().flat_map(|input| input.tensors().to_vec()).collect() })
}

#[test]
fn values_and_gradients_have_the_same_bits_everywhere() {
    for_each_sample(2, false, |op, args, context| {
        // One ULP in a weight changes every draw, so no tolerance holds. `random.rs` checks the frequencies everywhere.
        let devices = if op.name == "multinomial" { exact_variants() } else { variants() };
        drop(assert_agree(&devices, context, |device| run(op, args, device).map(Run::all)))
    });
}

#[test]
fn so_do_those_of_infinities_nans_and_subnormals() {
    for_each_sample(2, true, |op, args, context| {
        drop(assert_agree(&exact_variants(), context, |device| run(op, args, device).map(Run::all)))
    });
}

#[test]
fn values_match_a_float64_reference() {
    for_each_sample(6, false, |op, args, context| {
        let Some(expected) = Call { op, args, nudges: &[] }.evaluate() else { return };
        let results = run(op, args, &cpu()).unwrap().results;
        assert_eq!(results.len(), expected.len(), "{context}");
        for (result, expected) in results.iter().map(Snapshot::of).zip(expected) {
            let stored = |&value: &f64| match result.dtype {
                DType::Bool => f64::from(value != 0.0),
                DType::UInt8 => value.trunc().rem_euclid(256.0),
                DType::Int64 => value.trunc(),
                _ => value,
            };
            assert_eq!(*result.shape, expected.shape, "{context}");
            result.assert_close(&expected.values.iter().map(stored).collect::<Vec<_>>(), context);
        }
    });
}

#[test]
fn gradients_match_finite_differences_of_that_reference() {
    const STEP: f64 = 1e-7;
    for_each_sample(3, false, |op, args, context| {
        let (Run { results, gradients, .. }, mut random) = (run(op, args, &cpu()).unwrap(), Random::new(5));
        let seeds: Vec<_> =
            results.iter().map(|result| result.dtype().is_float().then(|| seed_for(&result.shape()))).collect();
        for (place, gradient) in gradients {
            let gradient = Snapshot::of(&gradient);
            let tolerance = if [gradient.dtype, results[0].dtype()] == [DType::Float32; 2] { 1e-4 } else { 2e-2 };
            // A random direction takes in every element at once, and single elements keep one wrong value from hiding.
            let len = gradient.values.len();
            for only in [None, Some(0), Some(len / 2), Some(len.saturating_sub(1))].into_iter().filter(|_| len > 0) {
                let direction: Vec<f64> = (0..len)
                    .map(|at| only.map_or(random.between(-1.0, 1.0).into(), |only| f64::from(at == only)))
                    .collect();
                let [Some(above), Some(below)] = [STEP, -STEP].map(|step| {
                    let nudge: Vec<f64> = direction.iter().map(|along| along * step).collect();
                    Call { op, args, nudges: &[(place, nudge)] }.evaluate()
                }) else {
                    return;
                };
                let mut expected = 0.0;
                for ((above, below), seed) in above.iter().zip(&below).zip(&seeds) {
                    let moved = above.values.iter().zip(&below.values).zip(seed.iter().flat_map(|seed| &seed.values));
                    expected += moved
                        .map(|((above, below), &weight)| (above - below) / (2.0 * STEP) * f64::from(weight))
                        .sum::<f64>();
                }
                let terms = || gradient.values.iter().zip(&direction).map(|(slope, along)| slope * along);
                let scale =
                    terms().chain(gradient.values.iter().copied()).fold(0.1, |scale, term| term.abs().max(scale));
                let (got, slack) =
                    (terms().sum::<f64>(), tolerance * scale * if only.is_none() { (len as f64).sqrt() } else { 1.0 });
                assert!(
                    (got - expected).abs() <= slack,
                    "{context}: argument {place:?} has slope {got} along {only:?}, not {expected}"
                );
            }
        }
    });
}
