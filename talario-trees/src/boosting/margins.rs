//! The training rows' sums of the trees so far, and the gradients that follow from them.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::grower::Grown;
use super::loss::{Objective, log_total};
use super::partition::Partition;
use super::sums::{Gradient, Scale};
use crate::parallel::Threads;
use crate::training::{Targets, weighted_quantile};

/// The rows of a task. It is fixed, so that sums of floats have one order on any number of threads.
const PIECE: usize = 1 << 13;

pub(super) struct Margins<'a> {
    data: Targets<'a>,
    objective: Objective,
    /// By output, and then by row.
    margins: Vec<Vec<f64>>,
    /// For the softmax, each row's [`log_total`] at the start of the iteration.
    log_totals: Vec<f64>,
    /// For the output whose tree is next.
    pub gradients: Vec<Gradient>,
}

impl<'a> Margins<'a> {
    pub fn new(data: Targets<'a>, objective: Objective, base: &[f64], limits: Limits) -> Result<Self> {
        let rows = data.labels.len();
        limits.check(rows.saturating_mul(size_of_val(base)))?;
        Ok(Self {
            data,
            objective,
            margins: limits.try_collect(base.iter().map(|&base| limits.filled(base, rows)))?,
            log_totals: limits.filled(0.0, if base.len() > 1 { rows } else { 0 })?,
            gradients: limits.filled([0.0; 2], rows)?,
        })
    }

    /// Computes the gradients for an output, and gives the units for their sums. The outputs come in order.
    pub fn differentiate(&mut self, output: usize, threads: &mut Threads) -> Result<Scale> {
        let Self { data, objective, margins, log_totals, gradients } = self;
        let rows = gradients.len();
        if output == 0 {
            threads.map(
                20 * log_totals.len() * margins.len(),
                log_totals.chunks_mut(PIECE).enumerate(),
                |(at, own)| {
                    own.iter_mut().zip(at * PIECE..).for_each(|(own, row)| *own = log_total(margins, row));
                    Ok(())
                },
            )?;
        }
        let sizes = threads.map(10 * rows, gradients.chunks_mut(PIECE).enumerate(), |(at, gradients)| {
            let rest = [data.labels, &margins[output], log_totals].map(|all| all.get(at * PIECE..).unwrap_or_default());
            objective.gradients(output, rest, gradients);
            for (gradient, weight) in gradients.iter_mut().zip(data.weights.map_or(&[][..], |all| &all[at * PIECE..])) {
                *gradient = if *weight > 0.0 { gradient.map(|own| (f64::from(own) * weight) as f32) } else { [0.0; 2] };
            }
            // Four rows are summed side by side, so that no addition waits for the one before.
            let (mut sizes, (groups, rest)) = ([0.0; 8], gradients.as_flattened().as_chunks::<8>());
            let mut add =
                |group: &[f32]| sizes.iter_mut().zip(group).for_each(|(size, own)| *size += f64::from(own.abs()));
            groups.iter().for_each(|group| add(group));
            add(rest);
            Ok(sizes)
        })?;
        let totals = [0, 1].map(|part| sizes.as_flattened().iter().skip(part).step_by(2).sum::<f64>());
        ensure!(
            totals.iter().all(|total| total.is_finite()),
            Argument,
            "the loss is not finite; the labels, the weights or the learning rate are far too large"
        );
        Ok(Scale::new(totals, rows))
    }

    /// Gives each leaf a quantile of its rows' residuals. The gradient of that loss has a direction and no size.
    pub fn set_to_quantiles(&self, nodes: &mut [Grown], rows: &[u32], share: f64, threads: &mut Threads) -> Result<()> {
        let (data, limits) = (self.data, threads.limits);
        let residual =
            |&row: &u32| [data.labels[row as usize] - self.margins[0][row as usize], data.weight(row as usize)];
        threads.map(30 * rows.len(), nodes.iter_mut().filter(|node| node.split.is_none()), |leaf| {
            let mut residuals = limits.with_capacity(leaf.rows[0].len())?;
            residuals.extend(rows[leaf.rows[0].clone()].iter().map(residual));
            leaf.value = weighted_quantile(&mut residuals, share);
            Ok(())
        })?;
        Ok(())
    }

    /// Adds a tree's leaves to the margins of their rows.
    pub fn add(
        &mut self,
        output: usize,
        nodes: &[Grown],
        partitions: &[Partition<'_>; 2],
        threads: &mut Threads,
    ) -> Result<()> {
        /// These margins fit a second-level cache.
        const PIECE: usize = 1 << 15;
        let margins = &mut self.margins[output];
        threads.map(3 * margins.len(), margins.chunks_mut(PIECE).enumerate(), |(at, margins)| {
            for leaf in nodes.iter().filter(|node| node.split.is_none()) {
                for (range, partition) in leaf.rows.iter().zip(partitions) {
                    let rows = &partition.rows[range.clone()];
                    for &row in &rows[rows.partition_point(|&row| (row as usize) < at * PIECE)..] {
                        let Some(margin) = margins.get_mut(row as usize - at * PIECE) else { break };
                        *margin += leaf.value;
                    }
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    /// The weighted sum of some rows' losses.
    pub fn loss(&self, rows: &[u32], threads: &mut Threads) -> Result<f64> {
        let Self { data, objective, margins, .. } = self;
        let of_row = |row: usize| data.weight(row) * objective.loss(data.labels[row], margins, row);
        let of_piece = |rows: &[u32]| Ok(rows.iter().map(|&row| of_row(row as usize)).sum::<f64>());
        Ok(threads.map(50 * rows.len() * margins.len(), rows.chunks(PIECE), of_piece)?.into_iter().sum())
    }
}
