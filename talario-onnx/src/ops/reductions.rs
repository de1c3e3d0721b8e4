//! Reductions, and running sums and products.

use talario_autograd::{Rounding, Tensor};
use talario_core::{Dims, Result, Scalar, Shape};

use super::Operator;
use super::arguments::{IntsArgument, integer, like_input, resolve_axes, resolve_axis};
use super::arithmetic::{self, OnHost};
use super::parts::padded;
use crate::{ElementType, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("ArgMax", 1..=1, |node| position_of(node, |x, axis, keeps| x.argmax_with(axis, keeps))),
    ("ArgMin", 1..=1, |node| position_of(node, |x, axis, keeps| x.argmin_with(axis, keeps))),
    ("CumProd", 2..=2, |node| running(node, 1, |x, axis| x.cumprod(axis))),
    ("CumSum", 2..=2, |node| running(node, 0, |x, axis| x.cumsum(axis))),
    ("ReduceL1", 1..=2, |node| reduction(node, |_| None, |x, axes, _| sum(&x.abs()?, axes))),
    ("ReduceL2", 1..=2, |node| reduction(node, |_| None, |x, axes, _| x.float()?.norm_with(2.0, axes, true))),
    ("ReduceLogSum", 1..=2, |node| reduction(node, |_| None, |x, axes, _| sum(x, axes)?.log())),
    ("ReduceLogSumExp", 1..=2, |node| reduction(node, |_| None, |x, axes, _| x.logsumexp_with(axes, true))),
    ("ReduceMax", 1..=2, |node| reduction(node, arithmetic::largest, |x, axes, ty| extreme(x, axes, ty, true))),
    ("ReduceMean", 1..=2, |node| reduction(node, |_| None, |x, axes, _| mean(x, axes))),
    ("ReduceMin", 1..=2, |node| reduction(node, arithmetic::smallest, |x, axes, ty| extreme(x, axes, ty, false))),
    ("ReduceProd", 1..=2, |node| reduction(node, arithmetic::product, |x, axes, _| product(x, axes))),
    ("ReduceSum", 1..=2, |node| reduction(node, arithmetic::sum, |x, axes, _| sum(x, axes))),
    ("ReduceSumSquare", 1..=2, |node| reduction(node, |_| None, |x, axes, _| sum(&x.square()?, axes))),
];

/// Reduces one axis or more of a tensor of this type, and leaves them with size 1.
type Reduce = fn(&Tensor, Shape, ElementType) -> Result<Tensor>;

fn reduction(node: &Node<'_>, on_host: OnHost, reduce: Reduce) -> Result<Lowering> {
    let axes = IntsArgument::new(node, "axes", 1, if node.op_type() == "ReduceSum" { 13 } else { 18 })?;
    let (keeps_dims, may_reduce_none) = (node.flag("keepdims", true)?, node.flag("noop_with_empty_axes", false)?);
    single(move |call| {
        let (own, ty, listed) = (call.shape(0)?, call.ty(0)?, axes.optional(call)?.unwrap_or_default());
        let axes = resolve_axes((may_reduce_none || !listed.is_empty()).then_some(&listed), own.len())?;
        let kept = (0..own.len()).filter(|dim| keeps_dims || !axes.contains(dim));
        let shape: Shape = kept.map(|dim| if axes.contains(&dim) { 1 } else { own[dim] }).collect();
        // Floats are added up in another order on a device.
        let numbers = call.input(0)?.on_host().filter(|_| shape.numel() == 1 && !ty.is_float());
        if let Some(result) = numbers.and_then(on_host) {
            return Value::host([result], &shape, ty);
        }
        let input = if ty.is_float() { call.float(0)? } else { call.tensor(0)?.long()? };
        let result = match axes.is_empty() {
            true => reduce(&input.reshape([1, own.numel()])?, Shape::new(&[0])?, ty)?,
            false => reduce(&input, axes, ty)?,
        };
        like_input(call, result.reshape(shape)?)
    })
}

fn sum(input: &Tensor, axes: Shape) -> Result<Tensor> {
    input.sum_with(axes, true, None)
}

fn product(input: &Tensor, axes: Shape) -> Result<Tensor> {
    axes.iter().try_fold(input.clone(), |result, &dim| result.prod_with(dim as i64, true, None))
}

fn mean(input: &Tensor, axes: Shape) -> Result<Tensor> {
    if input.dtype().is_float() {
        return input.mean_with(axes, true, None);
    }
    let count: usize = axes.iter().map(|&dim| input.shape()[dim]).product();
    sum(input, axes)?.div_with(count.max(1) as i64, Rounding::Trunc)
}

fn extreme(input: &Tensor, axes: Shape, ty: ElementType, is_largest: bool) -> Result<Tensor> {
    if input.numel() > 0 {
        return if is_largest { input.amax_with(axes, true) } else { input.amin_with(axes, true) };
    }
    let [least, most]: [Scalar; 2] = match ty.range() {
        _ if ty.is_float() => [f64::NEG_INFINITY.into(), f64::INFINITY.into()],
        Some(range) => [(*range.start()).into(), (*range.end()).into()],
        None => [0.into(), 1.into()],
    };
    sum(input, axes)?.add(if is_largest { least } else { most })
}

fn position_of(node: &Node<'_>, find: fn(&Tensor, i64, bool) -> Result<Tensor>) -> Result<Lowering> {
    let (axis, keeps_dims) = (node.int("axis")?.unwrap_or(0), node.flag("keepdims", true)?);
    let takes_last = node.flag("select_last_index", false)?;
    single(move |call| {
        let input = call.tensor(0)?;
        let last = input.shape()[resolve_axis(axis, input.dim())?] as i64 - 1;
        Ok(match takes_last {
            true => find(&input.flip(axis)?, axis, keeps_dims)?.neg()?.add(last)?.into(),
            false => find(&input, axis, keeps_dims)?.into(),
        })
    })
}

fn running(node: &Node<'_>, neutral: i64, scan: fn(&Tensor, i64) -> Result<Tensor>) -> Result<Lowering> {
    let (is_exclusive, is_reversed) = (node.flag("exclusive", false)?, node.flag("reverse", false)?);
    single(move |call| {
        let input = call.tensor(0)?;
        let dim = resolve_axis(integer(call, 1)?, input.dim())?;
        let turned = |tensor: Tensor| if is_reversed { tensor.flip(dim) } else { Ok(tensor) };
        let mut terms = turned(input)?;
        if is_exclusive && terms.numel() > 0 {
            let margins: Dims<_> = (dim..terms.dim()).map(|own| if own == dim { [1, -1] } else { [0, 0] }).collect();
            terms = padded(&terms, &margins, neutral.into())?;
        }
        like_input(call, turned(scan(&terms, dim as i64)?)?)
    })
}
