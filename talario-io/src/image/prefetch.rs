//! Reads images on threads of their own, while the script trains on earlier ones.
//!
//! The kernels' workers cannot do it, since they are lent for one call at a time.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use talario_core::random::Key;
use talario_core::{Array, Device, ErrorKind, Result, Shape, ensure, error, generation, with_signals_blocked};

use super::{Budget, Compose, Planes};

/// How often a waiting caller looks at its time limit.
const POLL: Duration = Duration::from_millis(10);

/// A queue of images, which come out in the order that they went in. Dropping it ends its threads.
pub struct Prefetcher {
    transforms: Arc<Compose>,
    threads: usize,
    pool: Option<Pool>,
    queue: VecDeque<Job>,
}

#[derive(Clone)]
struct Job {
    path: PathBuf,
    key: Key,
}

impl Prefetcher {
    /// With no threads, an image is read when it is taken.
    pub fn new(transforms: Compose, threads: usize) -> Self {
        Self { transforms: Arc::new(transforms), threads, pool: None, queue: VecDeque::new() }
    }

    /// Starts on a file. The path should be absolute, since the working directory may change before it is opened.
    pub fn push(&mut self, path: PathBuf, key: Key) {
        let job = Job { path, key };
        self.pool().start(job.clone());
        self.queue.push_back(job);
    }

    /// The next images, as one array of shape `[count, channels, height, width]`.
    pub fn take(&mut self, count: usize, device: &Device) -> Result<Array> {
        let (first_path, first) = self.next()?;
        let shape @ [channels, height, width] = first.shape();
        let fill = |bytes: &mut [u8]| {
            for (at, bytes) in bytes.chunks_exact_mut(bytes.len() / count).enumerate() {
                if at == 0 {
                    first.write(bytes);
                    continue;
                }
                let (path, planes) = self.next()?;
                ensure!(
                    planes.shape() == shape,
                    Shape,
                    "{} has shape {:?}, but {} has {shape:?}; resize or crop the images of a batch to one size",
                    path.display(),
                    planes.shape(),
                    first_path.display()
                );
                planes.write(bytes);
            }
            Ok(())
        };
        Array::filled_by(fill, Shape::new(&[count, channels, height, width])?, first.dtype(), device)
    }

    fn next(&mut self) -> Result<(PathBuf, Planes)> {
        let (budget, answer) = (Budget::current(), self.pool().answers.pop_front());
        let (answer, job) = answer.zip(self.queue.pop_front()).ok_or_else(|| error!(Argument, "no image is queued"))?;
        loop {
            budget.deadline.check()?;
            match answer.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Ok(planes)) => return Ok((job.path, planes)),
                Ok(Err(cause)) if cause.kind() != ErrorKind::Memory => return Err(cause),
                // There is no worker; or it lacked memory, which the others hold or only this thread can free.
                _ => break,
            }
        }
        if self.threads > 0 {
            // Its limit leaves no room for reading ahead, so this thread does the rest alone.
            (self.threads, self.pool) = (0, None);
        }
        self.transforms.read_within(&job.path, job.key, budget).map(|planes| (job.path, planes))
    }

    /// The pool of this process, which has been given every queued job.
    fn pool(&mut self) -> &mut Pool {
        self.forget_foreign_pool();
        self.pool.get_or_insert_with(|| {
            let mut pool = Pool::new(&self.transforms, self.threads);
            self.queue.iter().for_each(|job| pool.start(job.clone()));
            pool
        })
    }

    /// A fork copies the pool but not its threads, which may have held its locks. So a child must not even drop it.
    fn forget_foreign_pool(&mut self) {
        std::mem::forget(self.pool.take_if(|pool| pool.generation != generation()));
    }
}

impl Drop for Prefetcher {
    fn drop(&mut self) {
        self.forget_foreign_pool();
    }
}

type Task = (Job, Budget, SyncSender<Result<Planes>>);

struct Pool {
    tasks: Option<Sender<Task>>,
    /// One for each job, in order. It is disconnected if no worker will answer.
    answers: VecDeque<Receiver<Result<Planes>>>,
    is_closed: Arc<AtomicBool>,
    workers: Vec<JoinHandle<()>>,
    generation: u32,
}

impl Pool {
    /// It makes do with fewer threads if the system refuses some.
    fn new(transforms: &Arc<Compose>, threads: usize) -> Self {
        let (tasks, receiver) = channel::<Task>();
        let (receiver, is_closed) = (Arc::new(Mutex::new(receiver)), Arc::new(AtomicBool::new(false)));
        let spawn = |index: usize| {
            let (transforms, receiver, is_closed) = (transforms.clone(), receiver.clone(), is_closed.clone());
            let next = move || receiver.lock().ok()?.recv().ok().filter(|_| !is_closed.load(Relaxed));
            let serve = move || {
                while let Some((job, budget, answer)) = next() {
                    _ = answer.send(transforms.read_within(&job.path, job.key, budget));
                }
            };
            std::thread::Builder::new().name(format!("talario-image{index}")).spawn(serve).ok()
        };
        let workers = with_signals_blocked(|| (0..threads).map_while(spawn).collect());
        Self { tasks: Some(tasks), answers: VecDeque::new(), is_closed, workers, generation: generation() }
    }

    fn start(&mut self, job: Job) {
        let (sender, answer) = sync_channel(1);
        _ = self.tasks.as_ref().map(|tasks| tasks.send((job, Budget::current(), sender)));
        self.answers.push_back(answer);
    }
}

impl Drop for Pool {
    /// Waits for the images in hand, so that no thread outlives the request whose limits it has.
    fn drop(&mut self) {
        self.is_closed.store(true, Relaxed);
        self.tasks = None;
        self.workers.drain(..).for_each(|worker| _ = worker.join());
    }
}
