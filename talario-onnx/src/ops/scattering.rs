//! Writing elements by position.

use talario_autograd::{ScatterReduction, Tensor};
use talario_core::{Result, ensure};

use super::Operator;
use super::arguments::{choice, indices, like_input, resolve_axis};
use super::generators::{positions_along, turned_along};
use super::indexing::from_the_front;
use crate::{Lowering, Node, single};

pub const OPERATORS: &[Operator] = &[
    ("Scatter", 3..=3, scatter_elements),
    ("ScatterElements", 3..=3, scatter_elements),
    ("ScatterND", 3..=3, scatter_nd),
    ("TensorScatter", 2..=3, tensor_scatter),
];

fn reduction(node: &Node<'_>) -> Result<Option<ScatterReduction>> {
    use ScatterReduction::{Amax, Amin, Prod, Sum};
    let options = [("none", None), ("add", Some(Sum)), ("mul", Some(Prod)), ("max", Some(Amax)), ("min", Some(Amin))];
    choice(node, "reduction", &options)
}

fn scattered(
    data: &Tensor,
    axis: i64,
    places: &Tensor,
    updates: &Tensor,
    reduction: Option<ScatterReduction>,
) -> Result<Tensor> {
    let (own, given) = (places.shape(), updates.shape());
    ensure!(own == given, Shape, "the indices take updates of shape {own}, not {given}");
    match reduction {
        None => data.scatter(axis, places, updates),
        Some(reduction) => data.scatter_reduce(axis, places, updates, reduction),
    }
}

fn scatter_elements(node: &Node<'_>) -> Result<Lowering> {
    let (axis, reduction) = (node.int("axis")?.unwrap_or(0), reduction(node)?);
    single(move |call| {
        let data = call.tensor(0)?;
        let places = from_the_front(&indices(call, 1)?, data.shape()[resolve_axis(axis, data.dim())?])?;
        like_input(call, scattered(&data, axis, &places, &call.tensor(2)?, reduction)?)
    })
}

fn scatter_nd(node: &Node<'_>) -> Result<Lowering> {
    let reduction = reduction(node)?;
    single(move |call| {
        let (own, shape, tuples, updates) = (call.shape(0)?, call.shape(1)?, indices(call, 1)?, call.tensor(2)?);
        let (&depth, listed) = shape.split_last().unwrap_or((&usize::MAX, &[]));
        let fits = depth <= own.len() && updates.shape().iter().eq(listed.iter().chain(&own[depth..]));
        ensure!(fits, Shape, "indices {shape} and updates {} do not fit data of shape {own}", updates.shape());

        let mut rows = Tensor::full(listed, 0, call.device())?;
        for (dim, &size) in own[..depth].iter().enumerate() {
            // An index that is out of range must stay so, or it would name another row.
            let places = from_the_front(&tuples.select(-1, dim as i64)?, size)?;
            let is_valid = places.ge(0)?.logical_and(&places.lt(size as i64)?)?.logical_and(&rows.ge(0)?)?;
            rows = rows.mul(size as i64)?.add(&places)?.r#where(&is_valid, -1)?;
        }
        let [height, width] = [&own[..depth], &own[depth..]].map(|sizes| sizes.iter().product::<usize>());
        let (data, updates) = (call.tensor(0)?.reshape([height, width])?, updates.reshape([rows.numel(), width])?);
        let places = turned_along(&rows, 0, 2)?.expand_as(&updates)?;
        like_input(call, scattered(&data, 0, &places, &updates, reduction)?.reshape(own)?)
    })
}

fn tensor_scatter(node: &Node<'_>) -> Result<Lowering> {
    let axis = node.int("axis")?.unwrap_or(-2);
    let is_circular = choice(node, "mode", &[("linear", false), ("circular", true)])?;
    single(move |call| {
        let (cache, update) = (call.tensor(0)?, call.tensor(1)?);
        let (own, given, dim) = (cache.shape(), update.shape(), resolve_axis(axis, cache.dim())?);
        let fits = own.len() == given.len() && (0..own.len()).all(|other| other == dim || own[other] == given[other]);
        ensure!(dim > 0 && fits, Shape, "an update of shape {given} does not fit axis {dim} of a cache of {own}");
        let mut places = positions_along(given[dim], dim, own.len(), call.device())?;
        if call.get(2).is_some() {
            places = places.add(&turned_along(&indices(call, 2)?, 0, own.len())?)?;
        }
        if is_circular {
            places = places.remainder(own[dim].max(1) as i64)?;
        }
        like_input(call, cache.scatter(axis, &places.expand(given)?, &update)?)
    })
}
