//! Copies between a matrix with any strides and a dense block: packing B, and writing out a staged result.

use talario_core::kernel::Axis;

use crate::simd::{Isa, SQUARE, load, store};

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

    /// Fills `table` with the next offsets.
    #[inline(always)]
    pub fn fill<'t>(&mut self, table: &'t mut [std::mem::MaybeUninit<isize>]) -> &'t [isize] {
        let Axis { sizes, strides } = *self.axis;
        for entry in table.iter_mut() {
            entry.write(self.offset);
            self.coordinates[2] += 1;
            self.offset += strides[2];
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

#[inline(always)]
fn consecutive(offsets: &[isize]) -> bool {
    offsets.iter().zip(offsets[0]..).fold(true, |all, (&offset, expected)| all & (offset == expected))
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
        let by_rows = consecutive(columns);
        let mut row = 0;
        while row < rows.len() {
            // Whole vectors or squares go first, and what is left of those rows goes a float at a time.
            let (mut height, mut done) = (1, 0);
            // SAFETY: each vector or square is consecutive at both ends and within both matrices.
            unsafe {
                if by_rows {
                    let (from, to) = ends(row, 0);
                    while done + S::F32_LANES <= columns.len() {
                        store::<S>(to.add(done), load::<S>(from.add(done)));
                        done += S::F32_LANES;
                    }
                } else if rows.get(row..row + SQUARE).is_some_and(consecutive) {
                    height = SQUARE;
                    for square in columns.as_chunks::<SQUARE>().0 {
                        let scattered = square.map(|column| start.offset(rows[row] + column));
                        let dense = std::array::from_fn(|at| block.add((row + at) * stride + done));
                        let (from, to) = if PACK { (scattered, dense) } else { (dense, scattered) };
                        simd.transpose(from.map(<*mut f32>::cast_const), to);
                        done += SQUARE;
                    }
                }
                for column in done..columns.len() {
                    for row in row..row + height {
                        let (from, to) = ends(row, column);
                        to.write(from.read());
                    }
                }
            }
            row += height;
        }
    }
}
