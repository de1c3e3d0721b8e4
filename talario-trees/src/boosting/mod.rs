//! Gradient boosting on histograms (Ke et al., 2017).

mod gain;
mod grower;
mod histogram;
mod loss;
mod margins;
mod partition;
mod sums;

use talario_core::{Result, bail, ensure};
use talario_data::ColumnType;

use self::gain::Criterion;
use self::grower::{Grower, Grown, divide_bounds};
pub use self::loss::Loss;
use self::loss::Objective;
use self::margins::Margins;
use crate::parallel::Threads;
use crate::training::{Bins, MAX_BINS};
use crate::{Encoding, Ensemble, Node, Parts, TrainingSet, Tree};

/// The settings of gradient boosting. Their names and defaults are scikit-learn's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Boosting {
    /// For a regression.
    pub loss: Loss,
    /// What each tree's leaves are multiplied by.
    pub learning_rate: f64,
    /// The most iterations. Each adds a tree, or one for each of more than two classes.
    pub max_iter: usize,
    /// The most leaves of a tree.
    pub max_leaf_nodes: Option<usize>,
    /// The most splits on the way to a leaf.
    pub max_depth: Option<usize>,
    /// The fewest rows in a leaf.
    pub min_samples_leaf: usize,
    /// The penalty on the squares of the leaves.
    pub l2_regularization: f64,
    /// The share of the features that each split chooses from.
    pub max_features: f64,
    /// The most bins of a number, up to 255.
    pub max_bins: usize,
    /// Columns by position, each with 1 if the prediction may only rise with it, or -1 if it may only fall.
    pub monotonic_cst: Vec<(usize, i8)>,
    /// With held-out rows, it stops after this many iterations that do not lower their loss, and keeps the best.
    pub n_iter_no_change: usize,
    /// By how much that loss must fall, as a share of the loss without any tree.
    pub tol: f64,
    /// For `max_features`.
    pub seed: u64,
}

impl Default for Boosting {
    fn default() -> Self {
        Self {
            loss: Loss::default(),
            learning_rate: 0.1,
            max_iter: 100,
            max_leaf_nodes: Some(31),
            max_depth: None,
            min_samples_leaf: 20,
            l2_regularization: 0.0,
            max_features: 1.0,
            max_bins: MAX_BINS,
            monotonic_cst: Vec::new(),
            n_iter_no_change: 10,
            tol: 1e-7,
            seed: 0,
        }
    }
}

impl Boosting {
    /// Fits an ensemble.
    pub fn fit(&self, data: &TrainingSet<'_>) -> Result<Ensemble> {
        self.check()?;
        let (rows, objective, threads) = (data.checked_rows()?, Objective::new(self.loss, data)?, &mut Threads::new());
        let by_column = self.directions(data)?;
        let (base, unit) = objective.baseline(data.targets(), &rows.fitted)?;
        let bins = Bins::new(data, &rows.fitted, [self.max_bins, self.min_samples_leaf], threads)?;
        // The parts of a constrained date would let the prediction fall again, so they are kept from splitting.
        let directions = Vec::from_iter(bins.binned.iter().map(|feature| by_column[feature.column]));
        let is_free = |at: usize| directions[at] == 0 || matches!(bins.features[at].encoding, Encoding::Number);
        let features = (0..directions.len()).filter(|&at| is_free(at)).collect();
        let mut grower = Grower::new(self, &bins, &rows, (features, &directions), threads)?;
        let (mut margins, mut trees) = (Margins::new(data.targets(), objective, &base, threads.limits)?, Vec::new());
        let first_loss = margins.loss(&rows.held_out, threads)?;
        let (mut least_loss, mut best, mut best_gains) = (first_loss, 0, grower.gains.clone());
        for iteration in 1..=if directions.is_empty() { 0 } else { self.max_iter } {
            for output in 0..base.len() {
                let scale = margins.differentiate(output, threads)?;
                let criterion = Criterion { scale, l2: self.l2_regularization, unit, min_rows: self.min_samples_leaf };
                let mut nodes = grower.grow(&margins.gradients, criterion, objective.max_step(), threads)?;
                let covers = covers(&nodes, data.weights, &grower.partitions[0].rows, threads)?;
                if let Objective::Quantile(share) = objective {
                    margins.set_to_quantiles(&mut nodes, &grower.partitions[0].rows, share, threads)?;
                    restore_order(&mut nodes, &covers, &directions);
                }
                nodes.iter_mut().for_each(|node| node.value *= self.learning_rate);
                margins.add(output, &nodes, &grower.partitions, threads)?;
                let node = |(node, cover): (Grown, f64)| {
                    (node.split.map_or_else(|| Node::Leaf(vec![node.value]), Node::Split), (cover / unit) as f32)
                };
                let nodes = nodes.into_iter().zip(covers).map(node).collect();
                threads.limits.push(&mut trees, Tree::from_nodes(nodes, output..output + 1, threads.limits)?)?;
            }
            let loss = margins.loss(&rows.held_out, threads)?;
            if rows.held_out.is_empty() || loss < least_loss - self.tol * first_loss {
                (least_loss, best) = (loss, iteration);
                best_gains.clone_from(&grower.gains);
            } else if iteration - best >= self.n_iter_no_change {
                trees.truncate(best * base.len());
                grower.gains.clone_from(&best_gains);
                break;
            }
        }
        let (gains, link, is_classifier) = (grower.gains, objective.link(), data.classes.is_some());
        let (inputs, features) = (bins.inputs, bins.features);
        Ensemble::new(Parts { inputs, features, trees, base, link, is_classifier, sums_in_f32: false, gains })
    }

