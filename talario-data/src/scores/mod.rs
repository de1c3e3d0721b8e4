//! What follows from a classifier's or a ranker's scores: curves, thresholds and calibration, in float64.

mod calibration;
mod ranking;
mod thresholds;

pub use calibration::{calibration_curve, interpolate, isotonic, sigmoid};
pub use ranking::{ndcg, recall_at};
use talario_core::limits::Limits;
use talario_core::{Result, ensure};
pub use thresholds::{Objective, Thresholds};

/// Rows of one score. No threshold or rank separates them.
#[derive(Clone, Copy)]
struct Tie {
    score: f64,
    rows: f64,
    /// The sum of their actual values.
    total: f64,
}

/// The ties, from the highest score down.
fn ties(actual: &[f64], scores: &[f64]) -> Result<Vec<Tie>> {
    expect_pairs(actual, scores)?;
    let (limits, mut ties) = (Limits::current(), Vec::new());
    let mut pairs = limits.collect(scores.iter().copied().zip(actual.iter().copied()))?;
    limits.sort_by(&mut pairs, |a, b| b.0.total_cmp(&a.0))?;
    for tied in pairs.chunk_by(|a, b| a.0 == b.0) {
        let total = tied.iter().map(|pair| pair.1).sum();
        limits.push(&mut ties, Tie { score: tied[0].0, rows: tied.len() as f64, total })?;
    }
    Ok(ties)
}

fn expect_pairs(actual: &[f64], scores: &[f64]) -> Result<()> {
    let (rows, given) = (actual.len(), scores.len());
    ensure!(rows > 0 && rows == given, Shape, "{rows} values cannot be compared with {given} scores");
    ensure!(scores.iter().all(|score| score.is_finite()), Argument, "a score is not finite");
    Ok(())
}

/// A share, or 0 of nothing.
fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
