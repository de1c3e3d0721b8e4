//! One task of a product with quantised weights.
//!
//! It rounds its rows of the input into scratch memory. One row is multiplied by the weights as they are decoded. For more,
//! a panel of the weights is unpacked into L1, and strips of rows go past it.
#![expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll into registers")]

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{GROUP, Linear};

use super::Block;
use super::activations::Header;
use super::decode::{self, format};
use super::lanes::{Lanes, Upcoming};
use super::outputs::Outputs;
use super::tile::{self, ROWS, Unpacked, VECTORS, encoding};
use crate::kernels::{Scratch, pieces};

/// The most of the rounded input that is held at once: half of a small L2.
const INPUT_BYTES: usize = 256 << 10;

/// The most that is read of a panel, which leaves room in L1 for a strip of the input.
const PANEL_BYTES: usize = 24 << 10;

// A panel's groups have gaps, which at most double its size.
const _: () = assert!(INPUT_BYTES + 3 * PANEL_BYTES <= Scratch::FLOATS * size_of::<f32>());

/// Some of the groups along k, whose rounded input is in scratch memory, a row after another.
struct Slab<'a> {
    block: &'a Block<'a>,
    groups: Range<usize>,
}

/// `groups` in even parts of whole blocks, each with no more than `most`.
fn parts<const F: usize>(groups: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let per_block = format::<F>().block_len() / GROUP;
    let blocks = groups.len() / per_block;
    pieces(groups, blocks.div_ceil(blocks.div_ceil(most / per_block)) * per_block)
}

/// The bytes of a row before this group, which starts a block.
#[inline(always)]
const fn offset<const F: usize>(group: usize) -> usize {
    group * GROUP / format::<F>().block_len() * format::<F>().block_bytes()
}

/// # Safety
/// The block's pointers are valid, and its part of the output is its own.
pub(super) unsafe fn multiply<L: Lanes, const F: usize>(lanes: L, block: &Block<'_>) {
    let groups = block.stage.problem.sizes[2] / GROUP;
    for own in parts::<F>(0..groups, INPUT_BYTES / (block.rows.len() * encoding::<L, F>().bytes())) {
        let slab = Slab { block, groups: own };
        // SAFETY: the same contract, and the slab's input is rounded before it is multiplied.
        unsafe {
            slab.round::<L, F>(lanes);
            for band in block.bands() {
                if block.rows.len() == 1 {
                    slab.multiply_row::<L, F>(lanes, band.clone());
                } else {
                    band.clone()
                        .step_by(VECTORS * L::COUNT)
                        .for_each(|column| slab.multiply_panel::<L, F>(lanes, column));
                }
                if slab.are_last(&slab.groups) {
                    block.finish(band);
                }
            }
        }
    }
}

