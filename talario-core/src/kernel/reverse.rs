//! Copies in reverse order, which strides cannot express.

use std::ops::Range;

use super::{Kernel, launch};
use crate::{Array, Result, Shape};

/// A copy of an array in which these neighbouring dimensions all run backwards.
pub fn reverse(input: &Array, dims: Range<usize>) -> Result<Array> {
    let shape = *input.shape();
    let lines = [&shape[..dims.start], &shape[dims.clone()], &shape[dims.end..]];
    let lines: Shape = lines.into_iter().map(|sizes| sizes.iter().product()).collect();
    let output = Array::unwritten(lines, input.dtype(), input.device())?;
    launch(Kernel::Reverse, &[input.contiguous()?.reshape(lines)?], output)?.reshape(shape)
}
