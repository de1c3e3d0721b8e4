//! An array that is put together from neighbouring slices, without being filled with zeros first.

use std::ops::Range;

use super::{Input, write};
use crate::layout::coalesce;
use crate::{Array, Layout, Result, Shape};

/// A contiguous array of which only one range of one dimension is written so far.
pub struct Assembly {
    whole: Array,
    dim: usize,
    written: Range<usize>,
}

impl Assembly {
    /// Starts an array of this shape with `values` in its view `part`, if that is a slice of one dimension.
    pub fn start(shape: Shape, part: Layout, values: &Array) -> Result<Option<Self>> {
        let layout = Layout::contiguous(shape)?;
        let Some((dim, written)) = (0..shape.len()).find_map(|dim| Some((dim, slice_of(layout, dim, part)?))) else {
            return Ok(None);
        };
        let whole = Array::unwritten(shape, values.dtype(), values.device())?;
        write(&whole.view(part), values)?;
        Ok(Some(Self { whole, dim, written }))
    }

    /// Writes `values` to the view `part` if that borders on what is written, and says whether it did.
    pub fn extend(&mut self, part: Layout, values: &Array) -> Result<bool> {
        let borders = |next: &Range<usize>| next.end == self.written.start || next.start == self.written.end;
        let Some(next) = slice_of(*self.whole.layout(), self.dim, part).filter(borders) else { return Ok(false) };
        write(&self.whole.view(part), values)?;
        self.written = self.written.start.min(next.start)..self.written.end.max(next.end);
        Ok(true)
    }

    /// The array, with zeros wherever nothing was written.
    pub fn finish(self) -> Result<Array> {
        for rest in [0..self.written.start, self.written.end..self.whole.shape()[self.dim]] {
            let part = self.whole.layout().slice(self.dim, rest.start, rest.len(), 1);
            write(&self.whole.view(part), Input::Scalar(0.into()))?;
        }
        Ok(self.whole)
    }
}

/// The range along `dim` that `part` covers, if it is such a slice of this array.
fn slice_of(whole: Layout, dim: usize, part: Layout) -> Option<Range<usize>> {
    let across = whole.shape.numel().checked_div(whole.shape[dim])?;
    let (start, len) = (part.offset / whole.strides[dim], part.shape.numel().checked_div(across)?);
    let [mut slice, mut part] = [[whole.slice(dim, start, len, 1)], [part]];
    coalesce(&mut slice);
    coalesce(&mut part);
    (len > 0 && start + len <= whole.shape[dim] && slice == part).then_some(start..start + len)
}
