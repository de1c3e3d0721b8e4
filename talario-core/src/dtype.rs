use std::fmt;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// IEEE single precision, the type that all floating-point arithmetic is done in.
    Float32,
    /// A signed 64-bit integer. Labels and indices have this type.
    Int64,
    /// A byte.
    UInt8,
    /// A byte that holds 0 or 1.
    Bool,
    /// IEEE half precision.
    Float16,
    /// The upper half of a `Float32`.
    BFloat16,
}

impl DType {
    /// Every dtype.
    pub const ALL: &[Self] = &[Self::Float32, Self::Int64, Self::UInt8, Self::Bool, Self::Float16, Self::BFloat16];

    /// PyTorch's name for the dtype.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Float32 => "float32",
            Self::Int64 => "int64",
            Self::UInt8 => "uint8",
            Self::Bool => "bool",
            Self::Float16 => "float16",
            Self::BFloat16 => "bfloat16",
        }
    }

    /// Bytes per element.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Int64 => 8,
            Self::Float32 => 4,
            Self::Float16 | Self::BFloat16 => 2,
            Self::UInt8 | Self::Bool => 1,
        }
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float16 | Self::BFloat16)
    }

    /// Orders the kinds of number: bool, integer, floating point.
    #[doc(hidden)]
    pub const fn category(self) -> u8 {
        match self {
            Self::Bool => 0,
            Self::UInt8 | Self::Int64 => 1,
            Self::Float32 | Self::Float16 | Self::BFloat16 => 2,
        }
    }

    /// The smallest dtype that holds both, as in `torch.promote_types`.
    #[doc(hidden)]
    pub fn promote(self, other: Self) -> Self {
        use std::cmp::Ordering::{Equal, Greater, Less};
        match self.category().cmp(&other.category()) {
            Greater => self,
            Less => other,
            Equal if self == other => self,
            Equal if self.is_float() => Self::Float32,
            Equal => Self::Int64,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A single number on the host.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A floating-point number.
    Float(f64),
}

impl Scalar {
    /// The dtype of a tensor made from this number.
    pub const fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(_) => DType::Int64,
            Self::Float(_) => DType::Float32,
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => f64::from(value),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The number truncated towards zero. It saturates, and NaN gives 0.
    pub fn to_i64(self) -> i64 {
        match self {
            Self::Bool(value) => i64::from(value),
            Self::Int(value) => value,
            Self::Float(value) => value as i64,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

macro_rules! scalar_from {
    ($($source:ty => $variant:ident),+) => {$(
        impl From<$source> for Scalar {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
scalar_from!(bool => Bool, u8 => Int, i32 => Int, i64 => Int, f32 => Float, f64 => Float);

/// A Rust type that tensors are built from and read into: `f32`, `i64`, `u8` or `bool`.
pub trait Element: bytemuck::NoUninit + sealed::Sealed {
    /// The matching dtype.
    const DTYPE: DType;

    #[doc(hidden)]
    fn from_bytes(bytes: &[u8]) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($element:ty => $dtype:ident, $from_bytes:expr;)+) => {$(
        impl sealed::Sealed for $element {}

        impl Element for $element {
            const DTYPE: DType = DType::$dtype;

            fn from_bytes(bytes: &[u8]) -> Self {
                $from_bytes(bytes)
            }
        }
    )+};
}
elements! {
    f32 => Float32, bytemuck::pod_read_unaligned;
    i64 => Int64, bytemuck::pod_read_unaligned;
    u8 => UInt8, bytemuck::pod_read_unaligned;
    bool => Bool, |bytes: &[u8]| bytes[0] != 0;
}

const _: () = assert!(cfg!(target_endian = "little"), "tensors are exchanged as little-endian bytes");

#[cfg(test)]
mod tests {
    use super::DType::*;

    #[test]
    fn promotion_follows_pytorch() {
        let table = [
            (Bool, UInt8, UInt8),
            (UInt8, Int64, Int64),
            (Int64, Float16, Float16),
            (Float16, BFloat16, Float32),
            (BFloat16, Float32, Float32),
            (Bool, Bool, Bool),
        ];
        for (a, b, promoted) in table {
            assert_eq!((a.promote(b), b.promote(a)), (promoted, promoted));
        }
    }
}
