//! Exact Shapley values of trees, in which a column that is left out follows the covers (path-dependent TreeSHAP).
//!
//! On the way to a leaf of value `v`, each column `j` has a share `z` of the cover, and a flag `o` for whether the row
//! agrees with all its splits. With `f(t) = z (1 - t) + o t`, the leaf gives column `i`
//!
//! ```text
//! v (o_i - z_i) ∫₀¹ Π_{j ≠ i} f_j(t) dt
//! ```
//!
//! The integrand is a polynomial, so Gauss-Legendre quadrature is exact, and stays accurate in deep trees. Its values
//! at the quadrature's points are multiplied on the way down and summed on the way up, in one visit to each node.

use talario_core::Result;
use talario_core::limits::Limits;

use crate::feature::Places;
use crate::predict::Block;
use crate::{Ensemble, Samples, Tree};

/// How much each column added to some rows' [margins](Ensemble::margins).
pub struct Explanations {
    /// For each output, the mean margin over the training rows.
    pub base: Vec<f64>,
    /// By row, then by output, then by column. With the base, those of a row and an output add up to its margin.
    pub contributions: Vec<f64>,
}

impl Ensemble {
    /// The Shapley value of each column, in each row.
    pub fn explain<'a>(&self, samples: impl Into<Samples<'a>>) -> Result<Explanations> {
        let (limits, places, trees) = (Limits::current(), Places::of(self.inputs()), &self.parts.trees);
        let columns = Vec::from_iter(self.parts.features.iter().map(|feature| places.column(feature.position)));
        let mut used = columns.clone();
        used.sort_unstable();
        used.dedup();
        let depth = trees.iter().map(Tree::depth).max().unwrap_or(0);
        let points = gauss_legendre(depth.min(used.len()).div_ceil(2).max(1));
        let (inputs, width) = (self.inputs().len(), self.inputs().len() * self.outputs());
        let widest = trees.iter().map(|tree| tree.outputs().len()).max().unwrap_or(1);
        let steps: usize = trees.iter().map(|tree| tree.node_count() * (2 + tree.outputs().len())).sum();
        let row_cycles = self.row_cycles + 4 * steps * points.len();
        let contributions = self.map_blocks(samples.into(), width, row_cycles, &|block, results| {
            let mut paths = limits.filled(Path { share: 1.0, agrees: true }, inputs)?;
            let mut stack = limits.filled(0.0, (depth + 1) * (1 + widest) * points.len())?;
            for tree in trees {
                for (row, results) in results.chunks_exact_mut(width).enumerate() {
                    limits.check(0)?;
                    let contributions = &mut results[tree.outputs().start * inputs..tree.outputs().end * inputs];
                    stack.iter_mut().zip(&points).for_each(|(product, point)| *product = point.weight);
                    Walk { tree, block, row, points: &points, columns: &columns, paths: &mut paths, contributions }
                        .visit(0, &mut stack);
                }
            }
            Ok(())
        })?;
        let mut base = self.parts.base.clone();
        for tree in limits.iter(trees) {
            let tree = tree?;
            add_mean(tree, 0, 1.0, &mut base[tree.outputs()]);
        }
        Ok(Explanations { base, contributions })
    }
}

fn add_mean(tree: &Tree, at: usize, share: f64, sums: &mut [f64]) {
    match tree.branch(at) {
        None => sums.iter_mut().zip(tree.leaf(at)).for_each(|(sum, value)| *sum += share * value),
        Some((_, children)) => {
            children.into_iter().zip(tree.shares(children)).for_each(|(at, own)| add_mean(tree, at, share * own, sums))
        }
    }
}

/// What the splits on one column, from the root to here, come to.
#[derive(Clone, Copy)]
struct Path {
    share: f64,
    agrees: bool,
}

impl Path {
    #[inline]
    fn factor(self, t: f64) -> f64 {
        self.share * (1.0 - t) + if self.agrees { t } else { 0.0 }
    }

    #[inline]
    fn slope(self) -> f64 {
        f64::from(u8::from(self.agrees)) - self.share
    }
}

