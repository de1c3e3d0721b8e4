//! Singular values and right singular vectors, by the method of Golub and Kahan.

use std::mem::take;

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::matrix::{Matrix, axpy};
use super::qr::{Reflections, TINY, householder, reflect};

/// Two or three sweeps for each singular value are usual.
const MAX_SWEEPS_PER_VALUE: usize = 75;

/// The SVD of a square matrix. It keeps the reflections and rotations, and builds only the vectors that are asked for.
pub struct Svd {
    /// Each singular value and its place on the diagonal, largest first.
    values: Vec<(f64, usize)>,
    reflections: Reflections,
    rotations: Vec<Rotation>,
}

/// A Givens rotation of two columns.
struct Rotation {
    columns: [u32; 2],
    cos: f64,
    sin: f64,
}

impl Svd {
    pub fn new(a: Matrix) -> Result<Self> {
        let (mut bidiagonal, reflections) = Bidiagonal::reduce(a)?;
        bidiagonal.diagonalize()?;
        let mut values = Vec::from_iter(bidiagonal.diagonal.iter().map(|value| value.abs()).zip(0..));
        values.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(Self { values, reflections, rotations: bidiagonal.rotations })
    }

    /// Largest first.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|&(value, _)| value)
    }

    /// The first right singular vectors, as columns.
    pub fn right_vectors(self, count: usize) -> Result<Matrix> {
        // With the vectors as rows, a rotation works on contiguous memory.
        let mut rows = Matrix::zeros(count, self.values.len())?;
        (0..count).for_each(|at| rows[(at, self.values[at].1)] = 1.0);
        for rotation in Limits::current().iter(self.rotations.into_iter().rev()) {
            let Rotation { columns: [first, second], cos, sin } = rotation?;
            let (first, second) = rows.column_pair(first as usize, second as usize);
            for (a, b) in first.iter_mut().zip(second) {
                (*a, *b) = (cos * *a - sin * *b, sin * *a + cos * *b);
            }
        }
        let mut vectors = rows.transposed()?;
        vectors.columns_mut().try_for_each(|vector| self.reflections.apply(vector))?;
        Ok(vectors)
    }
}

/// An upper bidiagonal matrix, and the rotations that were applied to its columns.
struct Bidiagonal {
    diagonal: Vec<f64>,
    /// Element `i` is in row `i` and column `i + 1`.
    above: Vec<f64>,
    rotations: Vec<Rotation>,
    limits: Limits,
}

/// The cosine and sine of the rotation that takes `(a, b)` to `(length, 0)`, and that length.
fn givens(a: f64, b: f64) -> (f64, f64, f64) {
    let length = libm::hypot(a, b);
    if length == 0.0 { (1.0, 0.0, 0.0) } else { (a / length, b / length, length) }
}

impl Bidiagonal {
    /// Clears columns and rows in turn by reflections, and gives those that were applied from the right.
    fn reduce(mut a: Matrix) -> Result<(Self, Reflections)> {
        let (limits, size) = (Limits::current(), a.width);
        let (mut diagonal, mut above, mut image) = (Vec::new(), Vec::new(), vec![0.0; size]);
        for step in 0..size {
            limits.check(0)?;
            let next = step + 1;
            diagonal.push(householder(&mut a.column_mut(step)[step..]));
            let mut row = vec![0.0; size];
            for (later, element) in row.iter_mut().enumerate().skip(next) {
                let (v, column) = a.column_pair(step, later);
                reflect(&v[step..], &mut column[step..]);
                *element = column[step];
            }
            above.push(householder(&mut row[next..]));
            image.fill(0.0);
            (next..size).for_each(|later| axpy(&mut image[next..], row[later], &a.column(later)[next..]));
            (next..size).for_each(|later| axpy(&mut a.column_mut(later)[next..], -row[later], &image[next..]));
            // The reflection is stored in the finished column, which is no longer needed.
            a.column_mut(step).copy_from_slice(&row);
        }
        Ok((Self { diagonal, above, rotations: Vec::new(), limits }, Reflections(a)))
    }

