//! Resizing images by interpolation, one axis at a time.

use talario_core::kernel::{Expr, Program, ReduceOp, map, reduce};
use talario_core::{Array, DType, Layout, Result, Shape, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::adaptive::average_along;
use super::ordering::OWN_INDICES;
use crate::{Functional, Interpolation, PerAxis, Tensor};

#[ops]
impl Functional {
    /// Resizes [batch, channels, ..] to a size or by a factor. With `alignCorners`, the centres of the corner pixels
    /// stay where they are, and otherwise their outer corners do.
    #[op(samples(
        "[n,c,h,w], (a,b)",
        "u8[n,c,h], None, 1.7, 'nearest-exact'",
        "[n,c,h,w], (a,b), mode='bilinear'",
        "[1,c,h,w], None, 2, 'bilinear', true",
        "[n,c,h+1], None, 0.6, 'linear'",
        "[1,2,h,w,3], (a,2,b), mode='trilinear'",
        "[1,c,h,w], (a,b), mode='bicubic'",
        "[1,c,h+6,w+6], (a,b), mode='bilinear', antialias=true",
        "[1,c,h+6,w], (a,b), mode='bicubic', antialias=true",
        "[n,c,h,w], (a,b), mode='area'"
    ))]
    pub fn interpolate(
        input: &Tensor,
        #[default(None)] size: PerAxis,
        #[default(None)] scale_factor: PerAxis,
        #[default("nearest")] mode: Interpolation,
        #[default(None)] align_corners: Option<bool>,
        #[default(None)] recompute_scale_factor: Option<bool>,
        #[default(false)] antialias: bool,
    ) -> Result<Tensor> {
        use Interpolation::{Area, Bicubic, Bilinear, Linear, Nearest, NearestExact, Trilinear};
        let (shape, axes) = (input.shape(), input.dim().saturating_sub(2));
        let (wanted, blends) = match mode {
            Nearest | NearestExact | Area => (axes.clamp(1, 3), false),
            Linear => (1, true),
            Bilinear | Bicubic => (2, true),
            Trilinear => (3, true),
        };
        ensure!(axes == wanted, Shape, "this mode takes a batch, channels and {wanted} more dimensions, not {shape}");
        ensure!(size.is_none() != scale_factor.is_none(), Argument, "it takes either a size or a scaleFactor");
        ensure!(blends || align_corners.is_none(), Argument, "alignCorners is only for the linear and cubic modes");
        ensure!(
            !antialias || matches!(mode, Bilinear | Bicubic),
            Argument,
            "antialias is only for 'bilinear' and 'bicubic'"
        );
        if !matches!(mode, Nearest | NearestExact) {
            input.expect_floating("the input")?;
        }

        let mut result = input.clone();
        for (axis, dim) in (2..shape.len()).enumerate().rev() {
            let (from, factor) = (shape[dim], scale_factor.get("scaleFactor", axis, axes)?);
            let to =
                size.size("size", axis, axes)?.or(factor.map(|factor| (from as f64 * factor) as usize)).unwrap_or(from);
            ensure!(from > 0 && to > 0, Shape, "cannot resize dimension {dim} of {shape} to {to}");
            let aligned = align_corners == Some(true);
            let step = match factor.filter(|_| recompute_scale_factor != Some(true)) {
                _ if aligned => (from - 1) as f32 / (to - 1).max(1) as f32 * f32::from(to > 1),
                Some(factor) => factor.recip() as f32,
                None => from as f32 / to as f32,
            };
            let axis = Axis::new(dim, from, to)?;
            result = match mode {
                Nearest | Linear | Bilinear | Trilinear if from == to && !antialias => result,
                Nearest => {
                    result.rearranged(dim, to, |at| axis.clamp(if to == 2 * from { at * 0.5 } else { at * step }))?
                }
                NearestExact => result.rearranged(dim, to, |at| axis.clamp((at + 0.5) * step))?,
                Area => average_along(&result, dim, to)?,
                _ if antialias => axis.filter(&result, step, mode == Bicubic)?,
                _ => axis.blend(&result, step, aligned, mode == Bicubic)?,
            };
        }
        if result.is(input) { input.copy() } else { Ok(result) }
    }
}

/// A dimension and its two sizes. Each new element is made from a few old ones, its taps.
#[derive(Clone, Copy)]
struct Axis {
    dim: usize,
    from: usize,
    to: usize,
}

