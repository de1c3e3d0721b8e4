//! Cutting, joining and padding.

use talario_autograd::{Functional as F, Index, PadMode, Subscript, Tensor, Tensors};
use talario_core::limits::Limits;
use talario_core::{Device, Dims, Layout, Result, Scalar, Shape, ensure};

use super::arguments::{
    IntsArgument, choice, indices, number, optional_integer, resolve_axes, resolve_axis, shape_of, shared_type,
};
use super::generators::{positions, positions_along, turned_along};
use super::host::{picked, strings_of};
use super::{MANY, Operator};
use crate::{Call, HOST_LEN, List, Lowering, Node, Value, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("CenterCropPad", 2..=2, center_crop_pad),
    ("Concat", 1..=MANY, |node| {
        let axis = node.int("axis")?.ok_or_else(|| node.missing("axis"))?;
        single(move |call| {
            shared_type(call, 0)?;
            let parts = (0..call.input_count()).map(|at| call.input(at)).collect::<Result<List<_>>>()?;
            concatenated(&parts, axis, call.device())
        })
    }),
    ("Pad", 1..=4, pad),
    ("ReverseSequence", 2..=2, reverse_sequence),
    ("Slice", 1..=5, slice),
    ("Split", 1..=2, split),
    ("Trilu", 1..=2, |node| {
        let is_upper = node.flag("upper", true)?;
        single(move |call| {
            let diagonal = optional_integer(call, 1)?.unwrap_or(0);
            call.input(0)?
                .moved(call.device(), |x| if is_upper { x.triu_with(diagonal) } else { x.tril_with(diagonal) })
        })
    }),
];

/// Values of one type, end to end.
pub fn concatenated(parts: &[&Value], axis: i64, device: &Device) -> Result<Value> {
    ensure!(!parts.is_empty(), Argument, "there are no tensors to join");
    let ty = parts[0].ty()?;
    // Old exporters give a list of nothing in place of an empty tensor of any rank.
    let first = parts.iter().find(|part| part.shape().is_ok_and(|shape| shape != [0])).unwrap_or(&parts[0]).shape()?;
    let (dim, mut shape) = (resolve_axis(axis, first.len())?, first);
    shape[dim] = 0;
    for part in parts {
        let own = part.shape()?;
        let fits = own.len() == first.len() && (0..own.len()).all(|other| other == dim || own[other] == first[other]);
        ensure!(fits || own == [0], Shape, "the shapes {first} and {own} differ outside axis {axis}");
        shape[dim] += if fits { own[dim] } else { 0 };
    }
    let (count, rows) = (Layout::contiguous(shape)?.shape.numel(), shape[..dim].iter().product::<usize>());
    /// The part of one of so many rows.
    fn row_of<T>(items: &[T], row: usize, rows: usize) -> &[T] {
        &items[row * (items.len() / rows)..][..items.len() / rows]
    }
    let pieces = (0..if count == 0 { 0 } else { rows }).flat_map(|row| parts.iter().map(move |part| (row, *part)));
    if let Value::Strings(..) = parts[0] {
        let texts = pieces.flat_map(|(row, part)| match part {
            Value::Strings(_, strings) => row_of(strings, row, rows),
            _ => &[],
        });
        return strings_of(shape, texts.map(String::as_str));
    }
    if count <= HOST_LEN && parts.iter().all(|part| part.on_host().is_some()) {
        let numbers = pieces.flat_map(|(row, part)| row_of(part.on_host().unwrap_or_default(), row, rows));
        return Value::host(numbers.copied(), &shape, ty);
    }
    let tensors = parts.iter().map(|part| part.tensor(device)).collect::<Result<Tensors>>()?;
    Value::new(Tensor::cat_with(&tensors, dim as i64)?, ty)
}

/// A subscript with this item for one dimension.
pub fn along(dim: usize, item: Index) -> Result<Subscript> {
    (0..dim).try_fold(Subscript::default(), |whole, _| whole.then(Index::Slice(None, None, 1)))?.then(item)
}

/// Evenly spaced positions along a dimension.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: usize,
    pub len: usize,
    pub step: i64,
}

