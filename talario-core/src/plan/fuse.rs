//! Kernel fusion. A step is merged into a later one that reads its result, which then need not be written to memory.
//!
//! Every value is still computed by the same instructions in the same order, so no bit changes.

use super::programs::{as_rows, flattened, in_space, is_relu, joined};
use super::{Step, View};
use crate::backend::Preferences;
use crate::kernel::Kernel;
use crate::stream::Slot;
use crate::{DType, MAX_RANK, Shape};

const UNGUARDED: Kernel = Kernel::Pointwise { guarded: false };

/// A sum down a few long columns has little parallelism, so no program is fused into it.
const FEW_COLUMNS: usize = 4096;
const LONG_COLUMN: usize = 512;

/// The latest steps that have used a slot, counted from 1.
#[derive(Clone, Copy, Default)]
struct Uses {
    read: usize,
    written: usize,
}

/// Fuses programs with each other first, so that a product or a reduction then takes in a whole chain.
pub(super) fn fuse(steps: &mut Vec<Step>, slots: &[Slot], preferences: Preferences) {
    sink(steps, slots, |producer, consumer, is_needed| join_programs(producer, consumer, is_needed, preferences));
    sink(steps, slots, |producer, consumer, is_needed| match (producer.kernel, consumer.kernel) {
        (Kernel::Product(_) | Kernel::Linear(_), UNGUARDED) => attach_epilogue(producer, consumer, is_needed),
        (UNGUARDED, Kernel::Reduce(_)) => attach_prologue(producer, consumer, is_needed, preferences),
        _ => None,
    });
}

/// Offers `merge` each step with each producer that may move down to it, and a test of whether a slot is read later.
fn sink(steps: &mut Vec<Step>, slots: &[Slot], merge: impl Fn(&Step, &Step, &dyn Fn(usize) -> bool) -> Option<Step>) {
    let mut last_read: Vec<usize> = slots.iter().map(|slot| if slot.live { usize::MAX } else { 0 }).collect();
    for (number, step) in (1..).zip(&*steps) {
        step.reads().for_each(|view| last_read[view.slot] = last_read[view.slot].max(number));
    }
    let (mut uses, mut is_merged) = (vec![Uses::default(); slots.len()], vec![false; steps.len()]);
    for number in 1..=steps.len() {
        let (earlier, rest) = steps.split_at_mut(number - 1);
        let step = &mut rest[0];
        let mut before = number;
        while let Some(from) =
            step.reads().map(|view| uses[view.slot].written).filter(|&from| 0 < from && from < before).max()
        {
            before = from;
            let producer = &earlier[from - 1];
            let can_move = !is_merged[from - 1]
                && producer.reads().all(|view| uses[view.slot].written <= from)
                && producer.writes().all(|view| uses[view.slot].read.max(uses[view.slot].written) <= from);
            if can_move && let Some(mut merged) = merge(producer, step, &|slot| last_read[slot] > number) {
                merged.origins = [&producer.origins[..], &step.origins].concat();
                (*step, is_merged[from - 1]) = (merged, true);
            }
        }
        step.reads().for_each(|view| uses[view.slot].read = number);
        step.writes().for_each(|view| uses[view.slot].written = number);
    }
    let mut is_merged = is_merged.into_iter();
    steps.retain(|_| is_merged.next() == Some(false));
}

/// Pointwise programs become one. With reductions along short rows among them, they become a program over rows.
fn join_programs(
    producer: &Step,
    consumer: &Step,
    is_needed: &dyn Fn(usize) -> bool,
    preferences: Preferences,
) -> Option<Step> {
    let is_program = |step: &Step| matches!(step.kernel, UNGUARDED | Kernel::Rows | Kernel::Reduce(_));
    if !is_program(producer) || !is_program(consumer) {
        return None;
    }
    let rows = (as_rows(producer, preferences), as_rows(consumer, preferences));
    let (producer, consumer) = (rows.0.as_ref().unwrap_or(producer), rows.1.as_ref().unwrap_or(consumer));
    if [producer, consumer].iter().any(|step| matches!(step.kernel, Kernel::Reduce(_))) {
        return None;
    }
    let kernel =
        if producer.kernel == Kernel::Rows || consumer.kernel == Kernel::Rows { Kernel::Rows } else { UNGUARDED };
    [consumer, producer].into_iter().filter(|step| step.kernel == kernel).find_map(|step| {
        let space = step.outputs[0].layout.shape;
        joined(&in_space(producer, kernel, space)?, &in_space(consumer, kernel, space)?, is_needed)
    })
}

