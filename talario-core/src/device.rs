//! A device: a backend with its memory, its op stream and its plans.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell, RefMut};
use std::fmt;
use std::rc::{Rc, Weak};

use crate::backend::{Backend, Bindings, DeviceInfo, Preferences};
use crate::graph::{Capture, Captured};
use crate::memory::{Memory, largest_class};
use crate::plan::{CompiledPlan, Placement, PlanCache};
use crate::storage::Storage;
use crate::stream::{Launch, Stream};
use crate::{Array, Result, profile};

/// A segment is flushed at this many kernels, which bounds the time to plan it.
const MAX_NODES: usize = 2048;

thread_local! {
    /// The devices whose buffers are on the heap, and so count against the memory limit.
    static HOST_DEVICES: RefCell<Vec<Weak<Runtime>>> = const { RefCell::new(Vec::new()) };
}

/// Frees the heap memory that this thread's devices keep for reuse. A device that is running a plan keeps its own.
pub(crate) fn free_spare_buffers() {
    _ = HOST_DEVICES.try_with(|devices| {
        for runtime in devices.borrow().iter().filter_map(Weak::upgrade) {
            if runtime.runner.try_borrow_mut().is_ok() {
                Device(runtime).trim(0);
            }
        }
    });
}

/// A place where tensors live and ops run. Clones refer to the same device.
#[derive(Clone)]
pub struct Device(Rc<Runtime>);

struct Runtime {
    eager: Cell<bool>,
    preferences: Preferences,
    stream: RefCell<Stream>,
    runner: RefCell<Runner>,
    capture: RefCell<Option<Capture>>,
    memory: Rc<Memory>,
}

#[derive(Default)]
struct Runner {
    plans: PlanCache,
    /// Holds the values that are internal to a plan. Its banks only grow.
    workspace: Vec<Storage>,
    addresses: Vec<u64>,
    flushes: u64,
    kernels: u64,
}

/// A runner whose addresses are those of one plan.
pub(crate) struct Bound<'a> {
    runner: RefMut<'a, Runner>,
    scratch: u64,
}

/// Counters for one device on this thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes held by tensors and by the plans' workspace.
    pub used_bytes: usize,
    /// The most that `used_bytes` has been.
    pub peak_bytes: usize,
    /// Bytes that were given back and are kept for reuse.
    pub cached_bytes: usize,
    /// Times that memory was taken from the system.
    pub allocations: u64,
    /// Plans run.
    pub flushes: u64,
    /// Kernels run.
    pub kernels: u64,
    /// Plans compiled, because the cache did not have them.
    pub compiled_plans: u64,
}

impl Device {
    #[doc(hidden)]
    pub fn new(backend: impl Backend + 'static) -> Self {
        let is_host = backend.uses_host_memory();
        let mut preferences = backend.preferences();
        preferences.largest_buffer = largest_class(preferences.largest_buffer);
        let runtime = Rc::new(Runtime {
            eager: Cell::new(std::env::var_os("TALARIO_EAGER").is_some_and(|value| !value.is_empty() && value != "0")),
            preferences,
            stream: RefCell::default(),
            runner: RefCell::default(),
            capture: RefCell::default(),
            memory: Rc::new(Memory::new(Box::new(backend))),
        });
        HOST_DEVICES.with_borrow_mut(|devices| {
            devices.retain(|device| device.strong_count() > 0);
            devices.extend(is_host.then(|| Rc::downgrade(&runtime)));
        });
        Self(runtime)
    }

    /// Describes the device.
    pub fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    /// Runs all recorded work and waits for it.
    pub fn synchronize(&self) -> Result<()> {
        self.flush()?;
        self.backend().wait()?;
        self.report_fault()
    }

    /// The device's counters.
    pub fn stats(&self) -> Stats {
        let (memory, runner) = (&self.0.memory, self.0.runner.borrow());
        Stats {
            used_bytes: memory.used.get(),
            peak_bytes: memory.peak.get(),
            cached_bytes: memory.cached.get(),
            allocations: memory.allocations.get(),
            flushes: runner.flushes,
            kernels: runner.kernels,
            compiled_plans: runner.plans.misses(),
        }
    }

