//! The physical devices, and what each can do.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use ash::vk;
use talario_core::{Result, bail};

use crate::Checked;
use crate::gpu::Gpu;
use crate::instance::{Instance, offers};
use crate::spirv::FloatControls;

pub(crate) const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which is newer than ash's bindings.
#[repr(C)]
pub(crate) struct FmaFeatures {
    kind: vk::StructureType,
    next: *mut c_void,
    float16: vk::Bool32,
    float32: vk::Bool32,
    float64: vk::Bool32,
}

impl FmaFeatures {
    pub fn new(float32: bool) -> Self {
        let kind = vk::StructureType::from_raw(1_000_579_000);
        Self { kind, next: std::ptr::null_mut(), float16: vk::FALSE, float32: float32.into(), float64: vk::FALSE }
    }
}

// SAFETY: the struct starts with a type and a next pointer, and the specification lets it extend this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for FmaFeatures {}
// SAFETY: and this one.
unsafe impl vk::ExtendsDeviceCreateInfo for FmaFeatures {}

/// A Vulkan device that has not necessarily been opened.
pub struct Adapter {
    pub(crate) index: usize,
    pub(crate) handle: vk::PhysicalDevice,
    pub(crate) properties: vk::PhysicalDeviceProperties,
    pub(crate) memory: vk::PhysicalDeviceMemoryProperties,
    /// What it offers, or the requirement that it lacks.
    abilities: std::result::Result<Abilities, &'static str>,
    gpu: OnceLock<Result<Gpu>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Abilities {
    pub queue_family: u32,
    pub float_controls: FloatControls,
    pub portability_subset: bool,
    pub max_allocation: u64,
}

/// Every Vulkan device, in the loader's order, or the reason why there are none.
pub fn adapters() -> Result<&'static [Adapter]> {
    static ADAPTERS: OnceLock<Result<Vec<Adapter>>> = OnceLock::new();
    let api = &Instance::get()?.api;
    let adapters = ADAPTERS.get_or_init(|| {
        // SAFETY: the instance is never destroyed.
        let handles = unsafe { api.enumerate_physical_devices() }.checked("vkEnumeratePhysicalDevices")?;
        Ok(handles.into_iter().enumerate().map(|(index, handle)| Adapter::inspect(api, index, handle)).collect())
    });
    adapters.as_deref().map_err(Clone::clone)
}

impl Adapter {
    fn inspect(api: &ash::Instance, index: usize, handle: vk::PhysicalDevice) -> Self {
        // SAFETY: the handle is this instance's.
        let (properties, memory) =
            unsafe { (api.get_physical_device_properties(handle), api.get_physical_device_memory_properties(handle)) };
        let abilities = if properties.api_version < vk::API_VERSION_1_2 {
            Err("Vulkan 1.2")
        } else {
            Abilities::query(api, handle)
        };
        Self { index, handle, properties, memory, abilities, gpu: OnceLock::new() }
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

    pub(crate) fn is_discrete(&self) -> bool {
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

    /// The logical device, which all threads share.
    pub(crate) fn gpu(&'static self) -> Result<&'static Gpu> {
        let abilities = match self.abilities {
            Ok(abilities) => abilities,
            Err(missing) => bail!(Device, "{} ({}) cannot be used: it lacks {missing}", self.id(), self.name()),
        };
        let instance = Instance::get()?;
        self.gpu.get_or_init(|| Gpu::open(instance, self, abilities)).as_ref().map_err(Clone::clone)
    }
}

impl Abilities {
    fn query(api: &ash::Instance, handle: vk::PhysicalDevice) -> std::result::Result<Self, &'static str> {
        let (mut features11, mut features12, mut fma) = (
            vk::PhysicalDeviceVulkan11Features::default(),
            vk::PhysicalDeviceVulkan12Features::default(),
            FmaFeatures::new(false),
        );
        let (mut limits11, mut limits12) =
            (vk::PhysicalDeviceVulkan11Properties::default(), vk::PhysicalDeviceVulkan12Properties::default());
        // SAFETY: the handle is this instance's, the device has Vulkan 1.2, and the chains point to locals.
        let (extensions, families, int64) = unsafe {
            let extensions = api.enumerate_device_extension_properties(handle).unwrap_or_default();
            let mut features =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut features11).push_next(&mut features12);
            if offers(&extensions, SHADER_FMA) {
                features = features.push_next(&mut fma);
            }
            api.get_physical_device_features2(handle, &mut features);
            let mut properties =
                vk::PhysicalDeviceProperties2::default().push_next(&mut limits11).push_next(&mut limits12);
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
            float_controls: FloatControls {
                preserve_special_values: limits12.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE,
                flush_subnormals: limits12.shader_denorm_flush_to_zero_float32 == vk::TRUE,
                fused_fma: fma.float32 == vk::TRUE,
            },
            portability_subset: offers(&extensions, ash::khr::portability_subset::NAME),
            max_allocation: limits11.max_memory_allocation_size,
        })
    }
}
