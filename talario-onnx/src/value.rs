//! What flows along a graph's edges.

use std::cell::RefCell;
use std::rc::Rc;

use half::{bf16, f16};
use smallvec::SmallVec;
use talario_autograd::Tensor;
use talario_core::arena::Shared;
use talario_core::limits::Limits;
use talario_core::{DType, Device, Error, Result, Scalar, Shape, ensure, error};

use crate::ElementType;

/// A tensor of up to this many elements may stay on the host. That is enough for a shape, and for its padding.
pub const HOST_LEN: usize = 16;

/// A list that needs the heap only past [`HOST_LEN`] items.
pub type List<T> = SmallVec<[T; HOST_LEN]>;

/// An input or an output of a node.
#[derive(Clone)]
pub enum Value {
    /// A tensor on the model's device, in the dtype that holds its type. Only int8 may also be its bytes, as uint8,
    /// and int32 may be float32 that holds it exactly.
    Tensor(Tensor, ElementType),
    /// A few numbers that are known without waiting for the device, such as a shape.
    Host(Shared<Host>),
    /// A tensor of strings, in row-major order.
    Strings(Shape, Rc<[String]>),
    /// A sequence of values.
    Sequence(Rc<Vec<Value>>),
    /// A sequence of maps that share their keys: the keys, and a matrix with a row for each map.
    Maps(Rc<(Value, Tensor)>),
    /// An optional without a value. One with a value is that value.
    Absent,
}

/// The elements of a [`Value::Host`].
pub struct Host {
    ty: ElementType,
    shape: Shape,
    numbers: List<Scalar>,
    /// So that a constant goes to its device once.
    uploaded: RefCell<Option<Tensor>>,
}

impl Host {
    /// The elements in row-major order. Each is the variant of `Scalar` for the type, and exact in it.
    pub fn numbers(&self) -> &[Scalar] {
        &self.numbers
    }

    fn upload(&self, device: &Device) -> Result<Tensor> {
        let dtype = self.ty.dtype()?;
        if let [number] = self.numbers[..] {
            return Tensor::full_with(self.shape, number, Some(dtype), device, false);
        }
        if let Some(tensor) = self.uploaded.borrow().as_ref().filter(|tensor| tensor.device() == *device) {
            return Ok(tensor.clone());
        }
        let mut bytes = SmallVec::<[u8; 8 * HOST_LEN]>::new();
        for number in &self.numbers {
            match dtype {
                DType::Float32 => bytes.extend((number.to_f64() as f32).to_le_bytes()),
                DType::Float16 => bytes.extend(f16::from_f64(number.to_f64()).to_le_bytes()),
                DType::BFloat16 => bytes.extend(bf16::from_f64(number.to_f64()).to_le_bytes()),
                _ => bytes.extend_from_slice(&number.to_i64().to_le_bytes()[..dtype.size()]),
            }
        }
        let tensor = Tensor::from_bytes(&bytes, self.shape, dtype, device)?;
        self.uploaded.replace(Some(tensor.clone()));
        Ok(tensor)
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        let ty = ElementType::of(tensor.dtype());
        Self::Tensor(tensor, ty)
    }
}

impl Value {
    /// A tensor converted to a type. Integers must be within its range already.
    pub fn new(tensor: Tensor, ty: ElementType) -> Result<Self> {
        let dtype = ty.dtype()?;
        Ok(Self::Tensor(if tensor.dtype() == dtype { tensor } else { tensor.to_dtype(dtype)? }, ty))
    }

    /// The same for integers that may have overflowed, which keep their low bits.
    pub fn wrapped(tensor: Tensor, ty: ElementType) -> Result<Self> {
        let wrapped = match ty.range().filter(|_| ty != ElementType::of(tensor.dtype())).map(|range| range.into_inner())
        {
            None | Some((i64::MIN, _)) => tensor,
            Some((0, most)) => tensor.long()?.bitwise_and(most)?,
            Some((least, most)) => tensor.long()?.sub(least)?.bitwise_and(most - least)?.add(least)?,
        };
        Self::new(wrapped, ty)
    }

