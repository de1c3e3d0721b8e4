//! The limits that a host such as PHP puts on a thread's memory and time. Without a host there are none.
//!
//! A failed allocation aborts the process and nothing interrupts native code, so work has to check for itself. Every
//! loop, buffer and sort whose size comes from the input goes through [`Limits`], which checks both limits at once.
//!
//! ```
//! use talario_core::limits::Limits;
//!
//! let limits = Limits::current();
//! let mut squares = limits.collect((0..1000_u64).map(|number| number * number % 7))?;
//! limits.sort_by(&mut squares, Ord::cmp)?;
//! for square in limits.iter(&squares) {
//!     assert!(*square? < 7);
//! }
//! # Ok::<(), talario_core::Error>(())
//! ```

mod checked;
mod deadline;
mod heap;

pub use deadline::{Deadline, Timer, set_timer};
pub use heap::{CountedHeap, is_past_memory_limit, memory_limit, open_account, set_memory_limit, used_bytes};

use crate::{Result, arena, device, ensure};

/// A thread's memory limit and deadline. Worker threads get a copy from the thread that they work for.
#[derive(Clone, Copy)]
pub struct Limits {
    deadline: Deadline,
    memory: usize,
    account: Option<heap::Account>,
    /// The arena's free room, which is on the heap but does not count.
    uncounted: usize,
}

impl Limits {
    /// The calling thread's limits.
    pub fn current() -> Self {
        Self {
            deadline: Deadline::current(),
            memory: memory_limit(),
            account: heap::own_account(),
            uncounted: arena::spare_bytes(),
        }
    }

    /// Fails if time is up, or if there is no room for this many more bytes. It costs a few loads.
    #[inline]
    pub fn check(self, bytes: usize) -> Result<()> {
        if self.needed(bytes) > self.memory {
            self.make_room(bytes)?;
        }
        self.deadline.check()
    }

    #[inline]
    fn needed(self, bytes: usize) -> usize {
        heap::bytes_of(self.account).saturating_sub(self.uncounted).saturating_add(bytes)
    }

    #[cold]
    fn make_room(self, bytes: usize) -> Result<()> {
        device::free_spare_buffers();
        let (allowed, needed) = (self.memory, self.needed(bytes));
        ensure!(
            needed <= allowed,
            Memory,
            "out of memory: talario.memory_limit allows {allowed} bytes, and {needed} are needed"
        );
        Ok(())
    }
}

/// [`Limits::check`] on the calling thread's limits.
pub fn check(bytes: usize) -> Result<()> {
    Limits::current().check(bytes)
}
