//! Tables of named, typed columns: parsing, editing and encoding them, and turning them into tensors.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.
//!
//! ```
//! use talario_data::{Cell, Column, ColumnType, Comparison, DataFrame};
//!
//! let ages = Column::of(ColumnType::Int, [Cell::Int(31), Cell::Int(17), Cell::Int(45)])?;
//! let adults = DataFrame::new([("age", ages)])?.filter("age", ">=".parse::<Comparison>()?, &[Cell::Int(18)])?;
//! assert_eq!(adults.rows(), 2);
//! # Ok::<(), talario_core::Error>(())
//! ```

mod arrays;
mod builder;
mod cell;
mod column;
mod convert;
mod display;
#[doc(hidden)]
pub mod features;
mod format;
mod frame;
#[doc(hidden)]
pub mod geometry;
mod matcher;
mod parse;
mod provenance;
mod relational;
#[doc(hidden)]
pub mod residuals;
mod rows;
mod sampling;
#[doc(hidden)]
pub mod scores;
mod sparse;
mod spelling;
mod sum;
mod summary;
mod text;

pub use builder::{FrameBuilder, MAX_CELL_BYTES};
pub use cell::{Cell, ColumnType, Date};
pub use column::{Column, Values};
pub use format::Conventions;
#[doc(hidden)]
pub use format::{Doubt, Format, NullWords};
pub use frame::{DataFrame, MAX_COLUMNS};
#[doc(hidden)]
pub use matcher::{Matcher, folded, normalized};
pub use parse::parse_column;
#[doc(hidden)]
pub use parse::{
    Collected, DateFormat, Field, RawColumn, decimal_mark, is_missing, is_number, map_on_threads, on_threads,
};
#[doc(hidden)]
pub use provenance::Provenance;
pub use relational::{Aggregate, Join, JoinKind, Series, Ties};
pub use rows::Comparison;
pub use sampling::{GroupSplitter, Splitter, TimeSplitter};
#[doc(hidden)]
pub use sampling::{group_numbers, stratified_runs};
pub use sparse::{SparseVector, SparseVectors};
#[doc(hidden)]
pub use spelling::{IRREGULAR, Spelling, Style, decimal_places};
pub use text::{Dictionary, Texts};
