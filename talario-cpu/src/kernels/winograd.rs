//! The tile transforms of Winograd's convolution, with a channel in each lane.
//!
//! A patch of some planes is transposed into scratch memory, where a pixel is a cache line of 16 channels. Tiles are
//! transformed between there and the matrices.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{Axis, Correlation, TileTransform, Winograd};
use talario_core::plan::{Step, View};

use super::copy::{Offsets, Scattered};
use super::{Context, Scratch, Stage, Task, part, pieces};
use crate::simd::{Isa, Vectorized, load, prefetch, store};

const SIDE: usize = Winograd::SIDE;
const STEP: usize = Winograd::STEP;
const LINE: usize = Winograd::CHANNEL_GRANULE;

/// The channels of a patch. Each row of a matrix is then touched four cache lines at a time.
const CHANNELS: usize = 4 * LINE;

/// The most pixels of a patch, which then takes 200 KiB of L2, and the most tiles across it.
const MAX_PIXELS: usize = 800;
const MAX_TILES_ACROSS: usize = 16;

/// One more pixel stands for all that are outside the plane.
const OUTSIDE: usize = MAX_PIXELS;
const PATCH_FLOATS: usize = (MAX_PIXELS + 1) * LINE;

const _: () = assert!(PATCH_FLOATS * CHANNELS / LINE <= Scratch::FLOATS);

pub(super) struct Transform {
    kernel: Winograd,
    planes: View,
    matrices: View,
    fallback: Option<Fallback>,
    /// The patches down and across a plane.
    patches: [usize; 2],
}

impl Transform {
    pub fn new(kernel: Winograd, step: &Step) -> Self {
        let (from, to) = (step.inputs[0], step.outputs[0]);
        let (planes, matrices) = if kernel.transform.is_inverse() { (to, from) } else { (from, to) };
        let across = kernel.tiles[1].div_ceil(MAX_TILES_ACROSS);
        let width = kernel.tiles[1].div_ceil(across) * STEP + SIDE - STEP;
        let down = kernel.tiles[0].div_ceil((MAX_PIXELS / width - (SIDE - STEP)) / STEP);
        let fallback = kernel.fallback.map(|rule| Fallback { rule, images: step.inputs[1], filters: step.inputs[2] });
        Self { kernel, planes, matrices, fallback, patches: [down, across] }
    }

    /// The patches of all planes: by block of channels, by stack, down and across.
    fn count(&self) -> usize {
        let shape = self.planes.layout.shape;
        shape[1].div_ceil(CHANNELS) * shape[0] * self.patches[0] * self.patches[1]
    }
}

impl Stage for Transform {
    fn cycles(&self) -> usize {
        self.matrices.layout.shape.numel()
    }

    fn tasks(&self, threads: usize) -> usize {
        if threads == 1 { 1 } else { self.count().min(4 * threads) }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let patches = Patches { stage: self, context, numbers: task.share(self.count()), scratch: scratch.start() };
        let set = context.instruction_set;
        match self.kernel.transform {
            TileTransform::Input => set.dispatch(Job::<Input>(patches, PhantomData)),
            TileTransform::Filter | TileTransform::FlippedFilter => set.dispatch(Job::<Filter>(patches, PhantomData)),
            TileTransform::OutputGradient => set.dispatch(Job::<OutputGradient>(patches, PhantomData)),
            TileTransform::Output => set.dispatch(Job::<Output>(patches, PhantomData)),
            TileTransform::FilterGradient => set.dispatch(Job::<FilterGradient>(patches, PhantomData)),
        }
    }
}

/// What an output that is not finite is computed again from.
struct Fallback {
    rule: Correlation,
    images: View,
    filters: View,
}

impl Fallback {
    /// # Safety
    /// The context's bindings are valid for the step, and the stack and the channel are within the result.
    #[inline(always)]
    unsafe fn correlated(&self, context: &Context<'_>, [stack, channel]: [usize; 2], pixel: [isize; 2]) -> f32 {
        let (shape, strides, mut sum) = (self.images.layout.shape, self.filters.layout.strides, 0.0f32);
        let [top, left] = [0, 1].map(|axis| pixel[axis] - self.rule.padding[axis]);
        for from in 0..shape[1] {
            let plane =
                context.start::<f32>(&self.images).wrapping_add((stack * shape[1] + from) * shape[2] * shape[3]);
            let taps = context.start::<f32>(&self.filters).wrapping_add(from * strides[0] + channel * strides[1]);
            for tap in 0..9 {
                let (y, x) = ((top + tap / 3) as usize, (left + tap % 3) as usize);
                // SAFETY: the images are contiguous, the pixel is within its plane, and a filter has nine taps.
                sum = unsafe {
                    let pixel = if y < shape[2] && x < shape[3] { *plane.add(y * shape[3] + x) } else { 0.0 };
                    pixel.mul_add(*taps.offset(if self.rule.is_flipped { 8 - tap } else { tap }), sum)
                };
            }
            if sum.is_nan() {
                break;
            }
        }
        sum
    }
}

