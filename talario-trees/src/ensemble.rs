//! A sum of trees.

use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};
use talario_data::Cell;

use crate::feature::Places;
use crate::{Encoding, Feature, Input, Link, Tree};

/// The most outputs that an ensemble may have.
pub(crate) const MAX_OUTPUTS: usize = 1 << 12;

/// What an [`Ensemble`] is made of.
#[derive(Clone)]
pub struct Parts {
    /// The columns of a row.
    pub inputs: Vec<Input>,
    /// What the splits read from them.
    pub features: Vec<Feature>,
    /// They are added in this order.
    pub trees: Vec<Tree>,
    /// What the sum for each output starts from.
    pub base: Vec<f64>,
    /// What becomes of the sums.
    pub link: Link,
    /// Whether the outputs are the probabilities of classes. A single one is then that of the second of two.
    pub is_classifier: bool,
    /// Whether each sum is rounded to float32 as it grows.
    pub sums_in_f32: bool,
    /// For each input, how much its splits lowered the training loss.
    pub gains: Vec<f64>,
}

/// Trees whose leaves add up to a prediction. Every kind of forest and boosting gives one.
#[derive(Clone)]
pub struct Ensemble {
    pub(crate) parts: Parts,
    /// About how many cycles a row takes.
    pub(crate) row_cycles: usize,
}

impl Ensemble {
    /// Checks that the parts fit together, and drops the features that no split reads.
    #[doc(hidden)]
    pub fn new(mut parts: Parts) -> Result<Self> {
        let (limits, outputs, width) = (Limits::current(), parts.base.len(), Places::of(&parts.inputs).width());
        ensure!(
            (1..=MAX_OUTPUTS).contains(&outputs),
            Argument,
            "a model has 1 to {MAX_OUTPUTS} outputs, not {outputs}"
        );
        ensure!(parts.base.iter().all(|base| base.is_finite()), Argument, "the base score is not finite");
        ensure!(parts.gains.len() == parts.inputs.len(), Argument, "each column needs a gain");
        ensure!(parts.features.iter().all(|own| own.position < width), Argument, "a feature is past the last column");
        if let Link::Logistic(slope) = parts.link {
            ensure!(slope > 0.0 && slope.is_finite(), Argument, "a sigmoid cannot have a slope of {slope}");
        }
        let mut is_used = limits.filled(false, parts.features.len())?;
        for (number, tree) in limits.iter(&parts.trees).enumerate() {
            let tree = tree?;
            let is_within = !tree.outputs().is_empty() && tree.outputs().end <= outputs;
            ensure!(is_within, Argument, "tree {number} adds to an output that is not among the {outputs}");
            for (feature, _) in (0..tree.node_count()).filter_map(|at| tree.branch(at)) {
                match is_used.get_mut(feature) {
                    Some(is_used) => *is_used = true,
                    None => bail!(Argument, "tree {number} splits on feature {feature}, which is not there"),
                }
            }
        }
        let kept = limits.collect((0..is_used.len()).filter(|&feature| is_used[feature]))?;
        if kept.len() < is_used.len() {
            for tree in limits.iter(&mut parts.trees) {
                tree?.renumber(|feature| kept.partition_point(|&own| own < feature));
            }
            parts.features = limits.collect(kept.iter().map(|&feature| parts.features[feature].clone()))?;
        }
        let steps: usize = parts.trees.iter().map(|tree| tree.depth() + tree.outputs().len()).sum();
        Ok(Self { row_cycles: 4 * (steps + parts.features.len() + outputs), parts })
    }

    /// The columns of a row.
    pub fn inputs(&self) -> &[Input] {
        &self.parts.inputs
    }

    /// How many margins a row has: one, or one for each class. Boosting has one for two classes.
    pub fn outputs(&self) -> usize {
        self.parts.base.len()
    }

    /// How many classes it tells apart, if it is a classifier.
    pub fn classes(&self) -> Option<usize> {
        self.parts.is_classifier.then(|| self.outputs().max(2))
    }

    /// How many trees it has.
    pub fn tree_count(&self) -> usize {
        self.parts.trees.len()
    }

    /// Each column's share of what all splits gained. They are all 0 if nothing was gained.
    pub fn importances(&self) -> Vec<f64> {
        let total: f64 = self.parts.gains.iter().sum();
        self.parts.gains.iter().map(|gain| if total > 0.0 { gain / total } else { 0.0 }).collect()
    }

    /// The categories that it knows, for each column of them that a split reads, by that column's position.
    pub fn categories(&self) -> Vec<(usize, Vec<Cell<'_>>)> {
        let places = Places::of(self.inputs());
        let mut found = Vec::new();
        for Feature { position, encoding } in &self.parts.features {
            let cells = match encoding {
                Encoding::Names(names) => names.list.iter().map(|name| Cell::Text(name)).collect(),
                Encoding::Levels(levels) => levels.iter().map(|&(level, _)| number(level)).collect(),
                _ => continue,
            };
            found.push((places.column(*position), cells));
        }
        found
    }

    /// About how much memory it takes.
    #[doc(hidden)]
    pub fn bytes(&self) -> usize {
        /// A name is held as it is and in up to three indexes.
        const PER_NAME: usize = 200;
        let names: usize = self.parts.features.iter().filter_map(|feature| feature.encoding.categories()).sum();
        let trees: usize = self.parts.trees.iter().map(|tree| size_of::<Tree>() + tree.bytes()).sum();
        trees + PER_NAME * (names + self.inputs().len())
    }
}

fn number(level: f64) -> Cell<'static> {
    if level as i64 as f64 == level { Cell::Int(level as i64) } else { Cell::Float(level) }
}
