//! Tensors as sets of their elements.

use talario_core::kernel::{map, search};
use talario_core::{DType, MAX_ELEMENTS, Result, bail};
use talario_macros::ops;

use super::indexing::true_positions;
use crate::arguments::result_type;
use crate::registry::Output;
use crate::{Combine, Operand, Tensor, Tensors};

#[ops]
impl Tensor {
    /// Whether each of `elements` is among `testElements`. NaN never is.
    #[op(not_differentiable, samples("int[a,b], int[c]", "sparse[a], sparse[c+8], invert=true"))]
    pub fn isin(
        elements: Operand<'_>,
        test_elements: Operand<'_>,
        #[default(false)] assume_unique: bool,
        #[default(false)] invert: bool,
    ) -> Result<Tensor> {
        /// Up to this many are compared one by one.
        const FEW: usize = 8;
        _ = assume_unique;
        let Some(device) = elements.tensor().or(test_elements.tensor()).map(Self::device) else {
            bail!(Argument, "elements or testElements must be a tensor");
        };
        let dtype = result_type([elements, test_elements]);
        let common = |operand| match operand {
            Operand::Tensor(tensor) => tensor.detach().to_dtype(dtype),
            Operand::Scalar(number) => {
                Self::full_with((), number, if dtype.is_float() { dtype } else { DType::Int64 }, &device, false)
            }
        };
        let (elements, set) = (common(elements)?, common(test_elements)?.flatten()?);
        let found = if set.numel() <= FEW {
            let none = Self::zeros_with(elements.shape(), DType::Bool, &device, false)?;
            set.unbind()?.iter().try_fold(none, |found, member| found.logical_or(&elements.eq(member)?))?
        } else {
            let (sorted, needles) = (set.sort()?.0, elements.flatten()?);
            let below = ranks_among(&keys_of(&sorted)?.unsqueeze(0)?, &keys_of(&needles)?.unsqueeze(0)?)?.flatten()?;
            sorted.index_select(0, &below.sub(1)?.clamp_min(0)?)?.eq(&needles)?.reshape_to(elements.shape())?
        };
        if invert { found.logical_not() } else { Ok(found) }
    }

    /// The distinct elements in ascending order, or the distinct slices of a dimension. After them come, if asked for,
    /// where each element or slice is among those, and how often each occurs. It waits for the device, to count them.
    #[op(rust_only)]
    pub fn unique(
        &self,
        #[default(false)] return_inverse: bool,
        #[default(false)] return_counts: bool,
        #[default(None)] dim: Option<i64>,
    ) -> Result<Tensors> {
        if dim.is_none()
            && let Some(range) = self.short_range()?
        {
            return self.unique_by_counting(range, return_inverse, return_counts);
        }
        let items = match dim {
            Some(dim) => self.detach().movedim(self.indexed_dim(dim)?.0, 0)?,
            None => self.detach().flatten()?,
        };
        let (len, device) = (items.shape()[0], self.device());
        let rows = items.reshape([len, items.shape()[1..].iter().product()])?;
        let order = keys_of_rows(&rows)?.argsort()?;
        let sorted = if rows.shape()[1] == 1 { rows.flatten()? } else { rows }.index_select(0, &order)?;
        let (first, rest) = (len.min(1) as i64, len.saturating_sub(1) as i64);
        let mut differs = sorted.narrow(0, first, rest)?.ne(&sorted.narrow(0, 0, rest)?)?;
        if differs.dim() == 2 {
            differs = differs.any_with(1, false)?;
        }
        let is_new = Self::cat(&[Self::full(first, true, &device)?, differs])?;
        let starts = Self::new(true_positions(&is_new.array())?);

        let values = items.index_select(0, &order.index_select(0, &starts)?)?.movedim(0, dim.unwrap_or(0))?;
        let inverse = || {
            let places = Self::zeros_like(&order)?.scatter(0, &order, &is_new.cumsum(0)?.sub(1)?)?;
            if dim.is_some() { Ok(places) } else { places.reshape_to(self.shape()) }
        };
        let counts = || starts.diff_with(1, 0, None, &Self::full(1, len as i64, &device)?);
        [Some(values.contiguous()), return_inverse.then(inverse), return_counts.then(counts)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// The distinct elements, always in ascending order, or the distinct slices of a dimension. In a list after them come,
    /// if asked for, where each element or slice is among those, and how often each occurs. It waits for the device, to
    /// count them.
    /// @return ($returnInverse is true ? list<\Talario\Tensor> : ($returnCounts is true ? list<\Talario\Tensor> : \Talario\Tensor))
    #[op(
        php_only = "unique",
        not_differentiable,
        samples("int[a+3,b], true, true, true", "sparse[a,b], true, true, true", "bool[3,a+4], true, true, true, 1")
    )]
    fn any_unique(
        &self,
        #[default(true)] sorted: bool,
        #[default(false)] return_inverse: bool,
        #[default(false)] return_counts: bool,
        #[default(None)] dim: Option<i64>,
    ) -> Result<Output> {
        _ = sorted;
        let results = self.unique_with(return_inverse, return_counts, dim)?;
        Ok(if let [values] = &*results { Output::Tensor(values.clone()) } else { Output::Tensors(results) })
    }

