//! A convolution's image with its zeros written out, so that the GEMM can read any tap without a test.

use std::ops::Range;

use talario_core::kernel::{Axis, Matrix, Window};
use talario_core::plan::View;

use crate::kernels::{Context, Scratch, Stage, Task};

/// Copies each plane onto a plane of zeros in the plan's scratch memory.
pub(super) struct Canvas {
    image: View,
    window: Window,
    /// The points along y and x that the window visits.
    extent: [Range<isize>; 2],
}

/// Gives a windowed matrix strides in elements: of the image itself if the window never leaves it, and
/// otherwise of a canvas that has to be drawn first.
pub(super) fn lay_out(mut image: Matrix, window: Window) -> (Matrix, Option<Canvas>) {
    let extent = [0, 1].map(|axis| {
        let reach =
            [image.rows, image.columns].map(|steps| (steps.sizes[axis + 1] as isize - 1) * steps.strides[axis + 1]);
        let origin = window.origin[axis];
        origin + reach[0].min(0) + reach[1].min(0)..origin + reach[0].max(0) + reach[1].max(0) + 1
    });
    let inside = |axis: usize| {
        window.spacing[axis] == 1 && extent[axis].start >= 0 && extent[axis].end <= window.plane[axis] as isize
    };
    let canvas = (!inside(0) || !inside(1)).then_some(Canvas { image: image.view, window, extent });
    let [height, width] = canvas.as_ref().map_or(window.plane, Canvas::size).map(|side| side as isize);
    if canvas.is_none() {
        image.view.byte_offset += (window.origin[0] * width + window.origin[1]) * size_of::<f32>() as isize;
    }
    // Sizes that wrap here ask for more scratch memory than any device has, so the plan never runs.
    let scaled = |axis: Axis, scales: [isize; 3]| Axis {
        strides: [0, 1, 2].map(|dim| axis.strides[dim].wrapping_mul(scales[dim])),
        ..axis
    };
    let plane = height.wrapping_mul(width);
    let [rows, columns] = [image.rows, image.columns].map(|axis| scaled(axis, [plane, width, 1]));
    (Matrix { view: image.view, batch: scaled(image.batch, [plane; 3]), rows, columns }, canvas)
}

impl Canvas {
    fn size(&self) -> [usize; 2] {
        self.extent.each_ref().map(Range::len)
    }

    fn planes(&self) -> usize {
        self.image.layout.shape[0] * self.image.layout.shape[1]
    }

    /// The offset of the window's origin.
    pub fn origin(&self) -> isize {
        let [y, x] = [0, 1].map(|axis| self.window.origin[axis] - self.extent[axis].start);
        y * self.size()[1] as isize + x
    }

    /// The pixels along an axis that land on the canvas, and where the first of them does.
    fn visible(&self, axis: usize) -> (Range<usize>, usize) {
        let (extent, spacing) = (&self.extent[axis], self.window.spacing[axis]);
        let [first, end] = [extent.start, extent.end].map(|point| (point.max(0) as usize).div_ceil(spacing));
        (first..end.min(self.window.plane[axis]), ((first * spacing) as isize - extent.start) as usize)
    }
}

impl Stage for Canvas {
    fn cycles(&self) -> usize {
        self.shared_bytes() / size_of::<f32>()
    }

    fn shared_bytes(&self) -> usize {
        self.size().into_iter().fold(self.planes() * size_of::<f32>(), usize::saturating_mul).min(1 << 60)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let (Window { plane: [image_height, image_width], spacing, .. }, [height, width]) = (self.window, self.size());
        let ((rows, top), (columns, left)) = (self.visible(0), self.visible(1));
        for plane in task.share(self.planes()) {
            // SAFETY: the image is a contiguous stack of planes, the scratch memory holds `shared_bytes`, and
            // this plane of it is this task's own.
            let (image, canvas) = unsafe {
                let (pixels, points) = (image_height * image_width, height * width);
                let canvas = (context.bindings.scratch as *mut f32).add(plane * points);
                canvas.write_bytes(0, points);
                (
                    std::slice::from_raw_parts(context.start::<f32>(&self.image).add(plane * pixels), pixels),
                    std::slice::from_raw_parts_mut(canvas, points),
                )
            };
            for (at, row) in rows.clone().enumerate().filter(|_| !columns.is_empty()) {
                let (from, to) = (
                    &image[row * image_width..][columns.clone()],
                    &mut canvas[(top + at * spacing[0]) * width + left..],
                );
                if spacing[1] == 1 {
                    to[..from.len()].copy_from_slice(from);
                } else {
                    to.iter_mut().step_by(spacing[1]).zip(from).for_each(|(to, from)| *to = *from);
                }
            }
        }
    }
}