    /// Numbers on the host, converted to a type as a cast does. There may be up to [`HOST_LEN`].
    pub fn host(numbers: impl IntoIterator<Item = Scalar>, shape: &[usize], ty: ElementType) -> Result<Self> {
        let dtype = ty.dtype()?;
        let cast = |number: Scalar| {
            let single = if let Scalar::Int(number) = number { number as f32 } else { number.to_f64() as f32 };
            match dtype {
                DType::Float32 => single.into(),
                DType::Float16 => f16::from_f32(single).to_f32().into(),
                DType::BFloat16 => bf16::from_f32(single).to_f32().into(),
                DType::Bool => Scalar::Bool(number.to_f64() != 0.0),
                _ => Scalar::Int(ty.wrap(number.to_i64())),
            }
        };
        let (shape, numbers): (_, List<_>) =
            (Shape::new(shape)?, numbers.into_iter().take(HOST_LEN).map(cast).collect());
        let count = shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size));
        ensure!(count == Some(numbers.len()), Shape, "{} numbers do not have the shape {shape}", numbers.len());
        Ok(Self::Host(Shared::new(Host { ty, shape, numbers, uploaded: RefCell::new(None) })))
    }

    /// int64 on the host.
    pub fn host_ints(numbers: impl IntoIterator<Item = i64>, shape: &[usize]) -> Result<Self> {
        Self::host(numbers.into_iter().map(Scalar::Int), shape, ElementType::INT64)
    }

    /// The elements, if they are on the host.
    pub fn on_host(&self) -> Option<&[Scalar]> {
        if let Self::Host(host) = self { Some(host.numbers()) } else { None }
    }

    /// The type of a tensor's elements.
    pub fn ty(&self) -> Result<ElementType> {
        match self {
            Self::Tensor(_, ty) => Ok(*ty),
            Self::Host(host) => Ok(host.ty),
            Self::Strings(..) => Ok(ElementType::STRING),
            _ => Err(self.unexpected("a tensor")),
        }
    }

    /// The shape of a tensor.
    pub fn shape(&self) -> Result<Shape> {
        match self {
            Self::Tensor(tensor, _) => Ok(tensor.shape()),
            Self::Host(host) => Ok(host.shape),
            Self::Strings(shape, _) => Ok(*shape),
            _ => Err(self.unexpected("a tensor")),
        }
    }

    /// The elements in the dtype that holds their type. `device` is where those of the host go.
    pub fn tensor(&self, device: &Device) -> Result<Tensor> {
        match self {
            Self::Tensor(bytes, ElementType::INT8) if bytes.dtype() == DType::UInt8 => {
                bytes.bitwise_xor(128)?.long()?.sub(128)
            }
            Self::Tensor(tensor, ElementType::INT32) => tensor.long(),
            Self::Tensor(tensor, _) => Ok(tensor.clone()),
            Self::Host(host) => host.upload(device),
            _ => Err(self.unexpected("a tensor of numbers")),
        }
    }

    /// The elements as float32. Those that are not held as int64 do not go through it, since it is slow.
    pub fn float(&self, device: &Device) -> Result<Tensor> {
        match self {
            Self::Tensor(bytes, ElementType::INT8) if bytes.dtype() == DType::UInt8 => {
                let unsigned = bytes.float()?;
                unsigned.sub_with(&unsigned.ge(128.0)?.float()?, 256.0)
            }
            Self::Tensor(tensor, _) => tensor.float(),
            _ => self.tensor(device)?.float(),
        }
    }

    /// The result of an op that only moves elements, such as a gather. int8 weights stay bytes.
    pub fn moved(&self, device: &Device, op: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Self> {
        match self {
            Self::Tensor(tensor, ty) => Ok(Self::Tensor(op(tensor)?, *ty)),
            _ => Ok(Self::Tensor(op(&self.tensor(device)?)?, self.ty()?)),
        }
    }

    /// The elements as integers. Unless they are on the host, this waits for the device.
    pub fn ints(&self) -> Result<List<i64>> {
        ensure!(!self.ty()?.is_float(), DType, "expected integers, not {}", self.ty()?);
        match self {
            Self::Host(host) => Ok(host.numbers.iter().map(|number| number.to_i64()).collect()),
            Self::Tensor(tensor, _) => Ok(self.tensor(&tensor.device())?.to_vec()?.into()),
            _ => Err(self.unexpected("integers")),
        }
    }

    /// The elements as floats. Unless they are on the host, this waits for the device.
    pub fn floats(&self) -> Result<List<f32>> {
        match self {
            Self::Host(host) => Ok(host.numbers.iter().map(|number| number.to_f64() as f32).collect()),
            Self::Tensor(tensor, _) => Ok(self.tensor(&tensor.device())?.to_vec()?.into()),
            _ => Err(self.unexpected("numbers")),
        }
    }

    /// The only element. Unless it is on the host, this waits for the device.
    pub fn scalar(&self) -> Result<Scalar> {
        let shape = self.shape()?;
        ensure!(shape.numel() == 1, Shape, "expected one number, not a tensor of shape {shape}");
        match self.on_host() {
            Some(numbers) => Ok(numbers[0]),
            None if self.ty()?.is_float() => Ok(self.floats()?[0].into()),
            None if self.ty()? == ElementType::BOOL => Ok(Scalar::Bool(self.ints()?[0] != 0)),
            None => Ok(self.ints()?[0].into()),
        }
    }

    /// A sequence of these values.
    pub fn sequence(items: impl IntoIterator<Item = Self>) -> Result<Self> {
        Ok(Self::Sequence(Rc::new(Limits::current().collect(items)?)))
    }

    /// The items of a sequence.
    pub fn items(&self) -> Result<&[Self]> {
        if let Self::Sequence(items) = self { Ok(items) } else { Err(self.unexpected("a sequence")) }
    }

    /// The error for a value that is not what was `wanted`.
    pub fn unexpected(&self, wanted: &str) -> Error {
        let found = match self {
            Self::Tensor(..) | Self::Host(_) => "a tensor of numbers",
            Self::Strings(..) => "strings",
            Self::Sequence(_) => "a sequence",
            Self::Maps(_) => "a sequence of maps",
            Self::Absent => "an empty optional",
        };
        error!(DType, "expected {wanted}, not {found}")
    }
}
