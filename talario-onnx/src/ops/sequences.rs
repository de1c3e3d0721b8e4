//! Sequences and optionals.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::arguments::{integer, optional_integer, resolve_axis};
use super::parts::{concatenated, pieces};
use super::shapes::reshaped;
use super::{MANY, Operator};
use crate::{Call, ElementType, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("ConcatFromSequence", 1..=1, concat_from_sequence),
    ("Optional", 0..=1, |node| {
        // An empty optional has no elements for its type to apply to.
        node.ignore("type");
        single(|call| Ok(call.get(0).cloned().unwrap_or(Value::Absent)))
    }),
    ("OptionalGetElement", 1..=1, |_| {
        single(|call| match call.input(0)? {
            Value::Absent => Err(Value::Absent.unexpected("an optional with a value")),
            value => Ok(value.clone()),
        })
    }),
    ("OptionalHasElement", 0..=1, |_| {
        single(|call| {
            Value::host([(!matches!(call.get(0), None | Some(Value::Absent))).into()], &[], ElementType::BOOL)
        })
    }),
    ("SequenceAt", 2..=2, |_| {
        single(|call| {
            let items = call.input(0)?.items()?;
            Ok(items[position(integer(call, 1)?, items.len(), items.len())?].clone())
        })
    }),
    ("SequenceConstruct", 1..=MANY, |_| {
        single(|call| sequence((0..call.input_count()).map(|at| tensor_input(call, at).cloned())))
    }),
    ("SequenceEmpty", 0..=0, |node| node.element_type("dtype").and_then(|_| single(|_| Value::sequence([])))),
    ("SequenceErase", 1..=2, |_| single(erase)),
    ("SequenceInsert", 2..=3, |_| single(insert)),
    ("SequenceLength", 1..=1, |_| single(|call| Value::host_ints([call.input(0)?.items()?.len() as i64], &[]))),
    ("SplitToSequence", 1..=2, split_to_sequence),
];

fn sequence(items: impl Iterator<Item = Result<Value>>) -> Result<Value> {
    Ok(Value::Sequence(Limits::current().try_collect(items)?.into()))
}

/// Sequences hold only tensors. A loop could otherwise nest them until dropping one overflows the stack.
fn tensor_input<'a>(call: &Call<'a>, at: usize) -> Result<&'a Value> {
    call.shape(at).and_then(|_| call.input(at))
}

/// One of `places` positions in a sequence of this length.
fn position(at: i64, len: usize, places: usize) -> Result<usize> {
    let own = if at < 0 { at + len as i64 } else { at };
    ensure!((0..places as i64).contains(&own), Index, "position {at} is out of range for a sequence of {len}");
    Ok(own as usize)
}

fn insert(call: &Call<'_>) -> Result<Value> {
    let items = call.input(0)?.items()?;
    let at = optional_integer(call, 2)?.map_or(Ok(items.len()), |at| position(at, items.len(), items.len() + 1))?;
    Value::sequence(items[..at].iter().chain([tensor_input(call, 1)?]).chain(&items[at..]).cloned())
}

fn erase(call: &Call<'_>) -> Result<Value> {
    let items = call.input(0)?.items()?;
    let at = position(optional_integer(call, 1)?.unwrap_or(-1), items.len(), items.len())?;
    Value::sequence(items[..at].iter().chain(&items[at + 1..]).cloned())
}

fn concat_from_sequence(node: &Node<'_>) -> Result<Lowering> {
    let (axis, stacks) = (node.int("axis")?.ok_or_else(|| node.missing("axis"))?, node.flag("new_axis", false)?);
    single(move |call| {
        let (limits, items) = (Limits::current(), call.input(0)?.items()?);
        let parts = limits.try_collect(items.iter().map(|item| {
            let (mut shape, ty) = (item.shape()?, items[0].ty()?);
            ensure!(item.ty()? == ty, DType, "the sequence has both {ty} and {}", item.ty()?);
            if stacks {
                shape.insert(resolve_axis(axis, shape.len() + 1)?, 1)?;
            }
            reshaped(call, item, shape)
        }))?;
        concatenated(&limits.collect(&parts)?, axis, call.device())
    })
}

fn split_to_sequence(node: &Node<'_>) -> Result<Lowering> {
    let axis = node.int("axis")?.unwrap_or(0);
    let drops_axis = !node.flag("keepdims", true)? && !node.has_input(1);
    single(move |call| {
        let mut own = call.shape(0)?;
        let dim = resolve_axis(axis, own.len())?;
        let size = own.remove(dim) as i64;
        let sizes = if call.get(1).is_some() && !call.shape(1)?.is_empty() {
            call.ints(1)?.into_vec()
        } else {
            let each = optional_integer(call, 1)?.unwrap_or(1);
            ensure!(each > 0, Argument, "a piece cannot have the size {each}");
            Limits::current().collect((0..size).step_by(each as usize).map(|start| each.min(size - start)))?
        };
        sequence(pieces(call, dim, &sizes)?.map(|piece| if drops_axis { reshaped(call, &piece?, own) } else { piece }))
    })
}
