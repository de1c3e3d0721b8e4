//! Deep learning with PyTorch-style autograd, on SIMD CPU kernels or on any GPU through Vulkan, with the same bits
//! from both.
//!
//! ```
//! use talario::nn::{Functional as F, Linear, Module};
//! use talario::optim::{Optimizer, Sgd};
//! use talario::Tensor;
//!
//! # fn main() -> talario::Result<()> {
//! let device = talario::default_device()?;
//! let x = Tensor::randn([64, 3], &device)?;
//! let y = x.sum_with(1, true, None)?.add(1.0)?;
//!
//! let model = Linear::new(3, 1, &device)?;
//! let mut optimizer = Sgd::new(model.parameters(), 0.1)?;
//! for _ in 0..100 {
//!     optimizer.zero_grad();
//!     F::mse_loss(&model.forward(&x)?, &y)?.backward()?;
//!     optimizer.step()?;
//! }
//! assert!(F::mse_loss(&model.forward(&x)?, &y)?.item::<f32>()? < 1e-4);
//! # Ok(())
//! # }
//! ```
//!
//! Ops have PyTorch's names and argument order. One with optional arguments comes as two functions: `sum()` takes
//! PyTorch's defaults, and `sum_with(dim, keepdim, dtype)` takes everything.
//!
//! | feature | adds |
//! |---|---|
//! | `vulkan`, on by default | GPUs. It needs no SDK, and no loader until one is used |
//! | `hub` | `hub::file` |
//! | `images` | `read_image` |
//! | `parquet`, `workbooks` | those formats in [`data::read_table`] |
//! | `tokenizers` | `Tokenizer` |
//!
//! The crate needs Rust 1.94.

pub mod data;
mod devices;
pub mod distributed;
#[cfg(feature = "hub")]
pub mod hub;
#[cfg(feature = "images")]
mod image;
pub mod nn;
pub mod onnx;
mod profile;
#[cfg(feature = "tokenizers")]
mod tokenizer;
pub mod trees;
mod vulkan;

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

#[doc(hidden)]
pub use devices::{auto_fallback_reason, for_each_open_device, set_default_blas};
pub use devices::{default_device, device, devices, set_blas, set_default_device, synchronize};
#[cfg(feature = "images")]
pub use image::read_image;
pub use profile::{KernelTotal, Profile, profile};
pub use talario_autograd::{
    Combine, ComputeMode, Index, Ints, Operand, PerAxis, QuantileMethod, QuantizedMatrix, Rounding, ScatterReduction,
    Sizes, SizesOrTensor, Subscript, Tensor, Tensors, autograd, enable_grad, is_grad_enabled, no_grad, optim,
};
pub use talario_core::backend::DeviceInfo;
pub use talario_core::kernel::BlockFormat;
pub use talario_core::precision::{Precision, precision, set_precision};
pub use talario_core::profile::KernelRun;
pub use talario_core::random::{manual_seed, rng_state, set_rng_state};
pub use talario_core::{DType, Device, Dims, Element, Error, ErrorKind, Result, Scalar, Shape, Stats};
pub use talario_cpu::{set_threads, threads};
pub use talario_io::{gguf, read_idx, read_npy, safetensors};
#[cfg(feature = "tokenizers")]
pub use tokenizer::Tokenizer;
