//! `Precision::Fast` rounds the factors of products, those within attention too, and changes nothing else.

use talario::nn::Functional as F;
use talario::{DType, Device, Precision, Result, Tensor, set_precision};
use talario_core::kernel::Convolution;

use crate::support::data::Random;
use crate::support::devices::{backends, cpu};
use crate::support::{Snapshot, values};

/// The result and both gradients of a product, where `round` is applied to each factor first.
fn product(
    shapes: [&[usize]; 2],
    device: &Device,
    round: [Option<DType>; 2],
    op: impl Fn(&Tensor, &Tensor) -> Result<Tensor>,
) -> Result<Vec<Snapshot>> {
    let mut random = Random::new(4);
    // With an odd last bit none is a tie, which may go either way.
    let odd = |random: &mut Random| f32::from_bits(random.between(-2.0, 2.0).to_bits() | 1);
    let mut floats = |shape: &[usize]| random.data(shape, DType::Float32, odd);
    let factors = shapes.map(&mut floats);
    let rounded =
        |tensor: Tensor, pass: usize| round[pass].map_or(Ok(tensor.clone()), |dtype| tensor.to_dtype(dtype)?.float());
    let leaves = |pass| {
        factors
            .each_ref()
            .map(|data| rounded(data.on(device).unwrap(), pass).unwrap().requires_grad_(true).unwrap().clone())
    };
    let ([a, b], for_gradient) = (leaves(0), leaves(1));
    let (result, again) = (op(&a, &b)?.tanh()?, op(&for_gradient[0], &for_gradient[1])?);
    again.backward_with(Some(&rounded(floats(&again.shape()).on(device)?, 1)?), false)?;
    Ok([result]
        .into_iter()
        .chain(for_gradient.iter().filter_map(Tensor::grad))
        .map(|tensor| Snapshot::of(&tensor))
        .collect())
}

