//! Tables of named, typed columns, and the work on them that comes before tensors.
//!
//! Applications depend on `talario`, which re-exports what is stable.

mod cell;
mod column;
mod frame;
mod text;

pub use cell::{Cell, ColumnType, Date};
pub use column::{Column, Values};
pub use frame::{DataFrame, MAX_COLUMNS};
pub use text::{Dictionary, Texts};
