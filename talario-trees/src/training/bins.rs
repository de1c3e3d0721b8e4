//! A training set's features as small integers, on which splits are searched.

use std::ops::Range;

use talario_core::limits::Limits;
use talario_core::{Result, ensure};
use talario_data::{Column, ColumnType};

use super::thresholds::{Search, thresholds};
use super::{DateParts, Random, Rule, TrainingSet, dense_features, sparse_features};
use crate::feature::Places;
use crate::parallel::Threads;
use crate::samples::{Columns, Reader, entries};
use crate::{Encoding, Feature, Input, Split, Test};

/// The bin of missing cells. Category `c` is in bin `c + 1`, and numbers are in order from bin 1.
pub(crate) const MISSING_BIN: usize = 0;

/// Thresholds are chosen from this many rows at most.
const SAMPLE_ROWS: usize = 200_000;

/// The features whose samples are in memory together.
const FEATURES_AT_ONCE: usize = 16;

/// An element of a sparse column has no more bins than this. There are thousands, and what tells is mostly being there.
const MAX_SPARSE_BINS: usize = 16;

/// One feature's bins.
pub(crate) struct Binned {
    /// Those of a number. Categories have none.
    thresholds: Option<Vec<f64>>,
    /// How many there are, with the one for missing cells.
    pub count: usize,
    /// The position of its column.
    pub column: usize,
    pub store: Store,
}

/// The bin of each row.
pub(crate) enum Store {
    Narrow(Vec<u8>),
    /// For more than 255 categories.
    Wide(Vec<u16>),
    /// In one of [`Bins::sparse`], where its bins are numbered from `first`. A row that has none of them is in `zero`.
    Sparse {
        column: usize,
        first: u32,
        zero: usize,
    },
}

/// For each row of a sparse column, the bins of the elements that it has, in order.
pub(crate) struct SparseBins {
    starts: Vec<usize>,
    bins: Vec<u32>,
    /// The features that it has.
    pub features: Range<usize>,
}

impl SparseBins {
    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.bins[self.starts[row]..self.starts[row + 1]]
    }
}

/// The features that can be split on, and the bins of every row.
pub(crate) struct Bins {
    pub inputs: Vec<Input>,
    pub features: Vec<Feature>,
    pub binned: Vec<Binned>,
    pub sparse: Vec<SparseBins>,
    pub rows: usize,
}

impl Binned {
    pub fn is_ordered(&self) -> bool {
        self.thresholds.is_some()
    }
}

impl Bins {
    /// The thresholds come from the `fitted` rows alone. A leaf will need `min_rows` of those.
    pub fn new(
        data: &TrainingSet<'_>,
        fitted: &[u32],
        [max_bins, min_rows]: [usize; 2],
        threads: &mut Threads,
    ) -> Result<Self> {
        let inputs = data.samples.inputs()?;
        let (columns, places) = (data.samples.columns(&inputs)?, Places::of(&inputs));
        let (features, binned, sparse) = Default::default();
        let mut bins = Self { inputs: inputs.clone(), features, binned, sparse, rows: columns.rows };
        // One row from each of as many equal runs, so that no period in the rows' order can hide values.
        let (size, mut random) = (fitted.len().min(SAMPLE_ROWS), Random::new(0, 0));
        let run = |at: usize| &fitted[at * fitted.len() / size..(at + 1) * fitted.len() / size];
        let sample = threads.limits.collect((0..size).map(run).map(|run| run[random.below(run.len())]))?;
        for features in dense_features(&columns, &inputs, data.categorical, DateParts::With)?.chunks(FEATURES_AT_ONCE) {
            bins.plan_dense(&columns, features, &sample, max_bins, &places, threads)?;
        }
        let (Self { features, binned, .. }, limits) = (&mut bins, threads.limits);
        columns.for_each_run(features, &mut |reader| {
            let cycles = 20 * reader.rows.len() * binned.len();
            threads.map(cycles, binned.iter_mut().enumerate(), |(at, own)| fill(own, at, reader, limits)).map(drop)
        })?;
        for (at, input) in inputs.iter().enumerate().filter(|(_, input)| input.kind == ColumnType::Sparse) {
            let column = columns.named[at].1;
            let elements = sparse_features(column, input.width, fitted, min_rows)?;
            bins.add_sparse((at, column), places.start(at), &elements, fitted, max_bins, threads)?;
        }
        Ok(bins)
    }

    /// Chooses the bins of some features, and keeps those that are not constant.
    fn plan_dense(
        &mut self,
        columns: &Columns<'_>,
        features: &[Feature],
        sample: &[u32],
        max_bins: usize,
        places: &Places,
        threads: &mut Threads,
    ) -> Result<()> {
        let limits = threads.limits;
        let mut values: Vec<Vec<f64>> =
            limits.try_collect(features.iter().map(|_| limits.with_capacity(sample.len())))?;
        columns.for_each_run(features, &mut |reader| {
            let [first, end] =
                [reader.rows.start, reader.rows.end].map(|row| sample.partition_point(|&own| (own as usize) < row));
            threads.map(10 * (end - first) * features.len(), values.iter_mut().enumerate(), |(at, values)| {
                values.extend(sample[first..end].iter().map(|&row| reader.get(at, row as usize)));
                Ok(())
            })?;
            Ok(())
        })?;
        let planned =
            threads.map(100 * sample.len() * features.len(), features.iter().zip(values), |(feature, values)| {
                let missing = values.iter().filter(|value| value.is_nan()).count();
                let is_partly_missing = missing > 0 && missing < values.len();
                Ok(match feature.encoding.categories() {
                    Some(count) => (count > 1 || is_partly_missing).then_some((None, count + 1)),
                    None => {
                        limits.check(2 * size_of_val(&*values))?;
                        let thresholds = thresholds(values, 0, max_bins);
                        let count = thresholds.len() + 2;
                        (count > 2 || is_partly_missing).then_some((Some(thresholds), count))
                    }
                })
            })?;
        for (feature, (thresholds, count)) in features.iter().zip(planned).filter_map(|(own, plan)| Some((own, plan?)))
        {
            let store = match count {
                ..=256 => Store::Narrow(limits.filled(0, self.rows)?),
                _ => Store::Wide(limits.filled(0, self.rows)?),
            };
            self.binned.push(Binned { thresholds, count, column: places.column(feature.position), store });
            self.features.push(feature.clone());
        }
        Ok(())
    }

