//! The tape: one entry for each tensor that needs a gradient, in the thread's arena.
//!
//! An entry is kept alive by its tensor and by the entries computed from it. So a tape goes when its last tensor
//! does, whether or not `backward` ran, and a branch that nothing uses goes sooner.

mod backward;
mod checkpoint;
mod collected;
mod pass;
mod saved;
mod sparse;
mod watch;

use std::cell::{Cell, RefCell};

use talario_core::arena::{Block, Shared};
use talario_core::profile::Origin;
use talario_core::{Array, DType, Result, Shape};

pub(crate) use backward::{applying, backward_announcing, through};
pub use backward::{backward, grad, grad_with};
pub use checkpoint::{checkpoint, checkpoint_with, is_recomputing};
pub(crate) use collected::Collected;
pub(crate) use pass::Sink;
pub(crate) use saved::Saved;
pub(crate) use sparse::Sparse;
pub use watch::RemovableHandle;
pub(crate) use watch::{Collector, Watch};

use crate::Tensor;

thread_local! {
    static GRAD_ENABLED: Cell<bool> = const { Cell::new(true) };
    static ENTRIES_MADE: Cell<u64> = const { Cell::new(0) };
}

/// Whether ops on this thread are recorded on the tape.
#[inline]
pub fn is_grad_enabled() -> bool {
    GRAD_ENABLED.get()
}

/// Turns recording on or off, and returns what it was.
pub fn set_grad_enabled(enabled: bool) -> bool {
    GRAD_ENABLED.replace(enabled)
}

/// Runs `work` without recording on the tape.
pub fn no_grad<T>(work: impl FnOnce() -> T) -> T {
    with_grad_enabled(false, work)
}

/// Runs `work` with recording on, even within [`no_grad`].
pub fn enable_grad<T>(work: impl FnOnce() -> T) -> T {
    with_grad_enabled(true, work)
}

fn with_grad_enabled<T>(enabled: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            set_grad_enabled(self.0);
        }
    }

    let _restore = Restore(set_grad_enabled(enabled));
    work()
}

/// The entry that each input's gradient goes to, if it needs one.
type Edges = [Option<Shared<Entry>>];

pub(crate) struct Entry {
    /// Counts up from 1, so an entry is always later than its inputs.
    pub sequence: u64,
    /// The op that made it, for error messages and the profiler.
    op: &'static str,
    shape: Shape,
    dtype: DType,
    /// The sum of what it has been given in the backward pass that is running.
    pending: Cell<Option<pass::Pending>>,
    /// The depth of that pass, among those that are nested.
    pass: Cell<usize>,
    role: RefCell<Role>,
    watch: RefCell<Option<Shared<Watch>>>,
}

enum Role {
    Leaf,
    Computed(Shared<dyn Rule>),
    /// Computed, and freed by a backward pass.
    Spent,
}

trait Rule {
    fn edges(&self) -> &Edges;
    fn apply(&self, gradient: &Tensor, sink: &mut Sink<'_>) -> Result<()>;
    fn holds_tensors(&self) -> bool;
}

struct Closure<E, F> {
    edges: E,
    rule: F,
}

impl<E: AsRef<Edges>, F: Fn(&Tensor, &mut Sink<'_>) -> Result<()>> Rule for Closure<E, F> {
    fn edges(&self) -> &Edges {
        self.edges.as_ref()
    }

    fn apply(&self, gradient: &Tensor, sink: &mut Sink<'_>) -> Result<()> {
        (self.rule)(gradient, sink)
    }

    fn holds_tensors(&self) -> bool {
        std::mem::needs_drop::<F>()
    }
}

impl Entry {
    fn new(shape: Shape, dtype: DType, role: Role) -> Shared<Self> {
        ENTRIES_MADE.set(ENTRIES_MADE.get() + 1);
        checkpoint::note_entry();
        Shared::new(Self {
            sequence: ENTRIES_MADE.get(),
            op: Origin::current().op,
            shape,
            dtype,
            pending: Cell::new(None),
            pass: Cell::new(0),
            role: RefCell::new(role),
            watch: RefCell::new(None),
        })
    }

    pub fn leaf(value: &Array, watch: Shared<Watch>) -> Shared<Self> {
        let entry = Self::new(*value.shape(), value.dtype(), Role::Leaf);
        entry.watch.replace(Some(watch));
        entry
    }

    pub fn computed(
        value: &Array,
        edges: impl AsRef<Edges> + 'static,
        rule: impl Fn(&Tensor, &mut Sink<'_>) -> Result<()> + 'static,
    ) -> Shared<Self> {
        Self::computed_as(*value.shape(), value.dtype(), edges, rule)
    }

    #[inline]
    pub fn computed_as(
        shape: Shape,
        dtype: DType,
        edges: impl AsRef<Edges> + 'static,
        rule: impl Fn(&Tensor, &mut Sink<'_>) -> Result<()> + 'static,
    ) -> Shared<Self> {
        #[allow(unsafe_code)]
        // SAFETY: the closure is nothing but the coercion.
        let rule = unsafe { Shared::new(Closure { edges, rule }).unsize(|block| block as *mut Block<dyn Rule>) };
        Self::new(shape, dtype, Role::Computed(rule))
    }

    pub fn is_leaf(&self) -> bool {
        matches!(*self.role.borrow(), Role::Leaf)
    }

    /// Frees what a computed entry holds. That includes its hooks, since one may hold the entry's own tensor.
    fn spend(&self) {
        if !self.is_leaf() {
            self.role.replace(Role::Spent);
            self.watch().inspect(|watch| watch.forget_hooks());
        }
    }

    #[inline]
    fn watch(&self) -> Option<Shared<Watch>> {
        self.watch.borrow().clone()
    }

    /// Its watch, which is made if there is none.
    pub fn watched(&self) -> Shared<Watch> {
        self.watch.borrow_mut().get_or_insert_with(|| Shared::new(Watch::default())).clone()
    }

    /// Stops the passes that reach it from running hooks or keeping its gradient.
    pub fn unwatch(&self) {
        self.watch.take();
    }
}