    /// Starts the peak afresh, from what is in use now. The plans' workspace is given back first.
    pub fn reset_peak_memory_stats(&self) {
        self.0.runner.borrow_mut().workspace.clear();
        self.0.memory.peak.set(self.0.memory.used.get());
    }

    /// Drops the recorded work and any fault. What that work was to write can no longer be used.
    #[doc(hidden)]
    pub fn abandon(&self) {
        self.capture().take();
        let mut stream = self.0.stream.borrow_mut();
        stream.poison();
        stream.clear();
        _ = self.backend().wait().and_then(|()| self.report_fault());
    }

    /// Gives back the workspace and the buffers that are kept for reuse, if they are more than `allowance` together.
    #[doc(hidden)]
    pub fn trim(&self, allowance: usize) {
        let (memory, workspace) = (&self.0.memory, &mut self.0.runner.borrow_mut().workspace);
        if memory.cached.get() + workspace.iter().map(Storage::bytes).sum::<usize>() > allowance {
            workspace.clear();
            memory.empty_cache();
        }
    }

    /// Empties the cache of plans.
    #[doc(hidden)]
    pub fn forget_plans(&self) {
        self.0.runner.borrow_mut().plans.clear();
    }

    /// Whether it can never work again.
    #[doc(hidden)]
    pub fn is_lost(&self) -> bool {
        self.backend().expect_alive().is_err()
    }

    /// Overrides `TALARIO_EAGER`: each kernel runs alone, as soon as it is recorded.
    #[doc(hidden)]
    pub fn set_eager(&self, eager: bool) {
        self.0.eager.set(eager);
    }

    /// Starts all recorded work. If there is no memory for it, it stays recorded, and nothing is lost.
    #[doc(hidden)]
    pub fn flush(&self) -> Result<()> {
        let stream = &mut *self.0.stream.borrow_mut();
        if stream.segment.nodes.is_empty() {
            return Ok(());
        }
        stream.seal();
        let plan = self.0.runner.borrow_mut().plans.get_or_compile(&stream.segment, self)?;
        let outcome = self.run(&plan, stream, self.bind(&plan, stream)?);
        match &mut *self.capture() {
            Some(capture) => {
                capture.is_spoiled |= outcome.is_err();
                capture.segments.push(Captured::new(plan, stream.take()));
            }
            None => stream.clear(),
        }
        outcome.and_then(|()| self.report_fault())
    }

    /// Ends the segment where nothing fuses, so that the layers of a model share one plan. A graph is better left whole.
    #[doc(hidden)]
    pub fn end_layer(&self) -> Result<()> {
        if self.capture().is_some() { Ok(()) } else { self.flush() }
    }

