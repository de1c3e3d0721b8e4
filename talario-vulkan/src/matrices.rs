//! Cooperative matrices: whether a device has any that the GEMM can use, and what to turn on for them.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ops::RangeInclusive;

use ash::vk;
use talario_core::DType;

use crate::adapter::NewerFeatures;
use crate::instance::{Instance, offers};

const BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";

/// The value of both the extension's component type and the type of its features' structure.
const BFLOAT16_ENUM: i32 = 1_000_141_000;

/// The most that a workgroup of any shader has.
const MAX_SUBGROUPS: u32 = 8;

/// A matrix instruction from 16-bit factors to float32 sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MatrixUnits {
    /// Whether the factors are bfloat16, and not float16.
    pub bfloat16: bool,
    /// Its m, n and k.
    pub fragment: [usize; 3],
    /// The invocations that carry it out together.
    pub subgroup: usize,
    /// Whether a pipeline asks for subgroups of that size. Otherwise it is the device's usual size.
    pub requires_size: bool,
}

/// The features that are asked about, and then asked for.
pub(crate) struct MatrixFeatures {
    pub matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    pub subgroups: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    /// The type, its dot product, and its cooperative matrices.
    pub bfloat16: NewerFeatures,
}

impl MatrixFeatures {
    pub fn wanted(requires_size: bool) -> Self {
        Self {
            matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true),
            subgroups: vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
                .compute_full_subgroups(true)
                .subgroup_size_control(requires_size),
            bfloat16: NewerFeatures::new(BFLOAT16_ENUM, [true, false, true]),
        }
    }
}

impl MatrixUnits {
    pub fn dtype(self) -> DType {
        if self.bfloat16 { DType::BFloat16 } else { DType::Float16 }
    }

    pub fn extensions(self) -> impl Iterator<Item = &'static CStr> {
        [ash::khr::cooperative_matrix::NAME, ash::ext::subgroup_size_control::NAME]
            .into_iter()
            .chain(self.bfloat16.then_some(BFLOAT16))
    }

    /// The best instruction of a device that has Vulkan 1.2: bfloat16 for its range, and then the largest.
    pub fn find(
        instance: &Instance,
        handle: vk::PhysicalDevice,
        offered: &[vk::ExtensionProperties],
        subgroup: usize,
    ) -> Option<Self> {
        let is_offered = |bfloat16| {
            Self { bfloat16, fragment: [0; 3], subgroup, requires_size: false }
                .extensions()
                .all(|name| offers(offered, name))
        };
        if !is_offered(false) || instance.has_outdated_validation {
            return None;
        }
        let (mut own, mut core) = (MatrixFeatures::wanted(false), vk::PhysicalDeviceVulkan12Features::default());
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let query = ash::khr::cooperative_matrix::Instance::new(&instance.entry, &instance.api);
        // SAFETY: the handle is this instance's, and the chain points to locals of extensions that it offers.
        let instructions = unsafe {
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut core)
                .push_next(&mut own.matrices)
                .push_next(&mut own.subgroups);
            if is_offered(true) {
                features = features.push_next(&mut own.bfloat16);
            }
            instance.api.get_physical_device_features2(handle, &mut features);
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
            instance.api.get_physical_device_properties2(handle, &mut properties);
            query.get_physical_device_cooperative_matrix_properties(handle).ok()?
        };
        if [own.matrices.cooperative_matrix, own.subgroups.compute_full_subgroups].contains(&vk::FALSE)
            || [core.shader_float16, core.vulkan_memory_model, core.vulkan_memory_model_device_scope]
                .contains(&vk::FALSE)
        {
            return None;
        }
        let requires_size = own.subgroups.subgroup_size_control == vk::TRUE
            && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && sizes.max_compute_workgroup_subgroups >= MAX_SUBGROUPS;
        let narrowest = if requires_size { sizes.min_subgroup_size as usize } else { subgroup };
        let usable = |instruction: &vk::CooperativeMatrixPropertiesKHR<'_>| {
            let bfloat16 = instruction.a_type.as_raw() == BFLOAT16_ENUM;
            let has_type = match bfloat16 {
                true => is_offered(true) && own.bfloat16.flags[0] & own.bfloat16.flags[2] == vk::TRUE,
                false => instruction.a_type == vk::ComponentTypeKHR::FLOAT16,
            };
            let fragment = [instruction.m_size, instruction.n_size, instruction.k_size].map(|size| size as usize);
            let fits = instruction.b_type == instruction.a_type
                && [instruction.c_type, instruction.result_type] == [vk::ComponentTypeKHR::FLOAT32; 2]
                && instruction.scope == vk::ScopeKHR::SUBGROUP
                && fragment.iter().all(|size| [8, 16].contains(size));
            let subgroup = subgroup_for(fragment, narrowest..=subgroup)?;
            (has_type && fits).then_some(Self { bfloat16, fragment, subgroup, requires_size })
        };
        instructions
            .iter()
            .filter_map(usable)
            .max_by_key(|units| (units.bfloat16, units.fragment.iter().product::<usize>()))
    }
}

/// The widest subgroup in which each invocation stores whole quads of a result. Sizes are powers of two.
fn subgroup_for([m, n, _]: [usize; 3], sizes: RangeInclusive<usize>) -> Option<usize> {
    Some((m * n / 4).min(*sizes.end())).filter(|size| sizes.contains(size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_matrices_get_a_narrower_subgroup_where_the_device_has_one() {
        let (arc, radeon) = (subgroup_for([8, 8, 16], 8..=32), subgroup_for([16, 16, 16], 32..=64));
        assert_eq!([arc, radeon, subgroup_for([8, 8, 16], 32..=32)], [Some(16), Some(64), None]);
    }
}
