//! The life cycle of a worker thread: what is reset before each request, and what is freed after it.

use std::cell::RefCell;

use phper::sys;
use talario::{Device, Result};
use talario_core::limits::{self, is_past_memory_limit, memory_limit, used_bytes};

use crate::zend::lifecycle::{self, FiberId};
use crate::{classes, settings, warm, zend};

/// The working memory that is kept for the next request.
const SPARE_BYTES: usize = 64 << 20;

thread_local! {
    /// The suspended fibers that were under `noGrad` when they stopped.
    static FIBERS_WITHOUT_GRAD: RefCell<Vec<FiberId>> = const { RefCell::new(Vec::new()) };
}

pub fn install() {
    lifecycle::observe(end_request, switch_fiber);
}

pub fn start_request() {
    if zend::IS_THREAD_SAFE {
        limits::open_account();
    }
    limits::set_timer(lifecycle::timeout_flag);
    restore_modes();
}

/// `Engine::reset()`, for a long-running script between its jobs. Tensors may outlive a job, so their work is finished
/// first.
pub fn reset() {
    // A fault in that work belongs to the request that has ended.
    _ = talario::synchronize();
    restore_modes();
    make_room();
}

extern "C" fn end_request() -> sys::zend_result {
    each_device(Device::abandon);
    FIBERS_WITHOUT_GRAD.take();
    // A fatal error does not unwind a suspended fiber.
    talario_core::profile::stop();
    classes::callbacks::forget_released();
    classes::progress::clear();
    make_room();
    sys::ZEND_RESULT_CODE_SUCCESS
}

fn restore_modes() {
    settings::apply();
    talario_autograd::set_grad_enabled(true);
    talario::set_precision(talario::Precision::Exact);
    talario_core::random::forget_seed();
}

/// Frees caches until they take at most half of the memory limit, which leaves the next request room.
fn make_room() {
    let before = used_bytes();
    let is_crowded = || used_bytes() > memory_limit() / 2;
    each_device(|device| device.trim(if is_crowded() { 0 } else { SPARE_BYTES }));
    while is_crowded() && warm::drop_oldest() {
        each_device(|device| device.trim(0));
    }
    if is_crowded() {
        each_device(Device::forget_plans);
    }
    if used_bytes() < before {
        lifecycle::release_free_pages();
    }
}

/// Catches the many small allocations that add up. Large ones are checked before they are made.
#[inline]
pub fn expect_within_memory_limit() -> Result<()> {
    if is_past_memory_limit() { limits::check(0) } else { Ok(()) }
}

fn each_device(action: impl Fn(&Device)) {
    _ = talario::for_each_open_device(|device| {
        action(device);
        Ok(())
    });
}

/// Each fiber has its own grad mode, which starts as on.
extern "C" fn switch_fiber(left: FiberId, entered: FiberId) {
    FIBERS_WITHOUT_GRAD.with_borrow_mut(|fibers| {
        let resumed = fibers.iter().position(|&fiber| fiber == entered).map(|at| fibers.swap_remove(at));
        let had_grad = talario_autograd::set_grad_enabled(resumed.is_none());
        fibers.extend((!had_grad && !left.is_null()).then_some(left));
    });
}
