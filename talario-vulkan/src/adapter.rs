//! The physical devices, and what each can do.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, OnceLock, PoisonError};

use ash::vk;
use talario_core::{Result, bail};

use crate::Checked;
use crate::gpu::Gpu;
use crate::instance::{Instance, offers};
use crate::matrices::MatrixUnits;
use crate::spirv::FloatControls;

pub(crate) const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";

/// The type of the features' structure of `VK_KHR_shader_fma`: float16, float32 and float64.
pub(crate) const FMA_FEATURES: i32 = 1_000_579_000;

/// The features of an extension that is newer than ash's bindings. Each such extension that Talario uses has three
/// features.
#[repr(C)]
pub(crate) struct NewerFeatures {
    kind: vk::StructureType,
    next: *mut c_void,
    pub flags: [vk::Bool32; 3],
}

impl NewerFeatures {
    pub fn new(kind: i32, flags: [bool; 3]) -> Self {
        Self { kind: vk::StructureType::from_raw(kind), next: std::ptr::null_mut(), flags: flags.map(Into::into) }
    }
}

// SAFETY: the struct starts with a type and a next pointer, and the specification lets it extend this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for NewerFeatures {}
// SAFETY: and this one.
unsafe impl vk::ExtendsDeviceCreateInfo for NewerFeatures {}

/// A Vulkan device that has not necessarily been opened.
pub struct Adapter {
    pub(crate) index: usize,
    pub(crate) handle: vk::PhysicalDevice,
    pub(crate) properties: vk::PhysicalDeviceProperties,
    pub(crate) memory: vk::PhysicalDeviceMemoryProperties,
    /// What it offers, or the requirement that it lacks.
    abilities: std::result::Result<Abilities, &'static str>,
    gpu: Mutex<Option<&'static Gpu>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Abilities {
    pub queue_family: u32,
    pub float_controls: FloatControls,
    pub portability_subset: bool,
    pub largest_buffer: u64,
    pub matrices: Option<MatrixUnits>,
    pub integer_dot: bool,
    pub timestamp_bits: u32,
    pub tick_nanoseconds: f32,
}

/// Every Vulkan device, in the loader's order, or the reason why there are none.
pub fn adapters() -> Result<&'static [Adapter]> {
    static ADAPTERS: OnceLock<Result<Vec<Adapter>>> = OnceLock::new();
    let instance = Instance::get()?;
    let adapters = ADAPTERS.get_or_init(|| {
        // SAFETY: the instance is never destroyed.
        let handles = unsafe { instance.api.enumerate_physical_devices() }.checked("vkEnumeratePhysicalDevices")?;
        Ok(handles.into_iter().enumerate().map(|(index, handle)| Adapter::inspect(instance, index, handle)).collect())
    });
    adapters.as_deref().map_err(Clone::clone)
}

impl Adapter {
    fn inspect(instance: &Instance, index: usize, handle: vk::PhysicalDevice) -> Self {
        let api = &instance.api;
        // SAFETY: the handle is this instance's.
        let (properties, memory) =
            unsafe { (api.get_physical_device_properties(handle), api.get_physical_device_memory_properties(handle)) };
        let abilities = if properties.api_version < vk::API_VERSION_1_2 {
            Err("Vulkan 1.2")
        } else {
            Abilities::query(instance, handle, &properties.limits)
        };
        Self { index, handle, properties, memory, abilities, gpu: Mutex::new(None) }
    }

    /// `vulkan:N`.
    pub fn id(&self) -> String {
        format!("vulkan:{}", self.index)
    }

    /// What the driver calls it.
    pub fn name(&self) -> String {
        self.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether it is hardware, and not a driver that runs on the CPU.
    pub fn is_gpu(&self) -> bool {
        use vk::PhysicalDeviceType as Kind;
        matches!(self.properties.device_type, Kind::DISCRETE_GPU | Kind::INTEGRATED_GPU | Kind::VIRTUAL_GPU)
    }

    /// Higher is better: a card before an integrated GPU before software, and then more memory.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.is_gpu(), self.is_discrete(), self.heap_bytes(), std::cmp::Reverse(self.index))
    }

    /// Whether it is a card with memory of its own.
    pub fn is_discrete(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::DISCRETE_GPU
    }

    /// The size of the largest device-local heap.
    pub(crate) fn heap_bytes(&self) -> u64 {
        let local = self
            .memory
            .memory_heaps_as_slice()
            .iter()
            .filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        local.map(|heap| heap.size).max().unwrap_or(0)
    }

