//! `Talario\Engine`.

use talario::{DType, DeviceInfo, Result, Stats, Tensor};
use talario_core::ensure;
use talario_core::random::RNG_STATE_BYTES;

use crate::method::{Method, Type};
use crate::settings;
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static("devices", Type::ARRAY, "Every device that can be used, the CPU first. This opens them all.", |_| {
            // A BLAS that does not load is an error, not a list without the CPU.
            talario::device("cpu")?;
            Ok(Reply::List(talario::devices().into_iter().map(describe).collect()))
        })
        .returning("list<array{id: string, name: string, exact: bool, gpu: bool, memory: int, fast: ?\\Talario\\DType}>"),
        Method::new_static("defaultDevice", Type::STRING, "Where new tensors go: 'cpu' or 'vulkan:N'.", |_| Ok(settings::device(None)?.to_string().into())),
        Method::new_static("setDefaultDevice", Type::VOID, "Sets the default device to 'cpu', 'vulkan', 'vulkan:N' or 'auto'.", |call| {
            reply(settings::device(call.bytes(0)).map(settings::set_default_device))
        })
        .takes("device", Type::STRING),
        Method::new_static("manualSeed", Type::VOID, "Seeds the generator. A seed gives the same numbers on every device.", |call| {
            talario::manual_seed(call.int(0).unwrap_or(0) as u64);
            Ok(Reply::Null)
        })
        .takes("seed", Type::INT),
        Method::new_static("getRngState", Type::TENSOR, "The generator's state, as bytes on the CPU.", |_| {
            reply(talario::device("cpu").and_then(|cpu| Tensor::from_slice(&talario::rng_state(), RNG_STATE_BYTES, &cpu)))
        }),
        Method::new_static("setRngState", Type::VOID, "Puts the generator back to a state.", |call| reply(call.tensor(0).map_or(Ok(()), set_rng_state)))
            .takes("newState", Type::TENSOR),
        Method::new_static("noGrad", Type::MIXED, "Calls a function without recording on the tape, and returns its result. @template T", |call| {
            talario::no_grad(|| call.invoke(0)).map(Reply::Php)
        })
        .takes("callback", Type::CALLABLE)
        .of("(callable(): T)")
        .returning("T"),
        Method::new_static("enableGrad", Type::MIXED, "Calls a function with recording on, even under noGrad, and returns its result. @template T", |call| {
            talario::enable_grad(|| call.invoke(0)).map(Reply::Php)
        })
        .takes("callback", Type::CALLABLE)
        .of("(callable(): T)")
        .returning("T"),
        Method::new_static("isGradEnabled", Type::BOOL, "Whether ops are recorded on the tape.", |_| Ok(talario::is_grad_enabled().into())),
        Method::new_static("precision", Type::PRECISION, "How matrix products and convolutions are computed.", |_| Ok(Reply::Precision(talario::precision()))),
        Method::new_static("setPrecision", Type::VOID, "Sets the precision. Fast rounds the factors of products to 16 bits on a GPU that has matrix units.", |call| {
            if let Input::Precision(precision) = call.input(0) {
                talario::set_precision(precision);
            }
            Ok(Reply::Null)
        })
        .takes("precision", Type::PRECISION),
        Method::new_static("reset", Type::VOID, "Puts the modes and the seed back to how a request starts, in a long-lived worker.", |_| {
            crate::worker::reset();
            Ok(Reply::Null)
        }),
        Method::new_static("resetPeakMemoryStats", Type::VOID, "Starts the peak of a device, or of the default one, afresh.", |call| {
            reply(settings::device(call.bytes(0)).map(|device| device.reset_peak_memory_stats()))
        })
        .may_take("device", Type::STRING),
        Method::new_static("synchronize", Type::VOID, "Runs all recorded work and waits for it.", |_| reply(talario::synchronize())),
        Method::new_static("threads", Type::INT, "How many threads the CPU kernels use.", |_| Ok(talario::threads().into())),
        Method::new_static("setThreads", Type::VOID, "Sets the number of CPU threads. 0 means one for each core.", |call| reply(settings::set_threads(call.int(0).unwrap_or(0))))
            .takes("threads", Type::INT),
        Method::new_static("stats", Type::ARRAY, "The counters of a device, or of the default one.", stats)
            .may_take("device", Type::STRING)
            .returning("array{usedBytes: int, peakBytes: int, cachedBytes: int, tapeBytes: int, allocations: int, flushes: int, kernels: int, compiledPlans: int}"),
    ]
}

fn set_rng_state(state: &Tensor) -> Result<()> {
    let (dtype, shape) = (state.dtype(), state.shape());
    ensure!(
        dtype == DType::UInt8 && shape == [RNG_STATE_BYTES],
        Argument,
        "setRngState: the state must be what getRngState() returned, not {dtype} {shape}"
    );
    talario::set_rng_state(state.to_bytes()?.try_into().expect("the size was checked"));
    Ok(())
}

fn describe(DeviceInfo { id, name, exact, gpu, memory, fast, .. }: DeviceInfo) -> Reply {
    Reply::Map(vec![
        ("id", id.into()),
        ("name", name.into()),
        ("exact", exact.into()),
        ("gpu", gpu.into()),
        ("memory", memory.into()),
        ("fast", fast.map_or(Reply::Null, Reply::DType)),
    ])
}

fn stats(call: &Call<'_>) -> Outcome {
    let Stats { used_bytes, peak_bytes, cached_bytes, allocations, flushes, kernels, compiled_plans, .. } =
        settings::device(call.bytes(0))?.stats();
    Ok(Reply::Map(vec![
        ("usedBytes", used_bytes.into()),
        ("peakBytes", peak_bytes.into()),
        ("cachedBytes", cached_bytes.into()),
        ("tapeBytes", talario_core::arena::reserved_bytes().into()),
        ("allocations", allocations.into()),
        ("flushes", flushes.into()),
        ("kernels", kernels.into()),
        ("compiledPlans", compiled_plans.into()),
    ]))
}
