//! Lloyd's algorithm for k-means.

use std::rc::Rc;

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::points::Row;
use super::{Index, Points};
use crate::sum::CompensatedSum;

/// The outcome of [`lloyd`].
pub struct Clusters {
    /// The centre of each.
    pub centres: Points,
    /// How many points each centre is the mean of.
    pub sizes: Vec<f64>,
    /// How many times the centres were moved.
    pub iterations: usize,
}

/// Moves each centre to the mean of the points that are nearest to it, until the squares of the moves add up to at most
/// `tolerance`. A centre without points stays. `earlier` counts each centre's points from earlier calls, which stay in
/// its mean.
pub fn lloyd(
    index: &Index,
    centres: &Points,
    earlier: &[f64],
    max_iterations: usize,
    tolerance: f64,
) -> Result<Clusters> {
    let (limits, points) = (Limits::current(), &*index.points);
    points.expect_width(centres)?;
    ensure!(
        !centres.is_sparse() && earlier.len() == centres.count(),
        Shape,
        "each centre must be dense and have a size"
    );
    let means = centres.rows().zip(earlier).map(|(centre, &size)| RunningMean::new(centre.values, size, limits));
    let (mut means, mut centres) = (limits.try_collect(means)?, limits.collect(centres.values().iter().copied())?);
    let as_points = |centres| Points::dense(centres, earlier.len(), points.width());
    let (mut owners, mut iterations) = (Vec::new(), 0);
    loop {
        let candidates = index.beside(as_points(limits.collect(centres.iter().copied())?).into())?;
        let closest = index.compare(&candidates, 1, |comparison, closest| {
            closest[0] = comparison.closest();
            Ok(())
        })?;
        // After the first round, few points change their cluster.
        for change in limits.iter(closest.iter().enumerate().filter(|&(at, new)| owners.get(at) != Some(new))) {
            let (at, &new) = change?;
            means[new].add(points.row(at), 1.0);
            if let Some(&old) = owners.get(at) {
                means[old].add(points.row(at), -1.0);
            }
        }
        let mut shift = 0.0;
        for pair in limits.iter(means.iter_mut().zip(centres.chunks_mut(points.width()))) {
            let (mean, centre) = pair?;
            shift += mean.update();
            centre.copy_from_slice(&mean.centre);
        }
        let is_settled = closest == owners || shift <= tolerance;
        (owners, iterations) = (closest, iterations + 1);
        if is_settled || iterations >= max_iterations {
            let sizes = means.iter().map(|mean| mean.earlier + mean.members).collect();
            return Ok(Clusters { centres: as_points(centres), sizes, iterations });
        }
    }
}

/// Each point's nearest centre, and the sum of the squared distances to those.
pub fn assign(index: &Index, centres: Rc<Points>) -> Result<(Vec<usize>, f64)> {
    let found = index.compare(&index.beside(centres)?, 1, |comparison, found| {
        let closest = comparison.closest();
        found[0] = (closest, comparison.exact(closest));
        Ok(())
    })?;
    let inertia = found.iter().fold(CompensatedSum::default(), |sum, &(_, square)| sum.plus(square)).value();
    Ok((Limits::current().collect(found.into_iter().map(|(closest, _)| closest))?, inertia))
}

/// For k-means++: point by point, the rough squared distance to each seed, in multiples of `unit`.
pub fn seed_distances(index: &Index, seeds: Rc<Points>, unit: f64) -> Result<Vec<f32>> {
    let count = seeds.count();
    index.compare(&index.beside(seeds)?, count, |comparison, squares| {
        squares.iter_mut().enumerate().for_each(|(at, square)| *square = (comparison.roughly(at) / unit) as f32);
        Ok(())
    })
}

impl Index {
    /// The mean of the columns' variances.
    pub fn variance(&self) -> Result<f64> {
        let (limits, points) = (Limits::current(), &*self.points);
        let mut first = limits.filled(0.0, points.width())?;
        points.row(0).for_each(|column, value| first[column] = value);
        let mut mean = RunningMean::new(&first, 0.0, limits)?;
        limits.iter(points.rows()).try_for_each(|row| row.map(|row| mean.add(row, 1.0)))?;
        mean.update();
        let (_, inertia) = assign(self, Points::dense(mean.centre, 1, points.width()).into())?;
        Ok(inertia / (points.count() * points.width()) as f64)
    }
}

/// The mean of a changing set of points. It sums their differences from the centre, which stay small.
struct RunningMean {
    centre: Vec<f64>,
    /// For each column, the sum of the stored numbers' differences from the centre, and how many those are.
    differences: Vec<(f64, f64)>,
    members: f64,
    /// How many more points count as lying at the centre.
    earlier: f64,
}

impl RunningMean {
    fn new(centre: &[f64], earlier: f64, limits: Limits) -> Result<Self> {
        let differences = limits.filled((0.0, 0.0), centre.len())?;
        Ok(Self { centre: limits.collect(centre.iter().copied())?, differences, members: 0.0, earlier })
    }

    /// A sign of -1 takes the point away.
    fn add(&mut self, point: Row<'_>, sign: f64) {
        self.members += sign;
        point.for_each(|column, value| {
            let (sum, stored) = &mut self.differences[column];
            *sum += sign * (value - self.centre[column]);
            *stored += sign;
        });
    }

    /// Moves the centre to the mean, and returns the square of how far that is.
    fn update(&mut self) -> f64 {
        let mut shift = 0.0;
        for (centre, (sum, stored)) in self.centre.iter_mut().zip(&mut self.differences).filter(|_| self.members > 0.0)
        {
            // Sparse members that store nothing in this column are zero there.
            let mean = *centre + (*sum - *centre * (self.members - *stored)) / (self.earlier + self.members);
            let step = mean - *centre;
            (*centre, *sum) = (mean, *sum - *stored * step);
            shift += step * step;
        }
        shift
    }
}