    fn add_sparse(
        &mut self,
        (at, column): (usize, &Column),
        first_position: usize,
        elements: &[u32],
        fitted: &[u32],
        max_bins: usize,
        threads: &mut Threads,
    ) -> Result<()> {
        let limits = threads.limits;
        let mut values = limits.collect(elements.iter().map(|_| Vec::new()))?;
        for &(element, value) in fitted.iter().flat_map(|&row| entries(column, row as usize)) {
            if let Ok(found) = elements.binary_search(&element) {
                limits.push(&mut values[found], f64::from(value))?;
            }
        }
        let cycles = 100 * values.iter().map(Vec::len).sum::<usize>();
        let all_thresholds = threads.map(cycles, values, |values| {
            let zeros = fitted.len().saturating_sub(values.len());
            Ok(thresholds(values, zeros, max_bins.min(MAX_SPARSE_BINS)))
        })?;
        let bin = |thresholds: &[f64], value: f64| {
            if value.is_nan() { MISSING_BIN } else { 1 + thresholds.partition_point(|&own| own < value) }
        };
        let (first_feature, mut next) = (self.binned.len(), 0_u32);
        for (&element, thresholds) in elements.iter().zip(all_thresholds) {
            let (count, zero) = (thresholds.len() + 2, bin(&thresholds, 0.0));
            ensure!(next < 1 << 30, Shape, "a sparse column has too many elements for trees");
            let store = Store::Sparse { column: self.sparse.len(), first: next, zero };
            limits.push(&mut self.binned, Binned { thresholds: Some(thresholds), count, column: at, store })?;
            let position = first_position + element as usize;
            limits.push(&mut self.features, Feature { position, encoding: Encoding::Number })?;
            next += count as u32;
        }
        let (mut starts, mut bins) = (limits.filled(0, self.rows + 1)?, Vec::new());
        for row in 0..self.rows {
            for &(element, value) in entries(column, row) {
                if let Ok(found) = elements.binary_search(&element)
                    && let Binned { thresholds: Some(thresholds), store: Store::Sparse { first, .. }, .. } =
                        &self.binned[first_feature + found]
                {
                    limits.push(&mut bins, first + bin(thresholds, value.into()) as u32)?;
                }
            }
            bins[starts[row]..].sort_unstable();
            starts[row + 1] = bins.len();
        }
        self.sparse.push(SparseBins { starts, bins, features: first_feature..self.binned.len() });
        Ok(())
    }

    /// The bin of one cell.
    #[inline]
    pub fn get(&self, feature: &Binned, row: u32) -> usize {
        match feature.store {
            Store::Narrow(ref bins) => bins[row as usize].into(),
            Store::Wide(ref bins) => bins[row as usize].into(),
            Store::Sparse { column, first, zero } => {
                let bins = self.sparse[column].row(row as usize);
                let found = bins.get(bins.partition_point(|&bin| bin < first)).map(|bin| (bin - first) as usize);
                found.filter(|&bin| bin < feature.count).unwrap_or(zero)
            }
        }
    }

    /// The split that does to values what a rule does to their bins.
    pub fn split(&self, feature: usize, rule: &Rule, children: [usize; 2]) -> Split {
        let test = match (rule, &self.binned[feature].thresholds) {
            (Rule::UpTo { last, .. }, Some(thresholds)) => {
                Test::AtMost(thresholds.get(last - 1).copied().unwrap_or(f64::INFINITY))
            }
            _ => Test::Among(rule.bins().filter(|&bin| bin != MISSING_BIN).map(|bin| bin as u32 - 1).collect()),
        };
        Split { feature, test, missing_left: rule.goes_left(MISSING_BIN), children }
    }
}

/// Writes the bins of a run of rows.
fn fill(binned: &mut Binned, feature: usize, reader: &Reader<'_>, limits: Limits) -> Result<()> {
    const PIECE: usize = 256;
    let (search, mut numbers) = (binned.thresholds.as_deref().map(Search::new), [0.0; PIECE]);
    let category = |code: f64| if code.is_nan() { MISSING_BIN as u16 } else { code as u16 + 1 };
    for rows in crate::parallel::pieces(reader.rows.clone(), PIECE) {
        limits.check(0)?;
        reader.read(feature, rows.start, &mut numbers[..rows.len()]);
        match (&mut binned.store, &search) {
            (Store::Narrow(bins), Some(search)) => {
                let mut found = [[0; 8]; PIECE / 8];
                let groups = found.iter_mut().zip(numbers.as_chunks().0).take(rows.len().div_ceil(8));
                groups.for_each(|(found, &numbers)| *found = search.bins(numbers));
                bins[rows.clone()].copy_from_slice(&found.as_flattened()[..rows.len()]);
            }
            (Store::Narrow(bins), None) => {
                bins[rows].iter_mut().zip(numbers).for_each(|(bin, code)| *bin = category(code) as u8)
            }
            (Store::Wide(bins), _) => bins[rows].iter_mut().zip(numbers).for_each(|(bin, code)| *bin = category(code)),
            (Store::Sparse { .. }, _) => {}
        }
    }
    Ok(())
}
