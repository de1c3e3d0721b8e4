//! Ordinary least squares and ridge regression.

use std::ops::Range;

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::conjugate_gradient::{self, MAX_STEPS};
use super::design::{Design, Feature};
use super::matrix::{Matrix, axpy, divide, dot, norm};
use super::qr::{PivotedQr, qr, triangular_factor};
use crate::DataFrame;

/// Past this many multiplications for a decomposition, a sparse table is solved sooner by iterating.
const CHEAP_DECOMPOSITION: usize = 1 << 28;

/// A feature is never treated as collinear if this share of its norm lies outside the span of the others.
const INDEPENDENT: f64 = 1e-4;

/// How [`least_squares`] fits.
#[derive(Clone, Copy, Debug)]
pub struct LeastSquaresOptions {
    /// The penalty on the squares of the coefficients.
    pub alpha: f64,
    /// Whether there is an intercept, which has no penalty.
    pub fit_intercept: bool,
    /// The machine epsilon of the cells' source. Features that are collinear up to such rounding count as collinear.
    pub epsilon: f64,
}

/// A linear model.
#[derive(Debug)]
pub struct LeastSquares {
    /// One for each feature.
    pub coefficients: Vec<f64>,
    /// The prediction where all features are 0.
    pub intercept: f64,
    /// The mean of each feature, or zeros if there is no intercept.
    pub means: Vec<f64>,
}

/// Fits the column `label` to all others. Of several solutions, it gives the one of least norm.
pub fn least_squares(frame: &DataFrame, label: &str, options: LeastSquaresOptions) -> Result<LeastSquares> {
    let (alpha, kind) = (options.alpha, frame.column(label)?.kind());
    ensure!(alpha >= 0.0 && alpha.is_finite(), Argument, "alpha must be a finite number of 0 or more, not {alpha}");
    ensure!(kind.is_numeric(), DType, "the label '{label}' has type {kind}, and not numbers");
    let (features, labels) = (frame.drop(&[label])?, frame.select(&[label])?);
    let (design, labels) =
        (Design::new(&features, options.fit_intercept)?, Design::new(&labels, options.fit_intercept)?);
    let target = &labels.features[0];
    let coefficients = coefficients(&design, target, options)?;
    let means = Limits::current().collect(design.features.iter().map(|feature| feature.mean))?;
    let intercept = target.mean - dot(&coefficients, &means);
    ensure!(intercept.is_finite(), Argument, "the coefficients overflow; scale the features, as with a StandardScaler");
    Ok(LeastSquares { coefficients, intercept, means })
}

fn coefficients(design: &Design<'_>, target: &Feature<'_>, options: LeastSquaresOptions) -> Result<Vec<f64>> {
    let (rows, width) = (design.rows, design.features.len());
    if target.norm == 0.0 {
        return Limits::current().filled(0.0, width);
    }
    let is_decomposable = design.expect_decomposable().is_ok();
    let work = rows.saturating_mul(width).saturating_mul(design.smaller_side());
    if !is_decomposable || design.is_sparse && work > CHEAP_DECOMPOSITION {
        if let Some(coefficients) = conjugate_gradient::solve(design, target, options.alpha)? {
            return Ok(coefficients);
        }
        ensure!(
            is_decomposable,
            Argument,
            "the fit of {rows} rows of {width} features did not converge in {MAX_STEPS} steps; use Ridge with an alpha \
             above {}",
            options.alpha
        );
    }
    let relative_error = f64::EPSILON * (16.0 * design.smaller_side() as f64 + 64.0 * (rows.max(width) as f64).sqrt());
    let extent = |feature: &Feature<'_>| {
        let rounding = (2.0 * options.epsilon * feature.raw_norm).min(INDEPENDENT * feature.norm);
        Extent { norm: feature.norm, noise: rounding + relative_error * feature.norm }
    };
    let extents = Limits::current().collect(design.features.iter().map(extent))?;
    let mut coefficients = if design.is_wide() {
        solve_wide(design, &extents, target, options.alpha.sqrt())?
    } else {
        solve_tall(rows, &extents, options.alpha.sqrt(), |at, rows, scale, out| match design.features.get(at) {
            Some(feature) => feature.write(rows, scale, out),
            None => target.write(rows, target.norm, out),
        })?
    };
    coefficients.iter_mut().for_each(|coefficient| *coefficient *= target.norm);
    Ok(coefficients)
}

