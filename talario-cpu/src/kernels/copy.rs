//! Copies between a matrix with any strides and a dense block: packing B, and writing out a staged result.

use talario_core::kernel::Axis;

use crate::simd::{Isa, SQUARE, load, prefetch, store};

/// An axis's offsets, in order from some index on.
pub(super) struct Offsets<'a> {
    axis: &'a Axis,
    coordinates: [usize; 3],
    offset: isize,
}

impl<'a> Offsets<'a> {
    #[inline(always)]
    pub fn new(axis: &'a Axis, first: usize) -> Self {
        Self { axis, coordinates: axis.coordinates(first), offset: axis.offset(first) }
    }

    /// Fills `table` with the multiples of a stride.
    #[inline(always)]
    pub fn evenly(stride: isize, table: &mut [std::mem::MaybeUninit<isize>]) -> &[isize] {
        Offsets::new(&Axis { sizes: [1, 1, usize::MAX], strides: [0, 0, stride] }, 0).fill(table)
    }

    /// Fills `table` with the next offsets.
    #[inline(always)]
    pub fn fill<'t>(&mut self, table: &'t mut [std::mem::MaybeUninit<isize>]) -> &'t [isize] {
        let (Axis { sizes, strides }, mut rest) = (*self.axis, &mut table[..]);
        while let Some(run) =
            rest.split_off_mut(..(sizes[2] - self.coordinates[2]).min(rest.len())).filter(|run| !run.is_empty())
        {
            self.coordinates[2] += run.len();
            for entry in run {
                entry.write(self.offset);
                self.offset += strides[2];
            }
            if self.coordinates[2] == sizes[2] {
                let [outer, middle, _] = self.coordinates;
                self.coordinates = if middle + 1 == sizes[1] { [outer + 1, 0, 0] } else { [outer, middle + 1, 0] };
                self.offset = self.coordinates[0] as isize * strides[0] + self.coordinates[1] as isize * strides[1];
            }
        }
        // SAFETY: every entry has just been written.
        unsafe { std::slice::from_raw_parts(table.as_ptr().cast(), table.len()) }
    }
}

/// A matrix whose element (i, j) is at `start + rows[i] + columns[j]`.
pub(super) struct Scattered<'a> {
    pub start: *mut f32,
    pub rows: &'a [isize],
    pub columns: &'a [isize],
}

/// How many offsets at the start are consecutive.
#[inline(always)]
pub(super) fn run_length(offsets: &[isize]) -> usize {
    offsets.iter().zip(offsets[0]..).take_while(|&(&offset, expected)| offset == expected).count()
}

impl Scattered<'_> {
    /// Copies the matrix into a row-major block if `PACK`, and otherwise from one.
    ///
    /// # Safety
    /// Both are in live memory and do not overlap.
    #[inline(always)]
    pub unsafe fn copy<S: Isa, const PACK: bool>(&self, simd: S, block: *mut f32, stride: usize) {
        let Self { start, rows, columns } = *self;
        let ends = |row: usize, column: usize| {
            let (scattered, dense) =
                (start.wrapping_offset(rows[row] + columns[column]), block.wrapping_add(row * stride + column));
            if PACK { (scattered, dense) } else { (dense, scattered) }
        };
        let by_rows = run_length(columns) == columns.len();
        let mut first = 0;
        while first < rows.len() {
            // Whole vectors or squares go first, and what is left of those rows goes a float at a time.
            let (mut height, mut done) = (1, 0);
            // SAFETY: each vector or square is consecutive at both ends and within both matrices.
            unsafe {
                if by_rows {
                    let (from, to) = ends(first, 0);
                    while done + S::F32_LANES <= columns.len() {
                        store::<S>(to.add(done), load::<S>(from.add(done)));
                        done += S::F32_LANES;
                    }
                } else {
                    height = run_length(&rows[first..]);
                    // Going down eight columns at a time keeps to eight streams.
                    for square in columns.as_chunks::<SQUARE>().0.iter().filter(|_| height >= SQUARE) {
                        for down in (0..height).step_by(SQUARE) {
                            // The last square may overlap the one before.
                            let row = first + down.min(height - SQUARE);
                            let (mut scattered, mut dense) =
                                ([start.wrapping_offset(rows[row]); SQUARE], [block; SQUARE]);
                            for at in 0..SQUARE {
                                scattered[at] = scattered[at].wrapping_offset(square[at]);
                                dense[at] = block.add((row + at) * stride + done);
                            }
                            // The streams are too short for the hardware prefetcher, so the next eight are prefetched
                            // here.
                            if down % (2 * SQUARE) == 0 {
                                let next = columns[done + SQUARE..].iter().take(SQUARE);
                                next.for_each(|&column| prefetch(start.wrapping_offset(rows[row] + column)));
                            }
                            if PACK { simd.transpose(scattered, dense) } else { simd.transpose(dense, scattered) }
                        }
                        done += SQUARE;
                    }
                }
                for column in done..columns.len() {
                    for row in first..first + height {
                        let (from, to) = ends(row, column);
                        to.write(from.read());
                    }
                }
            }
            first += height;
        }
    }
}
