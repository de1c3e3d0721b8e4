//! Asking a driver for IEEE behaviour. A module may name only the controls that its device has, so they are
//! added to the committed SPIR-V when it is loaded.

/// The float32 guarantees that a device can be asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatControls {
    /// `SignedZeroInfNanPreserve`
    pub preserve_special_values: bool,
    /// `DenormFlushToZero`
    pub flush_subnormals: bool,
    /// `RoundingModeRTE`
    pub round_to_even: bool,
    /// `OpFmaKHR`, which unlike GLSL's `fma` must be fused.
    pub fused_fma: bool,
}

const HEADER_WORDS: usize = 5;
const OP_EXTENSION: u32 = 10;
const OP_EXT_INST_IMPORT: u32 = 11;
const OP_EXT_INST: u32 = 12;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_FMA_KHR: u32 = 4427;
const CAPABILITY_FMA_KHR: u32 = 6030;
const GLSL_FMA: u32 = 50;

fn emit(module: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    module.push((operands.len() as u32 + 1) << 16 | opcode);
    module.extend(operands);
}

/// `module` has one entry point, and imports no instruction set but GLSL's.
pub(crate) fn with_float_controls(module: &[u32], controls: FloatControls) -> Vec<u32> {
    // Each with its capability and its execution mode.
    let modes = [
        (controls.flush_subnormals, 4465, 4460),
        (controls.preserve_special_values, 4466, 4461),
        (controls.round_to_even, 4467, 4462),
    ];
    let modes = || modes.iter().filter(|(supported, ..)| *supported);

    let (header, mut rest) = module.split_at(HEADER_WORDS);
    let mut patched = header.to_vec();
    modes().for_each(|&(_, capability, _)| emit(&mut patched, OP_CAPABILITY, &[capability]));
    if controls.fused_fma {
        emit(&mut patched, OP_CAPABILITY, &[CAPABILITY_FMA_KHR]);
    }
    while let Some(&first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at(first as usize >> 16);
        match (first & 0xffff, &instruction[1..]) {
            (OP_EXT_INST, &[result_type, result, _, GLSL_FMA, a, b, c]) if controls.fused_fma => {
                emit(&mut patched, OP_FMA_KHR, &[result_type, result, a, b, c]);
            }
            (OP_EXT_INST_IMPORT, _) if controls.fused_fma => {
                emit(&mut patched, OP_EXTENSION, &bytemuck::cast::<_, [u32; 3]>(*b"SPV_KHR_fma\0"));
                patched.extend(instruction);
            }
            (OP_ENTRY_POINT, &[_, function, ..]) => {
                patched.extend(instruction);
                modes().for_each(|&(_, _, mode)| emit(&mut patched, OP_EXECUTION_MODE, &[function, mode, 32]));
            }
            _ => patched.extend(instruction),
        }
    }
    patched
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipelines::Shader;

    fn instructions(module: &[u32]) -> Vec<(u32, &[u32])> {
        let mut rest = &module[HEADER_WORDS..];
        std::iter::from_fn(|| {
            let instruction = rest.split_off(..*rest.first()? as usize >> 16)?;
            Some((instruction[0] & 0xffff, &instruction[1..]))
        })
        .collect()
    }

    #[test]
    fn a_device_without_controls_gets_the_module_unchanged() {
        let module = Shader::Gemm.spirv();
        assert_eq!(with_float_controls(&module, FloatControls::default()), module);
    }

    #[test]
    fn every_fma_becomes_the_fused_instruction() {
        let glsl_fmas = |module: &[u32]| {
            instructions(module).iter().filter(|(op, operands)| *op == OP_EXT_INST && operands[3] == GLSL_FMA).count()
        };
        let module = Shader::Pointwise.spirv();
        let all = FloatControls {
            preserve_special_values: true,
            flush_subnormals: true,
            round_to_even: true,
            fused_fma: true,
        };
        let patched = with_float_controls(&module, all);
        let count = |opcode| instructions(&patched).iter().filter(|(op, _)| *op == opcode).count();
        assert!(glsl_fmas(&module) > 0);
        assert_eq!((glsl_fmas(&patched), count(OP_FMA_KHR)), (0, glsl_fmas(&module)));
        assert_eq!(count(OP_EXECUTION_MODE), 4);
    }
}
