//! Random forests (Breiman, 2001): deep trees, each on its own draw of the rows.

use std::ops::Range;

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use crate::parallel::Threads;
use crate::training::{Bins, MAX_BINS, MISSING_BIN, Random, Rule, Sides, Targets, best_rule};
use crate::{Ensemble, Link, MAX_DEPTH, Node, Parts, TrainingSet, Tree};

/// How many features to draw.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MaxFeatures {
    /// The square root of their number.
    Sqrt,
    /// Its logarithm to base 2.
    Log2,
    /// This many.
    Count(usize),
    /// This share of them.
    Share(f64),
}

impl MaxFeatures {
    /// It is at least 1, unless there are none.
    pub(crate) fn of(self, features: usize) -> usize {
        let count = match self {
            Self::Sqrt => features.isqrt(),
            Self::Log2 => features.checked_ilog2().unwrap_or(0) as usize,
            Self::Count(count) => count,
            Self::Share(share) => (share * features as f64) as usize,
        };
        count.max(1).min(features)
    }
}

/// The settings of a random forest. Their names and defaults are scikit-learn's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RandomForest {
    /// How many trees there are.
    pub n_estimators: usize,
    /// The most splits on the way to a leaf.
    pub max_depth: Option<usize>,
    /// The fewest rows in a node that is split.
    pub min_samples_split: usize,
    /// The fewest rows in a leaf.
    pub min_samples_leaf: usize,
    /// What each split chooses from. By default, the square root for classes, and all for a regression.
    pub max_features: Option<MaxFeatures>,
    /// Whether each tree draws its rows with replacement. Otherwise it has them all.
    pub bootstrap: bool,
    /// How many it draws. By default, as many as there are.
    pub max_samples: Option<usize>,
    /// For all the draws.
    pub seed: u64,
}

impl Default for RandomForest {
    fn default() -> Self {
        Self {
            n_estimators: 100,
            max_depth: None,
            min_samples_split: 2,
            min_samples_leaf: 1,
            max_features: None,
            bootstrap: true,
            max_samples: None,
            seed: 0,
        }
    }
}

impl RandomForest {
    /// Fits an ensemble. Splits lower the squared error, which for classes is the Gini impurity.
    pub fn fit(&self, data: &TrainingSet<'_>) -> Result<Ensemble> {
        let counts = [self.n_estimators, self.min_samples_leaf, self.max_samples.unwrap_or(1)];
        ensure!(!counts.contains(&0), Argument, "n_estimators, min_samples_leaf and max_samples must be 1 or more");
        let (rows, threads) = (data.checked_rows()?.fitted, &mut Threads::new());
        let is_within = self.max_samples.is_none_or(|count| count <= data.labels.len());
        ensure!(is_within, Argument, "a tree cannot draw more rows than the {} that there are", data.labels.len());
        let (bins, limits) = (Bins::new(data, &rows, [MAX_BINS, self.min_samples_leaf], threads)?, threads.limits);
        // Sums of labels that are far from 0 would lose their differences.
        let mean = rows.iter().map(|&row| data.labels[row as usize]).sum::<f64>() / rows.len() as f64;
        let base = data.classes.map_or(vec![mean], |classes| vec![0.0; classes]);
        let (data, cycles) = (data.targets(), (1000 * rows.len()).saturating_mul(self.n_estimators));
        let grown = threads.map(cycles, 0..self.n_estimators, |number| {
            let mut random = Random::new(self.seed, number);
            let mut drawn = self.draw_rows(data, &rows, base[0], &mut random, limits)?;
            Grower::new(self, &bins, data.classes, random, limits)?.grow(&mut drawn)
        })?;
        let mut gains = vec![0.0; bins.inputs.len()];
        grown.iter().for_each(|own| gains.iter_mut().zip(&own.1).for_each(|(all, gain)| *all += gain));
        let (inputs, features, trees) = (bins.inputs, bins.features, grown.into_iter().map(|own| own.0).collect());
        let (link, is_classifier) = (Link::Identity, data.classes.is_some());
        Ensemble::new(Parts { inputs, features, trees, base, link, is_classifier, sums_in_f32: false, gains })
    }