impl Axis {
    fn new(dim: usize, from: usize, to: usize) -> Result<Self> {
        Ok(Self { dim, from, to: Layout::contiguous(Shape::new(&[to])?)?.shape[0] })
    }

    fn clamp(self, position: Expr<'_>) -> Expr<'_> {
        position.cast(DType::Int64).max(0).min(self.from as i64 - 1)
    }

    /// The positions and weights of `count` taps for each new element, as `[to, count, 1, ..]`, which broadcasts against
    /// the input from this dimension on. `tap` gives those two from the new element's index and the tap's.
    fn taps(
        self,
        input: &Tensor,
        count: usize,
        tap: impl for<'p> FnOnce(Expr<'p>, Expr<'p>) -> [Expr<'p>; 2],
    ) -> Result<[Array; 2]> {
        let (program, mut shape) = (Program::default(), Shape::new(&[self.to, count])?);
        (self.dim + 1..input.dim()).for_each(|_| shape.push(1));
        let [position, weight] = tap(program.index().quotient(count as i64), program.index().fmod(count as i64));
        program.produce(shape, &input.device(), [(self.clamp(position), DType::Int64), (weight, FLOAT)])
    }

    /// Interpolates between the two or four nearest elements. `step` is the distance between new ones.
    fn blend(self, input: &Tensor, step: f32, aligned: bool, cubic: bool) -> Result<Tensor> {
        let count = if cubic { 4 } else { 2 };
        let table = self.taps(input, count, |at, tap| {
            let point = if aligned { at * step } else { (at + 0.5) * step - 0.5 };
            let point = if cubic { point } else { point.max(0.0) };
            let position = point.floor().min(self.from as f64 - 1.0) + (tap - i64::from(cubic));
            let distance = (position - point.min(self.from as f64)).abs();
            [position, if cubic { keys_kernel(distance, -0.75) } else { -distance + 1.0 }]
        })?;
        // With so few taps, a term for each makes one program, which is quicker than a sum over a short dimension.
        let term = |tap: usize| {
            let [positions, weights] = table.each_ref().map(|column| column.view(column.layout().select(1, tap)));
            input.slices(self.dim, &positions, OWN_INDICES)?.mul(&Tensor::new(weights.copy()?))
        };
        (1..count).try_fold(term(0)?, |sum, tap| sum.add(&term(tap)?))?.to_dtype(input.dtype())
    }

    /// The same with the kernel widened to `step`, so that shrinking leaves out no element.
    fn filter(self, input: &Tensor, step: f32, cubic: bool) -> Result<Tensor> {
        let reach = step.max(1.0) * if cubic { 2.0 } else { 1.0 };
        let (count, mut shape) = ((2 * reach.ceil() as usize + 1).min(self.from), input.shape());
        let [positions, weights] = self.taps(input, count, |at, tap| {
            let centre = (at + 0.5) * step;
            let position = (centre - reach + 0.5).trunc().max(0.0) + tap;
            let distance = ((position - centre + 0.5) / step.max(1.0)).abs();
            let weight = if cubic { keys_kernel(distance, -0.5) } else { (-distance + 1.0).max(0.0) };
            [position, position.lt(self.from as f64).select(weight, 0.0)]
        })?;
        let total = reduce(&weights, ReduceOp::Sum, |dim| dim == 1)?;
        let weights = Tensor::new(map([&weights, &total], FLOAT, |[weight, total]| weight / total)?);
        shape[self.dim] = self.to;
        shape.insert(self.dim + 1, count)?;
        let taps = input.slices(self.dim, &positions, OWN_INDICES)?.reshape_to(shape)?;
        taps.mul(&weights)?.sum_with(self.dim + 1, false, None)?.to_dtype(input.dtype())
    }
}

/// Keys' cubic convolution kernel, with `slope` at a distance of 1.
pub(super) fn keys_kernel(distance: Expr<'_>, slope: f64) -> Expr<'_> {
    let near = (distance.fma(slope + 2.0, -slope - 3.0) * distance).fma(distance, 1.0);
    let far = (distance - 5.0).fma(distance, 8.0).fma(distance, -4.0) * slope;
    distance.le(1.0).select(near, distance.lt(2.0).select(far, 0.0))
}
