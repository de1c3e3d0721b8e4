//! Convolutions that are large enough for Winograd's method.

use talario::nn::Functional as F;
use talario::{Device, Result, Tensor};

use crate::support::data::{Data, Random};
use crate::support::devices::{cpu, exact_variants, variants};
use crate::support::{assert_agree, values};

/// The output and the gradients of the images and the weight, from those two and the gradient of the output.
fn passes([images, weight, gradient]: &[Data; 3], padding: [usize; 2], device: &Device) -> Result<Vec<Tensor>> {
    let (images, weight) = (images.leaf_on(device)?, weight.leaf_on(device)?);
    let output = F::conv2d_with(&images, &weight, None, 1, talario::Ints::from(padding), 1, 1)?;
    output.backward_with(Some(&gradient.on(device)?), false)?;
    Ok([Some(output), images.grad(), weight.grad()].into_iter().flatten().collect())
}

/// The same three, by the definition of a convolution.
fn defined([images, weight, gradient]: &[Data; 3], padding: [usize; 2]) -> [Vec<f64>; 3] {
    let (&[_, from, height, width], &[_, to, down, across]) = (&images.shape[..], &gradient.shape[..]) else {
        panic!()
    };
    let [mut output, mut of_images, mut of_weight] =
        [gradient, images, weight].map(|data| vec![0.0; data.values.len()]);
    for (at, &g) in gradient.values.iter().enumerate() {
        let (image, filter, y, x) =
            (at / (to * down * across), at / (down * across) % to, at / across % down, at % across);
        for tap in 0..9 {
            let (y, x) = ((y + tap / 3).wrapping_sub(padding[0]), (x + tap % 3).wrapping_sub(padding[1]));
            for channel in 0..from {
                let tap = (filter * from + channel) * 9 + tap;
                if y >= height || x >= width {
                    // The padding takes part as zeros.
                    of_weight[tap] += f64::from(g) * 0.0;
                    continue;
                }
                let pixel = ((image * from + channel) * height + y) * width + x;
                output[at] += f64::from(images.values[pixel]) * f64::from(weight.values[tap]);
                of_images[pixel] += f64::from(g) * f64::from(weight.values[tap]);
                of_weight[tap] += f64::from(g) * f64::from(images.values[pixel]);
            }
        }
    }
    [output, of_images, of_weight]
}

#[test]
fn each_pass_is_close_to_the_definition_and_the_same_everywhere() {
    // Ragged tiles and channels, several patches across and down, and padding from none to more than a tile.
    // The first has several slices of filters. The next three have so few tiles that a CPU multiplies the filters as it
    // transforms them.
    let cases = [
        ([8, 240, 131], [7, 7], [1, 1]),
        ([1, 460, 70], [8, 7], [1, 1]),
        ([1, 70, 460], [7, 7], [1, 1]),
        ([3, 131, 70], [7, 8], [1, 1]),
        ([2, 64, 64], [14, 14], [1, 1]),
        ([1, 70, 83], [10, 69], [0, 2]),
        ([1, 65, 64], [41, 3], [1, 7]),
    ];
    for ([count, from, to], [height, width], padding) in cases {
        let output = [count, to, height + 2 * padding[0] - 2, width + 2 * padding[1] - 2];
        let mut random = Random::new(1);
        let operands = [[count, from, height, width], [to, from, 3, 3], output].map(|shape| random.floats(&shape));
        let (_, profile) = talario::profile(|| passes(&operands, padding, &cpu())).unwrap();
        // The weight's gradient needs more tiles than a few small images have.
        let tiles = count * output[2].div_ceil(4) * output[3].div_ceil(4);
        let direct = profile.runs.iter().filter(|run| run.kernel.starts_with("conv")).count();
        assert_eq!(direct, usize::from(tiles < 32), "{output:?}");

        // Only the CPU cuts the filters into slices, and the slower variants would take long over them.
        let variants = if from * to > 10_000 { variants()[..1].to_vec() } else { variants() };
        let results = assert_agree(&variants, "conv2d", |device| passes(&operands, padding, device));
        for (got, expected) in results.iter().zip(defined(&operands, padding)) {
            let squares: f64 = got.values.iter().zip(&expected).map(|(a, b)| (a - b).powi(2)).sum();
            let error = (squares / expected.iter().map(|value| value * value).sum::<f64>()).sqrt();
            assert!(error < 2e-6, "{output:?}: the relative error is {error}");
        }
    }
}

