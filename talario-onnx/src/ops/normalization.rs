//! Normalisations.

use smallvec::smallvec;
use talario_autograd::{Functional as F, Tensor};
use talario_core::{Result, Shape, ensure};

use super::Operator;
use super::arguments::{count, expect_float_precision, in_float, like_input, number, resolve_axes, resolve_axis};
use super::pooling::window_sums;
use super::window::Axis;
use crate::{Call, ElementType, List, Lowering, Node, Outputs, Value, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("BatchNormalization", 5..=5, batch_normalization),
    ("GroupNormalization", 3..=3, group_normalization),
    ("InstanceNormalization", 3..=3, |node| {
        let epsilon = epsilon(node)?;
        single(move |call| in_groups(call, channels(call)?, 1, epsilon))
    }),
    ("LRN", 1..=1, local_response_normalization),
    ("LayerNormalization", 2..=3, layer_normalization),
    ("LpNormalization", 1..=1, |node| {
        let (axis, power) = (node.int("axis")?.unwrap_or(-1), count(node, "p", Some(2))? as f64);
        in_float(move |input| over_nonzero(input, &input.norm_with(power, axis, true)?))
    }),
    ("MeanVarianceNormalization", 1..=1, |node| {
        let axes = List::from_slice(node.ints("axes")?.unwrap_or(&[0, 2, 3]));
        in_float(move |input| {
            let axes = resolve_axes(Some(&axes), input.dim())?;
            input.sub(&input.mean_with(axes, true, None)?)?.div(&input.std_with(axes, 0.0, true)?.add(1e-9)?)
        })
    }),
    ("RMSNormalization", 2..=2, rms_normalization),
];

fn epsilon(node: &Node<'_>) -> Result<f64> {
    number(node, "epsilon", 1e-5)
}

fn channels(call: &Call<'_>) -> Result<usize> {
    let own = call.shape(0)?;
    ensure!(own.len() >= 2, Shape, "the input must have shape [batch, channels, ..], not {own}");
    Ok(own[1])
}

