//! Bad input gets an error that names the cause, and everything else goes on working.

use proptest::prelude::*;
use talario::nn::{Functional as F, Linear, Module};
use talario::optim::{Adam, Optimizer};
use talario::{DType, Device, DeviceInfo, ErrorKind, Result, Scalar, Tensor};
use talario_autograd::registry::samples::Arg;
use talario_autograd::registry::{Op, Types, Value, ops};
use talario_core::backend::{Backend, Buffer, Executable, Fault, Preferences};
use talario_cpu::{Cpu, InstructionSet};

use crate::support::data::Random;
use crate::support::devices::{backends, cpu};
use crate::support::samples::arguments;
use crate::support::{config, floats, values};

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(message), "{:?}: {error}", error.kind());
}

#[test]
fn mistakes_are_named_with_their_values() -> Result<()> {
    use ErrorKind::{Argument, DType as Type, Index, Shape};
    let zeros = |shape: &[usize]| Tensor::zeros(shape, &cpu()).unwrap();
    let (matrix, image) = (zeros(&[2, 3]), zeros(&[1, 2, 4, 4]));
    assert_fails(
        matrix.matmul(&zeros(&[2])),
        Shape,
        "matmul: cannot multiply [2, 3] by [2]; the inner sizes 3 and 2 differ",
    );
    assert_fails(matrix.add(&zeros(&[2])), Shape, "add: cannot broadcast [2, 3] with [2]; the sizes 3 and 2 differ");
    assert_fails(matrix.long()?.matmul(&zeros(&[3])), Type, "matmul: the first factor must be float32, not int64");
    assert_fails(matrix.reshape([4, -1]), Shape, "reshape: cannot arrange the 6 elements of [2, 3] as [4, -1]");
    assert_fails(matrix.t()?.view(6), Shape, "use reshape()");
    assert_fails(matrix.sum_with(2, false, None), Index, "sum: dimension 2 is out of range for shape [2, 3]");
    assert_fails(matrix.long()?.div_(2), Type, "div_: the result is float32, which does not fit this int64 tensor");
    assert_fails(matrix.expand([2, 2, 3])?.zero_(), Argument, "expanded");
    assert_fails(
        F::conv2d(&image, &zeros(&[1, 3, 3, 3])),
        Shape,
        "conv2d: the input [1, 2, 4, 4] has 2 channels, but a weight of shape [1, 3, 3, 3] takes 3",
    );
    assert_fails(F::max_pool2d(&image, 5), Shape, "maxPool2d: the window spans 5");
    assert_fails(
        F::cross_entropy(&matrix, &zeros(&[2])),
        Type,
        "crossEntropy: class labels must be int64, not float32",
    );
    assert_fails(Tensor::zeros([1i64 << 40, 1 << 40], &cpu()), Shape, "past the limit of 2147483647 elements");
    assert_fails(Tensor::zeros([1; 9], &cpu()), Shape, "9 dimensions are more than the limit of 8");
    assert_fails(Tensor::from_bytes(&[0; 5], 2, DType::Float32, &cpu()), Shape, "takes 8 bytes, but 5 were given");
    assert_fails(Tensor::full_with(1, 300, DType::UInt8, &cpu(), false), Type, "full: 300 does not fit uint8");
    assert_fails(matrix.long()?.fill_(f64::NAN), Type, "fill_: NaN does not fit int64");
    assert_fails(Tensor::randint_with(0, 257, 1, DType::UInt8, &cpu(), false), Type, "256 does not fit uint8");
    assert_fails(Tensor::randperm_with(257, DType::UInt8, &cpu(), false), Type, "256 does not fit uint8");
    assert_fails(talario::device("cuda"), ErrorKind::Device, "there is no device 'cuda'");
    assert_fails(talario::device("vulkan:99"), ErrorKind::Device, "'vulkan:99' is not available");
    for device in &backends()[1..] {
        assert_fails(
            matrix.add(&matrix.to_device(device)?),
            ErrorKind::Device,
            &format!("add: the tensors are on different devices, cpu and {device}"),
        );
    }
    Ok(())
}

