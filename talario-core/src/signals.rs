//! Starting threads inside a host process.
#![allow(unsafe_code)]

/// Threads inherit the signal mask, and a host such as PHP needs its timer's signal on its own thread.
pub fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    // SAFETY: a zeroed `sigset_t` is valid, and both pointers are to locals.
    unsafe {
        let (mut all, mut earlier) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, &raw mut earlier);
        let spawned = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const earlier, std::ptr::null_mut());
        spawned
    }
    #[cfg(not(unix))]
    spawn()
}
