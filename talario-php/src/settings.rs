//! The ini settings.

use std::cell::RefCell;
use std::ffi::CStr;

use phper::ini::{Policy, ini_get};
use phper::modules::Module;
use talario::{Device, Result};

use crate::zend::lifecycle::declare_size;
use crate::zend::{self, is_command_line};

const BLAS: &str = "talario.blas";
const DEVICE: &str = "talario.device";
const THREADS: &str = "talario.threads";

enum DefaultDevice {
    Undecided,
    /// The device that the environment or the ini names. It is cached for as long as the ini has these bytes.
    Configured(Vec<u8>, Device),
    Set(Device),
}

thread_local! {
    static DEFAULT_DEVICE: RefCell<DefaultDevice> = const { RefCell::new(DefaultDevice::Undecided) };
}

pub fn declare(module: &mut Module) {
    module.add_ini(BLAS, "builtin".to_owned(), Policy::System);
    module.add_ini(DEVICE, "auto".to_owned(), Policy::All);
    // A web server has its own workers on the other cores.
    module.add_ini(THREADS, i64::from(!is_command_line()), Policy::System);
}

/// These are declared later than the others, while the module starts.
pub fn declare_sizes() {
    fn size(bytes: i64) -> usize {
        usize::try_from(bytes).unwrap_or(usize::MAX)
    }
    extern "C" fn set_memory_limit(bytes: i64) {
        talario_core::limits::set_memory_limit(size(bytes));
    }
    extern "C" fn set_model_cache(bytes: i64) {
        crate::warm::set_budget(size(bytes));
    }
    declare_size("talario.memory_limit", if is_command_line() { "-1" } else { "512M" }, true, set_memory_limit);
    declare_size("talario.model_cache", "2G", false, set_model_cache);
}

/// Applies the ini settings again, which undoes a script's own choice of device and threads.
pub fn apply() {
    DEFAULT_DEVICE.set(DefaultDevice::Undecided);
    talario::set_default_blas(&ini_get::<Option<&CStr>>(BLAS).unwrap_or_default().to_string_lossy());
    if let Err(error) = set_threads(ini_get(THREADS)) {
        phper::warning!("{THREADS}: {error}");
    }
}

pub fn set_threads(count: i64) -> Result<()> {
    talario::set_threads(
        usize::try_from(count)
            .map_err(|_| talario_core::error!(Argument, "the number of threads cannot be {count}"))?,
    )
}

/// The device of this name, or the default.
pub fn device(name: Option<&[u8]>) -> Result<Device> {
    match name {
        // A web server has many workers, and each would take its own share of the GPU.
        Some(b"auto") if !is_command_line() => talario::device("cpu"),
        Some(name) => talario::device(&String::from_utf8_lossy(name)),
        None => default_device(),
    }
}

pub fn set_default_device(device: Device) {
    DEFAULT_DEVICE.set(DefaultDevice::Set(device));
}

fn default_device() -> Result<Device> {
    let ini = ini_get::<Option<&CStr>>(DEVICE).unwrap_or_default().to_bytes();
    let known = DEFAULT_DEVICE.with_borrow(|default| match default {
        DefaultDevice::Set(device) => Some(device.clone()),
        DefaultDevice::Configured(seen, device) if seen == ini && !device.is_lost() => Some(device.clone()),
        _ => None,
    });
    // A GPU that was lost is opened again.
    let known = known.map(|known| if known.is_lost() { talario::device(&known.info().id) } else { Ok(known) });
    known.unwrap_or_else(|| {
        let variable = zend::variable("TALARIO_DEVICE").unwrap_or_default();
        let name = [variable.as_encoded_bytes(), ini, b"auto"].into_iter().find(|name| !name.is_empty());
        device(name).inspect(|device| DEFAULT_DEVICE.set(DefaultDevice::Configured(ini.to_vec(), device.clone())))
    })
}
