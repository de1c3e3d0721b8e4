//! The file formats that Talario reads and writes.
//!
//! Applications depend on `talario`, which re-exports what is stable.

mod atomic;
mod idx;
pub mod safetensors;

pub use idx::read_idx;

/// Opening a pipe could block for good, and a rename would replace a device.
fn expect_regular_file(metadata: &std::fs::Metadata) -> std::io::Result<()> {
    let refusal = if metadata.is_dir() { "it is a directory" } else { "it is not a regular file" };
    if metadata.is_file() { Ok(()) } else { Err(std::io::Error::other(refusal)) }
}
