//! Winograd's F(4x4, 3x3) convolution (Lavin and Gray, 2016), which takes a quarter of the multiplications.
//!
//! Tiles of the images and the filters are transformed to 6x6 values each. Each of those 36 positions is one matrix
//! product over the channels, and the results are transformed back. The method is chosen by sizes alone and never by the
//! device, so it keeps the bits of exact devices equal.
//!
//! The transforms mix a tile's pixels, so one that is NaN or infinite would spoil results whose sums do not hold it.
//! Such results are computed again; see [`Correlation`].

use super::convolution::Convolution;
use super::packing::{Purpose, prepared};
use super::product::{Form, LONG_SUM, matmul, product};
use super::rounding::rounded_type;
use super::{Kernel, fill, launch, map};
use crate::{Array, DType, Device, Layout, Result, Shape};

/// With fewer channels on either side, the transforms cost what the smaller products save.
const MIN_CHANNELS: usize = 64;

/// Transforming a filter must be shared by this many pixels of an image.
const MIN_PIXELS: usize = 48;

/// The same for a weight gradient, in tiles of the whole batch.
const MIN_TILES: usize = 32;

/// A batch is cut into slices whose transforms have at most this many floats: 256 MiB.
const MAX_SLICE: usize = 1 << 26;

/// Where channels lie side by side, a slice of the images or of the filters is smaller, and stays in a processor's cache.
/// It still has enough tiles to share the filters, and whole panels of channels.
const CACHED_SLICE: usize = 1 << 20;
const MIN_SLICE_TILES: usize = 192;
const SLICE_CHANNELS: usize = 64;

/// Transformed filters are four times as large. Above this many floats, making them again costs what reading them does.
const MAX_KEPT: usize = 1 << 22;

/// Up to this many tiles are multiplied by filters as those are transformed, if they are not kept.
const FEW_TILES: usize = 24;

/// A linear map that is applied down each column of a tile, and then along each row.
///
/// Below, `a` and `b` are the [`Winograd::POINTS`], and the six positions stand for 0, `a`, `-a`, `b`, `-b` and infinity.
/// `n0`, `na` and `nb` are the [`Winograd::SCALES`]. Each `x * y + z` is one fused multiply-add, from the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileTransform {
    /// From 6 pixels `d`. The ends are `a²b² * d0 + (-(a² + b²) * d2 + d4)`, and the same of `d1`, `d3` and `d5`.
    /// At `±a` it is `±a * (-b² * d1 + d3) + (-b² * d2 + d4)`, and likewise at `±b`.
    Input,
    /// From 3 taps `g`. The ends are `g0 * n0` and `g2`, and at `±a` it is `(±a * g1 + (a² * g2 + g0)) * na`.
    Filter,
    /// The same from the taps in reverse, for the gradient of the input.
    FlippedFilter,
    /// From 4 pixels `y`. The ends are `y0` and `y3`, and at `±a` it is `±a * (a² * y3 + y1) + (a² * y2 + y0)`.
    OutputGradient,
    /// From positions `m` to 4 pixels. With `sa` and `da` the sum and the difference of those at `±a`, they are
    /// `m0 + sa + sb`, `a * da + b * db`, `a² * sa + b² * sb` and `a³ * da + (b³ * db + m5)`.
    Output,
    /// From positions `m` to 3 taps. With those sums and differences times their scales, they are `n0 * m0 + (sa + sb)`,
    /// `a * da + b * db` and `a² * sa + (b² * sb + m5)`.
    FilterGradient,
}

impl TileTransform {
    /// The side of a tile in its plane.
    pub const fn side(self) -> usize {
        match self {
            Self::Input => Winograd::SIDE,
            Self::OutputGradient | Self::Output => Winograd::STEP,
            Self::Filter | Self::FlippedFilter | Self::FilterGradient => 3,
        }
    }

    /// Whether it reads the matrices and writes the planes.
    pub const fn is_inverse(self) -> bool {
        matches!(self, Self::Output | Self::FilterGradient)
    }
}

/// The definition of an inverse transform's results, from two further inputs. A result that comes out NaN or infinite is
/// replaced by one chain of fused multiply-adds from +0.
///
/// | transform | further inputs | the chain goes over |
/// |---|---|---|
/// | [`TileTransform::Output`] | the images, and filters of `[their channels, the result's channels, 3, 3]` | the channels, and the rows and columns of the window |
/// | [`TileTransform::FilterGradient`] | the images, and the output's gradient | the gradient's rows, the images, and its columns |
///
/// A chain can stop at NaN. With the rows outermost, it soon meets an image that is NaN throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Correlation {
    /// The zeros before the images.
    pub padding: [isize; 2],
    /// Whether the taps are taken in reverse.
    pub is_flipped: bool,
}

