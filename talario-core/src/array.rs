//! Arrays: tensors without autograd.
#![allow(unsafe_code)]

use std::any::Any;
use std::rc::Rc;

use crate::arena::Shared;
use crate::kernel::{map, zero_if_blank};
use crate::memory::host_vec;
use crate::storage::Storage;
use crate::{DType, Device, Layout, Result, Shape, ensure};

/// A strided view of storage on a device. Clones and views share that storage.
///
/// It is one pointer, because recording a step moves and clones arrays a thousand times.
#[derive(Clone)]
pub struct Array(Shared<Header>);

struct Header {
    storage: Shared<Storage>,
    device: Device,
    layout: Layout,
}

fn check_elements(bytes: &[u8], dtype: DType) -> Result<()> {
    if dtype == DType::Bool
        && let Some(at) = bytes.iter().position(|&byte| byte > 1)
    {
        crate::bail!(Argument, "a bool is the byte 0 or 1, but byte {at} is {}", bytes[at]);
    }
    Ok(())
}

impl Array {
    #[inline]
    fn new(storage: Shared<Storage>, device: &Device, layout: Layout) -> Self {
        Self(Shared::new(Header { storage, device: device.clone(), layout }))
    }

    /// A contiguous array that a kernel is about to fill.
    pub(crate) fn unwritten(shape: Shape, dtype: DType, device: &Device) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        let storage = Shared::new(Storage::new(device.memory().clone(), dtype, shape.numel()));
        Ok(Self::new(storage, device, layout))
    }

    /// Stands for an array of this shape and dtype that could not be computed. Using it is an error.
    pub fn poisoned_like(&self) -> Self {
        let array = Self::unwritten(*self.shape(), self.dtype(), self.device()).expect("an array's shape");
        array.storage().is_poisoned.set(true);
        array
    }

    /// Copies row-major, little-endian elements to a device.
    pub fn from_bytes(bytes: &[u8], shape: Shape, dtype: DType, device: &Device) -> Result<Self> {
        let array = Self::unwritten(shape, dtype, device)?;
        let needed = array.0.storage.bytes();
        ensure!(bytes.len() == needed, Shape, "{dtype} {shape} takes {needed} bytes, but {} were given", bytes.len());
        check_elements(bytes, dtype)?;
        if needed > 0 {
            // SAFETY: the storage owns the buffer, which holds at least `needed` bytes.
            unsafe { device.backend().upload(&array.0.storage.buffer()?, bytes)? };
        }
        Ok(array)
    }

    /// Like [`Array::from_bytes`], with bytes that `fill` writes. The CPU needs no second copy of them.
    pub fn filled_by(
        mut fill: impl FnMut(&mut [u8]) -> Result<()>,
        shape: Shape,
        dtype: DType,
        device: &Device,
    ) -> Result<Self> {
        let array = Self::unwritten(shape, dtype, device)?;
        let fill = &mut |bytes: &mut [u8]| fill(bytes).and_then(|()| check_elements(bytes, dtype));
        if array.byte_len() > 0 {
            // SAFETY: the storage owns the buffer, which is large enough, and nobody else has the array.
            unsafe { device.backend().upload_with(&array.0.storage.buffer()?, array.byte_len(), fill)? };
        }
        Ok(array)
    }

    /// An array whose storage is the host memory at `start`. Gives `None` if the device cannot work there, if the
    /// elements are misaligned, and for bools, which would have to be checked.
    ///
    /// # Safety
    /// While `lender` lives, that memory holds the elements, may be written, and is used by nothing else.
    pub unsafe fn borrowed(
        start: *mut u8,
        lender: Rc<dyn Any>,
        shape: Shape,
        dtype: DType,
        device: &Device,
    ) -> Result<Option<Self>> {
        let (layout, address) = (Layout::contiguous(shape)?, start.expose_provenance());
        let usable =
            device.backend().uses_host_memory() && address.is_multiple_of(dtype.size()) && dtype != DType::Bool;
        Ok(usable.then(|| {
            let storage = Storage::new(device.memory().clone(), dtype, shape.numel()).borrowing(address as u64, lender);
            Self::new(Shared::new(storage), device, layout)
        }))
    }

    /// Runs all recorded work and copies the elements, in row-major order, to `bytes`.
    ///
    /// Panics unless `bytes` has [`Array::byte_len`] bytes.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.byte_len());
        self.0.device.spoil_capture();
        if bytes.is_empty() {
            return self.0.device.synchronize();
        }
        let dense = self.contiguous()?;
        zero_if_blank(&dense)?;
        self.0.device.flush()?;
        dense.0.storage.expect_unpoisoned()?;
        let offset = dense.0.layout.offset * self.dtype().size();
        // SAFETY: the view lies within its storage, and every array is written by the kernel or upload that makes it.
        unsafe { self.0.device.backend().download(&dense.0.storage.buffer()?, offset, bytes)? };
        self.0.device.report_fault()
    }

    /// Like [`Array::read`], into a new vector.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = host_vec(self.byte_len())?;
        bytes.resize(self.byte_len(), 0);
        self.read(&mut bytes)?;
        Ok(bytes)
    }

    /// Another view of the same storage.
    ///
    /// Panics if it reaches past the storage, which is what makes every kernel's accesses sound.
    #[inline]
    pub fn view(&self, layout: Layout) -> Self {
        assert!(layout.end() <= self.0.storage.len, "{layout:?} leaves a storage of {} elements", self.0.storage.len);
        Self::new(self.0.storage.clone(), &self.0.device, layout)
    }

    /// A view with dimensions of size 1 stretched to `shape`.
    pub fn broadcast_to(&self, shape: &Shape) -> Result<Self> {
        if self.shape() == shape { Ok(self.clone()) } else { Ok(self.view(self.0.layout.broadcast_to(shape)?)) }
    }

    /// The elements under another shape of as many: a view if possible, else a copy.
    pub fn reshape(&self, shape: Shape) -> Result<Self> {
        match self.0.layout.reshape(shape)? {
            Some(layout) => Ok(self.view(layout)),
            None => self.copy()?.reshape(shape),
        }
    }

    /// This array if it is contiguous, else a copy that is.
    pub fn contiguous(&self) -> Result<Self> {
        if self.0.layout.is_contiguous() { Ok(self.clone()) } else { self.copy() }
    }

    /// A contiguous copy.
    pub fn copy(&self) -> Result<Self> {
        map([self], self.dtype(), |[element]| element)
    }

    /// A copy that is made only once either array is written, if the elements are many, contiguous and in host memory.
    pub fn copy_on_write(&self) -> Result<Option<Self>> {
        /// Fewer are copied in no more time than sharing them takes.
        const LEAST_BYTES: usize = 1 << 16;
        let Header { storage, device, layout } = &*self.0;
        let is_at_hand = storage.can_share() && device.backend().uses_host_memory();
        if self.byte_len() < LEAST_BYTES || !layout.is_contiguous() || !is_at_hand {
            return Ok(None);
        }
        let copy = Self::unwritten(layout.shape, self.dtype(), device)?;
        storage.share_with(copy.storage(), layout.offset, device)?;
        Ok(Some(copy))
    }

    /// Where the elements lie.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// The size of each dimension.
    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.0.layout.shape
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.storage.dtype
    }

    /// Where the array lives.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The size of the elements, laid end to end.
    pub fn byte_len(&self) -> usize {
        self.shape().numel() * self.dtype().size()
    }

    /// How many in-place writes the storage has had.
    #[inline]
    pub fn version(&self) -> u64 {
        self.0.storage.version.get()
    }

    /// Whether a write to one array can show in the other.
    #[inline]
    pub fn shares_storage(&self, other: &Self) -> bool {
        Shared::ptr_eq(&self.0.storage, &other.0.storage)
    }

    /// Whether this is the only view of its storage, and covers it in row-major order.
    pub fn owns_storage(&self) -> bool {
        self.is_only_view() && self.0.layout.is_contiguous() && self.shape().numel() == self.0.storage.len
    }

    fn is_only_view(&self) -> bool {
        let pinned = usize::from(self.0.storage.slot.get().is_some());
        Shared::references(&self.0) == 1 && Shared::references(&self.0.storage) == 1 + pinned
    }

    #[inline]
    pub(crate) fn storage(&self) -> &Shared<Storage> {
        &self.0.storage
    }
}
