//! Convolutions.

use smallvec::smallvec;
use talario_autograd::{Functional as F, Ints, Tensor};
use talario_core::{DType, Dims, Result, Shape, ensure};

use super::Operator;
use super::arguments::{choice, count, like_input, shape_of, sizes};
use super::generators::{positions, turned_along};
use super::parts::padded;
use super::window::{AutoPad, Axis, Window, each, patches, size_list};
use crate::{Call, List, Lowering, Node, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("CausalConvWithState", 2..=4, causal_conv_with_state),
    ("Col2Im", 3..=3, col_to_im),
    ("Conv", 2..=3, conv),
    ("ConvTranspose", 2..=3, conv_transpose),
];

/// The sizes of a filter, from the shape of the weights.
pub fn kernel_of(weight: &Shape) -> &[usize] {
    weight.get(2..).unwrap_or_default()
}

/// The weights as float32. 16-bit ones are converted once, so that they also stay packed.
fn filters(call: &Call<'_>) -> Result<Tensor> {
    let own = call.tensor(1)?;
    if own.dtype() == DType::Float32 { Ok(own) } else { call.once("filters", &[1], || own.float()) }
}

/// A float32 convolution along one, two or three axes.
pub fn convolved(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    axes: &[Axis],
    groups: usize,
) -> Result<Tensor> {
    // The ops take one margin for both ends, which will do if it gives as many windows.
    let (input, padding) = if axes.iter().all(|axis| axis.steps(axis.before, false) == axis.output) {
        (input.clone(), each(axes, |axis| axis.before))
    } else {
        let margins: Dims<_> = axes.iter().map(|axis| [axis.before as i64, axis.after as i64]).collect();
        (padded(input, &margins, 0.into())?, each(axes, |_| 0))
    };
    let (stride, dilation, groups) = (each(axes, |axis| axis.stride), each(axes, |axis| axis.dilation), groups as i64);
    match axes.len() {
        1 => F::conv1d_with(&input, weight, bias, stride, padding, dilation, groups),
        2 => F::conv2d_with(&input, weight, bias, stride, padding, dilation, groups),
        _ => F::conv3d_with(&input, weight, bias, stride, padding, dilation, groups),
    }
}

fn conv(node: &Node<'_>) -> Result<Lowering> {
    let (window, groups) = (Window::new(node)?, count(node, "group", Some(1))?);
    single(move |call| {
        let axes = window.over(call.shape(0)?, kernel_of(&call.shape(1)?))?;
        like_input(call, convolved(&call.float(0)?, &filters(call)?, call.optional_float(2)?.as_ref(), &axes, groups)?)
    })
}

