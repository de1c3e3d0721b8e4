//! Layers, with PyTorch's initialisation, weight layouts and state-dict keys.
//!
//! A constructor takes what decides the shapes of the weights. Other settings are public fields, which start at
//! PyTorch's defaults. For a layer without a bias, set its `bias` to `None`.
//!
//! ```
//! use talario::nn::{Dropout, Linear, Members, Module};
//! use talario::{Device, Result, Tensor, safetensors};
//!
//! struct Net {
//!     hidden: Linear,
//!     dropout: Dropout,
//!     out: Linear,
//! }
//!
//! impl Net {
//!     fn new(device: &Device) -> Result<Self> {
//!         Ok(Self { hidden: Linear::new(4, 16, device)?, dropout: Dropout::new(0.1), out: Linear::new(16, 3, device)? })
//!     }
//! }
//!
//! impl Module for Net {
//!     fn forward(&self, x: &Tensor) -> Result<Tensor> {
//!         self.out.forward(&self.dropout.forward(&self.hidden.forward(x)?.relu()?)?)
//!     }
//!
//!     fn members(&self) -> Members<'_> {
//!         Members::new().module("hidden", &self.hidden).module("dropout", &self.dropout).module("out", &self.out)
//!     }
//! }
//!
//! # fn main() -> Result<()> {
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("net.safetensors");
//! let device = talario::default_device()?;
//! let (trained, restored) = (Net::new(&device)?, Net::new(&device)?);
//! safetensors::save(&path, &trained.state_dict(), &[])?;
//! restored.load_state_dict(&safetensors::load(&path, &device)?)?;
//! restored.eval();
//! assert!(restored.out.weight.equal(&trained.out.weight)?);
//! # Ok(())
//! # }
//! ```

mod attention;
mod basic;
mod convolution;
mod init;
mod module;
mod normalization;
mod pooling;
mod recurrent;

pub use attention::{Masks, MultiheadAttention, TransformerEncoderLayer};
pub use basic::{Dropout, Embedding, EmbeddingBag, Linear, Sequential};
pub use convolution::{Conv, Conv1d, Conv2d, Conv3d, ConvTranspose, ConvTranspose2d, ConvTranspose3d};
pub use module::{IncompatibleKeys, Members, Module};
pub use normalization::{BatchNorm, GroupNorm, InstanceNorm, LayerNorm, RmsNorm};
pub use pooling::{
    AdaptiveAvgPool, AdaptiveAvgPool2d, AdaptiveAvgPool3d, AvgPool, AvgPool1d, AvgPool2d, AvgPool3d, MaxPool,
    MaxPool1d, MaxPool2d, MaxPool3d,
};
pub use recurrent::{Gru, Lstm, Recurrent};
pub use talario_autograd::{
    Approximate, BagMode, Functional, GridMode, GridPadding, Interpolation, KlReduction, PadMode, Padding, Reduction,
};
