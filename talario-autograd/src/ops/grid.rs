//! Reading images and volumes at given points.

use talario_core::kernel::{Expr, map};
use talario_core::{DType, Result, Shape, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::factories::generate;
use super::pointwise::InTermsOf::Input as OfInput;
use super::pointwise::{elementwise, real};
use super::resampling::keys_kernel;
use crate::{Functional, GridMode, GridPadding, Tensor};

/// The slope of the bicubic kernel at a distance of 1.
const CUBIC: f64 = -0.75;

#[ops]
impl Functional {
    /// Interpolates [batch, channels, height, width] at the points of a grid of shape [batch, rows, columns, 2]. Each is
    /// an x and a y, from -1 to 1 across the input. A volume takes a grid with one more dimension, and a z.
    #[op(samples(
        "[2,c,h,w], [2,a,3,2]",
        "[1,2,h,w], [1,a,2,2], 'bicubic', 'reflection', true",
        "[1,2,2,h,w], [1,2,a,2,3], 'nearest', 'border'"
    ))]
    pub fn grid_sample(
        input: &Tensor,
        grid: &Tensor,
        #[default("bilinear")] mode: GridMode,
        #[default("zeros")] padding_mode: GridPadding,
        #[default(None)] align_corners: Option<bool>,
    ) -> Result<Tensor> {
        let (shape, points, axes) = (input.shape(), grid.shape(), input.dim().saturating_sub(2));
        ensure!(
            matches!(axes, 2 | 3) && !shape[2..].contains(&0),
            Shape,
            "the input must have a batch, channels and 2 or 3 more dimensions that are not empty, not shape {shape}"
        );
        ensure!(
            points.len() == shape.len() && points[0] == shape[0] && points[axes + 1] == axes,
            Shape,
            "an input of shape {shape} takes a grid with the same batch, {axes} more dimensions and a last of {axes}, not {points}"
        );
        ensure!(axes == 2 || mode != GridMode::Bicubic, Argument, "'bicubic' is only for images, not for {shape}");
        input.expect_floating("the input")?;
        grid.expect_floating("the grid")?;

        let (batch, channels, count) = (shape[0], shape[1], points[1..=axes].iter().product::<usize>());
        let coordinates = grid.float()?.reshape([batch, 1, count, axes])?;
        let along = |axis: usize| {
            let size = shape[shape.len() - 1 - axis];
            Axis { size, mode, padding: padding_mode, aligned: align_corners == Some(true) }
                .taps(&coordinates.select(3, axis as i64)?, shape[shape.len() - axis..].iter().product())
        };
        let Taps { positions, weights, inside } =
            (1..axes).try_fold(along(0)?, |taps, axis| along(axis)?.across(&taps))?;

        let (taps, mut result) = (weights.shape()[1], shape);
        let positions = positions.reshape([batch, 1, taps * count])?.expand([batch, channels, taps * count])?;
        let values = input.flatten_with(2, -1)?.gather(2, &positions)?.reshape([batch, channels, taps, count])?;
        let values =
            if padding_mode == GridPadding::Zeros { values.r#where(&inside.unsqueeze(1)?, 0.0)? } else { values };
        result[2..].copy_from_slice(&points[1..=axes]);
        values.mul(&weights.unsqueeze(1)?)?.sum_with(2, false, None)?.to_dtype(input.dtype())?.reshape_to(result)
    }
}

/// The elements that each point is made from, as [batch, taps, points].
struct Taps {
    /// Always within the input.
    positions: Tensor,
    weights: Tensor,
    /// Whether a position was within it before it was clamped.
    inside: Tensor,
}

impl Taps {
    /// Each of these with each of those along other axes.
    fn across(&self, other: &Self) -> Result<Self> {
        let pairs = |own: &Tensor, others: &Tensor, combine: fn(&Tensor, &Tensor) -> Result<Tensor>| {
            combine(&own.unsqueeze(2)?, &others.unsqueeze(1)?)?.flatten_with(1, 2)
        };
        Ok(Self {
            positions: pairs(&self.positions, &other.positions, |a, b| a.add(b))?,
            weights: pairs(&self.weights, &other.weights, |a, b| a.mul(b))?,
            inside: pairs(&self.inside, &other.inside, |a, b| a.logical_and(b))?,
        })
    }
}

