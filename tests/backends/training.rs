//! Whole models.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use talario::nn::{Conv2d, Embedding, Functional as F, Linear, Lstm, Module, Sequential, TransformerEncoderLayer};
use talario::optim::{Adam, AdamW, Optimizer, Sgd};
use talario::{Device, Result, Tensor};
use talario_cpu::{Cpu, InstructionSet};

use crate::support::devices::{Subject, cpu, exact_variants};
use crate::support::{assert_agree, leaf, values};

/// Returns the first and last loss, then the weights.
fn train(device: &Device) -> Result<Vec<Tensor>> {
    let model = Sequential::new()
        .then(Conv2d::new(1, 8, 3, 1, device)?)
        .then(Tensor::relu)
        .then(|x: &Tensor| F::max_pool2d(x, 2))
        .then(Conv2d::new(8, 16, 3, 1, device)?)
        .then(Tensor::relu)
        .then(|x: &Tensor| F::avg_pool2d(x, 2)?.flatten_with(1, -1))
        .then(Linear::new(16 * 9, 32, device)?)
        .then(F::gelu)
        .then(Linear::new(32, 4, device)?);
    let (images, labels) =
        (Tensor::randn([24, 1, 12, 12], device)?, Tensor::randint_with(0, 4, 24, None, device, false)?);
    let (mut optimizer, mut losses) = (Adam::new(model.parameters(), 0.01)?, Vec::new());
    for _ in 0..30 {
        optimizer.zero_grad();
        losses.push(F::cross_entropy(&model.forward(&images)?, &labels)?);
        losses[losses.len() - 1].backward()?;
        optimizer.step()?;
    }
    Ok([losses[0].clone(), losses[29].clone()].into_iter().chain(model.parameters()).collect())
}

#[test]
fn a_cnn_learns_to_the_same_bits_everywhere() {
    let results = assert_agree(&exact_variants(), "training", train);
    assert!(
        results[1].values[0] < results[0].values[0] / 3.0,
        "the loss went from {:?} to {:?}",
        results[0].values,
        results[1].values
    );
}

fn train_on_sequences(device: &Device) -> Result<Vec<Tensor>> {
    let model = Sequential::new()
        .then(Embedding::new(11, 24, device)?)
        .then(TransformerEncoderLayer::new(24, 3, 40, 0.1, device)?)
        .then(Lstm::new(24, 19, device)?)
        .then(Linear::new(19, 11, device)?)
        .then(|x: &Tensor| x.reshape([-1, 11]));
    let tokens = Tensor::randint_with(0, 11, [13, 5], None, device, false)?;
    let mut optimizer = AdamW::new(model.parameters(), 0.01)?;
    for _ in 0..10 {
        optimizer.zero_grad();
        F::cross_entropy(&model.forward(&tokens)?, &tokens.flatten()?)?.backward()?;
        optimizer.step()?;
    }
    Ok(model.parameters())
}

/// `.ci/release aarch64` compares what this prints on two architectures.
#[test]
fn every_instruction_set_gives_the_same_weight_hashes() -> Result<()> {
    for (name, train) in [("cnn", train as fn(&Device) -> _), ("sequences", train_on_sequences)] {
        let mut hashes = BTreeSet::new();
        for set in InstructionSet::available() {
            talario::manual_seed(1);
            let mut hash = Sha256::new();
            for tensor in train(&Device::new(Cpu::new(set)))? {
                hash.update(tensor.to_bytes()?);
            }
            let hash: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
            println!("\nweights {} {name} {hash}", set.name());
            hashes.insert(hash);
        }
        assert_eq!(hashes.len(), 1, "{name}");
    }
    Ok(())
}

#[test]
fn the_thread_count_changes_no_bit() {
    let other = Device::new(Cpu::new(InstructionSet::best()));
    for threads in [2, 3, 7] {
        assert_agree(&[Subject { name: format!("{threads} threads"), device: other.clone() }], "training", |device| {
            talario::set_threads(if *device == other { threads } else { 1 })?;
            let (a, b) = (Tensor::randn([301, 517], device)?, Tensor::randn([517, 263], device)?);
            let product = a.matmul(&b)?;
            let results = [train(device)?, vec![product.softmax(0)?, product.sum()?, product]].concat();
            device.synchronize().map(|()| results)
        });
    }
    talario::set_threads(0).unwrap();
}

/// The expected values are from PyTorch 2.10, after three steps on the sum of `x ** 3`.
#[test]
fn optimizers_follow_pytorch() -> Result<()> {
    fn check(x: &Tensor, mut optimizer: impl Optimizer, expected: [f32; 2]) -> Result<()> {
        for _ in 0..3 {
            optimizer.zero_grad();
            x.pow(3)?.sum()?.backward()?;
            optimizer.step()?;
        }
        assert!(values(x).iter().zip(expected).all(|(got, want)| (got - want).abs() < 1e-6), "{x} is not {expected:?}");
        Ok(())
    }
    let x = leaf(&[1.0, -0.5], &cpu());
    let mut sgd = Sgd::new([x.clone()], 0.05)?;
    (sgd.momentum, sgd.dampening, sgd.weight_decay) = (0.9, 0.25, 0.1);
    check(&x, sgd, [0.37544915, -0.6900361])?;
    let x = leaf(&[1.0, -0.5], &cpu());
    check(&x, Adam::new([x.clone()], 0.05)?, [0.85074383, -0.6501074])
}
