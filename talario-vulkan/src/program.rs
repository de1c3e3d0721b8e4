//! A compiled plan: dispatches, and the table of parameters that they read.
//!
//! The commands hold no tensor's address and no scalar. Each run patches those into a copy of the table, so a
//! frame that has recorded the commands once is simply submitted again.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ash::vk;
use talario_core::Result;
use talario_core::backend::{Bindings, Executable, Timing};
use talario_core::plan::Plan;

use crate::Limits;
use crate::backend::Session;
use crate::faults::Header;
use crate::frames::{Recorder, TABLE_BYTES};
use crate::gpu::Gpu;
use crate::kernels::{self, Binding, Launch};
use crate::pipelines::Push;
use crate::timestamps::Timestamps;

/// Matrix units do about this much more work in the same time. If their submissions were no larger, those in flight would
/// end before the host had recorded the next step.
const MATRIX_UNITS_SPEEDUP: u64 = 4;

/// About what the parameters of a dispatch take.
const USUAL_PARAMS_BYTES: usize = 640;

pub(crate) struct Program {
    gpu: &'static Gpu,
    session: Rc<RefCell<Session>>,
    batches: Vec<Batch>,
}

/// The dispatches of one submission.
struct Batch {
    name: u64,
    dispatches: Vec<Dispatch>,
    table: Vec<u8>,
    /// Where in the table each run's own values go.
    patches: Vec<(usize, Binding)>,
    work: u64,
}

struct Dispatch {
    pipeline: vk::Pipeline,
    params_at: usize,
    program_at: usize,
    steps: Range<usize>,
    groups: Range<usize>,
    barrier: bool,
}

impl Program {
    pub fn new(plan: &Plan, gpu: &'static Gpu, limits: Limits, session: Rc<RefCell<Session>>) -> Result<Self> {
        let mut batches: Vec<Batch> = Vec::new();
        let mut first = 0;
        while let Some(step) = plan.steps.get(first) {
            let session = &mut *session.borrow_mut();
            let Launch { shader, constants, program, params, program_at, bindings, groups, work, steps } =
                kernels::launch(&plan.steps[first..], limits, &mut session.faults);
            first += steps;
            let work = if shader.uses_matrix_units() { work / MATRIX_UNITS_SPEEDUP } else { work };
            let pipeline = gpu.pipelines.get(&gpu.api, shader, constants, program)?;
            for (groups, work) in slices(groups, work, limits) {
                let is_full = |batch: &Batch| {
                    batch.work.saturating_add(work) > limits.submission_work.min(limits.kernel_work)
                        || batch.table.len() + params.len() > TABLE_BYTES
                };
                if batches.last().is_none_or(is_full) {
                    session.batches += 1;
                    batches.push(Batch::new(session.batches, 1 + plan.steps.len() - first));
                }
                let batch = batches.last_mut().expect("there is a batch");
                let params_at = batch.table.len();
                batch.dispatches.push(Dispatch {
                    pipeline,
                    params_at,
                    program_at: params_at + program_at,
                    steps: first - steps..first,
                    barrier: step.barrier && groups.start == 0 && !batch.dispatches.is_empty(),
                    groups,
                });
                batch.patches.extend(bindings.iter().map(|&(at, binding)| (params_at + at, binding)));
                batch.table.extend_from_slice(&params);
                batch.table.resize(batch.table.len().next_multiple_of(16), 0);
                batch.work = batch.work.saturating_add(work);
            }
        }
        Ok(Self { gpu, session, batches })
    }
}

/// A kernel's workgroups in even runs that a dispatch and a watchdog allow, each with its share of the work.
fn slices(groups: usize, work: u64, limits: Limits) -> impl Iterator<Item = (Range<usize>, u64)> {
    let count = groups.div_ceil(limits.workgroups).max(work.div_ceil(limits.kernel_work).min(groups as u64) as usize);
    (0..count).map(move |slice| (groups * slice / count..groups * (slice + 1) / count, work / count as u64))
}

