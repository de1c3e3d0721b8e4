//! The operators for ensembles of trees, whose attributes list their nodes.

use std::collections::HashMap;

use talario_core::limits::Limits;
use talario_core::{Result, Scalar, bail, ensure, error};

use super::categories::Labels;
use super::forest::{Comparison, Forest, Step};
use super::samples;
use super::scores::{Transform, classified, two_classes};
use crate::ops::Operator;
use crate::ops::arguments::{choice, count};
use crate::{Lowering, Node, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("TreeEnsemble", 1..=1, tree_ensemble),
    ("TreeEnsembleClassifier", 1..=1, classifier),
    ("TreeEnsembleRegressor", 1..=1, regressor),
];

/// That of `talario-trees`.
const MAX_OUTPUTS: usize = 1 << 12;

/// In the order of their numbers.
const MODES: [(&str, Comparison); 7] = [
    ("BRANCH_LEQ", Comparison::AtMost),
    ("BRANCH_LT", Comparison::Below),
    ("BRANCH_GTE", Comparison::AtLeast),
    ("BRANCH_GT", Comparison::Above),
    ("BRANCH_EQ", Comparison::Member),
    ("BRANCH_NEQ", Comparison::NotEqual),
    ("BRANCH_MEMBER", Comparison::Member),
];

/// A list of integers with `len` items.
fn ints<'a>(node: &Node<'a>, name: &str, len: usize) -> Result<&'a [i64]> {
    let list = node.ints(name)?.unwrap_or_default();
    ensure!(list.len() == len, File, "{} {name} where there are {len}", list.len());
    Ok(list)
}

fn tensor(node: &Node<'_>, name: &str) -> Result<Vec<f64>> {
    let numbers = node.tensor(name)?.map(|literal| literal.numbers()).transpose()?.unwrap_or_default();
    Limits::current().collect(numbers.into_iter().map(Scalar::to_f64))
}

/// A list of floats, which may be given as a tensor.
fn floats(node: &Node<'_>, name: &str) -> Result<Vec<f64>> {
    let (listed, wide) = (node.floats(name)?.unwrap_or_default(), tensor(node, &format!("{name}_as_tensor"))?);
    if listed.is_empty() { Ok(wide) } else { Limits::current().collect(listed.iter().map(|&number| number.into())) }
}

/// Whether a missing value takes each node's true branch.
fn missing_tracks<'a>(node: &Node<'a>) -> Result<impl Fn(usize) -> bool + 'a> {
    // These only say which branches are likely.
    node.ignore("nodes_hitrates");
    node.ignore("nodes_hitrates_as_tensor");
    let flags = node.ints("nodes_missing_value_tracks_true")?.unwrap_or_default();
    Ok(move |at| flags.get(at).is_some_and(|&flag: &i64| flag != 0))
}

/// The trees of the older operators, in which each node has a number within its tree. The first listed is the root.
/// The attributes of the leaves start with `prefix`.
fn numbered_trees(node: &Node<'_>, prefix: &str) -> Result<Vec<Vec<Step>>> {
    let (limits, modes) = (Limits::current(), node.strings("nodes_modes")?.unwrap_or_default());
    let list = |name| ints(node, name, modes.len());
    let (tree_ids, node_ids, features) = (list("nodes_treeids")?, list("nodes_nodeids")?, list("nodes_featureids")?);
    let children = [list("nodes_truenodeids")?, list("nodes_falsenodeids")?];
    let (thresholds, missing_is_true) = (floats(node, "nodes_values")?, missing_tracks(node)?);
    ensure!(thresholds.len() == modes.len(), File, "{} nodes_values for {} nodes", thresholds.len(), modes.len());

    let (mut trees, mut tree_numbers, mut places) = (Vec::<Vec<Step>>::new(), HashMap::new(), HashMap::new());
    for (&tree_id, &node_id) in tree_ids.iter().zip(node_ids) {
        let number = *tree_numbers.entry(tree_id).or_insert(trees.len());
        trees.resize_with(tree_numbers.len(), Vec::new);
        let is_new = places.insert((tree_id, node_id), (number, trees[number].len())).is_none();
        ensure!(is_new, File, "two nodes {node_id} in tree {tree_id}");
        limits.push(&mut trees[number], Step::Leaf(Vec::new()))?;
    }
    let place = |tree_id: i64, node_id: i64| {
        places.get(&(tree_id, node_id)).copied().ok_or_else(|| error!(File, "no node {node_id} in tree {tree_id}"))
    };
    for (at, mode) in modes.iter().enumerate().filter(|(_, mode)| *mode != "LEAF") {
        limits.check(0)?;
        let Some(&(_, comparison)) = MODES.iter().find(|(name, _)| name == mode) else {
            bail!(File, "the mode {mode}")
        };
        let (tree, own) = place(tree_ids[at], node_ids[at])?;
        trees[tree][own] = Step::Branch {
            feature: features[at],
            comparison,
            numbers: vec![thresholds[at]],
            missing_is_true: missing_is_true(at),
            children: [place(tree_ids[at], children[0][at])?.1, place(tree_ids[at], children[1][at])?.1],
        };
    }
    let weights = floats(node, &format!("{prefix}_weights"))?;
    let list = |name| ints(node, &format!("{prefix}_{name}"), weights.len());
    let (tree_ids, node_ids, outputs) = (list("treeids")?, list("nodeids")?, list("ids")?);
    for (at, &weight) in weights.iter().enumerate() {
        let (tree, own) = place(tree_ids[at], node_ids[at])?;
        let Step::Leaf(terms) = &mut trees[tree][own] else { bail!(File, "a weight on a node that is not a leaf") };
        limits.push(terms, (outputs[at], weight))?;
    }
    Ok(trees)
}

