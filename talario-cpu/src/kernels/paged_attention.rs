//! Attention to a cache, in the order that `talario_core::kernel::paged_attention` lays down.
//!
//! The query heads that share a head of keys go through its tiles together. A tile of scores has a row for each of
//! them, and a lane for each key.

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{ATTENTION_TILE as TILE, MAX_HEAD, PagedSizes};
use talario_core::math::WordOp;
use talario_core::plan::{Step, View};

use super::attention::{Rows, apply, multiply};
use super::copy::{Offsets, Scattered};
use super::{Context, Scratch, Stage, Task};
use crate::simd::{CACHE_LINE_FLOATS, Isa, Vectorized, load, prefetch, store};

/// The most heads that go together. Their factors fill a vector on any CPU.
const MAX_HEADS: usize = 16;

/// Where the scratch memory has a tile of keys with a row for each feature, one of values, and one of scores.
const KEYS: usize = 0;
const VALUES: usize = KEYS + MAX_HEAD * TILE;
const SCORES: usize = VALUES + TILE * MAX_HEAD;

const _: () = assert!(SCORES + MAX_HEADS * TILE <= Scratch::FLOATS);

pub(super) struct PagedAttentionStage {
    sizes: PagedSizes,
    inputs: Vec<View>,
    output: View,
    scalars: Vec<usize>,
}

impl PagedAttentionStage {
    pub fn new(step: &Step) -> Self {
        let (inputs, scalars) = (step.inputs.clone(), step.scalars.clone());
        Self { sizes: PagedSizes::of(step), inputs, output: step.outputs[0], scalars }
    }
}

impl Stage for PagedAttentionStage {
    fn cycles(&self) -> usize {
        let PagedSizes { sequences, heads, width, positions, .. } = self.sizes;
        [sequences, heads, positions].into_iter().fold(width, usize::saturating_mul) / 4
    }

    fn tasks(&self, threads: usize) -> usize {
        // More tasks would part more groups, whose keys are then packed twice.
        threads.min(self.sizes.sequences * self.sizes.heads)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let group = self.sizes.heads / self.sizes.shared_heads;
        let Range { mut start, end } = task.share(self.sizes.sequences * self.sizes.heads);
        while start < end {
            let heads = start..end.min((start + 1).next_multiple_of(group)).min(start + MAX_HEADS);
            start = heads.end;
            context.instruction_set.dispatch(Group { stage: self, context, heads, scratch: scratch.start() });
        }
    }
}

/// Query heads that share their keys, counted over all sequences.
struct Group<'a> {
    stage: &'a PagedAttentionStage,
    context: &'a Context<'a>,
    heads: Range<usize>,
    scratch: *mut f32,
}

/// One head of one sequence's keys and values.
struct History {
    /// The keys and the values, in the cache and of the newest token.
    cached: [*mut f32; 2],
    newest: [*mut f32; 2],
    table: *const i64,
    last_slot: u64,
    width: usize,
    /// The newest token's position.
    last: usize,
}

impl History {
    /// From the first slot to that of a position, which is within the table.
    #[inline(always)]
    unsafe fn offset(&self, position: usize) -> isize {
        // SAFETY: the caller vouches for the position.
        ((unsafe { *self.table.add(position) } as u64).min(self.last_slot) as usize * self.width) as isize
    }

    /// Copies the keys and the values of some positions, which are within the table, to the scratch memory.
    #[inline(always)]
    unsafe fn pack<S: Isa>(&self, simd: S, positions: &Range<usize>, scratch: *mut f32) {
        let (mut features, mut slots, width) = ([MaybeUninit::uninit(); MAX_HEAD], [0; TILE], self.width);
        let features = Offsets::evenly(1, &mut features[..width]);
        let slots = &mut slots[..positions.end.min(self.last) - positions.start];
        // SAFETY: each offset is that of a slot, and the scratch memory holds a tile of keys and one of values.
        unsafe {
            for (slot, position) in slots.iter_mut().zip(positions.clone()) {
                *slot = self.offset(position);
                let value = self.cached[1].offset(*slot);
                (0..width).step_by(CACHE_LINE_FLOATS).for_each(|feature| prefetch(value.add(feature)));
            }
            let newest = (positions.end > self.last).then_some((self.newest, &[0][..], slots.len()));
            let cached = (!slots.is_empty()).then_some((self.cached, &*slots, 0));
            for ([keys, values], slots, first) in cached.into_iter().chain(newest) {
                let keys = Scattered { start: keys, rows: features, columns: slots };
                keys.copy::<S, true>(simd, scratch.add(KEYS + first), TILE);
                let values = Scattered { start: values, rows: slots, columns: features };
                values.copy::<S, true>(simd, scratch.add(VALUES + first * width), width);
            }
        }
    }
}