/// A column's length, and how much of that may be rounding error.
#[derive(Clone, Copy)]
struct Extent {
    norm: f64,
    noise: f64,
}

/// The solution lies in the span of the rows. With `Xᵀ = Q R` it is `Q z`, where `z` solves the square problem in `Rᵀ`.
fn solve_wide(design: &Design<'_>, extents: &[Extent], target: &Feature<'_>, penalty: f64) -> Result<Vec<f64>> {
    let (limits, scale) = (Limits::current(), design.scale());
    let (transposed, order) = design.transposed()?;
    let (q, r) = qr(transposed)?;
    let (square, target) = (r.transposed()?, design.deflated(target, target.norm)?);
    drop(r);

    // Row `k` of `R` is made from the features from place `k` on, and has their noise.
    let (mut square_extents, mut noise) = (vec![Extent { norm: 0.0, noise: 0.0 }; design.rows], 0.0);
    for (place, &feature) in order.iter().enumerate().rev() {
        noise = libm::hypot(noise, extents[feature].noise / scale);
        if let Some(extent) = square_extents.get_mut(place) {
            *extent = Extent { norm: norm(square.column(place)), noise };
        }
    }
    let mut sorted = solve_tall(design.rows, &square_extents, penalty / scale, |at, rows, scale, out| {
        out.copy_from_slice(if at < square.width { &square.column(at)[rows] } else { &target[rows] });
        divide(out, scale);
    })?;
    limits.reserve(&mut sorted, order.len() - design.rows)?;
    sorted.resize(order.len(), 0.0);
    q.apply(&mut sorted)?;
    let mut coefficients = limits.filled(0.0, order.len())?;
    order.iter().zip(sorted).for_each(|(&feature, coefficient)| coefficients[feature] = coefficient / scale);
    Ok(coefficients)
}

/// Minimises `|X w - y|² + |penalty w|²`. `write(at, rows, scale, out)` gives a part of column `at` of `[X y]`, divided
/// by `scale`.
fn solve_tall(
    rows: usize,
    extents: &[Extent],
    penalty: f64,
    write: impl Fn(usize, Range<usize>, f64, &mut [f64]),
) -> Result<Vec<f64>> {
    let count = extents.len();
    // Columns are scaled to a norm of 1, so that their units do not matter. One that is all rounding error is zeroed,
    // and gets a penalty that makes its coefficient 0.
    let is_noise = |at: usize| extents.get(at).is_some_and(|extent| extent.norm <= extent.noise);
    let scale = |at: usize| if at == count || is_noise(at) { 1.0 } else { libm::hypot(extents[at].norm, penalty) };
    let scales = Vec::from_iter((0..=count).map(scale));
    let factor =
        |penalty: f64| {
            let diagonal = (0..count).map(|at| if is_noise(at) { 1.0 } else { penalty / scales[at] });
            penalised_factor(diagonal, rows, |at, rows, out| {
                if is_noise(at) { out.fill(0.0) } else { write(at, rows, scales[at], out) }
            })
        };
    let noise = |at: usize| if is_noise(at) { INDEPENDENT } else { (extents[at].noise / scales[at]).max(f64::EPSILON) };

    let mut r = factor(penalty)?;
    if (0..count).all(|at| r[(at, at)].abs() > noise(at).max(INDEPENDENT)) {
        return Ok(solution_of(&r).iter().zip(&scales).map(|(scaled, scale)| scaled / scale).collect());
    }
    // The rank is found without the penalty. A small one would hide collinear columns, yet still let their noise be
    // fitted.
    if penalty > 0.0 {
        drop(r);
        r = factor(0.0)?;
    }
    solve_by_rank(r, &scales, &Vec::from_iter((0..count).map(noise)), penalty)
}

