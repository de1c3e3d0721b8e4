//! One task of a GEMM: a block of the result, over one chunk of k.

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{Contraction, Matrix};
use talario_core::math::{Word, WordOp};

use super::copy::{Offsets, Scattered};
use super::tile::{MAX_ROWS, Strip, panel_vectors};
use super::{MAX_DEPTH, MAX_STAGED_ROWS, MAX_WIDTH, PACKED_FLOATS, STAGED_FLOATS};
use crate::kernels::pieces;
use crate::simd::{Isa, Vectorized, Vectors, load, store};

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
    pub scratch: *mut f32,
}

impl Vectorized for Block<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Contraction { a, b, c, .. } = self.problem;
        let (width, panel_width) = (self.columns.len(), panel_vectors::<S>() * S::F32_LANES);
        let padded_width = width.next_multiple_of(panel_width);
        let (panels, staged) = (self.scratch, self.scratch.wrapping_add(PACKED_FLOATS));
        let packed_strip = staged.wrapping_add(STAGED_FLOATS);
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
        let passes = self.depth.len().div_ceil(MAX_DEPTH);
        let [mut a_steps, mut b_steps] = [[MaybeUninit::uninit(); MAX_DEPTH]; 2];
        let mut columns = [MaybeUninit::uninit(); MAX_WIDTH];
        let b_columns = Offsets::new(&b.columns, self.columns.start).fill(&mut columns[..width]);

        for pass in pieces(self.depth.clone(), self.depth.len().div_ceil(passes)) {
            let a_steps = Offsets::new(&a.columns, pass.start).fill(&mut a_steps[..pass.len()]);
            let b_steps = Offsets::new(&b.rows, pass.start).fill(&mut b_steps[..pass.len()]);
            for (index, columns) in b_columns.chunks(panel_width).enumerate() {
                let panel = panels.wrapping_add(index * panel_width * pass.len());
                // SAFETY: the offsets are within B, and the panels of the widest, deepest block fit. Columns past
                // the width keep stale floats, whose products are never copied out.
                unsafe {
                    Scattered { start: self.b, rows: b_steps, columns }.copy::<S, true>(simd, panel, panel_width)
                };
            }

            let mut a_rows = Offsets::new(&a.rows, self.rows.start);
            for rows in pieces(self.rows.clone(), MAX_ROWS) {
                let (mut offsets, mut starts) = ([MaybeUninit::uninit(); MAX_ROWS], [self.a.cast_const(); MAX_ROWS]);
                for (start, &offset) in starts.iter_mut().zip(a_rows.fill(&mut offsets[..rows.len()])) {
                    *start = start.wrapping_offset(offset);
                }
                let mut steps = a_steps;
                // SAFETY: the rows and steps are within A. The result is whole vectors wide, and either this
                // task's own part of C or staged in scratch memory that holds it, as asserted above.
                unsafe {
                    if pack_strips && rows.len() == MAX_ROWS {
                        for (k, &step) in a_steps.iter().enumerate() {
                            packed_strip.add(k * MAX_ROWS).copy_from_nonoverlapping(starts[0].offset(step), MAX_ROWS);
                        }
                        (starts, steps) = (
                            std::array::from_fn(|row| packed_strip.add(row).cast_const()),
                            &PACKED_STEPS[..pass.len()],
                        );
                    }
                    let result = result.add((rows.start - self.rows.start) * result_stride);
                    let (vectors, resume) = (width.div_ceil(S::F32_LANES), pass.start > self.depth.start);
                    Strip { rows: &starts[..rows.len()], steps, panels, vectors, result, result_stride, resume }
                        .multiply(simd);
                    if pass.end == self.depth.end {
                        self.finish(simd, rows, result, result_stride);
                    }
                }
            }
        }

        if !self.in_place {
            let mut rows = [MaybeUninit::uninit(); MAX_STAGED_ROWS];
            let rows = Offsets::new(&c.rows, self.rows.start).fill(&mut rows[..self.rows.len()]);
            let columns = Offsets::new(&c.columns, self.columns.start).fill(&mut columns[..width]);
            // SAFETY: the offsets are this task's own part of C.
            unsafe { Scattered { start: self.c, rows, columns }.copy::<S, false>(simd, staged, padded_width) };
        }
    }
}

impl Block<'_> {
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
