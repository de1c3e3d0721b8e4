//! The edits that are made to the committed SPIR-V when a pipeline is created.

mod float_controls;
mod linking;

pub(crate) use float_controls::{FloatControls, with_float_controls};
pub(crate) use linking::{Linked, with_program};

const HEADER_WORDS: usize = 5;

const OP_EXT_INST: u32 = 12;
const OP_ENTRY_POINT: u32 = 15;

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
