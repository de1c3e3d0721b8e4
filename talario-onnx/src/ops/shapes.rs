//! Operators that read a shape, or give the same elements another.

use talario_core::{Layout, Result, Shape, broadcast_shapes, ensure};

use super::Operator;
use super::arguments::{IntsArgument, choice, count, resolve_axes, resolve_axis, shape_of, sizes};
use super::host::{picked, stretched};
use crate::{Call, List, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("DepthToSpace", 1..=1, depth_to_space),
    ("Expand", 2..=2, |_| single(expand)),
    ("Flatten", 1..=1, flatten),
    ("Identity", 1..=1, |_| single(|call| call.input(0).cloned())),
    ("Reshape", 2..=2, reshape),
    ("Shape", 1..=1, shape),
    ("Size", 1..=1, |_| single(|call| Value::host_ints([call.shape(0)?.numel() as i64], &[]))),
    ("SpaceToDepth", 1..=1, space_to_depth),
    ("Squeeze", 1..=2, squeeze),
    ("Tile", 2..=2, |_| single(tile)),
    ("Transpose", 1..=1, transpose),
    ("Unsqueeze", 1..=2, unsqueeze),
];

/// A value's elements in another shape.
pub fn reshaped(call: &Call<'_>, value: &Value, shape: Shape) -> Result<Value> {
    let own = value.shape()?;
    ensure!(own.numel() == shape.numel(), Shape, "cannot arrange the {} elements of {own} as {shape}", own.numel());
    match value {
        Value::Host(host) => Value::host(host.numbers().iter().copied(), &shape, value.ty()?),
        Value::Strings(_, strings) => Ok(Value::Strings(shape, strings.clone())),
        _ => value.moved(call.device(), |tensor| tensor.reshape(shape)),
    }
}

fn shape(node: &Node<'_>) -> Result<Lowering> {
    let bounds = [node.int("start")?.unwrap_or(0), node.int("end")?.unwrap_or(i64::MAX)];
    single(move |call| {
        let shape = call.shape(0)?;
        let rank = shape.len() as i64;
        let [start, end] = bounds.map(|at| if at < 0 { at + rank } else { at }.clamp(0, rank) as usize);
        let sizes = &shape[start..end.max(start)];
        Value::host_ints(sizes.iter().map(|&size| size as i64), &[sizes.len()])
    })
}

fn reshape(node: &Node<'_>) -> Result<Lowering> {
    let copies_zeros = !node.flag("allowzero", false)?;
    single(move |call| {
        let (own, mut sizes) = (call.shape(0)?, call.ints(1)?);
        for (dim, size) in sizes.iter_mut().enumerate().filter(|(_, size)| copies_zeros && **size == 0) {
            ensure!(dim < own.len(), Shape, "the shape {own} has no dimension {dim} whose size could be kept");
            *size = own[dim] as i64;
        }
        if let Some(unknown) = sizes.iter().position(|&size| size == -1) {
            let mut known = sizes.clone();
            known.remove(unknown);
            let (count, known) = (own.numel(), shape_of(&known)?.numel());
            ensure!(known > 0 && count.is_multiple_of(known), Shape, "cannot arrange the shape {own} as {sizes:?}");
            sizes[unknown] = (count / known) as i64;
        }
        reshaped(call, call.input(0)?, shape_of(&sizes)?)
    })
}

fn flatten(node: &Node<'_>) -> Result<Lowering> {
    let axis = node.int("axis")?.unwrap_or(1);
    single(move |call| {
        let own = call.shape(0)?;
        let (rows, columns) = own.split_at(resolve_axis(axis, own.len() + usize::from(axis >= 0))?);
        reshaped(call, call.input(0)?, Shape::new(&[rows.iter().product(), columns.iter().product()])?)
    })
}

