//! GGUF, the format in which llama.cpp keeps a model's settings, its vocabulary and its quantised weights.

mod header;
mod reader;
#[cfg(test)]
mod tests;
mod value;

use std::path::Path;

use talario_autograd::Tensor;
use talario_core::kernel::BlockFormat;
use talario_core::{Device, Result, Shape};

use self::header::Header;
pub use self::value::{Strings, Value};
use crate::weights::WeightsFile;

/// An open GGUF file, whose header agrees with its length.
pub struct Gguf {
    weights: WeightsFile,
    header: Header,
}

impl Gguf {
    /// Reads the header alone. A file that is cut short or inconsistent, or has a type that is not supported, is refused.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (weights, header) = WeightsFile::open(path.as_ref(), |file, len| Header::read(file, len))?;
        Ok(Self { weights, header })
    }

    /// Every key with its value, in the order of the file.
    pub fn metadata(&self) -> &[(String, Value)] {
        &self.header.metadata
    }

    /// The value of a key such as `general.architecture`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.header.get(key)
    }

    /// The name of each tensor, with its format if it is quantised.
    pub fn formats(&self) -> impl Iterator<Item = (&str, Option<BlockFormat>)> {
        self.weights.entries.iter().map(|entry| entry.name.as_str()).zip(self.header.formats.iter().copied())
    }

    /// The name of each tensor, with its shape in weights, however those are stored.
    pub fn shapes(&self) -> impl Iterator<Item = (&str, Shape)> {
        self.weights.entries.iter().zip(self.header.formats.iter().copied()).map(|(entry, format)| {
            let mut shape = entry.shape;
            if let (Some(format), Some(row)) = (format, shape.last_mut()) {
                *row = *row / format.block_bytes() * format.block_len();
            }
            (entry.name.as_str(), shape)
        })
    }

    /// Reads every tensor onto a device, with its dimensions in PyTorch's order. A quantised one is bytes, with a row
    /// of blocks for each of its rows.
    pub fn load(&self, device: &Device) -> Result<Vec<(String, Tensor)>> {
        self.weights.load(device)
    }

    #[doc(hidden)]
    pub fn weights(&self) -> &WeightsFile {
        &self.weights
    }
}
