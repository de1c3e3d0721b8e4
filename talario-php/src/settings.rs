//! The ini settings, and the state that each request starts afresh.

use std::cell::RefCell;
use std::ffi::CStr;

use phper::ini::{Policy, ini_get};
use phper::modules::Module;
use talario::{Device, Result};

const BLAS: &str = "talario.blas";
const DEVICE: &str = "talario.device";
const THREADS: &str = "talario.threads";

enum DefaultDevice {
    Undecided,
    /// From the environment or the ini, while the ini has this value.
    Configured(Vec<u8>, Device),
    Set(Device),
}

thread_local! {
    static DEFAULT_DEVICE: RefCell<DefaultDevice> = const { RefCell::new(DefaultDevice::Undecided) };
}

pub fn declare(module: &mut Module) {
    module.add_ini(BLAS, "builtin".to_owned(), Policy::System);
    module.add_ini(DEVICE, "auto".to_owned(), Policy::All);
    module.add_ini(THREADS, 0, Policy::System);
}

pub fn start_request() {
    DEFAULT_DEVICE.set(DefaultDevice::Undecided);
    talario::set_default_blas(&ini_get::<Option<&CStr>>(BLAS).unwrap_or_default().to_string_lossy());
    talario_autograd::set_grad_enabled(true);
    talario::set_precision(talario::Precision::Exact);
    talario_core::random::forget_seed();
    // The last request's tensors are gone by now, so this only drops its work, and any fault in it.
    _ = talario::synchronize();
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
        Some(b"auto") if !crate::zend::is_command_line() => talario::device("cpu"),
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
        DefaultDevice::Configured(seen, device) if seen == ini => Some(device.clone()),
        _ => None,
    });
    known.map(Ok).unwrap_or_else(|| {
        let variable = std::env::var_os("TALARIO_DEVICE").unwrap_or_default();
        let name = [variable.as_encoded_bytes(), ini, b"auto"].into_iter().find(|name| !name.is_empty());
        device(name).inspect(|device| DEFAULT_DEVICE.set(DefaultDevice::Configured(ini.to_vec(), device.clone())))
    })
}
