//! Statistics and scaling of a column of numbers. Missing cells are skipped.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use crate::sum::CompensatedSum;
use crate::{Cell, Column, Values};

/// The mean and spread of some numbers. Both are NaN if there are none.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The population standard deviation. The variance itself may not fit a float.
    pub std: f64,
}

impl Moments {
    /// The moments of these numbers together with `zeros` zeros, as a sparse column has.
    pub(crate) fn of(numbers: &[f64], zeros: usize) -> Result<Self> {
        let start = if zeros > 0 { (0.0, 0.0) } else { (f64::INFINITY, f64::NEG_INFINITY) };
        let widen = |(least, greatest): (f64, f64), (low, high): (f64, f64)| {
            (if low < least { low } else { least }, if high > greatest { high } else { greatest })
        };
        let ranges = fold_in_lanes(numbers, start, |range, number| widen(range, (number, number)))?;
        let ((least, greatest), count) = (ranges.into_iter().fold(start, widen), (numbers.len() + zeros) as f64);
        if !(least.is_finite() && greatest.is_finite()) {
            return Ok(Self { mean: least + greatest, std: f64::NAN });
        }
        // Scaling by a power of two is exact, and keeps sums and squares from overflowing or underflowing.
        let exponent = libm::frexp(least.abs().max(greatest.abs())).1.clamp(-1000, 1000);
        let (unit, per_unit) = (libm::ldexp(1.0, exponent), libm::ldexp(1.0, -exponent));

        // The sums are compensated, so that large numbers that cancel do not swallow the small ones.
        let sums = fold_in_lanes(numbers, CompensatedSum::default(), |sum, number| sum.plus(number * per_unit))?;
        let sum = sums.into_iter().fold(CompensatedSum::default(), CompensatedSum::merge).value();
        // The clamp makes a constant exactly its own mean.
        let mean = (sum / count).clamp(least * per_unit, greatest * per_unit);

        let add = |(drift, squares): (f64, f64), (more, more_squares)| (drift + more, squares + more_squares);
        let lanes = fold_in_lanes(numbers, (0.0, 0.0), |sums, number| {
            let deviation = number * per_unit - mean;
            add(sums, (deviation, deviation * deviation))
        })?;
        let (drift, squares) = lanes.into_iter().fold((-mean * zeros as f64, mean * mean * zeros as f64), add);
        Ok(Self { mean: mean * unit, std: ((squares - drift * drift / count) / count).abs().sqrt() * unit })
    }

    /// Whether the numbers differ only by their rounding, as `0.1 + 0.2` and `0.3` do.
    pub(crate) fn is_constant(self) -> bool {
        self.std <= 4.0 * f64::EPSILON * self.mean.abs()
    }
}

/// Folds every fourth number into its own state, so that one step need not wait for the step before.
fn fold_in_lanes<T: Copy>(numbers: &[f64], start: T, step: impl Fn(T, f64) -> T) -> Result<[T; 4]> {
    let ((groups, rest), mut lanes) = (numbers.as_chunks::<4>(), [start; 4]);
    for piece in Limits::current().iter(groups.chunks(1 << 14)) {
        lanes =
            piece?.iter().fold(lanes, |[a, b, c, d], &[w, x, y, z]| [step(a, w), step(b, x), step(c, y), step(d, z)]);
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &number)| *lane = step(*lane, number));
    Ok(lanes)
}

/// Fails unless each cell is a finite number or missing.
fn expect_finite(name: &str, column: &Column) -> Result<()> {
    ensure!(column.kind().is_numeric(), DType, "column '{name}' has type {}, and not numbers", column.kind());
    for (row, cell) in (1..).zip(Limits::current().iter(column.cells())) {
        ensure!(!cell?.number().is_some_and(f64::is_infinite), Argument, "row {row} of column '{name}' is infinite");
    }
    Ok(())
}

/// The mean and standard deviation of a column.
pub fn moments(name: &str, column: &Column) -> Result<Moments> {
    expect_finite(name, column)?;
    Moments::of(&Limits::current().collect(column.cells().filter_map(Cell::number))?, 0)
}

/// The value below which each of these shares of the cells lie. A share is from 0 to 1.
pub fn quantiles(name: &str, column: &Column, shares: &[f64]) -> Result<Vec<f64>> {
    ensure!(shares.iter().all(|share| (0.0..=1.0).contains(share)), Argument, "{shares:?} are not all from 0 to 1");
    expect_finite(name, column)?;
    let sorted = sorted_numbers(column)?;
    Ok(shares.iter().map(|&share| quantile(&sorted, share)).collect())
}

pub(crate) fn sorted_numbers(column: &Column) -> Result<Vec<f64>> {
    let limits = Limits::current();
    let mut sorted = limits.collect(column.cells().filter_map(Cell::number))?;
    limits.sort_by(&mut sorted, f64::total_cmp)?;
    Ok(sorted)
}

/// Interpolates linearly between the two nearest values.
pub(crate) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let place = share * last as f64;
    let (below, above, part) = (sorted[place.floor() as usize], sorted[place.ceil() as usize], place.fract());
    match above - below {
        _ if below == above => below,
        gap if gap.is_finite() => below + gap * part,
        _ => below * (1.0 - part) + above * part,
    }
}

/// `(cell - center) / scale + offset`
pub fn rescaled(name: &str, column: &Column, [center, scale, offset]: [f64; 3]) -> Result<Column> {
    expect_finite(name, column)?;
    let rescale = |cell: Cell<'_>| {
        let number = cell.number().unwrap_or(f64::NAN);
        match (number - center) / scale + offset {
            // A step on the way may overflow where the result does not.
            result if result.is_infinite() => ((number / 2.0 - center / 2.0) / scale + offset / 2.0) * 2.0,
            result => result,
        }
    };
    Ok(Values::Float(Limits::current().collect(column.cells().map(rescale))?).into())
}

/// The share of a column's cells that are missing, and its least and greatest number. Without numbers, those are NaN.
pub fn extent(column: &Column) -> Result<[f64; 3]> {
    let (mut missing, mut least, mut greatest) = (0, f64::NAN, f64::NAN);
    for cell in Limits::current().iter(column.cells()) {
        let cell = cell?;
        missing += usize::from(cell.kind().is_none());
        let number = cell.number().unwrap_or(f64::NAN);
        (least, greatest) = (least.min(number), greatest.max(number));
    }
    Ok([missing as f64 / column.count().max(1) as f64, least, greatest])
}
