//! Telling whether a file is still the one that was read, without reading it.

use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// One version of one file. It uses the change time (ctime), since a program can set the modification time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    device: u64,
    inode: u64,
    bytes: u64,
    changed: Duration,
}

impl Identity {
    /// The identity of the file at a path, or `None` if there is no file.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(&metadata))
    }

    /// The identity of the file that has this metadata.
    pub fn of(file: &Metadata) -> Self {
        let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        Self { device: file.dev(), inode: file.ino(), bytes: file.len(), changed }
    }

    /// The file's size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether the last change is old enough for the next one to get another ctime. File system clocks are coarse.
    pub fn is_settled(&self) -> bool {
        let tick = Duration::from_millis(if self.changed.subsec_nanos() == 0 { 2000 } else { 20 });
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(self.changed) > tick)
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{:x}-{:x}-{:x}", self.device, self.inode, self.bytes, self.changed.as_nanos())
    }
}