#[test]
fn fast_products_are_exact_ones_of_rounded_factors() -> Result<()> {
    let linear = |x: &Tensor, weight: &Tensor| {
        F::linear_with(x, weight, &Tensor::ones(weight.shape()[0], &x.device())?)?.div(16)
    };
    let conv = |x: &Tensor, weight: &Tensor| F::conv2d_with(x, weight, None, [1, 2], 1, 1, 1)?.div(16);
    let strided = |x: &Tensor, weight: &Tensor| {
        F::conv2d_with(x, weight, &Tensor::ones(weight.shape()[0], &x.device())?, 2, [2, 1], [2, 1], 1)?.div(16)
    };
    let transposed =
        |x: &Tensor, weight: &Tensor| F::conv_transpose2d_with(x, weight, None, [1, 2], 1, 0, 1, 1)?.div(16);
    let batched = |a: &Tensor, b: &Tensor| a.matmul(b)?.div(16);
    type Op<'a> = &'a dyn Fn(&Tensor, &Tensor) -> Result<Tensor>;
    let cases: [([&[usize]; 2], Op<'_>); 12] = [
        ([&[37, 45], &[70, 45]], &linear),
        ([&[1028, 24], &[40, 24]], &linear),
        ([&[3, 2100], &[4, 2100]], &linear),
        ([&[128, 64, 8], &[128, 8, 64]], &batched),
        ([&[32, 256, 4], &[32, 4, 256]], &batched),
        ([&[60, 256, 4], &[60, 4, 256]], &batched),
        ([&[121, 200, 4], &[121, 4, 228]], &batched),
        ([&[2, 5, 9, 8], &[6, 5, 3, 3]], &conv),
        // These read 16-bit copies.
        ([&[264, 40], &[272, 40]], &linear),
        ([&[257, 12], &[259, 12]], &linear),
        ([&[3, 24, 19, 21], &[40, 24, 3, 3]], &strided),
        ([&[2, 64, 13, 11], &[64, 8, 4, 3]], &transposed),
    ];
    for device in backends() {
        // Gradients are too small for float16.
        let round = [device.info().fast, device.info().fast.filter(|&dtype| dtype == DType::BFloat16)];
        for (shapes, op) in cases {
            let (expected, exact) = (product(shapes, &cpu(), round, op)?, product(shapes, &cpu(), [None; 2], op)?);
            set_precision(Precision::Fast);
            let results = product(shapes, &device, [None; 2], op);
            set_precision(Precision::Exact);
            for (at, (result, expected)) in results?.iter().zip(&expected).enumerate() {
                result.assert_close(&expected.values, &format!("result {at} of {shapes:?} on {device}"));
            }
            assert_eq!(expected[0].values == exact[0].values, round[0].is_none());
        }
    }
    Ok(())
}

/// Outside a backward pass, so that a device with only float16 rounds too.
#[test]
fn a_fast_weight_gradient_is_the_exact_one_of_rounded_factors() -> Result<()> {
    let conv = Convolution {
        images: 3,
        groups: 1,
        in_channels: 24,
        out_channels: 48,
        input: [19, 11],
        output: [10, 9],
        kernel: [3, 2],
        stride: [2, 1],
        padding: [1, 0],
        dilation: [1, 2],
    };
    let mut random = Random::new(5);
    // Small whole numbers are exact in either type, and so are their sums.
    let factors = [[3, 48, 10, 9], [3, 24, 19, 11]]
        .map(|shape| random.data(&shape, DType::Float32, |random| random.between(-9.0, 9.0).round()));
    let on = |device: &Device| {
        let [gradient, input] = factors.each_ref().map(|data| data.on(device).unwrap());
        set_precision(Precision::Fast);
        let filters = conv.weight_gradient(&gradient.array(), &input.array());
        set_precision(Precision::Exact);
        filters.map(|filters| values(&Tensor::new(filters)))
    };
    for device in backends() {
        assert_eq!(on(&device)?, on(&cpu())?, "on {device}");
    }
    Ok(())
}

#[test]
fn a_rounded_copy_is_made_once_and_follows_writes() -> Result<()> {
    for device in backends() {
        let (x, weight) = (Tensor::ones([256, 8], &device)?, Tensor::ones([256, 8], &device)?);
        let multiply = || {
            device.synchronize()?;
            let before = device.stats().kernels;
            set_precision(Precision::Fast);
            let product = F::linear(&x, &weight);
            set_precision(Precision::Exact);
            Result::Ok((values(&product?)[0], device.stats().kernels - before))
        };
        let (first, second) = (multiply()?, multiply()?);
        weight.mul_(3)?;
        assert_eq!((first.0, second.0, multiply()?.0), (8.0, 8.0, 24.0));
        assert!(device.info().fast.is_none() || (first.1, second.1) == (3, 1), "{first:?}, then {second:?}");
    }
    Ok(())
}

#[test]
fn fast_attention_is_near_the_exact_one() -> Result<()> {
    for (causal, masked, dropout, [queries, keys, key_width, value_width]) in [
        (true, false, 0.0, [200, 200, 64, 64]),
        (false, true, 0.2, [70, 97, 16, 32]),
        (true, false, 0.0, [260, 270, 32, 16]),
        (true, true, 0.0, [130, 40, 128, 96]),
    ] {
        let attend = |device: &Device, precision| {
            talario::manual_seed(2);
            let shapes = [[2, queries, key_width], [2, keys, key_width], [2, keys, value_width]];
            let heads = shapes.map(|shape| Tensor::randn_with(shape, None, device, true).unwrap());
            let mask = masked.then(|| Tensor::rand([queries, keys], device)?.gt(0.3)).transpose()?;
            let [query, key, value] = &heads;
            set_precision(precision);
            let output =
                F::scaled_dot_product_attention_with(query, key, value, mask.as_ref(), dropout, causal, None, false)?;
            output.backward_with(Some(&Tensor::randn(output.shape(), device)?), false)?;
            set_precision(Precision::Exact);
            Result::Ok(
                [output]
                    .into_iter()
                    .chain(heads.iter().filter_map(Tensor::grad))
                    .map(|x| values(&x))
                    .collect::<Vec<_>>(),
            )
        };
        let exact = attend(&cpu(), Precision::Exact)?;
        for device in backends() {
            // A few roundings, each by up to half of the type's last place.
            let bound = device.info().fast.map_or(1e-5, |dtype| if dtype == DType::BFloat16 { 8e-3 } else { 1e-3 });
            let fast = attend(&device, Precision::Fast)?;
            for (at, (fast, exact)) in fast.iter().zip(&exact).enumerate() {
                let errors: f32 = fast.iter().zip(exact).map(|(a, b)| (a - b).powi(2)).sum();
                let error = (errors / exact.iter().map(|x| x * x).sum::<f32>()).sqrt();
                assert!(error < bound, "result {at} of {queries}x{keys} on {device} is off by {error}");
            }
            assert!(device.info().fast.is_none() || fast[0] != exact[0], "{device} did not round");
        }
    }
    Ok(())
}

#[test]
fn rounding_keeps_special_values() -> Result<()> {
    let special = [f32::INFINITY, f32::NEG_INFINITY, f32::from_bits(0x7fff_ffff), f32::from_bits(0x7f80_0001), 0.0];
    for device in backends() {
        let (column, one) = (Tensor::from_slice(&special, [5, 1], &device)?, Tensor::ones([1, 1], &device)?);
        set_precision(Precision::Fast);
        let product = column.matmul(&one);
        set_precision(Precision::Exact);
        assert_eq!(format!("{:?}", values(&product?)), "[inf, -inf, NaN, NaN, 0.0]");
    }
    Ok(())
}

#[test]
fn a_plan_is_for_one_precision() -> Result<()> {
    let devices = backends();
    let is_required = std::env::var_os("TALARIO_REQUIRE_EXACT_VULKAN").is_some();
    assert!(!is_required || devices.iter().any(|device| device.info().fast.is_some()), "no device has matrix units");
    for device in devices {
        let third = Tensor::full([1, 1], 1.0 / 3.0, &device)?;
        let squares = [Precision::Fast, Precision::Exact].map(|precision| {
            set_precision(precision);
            values(&third.matmul(&third).unwrap())[0]
        });
        assert_eq!((squares[0] != squares[1], squares[1]), (device.info().fast.is_some(), (1.0f32 / 3.0).powi(2)));
    }
    Ok(())
}
