//! One task of a GEMM: a block of the result, over one chunk of k.

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{Contraction, Matrix};
use talario_core::math::{Word, WordOp};

use super::epilogue::Epilogue;
use super::{MAX_DEPTH, MAX_STAGED_ROWS, MAX_WIDTH, PACKED_FLOATS, PACKED_STRIPS, STAGED_FLOATS, passes};
use crate::kernels::copy::{Offsets, Scattered, run_length};
use crate::kernels::pieces;
use crate::kernels::tile::{MAX_ROWS, Panels, Prefetch, Strip, panel_vectors};
use crate::simd::{Isa, Vectorized, Vectors, load, prefetch, store};

/// A B with contiguous rows is not packed if it spans no more than this, and so is in L1 as it is.
const UNPACKED_FLOATS: usize = 8 * 1024;

/// The offsets along k in a strip of A that has been packed.
static PACKED_STEPS: [isize; MAX_DEPTH] = {
    let (mut steps, mut k) = ([0; MAX_DEPTH], 0);
    while k < MAX_DEPTH {
        steps[k] = (k * MAX_ROWS) as isize;
        k += 1;
    }
    steps
};

/// The pointers are to element (0, 0) of this task's matrices, and the ranges lie within those.
pub(super) struct Block<'a> {
    pub problem: &'a Contraction,
    pub a: *mut f32,
    pub b: *mut f32,
    pub c: *mut f32,
    pub bias: *mut f32,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub depth: Range<usize>,
    pub in_place: bool,
    /// If the block is one panel of a packed B, whether the task takes the one that lies after it too.
    pub has_next_panel: Option<bool>,
    pub scratch: *mut f32,
    pub epilogue: Option<Epilogue<'a>>,
}

impl Vectorized for Block<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Contraction { a, b, c, .. } = self.problem;
        let (width, panel_width) = (self.columns.len(), panel_vectors::<S>() * S::F32_LANES);
        let padded_width = width.next_multiple_of(panel_width);
        let (panels, staged) = (self.scratch, self.scratch.wrapping_add(PACKED_FLOATS));
        let packed_strips = staged.wrapping_add(STAGED_FLOATS);
        let (result, result_stride) = match self.in_place {
            true => (
                self.c.wrapping_offset(c.rows.offset(self.rows.start)).wrapping_add(self.columns.start),
                c.rows.strides[2] as usize,
            ),
            false => (staged, padded_width),
        };
        assert!(self.in_place || self.rows.len() * padded_width <= STAGED_FLOATS);

        // A transposed A has a cache line for each k, too many to stay in L1 while several panels go by.
        let pack_strips = a.rows.uniform_stride() == Some(1) && a.columns.strides[2] >= 64 && width > 2 * panel_width;
        let [mut a_steps, mut b_steps] = [[MaybeUninit::uninit(); MAX_DEPTH]; 2];
        let mut columns = [MaybeUninit::uninit(); MAX_WIDTH];
        let b_columns = Offsets::new(&b.columns, self.columns.start).fill(&mut columns[..width]);
        let has_whole_rows = width.is_multiple_of(S::F32_LANES) && run_length(b_columns) == width;

        for (pass, earlier) in passes(self.problem, self.depth.clone()) {
            let a_steps = Offsets::new(&a.columns, pass.start).fill(&mut a_steps[..pass.len()]);
            let (dtype, start) = (b.view.dtype, b.rows.offset(pass.start) + b_columns[0]);
            let first = self.b.wrapping_byte_offset(start * dtype.size() as isize);
            let b = match b.rows.uniform_stride() {
                _ if self.problem.packed => Panels { dtype, ..Panels::packed::<S>(first, b.rows.count()) },
                Some(stride)
                    if has_whole_rows
                        && (self.rows.len() <= MAX_ROWS || stride as usize * pass.len() <= UNPACKED_FLOATS) =>
                {
                    Panels::in_rows::<S>(first, stride)
                }
                _ => {
                    let b_steps = Offsets::new(&b.rows, pass.start).fill(&mut b_steps[..pass.len()]);
                    for (index, columns) in b_columns.chunks(panel_width).enumerate() {
                        let panel = panels.wrapping_add(index * panel_width * pass.len());
                        // SAFETY: the offsets are within B, and the panels of the widest, deepest block fit. Columns past
                        // the width keep stale floats, whose products are never copied out.
                        unsafe {
                            Scattered { start: self.b, rows: b_steps, columns }.copy::<S, true>(
                                simd,
                                panel,
                                panel_width,
                            )
                        };
                    }
                    Panels::packed::<S>(panels, pass.len())
                }
            };

            let mut upcoming = self.upcoming(b, &pass);
            let mut a_rows = Offsets::new(&a.rows, self.rows.start);
            for rows in pieces(self.rows.clone(), MAX_ROWS) {
                let (mut offsets, mut starts) = ([MaybeUninit::uninit(); MAX_ROWS], [self.a.cast_const(); MAX_ROWS]);
                for (start, &offset) in starts.iter_mut().zip(a_rows.fill(&mut offsets[..rows.len()])) {
                    *start = start.wrapping_offset(offset);
                }
                // An input gradient's window runs backwards, and the processor would fetch the lines that it has left.
                if a.columns.strides[2] < 0 {
                    let ahead = self.a.wrapping_offset(a.rows.offset(rows.end + MAX_ROWS));
                    a_steps.iter().step_by(a.columns.sizes[2]).for_each(|&step| prefetch(ahead.wrapping_offset(step)));
                }
                let mut steps = a_steps;
                // SAFETY: the rows and steps are within A. The result is whole vectors wide, and either this
                // task's own part of C or staged in scratch memory that holds it, as asserted above.
                unsafe {
                    if pack_strips && rows.len() == MAX_ROWS {
                        let strip = (rows.start - self.rows.start) / MAX_ROWS % PACKED_STRIPS;
                        if strip == 0 {
                            let strips = PACKED_STRIPS.min((self.rows.end - rows.start) / MAX_ROWS);
                            pack_transposed(starts[0], a_steps, strips, packed_strips);
                        }
                        let packed_strip = packed_strips.add(strip * pass.len() * MAX_ROWS);
                        (starts, steps) = (
                            std::array::from_fn(|row| packed_strip.add(row).cast_const()),
                            &PACKED_STEPS[..pass.len()],
                        );
                    }
                    let result = result.add((rows.start - self.rows.start) * result_stride);
                    let vectors = width.div_ceil(S::F32_LANES);
                    let (starts, upcoming) = (&starts[..rows.len()], upcoming.next());
                    Strip { rows: starts, steps, b, vectors, result, result_stride, earlier, upcoming }.multiply(simd);
                    if pass.end == self.depth.end {
                        self.finish(simd, rows.clone(), result, result_stride);
                        if let Some(epilogue) = self.epilogue.as_ref().filter(|_| self.in_place) {
                            epilogue.run(result, width, rows.len(), result_stride);
                        }
                    }
                }
            }
        }

        if !self.in_place {
            let mut rows = [MaybeUninit::uninit(); MAX_STAGED_ROWS];
            let rows = Offsets::new(&c.rows, self.rows.start).fill(&mut rows[..self.rows.len()]);
            let columns = Offsets::new(&c.columns, self.columns.start).fill(&mut columns[..width]);
            // SAFETY: the offsets are this task's own part of C.
            unsafe {
                let part = Scattered { start: self.c, rows, columns };
                part.copy::<S, false>(simd, staged, padded_width);
                self.epilogue.inspect(|epilogue| epilogue.run_scattered(&part));
            }
        }
    }
}

