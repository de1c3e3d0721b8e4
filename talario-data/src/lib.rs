//! Tables of named, typed columns, and the work on them that comes before tensors.
//!
//! Applications depend on `talario`, which re-exports what is stable.

mod builder;
mod cell;
mod column;
mod frame;
mod parse;
mod text;

pub use builder::{FrameBuilder, MAX_CELL_BYTES};
pub use cell::{Cell, ColumnType, Date};
pub use column::{Column, Values};
pub use frame::{DataFrame, MAX_COLUMNS};
pub use parse::{Conventions, parse_column};
#[doc(hidden)]
pub use parse::{decimal_mark, is_missing, is_number, on_threads};
pub use text::{Dictionary, Texts};
