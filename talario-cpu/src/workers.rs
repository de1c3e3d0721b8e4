//! The worker threads, for work that is not a plan's.

use talario_core::Result;

use crate::float_mode::{FloatMode, KernelMode};
use crate::kernels::Scratch;
use crate::threads::Team;

/// The worker threads, which stay awake until this is dropped. Kernels run on the calling thread alone meanwhile.
pub struct Workers {
    team: Team,
    scratch: Scratch,
}

impl Workers {
    /// Wakes the workers. Gives `None` if there are none, or if they are in use.
    pub fn gather() -> Option<Self> {
        Team::gather().map(|team| Self { team, scratch: Scratch::new() })
    }

    /// Calls `job` with each number below `tasks`, on any of the threads and in the caller's floating-point mode.
    pub fn run(&mut self, tasks: usize, job: &(dyn Fn(usize) + Sync)) -> Result<()> {
        let (queues, mode) = (self.team.size().min(tasks).max(1), FloatMode::current());
        let each = tasks.div_ceil(queues);
        self.team.run(queues, each, &mut self.scratch, &|[queue, position], _| {
            let _mode = KernelMode::set(mode);
            Some(queue * each + position).filter(|&task| task < tasks).map_or((), job)
        })
    }
}
