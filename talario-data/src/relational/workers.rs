//! Filling vectors and columns on several threads, within the caller's limits.

use std::ops::Range;

use bytemuck::Zeroable;
use talario_core::limits::Limits;
use talario_core::{HUGE_PAGE, Result, advise_huge_pages, error};

use super::NONE;
use crate::parse::map_on_threads;
use crate::{Column, SparseVectors, Texts, Values};

/// The rows of one task. The limits are checked between tasks.
pub(super) const PIECE: usize = 1 << 18;

#[derive(Clone, Copy)]
pub(super) struct Workers {
    threads: usize,
    pub limits: Limits,
}

impl Workers {
    /// 0 threads means one for each core.
    pub fn new(threads: usize) -> Self {
        Self { threads, limits: Limits::current() }
    }

    /// Zeros whose pages are not touched yet, so that each is mapped by the thread that fills it.
    pub fn zeros<T: Zeroable>(self, len: usize) -> Result<Vec<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        self.limits.check(bytes)?;
        let mut zeros = bytemuck::try_zeroed_vec(len)
            .map_err(|()| error!(Memory, "out of memory: the system has no room for {bytes} more bytes"))?;
        prefer_huge_pages(&mut zeros);
        Ok(zeros)
    }

    /// [`Limits::filled`], for a vector that is read and written at random.
    pub fn filled<T: Copy>(self, value: T, len: usize) -> Result<Vec<T>> {
        let mut values = self.limits.with_capacity(len)?;
        prefer_huge_pages(&mut values);
        for rows in self.limits.iter(pieces(len)) {
            values.resize(rows?.end, value);
        }
        Ok(values)
    }

    /// How many parts to make of work that each thread must go through whole, to find its own share.
    pub fn shares(self) -> usize {
        if self.threads == 0 { 2 } else { self.threads.min(4) }
    }

    /// A result for each piece of the rows, in order. The pieces are the same for any number of threads.
    pub fn map<T: Send>(self, rows: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Result<Vec<T>> {
        let work = |rows| self.limits.check(0).map(|()| work(rows));
        map_on_threads(self.threads, pieces(rows).collect(), work).into_iter().collect()
    }

    /// Runs `work` on each of some parts of an output.
    pub fn each<T: Send>(self, parts: impl Iterator<Item = T>, work: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
        let work = |part| self.limits.check(0).and_then(|()| work(part));
        map_on_threads(self.threads, parts.collect(), work).into_iter().collect()
    }

    /// A vector whose pieces are written by `work`, which is told their rows.
    pub fn fill<T: Zeroable + Send>(self, len: usize, work: impl Fn(Range<usize>, &mut [T]) + Sync) -> Result<Vec<T>> {
        let mut values = self.zeros(len)?;
        self.each(pieces(len).zip(values.chunks_mut(PIECE)), |(rows, piece)| {
            work(rows, piece);
            Ok(())
        })?;
        Ok(values)
    }

    /// The values at these rows, and `missing` for [`NONE`].
    pub fn pick<T: Zeroable + Copy + Send + Sync>(self, values: &[T], rows: &[u32], missing: T) -> Result<Vec<T>> {
        self.fill(rows.len(), |range, piece| {
            for (to, &row) in piece.iter_mut().zip(&rows[range]) {
                *to = *values.get(row as usize).unwrap_or(&missing);
            }
        })
    }

    /// Like [`Column::take`], with a missing cell for [`NONE`]. A sparse cell cannot be missing, and is then all zeros.
    pub fn gather(self, column: &Column, rows: &[u32]) -> Result<Column> {
        let (values, own) = column.stored();
        let stored_rows = rows.iter().map(|&row| (row != NONE).then_some(own.start + row as usize));
        let values = match values {
            Values::Float(values) => Values::Float(self.pick(&values[own.clone()], rows, f64::NAN)?),
            Values::Int(values) => Values::Int(self.pick(&values[own.clone()], rows, Values::MISSING)?),
            Values::Date(values) => Values::Date(self.pick(&values[own.clone()], rows, Values::MISSING)?),
            Values::Bool(values) => Values::Bool(self.limits.collect(stored_rows.clone().map(|row| values[row?]))?),
            Values::Text(Texts { codes, dictionary }) => {
                let codes = self.pick(&codes[own.clone()], rows, Texts::MISSING)?;
                Values::Text(Texts { codes, dictionary: dictionary.clone() })
            }
            Values::Sparse(vectors) => {
                let mut taken = SparseVectors::new(vectors.width());
                for row in stored_rows.clone() {
                    taken.push_within(row.map_or(&[], |row| vectors.get(row).entries), self.limits)?;
                }
                Values::Sparse(taken)
            }
        };
        let provenance = column.provenance();
        let provenance =
            if provenance.depends_on_rows() { provenance.refilled(stored_rows)? } else { provenance.clone() };
        Ok(Column::new(values, provenance))
    }
}

#[expect(unsafe_code)]
fn prefer_huge_pages<T>(values: &mut Vec<T>) {
    let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), values.capacity() * size_of::<T>());
    let skipped = start.align_offset(HUGE_PAGE);
    if bytes.saturating_sub(skipped) >= HUGE_PAGE {
        // SAFETY: the range lies within the vector's own allocation.
        unsafe { advise_huge_pages(start.wrapping_add(skipped), bytes - skipped) };
    }
}

/// The rows of each task.
pub(super) fn pieces(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(PIECE).map(move |start| start..rows.min(start + PIECE))
}
