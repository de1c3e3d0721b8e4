//! Convolution on matrix units, from 16-bit copies that have their channels last.
//!
//! A tap's channels are then neighbours in memory, so one load and one test of the edge fetch eight of them.

use super::product::{Form, product};
use super::rounding::{MIN_USES, channels_last, rounded_type};
use super::{Axis, Channels, Convolution, Matrix, Window};
use crate::plan::View;
use crate::{Array, DType, Device, Result, Shape};

/// The 16-bit elements in a GPU's widest load.
const OCTET: usize = 8;

/// Which of a convolution's products it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pass {
    /// Of `[weight, input, bias?]`.
    Forward,
    /// Of `[weight, output gradient]`, with a stride of 1.
    InputGradient,
    /// Of `[output gradient, input]`. The result has its channels last too.
    WeightGradient,
}

/// A convolution that is computed this way, and the type of its copies.
#[derive(Clone, Copy)]
pub(super) struct ChannelsLast(Convolution, DType);

impl ChannelsLast {
    /// `None` if the device does not round now, or if the copies would not pay.
    pub fn of(conv: Convolution, device: &Device) -> Option<Self> {
        let pays = conv.groups == 1
            && [conv.in_channels, conv.out_channels].iter().all(|channels| channels.is_multiple_of(OCTET))
            && conv.out_channels * conv.taps() >= MIN_USES
            && conv.images * conv.output[0] * conv.output[1] >= MIN_USES;
        rounded_type(device).filter(|_| pays).map(|dtype| Self(conv, dtype))
    }

    pub fn forward(self, input: &Array, weight: &Array, bias: Option<Array>) -> Result<Array> {
        let Self(conv, _) = self;
        self.product(Pass::Forward, [weight, input], bias, conv.output_shape(), conv.in_channels * conv.taps())
    }

    pub fn input_gradient(self, gradient: &Array, weight: &Array) -> Result<Array> {
        let Self(conv, _) = self;
        self.product(Pass::InputGradient, [weight, gradient], None, conv.input_shape(), conv.out_channels * conv.taps())
    }

    pub fn weight_gradient(self, gradient: &Array, input: &Array) -> Result<Array> {
        let Self(conv, _) = self;
        let shape = Shape::new(&[conv.out_channels, conv.kernel[0], conv.kernel[1], conv.in_channels])?;
        let pixels = conv.images * conv.output[0] * conv.output[1];
        let filters = self.product(Pass::WeightGradient, [gradient, input], None, shape, pixels)?;
        filters.view(filters.layout().pick([0, 3, 1, 2].into_iter())).contiguous()
    }

    fn product(self, pass: Pass, [a, b]: [&Array; 2], bias: Option<Array>, shape: Shape, k: usize) -> Result<Array> {
        let Self(conv, dtype) = self;
        product(Form::ChannelsLast(conv, pass), [channels_last(a, dtype)?, channels_last(b, dtype)?], bias, shape, k)
    }
}

impl Pass {
    /// Both factors and the result as matrices, and the window on the second factor.
    pub fn matrices(self, conv: Convolution, [a, b, c]: [View; 3]) -> ([Matrix; 3], Window) {
        let Convolution { in_channels, out_channels, .. } = conv;
        let (filter, pixels) = (conv.taps() * in_channels, conv.images * conv.output[0] * conv.output[1]);
        let matrix = |view, rows, columns: &[(usize, usize)]| Matrix {
            view,
            batch: Axis::strided([]),
            rows: Axis::strided([rows]),
            columns: Axis::strided(columns.iter().copied()),
        };
        let filters = |view| matrix(view, (out_channels, filter), &[(filter, 1)]);
        let (mut patches, window) =
            if self == Self::InputGradient { conv.gradient_patches(b) } else { conv.patches(b) };
        let channels = patches.rows.sizes[0];
        patches.rows.sizes.rotate_left(1);
        patches.rows.strides.rotate_left(1);
        match self {
            Self::Forward => (
                [filters(a), patches, conv.channels_by_pixels(c, out_channels, conv.output)],
                Window { channels: Channels::LastInRows(channels), ..window },
            ),
            Self::InputGradient => {
                let filters = matrix(a, (in_channels, 1), &[(conv.taps(), in_channels), (out_channels, filter)]);
                (
                    [filters, patches, conv.channels_by_pixels(c, in_channels, conv.input)],
                    Window { channels: Channels::LastInRows(channels), ..window },
                )
            }
            Self::WeightGradient => (
                [matrix(a, (out_channels, 1), &[(pixels, out_channels)]), patches.transposed(), filters(c)],
                Window { channels: Channels::LastInColumns(channels), ..window },
            ),
        }
    }
}
