//! Convolution and pooling in three dimensions, made from those in two.

use talario_core::{DType, Result, Shape, bail, ensure};
use talario_macros::ops;

use super::convolution::span_and_room;
use super::factories::generate;
use crate::registry::Output;
use crate::{Functional, Ints, Padding, Rounding, Tensor};

#[ops]
impl Functional {
    /// Slides filters of shape [outChannels, inChannels / groups, depth, height, width] over volumes of shape
    /// [batch, inChannels, depth, height, width], or over one volume.
    #[op(samples(
        "[2,2*c,4,h+2,3], [2*o,c,2,3,2], [2*o], (2,1,1), (1,0,1), (2,1,1), 2",
        "[c,3,h,2], [o,c,2,2,1], padding='same'"
    ))]
    pub fn conv3d(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1)] stride: Ints,
        #[default(0)] padding: Padding,
        #[default(1)] dilation: Ints,
        #[default(1)] groups: i64,
    ) -> Result<Tensor> {
        let [volumes, channels, depth, height, width] = sizes_of(input)?;
        let [filters, each, taps, rows, columns] = sizes_of_filters(weight)?;
        ensure!(
            groups < 1 || each.saturating_mul(groups as usize) == channels,
            Shape,
            "the input {} has {channels} channels, but a weight of shape {} takes {each} for each of {groups} groups",
            input.shape(),
            weight.shape()
        );
        let ((step, stride), (gap, dilation)) = (stride.triple("stride", 1)?, dilation.triple("dilation", 1)?);
        let (margins, padding) = match padding {
            Padding::Sizes(sizes) => sizes.triple("padding", 0).map(|(side, planar)| (2 * side, planar.into()))?,
            Padding::Same if step == 1 => ((taps - 1) * gap, Padding::Same),
            Padding::Same => bail!(Argument, "padding 'same' needs a stride of 1, not {step}"),
        };
        let (span, room) = span_and_room(taps, gap, depth, margins)?;
        ensure!(
            span <= room,
            Shape,
            "the filters of {} span {span}, but the padded input {} has only {room}",
            weight.shape(),
            input.shape()
        );
        let slices = (room - span) / step + 1;

        // Each slice of the result is a 2-d convolution, whose channels are the planes under its taps.
        let padded = match margins {
            0 => input.clone(),
            _ => Self::pad(input, &[0, 0, 0, 0, margins / 2, margins.div_ceil(2)].map(|size| size as i64))?,
        };
        let planes = padded.reshape([volumes, channels * room, height * width])?;
        let stacked = planes.rearranged(1, slices.saturating_mul(channels * taps), |at| {
            let (slice, channel) =
                (at.quotient((channels * taps) as i64), at.quotient(taps as i64).fmod(channels as i64));
            channel * room as i64 + slice * step as i64 + at.fmod(taps as i64) * gap as i64
        })?;
        let images = stacked.reshape([volumes * slices, channels * taps, height, width])?;
        let weight = weight.reshape([filters, each * taps, rows, columns])?;
        let output = Self::conv2d_with(&images, &weight, bias, stride, padding, dilation, groups)?;
        batched_like(input, output.unflatten(0, [volumes, slices])?.transpose(1, 2)?.contiguous()?)
    }

    /// The adjoint of `conv3d`, which enlarges volumes by `stride`. The weight has shape
    /// [inChannels, outChannels / groups, depth, height, width]. `padding` crops both sides, and `outputPadding`
    /// extends one.
    #[op(samples("[2,2*c,3,h+1,2], [2*c,o,3,3,1], [2*o], (2,1,2), (1,1,0), (1,0,1), 2, (2,1,1)"))]
    pub fn conv_transpose3d(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(0)] output_padding: Ints,
        #[default(1)] groups: i64,
        #[default(1)] dilation: Ints,
    ) -> Result<Tensor> {
        let [volumes, channels, depth, height, width] = sizes_of(input)?;
        let [taken, each, taps, rows, columns] = sizes_of_filters(weight)?;
        ensure!(
            taken == channels,
            Shape,
            "the input {} has {channels} channels, but a weight of shape {} takes {taken}",
            input.shape(),
            weight.shape()
        );
        let ((step, stride), (gap, dilation)) = (stride.triple("stride", 1)?, dilation.triple("dilation", 1)?);
        let ((crop, padding), (extra, extras)) =
            (padding.triple("padding", 0)?, output_padding.triple("outputPadding", 0)?);
        ensure!(extra < step.max(gap), Argument, "outputPadding {extra} must be below the stride or the dilation");
        let full = (depth - 1) * step + (taps - 1) * gap + extra + 1;
        ensure!(full > 2 * crop, Shape, "the padding {crop} leaves nothing of a side of {full}");

        // Each slice of the input gives a plane for each filter and tap, which is added where that tap falls.
        let images = input.reshape([volumes, channels, depth, height, width])?.transpose(1, 2)?.flatten_with(0, 1)?;
        let weight = weight.reshape([channels, each * taps, rows, columns])?;
        let planes = Self::conv_transpose2d_with(&images, &weight, None, stride, padding, extras, groups, dilation)?;
        let (filters, [height, width]) = (planes.shape()[1] / taps, [2, 3].map(|dim| planes.shape()[dim]));
        let sums = Tensor::zeros([volumes, filters.saturating_mul(full), height * width], &input.device())?;
        let planes = planes.reshape([volumes, depth * filters * taps, height * width])?;
        let places = generate(Shape::new(&[planes.shape()[1]])?, DType::Int64, &input.device(), |at| {
            let (slice, filter) = (at.quotient((filters * taps) as i64), at.quotient(taps as i64).fmod(filters as i64));
            filter * full as i64 + slice * step as i64 + at.fmod(taps as i64) * gap as i64
        })?;
        let output =
            sums.index_add(1, &Tensor::new(places), &planes)?.reshape([volumes, filters, full, height, width])?;
        let output = output.narrow(2, crop as i64, (full - 2 * crop) as i64)?;
        let Some(bias) = bias else { return batched_like(input, output.contiguous()?) };
        bias.expect_float32("the bias")?;
        ensure!(
            bias.shape() == [filters],
            Shape,
            "the bias has shape {}, but there are {filters} filters",
            bias.shape()
        );
        batched_like(input, output.add(&bias.reshape([filters, 1, 1, 1])?)?)
    }

    /// The largest element of each window. The stride is the window's size by default.
    #[op(rust_only)]
    pub fn max_pool3d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
    ) -> Result<Tensor> {
        let [planar, deep] = Window::split(kernel_size, stride, padding, dilation)?;
        let planes = planar.maxima(&as_planes(input)?, ceil_mode)?.0;
        as_volumes(input, &planes, deep.maxima(&as_columns(&planes)?, ceil_mode)?.0)
    }

    /// `max_pool3d`, and each maximum's row-major position in its volume.
    #[op(rust_only)]
    pub fn max_pool3d_indexed(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
    ) -> Result<(Tensor, Tensor)> {
        let ([planar, deep], [.., height, width]) =
            (Window::split(kernel_size, stride, padding, dilation)?, sizes_of(input)?);
        let (planes, in_plane) = planar.maxima(&as_planes(input)?, ceil_mode)?;
        let (maxima, winners) = deep.maxima(&as_columns(&planes)?, ceil_mode)?;
        // A window that misses the input has position -1.
        let chosen = winners.clamp_min(0)?.flatten_with(1, 2)?;
        let in_plane = in_plane.flatten_with(1, 3)?.gather(1, &chosen)?.reshape_to(winners.shape())?;
        let slices = winners.div_with(winners.shape()[2] as i64, Rounding::Floor)?;
        let positions =
            in_plane.add_with(&slices, (height * width) as i64)?.masked_fill(&in_plane.minimum(&slices)?.lt(0)?, -1)?;
        Ok((as_volumes(input, &planes, maxima)?, as_volumes(input, &planes, positions)?))
    }

    /// The largest element of each window, with its row-major position in its volume if asked for. The stride is the
    /// window's size by default.
    /// @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "maxPool3d", samples("[2,c,d+2,h+2,4], (3,2,2), 2, 1, (1,2,1), true, true"))]
    fn any_max_pool3d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
        #[default(false)] return_indices: bool,
    ) -> Result<Output> {
        if !return_indices {
            return Self::max_pool3d_with(input, kernel_size, stride, padding, dilation, ceil_mode).map(Output::Tensor);
        }
        let both = Self::max_pool3d_indexed_with(input, kernel_size, stride, padding, dilation, ceil_mode)?;
        Ok(Output::first_or_both(both, true))
    }

    /// The mean of each window. The stride is the window's size by default.
    #[op(samples("[2,c,d+2,h+2,4], (3,2,2), 2, 1, true, false", "[c,3,h+1,4], 2, divisorOverride=5"))]
    pub fn avg_pool3d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(false)] ceil_mode: bool,
        #[default(true)] count_include_pad: bool,
        #[default(None)] divisor_override: Option<i64>,
    ) -> Result<Tensor> {
        let [planar, deep] = Window::split(kernel_size, stride, padding, 1.into())?;
        let average = |input: &Tensor, Window([kernel, stride, padding, _]), divisor: Option<i64>| {
            Self::avg_pool2d_with(input, kernel, stride, padding, ceil_mode, count_include_pad, divisor)
        };
        let planes = average(&as_planes(input)?, planar, divisor_override.and(Some(1)))?;
        as_volumes(input, &planes, average(&as_columns(&planes)?, deep, divisor_override)?)
    }
}