/// Transforms each tile of some planes to an element in each of 36 matrices, or back.
///
/// The planes are `[stacks, channels, height, width]`, and each is contiguous. The matrices are
/// `[36, rows, panels, panel width]`, with a row for each tile of each stack, and a column for each channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Winograd {
    /// The arithmetic.
    pub transform: TileTransform,
    /// The tiles down and across a plane.
    pub tiles: [usize; 2],
    /// How far the first tile starts before the plane. What lies outside is read as zeros, and is not written.
    pub padding: [isize; 2],
    /// Set for the inverse transforms.
    pub fallback: Option<Correlation>,
    /// Whether a filter transform has tiles of `[36, rows, stacks]` as a further input, and writes only their products with
    /// its matrices, each as one chain. Only a backend that packs panels is asked for this.
    pub multiplies: bool,
}

impl Winograd {
    /// The side of a transformed tile.
    pub const SIDE: usize = 6;
    /// The matrices.
    pub const POSITIONS: usize = Self::SIDE * Self::SIDE;
    /// The pixels from one tile to the next.
    pub const STEP: usize = 4;
    /// Where channels lie side by side, the columns are filled up with zeros to a multiple of this.
    pub const CHANNEL_GRANULE: usize = 16;
    /// The interpolation points. They give less than half the error of the usual 1 and 2, and their powers are exact.
    pub const POINTS: [f32; 2] = [0.625, 1.5];
    /// The reciprocals of Lagrange's denominators at 0 and at each point.
    pub const SCALES: [f32; 3] = {
        let [a, b] = [Self::POINTS[0] * Self::POINTS[0], Self::POINTS[1] * Self::POINTS[1]];
        [1.0 / (a * b), 1.0 / (2.0 * a * (a - b)), 1.0 / (2.0 * b * (b - a))]
    };

    fn over(transform: TileTransform, plane: [usize; 2], padding: [isize; 2]) -> Self {
        Self {
            transform,
            tiles: plane.map(|side| side.div_ceil(Self::STEP)),
            padding,
            fallback: None,
            multiplies: false,
        }
    }

    fn of_filters(transform: TileTransform) -> Self {
        Self { transform, tiles: [1, 1], padding: [0, 0], fallback: None, multiplies: false }
    }

    fn rows(self, planes: &Array) -> usize {
        planes.shape()[0] * self.tiles[0] * self.tiles[1]
    }

    /// The transformed planes, in new storage.
    fn apply(self, planes: &Array, order: Order) -> Result<Array> {
        let (layout, shape) = order.layout(self.rows(planes), planes.shape()[1])?;
        let matrices = Array::unwritten(shape, DType::Float32, planes.device())?;
        self.record(planes, matrices.view(layout))
    }

    /// The same for a weight, if its transform is kept. That is while the weight is used in no other way.
    fn kept(self, planes: &Array, order: Order) -> Result<Option<Array>> {
        let (layout, shape) = order.layout(self.rows(planes), planes.shape()[1])?;
        if shape.numel() > MAX_KEPT {
            return Ok(None);
        }
        let transformed = || {
            // What is kept may be stored, gaps and all.
            let matrices = fill(shape, 0.into(), DType::Float32, planes.device())?;
            self.record(planes, matrices.view(layout)).map(|_| matrices)
        };
        let matrices = prepared(planes, Purpose::Winograd(self.transform, order), shape, transformed)?;
        Ok(matrices.map(|matrices| matrices.view(Layout { offset: matrices.layout().offset, ..layout })))
    }

    /// The products of `tiles` with the transformed filters, which are never stored.
    fn multiply(self, tiles: &Array, filters: &Array) -> Result<Array> {
        let (layout, shape) = Order::RowMajor.layout(tiles.shape()[1], filters.shape()[1])?;
        let products = Array::unwritten(shape, DType::Float32, tiles.device())?.view(layout);
        launch(Kernel::Winograd(Self { multiplies: true, ..self }), &[filters.clone(), tiles.clone()], products)
    }

    fn record(self, source: &Array, target: Array) -> Result<Array> {
        launch(Kernel::Winograd(self), std::slice::from_ref(source), target)
    }
}

/// How the elements of each matrix are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    ColumnMajor,
    RowMajor,
    /// In the backend's panels of this width.
    Packed(usize),
}

impl Order {
    /// Those of the first and of the second factor.
    fn of_factors(device: &Device) -> [Self; 2] {
        let preferences = device.preferences();
        match preferences.channels_in_lanes {
            true => [Self::RowMajor, preferences.panel_width.map_or(Self::RowMajor, Self::Packed)],
            false => [Self::ColumnMajor; 2],
        }
    }

