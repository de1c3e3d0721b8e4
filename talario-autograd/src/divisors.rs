//! What mean losses over class labels divide by. If labels are ignored or classes have weights, a shard's divisor is
//! not its rows' share of the batch's. Only the op knows it, since a loss may be any function.

use std::cell::RefCell;

use talario_core::kernel::{fill, map};
use talario_core::{Array, DType, Result, Shape, ensure};

use crate::tape::is_recomputing;
use crate::{Tensor, is_grad_enabled};

#[derive(Default)]
struct Watch {
    is_on: bool,
    /// A loss that is computed off the tape during training is only looked at.
    is_training: bool,
    /// Each call's own divisor.
    seen: Vec<Array>,
    /// What each call divides by instead, unless there are none.
    imposed: Vec<f32>,
    /// The last call's result, and its version then.
    result: Option<(Array, u64)>,
}

impl Watch {
    fn counts(&self) -> bool {
        self.is_on && (is_grad_enabled() || !self.is_training)
    }
}

thread_local! {
    static WATCH: RefCell<Watch> = RefCell::default();
}

/// Starts to note the divisors. If any are `imposed`, the calls use those in turn. Meanwhile the mean over no labels is
/// 0 and not NaN, as other shards may have some.
pub fn watch(imposed: impl IntoIterator<Item = f32>) {
    stop();
    WATCH.with_borrow_mut(|watch| {
        (watch.is_on, watch.is_training) = (true, is_grad_enabled());
        watch.imposed.extend(imposed);
    });
}

/// Shows `look` each call's own divisor, and whether `loss` is the last call's result and nothing else.
pub fn seen<T>(loss: &Tensor, look: impl FnOnce(&[Array], bool) -> T) -> T {
    let is_loss =
        |(result, version): &(Array, u64)| loss.array().shares_storage(result) && result.version() == *version;
    WATCH.with_borrow(|watch| look(&watch.seen, watch.result.as_ref().is_some_and(is_loss)))
}

/// Stops, and gives the number of calls.
pub fn stop() -> usize {
    let clear = |watch: &mut Watch| {
        (watch.is_on, watch.result) = (false, None);
        watch.imposed.clear();
        watch.seen.drain(..).len()
    };
    WATCH.try_with(|watch| clear(&mut watch.borrow_mut())).unwrap_or(0)
}

/// The divisor to use for labels of this total weight.
pub(crate) fn noted(mut weight: Array) -> Result<Array> {
    WATCH.with_borrow_mut(|watch| {
        if !watch.is_on {
            return Ok(weight);
        }
        if watch.counts() && !is_recomputing() {
            watch.seen.push(weight.clone());
        }
        if watch.counts() && !watch.imposed.is_empty() {
            ensure!(
                !is_recomputing() && watch.seen.len() <= watch.imposed.len(),
                Autograd,
                "a mean over labels that is one term of a loss needs its batch's divisor, which a call inside Autograd::checkpoint, or one that a second pass adds, cannot get; move the call out, or use one shard"
            );
            let imposed = f64::from(watch.imposed[watch.seen.len() - 1]);
            weight = fill(Shape::default(), imposed.into(), DType::Float32, weight.device())?;
        }
        map([&weight], DType::Float32, |[weight]| weight.eq(0.0).select(1.0, weight))
    })
}

/// Notes what the call that took the last divisor returns.
pub(crate) fn returned(mean: &Tensor) {
    WATCH.with_borrow_mut(|watch| {
        if watch.counts() {
            watch.result = Some((mean.array().clone(), mean.array().version()));
        }
    });
}