impl Vectorized for Group<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let (PagedSizes { heads, shared_heads, width, .. }, first) = (self.stage.sizes, self.heads.start);
        let (count, output) = (self.heads.len(), self.context.start::<f32>(&self.stage.output));
        let rows = |start: *mut f32| Rows { start, stride: width as isize, width };
        let (queries, output) = (self.input::<f32>(0, first * width), rows(output.wrapping_add(first * width)));
        let (mut largest, mut totals) = ([f32::NEG_INFINITY; MAX_HEADS], [0.0; MAX_HEADS]);
        // SAFETY: `Stage::run`'s caller vouches for the operands, and `history` keeps positions and slots within them.
        // The newest key and value are read from their own operands, so no task waits for the one that stores them.
        unsafe {
            let history = self.history();
            if first.is_multiple_of(heads / shared_heads) {
                for (cached, newest) in history.cached.into_iter().zip(history.newest) {
                    cached.offset(history.offset(history.last)).copy_from(newest, width);
                }
            }
            let visible = (history.last + 1).saturating_sub(self.scalar(1) as usize)..history.last + 1;
            for tile in visible.start / TILE..visible.end.div_ceil(TILE) {
                let keys = visible.start.max(tile * TILE)..visible.end.min((tile + 1) * TILE);
                history.pack(simd, &keys, self.scratch);
                let [packed, scores] = [KEYS, SCORES].map(|at| Rows::tile(self.scratch.add(at)));
                multiply(simd, (queries, [width as isize, 1]), packed, [count, width], scores, false);
                let (factors, resume) =
                    (self.weigh(simd, &keys, &mut largest, &mut totals), keys.start > visible.start);
                if resume {
                    output.rescale(simd, &factors[..count]);
                }
                let values = rows(self.scratch.add(VALUES));
                multiply(simd, (scores.start, [scores.stride, 1]), values, [count, keys.len()], output, resume);
            }
            output.rescale(simd, &totals.map(|total| if total == 0.0 { 0.0 } else { 1.0 / total })[..count]);
        }
    }
}

impl Group<'_> {
    #[inline(always)]
    fn input<T>(&self, at: usize, element: usize) -> *mut T {
        self.context.start::<T>(&self.stage.inputs[at]).wrapping_add(element)
    }

    #[inline(always)]
    fn scalar(&self, at: usize) -> u32 {
        self.context.bindings.scalars[self.stage.scalars[at]] as u32
    }

    #[inline(always)]
    unsafe fn history(&self) -> History {
        let PagedSizes { heads, shared_heads, width, slots, positions, .. } = self.stage.sizes;
        let (sequence, shared) = (self.heads.start / heads, self.heads.start / (heads / shared_heads));
        // SAFETY: there is a position for each sequence.
        let last = unsafe { *self.input::<u64>(5, sequence) };
        History {
            cached: [0, shared_heads].map(|half| self.input(3, (half + shared % shared_heads) * slots * width)),
            newest: [1, 2].map(|at| self.input(at, shared * width)),
            table: self.input(4, sequence * positions),
            last_slot: slots as u64 - 1,
            width,
            last: last.min(positions as u64 - 1) as usize,
        }
    }

    /// Turns the tile of products into weights, and gives what each head's output so far must be multiplied by.
    #[inline(always)]
    unsafe fn weigh<S: Isa>(
        &self,
        simd: S,
        keys: &Range<usize>,
        largest: &mut [f32; MAX_HEADS],
        totals: &mut [f32; MAX_HEADS],
    ) -> [f32; MAX_HEADS] {
        let (scale, mut factors) = (f32::from_bits(self.scalar(0)), [0.0; MAX_HEADS]);
        // SAFETY: the scratch memory has a row of scores for each head, and is this thread's.
        let scores = unsafe { std::slice::from_raw_parts_mut(self.scratch.add(SCORES), self.heads.len() * TILE) };
        for (at, row) in scores.chunks_exact_mut(TILE).enumerate() {
            row.iter_mut().for_each(|score| *score *= scale);
            if self.stage.inputs.len() > 6 {
                let bias = self.input::<f32>(6, (self.heads.start + at) * self.stage.sizes.positions);
                // SAFETY: the keys are within the bias's positions.
                row.iter_mut().zip(keys.clone()).for_each(|(score, key)| *score += unsafe { *bias.add(key) });
            }
            // A NaN may be passed over here, since its own weight makes the total NaN.
            let peak = row[..keys.len()].iter().fold(largest[at], |peak, &x| if peak < x { x } else { peak });
            let base = if peak == f32::NEG_INFINITY { 0.0 } else { peak };
            (factors[at], largest[at]) = (largest[at] - base, peak);
            row.iter_mut().for_each(|score| *score -= base);
        }
        exponentiate(simd, scores);
        exponentiate(simd, &mut factors);
        for ((total, factor), row) in totals.iter_mut().zip(factors).zip(scores.chunks_exact(TILE)) {
            *total = row[..keys.len()].iter().fold(*total * factor, |total, weight| total + weight);
        }
        factors
    }
}

#[inline(always)]
fn exponentiate<S: Isa>(simd: S, values: &mut [f32]) {
    for vector in values.chunks_exact_mut(S::F32_LANES) {
        // SAFETY: the chunk is one vector.
        unsafe {
            let x = load::<S>(vector.as_ptr());
            store::<S>(vector.as_mut_ptr(), apply(simd, WordOp::Exp, x, x));
        }
    }
}
