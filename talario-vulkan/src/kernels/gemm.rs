use bytemuck::{Pod, Zeroable};
use talario_core::DType;
use talario_core::kernel::{self, Channels, Contraction, Window};
use talario_core::plan::{Step, View};

use super::pointwise::{FIRST_PROGRAM_CONSTANT, Mode};
use super::tiles::{Arithmetic, Tile};
use super::{Axes, Launch, axes, has_vector_rows};
use crate::Limits;
use crate::pipelines::Shader;

/// The access flags of `gemm.glsl`.
const QUADS_ALONG_K: u32 = 1;
const VECTOR: u32 = 2;
const NESTED: u32 = 4;
const WINDOW: u32 = 8;
const CHAINED: u32 = 16;
const DISCARDED: u32 = 32;
const BFLOAT16: u32 = 64;
const FLOAT16: u32 = 128;
const BIAS_IN_QUADS: u32 = 256;
const OCTETS: u32 = 512;
const CHANNELS_LAST: u32 = 1024;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 4],
    plane: [u32; 2],
    origin: [i32; 2],
    /// A, B, C and the bias.
    matrices: [Axes; 4],
    sizes: [u32; 3],
    chunk: u32,
    chain: u32,
    chunks: u32,
    chunk_stride: u32,
    tiles: u32,
    pixel_stride: u32,
    padding: u32,
}

/// How to read a factor that has k along its columns, `side` rows at a time. Vectors run the way that memory does.
fn access(factor: &kernel::Matrix, window: Option<Window>, tile: &Tile, side: usize) -> u32 {
    let (lines, k, channels) = (factor.rows, factor.columns, window.map(|window| window.channels));
    let along_k = match channels {
        // The side with the pixels on it is the longer.
        Some(Channels::Planar) => k.sizes[2] > lines.sizes[2],
        Some(channels) => matches!(channels, Channels::LastInRows(_)),
        None => lines.count() == 1 || (k.count() > 1 && k.strides[2] < lines.strides[2]),
    };
    let has_vectors = |width| match channels {
        Some(channels) => channels != Channels::Planar,
        None => has_vector_rows(&if along_k { *factor } else { factor.transposed() }, width),
    };
    flags([
        (along_k, QUADS_ALONG_K),
        (has_vectors(4), VECTOR),
        (has_vectors(8) && tile.takes_octets(factor.view.dtype, side), OCTETS),
        (channels.is_some_and(|channels| channels != Channels::Planar), CHANNELS_LAST),
        (k.uniform_stride().is_none(), NESTED),
        (window.is_some(), WINDOW),
        (factor.view.dtype == DType::BFloat16, BFLOAT16),
        (factor.view.dtype == DType::Float16, FLOAT16),
    ])
}

fn flags<const N: usize>(flags: [(bool, u32); N]) -> u32 {
    flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag).sum()
}

pub(super) fn launch(problem: &Contraction, step: &Step, limits: Limits) -> Launch {
    let (Contraction { a, mut b, c, window, bias, relu, .. }, tile) = (*problem, Tile::choose(problem, limits));
    let Window { plane, origin, channels } =
        window.unwrap_or(Window { plane: [1, 1], origin: [0, 0], channels: Channels::Planar });
    // The shader takes a window's planes as offsets in elements.
    let in_elements = |stride: &mut isize| *stride *= (plane[0] * plane[1]) as isize;
    b.batch.strides.iter_mut().for_each(in_elements);
    let (with_planes, pixel_stride) = match channels {
        Channels::Planar => (vec![&mut b.rows, &mut b.columns], 1),
        Channels::LastInRows(count) => (vec![&mut b.columns], count),
        Channels::LastInColumns(count) => (vec![&mut b.rows], count),
    };
    with_planes.into_iter().for_each(|axis| in_elements(&mut axis.strides[0]));
    let params = Params {
        plane: plane.map(|size| size as u32),
        origin: origin.map(|at| at as i32),
        matrices: [axes(&a), axes(&b), axes(&c), bias.as_ref().map_or(Zeroable::zeroed(), axes)],
        sizes: problem.sizes().map(|size| size as u32),
        chunk: problem.chunk as u32,
        chain: problem.chain as u32,
        chunks: problem.chunks() as u32,
        chunk_stride: problem.chunk_stride as u32,
        tiles: tile.count(problem) as u32,
        pixel_stride: pixel_stride as u32,
        ..Zeroable::zeroed()
    };

    let mut constants = Vec::with_capacity(FIRST_PROGRAM_CONSTANT + 2);
    let [down, across] = tile.parts;
    constants.extend([tile.invocations(), tile.m, tile.n, tile.slab, down, across].map(|size| size as u32));
    let is_c = |view: &View| view.slot == c.view.slot;
    let in_quads = has_vector_rows(&c, 4);
    let c_access = flags([
        (in_quads, VECTOR),
        (c.columns.uniform_stride() != Some(1), NESTED),
        (step.discards_product, DISCARDED),
        (in_quads && bias.is_some_and(|bias| has_vector_rows(&bias, 4)), BIAS_IN_QUADS),
        (problem.is_chained(), CHAINED),
    ]);
    constants.extend([
        access(&a, None, &tile, tile.m),
        access(&b.transposed(), window, &tile, tile.n),
        c_access,
        bias.is_some().into(),
        relu.into(),
        limits.unroll.into(),
    ]);
    let shader = match tile.arithmetic {
        Arithmetic::Squares => Shader::Gemm,
        Arithmetic::Singles => Shader::GemmSmall,
        Arithmetic::Matrices(units) => {
            constants.extend(units.fragment.into_iter().chain([units.subgroup]).map(|size| size as u32));
            if units.bfloat16 { Shader::GemmBFloat16 } else { Shader::GemmFloat16 }
        }
    };
    let views = [&a, &b, &c].into_iter().chain(&bias).map(|matrix| &matrix.view);
    let work = (tile.count(problem) * tile.m * tile.n) as u64 * problem.chunk as u64;
    let launch = Launch { work, ..Launch::new(shader, constants, params, views, tile.count(problem)) };
    let Some(epilogue) = &step.epilogue else { return launch };
    launch.running(epilogue, tile.results_at_once(), |view| match view.layout.strides[0] {
        _ if is_c(view) && epilogue.inputs.iter().any(|input| std::ptr::eq(input, view)) => Mode::Attached,
        0 => Mode::Uniform,
        _ if in_quads && view.aligned && view.dtype.is_float() => Mode::InQuads,
        _ => Mode::InMemory,
    })
}
