//! Convolution.

use talario_core::kernel::{Convolution, ReduceOp, reduce};
use talario_core::{Result, Shape, bail, ensure};
use talario_macros::ops;

use crate::tape::Saved;
use crate::{Functional, Ints, Padding, Tensor};

/// The longest side of a padded image or of a window. Shaders add a few of these in 32 bits.
const MAX_SIDE: usize = 1 << 29;

/// The rows or columns that a window with this many taps covers, and that the padded input has.
pub(super) fn span_and_room(taps: usize, dilation: usize, input: usize, padding: usize) -> Result<(usize, usize)> {
    let (span, room) = ((taps - 1) * dilation + 1, input + padding);
    ensure!(
        span.max(room) <= MAX_SIDE,
        Shape,
        "a side of {} is past the limit of {MAX_SIDE} for an image or a window",
        span.max(room)
    );
    Ok((span, room))
}

#[ops]
impl Functional {
    /// Slides filters of shape [outChannels, inChannels / groups, height, width] over images of shape
    /// [batch, inChannels, height, width], or over one image.
    #[op(samples(
        "[n,c,h+2,w+2], [o,c,3,3], [o], padding=1",
        "[n,c,h+2,w+1], [o,c,3,2]",
        "[2,2*c,h+4,w+4], [2*o,c,2,3], [2*o], (2,3), (1,2), (2,1), 2",
        "[c,h,w], [o,c,2,3], padding='same'",
        "[n,c,h+3,w+3], [c,1,3,3], groups=c, stride=2, padding=3",
        "[3,1,27,28], [9,1,2,1], [9]"
    ))]
    pub fn conv2d(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1)] stride: Ints,
        #[default(0)] padding: Padding,
        #[default(1)] dilation: Ints,
        #[default(1)] groups: i64,
    ) -> Result<Tensor> {
        if input.dim() == 3 {
            return Self::conv2d_with(&input.unsqueeze(0)?, weight, bias, stride, padding, dilation, groups)?
                .squeeze_with(0);
        }
        let conv = geometry(
            input.shape(),
            weight.shape(),
            stride.pair("stride", 1)?,
            padding,
            dilation.pair("dilation", 1)?,
            groups,
        )?;
        input.expect_float32("the input")?;
        weight.expect_float32("the weight")?;
        let filters = Shape::new(&weight.shape()[..1])?;
        if let Some(bias) = bias {
            bias.expect_float32("the bias")?;
            ensure!(
                bias.shape() == filters,
                Shape,
                "the bias has shape {}, but there are {} filters",
                bias.shape(),
                filters[0]
            );
        }

        let output = conv.forward(&input.array(), &weight.array(), bias.map(Tensor::array).as_deref())?;
        let (saved_input, saved_weight) =
            (Saved::for_gradient_of(weight, input), Saved::for_gradient_of(input, weight));
        Ok(Tensor::with_gradient(output, [Some(input), Some(weight), bias], move |gradient, sink| {
            let gradient = &gradient.contiguous()?;
            sink.give(0, || conv.input_gradient(gradient, saved_weight.array()?))?;
            sink.give(1, || conv.weight_gradient(gradient, saved_input.array()?))?;
            sink.give(2, || reduce(gradient, ReduceOp::Sum, |dim| dim != 1)?.reshape(filters))
        }))
    }
}

fn geometry(
    input: Shape,
    weight: Shape,
    stride: [usize; 2],
    padding: Padding,
    dilation: [usize; 2],
    groups: i64,
) -> Result<Convolution> {
    let [images, channels, height, width] = *input else {
        bail!(
            Shape,
            "the input must have shape [batch, channels, height, width] or [channels, height, width], not {input}"
        );
    };
    let [filters @ (1..), in_channels @ (1..), rows @ (1..), columns @ (1..)] = *weight else {
        bail!(
            Shape,
            "the weight must have shape [outChannels, inChannels / groups, height, width] with no size of 0, not {weight}"
        );
    };
    let groups = usize::try_from(groups)
        .ok()
        .filter(|&count| count > 0 && filters.is_multiple_of(count))
        .ok_or_else(|| talario_core::error!(Argument, "the {filters} filters cannot be split into {groups} groups"))?;
    ensure!(
        channels == in_channels * groups,
        Shape,
        "the input {input} has {channels} channels, but a weight of shape {weight} takes {}",
        in_channels * groups
    );
    ensure!(height > 0 && width > 0, Shape, "the images of {input} are empty");

    let (plane, kernel) = ([height, width], [rows, columns]);
    let total_padding = match padding {
        Padding::Sizes(sizes) => sizes.pair("padding", 0)?.map(|side| 2 * side),
        Padding::Same if stride == [1, 1] => [0, 1].map(|axis| (kernel[axis] - 1) * dilation[axis]),
        Padding::Same => bail!(Argument, "padding 'same' needs a stride of 1, not {stride:?}"),
    };
    let mut output = [0; 2];
    for axis in 0..2 {
        let (span, room) = span_and_room(kernel[axis], dilation[axis], plane[axis], total_padding[axis])?;
        ensure!(
            span <= room,
            Shape,
            "the filters of {weight} span {span}, but the padded input {input} has only {room}"
        );
        output[axis] = (room - span) / stride[axis] + 1;
    }
    let padding = total_padding.map(|total| total / 2);
    Ok(Convolution {
        images,
        groups,
        in_channels,
        out_channels: filters / groups,
        input: plane,
        output,
        kernel,
        stride,
        padding,
        dilation,
    })
}
