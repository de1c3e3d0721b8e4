//! All contact with the Zend engine.
//!
//! Classes are registered through the raw bindings, because phper's own leak with each object, cost ten times as
//! much for each call and do not enforce declared types.
//!
//! Any Zend function that allocates or runs PHP code may `longjmp`. Each is called through [`guarded`], from frames
//! that own nothing, and the jump is resumed by [`enter`] after Rust has unwound normally.
#![allow(unsafe_code)]

mod accesses;
mod call;
mod exceptions;
pub mod lifecycle;
mod module;
mod object;
mod read;
mod register;
mod write;

use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

pub use accesses::member_accesses;
pub use call::{Call, Owned, call_function};
pub use exceptions::{EXCEPTION_INTERFACE, EXCEPTIONS};
use phper::sys;
pub use read::PhpArray;
pub use register::register;
use talario_core::error;

use crate::value::{Failure, Fallible};

unsafe extern "C" {
    /// From `zend_extensions.h`, which phper has no bindings for.
    fn zend_get_resource_handle(module_name: *const c_char) -> std::ffi::c_int;

    fn talario_try(body: unsafe extern "C" fn(*mut c_void), data: *mut c_void) -> bool;
    fn talario_bailout() -> !;
    fn talario_type(mask: u32, class_name: *const c_char, is_variadic: bool) -> sys::zend_type;
    safe fn talario_caller_is_strict() -> bool;
    fn talario_refuse_unknown_names(frame: *const sys::zend_execute_data) -> bool;
    safe fn talario_exception_is_pending() -> bool;
    safe fn talario_memory_left() -> i64;
    safe fn talario_script_folder() -> *const c_char;
    safe fn talario_lock_environment(is_locked: bool);
}

/// Whether this PHP may serve requests on several threads of one process.
pub const IS_THREAD_SAFE: bool = sys::USING_ZTS != 0;

/// Runs Zend calls that may bail out. Nothing in `body` may have a destructor, or panic.
fn guarded<T: Copy, F: FnOnce() -> T + Copy>(body: F) -> Fallible<T> {
    unsafe extern "C" fn run<T, F: FnOnce() -> T + Copy>(data: *mut c_void) {
        // SAFETY: `data` is the pair below.
        let (body, result) = unsafe { &mut *data.cast::<(F, Option<T>)>() };
        *result = Some(body());
    }
    let mut data = (body, None);
    // SAFETY: a jump skips only frames that have nothing to drop.
    let completed = unsafe { talario_try(run::<T, F>, (&raw mut data).cast()) };
    data.1.filter(|_| completed).ok_or(Failure::Bailout)
}

/// The body of every function that Zend calls. A failure or a panic becomes an exception, and then this returns false.
///
/// # Safety
/// The caller's frame has nothing to drop, since a bailout jumps over it.
unsafe fn enter(body: impl FnOnce() -> Fallible<()>) -> bool {
    let outcome = lifecycle::without_hard_timeout(|| catch_unwind(AssertUnwindSafe(body))).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(error!(Internal, "Talario has a bug, please report it: {}", cause.unwrap_or("a panic")).into())
    });
    let Err(failure) = outcome else { return true };
    if exceptions::throw(failure) == exceptions::Thrown::Bailout {
        // SAFETY: the failure is dropped, and the caller vouches for its own frame.
        unsafe { talario_bailout() }
    }
    false
}

/// The bytes that `memory_limit` still allows, if there is a limit.
pub fn memory_left() -> Option<usize> {
    usize::try_from(talario_memory_left()).ok()
}

/// Whether `open_basedir` lets the script read or write this path.
pub fn may_open(path: &CStr) -> Fallible<bool> {
    // SAFETY: the path is a C string, and 0 asks for no warning.
    guarded(|| unsafe { sys::php_check_open_basedir_ex(path.as_ptr(), 0) } == 0)
}

/// The path as the script means it. A thread-safe PHP has a working folder for each request, which is not the process's.
pub fn resolve(path: &Path) -> Fallible<PathBuf> {
    let folder = guarded(|| talario_script_folder())?;
    if folder.is_null() || path.as_os_str().is_empty() {
        return Ok(path.into());
    }
    // SAFETY: it is a C string, which only this thread changes.
    Ok(Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(folder) }.to_bytes())).join(path))
}

/// An environment variable, read while no other thread's `putenv()` can move it.
pub fn variable(name: &str) -> Option<OsString> {
    talario_lock_environment(true);
    let value = std::env::var_os(name);
    talario_lock_environment(false);
    value
}

/// Whether PHP is running a command-line script, and not serving requests.
pub fn is_command_line() -> bool {
    // SAFETY: the SAPI's name is set before any module starts, and never changes.
    let name = unsafe { CStr::from_ptr(sys::sapi_module.name) };
    [c"cli", c"phpdbg"].contains(&name)
}

/// A C string that lives as long as the classes that point to it.
fn forever(text: &str) -> *const c_char {
    std::ffi::CString::new(text).expect("a name has no NUL").into_raw()
}
