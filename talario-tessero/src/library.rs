//! Shared libraries and their functions.

use std::ffi::{CStr, c_char};

use talario_core::{Result, error};

/// A library that is never unloaded, since it may have started threads. So its functions stay valid.
pub(crate) struct Library {
    handle: &'static libloading::Library,
    pub file: String,
}

impl Library {
    pub fn open(file: &str) -> Result<Self> {
        // The scope is local because the process may hold another copy. Binding every symbol now makes a missing
        // one an error here, and not an abort in the middle of a call.
        #[cfg(unix)]
        // SAFETY: loading runs the library's own code, which whoever names it trusts.
        let handle = unsafe {
            use libloading::os::unix;
            unix::Library::open(Some(file), unix::RTLD_NOW | unix::RTLD_LOCAL).map(libloading::Library::from)
        };
        #[cfg(not(unix))]
        // SAFETY: as above.
        let handle = unsafe { libloading::Library::new(file) };
        let handle = handle.map_err(|cause| error!(Device, "{cause}"))?;
        Ok(Self { handle: Box::leak(Box::new(handle)), file: file.to_owned() })
    }

    pub fn has(&self, name: &str) -> bool {
        // SAFETY: the function is not called.
        unsafe { self.function::<unsafe extern "C" fn()>(name).is_ok() }
    }

    /// # Safety
    /// `F` is a pointer to a function of this one's signature.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the same contract.
        let symbol = unsafe { self.handle.get::<F>(name.as_bytes()) };
        symbol.map(|function| *function).map_err(|_| error!(Device, "{} has no function {name}", self.file))
    }

    /// # Safety
    /// The function takes nothing, and returns a C string or null.
    pub unsafe fn text(&self, name: &str) -> Result<String> {
        // SAFETY: the same contract.
        unsafe {
            let text = self.function::<unsafe extern "C" fn() -> *const c_char>(name)?();
            Ok(if text.is_null() { String::new() } else { CStr::from_ptr(text).to_string_lossy().into_owned() })
        }
    }
}
