//! Reading elements by position, by mask and by rank.

use smallvec::smallvec;
use talario_autograd::{Index, ScatterReduction, Subscript, Tensor};
use talario_core::{Result, bail, ensure, error};

use super::Operator;
use super::arguments::{indices, integer, resolve_axis};
use super::generators::{positions, positions_along};
use super::parts::{along, slices_on_host};
use crate::{Call, Lowering, Node, Value, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("Compress", 2..=2, compress),
    ("Gather", 2..=2, |node| {
        let axis = node.int("axis")?.unwrap_or(0);
        single(move |call| gathered(call, call.input(0)?, axis, call.input(1)?))
    }),
    ("GatherElements", 2..=2, gather_elements),
    ("GatherND", 2..=2, gather_nd),
    ("NonZero", 1..=1, |_| single(|call| Ok(call.tensor(0)?.nonzero()?.t()?.into()))),
    ("TopK", 1..=2, top_k),
    ("Unique", 1..=1, unique),
];

/// Indices in which the negative ones count from the end.
pub fn from_the_front(indices: &Tensor, size: usize) -> Result<Tensor> {
    indices.add(size as i64)?.r#where(&indices.lt(0)?, indices)
}

/// The slices of an axis at indices of any shape.
pub fn gathered(call: &Call<'_>, data: &Value, axis: i64, indices: &Value) -> Result<Value> {
    let (own, shape, ty) = (data.shape()?, indices.shape()?, indices.ty()?);
    ensure!(ty.range().is_some(), DType, "indices must be integers, not {ty}");
    let dim = resolve_axis(axis, own.len())?;
    if indices.on_host().is_some() || matches!(data, Value::Strings(..)) {
        let (places, size) = (indices.ints()?, own[dim] as i64);
        if let Some(place) = places.iter().find(|place| !(-size..size).contains(place)) {
            bail!(Index, "index {place} is out of range for axis {dim} of {own}");
        }
        if let Some(result) = slices_on_host(data, dim, &shape, &|at| places[at].rem_euclid(size) as usize)? {
            return Ok(result);
        }
        if shape.is_empty() {
            return data.moved(call.device(), |tensor| tensor.select(dim as i64, places[0]));
        }
    }
    let subscript = along(dim, Index::Tensor(indices.tensor(call.device())?.long()?))?;
    data.moved(call.device(), |tensor| tensor.index(&subscript))
}

fn gather_elements(node: &Node<'_>) -> Result<Lowering> {
    let axis = node.int("axis")?.unwrap_or(0);
    single(move |call| {
        let own = call.shape(0)?;
        let places = from_the_front(&indices(call, 1)?, own[resolve_axis(axis, own.len())?])?;
        call.input(0)?.moved(call.device(), |data| data.gather(axis, &places))
    })
}

fn gather_nd(node: &Node<'_>) -> Result<Lowering> {
    let shared = node.int("batch_dims")?.unwrap_or(0);
    let shared = usize::try_from(shared).map_err(|_| error!(File, "the batch_dims {shared}"))?;
    single(move |call| {
        let (own, shape, tuples) = (call.shape(0)?, call.shape(1)?, indices(call, 1)?);
        let fits = shared < shape.len() && own.starts_with(&shape[..shared]) && shape[shape.len() - 1] > 0;
        ensure!(fits, Shape, "indices of shape {shape} do not fit data of shape {own}");
        let batches = (0..shared).map(|dim| positions_along(own[dim], dim, shape.len() - 1, call.device()));
        let mut items = batches.chain((0..shape[shape.len() - 1]).map(|at| tuples.select(-1, at as i64)));
        let subscript = items.try_fold(Subscript::default(), |whole, item| whole.then(Index::Tensor(item?)))?;
        call.input(0)?.moved(call.device(), |data| data.index(&subscript))
    })
}

fn compress(node: &Node<'_>) -> Result<Lowering> {
    let axis = node.int("axis")?;
    single(move |call| {
        let places = call.tensor(1)?.flatten()?.nonzero()?.flatten()?;
        call.input(0)?.moved(call.device(), |data| match axis {
            Some(axis) => data.index_select(resolve_axis(axis, data.dim())? as i64, &places),
            None => data.flatten()?.index_select(0, &places),
        })
    })
}

fn top_k(node: &Node<'_>) -> Result<Lowering> {
    let (axis, largest) = (node.int("axis")?.unwrap_or(-1), node.flag("largest", true)?);
    let count = if node.opset() < 10 { node.int("k")? } else { None };
    // Sorted is one of the orders that it may have when it need not be.
    node.ignore("sorted");
    multiple(move |call| {
        let count = count.map_or_else(|| integer(call, 1), Ok)?;
        let (values, places) = call.tensor(0)?.topk_with(count, axis, largest, true)?;
        Ok(smallvec![Value::new(values, call.ty(0)?)?, places.into()])
    })
}

fn unique(node: &Node<'_>) -> Result<Lowering> {
    let (axis, is_sorted) = (node.int("axis")?, node.flag("sorted", true)?);
    multiple(move |call| {
        let input = if axis.is_some() { call.tensor(0)? } else { call.tensor(0)?.flatten()? };
        let dim = resolve_axis(axis.unwrap_or(0), input.dim())?;
        let (len, found) = (input.shape()[dim], input.unique_with(true, true, dim as i64)?);
        let (mut inverse, mut counts) = (found[1].clone(), found[2].clone());
        let places = positions(len, call.device())?;
        let mut firsts =
            Tensor::zeros_like(&counts)?.scatter_reduce_with(0, &inverse, &places, ScatterReduction::Amin, false)?;
        if !is_sorted {
            let order = firsts.argsort()?;
            (firsts, counts) = (firsts.index_select(0, &order)?, counts.index_select(0, &order)?);
            inverse = order.argsort()?.index_select(0, &inverse)?;
        }
        let values = Value::new(input.index_select(dim as i64, &firsts)?, call.ty(0)?)?;
        Ok(smallvec![values, firsts.into(), inverse.into(), counts.into()])
    })
}
