//! Least squares by conjugate gradients (CGLS), for tables that are too large to decompose. A step's cost is
//! proportional to the number of non-zero cells.

use talario_core::Result;
use talario_core::limits::Limits;

use super::design::{Design, Feature};
use super::matrix::{axpy, dot};

/// It stops once the gradient is this small relative to the residual, or the residual relative to the target.
const TOLERANCE: f64 = 1e-11;

pub const MAX_STEPS: usize = 20_000;

/// The coefficients, or `None` if they do not converge.
pub fn solve(design: &Design<'_>, target: &Feature<'_>, alpha: f64) -> Result<Option<Vec<f64>>> {
    let (limits, features) = (Limits::current(), &design.features);
    // Jacobi preconditioning. Without a penalty it changes which solution has the least norm, so it is then skipped for
    // sparse features, which have similar scales anyway.
    let scales = limits.collect(features.iter().map(|feature| match feature.norm {
        0.0 => 0.0,
        _ if alpha == 0.0 && feature.is_sparse() => 1.0,
        norm => libm::hypot(norm, alpha.sqrt()).recip(),
    }))?;
    let penalties = limits.collect(scales.iter().map(|scale| (alpha * scale) * scale))?;
    let penalty_of = |vector: &[f64]| vector.iter().zip(&penalties).map(|(x, penalty)| penalty * x * x).sum::<f64>();

    let zeros = |len| limits.filled(0.0, len);
    let (mut residual, mut image) = (zeros(design.rows)?, zeros(design.rows)?);
    let (mut solution, mut gradient, mut direction) =
        (zeros(scales.len())?, zeros(scales.len())?, zeros(scales.len())?);
    target.write(0..design.rows, target.norm, &mut residual);
    // The squared length of the last gradient, and the largest curvature so far, which estimates the matrix's norm.
    let (mut previous, mut steepest) = (f64::INFINITY, 0.0_f64);
    for _ in 0..MAX_STEPS {
        let sum = residual.iter().sum();
        for (at, feature) in features.iter().enumerate() {
            limits.check(0)?;
            gradient[at] = scales[at] * feature.dot(&residual, sum) - penalties[at] * solution[at];
        }
        let (squared, loss) = (dot(&gradient, &gradient), dot(&residual, &residual) + penalty_of(&solution));
        if loss.sqrt() <= TOLERANCE || squared.sqrt() <= TOLERANCE * (loss * steepest).sqrt() {
            return limits.collect(solution.iter().zip(&scales).map(|(x, scale)| x * scale * target.norm)).map(Some);
        }
        let momentum = squared / previous;
        direction.iter_mut().zip(&gradient).for_each(|(own, gradient)| *own = gradient + momentum * *own);

        image.fill(0.0);
        let mut shift = 0.0;
        for (at, feature) in features.iter().enumerate() {
            limits.check(0)?;
            shift += feature.add_to(&mut image, scales[at] * direction[at]);
        }
        image.iter_mut().for_each(|cell| *cell += shift);
        let curvature = dot(&image, &image) + penalty_of(&direction);
        if curvature == 0.0 {
            break;
        }
        axpy(&mut solution, squared / curvature, &direction);
        axpy(&mut residual, -squared / curvature, &image);
        (previous, steepest) = (squared, steepest.max(curvature / dot(&direction, &direction)));
    }
    Ok(None)
}