/// What the sum for each output starts from.
fn base_values(node: &Node<'_>, outputs: usize) -> Result<Vec<f64>> {
    ensure!(outputs <= MAX_OUTPUTS, File, "{outputs} outputs (the limit is {MAX_OUTPUTS})");
    let given = floats(node, "base_values")?;
    ensure!([0, outputs].contains(&given.len()), File, "{} base_values for {outputs} outputs", given.len());
    if given.is_empty() { Limits::current().filled(0.0, outputs) } else { Ok(given) }
}

fn predicting(trees: &[Vec<Step>], base: Vec<f64>, averages: bool, transform: Transform) -> Result<Lowering> {
    let forest = Forest::new(trees, base, if averages { (trees.len() as f64).recip() } else { 1.0 })?;
    single(move |call| transform.apply(forest.sums(&samples(call)?)?))
}

fn regressor(node: &Node<'_>) -> Result<Lowering> {
    let averages = choice(node, "aggregate_function", &[("SUM", false), ("AVERAGE", true)])?;
    let base = base_values(node, count(node, "n_targets", Some(1))?)?;
    predicting(&numbered_trees(node, "target")?, base, averages, Transform::new(node)?)
}

fn classifier(node: &Node<'_>) -> Result<Lowering> {
    let (labels, transform) = (Labels::find(node, "classlabels")?, Transform::new(node)?);
    ensure!(labels.len() > 1, File, "a single class");
    let mut trees = numbered_trees(node, "class")?;
    // With two classes, exporters give only the second's weights, under the number of either.
    let classes = node.ints("class_ids")?.unwrap_or_default();
    let is_binary = labels.len() == 2 && classes.iter().all(|class| *class == classes[0]);
    let is_probability = matches!(transform, Transform::None | Transform::Probit)
        && floats(node, "class_weights")?.iter().all(|&weight| weight >= 0.0);
    let base = match floats(node, "base_values")?[..] {
        [first, second] if is_binary && first == second => vec![second],
        _ => base_values(node, if is_binary { 1 } else { labels.len() })?,
    };
    for step in trees.iter_mut().flatten().filter(|_| is_binary) {
        if let Step::Leaf(terms) = step {
            terms.iter_mut().for_each(|(class, _)| *class = 0);
        }
    }
    let forest = Forest::new(&trees, base, 1.0)?;
    multiple(move |call| {
        let sums = forest.sums(&samples(call)?)?;
        classified(call, if is_binary { two_classes(sums, is_probability)? } else { sums }, &labels, transform)
    })
}

/// The newer operator, which numbers the branches of all trees together, and the leaves apart from them.
fn tree_ensemble(node: &Node<'_>) -> Result<Lowering> {
    let (limits, modes, thresholds) = (Limits::current(), tensor(node, "nodes_modes")?, tensor(node, "nodes_splits")?);
    ensure!(thresholds.len() == modes.len(), File, "{} nodes_splits for {} nodes", thresholds.len(), modes.len());
    let list = |name| ints(node, name, modes.len());
    let children = [list("nodes_truenodeids")?, list("nodes_falsenodeids")?];
    let are_leaves = [list("nodes_trueleafs")?, list("nodes_falseleafs")?];
    let (features, weights) = (list("nodes_featureids")?, tensor(node, "leaf_weights")?);
    let (targets, missing_is_true) = (ints(node, "leaf_targetids", weights.len())?, missing_tracks(node)?);

    // A NaN ends each set. A branch is taken out when a tree reaches it, so none is reached twice.
    let members = tensor(node, "membership_values")?;
    let mut sets = members.split(|number| number.is_nan());
    let mut tests = limits.try_collect(modes.iter().zip(&thresholds).map(|(&mode, &threshold)| {
        Ok(Some(match MODES.get(mode as usize) {
            Some(&("BRANCH_MEMBER", comparison)) => (comparison, sets.next().unwrap_or_default().to_vec()),
            Some(&(_, comparison)) => (comparison, vec![threshold]),
            None => bail!(File, "the mode {mode}"),
        }))
    }))?;
    let mut tree = |root: i64| {
        let (mut steps, mut queue) = (Vec::new(), vec![(root as usize, false)]);
        while let Some(&(at, is_leaf)) = queue.get(steps.len()) {
            let step = if is_leaf {
                ensure!(at < weights.len(), File, "no leaf {at}");
                Step::Leaf(vec![(targets[at], weights[at])])
            } else {
                let test = tests.get_mut(at).and_then(Option::take);
                let (comparison, numbers) = test.ok_or_else(|| error!(File, "no node {at}, or two ways to it"))?;
                queue.extend([0, 1].map(|side| (children[side][at] as usize, are_leaves[side][at] != 0)));
                let (children, missing_is_true) = ([queue.len() - 2, queue.len() - 1], missing_is_true(at));
                Step::Branch { feature: features[at], comparison, numbers, missing_is_true, children }
            };
            limits.push(&mut steps, step)?;
        }
        Ok(steps)
    };
    let trees = limits.try_collect(node.ints("tree_roots")?.unwrap_or_default().iter().map(|&root| tree(root)))?;

    let (aggregate, transform) =
        (node.int("aggregate_function")?.unwrap_or(1), node.int("post_transform")?.unwrap_or(0));
    ensure!(matches!(aggregate, 0 | 1), File, "the aggregate_function {aggregate}");
    let Some(&(_, transform)) = Transform::ALL.get(transform as usize) else {
        bail!(File, "the post_transform {transform}")
    };
    predicting(&trees, base_values(node, count(node, "n_targets", Some(1))?)?, aggregate == 0, transform)
}
