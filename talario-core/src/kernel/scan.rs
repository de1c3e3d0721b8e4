//! Running sums, products and extremes.
//!
//! A line is cut into chunks of [`SCAN_CHUNK`], and each is accumulated from its first element on. The chunks'
//! totals are scanned in the same way, and each element is then combined with the total of the chunks before its own.

use super::{Kernel, Program, ReduceOp, launch};
use crate::{Array, DType, Result, Shape};

/// Short enough for a long line to fill a GPU, and long enough for most lines to need one kernel.
pub const SCAN_CHUNK: usize = 256;

/// The running reduction of a float32 or int64 array along a dimension.
pub fn scan(input: &Array, op: ReduceOp, dim: usize) -> Result<Array> {
    assert!(matches!(input.dtype(), DType::Float32 | DType::Int64));
    let shape = *input.shape();
    let Some(&len @ 2..) = shape.get(dim).filter(|_| !shape.contains(&0)) else { return input.copy() };
    let lines = Shape::new(&[shape[..dim].iter().product(), len, shape[dim + 1..].iter().product()])?;
    let output = Array::unwritten(lines, input.dtype(), input.device())?;
    let output = launch(Kernel::Scan(op), &[input.contiguous()?.reshape(lines)?], output)?;

    let (later, whole) = ((len - 1) / SCAN_CHUNK, *output.layout());
    if later > 0 {
        let totals = scan(&output.view(whole.slice(1, SCAN_CHUNK - 1, later, SCAN_CHUNK)), op, 1)?;
        // The last chunk may be short, so it has a kernel of its own.
        for (first, count, size) in [(0, later - 1, SCAN_CHUNK), (later - 1, 1, len - later * SCAN_CHUNK)] {
            let mut chunks = whole.slice(1, (first + 1) * SCAN_CHUNK, count, SCAN_CHUNK).unsqueeze(2)?;
            (chunks.shape[2], chunks.strides[2]) = (size, whole.strides[1]);
            let (chunks, program) = (output.view(chunks), Program::default());
            let before = program.input(&totals.view(totals.layout().slice(1, first, count, 1).unsqueeze(2)?));
            let own = program.input(&chunks);
            let combined = match op {
                ReduceOp::Sum => before + own,
                ReduceOp::Prod => before * own,
                ReduceOp::Max => before.max(own),
                ReduceOp::Min => before.min(own),
            };
            program.assign([(&chunks, combined)], false)?;
        }
    }
    output.reshape(shape)
}
