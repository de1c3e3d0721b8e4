//! Timing each kernel, and knowing which ops it came from.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use crate::backend::Timing;
use crate::kernel::{AttentionPass, Contraction, Kernel, Linear, PoolPass, Weights};
use crate::plan::Step;

/// The op that a kernel was recorded by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin {
    /// Its name, or nothing for work outside any op.
    pub op: &'static str,
    /// Whether the kernel is part of its gradient.
    pub is_gradient: bool,
}

/// One run of one kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelRun {
    /// The device's id.
    pub device: String,
    /// The kernel's family and sizes, and what is fused into it.
    pub kernel: String,
    /// The ops whose work it does. A gradient's name ends in `'`.
    pub ops: String,
    /// When it started, from the start of the profile.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
}

thread_local! {
    static ORIGIN: Cell<Origin> = const { Cell::new(Origin { op: "", is_gradient: false }) };
    static RECORDING: RefCell<Option<(Instant, Vec<KernelRun>)>> = const { RefCell::new(None) };
}

impl Origin {
    /// Attributes the kernels that `work` records to this op, unless another op has called it.
    #[inline]
    pub fn records<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = ORIGIN.get();
        if outer.op.is_empty() {
            ORIGIN.set(self);
        }
        let result = work();
        ORIGIN.set(outer);
        result
    }

    /// The op that is being recorded.
    pub fn current() -> Self {
        ORIGIN.get()
    }
}

/// Starts timing this thread's kernels. It returns false if that is going on already.
pub fn start() -> bool {
    RECORDING
        .with_borrow_mut(|recording| recording.is_none() && recording.replace((Instant::now(), Vec::new())).is_none())
}

/// Stops, and returns what ran.
pub fn stop() -> Vec<KernelRun> {
    RECORDING.take().map(|(_, runs)| runs).unwrap_or_default()
}

pub(crate) fn is_on() -> bool {
    RECORDING.with_borrow(Option::is_some)
}

pub(crate) fn record(device: &str, steps: &[Step], origins: &[Origin], timings: &[Timing]) {
    RECORDING.with_borrow_mut(|recording| {
        let Some((epoch, runs)) = recording else { return };
        for Timing { steps: covered, start, duration } in timings {
            let (steps, mut ops) = (&steps[covered.clone()], Vec::new());
            for origin in steps.iter().flat_map(|step| &step.origins).map(|&node| origins[node]) {
                let name = origin.op.to_owned() + if origin.is_gradient { "'" } else { "" };
                ops.extend((!origin.op.is_empty() && !ops.contains(&name)).then_some(name));
            }
            let kernel =
                if let [step] = steps { describe(step) } else { format!("pointwise over {} tensors", steps.len()) };
            runs.push(KernelRun {
                device: device.into(),
                kernel,
                ops: ops.join(" "),
                start: start.saturating_duration_since(*epoch),
                duration: *duration,
            });
        }
    });
}

fn describe(step: &Step) -> String {
    let (first, output) =
        (step.inputs.first().map(|view| view.layout.shape).unwrap_or_default(), step.outputs[0].layout.shape);
    let name = match step.kernel {
        Kernel::Pointwise { .. } => format!("pointwise {output}"),
        Kernel::Rows => format!("rows {output}"),
        Kernel::Reduce(kernel) => format!("{:?} {first} to {}", kernel.op, output.numel()).to_lowercase(),
        Kernel::Product(kernel) => {
            let problem = Contraction::of(&kernel, step);
            let ([m, n, k], batch) = (problem.sizes(), problem.c.batch.count());
            let extras =
                [(batch > 1, format!(" x{batch}")), (problem.chunks() > 1, format!(" in {} chunks", problem.chunks()))];
            let family = if problem.window.is_some() { "conv" } else { "matmul" };
            extras
                .into_iter()
                .filter(|(applies, _)| *applies)
                .fold(format!("{family} {m}x{n}x{k}"), |name, (_, extra)| name + &extra)
        }
        Kernel::Linear(weights) => {
            let [m, n, k] = Linear::of(step).sizes;
            match weights {
                Weights::Halves => format!("linear {m}x{n}x{k} {}", step.inputs[1].dtype),
                Weights::Blocks(format) => format!("linear {m}x{n}x{k} {format}"),
            }
        }
        Kernel::Dequantize(format) => format!("dequantize {output} {format}"),
        Kernel::Winograd(kernel) if kernel.transform.is_inverse() => format!("winograd to {output}"),
        Kernel::Winograd(kernel) if kernel.multiplies => format!("winograd of {first} + matmul"),
        Kernel::Winograd(_) => format!("winograd of {first}"),
        Kernel::Pool(kernel) if matches!(kernel.pass, PoolPass::Max | PoolPass::Average(_)) => format!("pool {first}"),
        Kernel::Pool(_) => format!("unpool {output}"),
        Kernel::Gather(_) => format!("gather {output}"),
        Kernel::Scatter(_) => format!("scatter {first}"),
        Kernel::Scan(_) => format!("scan {output}"),
        Kernel::Reverse => format!("reverse {output}"),
        Kernel::Sort(_) => format!("sort {output}"),
        Kernel::Search => format!("search {output}"),
        Kernel::Attention(kernel) if kernel.pass == AttentionPass::Forward => format!("attention {first}"),
        Kernel::Attention(_) => format!("attention gradient {first}"),
        Kernel::PagedAttention => format!("paged attention {first}"),
    };
    if step.prologue.is_some() || step.epilogue.is_some() { name + " + pointwise" } else { name }
}