    pub(crate) fn matrices(&self) -> Option<MatrixUnits> {
        self.abilities.ok()?.matrices
    }

    pub(crate) fn largest_buffer(&self) -> u64 {
        self.abilities.map_or(0, |abilities| abilities.largest_buffer)
    }

    pub(crate) fn has_integer_dot(&self) -> bool {
        self.abilities.is_ok_and(|abilities| abilities.integer_dot)
    }

    /// What a compiled pipeline is valid for.
    pub(crate) fn driver(&self) -> Vec<u8> {
        let vk::PhysicalDeviceProperties { vendor_id, device_id, driver_version, pipeline_cache_uuid, .. } =
            self.properties;
        [bytemuck::bytes_of(&[vendor_id, device_id, driver_version]), &pipeline_cache_uuid].concat()
    }

    /// The logical device, which all threads share. A lost one is replaced.
    pub(crate) fn gpu(&'static self) -> Result<&'static Gpu> {
        let abilities = match self.abilities {
            Ok(abilities) => abilities,
            Err(missing) => bail!(Device, "{} ({}) cannot be used: it lacks {missing}", self.id(), self.name()),
        };
        let (instance, mut current) = (Instance::get()?, self.gpu.lock().unwrap_or_else(PoisonError::into_inner));
        match current.filter(|gpu| gpu.expect_alive().is_ok()) {
            Some(gpu) => Ok(gpu),
            None => Ok(current.insert(Box::leak(Box::new(Gpu::open(instance, self, abilities)?)))),
        }
    }
}

impl Abilities {
    fn query(
        instance: &Instance,
        handle: vk::PhysicalDevice,
        limits: &vk::PhysicalDeviceLimits,
    ) -> std::result::Result<Self, &'static str> {
        let api = &instance.api;
        let (mut features11, mut features12, mut fma) = (
            vk::PhysicalDeviceVulkan11Features::default(),
            vk::PhysicalDeviceVulkan12Features::default(),
            NewerFeatures::new(FMA_FEATURES, [false; 3]),
        );
        let mut dot = vk::PhysicalDeviceShaderIntegerDotProductFeatures::default();
        let (mut limits11, mut limits12) =
            (vk::PhysicalDeviceVulkan11Properties::default(), vk::PhysicalDeviceVulkan12Properties::default());
        // A driver that is too old to state this limit has none.
        let mut buffers = vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
        // SAFETY: the handle is this instance's, the device has Vulkan 1.2, and the chains point to locals.
        let (extensions, families, int64) = unsafe {
            let extensions = api.enumerate_device_extension_properties(handle).unwrap_or_default();
            let mut features =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut features11).push_next(&mut features12);
            if offers(&extensions, SHADER_FMA) {
                features = features.push_next(&mut fma);
            }
            if offers(&extensions, ash::khr::shader_integer_dot_product::NAME) {
                features = features.push_next(&mut dot);
            }
            api.get_physical_device_features2(handle, &mut features);
            let mut properties =
                vk::PhysicalDeviceProperties2::default().push_next(&mut limits11).push_next(&mut limits12);
            if offers(&extensions, ash::khr::maintenance4::NAME) {
                properties = properties.push_next(&mut buffers);
            }
            api.get_physical_device_properties2(handle, &mut properties);
            (extensions, api.get_physical_device_queue_family_properties(handle), features.features.shader_int64)
        };

        let required = [
            (features12.buffer_device_address, "bufferDeviceAddress"),
            (int64, "shaderInt64"),
            (features11.storage_buffer16_bit_access, "storageBuffer16BitAccess"),
            (features12.storage_buffer8_bit_access, "storageBuffer8BitAccess"),
        ];
        if let Some(&(_, missing)) = required.iter().find(|(supported, _)| *supported == vk::FALSE) {
            return Err(missing);
        }
        let queue_family = families
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .ok_or("a compute queue")?;
        Ok(Self {
            queue_family: queue_family as u32,
            float_controls: FloatControls::of(&limits12, fma.flags[1] == vk::TRUE),
            portability_subset: offers(&extensions, ash::khr::portability_subset::NAME),
            largest_buffer: limits11.max_memory_allocation_size.min(buffers.max_buffer_size),
            matrices: MatrixUnits::find(instance, handle, &extensions, limits11.subgroup_size as usize),
            integer_dot: dot.shader_integer_dot_product == vk::TRUE,
            timestamp_bits: families[queue_family].timestamp_valid_bits,
            tick_nanoseconds: limits.timestamp_period,
        })
    }
}
