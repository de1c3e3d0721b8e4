//! Derivatives of gradients: of every op through its samples, and of the tape's own machinery.

use talario::autograd::{backward, grad, grad_with};
use talario::nn::Functional as F;
use talario::{BlockFormat, DType, Device, Error, QuantizedMatrix, Result, Tensor};
use talario_autograd::registry::{Op, Returns};
use talario_core::arena::live_values;

use crate::ops::{differentiated, for_each_sample, seed_for};
use crate::support::data::Random;
use crate::support::devices::{cpu, variants};
use crate::support::reference::{Call, Place};
use crate::support::samples::{Arg, Sampled};
use crate::support::{Snapshot, assert_agree, leaf, values};

const STEPS: [f64; 4] = [1e-4, 3e-5, 1e-5, 3e-6];

type Leaves = Vec<(Place, Tensor)>;

/// The gradients of `output`, which can be differentiated again.
fn slopes(output: &Tensor, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    Ok(grad_with(std::slice::from_ref(output), inputs, &[], None, true, false)?.into_iter().flatten().collect())
}

fn weighted_sum(terms: impl Iterator<Item = (Tensor, Tensor)>) -> Result<Tensor> {
    Tensor::stack(&terms.map(|(term, weights)| term.float()?.mul(&weights)?.sum()).collect::<Result<Vec<_>>>()?)?.sum()
}

/// Runs an op. The loss is a weighted sum of `y + y² / 2`, so that the gradients that reach the op vary too.
fn loss_of(op: &Op, args: &[Arg], device: &Device) -> Result<Option<(Tensor, Leaves)>> {
    let leaf = |own: &Sampled| if own.differentiable { own.data.leaf_on(device) } else { own.data.on(device) };
    let leaves: Vec<_> = args.iter().map(|arg| arg.map(|own| leaf(own).unwrap())).collect();
    let mut inputs = leaves.clone();
    if op.returns == Returns::Nothing {
        inputs[0] = leaves[0].map(|leaf| leaf.copy().unwrap());
    }
    let results = op.run(&inputs, device)?;
    let places = differentiated(op, args, &results);
    if places.is_empty() {
        return Ok(None);
    }
    let term = |y: &Tensor| Ok((y.float()?.addcmul_with(y, y, 0.5)?, seed_for(&y.shape()).on(device)?));
    let terms: Vec<_> = results.iter().filter(|y| y.dtype().is_float()).map(term).collect::<Result<_>>()?;
    let leaves = places.into_iter().map(|(at, item)| ((at, item), leaves[at].tensors()[item].clone()));
    Ok(Some((weighted_sum(terms.into_iter())?, leaves.collect())))
}

/// The same loss from the float64 reference, if there is one, with the arguments moved.
fn reference_loss(op: &Op, args: &[Arg], is_float: &[bool], nudges: &[(Place, Vec<f64>)]) -> Option<f64> {
    let results = Call { op, args, nudges }.evaluate()?;
    let floats = results.iter().zip(is_float).filter(|(_, is_float)| **is_float);
    let total =
        |y: &[f64], weights: &[f32]| y.iter().zip(weights).map(|(y, &w)| (y + y * y / 2.0) * f64::from(w)).sum::<f64>();
    Some(floats.map(|(y, _)| total(&y.values, &seed_for(&y.shape).values)).sum())
}

#[test]
fn second_derivatives_match_finite_differences_of_the_reference() {
    for_each_sample(1, false, |op, args, context| {
        let (device, mut random) = (cpu(), Random::new(5));
        let Some((loss, leaves)) = op.differentiable.then(|| loss_of(op, args, &device).unwrap()).flatten() else {
            return;
        };
        let (places, leaves): (Vec<_>, Vec<_>) = leaves.into_iter().unzip();
        let mut direction = || -> Vec<_> { leaves.iter().map(|leaf| random.floats(&leaf.shape())).collect() };
        let (u, v) = (direction(), direction());

        // The Hessian times `u`.
        let first = slopes(&loss, &leaves).unwrap();
        let along_u = weighted_sum(first.into_iter().zip(u.iter().map(|u| u.on(&device).unwrap()))).unwrap();
        if op.name == "standardGamma" {
            let refusal = along_u.backward().unwrap_err().to_string();
            return assert!(refusal.contains("standardGamma") && refusal.contains("no second derivative"), "{refusal}");
        }
        let second = match along_u.requires_grad() {
            true => grad_with(&[along_u], &leaves, &[], None, false, true).unwrap(),
            false => vec![None; leaves.len()],
        };

        let plain: Vec<_> = args.iter().map(|arg| arg.map(|own| own.data.on(&device).unwrap())).collect();
        let dtypes: Vec<_> = op.run(&plain, &device).unwrap().iter().map(Tensor::dtype).collect();
        let is_float: Vec<_> = dtypes.iter().map(|dtype| dtype.is_float()).collect();
        let is_half = leaves.iter().map(Tensor::dtype).chain(dtypes).any(|own| own.is_float() && own != DType::Float32);
        for (at, second) in second.iter().enumerate() {
            let moved = |a: f64, b: f64| {
                let nudge = |own: usize| {
                    let b = if own == at { b } else { 0.0 };
                    let both = u[own].values.iter().zip(&v[own].values);
                    (places[own], both.map(|(&u, &v)| a * f64::from(u) + b * f64::from(v)).collect())
                };
                reference_loss(op, args, &is_float, &(0..places.len()).map(nudge).collect::<Vec<_>>())
            };
            let difference =
                |h: f64| Some((moved(h, h)? - moved(h, -h)? - moved(-h, h)? + moved(-h, -h)?) / (4.0 * h * h));
            let second = second.as_ref().map_or(Vec::new(), |second| Snapshot::of(second).values);
            let terms = || second.iter().zip(&v[at].values).map(|(slope, &v)| slope * f64::from(v));
            let (got, size) = (terms().sum::<f64>(), terms().map(|term| term * term).sum::<f64>().sqrt());
            assert!(got.is_finite(), "{context}: argument {:?} has curvature {got}", places[at]);
            let slack = if is_half { 5e-2 } else { 2e-3 } * size.max(1.0);
            // A long step may cross a kink, and a short one loses digits. Where two agree, neither did.
            let mut expected: Vec<f64> = Vec::new();
            for step in STEPS {
                let Some(slope) = difference(step).filter(|slope| (got - slope).abs() > slack) else { break };
                let is_settled = expected.iter().any(|earlier| (earlier - slope).abs() <= slack / 2.0);
                assert!(!is_settled, "{context}: argument {:?} has curvature {got}, not {slope}", places[at]);
                expected.push(slope);
            }
            assert!(expected.len() < STEPS.len(), "{context}: the curvature {got} is none of {expected:?}");
        }
    });
}