/// One task's patches.
struct Patches<'a> {
    stage: &'a Transform,
    context: &'a Context<'a>,
    numbers: Range<usize>,
    scratch: *mut f32,
}

struct Job<'a, R>(Patches<'a>, PhantomData<R>);

impl<R: Rule> Vectorized for Job<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let Patches { stage: Transform { kernel, planes, matrices, fallback, patches }, context, numbers, scratch } =
            self.0;
        let (shape, strides, side) = (&*planes.layout.shape, &*planes.layout.strides, R::TRANSFORM.side());
        let (to_next, width) = (&*matrices.layout.strides, matrices.layout.shape[3]);
        let (mut pixel_table, mut channel_table) = ([MaybeUninit::uninit(); MAX_PIXELS], [MaybeUninit::uninit(); LINE]);
        let channel_offsets = Offsets::evenly(strides[1] as isize, &mut channel_table);

        for number in numbers {
            let (plane, patch) = (number / (patches[0] * patches[1]), number % (patches[0] * patches[1]));
            let (stack, first_channel) = (plane % shape[0], plane / shape[0] * CHANNELS);
            let places = [patch / patches[1], patch % patches[1]];
            let tiles = [0, 1].map(|axis| part(kernel.tiles[axis], 1, places[axis], patches[axis]));
            let corner = |axis: usize, tile: usize| (tile * STEP) as isize - kernel.padding[axis];
            let [ys, xs] = [0, 1].map(|axis| {
                let inside = |pixel: isize| pixel.clamp(0, shape[2 + axis] as isize);
                inside(corner(axis, tiles[axis].start))..inside(corner(axis, tiles[axis].end - 1) + side as isize)
            });
            let pixels = Axis::new([(ys.len().max(1), shape[3] as isize), (xs.len().max(1), 1)]);
            let pixels = Offsets::new(&pixels, 0).fill(&mut pixel_table[..ys.len() * xs.len()]);
            let first_pixel = stack * strides[0] + ys.start as usize * shape[3] + xs.start as usize;
            // For each line of channels: its planes, its patch, and where its columns start.
            let lines = || {
                pieces(first_channel..(first_channel + CHANNELS).min(shape[1]), LINE).map(|channels| {
                    let start = context.start::<f32>(planes).wrapping_add(first_pixel + channels.start * strides[1]);
                    let patch = scratch.wrapping_add(channels.start % CHANNELS / LINE * PATCH_FLOATS);
                    (Scattered { start, rows: pixels, columns: &channel_offsets[..channels.len()] }, patch)
                })
            };
            let channels = (shape[1] - first_channel).min(CHANNELS).next_multiple_of(LINE);
            let mut columns = [0; CHANNELS];
            for at in (0..channels).step_by(S::F32_LANES) {
                columns[at] = (first_channel + at) / width * to_next[2] + (first_channel + at) % width;
            }

            // SAFETY: the pixels are within their planes, and a patch holds them all. The matrices have a row for each
            // tile, and whole lines of columns. This patch's tiles, and so what they write, are this task's own.
            unsafe {
                if !R::TRANSFORM.is_inverse() {
                    for (planes, patch) in lines() {
                        if planes.columns.len() < LINE {
                            patch.write_bytes(0, pixels.len() * LINE);
                        }
                        patch.add(OUTSIDE * LINE).write_bytes(0, LINE);
                        planes.copy::<S, true>(simd, patch, LINE);
                    }
                }
                let mut total = simd.splat_f32s(0.0);
                for y in tiles[0].clone() {
                    for x in tiles[1].clone() {
                        let is_flipped = kernel.transform == TileTransform::FlippedFilter;
                        let pixels = tile_pixels([corner(0, y), corner(1, x)], side, [&ys, &xs], is_flipped);
                        let row = (stack * kernel.tiles[0] + y) * kernel.tiles[1] + x;
                        let row = context.start::<f32>(matrices).add(row * to_next[1]);
                        for at in (0..channels).step_by(S::F32_LANES) {
                            let (patch, first) =
                                (scratch.add(at / LINE * PATCH_FLOATS + at % LINE), row.add(columns[at]));
                            // 36 streams are more than the processor follows by itself.
                            if at % LINE == 0 {
                                let next = first.wrapping_add(to_next[1]);
                                (0..Winograd::POSITIONS).for_each(|at| prefetch(next.wrapping_add(at * to_next[0])));
                            }
                            total = simd.add_f32s(total, transform::<S, R>(simd, patch, &pixels, first, to_next[0]));
                        }
                    }
                }
                if R::TRANSFORM.is_inverse() {
                    for (planes, patch) in lines() {
                        planes.copy::<S, false>(simd, patch, LINE);
                    }
                }
                if let Some(fallback) = fallback.as_ref().filter(|_| !simd.reduce_sum_f32s(total).is_finite()) {
                    for channel in first_channel..(first_channel + CHANNELS).min(shape[1]) {
                        let plane = context.start::<f32>(planes).add(stack * strides[0] + channel * strides[1]);
                        for y in ys.clone().take_while(|_| !context.deadline.has_passed()) {
                            for x in xs.clone() {
                                let pixel = &mut *plane.offset(y * shape[3] as isize + x);
                                if !pixel.is_finite() {
                                    *pixel = fallback.correlated(context, [stack, channel], [y, x]);
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Where each pixel of a tile is in a patch that covers these rows and columns.
#[inline(always)]
fn tile_pixels(
    corner: [isize; 2],
    side: usize,
    [ys, xs]: [&Range<isize>; 2],
    is_flipped: bool,
) -> [[usize; SIDE]; SIDE] {
    let mut pixels = [[OUTSIDE * LINE; SIDE]; SIDE];
    let coordinate = |axis: usize, at: usize| corner[axis] + (if is_flipped { side - 1 - at } else { at }) as isize;
    for (down, row) in pixels[..side].iter_mut().enumerate() {
        for (across, pixel) in row[..side].iter_mut().enumerate() {
            let (y, x) = (coordinate(0, down), coordinate(1, across));
            if ys.contains(&y) && xs.contains(&x) {
                *pixel = ((y - ys.start) * (xs.end - xs.start) + x - xs.start) as usize * LINE;
            }
        }
    }
    pixels
}

/// Transforms one tile of a vector of channels. Returns the sum of the results, which is finite only if they all are.
///
/// # Safety
/// There is a vector at `patch` plus each pixel, and at `first` plus each of 36 multiples of `pitch`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll")]
unsafe fn transform<S: Isa, R: Rule>(
    simd: S,
    patch: *mut f32,
    pixels: &[[usize; SIDE]; SIDE],
    first: *mut f32,
    pitch: usize,
) -> S::f32s {
    let (is_inverse, side) = (R::TRANSFORM.is_inverse(), R::TRANSFORM.side());
    let (from, to) = if is_inverse { (SIDE, side) } else { (side, SIDE) };
    let place = |in_matrices: bool, y: usize, x: usize| match in_matrices {
        true => first.wrapping_add((y * SIDE + x) * pitch),
        false => patch.wrapping_add(pixels[y][x]),
    };
    let zero = simd.splat_f32s(0.0);
    let mut rows = [[zero; SIDE]; SIDE];
    for x in 0..from {
        let mut column = [zero; SIDE];
        for y in 0..from {
            // SAFETY: the same contract.
            column[y] = unsafe { load::<S>(place(is_inverse, y, x)) };
        }
        let column = R::apply(Arithmetic(simd), column);
        for y in 0..to {
            rows[y][x] = column[y];
        }
    }
    let mut total = zero;
    for y in 0..to {
        let row = R::apply(Arithmetic(simd), rows[y]);
        for x in 0..to {
            // SAFETY: the same contract.
            unsafe { store::<S>(place(!is_inverse, y, x), row[x]) };
            if R::TRANSFORM == TileTransform::Output {
                total = simd.add_f32s(total, row[x]);
            }
        }
    }
    total
}

const A: f32 = Winograd::POINTS[0];
const B: f32 = Winograd::POINTS[1];
const SCALES: [f32; 3] = Winograd::SCALES;

#[derive(Clone, Copy)]
struct Arithmetic<S>(S);

impl<S: Isa> Arithmetic<S> {
    /// `factor * x + addend`, rounded once.
    #[inline(always)]
    fn fma(self, factor: f32, x: S::f32s, addend: S::f32s) -> S::f32s {
        self.0.mul_add_f32s(self.0.splat_f32s(factor), x, addend)
    }

    #[inline(always)]
    fn times(self, factor: f32, x: S::f32s) -> S::f32s {
        self.0.mul_f32s(self.0.splat_f32s(factor), x)
    }

    /// A polynomial's values at a point and at its negative, from its even and its odd part.
    #[inline(always)]
    fn at(self, point: f32, even: S::f32s, odd: S::f32s) -> [S::f32s; 2] {
        [self.fma(point, odd, even), self.fma(-point, odd, even)]
    }

    #[inline(always)]
    fn sum_and_difference(self, x: S::f32s, y: S::f32s) -> [S::f32s; 2] {
        [self.0.add_f32s(x, y), self.0.sub_f32s(x, y)]
    }
}

/// The arithmetic that [`TileTransform`] lays down. Elements past a tile's side mean nothing.
trait Rule {
    const TRANSFORM: TileTransform;

    fn apply<S: Isa>(on: Arithmetic<S>, values: [S::f32s; SIDE]) -> [S::f32s; SIDE];
}

struct Input;
struct Filter;
struct OutputGradient;
struct Output;
struct FilterGradient;

impl Rule for Input {
    const TRANSFORM: TileTransform = TileTransform::Input;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, d: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let first = on.fma(A * A * B * B, d[0], on.fma(-(A * A + B * B), d[2], d[4]));
        let last = on.fma(A * A * B * B, d[1], on.fma(-(A * A + B * B), d[3], d[5]));
        let a = on.at(A, on.fma(-B * B, d[2], d[4]), on.fma(-B * B, d[1], d[3]));
        let b = on.at(B, on.fma(-A * A, d[2], d[4]), on.fma(-A * A, d[1], d[3]));
        [first, a[0], a[1], b[0], b[1], last]
    }
}

impl Rule for Filter {
    const TRANSFORM: TileTransform = TileTransform::Filter;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, g: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let (a, b) = (on.at(A, on.fma(A * A, g[2], g[0]), g[1]), on.at(B, on.fma(B * B, g[2], g[0]), g[1]));
        let [n0, na, nb] = SCALES;
        [on.times(n0, g[0]), on.times(na, a[0]), on.times(na, a[1]), on.times(nb, b[0]), on.times(nb, b[1]), g[2]]
    }
}

impl Rule for OutputGradient {
    const TRANSFORM: TileTransform = TileTransform::OutputGradient;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, y: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let a = on.at(A, on.fma(A * A, y[2], y[0]), on.fma(A * A, y[3], y[1]));
        let b = on.at(B, on.fma(B * B, y[2], y[0]), on.fma(B * B, y[3], y[1]));
        [y[0], a[0], a[1], b[0], b[1], y[3]]
    }
}

impl Rule for Output {
    const TRANSFORM: TileTransform = TileTransform::Output;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, mut m: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let ([sa, da], [sb, db]) = (on.sum_and_difference(m[1], m[2]), on.sum_and_difference(m[3], m[4]));
        m[0] = on.0.add_f32s(on.0.add_f32s(m[0], sa), sb);
        m[1] = on.fma(A, da, on.times(B, db));
        m[2] = on.fma(A * A, sa, on.times(B * B, sb));
        m[3] = on.fma(A * A * A, da, on.fma(B * B * B, db, m[5]));
        m
    }
}

impl Rule for FilterGradient {
    const TRANSFORM: TileTransform = TileTransform::FilterGradient;

    #[inline(always)]
    fn apply<S: Isa>(on: Arithmetic<S>, mut m: [S::f32s; SIDE]) -> [S::f32s; SIDE] {
        let (a, b, [n0, na, nb]) = (on.sum_and_difference(m[1], m[2]), on.sum_and_difference(m[3], m[4]), SCALES);
        let ([sa, da], [sb, db]) = ([on.times(na, a[0]), on.times(na, a[1])], [on.times(nb, b[0]), on.times(nb, b[1])]);
        m[0] = on.fma(n0, m[0], on.0.add_f32s(sa, sb));
        m[1] = on.fma(A, da, on.times(B, db));
        m[2] = on.fma(A * A, sa, on.fma(B * B, sb, m[5]));
        m
    }
}
