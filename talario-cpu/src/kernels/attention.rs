//! Attention, in the order that `talario_core::kernel::attention` lays down.
//!
//! A tile of scores has a row for each key and a lane for each query, so a query's maximum and total need no work
//! across lanes. Only the queries are packed: keys, values and results are used where they lie.

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{ATTENTION_TILE as TILE, Attention, AttentionPass, MAX_HEAD, Matrix};
use talario_core::math::{Word, WordOp};
use talario_core::plan::Step;

use super::copy::{Offsets, Scattered};
use super::tile::{Earlier, MAX_ROWS, Panels, Strip, strips};
use super::{Context, Scratch, Stage, Task, pieces};
use crate::simd::{CACHE_LINE_FLOATS, Isa, Vectorized, Vectors, load, prefetch, store};

pub(super) struct AttentionStage {
    kernel: Attention,
    operands: Vec<Matrix>,
    mask: Option<Matrix>,
    scalars: Vec<usize>,
}

impl AttentionStage {
    pub fn new(kernel: Attention, step: &Step) -> Self {
        let (operands, mask) = kernel.operands(step);
        Self { kernel, operands, mask, scalars: step.scalars.clone() }
    }

    /// The heads, the queries and the keys.
    fn sizes(&self) -> [usize; 3] {
        [self.operands[0].batch.count(), self.operands[0].rows.count(), self.operands[1].rows.count()]
    }

    /// The tiles of queries in one item of work. Backward, that is all of a head's tiles, since they add to the same gradients in order.
    fn tiles_per_item(&self) -> usize {
        if self.kernel.pass == AttentionPass::Forward { 1 } else { self.sizes()[1].div_ceil(TILE) }
    }

    fn items(&self) -> usize {
        self.sizes()[0] * self.sizes()[1].div_ceil(TILE) / self.tiles_per_item()
    }
}

impl Stage for AttentionStage {
    fn cycles(&self) -> usize {
        let products = if self.kernel.pass == AttentionPass::Forward { 2 } else { 5 };
        self.sizes().into_iter().fold(products * self.operands[0].columns.count(), usize::saturating_mul) / 16
    }

    fn tasks(&self, threads: usize) -> usize {
        // Causal tiles differ in their work, so there are many tasks to even that out.
        if threads == 1 { 1 } else { self.items().min(8 * threads) }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let ([_, queries, _], per_item) = (self.sizes(), self.tiles_per_item());
        let (tiles, items) = (queries.div_ceil(TILE), task.share(self.items()));
        for tile in items.start * per_item..items.end * per_item {
            let (head, first) = (tile / tiles, tile % tiles * TILE);
            let queries = first..(first + TILE).min(queries);
            context.instruction_set.dispatch(Queries { stage: self, context, head, queries, scratch: scratch.start() });
        }
    }
}

/// One head of an operand.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub start: *mut f32,
    pub stride: isize,
    pub width: usize,
}

impl Rows {
    #[inline(always)]
    fn from(self, row: usize) -> Self {
        Self { start: self.start.wrapping_offset(row as isize * self.stride), ..self }
    }

    pub fn tile(start: *mut f32) -> Self {
        Self { start, stride: TILE as isize, width: TILE }
    }

    /// Multiplies each of the first rows by its own factor.
    #[inline(always)]
    pub unsafe fn rescale<S: Isa>(self, simd: S, factors: &[f32]) {
        for (row, &factor) in factors.iter().enumerate() {
            for vector in (0..self.width).step_by(S::F32_LANES).map(|column| self.from(row).start.wrapping_add(column))
            {
                // SAFETY: the caller vouches for the rows, which are whole vectors wide.
                unsafe { store::<S>(vector, simd.mul_f32s(load::<S>(vector), simd.splat_f32s(factor))) };
            }
        }
    }
}

/// The work of one tile of queries, which lie within the head.
struct Queries<'a> {
    stage: &'a AttentionStage,
    context: &'a Context<'a>,
    head: usize,
    queries: Range<usize>,
    scratch: *mut f32,
}

/// Where the scratch memory has the queries and their gradients with a row for each feature, and three tiles.
const PACKED: [usize; 2] = [0, MAX_HEAD * TILE];
const TILES: [usize; 3] = [2 * MAX_HEAD * TILE, (2 * MAX_HEAD + TILE) * TILE, (2 * MAX_HEAD + 2 * TILE) * TILE];

/// The most floats of a head's operands that are prefetched. A longer head reuses them so often that misses hardly count.
const PREFETCHED_FLOATS: usize = 96 * 1024;

const _: () = assert!(TILES[2] + TILE * TILE <= Scratch::FLOATS);

