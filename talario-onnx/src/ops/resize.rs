//! Resizing by interpolation, one axis at a time.
//!
//! Coordinates are float32, as in ONNX Runtime, so that the nearest pixel is the same one where two are about as near.

use talario_autograd::{Functional as F, Tensor};
use talario_core::limits::Limits;
use talario_core::{Device, Dims, Layout, Result, bail, ensure};

use super::Operator;
use super::arguments::{choice, number, resolve_axes, shape_of};
use super::generators::{positions, positions_along, turned_along};
use super::normalization::over_nonzero;
use crate::{Call, List, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[("Resize", 2..=4, resize), ("Upsample", 2..=2, resize)];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Nearest,
    Linear,
    Cubic,
}

/// How a new pixel's index becomes a coordinate among the old ones.
#[derive(Clone, Copy, PartialEq)]
enum Transform {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    TfHalfPixelForNearest,
    CropAndResize,
}

#[derive(Clone, Copy)]
enum Nearest {
    PreferFloor,
    PreferCeil,
    Floor,
    Ceil,
    /// Before opset 11: down when enlarging, and up when shrinking.
    ByScale,
}

/// The smaller or the larger of two scales.
type Pick = fn(f32, f32) -> f32;

struct Resize {
    mode: Mode,
    transform: Transform,
    nearest: Nearest,
    cubic_slope: f64,
    excludes_outside: bool,
    antialias: bool,
    outside_value: f64,
    axes: Option<List<i64>>,
    /// What picks the one scale of all axes, if the aspect ratio is kept.
    common_scale: Option<Pick>,
    scales_input: usize,
}

/// What becomes of one dimension.
#[derive(Clone, Copy, Default)]
struct Axis {
    dim: usize,
    from: usize,
    to: usize,
    scale: f32,
    /// The new length that coordinates are computed from, which need not be whole.
    length: f32,
    region: [f32; 2],
}

fn resize(node: &Node<'_>) -> Result<Lowering> {
    use Transform::{
        AlignCorners, Asymmetric, CropAndResize, HalfPixel, HalfPixelSymmetric, PytorchHalfPixel, TfHalfPixelForNearest,
    };
    let transforms = [
        ("half_pixel", HalfPixel),
        ("half_pixel_symmetric", HalfPixelSymmetric),
        ("pytorch_half_pixel", PytorchHalfPixel),
        ("align_corners", AlignCorners),
        ("asymmetric", Asymmetric),
        ("tf_half_pixel_for_nn", TfHalfPixelForNearest),
        ("tf_crop_and_resize", CropAndResize),
    ];
    let roundings = [
        ("round_prefer_floor", Nearest::PreferFloor),
        ("round_prefer_ceil", Nearest::PreferCeil),
        ("floor", Nearest::Floor),
        ("ceil", Nearest::Ceil),
    ];
    let policies: [(_, Option<Pick>); 3] =
        [("stretch", None), ("not_larger", Some(f32::min)), ("not_smaller", Some(f32::max))];
    let is_old = node.opset() < 11 || node.op_type() == "Upsample";
    let resize = Resize {
        mode: choice(node, "mode", &[("nearest", Mode::Nearest), ("linear", Mode::Linear), ("cubic", Mode::Cubic)])?,
        transform: if is_old { Asymmetric } else { choice(node, "coordinate_transformation_mode", &transforms)? },
        nearest: if is_old { Nearest::ByScale } else { choice(node, "nearest_mode", &roundings)? },
        cubic_slope: number(node, "cubic_coeff_a", -0.75)?,
        excludes_outside: node.flag("exclude_outside", false)?,
        antialias: node.flag("antialias", false)?,
        outside_value: number(node, "extrapolation_value", 0.0)?,
        axes: node.ints("axes")?.map(List::from_slice),
        common_scale: choice(node, "keep_aspect_ratio_policy", &policies)?,
        scales_input: if is_old { 1 } else { 2 },
    };
    single(move |call| resize.lower(call))
}

