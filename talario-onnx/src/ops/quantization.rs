//! Between floats and quantised integers.

use smallvec::smallvec;
use talario_autograd::{Functional as F, Operand, Tensor};
use talario_core::{Result, Shape, bail, ensure};

use super::Operator;
use super::arguments::resolve_axis;
use super::generators::turned_along;
use crate::{Argument, Call, ElementType, Lowering, Node, Outputs, Value, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("DequantizeLinear", 2..=3, dequantize_linear),
    ("DynamicQuantizeLinear", 1..=1, |_| multiple(dynamic_quantize_linear)),
    ("QuantizeLinear", 2..=3, quantize_linear),
];

/// Which elements share a scale and a zero point.
#[derive(Clone, Copy)]
pub struct Granularity {
    pub axis: i64,
    /// 0 if each slice of the axis has one for all its elements.
    pub block: usize,
}

impl Granularity {
    fn new(node: &Node<'_>) -> Result<Self> {
        let block = node.int("block_size")?.unwrap_or(0);
        ensure!((0..=i32::MAX.into()).contains(&block), File, "the block_size {block}");
        Ok(Self { axis: node.int("axis")?.unwrap_or(1), block: block as usize })
    }

    /// An input of scales or zero points, as floats that broadcast to a shape. It is 0 if it is not given.
    pub fn parameter(self, call: &Call<'_>, at: usize, shape: Shape) -> Result<Argument> {
        let Some(value) = call.get(at) else { return Ok(Argument::Number(0.0.into())) };
        if let Some(&[number]) = value.on_host() {
            return Ok(Argument::Number(number.to_f64().into()));
        }
        let given = call.float(at)?.detach();
        if given.numel() == 1 {
            return given.reshape(()).map(Argument::Tensor);
        }
        let dim = resolve_axis(self.axis, shape.len())?;
        let mut blocks = shape;
        blocks[dim] = shape[dim].div_ceil(self.block.max(1));
        Ok(Argument::Tensor(match given.shape() {
            own if self.block == 0 && own == [shape[dim]] => turned_along(&given, dim, shape.len())?,
            own if self.block > 0 && own == blocks => {
                let repeated = given.repeat_interleave_with(self.block.min(shape[dim]) as i64, dim as i64, None)?;
                repeated.narrow(dim as i64, 0, shape[dim] as i64)?
            }
            own => bail!(Shape, "scales or zero points of shape {own} do not fit axis {dim} of {shape}"),
        }))
    }
}

/// Quotients by a scale, rounded to even, moved by a zero point and saturated.
pub fn quantized(quotients: &Tensor, zero_point: Operand<'_>, ty: ElementType) -> Result<Value> {
    let Some(range) = ty.range().filter(|range| *range.end() <= u16::MAX.into()) else {
        bail!(DType, "floats cannot be quantised to {ty}");
    };
    let levels = F::hardtanh_with(&quotients.detach().round()?.add(zero_point)?, *range.start(), *range.end(), false)?;
    if ty == ElementType::INT8 { Ok(Value::Tensor(levels.byte()?, ty)) } else { Value::new(levels, ty) }
}

/// An input's floats, from the scale and the zero point that follow it.
pub fn dequantized(call: &Call<'_>, at: usize, granularity: Granularity) -> Result<Tensor> {
    let parameter = |after: usize| granularity.parameter(call, at + after, call.shape(at)?);
    let levels =
        if call.get(at + 2).is_some() { call.float(at)?.sub(parameter(2)?.operand())? } else { call.float(at)? };
    levels.mul(parameter(1)?.operand())
}

/// An attribute that names a type, for which 0 means none.
fn optional_type(node: &Node<'_>, name: &str) -> Result<Option<ElementType>> {
    if node.int(name)? == Some(0) { Ok(None) } else { node.element_type(name) }
}

fn quantize_linear(node: &Node<'_>) -> Result<Lowering> {
    let granularity = Granularity::new(node)?;
    let (ty, precision) = (optional_type(node, "output_dtype")?, optional_type(node, "precision")?);
    // It is only for the 8-bit floats.
    node.ignore("saturate");
    single(move |call| {
        let parameter = |at| granularity.parameter(call, at, call.shape(0)?);
        let of_zero_point = call.get(2).map(Value::ty).transpose()?;
        let mut quotients = call.float(0)?.div(parameter(1)?.operand())?;
        if let Some(precision) = precision.or(Some(call.ty(1)?)).filter(|ty| ty.is_float()) {
            quotients = quotients.to_dtype(precision.dtype()?)?.float()?;
        }
        quantized(&quotients, parameter(2)?.operand(), of_zero_point.or(ty).unwrap_or(ElementType::UINT8))
    })
}

fn dequantize_linear(node: &Node<'_>) -> Result<Lowering> {
    let (granularity, ty) = (Granularity::new(node)?, optional_type(node, "output_dtype")?);
    single(move |call| Value::new(dequantized(call, 0, granularity)?, ty.unwrap_or(call.ty(1)?)))
}

fn dynamic_quantize_linear(call: &Call<'_>) -> Result<Outputs> {
    let input = call.float(0)?.detach();
    let measured = if input.numel() == 0 { Tensor::zeros((), call.device())? } else { input.clone() };
    let (low, high) = (measured.amin()?.clamp_max(0)?, measured.amax()?.clamp_min(0)?);
    let scale = high.sub(&low)?.div(255)?.r#where(&high.ne(&low)?, 1.0)?;
    let zero_point = F::hardtanh_with(&low.neg()?.div(&scale)?, 0, 255, false)?.round()?;
    let levels = quantized(&input.div(&scale)?, (&zero_point).into(), ElementType::UINT8)?;
    Ok(smallvec![levels, scale.into(), zero_point.byte()?.into()])
}
