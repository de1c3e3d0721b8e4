//! The exchanges that a process waits for at once. Their memory is used again, so a warm one allocates nothing.

use std::cell::{RefCell, RefMut};
use std::fmt::Arguments;
use std::io::Write;

use talario_core::{Result, ensure};

use crate::network::Network;
use crate::transfer::{Exchange, Transfer};

/// The channel of these exchanges. Buckets of gradients have the later ones.
pub(crate) const CHANNEL: usize = 0;

/// Room for an op, a dtype and any shape.
const DESCRIPTION_BYTES: usize = 192;

pub(crate) struct Peers {
    pub network: Network,
    transfer: RefCell<Transfer>,
    lens: RefCell<Vec<usize>>,
}

/// The result of an exchange, until the next.
pub(crate) struct Received<'a>(RefMut<'a, Transfer>);

impl Received<'_> {
    pub fn bytes(&self) -> &[u8] {
        self.0.result.get()
    }
}

impl Peers {
    pub fn new(network: Network) -> Self {
        Self { network, transfer: RefCell::default(), lens: RefCell::default() }
    }

    /// Exchanges the `len` bytes that `fill` writes. If that fails, so does every process.
    pub fn exchange(
        &self,
        exchange: Exchange<'_>,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Received<'_>> {
        let mut transfer = self.transfer.borrow_mut();
        transfer.own.resize(len).and_then(fill).inspect_err(|error| self.network.fail(&error.to_string()))?;
        self.network.start(CHANNEL, std::mem::take(&mut *transfer), exchange)?;
        *transfer = self.network.finish(CHANNEL)?;
        Ok(Received(transfer))
    }

    /// Each process's bytes in turn, which are equally many.
    pub fn gather_equal(&self, len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Received<'_>> {
        let lens = &mut *self.lens.borrow_mut();
        lens.clear();
        lens.resize(self.network.size, len);
        self.exchange(Exchange::Gather(lens), len, fill)
    }

    /// Each process's bytes in turn. `read` is given them, and how many each has brought.
    pub fn gather<T>(
        &self,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
        read: impl FnOnce(&[u8], &[usize]) -> Result<T>,
    ) -> Result<T> {
        let sizes = self.gather_equal(size_of::<u64>(), copying(&(len as u64).to_le_bytes()))?;
        let lens = &mut *self.lens.borrow_mut();
        lens.clear();
        lens.extend(sizes.bytes().as_chunks().0.iter().map(|&size| u64::from_le_bytes(size) as usize));
        drop(sizes);
        read(self.exchange(Exchange::Gather(lens), len, fill)?.bytes(), lens)
    }

    /// Checks that all are about to do the same, or else MPI would hang or mix up their messages. If they are not, all
    /// get the error, and are still in step.
    pub fn announce(&self, description: Arguments<'_>) -> Result<()> {
        let received = self.gather_equal(DESCRIPTION_BYTES, |mut own| {
            own.fill(0);
            _ = own.write_fmt(description);
            Ok(())
        })?;
        let all = received.bytes().as_chunks::<DESCRIPTION_BYTES>().0;
        let text = |rank: usize| String::from_utf8_lossy(&all[rank]).trim_end_matches('\0').to_owned();
        let other = all.iter().position(|each| *each != all[0]).unwrap_or(0);
        ensure!(other == 0, Argument, "process 0 is at {}, but process {other} is at {}", text(0), text(other));
        Ok(())
    }
}

/// Fills an exchange with these bytes.
pub(crate) fn copying(bytes: &[u8]) -> impl FnOnce(&mut [u8]) -> Result<()> {
    |own| {
        own.copy_from_slice(bytes);
        Ok(())
    }
}
