//! The file formats that Talario reads and writes.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.
//!
//! ```
//! use talario_io::{TableOptions, read_table};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("prices.csv");
//! std::fs::write(&path, "name;price\nZoë;1.234,5\n").unwrap();
//! let table = read_table(&path, &TableOptions::default())?;
//! assert_eq!(table.column("price")?.cell(0).number(), Some(1234.5));
//! # Ok::<(), talario_core::Error>(())
//! ```

mod atomic;
#[cfg(feature = "audio")]
pub mod audio;
pub mod gguf;
#[cfg(feature = "hub")]
pub mod hub;
mod identity;
mod idx;
#[cfg(feature = "images")]
pub mod image;
mod npy;
pub mod safetensors;
mod shared_cache;
mod source;
mod table;
#[cfg(feature = "tokenizers")]
pub mod text;
mod weights;

pub use atomic::Replacement;
pub use identity::Identity;
pub use idx::read_idx;
pub use npy::read_npy;
pub use table::{Sheet, Table, TableOptions, read_numeric_table, read_table, write_table};
pub use weights::{Region, Resident, WeightsFile};

/// Opening a pipe could block for good, and a rename would replace a device.
fn expect_regular_file(metadata: &std::fs::Metadata) -> std::io::Result<()> {
    let refusal = if metadata.is_dir() { "it is a directory" } else { "it is not a regular file" };
    if metadata.is_file() { Ok(()) } else { Err(std::io::Error::other(refusal)) }
}
