//! Quantised and 16-bit weights, which are read in place.

use talario::nn::Functional as F;
use talario::{BlockFormat, DType, Device, QuantizedMatrix, Result, Tensor};
use talario_cpu::{Cpu, InstructionSet};

use crate::support::data::Random;
use crate::support::devices::{Subject, backends, cpu, exact_variants};
use crate::support::reference::quantized::{self as reference, Weight};
use crate::support::{Snapshot, assert_agree, floats, values};

fn subjects() -> Vec<Subject> {
    let device = Device::new(Cpu::new(InstructionSet::best().without_dot_products()));
    [exact_variants(), vec![Subject { name: "CPU without dot products".into(), device }]].concat()
}

fn cpu_subjects() -> Vec<Subject> {
    subjects().into_iter().filter(|subject| subject.device.info().id == "cpu").collect()
}

/// A software driver compiles slowly, so it takes part either as it is or held to the minimum limits.
fn quick_subjects(minimum: bool) -> Vec<Subject> {
    let takes_part = |Subject { name, device }: &Subject| {
        device.info().id == "cpu" || device.info().gpu || name.contains("minimum") == minimum
    };
    subjects().into_iter().filter(takes_part).collect()
}

struct Matrix {
    format: BlockFormat,
    rows: Vec<Vec<u8>>,
}

impl Matrix {
    /// Any bytes, with finite scales of which some are subnormal. The first rows have the extreme numbers throughout.
    fn random(format: BlockFormat, [n, k]: [usize; 2], random: &mut Random) -> Self {
        let row = |row: usize| {
            let byte = |_| [0xff, 0x80, 0x00].get(row).copied().unwrap_or_else(|| random.bits() as u8);
            let mut bytes: Vec<u8> = (0..format.row_bytes(k).unwrap()).map(byte).collect();
            for block in bytes.chunks_mut(format.block_bytes()) {
                reference::halves(format).iter().for_each(|at| block[at + 1] = random.bits() as u8 & 0x9f);
            }
            bytes
        };
        Self { format, rows: (0..n).map(row).collect() }
    }

    fn on(&self, device: &Device) -> Result<QuantizedMatrix> {
        let shape = [self.rows.len(), self.rows[0].len()];
        QuantizedMatrix::new(&Tensor::from_bytes(&self.rows.concat(), shape, DType::UInt8, device)?, self.format)
    }

    fn weights(&self) -> Vec<Vec<Weight>> {
        let k = self.format.columns(self.rows[0].len()).unwrap();
        self.rows.iter().map(|row| (0..k).map(|at| reference::weight(self.format, row, at)).collect()).collect()
    }
}

/// Each row starts with a group of the largest integers, and every other one ends in a group of zeros.
fn input([m, k]: [usize; 2], random: &mut Random) -> Vec<f32> {
    let element = |at: usize| match (at / k % 2, at % k) {
        (odd, 0..32) => [3.0, -3.0][odd],
        (1, column) if column >= k - 32 => 0.0,
        _ => random.between(-2.0, 2.0),
    };
    (0..m * k).map(element).collect()
}

fn assert_defined(subjects: &[Subject], format: BlockFormat, [m, n, k]: [usize; 3]) {
    let (mut random, context) = (Random::new(1), format!("{m}x{n}x{k} in {format}"));
    let (matrix, x) = (Matrix::random(format, [n, k], &mut random), input([m, k], &mut random));
    let (bias, residual) = (random.floats(&[n]), random.floats(&[m * n]).values);
    let results = assert_agree(subjects, &context, |device| {
        let product = matrix.on(device)?.linear(&floats(&x, &[m, k], device), Some(&bias.on(device)?))?;
        Ok(vec![product.add(&floats(&residual, &[m, n], device))?])
    });
    let weights = matrix.weights();
    for (at, &got) in results[0].values.iter().enumerate() {
        let expected = reference::product(&x[at / n * k..][..k], &weights[at % n]) + bias.values[at % n] + residual[at];
        assert_eq!(got, f64::from(expected), "element {at} of {context}");
    }
}