    /// How many filters over this many channels are transformed at a time.
    fn filters_per_slice(self, channels: usize) -> usize {
        match self {
            Self::ColumnMajor => usize::MAX,
            _ => (CACHED_SLICE / (Winograd::POSITIONS * channels)).max(1).next_multiple_of(SLICE_CHANNELS),
        }
    }

    /// The view of the 36 matrices, and the shape of their storage.
    fn layout(self, rows: usize, channels: usize) -> Result<(Layout, Shape)> {
        let columns = channels.next_multiple_of(Winograd::CHANNEL_GRANULE);
        let (panels, width, strides) = match self {
            Self::ColumnMajor => (1, channels, [1, 0, rows]),
            Self::RowMajor => (1, columns, [columns, 0, 1]),
            Self::Packed(width) => (columns.div_ceil(width), width, [width, rows * width, 1]),
        };
        // An odd number of cache lines, or a tile's 36 elements would all fall into one set of the cache.
        let pitch = ((rows * panels * width).div_ceil(Winograd::CHANNEL_GRANULE) | 1) * Winograd::CHANNEL_GRANULE;
        let shape = Shape::new(&[Winograd::POSITIONS, rows, panels, width])?;
        let layout = Layout { shape, strides: [pitch].into_iter().chain(strides).collect(), offset: 0 };
        Ok((layout, Shape::new(&[Winograd::POSITIONS, pitch])?))
    }

    /// `first` of `[36, m, k]` times matrices in this order that have `channels` columns.
    fn multiply(self, first: &Array, second: &Array, channels: usize) -> Result<Array> {
        let result = match self {
            Self::ColumnMajor => {
                transposed(&matmul(&transposed(&unpacked(second, channels)), &transposed(first), None)?)
            }
            Self::RowMajor => matmul(first, &unpacked(second, second.shape()[3]), None)?,
            Self::Packed(_) => {
                let n = channels.next_multiple_of(Winograd::CHANNEL_GRANULE);
                let shape = Shape::new(&[Winograd::POSITIONS, first.shape()[1], n])?;
                product(Form::PackedMatmul(n), [first.clone(), transposed(second)], None, shape, first.shape()[2])?
            }
        };
        Ok(result.view(result.layout().unsqueeze(2)?))
    }
}

/// Matrices of one panel, as `[36, rows, columns]`.
fn unpacked(matrices: &Array, columns: usize) -> Array {
    matrices.view(matrices.layout().select(2, 0).slice(2, 0, columns, 1))
}

fn transposed(matrices: &Array) -> Array {
    matrices.view(matrices.layout().transpose(1, 2))
}

/// A convolution that is computed by Winograd's method. All its operands are contiguous.
#[derive(Clone, Copy)]
pub(super) struct WinogradConvolution(Convolution);

impl WinogradConvolution {
    /// For the output and the input's gradient. The choice ignores the batch, so that an image's bits do too.
    pub fn of(conv: Convolution, device: &Device) -> Option<Self> {
        Self::possible(conv, device).filter(|_| conv.output[0] * conv.output[1] >= MIN_PIXELS)
    }

    /// For the weight's gradient.
    pub fn of_batch(conv: Convolution, device: &Device) -> Option<Self> {
        Self::possible(conv, device).filter(|_| conv.images * tiles(conv.output) >= MIN_TILES)
    }

    fn possible(conv: Convolution, device: &Device) -> Option<Self> {
        let own = Self(conv);
        let fits = (conv.groups, conv.kernel, conv.stride, conv.dilation) == (1, [3, 3], [1, 1], [1, 1])
            && conv.images > 0
            && conv.in_channels.min(conv.out_channels) >= MIN_CHANNELS
            // Tiles that hang over the edge are wasted work.
            && 2 * tiles(conv.output) * Winograd::POSITIONS <= conv.output[0] * conv.output[1] * conv.taps()
            && own.floats_per_image().max(Winograd::POSITIONS * conv.in_channels * conv.out_channels) <= MAX_SLICE
            // Rounding the transformed values to 16 bits would lose too much.
            && rounded_type(device).is_none();
        fits.then_some(own)
    }

    fn floats_per_image(self) -> usize {
        let Convolution { input, output, in_channels, out_channels, .. } = self.0;
        (tiles(input).max(tiles(output)) * Winograd::POSITIONS).saturating_mul(in_channels.max(out_channels))
    }

    pub fn forward(self, input: &Array, weight: &Array, bias: Option<Array>) -> Result<Array> {
        let by_input_channel = weight.view(weight.layout().transpose(0, 1));
        let output = self.correlate(input, &by_input_channel, TileTransform::Filter, self.0.padding, self.0.output)?;
        bias.map_or_else(|| Ok(output.clone()), |bias| map([&output, &bias], DType::Float32, |[sum, bias]| sum + bias))
    }

