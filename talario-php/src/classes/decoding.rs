//! The methods of `Talario\Internal\Native` that make generating a token cheap.

use talario::{Error, Tensor};
use talario_core::Graph;
use talario_core::kernel::PagedAttention;

use super::cells::{count, float};
use crate::method::{Method, Type};
use crate::settings;
use crate::value::{Outcome, Reply, reply};
use crate::zend::{self, Call};

pub fn methods() -> Vec<Method> {
    let doc = "Attention of each sequence's newest token to a cache, to which its key and value are added.";
    vec![
        Method::new_static(
            "capture",
            Type::HANDLE | Type::NULL,
            "Calls a function, and returns its kernels as a graph, unless they cannot be replayed.",
            capture,
        )
        .takes("work", Type::CALLABLE)
        .of("(callable(): void)")
        .takes("device", Type::STRING),
        Method::new_static("replay", Type::VOID, "Runs a graph again, on the same tensors.", |call| {
            reply(call.held::<Graph>(0)?.replay())
        })
        .takes("graph", Type::HANDLE),
        ["queries", "keys", "values", "cache", "table", "positions"]
            .into_iter()
            .fold(Method::new_static("pagedAttention", Type::TENSOR, doc, paged_attention), |method, name| {
                method.takes(name, Type::TENSOR)
            })
            .takes("scale", Type::FLOAT)
            .may_take("bias", Type::TENSOR)
            .may_take("window", Type::INT),
    ]
}

fn capture(call: &Call<'_>) -> Outcome {
    // Another fiber's kernels would become part of the graph.
    let work = || zend::lifecycle::without_fiber_switches(|| call.invoke(0).map(drop));
    let mut outcome = Ok(());
    let captured = Graph::capture(&settings::device(call.bytes(1))?, || outcome = work());
    // An exception from the function takes precedence.
    let ((), graph) = outcome.and(captured.map_err(Error::into))?;
    Ok(graph.map_or(Reply::Null, Reply::handle))
}

fn paged_attention(call: &Call<'_>) -> Outcome {
    let array = |position| call.tensor(position).map(|tensor| tensor.array().clone());
    let [queries, keys, values, cache, table, positions] = &std::array::from_fn(|at| array(at).expect("declared"));
    let (bias, window) = (array(7), call.int(8).map(|_| count(call, 8) as u32));
    let attention = PagedAttention { queries, keys, values, cache, table, positions, bias: bias.as_ref() };
    reply(attention.record(float(call.input(6))? as f32, window).map(Tensor::new))
}
