//! A convolution's image with its zeros written out, so that the GEMM can read any tap without a test.

use std::mem::MaybeUninit;
use std::ops::Range;

use talario_core::kernel::{Axis, Matrix, Window};
use talario_core::plan::View;

use crate::kernels::copy::{Offsets, Scattered};
use crate::kernels::lanes::MAX_LANES;
use crate::kernels::{Context, Scratch, Stage, Task, pieces};
use crate::simd::{CACHE_LINE_FLOATS, Isa, Vectorized};

/// The pixels of a row that are interleaved at a time.
const PIXELS: usize = 64;

/// Copies each plane onto a plane of zeros in the plan's scratch memory.
///
/// With several lanes, a point holds the same channel of that many groups. The planes are then in order of the
/// bundle of groups, the image and the channel.
pub(super) struct PaddedImage {
    image: View,
    window: Window,
    /// The points along y and x that the window visits.
    extent: [Range<isize>; 2],
    groups: usize,
    lanes: usize,
}

/// Gives a windowed matrix strides in elements: of the image itself if the window never leaves it, and
/// otherwise of a padded copy that has to be made first. With several lanes, its batch steps from bundle to bundle.
pub(super) fn lay_out(mut image: Matrix, window: Window, lanes: usize) -> (Matrix, Option<PaddedImage>) {
    let extent = [0, 1].map(|axis| {
        let reach =
            [image.rows, image.columns].map(|steps| (steps.sizes[axis + 1] as isize - 1) * steps.strides[axis + 1]);
        let origin = window.origin[axis];
        origin + reach[0].min(0) + reach[1].min(0)..origin + reach[0].max(0) + reach[1].max(0) + 1
    });
    let inside = |axis: usize| extent[axis].start >= 0 && extent[axis].end <= window.plane[axis] as isize;
    let groups = if lanes > 1 { image.batch.count() } else { 1 };
    let padded = (lanes > 1 || !inside(0) || !inside(1)).then_some(PaddedImage {
        image: image.view,
        window,
        extent,
        groups,
        lanes,
    });
    let [height, width] = padded.as_ref().map_or(window.plane, PaddedImage::size).map(|side| side as isize);
    if lanes > 1 {
        // From one image to the next there are only the planes of one group.
        for stride in [&mut image.rows.strides[0], &mut image.columns.strides[0]] {
            *stride = (*stride as usize).div_ceil(groups) as isize;
        }
        image.batch.strides[2] *= image.view.layout.shape[0] as isize;
    }
    if padded.is_none() {
        image.view.byte_offset += (window.origin[0] * width + window.origin[1]) * size_of::<f32>() as isize;
    }
    // Sizes that wrap here ask for more scratch memory than any device has, so the plan never runs.
    let scaled = |axis: Axis, scales: [isize; 3]| Axis {
        strides: [0, 1, 2].map(|dim| axis.strides[dim].wrapping_mul(scales[dim])),
        ..axis
    };
    let (plane, point) =
        (padded.as_ref().map_or(height.wrapping_mul(width), |padded| padded.pitch() as isize), lanes as isize);
    let [rows, columns] = [image.rows, image.columns].map(|axis| scaled(axis, [plane, width * point, point]));
    (Matrix { view: image.view, batch: scaled(image.batch, [plane; 3]), rows, columns }, padded)
}

impl PaddedImage {
    fn size(&self) -> [usize; 2] {
        self.extent.each_ref().map(Range::len)
    }

    fn planes(&self) -> usize {
        self.image.layout.shape[0] * self.image.layout.shape[1] / self.groups * self.groups.div_ceil(self.lanes)
    }

    /// The floats from one plane to the next: an odd number of cache lines, or a tap's channels would share L1 sets.
    fn pitch(&self) -> usize {
        let floats = self.size().into_iter().fold(self.lanes, usize::saturating_mul).min(1 << 60);
        (floats.div_ceil(CACHE_LINE_FLOATS) | 1) * CACHE_LINE_FLOATS
    }

    /// The offset of the window's origin.
    pub fn origin(&self) -> isize {
        let [y, x] = [0, 1].map(|axis| self.window.origin[axis] - self.extent[axis].start);
        (y * self.size()[1] as isize + x).wrapping_mul(self.lanes as isize)
    }

    /// The pixels along an axis that land in the padded copy, and where the first of them does.
    fn visible(&self, axis: usize) -> (Range<usize>, usize) {
        let extent = &self.extent[axis];
        let [first, end] = [extent.start, extent.end].map(|point| point.max(0) as usize);
        (first..end.min(self.window.plane[axis]), (first as isize - extent.start) as usize)
    }
}

impl Stage for PaddedImage {
    fn cycles(&self) -> usize {
        self.shared_bytes() / size_of::<f32>()
    }

    fn shared_bytes(&self) -> usize {
        self.pitch().saturating_mul(self.planes() * size_of::<f32>()).min(1 << 60)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        context.instruction_set.dispatch(PadPlanes { padded: self, planes: task.share(self.planes()), context });
    }
}

struct PadPlanes<'a> {
    padded: &'a PaddedImage,
    planes: Range<usize>,
    context: &'a Context<'a>,
}

impl Vectorized for PadPlanes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let (padded, &PaddedImage { window: Window { plane: size, .. }, groups, lanes, .. }) =
            (self.padded, self.padded);
        let (images, channels) = (padded.image.layout.shape[0], padded.image.layout.shape[1] / groups);
        let ((rows, top), (columns, left), width) = (padded.visible(0), padded.visible(1), padded.size()[1]);
        let (mut along, mut across) = ([MaybeUninit::uninit(); PIXELS], [MaybeUninit::uninit(); MAX_LANES]);
        let along = Offsets::evenly(1, &mut along);
        let across = Offsets::evenly((channels * size[0] * size[1]) as isize, &mut across);
        for plane in self.planes {
            let (group, image) = (plane / (images * channels) * lanes, plane / channels % images);
            let source = (image * groups + group) * channels + plane % channels;
            // SAFETY: the image is a contiguous stack of planes, the scratch memory holds `shared_bytes`, this plane
            // of it is this task's own, and the visible pixels lie within both.
            unsafe {
                let pixels = self.context.start::<f32>(&padded.image).add(source * size[0] * size[1]);
                let points = (self.context.bindings.scratch as *mut f32).add(plane * padded.pitch());
                points.write_bytes(0, padded.pitch());
                for (at, row) in rows.clone().enumerate().filter(|_| !columns.is_empty()) {
                    let from = pixels.add(row * size[1] + columns.start);
                    let to = points.add(((top + at) * width + left) * lanes);
                    if lanes == 1 {
                        to.copy_from_nonoverlapping(from, columns.len());
                        continue;
                    }
                    for piece in pieces(0..columns.len(), PIXELS) {
                        let (rows, columns) = (&along[..piece.len()], &across[..lanes.min(groups - group)]);
                        let part = Scattered { start: from.add(piece.start), rows, columns };
                        part.copy::<S, true>(simd, to.add(piece.start * lanes), lanes);
                    }
                }
            }
        }
    }
}
