//! The three passes of a convolution, each recorded as matrix products.

use super::channels_last::ChannelsLast;
use super::packing::packed;
use super::product::{Form, product};
use super::winograd::WinogradConvolution;
use super::{Input, write};
use crate::{Array, DType, Layout, Result, Shape};

/// The geometry of a convolution. Pairs are (rows, columns).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    /// The images in the batch.
    pub images: usize,
    /// The groups that the channels are split into.
    pub groups: usize,
    /// The input channels of one group.
    pub in_channels: usize,
    /// The output channels of one group.
    pub out_channels: usize,
    /// The size of an input plane.
    pub input: [usize; 2],
    /// The size of an output plane.
    pub output: [usize; 2],
    /// The taps of a filter.
    pub kernel: [usize; 2],
    /// The step between windows.
    pub stride: [usize; 2],
    /// The zeros before the input. Those after it follow from the output's size.
    pub padding: [isize; 2],
    /// The step between taps.
    pub dilation: [usize; 2],
}

/// Neighbouring phases of a stride along one axis, which differ only by one pixel and one tap from each to the next.
#[derive(Clone, Copy, PartialEq)]
struct Phases {
    count: usize,
    first_pixel: usize,
    /// How many pixels each has, a stride apart.
    pixels: usize,
    first_tap: usize,
    /// How many taps reach each, `tap_step` apart.
    taps: usize,
    tap_step: usize,
    /// The padding of the unstrided convolution that computes them.
    padding: isize,
}

impl Phases {
    /// The next phase, if the run went on.
    fn following(self) -> Self {
        Self { count: 1, first_pixel: self.first_pixel + self.count, first_tap: self.first_tap + self.count, ..self }
    }
}

impl Convolution {
    /// Convolves `input` with `weight`, and adds a bias per output channel.
    pub fn forward(self, input: &Array, weight: &Array, bias: Option<&Array>) -> Result<Array> {
        let shape = self.output_shape();
        let per_channel = |bias: &Array| bias.reshape(Shape::new(&[shape[1], 1, 1])?)?.broadcast_to(&shape);
        let (input, bias) = (dense(input, self.input_shape())?, bias.map(per_channel).transpose()?);
        let (weight, k) = (dense(weight, self.weight_shape())?, self.in_channels * self.taps());
        if let Some(conv) = ChannelsLast::of(self, input.device()) {
            return conv.forward(&input, &weight, bias);
        }
        if let Some(conv) = WinogradConvolution::of(self, input.device()) {
            return conv.forward(&input, &weight, bias);
        }
        let filters = weight.reshape(Shape::new(&[shape[1], k])?)?;
        // However many pixels there are, each block of a few hundred would pack the filters again.
        let panels = if self.groups == 1 { packed(&filters.view(filters.layout().transpose(0, 1)))? } else { None };
        let (form, weight) = panels.map_or((Form::Conv(self), weight), |panels| (Form::PackedConv(self), panels));
        product(form, [weight, input], bias, shape, k)
    }

    /// The gradient of the input, from that of the output.
    ///
    /// With a stride, each pixel is reached by only some of the taps. The pixels that share their taps are a phase,
    /// whose gradient is that of a smaller convolution with no stride.
    pub fn input_gradient(self, gradient: &Array, weight: &Array) -> Result<Array> {
        let (weight, gradient) = (dense(weight, self.weight_shape())?, dense(gradient, self.output_shape())?);
        if self.stride == [1, 1] {
            if let Some(conv) = ChannelsLast::of(self, gradient.device()) {
                return conv.input_gradient(&gradient, &weight);
            }
            if let Some(conv) = WinogradConvolution::of(self, gradient.device()) {
                return conv.input_gradient(&gradient, &weight);
            }
            let k = self.out_channels * self.taps();
            return product(Form::ConvInputGradient(self), [weight, gradient], None, self.input_shape(), k);
        }
        let result = Array::unwritten(self.input_shape(), DType::Float32, gradient.device())?;
        let reached = |axis| self.phases(axis).map(|phases| phases.count * phases.pixels).sum::<usize>();
        if [0, 1].map(reached) != self.input {
            write(&result, Input::Scalar(0.into()))?;
        }
        for rows in self.phases(0) {
            for columns in self.phases(1) {
                self.write_phases([rows, columns], &gradient, &weight, &result)?;
            }
        }
        Ok(result)
    }

