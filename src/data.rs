//! Tables: reading and writing them, working on their rows and columns, and making tensors of them.
//!
//! ```
//! use talario::data::{TableOptions, read_table, to_tensor};
//!
//! let penguins = read_table("examples/data/penguins.csv", &TableOptions::default())?;
//! let sizes = ["bill_length_mm", "body_mass_g"];
//! let samples = to_tensor(&penguins.select(&sizes)?.drop_missing(&sizes)?, &talario::device("cpu")?)?;
//! assert_eq!(samples.to_vec::<f32>()?[..2], [39.1, 3750.0]);
//! # Ok::<(), talario::Error>(())
//! ```

pub use talario_data::{
    Aggregate, Cell, Column, ColumnType, Comparison, Conventions, DataFrame, Date, FrameBuilder, GroupSplitter, Join,
    JoinKind, Series, Splitter, Ties, TimeSplitter,
};
pub use talario_io::{Sheet, TableOptions, read_table, write_table};

use crate::{Device, Result, Tensor};

/// All cells as a float32 matrix. A cell that is missing or not a number is an error that names its column.
pub fn to_tensor(table: &DataFrame, device: &Device) -> Result<Tensor> {
    table.to_matrix(device).map(Tensor::new)
}