    /// A row that is drawn several times is there once, with that many times its weight.
    fn draw_rows(
        &self,
        data: Targets<'_>,
        rows: &[u32],
        centre: f64,
        random: &mut Random,
        limits: Limits,
    ) -> Result<Vec<Drawn>> {
        let mut times = limits.filled(u32::from(!self.bootstrap), rows.len())?;
        for draw in limits.iter(0..if self.bootstrap { self.max_samples.unwrap_or(rows.len()) } else { 0 }) {
            draw.map(|_| times[random.below(rows.len())] += 1)?;
        }
        limits.collect(rows.iter().zip(times).filter(|own| own.1 > 0).map(|(&row, times)| {
            let (label, weight) = (data.labels[row as usize], data.weight(row as usize) * f64::from(times));
            let (output, value) = if data.classes.is_some() { (label as u32, 1.0) } else { (0, label - centre) };
            Drawn { row, output, value, weight }
        }))
    }
}

/// A row whose label is `value` in one output, and 0 in any others.
#[derive(Clone, Copy)]
struct Drawn {
    row: u32,
    output: u32,
    value: f64,
    weight: f64,
}

/// Sums over rows: their weighted labels for each output, and then their weight.
type Sums = Vec<f64>;

fn add_row(sums: &mut [f64], row: &Drawn) {
    sums[row.output as usize] += row.weight * row.value;
    sums[sums.len() - 1] += row.weight;
}

/// The squared error that the mean of some rows saves.
#[inline]
fn saving(labels: impl Iterator<Item = f64>, weight: f64) -> f64 {
    labels.map(|sum| sum * sum).sum::<f64>() / weight
}

/// One feature's histogram. Most nodes have few rows, so only the bins that have any are visited and cleared.
struct Histogram {
    rows: Vec<u32>,
    /// The [`Sums`] of each bin.
    sums: Vec<f64>,
    occupied: Vec<usize>,
    /// A bit for each bin, which sorts the occupied ones.
    marks: Vec<u64>,
    left: Sums,
    total: Sums,
    /// The output by whose mean categories are ranked.
    ranked_by: usize,
}

impl Histogram {
    fn fill(&mut self, bins: &Bins, feature: usize, rows: &[Drawn]) {
        let (binned, width) = (&bins.binned[feature], self.total.len());
        for bin in self.occupied.drain(..) {
            self.rows[bin] = 0;
            self.sums[bin * width..][..width].fill(0.0);
        }
        for row in rows {
            let bin = bins.get(binned, row.row);
            self.rows[bin] += 1;
            self.marks[bin / 64] |= 1 << (bin % 64);
            add_row(&mut self.sums[bin * width..][..width], row);
        }
        for (word, marks) in self.marks[..binned.count.div_ceil(64)].iter_mut().enumerate() {
            while *marks != 0 {
                self.occupied.push(64 * word + marks.trailing_zeros() as usize);
                *marks &= *marks - 1;
            }
        }
    }

    fn of(&self, bin: usize) -> &[f64] {
        &self.sums[bin * self.total.len()..][..self.total.len()]
    }
}

impl Sides for Histogram {
    fn rows(&self, bin: usize) -> usize {
        self.rows[bin] as usize
    }

    fn rank(&self, bin: usize) -> f64 {
        self.of(bin)[self.ranked_by] / self.of(bin)[self.total.len() - 1]
    }

    fn clear(&mut self) {
        self.left.fill(0.0);
    }

    fn add(&mut self, bin: usize) {
        self.left.iter_mut().zip(&self.sums[bin * self.total.len()..]).for_each(|(sum, own)| *sum += own);
    }

    fn score(&self, _: bool) -> f64 {
        let outputs = self.total.len() - 1;
        let (left, weights) = (&self.left[..outputs], [self.left[outputs], self.total[outputs] - self.left[outputs]]);
        let right = self.total.iter().zip(left).map(|(total, left)| total - left);
        if weights[1] > 0.0 {
            saving(left.iter().copied(), weights[0]) + saving(right, weights[1])
        } else {
            f64::NEG_INFINITY
        }
    }
}

struct Grower<'a> {
    settings: &'a RandomForest,
    bins: &'a Bins,
    histogram: Histogram,
    /// All features. A node's are drawn to the front.
    features: Vec<usize>,
    features_wanted: usize,
    random: Random,
    limits: Limits,
}

impl<'a> Grower<'a> {
    fn new(
        settings: &'a RandomForest,
        bins: &'a Bins,
        classes: Option<usize>,
        random: Random,
        limits: Limits,
    ) -> Result<Self> {
        let (width, most) = (1 + classes.unwrap_or(1), bins.binned.iter().map(|own| own.count).max().unwrap_or(0));
        let histogram = Histogram {
            rows: limits.filled(0, most)?,
            sums: limits.filled(0.0, most * width)?,
            occupied: Vec::new(),
            marks: vec![0; most.div_ceil(64)],
            left: vec![0.0; width],
            total: vec![0.0; width],
            ranked_by: 0,
        };
        let wanted = settings.max_features.unwrap_or(classes.map_or(MaxFeatures::Share(1.0), |_| MaxFeatures::Sqrt));
        let (features, features_wanted) = (limits.collect(0..bins.binned.len())?, wanted.of(bins.binned.len()));
        Ok(Self { settings, bins, histogram, features, features_wanted, random, limits })
    }

