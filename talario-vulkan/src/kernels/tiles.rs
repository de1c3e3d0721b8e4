//! Choosing what one workgroup of the GEMM computes.

use talario_core::DType;
use talario_core::kernel::Contraction;

use crate::Limits;
use crate::matrices::MatrixUnits;

/// How the outputs of a tile are shared out.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    /// Each invocation holds `parts` squares of 4 by 4, down and across.
    Squares,
    /// Each invocation has one.
    Singles,
    /// `parts` subgroups share them, down and across.
    Matrices(MatrixUnits),
}

#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub m: usize,
    pub n: usize,
    pub slab: usize,
    pub parts: [usize; 2],
    pub arithmetic: Arithmetic,
    /// With fewer workgroups than this, the next tile was faster on an H200: its cores had too little to hide their waits.
    least: usize,
}

const fn tile([m, n]: [usize; 2], slab: usize, parts: [usize; 2], least: usize) -> Tile {
    Tile { m, n, slab, parts, arithmetic: Arithmetic::Squares, least }
}

/// Largest first. Larger tiles do more arithmetic for each load, the narrow ones are for few channels or features,
/// and the last fits every device.
const EXACT: [Tile; 9] = [
    tile([128, 128], 16, [2, 2], 240),
    tile([128, 128], 8, [2, 2], 240),
    tile([64, 64], 16, [2, 1], 192),
    tile([32, 128], 16, [2, 1], 192),
    tile([128, 32], 16, [2, 1], 192),
    tile([64, 64], 32, [1, 1], 96),
    tile([32, 64], 32, [1, 1], 96),
    tile([32, 32], 32, [1, 1], 0),
    tile([32, 32], 16, [1, 1], 0),
];

const FEW_ROWS: Tile = Tile { arithmetic: Arithmetic::Singles, ..tile([4, 32], 128, [1, 1], 0) };
const FEW_OUTPUTS: Tile = Tile { arithmetic: Arithmetic::Singles, ..tile([16, 16], 64, [1, 1], 0) };

/// With more of those than this, squares were faster on an H200.
const FEW_TILES: usize = 512;

/// The most sums of one invocation. With narrow subgroups the largest tiles would have more, which fit no GPU's
/// registers, and take a software driver minutes to compile.
const MAX_SUMS: usize = 128;

const COOPERATIVE: [Tile; 6] = [
    tile([128, 128], 32, [2, 2], 480),
    tile([128, 128], 64, [2, 4], 128),
    tile([64, 128], 64, [2, 4], 192),
    tile([64, 64], 64, [2, 2], 64),
    tile([32, 128], 32, [1, 4], 96),
    tile([32, 32], 64, [2, 2], 0),
];

impl Tile {
    pub fn invocations(&self) -> usize {
        let parts = self.parts[0] * self.parts[1];
        match self.arithmetic {
            Arithmetic::Squares => self.m * self.n / (16 * parts),
            Arithmetic::Singles => self.m * self.n,
            Arithmetic::Matrices(units) => parts * units.subgroup,
        }
    }

    /// `ELEMENTS` in `gemm_result.glsl`.
    pub fn results_at_once(&self) -> usize {
        match self.arithmetic {
            Arithmetic::Squares => 16,
            Arithmetic::Singles => 4,
            Arithmetic::Matrices(MatrixUnits { fragment: [m, n, _], subgroup, .. }) => {
                (2 - self.n / self.parts[1] / n % 2) * m * n / subgroup
            }
        }
    }

    /// Whether it can move a factor of this type, with `side` lines, eight elements at a time.
    pub fn takes_octets(&self, dtype: DType, side: usize) -> bool {
        matches!(self.arithmetic, Arithmetic::Matrices(units) if units.dtype() == dtype)
            && (side * self.slab).is_multiple_of(8 * self.invocations())
    }

    fn fits(&self, limits: Limits) -> bool {
        let slabs = 2 * self.slab * (self.m + 4 + self.n + 4);
        let shared_bytes = match self.arithmetic {
            Arithmetic::Squares => slabs * size_of::<f32>(),
            Arithmetic::Singles => (slabs + self.m * self.n) * size_of::<f32>(),
            Arithmetic::Matrices(_) => (self.m + self.n) * (self.slab + 8) * size_of::<u16>(),
        };
        let results_fit_a_slab = !matches!(self.arithmetic, Arithmetic::Matrices(_))
            || self.results_at_once() * self.invocations() * size_of::<f32>() <= self.n * self.slab * size_of::<u16>();
        // The invocations fetch a slab in whole rows of quads.
        let shares_evenly = [self.m, self.n].iter().all(|&side| {
            (side * self.slab / 4).is_multiple_of(self.invocations())
                && self.invocations().is_multiple_of(side.max(self.slab) / 4)
        });
        shared_bytes <= limits.shared_bytes as usize
            && self.invocations() <= limits.invocations as usize
            && shares_evenly
            && results_fit_a_slab
            && self.m * self.n <= MAX_SUMS * self.invocations()
    }

    pub fn count(&self, problem: &Contraction) -> usize {
        let [m, n, _] = problem.sizes();
        m.div_ceil(self.m) * n.div_ceil(self.n) * problem.c.batch.count() * problem.chunks()
    }

    pub fn choose(problem: &Contraction, limits: Limits) -> Self {
        let ([m, n, _], smallest) = (problem.sizes(), EXACT[EXACT.len() - 1]);
        let area = |tile: &Self| m.next_multiple_of(tile.m) * n.next_multiple_of(tile.n);
        // A larger tile does not pay if a quarter of its work is past the edge.
        let pays = |tile: &Self| tile.count(problem) >= tile.least && 3 * area(tile) <= 4 * area(&smallest);
        let units = limits.matrices.filter(|units| problem.factors.allow(units.dtype()));
        let on_units = |units| COOPERATIVE.map(|tile| Self { arithmetic: Arithmetic::Matrices(units), ..tile });
        let cooperative = units.into_iter().flat_map(on_units);
        let small = [(FEW_ROWS, m <= FEW_ROWS.m), (FEW_OUTPUTS, FEW_OUTPUTS.count(problem) <= FEW_TILES)];
        let small = small.into_iter().filter_map(|(tile, suits)| suits.then_some(tile));
        let large = EXACT.into_iter().filter(pays);
        cooperative.filter(pays).chain(small).chain(large).find(|tile| tile.fits(limits)).unwrap_or(smallest)
    }
}
