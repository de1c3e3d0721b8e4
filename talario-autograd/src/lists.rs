//! The lists that ops take and return. None of them calls the heap in a warm step.

use std::cell::RefCell;
use std::ops::Deref;

use talario_core::limits::Limits;
use talario_core::{Dims, MAX_RANK, Result, Scalar, Shape, bail, ensure};

use crate::Tensor;

/// Several tensors, such as the pieces of a split. It reads as a slice.
#[derive(Debug)]
pub struct Tensors(Vec<Tensor>);

thread_local! {
    /// Empty vectors, kept for their capacity.
    static SPARE: RefCell<Vec<Vec<Tensor>>> = const { RefCell::new(Vec::new()) };
}

impl Tensors {
    /// Each tensor takes about half a kilobyte, however few elements it has.
    const MAX_LEN: usize = 1 << 20;

    pub(crate) fn build(len: usize, mut tensor: impl FnMut(usize) -> Result<Tensor>) -> Result<Self> {
        ensure!(len <= Self::MAX_LEN, Shape, "{len} tensors are past the limit of {} in one list", Self::MAX_LEN);
        Limits::current().iter(0..len).map(|index| tensor(index?)).collect()
    }
}

impl FromIterator<Tensor> for Tensors {
    fn from_iter<I: IntoIterator<Item = Tensor>>(tensors: I) -> Self {
        let mut list = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        list.extend(tensors);
        Self(list)
    }
}

impl Drop for Tensors {
    fn drop(&mut self) {
        self.0.clear();
        _ = SPARE.try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.0)));
    }
}

impl Deref for Tensors {
    type Target = [Tensor];

    fn deref(&self) -> &[Tensor] {
        &self.0
    }
}

/// A shape, some dimensions or a pair of sizes. It converts from an integer, from an array or slice of them,
/// and from `()` for PyTorch's `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ints {
    items: Dims<i64>,
    /// How many were given, which may be more than are kept, or `None` for no list at all.
    given: Option<usize>,
}

impl FromIterator<i64> for Ints {
    fn from_iter<I: IntoIterator<Item = i64>>(items: I) -> Self {
        let mut items = items.into_iter();
        let kept: Dims<i64> = items.by_ref().take(MAX_RANK).collect();
        Self { items: kept, given: Some(kept.len() + items.count()) }
    }
}

macro_rules! ints_from {
    ($($int:ty),+) => {$(
        impl From<&[$int]> for Ints {
            fn from(items: &[$int]) -> Self {
                items.iter().map(|&item| i64::try_from(item).unwrap_or(i64::MAX)).collect()
            }
        }

        impl<const N: usize> From<[$int; N]> for Ints {
            fn from(items: [$int; N]) -> Self {
                items[..].into()
            }
        }

        impl From<$int> for Ints {
            fn from(item: $int) -> Self {
                [item].into()
            }
        }
    )+};
}
ints_from!(i32, i64, usize);

impl From<Shape> for Ints {
    fn from(shape: Shape) -> Self {
        (*shape).into()
    }
}

impl From<()> for Ints {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl Ints {
    pub(crate) fn is_none(&self) -> bool {
        self.given.is_none()
    }

    pub(crate) fn items(&self) -> Result<Dims<i64>> {
        let given = self.given.unwrap_or(0);
        ensure!(given <= MAX_RANK, Shape, "{given} dimensions are more than the limit of {MAX_RANK}");
        Ok(self.items)
    }

    pub(crate) fn shape(&self) -> Result<Shape> {
        let items = self.items()?;
        ensure!(items.iter().all(|&size| size >= 0), Shape, "the shape {items} has a negative size");
        Ok(items.iter().map(|&size| size as usize).collect())
    }

    /// Sizes for rows and columns, from one for both or one each.
    pub(crate) fn pair(&self, name: &str, least: i64) -> Result<[usize; 2]> {
        /// Sums of a few such sizes still fit a shader's integers.
        const MOST: i64 = 1 << 28;
        let pair = match *self.items()? {
            [both] => [both; 2],
            [rows, columns] => [rows, columns],
            _ => bail!(Argument, "{name} takes one number or two, not {}", self.items),
        };
        ensure!(
            pair.iter().all(|size| (least..=MOST).contains(size)),
            Argument,
            "{name} must be from {least} to {MOST}, not {}",
            self.items
        );
        Ok(pair.map(|size| size as usize))
    }

    /// The size for a volume's depth and the pair for its planes, from one for all or one each.
    pub(crate) fn triple(&self, name: &str, least: i64) -> Result<(usize, Self)> {
        let (depth, planar) = match *self.items()? {
            [all] => (all, *self),
            [depth, rows, columns] => (depth, [rows, columns].into()),
            _ => bail!(Argument, "{name} takes one number or three, not {}", self.items),
        };
        Ok((Self::from(depth).pair(name, least)?[0], planar))
    }

    /// The pair for a 1-d op that runs as a 2-d one with a single row: `neutral` for the rows, and this size for the
    /// columns.
    pub(crate) fn as_columns(&self, name: &str, neutral: i64) -> Result<Self> {
        match *self.items()? {
            [] => Ok(*self),
            [columns] => Ok([neutral, columns].into()),
            _ => bail!(Argument, "{name} takes one number, not {}", self.items),
        }
    }

