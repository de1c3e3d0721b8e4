//! PHP code that the tape calls: custom gradients, hooks and the functions of checkpoints.
//!
//! The tape holds no PHP value, since dropping one could run PHP code at any point. It holds a ticket number instead.
//! `Talario\Internal\Autograd\Callbacks` keeps the function under that number, until the ticket is released.

use std::cell::{Cell, RefCell};

use talario::{Result, Tensor};
use talario_core::{ensure, error};

use crate::method::{Method, Type};
use crate::value::{Failure, Fallible, Input, Reply};
use crate::zend;

/// A callback may call `backward()` itself. Each level takes C stack, whose end PHP does not check for.
const MAX_DEPTH: usize = 32;

thread_local! {
    static TICKETS_ISSUED: Cell<u64> = const { Cell::new(0) };
    static RELEASED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// Why PHP code ended the backward pass that is unwinding.
    static INTERRUPTION: Cell<Option<Failure>> = const { Cell::new(None) };
}

pub struct Ticket(u64);

impl Ticket {
    /// A ticket, and its number for PHP.
    pub fn issue() -> (Self, Reply) {
        TICKETS_ISSUED.set(TICKETS_ISSUED.get() + 1);
        (Self(TICKETS_ISSUED.get()), TICKETS_ISSUED.get().into())
    }

    /// Calls its function with two lists of tensors. That returns a list of tensors and nulls.
    pub fn call(&self, lists: [&[Tensor]; 2]) -> Result<Vec<Option<Tensor>>> {
        let [first, second] = lists.map(|tensors| Reply::Tensors(tensors.iter().cloned().collect()));
        let arguments = [self.0.into(), first, second];
        let outcome =
            nested(|| zend::call_function("Talario\\Internal\\Autograd\\Callbacks::run", arguments, tensors_or_nulls))?;
        outcome.map_err(|failure| {
            INTERRUPTION.set(Some(failure));
            error!(Autograd, "PHP code failed")
        })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        _ = RELEASED.try_with(|released| released.borrow_mut().push(self.0));
    }
}

pub fn method() -> Method {
    let doc = "The tickets that the tape has let go of since the last call.";
    Method::new_static("releasedTickets", Type::ARRAY, doc, |_| {
        Ok(Reply::List(RELEASED.take().into_iter().map(Reply::from).collect()))
    })
    .returning("list<int>")
}

/// Runs PHP code in the middle of a pass or of a checkpoint, where another fiber must not find the tape.
pub fn nested<T>(work: impl FnOnce() -> T) -> Result<T> {
    ensure!(DEPTH.get() < MAX_DEPTH, Autograd, "backward() or checkpoint() is nested more than {MAX_DEPTH} deep");
    DEPTH.set(DEPTH.get() + 1);
    let result = zend::lifecycle::without_fiber_switches(work);
    DEPTH.set(DEPTH.get() - 1);
    Ok(result)
}

/// Ends a backward pass. An exception from a callback propagates unchanged, and the spent callbacks are freed.
pub fn after_pass<T>(outcome: Result<T>) -> Fallible<T> {
    let result = outcome.map_err(|error| INTERRUPTION.take().unwrap_or(error.into()))?;
    if RELEASED.with_borrow(|released| !released.is_empty()) {
        zend::call_function("Talario\\Internal\\Autograd\\Callbacks::sweep", [], |_| ())?;
    }
    Ok(result)
}

/// Called when a request ends, since PHP has then freed the functions itself.
pub fn forget_released() {
    RELEASED.take();
}

/// The items of a list, with `None` for any that is no tensor.
pub fn tensors_or_nulls(list: Input<'_>) -> Vec<Option<Tensor>> {
    let Input::Array(items) = list else { return Vec::new() };
    items
        .entries()
        .map(|(_, item)| if let Input::Tensor(tensor) = item { Some(tensor.clone()) } else { None })
        .collect()
}