impl Resize {
    fn lower(&self, call: &Call<'_>) -> Result<Value> {
        let (ty, device, crops) = (call.ty(0)?, call.device(), self.transform == Transform::CropAndResize);
        let mut result = if self.mode == Mode::Nearest { call.tensor(0)? } else { call.float(0)? };
        let (axes, mut shape) = (self.axes(call)?, result.shape());
        axes.iter().for_each(|axis| shape[axis.dim] = axis.to);
        if Layout::contiguous(shape)?.shape.numel() == 0 {
            return Value::new(Tensor::zeros(shape, device)?, ty);
        }
        let changed = || axes.iter().rev().filter(|axis| crops || axis.scale != 1.0 || axis.from != axis.to);
        for axis in changed() {
            let points = self.coordinates(axis, device)?;
            result = match self.mode {
                Mode::Nearest => result.index_select(axis.dim as i64, &axis.clamped(&self.rounded(&points, axis)?)?)?,
                _ => self.blend(&result, &points, axis)?,
            };
        }
        if let Some(range) = ty.range().filter(|_| self.mode != Mode::Nearest) {
            result = F::hardtanh_with(&result.round()?.long()?, *range.start(), *range.end(), false)?;
        }
        for axis in changed().filter(|_| crops) {
            let points = turned_along(&self.coordinates(axis, device)?, axis.dim, result.dim())?;
            let is_outside = points.lt(0)?.logical_or(&points.gt(axis.from as f64 - 1.0)?)?;
            result = result.masked_fill(&is_outside, self.outside_value)?;
        }
        Value::new(result, ty)
    }

    fn axes(&self, call: &Call<'_>) -> Result<Dims<Axis>> {
        let own = call.shape(0)?;
        let dims = resolve_axes(self.axes.as_deref(), own.len())?;
        let floats = |at| call.get(at).map(Value::floats).transpose().map(Option::unwrap_or_default);
        let (mut scales, sizes) = (floats(self.scales_input)?, call.optional_ints(3)?.unwrap_or_default());
        let scaled = |scales: &[f32], half: f32| -> List<i64> {
            dims.iter().zip(scales).map(|(&dim, scale)| (own[dim] as f32 * scale + half) as i64).collect()
        };
        // With aligned corners, the standard's tests leave a scaled length fractional, and its text does not. Nor do
        // PyTorch and ONNX Runtime, so the constant scales of an export must not.
        let is_fractional = !scales.is_empty()
            && (self.transform == Transform::HalfPixelSymmetric || !call.are_fixed(&[self.scales_input]));
        let sizes = if scales.len() == dims.len() && sizes.is_empty() {
            ensure!(scales.iter().all(|&scale| scale > 0.0), Argument, "the scales {scales:?} are not all above 0");
            scaled(&scales, 0.0)
        } else if sizes.len() == dims.len() && scales.is_empty() {
            scales = dims.iter().zip(&sizes).map(|(&dim, &size)| size as f32 / own[dim] as f32).collect();
            match self.common_scale.and_then(|pick| scales.iter().copied().reduce(pick)) {
                Some(common) => {
                    scales.fill(common);
                    scaled(&scales, 0.5)
                }
                None => sizes,
            }
        } else {
            bail!(Argument, "it takes a scale or else a size for each of {} axes", dims.len());
        };
        let (sizes, crops) = (shape_of(&sizes)?, self.transform == Transform::CropAndResize);
        let region = if crops { floats(1)? } else { List::new() };
        ensure!(!crops || region.len() == 2 * dims.len(), Argument, "the roi must have two ends for each axis");
        let axis = |(at, &dim): (usize, &usize)| Axis {
            dim,
            from: own[dim],
            to: sizes[at],
            scale: scales[at],
            length: if is_fractional { own[dim] as f32 * scales[at] } else { sizes[at] as f32 },
            region: if crops { [region[at], region[dims.len() + at]] } else { [0.0, 1.0] },
        };
        Ok(dims.iter().enumerate().map(axis).collect())
    }

