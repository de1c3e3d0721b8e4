//! The process's connection to the others. It keeps transfers moving, and spreads the news of a failure.
//!
//! MPI has no way to end a wait with an error. So a process that fails or exits sends a notice, with the number of
//! transfers that it has finished, and whoever waits for a later one gets its message.
#![allow(unsafe_code)]

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use talario_core::{Error, Result, bail, ensure, error, generation, with_signals_blocked};

use crate::mpi::{Mpi, Requests};
use crate::transfer::{Exchange, Transfer};

const NOTICE_TAG: usize = 0;

/// How often transfers are advanced while the program computes. A thread that spun would take a core from it.
const BACKGROUND_PAUSE: Duration = Duration::from_micros(500);

/// A wait for processes that may still be computing spins for this long, and then takes naps.
const SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);

/// A result of more bytes than this comes in many fragments, each of which would wait for a nap to end.
const BULK_BYTES: usize = 1 << 16;

/// How long a process that has failed gives the others to report it, before its exit makes the launcher end them.
const GRACE: Duration = Duration::from_secs(5);

static LINK: Mutex<Option<Link>> = Mutex::new(None);
static HAS_WORK: Condvar = Condvar::new();

/// Small enough to be sent without waiting for the receiver.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Notice {
    finished: u64,
    is_exit: u32,
    len: u32,
    text: [u8; 2048],
}

/// Once made it is never dropped, since Open MPI may still use its memory.
struct Link {
    mpi: Mpi,
    /// By channel, each with whether its result is whole.
    transfers: Vec<(usize, Transfer, bool)>,
    finished: u64,
    inbox: Box<Notice>,
    listening: Requests,
    sending: Requests,
    exits: usize,
    /// The first process to stop: how many transfers it finished, and why it stopped.
    stopped: Option<(u64, String)>,
    /// Why this process can take part in nothing more.
    failure: Option<String>,
}

/// The right to use the connection, which one thread of one process has.
pub(crate) struct Network {
    pub rank: usize,
    pub size: usize,
    generation: u32,
}

impl Network {
    pub fn connect() -> Result<Self> {
        static CREATOR: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
        extern "C" fn at_exit() {
            if CREATOR.get() == Some(&generation()) {
                lock().take().map(Link::leave).unwrap_or_default();
            }
        }
        let mut slot = lock();
        ensure!(slot.is_none(), Device, "another thread of this process has joined the world");
        let mpi = Mpi::start()?;
        let network = Self { rank: mpi.rank, size: mpi.size, generation: *CREATOR.get_or_init(generation) };
        let link = slot.insert(Link {
            mpi,
            transfers: Vec::new(),
            finished: 0,
            inbox: Box::new(bytemuck::Zeroable::zeroed()),
            listening: Requests::default(),
            sending: Requests::default(),
            exits: 0,
            stopped: None,
            failure: None,
        });
        // SAFETY: the handler is a function of this library, and runs before that is unloaded.
        unsafe { libc::atexit(at_exit) };
        link.listen()?;
        with_signals_blocked(|| std::thread::Builder::new().name("talario-mpi".into()).spawn(advance_in_background))
            .map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?;
        Ok(network)
    }

    /// Starts an exchange. Those on different channels may be started in any order.
    pub fn start(&self, channel: usize, transfer: Transfer, exchange: Exchange<'_>) -> Result<()> {
        self.with_link(|link| {
            link.transfers.push((channel, transfer, false));
            let (_, transfer, _) = link.transfers.last_mut().expect("the one just added");
            // SAFETY: the link keeps it until its result is whole.
            unsafe { transfer.start(&mut link.mpi, NOTICE_TAG + 1 + 2 * channel, exchange) }
        })
    }

    /// Keeps the transfers moving until they are waited for.
    pub fn overlap(&self) {
        HAS_WORK.notify_one();
    }

    /// Waits for the result on a channel. Every process waits for the same ones in the same order.
    pub fn finish(&self, channel: usize) -> Result<Transfer> {
        let is_bulk = |(each, transfer, _): &(usize, Transfer, bool)| *each == channel && transfer.len() > BULK_BYTES;
        let (spins, since) = (self.with_link(|link| Ok(link.transfers.iter().any(is_bulk)))?, Instant::now());
        loop {
            if let Some(transfer) = self.with_link(|link| link.take(channel))? {
                return Ok(transfer);
            }
            talario_core::limits::Deadline::current().check().inspect_err(|error| self.fail(&error.to_string()))?;
            if spins { std::thread::yield_now() } else { pause(since) }
        }
    }

    /// Tells the others that this process has failed. All their waits for it then end with this message.
    pub fn fail(&self, message: &str) {
        _ = self.with_link::<()>(|_| Err(error!(Device, "{message}")));
    }

