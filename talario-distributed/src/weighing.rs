//! How much each shard counts, so that means over labels come to those of the whole batch.
//!
//! A loss that is one such mean counts by its divisor. Any other counts by its size, which is right for its means over
//! labels only if their divisors follow the sizes. If they do not, the shards run again, and each call divides by the
//! shard's share of the batch's divisor.

use talario_autograd::{Tensor, divisors};
use talario_core::{Array, Result, ensure};

/// What the processes add up about a step's shards, as places in a list.
const SIZE: usize = 0;
/// The shards whose loss is one mean over labels, those whose loss has any, and those that take one for each row.
const ALONE: usize = 1;
const CALLING: usize = 2;
const PER_ROW: usize = 3;
/// The sum of their numbers of calls and that of its squares, which show whether the numbers are equal.
const CALLS: usize = 4;
const SQUARES: usize = 5;
pub(crate) const COUNTS: usize = 6;

#[derive(Clone, Copy, Default, PartialEq)]
enum Rule {
    /// A mean over labels that is the whole loss counts by its divisor.
    #[default]
    Own,
    /// Every shard counts by its size.
    Size,
    /// It does, and its calls divide by their share of the totals.
    Shared,
}

#[derive(Default)]
pub(crate) struct Weighing {
    rule: Rule,
    is_settled: bool,
    pub counts: [i64; COUNTS],
    /// The number, the size and the number of calls of each of this process's shards, and those calls' divisors.
    shards: Vec<[usize; 3]>,
    divisors: Vec<Array>,
    /// For each shard of the batch, its size and the bits of its divisors.
    table: Vec<i64>,
    /// The batch's divisor for each call.
    totals: Vec<f64>,
}

impl Weighing {
    pub fn begin(&mut self) {
        (self.rule, self.is_settled, self.counts) = (Rule::Own, false, [0; COUNTS]);
        self.shards.clear();
        self.divisors.clear();
        self.totals.clear();
    }

    /// Prepares for a shard's forward pass.
    pub fn enter(&self, shard: usize) {
        let totals = if self.rule == Rule::Shared { &self.totals[..] } else { &[] };
        let share = || self.table[shard * (totals.len() + 1)] as f64 / self.size() as f64;
        divisors::watch(totals.iter().map(|total| (total * share()) as f32));
    }

    /// Notes a shard's loss, and gives the divisor that it counts by, unless it counts by its size.
    pub fn note(&mut self, shard: usize, size: usize, loss: &Tensor) -> Option<Array> {
        divisors::seen(loss, |seen, is_alone| {
            let calls = seen.len() as i64;
            let own = [(SIZE, size as i64), (ALONE, is_alone.into()), (CALLING, calls.min(1)), (CALLS, calls)];
            if !self.is_settled {
                own.into_iter().chain([(SQUARES, calls * calls)]).for_each(|(at, count)| self.counts[at] += count);
                self.shards.push([shard, size, seen.len()]);
                self.divisors.extend_from_slice(seen);
            }
            seen.last().filter(|_| is_alone && self.rule == Rule::Own).cloned()
        })
    }

    /// Says that the loss takes its means over labels a row at a time, so that each has the right divisor already.
    pub fn mark_per_row(&mut self) {
        self.counts[PER_ROW] = 1;
    }

    /// Whether the shards are weighed as in a first pass.
    pub fn is_own(&self) -> bool {
        self.rule == Rule::Own
    }

    /// Chooses the rule after a first pass. `add_up` sums a list over the processes.
    pub fn settle(&mut self, shards: usize, add_up: impl FnOnce(&mut [i64]) -> Result<()>) -> Result<()> {
        let counts = self.counts;
        self.is_settled = true;
        if counts[PER_ROW] > 0 && counts[ALONE] > 0 {
            self.rule = Rule::Size;
        }
        if counts[PER_ROW] > 0 || counts[CALLING] == 0 || counts[ALONE] == shards as i64 {
            return Ok(());
        }
        ensure!(
            counts[SQUARES] * counts[CALLING] == counts[CALLS] * counts[CALLS],
            Argument,
            "the shards of a batch call a mean crossEntropy or nllLoss different numbers of times, so the calls cannot be matched to find the batch's divisors; make the same calls for any rows, with ignoreIndex for those that do not count, or use one shard"
        );
        let width = (counts[CALLS] / counts[CALLING]) as usize + 1;
        self.table.clear();
        self.table.resize(shards * width, 0);
        let mut divisors = self.divisors.drain(..);
        for &[shard, size, calls] in &self.shards {
            self.table[shard * width] = size as i64;
            for (cell, divisor) in self.table[shard * width + 1..].iter_mut().zip(divisors.by_ref().take(calls)) {
                *cell = Tensor::new(divisor).item::<f32>()?.to_bits().into();
            }
        }
        drop(divisors);
        add_up(&mut self.table)?;

        let (rows, divisor) = (self.table.chunks(width), |bits: i64| f64::from(f32::from_bits(bits as u32)));
        self.totals.extend((1..width).map(|call| rows.clone().map(|row| divisor(row[call])).sum::<f64>()));
        let follows_size = |row: &[i64]| {
            let mut calls = row[1..].iter().zip(&self.totals);
            calls.all(|(&own, total)| divisor(own) * counts[SIZE] as f64 == total * row[0] as f64)
        };
        if counts[ALONE] > 0 || !rows.clone().all(follows_size) {
            self.rule = Rule::Shared;
        }
        Ok(())
    }

    /// The sum of the shards' sizes.
    pub fn size(&self) -> usize {
        self.counts[SIZE] as usize
    }

    /// The weight of the batch's labels, if the shards have counted by their sizes instead.
    pub fn label_weight(&self) -> Option<f64> {
        (!self.totals.is_empty()).then(|| self.totals.iter().sum::<f64>() / self.totals.len() as f64)
    }
}