impl Batch {
    /// An empty one, with room for this many usual dispatches.
    fn new(name: u64, dispatches: usize) -> Self {
        let dispatches = dispatches.min(TABLE_BYTES / USUAL_PARAMS_BYTES);
        let mut table = Vec::with_capacity(dispatches * USUAL_PARAMS_BYTES);
        table.resize(size_of::<Header>(), 0);
        let patches = Vec::with_capacity(4 * dispatches);
        Self { name, dispatches: Vec::with_capacity(dispatches), table, patches, work: 0 }
    }

    fn fill_table(&self, table: &mut [u8], header: Header, bindings: &Bindings<'_>) {
        table[..self.table.len()].copy_from_slice(&self.table);
        table[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        for (at, binding) in &self.patches {
            table[*at..*at + size_of::<u64>()].copy_from_slice(&binding.value(bindings).to_le_bytes());
        }
    }

    /// # Safety
    /// The table that the frame is submitted with holds only addresses of live memory.
    unsafe fn record(&self, recorder: &Recorder<'_>, layout: vk::PipelineLayout, clock: Option<&Timestamps>) {
        let Recorder { api, commands, frame } = *recorder;
        // SAFETY: the table fits both of the frame's buffers, and each shader stays within the views that it is given.
        unsafe {
            recorder.copy((frame.staging.handle, 0), (frame.table.handle, 0), self.table.len());
            recorder.barrier();
            for (at, &Dispatch { pipeline, params_at, program_at, ref groups, barrier, .. }) in
                self.dispatches.iter().enumerate()
            {
                if barrier || clock.is_some() {
                    recorder.compute_barrier();
                }
                clock.inspect(|clock| clock.mark(recorder, at));
                let [params, header, program] = [params_at, 0, program_at].map(|at| frame.table.address + at as u64);
                let push: Push = [params, header, program, groups.start as u64];
                api.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                api.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, bytemuck::bytes_of(&push));
                api.cmd_dispatch(commands, groups.len() as u32, 1, 1);
            }
            clock.inspect(|clock| clock.mark(recorder, self.dispatches.len()));
        }
    }
}

impl Executable for Program {
    fn scratch_bytes(&self) -> usize {
        0
    }

    unsafe fn run(&self, bindings: Bindings<'_>) -> Result<()> {
        let Session { frames, faults, .. } = &mut *self.session.borrow_mut();
        for batch in &self.batches {
            let fill = |table: &mut [u8]| batch.fill_table(table, faults.header(), &bindings);
            // SAFETY: the caller vouches for the bindings, a buffer is freed only after a wait, and no other
            // batch has this name.
            unsafe {
                frames.submit(Some(batch.name), fill, |recorder| {
                    batch.record(recorder, self.gpu.pipelines.layout, None)
                })?
            };
        }
        Ok(())
    }

    unsafe fn run_timed(&self, bindings: Bindings<'_>) -> Result<Vec<Timing>> {
        let (Session { frames, faults, .. }, mut timings) = (&mut *self.session.borrow_mut(), Vec::new());
        frames.finish_all()?;
        for batch in &self.batches {
            let clock = Timestamps::new(self.gpu, batch.dispatches.len() + 1)?;
            let fill = |table: &mut [u8]| batch.fill_table(table, faults.header(), &bindings);
            // SAFETY: the caller vouches for the bindings, and the commands finish before the clock goes.
            let frame = unsafe {
                frames.submit(None, fill, |recorder| batch.record(recorder, self.gpu.pipelines.layout, Some(&clock)))?
            };
            let start = Instant::now();
            frames.finish(frame)?;
            let time = |(dispatch, marks): (&Dispatch, &[Duration])| Timing {
                steps: dispatch.steps.clone(),
                start: start + marks[0],
                duration: marks[1].saturating_sub(marks[0]),
            };
            timings.extend(batch.dispatches.iter().zip(clock.read()?.windows(2)).map(time));
        }
        // The slices of a kernel count as one run.
        timings.dedup_by(|next: &mut Timing, earlier| {
            let is_slice = next.steps == earlier.steps;
            earlier.duration += if is_slice { next.duration } else { Duration::ZERO };
            is_slice
        });
        Ok(timings)
    }
}
