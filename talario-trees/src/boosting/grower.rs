//! Growing one tree, always at the leaf that gains most.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use talario_core::Result;

use super::Boosting;
use super::gain::{Bounds, Candidate, Criterion};
use super::histogram::{Histogram, Histograms};
use super::partition::Partition;
use super::sums::{Gradient, Sums};
use crate::parallel::Threads;
use crate::training::{Bins, Random, Rows};
use crate::{MAX_DEPTH, Split};

/// The histograms that leaves keep take no more than this, or than the bins if those are larger. A leaf without one
/// builds both of its children's.
const KEPT_BYTES: usize = 64 << 20;

/// A node of a growing tree. Children come after their parent.
pub(super) struct Grown {
    pub value: f64,
    /// Its ranges in the two [partitions](Grower::partitions).
    pub rows: [Range<usize>; 2],
    pub split: Option<Split>,
    depth: usize,
    bounds: Bounds,
    candidate: Option<Candidate>,
    histogram: Option<Histogram>,
}

pub(super) struct Grower<'a> {
    settings: &'a Boosting,
    bins: &'a Bins,
    histograms: Histograms<'a>,
    /// Of the fitted rows, and of the held-out ones.
    pub partitions: [Partition<'a>; 2],
    /// The monotonic constraint of each feature.
    directions: &'a [i8],
    /// Those that may be split on. A node's are drawn to the front.
    features: Vec<usize>,
    random: Random,
    /// How many more histograms leaves may keep.
    room: usize,
    /// For each column, what its splits have gained.
    pub gains: Vec<f64>,
}

