//! Devices by name. Each thread opens a device on first use, and again if it was lost.

use std::cell::RefCell;

use talario_core::{bail, ensure, error};
use talario_cpu::{Cpu, InstructionSet};

use crate::{Device, DeviceInfo, Result, vulkan};

thread_local! {
    static OPEN: RefCell<Vec<Device>> = const { RefCell::new(Vec::new()) };
    static DEFAULT: RefCell<Option<Device>> = const { RefCell::new(None) };
    static DEFAULT_BLAS: RefCell<String> = const { RefCell::new(String::new()) };
}

/// A device by name.
///
/// | name | device |
/// |---|---|
/// | `cpu` | the CPU |
/// | `vulkan:N` | Vulkan device N, in the loader's order |
/// | `vulkan` | the best Vulkan device, even one that runs in software |
/// | `auto` | the best real GPU, or else the CPU |
pub fn device(name: &str) -> Result<Device> {
    let unavailable = |cause| error!(Device, "the device '{name}' is not available: {cause}");
    match name {
        "cpu" => open(name, || cpu(&configured_blas())),
        "auto" => best_vulkan(true).or_else(|_| device("cpu")),
        "vulkan" => best_vulkan(false).map_err(unavailable),
        _ if name.starts_with("vulkan:") => open(name, || vulkan::open(name)).map_err(unavailable),
        _ => bail!(Device, "there is no device '{name}'; use 'cpu', 'vulkan', 'vulkan:N' or 'auto'"),
    }
}

fn open(id: &str, create: impl FnOnce() -> Result<Device>) -> Result<Device> {
    let known = OPEN.with_borrow(|open| open.iter().find(|device| device.info().id == id).cloned());
    if let Some(device) = known.filter(|device| !device.is_lost()) {
        return Ok(device);
    }
    OPEN.with_borrow_mut(|open| open.retain(|device| !device.is_lost()));
    let device = create()?;
    OPEN.with_borrow_mut(|open| open.push(device.clone()));
    Ok(device)
}

fn cpu(blas: &str) -> Result<Device> {
    Cpu::with_blas(InstructionSet::best(), blas).map(Device::new)
}

fn configured_blas() -> String {
    let variable = std::env::var_os("TALARIO_BLAS").unwrap_or_default().to_string_lossy().into_owned();
    [variable, DEFAULT_BLAS.with_borrow(String::clone)]
        .into_iter()
        .find(|name| !name.is_empty())
        .unwrap_or("builtin".into())
}

/// Sends this thread's GEMM and AXPY on the CPU to `builtin`, `tessero`, `cblas` or the library at a path, whatever
/// `TALARIO_BLAS` says. It must come before the thread's first use of the CPU.
pub fn set_blas(blas: &str) -> Result<()> {
    let in_use = OPEN.with_borrow(|open| open.iter().any(|device| device.info().id == "cpu"));
    ensure!(!in_use, Device, "the BLAS cannot be set to '{blas}' now: this thread has opened the CPU already");
    open("cpu", || cpu(blas)).map(drop)
}

/// Names the BLAS that the CPU opens with if `TALARIO_BLAS` does not.
pub fn set_default_blas(blas: &str) {
    DEFAULT_BLAS.with_borrow_mut(|default| blas.clone_into(default));
}

/// The best Vulkan device that opens. If none does, the error is that of the best one.
fn best_vulkan(only_gpus: bool) -> Result<Device> {
    let mut attempts = vulkan::ranked_ids(only_gpus)?.into_iter().map(|id| open(&id, || vulkan::open(&id)));
    let Some(best) = attempts.next() else {
        bail!(Device, "Vulkan lists no {}", if only_gpus { "hardware GPU" } else { "device" })
    };
    best.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
}

/// Why `auto` means the CPU, if it does.
pub fn auto_fallback_reason() -> Option<String> {
    best_vulkan(true).err().map(|error| error.to_string())
}

/// Every device that can be used, the CPU first. This opens them all.
pub fn devices() -> Vec<DeviceInfo> {
    let ids = std::iter::once("cpu".to_owned()).chain(vulkan::ids());
    ids.filter_map(|id| Some(device(&id).ok()?.info().clone())).collect()
}

/// Calls `action` on each device that this thread has opened and not lost, and returns the first error.
pub fn for_each_open_device(action: impl Fn(&Device) -> Result<()>) -> Result<()> {
    OPEN.with_borrow(|open| open.iter().filter(|device| !device.is_lost()).map(action).fold(Ok(()), Result::and))
}

/// The device given to [`set_default_device`] on this thread, or else the one that `TALARIO_DEVICE` names, or else `auto`.
pub fn default_device() -> Result<Device> {
    if let Some(device) = DEFAULT.with_borrow(Option::clone).filter(|device| !device.is_lost()) {
        return Ok(device);
    }
    let name = std::env::var("TALARIO_DEVICE").ok().filter(|name| !name.is_empty());
    device(name.as_deref().unwrap_or("auto")).inspect(set_default_device)
}

/// Sets this thread's [`default_device`].
pub fn set_default_device(device: &Device) {
    DEFAULT.set(Some(device.clone()));
}

/// Runs this thread's recorded work on every device, and waits for it.
pub fn synchronize() -> Result<()> {
    for_each_open_device(Device::synchronize)
}
