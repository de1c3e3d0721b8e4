pub mod data;
pub mod devices;
pub mod reference;
pub mod samples;

use proptest::test_runner::{Config, RngSeed};
use talario::{DType, Device, Result, Shape, Tensor};

/// Seeded, so that a failure repeats. `TALARIO_TEST_SEED` and `TALARIO_TEST_SCALE` try other and more cases.
pub fn config(cases: u32) -> Config {
    let setting = |name| std::env::var(name).map_or(1, |value| value.parse::<u32>().unwrap());
    let rng_seed = RngSeed::Fixed(setting("TALARIO_TEST_SEED").into());
    Config {
        cases: cases * setting("TALARIO_TEST_SCALE"),
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

pub fn floats(values: &[f32], shape: &[usize], device: &Device) -> Tensor {
    Tensor::from_slice(values, shape, device).unwrap()
}

pub fn leaf(values: &[f32], device: &Device) -> Tensor {
    floats(values, &[values.len()], device).requires_grad_(true).unwrap().clone()
}

pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec().unwrap()
}

/// A tensor on the host, to compare across devices.
#[derive(Debug)]
pub struct Snapshot {
    pub shape: Shape,
    pub dtype: DType,
    pub values: Vec<f64>,
    bytes: Vec<u8>,
}

impl Snapshot {
    pub fn of(tensor: &Tensor) -> Self {
        let bytes = tensor.to_bytes().unwrap();
        let on_cpu = Tensor::from_bytes(&bytes, tensor.shape(), tensor.dtype(), &devices::cpu()).unwrap();
        let values = match tensor.dtype() {
            DType::Int64 => on_cpu.to_vec::<i64>().unwrap().into_iter().map(|value| value as f64).collect(),
            _ => values(&on_cpu).into_iter().map(f64::from).collect(),
        };
        Self { shape: tensor.shape(), dtype: tensor.dtype(), values, bytes }
    }

    /// The same bits, where any NaN equals any other.
    fn assert_identical(&self, other: &Self, context: &str) {
        let elements = self.bytes.chunks(self.dtype.size()).zip(other.bytes.chunks(self.dtype.size()));
        for (at, (own, others)) in elements.enumerate() {
            let (a, b) = (self.values[at], other.values[at]);
            assert!(
                own == others || a.is_nan() && b.is_nan(),
                "{context}: element {at} is {a:e} {own:02x?}, not {b:e} {others:02x?}"
            );
        }
    }

    pub fn assert_close(&self, expected: &[f64], context: &str) {
        let tolerance = match self.dtype {
            DType::Float32 => 1e-4,
            DType::Float16 | DType::BFloat16 => 1e-2,
            _ => 0.0,
        };
        let scale = expected.iter().filter(|value| value.is_finite()).fold(1e-1, |scale, value| value.abs().max(scale));
        assert_eq!(self.values.len(), expected.len(), "{context}");
        for (at, (&a, &b)) in self.values.iter().zip(expected).enumerate() {
            let close = a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= tolerance * scale;
            assert!(close, "{context}: element {at} is {a}, not {b}");
        }
    }
}

/// Runs `work` on each of `devices`, and requires the results of the CPU: every bit from an exact device, and
/// nearly from another. Returns the CPU's.
pub fn assert_agree(
    devices: &[devices::Subject],
    context: &str,
    work: impl Fn(&Device) -> Result<Vec<Tensor>>,
) -> Vec<Snapshot> {
    let run = |name: &str, device: &Device| -> Vec<Snapshot> {
        talario::manual_seed(7);
        work(device).unwrap_or_else(|error| panic!("{context} on {name}: {error}")).iter().map(Snapshot::of).collect()
    };
    let expected = run("cpu", &devices::cpu());
    for devices::Subject { name, device } in devices {
        let results = run(name, device);
        assert_eq!(results.len(), expected.len(), "{context} on {name}");
        for (index, (got, expected)) in results.iter().zip(&expected).enumerate() {
            let context = format!("{context}, result {index} on {name}");
            assert_eq!((got.shape, got.dtype), (expected.shape, expected.dtype), "{context}");
            if device.info().exact {
                got.assert_identical(expected, &context)
            } else {
                got.assert_close(&expected.values, &context)
            }
        }
    }
    expected
}