/// The `R` factor of `[X y]` stacked under a diagonal matrix of the penalties, which is ridge as a least-squares
/// problem.
fn penalised_factor(
    penalties: impl ExactSizeIterator<Item = f64>,
    rows: usize,
    write: impl Fn(usize, Range<usize>, &mut [f64]),
) -> Result<Matrix> {
    let mut top = Matrix::zeros(penalties.len() + 1, penalties.len() + 1)?;
    penalties.enumerate().for_each(|(at, penalty)| top[(at, at)] = penalty);
    triangular_factor(top, rows, write)
}

/// The least-squares solution, from the `R` of `[X y]`.
fn solution_of(r: &Matrix) -> Vec<f64> {
    let mut solution = r.column(r.width - 1)[..r.width - 1].to_vec();
    r.back_substitute(&mut solution);
    solution
}

/// Finishes [`solve_tall`] where columns may be collinear, from the `R` of the scaled `[X y]` without a penalty.
fn solve_by_rank(factor: Matrix, scales: &[f64], noise: &[f64], penalty: f64) -> Result<Vec<f64>> {
    let (limits, count) = (Limits::current(), noise.len());
    // Each column is divided by its noise. A dependent one is then within 1 of the span of the others.
    let mut columns = Matrix::zeros(count, count)?;
    for (at, column) in columns.columns_mut().enumerate() {
        axpy(column, noise[at].recip(), factor.column(at));
    }
    let mut target = factor.column(count)[..count].to_vec();
    drop(factor);
    let PivotedQr { q, r, order } = PivotedQr::new(columns)?;
    let rank = r.height;
    q.apply_transposed(&mut target)?;
    drop(q);
    target.truncate(rank);

    let pivoted = if penalty > 0.0 {
        let penalties = order.iter().map(|&feature| (penalty / scales[feature]).max(f64::EPSILON) / noise[feature]);
        solution_of(&penalised_factor(penalties, rank, |at, rows, out| {
            out.copy_from_slice(if at < count { &r.column(at)[rows] } else { &target[rows] });
        })?)
    } else {
        r.back_substitute(&mut target);
        target
    };
    let unit = |feature: usize| noise[feature] * scales[feature];
    let mut solution = vec![0.0; count];
    order.iter().zip(pivoted).for_each(|(&feature, value)| solution[feature] = value / unit(feature));

    // A basis of the null space: each dependent column, minus the combination of independent ones that equals it.
    let mut null_space = Matrix::zeros(count, count - rank)?;
    for (place, direction) in (rank..).zip(null_space.columns_mut()) {
        limits.check(0)?;
        let mut weights = r.column(place).to_vec();
        r.back_substitute(&mut weights);
        direction[order[place]] = 1.0;
        // A weight that is only rounding error would be magnified by a column in small units.
        for (&feature, weight) in order.iter().zip(weights).filter(|&(&feature, weight)| weight.abs() > noise[feature])
        {
            direction[feature] = -weight * unit(order[place]) / unit(feature);
        }
    }
    shortest(solution, &null_space)
}

/// The solution of least norm: this one, minus its projection on the null space.
fn shortest(solution: Vec<f64>, null_space: &Matrix) -> Result<Vec<f64>> {
    let nullity = null_space.width;
    let weights = solution_of(&penalised_factor((0..nullity).map(|_| 0.0), solution.len(), |at, rows, out| {
        out.copy_from_slice(if at < nullity { &null_space.column(at)[rows] } else { &solution[rows] });
    })?);
    let mut shorter = solution.clone();
    (0..nullity).for_each(|at| axpy(&mut shorter, -weights[at], null_space.column(at)));
    // If the columns' scales differ by more than float64 can hold, the projection fails. The first solution still fits.
    Ok(if norm(&shorter) < 2.0 * norm(&solution) { shorter } else { solution })
}
