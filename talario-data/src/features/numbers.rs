//! The centre and spread of a column of numbers. Missing cells are passed over.

use talario_core::{Result, ensure};

use crate::{Cell, Column, Values};

/// All are NaN for a column without values.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The variance of the population.
    pub variance: f64,
}

/// The cells that are there.
fn numbers<'a>(name: &str, column: &'a Column) -> Result<impl Iterator<Item = f64> + Clone + 'a> {
    ensure!(column.kind().is_numeric(), DType, "column '{name}' has type {}, and not numbers", column.kind());
    let infinite = column.cells().position(|cell| cell.number().is_some_and(f64::is_infinite));
    ensure!(infinite.is_none(), Argument, "row {} of column '{name}' is infinite", infinite.unwrap_or(0) + 1);
    Ok(column.cells().filter_map(Cell::number))
}

/// The mean and variance. The second pass also takes back the rounding of the first, so a constant has none.
pub fn moments(name: &str, column: &Column) -> Result<Moments> {
    let numbers = numbers(name, column)?;
    let (count, total) = numbers.clone().fold((0.0, 0.0), |(count, total), number| (count + 1.0, total + number));
    let rough: f64 = total / count;
    let (off, squares) = numbers
        .map(|number| number - rough)
        .fold((0.0, 0.0), |(off, squares), step| (off + step, squares + step * step));
    Ok(Moments { mean: rough + off / count, variance: ((squares - off * off / count) / count).abs() })
}

/// The value below which each of these shares of the cells lie. A share is from 0 to 1.
pub fn quantiles(name: &str, column: &Column, shares: &[f64]) -> Result<Vec<f64>> {
    ensure!(shares.iter().all(|share| (0.0..=1.0).contains(share)), Argument, "{shares:?} are not all from 0 to 1");
    let mut sorted: Vec<_> = numbers(name, column)?.collect();
    sorted.sort_unstable_by(f64::total_cmp);
    Ok(shares.iter().map(|&share| quantile(&sorted, share)).collect())
}

/// Interpolates between the two nearest values.
pub(crate) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let place = share * last as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    if below == above { below } else { below + (above - below) * place.fract() }
}

/// `(cell - center) / scale + offset`
pub fn rescaled(name: &str, column: &Column, [center, scale, offset]: [f64; 3]) -> Result<Column> {
    numbers(name, column).map(drop)?;
    let rescale = |cell: Cell<'_>| (cell.number().unwrap_or(f64::NAN) - center) / scale + offset;
    Ok(Values::Float(column.cells().map(rescale).collect()).into())
}
