//! The GPU's own clock, for the profiler.
#![allow(unsafe_code)]

use std::time::Duration;

use ash::vk;
use talario_core::{Result, ensure};

use crate::Checked;
use crate::frames::Recorder;
use crate::gpu::Gpu;

pub(crate) struct Timestamps {
    gpu: &'static Gpu,
    pool: vk::QueryPool,
    count: u32,
}

impl Timestamps {
    pub fn new(gpu: &'static Gpu, count: usize) -> Result<Self> {
        ensure!(gpu.abilities.timestamp_bits > 0, Device, "the GPU has no clock to profile with");
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count as u32);
        // SAFETY: a pool needs nothing but the device.
        let pool = unsafe { gpu.api.create_query_pool(&info, None) }.checked("vkCreateQueryPool")?;
        Ok(Self { gpu, pool, count: count as u32 })
    }

    /// Notes when all earlier commands have finished. Each index is marked once, in order.
    pub fn mark(&self, recorder: &Recorder<'_>, index: usize) {
        assert!(index < self.count as usize);
        // SAFETY: the command buffer is recording, and the query has been reset.
        unsafe {
            if index == 0 {
                recorder.api.cmd_reset_query_pool(recorder.commands, self.pool, 0, self.count);
            }
            recorder.api.cmd_write_timestamp(
                recorder.commands,
                vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                self.pool,
                index as u32,
            );
        }
    }

    /// The time from the first mark to each, once the commands have finished.
    pub fn read(&self) -> Result<Vec<Duration>> {
        let mut ticks = vec![0u64; self.count as usize];
        // SAFETY: there is room for each query.
        unsafe { self.gpu.api.get_query_pool_results(self.pool, 0, &mut ticks, vk::QueryResultFlags::TYPE_64) }
            .checked("vkGetQueryPoolResults")?;
        let (mask, period) =
            (u64::MAX >> (64 - self.gpu.abilities.timestamp_bits), f64::from(self.gpu.abilities.tick_nanoseconds));
        Ok(ticks
            .iter()
            .map(|tick| Duration::from_nanos(((tick.wrapping_sub(ticks[0]) & mask) as f64 * period) as u64))
            .collect())
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        // SAFETY: whoever submits the marks waits for them, unless the device is lost.
        unsafe { self.gpu.api.destroy_query_pool(self.pool, None) };
    }
}