#[test]
fn a_bad_index_is_reported_once_by_the_next_read() -> Result<()> {
    for device in backends() {
        let rows = floats(&[1.0, 2.0, 3.0], &[3], &device);
        for index in [3, -1, i64::MAX, 1 << 32] {
            let bystander = rows.mul(2)?;
            drop(rows.index_select(0, &Tensor::from_slice(&[0, index], 2, &device)?)?);
            assert_fails(
                bystander.to_bytes(),
                ErrorKind::Index,
                &format!("indexSelect: index {index} is out of range for 3 positions"),
            );
            assert_eq!(values(&bystander), [2.0, 4.0, 6.0]);
        }
        let nothing = Tensor::zeros(0, &device)?;
        assert_fails(
            nothing.index_select(0, &Tensor::from_slice(&[5i64], 1, &device)?),
            ErrorKind::Index,
            "index 5 is out of range for 0",
        );
    }
    Ok(())
}

#[test]
fn a_column_is_not_compared_with_a_row() -> Result<()> {
    let (column, row) = (Tensor::ones([3, 1], &cpu())?, Tensor::ones(3, &cpu())?);
    let message =
        "an input of shape [3, 1] and a target of shape [3] would be compared in all pairs; reshape one to match";
    assert_fails(F::mse_loss(&column, &row), ErrorKind::Shape, &format!("mseLoss: {message}"));
    assert_fails(F::huber_loss(&column, &row), ErrorKind::Shape, &format!("huberLoss: {message}"));
    Ok(())
}

#[test]
fn data_that_breaks_a_rule_is_reported_by_the_next_read() -> Result<()> {
    for device in backends() {
        let (ints, floats) =
            (Tensor::from_slice(&[2i64, 0], 2, &device)?, Tensor::from_slice(&[-0.5f32, 2.0], 2, &device)?);
        let fails = |outcome: Result<Tensor>, kind, message| {
            assert_fails(outcome.and_then(|result| result.to_bytes()), kind, message)
        };
        fails(ints.remainder(&ints), ErrorKind::Argument, "remainder: an integer was divided by zero");
        fails(
            floats.multinomial(1),
            ErrorKind::Argument,
            "multinomial: the weights of a row must be finite, not negative, and not all zero",
        );
        fails(floats.bernoulli(), ErrorKind::Argument, "bernoulli: a probability is not from 0 to 1");
        fails(
            F::binary_cross_entropy(&floats, &floats.sigmoid()?),
            ErrorKind::Argument,
            "binaryCrossEntropy: an input or a target is not from 0 to 1; for logits, use binaryCrossEntropyWithLogits",
        );
        fails(F::one_hot_with(&ints, 2), ErrorKind::Index, "oneHot: class 2 is out of range for 2 classes");
        fails(
            F::embedding(&ints, &floats.unsqueeze(1)?),
            ErrorKind::Index,
            "embedding: index 2 is out of range for 2 rows",
        );
        fails(floats.scatter(0, &ints, 1.0), ErrorKind::Index, "scatter: index 2 is out of range for 2 positions");
        device.synchronize()?;
    }
    Ok(())
}

#[test]
fn a_bad_label_never_reaches_the_weights() -> Result<()> {
    for device in backends() {
        let model = Linear::new(2, 3, &device)?;
        let mut optimizer = Adam::new(model.parameters(), 0.1)?;
        let mut step = |label: i64| {
            optimizer.zero_grad();
            F::cross_entropy(
                &model.forward(&Tensor::ones([2, 2], &device)?)?,
                &Tensor::from_slice(&[0, label], 2, &device)?,
            )?
            .backward()?;
            optimizer.step().and_then(|()| device.synchronize())
        };
        let before = values(&model.weight);
        assert_fails(step(3), ErrorKind::Index, "crossEntropy: label 3 is out of range for 3 classes");
        assert_eq!(values(&model.weight), before);
        step(2)?;
        assert_ne!(values(&model.weight), before);
    }
    Ok(())
}

/// The CPU, claiming one amount of memory and granting another.
struct Cramped {
    cpu: Cpu,
    info: DeviceInfo,
    largest_grant: usize,
    preferences: Preferences,
}

