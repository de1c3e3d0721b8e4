//! Metrics of one query's ranking. Documents of equal score count as if they came in every order.

use talario_core::Result;
use talario_core::limits::Limits;

use super::{share, ties};

/// The normalised discounted cumulative gain of the first `k` documents, or 0 if none is relevant.
pub fn ndcg(relevance: &[f64], scores: &[f64], k: usize) -> Result<f64> {
    let discount = |rank: usize| 1.0 / libm::log2(rank as f64 + 2.0);
    Ok(share(gain(relevance, scores, k, discount)?, gain(relevance, relevance, k, discount)?))
}

/// The share of the relevant documents that are among the first `k`, or 0 if there are none.
pub fn recall_at(relevance: &[f64], scores: &[f64], k: usize) -> Result<f64> {
    let is_relevant = Limits::current().collect(relevance.iter().map(|&grade| f64::from(grade > 0.0)))?;
    Ok(share(gain(&is_relevant, scores, k, |_| 1.0)?, is_relevant.iter().sum()))
}

fn gain(relevance: &[f64], scores: &[f64], k: usize, discount: fn(usize) -> f64) -> Result<f64> {
    let (mut gain, mut rank) = (0.0, 0);
    for tie in ties(relevance, scores)? {
        let end = rank + tie.rows as usize;
        gain += tie.total / tie.rows * (rank..end.min(k)).map(discount).sum::<f64>();
        rank = end;
    }
    Ok(gain)
}
