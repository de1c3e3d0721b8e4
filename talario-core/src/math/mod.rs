//! Pointwise arithmetic, defined once for every backend.
//!
//! Each function here is written against [`Machine`], a handful of operations that IEEE 754 pins down to the
//! bit. The CPU backend implements it with SIMD vectors. The Vulkan backend's GLSL is printed by an
//! implementation whose words are variable names. So both run the same operations in the same order.

mod activations;
mod elementary;
mod formats;
mod gamma;
mod inverse;
mod machine;
mod ops;
mod rounding;
mod trigonometry;
#[cfg(test)]
mod ulps;

pub(crate) use formats::threefry;
pub use machine::{Host, Machine, Word};
pub use ops::{Class, IntOp, Specialized, WordOp};
