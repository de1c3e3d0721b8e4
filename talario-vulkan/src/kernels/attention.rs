use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{ATTENTION_TILE, Attention, AttentionPass};
use talario_core::plan::Step;

use super::{Axes, Launch, axes};
use crate::Limits;
use crate::pipelines::Shader;

/// The mask's place among the operands, in both passes.
const MASK: usize = 9;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; MASK + 1],
    scalars: [u64; 4],
    matrices: [Axes; MASK + 1],
    heads: u32,
    queries: u32,
    keys: u32,
    padding: u32,
}

pub(super) fn launch(kernel: &Attention, step: &Step, limits: Limits) -> Launch {
    let ((operands, mask), backward) = (kernel.operands(step), kernel.pass == AttentionPass::Backward);
    let (heads, queries, keys) = (operands[0].batch.count(), operands[0].rows.count(), operands[1].rows.count());
    let mut params = Params { heads: heads as u32, queries: queries as u32, keys: keys as u32, ..Zeroable::zeroed() };
    for (at, matrix) in operands.iter().enumerate().chain(mask.iter().map(|mask| (MASK, mask))) {
        params.matrices[at] = axes(matrix);
    }
    let [key_width, value_width] = [1, 2].map(|at| operands[at].columns.count());
    let flags = [backward, kernel.causal, mask.is_some(), kernel.dropout].map(u32::from);
    let constants = [&flags[..], &[key_width as u32, value_width as u32, limits.unroll.into()]].concat();
    let tiles = queries.div_ceil(ATTENTION_TILE) + if backward { keys.div_ceil(ATTENTION_TILE) } else { 0 };

    let mut launch =
        Launch::new(Shader::Attention, constants, params, operands.iter().map(|matrix| &matrix.view), heads * tiles);
    launch.bind_views(MASK * size_of::<u64>(), mask.iter().map(|mask| &mask.view));
    launch.bind_scalars(offset_of!(Params, scalars), &step.scalars);
    let steps = (key_width + value_width) * if backward { 4 } else { 1 };
    Launch {
        work: [heads, queries, keys, steps].into_iter().fold(1, |work: u64, size| work.saturating_mul(size as u64)),
        ..launch
    }
}
