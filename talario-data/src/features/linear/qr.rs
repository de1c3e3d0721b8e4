//! QR decompositions by Householder reflections. The matrices are scaled so that no square overflows.

use std::array;
use std::ops::Range;

use talario_core::Result;
use talario_core::limits::Limits;

use super::matrix::{Matrix, axpy, divide, dot, norm, vectorized};

/// A length that counts as zero, because its square is about to underflow.
pub const TINY: f64 = 1e-140;

/// How many reflections are applied in one pass over a column.
const BLOCK: usize = 4;

/// How many columns are factored together, so that they stay in the cache while earlier reflections are applied to
/// them.
const PANEL: usize = 8 * BLOCK;

/// How many rows [`triangular_factor`] takes in at a time.
const BAND: usize = 512;

/// Replaces `x` by the `v` of the reflection `I - v vᵀ` that maps `x` onto the first axis. Returns its coordinate
/// there.
pub fn householder(x: &mut [f64]) -> f64 {
    let length = norm(x);
    if length < TINY {
        x.fill(0.0);
        return 0.0;
    }
    let image = -length.copysign(x[0]);
    x[0] -= image;
    divide(x, (length * x[0].abs()).sqrt());
    image
}

/// `x = (I - v vᵀ) x`
pub fn reflect(v: &[f64], x: &mut [f64]) {
    axpy(x, -dot(v, x), v);
}

/// An orthogonal matrix `Q`, as a product of reflections. Column `k` holds the `v` of the `k`-th, from row `k` on.
pub struct Reflections(pub Matrix);

impl Reflections {
    /// `x = Q x`
    pub fn apply(&self, x: &mut [f64]) -> Result<()> {
        self.apply_in_order((0..self.0.width).rev(), x)
    }

    /// `x = Qᵀ x`
    pub fn apply_transposed(&self, x: &mut [f64]) -> Result<()> {
        self.apply_in_order(0..self.0.width, x)
    }

    fn apply_in_order(&self, order: impl Iterator<Item = usize>, x: &mut [f64]) -> Result<()> {
        Limits::current().iter(order).try_for_each(|k| k.map(|k| reflect(&self.0.column(k)[k..], &mut x[k..])))
    }
}

/// `A = Q R`, for a matrix with no more columns than rows.
pub fn qr(mut a: Matrix) -> Result<(Reflections, Matrix)> {
    let mut r = Matrix::zeros(a.width, a.width)?;
    decompose(&mut a, 0, &mut r)?;
    Ok((Reflections(a), r))
}

/// The `R` of a tall matrix that is never held whole: the triangular `r`, with `rows` more rows below it.
/// `write(column, range, cells)` gives a part of those.
pub fn triangular_factor(
    mut r: Matrix,
    rows: usize,
    write: impl Fn(usize, Range<usize>, &mut [f64]),
) -> Result<Matrix> {
    let (size, band) = (r.width, rows.clamp(1, BAND));
    let mut stacked = Matrix::zeros(size + band, size)?;
    for start in (0..rows).step_by(band) {
        let range = start..rows.min(start + band);
        for (at, column) in stacked.columns_mut().enumerate() {
            column[..=at].copy_from_slice(&r.column(at)[..=at]);
            write(at, range.clone(), &mut column[size..][..range.len()]);
            column[size + range.len()..].fill(0.0);
        }
        decompose(&mut stacked, size, &mut r)?;
    }
    Ok(r)
}

/// Replaces `a` by its reflections, and writes its `R`. The first `triangular_rows` are upper triangular already.
fn decompose(a: &mut Matrix, triangular_rows: usize, r: &mut Matrix) -> Result<()> {
    let (limits, height, width) = (Limits::current(), a.height, a.width);
    let mut blocks = Vec::<Block>::new();
    for start in (0..width).step_by(PANEL) {
        let end = width.min(start + PANEL);
        let apply = |block: &Block, a: &mut Matrix, from: usize| {
            let (finished, columns) = a.cells[..end * height].split_at_mut(from * height);
            limits.check(0).map(|()| block.apply(finished, columns, height))
        };
        blocks.iter().try_for_each(|block| apply(block, a, start))?;
        for first in (start..end).step_by(BLOCK) {
            limits.check(0)?;
            let next = end.min(first + BLOCK);
            for at in first..next {
                let (above, below) = a.column_mut(at).split_at_mut(at);
                r.column_mut(at)[..at].copy_from_slice(above);
                above.fill(0.0);
                r[(at, at)] = householder(below);
                for later in at + 1..next {
                    let (v, column) = a.column_pair(at, later);
                    reflect(&v[at..], &mut column[at..]);
                }
            }
            if next < width {
                let block = Block::new(a, first, next.max(triangular_rows));
                apply(&block, a, next)?;
                blocks.push(block);
            }
        }
    }
    Ok(())
}

/// [`BLOCK`] successive reflections. Their vectors are non-zero only in rows `first..first + BLOCK` and from `tail` on.
struct Block {
    first: usize,
    tail: usize,
    /// The dot product of each with the earlier ones.
    overlaps: [[f64; BLOCK]; BLOCK],
}

impl Block {
    fn new(a: &Matrix, first: usize, tail: usize) -> Self {
        let v = |k| &a.column(first + k)[first..];
        let overlaps =
            array::from_fn(|k| array::from_fn(|earlier| if earlier < k { dot(v(k), v(earlier)) } else { 0.0 }));
        Self { first, tail, overlaps }
    }

