//! What a split gains, by the second-order expansion of the loss.

use super::sums::{Scale, Sums};
use crate::training::{Rule, Sides, best_rule};

/// How many rows' worth of hessian pulls a category towards 0, in its rank and in the value of a group of categories.
const CATEGORY_SMOOTHING: f64 = 10.0;

/// The least hessian of a leaf, in rows' worth.
const MIN_HESSIAN: f64 = 1e-3;

/// What all nodes of a tree are scored by.
#[derive(Clone, Copy)]
pub(super) struct Criterion {
    pub scale: Scale,
    pub l2: f64,
    /// The size of a row's hessian, so that the constants above mean the same at any scale of weights or counts.
    pub unit: f64,
    pub min_rows: usize,
}

/// The least and the greatest value that a node may have.
pub(super) type Bounds = [f64; 2];

/// The best split of a node on some feature.
pub(super) struct Candidate {
    pub gain: f64,
    pub feature: usize,
    pub rule: Rule,
    /// Of the left and the right child.
    pub values: [f64; 2],
}

impl Criterion {
    /// The best value for some rows, and twice the loss that it saves.
    #[inline(always)]
    fn step(&self, sums: Sums, l2: f64, [least, most]: Bounds) -> (f64, f64) {
        let (gradient, curvature) = (self.scale.gradient(sums), self.scale.hessian(sums) + l2);
        let value = -gradient / curvature;
        let value = if value < least { least } else { value };
        let value = if value > most { most } else { value };
        (value, -value * (2.0 * gradient + curvature * value))
    }

    /// The value of a tree that has no split.
    pub fn value(&self, sums: Sums, bounds: Bounds) -> f64 {
        if self.scale.hessian(sums) < MIN_HESSIAN * self.unit { 0.0 } else { self.step(sums, self.l2, bounds).0 }
    }

    /// The best split on one feature, if any gains more than `to_beat`. `direction` is its monotonic constraint.
    pub fn best(
        &self,
        (feature, is_ordered, direction): (usize, bool, i8),
        (sums, total): (&[Sums], Sums),
        bounds: Bounds,
        to_beat: f64,
    ) -> Option<Candidate> {
        let (left, direction) = (Sums::default(), f64::from(direction));
        let mut sides = Division { criterion: *self, sums, total, bounds, direction, left };
        let occupied = (1..sums.len()).filter(|&bin| sums[bin].has_rows());
        let (score, rule) = best_rule(&mut sides, occupied, is_ordered, self.scale.rows(total), self.min_rows)?;
        let gain = score - self.step(total, self.l2, bounds).1;
        // Rows that all have one gradient gain only rounding errors.
        if !(gain > to_beat && gain > 1e-12 * score) {
            return None;
        }
        sides.clear();
        rule.bins().take_while(|&bin| bin < sums.len()).for_each(|bin| sides.add(bin));
        // Only the extra penalty on a group can have given another score.
        let values = sides.steps(sides.score(false) != score).map(|step| step.0);
        Some(Candidate { gain, feature, rule, values })
    }
}

struct Division<'a> {
    criterion: Criterion,
    sums: &'a [Sums],
    total: Sums,
    bounds: Bounds,
    direction: f64,
    left: Sums,
}

impl Division<'_> {
    #[inline(always)]
    fn steps(&self, is_group: bool) -> [(f64, f64); 2] {
        let Criterion { l2, unit, .. } = self.criterion;
        let l2 = if is_group { l2 + CATEGORY_SMOOTHING * unit } else { l2 };
        [self.criterion.step(self.left, l2, self.bounds), self.criterion.step(self.total - self.left, l2, self.bounds)]
    }
}

impl Sides for Division<'_> {
    #[inline(always)]
    fn rows(&self, bin: usize) -> usize {
        self.criterion.scale.rows(self.sums[bin])
    }

    fn rank(&self, bin: usize) -> f64 {
        let Criterion { scale, unit, .. } = self.criterion;
        scale.gradient(self.sums[bin]) / (scale.hessian(self.sums[bin]) + CATEGORY_SMOOTHING * unit)
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.left = Sums::default();
    }

    #[inline(always)]
    fn add(&mut self, bin: usize) {
        self.left += self.sums[bin];
    }

    #[inline(always)]
    fn score(&self, is_group: bool) -> f64 {
        let (Criterion { scale, unit, .. }, [left, right]) = (self.criterion, self.steps(is_group));
        let is_light = |sums| scale.hessian(sums) < MIN_HESSIAN * unit;
        let is_refused =
            is_light(self.left) | is_light(self.total - self.left) | ((right.0 - left.0) * self.direction < 0.0);
        if is_refused { f64::NEG_INFINITY } else { left.1 + right.1 }
    }
}
