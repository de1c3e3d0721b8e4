//! Submission. A frame is a command buffer with its fence and memory; several are in flight at once, so the host
//! records the next step while the GPU runs this one.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use ash::vk;
use talario_core::Result;

use crate::Checked;
use crate::buffer::{Buffer, Place};
use crate::gpu::Gpu;

const FRAMES: usize = 8;

/// The most frames that hold the same commands. More would only let the host run further ahead.
const COPIES: usize = 3;

/// The most bytes that one frame uploads or downloads.
pub(crate) const STAGING_BYTES: usize = 1 << 20;

/// The most bytes of parameters in one frame.
pub(crate) const TABLE_BYTES: usize = 128 << 10;

/// Waking from a sleep on a fence takes up to 300 µs in a virtual machine, which matters to waits shorter than this.
const SPIN: Duration = Duration::from_millis(10);

pub(crate) struct Frame {
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    pub staging: Buffer,
    /// Where shaders read their parameters.
    pub table: Buffer,
    /// The id of the recorded commands, if they can be submitted again.
    holds: Option<u64>,
    in_flight: bool,
    submitted_at: u64,
}

pub(crate) struct Frames {
    gpu: &'static Gpu,
    pool: vk::CommandPool,
    frames: Vec<Frame>,
    submissions: u64,
    /// Whether waiting starts by spinning. A software driver needs the core for itself.
    spin: bool,
}

/// Records commands into a frame.
pub(crate) struct Recorder<'a> {
    pub api: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    pub frame: &'a Frame,
}

impl Recorder<'_> {
    /// Makes what follows wait for all that came before, in this submission and in earlier ones.
    pub fn barrier(&self) {
        let stages = vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER;
        self.dependency(stages, stages, vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
    }

    /// A barrier between dispatches only.
    pub fn compute_barrier(&self) {
        let stage = vk::PipelineStageFlags::COMPUTE_SHADER;
        self.dependency(stage, stage, vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE);
    }

    fn dependency(&self, before: vk::PipelineStageFlags, after: vk::PipelineStageFlags, access: vk::AccessFlags) {
        let memory =
            vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(access);
        // SAFETY: the command buffer is recording.
        unsafe {
            self.api.cmd_pipeline_barrier(
                self.commands,
                before,
                after,
                vk::DependencyFlags::empty(),
                &[memory],
                &[],
                &[],
            )
        };
    }

    /// # Safety
    /// Both ranges are within buffers that outlive the submission.
    pub unsafe fn copy(&self, from: (vk::Buffer, usize), to: (vk::Buffer, usize), bytes: usize) {
        let region = vk::BufferCopy { src_offset: from.1 as u64, dst_offset: to.1 as u64, size: bytes as u64 };
        // SAFETY: the command buffer is recording, and the caller vouches for the ranges.
        unsafe { self.api.cmd_copy_buffer(self.commands, from.0, to.0, &[region]) };
    }
}

impl Frames {
    pub fn new(gpu: &'static Gpu, spin: bool) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .queue_family_index(gpu.abilities.queue_family)
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        // SAFETY: the queue family is the device's.
        let pool = unsafe { gpu.api.create_command_pool(&info, None) }.checked("vkCreateCommandPool")?;
        let mut frames = Self { gpu, pool, frames: Vec::new(), submissions: 0, spin };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(FRAMES as u32);
        // SAFETY: the pool is this thread's.
        for commands in unsafe { gpu.api.allocate_command_buffers(&info) }.checked("vkAllocateCommandBuffers")? {
            let (staging, table) = (
                Buffer::new(gpu, STAGING_BYTES, Place::Host)?,
                Buffer::new(gpu, TABLE_BYTES, Place::Device(u32::MAX))?,
            );
            // SAFETY: a fence needs nothing but the device.
            let fence =
                unsafe { gpu.api.create_fence(&vk::FenceCreateInfo::default(), None) }.checked("vkCreateFence")?;
            frames.frames.push(Frame {
                commands,
                fence,
                staging,
                table,
                holds: None,
                in_flight: false,
                submitted_at: 0,
            });
        }
        Ok(frames)
    }

