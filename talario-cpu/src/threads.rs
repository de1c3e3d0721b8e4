//! The process's worker threads.
//!
//! rayon owns the threads, but its hand-off allocates and leaves the caller idle. So each worker stays in one
//! long job, and takes tasks from queues, which the caller fills and also works on.
//!
//! Each thread has a queue of its own, and steals from the others only when that is empty. So it gets the same part of
//! one kernel after another, and finds the data in its own caches.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::hint::spin_loop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use talario_core::{Result, ensure, with_signals_blocked};

use crate::float_mode::KernelMode;
use crate::kernels::Scratch;

/// The most threads that can be asked for.
pub const MAX_THREADS: usize = 1024;

/// How long a worker stays awake after a plan: enough for a script to record its next step.
const LINGER: Duration = Duration::from_micros(200);

/// A waiting thread yields its core after this many spins, which is about 10 µs.
const SPINS_PER_YIELD: usize = 256;

static POOL: Mutex<Option<Pool>> = Mutex::new(None);

thread_local!(static REQUESTED: Cell<usize> = const { Cell::new(0) });

/// Sets how many threads run this thread's CPU kernels. 0 means one for each core that the process may use.
pub fn set_threads(count: usize) -> Result<()> {
    ensure!(count <= MAX_THREADS, Argument, "{count} threads are more than the limit of {MAX_THREADS}");
    REQUESTED.set(count);
    Ok(())
}

/// How many threads run this thread's CPU kernels.
pub fn threads() -> usize {
    match REQUESTED.get() {
        0 => talario_core::cores().min(MAX_THREADS),
        count => count,
    }
}

/// Runs the task that is at a position in a queue, given as `[queue, position]`.
type Job<'a> = &'a (dyn Fn([usize; 2], &mut Scratch) + Sync);

/// Keeps counters that different cores write on different cache lines.
#[repr(align(128))]
#[derive(Default)]
struct Padded<T>(T);

/// The positions of the tasks that nobody has claimed: the first in the low half, and the end in the high half.
#[derive(Default)]
struct Queue(AtomicU64);

impl Queue {
    fn fill(&self, tasks: usize) {
        self.0.store(u64::from(u32::try_from(tasks).expect("a round has few tasks")) << 32, Release);
    }

    /// The owner takes from the front and a thief from the back, so that each keeps to neighbouring data.
    fn claim(&self, is_owner: bool) -> Option<usize> {
        let halves = |range: u64| [range as u32 as usize, (range >> 32) as usize];
        let shorter = |range: u64| {
            let [first, end] = halves(range);
            (first < end).then(|| if is_owner { range + 1 } else { range - (1 << 32) })
        };
        let [first, end] = halves(self.0.fetch_update(Acquire, Relaxed, shorter).ok()?);
        Some(if is_owner { first } else { end - 1 })
    }
}

#[derive(Default)]
struct Scheduler {
    /// Written only while `unfinished` is 0, and read only after claiming a task.
    job: UnsafeCell<Option<Job<'static>>>,
    /// The caller's, and then each worker's.
    queues: Vec<Padded<Queue>>,
    unfinished: Padded<AtomicUsize>,
    panicked: AtomicBool,
    plan_running: AtomicBool,
    closed: AtomicBool,
    sleepers: Mutex<usize>,
    bell: Condvar,
}

// SAFETY: `job` is the only field that is not `Sync`, and the rule stated on it keeps writes and reads apart.
unsafe impl Sync for Scheduler {}

impl Scheduler {
    /// Runs a queue's tasks until none is unclaimed, and says whether there were any.
    fn drain(&self, queue: usize, is_owner: bool, scratch: &mut Scratch) -> bool {
        let mut done = 0;
        while let Some(position) = self.queues[queue].0.claim(is_owner) {
            // SAFETY: the claimed task keeps `unfinished` above 0, so the job is posted and its owner is waiting.
            let job = unsafe { *self.job.get() }.expect("a claimed task has a job");
            if catch_unwind(AssertUnwindSafe(|| job([queue, position], scratch))).is_err() {
                self.panicked.store(true, Relaxed);
            }
            done += 1;
        }
        if done > 0 {
            self.unfinished.0.fetch_sub(done, AcqRel);
        }
        done > 0
    }

    fn steal(&self, thief: usize, scratch: &mut Scratch) {
        for victim in (thief + 1..self.queues.len()).chain(0..thief) {
            self.drain(victim, false, scratch);
        }
    }

