//! What `Talario\Autograd`, custom functions and hooks need of the tape.

use talario::autograd::{self, RemovableHandle};
use talario_autograd::with_custom_gradient;
use talario_core::error;

use super::callbacks::{self, Ticket, after_pass, tensors_or_nulls};
use crate::method::{Method, TENSOR_LIST, Type};
use crate::nested;
use crate::value::{Outcome, Reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    let list = |method: Method, name| method.takes(name, Type::ARRAY).of(TENSOR_LIST);
    let grad = Method::new_static("grad", Type::ARRAY, "The gradients of outputs with respect to inputs.", grad);
    let attach = Method::new_static(
        "attachGradient",
        Type::ARRAY,
        "Puts outputs on the tape. It returns a ticket, and them.",
        attach,
    );
    vec![
        ["outputs", "inputs"]
            .into_iter()
            .fold(grad, list)
            .takes("gradOutputs", Type::ARRAY)
            .of("list<?\\Talario\\Tensor>")
            .takes("retainGraph", Type::BOOL)
            .takes("createGraph", Type::BOOL)
            .takes("allowUnused", Type::BOOL)
            .returning("list<?\\Talario\\Tensor>"),
        ["inputs", "outputs", "saved"]
            .into_iter()
            .fold(attach, list)
            .takes("name", Type::STRING)
            .returning("array{int, list<\\Talario\\Tensor>}"),
        Method::new_static("attachHook", Type::ARRAY, "Adds a hook. It returns a ticket, and a handle.", attach_hook)
            .takes("tensor", Type::TENSOR)
            .returning("array{int, \\Talario\\Internal\\Handle}"),
        Method::new_static("removeHook", Type::VOID, "Removes the hook of a handle.", |call| {
            call.held::<RemovableHandle>(0)?.remove();
            Ok(Reply::Null)
        })
        .takes("handle", Type::HANDLE),
        Method::new_static(
            "checkpoint",
            Type::INT,
            "Runs a function, and returns the ticket for its second run.",
            checkpoint,
        )
        .takes("function", Type::CALLABLE)
        .of("callable(): void")
        .takes("inputs", Type::ARRAY)
        .of(TENSOR_LIST),
        Method::new_static("isRecomputing", Type::BOOL, "Whether a checkpoint's function is running again.", |_| {
            Ok(autograd::is_recomputing().into())
        }),
        callbacks::method(),
    ]
}

fn grad(call: &Call<'_>) -> Outcome {
    let [outputs, inputs] = [0, 1].map(|position| nested::tensors(call.input(position), "a list"));
    let given = tensors_or_nulls(call.input(2));
    let given: Vec<_> = given.iter().map(Option::as_ref).collect();
    let found = autograd::grad_with(&outputs?, &inputs?, &given, Some(call.flag(3)), call.flag(4), call.flag(5));
    Ok(Reply::List(after_pass(found)?.into_iter().map(|found| found.map_or(Reply::Null, Reply::Tensor)).collect()))
}

fn attach(call: &Call<'_>) -> Outcome {
    let [inputs, outputs, saved] = [0, 1, 2].map(|position| nested::tensors(call.input(position), "a list"));
    let (name, (ticket, number)) = (String::from_utf8_lossy(call.bytes(3).unwrap_or_default()), Ticket::issue());
    let outputs = with_custom_gradient(&name, &inputs?, &outputs?, &saved?, move |saved, gradients| {
        ticket.call([saved, gradients])
    })?;
    Ok(Reply::List(vec![number, Reply::Tensors(outputs)]))
}

fn attach_hook(call: &Call<'_>) -> Outcome {
    let (tensor, (ticket, number)) =
        (call.tensor(0).ok_or_else(|| error!(Argument, "it takes a tensor"))?, Ticket::issue());
    let handle = tensor
        .register_hook(move |gradient| Ok(ticket.call([std::slice::from_ref(gradient), &[]])?.pop().flatten()))?;
    Ok(Reply::List(vec![number, Reply::handle(handle)]))
}

fn checkpoint(call: &Call<'_>) -> Outcome {
    let (inputs, (ticket, number)) = (nested::tensors(call.input(1), "a list")?, Ticket::issue());
    let again = move |inputs: &[_]| ticket.call([inputs, &[]]).map(drop);
    autograd::checkpoint_with(|| callbacks::nested(|| call.invoke(0)), again, &inputs)??;
    Ok(number)
}
