//! Transforming the tiles of images.
//!
//! A patch of some planes is transposed into scratch memory, where a pixel is a cache line of 16 channels. Tiles are
//! transformed between there and the matrices.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{Axis, Winograd};

use super::rules::{Rule, transform};
use super::{LINE, SIDE, Share, Transform, column, prefetch_positions};
use crate::kernels::copy::{Offsets, Scattered};
use crate::kernels::{Scratch, pieces};
use crate::simd::{Isa, Vectorized};

const STEP: usize = Winograd::STEP;

/// The channels of a patch. Each row of a matrix is then touched four cache lines at a time.
const CHANNELS: usize = 4 * LINE;

/// The most pixels of a patch, which then takes 200 KiB of L2, and the most tiles across it.
const MAX_PIXELS: usize = 800;
const MAX_TILES_ACROSS: usize = 16;

/// One more pixel stands for all that are outside the plane.
const OUTSIDE: usize = MAX_PIXELS * LINE;
const PATCH_FLOATS: usize = OUTSIDE + LINE;

const _: () = assert!(PATCH_FLOATS * CHANNELS / LINE <= Scratch::FLOATS);

pub(super) struct Images<'a, R>(pub Share<'a>, pub PhantomData<R>);

impl<R: Rule> Vectorized for Images<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let ([down, across], rows) = (self.0.stage.kernel.tiles, &self.0.rows);
        let widest = across.div_ceil(across.div_ceil(MAX_TILES_ACROSS));
        let tallest = (MAX_PIXELS / (widest * STEP + SIDE - STEP) - (SIDE - STEP)) / STEP;
        for stack in rows.start / down..rows.end.div_ceil(down) {
            for ys in pieces(rows.start.saturating_sub(stack * down)..(rows.end - stack * down).min(down), tallest) {
                for xs in pieces(0..across, widest) {
                    for channels in pieces(self.0.channels.clone(), CHANNELS) {
                        // SAFETY: the tiles and the channels are this task's own, and fit a patch.
                        unsafe { self.patch(simd, stack, [ys.clone(), xs.clone()], channels) };
                    }
                }
            }
        }
    }
}

impl<R: Rule> Images<'_, R> {
    /// # Safety
    /// The tiles and the channels are within the planes and fit a patch, and no other task has them.
    #[inline(always)]
    unsafe fn patch<S: Isa>(&self, simd: S, stack: usize, tiles: [Range<usize>; 2], channels: Range<usize>) {
        let Share { stage: Transform { kernel, planes, matrices, fallback }, context, scratch, .. } = self.0;
        let (is_inverse, side) = const { (R::TRANSFORM.is_inverse(), R::TRANSFORM.side()) };
        let (shape, strides) = (&*planes.layout.shape, &*planes.layout.strides);
        let (pitch, row_stride) = (matrices.layout.strides[0], matrices.layout.strides[1]);

        let corner = |axis: usize, tile: usize| (tile * STEP) as isize - kernel.padding[axis];
        let [ys, xs] = [0, 1].map(|axis| {
            let inside = |pixel: isize| pixel.clamp(0, shape[2 + axis] as isize);
            inside(corner(axis, tiles[axis].start))..inside(corner(axis, tiles[axis].end - 1) + side as isize)
        });
        let (mut pixel_table, mut channel_table) = ([MaybeUninit::uninit(); MAX_PIXELS], [MaybeUninit::uninit(); LINE]);
        let pixels = Axis::new([(ys.len().max(1), shape[3] as isize), (xs.len().max(1), 1)]);
        let pixels = Offsets::new(&pixels, 0).fill(&mut pixel_table[..ys.len() * xs.len()]);
        let channel_offsets = Offsets::evenly(strides[1] as isize, &mut channel_table);
        let plane =
            |channel: usize| context.start::<f32>(planes).wrapping_add(stack * strides[0] + channel * strides[1]);
        // For each line of channels: its planes, and its patch.
        let lines = || {
            pieces(channels.clone(), LINE).zip(0..).map(|(own, line)| {
                let start = plane(own.start).wrapping_offset(ys.start * shape[3] as isize + xs.start);
                let planes = Scattered { start, rows: pixels, columns: &channel_offsets[..own.len()] };
                (planes, scratch.wrapping_add(line * PATCH_FLOATS))
            })
        };
        let (width, mut columns) = (channels.len().next_multiple_of(LINE), [0; CHANNELS]);
        (0..width).step_by(S::F32_LANES).for_each(|at| columns[at] = column(matrices, channels.start + at));

        // SAFETY: the pixels are within their planes, and a patch holds them all. The matrices have a row for each
        // tile, and whole lines of columns.
        unsafe {
            for (planes, patch) in lines().filter(|_| !is_inverse) {
                if planes.columns.len() < LINE {
                    patch.write_bytes(0, pixels.len() * LINE);
                }
                patch.add(OUTSIDE).write_bytes(0, LINE);
                planes.copy::<S, true>(simd, patch, LINE);
            }
            let mut total = simd.splat_f32s(0.0);
            for y in tiles[0].clone() {
                let down = offsets(corner(0, y), &ys, xs.len() * LINE);
                for x in tiles[1].clone() {
                    let across = offsets(corner(1, x), &xs, LINE);
                    let places = down.map(|down| across.map(|across| OUTSIDE.min(down + across)));
                    let row = (stack * kernel.tiles[0] + y) * kernel.tiles[1] + x;
                    let row = self.0.matrices.add(row * row_stride);
                    for at in (0..width).step_by(S::F32_LANES) {
                        let (patch, first) = (scratch.add(at / LINE * PATCH_FLOATS + at % LINE), row.add(columns[at]));
                        if at % LINE == 0 {
                            prefetch_positions(first.wrapping_add(row_stride), pitch);
                        }
                        let sum = transform::<S, R>(simd, |y, x| patch.wrapping_add(places[y][x]), first, pitch);
                        total = simd.add_f32s(total, sum);
                    }
                }
            }
            for (planes, patch) in lines().filter(|_| is_inverse) {
                planes.copy::<S, false>(simd, patch, LINE);
            }

            let Some(fallback) = fallback.as_ref().filter(|_| !simd.reduce_sum_f32s(total).is_finite()) else { return };
            for channel in channels.clone() {
                for y in ys.clone().take_while(|_| !context.deadline.has_passed()) {
                    for x in xs.clone() {
                        let pixel = &mut *plane(channel).offset(y * shape[3] as isize + x);
                        if !pixel.is_finite() {
                            *pixel = fallback.correlated(context, [stack, channel], [y, x]);
                        }
                    }
                }
            }
        }
    }
}

/// The offsets along one axis of a tile's pixels, in a patch that covers `covered`.
#[inline(always)]
fn offsets(corner: isize, covered: &Range<isize>, stride: usize) -> [usize; SIDE] {
    std::array::from_fn(|at| match corner + at as isize {
        pixel if covered.contains(&pixel) => (pixel - covered.start) as usize * stride,
        _ => OUTSIDE,
    })
}