/// The size, stride, padding and dilation of a 2-d pooling.
struct Window([Ints; 4]);

impl Window {
    /// A 3-d window as one over each plane, and then one down the columns of a matrix that has a row for each plane.
    fn split(kernel: Ints, stride: Ints, padding: Ints, dilation: Ints) -> Result<[Self; 2]> {
        let stride = if stride.items()?.is_empty() { kernel } else { stride };
        let (size, step) = (kernel.triple("kernelSize", 1)?, stride.triple("stride", 1)?);
        let (margin, gap) = (padding.triple("padding", 0)?, dilation.triple("dilation", 1)?);
        let deep = [[size.0, 1], [step.0, 1], [margin.0, 0], [gap.0, 1]];
        Ok([Self([size.1, step.1, margin.1, gap.1]), Self(deep.map(Ints::from))])
    }

    fn maxima(self, input: &Tensor, ceil_mode: bool) -> Result<(Tensor, Tensor)> {
        let [kernel, stride, padding, dilation] = self.0;
        Functional::max_pool2d_indexed_with(input, kernel, stride, padding, dilation, ceil_mode)
    }
}

/// The batch, channels, depth, height and width.
fn sizes_of(input: &Tensor) -> Result<[usize; 5]> {
    match *input.shape() {
        [channels, depth @ (1..), height @ (1..), width @ (1..)] => Ok([1, channels, depth, height, width]),
        [batch, channels, depth @ (1..), height @ (1..), width @ (1..)] => Ok([batch, channels, depth, height, width]),
        _ => bail!(
            Shape,
            "the input must have shape [batch, channels, depth, height, width] or [channels, depth, height, width], with voxels, not {}",
            input.shape()
        ),
    }
}