    fn check(&self) -> Result<()> {
        let is_size = |number: f64| number >= 0.0 && number.is_finite();
        for (name, holds, wanted) in [
            ("learning_rate", is_size(self.learning_rate) && self.learning_rate > 0.0, "above 0"),
            ("max_leaf_nodes", self.max_leaf_nodes.is_none_or(|leaves| leaves >= 2), "2 or more"),
            ("min_samples_leaf", self.min_samples_leaf >= 1, "1 or more"),
            ("l2_regularization", is_size(self.l2_regularization), "0 or more"),
            ("max_features", self.max_features > 0.0 && self.max_features <= 1.0, "above 0 and at most 1"),
            ("max_bins", (2..=MAX_BINS).contains(&self.max_bins), "from 2 to 255"),
            ("tol", is_size(self.tol), "0 or more"),
        ] {
            ensure!(holds, Argument, "{name} must be {wanted}");
        }
        Ok(())
    }

    /// The monotonic constraint of each column.
    fn directions(&self, data: &TrainingSet<'_>) -> Result<Vec<i8>> {
        let inputs = data.samples.inputs()?;
        let mut directions = vec![0; inputs.len()];
        for &(column, direction) in self.monotonic_cst.iter().filter(|own| own.1 != 0) {
            let Some(input) = inputs.get(column) else { bail!(Argument, "there is no column {column} to constrain") };
            let has_order = input.kind != ColumnType::Text && !data.categorical.contains(&column);
            ensure!(has_order, Argument, "column '{}' has categories, so it cannot be monotonic", input.name);
            ensure!(data.classes.unwrap_or(2) == 2, Argument, "more than two classes cannot be monotonic");
            directions[column] = direction.signum();
        }
        Ok(directions)
    }
}

/// The weight of each node's rows.
fn covers(nodes: &[Grown], weights: Option<&[f64]>, rows: &[u32], threads: &mut Threads) -> Result<Vec<f64>> {
    let mut covers = threads.map(weights.map_or(0, <[f64]>::len), nodes, |node| {
        let rows = &rows[node.rows[0].clone()];
        let weigh = |weights: &[f64]| rows.iter().map(|&row| weights[row as usize]).sum();
        Ok(weights.filter(|_| node.split.is_none()).map_or(rows.len() as f64, weigh))
    })?;
    for (at, node) in nodes.iter().enumerate().rev() {
        node.split.iter().for_each(|split| covers[at] = split.children.map(|child| covers[child]).iter().sum());
    }
    Ok(covers)
}

/// Clamps leaves that were given new values, so that they keep to the monotonic constraints again.
fn restore_order(nodes: &mut [Grown], covers: &[f64], directions: &[i8]) {
    for at in (0..nodes.len()).rev() {
        if let Some(split) = &nodes[at].split {
            nodes[at].value = split.children.map(|own| nodes[own].value * (covers[own] / covers[at])).iter().sum();
        }
    }
    let mut bounds = vec![[f64::NEG_INFINITY, f64::INFINITY]; nodes.len()];
    for at in 0..nodes.len() {
        if let Some(split) = &nodes[at].split {
            let ([left, right], values) = (split.children, split.children.map(|child| nodes[child].value));
            [bounds[left], bounds[right]] = divide_bounds(bounds[at], values, directions[split.feature]);
        }
        nodes[at].value = nodes[at].value.max(bounds[at][0]).min(bounds[at][1]);
    }
}