    /// Reflects `columns`, two at a time. The reflections are among the `finished` columns.
    fn apply(&self, finished: &[f64], columns: &mut [f64], height: usize) {
        let vs = array::from_fn(|k| &finished[(self.first + k) * height..][..height]);
        for pair in columns.chunks_mut(2 * height) {
            let (a, b) = pair.split_at_mut(height);
            if b.is_empty() { self.reflect(vs, [a]) } else { self.reflect(vs, [a, b]) }
        }
    }

    fn reflect<const N: usize>(&self, vs: [&[f64]; BLOCK], columns: [&mut [f64]; N]) {
        // The rows before `aligned` go one by one, and the rest four at a time.
        let aligned = self.tail + (vs[0].len() - self.tail) % 4;
        let single_rows = (self.first..self.first + BLOCK).chain(self.tail..aligned);
        let tails = vs.map(|v| &v[aligned..]);
        let sums = dots(tails, columns.each_ref().map(|column| &column[aligned..]));
        for (column, sums) in columns.into_iter().zip(sums) {
            let mut weights = [0.0; BLOCK];
            for k in 0..BLOCK {
                let product =
                    single_rows.clone().fold(sums[k].iter().sum(), |sum: f64, row| sum + vs[k][row] * column[row]);
                weights[k] = (0..k).fold(product, |rest, earlier| rest - self.overlaps[k][earlier] * weights[earlier]);
            }
            for row in single_rows.clone() {
                column[row] -= (0..BLOCK).map(|k| weights[k] * vs[k][row]).sum::<f64>();
            }
            subtract(&mut column[aligned..], weights, tails);
        }
    }
}

/// The dot product of each column with each `v`, as four partial sums.
#[inline(never)]
fn dots<const N: usize>(vs: [&[f64]; BLOCK], columns: [&[f64]; N]) -> [[[f64; 4]; BLOCK]; N] {
    let (vs, columns) = (vs.map(|v| v.as_chunks::<4>().0), columns.map(|column| column.as_chunks::<4>().0));
    vectorized(
        #[inline(always)]
        || {
            let mut sums = [[[0.0; 4]; BLOCK]; N];
            // Slices of one known length need no bounds checks in the loop.
            let (len, mut columns) = (vs[0].len(), columns);
            let [v0, v1, v2, v3] = [vs[0], &vs[1][..len], &vs[2][..len], &vs[3][..len]];
            for column in &mut columns {
                *column = &column[..len];
            }
            for at in 0..len {
                let vs = [v0[at], v1[at], v2[at], v3[at]];
                for n in 0..N {
                    let cells = columns[n][at];
                    for k in 0..BLOCK {
                        for lane in 0..4 {
                            sums[n][k][lane] += vs[k][lane] * cells[lane];
                        }
                    }
                }
            }
            sums
        },
    )
}

/// `column -= Σ weights[k] * vs[k]`
fn subtract(column: &mut [f64], [w0, w1, w2, w3]: [f64; BLOCK], [v0, v1, v2, v3]: [&[f64]; BLOCK]) {
    vectorized(
        #[inline(always)]
        move || {
            for ((((cell, v0), v1), v2), v3) in column.iter_mut().zip(v0).zip(v1).zip(v2).zip(v3) {
                *cell -= (w0 * v0 + w1 * v1) + (w2 * v2 + w3 * v3);
            }
        },
    );
}

/// `A P = Q R` with column pivoting, which reveals the rank.
pub struct PivotedQr {
    pub q: Reflections,
    /// It has as many rows as the rank.
    pub r: Matrix,
    /// The column of `A` in each place.
    pub order: Vec<usize>,
}

impl PivotedQr {
    /// Decomposes a square matrix. It stops once every other column is within 1 of the span of the pivots.
    pub fn new(mut a: Matrix) -> Result<Self> {
        let (limits, size) = (Limits::current(), a.width);
        let (mut order, mut diagonal) = (Vec::from_iter(0..size), Vec::new());
        let mut distances = Vec::from_iter((0..size).map(|at| norm(a.column(at))));
        for step in 0..size {
            limits.check(0)?;
            let pivot = (step..size).fold(step, |best, at| if distances[at] > distances[best] { at } else { best });
            if distances[pivot] <= 1.0 {
                break;
            }
            if pivot != step {
                let (here, there) = a.column_pair(step, pivot);
                here.swap_with_slice(there);
                order.swap(step, pivot);
            }
            diagonal.push(householder(&mut a.column_mut(step)[step..]));
            for (later, distance) in distances.iter_mut().enumerate().skip(step + 1) {
                let (v, column) = a.column_pair(step, later);
                reflect(&v[step..], &mut column[step..]);
                *distance = norm(&column[step + 1..]);
            }
        }
        let rank = diagonal.len();
        let mut r = Matrix::zeros(rank, size)?;
        for (at, column) in r.columns_mut().enumerate() {
            column[..at.min(rank)].copy_from_slice(&a.column(at)[..at.min(rank)]);
        }
        diagonal.into_iter().enumerate().for_each(|(at, value)| r[(at, at)] = value);
        a.cells.truncate(rank * size);
        Ok(Self { q: Reflections(Matrix { width: rank, ..a }), r, order })
    }
}
