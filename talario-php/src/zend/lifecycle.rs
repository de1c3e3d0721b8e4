//! The engine's settings, timer and fibers.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::sync::atomic::AtomicBool;

use phper::sys;

use super::forever;

/// Tells one fiber from the others that are alive.
pub type FiberId = *const c_void;

unsafe extern "C" {
    fn zend_fiber_switch_block();
    fn zend_fiber_switch_unblock();

    fn talario_declare_size(name: *const c_char, value: *const c_char, is_for_scripts: bool, set: extern "C" fn(i64));
    fn talario_after_each_request(hook: extern "C" fn() -> sys::zend_result);
    fn talario_on_fiber_switch(hook: extern "C" fn(FiberId, FiberId));
    safe fn talario_timeout_flag() -> *const AtomicBool;
    safe fn talario_swap_hard_timeout(seconds: i64) -> i64;
}

thread_local! {
    /// PHP's `hard_timeout`, as it was before native code turned it off.
    static HARD_TIMEOUT: Cell<i64> = const { Cell::new(0) };
}

/// Declares an ini setting such as `512M`. It must be called while the module starts.
pub fn declare_size(name: &str, default: &str, is_for_scripts: bool, set: extern "C" fn(i64)) {
    // SAFETY: both strings live forever.
    unsafe { talario_declare_size(forever(name), forever(default), is_for_scripts, set) }
}

/// Installs two hooks while the module starts. The fiber that is left is null if it has ended.
pub fn observe(end_request: extern "C" fn() -> sys::zend_result, switch_fiber: extern "C" fn(FiberId, FiberId)) {
    // SAFETY: the library is never unloaded.
    unsafe {
        talario_after_each_request(end_request);
        talario_on_fiber_switch(switch_fiber);
    }
}

/// The flag that `max_execution_time` raises, if there is such a limit.
pub fn timeout_flag() -> Option<&'static AtomicBool> {
    // SAFETY: it is an atomic byte in the globals of this thread, which waits for all work that reads it.
    unsafe { talario_timeout_flag().as_ref() }
}

/// PHP kills a process that is still running a while after its time limit. Native work stops by itself, so that is
/// turned off meanwhile. It is better to wait for a step that cannot stop, such as a BLAS call.
#[inline]
pub(super) fn without_hard_timeout<T>(work: impl FnOnce() -> T) -> T {
    let before = talario_swap_hard_timeout(0);
    if before != 0 {
        HARD_TIMEOUT.set(before);
    }
    let result = work();
    talario_swap_hard_timeout(before);
    result
}

/// Turns the hard timeout back on, for PHP code that native code calls.
pub(super) fn with_hard_timeout<T>(work: impl FnOnce() -> T) -> T {
    let before = talario_swap_hard_timeout(HARD_TIMEOUT.get());
    let result = work();
    talario_swap_hard_timeout(before);
    result
}

/// Within `work`, suspending or starting a fiber throws `FiberError`.
pub fn without_fiber_switches<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: they count up and down, in pairs.
    unsafe { zend_fiber_switch_block() };
    let result = work();
    // SAFETY: as above.
    unsafe { zend_fiber_switch_unblock() };
    result
}

/// glibc keeps freed blocks of up to 32 MiB, so a worker would stay as large as its largest request.
pub fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
