//! Convolution.

use talario_core::kernel::Convolution;
use talario_core::{Layout, Result, Shape, bail, ensure};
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

/// Sequences as images of one row.
pub(super) fn as_one_row(input: &Tensor) -> Result<Tensor> {
    let shape = input.shape();
    ensure!(
        matches!(shape.len(), 2 | 3),
        Shape,
        "the input must have shape [batch, channels, length] or [channels, length], not {shape}"
    );
    input.unsqueeze(-2)
}

#[ops]
impl Functional {
    /// Slides filters of shape [outChannels, inChannels / groups, length] over sequences of shape
    /// [batch, inChannels, length], or over one sequence.
    #[op(samples(
        "[n,c,h+2], [o,c,3], [o]",
        "[2*c,h+4], [2*o,c,2], None, 2, 1, 3, 2",
        "[n,c,h], [o,c,4], padding='same'"
    ))]
    pub fn conv1d(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1)] stride: Ints,
        #[default(0)] padding: Padding,
        #[default(1)] dilation: Ints,
        #[default(1)] groups: i64,
    ) -> Result<Tensor> {
        let padding = match padding {
            Padding::Sizes(sizes) => Padding::Sizes(sizes.as_columns("padding", 0)?),
            same => same,
        };
        let (stride, dilation) = (stride.as_columns("stride", 1)?, dilation.as_columns("dilation", 1)?);
        Self::conv2d_with(&as_one_row(input)?, &filters_as_one_row(weight)?, bias, stride, padding, dilation, groups)?
            .squeeze_with(-2)
    }

    /// Slides filters of shape [outChannels, inChannels / groups, height, width] over images of shape
    /// [batch, inChannels, height, width], or over one image.
    #[op(samples(
        "[n,c,h+2,w+2], [o,c,3,3], [o], padding=1",
        "[n,c,h+2,w+1], [o,c,3,2]",
        "[2,2*c,h+4,w+4], [2*o,c,2,3], [2*o], (2,3), (1,2), (2,1), 2",
        "[c,h,w], [o,c,2,3], padding='same'",
        "[n,c,h+3,w+3], [c,1,3,3], groups=c, stride=2, padding=3",
        "[n,c,h+7,w+9], [o,c,4,5], stride=(4,3), padding=(0,2)",
        "[n,c,h+8,w+2], [o,c,4,2], stride=(4,5), dilation=(2,1)",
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
        expect_operands(input, weight, bias, weight.shape()[0])?;
        convolved(conv, input, weight, bias)
    }

    /// `convTranspose2d` for sequences of shape [batch, inChannels, length], or one sequence.
    #[op(samples("[n,c,h+1], [c,o,3], [o], 2, 1, 1"))]
    pub fn conv_transpose1d(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(0)] output_padding: Ints,
        #[default(1)] groups: i64,
        #[default(1)] dilation: Ints,
    ) -> Result<Tensor> {
        let (stride, dilation) = (stride.as_columns("stride", 1)?, dilation.as_columns("dilation", 1)?);
        let (padding, extra) = (padding.as_columns("padding", 0)?, output_padding.as_columns("outputPadding", 0)?);
        let (input, weight) = (as_one_row(input)?, filters_as_one_row(weight)?);
        Self::conv_transpose2d_with(&input, &weight, bias, stride, padding, extra, groups, dilation)?.squeeze_with(-2)
    }

    /// The adjoint of `conv2d`, which enlarges images by `stride`. The weight has shape
    /// [inChannels, outChannels / groups, height, width]. `padding` crops both sides, and `outputPadding` extends one.
    #[op(samples(
        "[n,c,h,w], [c,o,3,2], [o]",
        "[n,2*c,h+1,w+1], [2*c,o,3,3], [2*o], (2,3), 1, (1,0), 2",
        "[c,h+1,w+1], [c,o,2,3], None, 1, (0,2), (2,1), 1, 3"
    ))]
    pub fn conv_transpose2d(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(0)] output_padding: Ints,
        #[default(1)] groups: i64,
        #[default(1)] dilation: Ints,
    ) -> Result<Tensor> {
        if input.dim() == 3 {
            let batch = input.unsqueeze(0)?;
            return Self::conv_transpose2d_with(
                &batch,
                weight,
                bias,
                stride,
                padding,
                output_padding,
                groups,
                dilation,
            )?
            .squeeze_with(0);
        }
        let (shape, filters) = (input.shape(), weight.shape());
        ensure!(
            shape.len() == 4
                && filters.len() == 4
                && shape[1] == filters[0]
                && !shape[1..].contains(&0)
                && !filters.contains(&0),
            Shape,
            "the input {shape} and the weight {filters} must have shapes [batch, inChannels, height, width] and [inChannels, outChannels / groups, height, width]"
        );
        let (stride, dilation) = (stride.pair("stride", 1)?, dilation.pair("dilation", 1)?);
        let (crop, extra) = (padding.pair("padding", 0)?, output_padding.pair("outputPadding", 0)?);
        let mut enlarged = Shape::new(&[shape[0], filters[1].saturating_mul(groups.max(0) as usize), 0, 0])?;
        for axis in 0..2 {
            ensure!(
                extra[axis] < stride[axis].max(dilation[axis]),
                Argument,
                "outputPadding {extra:?} must be below the stride or the dilation"
            );
            let full =
                (shape[2 + axis] - 1) * stride[axis] + (filters[2 + axis] - 1) * dilation[axis] + extra[axis] + 1;
            ensure!(full > 2 * crop[axis], Shape, "the padding {crop:?} leaves nothing of a side of {full}");
            enlarged[2 + axis] = full - 2 * crop[axis];
        }
        let conv = geometry(Layout::contiguous(enlarged)?.shape, filters, stride, padding.into(), dilation, groups)?;
        let conv = Convolution { output: [shape[2], shape[3]], ..conv };
        expect_operands(input, weight, bias, enlarged[1])?;
        let output = input_gradient(conv, input, weight)?;
        bias.map_or(Ok(output.clone()), |bias| output.add(&bias.reshape([enlarged[1], 1, 1])?))
    }
}

