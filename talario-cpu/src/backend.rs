//! Memory, and the entry points that the planner calls.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::rc::Rc;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use talario_core::backend::{ALIGNMENT, Backend, Buffer, DeviceInfo, Executable, Fault};
use talario_core::plan::Plan;
use talario_core::{Result, ensure, error};

use crate::InstructionSet;
use crate::program::{Executor, Program};

/// A request this large is first compared with the memory that is free right now. The kernel would grant
/// it regardless, and kill the process when the pages are touched.
const CHECKED_BYTES: usize = 256 << 20;

/// The CPU, as a backend for one thread's work.
pub struct Cpu {
    info: DeviceInfo,
    executor: Rc<Executor>,
}

impl Cpu {
    /// A backend whose kernels use this instruction set.
    pub fn new(instruction_set: InstructionSet) -> Self {
        let name = format!("CPU ({})", instruction_set.name());
        let info = DeviceInfo::new("cpu".into(), name, crate::float_mode::SUPPORTED, false, host_memory().total);
        Self { info, executor: Rc::new(Executor::new(instruction_set)) }
    }
}

struct HostMemory {
    total: usize,
    free: usize,
}

fn host_memory() -> HostMemory {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    let (mut total, mut free) = (system.total_memory(), system.available_memory());
    if total == 0 {
        // A sandbox without /proc.
        return HostMemory { total: usize::MAX / 4, free: usize::MAX / 4 };
    }
    if let Some(limits) = system.cgroup_limits() {
        total = total.min(limits.total_memory);
        free = free.min(limits.total_memory.saturating_sub(limits.rss));
    }
    HostMemory { total: total as usize, free: free as usize }
}

/// The bytes that this process could still use, by the system and by its cgroup.
pub fn free_memory() -> usize {
    host_memory().free
}

fn layout(bytes: usize) -> Result<Layout> {
    Layout::from_size_align(bytes.max(1), ALIGNMENT).map_err(|_| error!(Memory, "cannot allocate {bytes} bytes"))
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        if bytes >= CHECKED_BYTES {
            let free = free_memory();
            ensure!(
                bytes <= free,
                Memory,
                "out of memory on cpu: {bytes} bytes are needed, and the system has {free} free"
            );
        }
        // SAFETY: the layout's size is not zero.
        let start = unsafe { std::alloc::alloc(layout(bytes)?) };
        ensure!(!start.is_null(), Memory, "out of memory on cpu: the system refused {bytes} bytes");
        Ok(Buffer { address: start.expose_provenance() as u64, bytes })
    }

    unsafe fn free(&self, buffer: Buffer) {
        if let Ok(layout) = layout(buffer.bytes) {
            // SAFETY: `allocate` made the buffer with this layout.
            unsafe { std::alloc::dealloc(buffer.address as *mut u8, layout) };
        }
    }

    unsafe fn upload(&self, buffer: &Buffer, data: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the buffer's size, and no plan is running.
        unsafe { (buffer.address as *mut u8).copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        Ok(())
    }

    unsafe fn download(&self, buffer: &Buffer, offset: usize, data: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range, and no plan is running.
        unsafe { (buffer.address as *const u8).add(offset).copy_to_nonoverlapping(data.as_mut_ptr(), data.len()) };
        Ok(())
    }

    fn compile(&self, plan: &Plan) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Program::new(plan, self.executor.clone())))
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn take_fault(&self) -> Result<Option<Fault>> {
        Ok(self.executor.faults.take())
    }
}
