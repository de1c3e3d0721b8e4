//! The format's element types, and how those that Talario lacks become ones that it has.

use safetensors::Dtype;
use talario_core::{DType, Result, bail, error};

/// The types that are stored as they are.
const SHARED: [(DType, Dtype); 6] = [
    (DType::Float32, Dtype::F32),
    (DType::Int64, Dtype::I64),
    (DType::UInt8, Dtype::U8),
    (DType::Bool, Dtype::BOOL),
    (DType::Float16, Dtype::F16),
    (DType::BFloat16, Dtype::BF16),
];

/// Converts stored elements into as many loaded ones.
pub(super) type Conversion = fn(&[u8], &mut [u8]) -> Result<()>;

pub(super) fn stored_as(dtype: DType) -> Result<Dtype> {
    let shared = SHARED.iter().find(|(own, _)| *own == dtype);
    shared.map(|&(_, stored)| stored).ok_or_else(|| error!(DType, "safetensors has no type for {dtype}"))
}

pub(super) fn loaded_as(stored: Dtype) -> Result<(DType, Option<Conversion>)> {
    if let Some(&(dtype, _)) = SHARED.iter().find(|(_, own)| *own == stored) {
        return Ok((dtype, None));
    }
    let integer = |conversion: Conversion| (DType::Int64, Some(conversion));
    let float = |conversion: Conversion| (DType::Float32, Some(conversion));
    Ok(match stored {
        Dtype::I8 => integer(|from, to| integers(from, to, i8::from_le_bytes)),
        Dtype::I16 => integer(|from, to| integers(from, to, i16::from_le_bytes)),
        Dtype::I32 => integer(|from, to| integers(from, to, i32::from_le_bytes)),
        Dtype::U16 => integer(|from, to| integers(from, to, u16::from_le_bytes)),
        Dtype::U32 => integer(|from, to| integers(from, to, u32::from_le_bytes)),
        Dtype::U64 => integer(|from, to| integers(from, to, u64::from_le_bytes)),
        Dtype::F64 => float(|from, to| floats(from, to, |bytes| f64::from_le_bytes(bytes) as f32)),
        // This is the upper half of a float16.
        Dtype::F8_E5M2 => float(|from, to| floats(from, to, |[byte]| half::f16::from_le_bytes([0, byte]).to_f32())),
        Dtype::F8_E4M3 => float(|from, to| floats(from, to, |[byte]| float8(byte, 3, 7, byte & 0x7f == 0x7f))),
        Dtype::F8_E4M3FNUZ => float(|from, to| floats(from, to, |[byte]| float8(byte, 3, 8, byte == 0x80))),
        Dtype::F8_E5M2FNUZ => float(|from, to| floats(from, to, |[byte]| float8(byte, 2, 16, byte == 0x80))),
        _ => bail!(DType, "its type, {stored}, is not supported; convert it to float32 where it was saved"),
    })
}

fn integers<const N: usize, T: Into<i128>>(from: &[u8], to: &mut [u8], decode: impl Fn([u8; N]) -> T) -> Result<()> {
    for (&from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
        let value: i128 = decode(from).into();
        *to = i64::try_from(value).map_err(|_| error!(DType, "the value {value} does not fit int64"))?.to_le_bytes();
    }
    Ok(())
}

fn floats<const N: usize>(from: &[u8], to: &mut [u8], decode: impl Fn([u8; N]) -> f32) -> Result<()> {
    from.as_chunks().0.iter().zip(to.as_chunks_mut().0).for_each(|(&from, to)| *to = decode(from).to_le_bytes());
    Ok(())
}

/// An 8-bit float of a format that has no infinities.
fn float8(byte: u8, fraction_bits: u32, bias: u32, is_nan: bool) -> f32 {
    let (exponent, fraction) = (u32::from(byte & 0x7f) >> fraction_bits, byte & ((1 << fraction_bits) - 1));
    let significand = fraction | u8::from(exponent > 0) << fraction_bits;
    let unit = f32::from_bits(u32::from(byte >> 7) << 31 | (exponent.max(1) + 127 - bias - fraction_bits) << 23);
    if is_nan { f32::NAN } else { f32::from(significand) * unit }
}
