//! Buffers, and the entry points that the planner calls.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::rc::Rc;

use talario_core::backend::{ALIGNMENT, Backend, Buffer, DeviceInfo, Executable, Fault, Fill, Preferences};
use talario_core::plan::Plan;
use talario_core::{HUGE_PAGE, Result, advise_huge_pages, ensure, error};

use crate::InstructionSet;
use crate::kernels::delegated::Delegate;
use crate::memory::{free_memory, total_memory};
use crate::program::{Executor, Program};

/// The CPU, as a backend for one thread's work.
pub struct Cpu {
    info: DeviceInfo,
    executor: Rc<Executor>,
}

impl Cpu {
    /// A backend whose kernels use this instruction set.
    pub fn new(instruction_set: InstructionSet) -> Self {
        Self::with_delegate(instruction_set, None)
    }

    /// The same, with GEMM and AXPY from `builtin`, `tessero`, `cblas` or the library at a path.
    pub fn with_blas(instruction_set: InstructionSet, blas: &str) -> Result<Self> {
        let delegate = (blas != "builtin").then(|| Delegate::open(blas)).transpose()?;
        Ok(Self::with_delegate(instruction_set, delegate))
    }

    fn with_delegate(instruction_set: InstructionSet, delegate: Option<Delegate>) -> Self {
        let blas = delegate.as_ref().map(|delegate| delegate.blas.description());
        let suffix = blas.map(|blas| format!(", {}", blas.name)).unwrap_or_default();
        let name = format!("CPU ({}{suffix})", instruction_set.name());
        let exact = crate::float_mode::SUPPORTED && blas.is_none_or(|blas| blas.canonical);
        let info = DeviceInfo::new("cpu".into(), name, exact, false, total_memory());
        Self { info, executor: Rc::new(Executor::new(instruction_set, delegate)) }
    }
}

fn layout(bytes: usize) -> Result<Layout> {
    let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { ALIGNMENT };
    Layout::from_size_align(bytes.max(1), alignment).map_err(|_| error!(Memory, "cannot allocate {bytes} bytes"))
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn uses_host_memory(&self) -> bool {
        true
    }

    fn preferences(&self) -> Preferences {
        self.executor.preferences()
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.executor.budget.admit(bytes, free_memory)?;
        // SAFETY: the layout's size is not zero.
        let start = unsafe { std::alloc::alloc(layout(bytes)?) };
        ensure!(!start.is_null(), Memory, "out of memory on cpu: the system refused {bytes} bytes");
        if bytes >= HUGE_PAGE {
            // SAFETY: it has just been allocated.
            unsafe { advise_huge_pages(start, bytes) };
        }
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
        self.executor.budget.touched();
        Ok(())
    }

    unsafe fn upload_with(&self, buffer: &Buffer, len: usize, fill: Fill<'_>) -> Result<()> {
        let start = buffer.address as *mut u8;
        self.executor.budget.touched();
        // SAFETY: the caller vouches for the buffer's size and that nothing else reads it. A slice must be initialised.
        fill(unsafe {
            start.write_bytes(0, len);
            std::slice::from_raw_parts_mut(start, len)
        })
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
        self.executor.faults.take()
    }
}
