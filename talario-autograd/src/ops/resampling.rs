//! Resizing images: interpolation and adaptive pooling. Each works along one axis at a time.

use talario_core::kernel::{Expr, Program, ReduceOp, map, reduce};
use talario_core::{Array, DType, Layout, Result, Shape, bail, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::ordering::OWN_INDICES;
use crate::registry::Output;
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

        let mut result = input.copy()?;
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
                Area => axis.average(&result)?,
                _ if antialias => axis.filter(&result, step, mode == Bicubic)?,
                _ => axis.blend(&result, step, aligned, mode == Bicubic)?,
            };
        }
        Ok(result)
    }

    /// The means of `outputSize` windows that cover the last dimension.
    #[op(samples("[n,c,h], a"))]
    pub fn adaptive_avg_pool1d(input: &Tensor, output_size: PerAxis) -> Result<Tensor> {
        let [axis] = adaptive_axes(input, output_size)?;
        axis.average(input)
    }

    /// The means of a grid of windows that covers each image. A size of null keeps that side as it is.
    #[op(samples("[n,c,h,w], (a,b)", "[c,h,w], 1", "[c,2*a,3*b], (a,b)", "[n,c,h,w], (None,a)"))]
    pub fn adaptive_avg_pool2d(input: &Tensor, output_size: PerAxis) -> Result<Tensor> {
        let [rows, columns] = adaptive_axes(input, output_size)?;
        if [rows.to, columns.to] == [1, 1] {
            return input.mean_with([-2, -1], true, None);
        }
        rows.average(&columns.average(input)?)
    }

    /// The largest elements of `output_size` windows that cover the last dimension, and their indices.
    #[op(rust_only)]
    pub fn adaptive_max_pool1d(input: &Tensor, output_size: PerAxis) -> Result<(Tensor, Tensor)> {
        let [axis] = adaptive_axes(input, output_size)?;
        axis.maximum(input)
    }

    /// The largest elements of a grid of windows that covers each image, and their row-major positions in it.
    #[op(rust_only)]
    pub fn adaptive_max_pool2d(input: &Tensor, output_size: PerAxis) -> Result<(Tensor, Tensor)> {
        let [rows, columns] = adaptive_axes(input, output_size)?;
        let (of_rows, column) = columns.maximum(input)?;
        let (maxima, row) = rows.maximum(&of_rows)?;
        Ok((maxima, column.gather(-2, &row)?.add_with(&row, columns.from as i64)?))
    }

    /// The largest elements of `outputSize` windows that cover the last dimension, with their indices if asked for.
    /// @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "adaptiveMaxPool1d", samples("[n,c,h], a", "[c,h], a, true"))]
    fn any_adaptive_max_pool1d(
        input: &Tensor,
        output_size: PerAxis,
        #[default(false)] return_indices: bool,
    ) -> Result<Output> {
        Self::adaptive_max_pool1d(input, output_size).map(|both| Output::first_or_both(both, return_indices))
    }

    /// The largest elements of a grid of windows that covers each image, with their positions in it if asked for.
    /// @return ($returnIndices is true ? array{\Talario\Tensor, \Talario\Tensor} : \Talario\Tensor)
    #[op(php_only = "adaptiveMaxPool2d", samples("[n,c,h,w], (a,b), true", "[c,h,w], 1"))]
    fn any_adaptive_max_pool2d(
        input: &Tensor,
        output_size: PerAxis,
        #[default(false)] return_indices: bool,
    ) -> Result<Output> {
        Self::adaptive_max_pool2d(input, output_size).map(|both| Output::first_or_both(both, return_indices))
    }
}