#[test]
fn outputs_are_nan_or_infinite_just_where_the_definition_is() {
    let mut random = Random::new(3);
    let mut operands = [[2, 64, 11, 12], [65, 64, 3, 3], [2, 65, 11, 12]].map(|shape| random.floats(&shape));
    for data in [0, 2] {
        for value in [f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::INFINITY] {
            let at = random.below(operands[data].values.len());
            operands[data].values[at] = value;
        }
    }
    let two_passes = |device: &Device| Ok(passes(&operands, [1, 1], device)?[..2].to_vec());
    let results = assert_agree(&exact_variants(), "conv2d", two_passes);
    for (got, expected) in results.iter().zip(defined(&operands, [1, 1])) {
        let finite = expected.iter().filter(|value| value.is_finite()).count();
        assert!(expected.len() / 2 < finite && finite < expected.len());
        got.assert_close(&expected, "conv2d");
    }
}

#[test]
fn a_weights_gradient_is_nan_or_infinite_just_where_the_definition_is() {
    // The second has several slices of filters, and the slower variants would take long over them.
    let cases = [([4, 64, 67], [1, 0], exact_variants()), ([3, 461, 70], [0, 2], Vec::new())];
    for ([count, from, to], padding, variants) in cases {
        let (mut random, output) = (Random::new(5), [count, to, 9 + 2 * padding[0], 12 + 2 * padding[1]]);
        let mut operands = [[count, from, 11, 14], [to, from, 3, 3], output].map(|shape| random.floats(&shape));
        for data in [0, 2] {
            // A corner is under only some taps, and only some of its own taps are on the padding.
            let (plane, values) = (operands[data].shape[2] * operands[data].shape[3], &mut operands[data].values);
            let places = [0, 3 * plane - 1, values.len() - 1, random.below(values.len()), 5 * plane + 30];
            let spoilers = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::INFINITY];
            places.into_iter().zip(spoilers).for_each(|(at, value)| values[at] = value);
        }
        let (_, profile) = talario::profile(|| passes(&operands, padding, &cpu())).unwrap();
        assert!(profile.runs.iter().all(|run| !run.kernel.starts_with("conv")));
        let results = assert_agree(&variants, "conv2d", |device| Ok(passes(&operands, padding, device)?[2..].to_vec()));
        let [.., expected] = defined(&operands, padding);
        let is_mixed = |taps: &[f64]| taps.iter().any(|tap| tap.is_nan()) && taps.iter().any(|tap| tap.is_finite());
        assert!(expected.chunks(9).any(is_mixed) && expected.iter().any(|tap| tap.is_infinite()));
        results[0].assert_close(&expected, "the weight's gradient");
    }
}

#[test]
fn a_large_pixel_disturbs_only_its_tiles_and_by_millionths_of_its_terms() -> Result<()> {
    let mut random = Random::new(4);
    let mut operands = [[1, 64, 16, 16], [64, 64, 3, 3], [1, 64, 16, 16]].map(|shape| random.floats(&shape));
    operands[0].values[5 * 16 + 6] = 1e12;
    let ([expected, ..], got) = (defined(&operands, [1, 1]), values(&passes(&operands, [1, 1], &cpu())?[0]));
    for (at, (got, expected)) in got.into_iter().zip(expected).enumerate() {
        let shares_a_tile = at / 16 % 16 / 4 == 1 && at % 16 / 4 == 1;
        let error = (f64::from(got) - expected).abs();
        assert!(error < if shares_a_tile { 4e-6 * 2e12 } else { 1e-3 }, "element {at} is off by {error}");
    }
    Ok(())
}

#[test]
fn an_image_has_the_same_bits_in_any_batch_and_from_kept_filters() -> Result<()> {
    // Enough images for several slices.
    let (images, weight) = (Tensor::randn([61, 64, 16, 16], &cpu())?, Tensor::randn([64, 64, 3, 3], &cpu())?);
    let convolve = |images: &Tensor| F::conv2d_with(images, &weight, None, 1, 1, 1, 1);
    let all = convolve(&images)?;
    for image in [0, 31, 60, 60] {
        assert_eq!(values(&convolve(&images.narrow(0, image, 1)?)?), values(&all.narrow(0, image, 1)?));
    }
    weight.mul_(2)?;
    assert_eq!(values(&convolve(&images)?), values(&all.mul(2)?));
    Ok(())
}
