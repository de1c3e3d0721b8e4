//! Cores, signals, forks and pages of the host process.
#![allow(unsafe_code)]

use std::sync::Once;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// 0 until it is known.
static CORES: AtomicUsize = AtomicUsize::new(0);

/// The cores that this process works on. By default it respects the affinity mask and the cgroup's quota.
pub fn cores() -> usize {
    if CORES.load(Relaxed) == 0 {
        let available = std::thread::available_parallelism().map_or(1, usize::from);
        _ = CORES.compare_exchange(0, available, Relaxed, Relaxed);
    }
    CORES.load(Relaxed).max(1)
}

/// Sets the cores that this process has to itself, when it shares a host. 0 goes back to the default.
pub fn set_cores(count: usize) {
    CORES.store(count, Relaxed);
}

/// A number that is different in a forked child. Unlike the process id, it takes no system call to read.
pub fn generation() -> u32 {
    static GENERATION: AtomicU32 = AtomicU32::new(0);
    static WATCHING: Once = Once::new();
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
    }
    #[cfg(unix)]
    // SAFETY: the handler only adds to an atomic, which is safe in a child of many threads.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    GENERATION.load(Relaxed)
}

/// The size of a transparent huge page, in bytes.
pub const HUGE_PAGE: usize = 2 << 20;

/// Asks Linux for huge pages in the whole ones of a buffer that starts on one, as NumPy does. They save page faults and
/// misses of the TLB.
///
/// # Safety
/// The buffer is the caller's own.
pub unsafe fn advise_huge_pages(start: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: this advice changes no contents, and a refusal costs only speed.
    unsafe {
        libc::madvise(start.cast(), bytes / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE)
    };
    let _ = (start, bytes);
}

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
