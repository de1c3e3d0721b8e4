//! Arrays that are kept unchanged and lent out any number of times, as a server does with a model's weights.

use std::rc::Rc;

use crate::{Array, DType, Device, Result, Shape};

/// Where processes keep one copy of what each of them would compute alike.
pub trait Commons {
    /// What some process has put under this name.
    fn get(&self, name: &str, shape: Shape, dtype: DType, device: &Device) -> Option<Array>;

    /// Offers the elements of an array. They may not be taken.
    fn put(&self, name: &str, bytes: &[u8]);
}

/// An array that is never written. Its packed form stays with it, and so outlives those that it is lent as.
pub struct Original {
    pub(crate) array: Array,
    /// With this array's own name there.
    commons: Option<(Rc<dyn Commons>, usize)>,
}

impl Original {
    /// Panics unless `array` is the only view of its storage.
    pub fn new(array: Array, commons: Option<(Rc<dyn Commons>, usize)>) -> Result<Rc<Self>> {
        assert!(array.owns_storage());
        if array.storage().slot.get().is_some() {
            array.device().flush()?;
        }
        Ok(Rc::new(Self { array, commons }))
    }

    /// An array that reads the same memory until it is written, and then gets its own.
    pub fn lend(self: &Rc<Self>) -> Result<Array> {
        let lent = Array::unwritten(*self.array.shape(), self.array.dtype(), self.array.device())?;
        if lent.byte_len() > 0 {
            lent.storage().stand_for(self.clone())?;
        }
        Ok(lent)
    }

    /// What `derive` makes of the elements, from the commons if possible. It is computed at once, since recorded work
    /// may be abandoned.
    pub(crate) fn derived(&self, name: &str, shape: Shape, derive: impl FnOnce() -> Result<Array>) -> Result<Array> {
        let (dtype, device) = (self.array.dtype(), self.array.device());
        let Some((commons, own)) = &self.commons else {
            return derive().and_then(|derived| device.flush().map(|()| derived));
        };
        let name = format!("{own}-{name}");
        let shared = || commons.get(&name, shape, dtype, device);
        shared().map(Ok).unwrap_or_else(|| {
            let derived = derive()?;
            commons.put(&name, &derived.to_bytes()?);
            Ok(shared().unwrap_or(derived))
        })
    }
}