    /// The phases along one axis that any tap reaches.
    fn phases(self, axis: usize) -> impl Iterator<Item = Phases> {
        let (stride, kernel, size) = (self.stride[axis], self.kernel[axis], self.input[axis]);
        let tap_step = stride / gcd(stride, self.dilation[axis]);
        let phase = move |first_tap: usize| {
            let reach = (first_tap * self.dilation[axis]) as isize - self.padding[axis];
            let (first_pixel, padding) =
                (reach.rem_euclid(stride as isize) as usize, -reach.div_euclid(stride as isize));
            let (taps, pixels) =
                ((kernel - first_tap).div_ceil(tap_step), size.saturating_sub(first_pixel).div_ceil(stride));
            Phases { count: 1, first_pixel, pixels, first_tap, taps, tap_step, padding }
        };
        let mut single = (0..kernel.min(tap_step)).map(phase).filter(|phase| phase.pixels > 0).peekable();
        std::iter::from_fn(move || {
            let mut run = single.next()?;
            while single.next_if_eq(&run.following()).is_some() {
                run.count += 1;
            }
            Some(run)
        })
    }

    /// Writes the gradient of some phases to their pixels of `result`. Each phase is computed as a channel of its own.
    fn write_phases(self, phases: [Phases; 2], gradient: &Array, weight: &Array, result: &Array) -> Result<()> {
        let ([y, x], filters) = (phases, weight.layout());
        let unstrided = Self {
            in_channels: self.in_channels * y.count * x.count,
            input: [y.pixels, x.pixels],
            kernel: [y.taps, x.taps],
            stride: [1, 1],
            padding: [y.padding, x.padding],
            dilation: [0, 1].map(|axis| self.dilation[axis] * phases[axis].tap_step / self.stride[axis]),
            ..self
        };
        let (row, taps) = (self.kernel[1], self.taps());
        let own_taps = weight.view(Layout {
            shape: Shape::new(&[filters.shape[0], self.in_channels, y.count, x.count, y.taps, x.taps])?,
            strides: Shape::new(&[self.in_channels * taps, taps, row, 1, y.tap_step * row, x.tap_step])?,
            offset: filters.offset + y.first_tap * row + x.first_tap,
        });
        let by_phase = unstrided.input_gradient(gradient, &own_taps.reshape(unstrided.weight_shape())?)?;

        let (planes, row) = (self.images * self.groups * self.in_channels, self.input[1]);
        let by_phase = by_phase.reshape(Shape::new(&[planes, y.count, x.count, y.pixels, x.pixels])?)?;
        let by_pixel = by_phase.view(by_phase.layout().pick([0, 3, 1, 4, 2].into_iter()));
        let own_pixels = result.view(Layout {
            shape: *by_pixel.shape(),
            strides: Shape::new(&[self.input[0] * row, self.stride[0] * row, row, self.stride[1], 1])?,
            offset: y.first_pixel * row + x.first_pixel,
        });
        write(&own_pixels, &by_pixel)
    }

    /// The gradient of the weight, from that of the output.
    pub fn weight_gradient(self, gradient: &Array, input: &Array) -> Result<Array> {
        let factors = [dense(gradient, self.output_shape())?, dense(input, self.input_shape())?];
        if let Some(conv) = ChannelsLast::of(self, input.device()) {
            return conv.weight_gradient(&factors[0], &factors[1]);
        }
        if let Some(conv) = WinogradConvolution::of_batch(self, input.device()) {
            return conv.weight_gradient(&factors[0], &factors[1]);
        }
        let k = self.images * self.output[0] * self.output[1];
        product(Form::ConvWeightGradient(self), factors, None, self.weight_shape(), k)
    }

    pub(super) fn taps(&self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    pub(super) fn input_shape(&self) -> Shape {
        [self.images, self.groups * self.in_channels].into_iter().chain(self.input).collect()
    }

    pub(super) fn output_shape(&self) -> Shape {
        [self.images, self.groups * self.out_channels].into_iter().chain(self.output).collect()
    }

    fn weight_shape(&self) -> Shape {
        [self.groups * self.out_channels, self.in_channels].into_iter().chain(self.kernel).collect()
    }
}

/// The array made contiguous, after checking that it is what the kernel will read it as.
fn dense(array: &Array, shape: Shape) -> Result<Array> {
    assert_eq!(*array.shape(), shape);
    array.contiguous()
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
