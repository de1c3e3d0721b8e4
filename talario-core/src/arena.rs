//! A per-thread arena of reference-counted values: tensor handles, storage records and the tape.
//!
//! Blocks are carved from a bump allocator and recycled by size, so a loop that makes and drops the same
//! values on every pass stops calling the heap after the first.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};

use bumpalo::Bump;

/// Block sizes are multiples of this, and blocks are aligned to it.
const GRANULE: usize = 32;
const SIZE_CLASSES: usize = 64;

/// The start of every block, whether in use, waiting to be dropped or free.
#[repr(C)]
struct Header {
    references: Cell<usize>,
    next: *mut Header,
    size_class: usize,
    drop_value: unsafe fn(*mut Header),
}

/// A value with its reference count.
#[repr(C)]
pub struct Block<T: ?Sized> {
    header: Header,
    value: T,
}

/// An intrusive stack of blocks that nothing else refers to.
struct BlockList(Cell<*mut Header>);

impl BlockList {
    const fn new() -> Self {
        Self(Cell::new(ptr::null_mut()))
    }

    /// # Safety
    /// `block` is a block of this thread's arena, with no references and on no list.
    unsafe fn push(&self, block: *mut Header) {
        // SAFETY: the caller hands the block over.
        unsafe { (*block).next = self.0.replace(block) };
    }

    #[inline]
    fn pop(&self) -> Option<NonNull<Header>> {
        let block = NonNull::new(self.0.get())?;
        // SAFETY: the list owns its blocks, and is emptied before their memory is freed.
        self.0.set(unsafe { block.as_ref().next });
        Some(block)
    }
}

/// It has no destructor, because other thread-locals may drop values after it would have run.
struct Arena {
    bump: ManuallyDrop<RefCell<Option<Bump>>>,
    free: [BlockList; SIZE_CLASSES],
    /// Blocks whose last reference went while another was being dropped. Queueing them, instead of
    /// recursing, frees a chain of any length in constant stack.
    doomed: BlockList,
    dropping: Cell<bool>,
    live: Cell<usize>,
    live_bytes: Cell<usize>,
    thread_ended: Cell<bool>,
}

struct ThreadEnd;

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        ARENA.with(|arena| {
            arena.thread_ended.set(true);
            arena.free_memory_if_finished();
        });
    }
}

thread_local! {
    static ARENA: Arena = const {
        Arena {
            bump: ManuallyDrop::new(RefCell::new(None)),
            free: [const { BlockList::new() }; SIZE_CLASSES],
            doomed: BlockList::new(),
            dropping: Cell::new(false),
            live: Cell::new(0),
            live_bytes: Cell::new(0),
            thread_ended: Cell::new(false),
        }
    };
    static THREAD_END: ThreadEnd = const { ThreadEnd };
}

impl Arena {
    #[inline]
    fn allocate(&self, size_class: usize) -> NonNull<Header> {
        self.live.set(self.live.get() + 1);
        self.live_bytes.update(|bytes| bytes + size_class * GRANULE);
        self.free[size_class].pop().unwrap_or_else(|| self.carve(size_class))
    }

    #[cold]
    fn carve(&self, size_class: usize) -> NonNull<Header> {
        // Touching the guard registers its destructor. That fails only once it has run.
        _ = THREAD_END.try_with(|_| ());
        let layout = Layout::from_size_align(size_class * GRANULE, GRANULE).expect("a small aligned size");
        self.bump.borrow_mut().get_or_insert_default().alloc_layout(layout).cast()
    }

    /// # Safety
    /// `block` holds a value whose last reference has just gone.
    unsafe fn release(&self, block: *mut Header) {
        // SAFETY: nothing refers to the block any more.
        unsafe { self.doomed.push(block) };
        if self.dropping.replace(true) {
            return;
        }
        while let Some(block) = self.doomed.pop() {
            let block = block.as_ptr();
            // SAFETY: a doomed block still holds the value that `drop_value` was made for, and it is
            // dropped once, before the block moves to its free list.
            unsafe {
                ((*block).drop_value)(block);
                self.live_bytes.update(|bytes| bytes - (*block).size_class * GRANULE);
                self.free[(*block).size_class].push(block);
            }
            self.live.set(self.live.get() - 1);
        }
        self.dropping.set(false);
        self.free_memory_if_finished();
    }

    fn free_memory_if_finished(&self) {
        if self.thread_ended.get() && self.live.get() == 0 {
            self.free.iter().for_each(|list| list.0.set(ptr::null_mut()));
            self.bump.take();
        }
    }
}

