//! Sharing tasks among the worker threads, within the caller's limits.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use talario_core::Result;
use talario_core::limits::Limits;
use talario_cpu::Workers;

/// Less work than this, in cycles, is not worth handing to workers that are awake.
const WORTH_SHARING: usize = 30_000;

/// Nor is less than this worth waking them for.
const WORTH_WAKING: usize = 300_000;

/// The workers, woken by the first job that is large enough.
pub(crate) struct Threads {
    workers: Option<Workers>,
    count: usize,
    pub limits: Limits,
}

impl Threads {
    pub fn new() -> Self {
        Self { workers: None, count: talario_cpu::threads(), limits: Limits::current() }
    }

    /// How many threads a job of about this many cycles can keep busy.
    pub fn useful(&self, cycles: usize) -> usize {
        (2 * (cycles / WORTH_SHARING)).clamp(1, self.count)
    }

    /// Maps items, which take about `cycles` in all, and keeps their order. It stops at the first error.
    pub fn map<T: Send, U: Send>(
        &mut self,
        cycles: usize,
        items: impl IntoIterator<Item = T>,
        map: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let (limits, has_failed) = (self.limits, AtomicBool::new(false));
        let slots = limits.collect(items.into_iter().map(|item| Mutex::new((Some(item), None))))?;
        self.run(cycles, slots.len(), &|task| {
            let (item, result) = &mut *slots[task].lock().unwrap_or_else(PoisonError::into_inner);
            *result =
                item.take().filter(|_| !has_failed.load(Relaxed)).map(|item| limits.check(0).and_then(|()| map(item)));
            if matches!(result, Some(Err(_))) {
                has_failed.store(true, Relaxed);
            }
        })?;
        slots.into_iter().filter_map(|slot| slot.into_inner().unwrap_or_else(PoisonError::into_inner).1).collect()
    }

    fn run(&mut self, cycles: usize, tasks: usize, job: &(dyn Fn(usize) + Sync)) -> Result<()> {
        if self.workers.is_none() && tasks > 1 && cycles >= WORTH_WAKING {
            self.workers = Workers::gather();
        }
        match &mut self.workers {
            Some(workers) if tasks > 1 && cycles >= WORTH_SHARING => return workers.run(tasks, job),
            _ => (0..tasks).for_each(job),
        }
        Ok(())
    }
}

/// `range` in pieces of `len`, the last of which may be shorter.
pub(crate) fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let (end, len) = (range.end, len.max(1));
    range.step_by(len).map(move |start| start..end.min(start + len))
}
