//! How much memory there is. Linux grants more than it has, and kills the process when the pages are touched, so
//! requests are compared with what is free.

use std::cell::Cell;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use talario_core::{Result, ensure};

/// The system is asked again after this many bytes, and twice this is always left to the rest of the process.
const CHECK_EVERY: usize = 32 << 20;

/// The total and the free bytes, by the system and by the process's cgroup.
fn query() -> [usize; 2] {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    let (mut total, mut free) = (system.total_memory(), system.available_memory());
    if total == 0 {
        // A sandbox without /proc.
        return [usize::MAX / 4; 2];
    }
    if let Some(limits) = system.cgroup_limits() {
        total = total.min(limits.total_memory);
        free = free.min(limits.total_memory.saturating_sub(limits.rss));
    }
    [total as usize, free as usize]
}

pub(crate) fn total_memory() -> usize {
    query()[0]
}

/// The bytes that this process could still use.
pub fn free_memory() -> usize {
    query()[1]
}

#[derive(Default)]
pub(crate) struct Budget {
    unchecked: Cell<usize>,
    /// Bytes that are allocated and not written yet, which the system still counts as free.
    untouched: Cell<usize>,
}

impl Budget {
    pub fn admit(&self, bytes: usize, free_memory: impl FnOnce() -> usize) -> Result<()> {
        let mut unchecked = self.unchecked.get() + bytes;
        if unchecked >= CHECK_EVERY {
            let spare = free_memory().saturating_sub(self.untouched.get() + 2 * CHECK_EVERY);
            ensure!(
                bytes <= spare,
                Memory,
                "out of memory on cpu: {bytes} bytes are needed, and the system can spare {spare}"
            );
            unchecked = 0;
        }
        self.unchecked.set(unchecked);
        self.untouched.update(|untouched| untouched + bytes);
        Ok(())
    }

    /// Notes that what was granted is being written.
    pub fn touched(&self) {
        self.untouched.set(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_small_requests_stop_before_the_memory_does() {
        const MIB: usize = 1 << 20;
        let budget = Budget::default();
        let granted = (0..1000).take_while(|_| budget.admit(MIB, || 200 * MIB).is_ok()).count();
        assert_eq!(granted, 159);
        budget.touched();
        assert!(budget.admit(100 * MIB, || 200 * MIB).is_ok());
    }
}
