//! The native half of `Talario\Profile`.

use talario::KernelTotal;

use crate::method::{Method, Type};
use crate::value::{Outcome, Reply};
use crate::zend::Call;

pub fn method() -> Method {
    const RESULT: &str =
        "array{list<array{device: string, kernel: string, ops: string, calls: int, seconds: float}>, string, string}";
    Method::new_static(
        "profile",
        Type::ARRAY,
        "Calls a function, and returns its kernels' totals, table and trace.",
        profile,
    )
    .takes("work", Type::CALLABLE)
    .of("(callable(): void)")
    .returning(RESULT)
}

fn profile(call: &Call<'_>) -> Outcome {
    // An exception from the function takes precedence over an error of the profiler.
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
