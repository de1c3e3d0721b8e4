//! Random choices that depend on a tensor. A seed gives the same ones on every device.

use talario_core::kernel::{IndexUse, ReduceOp, map, scan, search};
use talario_core::random::Key;
use talario_core::{Array, DType, Result, Shape, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::elementary::is_finite;
use super::factories::generate;
use super::pointwise::refuse_where;
use crate::{Functional, Ints, Operand, Tensor};

#[ops]
impl Tensor {
    /// 1 with the probability that each element gives, and otherwise 0.
    #[op(not_differentiable, samples("unit[a,b]"))]
    pub fn bernoulli(&self) -> Result<Tensor> {
        self.expect_floating("the probabilities")?;
        const WRONG: &IndexUse = &IndexUse::Flags { op: "bernoulli", complaint: "a probability is not from 0 to 1" };
        refuse_where(&self.array(), WRONG, |p| !(p.ge(0.0) & p.le(1.0)))?;
        map([&*self.array()], self.dtype(), |[p]| p.index().random_uniform(Key::draw()).lt(p)).map(Self::new)
    }

    /// Sets each element to 1 with probability `p`, and otherwise to 0.
    #[op(not_differentiable, samples("[a,b]", "bool[a], 0.9", "[a,b], unit[b]"))]
    pub fn bernoulli_(&self, #[default(0.5)] p: Operand<'_>) -> Result<()> {
        let probabilities = match p {
            Operand::Tensor(p) => p.detach(),
            Operand::Scalar(p) => Self::full((), checked_probability(p.to_f64())?, &self.device())?,
        };
        self.overwrite(Operand::Tensor(&probabilities.expand(self.shape())?.bernoulli()?))
    }

    /// Indices into each row, drawn in proportion to its elements, which need not add up to 1.
    #[op(not_differentiable, samples("unit[a,b], 1", "unit[b+2], 3", "unit[a,b], c, true", "unit[600], 5, true"))]
    pub fn multinomial(&self, num_samples: i64, #[default(false)] replacement: bool) -> Result<Tensor> {
        self.expect_floating("the weights")?;
        let classes = self.shape().last().map_or(0, |&classes| classes as i64);
        ensure!(
            classes > 0 && self.dim() <= 2,
            Shape,
            "the weights must have shape [classes] or [rows, classes], not {}",
            self.shape()
        );
        ensure!(num_samples > 0, Argument, "numSamples must be 1 or more, not {num_samples}");
        ensure!(
            replacement || num_samples <= classes,
            Argument,
            "cannot draw {num_samples} of {classes} classes without replacement"
        );
        const WRONG: &IndexUse = &IndexUse::Flags {
            op: "multinomial",
            complaint: "the weights of a row must be finite, not negative, and not all zero",
        };
        let weights = self.detach().reshape([-1, classes])?;
        let largest = weights.amax_with(1, true)?;
        refuse_where(&weights.array(), WRONG, |weight| {
            weight.lt(0.0) | !is_finite(weight) | weight.beside(&*largest.array()).eq(0.0)
        })?;
        let operands = [weights.array().clone(), largest.array().clone()];

        let draws = if replacement && num_samples > 1 {
            // Integers add up exactly, so a class of weight 0 is never drawn.
            let shares = map(operands.each_ref(), DType::Int64, |[weight, largest]| weight / largest * 2f64.powi(31))?;
            let ends = scan(&shares, ReduceOp::Sum, 1)?;
            let shape = Ints::from([weights.shape()[0] as i64, num_samples]).shape()?;
            let totals = ends.view(ends.layout().slice(1, classes as usize - 1, 1, 1)).broadcast_to(&shape)?;
            Self::new(search(&ends, &map([&totals], DType::Int64, |[total]| total.index().random_below(total))?)?)
        } else {
            // Without replacement, each class draws an exponential waiting time with its weight as the rate, and the
            // shortest win.
            let speeds = Self::new(map(operands.each_ref(), FLOAT, |[weight, largest]| {
                weight.gt(0.0).select(weight / largest / -weight.index().random_uniform(Key::draw()).log(), -1.0)
            })?);
            if num_samples == 1 { speeds.argmax_with(1, true)? } else { speeds.topk(num_samples)?.1 }
        };
        if self.dim() == 1 { draws.squeeze_with(0) } else { Ok(draws) }
    }
}

#[ops]
impl Functional {
    /// In training, zeroes each element with probability `p`, and scales the others to keep the mean.
    #[op(samples("[a,b]", "[a,b], 0.1", "[a], 1", "[a], 0.5, false"))]
    pub fn dropout(
        input: &Tensor,
        #[default(0.5)] p: f64,
        #[default(true)] training: bool,
        #[default(false)] inplace: bool,
    ) -> Result<Tensor> {
        drop_out(input, p, training, inplace, input.dim())
    }

    /// The same for whole channels of [batch, channels, height, width].
    #[op(samples("[n,c,h,w]"))]
    pub fn dropout2d(
        input: &Tensor,
        #[default(0.5)] p: f64,
        #[default(true)] training: bool,
        #[default(false)] inplace: bool,
    ) -> Result<Tensor> {
        ensure!(input.dim() >= 2, Shape, "the input must have shape [batch, channels, ..], not {}", input.shape());
        drop_out(input, p, training, inplace, 2)
    }
}

pub(super) fn checked_probability(p: f64) -> Result<f64> {
    ensure!((0.0..=1.0).contains(&p), Argument, "p must be from 0 to 1, not {p}");
    Ok(p)
}

/// Each position of the first `chosen` dimensions is dropped as a whole. The mask is not stored: the gradient draws it
/// again from the same key.
fn drop_out(input: &Tensor, p: f64, training: bool, inplace: bool, chosen: usize) -> Result<Tensor> {
    if checked_probability(p)? == 0.0 || !training {
        return Ok(input.clone());
    }
    input.expect_floating("the input")?;
    let key = Key::draw();
    input.maybe_in_place(inplace, |input| dropped(input, p, key, chosen))
}

pub(super) fn dropped(input: &Tensor, p: f64, key: Key, chosen: usize) -> Result<Tensor> {
    let scale = if p < 1.0 { (1.0 - p).recip() } else { 0.0 };
    let apply = move |values: &Array| {
        let shape: Shape =
            values.shape().iter().enumerate().map(|(dim, &size)| if dim < chosen { size } else { 1 }).collect();
        if shape == *values.shape() {
            return map([values], values.dtype(), |[x]| x * x.index().random_uniform(key).lt(p).select(0.0, scale));
        }
        let factors = generate(shape, FLOAT, values.device(), |at| at.random_uniform(key).lt(p).select(0.0, scale))?;
        map([values, &factors], values.dtype(), |[x, factor]| x * factor)
    };
    input.linearly(apply, apply)
}
