//! Prepacked weights: copies in the layout that a backend's GEMM reads, which are kept until the weight changes.

use super::winograd::{Order, TileTransform};
use super::{fill, write};
use crate::arena::Shared;
use crate::{Array, DType, ErrorKind, Layout, Result, Shape};

/// A smaller matrix is packed in less time than a lookup saves.
const MIN_ELEMENTS: usize = 4096;

/// What a prepared copy of a weight is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The GEMM's panels of this width.
    Panels(usize),
    Winograd(TileTransform, Order),
}

/// The last use of a storage as a product's second factor. It is boxed, since every storage has room for one.
pub(crate) struct LastUse(Shared<Use>);

struct Use {
    layout: Layout,
    purpose: Purpose,
    copy: Option<Array>,
}

/// The matrix as `[panels, k, width]`, if the backend packs and that is [`prepared`].
pub(super) fn packed(matrix: &Array) -> Result<Option<Array>> {
    let is_large = matrix.shape().numel() >= MIN_ELEMENTS;
    let Some(width) = matrix.device().preferences().panel_width.filter(|_| is_large) else { return Ok(None) };
    let panels = Shape::new(&[matrix.shape()[1].div_ceil(width), matrix.shape()[0], width])?;
    prepared(matrix, Purpose::Panels(width), panels, || pack(matrix, panels))
}

/// What `make` gives for a weight, if that is used in the same way for the second time since it was written. A training
/// step uses a weight once in each direction, so only inference and recurrent layers pay the memory.
/// A 16-bit weight is not trained, and is prepared at once.
pub(super) fn prepared(
    weight: &Array,
    purpose: Purpose,
    shape: Shape,
    make: impl FnOnce() -> Result<Array>,
) -> Result<Option<Array>> {
    let (layout, original) = (weight.layout(), weight.storage().original());
    let storage = original.as_ref().map_or(weight, |original| &original.array).storage();
    if !storage.has_buffer() {
        return Ok(None);
    }
    let make = || {
        weight.device().spoil_capture();
        make()
    };
    let last = storage.last_use.take().filter(|LastUse(last)| last.purpose == purpose && last.layout == *layout);
    let copy = match last.map(|LastUse(last)| last.copy.clone()) {
        Some(Some(copy)) if !copy.storage().is_poisoned.get() => Some(copy),
        None if weight.dtype() == DType::Float32 => None,
        // Another process may have prepared an original already.
        _ => match &original {
            Some(original) => original.derived(&name(layout, purpose), shape, make),
            None => make(),
        }
        .map(Some)
        .or_else(|error| if error.kind() == ErrorKind::Memory { Ok(None) } else { Err(error) })?,
    };
    storage.last_use.set(Some(LastUse(Shared::new(Use { layout: *layout, purpose, copy: copy.clone() }))));
    Ok(copy)
}

/// The name of a prepared copy in a cache that processes share.
fn name(Layout { shape, strides, offset }: &Layout, purpose: Purpose) -> String {
    let purpose = match purpose {
        Purpose::Panels(width) => width.to_string(),
        Purpose::Winograd(transform, Order::Packed(width)) => format!("{transform:?}{width}"),
        Purpose::Winograd(transform, order) => format!("{transform:?}{order:?}"),
    };
    format!("{offset}-{}x{}-{}x{}-{purpose}", shape[0], shape[1], strides[0], strides[1])
}

fn pack(matrix: &Array, shape: Shape) -> Result<Array> {
    let (n, width) = (matrix.shape()[1], shape[2]);
    let panels = fill(shape, 0.into(), matrix.dtype(), matrix.device())?;
    // The last panel may be narrower.
    for (first, count, columns) in [(0, n / width, width), (n / width, usize::from(n % width > 0), n % width)] {
        let mut source = matrix.layout().slice(1, first * width, columns, 1).unsqueeze(0)?;
        (source.shape[0], source.strides[0]) = (count, width * matrix.layout().strides[1]);
        let target = panels.layout().slice(0, first, count, 1).slice(2, 0, columns, 1);
        write(&panels.view(target), &matrix.view(source))?;
    }
    Ok(panels)
}