    fn serve(&self, own: usize) {
        let (_mode, mut scratch) = (KernelMode::enter(), Scratch::new());
        let mut idle_since = Instant::now();
        while !self.closed.load(Relaxed) {
            let worked = spin_until(|| self.drain(own, true, &mut scratch));
            if worked {
                self.steal(own, &mut scratch);
            }
            if worked || self.plan_running.load(Relaxed) {
                idle_since = Instant::now();
            } else if idle_since.elapsed() > LINGER {
                self.sleep();
            }
        }
    }

    fn sleep(&self) {
        let mut sleepers = self.sleepers.lock().unwrap_or_else(PoisonError::into_inner);
        *sleepers += 1;
        let idle = |_: &mut usize| !self.plan_running.load(Relaxed) && !self.closed.load(Relaxed);
        *self.bell.wait_while(sleepers, idle).unwrap_or_else(PoisonError::into_inner) -= 1;
    }

    /// Raises a flag that sleepers wait for. Taking the lock afterwards means that none can miss it.
    fn wake(&self, flag: &AtomicBool) {
        flag.store(true, Relaxed);
        if *self.sleepers.lock().unwrap_or_else(PoisonError::into_inner) > 0 {
            self.bell.notify_all();
        }
    }
}

/// Spins for a short while, and yields the core if the condition did not come true.
fn spin_until(mut condition: impl FnMut() -> bool) -> bool {
    for _ in 0..SPINS_PER_YIELD {
        if condition() {
            return true;
        }
        spin_loop();
    }
    std::thread::yield_now();
    false
}

struct Pool {
    scheduler: Arc<Scheduler>,
    threads: usize,
    generation: u32,
    _workers: rayon::ThreadPool,
}

impl Pool {
    fn new(threads: usize) -> Option<Self> {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(threads - 1).thread_name(|index| format!("talario-{index}"));
        let workers = with_signals_blocked(|| builder.build()).ok()?;
        let queues = (0..threads).map(|_| Padded::default()).collect();
        let scheduler = Arc::new(Scheduler { queues, ..Scheduler::default() });
        let served = scheduler.clone();
        workers.spawn_broadcast(move |worker| served.serve(1 + worker.index()));
        Some(Self { scheduler, threads, generation: talario_core::generation(), _workers: workers })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.scheduler.wake(&self.scheduler.closed);
    }
}

/// The workers, awake and reserved for one plan.
pub(crate) struct Team(MutexGuard<'static, Option<Pool>>);

impl Team {
    /// Wakes the workers. Gives `None` if there are none, or if another thread's plan has them.
    pub fn gather() -> Option<Self> {
        let (threads, mut pool) = (Some(threads()).filter(|&threads| threads > 1)?, POOL.try_lock().ok()?);
        // A fork copies the pool but not its threads, so the child must not even shut it down.
        std::mem::forget(pool.take_if(|pool| pool.generation != talario_core::generation()));
        pool.take_if(|pool| pool.threads != threads);
        if pool.is_none() {
            *pool = Pool::new(threads);
        }
        let scheduler = &pool.as_ref()?.scheduler;
        scheduler.wake(&scheduler.plan_running);
        Some(Self(pool))
    }

    fn pool(&self) -> &Pool {
        self.0.as_ref().expect("a team has a pool")
    }

    /// The workers and the caller.
    pub fn size(&self) -> usize {
        self.pool().threads
    }

    /// Puts this many tasks in each of the first `queues`, and returns when all are done.
    pub fn run(&mut self, queues: usize, tasks: usize, scratch: &mut Scratch, job: Job<'_>) -> Result<()> {
        let scheduler = &self.pool().scheduler;
        // SAFETY: no task is unfinished, so nobody reads the job. It is called only until `unfinished` is 0
        // again, which this function waits for, so the borrow outlives every use.
        unsafe { *scheduler.job.get() = Some(std::mem::transmute::<Job<'_>, Job<'static>>(job)) };
        scheduler.unfinished.0.store(queues * tasks, Relaxed);
        scheduler.queues[..queues].iter().for_each(|queue| queue.0.fill(tasks));
        scheduler.drain(0, true, scratch);
        scheduler.steal(0, scratch);
        while !spin_until(|| scheduler.unfinished.0.load(Acquire) == 0) {}
        let panicked = scheduler.panicked.load(Relaxed) && scheduler.panicked.swap(false, Relaxed);
        ensure!(!panicked, Internal, "a CPU kernel panicked");
        Ok(())
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.pool().scheduler.plan_running.store(false, Relaxed);
    }
}
