//! Where the time goes.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use talario_core::ensure;
use talario_core::profile::{self as recorder, KernelRun};

use crate::{Result, synchronize};

/// Runs `work`, and times each kernel that it launches on this thread: by the GPU's own clock on Vulkan.
///
/// Kernels run one at a time and are waited for, so the whole takes longer than it otherwise would.
pub fn profile<T>(work: impl FnOnce() -> T) -> Result<(T, Profile)> {
    struct Stop;

    impl Drop for Stop {
        fn drop(&mut self) {
            recorder::stop();
        }
    }

    synchronize()?;
    ensure!(recorder::start(), Argument, "a profile is being taken already");
    let (_stop, result) = (Stop, work());
    synchronize()?;
    Ok((result, Profile { runs: recorder::stop() }))
}

/// The kernels that ran. It displays as a table of their totals.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// Each run, in order.
    pub runs: Vec<KernelRun>,
}

/// All runs of one kernel for the same ops.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct KernelTotal<'a> {
    /// The first of them.
    pub first: &'a KernelRun,
    /// How many there were.
    pub calls: usize,
    /// How long they took together.
    pub time: Duration,
}

impl Profile {
    /// The total of each kernel, longest first.
    pub fn totals(&self) -> Vec<KernelTotal<'_>> {
        let mut totals = HashMap::new();
        for run in &self.runs {
            let total = totals.entry((&run.device, &run.kernel, &run.ops)).or_insert(KernelTotal {
                first: run,
                calls: 0,
                time: Duration::ZERO,
            });
            (total.calls, total.time) = (total.calls + 1, total.time + run.duration);
        }
        let mut totals: Vec<_> = totals.into_values().collect();
        totals.sort_by_key(|total| (std::cmp::Reverse(total.time), total.first.start));
        totals
    }

    /// The runs as JSON in the Trace Event Format, which Perfetto and `chrome://tracing` open. Each device has a track.
    pub fn chrome_trace(&self) -> String {
        let (mut devices, mut events) = (Vec::new(), Vec::new());
        for run in &self.runs {
            let track = devices.iter().position(|device| *device == &run.device).unwrap_or_else(|| {
                events.push(serde_json::json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": devices.len(), "args": {"name": run.device}}));
                devices.push(&run.device);
                devices.len() - 1
            });
            let [start, duration] = [run.start, run.duration].map(microseconds);
            events.push(serde_json::json!({"ph": "X", "name": run.kernel, "pid": 1, "tid": track, "ts": start, "dur": duration, "args": {"ops": run.ops}}));
        }
        serde_json::json!({"traceEvents": events}).to_string()
    }
}

fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = self.totals();
        let whole = microseconds(totals.iter().map(|total| total.time).sum());
        let width = totals.iter().map(|total| total.first.kernel.len()).fold("kernel".len(), usize::max);
        writeln!(
            f,
            "{:>6} {:>11} {:>6} {:>10}  {:8}  {:width$}  ops",
            "share", "total us", "calls", "each us", "device", "kernel"
        )?;
        for KernelTotal { first: KernelRun { device, kernel, ops, .. }, calls, time } in totals {
            let (time, share) = (microseconds(time), 100.0 * microseconds(time) / whole.max(f64::MIN_POSITIVE));
            writeln!(
                f,
                "{share:5.1}% {time:11.1} {calls:6} {:10.1}  {device:8}  {kernel:width$}  {ops}",
                time / calls as f64
            )?;
        }
        writeln!(f, "{:6} {whole:11.1} {:6}", "all", self.runs.len())
    }
}