impl<'a> Grower<'a> {
    pub fn new(
        settings: &'a Boosting,
        bins: &'a Bins,
        rows: &'a Rows,
        (features, directions): (Vec<usize>, &'a [i8]),
        threads: &mut Threads,
    ) -> Result<Self> {
        let (limits, histograms) = (threads.limits, Histograms::new(bins, threads)?);
        Ok(Self {
            room: KEPT_BYTES.max(bins.rows * histograms.row_width) / (histograms.size * size_of::<Sums>()).max(1),
            partitions: [Partition::new(&rows.fitted, limits)?, Partition::new(&rows.held_out, limits)?],
            features,
            random: Random::new(settings.seed, 0),
            gains: vec![0.0; bins.inputs.len()],
            settings,
            bins,
            histograms,
            directions,
        })
    }

    /// No value is further from 0 than `max_step`.
    pub fn grow(
        &mut self,
        gradients: &[Gradient],
        criterion: Criterion,
        max_step: f64,
        threads: &mut Threads,
    ) -> Result<Vec<Grown>> {
        let (rows, bounds) = (self.partitions.each_mut().map(Partition::reset), [-max_step, max_step]);
        let histogram = self.histograms.build(&self.partitions[0].rows, gradients, criterion.scale, None, threads)?;
        let mut nodes = vec![Grown::leaf(criterion.value(histogram.total, bounds), rows, 0, bounds)];
        nodes[0].histogram = Some(histogram);
        let (mut queue, mut newest) = (BinaryHeap::new(), 0);
        let mut splits_left = self.settings.max_leaf_nodes.map_or(usize::MAX, |leaves| leaves - 1);
        while splits_left > 0 {
            self.find_candidates(&mut nodes[newest..], criterion, threads)?;
            // Gains are above 0, so their bits are in their order.
            let rank = |at: usize| Some((nodes[at].candidate.as_ref()?.gain.to_bits(), Reverse(at)));
            queue.extend((newest..nodes.len()).filter_map(rank));
            let Some((_, Reverse(best))) = queue.pop() else { break };
            (newest, splits_left) = (nodes.len(), splits_left - 1);
            let mut parent = self.take_histogram(&mut nodes[best]);
            let mut children = self.split(&mut nodes[best], newest, threads)?;
            if splits_left > 0 {
                self.add_histograms(&mut children, &mut parent, gradients, criterion, threads)?;
            }
            parent.into_iter().for_each(|unused| self.histograms.recycle(unused));
            threads.limits.reserve(&mut nodes, 2)?;
            nodes.extend(children);
        }
        for node in &mut nodes {
            self.take_histogram(node).into_iter().for_each(|unused| self.histograms.recycle(unused));
        }
        Ok(nodes)
    }

    fn take_histogram(&mut self, node: &mut Grown) -> Option<Histogram> {
        node.histogram.take().inspect(|_| self.room += 1)
    }

    fn may_split(&self, node: &Grown) -> bool {
        let max_depth = self.settings.max_depth.unwrap_or(MAX_DEPTH).min(MAX_DEPTH);
        node.depth < max_depth && node.rows[0].len() / 2 >= self.settings.min_samples_leaf
    }

    /// Carries out a leaf's best split. Its children will be numbered from `first`.
    fn split(&mut self, node: &mut Grown, first: usize, threads: &mut Threads) -> Result<[Grown; 2]> {
        let Candidate { gain, feature, rule, values } = node.candidate.take().expect("a queued leaf has a split");
        let mut divide =
            |at: usize| self.partitions[at].split(node.rows[at].clone(), self.bins, (feature, &rule), threads);
        let (fitted, held_out) = (divide(0)?, divide(1)?);
        node.split = Some(self.bins.split(feature, &rule, [first, first + 1]));
        self.gains[self.bins.binned[feature].column] += gain;
        let bounds = divide_bounds(node.bounds, values, self.directions[feature]);
        let child =
            |at: usize| Grown::leaf(values[at], [fitted[at].clone(), held_out[at].clone()], node.depth + 1, bounds[at]);
        Ok([child(0), child(1)])
    }

    /// The larger child's histogram is what the smaller one's leaves of their parent's.
    fn add_histograms(
        &mut self,
        [left, right]: &mut [Grown; 2],
        parent: &mut Option<Histogram>,
        gradients: &[Gradient],
        criterion: Criterion,
        threads: &mut Threads,
    ) -> Result<()> {
        let (small, large) = if left.rows[0].len() <= right.rows[0].len() { (left, right) } else { (right, left) };
        if !self.may_split(large) {
            return Ok(());
        }
        let mut build = |node: &Grown, parent: Option<&mut Histogram>| {
            let rows = &self.partitions[0].rows[node.rows[0].clone()];
            self.histograms.build(rows, gradients, criterion.scale, parent, threads)
        };
        small.histogram = Some(build(small, parent.as_mut())?);
        large.histogram = Some(parent.take().map_or_else(|| build(large, None), Ok)?);
        Ok(())
    }

    /// Finds the best split of each of the newest leaves. Of equal ones, it is that on the first feature.
    fn find_candidates(&mut self, leaves: &mut [Grown], criterion: Criterion, threads: &mut Threads) -> Result<()> {
        let count = (self.settings.max_features * self.features.len() as f64).ceil() as usize;
        let mut drawn = Vec::new();
        for (at, leaf) in leaves.iter().enumerate() {
            if leaf.histogram.is_some() && self.may_split(leaf) {
                if count < self.features.len() {
                    (0..count).for_each(|at| _ = self.random.draw(&mut self.features, at));
                }
                drawn.push((at, self.features[..count].to_vec()));
            }
        }
        let cycles = 8 * self.histograms.size * drawn.len();
        let piece = count.div_ceil(threads.useful(cycles)).max(1);
        let tasks = drawn.iter().flat_map(|(at, features)| features.chunks(piece).map(move |piece| (*at, piece)));
        let found = threads.map(cycles, tasks, |(at, features)| {
            let (leaf, mut best) = (&leaves[at], None::<Candidate>);
            for (&feature, histogram) in features.iter().zip(leaf.histogram.iter().cycle()) {
                let about = (feature, self.bins.binned[feature].is_ordered(), self.directions[feature]);
                let sums = (self.histograms.of(histogram, feature), histogram.total);
                best = criterion.best(about, sums, leaf.bounds, best.as_ref().map_or(0.0, |own| own.gain)).or(best);
            }
            Ok((at, best))
        })?;
        for (at, candidate) in found {
            let gain = |candidate: &Option<Candidate>| candidate.as_ref().map(|own| own.gain);
            if gain(&candidate) > gain(&leaves[at].candidate) {
                leaves[at].candidate = candidate;
            }
        }
        for leaf in leaves {
            if leaf.candidate.is_some() && self.room > 0 {
                self.room -= 1;
            } else if let Some(unused) = leaf.histogram.take() {
                self.histograms.recycle(unused);
            }
        }
        Ok(())
    }
}

impl Grown {
    fn leaf(value: f64, rows: [Range<usize>; 2], depth: usize, bounds: Bounds) -> Self {
        Self { value, rows, split: None, depth, bounds, candidate: None, histogram: None }
    }
}

/// Under a monotonic constraint, all that is below one child stays on its side of the middle between the two.
pub(super) fn divide_bounds([least, most]: Bounds, [left, right]: [f64; 2], direction: i8) -> [Bounds; 2] {
    let middle = left.midpoint(right).max(least).min(most);
    match direction {
        0 => [[least, most]; 2],
        1.. => [[least, middle], [middle, most]],
        _ => [[middle, most], [least, middle]],
    }
}