impl Vectorized for Queries<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        // SAFETY: `Stage::run`'s caller vouches for the operands, and the rows that are written are this task's own.
        unsafe {
            match self.stage.kernel.pass {
                AttentionPass::Forward => self.forward(simd),
                AttentionPass::Backward => self.backward(simd),
            }
        }
    }
}

#[inline(always)]
pub(super) fn apply<S: Isa>(simd: S, op: WordOp, a: S::f32s, b: S::f32s) -> S::f32s {
    op.apply([Word::new(Vectors(simd), a), Word::new(Vectors(simd), b), Word::new(Vectors(simd), b)]).raw()
}

/// `a == b ? if_equal : otherwise`, in each lane.
#[inline(always)]
fn if_equal<S: Isa>(simd: S, a: S::f32s, b: f32, if_equal: f32, otherwise: S::f32s) -> S::f32s {
    simd.select_f32s(simd.equal_f32s(a, simd.splat_f32s(b)), simd.splat_f32s(if_equal), otherwise)
}

/// Starts or continues the sums in `count` rows of `result`. Row `i` of the first factor has its
/// element `k` at `a + i * strides[0] + k * strides[1]`.
#[inline(always)]
pub(super) unsafe fn multiply<S: Isa>(
    simd: S,
    (a, strides): (*mut f32, [isize; 2]),
    b: Rows,
    [count, depth]: [usize; 2],
    result: Rows,
    resume: bool,
) {
    let mut steps = [MaybeUninit::uninit(); MAX_HEAD];
    let steps = Offsets::evenly(strides[1], &mut steps[..depth]);
    for rows in strips(0..count) {
        let starts: [_; MAX_ROWS] =
            std::array::from_fn(|row| a.wrapping_offset((rows.start + row) as isize * strides[0]).cast_const());
        let strip = Strip {
            rows: &starts[..rows.len()],
            steps,
            b: Panels::in_rows::<S>(b.start, b.stride),
            vectors: b.width.div_ceil(S::F32_LANES),
            result: result.from(rows.start).start,
            result_stride: result.stride as usize,
            earlier: if resume { Earlier::Resumed } else { Earlier::Nothing },
            upcoming: None,
            later_rows: None,
            streams: Default::default(),
        };
        // SAFETY: the caller vouches for the three matrices.
        unsafe { strip.multiply(simd) };
    }
}

