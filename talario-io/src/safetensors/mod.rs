//! Named tensors in safetensors files, which PyTorch reads and writes too.
//!
//! Names and metadata keep their order through a save and a load.

mod elements;
mod header;
mod read;
mod resident;
mod write;

pub use read::{load, map, metadata};
#[doc(hidden)]
pub use resident::Resident;
pub use write::save;
