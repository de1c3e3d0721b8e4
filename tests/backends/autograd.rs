//! The tape's rules, beyond each op's own gradient.

use talario::nn::Functional as F;
use talario::{ErrorKind, Result, Tensor, no_grad};
use talario_core::arena::live_values;

use crate::support::devices::{backends, cpu};
use crate::support::{floats, leaf, values};

fn grad(tensor: &Tensor) -> Vec<f32> {
    values(&tensor.grad().unwrap())
}

fn autograd_error<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Autograd, "{error}");
    error.to_string()
}

#[test]
fn gradients_accumulate_until_they_are_zeroed() -> Result<()> {
    let x = leaf(&[1.0, 2.0], &cpu());
    x.mul(&x)?.sum()?.backward()?;
    x.mul(10)?.sum()?.backward()?;
    assert_eq!(grad(&x), [12.0, 14.0]);
    x.zero_grad();
    assert!(x.grad().is_none());
    Ok(())
}

#[test]
fn leaves_that_get_the_same_gradient_do_not_share_it() -> Result<()> {
    let (a, b, seed) = (leaf(&[1.0, 2.0], &cpu()), leaf(&[3.0, 4.0], &cpu()), floats(&[5.0, 6.0], &[2], &cpu()));
    a.add(&b)?.backward_with(Some(&seed), false)?;
    a.grad().unwrap().zero_()?;
    assert_eq!((grad(&b), values(&seed)), (vec![5.0, 6.0], vec![5.0, 6.0]));
    Ok(())
}

#[test]
fn a_leaf_and_the_callers_gradient_never_see_each_others_writes() -> Result<()> {
    const LEN: usize = 1 << 15;
    for device in backends() {
        let ramp: Vec<f32> = (0..2 * LEN).map(|at| at as f32).collect();
        let (given, used) = (Tensor::from_slice(&ramp, 2 * LEN, &device)?, device.stats().used_bytes);
        let [a, b] = [0; 2].map(|_| leaf(&[0.0; LEN], &device));
        Tensor::cat(&[a.clone(), b.clone()])?.backward_with(Some(&given), false)?;
        device.synchronize()?;
        let is_shared = device.stats().used_bytes < used + 3 * LEN * size_of::<f32>();
        assert_eq!(is_shared, device.info().id == "cpu");

        // Each part is packed as itself.
        let identity = Tensor::eye(128, &device)?;
        for (part, own) in [&a, &a, &b, &b].into_iter().zip([0, 0, LEN, LEN]) {
            assert_eq!(values(&identity.matmul(&part.grad().unwrap().view([128, 256])?)?), ramp[own..own + LEN]);
        }
        a.grad().unwrap().fill_(-1)?;
        assert_eq!(values(&given), ramp);
        given.zero_()?;
        device.synchronize()?;
        drop(given);
        assert_eq!([grad(&a), grad(&b)], [&[-1.0; LEN], &ramp[LEN..]]);
    }
    Ok(())
}

#[test]
fn a_second_backward_fails_and_changes_nothing_unless_the_graph_was_retained() -> Result<()> {
    let x = leaf(&[3.0], &cpu());
    let square = x.mul(&x)?;
    let loss = square.sum()?;
    loss.backward_with(None, true)?;
    loss.backward()?;
    assert!(autograd_error(loss.backward()).contains("second time"));
    assert!(autograd_error(square.add(&x)?.sum()?.backward()).contains("second time"));
    assert_eq!(grad(&x), [12.0]);
    Ok(())
}

#[test]
fn a_view_taken_once_serves_many_passes() -> Result<()> {
    let x = leaf(&[1.0, 2.0], &cpu());
    let first = x.select(0, 0)?;
    (0..3).try_for_each(|_| first.mul(2)?.backward())?;
    assert_eq!(grad(&x), [6.0, 0.0]);
    Ok(())
}

#[test]
fn writing_to_a_saved_value_is_an_error_that_names_the_op() -> Result<()> {
    let (x, factor) = (leaf(&[1.0, 2.0], &cpu()), floats(&[3.0, 4.0], &[2], &cpu()));
    let loss = x.mul(&factor)?.sum()?;
    factor.select(0, 1)?.fill_(0)?;
    assert!(
        autograd_error(loss.backward()).starts_with("backward: in mul, a tensor of shape [2] was modified in place")
    );
    assert!(x.grad().is_none());
    Ok(())
}

#[test]
fn writing_to_a_value_that_no_gradient_needs_is_fine() -> Result<()> {
    let x = leaf(&[1.0, 2.0], &cpu());
    let loss = x.mul(&floats(&[3.0, 4.0], &[2], &cpu()))?.sum()?;
    no_grad(|| x.zero_())?;
    loss.backward()?;
    assert_eq!(grad(&x), [3.0, 4.0]);
    Ok(())
}

#[test]
fn a_leaf_is_written_only_under_no_grad() -> Result<()> {
    let x = leaf(&[1.0, 2.0], &cpu());
    assert!(autograd_error(x.add_(1)).contains("leaf"));
    assert!(autograd_error(x.select(0, 0)?.fill_(1)).contains("leaf"));
    assert!(!no_grad(|| x.sub_(1).and_then(|()| x.mul(2)))?.requires_grad());
    assert_eq!(values(&x), [0.0, 1.0]);
    assert!(x.mul(2)?.requires_grad());
    Ok(())
}