    fn with_link<T>(&self, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        ensure!(generation() == self.generation, Device, "a forked process is no part of its parent's world");
        let mut link = lock();
        let Some(link) = &mut *link else { bail!(Device, "this process has left the world") };
        if let Some(failure) = &link.failure {
            bail!(Device, "{failure}");
        }
        work(link).inspect_err(|error| link.fail(error))
    }
}

fn lock() -> MutexGuard<'static, Option<Link>> {
    LINK.lock().unwrap_or_else(PoisonError::into_inner)
}

fn pause(since: Instant) {
    match since.elapsed() {
        waited if waited < SPIN => std::thread::yield_now(),
        waited => std::thread::sleep((waited / 64).clamp(NAP, BACKGROUND_PAUSE)),
    }
}

fn advance_in_background() {
    let is_idle = |link: &Link| link.failure.is_some() || link.transfers.iter().all(|(.., is_whole)| *is_whole);
    loop {
        let waited = HAS_WORK.wait_while(lock(), |link| link.as_ref().is_none_or(is_idle));
        if let Some(link) = &mut *waited.unwrap_or_else(PoisonError::into_inner) {
            _ = link.advance().inspect_err(|error| link.fail(error));
        }
        std::thread::sleep(BACKGROUND_PAUSE);
    }
}

impl Link {
    fn advance(&mut self) -> Result<()> {
        for (_, transfer, is_whole) in self.transfers.iter_mut().filter(|(.., is_whole)| !is_whole) {
            *is_whole = transfer.advance(&mut self.mpi)?;
        }
        self.read_notices()
    }

    fn take(&mut self, channel: usize) -> Result<Option<Transfer>> {
        self.advance()?;
        if let Some(at) = self.transfers.iter().position(|(each, _, is_whole)| *each == channel && *is_whole) {
            self.finished += 1;
            return Ok(Some(self.transfers.remove(at).1));
        }
        if let Some((_, cause)) = self.stopped.as_ref().filter(|(finished, _)| *finished <= self.finished) {
            bail!(Device, "{}", self.failure.insert(cause.clone()));
        }
        Ok(None)
    }

    fn all_have_exited(&self) -> bool {
        self.exits + 1 == self.mpi.size
    }

    fn listen(&mut self) -> Result<()> {
        if self.all_have_exited() {
            return Ok(());
        }
        // SAFETY: the box is never freed, and is read only once the request is done.
        unsafe { self.mpi.receive(bytemuck::bytes_of_mut(&mut *self.inbox), None, NOTICE_TAG, &mut self.listening) }
    }

    fn read_notices(&mut self) -> Result<()> {
        while !self.all_have_exited() && self.mpi.test(&mut self.listening)? {
            let Notice { finished, is_exit, len, ref text } = *self.inbox;
            self.exits += is_exit as usize;
            if self.stopped.as_ref().is_none_or(|(earliest, _)| finished < *earliest) {
                self.stopped = Some((finished, String::from_utf8_lossy(&text[..len as usize]).into_owned()));
            }
            self.listen()?;
        }
        Ok(())
    }

    fn fail(&mut self, error: &Error) {
        if self.failure.is_none() {
            self.failure = Some(format!("process {} of {} failed: {error}", self.mpi.rank, self.mpi.size));
            _ = self.notify(false);
        }
    }

    fn notify(&mut self, is_exit: bool) -> Result<()> {
        let Mpi { rank, size, .. } = self.mpi;
        let ended = || format!("process {rank} of {size} has ended, and the others still need it");
        let (cause, mut text) = (self.failure.clone().unwrap_or_else(ended), [0; 2048]);
        let len = cause.floor_char_boundary(text.len());
        text[..len].copy_from_slice(&cause.as_bytes()[..len]);
        let notice = Notice { finished: self.finished, is_exit: is_exit.into(), len: len as u32, text };
        let (bytes, since) = (bytemuck::bytes_of(Box::leak(Box::new(notice))), Instant::now());
        // SAFETY: the notice is never freed.
        self.mpi.others().try_for_each(|rank| unsafe { self.mpi.send(bytes, rank, NOTICE_TAG, &mut self.sending) })?;
        while !self.mpi.test(&mut self.sending)? && since.elapsed() < GRACE {
            pause(since);
        }
        Ok(())
    }

    /// Waits for the others to exit too, since the launcher would end them before they have saved or printed.
    fn leave(mut self) {
        let (since, mut outcome) = (Instant::now(), self.notify(true));
        while outcome.is_ok() && !self.all_have_exited() && (self.failure.is_none() || since.elapsed() < GRACE) {
            outcome = self.read_notices();
            pause(since);
        }
        let is_orderly = self.all_have_exited();
        let Self { mpi, transfers, inbox, .. } = self;
        std::mem::forget((transfers, inbox));
        if is_orderly {
            mpi.finalize();
        }
    }
}
