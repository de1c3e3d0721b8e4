//! What transformers and linear models learn from columns, and do to them. All sums are in float64.

mod analyzer;
mod categories;
mod counts;
mod dates;
mod linear;
mod numbers;
mod ranks;
mod tfidf;

pub use analyzer::Analyzer;
pub use categories::{Unknown, one_hot, positions, sparse_one_hot};
pub use counts::ValueCounts;
pub use dates::{cyclical_date_part, date_part, one_hot_date_part};
pub use linear::{
    LeastSquares, LeastSquaresOptions, PrincipalComponents, least_squares, principal_components, project,
};
pub use numbers::{Moments, extent, moments, quantiles, rescaled};
pub(crate) use numbers::{quantile, sorted_numbers};
pub(crate) use ranks::{Ranks, order_key};
pub use tfidf::{TermLimits, Vocabulary};
