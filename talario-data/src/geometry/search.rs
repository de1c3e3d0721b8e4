//! Compares queries with candidates: first all of them roughly, and then a few exactly.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use talario_core::limits::Limits;
use talario_core::precision::{self, Precision};
use talario_core::{Array, DType, Device, Result, Shape, ensure, kernel};

use super::Points;
use super::distance::{self, Length};
use super::points::Row;
use crate::parse::map_on_threads;

/// How many products exist at a time.
const BLOCK: usize = 1 << 22;

/// About how many pairs are worth a thread.
const TASK: usize = 1 << 16;

/// No float32 dot product overflows while the squared norms of its two points add up to less than this.
const MAX_NORMS: f64 = 1e36;

/// Points that are ready to be compared with others.
pub struct Index {
    pub(super) points: Rc<Points>,
    /// Dense points are centred, which makes the estimates more accurate. Sparse ones are not, since they would become
    /// dense.
    moved: Option<Moved>,
    /// The squared norm of each point, after any centring.
    norms: Vec<f64>,
    /// What sparse queries are multiplied by.
    transposed: OnceCell<Points>,
    threads: usize,
}

struct Moved {
    centre: Rc<[f64]>,
    /// The points less the centre, in float32.
    array: Array,
}

impl Index {
    /// Products of dense points run on the device, and the rest on up to `threads` threads.
    pub fn new(points: Rc<Points>, device: &Device, threads: usize) -> Result<Self> {
        ensure!(points.count() > 0 && points.width() > 0, Shape, "there are no points");
        if points.is_sparse() {
            return Self::in_place(points, threads);
        }
        let limits = Limits::current();
        let mut centre = limits.filled(0.0, points.width())?;
        // The centre need only be near the points, so it is the mean of a sample.
        let rows = (0..points.count()).step_by(points.count().div_ceil(1024));
        let share = 1.0 / rows.len() as f64;
        for row in limits.iter(rows) {
            points.row(row?).for_each(|column, value| centre[column] += share * value);
        }
        Self::moved(points, centre.into(), device, threads)
    }

    /// Prepares other points for comparison with these. If these are dense, the others must be too.
    pub(super) fn beside(&self, others: Rc<Points>) -> Result<Self> {
        self.points.expect_width(&others)?;
        ensure!(others.count() > 0, Shape, "there are no points");
        ensure!(self.moved.is_none() || !others.is_sparse(), Argument, "sparse points cannot be moved");
        match &self.moved {
            Some(Moved { centre, array }) => Self::moved(others, centre.clone(), array.device(), self.threads),
            None => Self::in_place(others, self.threads),
        }
    }

    fn in_place(points: Rc<Points>, threads: usize) -> Result<Self> {
        let norms = Limits::current().collect(points.rows().map(|row| row.values.iter().map(|x| x * x).sum()))?;
        Ok(Self { points, moved: None, norms, transposed: OnceCell::new(), threads })
    }

    fn moved(points: Rc<Points>, centre: Rc<[f64]>, device: &Device, threads: usize) -> Result<Self> {
        let limits = Limits::current();
        let norms = limits.collect(points.rows().map(|row| distance::between_dense(row.values, &centre)))?;
        let fill = |bytes: &mut [u8]| {
            for pair in limits.iter(bytes.as_chunks_mut().0.chunks_mut(centre.len()).zip(points.rows())) {
                let (elements, row) = pair?;
                for ((element, value), centre) in elements.iter_mut().zip(row.values).zip(&*centre) {
                    *element = ((value - centre) as f32).to_le_bytes();
                }
            }
            Ok(())
        };
        let array = Array::filled_by(fill, Shape::new(&[points.count(), points.width()])?, DType::Float32, device)?;
        Ok(Self { points, moved: Some(Moved { centre, array }), norms, transposed: OnceCell::new(), threads })
    }

