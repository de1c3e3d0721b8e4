//! Linking a pointwise program into a shader that includes `program.glsl`.

use std::collections::{HashMap, HashSet};

use talario_core::kernel::{Instruction, MAX_SCALARS, Op};

use super::{HEADER_WORDS, OP_ENTRY_POINT, OP_EXT_INST, emit, instructions};

/// The header word that is one more than the largest id.
const BOUND: usize = 3;

const OP_NAME: u32 = 5;
const OP_TYPE_INT: u32 = 21;
const OP_CONSTANT: u32 = 43;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_PARAMETER: u32 = 55;
const OP_FUNCTION_CALL: u32 = 57;
const OP_VARIABLE: u32 = 59;
const OP_DECORATE: u32 = 71;
/// From `OpSNegate` to `OpSMulExtended`.
const ARITHMETIC: std::ops::RangeInclusive<u32> = 126..=152;
const OP_RETURN: u32 = 253;

/// A program, as one invocation runs it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Linked {
    pub code: Vec<Instruction>,
    /// The operands before the outputs.
    pub inputs: u8,
    /// A bit for each operand that has one number for all of an invocation's elements.
    pub uniform: u16,
    pub elements: usize,
}

/// The call that the shader has for an opcode.
#[derive(Clone, Copy)]
struct Template {
    result_type: u32,
    function: u32,
    /// A value for the arguments that are not read.
    unused: u32,
}

/// Makes `run_program`, which calls each opcode's function in turn, run this program instead.
pub(crate) fn with_program(module: &[u32], program: &Linked) -> Vec<u32> {
    let is_named = |name: &[u32]| name.iter().flat_map(|word| word.to_le_bytes()).take(12).eq(*b"run_program(");
    let named = instructions(module).find(|(opcode, operands)| *opcode == OP_NAME && is_named(&operands[1..]));
    let Some((_, &[run_program, ..])) = named else { return module.to_vec() };

    let (mut patched, mut templates, mut inside) = (module[..HEADER_WORDS].to_vec(), Vec::new(), false);
    let numbers: Vec<u32> = (0..program.elements.max(MAX_SCALARS)).map(|_| new_id(&mut patched)).collect();
    for (opcode, operands) in instructions(module) {
        match (opcode, operands) {
            (OP_FUNCTION, &[_, id, ..]) => inside = id == run_program,
            (OP_FUNCTION_CALL, &[result_type, _, function, .., unused]) if inside => {
                templates.push(Template { result_type, function, unused });
                continue;
            }
            (OP_RETURN, _) if inside => program.emit_calls(&mut patched, &templates, &numbers),
            _ => {}
        }
        emit(&mut patched, opcode, operands);
        if let (OP_TYPE_INT, &[uint, 32, 0]) = (opcode, operands) {
            (0..).zip(&numbers).for_each(|(number, &id)| emit(&mut patched, OP_CONSTANT, &[uint, id, number]));
        }
    }
    without_unused_functions(&patched)
}

fn new_id(module: &mut [u32]) -> u32 {
    module[BOUND] += 1;
    module[BOUND] - 1
}

impl Linked {
    /// `numbers` has the id of each small constant.
    fn emit_calls(&self, module: &mut Vec<u32>, templates: &[Template], numbers: &[u32]) {
        // For each line, the id of each element's value, or of the one that they share.
        let mut values: Vec<Vec<u32>> = Vec::new();
        for line in &self.code {
            let Template { result_type, function, unused } = templates[usize::from(line.op.code())];
            let args: Vec<_> = line.values().iter().map(|&value| &values[usize::from(value)]).collect();
            let operand = match line.op {
                Op::Load | Op::Scalar(_) => line.args[0],
                Op::Store => self.inputs + line.args[1],
                _ => 0,
            };
            let is_uniform = match line.op {
                Op::Load | Op::Store => self.uniform >> operand & 1 == 1,
                Op::Index | Op::Fold(_) => false,
                Op::Scalar(_) | Op::Word(_) | Op::Int(_) => args.iter().all(|arg| arg.len() == 1),
            };
            let call = |element: usize| {
                let [a, b, c] = [0, 1, 2].map(|at| args.get(at).map_or(unused, |arg| arg[element % arg.len()]));
                let (result, operand) = (new_id(module), numbers[usize::from(operand)]);
                emit(module, OP_FUNCTION_CALL, &[result_type, result, function, numbers[element], operand, a, b, c]);
                result
            };
            let mut results: Vec<_> = (0..if is_uniform { 1 } else { self.elements }).map(call).collect();
            if let Op::Fold(_) = line.op {
                results.drain(..self.elements - 1);
            }
            values.push(results);
        }
    }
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
