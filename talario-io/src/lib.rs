//! The file formats that Talario reads and writes.
//!
//! Applications depend on `talario`, which re-exports what is stable.

mod atomic;
mod commons;
#[cfg(feature = "hub")]
pub mod hub;
mod identity;
mod idx;
mod npy;
#[cfg(feature = "images")]
mod picture;
pub mod safetensors;
mod source;
mod table;
#[cfg(feature = "tokenizers")]
pub mod text;

pub use identity::Identity;
pub use idx::read_idx;
pub use npy::read_npy;
#[cfg(feature = "images")]
pub use picture::Framing;
pub use table::{Table, TableOptions, read_numeric_table, read_table};

/// Opening a pipe could block for good, and a rename would replace a device.
fn expect_regular_file(metadata: &std::fs::Metadata) -> std::io::Result<()> {
    let refusal = if metadata.is_dir() { "it is a directory" } else { "it is not a regular file" };
    if metadata.is_file() { Ok(()) } else { Err(std::io::Error::other(refusal)) }
}
