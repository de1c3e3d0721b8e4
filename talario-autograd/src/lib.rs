//! Tensors with reverse-mode automatic differentiation, the ops on them, and optimizers.
//!
//! Applications depend on `talario`, which re-exports what is stable and chooses devices.

mod arguments;
mod display;
mod in_place;
mod ops;
pub mod optim;
#[doc(hidden)]
pub mod registry;
mod tape;
mod tensor;

pub use arguments::{Approximate, Ints, Operand, Padding, Reduction};
pub use ops::Functional;
#[doc(hidden)]
pub use tape::set_grad_enabled;
pub use tape::{is_grad_enabled, no_grad};
pub use tensor::Tensor;
