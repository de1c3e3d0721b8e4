//! A matmul as calls to GEMM: one for each matrix of the batch and each chunk of k, cut by rows among the threads.

use std::ops::Range;
use std::sync::Arc;

use talario_core::kernel::{Contraction, Matrix};
use talario_core::math::{Host, Word, WordOp};
use talario_tessero::{Blas, Factor};

use crate::kernels::{Context, Scratch, Stage, Task};

pub(super) struct Gemm {
    blas: Arc<dyn Blas>,
    problem: Contraction,
    /// Of A and B.
    orders: [Order; 2],
}

#[derive(Clone, Copy)]
struct Order {
    transposed: bool,
    leading: usize,
}

/// A matrix in BLAS's terms, which need one stride of 1 and rows or columns that do not overlap.
fn order(matrix: &Matrix) -> Option<Order> {
    let stored = |Matrix { rows, columns, .. }: Matrix, transposed| {
        let leading = if rows.count() == 1 { columns.count() } else { rows.uniform_stride()?.try_into().ok()? };
        let fits = columns.uniform_stride() == Some(1) && leading >= columns.count();
        fits.then_some(Order { transposed, leading })
    };
    stored(*matrix, false).or_else(|| stored(matrix.transposed(), true))
}

fn element(context: &Context<'_>, operand: &Matrix, [matrix, row, column]: [usize; 3]) -> *mut f32 {
    let offset = operand.batch.offset(matrix) + operand.rows.offset(row) + operand.columns.offset(column);
    context.start::<f32>(&operand.view).wrapping_offset(offset)
}

impl Gemm {
    pub fn new(problem: Contraction, blas: Arc<dyn Blas>) -> Option<Self> {
        // A convolution never forms the matrix of its patches.
        if problem.window.is_some() {
            return None;
        }
        Some(Self { blas, problem, orders: [order(&problem.a)?, order(&problem.b)?] })
    }

    /// The rows of all the products, counted end to end.
    fn rows(&self) -> usize {
        self.problem.c.batch.count() * self.problem.chunks() * self.problem.c.rows.count()
    }

    /// # Safety
    /// The bindings are valid for the step, and these rows of this product are the caller's own.
    unsafe fn multiply(&self, context: &Context<'_>, product: usize, rows: Range<usize>) {
        let (problem, [_, n, k]) = (&self.problem, self.problem.sizes());
        let (matrix, chunk) = (product / problem.chunks(), product % problem.chunks());
        let first = chunk * problem.chunk;
        let factor = |Order { transposed, leading }, start| Factor { start, transposed, leading };
        let gemm = talario_tessero::Gemm {
            sizes: [rows.len(), n, problem.chunk.min(k - first)],
            a: factor(self.orders[0], element(context, &problem.a, [matrix, rows.start, first])),
            b: factor(self.orders[1], element(context, &problem.b, [matrix, first, 0])),
            c: element(context, &problem.c, [matrix, rows.start, 0]).wrapping_add(chunk * problem.chunk_stride),
        };
        // SAFETY: the blocks lie within their views. A matmul's result is contiguous, and its bias has that shape.
        unsafe {
            let outcome = self.blas.gemm(gemm);
            let result = std::slice::from_raw_parts_mut(gemm.c, rows.len() * n);
            if let Err(error) = outcome {
                result.fill(f32::NAN);
                return context.faults.fail(error);
            }
            for (row, sums) in rows.zip(result.chunks_mut(n)) {
                if let Some(bias) = &problem.bias {
                    let (start, stride) = (element(context, bias, [matrix, row, 0]), bias.columns.strides[2]);
                    sums.iter_mut().zip(0..).for_each(|(sum, column)| *sum += *start.offset(column * stride));
                }
                if problem.relu {
                    for sum in sums {
                        *sum = f32::from_bits(WordOp::Relu.apply([Word::new(Host, sum.to_bits()); 3]).raw());
                    }
                }
            }
        }
    }
}

impl Stage for Gemm {
    fn cycles(&self) -> usize {
        // Two FMAs a cycle, of eight floats each.
        let [m, n, k] = self.problem.sizes();
        (self.problem.c.batch.count() * m * n).saturating_mul(k) / 16
    }

    fn tasks(&self, threads: usize) -> usize {
        // Each call packs all of B again, so there are no spare tasks.
        threads.min(self.blas.description().callers).min(self.rows())
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let (share, m) = (task.share(self.rows()), self.problem.c.rows.count());
        for product in share.start / m..share.end.div_ceil(m) {
            let rows = share.start.saturating_sub(product * m)..(share.end - product * m).min(m);
            // SAFETY: the caller vouches for the bindings, and the tasks' shares are disjoint.
            unsafe { self.multiply(context, product, rows) };
        }
    }
}