fn sizes_of_filters(weight: &Tensor) -> Result<[usize; 5]> {
    match <[usize; 5]>::try_from(&*weight.shape()) {
        Ok(sizes) if !sizes.contains(&0) => Ok(sizes),
        _ => bail!(Shape, "the weight must have 5 dimensions with no size of 0, not shape {}", weight.shape()),
    }
}

fn batched_like(input: &Tensor, output: Tensor) -> Result<Tensor> {
    if input.dim() == 4 { output.squeeze_with(0) } else { Ok(output) }
}

/// Each channel's volume as an image whose channels are its planes.
fn as_planes(input: &Tensor) -> Result<Tensor> {
    let [batch, channels, depth, height, width] = sizes_of(input)?;
    input.reshape([batch * channels, depth, height, width])
}

fn as_columns(planes: &Tensor) -> Result<Tensor> {
    planes.flatten_with(2, 3)
}

/// What pooling the columns of `planes` gave, with the leading dimensions of `input`.
fn as_volumes(input: &Tensor, planes: &Tensor, pooled: Tensor) -> Result<Tensor> {
    let (mut shape, first) = (input.shape(), input.dim() - 3);
    shape[first..].copy_from_slice(&[pooled.shape()[1], planes.shape()[2], planes.shape()[3]]);
    pooled.reshape_to(shape)
}