impl Span {
    fn between(start: i64, end: i64, step: i64, size: usize) -> Result<Self> {
        ensure!(step != 0, Argument, "a step is 0");
        // As in ONNX Runtime, the largest integer means "to the end" in either direction.
        let end = if step < 0 && [i32::MAX.into(), i64::MAX].contains(&end) { i64::MIN } else { end };
        let size = size as i64;
        let [start, end] = [start, end].map(|at| if at < 0 { at + size } else { at });
        let (first, distance) = match step > 0 || size == 0 {
            true => (start.clamp(0, size), end.clamp(0, size) - start.clamp(0, size)),
            false => (start.clamp(0, size - 1), start.clamp(0, size - 1) - end.clamp(-1, size - 1)),
        };
        let len = (distance.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
        Ok(Self { first: first as usize, len, step: if len > 1 { step } else { 1 } })
    }

    fn position(self, at: usize) -> i64 {
        self.first as i64 + at as i64 * self.step
    }

    /// These slices of a tensor, as a view unless the step is negative.
    pub fn of_tensor(self, tensor: &Tensor, dim: usize) -> Result<Tensor> {
        if self.step == 1 || self.len == 0 {
            return tensor.narrow(dim as i64, self.first as i64, self.len as i64);
        }
        let (first, last) = (self.position(0), self.position(self.len - 1));
        let item = Index::Slice(Some(first.min(last)), Some(first.max(last) + 1), self.step.abs());
        let ascending = tensor.index(&along(dim, item)?)?;
        if self.step < 0 { ascending.flip(dim) } else { Ok(ascending) }
    }

    /// These slices of any tensor.
    pub fn of(self, value: &Value, dim: usize, device: &Device) -> Result<Value> {
        let on_host = slices_on_host(value, dim, &[self.len], &|at| self.position(at) as usize)?;
        on_host.map_or_else(|| value.moved(device, |tensor| self.of_tensor(tensor, dim)), Ok)
    }
}

/// The slices of a dimension at the positions that `source` gives, which then has these sizes, if they can stay on
/// the host.
pub fn slices_on_host(
    value: &Value,
    dim: usize,
    sizes: &[usize],
    source: &dyn Fn(usize) -> usize,
) -> Result<Option<Value>> {
    let own = value.shape()?;
    let shape = Shape::new(&own[..dim].iter().chain(sizes).chain(&own[dim + 1..]).copied().collect::<List<_>>())?;
    let (len, inner) = (sizes.iter().product::<usize>(), own[dim + 1..].iter().product::<usize>());
    picked(value, shape, &|at| (at / inner / len * own[dim] + source(at / inner % len)) * inner + at % inner)
}

fn slice(node: &Node<'_>) -> Result<Lowering> {
    let argument = |name, input| IntsArgument::new(node, name, input, 10);
    let (starts, ends, axes) = (argument("starts", 1)?, argument("ends", 2)?, argument("axes", 3)?);
    single(move |call| {
        let (own, starts, ends) = (call.shape(0)?, starts.required(call, "starts")?, ends.required(call, "ends")?);
        let axes = axes.optional(call)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
        let steps = call.optional_ints(4)?.unwrap_or_else(|| List::from_elem(1, starts.len()));
        let fits = [&ends, &axes, &steps].iter().all(|list| list.len() == starts.len());
        ensure!(fits, Shape, "the starts, ends, axes and steps are not equally many");
        let mut result = call.input(0)?.clone();
        for (at, &dim) in resolve_axes(Some(&axes), own.len())?.iter().enumerate() {
            result = Span::between(starts[at], ends[at], steps[at], own[dim])?.of(&result, dim, call.device())?;
        }
        Ok(result)
    })
}

/// The pieces of these sizes, which make up a dimension of the first input.
pub fn pieces(call: &Call<'_>, dim: usize, sizes: &[i64]) -> Result<impl Iterator<Item = Result<Value>>> {
    let (input, own) = (call.input(0)?, call.shape(0)?);
    let total = sizes.iter().try_fold(0_usize, |total, &size| total.checked_add(size.try_into().ok()?));
    ensure!(total == Some(own[dim]), Shape, "the sizes {sizes:?} do not make up axis {dim} of {own}");
    let mut end = 0;
    Ok(Limits::current().iter(sizes).map(move |len| {
        let span = Span { first: end, len: *len? as usize, step: 1 };
        end += span.len;
        span.of(input, dim, call.device())
    }))
}

fn split(node: &Node<'_>) -> Result<Lowering> {
    let (axis, sizes, count) =
        (node.int("axis")?.unwrap_or(0), IntsArgument::new(node, "split", 1, 13)?, node.output_count());
    let declared = node.int("num_outputs")?.unwrap_or(count as i64);
    ensure!(count > 0 && declared == count as i64, File, "{count} outputs where num_outputs is {declared}");
    multiple(move |call| {
        let own = call.shape(0)?;
        let dim = resolve_axis(axis, own.len())?;
        let sizes = sizes.optional(call)?.filter(|sizes| !sizes.is_empty()).unwrap_or_else(|| {
            let each = own[dim].div_ceil(count);
            (0..count).map(|piece| each.min(own[dim].saturating_sub(piece * each)) as i64).collect()
        });
        ensure!(sizes.len() == count, Shape, "there are {} sizes for {count} outputs", sizes.len());
        pieces(call, dim, &sizes)?.collect()
    })
}

/// A tensor with margins of one value before and after each of its last dimensions. A negative margin crops.
pub fn padded(input: &Tensor, margins: &[[i64; 2]], value: Scalar) -> Result<Tensor> {
    if margins.iter().all(|&pair| pair == [0, 0]) {
        return Ok(input.clone());
    }
    let sizes: List<_> = margins.iter().rev().flatten().copied().collect();
    F::pad_with(input, &sizes[..], PadMode::Constant, value)
}

/// Margins that repeat a dimension's elements. Unlike PyTorch's, they may be wider than it.
fn extended(input: &Tensor, dim: usize, [before, after]: [i64; 2], mode: PadMode) -> Result<Tensor> {
    let kept = (input.shape()[dim] as i64).saturating_add(before.min(0)).saturating_add(after.min(0));
    let cropped = input.narrow(dim as i64, before.min(0).saturating_neg(), kept)?;
    let (before, after) = (before.max(0), after.max(0));
    if before == 0 && after == 0 {
        return Ok(cropped);
    }
    ensure!(kept > 0, Shape, "axis {dim} of {} has no elements to fill a margin with", input.shape());
    let len = shape_of(&[kept.saturating_add(before).saturating_add(after)])?[0];
    let places = positions(len, &input.device())?.sub(before)?;
    let sources = match mode {
        PadMode::Circular => places.remainder(kept)?,
        PadMode::Reflect if kept > 1 => places.add(kept - 1)?.remainder(2 * (kept - 1))?.sub(kept - 1)?.abs()?,
        _ => F::hardtanh_with(&places, 0, kept - 1, false)?,
    };
    cropped.index_select(dim as i64, &sources)
}

fn pad(node: &Node<'_>) -> Result<Lowering> {
    use PadMode::{Circular, Constant, Reflect, Replicate};
    let modes = [("constant", Constant), ("reflect", Reflect), ("edge", Replicate), ("wrap", Circular)];
    let (mode, pads) = (choice(node, "mode", &modes)?, IntsArgument::new(node, "pads", 1, 11)?);
    let default = if node.opset() < 11 { number(node, "value", 0.0)? } else { 0.0 };
    single(move |call| {
        let (input, pads) = (call.tensor(0)?, pads.required(call, "pads")?);
        let axes = resolve_axes(call.optional_ints(3)?.as_deref(), input.dim())?;
        ensure!(pads.len() == 2 * axes.len(), Shape, "there are {} pads for {} axes", pads.len(), axes.len());
        let mut margins: Dims<[i64; 2]> = input.shape().iter().map(|_| [0, 0]).collect();
        axes.iter().enumerate().for_each(|(at, &dim)| margins[dim] = [pads[at], pads[axes.len() + at]]);
        let result = if mode == Constant {
            let given = call.get(2).filter(|value| value.shape().is_ok_and(|shape| shape.numel() > 0));
            padded(&input, &margins, given.map_or(Ok(default.into()), Value::scalar)?)?
        } else {
            axes.iter().try_fold(input, |result, &dim| extended(&result, dim, margins[dim], mode))?
        };
        Value::new(result, call.ty(0)?)
    })
}

fn center_crop_pad(node: &Node<'_>) -> Result<Lowering> {
    let axes = node.ints("axes")?.map(List::from_slice);
    single(move |call| {
        let (own, sizes) = (call.shape(0)?, shape_of(&call.ints(1)?)?);
        let axes = resolve_axes(axes.as_deref(), own.len())?;
        ensure!(sizes.len() == axes.len(), Shape, "there are {} sizes for {} axes", sizes.len(), axes.len());
        let mut margins: Dims<[i64; 2]> = own.iter().map(|_| [0, 0]).collect();
        for (&dim, &size) in axes.iter().zip(sizes.iter()) {
            let growth = size as i64 - own[dim] as i64;
            margins[dim] = [growth / 2, growth - growth / 2];
        }
        call.input(0)?.moved(call.device(), |input| padded(input, &margins, 0.into()))
    })
}

fn reverse_sequence(node: &Node<'_>) -> Result<Lowering> {
    let (batch, time) = (node.int("batch_axis")?.unwrap_or(1), node.int("time_axis")?.unwrap_or(0));
    ensure!(matches!((batch, time), (0, 1) | (1, 0)), File, "the batch_axis {batch} with the time_axis {time}");
    single(move |call| {
        let (own, lengths) = (call.shape(0)?, indices(call, 1)?);
        let fits = own.len() >= 2 && lengths.shape() == [own[batch as usize]];
        ensure!(fits, Shape, "lengths of shape {} do not fit sequences of shape {own}", lengths.shape());
        let lengths = turned_along(&lengths, batch as usize, own.len())?;
        let steps = positions_along(own[time as usize], time as usize, own.len(), call.device())?;
        let sources = lengths.sub(&steps)?.sub(1)?.r#where(&steps.lt(&lengths)?, &steps)?;
        call.input(0)?.moved(call.device(), |input| input.gather(time, &sources.expand(own)?))
    })
}