/// The methods are safe to call for a valid block, with columns that are within it.
impl Slab<'_> {
    /// Where a group of the rounded input is.
    #[inline(always)]
    fn input<L: Lanes, const F: usize>(&self, row: usize, group: usize) -> *mut Header {
        let Block { rows, scratch, .. } = self.block;
        let at = (row - rows.start) * self.groups.len() + group - self.groups.start;
        scratch.wrapping_add(at * const { encoding::<L, F>().bytes() }).cast()
    }

    /// Whether the sums are complete after these groups.
    fn are_last(&self, groups: &Range<usize>) -> bool {
        groups.end * GROUP == self.block.stage.problem.sizes[2]
    }

    /// The whole rows of weights for `count` columns from this one on, unless the slab has only a small part of each.
    #[inline(always)]
    fn upcoming(&self, column: usize, count: usize, requests: usize) -> Upcoming {
        let Linear { pitch, sizes: [_, _, k], .. } = self.block.stage.problem;
        let bytes = if 4 * self.groups.len() * GROUP >= k { count * pitch } else { 0 };
        Upcoming::new(self.block.weight.wrapping_add(column * pitch), bytes, requests)
    }

    unsafe fn round<L: Lanes, const F: usize>(&self, lanes: L) {
        lanes.enable(
            #[inline(always)]
            || {
                for row in self.block.rows.clone() {
                    // SAFETY: the groups are within the input, and the slab fits the scratch memory.
                    unsafe {
                        let first =
                            self.block.input.add(row * self.block.stage.problem.sizes[2] + self.groups.start * GROUP);
                        let groups = std::slice::from_raw_parts(first.cast(), self.groups.len());
                        let to = self.input::<L, F>(row, self.groups.start).cast();
                        const { encoding::<L, F>() }.round(lanes, groups, to);
                    }
                }
            },
        );
    }

    unsafe fn multiply_row<L: Lanes, const F: usize>(&self, lanes: L, columns: Range<usize>) {
        let (block, row, are_complete) = (self.block, self.block.rows.start, self.are_last(&self.groups));
        let (bytes, blocks) = (offset::<F>(self.groups.start), self.groups.len() * GROUP / format::<F>().block_len());
        lanes.enable(
            #[inline(always)]
            || {
                for column in columns.step_by(L::COUNT) {
                    let (weights, mut input) =
                        (block.weights::<L>(column, bytes), self.input::<L, F>(row, self.groups.start));
                    let mut upcoming = self.upcoming(column + L::COUNT, L::COUNT, self.groups.len());
                    // SAFETY: the rows of weights have these blocks, and earlier slabs have stored their sums.
                    unsafe {
                        let outputs = Outputs::new(lanes, block, column, are_complete);
                        let mut sums = if bytes == 0 { [[lanes.splat(0)]] } else { outputs.load(lanes, row) };
                        for at in 0..blocks {
                            decode::block::<L, F>(
                                lanes,
                                &weights,
                                at * const { format::<F>().block_bytes() },
                                #[inline(always)]
                                |group| {
                                    let mut unpacked = MaybeUninit::uninit();
                                    upcoming.request();
                                    tile::unpack::<L, F, false>(lanes, group, unpacked.as_mut_ptr());
                                    tile::accumulate::<L, F, 1, 1>(lanes, unpacked.as_ptr(), [input], &mut sums);
                                    input = input.byte_add(const { encoding::<L, F>().bytes() });
                                },
                            );
                        }
                        outputs.store(lanes, row, sums);
                    }
                }
            },
        );
    }

    fn panel<L: Lanes>(&self) -> *mut Unpacked<L::Vector> {
        self.block.scratch.wrapping_add(INPUT_BYTES).cast()
    }

    unsafe fn multiply_panel<L: Lanes, const F: usize>(&self, lanes: L, column: usize) {
        let (rows, width) = (&self.block.rows, VECTORS * L::COUNT);
        let requests = self.groups.len() * (VECTORS + rows.len().div_ceil(ROWS));
        let mut upcoming = self.upcoming(column + width, width, requests);
        let group_bytes = VECTORS * (encoding::<L, F>().words() + 2) * size_of::<L::Vector>();
        for groups in parts::<F>(self.groups.clone(), PANEL_BYTES / group_bytes) {
            // One or two rows that are left over take a strip of half the height.
            let last = rows.end - if rows.len() % ROWS <= ROWS / 2 { rows.len() % ROWS } else { 0 };
            // SAFETY: the same contract.
            unsafe {
                self.unpack::<L, F>(lanes, column, groups.clone(), &mut upcoming);
                self.multiply_strips::<L, F, ROWS>(lanes, rows.start..last, column, groups.clone(), &mut upcoming);
                if last < rows.end {
                    self.multiply_strips::<L, F, { ROWS / 2 }>(lanes, last..rows.end, column, groups, &mut upcoming);
                }
            }
        }
    }

    unsafe fn unpack<L: Lanes, const F: usize>(
        &self,
        lanes: L,
        column: usize,
        groups: Range<usize>,
        next: &mut Upcoming,
    ) {
        lanes.enable(
            #[inline(always)]
            || {
                let mut upcoming = *next;
                for vector in 0..VECTORS {
                    let weights = self.block.weights::<L>(column + vector * L::COUNT, offset::<F>(groups.start));
                    let mut to = self.panel::<L>().wrapping_add(vector);
                    for at in 0..groups.len() * GROUP / const { format::<F>().block_len() } {
                        // SAFETY: the rows of weights have these blocks, and the panel has room for their groups.
                        unsafe {
                            decode::block::<L, F>(
                                lanes,
                                &weights,
                                at * const { format::<F>().block_bytes() },
                                #[inline(always)]
                                |group| {
                                    upcoming.request();
                                    tile::unpack::<L, F, true>(lanes, group, to);
                                    to = to.add(VECTORS);
                                },
                            );
                        }
                    }
                }
                *next = upcoming;
            },
        );
    }

    /// Multiplies strips of `R` rows by the panel, which has these groups.
    unsafe fn multiply_strips<L: Lanes, const F: usize, const R: usize>(
        &self,
        lanes: L,
        rows: Range<usize>,
        column: usize,
        groups: Range<usize>,
        next: &mut Upcoming,
    ) {
        let (are_complete, panel) = (self.are_last(&groups), self.panel::<L>());
        let (start, bytes) = (self.input::<L, F>(rows.start, groups.start), const { encoding::<L, F>().bytes() });
        let pitch = self.groups.len() * bytes;
        lanes.enable(
            #[inline(always)]
            move || {
                // SAFETY: the panel and the input have these groups, and earlier ones have stored their sums.
                unsafe {
                    let (outputs, mut upcoming) = (Outputs::new(lanes, self.block, column, are_complete), *next);
                    for strip in 0..rows.len().div_ceil(R) {
                        let (first, mut inputs) = (rows.start + strip * R, [start.cast_const(); R]);
                        // A row past the last stands for that.
                        for row in 0..R {
                            inputs[row] = start.byte_add((strip * R + row).min(rows.len() - 1) * pitch);
                        }
                        outputs.prefetch::<R>(first + R);
                        let mut sums = [[lanes.splat(0); VECTORS]; R];
                        if groups.start > 0 {
                            sums = outputs.load(lanes, first);
                        }
                        for group in 0..groups.len() {
                            upcoming.request();
                            tile::accumulate::<L, F, R, VECTORS>(lanes, panel.add(group * VECTORS), inputs, &mut sums);
                            for input in &mut inputs {
                                *input = input.byte_add(const { encoding::<L, F>().bytes() });
                            }
                        }
                        outputs.store(lanes, first, sums);
                    }
                    *next = upcoming;
                }
            },
        );
    }
}
