//! Changing a tensor's elements while they are read, so that its stored form is never in memory whole.

use half::{bf16, f16};
use talario_core::kernel::BlockFormat;
use talario_core::{DType, Result};

/// From stored elements to loaded ones.
#[derive(Clone, Copy)]
pub(crate) enum Conversion {
    /// One element at a time, with the bytes of a stored and of a loaded one.
    Elements(fn(&[u8], &mut [u8]) -> Result<()>, [usize; 2]),
    /// From floats of this type to quantised blocks.
    Blocks(DType, BlockFormat),
}

impl Conversion {
    /// The fewest stored bytes that can be converted, and the loaded bytes that they give.
    pub fn unit(self) -> [usize; 2] {
        match self {
            Self::Elements(_, sizes) => sizes,
            Self::Blocks(dtype, format) => [format.block_len() * dtype.size(), format.block_bytes()],
        }
    }

    pub fn apply(self, stored: &[u8], loaded: &mut [u8]) -> Result<()> {
        match self {
            Self::Elements(convert, _) => convert(stored, loaded),
            Self::Blocks(dtype, format) => format.quantize(&widened(stored, dtype), loaded),
        }
    }
}

fn widened(stored: &[u8], dtype: DType) -> Vec<f32> {
    match dtype {
        DType::Float16 => stored.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        DType::BFloat16 => stored.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
        _ => stored.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
    }
}
