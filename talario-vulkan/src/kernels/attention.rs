use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use talario_core::DType;
use talario_core::kernel::{ATTENTION_TILE, Attention, AttentionPass};
use talario_core::plan::Step;

use super::{Axes, Launch, WORKGROUP, axes, has_vector_rows};
use crate::Limits;
use crate::matrices::MatrixUnits;
use crate::pipelines::Shader;

/// The mask's place among the operands, in both passes.
const MASK: usize = 9;

/// The rows that a workgroup owns on matrix units, and in float32 if there is enough work.
const LARGE_BLOCK: usize = 2 * ATTENTION_TILE;

/// With fewer large blocks than this, a GPU has cores left idle.
const FEW_BLOCKS: usize = 128;

/// From this many keys on, a workgroup runs long enough to pay for fetching unrolled code.
const MANY_KEYS: usize = 512;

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

/// A shader, and the sizes that it works in.
struct Variant {
    shader: Shader,
    invocations: usize,
    block: usize,
    /// Those that follow the constants of `attention.glsl`.
    own_constants: Vec<usize>,
}

impl Variant {
    /// The choices are the fastest of those that were tried on an H200.
    fn exact(widths: [usize; 2], large_blocks: usize, is_long: bool, backward: bool, limits: Limits) -> Self {
        let fits = size_of::<f32>() * 2 * LARGE_BLOCK * (LARGE_BLOCK + 5) <= limits.shared_bytes as usize
            && 2 * WORKGROUP <= limits.invocations as usize;
        // Narrow heads would leave half of a large block empty, and wide ones would not fit the registers.
        let pays = widths.iter().all(|width| (ATTENTION_TILE + 1..=2 * LARGE_BLOCK).contains(width));
        let (block, invocations, unrolled) = match (fits && pays && large_blocks >= FEW_BLOCKS, is_long, backward) {
            (true, true, true) => (LARGE_BLOCK, 2 * WORKGROUP, 8),
            (true, true, false) => (ATTENTION_TILE, WORKGROUP / 2, 2),
            (true, false, _) => (LARGE_BLOCK, 2 * WORKGROUP, 1),
            (false, ..) => (ATTENTION_TILE, WORKGROUP, 4),
        };
        let unrolled = if limits.unroll { unrolled } else { 1 };
        Self { shader: Shader::Attention, invocations, block, own_constants: vec![unrolled, invocations] }
    }

    fn on_matrix_units(units: MatrixUnits, widths: [usize; 2], limits: Limits) -> Option<Self> {
        let (MatrixUnits { fragment: [m, n, k], subgroup, .. }, block) = (units, LARGE_BLOCK);
        let (parts, features) = (subgroup / m, widths[0] + widths[1]);
        // The shortest span leaves registers and shared memory for the most workgroups at once.
        let span = m.max(n).max(k).max(4 * parts);
        let shared_bytes = 2 * span * (features + 16) + 6 * block * (span + 8) + 4 * block * (parts + 2);
        let fits = shared_bytes <= limits.shared_bytes as usize && block * parts <= limits.invocations as usize;
        let divides = [n, k].iter().all(|side| widths.iter().all(|width| width.is_multiple_of(*side)));
        (fits && divides && subgroup.is_multiple_of(m)).then(|| Self {
            shader: if units.bfloat16 { Shader::AttentionBFloat16 } else { Shader::AttentionFloat16 },
            invocations: block * parts,
            block,
            own_constants: vec![span, m, n, k, subgroup],
        })
    }
}

pub(super) fn launch(kernel: &Attention, step: &Step, limits: Limits) -> Launch {
    let ((operands, mask), backward) = (kernel.operands(step), kernel.pass == AttentionPass::Backward);
    let (heads, queries, keys) = (operands[0].batch.count(), operands[0].rows.count(), operands[1].rows.count());
    let mut params = Params { heads: heads as u32, queries: queries as u32, keys: keys as u32, ..Zeroable::zeroed() };
    for (at, matrix) in operands.iter().enumerate().chain(mask.iter().map(|mask| (MASK, mask))) {
        params.matrices[at] = axes(matrix);
    }
    let widths @ [key_width, value_width] = [1, 2].map(|at| operands[at].columns.count());
    let blocks = |rows: usize| heads * (queries.div_ceil(rows) + if backward { keys.div_ceil(rows) } else { 0 });
    let units = limits.matrices.filter(|units| kernel.factors.allow(units.dtype()));
    let Variant { shader, invocations, block, own_constants } = units
        .and_then(|units| Variant::on_matrix_units(units, widths, limits))
        .unwrap_or_else(|| Variant::exact(widths, blocks(LARGE_BLOCK), keys >= MANY_KEYS, backward, limits));
    let is_aligned = operands.iter().all(|matrix| matrix.columns.count() == 1 || has_vector_rows(matrix, 4));
    let of_type =
        |dtype| operands.iter().enumerate().map(|(at, matrix)| usize::from(matrix.view.dtype == dtype) << at).sum();
    let [bfloat16, float16] = [DType::BFloat16, DType::Float16].map(of_type);
    let flags = [backward, kernel.causal, mask.is_some(), kernel.dropout, is_aligned].map(usize::from);
    let constants =
        [&[invocations][..], &flags, &[key_width, value_width, block, bfloat16, float16], &own_constants].concat();
    let constants = constants.into_iter().map(|constant| constant as u32).collect();

    let mut launch = Launch::new(shader, constants, params, operands.iter().map(|matrix| &matrix.view), blocks(block));
    launch.bind_views(MASK * size_of::<u64>(), mask.iter().map(|mask| &mask.view));
    launch.bind_scalars(offset_of!(Params, scalars), &step.scalars);
    let steps = (key_width + value_width) * if backward { 4 } else { 1 };
    Launch {
        work: [heads, queries, keys, steps].into_iter().fold(1, |work: u64, size| work.saturating_mul(size as u64)),
        ..launch
    }
}
