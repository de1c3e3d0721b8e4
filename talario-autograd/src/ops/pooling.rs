//! Pooling.

use talario_core::kernel::{Divisor, Pooling, ScatterOp, map};
use talario_core::{Array, DType, Result, bail, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::convolution::{as_one_row, span_and_room};
use super::formula::mapped;
use super::ordering::OWN_INDICES;
use crate::registry::Output;
use crate::tape::Saved;
use crate::{Functional, Ints, Tensor};

#[ops]
impl Functional {
    /// The largest element of each window. The stride is the window's size by default.
    #[op(rust_only)]
    pub fn max_pool1d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
    ) -> Result<Tensor> {
        Ok(Self::max_pool1d_indexed_with(input, kernel_size, stride, padding, dilation, ceil_mode)?.0)
    }

    /// The largest element of each window. The stride is the window's size by default.
    #[op(rust_only)]
    pub fn max_pool2d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
    ) -> Result<Tensor> {
        Ok(Self::max_pool2d_indexed_with(input, kernel_size, stride, padding, dilation, ceil_mode)?.0)
    }

    /// `max_pool1d`, and each maximum's index.
    #[op(rust_only)]
    pub fn max_pool1d_indexed(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
    ) -> Result<(Tensor, Tensor)> {
        let (kernel, stride) = (kernel_size.as_columns("kernelSize", 1)?, stride.as_columns("stride", 1)?);
        let (padding, dilation) = (padding.as_columns("padding", 0)?, dilation.as_columns("dilation", 1)?);
        let (maxima, indices) =
            Self::max_pool2d_indexed_with(&as_one_row(input)?, kernel, stride, padding, dilation, ceil_mode)?;
        Ok((maxima.squeeze_with(-2)?, indices.squeeze_with(-2)?))
    }

    /// `max_pool2d`, and each maximum's row-major position in its image.
    #[op(rust_only)]
    pub fn max_pool2d_indexed(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
    ) -> Result<(Tensor, Tensor)> {
        maxima(input, geometry(input, kernel_size, stride, padding, dilation, ceil_mode)?)
    }

    /// The largest element of each window, with its index if asked for. The stride is the window's size by default.
    /// @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "maxPool1d", samples("[n,c,h+1], 2", "[c,h+4], 3, 2, 1, 2, true, true"))]
    fn any_max_pool1d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
        #[default(false)] return_indices: bool,
    ) -> Result<Output> {
        let both = Self::max_pool1d_indexed_with(input, kernel_size, stride, padding, dilation, ceil_mode)?;
        Ok(Output::first_or_both(both, return_indices))
    }

    /// The largest element of each window, with its row-major position in its image if asked for. The stride is the
    /// window's size by default.
    /// @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(
        php_only = "maxPool2d",
        samples(
            "[n,c,h+1,w+1], 2",
            "[c,h+2,w+2], 3, 2, 1, ceilMode=true, returnIndices=true",
            "[c,40,h+30], 3, 1",
            "[c,h+16,w+16], 17",
            "[n,c,h+2,w+4], (2,3), (1,2), (1,0), (2,2)"
        )
    )]
    fn any_max_pool2d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] dilation: Ints,
        #[default(false)] ceil_mode: bool,
        #[default(false)] return_indices: bool,
    ) -> Result<Output> {
        let both = Self::max_pool2d_indexed_with(input, kernel_size, stride, padding, dilation, ceil_mode)?;
        Ok(Output::first_or_both(both, return_indices))
    }

    /// The mean of each window. The stride is the window's size by default.
    #[op(samples("[n,c,h+1], 2", "[c,h+2], 3, 2, 1, true, false"))]
    pub fn avg_pool1d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(false)] ceil_mode: bool,
        #[default(true)] count_include_pad: bool,
    ) -> Result<Tensor> {
        let (kernel, stride) = (kernel_size.as_columns("kernelSize", 1)?, stride.as_columns("stride", 1)?);
        let padding = padding.as_columns("padding", 0)?;
        Self::avg_pool2d_with(&as_one_row(input)?, kernel, stride, padding, ceil_mode, count_include_pad, None)?
            .squeeze_with(-2)
    }

    /// The mean of each window. The stride is the window's size by default.
    #[op(samples(
        "[n,c,h+1,w+1], 2",
        "[c,h+2,w+2], 3, 2, 1, true",
        "[n,c,h+2,w+2], (3,2), 1, 1, countIncludePad=false",
        "[c,h+2,w+2], 3, (2,1), divisorOverride=5"
    ))]
    pub fn avg_pool2d(
        input: &Tensor,
        kernel_size: Ints,
        #[default(None)] stride: Ints,
        #[default(0)] padding: Ints,
        #[default(false)] ceil_mode: bool,
        #[default(true)] count_include_pad: bool,
        #[default(None)] divisor_override: Option<i64>,
    ) -> Result<Tensor> {
        let pooling = geometry(input, kernel_size, stride, padding, 1.into(), ceil_mode)?;
        let divisor = match divisor_override.map(|divisor| (divisor, i32::try_from(divisor))) {
            None if count_include_pad => Divisor::Padded,
            None => Divisor::Inside,
            Some((_, Ok(divisor))) if divisor != 0 => Divisor::Fixed(divisor),
            Some((divisor, _)) => {
                bail!(Argument, "divisorOverride must be a 32-bit integer other than 0, not {divisor}")
            }
        };
        averages(input, pooling, divisor)
    }
}

