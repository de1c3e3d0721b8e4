//! ONNX's element types, and the dtype that holds each.

use std::fmt;
use std::ops::RangeInclusive;

use talario_core::{DType, Result, error};

/// The type of a tensor's elements in ONNX, by its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElementType(pub i64);

const NAMES: [&str; 27] = [
    "undefined",
    "float32",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "int32",
    "int64",
    "string",
    "bool",
    "float16",
    "float64",
    "uint32",
    "uint64",
    "complex64",
    "complex128",
    "bfloat16",
    "float8e4m3fn",
    "float8e4m3fnuz",
    "float8e5m2",
    "float8e5m2fnuz",
    "uint4",
    "int4",
    "float4e2m1",
    "float8e8m0",
    "uint2",
    "int2",
];

#[expect(missing_docs)]
impl ElementType {
    pub const FLOAT32: Self = Self(1);
    pub const UINT8: Self = Self(2);
    pub const INT8: Self = Self(3);
    pub const UINT16: Self = Self(4);
    pub const INT16: Self = Self(5);
    pub const INT32: Self = Self(6);
    pub const INT64: Self = Self(7);
    pub const STRING: Self = Self(8);
    pub const BOOL: Self = Self(9);
    pub const FLOAT16: Self = Self(10);
    pub const FLOAT64: Self = Self(11);
    pub const UINT32: Self = Self(12);
    pub const UINT64: Self = Self(13);
    pub const BFLOAT16: Self = Self(16);
    pub const UINT4: Self = Self(21);
    pub const INT4: Self = Self(22);
}

impl ElementType {
    /// The type whose elements are exactly those of a dtype.
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::Int64 => Self::INT64,
            DType::UInt8 => Self::UINT8,
            DType::Bool => Self::BOOL,
            DType::Float16 => Self::FLOAT16,
            DType::BFloat16 => Self::BFLOAT16,
            _ => Self::FLOAT32,
        }
    }

    /// The dtype that holds each value of this type exactly, or an error that names the type.
    pub fn dtype(self) -> Result<DType> {
        match self {
            Self::FLOAT32 => Ok(DType::Float32),
            Self::FLOAT16 => Ok(DType::Float16),
            Self::BFLOAT16 => Ok(DType::BFloat16),
            Self::BOOL => Ok(DType::Bool),
            Self::UINT8 | Self::UINT4 => Ok(DType::UInt8),
            _ if self.range().is_some() => Ok(DType::Int64),
            _ => Err(error!(DType, "the type {self}")),
        }
    }

    /// The values of an integer type that int64 holds.
    pub fn range(self) -> Option<RangeInclusive<i64>> {
        let (bits, is_signed) = match self {
            Self::UINT4 | Self::INT4 => (4, self == Self::INT4),
            Self::UINT8 | Self::INT8 => (8, self == Self::INT8),
            Self::UINT16 | Self::INT16 => (16, self == Self::INT16),
            Self::UINT32 | Self::INT32 => (32, self == Self::INT32),
            Self::INT64 => return Some(i64::MIN..=i64::MAX),
            _ => return None,
        };
        Some(if is_signed { -(1 << (bits - 1))..=(1 << (bits - 1)) - 1 } else { 0..=(1 << bits) - 1 })
    }

    /// An integer's low bits, as this type reads them.
    pub fn wrap(self, number: i64) -> i64 {
        self.range().map_or(number, |range| {
            let (&least, &most) = (range.start(), range.end());
            (number.wrapping_sub(least) & most.wrapping_sub(least)).wrapping_add(least)
        })
    }

    /// Whether it is float32, float16 or bfloat16.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FLOAT32 | Self::FLOAT16 | Self::BFLOAT16)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match usize::try_from(self.0).ok().and_then(|at| NAMES.get(at)) {
            Some(name) => f.write_str(name),
            None => write!(f, "number {}", self.0),
        }
    }
}
