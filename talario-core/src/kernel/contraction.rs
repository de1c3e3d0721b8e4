//! One description for matmul and all three passes of a convolution, so that a backend needs one GEMM.
//!
//! A convolution is a matrix product whose row and column indices each stand for several tensor dimensions,
//! and whose second factor is read through a sliding window.

use super::convolution::Convolution;
use super::product::{Form, MAX_BATCH_DIMS, Product};
use crate::plan::{Step, View};
use crate::precision::Factors;

/// An index that stands for three nested dimensions, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The size of each dimension.
    pub sizes: [usize; MAX_BATCH_DIMS],
    /// The step along each.
    pub strides: [isize; MAX_BATCH_DIMS],
}

impl Axis {
    /// From each dimension's size and stride, merging those that are evenly spaced.
    pub fn new(dims: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let mut axis = Self { sizes: [1; 3], strides: [0, 0, 1] };
        for (size, stride) in dims.into_iter().filter(|&(size, _)| size != 1) {
            if axis.sizes[2] == 1 || axis.strides[2] == stride * size as isize {
                axis.sizes[2] *= size;
                axis.strides[2] = stride;
            } else {
                axis.sizes = [axis.sizes[1], axis.sizes[2], size];
                axis.strides = [axis.strides[1], axis.strides[2], stride];
            }
        }
        axis
    }

    pub(super) fn strided(dims: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self::new(dims.into_iter().map(|(size, stride)| (size, stride as isize)))
    }

    /// How many values the index takes.
    #[inline]
    pub fn count(&self) -> usize {
        self.sizes.iter().product()
    }

    /// The one stride of an axis that has only one dimension.
    #[inline]
    pub fn uniform_stride(&self) -> Option<isize> {
        (self.sizes[..2] == [1, 1]).then_some(self.strides[2])
    }

    /// Splits an index into its three coordinates.
    #[inline]
    pub fn coordinates(&self, index: usize) -> [usize; 3] {
        if index < self.sizes[2] {
            return [0, 0, index];
        }
        let outer = index / self.sizes[2];
        [outer / self.sizes[1], outer % self.sizes[1], index % self.sizes[2]]
    }

    /// The offset at an index, in elements.
    #[inline]
    pub fn offset(&self, index: usize) -> isize {
        self.coordinates(index).iter().zip(self.strides).map(|(&at, stride)| at as isize * stride).sum()
    }
}

/// A batch of matrices. An element's position is the sum of its three axes' offsets.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    /// The operand that holds them.
    pub view: View,
    /// From one matrix to the next.
    pub batch: Axis,
    /// From one row to the next.
    pub rows: Axis,
    /// From one column to the next.
    pub columns: Axis,
}

impl Matrix {
    pub(super) fn of(view: View) -> Self {
        let batch = view.layout.rank() - 2;
        let axis = |dims: std::ops::Range<usize>| Axis::strided(view.layout.pick(dims).dims());
        Self { view, batch: axis(0..batch), rows: axis(batch..batch + 1), columns: axis(batch + 1..batch + 2) }
    }

    /// Swaps rows and columns.
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }
}

/// How a convolution's second factor is read from a stack of contiguous planes.
///
/// That factor's row and column axes are (plane, y, x), and their strides and the batch's count planes and
/// pixels. The sums of their y and x, plus `origin`, are a pixel of the plane. Outside the plane there are zeros,
/// which take part in the chain like any other value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The size of a plane.
    pub plane: [usize; 2],
    /// The pixel at row 0 and column 0.
    pub origin: [isize; 2],
    /// Where the channels of a pixel are.
    pub channels: Channels,
}

/// Where the channels of a pixel are. Only a device with matrix units is given them last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// Each is in a plane of its own.
    Planar,
    /// This many lie side by side, and the factor's row axis is (y, x, channel).
    LastInRows(usize),
    /// The same for its column axis.
    LastInColumns(usize),
}

/// `c = a * b`, then the bias and the ReLU if there are any.
#[derive(Clone, Copy, Debug)]
pub struct Contraction {
    /// The first factor, `m` by `k`.
    pub a: Matrix,
    /// The second factor, `k` by `n`.
    pub b: Matrix,
    /// Whether `b` is in the panels that the backend prefers, the last of which is filled up with zeros.
    pub packed: bool,
    /// What `a` and `b` may be rounded to.
    pub factors: Factors,
    /// Set if `b` is read through a window.
    pub window: Option<Window>,
    /// The result, `m` by `n`.
    pub c: Matrix,
    /// Added to the result.
    pub bias: Option<Matrix>,
    /// Whether a ReLU is applied last.
    pub relu: bool,
    /// The length of a chunk of k. With several chunks there is no bias or ReLU.
    pub chunk: usize,
    /// The length of a chain. If a chunk has several, each starts from +0, and their results are added in order.
    pub chain: usize,
    /// The offset in `c` from one chunk's partial sums to the next.
    pub chunk_stride: usize,
}