fn cramped(claimed: usize, largest_grant: usize) -> Device {
    cramped_with(claimed, largest_grant, |_| ())
}

fn cramped_with(claimed: usize, largest_grant: usize, prefer: impl FnOnce(&mut Preferences)) -> Device {
    let cpu = Cpu::new(InstructionSet::best());
    let mut preferences = cpu.preferences();
    prefer(&mut preferences);
    let mut info = cpu.info().clone();
    info.memory = claimed;
    Device::new(Cramped { cpu, info, largest_grant, preferences })
}

#[allow(unsafe_code)]
impl Backend for Cramped {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn preferences(&self) -> Preferences {
        self.preferences
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        talario_core::ensure!(bytes <= self.largest_grant, Memory, "refused");
        self.cpu.allocate(bytes)
    }

    unsafe fn free(&self, buffer: Buffer) {
        // SAFETY: the same contract.
        unsafe { self.cpu.free(buffer) }
    }

    unsafe fn upload(&self, buffer: &Buffer, data: &[u8]) -> Result<()> {
        // SAFETY: the same contract.
        unsafe { self.cpu.upload(buffer, data) }
    }

    unsafe fn download(&self, buffer: &Buffer, offset: usize, data: &mut [u8]) -> Result<()> {
        // SAFETY: the same contract.
        unsafe { self.cpu.download(buffer, offset, data) }
    }

    fn compile(&self, plan: &talario_core::plan::Plan) -> Result<Box<dyn Executable>> {
        self.cpu.compile(plan)
    }

    fn wait(&self) -> Result<()> {
        self.cpu.wait()
    }

    fn take_fault(&self) -> Result<Option<Fault>> {
        self.cpu.take_fault()
    }
}

#[test]
fn the_op_that_runs_out_of_memory_is_the_one_that_fails() -> Result<()> {
    let device = cramped(1 << 20, usize::MAX);
    assert_fails(
        Tensor::zeros(1 << 20, &device),
        ErrorKind::Memory,
        "zeros: out of memory on cpu: 4194304 bytes are needed",
    );
    assert_fails(Tensor::empty(1 << 20, &device), ErrorKind::Memory, "empty: out of memory");
    let held = [1, 2, 3].map(|value| Tensor::full(70_000, f64::from(value), &device).unwrap());
    assert_fails(held[0].add(1), ErrorKind::Memory, "add: out of memory");
    assert_eq!(held.map(|tensor| tensor.amax().unwrap().item::<i64>().unwrap()), [1, 2, 3]);
    Ok(())
}

#[test]
fn work_survives_a_flush_that_finds_no_memory() -> Result<()> {
    let device = cramped(1 << 30, 1 << 16);
    let (small, large) = (Tensor::full(2, 7.0, &device)?, Tensor::zeros(1 << 20, &device)?);
    assert_fails(small.to_bytes(), ErrorKind::Memory, "refused");
    drop(large);
    assert_eq!(values(&small), [7.0, 7.0]);
    Ok(())
}

#[test]
fn a_workspace_takes_several_buffers_if_one_cannot_hold_it() -> Result<()> {
    const LEN: usize = 10_000;
    // Three values would fit, but for the rounding of a buffer's size.
    const LARGEST: usize = 121_000;
    let device = cramped_with(1 << 30, LARGEST, |preferences| preferences.largest_buffer = LARGEST);
    let sums: Vec<_> =
        (1..=10).map(|value| Tensor::full(LEN, f64::from(value), &device)?.cumsum(0)).collect::<Result<_>>()?;
    let total = sums.iter().map(|sum| sum.select(0, -1)?.mul(&sums[9].select(0, 0)?)).collect::<Result<Vec<_>>>()?;
    let total = Tensor::stack(&total)?;
    drop(sums);
    assert_eq!(values(&total), (1..=10).map(|value| (10 * value * LEN) as f32).collect::<Vec<_>>());
    assert_eq!(device.stats().flushes, 1);
    assert_fails(Tensor::zeros(1 << 16, &device), ErrorKind::Memory, "zeros: refused");
    Ok(())
}

