//! What transformers and linear models learn from columns, and do to them. All sums are in float64.

mod categories;
mod dates;
mod linear;
mod numbers;
mod terms;

pub use categories::{Ties, most_frequent, one_hot, positions, value_counts};
pub use dates::date_part;
pub use linear::{LeastSquares, Principal, least_squares, principal_components, project};
pub(crate) use numbers::quantile;
pub use numbers::{Moments, moments, quantiles, rescaled};
pub use terms::{Analyzer, TermLimits, Vocabulary};
