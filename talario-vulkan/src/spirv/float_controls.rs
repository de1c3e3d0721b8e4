//! Asking for the arithmetic that exact results need.

use ash::vk;

use super::{HEADER_WORDS, OP_ENTRY_POINT, OP_EXT_INST, emit, instructions};

const OP_EXTENSION: u32 = 10;
const OP_EXT_INST_IMPORT: u32 = 11;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_FMA_KHR: u32 = 4427;
const CAPABILITY_FMA_KHR: u32 = 6030;
const GLSL_FMA: u32 = 50;

/// The float32 guarantees that a device can be asked for. A module may name only those that its device has.
///
/// `RoundingModeRTE` is left out, since it makes NVIDIA's driver stop flushing subnormals. The probe checks rounding.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatControls {
    /// `SignedZeroInfNanPreserve`
    pub preserve_special_values: bool,
    /// `DenormFlushToZero`
    pub flush_subnormals: bool,
    /// `OpFmaKHR`, which unlike GLSL's `fma` must be fused.
    pub fused_fma: bool,
}

impl FloatControls {
    pub fn of(device: &vk::PhysicalDeviceVulkan12Properties<'_>, fused_fma: bool) -> Self {
        // Where all widths share one mode, float32 alone may not ask for it. The probe then finds what the device does.
        let is_independent = device.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE;
        Self {
            preserve_special_values: device.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE,
            flush_subnormals: is_independent && device.shader_denorm_flush_to_zero_float32 == vk::TRUE,
            fused_fma,
        }
    }
}

/// `module` has one entry point, and imports no instruction set but GLSL's.
pub(crate) fn with_float_controls(module: &[u32], controls: FloatControls) -> Vec<u32> {
    // Each with its capability and its execution mode.
    let modes = [(controls.flush_subnormals, 4465, 4460), (controls.preserve_special_values, 4466, 4461)];
    let modes = || modes.iter().filter(|(supported, ..)| *supported);

    let mut patched = module[..HEADER_WORDS].to_vec();
    modes().for_each(|&(_, capability, _)| emit(&mut patched, OP_CAPABILITY, &[capability]));
    if controls.fused_fma {
        emit(&mut patched, OP_CAPABILITY, &[CAPABILITY_FMA_KHR]);
    }
    for (opcode, operands) in instructions(module) {
        match (opcode, operands) {
            (OP_EXT_INST, &[result_type, result, _, GLSL_FMA, a, b, c]) if controls.fused_fma => {
                emit(&mut patched, OP_FMA_KHR, &[result_type, result, a, b, c]);
            }
            (OP_EXT_INST_IMPORT, _) if controls.fused_fma => {
                emit(&mut patched, OP_EXTENSION, &bytemuck::cast::<_, [u32; 3]>(*b"SPV_KHR_fma\0"));
                emit(&mut patched, opcode, operands);
            }
            (OP_ENTRY_POINT, &[_, function, ..]) => {
                emit(&mut patched, opcode, operands);
                modes().for_each(|&(_, _, mode)| emit(&mut patched, OP_EXECUTION_MODE, &[function, mode, 32]));
            }
            _ => emit(&mut patched, opcode, operands),
        }
    }
    patched
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipelines::Shader;

    #[test]
    fn a_device_without_controls_gets_the_module_unchanged() {
        let module = Shader::Gemm.spirv();
        assert_eq!(with_float_controls(&module, FloatControls::default()), module);
    }

    #[test]
    fn float32_asks_to_flush_only_where_its_mode_is_its_own() {
        use vk::ShaderFloatControlsIndependence as Independence;
        let modes = [Independence::ALL, Independence::TYPE_32_ONLY, Independence::NONE].map(|independence| {
            let device = vk::PhysicalDeviceVulkan12Properties::default()
                .shader_denorm_flush_to_zero_float32(true)
                .denorm_behavior_independence(independence);
            let patched = with_float_controls(&Shader::Gemm.spirv(), FloatControls::of(&device, false));
            instructions(&patched).filter(|(op, operands)| *op == OP_EXECUTION_MODE && operands[1] == 4460).count()
        });
        assert_eq!(modes, [1, 1, 0]);
    }

    #[test]
    fn every_fma_becomes_the_fused_instruction() {
        let glsl_fmas = |module| {
            instructions(module).filter(|(op, operands)| *op == OP_EXT_INST && operands[3] == GLSL_FMA).count()
        };
        let module = Shader::Gemm.spirv();
        let patched = with_float_controls(
            &module,
            FloatControls { preserve_special_values: true, flush_subnormals: true, fused_fma: true },
        );
        let count = |opcode| instructions(&patched).filter(|(op, _)| *op == opcode).count();
        assert!(glsl_fmas(&module) > 0);
        assert_eq!((glsl_fmas(&patched), count(OP_FMA_KHR)), (0, glsl_fmas(&module)));
        assert_eq!(count(OP_EXECUTION_MODE), 3);
    }
}
