//! 16-bit copies of factors, for `Precision::Fast`.
//!
//! Matrix units round whatever they read, but a copy is rounded once, and is half as much to read. The planner fuses it
//! into the kernel that made the factor, and drops the float32 values if nothing else reads them. A copy is kept with its
//! storage until that is written, so a weight is rounded once a step.

use super::{map, write};
use crate::precision::{self, Factors};
use crate::{Array, DType, Device, Layout, Result, Shape};

/// A copy pays if each element goes into this many outputs.
pub(super) const MIN_USES: usize = 256;

/// A copy is of a whole storage, which may be this many times as large as the factor. Queries, keys and values often share one.
const MAX_EXCESS: usize = 4;

/// The 16-bit copy of a storage.
pub(crate) struct Rounded {
    /// The images that it has with their channels last. Without any, it has every element in its own place.
    images: Option<Layout>,
    copy: Array,
}

/// What a product that is recorded now rounds its factors to.
pub(super) fn rounded_type(device: &Device) -> Option<DType> {
    device.info().fast.filter(|&dtype| precision::factors().allow(dtype))
}

/// What a product should read for this factor, if each element goes into `uses` outputs.
pub(super) fn rounded(factor: &Array, uses: usize) -> Result<Array> {
    let (len, count) = (factor.storage().len, factor.shape().numel());
    let pays = uses >= MIN_USES && count > 0 && len <= count.saturating_mul(MAX_EXCESS);
    if let Some(dtype) = rounded_type(factor.device()).filter(|&dtype| pays && dtype != factor.dtype()) {
        let whole = factor.view(Layout::contiguous(Shape::new(&[len])?)?);
        keep(factor, None, || map([&whole], dtype, |[element]| element))?;
    }
    Ok(copy_or_itself(factor, rounded_type(factor.device()).is_some()))
}

/// What a gradient should keep of a factor: its 16-bit copy, if gradients may read that, which frees the factor.
pub fn saved_factor(factor: &Array) -> Array {
    copy_or_itself(factor, rounded_type(factor.device()).is_some_and(|dtype| Factors::BFloat16.allow(dtype)))
}

fn copy_or_itself(factor: &Array, may_round: bool) -> Array {
    let copy = may_round.then(|| kept(factor, None)).flatten();
    copy.map_or_else(|| factor.clone(), |copy| copy.view(*factor.layout()))
}

/// `[images, channels, height, width]` as a contiguous `[images, height, width, channels]` of this type.
pub(super) fn channels_last(images: &Array, dtype: DType) -> Result<Array> {
    keep(images, Some(*images.layout()), || {
        let [count, channels, height, width] = **images.shape() else { unreachable!("a batch of images") };
        let copy = Array::unwritten(Shape::new(&[count, height, width, channels])?, dtype, images.device())?;
        // Taking a few channels at a time makes both the reads and the writes whole sectors of memory.
        let block = 1 << channels.trailing_zeros().min(4);
        let source = images.reshape(Shape::new(&[count, channels / block, block, height, width])?)?;
        let target = copy.reshape(Shape::new(&[count, height, width, channels / block, block])?)?;
        write(
            &target.view(target.layout().pick([0, 3, 1, 2, 4].into_iter())),
            &source.view(source.layout().pick([0, 1, 3, 4, 2].into_iter())),
        )?;
        Ok(copy)
    })
}

fn kept(array: &Array, images: Option<Layout>) -> Option<Array> {
    let rounded = array.storage().rounded.borrow();
    let is_usable = |rounded: &&Rounded| rounded.images == images && !rounded.copy.storage().is_poisoned.get();
    rounded.as_ref().filter(is_usable).map(|rounded| rounded.copy.clone())
}

fn keep(array: &Array, images: Option<Layout>, make: impl FnOnce() -> Result<Array>) -> Result<Array> {
    let copy = kept(array, images).map_or_else(make, Ok)?;
    array.storage().rounded.replace(Some(Rounded { images, copy: copy.clone() }));
    Ok(copy)
}
