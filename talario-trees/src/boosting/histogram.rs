//! The sums of a node's gradients by feature and bin. Building these is most of boosting's time.

use std::cell::Cell;
use std::ops::Range;

use talario_core::Result;

use super::sums::{Gradient, Scale, Sums};
use crate::parallel::Threads;
use crate::training::{Bins, Store};

/// The features whose bins lie side by side for each row, so that a row costs one cache miss for all of them.
const PANEL: usize = 32;

/// The features that are summed in one pass over a block. Their sums fit half of a first-level cache.
const PASS: usize = 4;

/// The rows that are gathered at a time.
const BLOCK: usize = 2048;

/// As many sums as a byte can index.
const WINDOW: usize = 256;

#[derive(Clone, Copy)]
#[repr(align(32))]
struct PanelRow([[u8; PASS]; PANEL / PASS]);

/// Some features, which one task sums together.
struct Part {
    features: Vec<usize>,
    /// Where each one's sums start, and then where the last one's end.
    starts: Vec<usize>,
    kind: Kind,
    /// About how many bins a row has in it.
    width: usize,
}

enum Kind {
    Panel(Vec<PanelRow>),
    Wide,
    Sparse(usize),
}

/// A node's sums: a list for each part.
pub(super) struct Histogram {
    parts: Vec<Vec<Sums>>,
    pub total: Sums,
}

/// Builds histograms, and reuses their memory.
pub(super) struct Histograms<'a> {
    bins: &'a Bins,
    parts: Vec<Part>,
    /// For each feature, its part and its range in that.
    places: Vec<(usize, Range<usize>)>,
    /// For each part.
    spare: Vec<Vec<Vec<Sums>>>,
    /// The sums in a histogram.
    pub size: usize,
    /// The sums that a row adds to.
    pub row_width: usize,
}

impl<'a> Histograms<'a> {
    pub fn new(bins: &'a Bins, threads: &mut Threads) -> Result<Self> {
        let part = |features: Vec<usize>, kind, width| {
            let mut starts = vec![0];
            features.iter().for_each(|&feature| starts.push(starts[starts.len() - 1] + bins.binned[feature].count));
            Part { features, starts, kind, width }
        };
        let (mut narrow, mut parts) = (Vec::new(), Vec::new());
        for (feature, binned) in bins.binned.iter().enumerate() {
            match &binned.store {
                Store::Narrow(column) => narrow.push((feature, &column[..])),
                Store::Wide(_) => parts.push(part(vec![feature], Kind::Wide, 1)),
                Store::Sparse { .. } => {}
            }
        }
        for columns in narrow.chunks(PANEL) {
            let features = columns.iter().map(|own| own.0).collect();
            parts.push(part(features, Kind::Panel(interleave(columns, bins.rows, threads)?), columns.len()));
        }
        for (at, sparse) in bins.sparse.iter().enumerate() {
            let entries: usize = (0..bins.rows).map(|row| sparse.row(row).len()).sum();
            parts.push(part(sparse.features.clone().collect(), Kind::Sparse(at), entries.div_ceil(bins.rows)));
        }
        let mut places = vec![(0, 0..0); bins.binned.len()];
        for (at, part) in parts.iter().enumerate() {
            part.features
                .iter()
                .zip(part.starts.windows(2))
                .for_each(|(&own, ends)| places[own] = (at, ends[0]..ends[1]));
        }
        let (size, row_width) = (parts.iter().map(Part::len).sum(), parts.iter().map(|part| part.width).sum());
        Ok(Self { bins, spare: vec![Vec::new(); parts.len()], parts, places, size, row_width })
    }

