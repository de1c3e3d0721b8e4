//! Walking strided views in row-major order.

use std::ops::Range;

use talario_core::{Layout, MAX_RANK};

/// The coordinates of the element with this row-major index.
#[inline(always)]
pub(super) fn coordinates(shape: &[usize], index: usize) -> [usize; MAX_RANK] {
    // Sizes fit 32 bits, and many processors divide those several times faster.
    let (mut coordinates, mut rest) = ([0; MAX_RANK], index as u32);
    for dim in (1..shape.len()).rev() {
        if rest > 0 {
            (rest, coordinates[dim]) = (rest / shape[dim] as u32, (rest % shape[dim] as u32) as usize);
        }
    }
    coordinates[0] = rest as usize;
    coordinates
}

/// Where the element at these coordinates is. Coordinates that are left out are 0.
#[inline(always)]
pub(super) fn position(layout: &Layout, coordinates: &[usize]) -> usize {
    let mut position = 0;
    for (stride, coordinate) in layout.strides.iter().zip(coordinates) {
        // The loop is short, and this keeps the compiler from vectorising it.
        if *coordinate > 0 {
            position += stride * coordinate;
        }
    }
    position
}

/// Calls `visit(positions, done, len)` for each stretch of `elements` along the innermost dimension of layouts
/// that have one shape. `positions` are where it starts in each, and `done` counts the elements before it.
#[inline(always)]
pub(super) fn for_each_run<const N: usize>(
    layouts: [&Layout; N],
    elements: Range<usize>,
    mut visit: impl FnMut([usize; N], usize, usize),
) {
    let shape = &*layouts[0].shape;
    let (inner, mut coordinates) = (shape.len() - 1, coordinates(shape, elements.start));
    let (width, steps) = (shape[inner], layouts.map(inner_stride));
    // The next dimension changes with every run, so it is kept in registers too.
    let (mut rows_left, pitches) = match inner.checked_sub(1) {
        Some(dim) => (shape[dim] - coordinates[dim], layouts.map(|layout| layout.strides[dim])),
        None => (usize::MAX, [0; N]),
    };
    let mut row = layouts.map(|layout| position(layout, &coordinates[..inner]));

    let (mut column, mut done) = (coordinates[inner], 0);
    while done < elements.len() {
        let len = (width - column).min(elements.len() - done);
        visit(std::array::from_fn(|view| row[view] + column * steps[view]), done, len);
        (column, done, rows_left) = (0, done + len, rows_left - 1);
        (0..N).for_each(|view| row[view] += pitches[view]);
        if rows_left == 0 {
            rows_left = shape[inner - 1];
            for dim in (0..inner - 1).rev() {
                coordinates[dim] += 1;
                if coordinates[dim] < shape[dim] {
                    break;
                }
                coordinates[dim] = 0;
            }
            row = layouts.map(|layout| position(layout, &coordinates[..inner - 1]));
        }
    }
}

/// The stride along the innermost dimension.
#[inline(always)]
pub(super) fn inner_stride(layout: &Layout) -> usize {
    layout.strides[layout.rank() - 1]
}

/// Converts `len` elements, which are `from_step` apart, into elements that are `to_step` apart.
///
/// # Safety
/// Both runs are in live memory, and do not overlap.
#[inline(always)]
pub(super) unsafe fn convert_run<T: Copy, U: Copy>(
    (from, from_step): (*const T, usize),
    (to, to_step): (*mut U, usize),
    len: usize,
    convert: impl Fn(T) -> U + Copy,
) {
    /// The compiler's own vector loops are quick from here on, and on shorter runs are mostly prologue.
    const LONG: usize = 256;
    // SAFETY: every index is below `len`.
    unsafe {
        match (from_step, to_step, len) {
            (0, 1, 16..) => in_pieces::<16, _, _>(from, true, to, len, convert),
            (0, 1, 4..) => in_pieces::<4, _, _>(from, true, to, len, convert),
            (1, 1, LONG..) if size_of::<T>() != size_of::<U>() => {
                (0..len).for_each(|at| to.add(at).write(convert(*from.add(at))))
            }
            (1, 1, 16..) => in_pieces::<16, _, _>(from, false, to, len, convert),
            (1, 1, 4..) => in_pieces::<4, _, _>(from, false, to, len, convert),
            _ => (0..len).for_each(|at| to.add(at * to_step).write(convert(*from.add(at * from_step)))),
        }
    }
}

/// Converts a consecutive run, or repeats one element, `N` at a time. The last piece overlaps the one before.
#[inline(always)]
unsafe fn in_pieces<const N: usize, T: Copy, U: Copy>(
    from: *const T,
    repeats: bool,
    to: *mut U,
    len: usize,
    convert: impl Fn(T) -> U,
) {
    // SAFETY: `len` is at least `N`, so each piece is within the runs.
    unsafe {
        let mut piece = [convert(*from); N];
        for start in (0..len.div_ceil(N)).map(|index| (index * N).min(len - N)) {
            if !repeats {
                let items = from.add(start).cast::<[T; N]>().read();
                (0..N).for_each(|at| piece[at] = convert(items[at]));
            }
            to.add(start).cast::<[U; N]>().write(piece);
        }
    }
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
    convert: impl Fn(T) -> U + Copy,
) {
    let (stride, all) = (inner_stride(layout), elements.len());
    // A row that is broadcast is read once, and what has been read is then doubled.
    let mut filled = if layout.rank() == 2 && layout.strides[0] == 0 { layout.shape[1].min(all) } else { all };
    for_each_run(
        [layout],
        elements.start..elements.start + filled,
        #[inline(always)]
        |[position], done, len| {
            // SAFETY: the run is within the view, and `done + len` is at most the number of elements.
            unsafe { convert_run((from.add(position), stride), (to.add(done), 1), len, convert) }
        },
    );
    while filled < all {
        // SAFETY: it copies no more than is filled, and no more than is left.
        unsafe { to.add(filled).copy_from_nonoverlapping(to, filled.min(all - filled)) };
        filled *= 2;
    }
}

/// Converts values at `from`, which are `step` apart, into some elements of a view.
///
/// # Safety
/// The view starts at `to`, and `from` has that many values and is separate from it.
#[inline(always)]
pub(super) unsafe fn write<T: Copy, U: Copy>(
    (from, step): (*const T, usize),
    to: *mut U,
    layout: &Layout,
    elements: Range<usize>,
    convert: impl Fn(T) -> U + Copy,
) {
    let stride = inner_stride(layout);
    for_each_run(
        [layout],
        elements,
        #[inline(always)]
        |[position], done, len| {
            // SAFETY: the run is within the view, and `done + len` is at most the number of elements.
            unsafe { convert_run((from.add(done * step), step), (to.add(position), stride), len, convert) }
        },
    );
}
