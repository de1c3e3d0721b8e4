//! Gradient boosting, forests, and the models that XGBoost and LightGBM save. They read a [table](crate::data) as it
//! is, with its text, dates and missing cells.
//!
//! ```
//! use talario::data::{TableOptions, read_table};
//! use talario::trees::{Boosting, TrainingSet};
//!
//! let penguins = read_table("examples/data/penguins.csv", &TableOptions::default())?.drop_missing(&["body_mass_g"])?;
//! let grams: Vec<f64> = penguins.column("body_mass_g")?.cells().filter_map(|cell| cell.number()).collect();
//! let samples = penguins.drop(&["body_mass_g"])?;
//!
//! let mut settings = Boosting::default();
//! settings.max_iter = 50;
//! let trees = settings.fit(&TrainingSet::new(&samples, &grams))?;
//!
//! let first = penguins.slice(0..1);
//! let why = trees.explain(&first)?;
//! let total = why.base[0] + why.contributions.iter().sum::<f64>();
//! assert!((total - trees.predict(&first)?[0]).abs() < 1e-6);
//! # Ok::<(), talario::Error>(())
//! ```

pub use talario_trees::{
    Boosting, Ensemble, Explanations, Input, IsolationForest, Loss, MaxFeatures, RandomForest, Samples, TrainingSet,
};