/// The largest element of each window of float32 planes, and its position.
pub(super) fn maxima(input: &Tensor, pooling: Pooling) -> Result<(Tensor, Tensor)> {
    let [maxima, positions] = pooling.max(&input.array())?;
    let saved = Saved::constant(&positions);
    Ok((input.chain(maxima, move |gradient| unpooled(gradient, pooling, &saved.array()?)), Tensor::new(positions)))
}

/// The gradient of `maxima`: planes of zeros, with each value added at its position.
fn unpooled(values: &Tensor, pooling: Pooling, positions: &Array) -> Result<Tensor> {
    let saved = Saved::constant(positions);
    Ok(values.chain(pooling.max_gradient(&values.array(), positions)?, move |gradient| {
        // A window that misses the input has position -1.
        let (planes, positions) = (gradient.flatten_with(-2, -1)?, saved.array()?);
        let inside = Tensor::new(map([&positions], DType::Int64, |[at]| at.max(0))?).flatten_with(-2, -1)?;
        let picked = planes.gathered(planes.dim() - 1, inside.array().clone(), ScatterOp::Add, OWN_INDICES)?;
        mapped([&picked.reshape_to(*positions.shape())?, &positions], FLOAT, |[g, at]| at.lt(0).select(0.0, g))
    }))
}

pub(super) fn averages(input: &Tensor, pooling: Pooling, divisor: Divisor) -> Result<Tensor> {
    input.linearly(
        move |planes| pooling.average(planes, divisor),
        move |gradient| pooling.average_gradient(gradient, divisor),
    )
}

fn geometry(
    input: &Tensor,
    kernel: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
) -> Result<Pooling> {
    let shape = input.shape();
    let ([_, height @ (1..), width @ (1..)] | [_, _, height @ (1..), width @ (1..)]) = *shape else {
        bail!(
            Shape,
            "the input must have shape [batch, channels, height, width] or [channels, height, width], with pixels, not {shape}"
        );
    };
    input.expect_float32("the input")?;
    let (plane, kernel) = ([height, width], kernel.pair("kernelSize", 1)?);
    let stride = if stride.items()?.is_empty() { kernel } else { stride.pair("stride", 1)? };
    let (padding, dilation) = (padding.pair("padding", 0)?, dilation.pair("dilation", 1)?);
    ensure!(
        kernel[0] * kernel[1] <= talario_core::MAX_ELEMENTS,
        Argument,
        "the window {kernel:?} has too many elements"
    );

    let mut output = [0; 2];
    for axis in 0..2 {
        ensure!(
            padding[axis] <= kernel[axis] / 2,
            Argument,
            "the padding {padding:?} is more than half of the window {kernel:?}"
        );
        let (span, room) = span_and_room(kernel[axis], dilation[axis], plane[axis], 2 * padding[axis])?;
        let Some(slack) = (room + if ceil_mode { stride[axis] - 1 } else { 0 }).checked_sub(span) else {
            bail!(Shape, "the window spans {span}, but the padded input {shape} has only {room}");
        };
        // Rounding up must not add a window that starts past the input.
        output[axis] = (slack / stride[axis] + 1).min((plane[axis] + padding[axis]).div_ceil(stride[axis]));
    }
    Ok(Pooling { input: plane, output, kernel, stride, padding, dilation, is_adaptive: false })
}
