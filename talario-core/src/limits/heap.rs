//! Counts the bytes on the heap, and holds the limit on them.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::arena;

/// A count of bytes.
pub(super) type Account = &'static AtomicUsize;

/// For all threads that have no account of their own.
static COMMON: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static MEMORY_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static OWN: Cell<Option<Account>> = const { Cell::new(None) };
}

/// The system's allocator, counted. A host that sets a memory limit makes it the global one.
///
/// With `BY_THREAD`, a thread may [count its own blocks](open_account). Each block then ends with the address of its
/// account, since another thread may free it.
pub struct CountedHeap<const BY_THREAD: bool>;

impl<const BY_THREAD: bool> CountedHeap<BY_THREAD> {
    /// What the system allocates for a block of this size and alignment.
    fn whole(bytes: usize, align: usize) -> Option<Layout> {
        Layout::from_size_align(bytes + if BY_THREAD { size_of::<Account>() } else { 0 }, align).ok()
    }

    /// # Safety
    /// `allocate` gives a block of the layout that it is given, or null.
    unsafe fn counted(bytes: usize, align: usize, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
        let start = Self::whole(bytes, align).map_or(std::ptr::null_mut(), allocate);
        if !start.is_null() {
            let account = BY_THREAD.then(own_account).flatten().unwrap_or(&COMMON);
            account.fetch_add(bytes, Relaxed);
            if BY_THREAD {
                // SAFETY: the block has room for it.
                unsafe { start.add(bytes).cast::<Account>().write_unaligned(account) };
            }
        }
        start
    }

    /// The account of a block, and its layout in the system.
    ///
    /// # Safety
    /// The block is live, and came from this allocator with this layout.
    unsafe fn block(start: *mut u8, layout: Layout) -> (Account, Layout) {
        // SAFETY: `counted` wrote the account there, after it had made the same layout.
        unsafe {
            let account = if BY_THREAD { start.add(layout.size()).cast::<Account>().read_unaligned() } else { &COMMON };
            (account, Self::whole(layout.size(), layout.align()).unwrap_unchecked())
        }
    }
}

// SAFETY: each method passes its block to the system's, which has the same contract.
#[expect(clippy::undocumented_unsafe_blocks)]
unsafe impl<const BY_THREAD: bool> GlobalAlloc for CountedHeap<BY_THREAD> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { Self::counted(layout.size(), layout.align(), |whole| System.alloc(whole)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { Self::counted(layout.size(), layout.align(), |whole| System.alloc_zeroed(whole)) }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        let (account, old) = unsafe { Self::block(start, layout) };
        let moved = unsafe { Self::counted(bytes, layout.align(), |whole| System.realloc(start, old, whole.size())) };
        account.fetch_sub(if moved.is_null() { 0 } else { layout.size() }, Relaxed);
        moved
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        let (account, whole) = unsafe { Self::block(start, layout) };
        account.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(start, whole) }
    }
}

/// From now on, what this thread allocates counts against no other thread's limit. It is for the threads of a server.
pub fn open_account() {
    if OWN.get().is_none() {
        // Its blocks may outlive the thread.
        OWN.set(Some(Box::leak(Box::default())));
    }
}

#[inline]
pub(super) fn own_account() -> Option<Account> {
    OWN.get()
}

/// The bytes that are allocated and not freed, apart from those in other accounts.
#[inline]
pub(super) fn bytes_of(own: Option<Account>) -> usize {
    COMMON.load(Relaxed) + own.map_or(0, |own| own.load(Relaxed))
}

#[inline]
fn heap_bytes() -> usize {
    bytes_of(own_account())
}

/// What counts towards the limit: the heap, minus the free room in this thread's arena, which cannot be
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_counts_for_the_thread_that_made_it_whoever_frees_it() {
        let (heap, sized) = (CountedHeap::<true>, |bytes| Layout::from_size_align(bytes, 64).unwrap());
        open_account();
        // SAFETY: each block goes back with the layout that it has.
        let block = unsafe { heap.realloc(heap.alloc(sized(10)), sized(10), 1001) }.expose_provenance();
        assert_eq!(heap_bytes(), 1001);
        let other = std::thread::spawn(move || {
            open_account();
            let before = heap_bytes();
            // SAFETY: as above.
            unsafe { heap.dealloc(std::ptr::with_exposed_provenance_mut(block), sized(1001)) };
            [before, heap_bytes()]
        });
        assert_eq!((other.join().unwrap(), heap_bytes()), ([0, 0], 0));
    }
}