    /// One feature's sums, by bin.
    #[inline]
    pub fn of<'h>(&self, histogram: &'h Histogram, feature: usize) -> &'h [Sums] {
        let (part, range) = &self.places[feature];
        &histogram.parts[*part][range.clone()]
    }

    /// The histogram of some rows. It is also subtracted from their parent's, which leaves that of the other rows.
    pub fn build(
        &mut self,
        rows: &[u32],
        gradients: &[Gradient],
        scale: Scale,
        parent: Option<&mut Histogram>,
        threads: &mut Threads,
    ) -> Result<Histogram> {
        let (bins, limits, work) = (self.bins, threads.limits, 2 * rows.len() * self.row_width);
        let (useful, mut tasks, mut shards) = (threads.useful(work), Vec::new(), Vec::new());
        for (part, spare) in self.parts.iter().zip(&mut self.spare) {
            // A part with more than a thread's share of the work is cut by rows, if that pays for the extra sums.
            let wanted = (useful * part.width).div_ceil(self.row_width.max(1));
            let count = wanted.min(rows.len() * part.width / part.len()).max(1);
            shards.push(count);
            for shard in 0..count {
                let sums = spare.pop().map_or_else(|| limits.with_capacity(part.len()), Ok)?;
                tasks.push((part, &rows[shard * rows.len() / count..(shard + 1) * rows.len() / count], sums));
            }
        }
        let summed = threads.map(work + self.size, tasks, |(part, rows, mut sums)| {
            sums.clear();
            sums.resize(part.len(), Sums::default());
            let (mut total, mut quantized, mut gathered) = (Sums::default(), Vec::new(), Vec::new());
            for rows in rows.chunks(BLOCK) {
                limits.check(0)?;
                quantized.clear();
                quantized.extend(rows.iter().map(|&row| scale.quantize(gradients[row as usize])));
                quantized.iter().for_each(|&own| total += own);
                part.add(bins, rows, &quantized, &mut gathered, &mut sums);
            }
            part.add_zeros(bins, total, &mut sums);
            Ok((sums, total))
        })?;
        let total =
            summed[..shards.first().map_or(0, |&count| count)].iter().fold(Sums::default(), |all, own| all + own.1);
        let mut parents = parent.into_iter().flat_map(|parent| {
            parent.total = parent.total - total;
            &mut parent.parts
        });
        let mut summed = summed.into_iter().map(|own| own.0);
        let tasks = self.spare.iter_mut().zip(shards).map(|(spare, count)| {
            (summed.next().unwrap_or_default(), Vec::from_iter(summed.by_ref().take(count - 1)), spare, parents.next())
        });
        let parts = threads.map(4 * self.size, tasks, |(mut sums, others, spare, parent)| {
            others.iter().for_each(|other| sums.iter_mut().zip(other).for_each(|(own, &other)| *own += other));
            parent
                .into_iter()
                .for_each(|parent| parent.iter_mut().zip(&sums).for_each(|(all, &own)| *all = *all - own));
            spare.extend(others);
            Ok(sums)
        })?;
        Ok(Histogram { parts, total })
    }

    pub fn recycle(&mut self, histogram: Histogram) {
        self.spare.iter_mut().zip(histogram.parts).for_each(|(spare, sums)| spare.push(sums));
    }
}

impl Part {
    /// Spare sums at the end let any byte index any feature's, so that no bounds are checked.
    fn len(&self) -> usize {
        self.starts[self.features.len()] + WINDOW
    }

    fn add(&self, bins: &Bins, rows: &[u32], gradients: &[Sums], gathered: &mut Vec<PanelRow>, sums: &mut [Sums]) {
        let each_row = rows.iter().zip(gradients);
        match self.kind {
            Kind::Panel(ref panel) => {
                // In a loop of their own, many rows' cache misses overlap.
                gathered.clear();
                gathered.extend(rows.iter().map(|&row| panel[row as usize]));
                for (pass, starts) in self.starts[..self.features.len()].chunks(PASS).enumerate() {
                    let add = [add_pass::<1>, add_pass::<2>, add_pass::<3>, add_pass::<4>][starts.len() - 1];
                    add(gathered, pass, gradients, starts, sums);
                }
            }
            Kind::Wide => {
                let feature = &bins.binned[self.features[0]];
                each_row.for_each(|(&row, &gradient)| sums[bins.get(feature, row)] += gradient);
            }
            Kind::Sparse(column) => each_row.for_each(|(&row, &gradient)| {
                bins.sparse[column].row(row as usize).iter().for_each(|&bin| sums[bin as usize] += gradient);
            }),
        }
    }

    /// The rows that lack a sparse element have what is left of the total.
    fn add_zeros(&self, bins: &Bins, total: Sums, sums: &mut [Sums]) {
        for (&feature, ends) in self.features.iter().zip(self.starts.windows(2)) {
            let Store::Sparse { zero, .. } = bins.binned[feature].store else { return };
            let sums = &mut sums[ends[0]..ends[1]];
            sums[zero] += sums.iter().fold(total, |left, &own| left - own);
        }
    }
}

#[inline(never)]
fn add_pass<const N: usize>(rows: &[PanelRow], pass: usize, gradients: &[Sums], starts: &[usize], sums: &mut [Sums]) {
    // The windows overlap, so they are shared cells.
    let sums = Cell::from_mut(sums).as_slice_of_cells();
    let windows: [_; N] = std::array::from_fn(|at| &sums[starts[at]..][..WINDOW]);
    for (row, &gradient) in rows.iter().zip(gradients) {
        for (window, &bin) in windows.iter().zip(&row.0[pass % (PANEL / PASS)]) {
            window[usize::from(bin)].update(|sum| sum + gradient);
        }
    }
}

fn interleave(columns: &[(usize, &[u8])], rows: usize, threads: &mut Threads) -> Result<Vec<PanelRow>> {
    const PIECE: usize = 512;
    let mut panel = threads.limits.filled(PanelRow(Default::default()), rows)?;
    threads.map(rows * PANEL, panel.chunks_mut(PIECE).enumerate(), |(piece, rows)| {
        for (at, (_, column)) in columns.iter().enumerate() {
            rows.iter_mut().zip(&column[piece * PIECE..]).for_each(|(row, &bin)| row.0.as_flattened_mut()[at] = bin);
        }
        Ok(())
    })?;
    Ok(panel)
}
