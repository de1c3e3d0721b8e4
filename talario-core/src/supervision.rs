//! The limits that a host such as PHP puts on a thread's memory and time. Without a host there are none.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::{Result, arena, ensure};

/// Gives the flag that the host raises when time is up, if it has a time limit now.
pub type Timer = fn() -> Option<&'static AtomicBool>;

static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static MEMORY_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static TIMER: Cell<Timer> = const { Cell::new(|| None) };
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

/// What counts towards the limit: the process's heap, less the room in this thread's arena, which is never given back.
pub fn used_bytes() -> usize {
    HEAP_BYTES.load(Relaxed).saturating_sub(arena::spare_bytes())
}

/// This thread's limit on [`used_bytes`].
pub fn memory_limit() -> usize {
    MEMORY_LIMIT.get()
}

/// Sets that.
pub fn set_memory_limit(bytes: usize) {
    MEMORY_LIMIT.set(bytes);
}

/// Whether more is in use than the limit allows.
#[inline]
pub fn is_past_memory_limit() -> bool {
    HEAP_BYTES.load(Relaxed) > memory_limit() && used_bytes() > memory_limit()
}

/// Sets where this thread looks for its deadline.
pub fn set_timer(timer: Timer) {
    TIMER.set(timer);
}

/// Long work calls this between its steps, with the bytes that the next one needs.
pub fn checkpoint(bytes: usize) -> Result<()> {
    Watch::current().check(bytes)
}

/// A thread's time limit.
#[derive(Clone, Copy)]
pub struct Deadline(Option<&'static AtomicBool>);

impl Deadline {
    /// This thread's.
    pub fn current() -> Self {
        Self(TIMER.get()())
    }

    /// Whether there is one.
    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    /// Whether time is up.
    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|is_up| is_up.load(Relaxed))
    }

    /// Fails once time is up.
    pub fn check(self) -> Result<()> {
        ensure!(!self.has_passed(), Device, "the time limit was reached");
        Ok(())
    }
}

/// Both of a thread's limits, for the threads that work for it.
#[derive(Clone, Copy)]
pub struct Watch {
    deadline: Deadline,
    limit: usize,
    uncounted: usize,
}

impl Watch {
    /// This thread's.
    pub fn current() -> Self {
        Self { deadline: Deadline::current(), limit: memory_limit(), uncounted: arena::spare_bytes() }
    }

    /// Fails if time is up, or if there is no room for this many more bytes.
    pub fn check(self, bytes: usize) -> Result<()> {
        let (used, limit) = (HEAP_BYTES.load(Relaxed).saturating_sub(self.uncounted), self.limit);
        ensure!(
            used.saturating_add(bytes) <= limit,
            Memory,
            "out of memory: talario.memory_limit allows {limit} bytes, and {} are needed",
            used.saturating_add(bytes)
        );
        self.deadline.check()
    }
}
