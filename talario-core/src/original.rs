//! Copy-on-write arrays, by which a server gives the same weights to one request after another.

use std::rc::Rc;

use crate::arena::Shared;
use crate::kernel::zero_if_blank;
use crate::{Array, DType, Device, Result, Shape};

/// A cache that processes share, so that they hold one copy of each packed weight among them.
pub trait SharedCache {
    /// The array that any process has stored under this name.
    fn get(&self, name: &str, shape: Shape, dtype: DType, device: &Device) -> Option<Array>;

    /// Stores an array's elements, if it can.
    fn put(&self, name: &str, bytes: &[u8]);
}

/// The read-only source of copy-on-write arrays. It keeps their packed form, which therefore outlives each of them.
pub struct Original {
    pub(crate) array: Array,
    /// The shared cache, and this array's number in it.
    cache: Option<(Rc<dyn SharedCache>, usize)>,
}

impl Original {
    /// Panics unless `array` is the only view of its storage.
    pub fn new(array: Array, cache: Option<(Rc<dyn SharedCache>, usize)>) -> Result<Shared<Self>> {
        assert!(array.owns_storage());
        zero_if_blank(&array)?;
        if array.storage().slot.get().is_some() {
            array.device().flush()?;
        }
        Ok(Shared::new(Self { array, cache }))
    }

    /// An array that reads the same memory until it is written, and then gets its own.
    pub fn lend(this: &Shared<Self>) -> Result<Array> {
        let lent = Array::unwritten(*this.array.shape(), this.array.dtype(), this.array.device())?;
        if lent.byte_len() > 0 {
            lent.storage().stand_for(this.clone())?;
        }
        Ok(lent)
    }

    /// What `derive` makes of the elements, from the shared cache if possible. It is computed at once, since recorded work
    /// may be abandoned.
    pub(crate) fn derived(&self, name: &str, shape: Shape, derive: impl FnOnce() -> Result<Array>) -> Result<Array> {
        let (dtype, device) = (self.array.dtype(), self.array.device());
        let Some((cache, own)) = &self.cache else {
            return derive().and_then(|derived| device.flush().map(|()| derived));
        };
        let name = format!("{own}-{name}");
        let shared = || cache.get(&name, shape, dtype, device);
        shared().map(Ok).unwrap_or_else(|| {
            let derived = derive()?;
            cache.put(&name, &derived.to_bytes()?);
            Ok(shared().unwrap_or(derived))
        })
    }
}
