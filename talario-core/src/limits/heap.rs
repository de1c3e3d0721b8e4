//! Counts the bytes on the heap, and holds the limit on them.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::arena;

static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static MEMORY_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// The system's allocator, counted. A host that sets a memory limit makes it the global one.
pub struct CountedHeap;

impl CountedHeap {
    fn count(start: *mut u8, bytes: usize) -> *mut u8 {
        HEAP_BYTES.fetch_add(if start.is_null() { 0 } else { bytes }, Relaxed);
        start
    }
}

// SAFETY: each method passes its arguments to the system's, which has the same contract.
#[expect(clippy::undocumented_unsafe_blocks)]
unsafe impl GlobalAlloc for CountedHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Self::count(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        Self::count(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        Self::count(unsafe { System.realloc(start, layout, bytes) }, bytes.wrapping_sub(layout.size()))
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(start, layout) }
    }
}

/// The bytes that the process has allocated and not freed.
#[inline]
pub(super) fn heap_bytes() -> usize {
    HEAP_BYTES.load(Relaxed)
}

/// What counts towards the limit: the process's heap, minus the free room in this thread's arena, which cannot be
/// freed.
pub fn used_bytes() -> usize {
    heap_bytes().saturating_sub(arena::spare_bytes())
}

/// This thread's limit on [`used_bytes`].
pub fn memory_limit() -> usize {
    MEMORY_LIMIT.get()
}

/// Sets this thread's limit on [`used_bytes`].
pub fn set_memory_limit(bytes: usize) {
    MEMORY_LIMIT.set(bytes);
}

/// Whether more is in use than the limit allows.
#[inline]
pub fn is_past_memory_limit() -> bool {
    heap_bytes() > memory_limit() && used_bytes() > memory_limit()
}
