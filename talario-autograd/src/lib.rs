//! Tensors with reverse-mode automatic differentiation, the ops on them, and optimizers.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable and chooses devices.
//!
//! ```
//! use talario_autograd::Tensor;
//!
//! let cpu = talario_core::Device::new(talario_cpu::Cpu::new(talario_cpu::InstructionSet::best()));
//! let x = Tensor::from_slice(&[1.0_f32, 2.0], [2], &cpu)?;
//! x.requires_grad_(true)?.square()?.sum()?.backward()?;
//! assert_eq!(x.grad().unwrap().to_vec::<f32>()?, [2.0, 4.0]);
//! # Ok::<(), talario_core::Error>(())
//! ```

mod arguments;
mod choices;
mod custom;
mod display;
#[doc(hidden)]
pub mod divisors;
mod in_place;
mod lists;
mod ops;
pub mod optim;
#[doc(hidden)]
pub mod registry;
mod subscript;
mod tape;
mod tensor;

pub use arguments::{Operand, Padding, SizesOrTensor};
pub use choices::{
    Approximate, BagMode, Combine, ComputeMode, GridMode, GridPadding, Interpolation, KlReduction, PadMode,
    QuantileMethod, Reduction, Rounding, ScatterReduction,
};
#[doc(hidden)]
pub use custom::with_custom_gradient;
pub use lists::{Ints, PerAxis, Sizes, Tensors};
pub use ops::{Functional, QuantizedMatrix};
pub use subscript::{Index, Subscript};
#[doc(hidden)]
pub use tape::set_grad_enabled;
pub use tape::{enable_grad, is_grad_enabled, no_grad};
pub use tensor::Tensor;

/// Derivatives of any order, and checkpoints: the functions of `torch.autograd`.
pub mod autograd {
    pub use crate::tape::{RemovableHandle, backward, checkpoint, grad, grad_with};
    #[doc(hidden)]
    pub use crate::tape::{checkpoint_with, is_recomputing};
}
