//! Activation checkpointing.

use std::cell::Cell;
use std::rc::Rc;

use talario::autograd::{checkpoint, grad_with};
use talario::nn::{BatchNorm, Functional as F, Linear, Module};
use talario::{Device, Result, Tensor};

use crate::support::devices::{backends, cpu};
use crate::support::leaf;

struct Block {
    linear: Linear,
    norm: BatchNorm,
}

impl Block {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let hidden = F::dropout(&F::gelu(&self.norm.forward(&self.linear.forward(x)?)?)?)?;
        x.add(&F::scaled_dot_product_attention_with(&hidden, x, x, None, 0.2, true, None, false)?.tanh()?)
    }
}

/// The bytes of the gradients, of the running statistics and of the next random numbers, after a gradient penalty.
fn train(device: &Device, checkpoints: bool) -> Result<Vec<Vec<u8>>> {
    talario::manual_seed(1);
    let block = Rc::new(Block { linear: Linear::new(16, 16, device)?, norm: BatchNorm::new(16, device)? });
    let x = [Tensor::randn([9, 16], device)?.requires_grad_(true)?.clone()];
    let once = {
        let block = block.clone();
        move |x: &[Tensor]| block.forward(&x[0])
    };
    let twice = move |x: &[Tensor]| match checkpoints {
        true => once(&[checkpoint(once.clone(), x)?]),
        false => once(&[once(x)?]),
    };
    let loss = if checkpoints { checkpoint(twice, &x)? } else { twice(&x)? }.square()?.mean()?;
    let slope = grad_with(std::slice::from_ref(&loss), &x, &[], None, true, false)?.remove(0).unwrap();
    loss.add(&slope.square()?.sum()?)?.backward()?;
    let gradients = block.linear.parameters().into_iter().chain(x).map(|leaf| leaf.grad().unwrap());
    let state = block.norm.state_dict().into_iter().map(|(_, tensor)| tensor);
    gradients.chain(state).chain([Tensor::rand([4], device)?]).map(|tensor| tensor.to_bytes()).collect()
}

#[test]
fn they_change_no_bit_also_when_nested_or_differentiated_twice() -> Result<()> {
    assert_eq!(train(&cpu(), true)?, train(&cpu(), false)?);
    Ok(())
}

#[test]
fn they_keep_the_activations_of_one_function_at_a_time() -> Result<()> {
    let chain = |x: &[Tensor]| (0..8).try_fold(x[0].clone(), |x, _| x.matmul(&x.narrow(0, 0, 64)?)?.tanh());
    for device in backends() {
        let peak = |checkpoints: bool| -> Result<usize> {
            let x = Tensor::ones([256, 64], &device)?.requires_grad_(true)?.clone();
            device.synchronize()?;
            device.reset_peak_memory_stats();
            let before = device.stats().used_bytes;
            let y =
                (0..8).try_fold(x.clone(), |x, _| if checkpoints { checkpoint(chain, &[x]) } else { chain(&[x]) })?;
            y.sum()?.backward()?;
            device.synchronize()?;
            Ok(device.stats().peak_bytes - before)
        };
        let (with, without) = (peak(true)?, peak(false)?);
        assert!(2 * with < without, "{with} bytes with checkpoints, and {without} without, on {device}");
    }
    Ok(())
}

#[test]
fn a_function_may_fill_a_cache_but_not_take_another_path() -> Result<()> {
    let (x, runs) = (leaf(&[1.0, 2.0], &cpu()), Rc::new(Cell::new(0)));
    let varying = |is_tracked: bool| {
        let runs = runs.clone();
        runs.set(0);
        move |x: &[Tensor]| {
            let factor = if is_tracked { x[0].clone() } else { x[0].detach() };
            let _first_only = (runs.replace(runs.get() + 1) == 0).then(|| factor.exp());
            x[0].square()?.sum()
        }
    };
    checkpoint(varying(false), std::slice::from_ref(&x))?.backward()?;
    assert_eq!((x.grad().unwrap().to_vec::<f32>()?, runs.get()), (vec![2.0, 4.0], 2));
    let error = checkpoint(varying(true), &[x])?.backward().unwrap_err();
    assert!(error.to_string().contains("saved 2 tensors, and 1 when it ran again"), "{error}");
    Ok(())
}

#[test]
fn a_write_to_what_the_function_reads_is_an_error() -> Result<()> {
    for written in 0..2 {
        let both = [leaf(&[1.0], &cpu()), leaf(&[2.0], &cpu())];
        let weight = both[1].clone();
        let loss = checkpoint(move |x| x[0].add(1.0)?.mul(&weight)?.sum(), &both[..1])?;
        talario::no_grad(|| both[written].add_(1.0))?;
        let error = loss.backward().unwrap_err();
        assert!(error.to_string().contains("modified in place"), "{error}");
    }
    Ok(())
}
