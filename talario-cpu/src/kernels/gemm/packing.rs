//! Packing factors whose neighbours along m or n are contiguous. Each k is then far from the next, often on a page of its
//! own, so all that is needed of it is read at once, and later ones are prefetched.

use super::{MAX_DEPTH, PACKED_STRIPS};
use crate::kernels::tile::{MAX_ROWS, panel_vectors};
use crate::simd::{CACHE_LINE_FLOATS, Isa, load, prefetch, store};

/// How many steps along k the prefetching is ahead.
const AHEAD: usize = 8;

/// From one packed strip of A to the next. It is an odd number of cache lines, or all would share a set of L1.
pub(super) const STRIP_FLOATS: usize = MAX_DEPTH * MAX_ROWS + CACHE_LINE_FLOATS;

/// The cache lines that the strips of one k may touch.
pub(super) const STRIP_LINES: usize = PACKED_STRIPS * MAX_ROWS / CACHE_LINE_FLOATS + 1;

/// The offsets along k in a strip of A that has been packed.
pub(super) static STRIP_STEPS: [isize; MAX_DEPTH] = {
    let (mut steps, mut k) = ([0; MAX_DEPTH], 0);
    while k < MAX_DEPTH {
        steps[k] = (k * MAX_ROWS) as isize;
        k += 1;
    }
    steps
};

#[inline(always)]
fn prefetch_ahead(first: *const f32, steps: &[isize], k: usize, width: usize) {
    if let Some(&step) = steps.get(k + AHEAD) {
        (0..width).step_by(CACHE_LINE_FLOATS).for_each(|at| prefetch(first.wrapping_offset(step).wrapping_add(at)));
    }
}

/// Packs neighbouring rows of an A whose columns are contiguous, as strips.
///
/// # Safety
/// `first` plus each step starts that many rows within A, and `packed` has room for them.
#[inline(always)]
pub(super) unsafe fn pack_strips(first: *const f32, steps: &[isize], rows: usize, packed: *mut f32) {
    let followed = rows.saturating_sub(2) / MAX_ROWS;
    for (k, &step) in steps.iter().enumerate() {
        prefetch_ahead(first, steps, k, rows);
        // SAFETY: the caller vouches for both. A copy of eight is one instruction, whose last two floats are read from
        // the next strip, and are written to the next k or to the gap after this strip.
        unsafe {
            let (from, to) = (first.offset(step), packed.add(k * MAX_ROWS));
            for strip in 0..followed {
                to.add(strip * STRIP_FLOATS).copy_from_nonoverlapping(from.add(strip * MAX_ROWS), MAX_ROWS + 2);
            }
            let (from, to) = (from.add(followed * MAX_ROWS), to.add(followed * STRIP_FLOATS));
            match rows - followed * MAX_ROWS {
                MAX_ROWS => to.copy_from_nonoverlapping(from, MAX_ROWS),
                rest => (0..rest).for_each(|at| *to.add(at / MAX_ROWS * STRIP_FLOATS + at % MAX_ROWS) = *from.add(at)),
            }
        }
    }
}

/// Packs the panels of a B whose rows are contiguous, `pitch` floats apart.
///
/// # Safety
/// `first` plus each step starts `width` floats within B, and `packed` has room for their panels.
#[inline(always)]
pub(super) unsafe fn pack_panels<S: Isa>(
    first: *const f32,
    steps: &[isize],
    width: usize,
    packed: *mut f32,
    pitch: usize,
) {
    let panel = panel_vectors::<S>() * S::F32_LANES;
    for (k, &step) in steps.iter().enumerate() {
        prefetch_ahead(first, steps, k, width);
        // SAFETY: the caller vouches for both.
        unsafe {
            let (mut from, mut to) = (first.offset(step), packed.add(k * panel));
            for _ in 0..width / panel {
                (0..panel).step_by(S::F32_LANES).for_each(|at| store::<S>(to.add(at), load::<S>(from.add(at))));
                (from, to) = (from.add(panel), to.wrapping_add(pitch));
            }
            if !width.is_multiple_of(panel) {
                to.copy_from_nonoverlapping(from, width % panel);
            }
        }
    }
}