impl Contraction {
    /// Describes a [`super::Kernel::Product`] step as matrices.
    pub fn of(product: &Product, step: &Step) -> Self {
        let (a, b, c, bias) = (step.inputs[0], step.inputs[1], step.outputs[0], step.inputs.get(2));
        let packed = matches!(product.form, Form::PackedMatmul(_) | Form::PackedConv(_));
        let ([a, b, c], window, bias) = match product.form {
            Form::Matmul => {
                let (a, b) = (Matrix::of(a), Matrix::of(b));
                (
                    [a, b, row_major(c, a.batch.count(), a.rows.count(), b.columns.count())],
                    None,
                    bias.copied().map(Matrix::of),
                )
            }
            Form::PackedMatmul(n) => {
                let (a, b) = (Matrix::of(a), of_panels(b));
                ([a, b, row_major(c, a.batch.count(), a.rows.count(), n)], None, bias.copied().map(Matrix::of))
            }
            Form::Conv(conv) | Form::PackedConv(conv) => {
                let c = conv.channels_by_pixels(c, conv.out_channels, conv.output);
                let (b, window) = conv.patches(b);
                let bias = bias.map(|&view| conv.per_channel(view, c));
                ([if packed { of_panels(a).transposed() } else { conv.filters(a) }, b, c], Some(window), bias)
            }
            Form::ChannelsLast(conv, pass) => {
                let (matrices, window) = pass.matrices(conv, [a, b, c]);
                (matrices, Some(window), bias.map(|&view| conv.per_channel(view, matrices[2])))
            }
            Form::ConvInputGradient(conv) => {
                let (filters, taps) = (conv.filters(a), conv.taps());
                let rows = Axis::strided([(conv.in_channels, taps)]);
                let columns = Axis::strided([(conv.out_channels, conv.in_channels * taps), (taps, 1)]);
                let (b, window) = conv.gradient_patches(b);
                (
                    [Matrix { rows, columns, ..filters }, b, conv.channels_by_pixels(c, conv.in_channels, conv.input)],
                    Some(window),
                    None,
                )
            }
            Form::ConvWeightGradient(conv) => {
                let (b, window) = conv.patches(b);
                (
                    [conv.channels_by_pixels(a, conv.out_channels, conv.output), b.transposed(), conv.filters(c)],
                    Some(window),
                    None,
                )
            }
        };
        Self {
            a,
            b,
            packed,
            factors: product.factors,
            window,
            c,
            bias,
            relu: product.relu,
            chunk: product.chunk,
            chain: product.chain,
            chunk_stride: c.view.layout.shape[1],
        }
    }

    /// `[m, n, k]`
    #[inline]
    pub fn sizes(&self) -> [usize; 3] {
        [self.a.rows.count(), self.c.columns.count(), self.a.columns.count()]
    }

    /// Whether a chunk has several chains.
    #[inline]
    pub fn is_chained(&self) -> bool {
        self.chain < self.chunk
    }

    /// How many chunks k is cut into.
    #[inline]
    pub fn chunks(&self) -> usize {
        self.a.columns.count().div_ceil(self.chunk)
    }
}

/// `[.., panels, k, width]` as matrices of k rows.
fn of_panels(view: View) -> Matrix {
    let panels = view.layout.rank() - 3;
    let columns = Axis::strided(view.layout.dims().skip(panels).step_by(2));
    Matrix { batch: Axis::strided(view.layout.dims().take(panels)), columns, ..Matrix::of(view) }
}

fn row_major(view: View, matrices: usize, rows: usize, columns: usize) -> Matrix {
    let axis = |size, stride| Axis::strided([(size, stride)]);
    Matrix { view, batch: axis(matrices, rows * columns), rows: axis(rows, columns), columns: axis(columns, 1) }
}

/// A (plane, y, x) axis.
fn window_axis(planes: usize, plane_stride: usize, points: [usize; 2], steps: [usize; 2], direction: isize) -> Axis {
    let [y, x] = steps.map(|step| step as isize * direction);
    Axis { sizes: [planes, points[0], points[1]], strides: [plane_stride as isize, y, x] }
}

impl Convolution {
    /// The weight, with a row per output channel.
    fn filters(&self, view: View) -> Matrix {
        row_major(view, self.groups, self.out_channels, self.in_channels * self.taps())
    }

    /// The bias, in the shape of the output.
    fn per_channel(&self, view: View, output: Matrix) -> Matrix {
        let stride = view.layout.strides[1];
        Matrix {
            view,
            batch: Axis::strided([(self.groups, self.out_channels * stride)]),
            rows: Axis::strided([(self.out_channels, stride)]),
            columns: Axis::new([(output.columns.count(), 0)]),
        }
    }

    /// A batch of images, with a row per channel and a column per pixel of every image.
    pub(super) fn channels_by_pixels(&self, view: View, channels: usize, plane: [usize; 2]) -> Matrix {
        let pixels = plane[0] * plane[1];
        let columns = Axis::strided([(self.images, self.groups * channels * pixels), (pixels, 1)]);
        Matrix { columns, ..row_major(view, self.groups, channels, pixels) }
    }

    /// The input, with a row per filter tap and a column per output pixel.
    pub(super) fn patches(&self, view: View) -> (Matrix, Window) {
        let rows = window_axis(self.in_channels, 1, self.kernel, self.dilation, 1);
        let columns = window_axis(self.images, self.groups * self.in_channels, self.output, self.stride, 1);
        let window =
            Window { plane: self.input, origin: self.padding.map(|padding| -padding), channels: Channels::Planar };
        (Matrix { view, batch: Axis::strided([(self.groups, self.in_channels)]), rows, columns }, window)
    }

    /// The output's gradient, with a row per filter tap and a column per input pixel.
    pub(super) fn gradient_patches(&self, view: View) -> (Matrix, Window) {
        let rows = window_axis(self.out_channels, 1, self.kernel, self.dilation, -1);
        let columns = window_axis(self.images, self.groups * self.out_channels, self.input, [1, 1], 1);
        let window = Window { plane: self.output, origin: self.padding, channels: Channels::Planar };
        (Matrix { view, batch: Axis::strided([(self.groups, self.out_channels)]), rows, columns }, window)
    }
}
