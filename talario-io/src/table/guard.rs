//! What keeps a file from ending the process, in the formats that other libraries decode.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use talario_core::{Result, bail, ensure};

use crate::source::expansion_limit;

/// How far a file has expanded, on all threads together. The limit is that of a gzipped file.
pub(super) struct Expansion {
    bytes: AtomicU64,
    limit: u64,
}

impl Expansion {
    pub fn of(file_bytes: u64) -> Self {
        Self { bytes: AtomicU64::new(0), limit: expansion_limit(file_bytes) }
    }

    /// Fails if this many more bytes would pass the limit.
    pub fn check(&self, bytes: u64) -> Result<()> {
        let limit = self.limit;
        ensure!(
            self.bytes.load(Relaxed).saturating_add(bytes) <= limit,
            File,
            "it expands past the limit of {limit} bytes"
        );
        Ok(())
    }

    pub fn add(&self, bytes: u64) -> Result<()> {
        self.check(bytes)?;
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }
}

/// A decoder may panic on a damaged file. That becomes an error, and is not printed. Other panics are, as before.
pub(super) fn contain_panics<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_DECODING.get() {
                report(info);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        bail!(File, "it is damaged: {}", cause.unwrap_or("it cannot be decoded"))
    })
}