/// The bytes that this thread's arena has taken from the heap.
pub fn reserved_bytes() -> usize {
    ARENA.with(|arena| arena.bump.borrow().as_ref().map_or(0, Bump::allocated_bytes))
}

/// The part of those that holds no value.
pub(crate) fn spare_bytes() -> usize {
    reserved_bytes().saturating_sub(ARENA.with(|arena| arena.live_bytes.get()))
}

/// The number of values alive in this thread's arena.
pub fn live_values() -> usize {
    ARENA.with(|arena| arena.live.get())
}

/// A reference-counted value in this thread's arena: an `Rc` that does not call the heap once warm.
pub struct Shared<T: ?Sized + 'static>(NonNull<Block<T>>);

impl<T> Shared<T> {
    /// Moves a value into the arena.
    pub fn new(value: T) -> Self {
        unsafe fn drop_value<T>(block: *mut Header) {
            // SAFETY: this function is stored only in the header of a `Block<T>`.
            unsafe { ptr::drop_in_place(&raw mut (*block.cast::<Block<T>>()).value) }
        }
        let size_class = const {
            let size_class = size_of::<Block<T>>().div_ceil(GRANULE);
            assert!(size_class < SIZE_CLASSES && align_of::<Block<T>>() <= GRANULE);
            size_class
        };
        let header =
            Header { references: Cell::new(1), next: ptr::null_mut(), size_class, drop_value: drop_value::<T> };
        let block = ARENA.with(|arena| arena.allocate(size_class)).cast::<Block<T>>();
        // SAFETY: the block is unused, and large and aligned enough by the assertion above.
        unsafe { block.write(Block { header, value }) };
        Self(block)
    }

    /// Turns the value into a trait object: `shared.unsize(|block| block as *mut Block<dyn Trait>)`.
    ///
    /// # Safety
    /// `coerce` does nothing but that unsizing coercion.
    pub unsafe fn unsize<U: ?Sized>(self, coerce: fn(*mut Block<T>) -> *mut Block<U>) -> Shared<U> {
        // SAFETY: the coercion keeps the address, which is not null.
        Shared(unsafe { NonNull::new_unchecked(coerce(ManuallyDrop::new(self).0.as_ptr())) })
    }
}

impl<T: ?Sized> Shared<T> {
    fn block(&self) -> &Block<T> {
        // SAFETY: this reference keeps the block alive, and the arena's memory outlives its last block.
        unsafe { self.0.as_ref() }
    }

    /// How many handles there are to this value.
    pub fn references(this: &Self) -> usize {
        this.block().header.references.get()
    }

    /// Whether two handles refer to one value.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        ptr::addr_eq(this.0.as_ptr(), other.0.as_ptr())
    }
}

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        self.block().header.references.update(|count| count + 1);
        Self(self.0)
    }
}

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.block().value
    }
}

impl<T: ?Sized> Drop for Shared<T> {
    fn drop(&mut self) {
        self.block().header.references.update(|count| count - 1);
        if Self::references(self) == 0 {
            // SAFETY: this was the last reference, and `Shared` is not `Send`, so the block is this thread's.
            ARENA.with(|arena| unsafe { arena.release(self.0.as_ptr().cast()) });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    struct Link(#[expect(dead_code)] Option<Shared<Link>>);

    fn chain(len: usize) -> Shared<Link> {
        (0..len).fold(Shared::new(Link(None)), |tail, _| Shared::new(Link(Some(tail))))
    }

    #[test]
    fn a_long_chain_is_freed_without_recursion_and_its_blocks_are_reused() {
        drop(chain(1_000_000));
        assert_eq!(live_values(), 0);
        let reserved = reserved_bytes();
        drop(chain(1_000_000));
        assert_eq!(reserved_bytes(), reserved);
    }

    #[test]
    fn a_thread_local_may_hold_a_value_past_the_end_of_its_thread() {
        thread_local!(static HELD: RefCell<Option<Shared<Arc<()>>>> = const { RefCell::new(None) });
        let witness = Arc::new(());
        let sent = witness.clone();
        // Registered before the arena's guard, so destroyed after it.
        let hold = move || HELD.with_borrow_mut(|held| *held = Some(Shared::new(sent)));
        std::thread::spawn(hold).join().unwrap();
        assert_eq!(Arc::strong_count(&witness), 1);
    }
}
