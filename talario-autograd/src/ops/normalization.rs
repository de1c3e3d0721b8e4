//! Normalisation layers.

use talario_core::kernel::Program;
use talario_core::{Array, Result, Shape, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::formula::{Source, mapped, mapped_pair};
use super::pointwise::combine;
use super::reduced::Reduced;
use crate::tape::{Saved, is_grad_enabled, is_recomputing, no_grad};
use crate::{Functional, Ints, Operand, Tensor};

#[ops]
impl Functional {
    /// Gives the last dimensions, of shape `normalizedShape`, a mean of 0 and a variance of 1, then scales and shifts them.
    #[op(samples(
        "[a,b+2], (b+2), [b+2], [b+2]",
        "[a,b+1,c+1], (b+1,c+1), eps=0.1",
        "[0,a], a, [a]",
        "[a,70], 70, None, [70]"
    ))]
    pub fn layer_norm(
        input: &Tensor,
        normalized_shape: Ints,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1e-5)] eps: f64,
    ) -> Result<Tensor> {
        let over = trailing(input, normalized_shape.shape()?, [weight, bias])?;
        standardize(input, Moments::of(input, over, true)?, eps, [weight, bias])
    }

    /// Divides the last dimensions, of shape `normalizedShape`, by their root mean square, then scales them.
    /// `eps` is float32's epsilon by default.
    #[op(samples("[a,b+1], (b+1), [b+1]", "[a,b,c], (b,c), eps=0.1"))]
    pub fn rms_norm(
        input: &Tensor,
        normalized_shape: Ints,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] eps: Option<f64>,
    ) -> Result<Tensor> {
        let over = trailing(input, normalized_shape.shape()?, [weight, None])?;
        standardize(input, Moments::of(input, over, false)?, eps.unwrap_or(f32::EPSILON.into()), [weight, None])
    }

    /// Normalises each group of channels of each sample of [batch, channels, ..], then scales and shifts each channel.
    #[op(samples("[n,2*c,h+2], 2, [2*c], [2*c]", "[n,c,h+1,w+1], c, eps=0.1"))]
    pub fn group_norm(
        input: &Tensor,
        num_groups: i64,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] bias: Option<&Tensor>,
        #[default(1e-5)] eps: f64,
    ) -> Result<Tensor> {
        let (shape, channels) = (input.shape(), channels_of(input, [("weight", weight), ("bias", bias)])?);
        ensure!(
            num_groups > 0 && channels as i64 % num_groups == 0,
            Argument,
            "{channels} channels cannot be split into {num_groups} groups"
        );
        let (groups, each) = (num_groups as usize, channels / num_groups as usize);
        let grouped = input.reshape([shape[0], groups, each, shape[2..].iter().product()])?;
        let [weight, bias] =
            [weight, bias].map(|tensor| tensor.map(|tensor| tensor.reshape([groups, each, 1])).transpose());
        let over = Reduced::of(&grouped, [2, 3].into(), true)?;
        standardize(&grouped, Moments::of(&grouped, over, true)?, eps, [weight?.as_ref(), bias?.as_ref()])?
            .reshape_to(shape)
    }

    /// Normalises each channel of [batch, channels, ..], then scales and shifts it. In training it uses the batch's
    /// statistics, and moves the running ones towards them by `momentum`. Otherwise it uses the running ones.
    #[op(samples(
        "[n+2,c,h], constant[c], constant[c], [c], [c], true",
        "[n+2,c], None, None, training=true, eps=0.1",
        "[n,c,h,w], constant[c], constant[c], [c], [c]"
    ))]
    pub fn batch_norm(
        input: &Tensor,
        running_mean: Option<&Tensor>,
        running_var: Option<&Tensor>,
        #[default(None)] weight: Option<&Tensor>,
        #[default(None)] bias: Option<&Tensor>,
        #[default(false)] training: bool,
        #[default(0.1)] momentum: f64,
        #[default(1e-5)] eps: f64,
    ) -> Result<Tensor> {
        if input.shape() == [0] {
            return input.copy();
        }
        let channels = channels_of(
            input,
            [("weight", weight), ("bias", bias), ("runningMean", running_mean), ("runningVar", running_var)],
        )?;
        let running = running_mean.zip(running_var);
        ensure!(
            running.is_some() || training && running_mean.or(running_var).is_none(),
            Argument,
            "it needs both runningMean and runningVar, or in training, neither"
        );
        let tracked = running.is_some_and(|(mean, variance)| mean.is_tracked() || variance.is_tracked());
        ensure!(!tracked, Autograd, "the running statistics have no gradient; detach() them");
        let along: Shape = (0..input.dim()).map(|dim| if dim == 1 { channels } else { 1 }).collect();
        let per_channel = |tensor: Option<&Tensor>| tensor.map(|tensor| tensor.reshape_to(along)).transpose();
        let (weight, bias) = (per_channel(weight)?, per_channel(bias)?);

        if let (false, Some((mean, variance))) = (training, running) {
            let scale = variance.reshape_to(along)?.float()?.add(eps)?.rsqrt()?.mul(or_number(weight.as_ref(), 1.0))?;
            let shift = mean.reshape_to(along)?.neg()?.mul(&scale)?.add(or_number(bias.as_ref(), 0.0))?;
            return shift.addcmul(input, &scale)?.to_dtype(input.dtype());
        }
        let over = Reduced::of(input, (0..input.dim() as i64).filter(|&dim| dim != 1).collect(), true)?;
        ensure!(
            over.count() != 1,
            Shape,
            "training needs more than one value for each channel, but the input has shape {}",
            input.shape()
        );
        let moments = Moments::of(input, over, true)?;
        let running = running.filter(|_| over.count() > 0 && !is_recomputing());
        if let Some(((running_mean, running_var), mean)) = running.zip(moments.mean.as_ref()) {
            let (program, list) = (Program::default(), Shape::new(&[channels])?);
            let (running_mean, running_var) = (running_mean.array(), running_var.array());
            let towards = |running: &Array, batch: &Tensor, divisor: usize| -> Result<_> {
                let batch = program.input(&batch.array().reshape(list)?) / divisor as f64;
                Ok(batch.fma(momentum, program.input(running) * (1.0 - momentum)))
            };
            let (mean, variance) =
                (towards(&running_mean, mean, 1)?, towards(&running_var, &moments.squares, over.count() - 1)?);
            program.assign([(&*running_mean, mean), (&*running_var, variance)], true)?;
        }
        standardize(input, moments, eps, [weight.as_ref(), bias.as_ref()])
    }
}

