//! A warm training step calls neither the heap nor a device's allocator. This counts the calls of every thread, so
//! it runs without the test harness, whose own thread allocates.

mod counting;

use std::sync::atomic::Ordering::Relaxed;

use counting::CALLS;
use talario::nn::{Conv2d, Functional as F, Linear, Module, Sequential};
use talario::onnx::OnnxModel;
use talario::optim::{Adam, Optimizer};
use talario::{DType, Device, Result, Tensor};

const BATCH: i64 = 32;

fn mlp(device: &Device) -> Result<Sequential> {
    let hidden = Sequential::new().then(|x: &Tensor| x.flatten_with(1, -1)).then(Linear::new(256, 192, device)?);
    Ok(hidden.then(Tensor::relu).then(Linear::new(192, 10, device)?))
}

fn cnn(device: &Device) -> Result<Sequential> {
    let features = Sequential::new()
        .then(Conv2d::new(1, 4, 3, 1, device)?)
        .then(Tensor::relu)
        .then(|x: &Tensor| F::max_pool2d(x, 2));
    Ok(features.then(mlp(device)?))
}

/// Enough channels for Winograd's convolution.
fn wide_cnn(device: &Device) -> Result<Sequential> {
    let features = Sequential::new()
        .then(|x: &Tensor| F::max_pool2d(x, 2))
        .then(Conv2d::new(1, 64, 1, 0, device)?)
        .then(Conv2d::new(64, 64, 3, 1, device)?)
        .then(|x: &Tensor| F::max_pool2d(x, 4));
    Ok(features.then(mlp(device)?))
}

/// Lists of tensors, subscripts, normalisation, attention and dropout.
fn attention(device: &Device) -> Result<Sequential> {
    let mix = |x: &Tensor| {
        let [query, key, value] = &F::layer_norm(x, 48)?.chunk_with(3, -1)?[..] else { unreachable!() };
        let attended = F::scaled_dot_product_attention_with(query, key, value, None, 0.1, true, None, false)?;
        let halves = [
            attended.index(&"..., ::2".parse()?)?,
            Tensor::einsum("bcij,bcik->bcjk", &[key.clone(), value.clone()])?.topk(8)?.0,
        ];
        F::dropout(&Tensor::cat_with(&halves, -1)?)
    };
    Ok(Sequential::new().then(Linear::new(16, 48, device)?).then(mix).then(mlp(device)?))
}

/// An imported ResNet, which takes three channels of 12 by 12.
fn imported(device: &Device) -> Result<Sequential> {
    let crop = |x: &Tensor| x.narrow(2, 0, 12)?.narrow(3, 0, 12)?.expand([-1, 3, -1, -1]);
    let network = OnnxModel::load("php/tests/fixtures/onnx/resnet.onnx", device)?;
    Ok(Sequential::new().then(crop).then(network).then(Linear::new(3, 10, device)?))
}

/// The calls to the heap and to the device's allocator in the cold steps, and in the warm ones.
fn count(model: &Sequential, device: &Device) -> Result<[(usize, u64); 2]> {
    let images = Tensor::randint_with(0, 256, [500, 1, 16, 16], DType::UInt8, device, false)?;
    let (labels, order) = (Tensor::randint_with(0, 10, 500, None, device, false)?, Tensor::randperm(500, device)?);
    let mut optimizer = Adam::new(model.parameters(), 1e-3)?;
    let mut run = |steps: i64| -> Result<(usize, u64)> {
        let before = (CALLS.load(Relaxed), device.stats().allocations);
        for step in 0..steps {
            let rows = order.narrow(0, step % 15 * BATCH, BATCH)?;
            optimizer.zero_grad();
            let logits = model.forward(&images.index_select(0, &rows)?.div(255)?)?;
            let loss = F::cross_entropy(&logits, &labels.index_select(0, &rows)?)?;
            loss.backward()?;
            optimizer.lr *= 0.99;
            optimizer.step()?;
            if step % 4 == 0 {
                assert!(loss.item::<f32>()?.is_finite());
            }
        }
        device.synchronize()?;
        Ok((CALLS.load(Relaxed) - before.0, device.stats().allocations - before.1))
    };
    Ok([run(8)?, run(80)?])
}

/// The calls to the heap in a warm pass whose leaf shares the gradient that it is given.
fn count_with_given_gradient(device: &Device) -> Result<usize> {
    let (leaf, mut before) = (Tensor::ones_with(1 << 15, None, device, true)?, 0);
    for _ in 0..8 {
        before = CALLS.load(Relaxed);
        let given = Tensor::ones(1 << 15, device)?;
        device.synchronize()?;
        leaf.zero_grad();
        leaf.backward_with(Some(&given), false)?;
    }
    Ok(CALLS.load(Relaxed) - before)
}

fn main() -> Result<()> {
    talario::set_threads(3)?;
    let devices = talario::devices();
    assert!(
        devices.len() > 1 || std::env::var_os("TALARIO_REQUIRE_EXACT_VULKAN").is_none(),
        "there is no Vulkan device"
    );
    for info in devices {
        let device = talario::device(&info.id)?;
        device.set_eager(false);
        for model in [mlp(&device)?, cnn(&device)?, wide_cnn(&device)?, attention(&device)?, imported(&device)?] {
            let [cold, warm] = count(&model, &device)?;
            assert!(cold.0 > 0 && cold.1 > 0, "the counters do not count");
            assert_eq!(warm, (0, 0), "on {}", info.id);
        }
        assert_eq!(count_with_given_gradient(&device)?, 0, "on {}", info.id);
        println!("a warm step allocates nothing on {} ({})", info.id, info.name);
    }
    Ok(())
}