#[test]
fn a_recorded_pass_gives_the_gradients_of_a_plain_one() {
    for_each_sample(1, false, |op, args, context| {
        let Some((loss, leaves)) = op.differentiable.then(|| loss_of(op, args, &cpu()).unwrap()).flatten() else {
            return;
        };
        let leaves: Vec<_> = leaves.into_iter().map(|(_, leaf)| leaf).collect();
        for (recorded, plain) in slopes(&loss, &leaves).unwrap().iter().zip(grad(&loss, &leaves).unwrap().iter()) {
            Snapshot::of(recorded).assert_close(&Snapshot::of(plain).values, context);
        }
    });
}

#[test]
fn derivatives_go_on_to_any_order() -> Result<()> {
    let x = [leaf(&[0.5], &cpu())];
    let mut y = x[0].mul(2.0)?.sin()?.add(&x[0].log()?)?.sum()?;
    let mut factorial = 1.0;
    for order in 1..=7 {
        y = slopes(&y, &x)?[0].sum()?;
        let wave = 2f64.powi(order) * (1.0 + f64::from(order) * std::f64::consts::FRAC_PI_2).sin();
        Snapshot::of(&y).assert_close(&[wave - factorial * (-2f64).powi(order)], &format!("order {order}"));
        factorial *= f64::from(order);
    }
    Ok(())
}

#[test]
fn views_and_writes_have_third_derivatives() -> Result<()> {
    let x = [leaf(&[1.0, 2.0, 3.0, 4.0], &cpu())];
    let y = x[0].square()?.reshape([2, 2])?;
    let column = y.select(1, 0)?;
    y.select(0, 1)?.mul_(&x[0].narrow(0, 0, 2)?)?;
    // With x = (a, b, c, d), y is [[a², b²], [ac², bd²]].
    let mut loss = column.square()?.sum()?.add(&y.unbind()?[1].sum()?)?.add(&y.diagonal()?.sum()?)?;
    // So the loss is a⁴ + a²c⁴ + ac² + 2bd² + a², and each later one is the sum of a gradient.
    for expected in [[177.0, 32.0, 114.0, 32.0], [398.0, 16.0, 332.0, 24.0], [674.0, 4.0, 724.0, 8.0]] {
        let gradient = slopes(&loss, &x)?.remove(0);
        assert_eq!(values(&gradient), expected);
        loss = gradient.sum()?;
    }
    Ok(())
}

#[test]
fn a_gradient_of_zero_still_has_its_derivative() -> Result<()> {
    // The product of a Jacobian and a vector, by differentiating with respect to a gradient of zeros.
    let (x, zeros) = ([leaf(&[0.0, 1.0], &cpu())], [leaf(&[0.0, 0.0], &cpu())]);
    let pulled = grad_with(&[x[0].exp()?], &x, &[Some(&zeros[0])], None, true, false)?.remove(0).unwrap();
    let again = slopes(&pulled.sum()?, &zeros)?.remove(0);
    assert_eq!(values(&again), values(&x[0].exp()?));
    assert_eq!(values(&grad(&again.sum()?, &x)?[0]), values(&again));
    Ok(())
}