fn conv_transpose(node: &Node<'_>) -> Result<Lowering> {
    let (window, groups) = (Window::new(node)?, count(node, "group", Some(1))? as i64);
    let (extras, wanted) = (size_list(node, "output_padding", 0, 1)?, size_list(node, "output_shape", 0, 2)?);
    single(move |call| {
        let axes = window.stated(call.shape(0)?, kernel_of(&call.shape(1)?))?;
        // Some exporters list the batch and the channels too.
        let wanted = if wanted.len() == axes.len() + 2 { &wanted[2..] } else { &wanted[..] };
        let agree = [&*extras, wanted].iter().all(|list| list.is_empty() || list.len() == axes.len());
        ensure!(agree, Shape, "its output_padding or output_shape does not have {} sizes", axes.len());

        // What is cut from each end of the whole result. Less than nothing adds zeros.
        let crop = |(at, axis): (usize, &Axis)| {
            let extra = extras.get(at).copied().unwrap_or(0) as i64;
            let is_same = window.auto_pad != AutoPad::NotSet;
            let Some(size) = wanted.get(at).copied().or(is_same.then_some(axis.input * axis.stride)) else {
                return [axis.before as i64, axis.after as i64 - extra];
            };
            let total = (axis.input as i64 - 1) * axis.stride as i64 + axis.span() as i64 + extra - size as i64;
            let before = (total.max(0) + i64::from(window.auto_pad != AutoPad::SameUpper)) / 2;
            [before, total - before - extra]
        };
        let crops: Dims<_> = axes.iter().enumerate().map(crop).collect();
        let (input, weight, bias) = (call.float(0)?, filters(call)?, call.optional_float(2)?);
        let (stride, dilation) = (each(&axes, |axis| axis.stride), each(&axes, |axis| axis.dilation));
        let enlarged = |bias: Option<&Tensor>, crop: Ints, extra: Ints| match axes.len() {
            1 => F::conv_transpose1d_with(&input, &weight, bias, stride, crop, extra, groups, dilation),
            2 => F::conv_transpose2d_with(&input, &weight, bias, stride, crop, extra, groups, dilation),
            _ => F::conv_transpose3d_with(&input, &weight, bias, stride, crop, extra, groups, dilation),
        };
        let extras = crops.iter().map(|[before, after]| before - after);
        if extras.clone().zip(axes.iter()).all(|(extra, axis)| (0..axis.stride as i64).contains(&extra)) {
            let crops = crops.iter().map(|[before, _]| *before).collect();
            return like_input(call, enlarged(bias.as_ref(), crops, extras.collect())?);
        }
        let margins: Dims<_> = crops.iter().map(|ends| ends.map(|crop| -crop)).collect();
        let result = padded(&enlarged(None, 0.into(), 0.into())?, &margins, 0.into())?;
        match bias {
            Some(bias) => like_input(call, result.add(&turned_along(&bias, 1, result.dim())?)?),
            None => like_input(call, result),
        }
    })
}

fn causal_conv_with_state(node: &Node<'_>) -> Result<Lowering> {
    let is_gated = choice(node, "activation", &[("none", false), ("silu", true), ("swish", true)])?;
    multiple(move |call| {
        let ([batch, channels, length], [_, _, taps]) = (sizes(call, 0)?, sizes(call, 1)?);
        let kept = [batch, channels, taps.saturating_sub(1)];
        let past = call.optional_float(3)?.map_or_else(|| Tensor::zeros(kept, call.device()), Ok)?;
        ensure!(past.shape() == kept, Shape, "the past state has shape {}, not {kept:?}", past.shape());
        let (whole, bias) = (Tensor::cat_with(&[past, call.float(0)?], 2)?, call.optional_float(2)?);
        let output = F::conv1d_with(&whole, &filters(call)?, bias.as_ref(), 1, 0, 1, channels as i64)?;
        let output = if is_gated { F::silu(&output)? } else { output };
        Ok(smallvec![like_input(call, output)?, like_input(call, whole.narrow(2, length as i64, kept[2] as i64)?)?])
    })
}

fn col_to_im(node: &Node<'_>) -> Result<Lowering> {
    let window = Window::new(node)?;
    single(move |call| {
        let ([batch, rows, windows], kernel) = (sizes(call, 0)?, shape_of(&call.ints(2)?)?);
        let image = shape_of(&[1, 1].into_iter().chain(call.ints(1)?).collect::<List<_>>())?;
        let axes = window.over(image, &kernel)?;
        // The pixels are numbered from 1, so that the margins all go to a place 0 that is then dropped.
        let numbers = positions(image.numel(), call.device())?.add(1)?.reshape(image)?;
        let (places, channels) = (patches(&numbers, &axes)?, rows / kernel.numel());
        ensure!(places.shape()[2] == windows, Shape, "the image has {} blocks, not {windows}", places.shape()[2]);
        let columns = call.tensor(0)?.reshape([batch, channels, places.numel()])?;
        let zeros = Tensor::zeros_with([batch, channels, 1 + image.numel()], columns.dtype(), call.device(), false)?;
        let pixels = zeros.index_add(2, &places.flatten()?, &columns)?.narrow(2, 1, image.numel() as i64)?;
        like_input(call, pixels.unflatten(2, &image[2..])?)
    })
}