struct Walk<'a> {
    tree: &'a Tree,
    block: &'a Block,
    row: usize,
    points: &'a [Point],
    /// The column of each feature.
    columns: &'a [usize],
    /// By column.
    paths: &'a mut [Path],
    /// By output of the tree, then by column.
    contributions: &'a mut [f64],
}

impl Walk<'_> {
    /// `stack` starts with the product of all factors at each point, times that point's weight. After that, this writes
    /// the sum of such products times the values of the leaves below, for each output.
    fn visit(&mut self, at: usize, stack: &mut [f64]) {
        let (count, frame) = (self.points.len(), self.points.len() * (1 + self.tree.outputs().len()));
        let (own, below) = stack.split_at_mut(frame);
        let (products, sums) = own.split_at_mut(count);
        let Some((feature, children)) = self.tree.branch(at) else {
            for (sums, value) in sums.chunks_exact_mut(count).zip(self.tree.leaf(at)) {
                sums.iter_mut().zip(&*products).for_each(|(sum, product)| *sum = value * product);
            }
            return;
        };
        sums.fill(0.0);
        let (column, taken) = (self.columns[feature], self.block.step::<true>(self.tree, at as u32, self.row));
        let old = self.paths[column];
        for (child, share) in children.into_iter().zip(self.tree.shares(children)) {
            let new = Path { share: old.share * share, agrees: old.agrees && child == taken as usize };
            // Neither the row nor any cover to speak of goes there, and the factor could round to 0.
            if !new.agrees && new.share < 1e-200 {
                continue;
            }
            for ((next, product), Point { t, .. }) in below.iter_mut().zip(&*products).zip(self.points) {
                *next = product * (new.factor(*t) / old.factor(*t));
            }
            self.paths[column] = new;
            self.visit(child, below);
            // The column's earlier split credits these leaves too, as if this split were not there. That is undone.
            let (credits, found) = below[..frame].split_at_mut(count);
            for (credit, Point { t, .. }) in credits.iter_mut().zip(self.points) {
                *credit = new.slope() / new.factor(*t) - old.slope() / old.factor(*t);
            }
            for (output, found) in found.chunks_exact(count).enumerate() {
                let credited: f64 = found.iter().zip(&*credits).map(|(sum, credit)| sum * credit).sum();
                self.contributions[output * self.paths.len() + column] += credited;
            }
            sums.iter_mut().zip(&*found).for_each(|(sum, found)| *sum += found);
        }
        self.paths[column] = old;
    }
}

struct Point {
    t: f64,
    weight: f64,
}

/// The points that integrate any polynomial of degree below `2 * count` over [0, 1], by Newton's method.
fn gauss_legendre(count: usize) -> Vec<Point> {
    let n = count as f64;
    let value_and_slope = |x: f64| {
        let next = |(before, last): (f64, f64), k: f64| (last, ((2.0 * k - 1.0) * x * last - (k - 1.0) * before) / k);
        let (before, last) = (2..=count).map(|k| k as f64).fold((1.0, x), next);
        (last, n * (x * last - before) / (x * x - 1.0))
    };
    let point = |root: usize| {
        let mut x = libm::cos(std::f64::consts::PI * (root as f64 + 0.75) / (n + 0.5));
        for _ in 0..6 {
            let (value, slope) = value_and_slope(x);
            x -= value / slope;
        }
        let (_, slope) = value_and_slope(x);
        Point { t: (1.0 + x) / 2.0, weight: 1.0 / ((1.0 - x * x) * slope * slope) }
    };
    (0..count).map(point).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quadrature_is_exact_up_to_its_degree() {
        for count in [1, 2, 3, 16, 500] {
            let points = super::gauss_legendre(count);
            for power in [0, count as i32, 2 * count as i32 - 1] {
                let integral: f64 = points.iter().map(|point| point.weight * point.t.powi(power)).sum();
                assert!((integral * f64::from(power + 1) - 1.0).abs() < 1e-11, "{count} points, t^{power}");
            }
        }
    }
}
