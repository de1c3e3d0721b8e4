//! A compiled plan: stages that run one after another, each split into tasks.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::rc::Rc;

use talario_core::Result;
use talario_core::backend::{Bindings, Executable};
use talario_core::plan::Plan;

use crate::InstructionSet;
use crate::float_mode::KernelMode;
use crate::kernels::delegated::Delegate;
use crate::kernels::{self, Context, Faults, Scratch, Stage, Task};
use crate::memory::Budget;
use crate::threads::Crew;

/// A stage gets one thread for each this many cycles of work, about 5 µs. Less is lost in handing it over.
const CYCLES_PER_THREAD: usize = 16_000;

/// A plan with less work than this to share out, about 50 µs, is over before a sleeping worker wakes.
const CYCLES_PER_WAKE: usize = 150_000;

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
}

pub(crate) struct Program {
    executor: Rc<Executor>,
    /// Each after the most threads that it can use well.
    stages: Vec<(usize, Box<dyn Stage>)>,
    worth_waking: bool,
}

impl Program {
    pub fn new(plan: &Plan, executor: Rc<Executor>) -> Self {
        let stages = plan.steps.iter().flat_map(|step| {
            let delegated = executor.delegate.as_ref().and_then(|delegate| delegate.stage(step));
            delegated.map_or_else(|| kernels::stages(step, executor.instruction_set), |stage| vec![stage])
        });
        let stages: Vec<_> = stages.map(|stage| ((stage.cycles() / CYCLES_PER_THREAD).max(1), stage)).collect();
        let shared: usize = stages.iter().map(|&(useful, _)| useful).filter(|&useful| useful > 1).sum();
        Self { executor, stages, worth_waking: shared >= CYCLES_PER_WAKE / CYCLES_PER_THREAD }
    }
}

impl Executable for Program {
    fn scratch_bytes(&self) -> usize {
        self.stages.iter().map(|(_, stage)| stage.shared_bytes()).max().unwrap_or(0)
    }

    unsafe fn run(&self, bindings: Bindings<'_>) -> Result<()> {
        let Executor { instruction_set, scratch, faults, budget, .. } = &*self.executor;
        budget.touched();
        let context = Context { instruction_set: *instruction_set, bindings, faults };
        let scratch = &mut *scratch.borrow_mut();
        let mut crew = self.worth_waking.then(Crew::gather).flatten();
        let _mode = KernelMode::enter();
        for (useful, stage) in &self.stages {
            let threads = crew.as_ref().map_or(1, Crew::size).min(*useful);
            let count = stage.tasks(threads);
            // SAFETY: the caller vouches for the bindings, and each task runs once, after the earlier stages.
            let job =
                |index, scratch: &mut Scratch| unsafe { stage.run(Task { index, count, threads }, &context, scratch) };
            match &mut crew {
                Some(crew) if threads > 1 => crew.run(count, scratch, &job)?,
                _ => (0..count).for_each(|index| job(index, scratch)),
            }
        }
        Ok(())
    }
}
