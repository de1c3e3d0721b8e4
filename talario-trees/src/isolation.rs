//! Isolation forests (Liu, Ting and Zhou, 2008): random splits set an unusual row apart sooner than a usual one.

use std::collections::HashMap;
use std::ops::Range;

use talario_core::limits::Limits;
use talario_core::{Result, ensure};
use talario_data::ColumnType;

use crate::feature::Places;
use crate::parallel::Threads;
use crate::samples::Reader;
use crate::training::{DateParts, Random, dense_features, sparse_features};
use crate::{Encoding, Ensemble, Feature, Link, MaxFeatures, Node, Parts, Samples, Split, Test, Tree};

/// The settings of an isolation forest. Their names and defaults are scikit-learn's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IsolationForest {
    /// How many trees there are.
    pub n_estimators: usize,
    /// How many rows each tree draws, or all if there are fewer.
    pub max_samples: usize,
    /// How many features each tree draws.
    pub max_features: MaxFeatures,
    /// Whether rows are drawn with replacement.
    pub bootstrap: bool,
    /// For all the draws.
    pub seed: u64,
}

impl Default for IsolationForest {
    fn default() -> Self {
        Self { n_estimators: 100, max_samples: 256, max_features: MaxFeatures::Share(1.0), bootstrap: false, seed: 0 }
    }
}

impl IsolationForest {
    /// Fits an ensemble that predicts the anomaly score: near 1 for an outlier, and below 0.5 for a usual row.
    pub fn fit<'a>(&self, samples: impl Into<Samples<'a>>) -> Result<Ensemble> {
        let (samples, mut threads) = (samples.into(), Threads::new());
        let (limits, inputs, size) = (threads.limits, samples.inputs()?, self.max_samples.min(samples.rows()));
        ensure!(self.n_estimators >= 1, Argument, "n_estimators must be 1 or more");
        ensure!(size >= 2, Argument, "an isolation tree needs 2 rows or more, and would have {size}");
        let (columns, places) = (samples.columns(&inputs)?, Places::of(&inputs));
        let mut features = dense_features(&columns, &inputs, &[], DateParts::Without)?;
        for (at, input) in inputs.iter().enumerate().filter(|(_, input)| input.kind == ColumnType::Sparse) {
            let rows = limits.collect(0..columns.rows as u32)?;
            for element in sparse_features(columns.named[at].1, input.width, &rows, 1)? {
                let position = places.start(at) + element as usize;
                limits.push(&mut features, Feature { position, encoding: Encoding::Number })?;
            }
        }
        let mut trees = Vec::new();
        columns.read_in_runs(&features, usize::MAX, &mut |reader| {
            let grow = |number| self.grow(reader, &features, size, Random::new(self.seed, number), limits);
            trees = threads.map((500 * size).saturating_mul(self.n_estimators), 0..self.n_estimators, grow)?;
            Ok(())
        })?;
        let (gains, inputs) = (vec![0.0; inputs.len()], inputs.clone());
        let (base, link) = (vec![0.0], Link::Exp);
        Ensemble::new(Parts { inputs, features, trees, base, link, is_classifier: false, sums_in_f32: false, gains })
    }

    /// The score is `2 ^ -(mean depth / expected depth)`, so a leaf holds its part of that exponent, to base e.
    fn grow(
        &self,
        reader: &Reader<'_>,
        features: &[Feature],
        size: usize,
        mut random: Random,
        limits: Limits,
    ) -> Result<Tree> {
        let mut rows = self.draw_rows(reader.rows.len(), size, &mut random, limits)?;
        let (mut drawn, wanted) = (limits.collect(0..features.len())?, self.max_features.of(features.len()));
        (0..wanted).for_each(|at| _ = random.draw(&mut drawn, at));
        let per_level = -std::f64::consts::LN_2 / (expected_depth(size) * self.n_estimators as f64);
        let (mut nodes, max_depth) = (vec![Node::PENDING], size.next_power_of_two().ilog2() as usize);
        let mut pending: Vec<(usize, Range<usize>, usize)> = vec![(0, 0..size, 0)];
        while let Some((at, range, depth)) = pending.pop() {
            let rows = &mut rows[range.clone()];
            let leaf = Node::Leaf(vec![per_level * (depth as f64 + expected_depth(rows.len()))]);
            nodes[at] = (leaf, rows.len() as f32);
            for tried in 0..if depth < max_depth && rows.len() > 1 { wanted } else { 0 } {
                let feature = random.draw(&mut drawn[..wanted], tried);
                let values = limits.collect(rows.iter().map(|&row| reader.get(feature, row)))?;
                let found = match features[feature].encoding.categories() {
                    Some(_) => split_categories(&values, &mut random),
                    None => split_numbers(&values, &mut random),
                };
                let Some((test, missing_left)) = found else { continue };
                let sides = rows.iter().copied().zip(values.iter().map(|&value| passes(&test, missing_left, value)));
                let (left, right): (Vec<_>, Vec<_>) = sides.partition(|own| own.1);
                rows.iter_mut().zip(left.iter().chain(&right)).for_each(|(row, own)| *row = own.0);
                limits.reserve(&mut nodes, 4)?;
                let (mut at, count) = (at, rows.len() as f32);
                if matches!(test, Test::Among(_)) && !values.iter().any(|value| value.is_nan()) {
                    // A category that training did not have is set apart at once, by a split that adds no depth.
                    let (test, children) = (Test::AtMost(f64::INFINITY), [nodes.len(), nodes.len() + 1]);
                    nodes[at].0 = Node::Split(Split { feature, test, missing_left: false, children });
                    nodes.extend([Node::PENDING, (Node::Leaf(vec![per_level * (depth + 1) as f64]), 0.0)]);
                    at = children[0];
                }
                let first = nodes.len();
                nodes[at] = (Node::Split(Split { feature, test, missing_left, children: [first, first + 1] }), count);
                nodes.extend([Node::PENDING; 2]);
                let middle = range.start + left.len();
                pending.extend([(first, range.start..middle, depth + 1), (first + 1, middle..range.end, depth + 1)]);
                break;
            }
        }
        Tree::from_nodes(nodes, 0..1, limits)
    }

    fn draw_rows(&self, rows: usize, size: usize, random: &mut Random, limits: Limits) -> Result<Vec<usize>> {
        if self.bootstrap {
            return limits.collect((0..size).map(|_| random.below(rows)));
        }
        // The first steps of a shuffle, which notes only the places that have changed.
        let mut moved = HashMap::new();
        limits.collect((0..size).map(|at| {
            let (other, own) = (at + random.below(rows - at), moved.get(&at).copied().unwrap_or(at));
            moved.insert(other, own).unwrap_or(other)
        }))
    }
}

