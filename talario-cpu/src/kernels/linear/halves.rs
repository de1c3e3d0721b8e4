//! 16-bit weights, which are widened in registers for a few rows, and into the GEMM's panels for more.
#![expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll into registers")]

use talario_core::DType;

use super::Block;
use super::lanes::{self, Lanes, OnLanes, Rows, Upcoming, unrolled};
use super::outputs::Outputs;
use crate::InstructionSet;
use crate::kernels::pieces;
use crate::simd::prefetch;

/// With more rows than this, widening the weights once costs less than doing so for each strip.
pub(crate) const FEW_ROWS: usize = 48;

/// The rows of a strip.
const ROWS: usize = 8;

/// The weights in 32 bytes.
const STEP: usize = 16;

/// Rows that are a multiple of this far apart share a set of L1, which holds too few for two vectors of them. The second
/// vector then stays `LAG` terms behind.
const L1_WAY_BYTES: usize = 4096;
const LAG: usize = 8 * STEP;

/// The `STEP` weights from this one on, of each lane's row.
///
/// # Safety
/// The rows have them.
#[inline(always)]
unsafe fn widened<L: Lanes, const BFLOAT: bool>(lanes: L, rows: &Rows, k: usize) -> [L::Vector; STEP] {
    let (offset, mut floats) = (k * size_of::<u16>(), [lanes.splat(0); STEP]);
    // SAFETY: the same contract.
    unsafe {
        if !BFLOAT {
            return lanes.float16s(rows, offset);
        }
        let quads = [lanes.transposed(rows, offset), lanes.transposed(rows, offset + 16)];
        for at in 0..STEP / 2 {
            let pairs = quads[at / 4][at % 4];
            [floats[2 * at], floats[2 * at + 1]] =
                [lanes.field(pairs, -16, u32::MAX), lanes.field(pairs, 0, 0xffff_0000)];
        }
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
    let lag = if block.stage.problem.pitch.is_multiple_of(L1_WAY_BYTES) { LAG } else { 0 };
    let inputs: [_; R] = std::array::from_fn(|row| block.input.wrapping_add((first + row).min(block.rows.end - 1) * k));
    let weights: [_; V] = std::array::from_fn(|vector| block.weights::<L>(column + vector * L::COUNT, 0));
    lanes.enable(
        #[inline(always)]
        move || {
            // Adding the first chain to -0 leaves it as it is.
            let (mut totals, mut sums) = ([[lanes.splat(1 << 31); V]; R], [[lanes.splat(0); V]; R]);
            let (mut upcoming, mut ends) = (*next, [chain; V]);
            // SAFETY: both factors have k terms in each row, which is whole steps.
            unsafe {
                for step in 0..(k + (V - 1) * lag) / STEP {
                    upcoming.request();
                    unrolled!(for vector below V {
                        let term = (step * STEP).wrapping_sub(vector * lag);
                        if term < k {
                            let floats = widened::<L, BFLOAT>(lanes, &weights[vector], term);
                            unrolled!(for at below STEP {
                                for row in 0..R {
                                    let x = lanes.splat((*inputs[row].add(term + at)).to_bits());
                                    sums[row][vector] = lanes.fma(x, floats[at], sums[row][vector]);
                                }
                            });
                            if term + STEP == ends[vector] {
                                ends[vector] = (ends[vector] + chain).min(k);
                                for row in 0..R {
                                    totals[row][vector] = lanes.add(totals[row][vector], sums[row][vector]);
                                    sums[row][vector] = lanes.splat(0);
                                }
                            }
                        }
                    });
                }
                Outputs::new(lanes, block, column, true).store(lanes, first, totals);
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
                        // A line has two steps, so each asks for half of the next vector's.
                        for lane in (step % 2..L::COUNT).step_by(2) {
                            let ahead = (column + L::COUNT + lane) * pitch + step * STEP * size_of::<u16>();
                            prefetch(first.wrapping_add(ahead).cast());
                        }
                        // The last step may overlap the one before.
                        let k = (step * STEP).min(depth - STEP);
                        // SAFETY: the same contract.
                        unsafe {
                            let floats = widened::<L, BFLOAT>(lanes, &rows, k);
                            for at in 0..STEP {
                                to.add((k + at) * panel_width).cast::<L::Vector>().write_unaligned(floats[at]);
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
