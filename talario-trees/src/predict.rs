//! Sending rows down the trees.

use std::ops::Range;

use talario_core::Result;
use talario_core::limits::Limits;

use crate::parallel::{Threads, pieces};
use crate::samples::Reader;
use crate::{Ensemble, Samples, Tree};

/// The rows that go through one tree after another together, from the first-level cache.
const BLOCK: usize = 32;

/// About how long a task is, in cycles.
const TASK_CYCLES: usize = 2_000_000;

/// Some rows' [slots](crate::tree::slot), a list for each slot.
pub(crate) struct Block(Vec<[f64; BLOCK]>);

impl Block {
    fn new(features: usize, limits: Limits) -> Result<Self> {
        limits.filled([f64::NAN; BLOCK], 1 + 2 * features).map(Self)
    }

    fn fill(&mut self, reader: &Reader<'_>, rows: Range<usize>) {
        let (count, (pairs, _)) = (rows.len(), self.0[1..].as_chunks_mut());
        reader.read_all(rows, pairs);
        for [numbers, copy] in pairs {
            for (copy, &number) in copy[..count].iter_mut().zip(&*numbers) {
                *copy = if number.is_nan() { f64::NEG_INFINITY } else { number };
            }
        }
    }

    /// The node that a row goes to from this one.
    #[inline(always)]
    pub fn step<const MAY_HAVE_SETS: bool>(&self, tree: &Tree, at: u32, row: usize) -> u32 {
        tree.step::<MAY_HAVE_SETS>(at, |slot| self.0[slot][row % BLOCK])
    }

    /// Writes the leaf of each row. All rows take a step before any takes the next, so that their loads overlap.
    #[inline(never)]
    fn descend<const MAY_HAVE_SETS: bool>(&self, tree: &Tree, nodes: &mut [u32]) {
        for (row, at) in nodes.iter_mut().enumerate() {
            *at = self.step::<MAY_HAVE_SETS>(tree, 0, row);
        }
        for level in 1..tree.depth() {
            if level % 4 == 0 && nodes.iter().all(|&at| tree.branch(at as usize).is_none()) {
                break;
            }
            let step = |(row, at): (usize, &mut u32)| *at = self.step::<MAY_HAVE_SETS>(tree, *at, row);
            match <&mut [u32; BLOCK]>::try_from(&mut *nodes) {
                // With its length known, the loop is unrolled.
                Ok(nodes) => nodes.iter_mut().enumerate().for_each(step),
                Err(_) => nodes.iter_mut().enumerate().for_each(step),
            }
        }
    }
}

impl Ensemble {
    /// Row after row, the prediction, or a classifier's probability of each class.
    pub fn predict<'a>(&self, samples: impl Into<Samples<'a>>) -> Result<Vec<f64>> {
        let width = self.classes().unwrap_or(self.outputs());
        self.map_blocks(samples.into(), width, self.row_cycles, &|block, results| {
            let count = results.len() / width;
            self.add_up(block, &mut results[..count * self.outputs()]);
            if width > self.outputs() {
                // The first of two classes comes from its own margin, since `1 - p` would lose a small one's digits.
                let is_odds = matches!(self.parts.link, crate::Link::Logistic(_));
                for row in (0..count).rev() {
                    let margin = results[row];
                    results[2 * row..][..2].copy_from_slice(&[if is_odds { -margin } else { 1.0 - margin }, margin]);
                }
            }
            results.chunks_mut(width).for_each(|row| self.parts.link.apply(row, |sum| self.round(sum)));
            if self.parts.is_classifier {
                // A forest's votes can add up to a rounding error more than 1.
                results.iter_mut().for_each(|chance| *chance = chance.min(1.0));
            }
            Ok(())
        })
    }

    /// Row after row, the sum of the trees for each of the [outputs](Self::outputs): log-odds for boosted classes, and
    /// a logarithm for the Poisson and gamma losses.
    pub fn margins<'a>(&self, samples: impl Into<Samples<'a>>) -> Result<Vec<f64>> {
        self.map_blocks(samples.into(), self.outputs(), self.row_cycles, &|block, margins| {
            self.add_up(block, margins);
            Ok(())
        })
    }

    /// Has `fill` write `width` results for each row of each block. They start as zeros.
    pub(crate) fn map_blocks(
        &self,
        samples: Samples<'_>,
        width: usize,
        row_cycles: usize,
        fill: &(dyn Fn(&Block, &mut [f64]) -> Result<()> + Sync),
    ) -> Result<Vec<f64>> {
        let (mut threads, features) = (Threads::new(), &self.parts.features);
        let limits = threads.limits;
        let mut results = limits.filled(0.0, samples.rows().saturating_mul(width))?;
        samples.columns(self.inputs())?.for_each_run(features, &mut |reader| {
            let rows = reader.rows.clone();
            let per_task = TASK_CYCLES.div_ceil(row_cycles);
            let per_task = if per_task < BLOCK / 4 { per_task } else { per_task.next_multiple_of(BLOCK) };
            let results = results[rows.start * width..rows.end * width].chunks_mut((per_task * width).max(1));
            let tasks = pieces(rows.clone(), per_task).zip(results);
            threads.map(rows.len().saturating_mul(row_cycles), tasks, |(rows, results)| {
                let mut block = Block::new(features.len(), limits)?;
                pieces(rows, BLOCK).zip(results.chunks_mut(BLOCK * width)).try_for_each(|(rows, results)| {
                    block.fill(reader, rows);
                    fill(&block, results)
                })
            })?;
            Ok(())
        })?;
        Ok(results)
    }

    #[inline(always)]
    fn round(&self, sum: f64) -> f64 {
        if self.parts.sums_in_f32 { (sum as f32).into() } else { sum }
    }

    fn add_up(&self, block: &Block, margins: &mut [f64]) {
        let (width, mut leaves) = (self.outputs(), [0; BLOCK]);
        let leaves = &mut leaves[..margins.len() / width];
        margins.chunks_exact_mut(width).for_each(|row| row.copy_from_slice(&self.parts.base));
        for tree in &self.parts.trees {
            if tree.has_sets() {
                block.descend::<true>(tree, leaves)
            } else {
                block.descend::<false>(tree, leaves)
            }
            let (outputs, rows) = (tree.outputs(), margins.chunks_exact_mut(width).zip(&*leaves));
            if outputs.len() == 1 {
                let at = outputs.start;
                rows.for_each(|(row, &leaf)| row[at] = self.round(row[at] + tree.leaf(leaf as usize)[0]));
                continue;
            }
            for (row, &leaf) in rows {
                let sums = row[outputs.clone()].iter_mut().zip(tree.leaf(leaf as usize));
                sums.for_each(|(sum, value)| *sum = self.round(*sum + value));
            }
        }
    }
}