fn squeeze(node: &Node<'_>) -> Result<Lowering> {
    let axes = IntsArgument::new(node, "axes", 1, 13)?;
    single(move |call| {
        let own = call.shape(0)?;
        let dropped = match axes.optional(call)?.filter(|axes| !axes.is_empty()) {
            Some(axes) => resolve_axes(Some(&axes), own.len())?,
            None => (0..own.len()).filter(|&dim| own[dim] == 1).collect(),
        };
        ensure!(dropped.iter().all(|&dim| own[dim] == 1), Shape, "the axes {dropped} of {own} are not all of size 1");
        let kept = (0..own.len()).filter(|dim| !dropped.contains(dim));
        reshaped(call, call.input(0)?, kept.map(|dim| own[dim]).collect())
    })
}

fn unsqueeze(node: &Node<'_>) -> Result<Lowering> {
    let axes = IntsArgument::new(node, "axes", 1, 13)?;
    single(move |call| {
        let (mut shape, axes) = (call.shape(0)?, axes.required(call, "axes")?);
        let mut added = resolve_axes(Some(&axes), shape.len() + axes.len())?;
        added.sort_unstable();
        added.iter().try_for_each(|&dim| shape.insert(dim, 1))?;
        reshaped(call, call.input(0)?, shape)
    })
}

fn transpose(node: &Node<'_>) -> Result<Lowering> {
    let permutation = node.ints("perm")?.map(List::from_slice);
    single(move |call| {
        let (input, own) = (call.input(0)?, call.shape(0)?);
        let mut order = resolve_axes(permutation.as_deref(), own.len())?;
        ensure!(order.len() == own.len(), Shape, "{order} does not list each dimension of {own}");
        if permutation.is_none() {
            order.reverse();
        }
        let layout = Layout::contiguous(own)?.pick(order.iter().copied());
        let on_host = picked(input, layout.shape, &|at| layout.position(at))?;
        on_host.map_or_else(|| input.moved(call.device(), |tensor| tensor.permute(order)), Ok)
    })
}

fn expand(call: &Call<'_>) -> Result<Value> {
    let (input, own) = (call.input(0)?, call.shape(0)?);
    let layout = stretched(own, broadcast_shapes(&own, &shape_of(&call.ints(1)?)?)?)?;
    let on_host = picked(input, layout.shape, &|at| layout.position(at))?;
    on_host.map_or_else(|| input.moved(call.device(), |tensor| tensor.expand(layout.shape)), Ok)
}

fn tile(call: &Call<'_>) -> Result<Value> {
    let (own, repeats) = (call.shape(0)?, shape_of(&call.ints(1)?)?);
    ensure!(repeats.len() == own.len(), Shape, "the repeats {repeats} are not one for each dimension of {own}");
    call.input(0)?.moved(call.device(), |tensor| tensor.repeat(repeats))
}

fn depth_to_space(node: &Node<'_>) -> Result<Lowering> {
    let side = count(node, "blocksize", None)?;
    let is_depth_first = choice(node, "mode", &[("DCR", true), ("CRD", false)])?;
    single(move |call| {
        let [images, depth, height, width] = sizes(call, 0)?;
        let channels = depth / (side * side);
        call.input(0)?.moved(call.device(), |input| {
            let blocks = match is_depth_first {
                true => input.reshape([images, side, side, channels, height, width])?.permute([0, 3, 4, 1, 5, 2])?,
                false => input.reshape([images, channels, side, side, height, width])?.permute([0, 1, 4, 2, 5, 3])?,
            };
            blocks.reshape([images, channels, height * side, width * side])
        })
    })
}

fn space_to_depth(node: &Node<'_>) -> Result<Lowering> {
    let side = count(node, "blocksize", None)?;
    single(move |call| {
        let [images, channels, height, width] = sizes(call, 0)?;
        let (rows, columns) = (height / side, width / side);
        call.input(0)?.moved(call.device(), |input| {
            let blocks = input.reshape([images, channels, rows, side, columns, side])?.permute([0, 3, 5, 1, 2, 4])?;
            blocks.reshape([images, channels * side * side, rows, columns])
        })
    })
}
