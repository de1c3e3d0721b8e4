use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{self, Contraction, Window};

use super::Launch;
use crate::Limits;
use crate::pipelines::Shader;

/// The access flags of `gemm.comp`.
const QUADS_ALONG_K: u32 = 1;
const VECTOR: u32 = 2;
const NESTED_K: u32 = 4;
const WINDOW: u32 = 8;
const SPACED: u32 = 16;

/// A tile is used only if it gives about a workgroup for each core of a large GPU.
const MIN_WORKGROUPS: usize = 128;

/// What one workgroup computes.
#[derive(Clone, Copy)]
struct Tile {
    m: usize,
    n: usize,
    slab: usize,
    /// The squares of 4 by 4 outputs that each invocation holds.
    squares: [usize; 2],
}

/// Largest first. Larger tiles do more arithmetic for each load, and the last fits every device.
const TILES: [Tile; 5] = [
    Tile { m: 128, n: 128, slab: 16, squares: [2, 2] },
    Tile { m: 128, n: 128, slab: 8, squares: [2, 2] },
    Tile { m: 64, n: 64, slab: 16, squares: [2, 1] },
    Tile { m: 32, n: 32, slab: 32, squares: [1, 1] },
    Tile { m: 32, n: 32, slab: 16, squares: [1, 1] },
];

impl Tile {
    fn invocations(&self) -> usize {
        self.m * self.n / (16 * self.squares[0] * self.squares[1])
    }

    fn fits(&self, limits: Limits) -> bool {
        let shared_bytes = 2 * self.slab * (self.m + 4 + self.n + 4) * size_of::<f32>();
        shared_bytes <= limits.shared_bytes as usize && self.invocations() <= limits.invocations as usize
    }

    fn count(&self, problem: &Contraction) -> usize {
        let [m, n, _] = problem.sizes();
        m.div_ceil(self.m) * n.div_ceil(self.n) * problem.c.batch.count() * problem.chunks()
    }

    fn choose(problem: &Contraction, limits: Limits) -> Self {
        let ([m, n, _], smallest) = (problem.sizes(), TILES[TILES.len() - 1]);
        let area = |tile: &Self| m.next_multiple_of(tile.m) * n.next_multiple_of(tile.n);
        // A larger tile does not pay if a quarter of its work is past the edge.
        let pays = |tile: &Self| {
            tile.m == smallest.m || (tile.count(problem) >= MIN_WORKGROUPS && 3 * area(tile) <= 4 * area(&smallest))
        };
        TILES.into_iter().find(|tile| tile.fits(limits) && pays(tile)).unwrap_or(smallest)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Axis {
    inner_sizes: [u32; 2],
    strides: [i32; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 4],
    plane: [u32; 2],
    origin: [i32; 2],
    spacing: [u32; 2],
    /// The batch, rows and columns of A, B, C and the bias.
    matrices: [[Axis; 3]; 4],
    sizes: [u32; 3],
    chunk: u32,
    chunks: u32,
    chunk_stride: u32,
    tiles: u32,
    padding: u32,
}

fn axes(matrix: &kernel::Matrix) -> [Axis; 3] {
    [matrix.batch, matrix.rows, matrix.columns].map(|axis| Axis {
        inner_sizes: [axis.sizes[1] as u32, axis.sizes[2] as u32],
        strides: axis.strides.map(|stride| stride as i32),
    })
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
    ];
    flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag).sum()
}

pub(super) fn launch(problem: &Contraction, limits: Limits) -> Launch {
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

    let mut constants = [tile.invocations(), tile.m, tile.n, tile.slab, tile.squares[0], tile.squares[1]]
        .map(|size| size as u32)
        .to_vec();
    let c_access = if has_vector_rows(&c) { VECTOR } else { 0 };
    constants.extend([
        access(&a, None),
        access(&b.transposed(), window),
        c_access,
        bias.is_some().into(),
        relu.into(),
        limits.unroll.into(),
    ]);
    let views = [a, b, c].into_iter().chain(bias).map(|matrix| matrix.view);
    let work = (tile.count(problem) * tile.m * tile.n) as u64 * problem.chunk as u64;
    Launch { work, ..Launch::new(Shader::Gemm, constants, params, views, tile.count(problem)) }
}