#[test]
fn a_branch_that_is_not_taken_gives_no_nan() -> Result<()> {
    let x = [leaf(&[-200.0, 0.0, 200.0], &cpu())];
    let flat = || x[0].mul(0.0);
    for y in [F::softplus(&x[0])?, F::silu(&x[0])?, F::mish(&x[0])?, F::elu(&x[0])?, flat()?.norm()?, flat()?.std()?] {
        let second = grad(&slopes(&y.sum()?, &x)?[0].sum()?, &x)?;
        assert!(values(&second[0]).iter().all(|slope| slope.is_finite()), "{:?}", values(&second[0]));
    }
    Ok(())
}

#[test]
fn attention_drops_the_same_weights_in_its_second_derivative() {
    assert_agree(&variants(), "attention", |device| {
        let x = [Tensor::randn([2, 9, 16], device)?.requires_grad_(true)?.clone()];
        let y = F::scaled_dot_product_attention_with(&x[0], &x[0], &x[0], None, 0.4, true, None, false)?;
        let loss = y.square()?.sum()?;
        let recorded = slopes(&loss, &x)?.remove(0);
        let second = grad_with(&[recorded.square()?.sum()?], &x, &[], Some(true), false, false)?.remove(0).unwrap();
        Snapshot::of(&recorded).assert_close(&Snapshot::of(&grad(&loss, &x)?[0]).values, "the first derivative");
        Ok(vec![recorded, second])
    });
}

#[test]
fn a_quantised_product_has_the_second_derivative_of_its_weights() -> Result<()> {
    let matrix = QuantizedMatrix::quantize(&Random::new(1).floats(&[5, 32]).on(&cpu())?, BlockFormat::Q8_0)?;
    let x = [Random::new(2).floats(&[3, 32]).leaf_on(&cpu())?];
    let curvature =
        |y: Tensor| Ok::<_, Error>(Snapshot::of(&grad(&slopes(&y.square()?.sum()?, &x)?[0].sum()?, &x)?[0]));
    let expected = curvature(F::linear(&x[0], &matrix.dequantize()?)?)?;
    curvature(matrix.linear(&x[0], None)?)?.assert_close(&expected.values, "the curvature");
    Ok(())
}

#[test]
fn grad_computes_and_frees_only_what_leads_to_its_inputs() -> Result<()> {
    let (a, b) = (leaf(&[2.0], &cpu()), leaf(&[3.0], &cpu()));
    let (left, right) = (a.square()?, b.square()?);
    let handle = right.register_hook(|_| panic!("this gradient is not asked for"))?;
    let loss = left.add(&right)?.sum()?;
    let found = grad(&loss, &[a.clone(), left.clone(), a.clone()])?;
    assert_eq!(found.iter().flat_map(values).collect::<Vec<_>>(), [4.0, 1.0, 4.0]);
    found[0].zero_()?;
    assert_eq!(values(&found[2]), [4.0]);
    assert!(a.grad().is_none() && b.grad().is_none());
    handle.remove();
    right.sum()?.backward()?;
    assert_eq!(values(&b.grad().unwrap()), [6.0]);
    assert!(grad(&loss, &[a]).unwrap_err().to_string().contains("second time"));
    Ok(())
}

#[test]
fn a_pass_within_a_hook_leaves_the_outer_one_alone() -> Result<()> {
    let x = leaf(&[3.0], &cpu());
    let (hooked, inner) = (x.square()?, x.clone());
    hooked.register_hook(move |gradient| {
        gradient.mul(&grad(&talario::enable_grad(|| inner.pow(3))?, std::slice::from_ref(&inner))?[0]).map(Some)
    })?;
    // The leaf has been given 5 by the time that the hook runs.
    hooked.add(&x.mul(5.0)?)?.sum()?.backward()?;
    assert_eq!(values(&x.grad().unwrap()), [5.0 + 27.0 * 6.0]);
    Ok(())
}

#[test]
fn a_gradient_on_the_tape_goes_with_its_leaf() -> Result<()> {
    let run = || {
        let x = leaf(&[3.0], &cpu());
        backward(&[x.pow(3)?.sum()?], &[], None, true)?;
        x.grad().unwrap().sum()?.backward()?;
        assert_eq!(values(&x.grad().unwrap()), [27.0 + 18.0]);
        backward(&[x.exp()?.sum()?], &[], None, true)?;
        cpu().synchronize()
    };
    run()?;
    let before = live_values();
    run()?;
    assert_eq!(live_values(), before);
    Ok(())
}

#[test]
fn leaves_are_announced_as_soon_as_their_gradients_are_whole() -> Result<()> {
    let leaves = [2.0, 3.0, 5.0].map(|value| leaf(&[value], &cpu()));
    let [tied, early, late] = &leaves;
    let loss = tied.mul(early)?.mul(late)?.mul(tied)?.sum()?;
    let mut seen = Vec::new();
    loss.backward_announcing(None, &leaves, &mut |at| {
        seen.push((at, values(&leaves[at].grad().unwrap())[0], leaves.iter().filter_map(Tensor::grad).count()));
        Ok(())
    })?;
    assert_eq!(seen[0], (2, 12.0, 1));
    seen.sort_by_key(|&(at, ..)| at);
    assert_eq!(seen.iter().map(|&(at, slope, _)| (at, slope)).collect::<Vec<_>>(), [(0, 60.0), (1, 20.0), (2, 12.0)]);
    Ok(())
}
