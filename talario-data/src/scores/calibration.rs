//! From scores to probabilities that come true. `actual` is 1 for a positive row, and otherwise 0.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::{Tie, expect_pairs, ties};
use crate::features::quantile;

/// Platt scaling: the slope and the intercept of the logit.
pub fn sigmoid(actual: &[f64], scores: &[f64]) -> Result<[f64; 2]> {
    const MAX_STEPS: usize = 100;
    const MAX_HALVINGS: i32 = 40;
    expect_pairs(actual, scores)?;
    let (limits, rows, positives) = (Limits::current(), actual.len() as f64, actual.iter().sum::<f64>());
    // Platt's targets stay short of 0 and 1, so that separable scores have an optimum too.
    let targets = [1.0 / (rows - positives + 2.0), (positives + 1.0) / (positives + 2.0)];
    let centre = scores.iter().sum::<f64>() / rows;
    let spread = scores.iter().fold(0.0, |most, score| (score - centre).abs().max(most));
    let scale = if spread > 1e-9 * centre.abs() { 1.0 / spread } else { 0.0 };

    // The loss and its Newton step.
    let measure = |[slope, intercept]: [f64; 2]| -> Result<(f64, [f64; 2])> {
        let (mut loss, mut gradient, mut hessian) = (0.0, [0.0; 2], [1e-12, 0.0, 1e-12]);
        for pair in limits.iter(scores.iter().zip(actual)) {
            let (x, target) =
                pair.map(|(score, &actual)| ((score - centre) * scale, targets[usize::from(actual > 0.0)]))?;
            let logit = slope * x + intercept;
            let odds = libm::exp(-logit.abs());
            let chance = if logit < 0.0 { odds } else { 1.0 } / (1.0 + odds);
            let (residual, weight) = (chance - target, chance * (1.0 - chance));
            loss += logit.max(0.0) + libm::log1p(odds) - target * logit;
            gradient = [gradient[0] + residual * x, gradient[1] + residual];
            hessian = [hessian[0] + weight * x * x, hessian[1] + weight * x, hessian[2] + weight];
        }
        let ([a, b, c], [g, h]) = (hessian, gradient);
        Ok((loss, [(b * h - c * g) / (a * c - b * b), (b * g - a * h) / (a * c - b * b)]))
    };
    let mut point = [0.0, libm::log((positives + 1.0) / (rows - positives + 1.0))];
    let (mut loss, mut step) = measure(point)?;
    'descent: for _ in 0..MAX_STEPS {
        if step[0].abs() + step[1].abs() < 1e-7 {
            break;
        }
        for length in (0..MAX_HALVINGS).map(|halvings| libm::ldexp(1.0, -halvings)) {
            let next = [point[0] + length * step[0], point[1] + length * step[1]];
            let measured = measure(next)?;
            if measured.0 < loss {
                (point, (loss, step)) = (next, measured);
                continue 'descent;
            }
        }
        break;
    }
    Ok([point[0] * scale, point[1] - point[0] * scale * centre])
}

/// Isotonic regression, by pooling adjacent violators: the scores where a level starts or ends, and their levels.
pub fn isotonic(actual: &[f64], scores: &[f64]) -> Result<[Vec<f64>; 2]> {
    let (limits, mut pools) = (Limits::current(), Vec::<(f64, Tie)>::new());
    for mut pool in ties(actual, scores)?.into_iter().rev() {
        let mut lowest = pool.score;
        while let Some((start, lower)) = pools.pop_if(|(_, lower)| lower.total * pool.rows >= pool.total * lower.rows) {
            (lowest, pool.rows, pool.total) = (start, pool.rows + lower.rows, pool.total + lower.total);
        }
        limits.push(&mut pools, (lowest, pool))?;
    }
    Ok([
        limits.collect(pools.iter().flat_map(|&(lowest, pool)| [lowest, pool.score]))?,
        limits.collect(pools.iter().flat_map(|(_, pool)| [pool.total / pool.rows; 2]))?,
    ])
}

/// The line through points that are in order of x, at each of some places. It is level beyond the ends.
pub fn interpolate(xs: &[f64], ys: &[f64], places: &[f64]) -> Result<Vec<f64>> {
    expect_pairs(ys, xs)?;
    Limits::current().collect(places.iter().map(|&x| match xs.partition_point(|&known| known <= x) {
        0 => ys[0],
        next if next == xs.len() => ys[next - 1],
        next => ys[next - 1] + (ys[next] - ys[next - 1]) * (x - xs[next - 1]) / (xs[next] - xs[next - 1]),
    }))
}

/// The share of positive rows and the mean probability, in each bin that has rows. Bins are equally wide, or full.
pub fn calibration_curve(actual: &[f64], chances: &[f64], bins: usize, by_quantile: bool) -> Result<[Vec<f64>; 2]> {
    expect_pairs(actual, chances)?;
    ensure!(bins > 0, Argument, "there must be a bin or more");
    let limits = Limits::current();
    let mut edges = limits.collect((1..bins).map(|bin| bin as f64 * (1.0 / bins as f64)))?;
    if by_quantile {
        let mut sorted = limits.collect(chances.iter().copied())?;
        limits.sort_by(&mut sorted, f64::total_cmp)?;
        edges.iter_mut().for_each(|edge| *edge = quantile(&sorted, *edge));
    }
    let mut sums = limits.filled([0.0; 3], bins)?;
    for pair in limits.iter(actual.iter().zip(chances)) {
        let (actual, &chance) = pair?;
        let [rows, positives, expected] = &mut sums[edges.partition_point(|&edge| edge < chance)];
        (*rows, *positives, *expected) = (*rows + 1.0, *positives + actual, *expected + chance);
    }
    let means = |at: usize| limits.collect(sums.iter().filter(|sum| sum[0] > 0.0).map(|sum| sum[at] / sum[0]));
    Ok([means(1)?, means(2)?])
}
