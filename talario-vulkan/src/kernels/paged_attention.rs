use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{ATTENTION_TILE, PagedSizes};
use talario_core::plan::Step;

use super::Launch;
use crate::Limits;
use crate::pipelines::Shader;

/// The features that a workgroup takes at a time, and computes of the result.
const SLAB: usize = 64;

/// The invocations for each key of a block. Each then fetches four quads of a slab.
const INVOCATIONS_PER_KEY: usize = 4;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    /// The result, then the inputs.
    operands: [u64; 8],
    scalars: [u64; 2],
    sequences: u32,
    heads: u32,
    shared_heads: u32,
    slots: u32,
    positions: u32,
    padding: u32,
}

pub(super) fn launch(step: &Step, limits: Limits) -> Launch {
    let PagedSizes { sequences, heads, shared_heads, width, slots, positions } = PagedSizes::of(step);
    let params = Params {
        sequences: sequences as u32,
        heads: heads as u32,
        shared_heads: shared_heads as u32,
        slots: slots as u32,
        positions: positions as u32,
        ..Zeroable::zeroed()
    };
    let fits = |keys: &usize| {
        size_of::<f32>() * (keys * (SLAB + 6) + width) <= limits.shared_bytes as usize
            && keys * INVOCATIONS_PER_KEY <= limits.invocations as usize
    };
    let keys = [4, 2].map(|tiles| tiles * ATTENTION_TILE).into_iter().find(fits).unwrap_or(ATTENTION_TILE);
    let is_biased = usize::from(step.inputs.len() > 6);
    let constants = [width, SLAB, keys, is_biased, keys * INVOCATIONS_PER_KEY].map(|constant| constant as u32);
    let (views, groups) = (step.outputs[..1].iter().chain(&step.inputs), sequences * heads * width.div_ceil(SLAB));
    let mut launch = Launch::new(Shader::PagedAttention, constants.into(), params, views, groups);
    launch.bind_scalars(offset_of!(Params, scalars), &step.scalars);
    launch
}
