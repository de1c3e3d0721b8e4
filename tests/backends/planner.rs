//! What the planner saves, seen through a device's counters.

use talario::nn::Functional as F;
use talario::optim::{Optimizer, Sgd};
use talario::{Device, Result, Stats, Tensor};
use talario_cpu::{Cpu, InstructionSet};

use crate::support::data::Random;
use crate::support::devices::{backends, cpu, variants};
use crate::support::{assert_agree, floats, values};

/// How far a counter moves while `work` is recorded and run. Its result is held until then.
fn count<T>(device: &Device, counter: fn(Stats) -> u64, work: impl FnOnce() -> Result<T>) -> Result<u64> {
    device.synchronize()?;
    let before = counter(device.stats());
    let _result = work()?;
    device.synchronize()?;
    Ok(counter(device.stats()) - before)
}

fn kernels<T>(device: &Device, work: impl FnOnce() -> Result<T>) -> Result<u64> {
    count(device, |stats| stats.kernels, work)
}

#[test]
fn a_product_takes_in_the_pointwise_ops_after_it() -> Result<()> {
    for device in backends() {
        let (x, weight) = (Tensor::randn([2, 4, 3], &device)?, Tensor::randn_with([5, 3], None, &device, true)?);
        let bias = Tensor::randn(5, &device)?;
        let linear = || F::linear_with(&x, &weight, &bias);
        assert_eq!(kernels(&device, || linear()?.relu())?, 1);
        assert_eq!(kernels(&device, || linear().and_then(|between| Ok((between.relu()?, between))))?, 1);
        let residual = Tensor::randn([2, 4, 5], &device)?;
        assert_eq!(kernels(&device, || F::dropout(&F::gelu(&linear()?)?)?.add(&residual))?, 1);
        let (images, filters) = (Tensor::randn([2, 3, 5, 5], &device)?, Tensor::randn([4, 3, 2, 2], &device)?);
        assert_eq!(kernels(&device, || F::silu(&F::conv2d(&images, &filters)?))?, 1);
    }
    Ok(())
}

#[test]
fn chains_rows_and_what_is_only_summed_are_one_kernel_each() -> Result<()> {
    for device in backends() {
        let (x, weight) = (Tensor::randn([3, 5, 100], &device)?, Tensor::randn(100, &device)?);
        assert_eq!(kernels(&device, || x.mul(&weight)?.tanh()?.flatten()?.gt(0)?.float()?.sub(1))?, 1);
        assert_eq!(kernels(&device, || x.div(8)?.softmax(-1))?, 1);
        assert_eq!(kernels(&device, || F::layer_norm_with(&x.exp()?, 100, &weight, &weight, 1e-5))?, 1);
        assert_eq!(kernels(&device, || x.sub(&weight)?.square()?.sum_with(0, false, None))?, 1);
        assert_eq!(kernels(&device, || x.sub(&weight)?.abs()?.sum())?, 1);
    }
    Ok(())
}

#[test]
fn a_gpu_normalises_a_few_long_rows_in_one_kernel() -> Result<()> {
    let mut random = Random::new(8);
    for len in [1025, 2049, 5000] {
        let x = random.floats(&[3, len]);
        assert_agree(&variants(), "long rows", |device| {
            let x = x.on(device)?.contiguous()?;
            Ok(vec![F::rms_norm(&x, len)?, x.amax_with(-1, false)?])
        });
        for device in backends().into_iter().skip(1).filter(|_| len <= 4096) {
            let x = Tensor::randn([3, len], &device)?;
            assert_eq!(kernels(&device, || F::rms_norm(&x, len))?, 1);
        }
    }
    Ok(())
}

#[test]
fn an_optimizer_is_one_launch_on_a_gpu() -> Result<()> {
    for device in backends().into_iter().skip(1) {
        let leaves = (1..=70).map(|len| Tensor::ones_with(len, None, &device, true)).collect::<Result<Vec<_>>>()?;
        let mut optimizer = Sgd::new(leaves.clone(), 0.25)?;
        Tensor::cat(&leaves)?.square()?.sum()?.backward()?;
        let (stepped, profile) = talario::profile(|| optimizer.step())?;
        let kernels: Vec<_> = profile.runs.iter().map(|run| (&*run.kernel, &*run.ops)).collect();
        assert_eq!(kernels, [("pointwise over 64 tensors", "sgd"), ("pointwise over 6 tensors", "sgd")]);
        assert!(stepped.is_ok() && values(&Tensor::cat(&leaves)?).iter().all(|&weight| weight == 0.5));
    }
    Ok(())
}

