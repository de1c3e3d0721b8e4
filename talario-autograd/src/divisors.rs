//! What mean losses over class labels divide by. A shard of a batch counts by that, and not by its rows, if labels are
//! ignored or classes have weights. Only the op knows it, since a loss may be any function.

use std::cell::RefCell;

use talario_core::kernel::map;
use talario_core::{Array, DType, Result};

use crate::{Tensor, is_grad_enabled};

struct Watch {
    /// A loss that is computed off the tape during training is only looked at.
    is_training: bool,
    total: Option<Array>,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Starts to add up the divisors. Meanwhile the mean over no labels is 0 and not NaN, as other shards may have some.
pub fn watch() {
    WATCH.set(Some(Watch { is_training: is_grad_enabled(), total: None }));
}

/// Stops, and gives their sum if there were any.
pub fn take() -> Option<Array> {
    WATCH.try_with(RefCell::take).ok()??.total
}

/// The divisor to use for labels of this total weight.
pub(crate) fn noted(weight: Array) -> Result<Array> {
    WATCH.with_borrow_mut(|watch| {
        let Some(watch) = watch else { return Ok(weight) };
        if is_grad_enabled() || !watch.is_training {
            let own = Tensor::new(weight.clone());
            let add = |earlier| own.add(&Tensor::new(earlier).to_device(weight.device())?);
            watch.total = Some(watch.total.take().map_or(Ok(own.clone()), add)?.array().clone());
        }
        map([&weight], DType::Float32, |[weight]| weight.eq(0.0).select(1.0, weight))
    })
}