/// The mean over some dimensions, and the sum of the squared distances from it. Two passes keep that accurate.
struct Moments {
    over: Reduced,
    /// Without it, the distances are from 0.
    mean: Option<Tensor>,
    squares: Tensor,
}

impl Moments {
    /// As constants. The gradient of `standardize` accounts for them.
    fn of(input: &Tensor, over: Reduced, centered: bool) -> Result<Self> {
        no_grad(|| Self::on_tape(input, over, centered))
    }

    fn on_tape(input: &Tensor, over: Reduced, centered: bool) -> Result<Self> {
        if !centered {
            return Ok(Self { over, mean: None, squares: over.sum(&mapped([input], FLOAT, |[x]| x * x)?)? });
        }
        let mean = mapped([&over.sum(input)?], FLOAT, |[sum]| sum / over.count() as f64)?;
        let squares = over.sum(&mapped([input, &mean], FLOAT, |[x, mean]| x.squared_difference(mean))?)?;
        Ok(Self { over, mean: Some(mean), squares })
    }

    /// The mean, and what the distances from it are multiplied by.
    fn mean_and_scale(self, eps: f64) -> Result<(Option<Tensor>, Tensor)> {
        let count = self.over.count() as f64;
        // Squares that overflow would give a scale of 0, and an output that looks sound. Zero times infinity makes it NaN.
        let scale = mapped([&self.squares], FLOAT, |[squares]| squares.fma(0.0, 1.0) / (squares / count + eps).sqrt())?;
        Ok((self.mean, scale))
    }
}

fn or_number(tensor: Option<&Tensor>, number: f64) -> Operand<'_> {
    tensor.map_or(number.into(), Operand::Tensor)
}

/// The last dimensions of the input, after checking that they and the parameters have this shape.
fn trailing(input: &Tensor, shape: Shape, parameters: [Option<&Tensor>; 2]) -> Result<Reduced> {
    input.expect_floating("the input")?;
    ensure!(
        !shape.is_empty() && input.shape().ends_with(&shape),
        Shape,
        "the input has shape {}, which does not end in {shape}",
        input.shape()
    );
    for (name, parameter) in ["weight", "bias"].into_iter().zip(parameters) {
        let own = parameter.map_or(shape, Tensor::shape);
        ensure!(own == shape, Shape, "the {name} has shape {own}, but normalizedShape is {shape}");
    }
    Reduced::of(input, (-(shape.len() as i64)..0).collect(), true)
}

