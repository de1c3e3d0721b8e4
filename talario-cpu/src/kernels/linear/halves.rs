//! 16-bit weights, which are widened in registers for a few rows, and into the GEMM's panels for more.
#![expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll into registers")]

use talario_core::DType;

use super::Block;
use super::lanes::{self, Lanes, OnLanes, Rows, Upcoming};
use crate::InstructionSet;
use crate::kernels::pieces;

/// With more rows than this, widening the weights once costs less than doing so for each strip.
pub(crate) const FEW_ROWS: usize = 48;

/// The rows of a strip.
const ROWS: usize = 8;

/// The weights in 16 bytes.
const STEP: usize = 8;

/// The `STEP` weights from this one on, of each lane's row.
///
/// # Safety
/// The rows have them.
#[inline(always)]
unsafe fn widened<L: Lanes, const BFLOAT: bool>(lanes: L, rows: &Rows, k: usize) -> [L::Vector; STEP] {
    // SAFETY: the same contract.
    let (words, mut floats) = (unsafe { lanes.transposed(rows, k * size_of::<u16>()) }, [lanes.splat(0); STEP]);
    for at in 0..STEP / 2 {
        [floats[2 * at], floats[2 * at + 1]] = match BFLOAT {
            true => [lanes.field(words[at], -16, u32::MAX), lanes.field(words[at], 0, 0xffff_0000)],
            false => lanes.widen_halves(words[at]),
        };
    }
    floats
}

/// # Safety
/// The block's pointers are valid, and its part of the output is its own.
pub(super) unsafe fn multiply<L: Lanes, const BFLOAT: bool>(lanes: L, block: &Block<'_>) {
    let (problem, width) = (&block.stage.problem, 2 * L::COUNT);
    let tiles = pieces(block.rows.clone(), ROWS).map(|rows| if rows.len() > ROWS / 2 { 2 } else { 1 }).sum::<usize>();
    for band in block.bands() {
        for column in band.clone().step_by(width) {
            let start = block.weight.wrapping_add((column + width) * problem.pitch);
            let next = &mut Upcoming::new(start, width * problem.pitch, tiles * problem.sizes[2] / STEP);
            for rows in pieces(block.rows.clone(), ROWS) {
                // SAFETY: the same contract.
                unsafe {
                    match rows.len() {
                        1 => tile::<L, BFLOAT, 1, 2>(lanes, block, [rows.start, column], next),
                        2..=4 => tile::<L, BFLOAT, 4, 2>(lanes, block, [rows.start, column], next),
                        _ => [column, column + L::COUNT]
                            .into_iter()
                            .for_each(|column| tile::<L, BFLOAT, ROWS, 1>(lanes, block, [rows.start, column], next)),
                    }
                }
            }
        }
        // SAFETY: the band is finished.
        unsafe { block.finish(band) };
    }
}

/// Computes `R` rows by `V` vectors of the output, as far as the block goes.
///
/// # Safety
/// As for [`multiply`].
unsafe fn tile<L: Lanes, const BFLOAT: bool, const R: usize, const V: usize>(
    lanes: L,
    block: &Block<'_>,
    [first, column]: [usize; 2],
    next: &mut Upcoming,
) {
    let (k, chain) = (block.stage.problem.sizes[2], block.stage.problem.chain());
    let inputs: [_; R] = std::array::from_fn(|row| block.input.wrapping_add((first + row).min(block.rows.end - 1) * k));
    let weights: [_; V] = std::array::from_fn(|vector| block.weights::<L>(column + vector * L::COUNT, 0));
    lanes.enable(
        #[inline(always)]
        move || {
            let (mut totals, mut upcoming) = ([[lanes.splat(0); V]; R], *next);
            // SAFETY: both factors have k terms in each row, which is whole steps.
            unsafe {
                for terms in pieces(0..k, chain) {
                    let mut sums = [[lanes.splat(0); V]; R];
                    for step in terms.start / STEP..terms.end / STEP {
                        upcoming.request();
                        for vector in 0..V {
                            let floats = widened::<L, BFLOAT>(lanes, &weights[vector], step * STEP);
                            for at in 0..STEP {
                                for row in 0..R {
                                    let x = lanes.splat((*inputs[row].add(step * STEP + at)).to_bits());
                                    sums[row][vector] = lanes.fma(x, floats[at], sums[row][vector]);
                                }
                            }
                        }
                    }
                    for row in 0..R {
                        for vector in 0..V {
                            let (total, sum) = (&mut totals[row][vector], sums[row][vector]);
                            *total = if terms.start == 0 { sum } else { lanes.add(*total, sum) };
                        }
                    }
                }
                for row in 0..R {
                    for vector in 0..V {
                        block.store(lanes, [first + row, column + vector * L::COUNT], totals[row][vector], true);
                    }
                }
            }
            *next = upcoming;
        },
    );
}

/// Packs a GEMM's B from 16-bit weights, as panels of floats that lie one after another.
pub(in crate::kernels) struct Widening {
    /// The first term of the first column.
    pub first: *const u8,
    pub dtype: DType,
    /// The bytes from one column to the next.
    pub pitch: usize,
    pub columns: usize,
    /// The terms of each column. They are contiguous, and at least [`STEP`].
    pub depth: usize,
    pub panels: *mut f32,
    pub panel_width: usize,
}

impl Widening {
    /// # Safety
    /// The columns can be read, and there is room for their whole panels.
    pub unsafe fn pack(&self, instruction_set: InstructionSet) {
        assert!(self.depth >= STEP);
        // SAFETY: the same contract.
        unsafe { lanes::dispatch(instruction_set, self) }
    }

    /// # Safety
    /// As for [`Self::pack`].
    unsafe fn pack_as<L: Lanes, const BFLOAT: bool>(&self, lanes: L) {
        let &Self { first, pitch, columns, depth, panels, panel_width, .. } = self;
        lanes.enable(
            #[inline(always)]
            || {
                for column in (0..columns).step_by(L::COUNT) {
                    let rows = Rows::new::<L>(first, pitch, column..columns);
                    let to = panels.wrapping_add(column / panel_width * panel_width * depth + column % panel_width);
                    for step in 0..depth.div_ceil(STEP) {
                        // A line has four steps, so each asks for a quarter of the next vector's.
                        for lane in (step % 4..L::COUNT).step_by(4) {
                            let ahead = (column + L::COUNT + lane) * pitch + step * STEP * size_of::<u16>();
                            crate::simd::prefetch(first.wrapping_add(ahead).cast());
                        }
                        // The last step may overlap the one before.
                        let k = (step * STEP).min(depth - STEP);
                        // SAFETY: the same contract.
                        unsafe {
                            let floats = widened::<L, BFLOAT>(lanes, &rows, k);
                            for at in 0..STEP {
                                lanes.store_some(to.add((k + at) * panel_width), L::COUNT, floats[at]);
                            }
                        }
                    }
                }
            },
        );
    }
}

impl OnLanes for &Widening {
    unsafe fn run<L: Lanes>(self, lanes: L) {
        // SAFETY: the same contract.
        unsafe {
            if self.dtype == DType::BFloat16 { self.pack_as::<L, true>(lanes) } else { self.pack_as::<L, false>(lanes) }
        }
    }
}