    pub fn input_gradient(self, gradient: &Array, weight: &Array) -> Result<Array> {
        let padding = self.0.padding.map(|padding| 2 - padding);
        self.correlate(gradient, weight, TileTransform::FlippedFilter, padding, self.0.input)
    }

    /// Slides filters of `[channels of the images, channels of the result, 3, 3]` over images, to give planes of this size.
    fn correlate(
        self,
        images: &Array,
        filters: &Array,
        transform: TileTransform,
        padding: [isize; 2],
        plane: [usize; 2],
    ) -> Result<Array> {
        let (device, [from, to]) = (images.device(), [filters.shape()[0], filters.shape()[1]]);
        let [first, second] = Order::of_factors(device);
        let mut whole = Winograd::of_filters(transform).kept(filters, second)?;
        let are_few = self.0.images * tiles(plane) <= FEW_TILES && from < LONG_SUM;
        let is_fused = whole.is_none() && are_few && matches!(second, Order::Packed(_));
        let channels = if whole.is_some() || is_fused { to } else { first.filters_per_slice(from) };
        if whole.is_none() && !is_fused && channels >= to {
            whole = Some(Winograd::of_filters(transform).apply(filters, second)?);
        }
        let fallback = Some(Correlation { padding, is_flipped: transform == TileTransform::FlippedFilter });
        let inverse = Kernel::Winograd(Winograd { fallback, ..Winograd::over(TileTransform::Output, plane, [0, 0]) });
        let result = Array::unwritten(Shape::new(&[self.0.images, to, plane[0], plane[1]])?, DType::Float32, device)?;
        let cached = (CACHED_SLICE / self.floats_per_image()).max(MIN_SLICE_TILES.div_ceil(tiles(plane)));
        for slice in self.slices(if first == Order::RowMajor { cached } else { usize::MAX }) {
            let tiles = Winograd::over(TileTransform::Input, plane, padding).apply(&slice(images), first)?;
            for part in parts(1, to, channels) {
                let (own, tiles) = (part(filters), unpacked(&tiles, from));
                let products = if is_fused {
                    Winograd::of_filters(transform).multiply(&tiles, &own)?
                } else {
                    let transformed =
                        whole.clone().map_or_else(|| Winograd::of_filters(transform).apply(&own, second), Ok)?;
                    second.multiply(&tiles, &transformed, own.shape()[1])?
                };
                launch(inverse, &[products.clone(), slice(images), own], part(&slice(&result)))?;
            }
        }
        Ok(result)
    }

    pub fn weight_gradient(self, gradient: &Array, input: &Array) -> Result<Array> {
        let (Convolution { in_channels, out_channels, output, padding, .. }, device) = (self.0, input.device());
        let [first, second] = Order::of_factors(device);
        let fallback = Some(Correlation { padding, is_flipped: false });
        let inverse = Kernel::Winograd(Winograd { fallback, ..Winograd::of_filters(TileTransform::FilterGradient) });
        let mut total = None;
        // These slices fix the order of a sum, so they are the same on every device.
        for slice in self.slices(usize::MAX) {
            let gradients =
                Winograd::over(TileTransform::OutputGradient, output, [0, 0]).apply(&slice(gradient), first)?;
            let tiles = Winograd::over(TileTransform::Input, output, padding).apply(&slice(input), second)?;
            let own = Array::unwritten(Shape::new(&[out_channels, in_channels, 3, 3])?, DType::Float32, device)?;
            let channels = first.filters_per_slice(in_channels);
            for (rows, filters) in parts(1, out_channels, channels).zip(parts(0, out_channels, channels)) {
                let products =
                    second.multiply(&rows(&transposed(&unpacked(&gradients, out_channels))), &tiles, in_channels)?;
                launch(inverse, &[products.clone(), slice(input), rows(&slice(gradient))], filters(&own))?;
            }
            total = Some(match total {
                Some(total) => map([&total, &own], DType::Float32, |[total, own]| total + own)?,
                None => own,
            });
        }
        Ok(total.expect("a batch has an image"))
    }

    /// Cuts the batch evenly into slices of at most this many images.
    fn slices(self, most: usize) -> impl Iterator<Item = impl Fn(&Array) -> Array> {
        let images = self.0.images;
        parts(0, images, images.div_ceil(images.div_ceil(most.min(MAX_SLICE / self.floats_per_image()))))
    }
}

/// Cuts a dimension of this size into parts of `len`. Each is a function that takes it from an array.
fn parts(dim: usize, size: usize, len: usize) -> impl Iterator<Item = impl Fn(&Array) -> Array> {
    (0..size)
        .step_by(len)
        .map(move |start| move |all: &Array| all.view(all.layout().slice(dim, start, len.min(size - start), 1)))
}

fn tiles(plane: [usize; 2]) -> usize {
    plane[0].div_ceil(Winograd::STEP) * plane[1].div_ceil(Winograd::STEP)
}