/// A quotient that is the dividend where the divisor is 0.
pub fn over_nonzero(dividend: &Tensor, divisor: &Tensor) -> Result<Tensor> {
    dividend.div(&divisor.r#where(&divisor.ne(0)?, 1.0)?)
}

fn batch_normalization(node: &Node<'_>) -> Result<Lowering> {
    let (epsilon, momentum) = (epsilon(node)?, number(node, "momentum", 0.9)?);
    let is_training = node.flag("training_mode", false)?;
    ensure!(node.flag("spatial", true)?, File, "statistics for each pixel");
    let has_statistics = (1..node.output_count()).any(|at| node.has_output(at));
    ensure!(is_training || !has_statistics, File, "outputs for statistics without training_mode");
    multiple(move |call| {
        let input = if call.shape(0)?.len() == 1 { call.float(0)?.unsqueeze(1)? } else { call.float(0)? };
        let (scale, bias) = (call.float(1)?, call.float(2)?);
        let (mean, variance) = (call.float(3)?.detach(), call.float(4)?.detach());
        let running = (!is_training).then_some((&mean, &variance)).unzip();
        let output = F::batch_norm_with(&input, running.0, running.1, &scale, &bias, is_training, 0.0, epsilon)?;
        let mut outputs: Outputs = smallvec![like_input(call, output.reshape(call.shape(0)?)?)?];
        if is_training {
            let axes: Shape = (0..input.dim()).filter(|&dim| dim != 1).collect();
            let batch = [input.mean_with(axes, false, None)?, input.var_with(axes, 0.0, false)?];
            for (new, old) in batch.iter().zip([&mean, &variance]) {
                outputs.push(Value::new(new.detach().lerp(old, momentum)?, call.ty(3)?)?);
            }
        }
        Ok(outputs)
    })
}

/// `sharing` channels have each scale and each bias.
fn in_groups(call: &Call<'_>, groups: usize, sharing: usize, epsilon: f64) -> Result<Value> {
    let per_channel =
        |at| if sharing == 1 { call.float(at) } else { call.float(at)?.repeat_interleave(sharing as i64) };
    like_input(call, F::group_norm_with(&call.float(0)?, groups as i64, &per_channel(1)?, &per_channel(2)?, epsilon)?)
}

fn group_normalization(node: &Node<'_>) -> Result<Lowering> {
    expect_float_precision(node, "stash_type")?;
    let (groups, epsilon, is_per_group) = (count(node, "num_groups", None)?, epsilon(node)?, node.opset() < 21);
    single(move |call| in_groups(call, groups, if is_per_group { channels(call)? / groups } else { 1 }, epsilon))
}

fn layer_normalization(node: &Node<'_>) -> Result<Lowering> {
    expect_float_precision(node, "stash_type")?;
    let stashed = node.element_type("stash_type")?.unwrap_or(ElementType::FLOAT32);
    let (axis, epsilon) = (node.int("axis")?.unwrap_or(-1), epsilon(node)?);
    let has_statistics = node.has_output(1) || node.has_output(2);
    multiple(move |call| {
        let (input, own, scale, bias) = (call.float(0)?, call.shape(0)?, call.float(1)?, call.optional_float(2)?);
        let first = resolve_axis(axis, own.len())?;
        let output = if std::iter::once(&scale).chain(&bias).all(|tensor| *tensor.shape() == own[first..]) {
            F::layer_norm_with(&input, &own[first..], &scale, bias.as_ref(), epsilon)?
        } else {
            let scaled = F::layer_norm_with(&input, &own[first..], None, None, epsilon)?.mul(&scale.expand(own)?)?;
            bias.map_or(Ok(scaled.clone()), |bias| scaled.add(&bias.expand(own)?))?
        };
        let mut outputs: Outputs = smallvec![like_input(call, output)?];
        if has_statistics {
            let axes: Shape = (first..own.len()).collect();
            outputs.push(Value::new(input.mean_with(axes, true, None)?, stashed)?);
            outputs.push(Value::new(input.var_with(axes, 0.0, true)?.add(epsilon)?.rsqrt()?, stashed)?);
        }
        Ok(outputs)
    })
}

fn rms_normalization(node: &Node<'_>) -> Result<Lowering> {
    expect_float_precision(node, "stash_type")?;
    let (axis, epsilon) = (node.int("axis")?.unwrap_or(-1), epsilon(node)?);
    single(move |call| {
        let (input, own, scale) = (call.float(0)?, call.shape(0)?, call.float(1)?);
        let sizes = &own[resolve_axis(axis, own.len())?..];
        let output = match *scale.shape() == *sizes {
            true => F::rms_norm_with(&input, sizes, &scale, epsilon)?,
            false => F::rms_norm_with(&input, sizes, None, epsilon)?.mul(&scale.expand(own)?)?,
        };
        Value::new(output, call.ty(1)?)
    })
}

fn local_response_normalization(node: &Node<'_>) -> Result<Lowering> {
    let (alpha, beta, bias) = (number(node, "alpha", 1e-4)?, number(node, "beta", 0.75)?, number(node, "bias", 1.0)?);
    let kernel = count(node, "size", None)?;
    single(move |call| {
        let (input, size) = (call.float(0)?, channels(call)?);
        // A window of even size reaches further forwards, where PyTorch's reaches further back.
        let [before, after] = [(kernel - 1) / 2, kernel / 2].map(|reach| reach.min(size));
        let axis =
            Axis { input: size, output: size, kernel: before + 1 + after, stride: 1, dilation: 1, before, after };
        let squares = window_sums(&input.square()?, 1, &[axis])?;
        like_input(call, input.mul(&squares.mul(alpha / kernel as f64)?.add(bias)?.pow(-beta)?)?)
    })
}
