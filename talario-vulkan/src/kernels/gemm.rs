use bytemuck::{Pod, Zeroable};
use talario_core::DType;
use talario_core::kernel::{self, Contraction, Window};
use talario_core::plan::{Step, View};

use super::pointwise::Mode;
use super::tiles::{Arithmetic, Tile};
use super::{Axes, Launch, axes};
use crate::Limits;
use crate::pipelines::Shader;

/// The access flags of `gemm.glsl`.
const QUADS_ALONG_K: u32 = 1;
const VECTOR: u32 = 2;
const NESTED_K: u32 = 4;
const WINDOW: u32 = 8;
const SPACED: u32 = 16;
const OVERWRITTEN: u32 = 32;
const BFLOAT16: u32 = 64;
const FLOAT16: u32 = 128;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 4],
    plane: [u32; 2],
    origin: [i32; 2],
    spacing: [u32; 2],
    /// A, B, C and the bias.
    matrices: [Axes; 4],
    sizes: [u32; 3],
    chunk: u32,
    chunks: u32,
    chunk_stride: u32,
    tiles: u32,
    padding: u32,
}

/// Whether every four neighbours along the columns are one aligned vector.
fn has_vector_rows(matrix: &kernel::Matrix) -> bool {
    let steps_by_quads =
        |axis: &kernel::Axis, dims: usize| (0..dims).all(|dim| axis.sizes[dim] == 1 || axis.strides[dim] % 4 == 0);
    let columns = &matrix.columns;
    matrix.view.aligned
        && (columns.strides[2], columns.sizes[2] % 4) == (1, 0)
        && steps_by_quads(columns, 2)
        && steps_by_quads(&matrix.rows, 3)
        && steps_by_quads(&matrix.batch, 3)
}

/// How to read a factor that has k along its columns. Quads run the way that memory does.
fn access(factor: &kernel::Matrix, window: Option<Window>) -> u32 {
    let (lines, k) = (factor.rows, factor.columns);
    let along_k = match window {
        // The side with the pixels on it is the longer.
        Some(_) => k.sizes[2] > lines.sizes[2],
        None => lines.count() == 1 || (k.count() > 1 && k.strides[2] < lines.strides[2]),
    };
    let vector = window.is_none() && has_vector_rows(&if along_k { *factor } else { factor.transposed() });
    let flags = [
        (along_k, QUADS_ALONG_K),
        (vector, VECTOR),
        (k.uniform_stride().is_none(), NESTED_K),
        (window.is_some(), WINDOW),
        (window.is_some_and(|window| window.spacing != [1, 1]), SPACED),
        (factor.view.dtype == DType::BFloat16, BFLOAT16),
        (factor.view.dtype == DType::Float16, FLOAT16),
    ];
    flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag).sum()
}

pub(super) fn launch(problem: &Contraction, epilogue: Option<&Step>, limits: Limits) -> Launch {
    let (Contraction { a, mut b, c, window, bias, relu, .. }, tile) = (*problem, Tile::choose(problem, limits));
    let Window { plane, origin, spacing } = window.unwrap_or(Window { plane: [1, 1], origin: [0, 0], spacing: [1, 1] });
    // The shader takes a window's planes as offsets in elements.
    for stride in b.batch.strides.iter_mut().chain([&mut b.rows.strides[0], &mut b.columns.strides[0]]) {
        *stride *= (plane[0] * plane[1]) as isize;
    }
    let params = Params {
        plane: plane.map(|size| size as u32),
        origin: origin.map(|at| at as i32),
        spacing: spacing.map(|step| step as u32),
        matrices: [axes(&a), axes(&b), axes(&c), bias.as_ref().map_or(Zeroable::zeroed(), axes)],
        sizes: problem.sizes().map(|size| size as u32),
        chunk: problem.chunk as u32,
        chunks: problem.chunks() as u32,
        chunk_stride: problem.chunk_stride as u32,
        tiles: tile.count(problem) as u32,
        ..Zeroable::zeroed()
    };

    let mut constants =
        [tile.invocations(), tile.m, tile.n, tile.slab, tile.parts[0], tile.parts[1]].map(|size| size as u32).to_vec();
    let is_c = |view: &View| view.slot == c.view.slot;
    let (in_quads, overwritten) = (has_vector_rows(&c), epilogue.is_some_and(|step| step.outputs.iter().any(is_c)));
    let c_access = u32::from(in_quads) * VECTOR + u32::from(overwritten) * OVERWRITTEN;
    constants.extend([
        access(&a, None),
        access(&b.transposed(), window),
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
    let Some(epilogue) = epilogue else { return launch };
    launch.running(epilogue, tile.results_at_once(), |view| match view.layout.strides[0] {
        _ if is_c(view) && epilogue.inputs.iter().any(|input| std::ptr::eq(input, view)) => Mode::Attached,
        0 => Mode::Uniform,
        _ if in_quads && view.aligned && view.dtype == DType::Float32 => Mode::InQuads,
        _ => Mode::InMemory,
    })
}
