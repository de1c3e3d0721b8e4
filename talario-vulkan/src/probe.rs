//! Whether a device's arithmetic is the CPU's, bit for bit. Vulkan allows an unfused `fma`, either treatment of
//! subnormals and a choice of rounding, so the only way to know is to try.

use talario_core::kernel::Program;
use talario_core::random::Key;
use talario_core::{Array, DType, Device, Result, Shape};

const SAMPLES: usize = 1024;

const SPECIAL: [f32; 8] = [0.0, -0.0, 1.0, f32::MIN_POSITIVE, -1e-40, f32::MAX, f32::INFINITY, f32::NAN];

fn flush(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

/// Every triple of special values, then random ones near 1.
fn operand(position: u32, sample: usize) -> f32 {
    let base = SPECIAL.len();
    if sample < base.pow(3) {
        return SPECIAL[sample / base.pow(position) % base];
    }
    f32::from_bits(Key::fixed(position.into()).bits(sample as u64) as u32 & 0x81ff_ffff | 0x3e00_0000)
}

pub(crate) fn is_exact(device: &Device) -> Result<bool> {
    let shape = Shape::new(&[SAMPLES])?;
    let upload = |position| {
        let values: Vec<f32> = (0..SAMPLES).map(|sample| operand(position, sample)).collect();
        Array::from_bytes(bytemuck::cast_slice(&values), shape, DType::Float32, device)
    };
    let program = Program::default();
    let (a, b, c) = (program.input(&upload(0)?), program.input(&upload(1)?), program.input(&upload(2)?));
    const ODD: i64 = 0x0012_3456_789a_bcdf;
    let results = [a.fma(b, c), a * b + c, a / b, a.sqrt(), (program.index() * ODD).cast(DType::Float32)];
    let outputs = program.produce(shape, device, results.map(|result| (result, DType::Float32)))?;

    for (position, output) in outputs.iter().enumerate() {
        for (sample, &bytes) in output.to_bytes()?.as_chunks().0.iter().enumerate() {
            let [a, b, c] = [0, 1, 2].map(|position| flush(operand(position, sample)));
            let expected =
                flush([a.mul_add(b, c), flush(a * b) + c, a / b, a.sqrt(), (sample as i64 * ODD) as f32][position]);
            let got = f32::from_le_bytes(bytes);
            if got.to_bits() != expected.to_bits() && !(got.is_nan() && expected.is_nan()) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
