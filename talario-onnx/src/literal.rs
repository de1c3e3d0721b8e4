//! A tensor as a file has it.

use half::{bf16, f16};
use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{DType, Device, Layout, Result, Scalar, Shape, bail, ensure, error};

use crate::{ElementType, HOST_LEN, Value};

/// A `TensorProto` whose elements are in memory.
#[derive(Clone)]
pub struct Literal {
    /// The type of the elements.
    pub ty: ElementType,
    /// The size of each dimension.
    pub shape: Shape,
    /// Little-endian, as in `raw_data`.
    bytes: Vec<u8>,
    strings: Vec<String>,
}

/// The bytes that a tensor of numbers takes in a file.
pub(crate) fn stored_len(ty: ElementType, shape: Shape) -> Result<usize> {
    let bits = match ty {
        ElementType::UINT4 | ElementType::INT4 => 4,
        ElementType::UINT8 | ElementType::INT8 | ElementType::BOOL => 8,
        ElementType::UINT16 | ElementType::INT16 | ElementType::FLOAT16 | ElementType::BFLOAT16 => 16,
        ElementType::UINT32 | ElementType::INT32 | ElementType::FLOAT32 => 32,
        ElementType::UINT64 | ElementType::INT64 | ElementType::FLOAT64 => 64,
        _ => bail!(DType, "the type {ty}"),
    };
    Ok((Layout::contiguous(shape)?.shape.numel() * bits).div_ceil(8))
}

impl Literal {
    /// Numbers from their little-endian bytes.
    pub fn from_bytes(bytes: Vec<u8>, shape: Shape, ty: ElementType) -> Result<Self> {
        let (needed, found) = (stored_len(ty, shape)?, bytes.len());
        ensure!(needed == found, File, "{ty} {shape} takes {needed} bytes, but it has {found}");
        Ok(Self { ty, shape, bytes, strings: Vec::new() })
    }

    /// Strings in row-major order.
    pub fn from_strings(strings: Vec<String>, shape: Shape) -> Result<Self> {
        let count = Layout::contiguous(shape)?.shape.numel();
        ensure!(strings.len() == count, File, "{} strings do not have the shape {shape}", strings.len());
        Ok(Self { ty: ElementType::STRING, shape, bytes: Vec::new(), strings })
    }

    /// The elements in row-major order. float64 is exact.
    pub fn numbers(&self) -> Result<Vec<Scalar>> {
        ensure!(self.ty != ElementType::STRING, DType, "expected numbers, not strings");
        Limits::current().try_collect((0..self.shape.numel()).map(|at| self.number(at)))
    }

    /// The elements of a tensor of strings.
    pub fn strings(&self) -> &[String] {
        &self.strings
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn number(&self, at: usize) -> Result<Scalar> {
        let width = self.bytes.len() / self.shape.numel();
        let mut word = [0; 8];
        word[..width].copy_from_slice(&self.bytes[at * width..][..width]);
        let bits = u64::from_le_bytes(word);
        Ok(match self.ty {
            ElementType::UINT4 | ElementType::INT4 => self.ty.wrap((self.bytes[at / 2] >> (at % 2 * 4)).into()).into(),
            ElementType::FLOAT16 => f16::from_bits(bits as u16).to_f32().into(),
            ElementType::BFLOAT16 => bf16::from_bits(bits as u16).to_f32().into(),
            ElementType::FLOAT32 => f32::from_bits(bits as u32).into(),
            ElementType::FLOAT64 => f64::from_bits(bits).into(),
            ElementType::UINT64 => i64::try_from(bits).map_err(|_| error!(DType, "the type uint64"))?.into(),
            ElementType::BOOL => (bits != 0).into(),
            ty => ty.wrap(bits as i64).into(),
        })
    }

    /// The value, on the host if it is small.
    pub fn to_value(&self, device: &Device) -> Result<Value> {
        self.to_host().unwrap_or_else(|| Ok(Value::Tensor(self.to_tensor(device)?, self.ty)))
    }

    /// The value, if it is strings or small enough for the host.
    pub fn to_host(&self) -> Option<Result<Value>> {
        if self.ty == ElementType::STRING {
            return Some(Ok(Value::Strings(self.shape, self.strings[..].into())));
        }
        (self.shape.numel() <= HOST_LEN).then(|| Value::host(self.numbers()?, &self.shape, self.ty))
    }

    /// The elements as [`Value::Tensor`] holds them.
    pub(crate) fn to_tensor(&self, device: &Device) -> Result<Tensor> {
        if let Some(dtype) = unconverted_dtype(self.ty) {
            return Tensor::from_bytes(&self.bytes, self.shape, dtype, device);
        }
        let dtype = self.ty.dtype()?;
        let mut bytes = Limits::current().with_capacity(self.shape.numel() * dtype.size())?;
        for at in Limits::current().iter(0..self.shape.numel()) {
            bytes.extend_from_slice(&self.number(at?)?.to_i64().to_le_bytes()[..dtype.size()]);
        }
        Tensor::from_bytes(&bytes, self.shape, dtype, device)
    }
}

/// The dtype of the tensor whose bytes are those of the file, if there is one.
pub(crate) fn unconverted_dtype(ty: ElementType) -> Option<DType> {
    match ty {
        ElementType::INT8 => Some(DType::UInt8),
        ElementType::BOOL => None,
        _ => ty.dtype().ok().filter(|&dtype| ElementType::of(dtype) == ty),
    }
}
