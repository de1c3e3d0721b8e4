//! Quantising weights. That is done once, on the host, and gives the bytes that `llama-quantize` does.

use super::{BlockFormat, GROUP, map};
use crate::limits::{Deadline, Limits};
use crate::math::{Host, Word, WordOp};
use crate::{Array, DType, Layout, Result, Shape, bail, ensure};

/// About this many weights are widened at a time, so that no float32 copy of the matrix is made.
const SLICE: usize = 1 << 18;

/// A float16 with all of these bits is not finite.
const HALF_EXPONENT: u16 = 0x7c00;

/// Writes the numbers of a group with this largest magnitude, and gives its scale.
type Encoder = fn(&[f32; GROUP], f32, &mut [u8]) -> f32;

impl BlockFormat {
    fn encoder(self) -> Result<Encoder> {
        match self {
            Self::Q8_0 => Ok(to_q8_0),
            Self::Q4_0 => Ok(to_q4_0),
            _ => bail!(Argument, "weights can be quantised to Q8_0 or Q4_0, and {self} can only be read"),
        }
    }

    /// Writes the blocks of these weights. Panics unless `blocks` has just their size.
    #[doc(hidden)]
    pub fn quantize(self, weights: &[f32], blocks: &mut [u8]) -> Result<()> {
        let (encode, (groups, rest)) = (self.encoder()?, weights.as_chunks::<GROUP>());
        assert!(rest.is_empty() && blocks.len() == groups.len() * self.block_bytes());
        for (group, block) in groups.iter().zip(blocks.chunks_exact_mut(self.block_bytes())) {
            // As integers, the magnitudes have NaN last.
            let peak = f32::from_bits(group.iter().fold(0, |peak, x| peak.max(x.abs().to_bits())));
            let scale = encode(group, peak, &mut block[2..]);
            let half = WordOp::ToHalf.apply([Word::new(Host, scale.to_bits()); 3]).raw() as u16;
            ensure!(half & HALF_EXPONENT != HALF_EXPONENT, Argument, "{self} cannot hold a weight of size {peak:e}");
            block[..2].copy_from_slice(&half.to_le_bytes());
        }
        Ok(())
    }
}

/// The rows of a float matrix as blocks, on the same device.
pub fn quantize(weight: &Array, format: BlockFormat) -> Result<Array> {
    let [rows, columns] = **weight.shape() else { bail!(Shape, "the weight must be a matrix, not {}", weight.shape()) };
    ensure!(weight.dtype().is_float(), DType, "the weight must hold floats, not {}", weight.dtype());
    format.encoder()?;
    let (row_bytes, height) = (format.row_bytes(columns)?, SLICE.div_ceil(columns));
    let shape = Layout::contiguous(Shape::new(&[rows, row_bytes])?)?.shape;
    let mut bytes = Limits::current().filled(0, shape.numel())?;
    let mut floats = Limits::current().filled(0.0, height.min(rows) * columns)?;
    for (first, blocks) in (0..).step_by(height).zip(bytes.chunks_mut(height * row_bytes)) {
        Deadline::current().check()?;
        let slice = weight.view(weight.layout().slice(0, first, blocks.len() / row_bytes, 1));
        let floats = &mut floats[..slice.shape().numel()];
        map([&slice], DType::Float32, |[element]| element)?.read(bytemuck::cast_slice_mut(floats))?;
        format.quantize(floats, blocks)?;
    }
    Array::from_bytes(&bytes, shape, DType::UInt8, weight.device())
}

fn inverse(scale: f32) -> f32 {
    if scale == 0.0 { 0.0 } else { 1.0 / scale }
}

fn to_q8_0(group: &[f32; GROUP], peak: f32, numbers: &mut [u8]) -> f32 {
    let scale = peak / 127.0;
    let inverse = inverse(scale);
    for (number, x) in numbers.iter_mut().zip(group) {
        // This is `round`, which would be a call to the C library.
        *number = (x * inverse + 0.5f32.next_down().copysign(*x)) as i8 as u8;
    }
    scale
}

/// The largest weight becomes -8, whatever its sign, so that all 16 numbers are used.
fn to_q4_0(group: &[f32; GROUP], peak: f32, numbers: &mut [u8]) -> f32 {
    let scale = group.iter().copied().find(|x| peak > 0.0 && x.abs() == peak).unwrap_or(peak) / -8.0;
    let inverse = inverse(scale);
    let number = |x: f32| ((x * inverse + 8.5) as u8).min(15);
    for (at, pair) in numbers.iter_mut().enumerate() {
        *pair = number(group[at]) | number(group[at + GROUP / 2]) << 4;
    }
    scale
}
