//! The storage that an array and its views share.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::arena::Shared;
use crate::backend::Buffer;
use crate::kernel::{LastUse, Rounded};
use crate::memory::Memory;
use crate::original::Original;
use crate::{Array, DType, Device, Result, Shape, ensure};

/// The elements behind an array and its views. It gets a buffer only if it outlives the segment that computes it.
pub(crate) struct Storage {
    memory: Rc<Memory>,
    pub dtype: DType,
    pub len: usize,
    buffer: Cell<Option<Buffer>>,
    /// What keeps the buffer alive, if that did not come from the pool.
    lender: Option<Rc<dyn Any>>,
    /// For copy-on-write storage, the original whose buffer it reads until its first write.
    original: RefCell<Option<Shared<Original>>>,
    /// Whether work that was to write it never finished.
    pub is_poisoned: Cell<bool>,
    /// Whether it stands for zeros that no kernel has been asked to write yet.
    pub is_blank: Cell<bool>,
    /// Counts in-place writes, so that the tape can tell when a value that it saved has changed.
    pub version: Cell<u64>,
    pub last_use: Cell<Option<LastUse>>,
    pub rounded: RefCell<Option<Rounded>>,
    /// Its slot in the segment being recorded.
    pub slot: Cell<Option<u32>>,
}

impl Storage {
    pub fn new(memory: Rc<Memory>, dtype: DType, len: usize) -> Self {
        Self {
            memory,
            dtype,
            len,
            buffer: Cell::new(None),
            lender: None,
            original: RefCell::new(None),
            is_poisoned: Cell::new(false),
            is_blank: Cell::new(false),
            version: Cell::new(0),
            last_use: Cell::new(None),
            rounded: RefCell::new(None),
            slot: Cell::new(None),
        }
    }

    /// Gives new storage the memory at `address`, which lives as long as `lender`.
    pub fn borrowing(mut self, address: u64, lender: Rc<dyn Any>) -> Self {
        self.buffer.set(Some(Buffer { address, bytes: self.bytes() }));
        self.lender = Some(lender);
        self
    }

    /// Gives new storage the buffer of an original of its size.
    pub fn stand_for(&self, original: Shared<Original>) -> Result<()> {
        self.buffer.set(Some(original.array.storage().buffer()?));
        self.original.replace(Some(original));
        Ok(())
    }

    /// Whether its elements are all in a buffer that an original could take over.
    pub fn can_share(&self) -> bool {
        self.has_buffer() && self.lender.is_none() && self.slot.get().is_none() && !self.is_poisoned.get()
    }

    /// Lets new storage read its elements from `offset` on, until either is written. It must be able to share them.
    pub fn share_with(&self, other: &Self, offset: usize, device: &Device) -> Result<()> {
        let buffer = self.buffer()?;
        if self.original.borrow().is_none() {
            let original = Original::new(Array::unwritten(Shape::new(&[self.len])?, self.dtype, device)?, None)?;
            original.array.storage().buffer.set(Some(buffer));
            self.original.replace(Some(original));
        }
        let address = buffer.address + (offset * self.dtype.size()) as u64;
        other.buffer.set(Some(Buffer { address, bytes: other.bytes() }));
        other.original.replace(self.original.borrow().clone());
        Ok(())
    }

    /// The original that it stands for the whole of.
    pub fn original(&self) -> Option<Shared<Original>> {
        self.original.borrow().clone().filter(|original| original.array.storage().len == self.len)
    }

    /// Takes a copy of its original. Kernels that are recorded already will read that copy.
    #[inline]
    pub fn prepare_for_write(&self) -> Result<()> {
        if self.original.borrow().is_some() { self.leave_original() } else { Ok(()) }
    }

    #[cold]
    fn leave_original(&self) -> Result<()> {
        let (backend, from, to) = (&self.memory.backend, self.buffer()?, self.memory.take(self.bytes())?);
        // SAFETY: both buffers are live and as large as the storage, the original has been written, and no array has
        // the new buffer yet.
        unsafe { backend.upload_with(&to, self.bytes(), &mut |bytes| backend.download(&from, 0, bytes)) }
            .inspect_err(|_| self.memory.give_back(to))?;
        self.buffer.set(Some(to));
        self.original.take();
        Ok(())
    }

    #[inline]
    pub fn expect_unpoisoned(&self) -> Result<()> {
        ensure!(
            !self.is_poisoned.get(),
            Device,
            "a tensor has no values, since the work that computes them was stopped"
        );
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.len * self.dtype.size()
    }

    pub fn note_write(&self) {
        self.version.update(|version| version + 1);
        self.last_use.take();
        self.rounded.take();
    }

    pub fn has_buffer(&self) -> bool {
        self.buffer.get().is_some()
    }

    /// The storage's buffer, taken on first use.
    pub fn buffer(&self) -> Result<Buffer> {
        let buffer = self.buffer.get().map_or_else(|| self.memory.take(self.bytes()), Ok)?;
        self.buffer.set(Some(buffer));
        Ok(buffer)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take().filter(|_| self.lender.is_none() && self.original.get_mut().is_none())
        {
            self.memory.give_back(buffer);
        }
    }
}
