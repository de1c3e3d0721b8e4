//! Cutting a feature's values into bins of about equal size.

/// The most bins of a number, besides the one for missing cells. Together they fit a byte.
pub(crate) const MAX_BINS: usize = 255;

/// The upper ends of all bins but the last. `zeros` more values of 0 are implied, and NaN is ignored.
pub(super) fn thresholds(values: Vec<f64>, zeros: usize, max_bins: usize) -> Vec<f64> {
    let counts = value_counts(values, zeros);
    let cut = |at: usize| between(counts[at - 1].0, counts[at].0);
    if counts.len() <= max_bins {
        return (1..counts.len()).map(cut).collect();
    }
    // A value that would fill a bin gets one to itself, and the others share what is left.
    let total: usize = counts.iter().map(|own| own.1).sum();
    let is_heavy = |count: usize| count.saturating_mul(max_bins) >= total;
    let heavy = counts.iter().map(|own| own.1).filter(|&count| is_heavy(count));
    let (mut rows_left, mut bins_left) = (total - heavy.clone().sum::<usize>(), max_bins - heavy.count());
    let (mut thresholds, mut filled) = (Vec::new(), 0);
    for at in 1..counts.len() {
        let (count, next) = (counts[at - 1].1, counts[at].1);
        filled += if is_heavy(count) { 0 } else { count };
        // Too few values before a heavy one join it, and save their bin.
        let share = if is_heavy(next) { 2 * filled } else { filled };
        if thresholds.len() + 1 < max_bins && (is_heavy(count) || share * bins_left >= rows_left.max(1)) {
            thresholds.push(cut(at));
            bins_left = bins_left.saturating_sub(usize::from(!is_heavy(count)));
            rows_left -= std::mem::take(&mut filled);
        }
    }
    thresholds
}

/// The distinct values in order, each with its count.
fn value_counts(values: Vec<f64>, zeros: usize) -> Vec<(f64, usize)> {
    // These integers sort as the floats do, and faster. Adding 0 turns -0 into 0.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let present = values.into_iter().filter(|value| !value.is_nan());
    let mut keys: Vec<_> = present.map(|value| flip((value + 0.0).to_bits() as i64)).collect();
    keys.extend((zeros > 0).then_some(0));
    keys.sort_unstable();
    let count = |run: &[i64]| run.len() + if run[0] == 0 { zeros.saturating_sub(1) } else { 0 };
    keys.chunk_by(i64::eq).map(|run| (f64::from_bits(flip(run[0]) as u64), count(run))).collect()
}

/// A number from `low` up to `high`, which is halfway if it can be.
fn between(low: f64, high: f64) -> f64 {
    Some(low.midpoint(high)).filter(|&middle| middle < high).unwrap_or(low)
}

/// Finds bins in the same eight steps for any value, so that the searches for several rows overlap.
pub(super) struct Search([f64; MAX_BINS + 1]);

impl Search {
    pub fn new(thresholds: &[f64]) -> Self {
        Self(std::array::from_fn(|at| thresholds.get(at).copied().unwrap_or(f64::INFINITY)))
    }

    /// The bin of each value, from 1, or 0 if it is missing.
    #[inline]
    pub fn bins<const N: usize>(&self, values: [f64; N]) -> [u8; N] {
        let mut below = [0_u8; N];
        for step in [128, 64, 32, 16, 8, 4, 2, 1] {
            for (below, value) in below.iter_mut().zip(values) {
                let is_above = self.0[usize::from(*below | (step - 1))] < value;
                *below = std::hint::select_unpredictable(is_above, *below | step, *below);
            }
        }
        std::array::from_fn(|at| below[at] + u8::from(!values[at].is_nan()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_values_are_cut_halfway_and_each_falls_on_its_side() {
        let values = [2.0, f64::NAN, -0.0, 0.0, f64::INFINITY, 1.0, 1.0_f64.next_up(), f64::NEG_INFINITY];
        let found = thresholds(values.to_vec(), 0, MAX_BINS);
        assert_eq!(found, [f64::NEG_INFINITY, 0.5, 1.0, 1.5, 2.0]);
        assert_eq!(Search::new(&found).bins(values), [5, 0, 2, 2, 6, 3, 4, 1]);
    }

    #[test]
    fn a_frequent_value_does_not_take_the_bins_of_the_others() {
        for others in [1..=1000, -1000..=-1] {
            let found = thresholds(others.clone().map(f64::from).collect(), 1_000_000, 11);
            let search = Search::new(&found);
            let bins = Vec::from_iter(others.map(|value| search.bins([value.into()])[0]));
            assert_eq!(Vec::from_iter(bins.chunk_by(u8::eq).map(<[u8]>::len)), [100; 10]);
            assert!(!bins.contains(&search.bins([0.0])[0]));
        }
    }
}
