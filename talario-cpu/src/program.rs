//! A compiled plan: rounds that run one after another, each of stages that are split into tasks.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use talario_core::Result;
use talario_core::backend::{Bindings, Executable, Preferences, Timing};
use talario_core::limits::Deadline;
use talario_core::plan::Plan;

use crate::InstructionSet;
use crate::float_mode::KernelMode;
use crate::kernels::delegated::Delegate;
use crate::kernels::{self, Context, Faults, Scratch, Stage, Task};
use crate::memory::Budget;
use crate::threads::Team;

/// A stage gets one thread for each this many cycles of work, about 5 µs. Less is lost in handing it over.
const CYCLES_PER_THREAD: usize = 16_000;

/// A plan with less work than this to share out, about 50 µs, is over before a sleeping worker wakes.
const CYCLES_PER_WAKE: usize = 150_000;

/// Under a time limit, the tasks that run at once have about this much work together: a tenth of a second or so.
const CYCLES_PER_CHECK: usize = 1 << 28;
const MAX_SLICES: usize = 1 << 14;

/// The most stages in a round, so that their task counts fit on the stack.
const MAX_ROUND: usize = 32;

/// What all programs of one backend share.
pub(crate) struct Executor {
    instruction_set: InstructionSet,
    delegate: Option<Delegate>,
    scratch: RefCell<Scratch>,
    pub faults: Faults,
    pub budget: Budget,
}

impl Executor {
    pub fn new(instruction_set: InstructionSet, delegate: Option<Delegate>) -> Self {
        Self {
            instruction_set,
            delegate,
            scratch: RefCell::new(Scratch::new()),
            faults: Faults::default(),
            budget: Budget::default(),
        }
    }

    pub fn preferences(&self) -> Preferences {
        let panel_width = self.delegate.is_none().then(|| kernels::panel_width(self.instruction_set));
        // A row that is shorter than a vector leaves most of it empty.
        Preferences {
            shortest_row: 8,
            longest_row: talario_core::kernel::LONGEST_ROW,
            panel_width,
            takes_16_bit_factors: false,
            few_rows: if self.delegate.is_none() { kernels::FEW_ROWS } else { 0 },
            channels_in_lanes: true,
            enough_outputs: 1 << 16,
            first_run: kernels::FIRST_RUN,
            selects: true,
            enough_columns: 2,
            largest_buffer: usize::MAX,
            segment_bytes: 1 << 30,
        }
    }
}

struct Scheduled {
    stage: Box<dyn Stage>,
    cycles: usize,
    /// The step of the plan that it is part of.
    step: usize,
    /// Whether earlier stages must finish before it starts.
    waits: bool,
}

/// A stage's tasks in a round. Each queue gets a run of neighbours, from the same position on.
#[derive(Clone, Copy, Default)]
struct Share {
    position: usize,
    /// The queue of its first task. Stages with fewer tasks than there are queues take turns at being first.
    first_queue: usize,
    count: usize,
    threads: usize,
}

impl Share {
    /// There is none at the end of a shorter run.
    fn task(self, queue: usize, queues: usize, position: usize) -> Option<Task> {
        let (run, boundary) =
            ((queue + queues - self.first_queue) % queues, |run: usize| (run * self.count).div_ceil(queues));
        let index = boundary(run) + position - self.position;
        (index < boundary(run + 1)).then_some(Task { index, count: self.count, threads: self.threads })
    }
}

pub(crate) struct Program {
    executor: Rc<Executor>,
    stages: Vec<Scheduled>,
    worth_waking: bool,
}

/// How many threads some stages can use well.
fn useful_threads(stages: &[Scheduled]) -> usize {
    (stages.iter().fold(0, |cycles: usize, stage| cycles.saturating_add(stage.cycles)) / CYCLES_PER_THREAD).max(1)
}

fn rounds(stages: &[Scheduled]) -> impl Iterator<Item = &[Scheduled]> {
    stages.chunk_by(|_, next| !next.waits).flat_map(|round| round.chunks(MAX_ROUND))
}

