//! Threads that end with the call, since the host may fork after it.

use std::sync::{Mutex, PoisonError};
use std::thread;

use talario_core::with_signals_blocked;

/// Runs `work` on up to `threads` threads at once, the caller's among them. 0 means one for each core.
pub fn on_threads(threads: usize, tasks: usize, work: impl Fn() + Sync) {
    let threads = if threads == 0 { thread::available_parallelism().map_or(1, usize::from) } else { threads };
    thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, &work).ok();
        let helpers: Vec<_> = with_signals_blocked(|| (1..threads.min(tasks)).map_while(spawn).collect());
        work();
        // The end of the scope waits only for the closures, and not for the threads to exit.
        helpers.into_iter().for_each(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
    });
}

/// Maps items in parallel, and keeps their order.
pub fn map_on_threads<T: Send, U: Send>(threads: usize, items: Vec<T>, map: impl Fn(T) -> U + Sync) -> Vec<U> {
    let tasks = items.len();
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    on_threads(threads, tasks, || std::iter::from_fn(next).for_each(|(item, result)| *result = Some(map(item))));
    drop(queue);
    results.into_iter().flatten().collect()
}