#[test]
fn only_values_that_are_still_held_bring_the_end_of_a_segment_nearer() -> Result<()> {
    let device = cramped_with(1 << 30, usize::MAX, |preferences| preferences.segment_bytes = 1 << 20);
    let start = Tensor::ones(1 << 15, &device)?;
    let end = (0..50).try_fold(start.clone(), |value, _| value.add(1))?;
    assert_eq!(device.stats().flushes, 0);
    let held = (0..10).map(|value| end.add(value)).collect::<Result<Vec<_>>>()?;
    assert_eq!(device.stats().flushes, 1);
    assert_eq!(values(&held[9])[0], 60.0);
    Ok(())
}

/// A sample of `op` with some arguments swapped for awkward values of the right type.
fn call_awkwardly(op: &Op, random: &mut Random, device: &Device) -> Result<()> {
    const INTS: [i64; 12] = [0, 1, -1, 2, 3, -2, 7, 1 << 28, i32::MAX as i64, 1 << 32, i64::MAX, i64::MIN];
    let sample = op.samples[random.below(op.samples.len())];
    let args = arguments(op, sample, random, true);
    let awkward_tensor = |random: &mut Random| {
        let shape: Vec<usize> =
            (0..[0, 1, 2, 3, 4, 8][random.below(6)]).map(|_| [0, 1, 1, 2, 2, 3][random.below(6)]).collect();
        let dtype = if random.below(2) == 0 { DType::Float32 } else { DType::ALL[random.below(DType::ALL.len())] };
        random.data(&shape, dtype, Random::wild)
    };
    let number = |random: &mut Random| Scalar::Int(INTS[random.below(INTS.len())]);
    let mut inputs = Vec::new();
    for (arg, parameter) in args.iter().zip(op.parameters) {
        let choices: Vec<Types> = parameter.types.iter().collect();
        let len = [0, 1, 2, 2, 3, 4, 9][random.below(7)];
        let arg = match if random.below(3) == 0 { choices[random.below(choices.len())] } else { Types::empty() } {
            Types::NONE => Arg::Plain(Value::None),
            Types::BOOL => Arg::Plain(Value::Scalar(Scalar::Bool(random.below(2) == 0))),
            Types::INT => Arg::Plain(Value::Scalar(number(random))),
            Types::FLOAT => Arg::Plain(Value::Scalar(Scalar::Float(random.wild().into()))),
            Types::INTS | Types::NUMBERS => Arg::Numbers((0..len).map(|_| Some(number(random))).collect()),
            Types::DTYPE => Arg::Plain(Value::DType(DType::ALL[random.below(DType::ALL.len())])),
            Types::TENSOR => Arg::Tensor(awkward_tensor(random)),
            Types::TENSORS => Arg::Tensors((0..len).map(|_| awkward_tensor(random)).collect()),
            _ => arg.map(|own| own.data.clone()),
        };
        inputs.push(arg.map(|data| {
            let tensor = data.on(device).unwrap();
            tensor.requires_grad_(tensor.dtype().is_float() && random.below(3) > 0).unwrap().mul(true).unwrap()
        }));
    }
    // The host would spend seconds on a permutation this long.
    if op.name == "randperm" && matches!(inputs[0], Arg::Plain(Value::Scalar(Scalar::Int(1000..=0x7fff_ffff)))) {
        return Ok(());
    }
    if let Some(result) = op.run(&inputs, device)?.first().filter(|result| result.numel() < 1 << 20) {
        result.describe()?;
        result.float()?.sum()?.backward()?;
    }
    device.synchronize()
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn no_arguments_make_an_op_panic(seed: u64) {
        let (device, mut random) = (cramped(16 << 20, usize::MAX), Random::new(seed));
        for op in ops() {
            let internal = call_awkwardly(op, &mut random, &device).err().filter(|error| error.kind() == ErrorKind::Internal);
            prop_assert!(internal.is_none(), "{}: {:?}", op.name, internal);
            _ = device.synchronize();
        }
    }
}