impl Program {
    pub fn new(plan: &Plan, executor: Rc<Executor>) -> Self {
        let (mut stages, mut after_alone) = (Vec::new(), false);
        for (number, step) in plan.steps.iter().enumerate() {
            let delegated = executor.delegate.as_ref().and_then(|delegate| delegate.stages(step));
            // A library may limit its callers, and the plan's scratch memory serves one step at a time.
            let is_delegated = delegated.is_some();
            let own = delegated.unwrap_or_else(|| kernels::stages(step, executor.instruction_set));
            let alone = is_delegated || own.len() > 1;
            let waits = std::mem::replace(&mut after_alone, alone) || alone || step.barrier;
            stages.extend(own.into_iter().map(|stage| Scheduled {
                cycles: stage.cycles(),
                stage,
                step: number,
                waits,
            }));
        }
        let shared: usize =
            rounds(&stages).map(useful_threads).filter(|&useful| useful > 1).fold(0, usize::saturating_add);
        Self { executor, stages, worth_waking: shared >= CYCLES_PER_WAKE / CYCLES_PER_THREAD }
    }

    /// Runs groups of stages in turn, and tells `done` of each.
    ///
    /// # Safety
    /// The bindings are valid for the plan, and the stages of a group do not depend on each other.
    unsafe fn run_rounds<'a>(
        &self,
        bindings: Bindings<'_>,
        groups: impl Iterator<Item = &'a [Scheduled]>,
        mut done: impl FnMut(&[Scheduled]),
    ) -> Result<()> {
        let Executor { instruction_set, scratch, faults, budget, .. } = &*self.executor;
        budget.touched();
        let deadline = Deadline::current();
        let context = Context { instruction_set: *instruction_set, bindings, faults, deadline };
        let scratch = &mut *scratch.borrow_mut();
        let mut team = self.worth_waking.then(Team::gather).flatten();
        let _mode = KernelMode::enter();
        let mut shares = [Share::default(); MAX_ROUND];
        for round in groups {
            let available = team.as_ref().map_or(1, Team::size).min(useful_threads(round));
            let (mut tasks, mut first_queue) = (0, 0);
            for (share, own) in shares.iter_mut().zip(round) {
                let threads = available.min(useful_threads(std::slice::from_ref(own)));
                // No result depends on the number of threads, so a long stage is cut as if there were more.
                let slices = if deadline.is_set() { own.cycles.div_ceil(CYCLES_PER_CHECK) } else { 1 };
                let threads = threads * slices.clamp(1, MAX_SLICES);
                *share = Share { position: tasks, first_queue, count: own.stage.tasks(threads), threads };
                tasks += share.count.div_ceil(available);
                first_queue = (first_queue + usize::from(share.count < available)) % available;
            }
            let job = |[queue, position]: [usize; 2], scratch: &mut Scratch| {
                let own = shares[..round.len()].partition_point(|share| share.position <= position) - 1;
                if let Some(task) = shares[own].task(queue, available, position).filter(|_| !deadline.has_passed()) {
                    // SAFETY: the caller vouches for the bindings, and each task runs once, after the earlier rounds.
                    unsafe { round[own].stage.run(task, &context, scratch) }
                }
            };
            match &mut team {
                Some(team) if available > 1 => team.run(available, tasks, scratch, &job)?,
                _ => (0..tasks).for_each(|position| job([0, position], scratch)),
            }
            deadline.check()?;
            done(round);
        }
        Ok(())
    }
}

impl Executable for Program {
    fn scratch_bytes(&self) -> usize {
        self.stages.iter().map(|own| own.stage.shared_bytes()).max().unwrap_or(0)
    }

    unsafe fn run(&self, bindings: Bindings<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the bindings, and a round lies within one phase of the plan.
        unsafe { self.run_rounds(bindings, rounds(&self.stages), |_| ()) }
    }

    unsafe fn run_timed(&self, bindings: Bindings<'_>) -> Result<Vec<Timing>> {
        let (mut timings, mut start) = (Vec::<Timing>::new(), Instant::now());
        let time = |stages: &[Scheduled]| {
            let (steps, end) = (stages[0].step..stages[0].step + 1, Instant::now());
            match timings.last_mut().filter(|last| last.steps == steps) {
                Some(last) => last.duration += end - start,
                None => timings.push(Timing { steps, start, duration: end - start }),
            }
            start = end;
        };
        // SAFETY: the caller vouches for the bindings, and each group is one stage.
        unsafe { self.run_rounds(bindings, self.stages.chunks(1), time)? };
        Ok(timings)
    }
}
