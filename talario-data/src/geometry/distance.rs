//! Squared distances, computed from differences so that they do not suffer cancellation.

use super::points::Row;
use crate::sum::CompensatedSum;

/// Independent partial sums, which let the compiler use vector instructions without changing the result.
const LANES: usize = 8;

/// The squared distance between two dense points.
#[inline]
pub(super) fn between_dense(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + (a - b) * (a - b))
}

/// A point's squared norm as a compensated sum, which stays accurate when most of its terms are subtracted again.
#[derive(Clone, Copy, Default)]
pub(super) struct Length {
    squares: CompensatedSum,
    nonzeros: usize,
}

impl Length {
    pub(super) fn of(values: &[f64]) -> Self {
        values.iter().filter(|&&value| value != 0.0).fold(Self::default(), |length, value| Self {
            squares: length.squares.plus(value * value),
            nonzeros: length.nonzeros + 1,
        })
    }
}

/// The squared distance from a sparse point to a dense one with this norm. It visits only the sparse point's entries.
pub(super) fn from_sparse(sparse: Row<'_>, dense: &[f64], length: Length) -> f64 {
    // Where the sparse point is zero, the terms are the dense one's squares: its squared norm, minus the squares seen
    // here.
    let (mut sum, mut rest, mut met) = (0.0, length.squares, 0);
    sparse.for_each(|column, value| {
        let other = dense[column];
        sum += (value - other) * (value - other);
        if other != 0.0 {
            (rest, met) = (rest.plus(-other * other), met + 1);
        }
    });
    if met == length.nonzeros { sum } else { sum + rest.value().max(0.0) }
}