    /// Finds the address of each slot's first use, for [`Self::run`].
    pub(crate) fn bind(&self, plan: &CompiledPlan, stream: &Stream) -> Result<Bound<'_>> {
        let mut runner = self.0.runner.borrow_mut();
        let Runner { workspace, addresses, .. } = &mut *runner;
        // The backend's scratch follows the values in the first bank.
        let first = plan.banks.first().copied().unwrap_or(0);
        let scratch = self.grow(workspace, 0, first + plan.executable.scratch_bytes())? + first as u64;
        for (bank, &bytes) in plan.banks.iter().enumerate().skip(1) {
            self.grow(workspace, bank, bytes)?;
        }
        addresses.clear();
        for (slot, placement) in plan.placements.iter().enumerate() {
            let start = match *placement {
                Placement::Unused => 0,
                Placement::Workspace { bank, offset } => workspace[bank].buffer()?.address + offset as u64,
                Placement::Own => stream.pinned[slot].storage.buffer()?.address,
            };
            let anchor = stream.pinned.get(slot).map_or(0, |pinned| pinned.anchor * pinned.storage.dtype.size());
            addresses.push(start + anchor as u64);
        }
        Ok(Bound { runner, scratch })
    }

    /// Starts the plan of this stream's segment.
    pub(crate) fn run(&self, plan: &CompiledPlan, stream: &Stream, Bound { mut runner, scratch }: Bound) -> Result<()> {
        runner.flushes += 1;
        runner.kernels += plan.kernels as u64;
        let bindings = Bindings { addresses: &runner.addresses, scalars: &stream.scalars, scratch };
        // SAFETY: the plan was made from this segment, whose views lie within their storage (`Array::view`
        // checks), and `bind` gave each slot that storage's buffer or a range of the workspace as large.
        let outcome = unsafe {
            if profile::is_on() {
                let timings = plan.executable.run_timed(bindings);
                // The cache would be several times as large if it kept the steps.
                let steps = crate::plan::plan(&stream.segment, self.preferences()).0.steps;
                timings.map(|timings| profile::record(&self.info().id, &steps, &stream.origins, &timings))
            } else {
                plan.executable.run(bindings)
            }
        };
        outcome.inspect_err(|_| stream.poison())
    }

    pub(crate) fn capture(&self) -> RefMut<'_, Option<Capture>> {
        self.0.capture.borrow_mut()
    }

    /// Notes that what is being captured, if anything, must not be replayed.
    pub(crate) fn spoil_capture(&self) {
        self.capture().iter_mut().for_each(|capture| capture.is_spoiled = true);
    }

    /// Returns the address of a bank, which then has at least `bytes`. The earlier banks exist.
    fn grow(&self, workspace: &mut Vec<Storage>, bank: usize, bytes: usize) -> Result<u64> {
        let fresh = || Storage::new(self.memory().clone(), crate::DType::UInt8, bytes);
        match workspace.get_mut(bank) {
            Some(storage) if storage.bytes() < bytes || !storage.has_buffer() => *storage = fresh(),
            Some(_) => {}
            None => workspace.push(fresh()),
        }
        Ok(workspace[bank].buffer()?.address)
    }

    pub(crate) fn record(&self, launch: &Launch<'_>) -> Result<()> {
        self.backend().expect_alive()?;
        for input in launch.inputs {
            input.storage().expect_unpoisoned()?;
        }
        let mut unallocated_bytes = 0;
        for storage in launch.outputs.iter().map(Array::storage) {
            storage.expect_unpoisoned()?;
            storage.prepare_for_write()?;
            unallocated_bytes += if storage.has_buffer() { 0 } else { storage.bytes() };
        }
        if !self.has_room(unallocated_bytes) {
            self.make_room(launch, unallocated_bytes)?;
        }
        self.0.stream.borrow_mut().record(launch);
        if self.0.eager.get() { self.synchronize() } else { Ok(()) }
    }

    /// Whether the segment stays within its caps with one more kernel, whose new results take this many bytes.
    fn has_room(&self, bytes: usize) -> bool {
        let (stream, Preferences { largest_buffer, segment_bytes, .. }) = (self.0.stream.borrow(), &self.0.preferences);
        stream.segment.nodes.len() < MAX_NODES
            && bytes <= *largest_buffer
            && stream.pinned_bytes - stream.dropped_bytes + bytes <= *segment_bytes
            && self.has_memory(bytes)
    }

    fn has_memory(&self, bytes: usize) -> bool {
        let stream = self.0.stream.borrow();
        let promised = stream.promised_bytes + bytes;
        // Values that take turns in the workspace leave gaps, for which they count twice. The other half of the memory
        // is for rounding to size classes and for the backend's scratch.
        promised.min(2 * (promised - stream.dropped_bytes)) <= self.0.memory.available() / 2
    }

    /// Flushes, unless that would part a large result from a kernel that can be fused with it. A result too large for
    /// the segment gets its buffer here, so that running out of memory is an error of the op that asked for it.
    #[cold]
    fn make_room(&self, launch: &Launch<'_>, bytes: usize) -> Result<()> {
        self.0.stream.borrow_mut().count_dropped();
        if !(self.has_room(bytes) || self.has_memory(bytes) && self.0.stream.borrow().is_shrunk_by(launch)) {
            self.flush()?;
        }
        if !self.has_room(bytes) {
            if bytes > self.0.memory.available() {
                self.trim(0);
            }
            launch.outputs.iter().try_for_each(|output| output.storage().buffer().map(drop))?;
        }
        Ok(())
    }

    pub(crate) fn report_fault(&self) -> Result<()> {
        self.backend().take_fault()?.map_or(Ok(()), |fault| Err(fault.into()))
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.memory.backend
    }

    pub(crate) fn preferences(&self) -> Preferences {
        self.0.preferences
    }

    pub(crate) fn memory(&self) -> &Rc<Memory> {
        &self.0.memory
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info().id)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
