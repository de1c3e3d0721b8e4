//! Rewriting pointwise programs, for fusion.

use std::borrow::Cow;

use arrayvec::ArrayVec;

use super::{Step, View};
use crate::kernel::{Instruction, Kernel, LONGEST_ROW, MAX_INSTRUCTIONS, MAX_OPERANDS, MAX_SCALARS, Op};
use crate::math::WordOp;
use crate::{DType, Layout, Shape};

/// A reduction along contiguous rows, as a program over them.
pub(super) fn as_rows(step: &Step, shortest: usize) -> Option<Step> {
    let (Kernel::Reduce(kernel), input) = (step.kernel, step.inputs[0]) else { return None };
    let [kept, reduced] = kernel.split(step);
    let fits = input.dtype == DType::Float32
        && kept.rank() == 1
        && reduced.strides == [1]
        && !kernel.in_order
        && kernel.divisor.is_none();
    let shape = [kept.shape[0], reduced.shape[0]].into_iter().collect::<Shape>();
    let rows = |strides: [usize; 2]| Layout { shape, strides: strides.into_iter().collect(), offset: 0 };
    let line = |op, args| Instruction { op, args };
    (fits && (shortest.max(2)..=LONGEST_ROW).contains(&shape[1])).then(|| Step {
        kernel: Kernel::Rows,
        inputs: vec![View { layout: rows([kept.strides[0], 1]), ..input }],
        outputs: vec![View { layout: rows([1, 0]), ..step.outputs[0] }],
        code: vec![line(Op::Load, [0; 3]), line(Op::Fold(kernel.op), [0; 3]), line(Op::Store, [1, 0, 0])],
        ..step.clone()
    })
}

/// The program as one of this kind over `space`. Over rows, one that has an element for each row repeats along it.
pub(super) fn in_space(step: &Step, kernel: Kernel, space: Shape) -> Option<Cow<'_, Step>> {
    let own = step.outputs[0].layout.shape;
    if own == space && step.kernel == kernel {
        return Some(Cow::Borrowed(step));
    }
    let shape = match own.numel() {
        _ if step.kernel == Kernel::Rows => return None,
        count if count == space.numel() => space,
        count if kernel == Kernel::Rows && count == space[0] && !step.uses_index() => [count, 1].into_iter().collect(),
        _ => return None,
    };
    let mut moved = Step { kernel, ..step.clone() };
    for view in moved.views_mut() {
        view.layout = view.layout.reshape(shape).ok()??.broadcast_to(&space).ok()?;
    }
    Some(Cow::Owned(moved))
}

/// The program over one dimension, if each operand is contiguous or is one number.
pub(super) fn flattened(step: &Step) -> Option<Step> {
    let flat = in_space(step, step.kernel, [step.outputs[0].layout.shape.numel()].into_iter().collect())?;
    flat.views().all(|view| view.layout.strides[0] <= 1).then(|| flat.clone().into_owned())
}

pub(super) fn is_relu(step: &Step) -> bool {
    use Op::{Load, Store, Word};
    step.code.iter().map(|line| line.op).eq([Load, Word(WordOp::Relu), Store]) && step.code[2].args[0] == 1
}

/// Joins two programs over the same space, unless they reach the same memory at different elements.
pub(super) fn joined(first: &Step, second: &Step, is_needed: &dyn Fn(usize) -> bool) -> Option<Step> {
    let clashes = |writer: &Step, other: &Step| {
        writer
            .outputs
            .iter()
            .any(|written| other.views().any(|view| view.slot == written.slot && !view.is_same_as(written)))
    };
    if clashes(first, second) || clashes(second, first) {
        return None;
    }
    let mut graph = Graph::default();
    graph.append(first);
    graph.append(second);
    graph.stores.retain(|(view, _)| is_needed(view.slot));
    graph.into_step(second.kernel)
}

/// Programs end to end, with no limit on their size yet. A load or a scalar has its operand's number as its argument.
#[derive(Default)]
struct Graph {
    code: ArrayVec<Instruction, { 2 * MAX_INSTRUCTIONS }>,
    inputs: Vec<View>,
    scalars: Vec<usize>,
    stores: Vec<(View, u8)>,
}

/// The position of an item in a list, after appending it if it is not there.
fn intern<T>(list: &mut Vec<T>, item: T, is_same: impl Fn(&T, &T) -> bool) -> u8 {
    list.iter().position(|other| is_same(other, &item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u8
}

impl Graph {
    fn append(&mut self, step: &Step) {
        let mut values = [0; MAX_INSTRUCTIONS];
        for (at, mut line) in step.code.iter().copied().enumerate() {
            line.values_mut().iter_mut().for_each(|value| *value = values[usize::from(*value)]);
            let operand = usize::from(line.args[0]);
            match line.op {
                Op::Store => {
                    let view = step.outputs[usize::from(line.args[1])];
                    self.stores.retain(|(earlier, _)| !earlier.is_same_as(&view));
                    self.stores.push((view, line.args[0]));
                    continue;
                }
                Op::Load => match self.stores.iter().find(|(stored, _)| stored.is_same_as(&step.inputs[operand])) {
                    Some(&(_, value)) => {
                        values[at] = value;
                        continue;
                    }
                    None => line.args[0] = intern(&mut self.inputs, step.inputs[operand], View::is_same_as),
                },
                Op::Scalar(_) => line.args[0] = intern(&mut self.scalars, step.scalars[operand], usize::eq),
                _ => {}
            }
            values[at] = self.code.iter().position(|earlier| *earlier == line).unwrap_or_else(|| {
                self.code.push(line);
                self.code.len() - 1
            }) as u8;
        }
    }

    /// Keeps what the stores depend on, if that is within the limits of a program.
    fn into_step(self, kernel: Kernel) -> Option<Step> {
        let mut used = [false; 2 * MAX_INSTRUCTIONS];
        self.stores.iter().for_each(|&(_, value)| used[usize::from(value)] = true);
        for (at, line) in self.code.iter().enumerate().rev() {
            line.values().iter().for_each(|&value| used[usize::from(value)] |= used[at]);
        }
        let (mut step, mut values) = (Step::new(kernel), [0; 2 * MAX_INSTRUCTIONS]);
        for (at, mut line) in self.code.into_iter().enumerate().filter(|&(at, _)| used[at]) {
            line.values_mut().iter_mut().for_each(|value| *value = values[usize::from(*value)]);
            match (line.op, usize::from(line.args[0])) {
                (Op::Load, input) => line.args[0] = intern(&mut step.inputs, self.inputs[input], |_, _| false),
                (Op::Scalar(_), scalar) => line.args[0] = intern(&mut step.scalars, self.scalars[scalar], |_, _| false),
                _ => {}
            }
            values[at] = step.code.len() as u8;
            step.code.push(line);
        }
        for (view, value) in self.stores {
            step.code
                .push(Instruction { op: Op::Store, args: [values[usize::from(value)], step.outputs.len() as u8, 0] });
            step.outputs.push(view);
        }
        let fits = step.code.len() <= MAX_INSTRUCTIONS
            && step.views().count() <= MAX_OPERANDS
            && step.scalars.len() <= MAX_SCALARS;
        (fits && !step.outputs.is_empty()).then_some(step)
    }
}
