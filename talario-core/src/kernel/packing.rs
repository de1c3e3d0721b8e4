//! Weights that are kept in the order that a backend's GEMM reads them, for as long as they do not change.

use super::{fill, write};
use crate::{Array, DType, ErrorKind, Layout, Result, Shape};

/// A smaller matrix is packed in less time than a lookup saves.
const MIN_ELEMENTS: usize = 4096;

/// The last use of a storage as a product's second factor.
pub(crate) struct LastUse {
    layout: Layout,
    panels: Option<Array>,
}

/// The matrix as `[panels, k, width]`, if it is used for the second time since it was written. A training step uses
/// a weight once in each direction, so only inference and recurrent layers pay the memory.
/// A 16-bit weight is not trained, and is packed at once, in its own type.
pub(super) fn packed(matrix: &Array) -> Result<Option<Array>> {
    let (storage, layout) = (matrix.storage(), *matrix.layout());
    let worthwhile = layout.shape.numel() >= MIN_ELEMENTS && storage.has_buffer();
    let Some(width) = matrix.device().preferences().panel_width.filter(|_| worthwhile) else { return Ok(None) };
    let last = storage.last_use.take().filter(|last| last.layout == layout);
    let panels = match last.map(|last| last.panels) {
        Some(Some(panels)) => Some(panels),
        None if matrix.dtype() == DType::Float32 => None,
        _ => pack(matrix, width)
            .map(Some)
            .or_else(|error| if error.kind() == ErrorKind::Memory { Ok(None) } else { Err(error) })?,
    };
    storage.last_use.set(Some(LastUse { layout, panels: panels.clone() }));
    Ok(panels)
}

fn pack(matrix: &Array, width: usize) -> Result<Array> {
    let [k, n] = [0, 1].map(|dim| matrix.shape()[dim]);
    let panels = fill(Shape::new(&[n.div_ceil(width), k, width])?, 0.into(), matrix.dtype(), matrix.device())?;
    // The last panel may be narrower.
    for (first, count, columns) in [(0, n / width, width), (n / width, usize::from(n % width > 0), n % width)] {
        let mut source = matrix.layout().slice(1, first * width, columns, 1).unsqueeze(0)?;
        (source.shape[0], source.strides[0]) = (count, width * matrix.layout().strides[1]);
        let target = panels.layout().slice(0, first, count, 1).slice(2, 0, columns, 1);
        write(&panels.view(target), &matrix.view(source))?;
    }
    Ok(panels)
}
