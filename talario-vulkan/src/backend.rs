//! One thread's use of a GPU: its buffers, its transfers, and the entry points that the planner calls.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use talario_core::backend::{self, Backend, DeviceInfo, Executable, Fault};
use talario_core::plan::Plan;
use talario_core::{Device, Result, ensure};

use crate::buffer::{Buffer, Place};
use crate::faults::Faults;
use crate::frames::{Frames, STAGING_BYTES};
use crate::gpu::Gpu;
use crate::instance::expect_no_validation_error;
use crate::matrices::MatrixUnits;
use crate::program::Program;
use crate::{Adapter, Limits};

/// The state that the backend shares with its programs. `frames` comes first, since dropping it waits for the GPU.
pub(crate) struct Session {
    pub frames: Frames,
    pub faults: Faults,
    /// By address.
    buffers: HashMap<u64, Buffer>,
    /// Counts the batches of dispatches compiled, to name them.
    pub batches: u64,
}

/// A GPU, as a backend for one thread's work.
pub struct Vulkan {
    info: DeviceInfo,
    gpu: &'static Gpu,
    limits: Limits,
    session: Rc<RefCell<Session>>,
}

impl Vulkan {
    /// Opens a device. The first time, it is probed for whether its arithmetic is exact.
    pub fn open(adapter: &'static Adapter, limits: Limits) -> Result<Self> {
        let gpu = adapter.gpu()?;
        let mut frames = Frames::new(gpu, adapter.is_gpu())?;
        let faults = Faults::new(gpu, &mut frames)?;
        let session = Rc::new(RefCell::new(Session { frames, faults, buffers: HashMap::new(), batches: 0 }));
        let backend = |exact| {
            let mut info =
                DeviceInfo::new(adapter.id(), adapter.name(), exact, adapter.is_gpu(), adapter.heap_bytes() as usize);
            info.fast = limits.matrices.map(MatrixUnits::dtype);
            Self { info, gpu, limits, session: session.clone() }
        };
        let exact =
            gpu.exact.get().copied().map_or_else(|| crate::probe::is_exact(&Device::new(backend(false))), Ok)?;
        Ok(backend(*gpu.exact.get_or_init(|| exact)))
    }

    fn is_unified(&self) -> bool {
        self.limits.unified_types != 0
    }
}

impl Session {
    fn buffer(&mut self, buffer: &backend::Buffer) -> &mut Buffer {
        self.buffers.get_mut(&buffer.address).expect("a live buffer")
    }
}

impl Backend for Vulkan {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn expect_alive(&self) -> Result<()> {
        self.gpu.expect_alive()
    }

    fn preferences(&self) -> backend::Preferences {
        let enough_outputs = self.limits.enough_outputs;
        backend::Preferences {
            shortest_row: 2,
            longest_row: crate::kernels::longest_row(self.limits),
            panel_width: None,
            takes_16_bit_factors: true,
            few_rows: crate::kernels::FEW_ROWS,
            channels_in_lanes: false,
            enough_outputs,
            first_run: talario_core::kernel::FIRST_RUN,
            selects: false,
            enough_columns: usize::MAX,
            largest_buffer: self.limits.largest_buffer,
            segment_bytes: (self.info.memory / 8).max(1 << 30),
        }
    }

    fn allocate(&self, bytes: usize) -> Result<backend::Buffer> {
        self.gpu.expect_alive()?;
        let most = self.limits.largest_buffer;
        ensure!(bytes <= most, Memory, "{bytes} bytes are more than the {most} that this GPU can hold in one tensor");
        let buffer = Buffer::new(
            self.gpu,
            bytes,
            Place::Device(if self.is_unified() { self.limits.unified_types } else { u32::MAX }),
        )?;
        let address = buffer.address;
        self.session.borrow_mut().buffers.insert(address, buffer);
        Ok(backend::Buffer { address, bytes })
    }

    unsafe fn free(&self, buffer: backend::Buffer) {
        let session = &mut *self.session.borrow_mut();
        // If this fails the device is gone, and nothing uses the buffer either.
        _ = session.frames.finish_all();
        session.buffers.remove(&buffer.address);
    }

    unsafe fn upload(&self, buffer: &backend::Buffer, data: &[u8]) -> Result<()> {
        let session = &mut *self.session.borrow_mut();
        if self.is_unified() {
            // Work in flight may still use the buffer's previous contents.
            session.frames.finish_all()?;
            session.buffer(buffer).bytes()[..data.len()].copy_from_slice(data);
            return Ok(());
        }
        let target = session.buffer(buffer).handle;
        for (index, piece) in data.chunks(STAGING_BYTES).enumerate() {
            // SAFETY: the piece fits the staging memory and its place in the buffer, which `free` waits for.
            unsafe {
                session.frames.submit(
                    None,
                    |staging| staging[..piece.len()].copy_from_slice(piece),
                    |recorder| {
                        recorder.barrier();
                        recorder.copy((recorder.frame.staging.handle, 0), (target, index * STAGING_BYTES), piece.len());
                    },
                )?;
            }
        }
        Ok(())
    }

    unsafe fn download(&self, buffer: &backend::Buffer, offset: usize, data: &mut [u8]) -> Result<()> {
        let session = &mut *self.session.borrow_mut();
        if self.limits.unified_is_cached {
            session.frames.finish_all()?;
            data.copy_from_slice(&session.buffer(buffer).bytes()[offset..offset + data.len()]);
            return expect_no_validation_error();
        }
        let source = session.buffer(buffer).handle;
        for (index, piece) in data.chunks_mut(STAGING_BYTES).enumerate() {
            // SAFETY: the piece fits the staging memory, and the caller vouches for its place in the buffer.
            let frame = unsafe {
                session.frames.submit(
                    None,
                    |_| (),
                    |recorder| {
                        recorder.barrier();
                        recorder.copy(
                            (source, offset + index * STAGING_BYTES),
                            (recorder.frame.staging.handle, 0),
                            piece.len(),
                        );
                    },
                )?
            };
            piece.copy_from_slice(&session.frames.finish(frame)?.staging.bytes()[..piece.len()]);
        }
        expect_no_validation_error()
    }

    fn compile(&self, plan: &Plan) -> Result<Box<dyn Executable>> {
        self.gpu.expect_alive()?;
        Ok(Box::new(Program::new(plan, self.gpu, self.limits, self.session.clone())?))
    }

    fn wait(&self) -> Result<()> {
        self.session.borrow_mut().frames.finish_all()?;
        expect_no_validation_error()
    }

    fn take_fault(&self) -> Result<Option<Fault>> {
        // A forked child may not even have the mapping.
        self.gpu.expect_alive()?;
        let Session { frames, faults, .. } = &mut *self.session.borrow_mut();
        faults.take(frames)
    }
}