#[test]
fn each_format_has_the_bits_of_the_definition_everywhere() {
    for &format in BlockFormat::ALL {
        // An odd number of blocks makes rows start in the middle of a word.
        let k = if format.block_len() == 32 { 67 * 32 } else { 9 * 256 };
        assert_defined(&quick_subjects(false), format, [1, 19, k]);
        assert_defined(&quick_subjects(true), format, [11, 5, k]);
        assert_defined(&cpu_subjects(), format, [6, 37, format.block_len()]);
    }
}

#[test]
fn so_do_ragged_tiles_and_long_rows() {
    for (format, sizes, minimum) in [
        (BlockFormat::Q8_0, [3, 70, 96], false),
        (BlockFormat::Q4K, [8, 17, 2304], true),
        (BlockFormat::Q4_0, [70, 67, 160], false),
        (BlockFormat::Q4_0, [1, 1, 32], true),
    ] {
        assert_defined(&quick_subjects(minimum), format, sizes);
    }
    // More input than a task rounds at once, and more outputs than it finishes together.
    assert_defined(&cpu_subjects(), BlockFormat::Q8_0, [101, 3, 2112]);
    assert_defined(&cpu_subjects(), BlockFormat::Q6K, [1, 3, 700 * 256]);
    assert_defined(&cpu_subjects(), BlockFormat::Q5_1, [128, 300, 32]);
}

#[test]
fn a_row_has_the_same_bits_in_any_batch_and_on_any_threads() -> Result<()> {
    let (x, weight) = (Tensor::randn([261, 512], &cpu())?, Tensor::randn([203, 512], &cpu())?);
    let (matrix, halves) = (QuantizedMatrix::quantize(&weight, BlockFormat::Q8_0)?, weight.to_dtype(DType::Float16)?);
    for is_quantized in [true, false] {
        let layer = |x: &Tensor| if is_quantized { matrix.linear(x, None) } else { F::linear(x, &halves) };
        let all = layer(&x)?.tanh()?;
        for (threads, first, count) in [(1, 0, 261), (7, 0, 261), (3, 260, 1), (2, 5, 2), (7, 9, 7), (2, 100, 33)] {
            talario::set_threads(threads)?;
            let some = layer(&x.narrow(0, first, count)?)?.tanh()?;
            assert_eq!(values(&some), values(&all.narrow(0, first, count)?), "{count} rows on {threads} threads");
        }
    }
    Ok(())
}

#[test]
fn only_a_row_that_is_not_finite_gives_nan() {
    let mut random = Random::new(2);
    let matrix = Matrix::random(BlockFormat::Q4_0, [9, 32], &mut random);
    let peaks = [f32::NAN, f32::NEG_INFINITY, 1e30, 2e-36, 1e-37, -1e-40, 0.0];
    let x: Vec<f32> = peaks.iter().flat_map(|&peak| (0..32).map(move |at| if at == 7 { peak } else { 0.0 })).collect();
    let results = assert_agree(&subjects(), "linear", |device| {
        Ok(vec![matrix.on(device)?.linear(&floats(&x, &[peaks.len(), 32], device), None)?])
    });
    for (at, value) in results[0].values.iter().enumerate() {
        assert!(if at / 9 < 2 { value.is_nan() } else { value.is_finite() }, "element {at} is {value}");
    }
}

#[test]
fn rows_are_looked_up_and_dequantised_exactly() {
    for &format in BlockFormat::ALL {
        let matrix = Matrix::random(format, [5, 3 * format.block_len()], &mut Random::new(3));
        let results = assert_agree(&subjects(), format.name(), |device| {
            let ids = Tensor::from_slice(&[4_i64, 0, 3, 3, 1, 2], [2, 3], device)?;
            Ok(vec![matrix.on(device)?.embedding(&ids)?])
        });
        let weights = matrix.weights();
        let rows = [4, 0, 3, 3, 1, 2].into_iter().flat_map(|row| &weights[row]);
        assert_eq!(results[0].shape, [2, 3, 3 * format.block_len()]);
        assert_eq!(results[0].values, rows.map(|weight| f64::from(weight.value())).collect::<Vec<_>>(), "{format}");
    }
}