#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    mode: GridMode,
    padding: GridPadding,
    aligned: bool,
}

impl Axis {
    /// For coordinates of shape [batch, 1, points], along an axis that has this stride.
    fn taps(self, coordinates: &Tensor, stride: usize) -> Result<Taps> {
        let (last, is_cubic) = ((self.size - 1) as f64, self.mode == GridMode::Bicubic);
        let scale = if self.aligned { last } else { last + 1.0 } / 2.0;
        let mut points = coordinates.add(1.0)?.mul(scale)?.sub(if self.aligned { 0.0 } else { 0.5 })?;
        // A cubic pads each of its taps instead.
        if !is_cubic && self.padding != GridPadding::Zeros {
            points = real(&points, |x| self.padded(x)[0], OfInput, move |g, x| g * self.padded(x)[1])?;
        }
        let (count, first) = match self.mode {
            GridMode::Nearest => (1, 0),
            GridMode::Bilinear => (2, 0),
            GridMode::Bicubic => (4, -1),
        };
        let offsets = Tensor::new(generate(Shape::new(&[count, 1])?, FLOAT, &points.device(), |at| at + first)?);
        let places = map([&*points.array(), &*offsets.array()], FLOAT, |[x, offset]| match self.mode {
            GridMode::Nearest => x.round(),
            GridMode::Bilinear => x.floor() + offset,
            GridMode::Bicubic => self.padded(x.floor() + offset)[0],
        })?;
        let positions =
            map([&places], DType::Int64, |[at]| at.cast(DType::Int64).clamp(0, last as i64) * stride as i64)?;
        let inside = map([&places], DType::Bool, |[at]| at.ge(0.0) & at.le(last))?;
        let weights = elementwise(
            [(&points).into(), (&offsets).into()],
            FLOAT,
            |[x, offset]| self.weight(x, offset)[0],
            move |_, g, [x, offset]| g * self.weight(x, offset)[1],
        )?;
        Ok(Taps { positions: Tensor::new(positions), weights, inside: Tensor::new(inside) })
    }

    /// Where the padding takes a point's value from, and that place's slope.
    fn padded(self, x: Expr<'_>) -> [Expr<'_>; 2] {
        let last = (self.size - 1) as f64;
        let (low, span) = if self.aligned { (0.0, last.max(1.0)) } else { (-0.5, last + 1.0) };
        let (place, slope) = match self.padding {
            GridPadding::Zeros => return [x, x.number(1.0)],
            GridPadding::Border => (x, x.number(1.0)),
            GridPadding::Reflection => {
                let phase = (x - low).abs().fmod(2.0 * span);
                let is_rising = phase.lt(span);
                (is_rising.select(phase, -phase + 2.0 * span) + low, (is_rising ^ x.lt(low)).select(1.0, -1.0))
            }
        };
        [place.clamp(0.0, last), (place.gt(0.0) & place.lt(last)).select(slope, 0.0)]
    }

    /// The weight of the tap at an offset from the element before a point, and that weight's slope.
    fn weight<'p>(self, x: Expr<'p>, offset: Expr<'p>) -> [Expr<'p>; 2] {
        let side = offset.gt(0.0).select(-1.0, 1.0);
        let distance = (x - x.floor() - offset) * side;
        match self.mode {
            GridMode::Nearest => [x.number(1.0), x.number(0.0)],
            GridMode::Bilinear => [-distance + 1.0, -side],
            GridMode::Bicubic => {
                let near = distance.fma(3.0 * (CUBIC + 2.0), -2.0 * (CUBIC + 3.0)) * distance;
                let far = distance.fma(3.0, -10.0).fma(distance, 8.0) * CUBIC;
                [keys_kernel(distance, CUBIC), (offset - 0.5).abs().lt(1.0).select(near, far) * side]
            }
        }
    }
}
