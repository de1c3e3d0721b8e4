//! Buffers, each in a range of one of the allocator's blocks.
#![allow(unsafe_code)]

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};
use talario_core::backend::ALIGNMENT;
use talario_core::{Error, Result, error};

use crate::Checked;
use crate::gpu::Gpu;

#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// Device-local memory, of one of the memory types in this mask.
    Device(u32),
    /// Coherent memory that the host reads quickly.
    Host,
}

/// Whoever drops one has waited for the work that uses it.
pub(crate) struct Buffer {
    gpu: &'static Gpu,
    pub handle: vk::Buffer,
    pub address: u64,
    allocation: Allocation,
}

impl Buffer {
    pub fn new(gpu: &'static Gpu, bytes: usize, place: Place) -> Result<Self> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS
            | vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST;
        // SAFETY: the size is not zero, and the device has buffer addresses enabled.
        let handle = unsafe {
            gpu.api.create_buffer(&vk::BufferCreateInfo::default().size(bytes.max(1) as u64).usage(usage), None)
        };
        let mut buffer =
            Self { gpu, handle: handle.checked("vkCreateBuffer")?, address: 0, allocation: Allocation::default() };

        // SAFETY: the buffer was just made.
        let mut requirements = unsafe { gpu.api.get_buffer_memory_requirements(buffer.handle) };
        requirements.alignment = requirements.alignment.max(ALIGNMENT as u64);
        let location = match place {
            Place::Device(types) => {
                requirements.memory_type_bits &= types;
                MemoryLocation::GpuOnly
            }
            Place::Host => MemoryLocation::GpuToCpu,
        };
        let wanted = AllocationCreateDesc {
            name: "",
            requirements,
            location,
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        let allocation = gpu.allocator().allocate(&wanted);
        buffer.allocation = allocation.map_err(|cause| refusal(&cause, bytes))?;
        // SAFETY: the allocation meets the buffer's requirements, and is its own.
        unsafe {
            gpu.api
                .bind_buffer_memory(buffer.handle, buffer.allocation.memory(), buffer.allocation.offset())
                .checked("vkBindBufferMemory")?;
            buffer.address =
                gpu.api.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer.handle));
        }
        Ok(buffer)
    }

    /// The contents of a buffer that the host can see. The caller has waited for the work that uses it.
    pub fn bytes(&mut self) -> &mut [u8] {
        self.allocation.mapped_slice_mut().expect("host-visible memory is mapped")
    }

    /// Where the host sees it, for reads that the device may be racing.
    pub fn mapping(&self) -> *const u8 {
        self.allocation.mapped_ptr().expect("host-visible memory is mapped").as_ptr().cast()
    }
}

fn refusal(cause: &AllocationError, bytes: usize) -> Error {
    let is_shortage = match cause {
        // Mapping fails for want of the host's memory or of addresses.
        AllocationError::OutOfMemory | AllocationError::FailedToMap(_) => true,
        // The allocator passes this status on only as text.
        AllocationError::Internal(status) => status.contains("ERROR_OUT_OF_HOST_MEMORY"),
        _ => false,
    };
    match is_shortage {
        true => error!(Memory, "out of memory on the GPU: the driver refused {bytes} bytes"),
        false => error!(Device, "cannot allocate {bytes} bytes on the GPU: {cause}"),
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.gpu.instance.expect_same_process().is_ok() {
            // SAFETY: no work uses the buffer any more.
            unsafe { self.gpu.api.destroy_buffer(self.handle, None) };
            // This fails only for an allocation that is not the allocator's.
            _ = self.gpu.allocator().free(std::mem::take(&mut self.allocation));
        }
    }
}

#[cfg(test)]
mod tests {
    use talario_core::ErrorKind;

    use super::*;

    #[test]
    fn a_shortage_on_the_host_is_a_memory_error_too() {
        let kind = |status| refusal(&AllocationError::Internal(format!("in vkAllocateMemory: {status:?}")), 1).kind();
        assert_eq!(kind(vk::Result::ERROR_OUT_OF_HOST_MEMORY), ErrorKind::Memory);
        assert_eq!(kind(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE), ErrorKind::Device);
    }
}