#[test]
fn a_gather_waits_for_a_write_to_any_row_that_it_could_pick() -> Result<()> {
    for device in backends() {
        let (table, last) = (Tensor::zeros([3, 2], &device)?, Tensor::from_slice(&[2i64], 1, &device)?);
        table.select(0, 2)?.copy_(&Tensor::ones([2, 2], &device)?.cumsum(0)?.sum_with(0, false, None)?)?;
        assert_eq!(values(&table.index_select(0, &last)?), [3.0, 3.0]);
    }
    Ok(())
}

#[test]
fn a_weight_stays_packed_until_it_is_written() -> Result<()> {
    let device = cpu();
    let (x, weight) = (Tensor::randn([3, 70], &device)?, Tensor::randn([150, 70], &device)?);
    device.synchronize()?;
    let (used, first) = (device.stats().used_bytes, values(&F::linear(&x, &weight)?));
    for _ in 0..2 {
        assert_eq!(values(&F::linear(&x, &weight)?), first);
    }
    assert!(device.stats().used_bytes >= used + 150 * 70 * 4);
    assert_eq!(kernels(&device, || F::linear(&x, &weight))?, 1);
    weight.select(0, 149)?.neg_()?;
    for _ in 0..3 {
        assert_eq!(values(&F::linear(&x, &weight)?)[148..150], [first[148], -first[149]]);
    }
    Ok(())
}

#[test]
fn filters_stay_packed_until_they_are_written() -> Result<()> {
    for set in InstructionSet::available() {
        let device = Device::new(Cpu::new(set));
        // The second has k in chunks.
        for (channels, filters) in [(7, 70), (250, 3)] {
            let (x, weight) =
                (Tensor::randn([2, channels, 9, 8], &device)?, Tensor::randn([filters, channels, 3, 3], &device)?);
            device.synchronize()?;
            let (used, first) = (device.stats().used_bytes, values(&F::conv2d(&x, &weight)?));
            for _ in 0..2 {
                assert_eq!(values(&F::conv2d(&x, &weight)?), first);
            }
            assert!(device.stats().used_bytes >= used + weight.numel() * 4);
            weight.neg_()?;
            for _ in 0..3 {
                assert_eq!(values(&F::conv2d(&x, &weight)?.neg()?), first);
            }
        }
    }
    Ok(())
}

#[test]
fn eager_mode_fuses_and_drops_nothing() -> Result<()> {
    let device = Device::new(Cpu::new(InstructionSet::best()));
    let x = Tensor::randn([3, 3], &device)?;
    let work = || x.exp().and_then(|_| x.matmul(&x)?.relu());
    for (eager, expected) in [(false, 1), (true, 3)] {
        device.set_eager(eager);
        assert_eq!(kernels(&device, work)?, expected);
    }
    Ok(())
}

#[test]
fn scalars_seeds_and_offsets_are_not_part_of_a_plan() -> Result<()> {
    for device in backends() {
        let data = Tensor::arange_with(400.0, None, 1, None, &device, false)?;
        let compiled = count(
            &device,
            |stats| stats.compiled_plans,
            || {
                for step in 0..20 {
                    let noise = Tensor::rand(4, &device)?.mul(0)?;
                    let total = data.narrow(0, 4 * step, 4)?.mul(step as f64)?.add(&noise)?.sum()?;
                    drop(noise);
                    assert_eq!(total.item::<i64>()?, step * (16 * step + 6));
                }
                Ok(())
            },
        )?;
        assert_eq!(compiled, 1);
    }
    Ok(())
}

#[test]
fn internal_values_share_memory() -> Result<()> {
    let device = cpu();
    let x = Tensor::ones(1 << 18, &device)?;
    let end = (0..50).try_fold(x.clone(), |value, _| value.add(1))?;
    assert_eq!(end.amin()?.item::<f32>()?, 51.0);
    assert!(device.stats().peak_bytes < 5 << 20, "{:?}", device.stats());
    Ok(())
}

#[test]
fn a_relu_before_max_pooling_is_differentiated_at_the_pooled_size() -> Result<()> {
    let x = Tensor::randn_with([2, 8, 8], None, &cpu(), true)?;
    let (outcome, profile) = talario::profile(|| F::max_pool2d(&x.relu()?, 2)?.square()?.sum()?.backward())?;
    let last: Vec<_> = profile.runs.iter().rev().take(2).map(|run| (&*run.kernel, &*run.ops)).collect();
    assert_eq!(last, [("unpool [2, 8, 8]", "maxPool2d'"), ("pointwise [32]", "square' relu'")]);
    outcome
}

