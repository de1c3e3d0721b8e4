//! Compute pipelines, each made on first use from a shader and its specialization constants.
#![allow(unsafe_code)]

use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use ash::vk;
use rustc_hash::FxHashMap;
use talario_core::{Error, Result};

use crate::Checked;
use crate::adapter::Abilities;
use crate::disk_cache::DiskCache;
use crate::instance::expect_no_validation_error;
use crate::spirv::{FloatControls, Linked, with_float_controls, with_program};

macro_rules! shaders {
    ($($shader:ident = $file:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Shader {
            $($shader,)+
        }

        impl Shader {
            pub fn spirv(self) -> Vec<u32> {
                let bytes: &[u8] = match self {
                    $(Self::$shader => include_bytes!(concat!("../shaders/spirv/", $file, ".spv")),)+
                };
                bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
            }
        }
    };
}

shaders! {
    Pointwise = "pointwise",
    Rows = "rows",
    Reduce = "reduce",
    Gemm = "gemm",
    GemmSmall = "gemm_small",
    GemmFloat16 = "gemm_float16",
    GemmBFloat16 = "gemm_bfloat16",
    HalfMatvec = "half_matvec",
    QuantizedMatvec = "quantized_matvec",
    QuantizedMatvecDot = "quantized_matvec_dot",
    QuantizedGemm = "quantized_gemm",
    QuantizedGemmDot = "quantized_gemm_dot",
    Dequantize = "dequantize",
    Attention = "attention",
    AttentionFloat16 = "attention_float16",
    AttentionBFloat16 = "attention_bfloat16",
    PagedAttention = "paged_attention",
    Winograd = "winograd",
    Pool = "pool",
    Index = "index",
    Scan = "scan",
    Reverse = "reverse",
    Sort = "sort",
}

impl Shader {
    pub fn uses_matrix_units(self) -> bool {
        matches!(self, Self::GemmFloat16 | Self::GemmBFloat16 | Self::AttentionFloat16 | Self::AttentionBFloat16)
    }
}

/// The push constants of every shader: the addresses of its parameters, of the table's header and of its program's operands,
/// and the number of its first workgroup.
pub(crate) type Push = [u64; 4];

/// The number of that constant in `common.glsl`.
const CHECKS_LOOPS: u32 = 100;

/// A shader, its specialization constants and its program.
type Recipe = (Shader, Vec<u32>, Linked);

pub(crate) struct Pipelines {
    pub layout: vk::PipelineLayout,
    float_controls: FloatControls,
    /// The size of subgroup that shaders on matrix units ask for.
    matrix_subgroup: Option<u32>,
    /// Whether shaders check that the driver ran their loops to the end.
    checks_loops: bool,
    on_disk: Option<DiskCache>,
    made: Mutex<FxHashMap<Recipe, vk::Pipeline>>,
}

impl Pipelines {
    pub fn new(
        api: &ash::Device,
        abilities: &Abilities,
        checks_loops: bool,
        on_disk: Option<DiskCache>,
    ) -> Result<Self> {
        let push = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size: size_of::<Push>() as u32,
        }];
        // SAFETY: the range is within the 128 bytes that every device has.
        let layout = unsafe {
            api.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&push), None)
        };
        Ok(Self {
            layout: layout.checked("vkCreatePipelineLayout")?,
            float_controls: abilities.float_controls,
            matrix_subgroup: abilities.matrices.filter(|units| units.requires_size).map(|units| units.subgroup as u32),
            checks_loops,
            on_disk,
            made: Mutex::default(),
        })
    }

    /// `constants[i]` is the value of constant `i`.
    pub fn get(&self, api: &ash::Device, shader: Shader, constants: Vec<u32>, program: Linked) -> Result<vk::Pipeline> {
        match self.made.lock().unwrap_or_else(PoisonError::into_inner).entry((shader, constants, program)) {
            Entry::Occupied(pipeline) => Ok(*pipeline.get()),
            Entry::Vacant(vacancy) => {
                let (shader, constants, program) = vacancy.key();
                let made = self.make(api, *shader, constants, program);
                let pipeline = expect_no_validation_error().and(made).map_err(|error| {
                    Error::new(error.kind(), format!("in the {shader:?} shader with constants {constants:?}, {error}"))
                })?;
                Ok(*vacancy.insert(pipeline))
            }
        }
    }

    fn make(&self, api: &ash::Device, shader: Shader, constants: &[u32], program: &Linked) -> Result<vk::Pipeline> {
        let code = with_float_controls(&with_program(&shader.spirv(), program), self.float_controls);
        // SAFETY: the code is valid SPIR-V that needs only what the device was opened with.
        let module = unsafe { api.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None) };
        let module = module.checked("vkCreateShaderModule")?;

        let entries: Vec<_> = (0..)
            .zip((0..constants.len() as u32).chain([CHECKS_LOOPS]))
            .map(|(at, constant_id)| vk::SpecializationMapEntry { constant_id, offset: 4 * at, size: 4 })
            .collect();
        let constants = &[constants, &[self.checks_loops.into()]].concat()[..];
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(constants));
        let mut subgroup = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .flags(if shader.uses_matrix_units() {
                vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS
            } else {
                vk::PipelineShaderStageCreateFlags::empty()
            })
            .module(module)
            .name(c"main")
            .specialization_info(&specialization);
        if let Some(size) = self.matrix_subgroup.filter(|_| shader.uses_matrix_units()) {
            subgroup.required_subgroup_size = size;
            stage = stage.push_next(&mut subgroup);
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        let entry = self.on_disk.as_ref().map(|cache| cache.entry([&code, constants]));
        let saved = entry.as_ref().and_then(|entry| entry.read());
        let cache = vk::PipelineCacheCreateInfo::default().initial_data(saved.as_deref().unwrap_or_default());
        // SAFETY: the module and the layout are this device's, and the data is what its driver gave. A pipeline
        // needs neither its module nor its cache afterwards.
        let made = unsafe {
            let cache = api.create_pipeline_cache(&cache, None).unwrap_or_default();
            let made = api.create_compute_pipelines(cache, &[info], None);
            if let Some(entry) = entry.filter(|_| saved.is_none() && made.is_ok() && cache != vk::PipelineCache::null())
            {
                api.get_pipeline_cache_data(cache).ok().and_then(|data| entry.write(&data));
            }
            api.destroy_pipeline_cache(cache, None);
            api.destroy_shader_module(module, None);
            made
        };
        Ok(made.map_err(|(_, status)| status).checked("vkCreateComputePipelines")?[0])
    }
}
