//! Moving tiles of sums between registers and the output.
#![expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll into registers")]

use super::Block;
use super::lanes::Lanes;
use crate::simd::prefetch_near;

/// `V` vectors of a block's columns, or as many as it has left.
#[derive(Clone, Copy)]
pub(super) struct Outputs<L: Lanes, const V: usize> {
    /// The first of them in row 0 of the output.
    start: *mut f32,
    pitch: usize,
    columns: usize,
    /// The row after the block's last.
    end: usize,
    /// Without a bias it is -0, which changes no sum.
    bias: [L::Vector; V],
}

impl<L: Lanes, const V: usize> Outputs<L, V> {
    /// The sums that it stores get the bias if they are complete.
    ///
    /// # Safety
    /// The block's pointers are valid, and the column is not before it.
    #[inline(always)]
    pub unsafe fn new(lanes: L, block: &Block<'_>, column: usize, are_complete: bool) -> Self {
        let (columns, mut bias) =
            (block.columns.end.saturating_sub(column).min(V * L::COUNT), [lanes.splat(1 << 31); V]);
        if let Some(own) = block.bias
            && are_complete
        {
            // SAFETY: the bias has these columns.
            unsafe { copy([1, columns], (own.wrapping_add(column), 0), (bias.as_mut_ptr().cast(), 0)) };
        }
        let (start, pitch) = (block.output.wrapping_add(column), block.stage.problem.sizes[1]);
        Self { start, pitch, columns, end: block.rows.end, bias }
    }

    #[inline(always)]
    fn row(&self, row: usize) -> *mut f32 {
        self.start.wrapping_add(row * self.pitch)
    }

    /// The rows and columns of the tile from this row on, unless all of them are within the block.
    #[inline(always)]
    fn ragged<const R: usize>(&self, first: usize) -> Option<[usize; 2]> {
        (first + R > self.end || self.columns < V * L::COUNT).then_some([R.min(self.end - first), self.columns])
    }

    #[inline(always)]
    pub fn prefetch<const R: usize>(&self, first: usize) {
        for row in 0..R {
            for vector in 0..V {
                prefetch_near(self.row(first + row).wrapping_add(vector * L::COUNT));
            }
        }
    }

    /// # Safety
    /// The row is within the block, and the tile has been stored.
    #[inline(always)]
    pub unsafe fn load<const R: usize>(&self, lanes: L, first: usize) -> [[L::Vector; V]; R] {
        let mut sums = [[lanes.splat(0); V]; R];
        // SAFETY: only what is within the block is read.
        unsafe {
            if let Some(size) = self.ragged::<R>(first) {
                let mut staged = sums;
                copy(size, (self.row(first), self.pitch), (staged.as_mut_ptr().cast(), V * L::COUNT));
                return staged;
            }
            for row in 0..R {
                sums[row] = self.row(first + row).cast::<[L::Vector; V]>().read_unaligned();
            }
        }
        sums
    }

    /// # Safety
    /// The row is within the block.
    #[inline(always)]
    pub unsafe fn store<const R: usize>(&self, lanes: L, first: usize, mut sums: [[L::Vector; V]; R]) {
        for row in 0..R {
            for vector in 0..V {
                sums[row][vector] = lanes.add(sums[row][vector], self.bias[vector]);
            }
        }
        // SAFETY: only what is within the block is written.
        unsafe {
            if let Some(size) = self.ragged::<R>(first) {
                let staged = sums;
                return copy(size, (staged.as_ptr().cast(), V * L::COUNT), (self.row(first), self.pitch));
            }
            for row in 0..R {
                self.row(first + row).cast::<[L::Vector; V]>().write_unaligned(sums[row]);
            }
        }
    }
}

/// Copies a matrix between two places, each with the floats from one row to the next.
///
/// # Safety
/// Both have room for it.
#[inline(never)]
unsafe fn copy([rows, columns]: [usize; 2], from: (*const f32, usize), to: (*mut f32, usize)) {
    for row in 0..rows {
        // SAFETY: the same contract.
        unsafe { to.0.wrapping_add(row * to.1).copy_from_nonoverlapping(from.0.wrapping_add(row * from.1), columns) };
    }
}
