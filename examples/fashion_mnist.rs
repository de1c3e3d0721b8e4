//! Trains an MLP on Fashion-MNIST: `cargo run --release --example fashion_mnist [DATA_FOLDER]`.
//!
//! `TALARIO_DEVICE` picks the device.

use std::path::{Path, PathBuf};
use std::time::Instant;

use talario::nn::{Functional as F, Linear, Module, Sequential};
use talario::optim::{Adam, Optimizer};
use talario::{Device, Result, Tensor, no_grad, read_idx};

const EPOCHS: usize = 5;
const BATCH: i64 = 128;

fn load(folder: &Path, split: &str, device: &Device) -> Result<(Tensor, Tensor)> {
    let images = read_idx(folder.join(format!("{split}-images-idx3-ubyte.gz")), device)?;
    let labels = read_idx(folder.join(format!("{split}-labels-idx1-ubyte.gz")), device)?;
    Ok((images, labels.long()?))
}

fn train() -> Result<()> {
    let folder = std::env::args_os().nth(1).map_or("/usr/share/datasets/fashion-mnist".into(), PathBuf::from);
    let device = talario::default_device()?;
    println!("Device: {device}, {}", device.info().name);
    let (images, labels) = load(&folder, "train", &device)?;
    let (test_images, test_labels) = load(&folder, "t10k", &device)?;

    talario::manual_seed(42);
    let model = Sequential::new()
        .then(|images: &Tensor| images.flatten_with(1, -1)?.div(255))
        .then(Linear::new(784, 256, &device)?)
        .then(Tensor::relu)
        .then(Linear::new(256, 128, &device)?)
        .then(Tensor::relu)
        .then(Linear::new(128, 10, &device)?);
    let mut optimizer = Adam::new(model.parameters(), 1e-3)?;

    let samples = images.size(0)? as i64;
    for epoch in 1..=EPOCHS {
        let (start, order) = (Instant::now(), Tensor::randperm(samples, &device)?);
        for first in (0..samples).step_by(BATCH as usize) {
            let rows = order.narrow(0, first, BATCH.min(samples - first))?;
            optimizer.zero_grad();
            F::cross_entropy(&model.forward(&images.index_select(0, &rows)?)?, &labels.index_select(0, &rows)?)?
                .backward()?;
            optimizer.step()?;
        }
        device.synchronize()?;
        let rate = samples as f64 / start.elapsed().as_secs_f64();

        let predictions = no_grad(|| model.forward(&test_images))?.argmax_with(1, false)?;
        let accuracy: f32 = predictions.eq(&test_labels)?.float()?.mean()?.item()?;
        println!("Epoch {epoch}: {rate:.0} samples/s, test accuracy {accuracy:.4}");
    }
    Ok(())
}

fn main() {
    if let Err(error) = train() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