    /// The smallest of some integers and how many their range holds, if that is not many more than they are, as with ids.
    fn short_range(&self) -> Result<Option<(i64, usize)>> {
        /// A count for each takes less memory than a sort.
        const MOST_PER_ELEMENT: usize = 4;
        if self.dtype().is_float() || self.numel() == 0 {
            return Ok(None);
        }
        let (low, high) = self.aminmax()?;
        let (low, high) = (low.item::<i64>()?, high.item::<i64>()?);
        let most = (MOST_PER_ELEMENT * self.numel()).min(MAX_ELEMENTS);
        Ok((high.abs_diff(low) < most as u64).then(|| (low, high.abs_diff(low) as usize + 1)))
    }

    fn unique_by_counting(&self, (low, len): (i64, usize), has_inverse: bool, has_counts: bool) -> Result<Tensors> {
        let places = self.long()?.flatten()?.sub(low)?;
        let tally =
            Self::zeros_with(len, DType::Int64, &self.device(), false)?.scatter_with(0, &places, 1, Combine::Add)?;
        let present = Self::new(true_positions(&tally.array())?);
        let inverse = || tally.ne(0)?.cumsum(0)?.sub(1)?.index_select(0, &places)?.reshape_to(self.shape());
        let (values, counts) = (present.add(low)?.to_dtype(self.dtype()), || tally.index_select(0, &present));
        [Some(values), has_inverse.then(inverse), has_counts.then(counts)].into_iter().flatten().collect()
    }
}

fn keys_of(elements: &Tensor) -> Result<Tensor> {
    map([&*elements.array()], DType::Int64, |[x]| x.sort_key()).map(Tensor::new)
}

/// For each key, how many in its line of `sorted` are no larger.
fn ranks_among(sorted: &Tensor, keys: &Tensor) -> Result<Tensor> {
    search(&sorted.array(), &keys.array()).map(Tensor::new)
}

/// An integer for each row of a matrix, in their lexicographic order. The ranks in two columns make one number, until one
/// column is left.
fn keys_of_rows(rows: &Tensor) -> Result<Tensor> {
    let len = rows.shape()[0];
    if rows.numel() == 0 {
        return Tensor::zeros_with(len, DType::Int64, &rows.device(), false);
    }
    let mut columns = keys_of(&rows.t()?)?;
    while let count @ 2.. = columns.shape()[0] {
        let ranks = ranks_among(&columns.sort()?.0, &columns)?;
        let every_other = |first| ranks.part(move |layout| layout.slice(0, first, count / 2, 2));
        let merged = every_other(1).add_with(&every_other(0), len as i64 + 1)?;
        columns = Tensor::cat(&[merged, ranks.narrow(0, -1, count as i64 % 2)?])?;
    }
    columns.flatten()
}