#[test]
fn a_write_through_a_view_reaches_the_gradients_of_its_base_and_of_other_views() -> Result<()> {
    let (x, w) = (leaf(&[1.0, 2.0, 3.0], &cpu()), leaf(&[10.0], &cpu()));
    let base = x.mul(1)?;
    let repeated = base.expand([2, 3])?;
    base.narrow(0, 1, 1)?.mul_(&w)?;
    assert_eq!(values(&repeated), [1.0, 20.0, 3.0, 1.0, 20.0, 3.0]);
    repeated.sum()?.backward()?;
    assert_eq!((grad(&x), grad(&w)), (vec![2.0, 20.0, 2.0], vec![4.0]));

    let buffer = Tensor::zeros(2, &cpu())?;
    buffer.narrow(0, 0, 1)?.copy_(&w)?;
    buffer.mul(3)?.sum()?.backward()?;
    assert_eq!(grad(&w), [7.0]);
    Ok(())
}

#[test]
fn an_overlapping_write_reads_the_old_elements() -> Result<()> {
    let x = Tensor::arange_with(2000.0, None, 1, None, &cpu(), false)?;
    x.narrow(0, 1, 1999)?.copy_(&x.narrow(0, 0, 1999)?)?;
    assert_eq!(values(&x)[1..], (0..1999).map(|value| value as f32).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn only_the_gradients_that_are_needed_are_computed() -> Result<()> {
    let device = cpu();
    let (x, weight) = (Tensor::ones([2, 3], &device)?, Tensor::ones_with([3, 4], None, &device, true)?);
    let (product, seed) = (x.matmul(&weight)?, Tensor::ones([2, 4], &device)?);
    device.synchronize()?;
    let before = device.stats().kernels;
    product.backward_with(Some(&seed), false)?;
    device.synchronize()?;
    assert_eq!(device.stats().kernels - before, 1);
    Ok(())
}

#[test]
fn a_tape_that_never_ran_backward_goes_with_its_last_tensor() -> Result<()> {
    let x = leaf(&[1.0], &cpu());
    let shared = x.exp()?;
    cpu().synchronize()?;
    let before = live_values();
    for _ in 0..100 {
        shared.mul(&x)?.tanh()?.item::<f32>()?;
    }
    assert_eq!(live_values(), before);
    Ok(())
}

#[test]
fn a_long_chain_differentiates_and_frees_in_constant_stack() -> Result<()> {
    let x = leaf(&[0.0], &cpu());
    let chain = || (0..1_000_000).try_fold(x.clone(), |value, _| value.add(1));
    drop(chain()?);
    let end = chain()?;
    end.backward()?;
    assert_eq!((values(&end), grad(&x)), (vec![1_000_000.0], vec![1.0]));
    Ok(())
}

#[test]
fn taking_a_tensor_apart_costs_no_more_than_its_size() -> Result<()> {
    let device = cpu();
    let x = Tensor::ones_with([300, 1000], None, &device, true)?;
    let total = Tensor::stack(&x.unbind()?)?.sum()?;
    device.synchronize()?;
    let before = device.stats();
    total.backward()?;
    assert!(grad(&x).iter().all(|&slope| slope == 1.0));
    // A sum of 300 whole gradients would take three kernels for each.
    assert!(device.stats().kernels - before.kernels < 320);
    Ok(())
}

#[test]
fn an_embedding_can_skip_scale_and_shorten_rows() -> Result<()> {
    let weight = floats(&[3.0, 4.0, 0.3, 0.4, 6.0, 8.0, 1.0, 1.0], &[4, 2], &cpu()).requires_grad_(true)?.clone();
    let ids = Tensor::from_slice(&[0i64, 1, 1, 3], 4, &cpu())?;
    F::embedding_with(&ids, &weight, -1, 2.5, 2.0, true, false)?
        .mul(&floats(&[1.0, 2.0, 4.0, 8.0], &[4, 1], &cpu()))?
        .sum()?
        .backward()?;
    assert_eq!(values(&weight), [1.5, 2.0, 0.3, 0.4, 6.0, 8.0, 1.0, 1.0]);
    assert_eq!(grad(&weight), [1.0, 1.0, 3.0, 3.0, 0.0, 0.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn an_activation_in_place_returns_its_input_with_the_same_gradient() -> Result<()> {
    let x = leaf(&[-1.0, 2.0], &cpu());
    let hidden = x.mul(3)?;
    F::leaky_relu_with(&hidden, 0.5, true)?.sum()?.backward()?;
    assert_eq!((values(&hidden), grad(&x)), (vec![-1.5, 6.0], vec![1.5, 3.0]));
    Ok(())
}

#[test]
fn gradients_cross_devices() -> Result<()> {
    for device in backends() {
        let x = leaf(&[1.0, 2.0], &cpu());
        x.to_device(&device)?.pow(2)?.sum()?.backward()?;
        assert_eq!((x.grad().unwrap().device(), grad(&x)), (cpu(), vec![2.0, 4.0]));
    }
    Ok(())
}
