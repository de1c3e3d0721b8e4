//! A logical device: the part of the backend that all threads share. It is never destroyed, even once it is lost.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use talario_core::{Result, ensure, error};

use crate::Checked;
use crate::adapter::{Abilities, Adapter, FMA_FEATURES, NewerFeatures, SHADER_FMA};
use crate::disk_cache::DiskCache;
use crate::instance::{Instance, expect_no_validation_error};
use crate::matrices::{MatrixFeatures, MatrixUnits};
use crate::pipelines::Pipelines;

/// Memory is taken from the driver in blocks that start at the first size and double up to the second.
const DEVICE_BLOCKS: [u64; 2] = [32 << 20, 256 << 20];
const HOST_BLOCK: u64 = 16 << 20;

pub(crate) struct Gpu {
    pub instance: &'static Instance,
    pub api: ash::Device,
    pub abilities: Abilities,
    pub pipelines: Pipelines,
    /// What the probe found, once it has run.
    pub exact: OnceLock<bool>,
    is_lost: AtomicBool,
    queue: Mutex<vk::Queue>,
    allocator: Mutex<Allocator>,
}

impl Gpu {
    pub fn open(instance: &'static Instance, adapter: &Adapter, abilities: Abilities) -> Result<Self> {
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(abilities.queue_family).queue_priorities(&[1.0])];
        let fused_fma = abilities.float_controls.fused_fma;
        let wanted = [
            (abilities.portability_subset, ash::khr::portability_subset::NAME),
            (fused_fma, SHADER_FMA),
            (abilities.integer_dot, ash::khr::shader_integer_dot_product::NAME),
        ];
        let extensions = wanted.iter().filter(|(offered, _)| *offered).map(|&(_, name)| name);
        let extensions: Vec<_> = extensions
            .chain(abilities.matrices.into_iter().flat_map(MatrixUnits::extensions))
            .map(|name| name.as_ptr())
            .collect();
        let features = vk::PhysicalDeviceFeatures::default().shader_int64(true);
        let mut features11 = vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(true);
        let mut features12 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .storage_buffer8_bit_access(true)
            .vulkan_memory_model(abilities.matrices.is_some())
            // With that model on, an atomic in any shader needs this.
            .vulkan_memory_model_device_scope(abilities.matrices.is_some())
            // glslang declares this for bfloat16 too.
            .shader_float16(abilities.matrices.is_some());
        let MatrixFeatures { mut matrices, mut subgroups, mut bfloat16 } =
            MatrixFeatures::wanted(abilities.matrices.is_some_and(|units| units.requires_size));
        let mut fma = NewerFeatures::new(FMA_FEATURES, [false, true, false]);
        let mut dot = vk::PhysicalDeviceShaderIntegerDotProductFeatures::default().shader_integer_dot_product(true);
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features)
            .push_next(&mut features11)
            .push_next(&mut features12);
        if fused_fma {
            info = info.push_next(&mut fma);
        }
        if abilities.integer_dot {
            info = info.push_next(&mut dot);
        }
        if let Some(units) = abilities.matrices {
            info = info.push_next(&mut matrices).push_next(&mut subgroups);
            if units.bfloat16 {
                info = info.push_next(&mut bfloat16);
            }
        }
        // SAFETY: the adapter was found to have these features, and the structures point to locals.
        let api = unsafe { instance.api.create_device(adapter.handle, &info, None) }.checked("vkCreateDevice")?;
        // SAFETY: the device was made with this queue.
        let queue = unsafe { api.get_device_queue(abilities.queue_family, 0) };

        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.api.clone(),
            device: api.clone(),
            physical_device: adapter.handle,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(DEVICE_BLOCKS[0], HOST_BLOCK)
                .with_max_device_memblock_size(DEVICE_BLOCKS[1]),
        })
        .map_err(|cause| error!(Device, "cannot manage the memory of {}: {cause}", adapter.id()))?;
        let pipelines = Pipelines::new(&api, &abilities, !adapter.is_gpu(), DiskCache::open(adapter.driver()))?;
        Ok(Self {
            instance,
            api,
            abilities,
            pipelines,
            exact: OnceLock::new(),
            is_lost: AtomicBool::new(false),
            queue: Mutex::new(queue),
            allocator: Mutex::new(allocator),
        })
    }

    /// Once it is lost, a driver may claim that work has finished which never ran.
    pub fn expect_alive(&self) -> Result<()> {
        self.instance.expect_same_process()?;
        ensure!(!self.is_lost.load(Relaxed), Device, "this tensor's GPU was lost; make or load the tensor again");
        Ok(())
    }

    /// Like [`Checked::checked`], for the calls that can find the device lost.
    pub fn watched<T>(&self, status: ash::prelude::VkResult<T>, call: &str) -> Result<T> {
        if matches!(status, Err(vk::Result::ERROR_DEVICE_LOST)) {
            self.is_lost.store(true, Relaxed);
        }
        status.checked(call)
    }

    pub fn allocator(&self) -> MutexGuard<'_, Allocator> {
        self.allocator.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// # Safety
    /// The commands are recorded, not in flight, and use only live memory. The fence is unsignalled and unused.
    pub unsafe fn submit(&self, commands: vk::CommandBuffer, fence: vk::Fence) -> Result<()> {
        expect_no_validation_error()?;
        let (queue, commands) = (self.queue.lock().unwrap_or_else(PoisonError::into_inner), [commands]);
        // SAFETY: the lock gives this thread the queue, and the caller vouches for the rest.
        let status =
            unsafe { self.api.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], fence) };
        self.watched(status, "vkQueueSubmit")
    }
}