/// The number of channels, after checking that each parameter has an element for each.
pub(super) fn channels_of<const N: usize>(input: &Tensor, parameters: [(&str, Option<&Tensor>); N]) -> Result<usize> {
    input.expect_floating("the input")?;
    ensure!(input.dim() >= 2, Shape, "the input must have shape [batch, channels, ..], not {}", input.shape());
    let channels = input.shape()[1];
    for (name, parameter) in parameters {
        let Some(parameter) = parameter else { continue };
        parameter.expect_floating(name)?;
        ensure!(
            parameter.shape() == [channels],
            Shape,
            "{name} has shape {}, but the input {} has {channels} channels",
            parameter.shape(),
            input.shape()
        );
    }
    Ok(channels)
}

/// `(input - mean) / sqrt(squares / count + eps) * weight + bias`, where the statistics are the input's own.
fn standardize(input: &Tensor, moments: Moments, eps: f64, [weight, bias]: [Option<&Tensor>; 2]) -> Result<Tensor> {
    let (over, centered) = (moments.over, moments.mean.is_some());
    let (count, kept) = (over.count() as f64, moments.mean_and_scale(eps)?);
    let (mean, w, b) = (or_number(kept.0.as_ref(), 0.0), or_number(weight, 1.0), or_number(bias, 0.0));
    let output = combine([input.into(), mean, (&kept.1).into(), w, b], input.dtype(), |[x, mean, scale, w, b]| {
        x.scaled_difference(mean, scale).fma(w, b)
    })?;

    let is_per_statistic = [weight, bias].iter().flatten().all(|parameter| parameter.shape() == over.shape(true));
    // The reduced dimensions that the parameters are the same along, if there are any: a batch, or a plane.
    let shared = match [weight, bias].iter().flatten().next().map(|parameter| parameter.shape()) {
        _ if !centered => None,
        _ if is_per_statistic => Some(over),
        Some(shape) if shape.last() == Some(&1) => Some(Reduced::of(input, (-1).into(), true)?),
        _ => None,
    };
    let (x, w) = (Saved::new(input), Saved::operand(w));
    Ok(Tensor::with_gradient(output, [Some(input), weight, bias], move |gradient, sink| {
        let (mean, scale) = &match is_grad_enabled() {
            true => Moments::on_tape(&x.tensor()?, over, centered)?.mean_and_scale(eps)?,
            false => kept.clone(),
        };
        let mean = &or_number(mean.as_ref(), 0.0);
        let operands: [&dyn Source; 5] = [gradient, &x, mean, scale, &w];
        let through = |shift: Tensor, stretch: Tensor| {
            let shift = or_number(centered.then_some(&shift), 0.0);
            mapped(
                [gradient, &x, mean, scale, &w, &stretch, &shift],
                FLOAT,
                |[g, x, mean, scale, w, stretch, shift]| {
                    let along_input = x.scaled_difference(mean, scale) * stretch;
                    let absorbed = if centered { along_input + shift } else { along_input };
                    absorbed.fma(-count.recip(), g * w) * scale
                },
            )
        };
        if let Some(shared) = shared {
            // The parameters' gradients and the input's then all come from the same two sums.
            let shift = shared.sum(gradient)?;
            let products = mapped([gradient, &x, mean], FLOAT, |[g, x, mean]| g * (x - mean))?;
            let stretch = mapped([&shared.sum(&products)?, scale], FLOAT, |[sum, scale]| sum * scale)?;
            sink.give(2, || Ok(shift.clone()))?;
            sink.give(1, || Ok(stretch.clone()))?;
            return sink.give(0, || {
                if !is_per_statistic {
                    let weighted = |sums: &Tensor| over.sum(&mapped([sums, &w], FLOAT, |[sum, w]| sum * w)?);
                    return through(weighted(&shift)?, weighted(&stretch)?);
                }
                let operands: [&dyn Source; 7] = [gradient, &x, mean, scale, &w, &stretch, &shift];
                mapped(operands, FLOAT, |[g, x, mean, scale, w, stretch, shift]| {
                    let absorbed = x.scaled_difference(mean, scale).fma(stretch, shift);
                    absorbed.fma(-count.recip(), g) * (w * scale)
                })
            });
        }
        sink.give(2, || Ok(gradient.clone()))?;
        sink.give(1, || mapped(operands, FLOAT, |[g, x, mean, scale, _]| g * x.scaled_difference(mean, scale)))?;
        sink.give(0, || {
            let [shift, stretch] =
                mapped_pair(operands, |[g, x, mean, scale, w]| [g * w, g * w * x.scaled_difference(mean, scale)])?;
            through(over.sum(&shift)?, over.sum(&stretch)?)
        })
    }))
}
