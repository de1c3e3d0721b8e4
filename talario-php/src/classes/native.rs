//! `Talario\Internal\Native`: what the Composer package needs and users do not.

use talario::{Device, KernelTotal};

use super::files::{load_weights, read_idx};
use crate::method::{Method, Type};
use crate::stubs;
use crate::value::{Outcome, Reply, reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static("flush", Type::VOID, "Starts all recorded work.", |_| {
            reply(talario::for_each_open_device(Device::flush))
        }),
        Method::new_static("readIdx", Type::TENSOR, "Reads an IDX file onto the default device.", read_idx)
            .takes("path", Type::STRING),
        Method::new_static("loadWeights", Type::ARRAY, "A model's tensors, which the worker keeps.", load_weights)
            .takes("path", Type::STRING)
            .takes("mmap", Type::BOOL)
            .may_take("check", Type::CALLABLE)
            .of("(callable(): void)")
            .returning("array<string, \\Talario\\Tensor>"),
        Method::new_static("adopt", Type::BOOL, "Gives a tensor another's storage, if no view shares its own.", |call| {
            Ok(call.tensor(0).zip(call.tensor(1)).is_some_and(|(tensor, source)| tensor.adopt_storage(source)).into())
        })
        .takes("tensor", Type::TENSOR)
        .takes("source", Type::TENSOR),
        Method::new_static("adapters", Type::ARRAY, "Every Vulkan device, with why it cannot be used.", adapters)
            .returning("list<array{id: string, name: string, gpu: bool, problem: ?string}>"),
        Method::new_static(
            "relocate",
            Type::VOID,
            "Converts a leaf and its gradient in place, as to() would.",
            |call| {
                let convert = |tensor: &_| super::tensor::convert(tensor, call, 1);
                reply(call.tensor(0).map_or(Ok(()), |tensor| tensor.relocate(convert)))
            },
        )
        .takes("tensor", Type::TENSOR)
        .may_take("device", Type::DTYPE | Type::STRING)
        .may_take("dtype", Type::DTYPE),
        Method::new_static(
            "whyNoGpu",
            Type::STRING | Type::NULL,
            "Why 'auto' means the CPU on the command line, if it does.",
            |_| Ok(talario::auto_fallback_reason().map_or(Reply::Null, Reply::from)),
        ),
        Method::new_static("profile", Type::ARRAY, "Calls a function. It returns its kernels' totals, their table and their trace.", profile)
            .takes("work", Type::CALLABLE)
            .of("(callable(): void)")
            .returning("array{list<array{device: string, kernel: string, ops: string, calls: int, seconds: float}>, string, string}"),
        Method::new_static("stubs", Type::STRING, "PHP declarations of the extension's classes.", |_| {
            Ok(stubs::render(&super::all()).into())
        }),
    ]
}

fn adapters(_: &Call<'_>) -> Outcome {
    let describe = |adapter: &talario_vulkan::Adapter| {
        let problem = talario::device(&adapter.id()).map_or_else(|problem| problem.to_string().into(), |_| Reply::Null);
        let (id, name, gpu) = (adapter.id().into(), adapter.name().into(), adapter.is_gpu().into());
        Reply::Map(vec![("id", id), ("name", name), ("gpu", gpu), ("problem", problem)])
    };
    Ok(Reply::List(talario_vulkan::adapters()?.iter().map(describe).collect()))
}

fn profile(call: &Call<'_>) -> Outcome {
    // What the function throws comes first.
    let mut outcome = Ok(());
    let profiled = talario::profile(|| outcome = call.invoke(0).map(drop));
    let ((), profile) = outcome.and(profiled.map_err(Into::into))?;
    let describe = |total: KernelTotal<'_>| {
        Reply::Map(vec![
            ("device", total.first.device.clone().into()),
            ("kernel", total.first.kernel.clone().into()),
            ("ops", total.first.ops.clone().into()),
            ("calls", total.calls.into()),
            ("seconds", Reply::Scalar(total.time.as_secs_f64().into())),
        ])
    };
    Ok(Reply::List(vec![
        Reply::List(profile.totals().into_iter().map(describe).collect()),
        profile.to_string().into(),
        profile.chrome_trace().into(),
    ]))
}