/// Packs neighbouring strips of an A whose columns are contiguous, one after another.
///
/// # Safety
/// `first` plus each step starts that many strips' rows within A, and `packed` has room for them.
#[inline(always)]
unsafe fn pack_transposed(first: *const f32, steps: &[isize], strips: usize, packed: *mut f32) {
    for (k, &step) in steps.iter().enumerate() {
        for strip in 0..strips {
            // SAFETY: the caller vouches for both.
            unsafe {
                let to = packed.add((strip * steps.len() + k) * MAX_ROWS);
                to.copy_from_nonoverlapping(first.offset(step).add(strip * MAX_ROWS), MAX_ROWS);
            }
        }
    }
}

impl Block<'_> {
    /// The part of B that the task reads after this pass, in a share for each strip.
    #[inline(always)]
    fn upcoming(&self, b: Panels, pass: &Range<usize>) -> impl Iterator<Item = Prefetch> + use<> {
        let rows_on = self.has_next_panel.and_then(|has_next| match pass.end < self.depth.end {
            true => Some(pass.len()),
            false => has_next.then(|| self.problem.b.rows.count() + self.depth.start - pass.start),
        });
        let (row_bytes, strips) = (b.step.unsigned_abs() * b.dtype.size(), self.rows.len().div_ceil(MAX_ROWS));
        let shared =
            |rows| Prefetch::shared(b.start.wrapping_byte_add(rows * row_bytes), pass.len(), row_bytes, strips);
        rows_on.map(shared).into_iter().flatten()
    }

    /// Applies the bias and the ReLU to finished rows, while they are still in L1.
    ///
    /// # Safety
    /// `result` holds those rows, whole vectors wide.
    #[inline(always)]
    unsafe fn finish<S: Isa>(&self, simd: S, rows: Range<usize>, result: *mut f32, stride: usize) {
        let (width, Contraction { bias, relu, .. }) = (self.columns.len(), self.problem);
        // A bias that is one row, as a layer's is, is added a vector at a time. Any other is added beforehand.
        let is_one_row = |bias: &&Matrix| {
            bias.columns.strides[2] == 1
                && bias.rows.strides.iter().zip(bias.rows.sizes).all(|(&stride, size)| stride == 0 || size == 1)
        };
        let vectorised = bias.as_ref().filter(is_one_row).map_or(0, |_| width / S::F32_LANES * S::F32_LANES);
        // SAFETY: the caller vouches for the result, and the bias has the shape of C.
        unsafe {
            if let Some(bias) = bias.as_ref().filter(|_| vectorised < width) {
                for (at, row) in rows.clone().enumerate() {
                    let first = self.bias.offset(bias.rows.offset(row));
                    for column in vectorised..width {
                        *result.add(at * stride + column) +=
                            *first.offset((self.columns.start + column) as isize * bias.columns.strides[2]);
                    }
                }
            }
            for vector in 0..if *relu { width.div_ceil(S::F32_LANES) } else { vectorised / S::F32_LANES } {
                let column = vector * S::F32_LANES;
                let bias = if column < vectorised {
                    load::<S>(self.bias.add(self.columns.start + column))
                } else {
                    simd.splat_f32s(-0.0)
                };
                for at in 0..rows.len() {
                    let sums = result.add(at * stride + column);
                    let sum = Word::new(Vectors(simd), simd.add_f32s(load::<S>(sums), bias));
                    store::<S>(sums, if *relu { WordOp::Relu.apply([sum; 3]) } else { sum }.raw());
                }
            }
        }
    }
}
