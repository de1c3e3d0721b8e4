//! How shaders report a bad index, or a loop that the driver cut short. `common.glsl` has their side of it.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable};
use talario_core::backend::Fault;
use talario_core::kernel::IndexUse;
use talario_core::{Result, ensure};

use crate::buffer::{Buffer, Place};
use crate::frames::Frames;
use crate::gpu::Gpu;

#[repr(C)]
#[derive(Clone, Copy)]
struct Record {
    index: i64,
    extent: u32,
    source: u32,
    epoch: u32,
}

/// The start of every parameter table.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Header {
    flag: u64,
    record: u64,
    epoch: u32,
    two: u32,
    padding: [u32; 2],
}

/// The source that a shader reports for a loop that was cut short, in place of an index's.
const LOOP_ENDED_EARLY: u32 = u32::MAX;

pub(crate) struct Faults {
    /// In device memory, since every guarded invocation reads it.
    flag: Buffer,
    record: Buffer,
    epoch: u32,
    /// Shaders name an index's source by its position here.
    sources: Vec<&'static IndexUse>,
}

impl Faults {
    pub fn new(gpu: &'static Gpu, frames: &mut Frames) -> Result<Self> {
        let flag = Buffer::new(gpu, size_of::<u32>(), Place::Device(u32::MAX))?;
        let mut record = Buffer::new(gpu, size_of::<Record>(), Place::Host)?;
        record.bytes().fill(0);
        // SAFETY: the fill covers the flag, which is not dropped before the wait.
        unsafe {
            frames.submit(
                None,
                |_| (),
                |recorder| recorder.api.cmd_fill_buffer(recorder.commands, flag.handle, 0, 4, 0),
            )?
        };
        frames.finish_all()?;
        Ok(Self { flag, record, epoch: 1, sources: Vec::new() })
    }

    pub fn header(&self) -> Header {
        Header { flag: self.flag.address, record: self.record.address, epoch: self.epoch, two: 2, padding: [0; 2] }
    }

    pub fn number(&mut self, source: &'static IndexUse) -> u32 {
        self.sources.iter().position(|known| *known == source).unwrap_or_else(|| {
            self.sources.push(source);
            self.sources.len() - 1
        }) as u32
    }

    pub fn take(&mut self, frames: &mut Frames) -> Result<Option<Fault>> {
        let record = self.record.mapping().cast::<Record>();
        // SAFETY: the buffer holds a record, and any bits are one. A shader may be writing it, so this is only a hint.
        if unsafe { (&raw const (*record).epoch).read_volatile() } != self.epoch {
            return Ok(None);
        }
        frames.finish_all()?;
        // SAFETY: and now nothing is writing it.
        let Record { index, extent, source, .. } = unsafe { record.read_volatile() };
        self.epoch = self.epoch.wrapping_add(1);
        ensure!(
            source != LOOP_ENDED_EARLY,
            Device,
            "this software Vulkan driver ends long loops early, so it cannot compute a result of this size; use the CPU, or a newer Mesa"
        );
        Ok(Some(Fault { source: self.sources[source as usize], index, extent: extent as usize }))
    }
}
