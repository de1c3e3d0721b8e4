//! Compute pipelines, each made on first use from a shader and its specialization constants.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use ash::vk;
use talario_core::{Result, error};

use crate::Checked;
use crate::instance::expect_no_validation_error;
use crate::spirv::{FloatControls, with_float_controls};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shader {
    Pointwise,
    Reduce,
    Gemm,
    Pool,
    Index,
}

impl Shader {
    pub fn spirv(self) -> Vec<u32> {
        let bytes: &[u8] = match self {
            Self::Pointwise => include_bytes!("../shaders/spirv/pointwise.spv"),
            Self::Reduce => include_bytes!("../shaders/spirv/reduce.spv"),
            Self::Gemm => include_bytes!("../shaders/spirv/gemm.spv"),
            Self::Pool => include_bytes!("../shaders/spirv/pool.spv"),
            Self::Index => include_bytes!("../shaders/spirv/index.spv"),
        };
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }
}

/// The push constants of every shader: the addresses of its parameters and of the table's header.
pub(crate) type Push = [u64; 2];

pub(crate) struct Pipelines {
    pub layout: vk::PipelineLayout,
    float_controls: FloatControls,
    made: Mutex<Made>,
}

#[derive(Default)]
struct Made {
    modules: HashMap<Shader, vk::ShaderModule>,
    pipelines: HashMap<(Shader, Vec<u32>), vk::Pipeline>,
}

impl Pipelines {
    pub fn new(api: &ash::Device, float_controls: FloatControls) -> Result<Self> {
        let push = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size: size_of::<Push>() as u32,
        }];
        // SAFETY: the range is within the 128 bytes that every device has.
        let layout = unsafe {
            api.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&push), None)
        };
        Ok(Self { layout: layout.checked("vkCreatePipelineLayout")?, float_controls, made: Mutex::default() })
    }

    /// `constants[i]` is the value of constant `i`.
    pub fn get(&self, api: &ash::Device, shader: Shader, constants: Vec<u32>) -> Result<vk::Pipeline> {
        let Made { modules, pipelines } = &mut *self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let vacancy = match pipelines.entry((shader, constants)) {
            Entry::Occupied(pipeline) => return Ok(*pipeline.get()),
            Entry::Vacant(vacancy) => vacancy,
        };
        let module = match modules.entry(shader) {
            Entry::Occupied(module) => *module.get(),
            Entry::Vacant(vacancy) => {
                let code = with_float_controls(&shader.spirv(), self.float_controls);
                // SAFETY: the code is valid SPIR-V that needs only what the device was opened with.
                let module =
                    unsafe { api.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None) };
                *vacancy.insert(module.checked("vkCreateShaderModule")?)
            }
        };

        let constants = &vacancy.key().1;
        let entries: Vec<_> = (0..constants.len() as u32)
            .map(|id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 })
            .collect();
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(constants));
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main")
            .specialization_info(&specialization);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the module and the layout are this device's, and the structures point to locals.
        let made = unsafe { api.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        expect_no_validation_error()
            .map_err(|error| error!(Internal, "{shader:?} with constants {constants:?}: {error}"))?;
        Ok(*vacancy.insert(made.map_err(|(_, status)| status).checked("vkCreateComputePipelines")?[0]))
    }
}
