//! Compute pipelines, each made on first use from a shader and its specialization constants.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use ash::vk;
use talario_core::{Result, error};

use crate::Checked;
use crate::instance::expect_no_validation_error;
use crate::spirv::{FloatControls, with_float_controls, with_program};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shader {
    /// With the opcodes of its program.
    Pointwise(Vec<u8>),
    Reduce,
    Gemm,
    Pool,
    Index,
    Scan,
    Sort,
}

impl Shader {
    pub fn spirv(&self) -> Vec<u32> {
        let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
        match self {
            Self::Pointwise(opcodes) => with_program(&words(include_bytes!("../shaders/spirv/pointwise.spv")), opcodes),
            Self::Reduce => words(include_bytes!("../shaders/spirv/reduce.spv")),
            Self::Gemm => words(include_bytes!("../shaders/spirv/gemm.spv")),
            Self::Pool => words(include_bytes!("../shaders/spirv/pool.spv")),
            Self::Index => words(include_bytes!("../shaders/spirv/index.spv")),
            Self::Scan => words(include_bytes!("../shaders/spirv/scan.spv")),
            Self::Sort => words(include_bytes!("../shaders/spirv/sort.spv")),
        }
    }
}

/// The push constants of every shader: the addresses of its parameters and of the table's header.
pub(crate) type Push = [u64; 2];

pub(crate) struct Pipelines {
    pub layout: vk::PipelineLayout,
    float_controls: FloatControls,
    made: Mutex<HashMap<(Shader, Vec<u32>), vk::Pipeline>>,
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
        match self.made.lock().unwrap_or_else(PoisonError::into_inner).entry((shader, constants)) {
            Entry::Occupied(pipeline) => Ok(*pipeline.get()),
            Entry::Vacant(vacancy) => {
                let (shader, constants) = vacancy.key();
                let pipeline = self.make(api, shader, constants)?;
                expect_no_validation_error()
                    .map_err(|error| error!(Internal, "{shader:?} with constants {constants:?}: {error}"))?;
                Ok(*vacancy.insert(pipeline))
            }
        }
    }

    fn make(&self, api: &ash::Device, shader: &Shader, constants: &[u32]) -> Result<vk::Pipeline> {
        let code = with_float_controls(&shader.spirv(), self.float_controls);
        // SAFETY: the code is valid SPIR-V that needs only what the device was opened with.
        let module = unsafe { api.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None) };
        let module = module.checked("vkCreateShaderModule")?;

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
        // SAFETY: the module and the layout are this device's, and a pipeline does not need its module afterwards.
        let made = unsafe {
            let made = api.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            api.destroy_shader_module(module, None);
            made
        };
        Ok(made.map_err(|(_, status)| status).checked("vkCreateComputePipelines")?[0])
    }
}
