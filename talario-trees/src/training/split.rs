//! The search for the best way to divide one feature's bins.

use super::MISSING_BIN;

/// A category is ranked among the others only if the node has this many rows of it. Its mean is noise otherwise.
pub(super) const MIN_CATEGORY_ROWS: usize = 10;

/// A group of categories is only tried after each this many rows, and leaves as many out. With the next limit, this
/// keeps the search among very many groups from fitting noise. The figures are LightGBM's.
const MIN_GROUP_ROWS: usize = 100;
const MAX_GROUP: usize = 32;

/// Up to this many categories are only tried one against the rest.
const FEW_CATEGORIES: usize = 3;

/// Which bins go left.
#[derive(Clone)]
pub(crate) enum Rule {
    /// Those from 1 to `last`.
    UpTo { last: usize, missing_left: bool },
    /// These, which are in order.
    Among(Vec<usize>),
}

impl Rule {
    #[inline]
    pub fn goes_left(&self, bin: usize) -> bool {
        match *self {
            Self::UpTo { last, missing_left } => (bin <= last) & (missing_left | (bin != MISSING_BIN)),
            Self::Among(ref bins) => bins.binary_search(&bin).is_ok(),
        }
    }

    /// The bins that go left.
    pub fn bins(&self) -> impl Iterator<Item = usize> {
        let (range, list) = match self {
            Self::UpTo { last, missing_left } => (usize::from(!missing_left)..last + 1, &[][..]),
            Self::Among(bins) => (0..0, &bins[..]),
        };
        range.chain(list.iter().copied())
    }
}

/// A node's histogram of one feature, and a left side that bins are added to. The other bins are on the right.
pub(crate) trait Sides {
    fn rows(&self, bin: usize) -> usize;

    /// What categories are sorted by, so that alike ones are neighbours.
    fn rank(&self, bin: usize) -> f64;

    /// Empties the left side.
    fn clear(&mut self);

    fn add(&mut self, bin: usize);

    /// How good it is to split into the sides as they are, or minus infinity if that is not allowed.
    fn score(&self, is_group: bool) -> f64;
}

/// The best rule that leaves `min_rows` of the node's `rows` on each side, and its score. `occupied` are the bins
/// that have rows, in order and without the one for missing cells.
///
/// If the node has no missing cells, those of later rows go to the larger side.
#[inline]
pub(crate) fn best_rule(
    sides: &mut impl Sides,
    occupied: impl Iterator<Item = usize> + Clone,
    is_ordered: bool,
    rows: usize,
    min_rows: usize,
) -> Option<(f64, Rule)> {
    let allowed = min_rows..=rows.checked_sub(min_rows)?;
    if is_ordered { best_threshold(sides, occupied, rows, allowed) } else { best_group(sides, occupied, rows, allowed) }
}

type Allowed = std::ops::RangeInclusive<usize>;

#[inline]
fn best_threshold(
    sides: &mut impl Sides,
    mut occupied: impl Iterator<Item = usize> + Clone,
    rows: usize,
    allowed: Allowed,
) -> Option<(f64, Rule)> {
    let (missing, mut best_score, mut best) = (sides.rows(MISSING_BIN), f64::NEG_INFINITY, None);
    for missing_left in [false, true].into_iter().take(if missing > 0 { 2 } else { 1 }) {
        let mut left = 0;
        sides.clear();
        if missing_left {
            left = missing;
            sides.add(MISSING_BIN);
        }
        for bin in occupied.clone() {
            left += sides.rows(bin);
            sides.add(bin);
            if left > *allowed.end() {
                break;
            }
            if left >= *allowed.start() {
                let score = sides.score(false);
                if score > best_score {
                    (best_score, best) = (score, Some((bin, left, missing_left)));
                }
            }
        }
    }
    let (bin, left, missing_left) = best?;
    // Empty bins between the sides are shared out. If only missing cells go right, every number goes left.
    let last = occupied.find(|&next| next > bin).map_or(super::MAX_BINS, |next| (bin + next - 1) / 2);
    Some((best_score, Rule::UpTo { last, missing_left: if missing > 0 { missing_left } else { 2 * left > rows } }))
}

/// Tries each category against the rest, and then groups from either end of their ranking (Fisher, 1958).
fn best_group(
    sides: &mut impl Sides,
    occupied: impl Iterator<Item = usize>,
    rows: usize,
    allowed: Allowed,
) -> Option<(f64, Rule)> {
    let has_missing = sides.rows(MISSING_BIN) > 0;
    let bins = Vec::from_iter(has_missing.then_some(MISSING_BIN).into_iter().chain(occupied));
    let (mut best_score, mut best) = (f64::NEG_INFINITY, Vec::new());
    for &bin in &bins {
        if allowed.contains(&sides.rows(bin)) {
            sides.clear();
            sides.add(bin);
            let score = sides.score(bins.len() > FEW_CATEGORIES);
            if score > best_score {
                (best_score, best) = (score, vec![bin]);
            }
        }
    }
    if bins.len() > FEW_CATEGORIES && rows >= 2 * MIN_GROUP_ROWS {
        let frequent = bins.iter().filter(|&&bin| sides.rows(bin) >= MIN_CATEGORY_ROWS);
        let mut ranked = Vec::from_iter(frequent.map(|&bin| (sides.rank(bin), bin)));
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        for _ in ["lowest first", "highest first"] {
            let (mut left, mut last_tried) = (0, 0);
            sides.clear();
            for (at, &(_, bin)) in ranked.iter().enumerate().take(ranked.len().div_ceil(2).min(MAX_GROUP)) {
                left += sides.rows(bin);
                sides.add(bin);
                if allowed.contains(&left) && left >= last_tried + MIN_GROUP_ROWS && left + MIN_GROUP_ROWS <= rows {
                    last_tried = left;
                    let score = sides.score(true);
                    if score > best_score {
                        (best_score, best) = (score, ranked[..=at].iter().map(|own| own.1).collect());
                    }
                }
            }
            ranked.reverse();
        }
    }
    if !has_missing && 2 * best.iter().map(|&bin| sides.rows(bin)).sum::<usize>() > rows {
        best.push(MISSING_BIN);
    }
    best.sort_unstable();
    (!best.is_empty()).then_some((best_score, Rule::Among(best)))
}
