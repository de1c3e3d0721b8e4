//! The layer under tensors: strided arrays, the stream that records kernels over them, the planner
//! that turns a recorded segment into a [`plan::Plan`], and the [`backend::Backend`] trait that runs one.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.
//!
//! ```
//! use talario_core::{Shape, broadcast_shapes};
//!
//! let (column, row) = (Shape::new(&[4, 1])?, Shape::new(&[3])?);
//! assert_eq!(broadcast_shapes(&column, &row)?, [4, 3]);
//! assert!(broadcast_shapes(&row, &Shape::new(&[2])?).is_err());
//! # Ok::<(), talario_core::Error>(())
//! ```

pub mod arena;
mod array;
pub mod backend;
mod device;
mod dims;
mod dtype;
mod error;
mod graph;
pub mod kernel;
mod layout;
pub mod limits;
pub mod math;
mod memory;
pub mod original;
pub mod plan;
pub mod precision;
mod process;
pub mod profile;
pub mod random;
mod storage;
mod stream;

pub use array::Array;
pub use device::{Device, Stats};
pub use dims::{Dims, MAX_RANK, Shape};
pub use dtype::{DType, Element, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use graph::Graph;
pub use layout::{Layout, MAX_ELEMENTS, broadcast_shapes};
pub use memory::host_vec;
#[doc(hidden)]
pub use process::{HUGE_PAGE, advise_huge_pages, cores, generation, set_cores, with_signals_blocked};
