//! GGUF's formats for quantised weights.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, ensure, error};

/// The weights, and the activations, that share a scale. A block of a K format has eight such groups.
pub const GROUP: usize = 32;

/// How a row of weights is stored, as blocks in GGUF's layout.
///
/// In each, a weight is `scale * (number - zero point) + minimum`, with a scale and a minimum for every 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockFormat {
    /// 32 numbers of 4 bits, and a scale.
    Q4_0,
    /// The same with a minimum.
    Q4_1,
    /// 32 numbers of 5 bits, and a scale.
    Q5_0,
    /// The same with a minimum.
    Q5_1,
    /// 32 signed bytes, and a scale.
    Q8_0,
    /// 256 numbers of 4 bits. The scales and minimums of its groups are themselves quantised, to 6 bits.
    Q4K,
    /// The same with numbers of 5 bits.
    Q5K,
    /// 256 numbers of 6 bits and one scale, with a signed byte for every 16 that they are multiplied by.
    Q6K,
}

impl BlockFormat {
    /// Every format, in order of discriminant.
    pub const ALL: &[Self] =
        &[Self::Q4_0, Self::Q4_1, Self::Q5_0, Self::Q5_1, Self::Q8_0, Self::Q4K, Self::Q5K, Self::Q6K];

    /// GGUF's name for it, such as `Q4_K`.
    pub const fn name(self) -> &'static str {
        ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K"][self as usize]
    }

    /// The weights in a block.
    #[inline]
    pub const fn block_len(self) -> usize {
        if matches!(self, Self::Q4K | Self::Q5K | Self::Q6K) { 8 * GROUP } else { GROUP }
    }

    /// The size of a block.
    #[inline]
    pub const fn block_bytes(self) -> usize {
        [18, 20, 22, 24, 34, 144, 176, 210][self as usize]
    }

    /// The size of a row of this many weights, which must be whole blocks.
    pub fn row_bytes(self, columns: usize) -> Result<usize> {
        let len = self.block_len();
        ensure!(
            columns > 0 && columns.is_multiple_of(len),
            Shape,
            "a row of {self} has a positive multiple of {len} weights, not {columns}"
        );
        (columns / len).checked_mul(self.block_bytes()).ok_or_else(|| error!(Shape, "{columns} weights are too many"))
    }

    /// The weights in a row of this size, which must be whole blocks.
    pub fn columns(self, row_bytes: usize) -> Result<usize> {
        let bytes = self.block_bytes();
        ensure!(
            row_bytes > 0 && row_bytes.is_multiple_of(bytes),
            Shape,
            "a row of {self} has a positive multiple of {bytes} bytes, not {row_bytes}"
        );
        Ok(row_bytes / bytes * self.block_len())
    }

    /// The bits of a number.
    #[doc(hidden)]
    #[inline]
    pub const fn bits(self) -> u32 {
        [4, 4, 5, 5, 8, 4, 5, 6][self as usize]
    }

    /// The number that stands for 0.
    #[doc(hidden)]
    #[inline]
    pub const fn zero_point(self) -> i32 {
        if matches!(self, Self::Q4_0 | Self::Q5_0 | Self::Q6K) { 1 << (self.bits() - 1) } else { 0 }
    }

    #[doc(hidden)]
    #[inline]
    pub const fn has_minimum(self) -> bool {
        matches!(self, Self::Q4_1 | Self::Q5_1 | Self::Q4K | Self::Q5K)
    }

    /// What a GPU's loads need a block's address to be a multiple of.
    pub(super) const fn alignment(self) -> usize {
        match self {
            Self::Q4K | Self::Q5K => 16,
            Self::Q4_1 | Self::Q5_1 => 4,
            _ => 2,
        }
    }
}

impl fmt::Display for BlockFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for BlockFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|format| format.name() == name).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|format| format.name()).collect();
            error!(Argument, "weights of type {name} are not supported; the quantised types are {}", known.join(", "))
        })
    }
}
