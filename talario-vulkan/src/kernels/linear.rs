//! Products with quantised or 16-bit weights, and how much of one a workgroup takes.

use bytemuck::{Pod, Zeroable};
use talario_core::DType;
use talario_core::kernel::{BlockFormat, GROUP, Linear, Weights};
use talario_core::plan::{Step, View};

use super::pointwise::Mode;
use super::{Launch, WORKGROUP};
use crate::Limits;
use crate::pipelines::Shader;

/// The most rows of input for a matrix-vector shader.
pub(crate) const FEW_ROWS: usize = 8;

/// The invocations of a workgroup, where a device has that many.
const INVOCATIONS: usize = 256;

/// For quantised weights and few rows: the most groups of a slab, and the rows of weights that an invocation fetches a
/// group of. All of its loads are in flight at once.
const LANES: usize = 64;
const DEPTH: usize = 4;

/// For 16-bit weights: the chains of a workgroup, the most of them that are in one row, and the terms of each in a slab.
const CHAINS: usize = 32;
const CHAINS_ACROSS: usize = 4;
const HALF_SLAB: usize = 128;

/// For quantised weights and many rows: the columns of a tile, and the outputs of an invocation.
const TILE_COLUMNS: usize = 64;
const SQUARE: usize = 16;

/// A group in shared memory, with its scales.
const GROUP_BYTES: usize = GROUP + 16;

/// `Params` in `linear.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 4],
    sizes: [u32; 3],
    pitch: u32,
    chain: u32,
    workgroups: u32,
}

/// A shader, and how it shares out a product.
struct Tiling {
    shader: Shader,
    /// Its constants from the third on.
    constants: Vec<usize>,
    /// The rows and columns of a workgroup's outputs.
    tile: [usize; 2],
    /// The outputs that an invocation stores at once.
    results: usize,
}

pub(super) fn launch(weights: Weights, step: &Step, limits: Limits) -> Launch {
    let problem = Linear::of(step);
    let [m, n, k] = problem.sizes;
    let invocations = if limits.invocations as usize >= INVOCATIONS { INVOCATIONS } else { WORKGROUP };
    let Tiling { shader, constants, tile, results } = match weights {
        Weights::Halves => half_matvec(&problem, invocations, limits),
        Weights::Blocks(format) if m <= FEW_ROWS => quantized_matvec(format, &problem, invocations, limits),
        Weights::Blocks(format) => quantized_gemm(format, invocations, limits),
    };
    let workgroups = m.div_ceil(tile[0]) * n.div_ceil(tile[1]);
    let params = Params {
        operands: [0; 4],
        sizes: problem.sizes.map(|size| size as u32),
        pitch: problem.pitch as u32,
        chain: problem.chain() as u32,
        workgroups: workgroups as u32,
    };
    let stores = usize::from(problem.bias.is_some()) | usize::from(step.discards_product) << 1;
    let constants = [invocations, stores].into_iter().chain(constants).map(|constant| constant as u32).collect();
    let views = [&problem.input, &problem.weight, &problem.output].into_iter().chain(&problem.bias);
    // Reading a weight takes as long as multiplying it by a few rows.
    let work = (m.max(FEW_ROWS) * n) as u64 * k as u64;
    let launch = Launch { work, ..Launch::new(shader, constants, params, views, workgroups) };
    let Some(epilogue) = &step.epilogue else { return launch };
    let is_product =
        |view: &View| view.slot == problem.output.slot && epilogue.inputs.iter().any(|input| std::ptr::eq(input, view));
    launch.running(epilogue, results, |view| match view.layout.strides[0] {
        _ if is_product(view) => Mode::Attached,
        0 => Mode::Uniform,
        _ => Mode::InMemory,
    })
}

/// `most`, or the first of its halves with which a workgroup's arrays fit shared memory.
fn fitting(most: usize, limits: Limits, bytes: impl Fn(usize) -> usize) -> usize {
    let mut sizes = std::iter::successors(Some(most), |size| Some(size / 2).filter(|&half| half > 0));
    sizes.find(|&size| bytes(size) <= limits.shared_bytes as usize).expect("the smallest fits every device")
}

fn half_matvec(problem: &Linear, invocations: usize, limits: Limits) -> Tiling {
    let [m, _, k] = problem.sizes;
    let rows = m.next_power_of_two();
    let (chains, across) = (CHAINS.min(invocations / rows), if problem.chain() < k { CHAINS_ACROSS } else { 1 });
    let bytes = |slab: usize| chains * (2 * slab + 16) + rows * across * (4 * slab + 16) + 4 * rows * chains;
    let is_bfloat = problem.weight.dtype == DType::BFloat16;
    Tiling {
        shader: Shader::HalfMatvec,
        constants: vec![
            is_bfloat.into(),
            rows,
            chains,
            across,
            fitting(HALF_SLAB, limits, bytes),
            limits.unroll.into(),
        ],
        tile: [rows, chains / across],
        results: 1,
    }
}

fn quantized_matvec(format: BlockFormat, problem: &Linear, invocations: usize, limits: Limits) -> Tiling {
    let [m, _, k] = problem.sizes;
    let rows = m.next_power_of_two();
    // Each output needs an invocation to add it up.
    let depth = |lanes: usize| DEPTH.min(lanes / rows).min(DEPTH * lanes / LANES).max(1);
    let columns = |lanes: usize| invocations / lanes * depth(lanes);
    let bytes = |lanes: usize| rows * (lanes * GROUP_BYTES + 4 * columns(lanes) * (lanes + 1));
    let lanes = fitting((k / GROUP).next_power_of_two().clamp(FEW_ROWS, LANES.min(invocations)), limits, bytes);
    Tiling {
        shader: if limits.integer_dot { Shader::QuantizedMatvecDot } else { Shader::QuantizedMatvec },
        constants: vec![format as usize, rows, lanes, depth(lanes), limits.unroll.into()],
        tile: [rows, columns(lanes)],
        results: 1,
    }
}

fn quantized_gemm(format: BlockFormat, invocations: usize, limits: Limits) -> Tiling {
    let rows = invocations * SQUARE / TILE_COLUMNS;
    // An invocation fetches one group of weights for each slab.
    let slab = fitting(invocations / TILE_COLUMNS, limits, |slab| slab * (rows + TILE_COLUMNS) * GROUP_BYTES);
    Tiling {
        shader: if limits.integer_dot { Shader::QuantizedGemmDot } else { Shader::QuantizedGemm },
        constants: vec![format as usize, rows, TILE_COLUMNS, slab],
        tile: [rows, TILE_COLUMNS],
        results: SQUARE,
    }
}

/// `Params` in `dequantize.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct DequantizeParams {
    operands: [u64; 2],
    pitch: u32,
    row_groups: u32,
    groups: u32,
    padding: u32,
}

pub(super) fn dequantize(format: BlockFormat, step: &Step) -> Launch {
    let shape = step.outputs[0].layout.shape;
    let params = DequantizeParams {
        pitch: step.inputs[0].layout.strides[0] as u32,
        row_groups: (shape[1] / GROUP) as u32,
        groups: (shape.numel() / GROUP) as u32,
        ..Zeroable::zeroed()
    };
    let (constants, workgroups) =
        (vec![WORKGROUP as u32, 0, format as u32], (shape.numel() / GROUP).div_ceil(WORKGROUP));
    Launch::new(Shader::Dequantize, constants, params, step.views(), workgroups)
}