    /// Takes these points as queries, and lets `visit` write `outputs` results for each. One of the two indexes was
    /// made [beside](Self::beside) the other.
    pub(super) fn compare<T: Copy + Default + Send>(
        &self,
        candidates: &Self,
        outputs: usize,
        visit: impl Fn(&Comparison<'_>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let (limits, count) = (Limits::current(), candidates.points.count());
        let comparer = Comparer::new(self, candidates)?;
        let mut results = limits.filled(T::default(), self.points.count().saturating_mul(outputs))?;
        // A query's fixed cost is about that of 16 more candidates.
        let (block_rows, task_rows) = (BLOCK.div_ceil(count), TASK.div_ceil(count + 16));
        let mut products = Vec::new();
        for (block, results) in results.chunks_mut(block_rows * outputs).enumerate() {
            let first = block * block_rows;
            self.multiply(first..first + results.len() / outputs, candidates, &mut products)?;
            let tasks = Vec::from_iter(results.chunks_mut(task_rows * outputs).enumerate());
            let outcomes = map_on_threads(self.threads, tasks, |(task, results)| {
                let mut scratch = comparer.scratch(limits)?;
                (task * task_rows..).zip(results.chunks_mut(outputs)).try_for_each(|(row, results)| {
                    limits.check(0)?;
                    let products = products.get(row * count..(row + 1) * count).unwrap_or_default();
                    comparer.with(first + row, products, &mut scratch, |comparison| visit(comparison, results))
                })
            });
            outcomes.into_iter().collect::<Result<()>>()?;
        }
        Ok(results)
    }

    /// The products of some of these points with all candidates, if both are dense.
    fn multiply(&self, rows: Range<usize>, candidates: &Self, products: &mut Vec<f32>) -> Result<()> {
        let (Some(Moved { array: left, .. }), Some(Moved { array: right, .. })) = (&self.moved, &candidates.moved)
        else {
            return Ok(());
        };
        let left = left.view(left.layout().slice(0, rows.start, rows.len(), 1));
        // The error bound assumes float32, so the product must not use fast precision.
        let chosen = precision::precision();
        precision::set_precision(Precision::Exact);
        let array = kernel::matmul(&left, &right.view(right.layout().transpose(0, 1)), None);
        precision::set_precision(chosen);
        let length = rows.len() * candidates.points.count();
        Limits::current().reserve(products, length.saturating_sub(products.len()))?;
        products.resize(length, 0.0);
        array?.read(bytemuck::cast_slice_mut(products))
    }
}

/// What threads share while they compare two sets of points.
struct Comparer<'a> {
    queries: &'a Points,
    query_norms: &'a [f64],
    candidates: &'a Points,
    norms: &'a [f64],
    largest_norm: f64,
    /// The candidates by column, if the queries are sparse.
    transposed: Option<&'a Points>,
    /// Each candidate's squared norm, if the candidates are dense and the queries are sparse.
    lengths: Vec<Length>,
    /// An estimate is off by at most this share of the two squared lengths.
    error: f64,
}

/// One thread's buffers.
struct Scratch {
    estimates: Vec<f64>,
    /// The query as a dense point, if the candidates are sparse. It is all zeros between queries.
    query: Vec<f64>,
}

impl<'a> Comparer<'a> {
    fn new(queries: &'a Index, candidates: &'a Index) -> Result<Self> {
        let (is_sparse, points) = (queries.moved.is_none(), &*candidates.points);
        if is_sparse && candidates.transposed.get().is_none() {
            let transposed = points.transposed()?;
            candidates.transposed.get_or_init(|| transposed);
        }
        let dense = points.rows().take(if is_sparse && !points.is_sparse() { points.count() } else { 0 });
        // A sum of n products is off by at most n roundings. The rest covers rounding the factors, and the exact sum.
        let rounding = if is_sparse { 4.0 * f64::EPSILON } else { f32::EPSILON.into() };
        Ok(Self {
            queries: &queries.points,
            query_norms: &queries.norms,
            candidates: points,
            norms: &candidates.norms,
            largest_norm: candidates.norms.iter().copied().fold(0.0, f64::max),
            transposed: candidates.transposed.get().filter(|_| is_sparse),
            lengths: Limits::current().collect(dense.map(|row| Length::of(row.values)))?,
            error: rounding * (points.width() + 4) as f64,
        })
    }

    fn scratch(&self, limits: Limits) -> Result<Scratch> {
        let width = if self.candidates.is_sparse() { self.candidates.width() } else { 0 };
        Ok(Scratch { estimates: limits.filled(0.0, self.norms.len())?, query: limits.filled(0.0, width)? })
    }

