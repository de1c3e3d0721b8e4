//! Vulkan devices that are held to the limits of GPUs which the tests never run on.

use talario::nn::Functional as F;
use talario::{DType, Device, ErrorKind, Result, Tensor};
use talario_vulkan::{Limits, Vulkan, adapters};

use crate::support::assert_agree;
use crate::support::data::Random;
use crate::support::devices::{Subject, backends};

fn held_to(change: impl Fn(&mut Limits)) -> Vec<Subject> {
    let hold = |device: &Device| {
        let adapter = adapters().unwrap().iter().find(|adapter| adapter.id() == device.info().id).unwrap();
        let mut limits = Limits::of(adapter);
        change(&mut limits);
        Subject { name: adapter.name(), device: Device::new(Vulkan::open(adapter, limits).unwrap()) }
    };
    backends().iter().skip(1).map(hold).collect()
}

/// A workgroup that ran twice, or never, would show in the writes in place.
fn many_kernels(device: &Device) -> Result<Vec<Tensor>> {
    let mut random = Random::new(5);
    let (a, b) = (random.floats(&[150, 70]).on(device)?, random.floats(&[70, 130]).on(device)?);
    let heads = random.floats(&[1, 3, 70, 16]).on(device)?;
    let product = a.matmul(&b)?;
    product.add_(1.0)?;
    Ok(vec![product.softmax(1)?, product, F::scaled_dot_product_attention(&heads, &heads, &heads)?])
}

#[test]
fn a_kernel_that_would_outlast_a_watchdog_is_cut_into_submissions() {
    let subjects = held_to(|limits| limits.kernel_work = 200_000);
    assert_agree(&subjects, "cut kernels", many_kernels);
    for Subject { device, .. } in &subjects {
        let (_, profile) = talario::profile(|| many_kernels(device)?[1].to_vec::<f32>()).unwrap();
        let products = profile.runs.iter().filter(|run| run.ops.contains("matmul")).count();
        assert_eq!(products, 1, "the profile counts a cut kernel once");
    }
}

#[test]
fn more_workgroups_than_a_dispatch_takes_are_several_dispatches() {
    assert_agree(&held_to(|limits| limits.workgroups = 3), "few workgroups", many_kernels);
}

#[test]
fn unified_memory_without_a_cache_is_read_through_a_staging_buffer() {
    assert_agree(&held_to(|limits| limits.unified_is_cached = false), "uncached memory", |device| {
        // Larger than the staging buffer, and read from an offset.
        let values = Random::new(1).floats(&[300_000]).on(device)?;
        Ok(vec![values.narrow(0, 7, 299_000)?, values.mul(2)?])
    });
}

#[test]
fn a_tensor_past_the_largest_buffer_is_refused_and_smaller_ones_still_add_up_to_more() {
    const MOST: usize = 1 << 20;
    let subjects = held_to(|limits| limits.largest_buffer = MOST);
    for Subject { device, .. } in &subjects {
        let too_large = Tensor::ones([MOST / DType::Float32.size() + 1], device).and_then(|ones| ones.to_bytes());
        assert_eq!(too_large.map(drop).unwrap_err().kind(), ErrorKind::Memory);
    }
    assert_agree(&subjects, "a workspace of several buffers", |device| {
        let x = Random::new(3).floats(&[400, 400]).on(device)?;
        let turned = |x: &Tensor| x.flip([0])?.cumsum(1);
        Ok(vec![turned(&x)?.add(&turned(&x.t()?)?)?.add(&turned(&x.neg()?)?)?])
    });
}