/// A program that reads a whole product, and only other arrays laid out like it, runs on each part as that is done.
fn attach_epilogue(product: &Step, program: &Step, is_needed: &dyn Fn(usize) -> bool) -> Option<Step> {
    let (result, mut epilogue) = (product.outputs[0], flattened(program)?);
    let flat = View { layout: epilogue.outputs[0].layout, ..result };
    let is_factor = |view: &View| product.inputs.iter().any(|factor| factor.slot == view.slot);
    let fits = product.epilogue.is_none()
        && result.layout.shape == [1, flat.layout.shape[0]]
        && epilogue.inputs.iter().all(|view| view.slot != result.slot || *view == flat)
        && !epilogue.outputs.iter().any(is_factor);
    if !fits || !epilogue.inputs.contains(&flat) {
        return None;
    }

    // If nothing else reads the product, it is made where a result of the program goes.
    let is_free =
        |view: &&View| view.dtype == DType::Float32 && epilogue.inputs.iter().all(|input| input.slot != view.slot);
    let home = *epilogue.outputs.iter().find(is_free).filter(|_| !is_needed(result.slot)).unwrap_or(&flat);
    epilogue.inputs.iter_mut().filter(|view| **view == flat).for_each(|view| *view = home);
    let mut step = Step { outputs: vec![View { layout: result.layout, ..home }], ..product.clone() };
    if let Kernel::Product(kernel) = &mut step.kernel
        && is_relu(&epilogue)
        && epilogue.outputs == [home]
    {
        kernel.relu = true;
    } else {
        step.discards_product = !is_needed(result.slot) || epilogue.outputs.contains(&flat);
        step.epilogue = Some(Box::new(epilogue));
    }
    Some(step)
}

/// A program whose one result is only reduced computes each element as the reduction takes it.
fn attach_prologue(
    program: &Step,
    reduction: &Step,
    is_needed: &dyn Fn(usize) -> bool,
    preferences: Preferences,
) -> Option<Step> {
    let (&[result], input) = (&program.outputs[..], reduction.inputs[0]) else { return None };
    let mut order: Shape = (0..input.layout.rank()).collect();
    order.sort_by_key(|&dim| std::cmp::Reverse(input.layout.strides[dim]));
    let stored = View { layout: input.layout.pick(order.iter().copied()), ..input };
    let (pieces, elements) = (reduction.outputs[0].layout.shape.numel(), input.layout.shape.numel());
    let runs_down_columns = matches!(reduction.kernel, Kernel::Reduce(kernel) if order.last() < Some(&kernel.kept));
    let are_few = pieces < FEW_COLUMNS && reduction.outputs[0].layout.shape[0] < preferences.enough_columns;
    let fits = reduction.prologue.is_none()
        && !(runs_down_columns && are_few && elements >= LONG_COLUMN * pieces)
        && input.dtype == DType::Float32
        // A backend may give an empty set of dimensions one of size 1.
        && input.layout.rank() < MAX_RANK
        && !is_needed(result.slot)
        && !program.uses_index()
        && program.inputs.iter().all(|view| view.slot != result.slot);
    let mut prologue = in_space(program, UNGUARDED, stored.layout.shape).filter(|_| fits)?.into_owned();
    if !prologue.outputs[0].is_same_as(&stored) {
        return None;
    }
    let mut inverse = order;
    order.iter().enumerate().for_each(|(to, &from)| inverse[from] = to);
    prologue.views_mut().for_each(|view| view.layout = view.layout.pick(inverse.iter().copied()));
    Some(Step { prologue: Some(Box::new(prologue)), ..reduction.clone() })
}