/// The first of a convolution's three passes. The gradients of each are the other two.
fn convolved(conv: Convolution, input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let output = conv.forward(&input.array(), &weight.array(), bias.map(Tensor::array).as_deref())?;
    let (saved_input, saved_weight) = (Saved::for_gradient_of(weight, input), Saved::for_gradient_of(input, weight));
    Ok(Tensor::with_gradient(output, [Some(input), Some(weight), bias], move |gradient, sink| {
        let gradient = &gradient.contiguous()?;
        sink.give(0, || input_gradient(conv, gradient, &saved_weight.tensor()?))?;
        sink.give(1, || weight_gradient(conv, gradient, &saved_input.tensor()?))?;
        sink.give(2, || {
            let filters = gradient.shape()[1];
            gradient.summed_to(&Shape::new(&[filters, 1, 1])?)?.reshape_to(Shape::new(&[filters])?)
        })
    }))
}

fn input_gradient(conv: Convolution, outer: &Tensor, weight: &Tensor) -> Result<Tensor> {
    let output = conv.input_gradient(&outer.array(), &weight.array())?;
    let (saved_outer, saved_weight) = (Saved::for_gradient_of(weight, outer), Saved::for_gradient_of(outer, weight));
    Ok(Tensor::with_gradient(output, [Some(outer), Some(weight)], move |gradient, sink| {
        let gradient = &gradient.contiguous()?;
        sink.give(0, || convolved(conv, gradient, &saved_weight.tensor()?, None))?;
        sink.give(1, || weight_gradient(conv, &saved_outer.tensor()?, gradient))
    }))
}

fn weight_gradient(conv: Convolution, outer: &Tensor, input: &Tensor) -> Result<Tensor> {
    let output = conv.weight_gradient(&outer.array(), &input.array())?;
    let (saved_outer, saved_input) = (Saved::for_gradient_of(input, outer), Saved::for_gradient_of(outer, input));
    Ok(Tensor::with_gradient(output, [Some(outer), Some(input)], move |gradient, sink| {
        sink.give(0, || convolved(conv, &saved_input.tensor()?, gradient, None))?;
        sink.give(1, || input_gradient(conv, &saved_outer.tensor()?, gradient))
    }))
}

fn filters_as_one_row(weight: &Tensor) -> Result<Tensor> {
    ensure!(weight.dim() == 3, Shape, "the weight must have 3 dimensions, not shape {}", weight.shape());
    weight.unsqueeze(2)
}

/// Checks the dtypes, and the shape of the bias.
fn expect_operands(input: &Tensor, weight: &Tensor, bias: Option<&Tensor>, channels: usize) -> Result<()> {
    input.expect_float32("the input")?;
    weight.expect_float32("the weight")?;
    if let Some(bias) = bias {
        bias.expect_float32("the bias")?;
        ensure!(
            bias.shape() == [channels],
            Shape,
            "the bias has shape {}, but there are {channels} filters",
            bias.shape()
        );
    }
    Ok(())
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
    let padding = total_padding.map(|total| total as isize / 2);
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