    /// A tree, and what the splits on each column gained.
    fn grow(mut self, all: &mut [Drawn]) -> Result<(Tree, Vec<f64>)> {
        let (settings, limits, outputs) = (self.settings, self.limits, self.histogram.total.len() - 1);
        let (mut nodes, mut gains) = (vec![Node::PENDING], limits.filled(0.0, self.bins.inputs.len())?);
        let (mut right_rows, root_weight) =
            (limits.with_capacity(all.len())?, all.iter().map(|row| row.weight).sum::<f64>());
        let mut pending: Vec<(usize, Range<usize>, usize)> = vec![(0, 0..all.len(), 0)];
        while let Some((at, range, depth)) = pending.pop() {
            let (rows, total) = (&mut all[range.clone()], &mut self.histogram.total);
            total.fill(0.0);
            rows.iter().for_each(|row| add_row(total, row));
            let may_split = depth < settings.max_depth.unwrap_or(MAX_DEPTH).min(MAX_DEPTH)
                && rows.len() >= settings.min_samples_split
                && rows.iter().any(|row| (row.output, row.value) != (rows[0].output, rows[0].value));
            let best = if may_split { self.best_split(rows)? } else { None };
            let (labels, weight) = (self.histogram.total[..outputs].iter().copied(), self.histogram.total[outputs]);
            let cover = (weight / root_weight) as f32;
            let Some((score, feature, rule)) = best else {
                let share = weight * settings.n_estimators as f64;
                nodes[at] = (Node::Leaf(labels.map(|sum| sum / share).collect()), cover);
                continue;
            };
            let (binned, first) = (&self.bins.binned[feature], nodes.len());
            gains[binned.column] += (score - saving(labels, weight)).max(0.0) / root_weight;
            let left = divide(rows, &mut right_rows, |row| rule.goes_left(self.bins.get(binned, row)));
            nodes[at] = (Node::Split(self.bins.split(feature, &rule, [first, first + 1])), cover);
            limits.reserve(&mut nodes, 2)?;
            nodes.extend([Node::PENDING; 2]);
            let middle = range.start + left;
            pending.extend([(first + 1, middle..range.end, depth + 1), (first, range.start..middle, depth + 1)]);
        }
        Ok((Tree::from_nodes(nodes, 0..outputs, limits)?, gains))
    }

    /// Draws as many features as are wanted, and more if none of those divides the rows.
    fn best_split(&mut self, rows: &[Drawn]) -> Result<Option<(f64, usize, Rule)>> {
        let (mut best, mut occupied) = (None::<(f64, usize, Rule)>, Vec::new());
        self.histogram.ranked_by = rows[self.random.below(rows.len())].output as usize;
        for drawn in 0..self.features.len() {
            if drawn >= self.features_wanted && best.is_some() {
                break;
            }
            self.limits.check(0)?;
            let feature = self.random.draw(&mut self.features, drawn);
            self.histogram.fill(self.bins, feature, rows);
            if self.histogram.occupied.len() < 2 {
                continue;
            }
            std::mem::swap(&mut occupied, &mut self.histogram.occupied);
            let bins = occupied[usize::from(occupied[0] == MISSING_BIN)..].iter().copied();
            let (is_ordered, min_rows) = (self.bins.binned[feature].is_ordered(), self.settings.min_samples_leaf);
            let found = best_rule(&mut self.histogram, bins, is_ordered, rows.len(), min_rows);
            std::mem::swap(&mut occupied, &mut self.histogram.occupied);
            if let Some((score, rule)) = found.filter(|own| best.as_ref().is_none_or(|best| own.0 > best.0)) {
                best = Some((score, feature, rule));
            }
        }
        Ok(best)
    }
}

/// Moves the rows that go left to the front and counts them. Both sides keep their order.
fn divide(rows: &mut [Drawn], right: &mut Vec<Drawn>, goes_left: impl Fn(u32) -> bool) -> usize {
    let mut left = 0;
    right.clear();
    right.extend_from_slice(rows);
    for at in 0..rows.len() {
        let row = rows[at];
        (rows[left], right[at - left]) = (row, row);
        left += usize::from(goes_left(row.row));
    }
    let count = rows.len() - left;
    rows[left..].copy_from_slice(&right[..count]);
    left
}
