//! One task of a GEMM: a block of the result, over one chunk of k.

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::DType;
use talario_core::kernel::{Contraction, Matrix};
use talario_core::math::{Word, WordOp};

use super::epilogue::Epilogue;
use super::packing::{STRIP_FLOATS, STRIP_LINES, STRIP_STEPS, pack_panels, pack_strips};
use super::{MAX_DEPTH, MAX_STAGED_ROWS, MAX_WIDTH, PACKED_FLOATS, PACKED_STRIPS, STAGED_FLOATS, passes};
use crate::InstructionSet;
use crate::kernels::copy::{Offsets, Scattered, run_length};
use crate::kernels::linear::Widening;
use crate::kernels::tile::{Earlier, Lines, MAX_ROWS, Panels, Prefetch, Streams, Strip, panel_vectors, strips};
use crate::simd::{CACHE_LINE_FLOATS, Isa, Vectorized, Vectors, load, prefetch, store};

/// A factor with contiguous rows is not packed if it spans no more than this, and so is in L1 as it is.
const UNPACKED_FLOATS: usize = 8 * 1024;

/// Narrow strips wait for the bias and the epilogue until they have this many floats, which share the cost of a call.
const FINISHED_FLOATS: usize = 1536;

/// The pointers are to element (0, 0) of this task's matrices, and the ranges lie within those.
pub(super) struct Block<'a> {
    pub instruction_set: InstructionSet,
    pub problem: &'a Contraction,
    pub a: *mut f32,
    pub b: *mut f32,
    pub c: *mut f32,
    pub bias: *mut f32,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub depth: Range<usize>,
    pub in_place: bool,
    /// Whether A and C are too large to be in L2.
    pub is_large: bool,
    pub streams: Streams,
    /// Set if the block is one panel of a packed B, with the start of any that the task takes next.
    pub next_panel: Option<Option<*const f32>>,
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

        // A last panel that ends within a vector cannot be stored straight to C.
        let ragged = if self.in_place && !width.is_multiple_of(S::F32_LANES) { width % panel_width } else { 0 };
        let direct = self.columns.start..self.columns.end - ragged;

        // A transposed A has a cache line for each k, too many to stay in L1 while several panels go by.
        let is_spread =
            a.columns.strides[2] >= 64 && a.columns.strides[2] as usize * self.depth.len() > UNPACKED_FLOATS;
        let packs_a = a.rows.uniform_stride() == Some(1) && is_spread && width > 2 * panel_width;
        let [mut a_steps, mut b_steps] = [[MaybeUninit::uninit(); MAX_DEPTH]; 2];
        let mut columns = [MaybeUninit::uninit(); MAX_WIDTH];
        let b_columns = Offsets::new(&b.columns, self.columns.start).fill(&mut columns[..width]);
        let has_rows = run_length(b_columns) == width;
        let has_whole_rows = has_rows && width.is_multiple_of(S::F32_LANES);

        for (pass, earlier) in passes(self.problem, self.depth.clone()) {
            let a_steps = Offsets::new(&a.columns, pass.start).fill(&mut a_steps[..pass.len()]);
            let (dtype, start) = (b.view.dtype, b.rows.offset(pass.start) + b_columns[0]);
            let first = self.b.wrapping_byte_offset(start * dtype.size() as isize);
            let b = match b.rows.uniform_stride() {
                _ if self.problem.packed => Panels { dtype, ..Panels::packed::<S>(first, b.rows.count()) },
                _ if dtype != DType::Float32 => {
                    let (first, pitch, depth) =
                        (first.cast(), b.columns.strides[2] as usize * dtype.size(), pass.len());
                    // SAFETY: the columns are within B, and the panels of the widest, deepest block fit.
                    unsafe {
                        Widening { first, dtype, pitch, columns: width, depth, panels, panel_width }
                            .pack(self.instruction_set)
                    };
                    Panels::packed::<S>(panels, depth)
                }
                Some(stride)
                    if has_whole_rows
                        && (self.rows.len() <= MAX_ROWS || stride as usize * pass.len() <= UNPACKED_FLOATS) =>
                {
                    Panels::in_rows::<S>(first, stride)
                }
                _ if has_rows => {
                    let b_steps = Offsets::new(&b.rows, pass.start).fill(&mut b_steps[..pass.len()]);
                    // A spare row keeps the panels from sharing a set of L1.
                    let (first, depth) = (self.b.wrapping_offset(b_columns[0]), pass.len() + 1);
                    // SAFETY: the rows are within B, and the panels of the widest, deepest block fit.
                    unsafe { pack_panels::<S>(first, b_steps, width, panels, depth * panel_width) };
                    Panels::packed::<S>(panels, depth)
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
            let (mut unfinished, mut packed) = (self.rows.start, 0..0);
            for rows in strips(self.rows.clone()) {
                let (mut offsets, mut starts) = ([MaybeUninit::uninit(); MAX_ROWS], [self.a.cast_const(); MAX_ROWS]);
                for (start, &offset) in starts.iter_mut().zip(a_rows.fill(&mut offsets[..rows.len()])) {
                    *start = start.wrapping_offset(offset);
                }
                // An input gradient's window runs backwards, and the processor would fetch the lines that it has left.
                if a.columns.strides[2] < 0 {
                    let ahead = self.a.wrapping_offset(a.rows.offset(rows.end + MAX_ROWS));
                    a_steps.iter().step_by(a.columns.sizes[2]).for_each(|&step| prefetch(ahead.wrapping_offset(step)));
                }
                let (mut steps, is_last) = (a_steps, pass.end == self.depth.end);
                let row = |row: usize| result.wrapping_add((row - self.rows.start) * result_stride);
                // SAFETY: the rows and steps are within A. The result's whole vectors are either this task's own part
                // of C or staged in scratch memory that holds them, as asserted above.
                unsafe {
                    if packs_a {
                        if rows.end > packed.end {
                            packed = rows.start..(rows.start + PACKED_STRIPS * MAX_ROWS).min(self.rows.end);
                            pack_strips(starts[0], a_steps, packed.len(), packed_strips);
                        }
                        let place =
                            |at: usize| packed_strips.wrapping_add(at / MAX_ROWS * STRIP_FLOATS + at % MAX_ROWS);
                        starts = std::array::from_fn(|at| place(rows.start - packed.start + at).cast_const());
                        steps = &STRIP_STEPS[..pass.len()];
                    }
                    let strip = Strip {
                        rows: &starts[..rows.len()],
                        steps,
                        b,
                        vectors: direct.len().div_ceil(S::F32_LANES),
                        result: row(rows.start),
                        result_stride,
                        earlier,
                        upcoming: upcoming.next(),
                        later_rows: self.later_rows(rows.start, a_steps, packs_a.then_some(packed.start)),
                        streams: if is_last && self.is_large { self.streams } else { Streams::default() },
                    };
                    strip.multiply(simd);
                    if direct.end < self.columns.end {
                        self.multiply_ragged(simd, strip, rows.clone(), direct.len(), is_last);
                    }
                    if is_last && ((rows.end - unfinished) * width >= FINISHED_FLOATS || rows.end == self.rows.end) {
                        self.finish(simd, [unfinished..rows.end, direct.clone()], row(unfinished), result_stride);
                        if let Some(epilogue) = self.epilogue.as_ref().filter(|_| self.in_place) {
                            epilogue.run(row(unfinished), width, rows.end - unfinished, result_stride);
                        }
                        unfinished = rows.end;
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

impl Block<'_> {
    /// The part of B that the task reads after this pass, in a share for each strip.
    #[inline(always)]
    fn upcoming(&self, b: Panels, pass: &Range<usize>) -> impl Iterator<Item = Prefetch> + use<> {
        let (row_bytes, strips) = (b.step.unsigned_abs() * b.dtype.size(), self.rows.len().div_ceil(MAX_ROWS));
        let start = self.next_panel.and_then(|next| match pass.end < self.depth.end {
            true => Some(b.start.wrapping_byte_add(pass.len() * row_bytes)),
            false => next,
        });
        start.map(|start| Prefetch::shared(start, pass.len(), row_bytes, strips)).into_iter().flatten()
    }

    /// What the strip from this row on prefetches of A: the next strip, or its share of the next that are packed together,
    /// if those start at `packed`.
    #[inline(always)]
    fn later_rows(&self, row: usize, steps: &[isize], packed: Option<usize>) -> Option<Lines> {
        if !self.is_large || self.problem.window.is_some() || self.next_panel.is_some() {
            return None;
        }
        let (down, along) = (self.problem.a.rows.uniform_stride()?, self.problem.a.columns.uniform_stride()?);
        let at = |row: usize, k: usize| {
            self.a.wrapping_offset(row as isize * down + steps[0] + k as isize * along).cast_const()
        };
        let line = CACHE_LINE_FLOATS as isize;
        if let Some(packed) = packed {
            let share = steps.len().div_ceil(PACKED_STRIPS);
            let start = at(packed + PACKED_STRIPS * MAX_ROWS, (row - packed) / MAX_ROWS * share);
            return Some(Lines { start, groups: (share, along), lines: (STRIP_LINES, line) });
        }
        let groups = (steps.len().div_ceil(CACHE_LINE_FLOATS), line);
        (along == 1).then(|| Lines { start: at(row + MAX_ROWS, 0), groups, lines: (MAX_ROWS, down) })
    }

    /// Multiplies a strip by the block's last panel, which starts `skipped` columns on, by way of scratch memory.
    ///
    /// # Safety
    /// As for [`Strip::multiply`], where the strip has these rows of C.
    #[inline(always)]
    unsafe fn multiply_ragged<S: Isa>(
        &self,
        simd: S,
        strip: Strip<'_>,
        rows: Range<usize>,
        skipped: usize,
        is_last: bool,
    ) {
        let (columns, panel_width) =
            (self.columns.start + skipped..self.columns.end, panel_vectors::<S>() * S::F32_LANES);
        let staged = self.scratch.wrapping_add(PACKED_FLOATS);
        let to_panel = (skipped / panel_width) as isize * strip.b.stride * strip.b.dtype.size() as isize;
        let b = Panels { start: strip.b.start.wrapping_byte_offset(to_panel), ..strip.b };
        let pairs = (0..rows.len()).map(|row| {
            (strip.result.wrapping_add(row * strip.result_stride + skipped), staged.wrapping_add(row * panel_width))
        });
        // SAFETY: the same contract, and the scratch memory holds a tile.
        unsafe {
            if strip.earlier != Earlier::Nothing {
                pairs.clone().for_each(|(own, staged)| staged.copy_from_nonoverlapping(own, columns.len()));
            }
            let vectors = columns.len().div_ceil(S::F32_LANES);
            Strip {
                b,
                vectors,
                result: staged,
                result_stride: panel_width,
                later_rows: None,
                streams: Streams::default(),
                ..strip
            }
            .multiply(simd);
            if is_last {
                self.finish(simd, [rows.clone(), columns.clone()], staged, panel_width);
            }
            pairs.for_each(|(own, staged)| own.copy_from_nonoverlapping(staged, columns.len()));
        }
    }

    /// Applies the bias and the ReLU to finished rows, while they are still in L1.
    ///
    /// # Safety
    /// `result` holds those rows and columns, whole vectors wide.
    #[inline(always)]
    unsafe fn finish<S: Isa>(&self, simd: S, [rows, columns]: [Range<usize>; 2], result: *mut f32, stride: usize) {
        let (width, Contraction { bias, relu, .. }) = (columns.len(), self.problem);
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
                            *first.offset((columns.start + column) as isize * bias.columns.strides[2]);
                    }
                }
            }
            for vector in 0..if *relu { width.div_ceil(S::F32_LANES) } else { vectorised / S::F32_LANES } {
                let column = vector * S::F32_LANES;
                let bias = if column < vectorised {
                    load::<S>(self.bias.add(columns.start + column))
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