    fn diagonalize(&mut self) -> Result<()> {
        let mut sweeps_left = MAX_SWEEPS_PER_VALUE * self.diagonal.len();
        for last in (1..self.diagonal.len()).rev() {
            while !self.splits_after(last - 1) {
                ensure!(sweeps_left > 0, Internal, "the singular values did not converge");
                sweeps_left -= 1;
                let first = (0..last).rfind(|&at| self.splits_after(at)).map_or(0, |at| at + 1);
                self.above[last] = 0.0;
                if first > 0 {
                    self.above[first - 1] = 0.0;
                }
                match (first..=last).rfind(|&at| self.is_singular_at(at)) {
                    Some(zero) if zero == last => self.clear_last_column(first, last)?,
                    Some(zero) => self.clear_row(zero, last),
                    None => self.sweep(first, last)?,
                }
            }
        }
        Ok(())
    }

    fn splits_after(&self, at: usize) -> bool {
        self.above[at].abs() <= TINY + f64::EPSILON * (self.diagonal[at].abs() + self.diagonal[at + 1].abs())
    }

    fn is_singular_at(&self, at: usize) -> bool {
        let neighbours = self.above[at].abs() + at.checked_sub(1).map_or(0.0, |before| self.above[before].abs());
        self.diagonal[at].abs() <= TINY + f64::EPSILON * neighbours
    }

    fn record(&mut self, columns: [usize; 2], cos: f64, sin: f64) -> Result<()> {
        self.limits.push(&mut self.rotations, Rotation { columns: columns.map(|at| at as u32), cos, sin })
    }

    /// With a zero at the end of the diagonal, rotations of columns remove the element above it.
    fn clear_last_column(&mut self, first: usize, last: usize) -> Result<()> {
        self.diagonal[last] = 0.0;
        let mut bulge = take(&mut self.above[last - 1]);
        for at in (first..last).rev() {
            let (cos, sin, length) = givens(self.diagonal[at], bulge);
            self.diagonal[at] = length;
            self.record([at, last], cos, sin)?;
            if at > first {
                bulge = -sin * self.above[at - 1];
                self.above[at - 1] *= cos;
            }
        }
        Ok(())
    }

    /// With a zero elsewhere on the diagonal, rotations of rows remove the element beside it.
    fn clear_row(&mut self, row: usize, last: usize) {
        self.diagonal[row] = 0.0;
        let mut bulge = take(&mut self.above[row]);
        for at in row + 1..=last {
            let (cos, sin, length) = givens(self.diagonal[at], bulge);
            self.diagonal[at] = length;
            bulge = -sin * self.above[at];
            self.above[at] *= cos;
        }
    }

    /// One step of implicit QR, with Wilkinson's shift.
    fn sweep(&mut self, first: usize, last: usize) -> Result<()> {
        let corners = [
            self.diagonal[first],
            self.above[first],
            self.diagonal[last - 1],
            self.above[last - 1],
            self.diagonal[last],
        ];
        let scale = corners.iter().fold(0.0, |largest, corner| corner.abs().max(largest));
        let [top, beside_top, before, beside_before, bottom] = corners.map(|corner| corner / scale);
        let half_gap = ((before + bottom) * (before - bottom) + beside_before * beside_before) / 2.0;
        let coupling = (bottom * beside_before) * (bottom * beside_before);
        let root = (half_gap * half_gap + coupling).sqrt().copysign(half_gap);
        let shift = if coupling == 0.0 { 0.0 } else { coupling / (half_gap + root) };

        let (mut kept, mut bulge) = ((top + bottom) * (top - bottom) + shift, top * beside_top);
        for at in first..last {
            let (cos, sin, length) = givens(kept, bulge);
            self.record([at, at + 1], cos, sin)?;
            let (d, e) = (&mut self.diagonal, &mut self.above);
            if at > first {
                e[at - 1] = length;
            }
            (kept, e[at]) = (cos * d[at] + sin * e[at], cos * e[at] - sin * d[at]);
            (bulge, d[at + 1]) = (sin * d[at + 1], cos * d[at + 1]);

            let (cos, sin, length) = givens(kept, bulge);
            d[at] = length;
            (kept, d[at + 1]) = (cos * e[at] + sin * d[at + 1], cos * d[at + 1] - sin * e[at]);
            (bulge, e[at + 1]) = (sin * e[at + 1], cos * e[at + 1]);
        }
        self.above[last - 1] = kept;
        Ok(())
    }
}