    /// Which of a tensor's dimensions are listed. If none is, all count as listed.
    pub(crate) fn dims_of(&self, tensor: &Tensor) -> Result<[bool; MAX_RANK]> {
        let items = self.items()?;
        let mut listed = [items.is_empty(); MAX_RANK];
        for &dim in items.iter() {
            let repeated = std::mem::replace(&mut listed[tensor.resolve_dim(dim)?], true);
            ensure!(!repeated, Argument, "dimension {dim} is repeated in {items}");
        }
        Ok(listed)
    }
}

/// One size, or a list of any length. It converts from an `i64`, and from a reference to an array or slice of them.
#[derive(Clone, Copy, Debug)]
pub struct Sizes<'a>(SizesFrom<'a>);

#[derive(Clone, Copy, Debug)]
enum SizesFrom<'a> {
    One(i64),
    Slice(&'a [i64]),
    /// Checked to hold only integers.
    Numbers(&'a [Option<Scalar>]),
}

impl From<i64> for Sizes<'_> {
    fn from(size: i64) -> Self {
        Self(SizesFrom::One(size))
    }
}

impl<'a> From<&'a [i64]> for Sizes<'a> {
    fn from(sizes: &'a [i64]) -> Self {
        Self(SizesFrom::Slice(sizes))
    }
}

impl<'a, const N: usize> From<&'a [i64; N]> for Sizes<'a> {
    fn from(sizes: &'a [i64; N]) -> Self {
        sizes[..].into()
    }
}

impl<'a> Sizes<'a> {
    pub(crate) fn of_numbers(numbers: &'a [Option<Scalar>], parameter: &str) -> Result<Self> {
        if let Some(other) = numbers.iter().find(|number| !matches!(number, Some(Scalar::Int(_)))) {
            bail!(
                Argument,
                "{parameter} must hold only integers, but it has {}",
                other.map_or("null".into(), |number| number.to_string())
            );
        }
        Ok(Self(SizesFrom::Numbers(numbers)))
    }

    /// The size, if it was not given as a list.
    pub(crate) fn single(self) -> Option<i64> {
        if let SizesFrom::One(size) = self.0 { Some(size) } else { None }
    }

    pub(crate) fn len(self) -> usize {
        match self.0 {
            SizesFrom::One(_) => 1,
            SizesFrom::Slice(sizes) => sizes.len(),
            SizesFrom::Numbers(numbers) => numbers.len(),
        }
    }

    pub(crate) fn get(self, at: usize) -> i64 {
        match self.0 {
            SizesFrom::One(size) => size,
            SizesFrom::Slice(sizes) => sizes[at],
            SizesFrom::Numbers(numbers) => numbers[at].map_or(0, Scalar::to_i64),
        }
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = i64> + use<'a> {
        (0..self.len()).map(move |at| self.get(at))
    }
}

/// A size or a factor for each axis of an image. It converts from one number for all of them, from an array of
/// numbers or of options, and from `()` for PyTorch's `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct PerAxis {
    items: Dims<Option<f64>>,
    /// How many were listed, or `None` for one number or none.
    listed: Option<usize>,
}

impl FromIterator<Option<f64>> for PerAxis {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(items: I) -> Self {
        let mut items = items.into_iter();
        let kept: Dims<_> = items.by_ref().take(MAX_RANK).collect();
        Self { items: kept, listed: Some(kept.len() + items.count()) }
    }
}

macro_rules! per_axis_from {
    ($($number:ty),+) => {$(
        impl From<$number> for PerAxis {
            fn from(number: $number) -> Self {
                Self { listed: None, ..[number].into() }
            }
        }

        impl<const N: usize> From<[$number; N]> for PerAxis {
            fn from(numbers: [$number; N]) -> Self {
                numbers.map(Some).into()
            }
        }

        impl<const N: usize> From<[Option<$number>; N]> for PerAxis {
            fn from(numbers: [Option<$number>; N]) -> Self {
                numbers.into_iter().map(|number| number.map(|number| number as f64)).collect()
            }
        }
    )+};
}
per_axis_from!(i32, i64, usize, f64);

impl From<()> for PerAxis {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl PerAxis {
    pub(crate) fn is_none(&self) -> bool {
        self.listed.is_none() && self.items.is_empty()
    }

    /// The number for one of `axes` axes.
    pub(crate) fn get(&self, name: &str, axis: usize, axes: usize) -> Result<Option<f64>> {
        let Some(listed) = self.listed else { return Ok(self.items.first().copied().flatten()) };
        ensure!(listed == axes, Argument, "{name} lists {listed} numbers, but the input has {axes} spatial dimensions");
        Ok(self.items[axis])
    }

    /// The same, as a size.
    pub(crate) fn size(&self, name: &str, axis: usize, axes: usize) -> Result<Option<usize>> {
        let Some(size) = self.get(name, axis, axes)? else { return Ok(None) };
        ensure!(
            size >= 0.0 && size.fract() == 0.0,
            Argument,
            "{name} must hold whole numbers of 0 or more, not {size}"
        );
        Ok(Some(size as usize))
    }
}