#[test]
fn the_relu_of_a_batch_norm_is_not_kept() -> Result<()> {
    let train = |device: &Device| {
        let leaf = |shape: &[usize]| Tensor::randn_with(shape, None, device, true);
        let (weight, scale, shift) = (leaf(&[8, 8])?, leaf(&[8])?, leaf(&[8])?);
        let layer = |x: Tensor, _| {
            F::batch_norm_with(&x.matmul(&weight)?, None, None, Some(&scale), Some(&shift), true, 0.1, 1e-5)?.relu()
        };
        (0..16).try_fold(Tensor::randn([1 << 15, 8], device)?, layer)?.sum()?.backward()?;
        Ok([weight, scale, shift].iter().filter_map(Tensor::grad).collect())
    };
    assert_agree(&variants(), "16 layers", train);
    let device = Device::new(Cpu::new(InstructionSet::best()));
    device.set_eager(false);
    let _gradients: Vec<Tensor> = train(&device)?;
    device.synchronize()?;
    // Each layer has 1 MiB before its normalisation, and as much after its activation.
    assert!(device.stats().peak_bytes < 25 << 20, "{:?}", device.stats());
    Ok(())
}

#[test]
fn an_activation_whose_input_is_kept_is_not_kept_too() -> Result<()> {
    let train = |device: &Device| {
        let weight = Tensor::randn_with([8, 8], None, device, true)?;
        let layer = |x: Tensor, _| F::gelu(&x.matmul(&weight)?);
        (0..16).try_fold(Tensor::randn([1 << 15, 8], device)?, layer)?.sum()?.backward()?;
        Ok(Vec::from_iter(weight.grad()))
    };
    assert_agree(&variants(), "16 layers", train);
    let device = Device::new(Cpu::new(InstructionSet::best()));
    device.set_eager(false);
    let _gradient = train(&device)?;
    device.synchronize()?;
    // Each layer has 1 MiB before its activation, and as much after it.
    assert!(device.stats().peak_bytes < 23 << 20, "{:?}", device.stats());
    Ok(())
}

#[test]
fn the_layers_of_a_transformer_share_a_plan_in_inference() -> Result<()> {
    let plans = |layers: usize| {
        let device = Device::new(Cpu::new(InstructionSet::best()));
        device.set_eager(false);
        let layer = |x: Tensor, _| F::scaled_dot_product_attention(&x, &x, &x)?.tanh();
        let work = || (0..layers).try_fold(Tensor::randn([9, 16], &device)?, layer);
        count(&device, |stats| stats.compiled_plans, work).map(|plans| (plans, device.stats().flushes))
    };
    assert_eq!((plans(3)?, plans(12)?), ((2, 4), (2, 13)));
    Ok(())
}

#[test]
fn the_gradients_of_neighbouring_slices_are_not_added_to_zeros() -> Result<()> {
    let x = Tensor::ones_with([2, 6], None, &cpu(), true)?;
    let gradient = |parts: &[(i64, i64)]| -> Result<_> {
        x.zero_grad();
        let scaled = parts.iter().map(|&(start, len)| x.narrow(1, start, len)?.mul(start + 1));
        let loss = Tensor::cat_with(&scaled.collect::<Result<Vec<_>>>()?, 1)?.sum()?;
        let kernels = kernels(&x.device(), || loss.backward())?;
        Ok((values(&x.grad().unwrap())[6..].to_vec(), kernels))
    };
    assert_eq!(gradient(&[(0, 2), (2, 2), (4, 2)])?, (vec![1.0, 1.0, 3.0, 3.0, 5.0, 5.0], 4));
    assert_eq!(gradient(&[(3, 1), (1, 2)])?.0, [0.0, 2.0, 2.0, 4.0, 0.0, 0.0]);
    assert_eq!(gradient(&[(0, 1), (2, 2), (3, 2)])?.0, [1.0, 0.0, 3.0, 7.0, 4.0, 0.0]);
    Ok(())
}

#[test]
fn the_plan_cache_is_bounded_and_forgets_the_oldest() -> Result<()> {
    let device = cpu();
    let misses = |len: usize| count(&device, |stats| stats.compiled_plans, || Tensor::ones(len, &device));
    (1..=600).try_for_each(|len| misses(len).map(drop))?;
    assert_eq!((misses(600)?, misses(1)?), (0, 1));
    Ok(())
}

#[test]
fn what_is_only_summed_is_fused_even_past_the_cap_on_memory() -> Result<()> {
    const SIDE: usize = 16_400;
    let device = Device::new(Cpu::new(InstructionSet::best()));
    let line = Tensor::ones(SIDE, &device)?;
    let total = || line.unsqueeze(1)?.add(&line)?.sum_with(1, false, None);
    // One kernel sums each chunk of a row, and another the chunks.
    assert_eq!(kernels(&device, total)?, 2);
    assert_eq!(values(&total()?), [2.0 * SIDE as f32; SIDE]);
    Ok(())
}

#[test]
fn work_that_is_never_read_is_flushed_at_a_cap() -> Result<()> {
    for device in backends() {
        let (total, flushes) = (floats(&[0.0], &[1], &device), device.stats().flushes);
        (0..2500).try_for_each(|_| total.add_(1))?;
        assert!(device.stats().flushes > flushes);
        assert_eq!(values(&total), [2500.0]);
    }
    Ok(())
}
