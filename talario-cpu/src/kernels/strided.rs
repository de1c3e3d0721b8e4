//! Walking strided views in row-major order.

use std::ops::Range;

use talario_core::{Layout, MAX_RANK};

use super::pieces;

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
    let pitches = layouts.map(row_pitch);
    for_each_rectangle(
        layouts,
        elements,
        #[inline(always)]
        |mut positions, done, [rows, len]| {
            for row in 0..rows {
                visit(positions, done + row * len, len);
                (0..N).for_each(|view| positions[view] += pitches[view]);
            }
        },
    );
}

/// The same with `[rows, len]`, for stretches that follow one another along the next dimension.
#[inline(always)]
pub(super) fn for_each_rectangle<const N: usize>(
    layouts: [&Layout; N],
    elements: Range<usize>,
    mut visit: impl FnMut([usize; N], usize, [usize; 2]),
) {
    let shape = &*layouts[0].shape;
    let (inner, mut coordinates) = (shape.len() - 1, coordinates(shape, elements.start));
    let (width, mut done) = (shape[inner], 0);
    while done < elements.len() {
        let (column, left) = (std::mem::take(&mut coordinates[inner]), elements.len() - done);
        let size @ [rows, len] = match inner.checked_sub(1) {
            Some(dim) if column == 0 && left >= 2 * width => {
                let rows = shape[dim] - coordinates[dim];
                [if rows * width <= left { rows } else { left / width }, width]
            }
            _ => [1, (width - column).min(left)],
        };
        let mut positions = [0; N];
        for view in 0..N {
            positions[view] = position(layouts[view], &coordinates[..inner]) + column * inner_stride(layouts[view]);
        }
        visit(positions, done, size);
        done += rows * len;
        let mut carry = rows;
        for dim in (0..inner).rev() {
            coordinates[dim] += carry;
            if coordinates[dim] < shape[dim] {
                break;
            }
            (coordinates[dim], carry) = (0, 1);
        }
    }
}

/// The stride along the last dimension but one, or 0 if there is none.
#[inline(always)]
pub(super) fn row_pitch(layout: &Layout) -> usize {
    layout.rank().checked_sub(2).map_or(0, |dim| layout.strides[dim])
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
    // SAFETY: the same contract.
    unsafe { convert_rows((from, [0, from_step]), (to, [0, to_step]), [1, len], convert) }
}

/// The same for `[rows, len]` elements. Each side has its stride between rows, and then along them.
///
/// # Safety
/// Both are in live memory, and do not overlap.
#[inline(always)]
pub(super) unsafe fn convert_rows<T: Copy, U: Copy>(
    (from, [from_pitch, from_step]): (*const T, [usize; 2]),
    (to, [to_pitch, to_step]): (*mut U, [usize; 2]),
    [rows, len]: [usize; 2],
    convert: impl Fn(T) -> U + Copy,
) {
    /// The compiler's own vector loops are quick from here on, and on shorter runs are mostly prologue.
    const LONG: usize = 256;
    /// This many short rows stay in L1 while it goes down their columns.
    const STRIP: usize = 256;
    macro_rules! each_row {
        (|$from:ident, $to:ident| $body:expr) => {
            for row in 0..rows {
                let ($from, $to) = (from.add(row * from_pitch), to.add(row * to_pitch));
                $body;
            }
        };
    }
    // SAFETY: every index is below `rows` or `len`.
    unsafe {
        match (from_step, to_step, len) {
            (0, 1, 16..) => each_row!(|from, to| in_pieces::<16, _, _>(from, true, to, len, convert)),
            (0, 1, 4..) => each_row!(|from, to| in_pieces::<4, _, _>(from, true, to, len, convert)),
            (1, 1, LONG..) if size_of::<T>() != size_of::<U>() => each_row!(|from, to| for at in 0..len {
                to.add(at).write(convert(*from.add(at)));
            }),
            (1, 1, 16..) => each_row!(|from, to| in_pieces::<16, _, _>(from, false, to, len, convert)),
            (1, 1, 4..) => each_row!(|from, to| in_pieces::<4, _, _>(from, false, to, len, convert)),
            (.., ..8) if rows > len => {
                for strip in pieces(0..rows, STRIP) {
                    let (from, to) = (from.add(strip.start * from_pitch), to.add(strip.start * to_pitch));
                    for at in 0..len {
                        one_by_one(
                            (from.add(at * from_step), from_pitch),
                            (to.add(at * to_step), to_pitch),
                            strip.len(),
                            convert,
                        );
                    }
                }
            }
            _ => each_row!(|from, to| one_by_one((from, from_step), (to, to_step), len, convert)),
        }
    }
}

/// Vectors are of no use here, so it is compiled once for all instruction sets.
#[inline(never)]
unsafe fn one_by_one<T: Copy, U: Copy>(
    (mut from, from_step): (*const T, usize),
    (mut to, to_step): (*mut U, usize),
    len: usize,
    convert: impl Fn(T) -> U,
) {
    for _ in 0..len {
        // SAFETY: the same contract.
        unsafe { to.write(convert(*from)) };
        (from, to) = (from.wrapping_add(from_step), to.wrapping_add(to_step));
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
        let (mut piece, mut start) = ([convert(*from); N], 0);
        loop {
            if !repeats {
                let items = from.add(start).cast::<[T; N]>().read();
                for at in 0..N {
                    piece[at] = convert(items[at]);
                }
            }
            to.add(start).cast::<[U; N]>().write(piece);
            if start == len - N {
                return;
            }
            start = (start + N).min(len - N);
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
    let (strides, all) = ([row_pitch(layout), inner_stride(layout)], elements.len());
    // A row that is broadcast is read once, and what has been read is then doubled.
    let mut filled = if layout.rank() == 2 && layout.strides[0] == 0 { layout.shape[1].min(all) } else { all };
    for_each_rectangle(
        [layout],
        elements.start..elements.start + filled,
        #[inline(always)]
        |[position], done, size| {
            // SAFETY: the rows are within the view, and are among the elements.
            unsafe { convert_rows((from.add(position), strides), (to.add(done), [size[1], 1]), size, convert) }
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
    let strides = [row_pitch(layout), inner_stride(layout)];
    for_each_rectangle(
        [layout],
        elements,
        #[inline(always)]
        |[position], done, size| {
            // SAFETY: the rows are within the view, and are among the elements.
            unsafe {
                convert_rows(
                    (from.add(done * step), [size[1] * step, step]),
                    (to.add(position), strides),
                    size,
                    convert,
                )
            }
        },
    );
}
