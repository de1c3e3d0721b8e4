//! Named tensors in safetensors files, which PyTorch reads and writes too.
//!
//! Names and metadata keep their order through a save and a load.

mod elements;
mod header;
mod read;
mod write;

#[doc(hidden)]
pub use read::open;
pub use read::{load, map, metadata};
pub use write::save;
