//! The kernels, one at a time: `cargo bench`. `TALARIO_DEVICE` picks the device.

use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use talario::nn::Functional as F;
use talario::optim::{Adam, Optimizer};
use talario::{Result, Tensor};

fn randn(shape: &[usize]) -> Tensor {
    Tensor::randn(shape, &talario::default_device().unwrap()).unwrap()
}

/// Times `work`, which counts `units`: FLOPs, or elements. Its result is held over the flush, or it would be dropped unrun.
fn measure<T>(criterion: &mut Criterion, group: &str, name: &str, units: usize, mut work: impl FnMut() -> Result<T>) {
    let device = talario::default_device().unwrap();
    criterion.benchmark_group(group).throughput(Throughput::Elements(units as u64)).bench_function(name, |bencher| {
        bencher.iter_custom(|iterations| {
            device.synchronize().unwrap();
            let start = Instant::now();
            for _ in 0..iterations {
                let _result = work().unwrap();
                device.flush().unwrap();
            }
            device.synchronize().unwrap();
            start.elapsed()
        });
    });
}

fn gemm(criterion: &mut Criterion) {
    for [m, n, k] in
        [[1024, 1024, 1024], [4096, 4096, 4096], [1000, 1001, 999], [128, 256, 784], [256, 784, 128], [1, 1024, 1024]]
    {
        let (a, b, a_t, b_t) =
            (randn(&[m, k]), randn(&[k, n]), randn(&[k, m]).t().unwrap(), randn(&[n, k]).t().unwrap());
        for (layout, a, b) in [("nn", &a, &b), ("nt", &a, &b_t), ("tn", &a_t, &b)] {
            measure(criterion, "gemm", &format!("{m}x{n}x{k} {layout}"), 2 * m * n * k, || a.matmul(b));
        }
    }
}

fn convolution(criterion: &mut Criterion) {
    for [images, from, to, side] in [[128, 1, 32, 28], [128, 32, 64, 14], [8, 64, 64, 56]] {
        let (x, w, gradient) =
            (randn(&[images, from, side, side]), randn(&[to, from, 3, 3]), randn(&[images, to, side, side]));
        let (size, flops) = (format!("{images}x{from}x{side}x{side} to {to}"), 2 * gradient.numel() * from * 9);
        let convolve = || F::conv2d_with(&x, &w, None, 1, 1, 1, 1);
        measure(criterion, "conv", &format!("{size} forward"), flops, convolve);
        for (pass, leaf) in [("input gradient", &x), ("weight gradient", &w)] {
            leaf.requires_grad_(true).unwrap();
            measure(criterion, "conv", &format!("{size} {pass}"), flops, || {
                leaf.zero_grad();
                convolve()?.backward_with(Some(&gradient), false)
            });
            leaf.requires_grad_(false).unwrap();
        }
    }
}

fn memory_bound(criterion: &mut Criterion) {
    let (x, row, images) = (randn(&[1024, 1024]), randn(&[1024]), randn(&[128, 32, 28, 28]));
    let elements = x.numel();
    measure(criterion, "pointwise", "add bias", elements, || x.add(&row));
    measure(criterion, "pointwise", "tanh", elements, || x.tanh());
    measure(criterion, "pointwise", "gelu", elements, || F::gelu(&x));
    measure(criterion, "reduce", "sum rows", elements, || x.sum_with(1, false, None));
    measure(criterion, "reduce", "sum columns", elements, || x.sum_with(0, false, None));
    measure(criterion, "reduce", "softmax", elements, || x.softmax(1));
    measure(criterion, "pool", "max 2x2", images.numel(), || F::max_pool2d(&images, 2));

    x.requires_grad_(true).unwrap().sum().unwrap().backward().unwrap();
    let mut adam = Adam::new([x], 1e-3).unwrap();
    measure(criterion, "pointwise", "adam", elements, || adam.step());
}

criterion_group! {
    name = kernels;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(600));
    targets = gemm, convolution, memory_bound
}
criterion_main!(kernels);
