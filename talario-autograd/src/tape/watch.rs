//! What the user has attached to an entry: hooks, and a place where its gradient is kept.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use talario_core::arena::Shared;
use talario_core::{Result, Shape, ensure};

use super::Collected;
use super::pass::Pending;
use crate::Tensor;

type Hook = dyn Fn(&Tensor) -> Result<Option<Tensor>>;

/// It is empty once its hook is removed.
type Slot = RefCell<Option<Rc<Hook>>>;

/// Removes the hook that it was returned for. Dropping it leaves the hook in place.
#[derive(Clone)]
pub struct RemovableHandle(Weak<Slot>);

impl RemovableHandle {
    /// Removes the hook, if it is still there.
    pub fn remove(&self) {
        drop(self.0.upgrade().and_then(|slot| slot.take()));
    }
}

#[derive(Default)]
pub(crate) struct Watch {
    hooks: RefCell<Vec<Rc<Slot>>>,
    /// It is there while a [`Collector`] is.
    collected: RefCell<Option<Collected>>,
    /// For a leaf, in a pass that announces them: its place in the caller's list, and its last user's sequence number.
    pub(super) listed_at: Cell<usize>,
    pub(super) last_user: Cell<u64>,
}

impl Watch {
    pub fn add_hook(&self, hook: Rc<Hook>) -> RemovableHandle {
        let (slot, hooks) = (Rc::new(RefCell::new(Some(hook))), &mut *self.hooks.borrow_mut());
        if hooks.len() == hooks.capacity() {
            hooks.retain(|slot| slot.borrow().is_some());
        }
        hooks.push(slot.clone());
        RemovableHandle(Rc::downgrade(&slot))
    }

    pub fn has_hooks(&self) -> bool {
        self.hooks.borrow().iter().any(|slot| slot.borrow().is_some())
    }

    pub fn forget_hooks(&self) {
        self.hooks.take();
    }

    pub(super) fn run_hooks(&self, gradient: Pending, shape: &Shape) -> Result<Pending> {
        // A hook may add or remove hooks. It may also write to its gradient, which other entries could share.
        let (slots, mut gradient) = (self.hooks.borrow().clone(), gradient.into_tensor(shape)?.unshared()?);
        for hook in slots.iter().filter_map(|slot| slot.borrow().clone()) {
            let (dtype, device) = (gradient.dtype(), gradient.device());
            gradient = hook(&gradient)?.unwrap_or(gradient);
            ensure!(
                (gradient.shape(), gradient.dtype(), &gradient.device()) == (*shape, dtype, &device),
                Autograd,
                "a hook was given a gradient of {dtype} {shape} on {device}, but returned {} {} on {}",
                gradient.dtype(),
                gradient.shape(),
                gradient.device()
            );
            gradient = if gradient.is_tracked() { gradient } else { gradient.into_detached() }.unshared()?;
        }
        Ok(Pending::Whole(gradient))
    }

    pub(super) fn collect(&self, gradient: Pending, shape: &Shape) -> Result<()> {
        self.collected.borrow_mut().as_mut().map_or(Ok(()), |collected| collected.add(gradient, shape))
    }
}

/// A tensor's claim to its gradient, which goes when the tensor does. A gradient that is on the tape leads back to the
/// entry that collects it, so reference counts alone would never free either.
pub(crate) struct Collector(Shared<Watch>);

impl Collector {
    pub fn new(watch: Shared<Watch>, collected: Collected) -> Self {
        watch.collected.replace(Some(collected));
        Self(watch)
    }

    pub fn watch(&self) -> &Shared<Watch> {
        &self.0
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Collected) -> T) -> T {
        work(self.0.collected.borrow_mut().get_or_insert_default())
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.0.collected.take();
    }
}
