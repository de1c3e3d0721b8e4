//! A backend that notes which kernels it is given, and runs none.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use talario_core::backend::{Backend, Bindings, Buffer, DeviceInfo, Executable, Fault, Timing};
use talario_core::kernel::Kernel;
use talario_core::plan::Plan;
use talario_core::{Device, Result};

/// Kernel families, by the names of their shaders.
pub type Families = BTreeSet<&'static str>;

struct DryRun {
    info: DeviceInfo,
    seen: Rc<RefCell<Families>>,
}

/// The families that `work` launches, if it succeeds.
pub fn families_of(work: impl FnOnce(&Device) -> Result<()>) -> Option<Families> {
    let (info, seen) = (DeviceInfo::new("census".into(), String::new(), true, false, usize::MAX), Rc::default());
    let device = Device::new(DryRun { info, seen: Rc::clone(&seen) });
    device.set_eager(true);
    work(&device).ok().map(|()| seen.take())
}

fn family(kernel: &Kernel) -> &'static str {
    match kernel {
        Kernel::Pointwise { .. } => "pointwise",
        Kernel::Rows => "rows",
        Kernel::Attention(_) | Kernel::PagedAttention => "attention",
        Kernel::Reduce(_) => "reduce",
        Kernel::Product(_) => "gemm",
        Kernel::Linear(_) | Kernel::Dequantize(_) => "linear",
        Kernel::Winograd(_) => "winograd",
        Kernel::Pool(_) => "pool",
        Kernel::Gather(_) | Kernel::Scatter(_) => "index",
        Kernel::Scan(_) => "scan",
        Kernel::Reverse => "reverse",
        Kernel::Sort(_) | Kernel::Search => "sort",
    }
}

impl Backend for DryRun {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Ok(Buffer { address: 0, bytes })
    }

    unsafe fn free(&self, _: Buffer) {}

    unsafe fn upload(&self, _: &Buffer, _: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Nothing is computed, so an op that reads a count, such as `nonzero`, is given 1.
    unsafe fn download(&self, _: &Buffer, _: usize, data: &mut [u8]) -> Result<()> {
        data.iter_mut().enumerate().for_each(|(at, byte)| *byte = u8::from(at == 0));
        Ok(())
    }

    fn compile(&self, plan: &Plan) -> Result<Box<dyn Executable>> {
        self.seen.borrow_mut().extend(plan.steps.iter().map(|step| family(&step.kernel)));
        Ok(Box::new(Nothing))
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn take_fault(&self) -> Result<Option<Fault>> {
        Ok(None)
    }
}

struct Nothing;

impl Executable for Nothing {
    fn scratch_bytes(&self) -> usize {
        0
    }

    unsafe fn run(&self, _: Bindings<'_>) -> Result<()> {
        Ok(())
    }

    unsafe fn run_timed(&self, _: Bindings<'_>) -> Result<Vec<Timing>> {
        Ok(Vec::new())
    }
}
