//! Walking strided views in row-major order.

use std::ops::Range;

use talario_core::{Layout, MAX_RANK};

/// Calls `visit(positions, done, len)` for each stretch of `elements` along the innermost dimension of layouts
/// that have one shape. `positions` are where it starts in each, and `done` counts the elements before it.
#[inline(always)]
pub(super) fn for_each_run<const N: usize>(
    layouts: [&Layout; N],
    elements: Range<usize>,
    mut visit: impl FnMut([usize; N], usize, usize),
) {
    let (shape, strides) = (&*layouts[0].shape, layouts.map(|layout| &*layout.strides));
    let inner = shape.len() - 1;
    let mut coordinates = [0; MAX_RANK];
    let mut rest = elements.start;
    for dim in (1..=inner).rev() {
        if rest > 0 {
            (rest, coordinates[dim]) = (rest / shape[dim], rest % shape[dim]);
        }
    }
    coordinates[0] = rest;
    let mut row = strides.map(|strides| (0..inner).map(|dim| coordinates[dim] * strides[dim]).sum::<usize>());

    let (mut column, mut done) = (coordinates[inner], 0);
    while done < elements.len() {
        let len = (shape[inner] - column).min(elements.len() - done);
        visit(std::array::from_fn(|view| row[view] + column * strides[view][inner]), done, len);
        (column, done) = (0, done + len);
        for dim in (0..inner).rev() {
            coordinates[dim] += 1;
            (0..N).for_each(|view| row[view] += strides[view][dim]);
            if coordinates[dim] < shape[dim] {
                break;
            }
            coordinates[dim] = 0;
            (0..N).for_each(|view| row[view] -= strides[view][dim] * shape[dim]);
        }
    }
}

/// The stride along the innermost dimension.
#[inline(always)]
pub(super) fn inner_stride(layout: &Layout) -> usize {
    layout.strides[layout.rank() - 1]
}

/// Converts some elements of a view into consecutive values at `to`.
///
/// # Safety
/// The view starts at `from`, and `to` has room and is separate from it.
#[inline(always)]
pub(super) unsafe fn read<T: Copy, U: Copy>(
    from: *const T,
    layout: &Layout,
    elements: Range<usize>,
    to: *mut U,
    convert: impl Fn(T) -> U,
) {
    let stride = inner_stride(layout);
    for_each_run(
        [layout],
        elements,
        #[inline(always)]
        |[position], done, len| {
            // SAFETY: the run is within the view, and `done + len` is at most the number of elements.
            unsafe {
                let (from, to) = (from.add(position), std::slice::from_raw_parts_mut(to.add(done), len));
                match stride {
                    0 => to.fill(convert(*from)),
                    1 => to.iter_mut().enumerate().for_each(|(at, to)| *to = convert(*from.add(at))),
                    _ => to.iter_mut().enumerate().for_each(|(at, to)| *to = convert(*from.add(at * stride))),
                }
            }
        },
    );
}

/// Converts consecutive values at `from` into some elements of a view.
///
/// # Safety
/// The view starts at `to`, and `from` has that many values and is separate from it.
#[inline(always)]
pub(super) unsafe fn write<T: Copy, U>(
    from: *const T,
    to: *mut U,
    layout: &Layout,
    elements: Range<usize>,
    convert: impl Fn(T) -> U,
) {
    let stride = inner_stride(layout);
    for_each_run(
        [layout],
        elements,
        #[inline(always)]
        |[position], done, len| {
            // SAFETY: the run is within the view, and `done + len` is at most the number of elements.
            unsafe {
                let (from, to) = (std::slice::from_raw_parts(from.add(done), len), to.add(position));
                match stride {
                    1 => from.iter().enumerate().for_each(|(at, &from)| to.add(at).write(convert(from))),
                    _ => from.iter().enumerate().for_each(|(at, &from)| to.add(at * stride).write(convert(from))),
                }
            }
        },
    );
}