fn adaptive_axes<const N: usize>(input: &Tensor, output_size: PerAxis) -> Result<[Axis; N]> {
    input.expect_floating("the input")?;
    let shape = input.shape();
    let Some(first @ (1 | 2)) = shape.len().checked_sub(N).filter(|&first| !shape[first..].contains(&0)) else {
        bail!(
            Shape,
            "the input must have channels and {N} more dimensions, with or without a batch, and have pixels, not be {shape}"
        );
    };
    let mut axes = [Axis { dim: 0, from: 0, to: 0 }; N];
    for (at, (axis, dim)) in axes.iter_mut().zip(first..).enumerate() {
        *axis = Axis::new(dim, shape[dim], output_size.size("outputSize", at, N)?.unwrap_or(shape[dim]))?;
    }
    Ok(axes)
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

    /// The taps of `input` as a new dimension after this one, with their positions and weights shaped to match.
    /// `tap` gives those two from the new element's index and the tap's.
    fn taps(
        self,
        input: &Tensor,
        count: usize,
        tap: impl for<'p> FnOnce(Expr<'p>, Expr<'p>) -> [Expr<'p>; 2],
    ) -> Result<(Tensor, [Array; 2])> {
        let (program, mut shape) = (Program::default(), input.shape());
        shape[self.dim] = self.to;
        shape.insert(self.dim + 1, count)?;
        let [position, weight] = tap(program.index().quotient(count as i64), program.index().fmod(count as i64));
        let table = (self.dim..shape.len()).map(|dim| if dim <= self.dim + 1 { shape[dim] } else { 1 }).collect();
        let table = program.produce(table, &input.device(), [(self.clamp(position), DType::Int64), (weight, FLOAT)])?;
        Ok((input.slices(self.dim, &table[0], OWN_INDICES)?.reshape_to(shape)?, table))
    }

    fn weighted_sum(self, taps: &Tensor, weights: Array) -> Result<Tensor> {
        taps.mul(&Tensor::new(weights))?.sum_with(self.dim + 1, false, None)?.to_dtype(taps.dtype())
    }

    /// Interpolates between the two or four nearest elements. `step` is the distance between new ones.
    fn blend(self, input: &Tensor, step: f32, aligned: bool, cubic: bool) -> Result<Tensor> {
        let (taps, [_, weights]) = self.taps(input, if cubic { 4 } else { 2 }, |at, tap| {
            let point = if aligned { at * step } else { (at + 0.5) * step - 0.5 };
            let point = if cubic { point } else { point.max(0.0) };
            let position = point.floor().min(self.from as f64 - 1.0) + (tap - i64::from(cubic));
            let distance = (position - point.min(self.from as f64)).abs();
            [position, if cubic { keys_kernel(distance, -0.75) } else { -distance + 1.0 }]
        })?;
        self.weighted_sum(&taps, weights)
    }

    /// The same with the kernel widened to `step`, so that shrinking leaves out no element.
    fn filter(self, input: &Tensor, step: f32, cubic: bool) -> Result<Tensor> {
        let reach = step.max(1.0) * if cubic { 2.0 } else { 1.0 };
        let (taps, [_, weights]) = self.taps(input, (2 * reach.ceil() as usize + 1).min(self.from), |at, tap| {
            let centre = (at + 0.5) * step;
            let position = (centre - reach + 0.5).trunc().max(0.0) + tap;
            let distance = ((position - centre + 0.5) / step.max(1.0)).abs();
            let weight = if cubic { keys_kernel(distance, -0.5) } else { (-distance + 1.0).max(0.0) };
            [position, position.lt(self.from as f64).select(weight, 0.0)]
        })?;
        let total = reduce(&weights, ReduceOp::Sum, |dim| dim == 1)?;
        self.weighted_sum(&taps, map([&weights, &total], FLOAT, |[weight, total]| weight / total)?)
    }

    /// The windows of adaptive pooling. One that is short repeats its last element, with a weight of 0.
    fn windows(self, input: &Tensor) -> Result<(Tensor, [Array; 2])> {
        let (from, to) = (self.from as i64, self.to.max(1) as i64);
        let widest = (from + to - 1) / to + i64::from(from % to != 0);
        self.taps(input, widest as usize, |at, tap| {
            let (start, last) = ((at * from).quotient(to), ((at + 1) * from - 1).quotient(to));
            [(start + tap).min(last), (start + tap).le(last)]
        })
    }

    fn average(self, input: &Tensor) -> Result<Tensor> {
        if self.to > 0 && self.from.is_multiple_of(self.to) {
            return input.unflatten(self.dim as i64, [self.to, self.from / self.to])?.mean_with(
                self.dim + 1,
                false,
                None,
            );
        }
        let (taps, [_, inside]) = self.windows(input)?;
        let (inside, tap_dim) = (Tensor::new(inside), self.dim + 1);
        let sums = taps.r#where(&inside.bool()?, 0)?.sum_with(tap_dim, false, None)?;
        sums.div(&inside.sum_with(1, false, None)?)?.to_dtype(input.dtype())
    }

    fn maximum(self, input: &Tensor) -> Result<(Tensor, Tensor)> {
        let ((taps, [positions, _]), tap_dim) = (self.windows(input)?, self.dim as i64 + 1);
        let (maxima, tap) = taps.max_with(tap_dim, true)?;
        let positions = Tensor::new(positions).expand(taps.shape())?.gather(tap_dim, &tap)?;
        Ok((maxima.squeeze_with(tap_dim)?, positions.squeeze_with(tap_dim)?))
    }
}

/// Keys' cubic convolution kernel, with `slope` at a distance of 1.
fn keys_kernel(distance: Expr<'_>, slope: f64) -> Expr<'_> {
    let near = (distance.fma(slope + 2.0, -slope - 3.0) * distance).fma(distance, 1.0);
    let far = (distance - 5.0).fma(distance, 8.0).fma(distance, -4.0) * slope;
    distance.le(1.0).select(near, distance.lt(2.0).select(far, 0.0))
}
