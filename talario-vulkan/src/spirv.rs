//! The edits that are made to the committed SPIR-V when a pipeline is created.

use std::collections::{HashMap, HashSet};

const HEADER_WORDS: usize = 5;
/// The header word that is one more than the largest id.
const BOUND: usize = 3;

const OP_NAME: u32 = 5;
const OP_EXTENSION: u32 = 10;
const OP_EXT_INST_IMPORT: u32 = 11;
const OP_EXT_INST: u32 = 12;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_PARAMETER: u32 = 55;
const OP_FUNCTION_CALL: u32 = 57;
const OP_VARIABLE: u32 = 59;
const OP_DECORATE: u32 = 71;
/// From `OpSNegate` to `OpSMulExtended`.
const ARITHMETIC: std::ops::RangeInclusive<u32> = 126..=152;
const OP_RETURN: u32 = 253;
const OP_FMA_KHR: u32 = 4427;
const CAPABILITY_FMA_KHR: u32 = 6030;
const GLSL_FMA: u32 = 50;

/// Each instruction's opcode and operands.
fn instructions(module: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let instruction = rest.split_off(..*rest.first()? as usize >> 16)?;
        Some((instruction[0] & 0xffff, &instruction[1..]))
    })
}

fn emit(module: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    module.push((operands.len() as u32 + 1) << 16 | opcode);
    module.extend(operands);
}

/// Makes `run_program` in `program.glsl`, which calls each opcode's function in turn, call those of `opcodes`.
pub(crate) fn with_program(module: &[u32], opcodes: &[u8]) -> Vec<u32> {
    let is_named = |name: &[u32]| name.iter().flat_map(|word| word.to_le_bytes()).take(12).eq(*b"run_program(");
    let named = instructions(module).find(|(opcode, operands)| *opcode == OP_NAME && is_named(&operands[1..]));
    let Some((_, &[program, ..])) = named else { return module.to_vec() };

    let (mut patched, mut functions, mut inside) = (module[..HEADER_WORDS].to_vec(), Vec::new(), false);
    for (opcode, operands) in instructions(module) {
        match (opcode, operands) {
            (OP_FUNCTION, &[_, id, ..]) => inside = id == program,
            (OP_FUNCTION_CALL, &[void, _, function]) if inside => {
                functions.push((void, function));
                continue;
            }
            (OP_RETURN, _) if inside => {
                for (void, function) in opcodes.iter().map(|&opcode| functions[usize::from(opcode)]) {
                    let result = patched[BOUND];
                    patched[BOUND] += 1;
                    emit(&mut patched, OP_FUNCTION_CALL, &[void, result, function]);
                }
            }
            _ => {}
        }
        emit(&mut patched, opcode, operands);
    }
    without_unused_functions(&patched)
}

/// Most of a module is instructions that its program does not use, which a driver would spend time on.
fn without_unused_functions(module: &[u32]) -> Vec<u32> {
    // Functions come last in a module. What is before them has 0 for its owner.
    let owned = || {
        instructions(module).scan(0, |owner, (opcode, operands)| {
            *owner = if opcode == OP_FUNCTION { operands[1] } else { *owner };
            Some((*owner, opcode, operands))
        })
    };
    let (mut calls, mut pending, mut used) = (HashMap::<u32, Vec<u32>>::new(), vec![0], HashSet::new());
    for (owner, opcode, operands) in owned() {
        if let (OP_ENTRY_POINT, &[_, function, ..]) | (OP_FUNCTION_CALL, &[_, _, function, ..]) = (opcode, operands) {
            calls.entry(owner).or_default().push(function);
        }
    }
    while let Some(function) = pending.pop() {
        used.insert(function);
        pending.extend(calls.remove(&function).unwrap_or_default());
    }

    // The results that glslang names or decorates.
    let is_annotated = |opcode| {
        ARITHMETIC.contains(&opcode) || [OP_FUNCTION, OP_FUNCTION_PARAMETER, OP_VARIABLE, OP_EXT_INST].contains(&opcode)
    };
    let gone: HashSet<u32> = owned()
        .filter(|&(owner, opcode, _)| is_annotated(opcode) && !used.contains(&owner))
        .map(|(.., operands)| operands[1])
        .collect();
    let mut kept = module[..HEADER_WORDS].to_vec();
    for (owner, opcode, operands) in owned() {
        if used.contains(&owner) && !([OP_NAME, OP_DECORATE].contains(&opcode) && gone.contains(&operands[0])) {
            emit(&mut kept, opcode, operands);
        }
    }
    kept
}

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
