//! Copies: to another dtype or device, to new storage, and over existing elements.

use talario_core::kernel::map;
use talario_core::{Array, DType, Device, Result, Scalar, ensure};
use talario_macros::ops;

use crate::{Operand, Tensor};

/// The array itself if it has this dtype, else a converted copy.
pub(crate) fn cast(array: &Array, dtype: DType) -> Result<Array> {
    if array.dtype() == dtype { Ok(array.clone()) } else { map([array], dtype, |[x]| x) }
}

/// Refuses a number that an integer dtype would wrap or saturate, as PyTorch does.
pub(super) fn expect_to_fit(value: Scalar, dtype: DType) -> Result<()> {
    let fits = match (dtype, value) {
        (DType::UInt8, _) => (0.0..256.0).contains(&value.to_f64()),
        (DType::Int64, Scalar::Float(value)) => value.abs() < 2f64.powi(63),
        _ => true,
    };
    ensure!(fits, DType, "{value} does not fit {dtype}");
    Ok(())
}

fn transfer(array: &Array, device: &Device) -> Result<Array> {
    Array::from_bytes(&array.to_bytes()?, *array.shape(), array.dtype(), device)
}

#[ops]
impl Tensor {
    /// The elements as float32.
    #[op(samples("u8[a,b]", "int[a]", "bool[a]", "f16[a,b]", "bf16[a]", "[a]"))]
    pub fn float(&self) -> Result<Tensor> {
        self.to_dtype(DType::Float32)
    }

    /// The elements as float16.
    #[op(samples("[a,b]", "int[a]"))]
    pub fn half(&self) -> Result<Tensor> {
        self.to_dtype(DType::Float16)
    }

    /// The elements as bfloat16.
    #[op(samples("[a,b]", "f16[a]"))]
    pub fn bfloat16(&self) -> Result<Tensor> {
        self.to_dtype(DType::BFloat16)
    }

    /// The elements as int64, truncated towards zero.
    #[op(not_differentiable, samples("[a,b]", "u8[a]", "bool[a]"))]
    pub fn long(&self) -> Result<Tensor> {
        self.to_dtype(DType::Int64)
    }

    /// The elements as uint8: truncated towards zero, then wrapped.
    #[op(not_differentiable, samples("[a,b]", "int[a]"))]
    pub fn byte(&self) -> Result<Tensor> {
        self.to_dtype(DType::UInt8)
    }

    /// Whether each element is not zero.
    #[op(not_differentiable, samples("int[a,b]", "[a]"))]
    pub fn bool(&self) -> Result<Tensor> {
        self.to_dtype(DType::Bool)
    }

    /// The elements in the dtype of `other`, on its device.
    #[op(samples("[a,b], constant[c]", "int[a], bool[]"))]
    pub fn type_as(&self, other: &Tensor) -> Result<Tensor> {
        self.to_dtype(other.dtype())?.to_device(&other.device())
    }

    /// A tensor with the same elements in new storage. Gradients flow through it.
    #[op(php_only = "clone", samples("[a,b]", "int[a]"))]
    fn clone_in_php(&self) -> Result<Tensor> {
        self.copy()
    }

    /// This tensor if its elements lie in row-major order, and otherwise a copy in which they do.
    #[op(samples("[a,b,c]", "u8[a,b]", "f16[a,b]"))]
    pub fn contiguous(&self) -> Result<Tensor> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.copy() }
    }

    /// Overwrites the elements with those of `src`, which is broadcast, converted, and fetched from its device.
    #[op(samples("[a,b], [b]", "[a], int[a]", "u8[a,b], [a,1]"))]
    pub fn copy_(&self, src: &Tensor) -> Result<()> {
        self.overwrite(Operand::Tensor(&src.to_device(&self.device())?))
    }

    /// Sets every element to `value`.
    #[op(samples("[a,b], 1.5", "int[a], -7", "bool[a], true", "[a], []"))]
    pub fn fill_(&self, value: Operand<'_>) -> Result<()> {
        match value {
            Operand::Scalar(number) => expect_to_fit(number, self.dtype()).and_then(|()| self.overwrite(value)),
            Operand::Tensor(tensor) => {
                ensure!(tensor.dim() == 0, Shape, "the value must have shape [], not {}; use copy_()", tensor.shape());
                self.copy_(tensor)
            }
        }
    }

    /// Sets every element to zero.
    #[op(samples("[a,b]", "f16[a]"))]
    pub fn zero_(&self) -> Result<()> {
        self.fill_(0)
    }

    /// A tensor with the same elements in new storage: PyTorch's `clone`.
    pub fn copy(&self) -> Result<Tensor> {
        Ok(self.chain(self.array().copy()?, |gradient| Ok(gradient.clone())))
    }

    /// Other elements of this shape and dtype, which have this tensor's derivatives.
    pub(super) fn with_value(&self, value: Array) -> Tensor {
        self.chain(value, |gradient| Ok(gradient.clone()))
    }

    /// This tensor if it has that dtype, else a converted copy. Floats become integers by truncation, saturating
    /// at the ends of int64, with NaN as 0.
    pub fn to_dtype(&self, dtype: DType) -> Result<Tensor> {
        if dtype == self.dtype() {
            return Ok(self.clone());
        }
        Ok(self.chain(cast(&self.array(), dtype)?, |gradient| Ok(gradient.clone())))
    }

    /// This tensor if it is on that device, else a copy there.
    pub fn to_device(&self, device: &Device) -> Result<Tensor> {
        let home = self.device();
        if home == *device {
            return Ok(self.clone());
        }
        Ok(self.chain(transfer(&self.array(), device)?, move |gradient| gradient.to_device(&home)))
    }
}
