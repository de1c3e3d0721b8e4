//! Batches of tiny matrices, for which the GEMM's setup would take longer than its arithmetic.
//!
//! Here each lane has a matrix of its own, and the operands are interleaved in scratch memory.

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{Axis, Contraction, Matrix};
use talario_core::math::{Word, WordOp};

use super::epilogue::Epilogue;
use crate::kernels::copy::{Offsets, Scattered};
use crate::kernels::lanes::MAX_LANES;
use crate::kernels::pointwise::Pointwise;
use crate::kernels::{Context, Scratch, Stage, Task, part, pieces};
use crate::simd::{Isa, SQUARE, Vectorized, Vectors, load, store};

/// The most elements of a matrix.
const MAX_ELEMENTS: usize = 256;

/// The rows and columns that are summed side by side, which cover an FMA's latency.
const TILE: [usize; 2] = [2, 4];

pub(super) fn pays(problem: &Contraction, lanes: usize) -> bool {
    let [m, n, k] = problem.sizes();
    let is_plain = problem.window.is_none() && !problem.packed && problem.bias.is_none();
    is_plain && lanes > 1 && problem.c.batch.count() >= SQUARE && (m * k).max(k * n).max(m * n) <= MAX_ELEMENTS
}

pub(super) struct Tiny {
    pub problem: Contraction,
    pub epilogue: Option<Pointwise>,
    pub lanes: usize,
}

impl Stage for Tiny {
    fn cycles(&self) -> usize {
        let [m, n, k] = self.problem.sizes();
        self.problem.c.batch.count() * (m * k + k * n + m * n + 2 * m * n * k / self.lanes) / 2
            + self.epilogue.as_ref().map_or(0, Stage::cycles)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        context.instruction_set.dispatch(Batch {
            problem: &self.problem,
            context,
            matrices: part(self.problem.c.batch.count(), self.lanes, task.index, task.count),
            scratch: scratch.start(),
            epilogue: Epilogue::of(self.epilogue.as_ref(), &self.problem, context, scratch),
        });
    }
}

/// One operand, and the place of its interleaved copy.
struct Interleaved<'a> {
    start: *mut f32,
    batch: Offsets<'a>,
    /// The offsets of a matrix's elements, in the order in which they lie in memory. The copy has the same order.
    elements: &'a [isize],
    copy: *mut f32,
    /// The floats in the copy from one row to the next, and from one column to the next.
    steps: [usize; 2],
}

impl<'a> Interleaved<'a> {
    #[inline(always)]
    fn new(
        matrix: &'a Matrix,
        batch: &Batch<'_>,
        copy: *mut f32,
        table: &'a mut [MaybeUninit<isize>],
        lanes: usize,
    ) -> Self {
        let [rows, columns] = [matrix.rows, matrix.columns].map(|axis| (axis.count(), axis.strides[2]));
        let (order, steps) = match columns.1 {
            1 => ([rows, columns], [columns.0 * lanes, lanes]),
            _ => ([columns, rows], [lanes, rows.0 * lanes]),
        };
        Self {
            start: batch.context.start(&matrix.view),
            batch: Offsets::new(&matrix.batch, batch.matrices.start),
            elements: Offsets::new(&Axis::new(order), 0).fill(&mut table[..rows.0 * columns.0]),
            copy,
            steps,
        }
    }

    /// Copies the next matrices into the lanes if `PACK`, and otherwise out of them.
    ///
    /// # Safety
    /// The operand has that many more, and the copy has a vector for each element.
    #[inline(always)]
    unsafe fn exchange<S: Isa, const PACK: bool>(&mut self, simd: S, count: usize) {
        let mut table = [MaybeUninit::uninit(); MAX_LANES];
        let next = Scattered { start: self.start, rows: self.elements, columns: self.batch.fill(&mut table[..count]) };
        // SAFETY: the same contract.
        unsafe { next.copy::<S, PACK>(simd, self.copy, S::F32_LANES) }
    }

    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> *mut f32 {
        self.copy.wrapping_add(row * self.steps[0] + column * self.steps[1])
    }
}

/// One task's matrices.
struct Batch<'a> {
    problem: &'a Contraction,
    context: &'a Context<'a>,
    matrices: Range<usize>,
    scratch: *mut f32,
    epilogue: Option<Epilogue<'a>>,
}

impl Vectorized for Batch<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let ([m, n, k], lanes) = (self.problem.sizes(), S::F32_LANES);
        let [a_table, b_table, c_table] = &mut [[MaybeUninit::uninit(); MAX_ELEMENTS]; 3];
        let mut a = Interleaved::new(&self.problem.a, &self, self.scratch, a_table, lanes);
        let mut b = Interleaved::new(&self.problem.b, &self, a.copy.wrapping_add(m * k * lanes), b_table, lanes);
        let mut c = Interleaved::new(&self.problem.c, &self, b.copy.wrapping_add(k * n * lanes), c_table, lanes);
        // SAFETY: the matrices are this task's own, and the scratch memory holds a vector for each element of all three
        // operands. Lanes past the last matrix keep stale floats, and are never copied out.
        unsafe {
            for matrices in pieces(self.matrices.clone(), lanes) {
                a.exchange::<S, true>(simd, matrices.len());
                b.exchange::<S, true>(simd, matrices.len());
                for top in (0..m).step_by(TILE[0]) {
                    // A tile that hangs over the edge computes the last row or column again.
                    let rows: [usize; TILE[0]] = std::array::from_fn(|row| (top + row).min(m - 1));
                    for left in (0..n).step_by(TILE[1]) {
                        let columns: [usize; TILE[1]] = std::array::from_fn(|column| (left + column).min(n - 1));
                        let mut sums = [[simd.splat_f32s(0.0); TILE[1]]; TILE[0]];
                        for at in 0..k {
                            for row in 0..TILE[0] {
                                for column in 0..TILE[1] {
                                    let (x, y) = (load::<S>(a.at(rows[row], at)), load::<S>(b.at(at, columns[column])));
                                    sums[row][column] = simd.mul_add_f32s(x, y, sums[row][column]);
                                }
                            }
                        }
                        for row in 0..TILE[0] {
                            for column in 0..TILE[1] {
                                let sum = Word::new(Vectors(simd), sums[row][column]);
                                let sum = if self.problem.relu { WordOp::Relu.apply([sum; 3]) } else { sum };
                                store::<S>(c.at(rows[row], columns[column]), sum.raw());
                            }
                        }
                    }
                }
                c.exchange::<S, false>(simd, matrices.len());
            }
            if let Some(epilogue) = self.epilogue.filter(|_| !self.matrices.is_empty()) {
                let len = self.matrices.len() * m * n;
                epilogue.run(c.start.add(self.matrices.start * m * n), len, 1, len);
            }
        }
    }
}
