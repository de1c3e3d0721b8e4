//! Work that is recorded once and run many times, as with a CUDA graph.

use std::rc::Rc;

use crate::plan::CompiledPlan;
use crate::stream::Stream;
use crate::{Device, Result, ensure};

/// The kernels that [`Graph::capture`] saw, bound to the same arrays. To give it other inputs, write to those arrays.
///
/// Scalars and seeds stay as they were, and so does the packed copy of a weight.
pub struct Graph {
    device: Device,
    segments: Vec<Captured>,
}

/// What a device has run since a capture began.
#[derive(Default)]
pub(crate) struct Capture {
    pub segments: Vec<Captured>,
    /// Whether running them again would be wrong or wasteful.
    pub is_spoiled: bool,
}

/// A segment that has run, with its plan. It keeps its storage alive.
pub(crate) struct Captured {
    plan: Rc<CompiledPlan>,
    stream: Stream,
    written: Vec<usize>,
}

impl Captured {
    pub fn new(plan: Rc<CompiledPlan>, stream: Stream) -> Self {
        let written = stream.written_slots().filter(|&slot| stream.segment.slots[slot].live).collect();
        Self { plan, stream, written }
    }
}

impl Graph {
    /// Runs `work`, and keeps what it records on a device. There is no graph if it read a value, which may have steered
    /// it, or if it packed a weight, which is done only once.
    pub fn capture<T>(device: &Device, work: impl FnOnce() -> T) -> Result<(T, Option<Self>)> {
        /// Ends the capture even if `work` panics.
        struct End<'a>(&'a Device);
        impl Drop for End<'_> {
            fn drop(&mut self) {
                self.0.capture().take();
            }
        }

        ensure!(device.capture().is_none(), Argument, "a capture cannot start within another");
        device.flush()?;
        *device.capture() = Some(Capture::default());
        let (_end, result) = (End(device), work());
        device.flush()?;
        let capture = device.capture().take().filter(|capture| !capture.is_spoiled);
        Ok((result, capture.map(|capture| Self { device: device.clone(), segments: capture.segments })))
    }

    /// Starts the kernels again, after all that has been recorded.
    pub fn replay(&self) -> Result<()> {
        self.device.spoil_capture();
        self.device.flush()?;
        for Captured { plan, stream, written } in &self.segments {
            stream.pinned.iter().try_for_each(|pinned| pinned.storage.expect_unpoisoned())?;
            for storage in written.iter().map(|&slot| &stream.pinned[slot].storage) {
                storage.prepare_for_write()?;
                storage.note_write();
            }
            self.device.run(plan, stream, self.device.bind(plan, stream)?)?;
        }
        self.device.report_fault()
    }
}
