//! Device memory: a pool of buffers by size class.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};

use crate::backend::{ALIGNMENT, Backend, Buffer};
use crate::{Result, ensure, limits};

/// Size classes per doubling. Sixteen waste at most a sixteenth of a buffer.
const STEPS: usize = 16;

/// The cache may hold as much as was ever in use at once, and at least this much.
const MIN_CACHE_BYTES: usize = 64 << 20;

/// The class that holds `bytes`, and the size of its buffers.
fn size_class(bytes: usize) -> (usize, usize) {
    let units = bytes.div_ceil(ALIGNMENT).max(1);
    let doublings = (units / STEPS).checked_ilog2().unwrap_or(0) as usize;
    let steps = units.div_ceil(1 << doublings);
    (doublings * STEPS + steps, (steps << doublings) * ALIGNMENT)
}

/// The most that may be asked for, if its buffer must not be larger than `bytes`.
pub(crate) fn largest_class(bytes: usize) -> usize {
    let step = (bytes / STEPS).checked_ilog2().map_or(1, |power| 1 << power).max(ALIGNMENT);
    bytes / step * step
}

/// An empty vector with room for `len` items, or an error where `Vec::with_capacity` would abort.
pub fn host_vec<T>(len: usize) -> Result<Vec<T>> {
    /// Smaller vectors are not checked against the limit, so that reading one number stays cheap.
    const CHECKED_BYTES: usize = 1 << 16;
    if len.saturating_mul(size_of::<T>()) < CHECKED_BYTES {
        return Ok(Vec::with_capacity(len));
    }
    limits::Limits::current().with_capacity(len)
}

/// A backend, with the buffers that were given back kept for reuse.
pub(crate) struct Memory {
    pub backend: Box<dyn Backend>,
    is_host: bool,
    cache: RefCell<Vec<Vec<Buffer>>>,
    pub used: Cell<usize>,
    pub peak: Cell<usize>,
    pub cached: Cell<usize>,
    pub allocations: Cell<u64>,
}

impl Memory {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        let zero = || Cell::new(0);
        Self {
            is_host: backend.uses_host_memory(),
            backend,
            cache: RefCell::default(),
            used: zero(),
            peak: zero(),
            cached: zero(),
            allocations: Cell::new(0),
        }
    }

    /// The bytes that are not in use.
    pub fn available(&self) -> usize {
        let limit = if self.is_host { limits::memory_limit() } else { usize::MAX };
        self.backend.info().memory.min(limit).saturating_sub(self.used.get())
    }

    pub fn take(&self, bytes: usize) -> Result<Buffer> {
        let (class, bytes) = size_class(bytes);
        let cached = self.cache.borrow_mut().get_mut(class).and_then(Vec::pop);
        let buffer = match cached {
            Some(buffer) => {
                self.cached.update(|cached| cached - bytes);
                buffer
            }
            None => self.allocate(bytes)?,
        };
        self.used.update(|used| used + bytes);
        self.peak.update(|peak| peak.max(self.used.get()));
        Ok(buffer)
    }

    #[cold]
    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        if self.is_host {
            limits::check(bytes).or_else(|_| {
                self.empty_cache();
                limits::check(bytes)
            })?;
        }
        let (info, available) = (self.backend.info(), self.available());
        ensure!(
            bytes <= available,
            Memory,
            "out of memory on {}: {bytes} bytes are needed, and {available} of {} are free",
            info.id,
            info.memory
        );
        if self.cached.get() > self.peak.get().max(MIN_CACHE_BYTES).min(available - bytes) {
            self.empty_cache();
        }
        self.allocations.update(|count| count + 1);
        self.backend.allocate(bytes).or_else(|_| {
            self.empty_cache();
            self.backend.allocate(bytes)
        })
    }

    /// Work that is still running may use the buffer: whoever takes it next queues behind that work.
    pub fn give_back(&self, buffer: Buffer) {
        let (class, _) = size_class(buffer.bytes);
        let mut cache = self.cache.borrow_mut();
        if cache.len() <= class {
            cache.resize_with(class + 1, Vec::new);
        }
        cache[class].push(buffer);
        self.used.update(|used| used - buffer.bytes);
        self.cached.update(|cached| cached + buffer.bytes);
    }

    pub fn empty_cache(&self) {
        for buffer in self.cache.borrow_mut().iter_mut().flat_map(|class| class.drain(..)) {
            // SAFETY: a cached buffer belongs to nobody, and has just left the cache.
            unsafe { self.backend.free(buffer) };
        }
        self.cached.set(0);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.empty_cache();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_class_has_one_size_that_wastes_at_most_a_sixteenth() {
        let mut sizes = std::collections::HashMap::new();
        for bytes in (0..1 << 20).step_by(97).chain([1 << 30, (1 << 30) + 1, 17 << 30]) {
            let (class, size) = size_class(bytes);
            assert!(size >= bytes && size <= bytes + bytes / STEPS + ALIGNMENT, "{bytes} got {size}");
            assert_eq!(size_class(size), (class, size));
            assert!(largest_class(size) == size && largest_class(size - 1) < bytes.max(1));
            assert_eq!(*sizes.entry(class).or_insert(size), size);
        }
    }
}