impl Queries<'_> {
    #[inline(always)]
    fn operands<const N: usize>(&self) -> [Rows; N] {
        std::array::from_fn(|at| {
            let matrix = &self.stage.operands[at];
            let start = self.context.start::<f32>(&matrix.view).wrapping_offset(matrix.batch.offset(self.head));
            Rows { start, stride: matrix.rows.strides[2], width: matrix.columns.count() }
        })
    }

    #[inline(always)]
    fn scalar(&self, at: usize) -> u64 {
        self.context.bindings.scalars[self.stage.scalars[at]]
    }

    /// The tiles of keys that these queries see.
    #[inline(always)]
    fn key_tiles(&self) -> impl Iterator<Item = Range<usize>> {
        let keys = self.stage.sizes()[2];
        pieces(0..if self.stage.kernel.causal { keys.min(self.queries.start + TILE) } else { keys }, TILE)
    }

    /// Asks for a share of the next head's operands, whose rows are too short and far apart for the processor to follow.
    /// Each tile of queries has `parts` shares, which it asks for during its first tile of keys.
    #[inline(always)]
    fn prefetch_next_head(&self, keys: &Range<usize>, part: usize, parts: usize) {
        let ([heads, queries, all_keys], operands) = (self.stage.sizes(), &self.stage.operands);
        let floats = queries.max(all_keys) * operands[0].columns.count() * operands.len();
        if keys.start > 0 || self.head + 1 == heads || floats > PREFETCHED_FLOATS {
            return;
        }
        let (share, shares) = (self.queries.start / TILE * parts + part, queries.div_ceil(TILE) * parts);
        for matrix in operands {
            let start = self.context.start::<f32>(&matrix.view).wrapping_offset(matrix.batch.offset(self.head + 1));
            for row in super::part(matrix.rows.count(), 1, share, shares) {
                let row = start.wrapping_offset(row as isize * matrix.rows.strides[2]);
                (0..matrix.columns.count()).step_by(CACHE_LINE_FLOATS).for_each(|at| prefetch(row.wrapping_add(at)));
            }
        }
    }

    /// Copies the queries' rows of a matrix to a block with a lane for each. The other lanes keep stale floats.
    #[inline(always)]
    unsafe fn pack<S: Isa>(&self, simd: S, rows: Rows, step: isize, block: usize) -> Rows {
        let (mut along, mut across) = ([MaybeUninit::uninit(); MAX_HEAD], [MaybeUninit::uninit(); TILE]);
        let (start, block) = (rows.from(self.queries.start).start, self.scratch.wrapping_add(block));
        let columns = Offsets::evenly(rows.stride, &mut across[..self.queries.len()]);
        // SAFETY: the caller vouches for the rows, and the scratch memory has room for the block.
        unsafe {
            Scattered { start, rows: Offsets::evenly(step, &mut along[..rows.width]), columns }
                .copy::<S, true>(simd, block, TILE)
        };
        Rows { width: self.queries.len(), ..Rows::tile(block) }
    }

    /// The first tile, filled with the scores for these keys.
    #[inline(always)]
    unsafe fn scores<S: Isa>(&self, simd: S, packed: Rows, key: Rows, keys: &Range<usize>) -> Rows {
        let (tile, scale) =
            (Rows::tile(self.scratch.wrapping_add(TILES[0])), simd.splat_f32s(f32::from_bits(self.scalar(0) as u32)));
        // SAFETY: the keys are within the head and the mask, and each tile holds a row for each.
        unsafe {
            multiply(simd, (key.from(keys.start).start, [key.stride, 1]), packed, [keys.len(), key.width], tile, false);
            let mut mask = None;
            if let Some(matrix) = &self.stage.mask {
                let start = self
                    .context
                    .start::<f32>(&matrix.view)
                    .offset(matrix.batch.offset(self.head) + matrix.columns.offset(keys.start));
                let rows = Rows { start, stride: matrix.rows.strides[2], width: keys.len() };
                mask = Some(self.pack(simd, rows, matrix.columns.strides[2], TILES[2]).start);
            }
            for at in (0..keys.len() * TILE).step_by(S::F32_LANES) {
                let score = simd.mul_f32s(load::<S>(tile.start.add(at)), scale);
                store::<S>(
                    tile.start.add(at),
                    if let Some(mask) = mask { simd.add_f32s(score, load::<S>(mask.add(at))) } else { score },
                );
            }
            if self.stage.kernel.causal && keys.start == self.queries.start {
                (1..keys.len())
                    .for_each(|key| std::slice::from_raw_parts_mut(tile.from(key).start, key).fill(f32::NEG_INFINITY));
            }
        }
        tile
    }

    /// `values` times dropout's factors for a key and a vector of queries.
    #[inline(always)]
    unsafe fn dropped<S: Isa>(&self, simd: S, values: S::f32s, key: usize, lane: usize) -> S::f32s {
        if !self.stage.kernel.dropout {
            return values;
        }
        let ([_, queries, keys], word) = (self.stage.sizes(), |bits: u64| simd.splat_f32s(f32::from_bits(bits as u32)));
        let first = self.head * queries + self.queries.start + lane;
        let counters: [u32; TILE] = std::array::from_fn(|at| ((first + at).wrapping_mul(keys) + key) as u32);
        // SAFETY: a tile is at least a vector wide.
        let args = [unsafe { load::<S>(counters.as_ptr().cast()) }, word(self.scalar(3)), word(self.scalar(3) >> 32)];
        let bits = WordOp::RandomBits.apply(args.map(|arg| Word::new(Vectors(simd), arg))).raw();
        let dropped = simd.less_than_f32s(apply(simd, WordOp::UnitInterval, bits, bits), word(self.scalar(1)));
        simd.mul_f32s(values, simd.select_f32s(dropped, word(0), word(self.scalar(2))))
    }

    #[inline(always)]
    unsafe fn forward<S: Isa>(&self, simd: S) {
        let ([query, key, value, output, logsumexp], count) = (self.operands(), self.queries.len());
        let output = output.from(self.queries.start);
        let (mut largest, mut totals, mut factors) = ([f32::NEG_INFINITY; TILE], [0.0f32; TILE], [0.0f32; TILE]);
        // SAFETY: the tiles are within the operands, and a vector from any lane below `TILE` is within a row of one.
        unsafe {
            let packed = self.pack(simd, query, 1, PACKED[0]);
            for keys in self.key_tiles() {
                let tile = self.scores(simd, packed, key, &keys);
                for lane in (0..count).step_by(S::F32_LANES) {
                    self.prefetch_next_head(&keys, lane / S::F32_LANES, count.div_ceil(S::F32_LANES));
                    let earlier = load::<S>(largest.as_ptr().add(lane));
                    // A NaN may be passed over here, since its own weight makes the total NaN.
                    let mut peak = earlier;
                    for row in 0..keys.len() {
                        let score = load::<S>(tile.from(row).start.add(lane));
                        peak = simd.select_f32s(simd.less_than_f32s(peak, score), score, peak);
                    }
                    let base = if_equal(simd, peak, f32::NEG_INFINITY, 0.0, peak);
                    let factor = apply(simd, WordOp::Exp, simd.sub_f32s(earlier, base), base);
                    let mut total = simd.mul_f32s(load::<S>(totals.as_ptr().add(lane)), factor);
                    for (row, key) in keys.clone().enumerate() {
                        let place = tile.from(row).start.add(lane);
                        let weight = apply(simd, WordOp::Exp, simd.sub_f32s(load::<S>(place), base), base);
                        total = simd.add_f32s(total, weight);
                        store::<S>(place, self.dropped(simd, weight, key, lane));
                    }
                    store::<S>(largest.as_mut_ptr().add(lane), peak);
                    store::<S>(totals.as_mut_ptr().add(lane), total);
                    store::<S>(factors.as_mut_ptr().add(lane), factor);
                }
                if keys.start > 0 {
                    output.rescale(simd, &factors[..count]);
                }
                multiply(
                    simd,
                    (tile.start, [1, tile.stride]),
                    value.from(keys.start),
                    [count, keys.len()],
                    output,
                    keys.start > 0,
                );
            }
            for lane in (0..count).step_by(S::F32_LANES) {
                let (peak, total) = (load::<S>(largest.as_ptr().add(lane)), load::<S>(totals.as_ptr().add(lane)));
                let log_total = simd.add_f32s(peak, apply(simd, WordOp::Log, total, total));
                store::<S>(largest.as_mut_ptr().add(lane), if_equal(simd, total, 0.0, f32::INFINITY, log_total));
                store::<S>(
                    factors.as_mut_ptr().add(lane),
                    if_equal(simd, total, 0.0, 0.0, simd.div_f32s(simd.splat_f32s(1.0), total)),
                );
            }
            output.rescale(simd, &factors[..count]);
            self.queries
                .clone()
                .zip(largest)
                .for_each(|(query, log_total)| logsumexp.from(query).start.write(log_total));
        }
    }

    #[inline(always)]
    unsafe fn backward<S: Isa>(&self, simd: S) {
        let [query, key, value, gradient, logsumexp, delta, for_query, for_key, for_value] = self.operands();
        let (first, count, scale) =
            (self.queries.start, self.queries.len(), simd.splat_f32s(f32::from_bits(self.scalar(0) as u32)));
        // SAFETY: as in `forward`. This task has the whole head, so it alone adds to the keys' gradients.
        unsafe {
            for rows in [for_key, for_value].into_iter().filter(|_| first == 0) {
                (0..self.stage.sizes()[2]).for_each(|key| rows.from(key).start.write_bytes(0, rows.width));
            }
            let [logsumexp, delta] = [logsumexp, delta].map(|column| {
                std::array::from_fn::<_, TILE, _>(|lane| *column.from(first + lane.min(count - 1)).start)
            });
            let (packed, packed_gradient) =
                (self.pack(simd, query, 1, PACKED[0]), self.pack(simd, gradient, 1, PACKED[1]));
            let slopes = Rows::tile(self.scratch.add(TILES[1]));
            for keys in self.key_tiles() {
                let weights = self.scores(simd, packed, key, &keys);
                multiply(
                    simd,
                    (value.from(keys.start).start, [value.stride, 1]),
                    packed_gradient,
                    [keys.len(), value.width],
                    slopes,
                    false,
                );
                for lane in (0..count).step_by(S::F32_LANES) {
                    self.prefetch_next_head(&keys, lane / S::F32_LANES, count.div_ceil(S::F32_LANES));
                    let (logsumexp, delta) =
                        (load::<S>(logsumexp.as_ptr().add(lane)), load::<S>(delta.as_ptr().add(lane)));
                    for (row, key) in keys.clone().enumerate() {
                        let (weight_at, slope_at) =
                            (weights.from(row).start.add(lane), slopes.from(row).start.add(lane));
                        let (mut weight, mut slope) = (
                            apply(simd, WordOp::Exp, simd.sub_f32s(load::<S>(weight_at), logsumexp), logsumexp),
                            load::<S>(slope_at),
                        );
                        let probability = weight;
                        if self.stage.kernel.dropout {
                            let factor = self.dropped(simd, simd.splat_f32s(1.0), key, lane);
                            (weight, slope) = (simd.mul_f32s(weight, factor), simd.mul_f32s(slope, factor));
                        }
                        store::<S>(weight_at, weight);
                        store::<S>(
                            slope_at,
                            simd.mul_f32s(simd.mul_f32s(probability, simd.sub_f32s(slope, delta)), scale),
                        );
                    }
                }
                let (by_keys, sizes) = ([weights.stride, 1], [keys.len(), count]);
                multiply(simd, (weights.start, by_keys), gradient.from(first), sizes, for_value.from(keys.start), true);
                multiply(simd, (slopes.start, by_keys), query.from(first), sizes, for_key.from(keys.start), true);
                multiply(
                    simd,
                    (slopes.start, [1, slopes.stride]),
                    key.from(keys.start),
                    [count, keys.len()],
                    for_query.from(first),
                    keys.start > 0,
                );
            }
        }
    }
}
