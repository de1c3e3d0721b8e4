//! Reading images and volumes at given points.

use talario_core::kernel::{Expr, map};
use talario_core::{DType, Result, Shape, ensure};
use talario_macros::ops;

use super::factories::generate;
use super::pointwise::InTermsOf::Input as OfInput;
use super::pointwise::{elementwise, real};
use super::resampling::keys_kernel;
use super::{EXACT_FLOATS, FLOAT};
use crate::{Functional, GridMode, GridPadding, Tensor};

/// The slope of the bicubic kernel at a distance of 1.
const CUBIC: f64 = -0.75;

/// A vector's worth.
const MANY_CHANNELS: usize = 8;

#[ops]
impl Functional {
    /// Interpolates [batch, channels, height, width] at the points of a grid of shape [batch, rows, columns, 2]. Each is
    /// an x and a y, from -1 to 1 across the input. A volume takes a grid with one more dimension, and a z.
    #[op(samples(
        "[2,c+8,h,w], [2,a,3,2]",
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

        // With many channels, those of a pixel are put side by side, and read as one row.
        let (batch, count, has_rows) =
            (shape[0], points[1..=axes].iter().product::<usize>(), shape[1] >= MANY_CHANNELS);
        let (first, orient) =
            (if has_rows { 1 } else { 2 }, |x: Tensor| if has_rows { x.movedim(1, -1) } else { Ok(x) });
        // A tap outside the input reads a frame of zeros.
        let margins = [0, 0, 1, 1, 1, 1, 1, 1];
        let framed = Self::pad(&orient(input.clone())?, &margins[2 * (first - 1)..2 * (axes + 1)])?;
        let framed = framed.flatten_with(first as i64, (first + axes - 1) as i64)?;

        let dtype = if framed.shape()[first] <= EXACT_FLOATS { FLOAT } else { DType::Int64 };
        let coordinates = grid.float()?.reshape([batch, 1, count, axes])?;
        let along = |axis: usize| {
            let (size, inner) = (shape[axes + 1 - axis], &shape[axes + 2 - axis..]);
            let stride = inner.iter().map(|size| size + 2).product();
            Axis { size, stride, mode, padding: padding_mode, aligned: align_corners == Some(true) }
                .taps(&coordinates.select(3, axis as i64)?, dtype)
        };
        let Taps { positions, weights } = (1..axes).try_fold(along(0)?, |taps, axis| along(axis)?.across(&taps))?;

        let (taps, mut picked, mut result) = (weights.shape()[1], framed.shape(), shape);
        picked[first] = taps * count;
        let positions = orient(positions.long()?.reshape([batch, 1, taps * count])?)?.expand(picked)?;
        let values = framed.gather(first as i64, &positions)?;
        // With so few taps, a term for each makes one program, which is quicker than a sum over a short dimension.
        let term = |tap: usize| {
            let own = values.narrow(first as i64, (tap * count) as i64, count as i64)?;
            own.mul(&orient(weights.narrow(1, tap as i64, 1)?)?)
        };
        let sums = (1..taps).try_fold(term(0)?, |sum, tap| sum.add(&term(tap)?))?;
        result[2..].copy_from_slice(&points[1..=axes]);
        sums.transpose(first as i64, 2)?.contiguous()?.to_dtype(input.dtype())?.reshape_to(result)
    }
}

/// The elements that each point is made from, as [batch, taps, points].
struct Taps {
    /// In the framed input.
    positions: Tensor,
    weights: Tensor,
}

impl Taps {
    /// Each of these with each of those along other axes.
    fn across(&self, other: &Self) -> Result<Self> {
        Ok(Self {
            positions: self.positions.unsqueeze(2)?.add(&other.positions.unsqueeze(1)?)?.flatten_with(1, 2)?,
            weights: self.weights.unsqueeze(2)?.mul(&other.weights.unsqueeze(1)?)?.flatten_with(1, 2)?,
        })
    }
}

#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    /// In the framed input.
    stride: usize,
    mode: GridMode,
    padding: GridPadding,
    aligned: bool,
}

impl Axis {
    /// For coordinates of shape [batch, 1, points]. Positions are counted in `dtype`.
    fn taps(self, coordinates: &Tensor, dtype: DType) -> Result<Taps> {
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
        let positions = map([&places], dtype, |[at]| {
            (at.unless_nan(at, -1.0).clamp(-1.0, last + 1.0).cast(dtype) + 1) * self.stride as i64
        })?;
        let weights = elementwise(
            [(&points).into(), (&offsets).into()],
            FLOAT,
            |[x, offset]| self.weight(x, offset)[0],
            move |_, g, [x, offset]| if count == 1 { g.number(0.0) } else { g * self.weight(x, offset)[1] },
        )?;
        Ok(Taps { positions: Tensor::new(positions), weights })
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
