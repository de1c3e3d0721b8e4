//! Tables of named, typed columns, and the work on them that comes before tensors.
//!
//! Applications depend on `talario`, which re-exports what is stable.

mod arrays;
mod builder;
mod cell;
mod column;
mod convert;
mod display;
#[doc(hidden)]
pub mod features;
mod frame;
mod parse;
mod rows;
mod sampling;
mod sparse;
mod summary;
mod text;

#[doc(hidden)]
pub use builder::out_of_memory;
pub use builder::{FrameBuilder, MAX_CELL_BYTES};
pub use cell::{Cell, ColumnType, Date};
pub use column::{Column, Values};
pub use frame::{DataFrame, MAX_COLUMNS};
#[doc(hidden)]
pub use parse::{Collected, DateFormat, RawColumn, decimal_mark, is_missing, is_number, on_threads};
pub use parse::{Conventions, parse_column};
pub use rows::Comparison;
pub use sampling::Deck;
pub use sparse::{SparseVector, SparseVectors};
pub use text::{Dictionary, Texts};