fn passes(test: &Test, missing_left: bool, value: f64) -> bool {
    match test {
        _ if value.is_nan() => missing_left,
        Test::AtMost(threshold) => value <= *threshold,
        Test::Among(members) => members.contains(&(value as u32)),
    }
}

/// A threshold anywhere among the values. Missing cells take a random side, or the larger one if there are none here.
fn split_numbers(values: &[f64], random: &mut Random) -> Option<(Test, bool)> {
    let (least, most) = (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
    let has_missing = values.iter().any(|value| value.is_nan());
    if least.is_nan() || least == most {
        return (has_missing && least == most).then_some((Test::AtMost(f64::INFINITY), false));
    }
    let share = random.fraction();
    let between = least.max(f64::MIN) * (1.0 - share) + most.min(f64::MAX) * share;
    let threshold = if (least..most).contains(&between) { between } else { least };
    let is_left_larger = 2 * values.iter().filter(|&&value| value <= threshold).count() > values.len();
    Some((Test::AtMost(threshold), if has_missing { random.below(2) == 0 } else { is_left_larger }))
}

/// One category against the rest, where missing counts as one.
fn split_categories(values: &[f64], random: &mut Random) -> Option<(Test, bool)> {
    let mut codes = Vec::from_iter(values.iter().map(|&value| (!value.is_nan()).then_some(value as u32)));
    codes.sort_unstable();
    let runs = Vec::from_iter(codes.chunk_by(|a, b| a == b));
    let run = runs.get(random.below(runs.len())).filter(|_| runs.len() > 1)?;
    Some((Test::Among(run[0].into_iter().collect()), run[0].is_none()))
}

/// The mean depth of a leaf in a random binary tree on this many rows.
fn expected_depth(rows: usize) -> f64 {
    const EULER: f64 = 0.577_215_664_901_532_9;
    let others = rows.saturating_sub(1) as f64;
    if rows <= 2 { others } else { 2.0 * (libm::log(others) + EULER - others / rows as f64) }
}