    /// Fills a frame's staging memory, records its commands unless it holds those of this name already, and
    /// submits it. Returns the frame's index.
    ///
    /// # Safety
    /// The commands use only memory that stays live until they finish, and one name always records the same ones.
    pub unsafe fn submit(
        &mut self,
        name: Option<u64>,
        fill: impl FnOnce(&mut [u8]),
        record: impl FnOnce(&Recorder<'_>),
    ) -> Result<usize> {
        self.gpu.expect_alive()?;
        let index = self.choose(name);
        let (gpu, frame) = (self.gpu, self.finish(index)?);
        fill(frame.staging.bytes());
        // SAFETY: the frame is not in flight, and the caller vouches for the commands.
        unsafe {
            if name.is_none() || frame.holds != name {
                frame.holds = None;
                gpu.api
                    .begin_command_buffer(frame.commands, &vk::CommandBufferBeginInfo::default())
                    .checked("vkBeginCommandBuffer")?;
                let recorder = Recorder { api: &gpu.api, commands: frame.commands, frame };
                record(&recorder);
                let work = vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER;
                recorder.dependency(work, vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ);
                gpu.api.end_command_buffer(frame.commands).checked("vkEndCommandBuffer")?;
                frame.holds = name;
            }
            gpu.api.reset_fences(&[frame.fence]).checked("vkResetFences")?;
            gpu.submit(frame.commands, frame.fence)?;
        }
        frame.in_flight = true;
        self.submissions += 1;
        self.frames[index].submitted_at = self.submissions;
        Ok(index)
    }

    /// A frame that holds these commands if one is free, or else the frame that is least worth keeping.
    fn choose(&self, name: Option<u64>) -> usize {
        let oldest = |wanted: &dyn Fn(&Frame) -> bool| {
            (0..FRAMES)
                .filter(|&index| wanted(&self.frames[index]))
                .min_by_key(|&index| self.frames[index].submitted_at)
        };
        let copies = self.frames.iter().filter(|frame| frame.holds == name).count();
        let same =
            oldest(&|frame| frame.holds == name).filter(|&index| copies >= COPIES || self.is_done(&self.frames[index]));
        same.or_else(|| oldest(&|_| true)).expect("there are frames")
    }

    fn is_done(&self, frame: &Frame) -> bool {
        // SAFETY: the fence is this thread's.
        let status = || self.gpu.watched(unsafe { self.gpu.api.get_fence_status(frame.fence) }, "vkGetFenceStatus");
        // An error is reported by the wait that follows.
        !frame.in_flight || status().unwrap_or(true)
    }

    /// Waits for one frame.
    pub fn finish(&mut self, index: usize) -> Result<&mut Frame> {
        let frame = &self.frames[index];
        if frame.in_flight {
            let start = Instant::now();
            while self.spin && !self.is_done(frame) && start.elapsed() < SPIN {
                std::hint::spin_loop();
            }
            // SAFETY: the fence was submitted.
            let status = unsafe { self.gpu.api.wait_for_fences(&[frame.fence], true, u64::MAX) };
            self.gpu.watched(status, "vkWaitForFences").and_then(|()| self.gpu.expect_alive())?;
        }
        self.frames[index].in_flight = false;
        Ok(&mut self.frames[index])
    }

    pub fn finish_all(&mut self) -> Result<()> {
        self.gpu.expect_alive()?;
        (0..self.frames.len()).try_for_each(|index| self.finish(index).map(drop))
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        if self.finish_all().is_ok() {
            // SAFETY: nothing is in flight, and destroying the pool frees its command buffers.
            unsafe {
                self.frames.iter().for_each(|frame| self.gpu.api.destroy_fence(frame.fence, None));
                self.gpu.api.destroy_command_pool(self.pool, None);
            }
        }
    }
}
