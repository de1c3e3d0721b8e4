//! Principal component analysis.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::design::Design;
use super::matrix::{Matrix, divide, dot};
use super::qr::{qr, triangular_factor};
use super::svd::Svd;
use crate::{Cell, Column, ColumnType, DataFrame, Values};

/// How many numbers [`project`] makes dense at a time.
const BAND_CELLS: usize = 1 << 16;

/// The axes along which a table varies most.
#[derive(Debug)]
pub struct PrincipalComponents {
    /// The mean of each feature.
    pub means: Vec<f64>,
    /// The sample variance along every axis, largest first. One that is only rounding error is 0.
    pub variances: Vec<f64>,
    /// The first axes, each with its largest element positive.
    pub axes: Vec<Vec<f64>>,
}

/// Finds the variances, and then as many axes as `choose` asks for from them.
pub fn principal_components(
    frame: &DataFrame,
    choose: impl FnOnce(&[f64]) -> Result<usize>,
) -> Result<PrincipalComponents> {
    ensure!(frame.rows() > 1, Shape, "a variance takes 2 rows or more, not {}", frame.rows());
    let (limits, design) = (Limits::current(), Design::new(frame, true)?);
    design.expect_decomposable()?;
    let (width, scale) = (design.features.len(), design.scale());

    // A tall `X = Q R` has the axes of `R`. A wide `X = Rᵀ Qᵀ` has those of `Rᵀ`, multiplied by `Q`.
    let (square, wide_basis) = if design.is_wide() {
        let (transposed, order) = design.transposed()?;
        let (q, r) = qr(transposed)?;
        (r.transposed()?, Some((q, order)))
    } else {
        let write = |at: usize, rows, out: &mut [f64]| design.features[at].write(rows, scale, out);
        (triangular_factor(Matrix::zeros(width, width)?, design.rows, write)?, None)
    };
    let svd = Svd::new(square)?;
    let noise = f64::EPSILON * (design.rows.max(width) as f64).sqrt() * 4.0 * svd.values().next().unwrap_or(0.0);
    let variance = |value: f64| if value > noise { (value * scale).powi(2) / (design.rows - 1) as f64 } else { 0.0 };
    let variances = Vec::from_iter(svd.values().map(variance));

    let mut vectors = svd.right_vectors(choose(&variances)?)?;
    let axes = limits.try_collect(vectors.columns_mut().map(|vector| {
        let mut axis = limits.filled(0.0, width)?;
        axis[..vector.len()].copy_from_slice(vector);
        if let Some((q, order)) = &wide_basis {
            let mut sorted = axis.clone();
            q.apply(&mut sorted)?;
            order.iter().zip(sorted).for_each(|(&feature, element)| axis[feature] = element);
        }
        let largest =
            axis.iter().fold(0.0_f64, |best, &element| if element.abs() > best.abs() { element } else { best });
        divide(&mut axis, largest.signum());
        Ok(axis)
    }))?;
    let means = limits.collect(design.features.iter().map(|feature| feature.mean))?;
    Ok(PrincipalComponents { means, variances, axes })
}

/// For each axis, a column of `(row - means) · axis`. A row gets the same bits alone as in a batch.
pub fn project(frame: &DataFrame, means: &[f64], axes: &[Vec<f64>]) -> Result<Vec<Column>> {
    let (limits, width) = (Limits::current(), frame.width());
    let fits = width > 0 && means.len() == width && axes.iter().all(|axis| axis.len() == width);
    ensure!(fits, Shape, "there are {width} features, and the axes are for {}", means.len());

    // Sparse columns are projected separately, so that their zeros cost nothing. Each is listed with its first feature.
    let (mut sparse, mut dense_names, mut dense_places, mut place) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (name, column) in frame.columns() {
        if column.kind() == ColumnType::Sparse {
            sparse.push((place, column));
        } else {
            dense_names.push(name);
            dense_places.push(place);
        }
        place += column.width();
    }
    let dense_part = |all: &[f64]| limits.collect(dense_places.iter().map(|&place| all[place]));
    let dense_axes = limits.try_collect(axes.iter().map(|axis| dense_part(axis)))?;
    let mut columns = project_dense(&frame.select(&dense_names)?, &dense_part(means)?, &dense_axes)?;

    for (sums, axis) in columns.iter_mut().zip(axes) {
        for &(first, column) in &sparse {
            let axis = &axis[first..][..column.width()];
            let origin = dot(&means[first..][..column.width()], axis);
            for (sum, cell) in sums.iter_mut().zip(column.cells()) {
                limits.check(0)?;
                let Cell::Sparse(vector) = cell else { continue };
                let terms = vector.entries.iter().map(|&(at, number)| f64::from(number) * axis[at as usize]);
                *sum += terms.sum::<f64>() - origin;
            }
        }
    }
    Ok(columns.into_iter().map(|column| Values::Float(column).into()).collect())
}

fn project_dense(frame: &DataFrame, means: &[f64], axes: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
    let (limits, rows) = (Limits::current(), frame.rows());
    let mut columns = limits.try_collect(axes.iter().map(|_| limits.filled(0.0, rows)))?;
    let step = BAND_CELLS.div_ceil(means.len().max(1));
    for start in (0..rows).step_by(step) {
        let mut band = Matrix::zeros(means.len(), step.min(rows - start))?;
        frame.write_dense(start, &mut band.cells, |number| number)?;
        for (row, cells) in (start..).zip(band.columns_mut()) {
            limits.check(0)?;
            cells.iter_mut().zip(means).for_each(|(cell, mean)| *cell -= mean);
            columns.iter_mut().zip(axes).for_each(|(column, axis)| column[row] = dot(cells, axis));
        }
    }
    Ok(columns)
}
