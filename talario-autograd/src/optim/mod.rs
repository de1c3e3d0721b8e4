//! Optimizers, with PyTorch's defaults and arithmetic, and gradient clipping.
//!
//! Settings are public fields, so a schedule is an assignment to `lr`, and each group of parameters has an optimizer
//! of its own.

mod adam;
mod clip;
mod scaled;
mod sgd;
mod slots;

pub use adam::{Adam, AdamW};
pub use clip::{clip_grad_norm_, clip_grad_norm_with_, clip_grad_value_};
pub use scaled::{Adagrad, RmsProp};
pub use sgd::Sgd;
use talario_core::Result;

/// Updates parameters from their gradients.
pub trait Optimizer {
    /// Updates each parameter that has a gradient, and starts the recorded work.
    fn step(&mut self) -> Result<()>;

    /// Forgets every parameter's gradient.
    fn zero_grad(&self);
}