    /// Calls `visit` with one query's comparison. `products` are those of a dense query.
    fn with<R>(
        &self,
        at: usize,
        products: &[f32],
        scratch: &mut Scratch,
        visit: impl FnOnce(&Comparison<'_>) -> R,
    ) -> R {
        let (query, norm, estimates) = (self.queries.row(at), self.query_norms[at], &mut scratch.estimates[..]);
        // float32 flushes tiny products to zero.
        let mut slack = self.error * norm + 4.0 * f64::from(f32::MIN_POSITIVE) * self.queries.width() as f64;
        if let Some(transposed) = self.transposed {
            estimates.iter_mut().zip(self.norms).for_each(|(estimate, other)| *estimate = norm + other);
            query.for_each(|column, value| {
                transposed.row(column).for_each(|at, other| estimates[at] -= 2.0 * value * other)
            });
        } else if norm + self.largest_norm < MAX_NORMS {
            for ((estimate, other), &product) in estimates.iter_mut().zip(self.norms).zip(products) {
                *estimate = norm + other - 2.0 * f64::from(product);
            }
        } else {
            estimates.fill(0.0);
            slack = f64::INFINITY;
        }
        let mut comparison = Comparison { comparer: self, query, spread: None, estimates, slack };
        if !self.candidates.is_sparse() {
            return visit(&comparison);
        }
        query.for_each(|column, value| scratch.query[column] = value);
        comparison.spread = Some((&scratch.query, Length::of(query.values)));
        let result = visit(&comparison);
        query.for_each(|column, _| scratch.query[column] = 0.0);
        result
    }
}

/// The squared distances from one query to each candidate.
pub(super) struct Comparison<'a> {
    comparer: &'a Comparer<'a>,
    query: Row<'a>,
    /// The query as a dense point, if the candidates are sparse.
    spread: Option<(&'a [f64], Length)>,
    estimates: &'a [f64],
    /// The query's part of the bound on the error.
    slack: f64,
}

impl Comparison<'_> {
    /// The least and the most that the distance to each of these candidates can be.
    #[inline]
    fn bounds(&self, candidates: Range<usize>) -> impl Iterator<Item = (f64, f64)> {
        let (error, slack) = (self.comparer.error, self.slack);
        let pairs = self.estimates[candidates.clone()].iter().zip(&self.comparer.norms[candidates]);
        pairs.map(move |(estimate, norm)| (estimate - (slack + error * norm), estimate + (slack + error * norm)))
    }

    #[inline]
    fn least_upper_bound(&self, candidates: Range<usize>) -> f64 {
        self.bounds(candidates).fold(f64::INFINITY, |least, (_, upper)| if upper < least { upper } else { least })
    }

    /// The candidates that may be this close or closer.
    #[inline]
    fn within(&self, reach: f64) -> impl Iterator<Item = usize> {
        self.bounds(0..self.estimates.len())
            .enumerate()
            .filter(move |(_, (lower, _))| *lower <= reach)
            .map(|(at, _)| at)
    }

    pub(super) fn exact(&self, at: usize) -> f64 {
        let candidate = self.comparer.candidates.row(at);
        match (self.spread, self.comparer.lengths.get(at)) {
            (Some((query, length)), _) => distance::from_sparse(candidate, query, length),
            (_, Some(&length)) => distance::from_sparse(self.query, candidate.values, length),
            _ => distance::between_dense(self.query.values, candidate.values),
        }
    }

    /// The distance to within one percent.
    pub(super) fn roughly(&self, at: usize) -> f64 {
        let is_sharp = self.bounds(at..at + 1).all(|(lower, upper)| upper - lower < 0.01 * lower);
        if is_sharp { self.estimates[at] } else { self.exact(at) }
    }

    /// The nearest candidate, or the first of several.
    pub(super) fn closest(&self) -> usize {
        let mut contenders = self.within(self.least_upper_bound(0..self.estimates.len())).peekable();
        let first = contenders.next().unwrap_or(0);
        if contenders.peek().is_none() {
            return first;
        }
        let measured = [first].into_iter().chain(contenders).map(|at| (self.exact(at), at));
        measured.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(first, |(_, at)| at)
    }

    /// Writes the distances and positions of the nearest candidates, in order. Of equal ones, the first come first.
    pub(super) fn nearest(&self, nearest: &mut [(f64, usize)], limits: Limits) -> Result<()> {
        let (total, count) = (self.estimates.len(), nearest.len());
        let smallest = |mut bounds: Vec<f64>| *bounds.select_nth_unstable_by(count - 1, f64::total_cmp).1;
        // At least `count` groups have a candidate within the `count`th smallest bound, so anything farther is ruled
        // out.
        let size = (total / count).isqrt();
        let groups = (0..total).step_by(size).map(|start| self.least_upper_bound(start..total.min(start + size)));
        let few = limits.collect(self.within(smallest(limits.collect(groups)?)))?;
        let bounds = || few.iter().flat_map(|&at| self.bounds(at..at + 1).map(move |bounds| (at, bounds)));
        let reach = smallest(limits.collect(bounds().map(|(_, (_, upper))| upper))?);
        let contenders = bounds().filter(|(_, (lower, _))| *lower <= reach);
        let mut measured = limits.collect(contenders.map(|(at, _)| (self.exact(at), at)))?;
        let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        measured.select_nth_unstable_by(count - 1, order);
        nearest.copy_from_slice(&measured[..count]);
        limits.sort_by(nearest, order)
    }
}