#[test]
fn views_of_the_input_and_of_the_blocks_read_like_copies() -> Result<()> {
    let mut random = Random::new(4);
    let (matrix, x) = (Matrix::random(BlockFormat::Q4_0, [7, 96], &mut random), random.floats(&[3, 97]));
    for device in backends() {
        let (blocks, x) = (matrix.on(&device)?.blocks(), x.on(&device)?.narrow(1, 1, 96)?);
        let expected = values(&matrix.on(&device)?.linear(&x.contiguous()?, None)?.narrow(1, 1, 5)?);
        let shifted = Tensor::cat_with(&[blocks.narrow(1, 0, 1)?, blocks.clone()], 1)?;
        for view in [shifted.narrow(1, 1, 54)?, blocks.t()?.contiguous()?.t()?, blocks] {
            assert_eq!(
                values(&QuantizedMatrix::new(&view.narrow(0, 1, 5)?, matrix.format)?.linear(&x, None)?),
                expected
            );
        }
    }
    Ok(())
}

#[test]
fn gradients_are_those_of_the_dequantised_weights() -> Result<()> {
    // The larger one is widened in two slices.
    for (devices, [n, k]) in [(backends(), [21, 64]), (vec![cpu()], [2100, 2048])] {
        for device in devices {
            let matrix = QuantizedMatrix::quantize(&Tensor::randn([n, k], &device)?, BlockFormat::Q4_0)?;
            let (x, upstream) = (Tensor::randn([2, 3, k], &device)?, Tensor::randn([2, 3, n], &device)?);
            let gradients = |layer: &dyn Fn(&Tensor, &Tensor) -> Result<Tensor>| -> Result<[Snapshot; 2]> {
                let (x, bias) = (x.detach(), Tensor::zeros([n], &device)?);
                layer(x.requires_grad_(true)?, bias.requires_grad_(true)?)?.backward_with(Some(&upstream), false)?;
                Ok([x, bias].map(|leaf| Snapshot::of(&leaf.grad().unwrap())))
            };
            let expected = gradients(&|x, bias| F::linear_with(x, &matrix.dequantize()?, Some(bias)))?;
            for (got, expected) in gradients(&|x, bias| matrix.linear(x, Some(bias)))?.iter().zip(expected) {
                got.assert_close(&expected.values, "a gradient");
            }
        }
    }
    Ok(())
}

#[test]
fn a_16_bit_weight_is_read_in_place_with_the_bits_of_its_float32_copy() -> Result<()> {
    // One chain or several with a short last one, each height of strip, rows that share a set of L1, and the GEMM with
    // passes that end within a step.
    let cases = [[1, 37, 608], [3, 9, 2592], [8, 35, 96], [9, 17, 2048], [50, 70, 1184], [61, 5, 2080]];
    for ([m, n, k], dtype) in cases.into_iter().flat_map(|sizes| [(sizes, DType::Float16), (sizes, DType::BFloat16)]) {
        let subjects = if m > 8 { cpu_subjects() } else { quick_subjects(dtype == DType::BFloat16) };
        // Some rows are subnormal in float16.
        let scales = Tensor::randn([n, 1], &cpu())?.mul(6.0)?.sub(6.0)?.exp()?.clamp_max(1e3)?;
        let weight = Tensor::randn([n, k], &cpu())?.mul(&scales)?.to_dtype(dtype)?;
        let (x, bias) = (Tensor::randn([m, k], &cpu())?, Tensor::randn([n], &cpu())?);
        let layer = |weight: &Tensor, device: &Device| {
            F::linear_with(&x.to_device(device)?, &weight.to_device(device)?, Some(&bias.to_device(device)?))?.neg()
        };
        let results = assert_agree(&subjects, "linear", |device| Ok(vec![layer(&weight, device)?]));
        assert_eq!(results[0].values, Snapshot::of(&layer(&weight.float()?, &cpu())?).values, "{m}x{n}x{k} in {dtype}");

        let another = Tensor::from_bytes(&weight.to_bytes()?, [n, k], dtype, &cpu())?;
        let before = cpu().stats().used_bytes;
        values(&layer(&another, &cpu())?);
        assert_eq!(cpu().stats().used_bytes, before, "{m}x{n}x{k} in {dtype} keeps a copy");
    }
    Ok(())
}
