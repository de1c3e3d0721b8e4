//! The libraries that read a workbook know nothing of the limits. They are stopped by failing their next read.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};

use talario_core::limits::Limits;
use talario_core::{Error, Result};

pub(super) struct Watch {
    pub limits: Limits,
    fault: RefCell<Option<Error>>,
}

pub(super) struct Watched<'a, R> {
    bytes: R,
    watch: &'a Watch,
}

impl Watch {
    pub fn new(limits: Limits) -> Self {
        Self { limits, fault: RefCell::new(None) }
    }

    pub fn over<R>(&self, bytes: R) -> Watched<'_, R> {
        Watched { bytes, watch: self }
    }

    /// The limit that failed a read, whatever a library has made of that failure.
    pub fn outcome(&self) -> Result<()> {
        self.fault.take().map_or(Ok(()), Err)
    }
}

impl<R> Watched<'_, R> {
    pub fn into_inner(self) -> R {
        self.bytes
    }
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Err(fault) = self.watch.limits.check(0) {
            self.watch.fault.replace(Some(fault));
            return Err(io::Error::other("a limit was reached"));
        }
        self.bytes.read(buffer)
    }
}

impl<R: Seek> Seek for Watched<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}
