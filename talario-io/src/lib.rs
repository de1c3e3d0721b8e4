//! The file formats that Talario reads.
//!
//! Applications depend on `talario`, which re-exports what is stable.

mod idx;

pub use idx::read_idx;
