//! Ensembles of decision trees: fitting them, reading XGBoost's and LightGBM's, and explaining their predictions.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.
//!
//! No result depends on the number of threads or on the instruction set. Sums that threads share are integers, other
//! sums have a fixed order, and `exp` and `log` come from `libm` and not from the system.
//!
//! ```
//! use talario_data::{Cell, Column, ColumnType, DataFrame};
//! use talario_trees::{Boosting, TrainingSet};
//!
//! let cities = (0..100).map(|row| Cell::Text(["Oslo", "Rome"][row % 2]));
//! let table = DataFrame::new([("city", Column::of(ColumnType::Text, cities)?)])?;
//! let degrees = [6.0, 16.0].repeat(50);
//! let trees = Boosting::default().fit(&TrainingSet::new(&table, &degrees))?;
//! assert!((trees.predict(&table)?[1] - 16.0).abs() < 1e-3);
//! # Ok::<(), talario_core::Error>(())
//! ```

mod boosting;
mod ensemble;
mod feature;
mod forest;
mod import;
mod isolation;
mod link;
mod parallel;
mod predict;
mod samples;
mod shap;
mod stored;
mod training;
mod tree;

pub use boosting::{Boosting, Loss};
pub use ensemble::{Ensemble, Parts};
pub use feature::{DatePart, Encoding, Feature, Input};
pub use forest::{MaxFeatures, RandomForest};
pub use isolation::IsolationForest;
pub use link::Link;
pub use samples::Samples;
pub use shap::Explanations;
pub use training::TrainingSet;
pub use tree::{MAX_DEPTH, Node, Outputs, Split, Test, Tree};
