//! Gradients that are written in PHP.
//!
//! The tape holds no PHP value, since dropping one could run PHP code at any point. It holds a ticket number instead.
//! `Talario\Internal\Autograd\CustomGradients` keeps the function under that number, until the ticket is released.

use std::cell::{Cell, RefCell};

use talario::{Result, Tensor};
use talario_autograd::with_custom_gradient;
use talario_core::{ensure, error};

use crate::method::{Method, TENSOR_LIST, Type};
use crate::nested;
use crate::value::{Failure, Fallible, Input, Outcome, Reply};
use crate::zend::{self, Call};

/// A gradient may call `backward()` itself. Each level takes C stack, whose end PHP does not check for.
const MAX_DEPTH: usize = 32;

thread_local! {
    static TICKETS_ISSUED: Cell<u64> = const { Cell::new(0) };
    static RELEASED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// Why PHP code ended the backward pass that is unwinding.
    static INTERRUPTION: Cell<Option<Failure>> = const { Cell::new(None) };
}

struct Ticket(u64);

impl Drop for Ticket {
    fn drop(&mut self) {
        _ = RELEASED.try_with(|released| released.borrow_mut().push(self.0));
    }
}

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static(
            "attachGradient",
            Type::ARRAY,
            "Puts outputs on the tape. It returns a ticket, and them.",
            attach,
        )
        .takes("inputs", Type::ARRAY)
        .of(TENSOR_LIST)
        .takes("outputs", Type::ARRAY)
        .of(TENSOR_LIST)
        .takes("saved", Type::ARRAY)
        .of(TENSOR_LIST)
        .returning("array{int, list<\\Talario\\Tensor>}"),
        Method::new_static(
            "releasedGradients",
            Type::ARRAY,
            "The tickets that the tape has let go of since the last call.",
            |_| Ok(Reply::List(RELEASED.take().into_iter().map(Reply::from).collect())),
        )
        .returning("list<int>"),
    ]
}

/// Runs a backward pass. An exception from a gradient in PHP propagates unchanged.
pub fn backward(root: &Tensor, gradient: Option<&Tensor>, retain_graph: bool) -> Fallible<()> {
    root.backward_with(gradient, retain_graph).map_err(|error| INTERRUPTION.take().unwrap_or(error.into()))
}

/// Called when a request ends, since PHP has then freed the functions itself.
pub fn forget_released() {
    RELEASED.take();
}

fn attach(call: &Call<'_>) -> Outcome {
    let [inputs, outputs, saved] = [0, 1, 2].map(|position| nested::tensors(call.input(position), "a list"));
    TICKETS_ISSUED.set(TICKETS_ISSUED.get() + 1);
    let (number, ticket) = (TICKETS_ISSUED.get(), Ticket(TICKETS_ISSUED.get()));
    let outputs =
        with_custom_gradient(&inputs?, &outputs?, &saved?, move |saved, gradients| run(&ticket, saved, gradients))?;
    Ok(Reply::List(vec![number.into(), Reply::Tensors(outputs)]))
}

fn run(ticket: &Ticket, saved: &[Tensor], gradients: &[Tensor]) -> Result<Vec<Option<Tensor>>> {
    ensure!(DEPTH.get() < MAX_DEPTH, Autograd, "backward() is nested more than {MAX_DEPTH} deep");
    let list = |tensors: &[Tensor]| Reply::Tensors(tensors.iter().cloned().collect());
    DEPTH.set(DEPTH.get() + 1);
    let tensors = |result: Input<'_>| {
        let Input::Array(results) = result else { return Vec::new() };
        let tensor = |(_, result)| if let Input::Tensor(tensor) = result { Some(tensor.clone()) } else { None };
        results.entries().map(tensor).collect()
    };
    let arguments = [ticket.0.into(), list(saved), list(gradients)];
    // Another fiber would find the tape in the middle of this pass.
    let outcome = zend::lifecycle::without_fiber_switches(|| {
        zend::call_function("Talario\\Internal\\Autograd\\CustomGradients::run", arguments, tensors)
    });
    DEPTH.set(DEPTH.get() - 1);
    outcome.map_err(|failure| {
        INTERRUPTION.set(Some(failure));
        error!(Autograd, "its gradient failed")
    })
}