    /// Where each new pixel lies among the old ones.
    fn coordinates(&self, axis: &Axis, device: &Device) -> Result<Tensor> {
        let Axis { from, to, scale, length, region: [start, end], .. } = *axis;
        let (at, last) = (positions(to, device)?.float()?, from as f32 - 1.0);
        let centres = || at.add(0.5)?.div(scale);
        match self.transform {
            Transform::PytorchHalfPixel | Transform::AlignCorners if to == 1 => Ok(at),
            Transform::HalfPixel | Transform::PytorchHalfPixel => centres()?.sub(0.5),
            Transform::HalfPixelSymmetric => centres()?.add(from as f32 / 2.0 * (1.0 - to as f32 / length))?.sub(0.5),
            Transform::TfHalfPixelForNearest => centres(),
            Transform::Asymmetric => at.div(scale),
            Transform::AlignCorners => at.mul(last)?.div(length - 1.0),
            Transform::CropAndResize if to == 1 => at.add(0.5 * (start + end) * last),
            Transform::CropAndResize => at.mul(end - start)?.mul(last)?.div(length - 1.0)?.add(start * last),
        }
    }

    fn rounded(&self, points: &Tensor, axis: &Axis) -> Result<Tensor> {
        /// A point that only a rounding error keeps from being halfway is a tie.
        const HALF: f64 = 0.5 + 1e-6;
        match self.nearest {
            Nearest::PreferFloor => points.sub(HALF)?.ceil(),
            Nearest::PreferCeil => points.add(HALF)?.floor(),
            Nearest::ByScale if axis.scale < 1.0 => points.ceil(),
            Nearest::Floor | Nearest::ByScale => points.floor(),
            Nearest::Ceil => points.ceil(),
        }
    }

    /// Each new pixel as a weighted sum of the old ones around it, its taps.
    fn blend(&self, input: &Tensor, points: &Tensor, axis: &Axis) -> Result<Tensor> {
        let squeeze = if self.antialias { axis.scale.min(1.0) } else { 1.0 };
        let reach = (if self.mode == Mode::Cubic { 2.0 } else { 1.0 } / squeeze).ceil() as i32;
        let offsets = positions_along(2 * reach as usize, 0, 2, &input.device())?.sub(reach - 1)?;
        let taps = points.floor()?.add(&offsets.float()?)?;
        let distances = taps.sub(points)?.mul(squeeze)?.abs()?;
        let mut weights = match self.mode {
            Mode::Cubic => cubic_kernel(&distances, self.cubic_slope)?,
            _ => distances.neg()?.add(1.0)?.relu()?,
        };
        if self.excludes_outside {
            weights = weights.r#where(&taps.ge(0)?.logical_and(&taps.lt(axis.from as f64)?)?, 0.0)?;
        }
        if self.excludes_outside || self.antialias {
            weights = over_nonzero(&weights, &weights.sum_with(0, true, None)?)?;
        }
        let taps = axis.clamped(&taps)?;
        let term = |tap: i64| {
            let weights = turned_along(&weights.select(0, tap)?, axis.dim, input.dim())?;
            input.index_select(axis.dim as i64, &taps.select(0, tap)?)?.mul(&weights)
        };
        Limits::current().iter(1..2 * i64::from(reach)).try_fold(term(0)?, |sum, tap| sum.add(&term(tap?)?))
    }
}

impl Axis {
    fn clamped(&self, pixels: &Tensor) -> Result<Tensor> {
        ensure!(self.from > 0, Shape, "axis {} has no pixels to resize", self.dim);
        F::hardtanh_with(&pixels.long()?, 0, self.from as i64 - 1, false)
    }
}

/// Keys' cubic convolution kernel, with `slope` at a distance of 1.
fn cubic_kernel(distances: &Tensor, slope: f64) -> Result<Tensor> {
    let near = distances.mul(slope + 2.0)?.sub(slope + 3.0)?.mul(&distances.square()?)?.add(1.0)?;
    let far = distances.sub(1.0)?.mul(&distances.sub(2.0)?.square()?)?.mul(slope)?;
    near.r#where(&distances.le(1.0)?, &far.r#where(&distances.lt(2.0)?, 0.0)?)
}
