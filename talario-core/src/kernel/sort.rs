//! Sorting and searching. The kernels compare int64 keys, in contiguous `[lines, len]` arrays.
//!
//! The sort is a stable merge sort, so its result is the same however a backend carries out a pass.

use super::{Kernel, launch, map, record};
use crate::stream::Launch;
use crate::{Array, DType, Result, Shape};

/// The length of the runs that the first pass sorts, unless a backend prefers another.
pub const FIRST_RUN: usize = 32;

/// One pass of a sort. Of each run, only the first `keep` elements are written, and only those are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sort {
    /// The length of the sorted runs that it merges in pairs, from `[keys, positions]` to the same. The first
    /// pass has none, and goes from `[keys]` to sorted runs of the length that the backend prefers.
    pub merged_run: Option<usize>,
    /// How many of the smallest keys are wanted.
    pub keep: usize,
    /// Whether it is the only pass, over whole lines, and need write only the position of the last key that is kept.
    pub selects: bool,
}

/// The positions along `dim` of its first `keep` elements in sorted order. NaN is the largest, and equal elements
/// stay in their order.
pub fn argsort(input: &Array, dim: usize, descending: bool, keep: usize) -> Result<Array> {
    first_positions(input, dim, descending, keep, false)?.contiguous()
}

/// The position along `dim` that an ascending [`argsort`] has at `rank`. That dimension is left with size 1.
pub fn argselect(input: &Array, dim: usize, rank: usize) -> Result<Array> {
    let positions = first_positions(input, dim, false, rank + 1, input.device().preferences().selects)?;
    positions.view(positions.layout().slice(dim, rank, 1, 1)).copy()
}

fn first_positions(input: &Array, dim: usize, descending: bool, keep: usize, selects: bool) -> Result<Array> {
    let last = input.shape().len() - 1;
    let across = input.view(input.layout().transpose(dim, last));
    let keys = map([&across], DType::Int64, |[x]| if descending { x.number(-1) - x.sort_key() } else { x.sort_key() })?;
    let (shape, len) = (*keys.shape(), keys.shape()[last]);
    assert!(keep <= len);
    let lines = Shape::new(&[shape[..last].iter().product(), len])?;

    let pass = |merged_run, inputs: &[Array]| -> Result<[Array; 2]> {
        let output = || Array::unwritten(lines, DType::Int64, input.device());
        let outputs = [output()?, output()?];
        record(&Launch::new(Kernel::Sort(Sort { merged_run, keep, selects }), inputs, &outputs))?;
        Ok(outputs)
    };
    let (mut runs, mut run) = (pass(None, &[keys.reshape(lines)?])?, input.device().preferences().first_run);
    while run < len && !selects {
        (runs, run) = (pass(Some(run), &runs)?, 2 * run);
    }
    let positions = runs[1].reshape(shape)?;
    Ok(positions.view(positions.layout().slice(last, 0, keep, 1).transpose(dim, last)))
}

/// For each needle, how many keys of its line are no larger. Both are int64 matrices with as many rows, and each
/// line of `sorted` ascends.
pub fn search(sorted: &Array, needles: &Array) -> Result<Array> {
    assert!(matches!((&**sorted.shape(), &**needles.shape()), ([lines, (1..)], [rows, _]) if lines == rows));
    assert!(sorted.dtype() == DType::Int64 && needles.dtype() == DType::Int64);
    let output = Array::unwritten(*needles.shape(), DType::Int64, sorted.device())?;
    launch(Kernel::Search, &[sorted.contiguous()?, needles.contiguous()?], output)
}
