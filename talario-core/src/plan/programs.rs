//! Rewriting pointwise programs, for fusion.

use std::borrow::Cow;

use arrayvec::ArrayVec;

use super::{Step, View};
use crate::backend::Preferences;
use crate::kernel::{Instruction, Kernel, MAX_INSTRUCTIONS, MAX_OPERANDS, MAX_SCALARS, Op, REDUCE_CHUNK};
use crate::math::WordOp;
use crate::{DType, Layout, Shape};

/// A reduction along contiguous rows, as a program over them.
pub(super) fn as_rows(step: &Step, preferences: Preferences) -> Option<Step> {
    let Kernel::Reduce(kernel) = step.kernel else { return None };
    let (input, [kept, reduced]) = (step.inputs[0], kernel.split(step));
    let fits = input.dtype == DType::Float32
        && kept.rank() == 1
        && reduced.strides == [1]
        && !kernel.in_order
        && kernel.divisor.is_none();
    let shape = [kept.shape[0], reduced.shape[0]].into_iter().collect::<Shape>();
    let rows = |strides: [usize; 2]| Layout { shape, strides: strides.into_iter().collect(), offset: 0 };
    let lengths = preferences.shortest_row.max(2)..=preferences.longest_row.min(REDUCE_CHUNK);
    (fits && lengths.contains(&shape[1])).then(|| Step {
        inputs: vec![View { layout: rows([kept.strides[0], 1]), ..input }],
        outputs: vec![View { layout: rows([1, 0]), ..step.outputs[0] }],
        code: kernel.op.along_rows().into(),
        ..Step::new(Kernel::Rows)
    })
}

/// A program, with its operands as those of a program of some kind over some space.
pub(super) struct InSpace<'a> {
    step: &'a Step,
    kernel: Kernel,
    inputs: Cow<'a, [View]>,
    outputs: Cow<'a, [View]>,
}

impl InSpace<'_> {
    fn views(&self) -> impl Iterator<Item = &View> {
        self.inputs.iter().chain(&*self.outputs)
    }

    pub fn into_owned(self) -> Step {
        let Step { code, scalars, origins, .. } = self.step;
        let (code, scalars, origins) = (code.clone(), scalars.clone(), origins.clone());
        let (inputs, outputs) = (self.inputs.into_owned(), self.outputs.into_owned());
        Step { inputs, outputs, code, scalars, origins, ..Step::new(self.kernel) }
    }
}

/// The program reshaped to `space`, as a kernel of this kind. Over rows, a program with one element for each row is
/// broadcast along it.
pub(super) fn in_space(step: &Step, kernel: Kernel, space: Shape) -> Option<InSpace<'_>> {
    let own = &step.outputs[0].layout.shape;
    if *own == space && step.kernel == kernel {
        return Some(InSpace { step, kernel, inputs: (&step.inputs).into(), outputs: (&step.outputs).into() });
    }
    let shape = match own.numel() {
        _ if step.kernel == Kernel::Rows => return None,
        count if count == space.numel() => space,
        count if kernel == Kernel::Rows && count == space[0] && !step.uses_index() => [count, 1].into_iter().collect(),
        _ => return None,
    };
    let dense = Layout::contiguous(shape).ok()?.broadcast_to(&space).ok()?;
    let moved = |views: &[View]| {
        let mut views = views.to_vec();
        for View { layout, .. } in &mut views {
            match layout.is_contiguous() {
                true => *layout = dense,
                false => *layout = layout.reshape(shape).ok()??.broadcast_to(&space).ok()?,
            }
        }
        Some(views.into())
    };
    Some(InSpace { step, kernel, inputs: moved(&step.inputs)?, outputs: moved(&step.outputs)? })
}

/// The program over one dimension, if each operand is contiguous or is one number.
pub(super) fn flattened(step: &Step) -> Option<Step> {
    let flat = in_space(step, step.kernel, [step.outputs[0].layout.shape.numel()].into_iter().collect())?;
    let is_flat = flat.views().all(|view| view.layout.strides[0] <= 1);
    is_flat.then(|| flat.into_owned())
}

pub(super) fn is_relu(step: &Step) -> bool {
    use Op::{Load, Store, Word};
    step.code.iter().map(|line| line.op).eq([Load, Word(WordOp::Relu), Store]) && step.code[2].args[0] == 1
}

/// Joins two programs over the same space, unless they reach the same memory at different elements.
pub(super) fn joined(first: &InSpace<'_>, second: &InSpace<'_>, is_needed: &dyn Fn(usize) -> bool) -> Option<Step> {
    let clashes = |writer: &InSpace<'_>, other: &InSpace<'_>| {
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
    graph.to_step(second.kernel)
}

/// Two programs end to end, with no limit on their size yet. A load or a scalar has its operand's number as its argument.
/// It is on the stack, since a new shape is planned with dozens of these.
#[derive(Default)]
struct Graph<'a> {
    code: ArrayVec<Instruction, { 2 * MAX_INSTRUCTIONS }>,
    inputs: ArrayVec<&'a View, { 2 * MAX_OPERANDS }>,
    scalars: ArrayVec<usize, { 2 * MAX_SCALARS }>,
    stores: ArrayVec<(&'a View, u8), { 2 * MAX_OPERANDS }>,
}

/// The position of an item in a list, after appending it if it is not there from `first` on.
fn intern<T, const N: usize>(list: &mut ArrayVec<T, N>, first: usize, item: T, is_same: impl Fn(&T, &T) -> bool) -> u8 {
    let found = list[first..].iter().position(|other| is_same(other, &item));
    found.map(|at| first + at).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u8
}

/// Appends an item, and returns its position.
fn appended<T>(list: &mut Vec<T>, item: T) -> u8 {
    list.push(item);
    list.len() as u8 - 1
}

impl<'a> Graph<'a> {
    fn append(&mut self, InSpace { step, inputs, outputs, .. }: &'a InSpace<'_>) {
        let mut values = [0; MAX_INSTRUCTIONS];
        for (at, mut line) in step.code.iter().copied().enumerate() {
            // No instruction comes before its arguments.
            let (operand, mut first) = (usize::from(line.args[0]), 0);
            for value in line.values_mut() {
                *value = values[usize::from(*value)];
                first = first.max(usize::from(*value) + 1);
            }
            match line.op {
                Op::Store => {
                    let view = &outputs[usize::from(line.args[1])];
                    self.stores.retain(|(earlier, _)| !earlier.is_same_as(view));
                    self.stores.push((view, line.args[0]));
                    continue;
                }
                Op::Load => match self.stores.iter().find(|(stored, _)| stored.is_same_as(&inputs[operand])) {
                    Some(&(_, value)) => {
                        values[at] = value;
                        continue;
                    }
                    None => line.args[0] = intern(&mut self.inputs, 0, &inputs[operand], |a, b| a.is_same_as(b)),
                },
                Op::Scalar(_) => line.args[0] = intern(&mut self.scalars, 0, step.scalars[operand], usize::eq),
                _ => {}
            }
            values[at] = intern(&mut self.code, first, line, |a, b| a.args == b.args && a.op == b.op);
        }
    }

    /// Keeps what the stores depend on, if that is within the limits of a program.
    fn to_step(&self, kernel: Kernel) -> Option<Step> {
        let mut used = [false; 2 * MAX_INSTRUCTIONS];
        self.stores.iter().for_each(|&(_, value)| used[usize::from(value)] = true);
        let (mut step, mut values) = (Step::new(kernel), [0; 2 * MAX_INSTRUCTIONS]);
        for (at, line) in self.code.iter().enumerate().rev() {
            line.values().iter().for_each(|&value| used[usize::from(value)] |= used[at]);
        }
        step.code.reserve_exact(self.code.len() + self.stores.len());
        step.inputs.reserve_exact(self.inputs.len());
        step.scalars.reserve_exact(self.scalars.len());
        step.outputs.reserve_exact(self.stores.len());
        for (at, mut line) in self.code.iter().copied().enumerate().filter(|&(at, _)| used[at]) {
            line.values_mut().iter_mut().for_each(|value| *value = values[usize::from(*value)]);
            match (line.op, usize::from(line.args[0])) {
                (Op::Load, input) => line.args[0] = appended(&mut step.inputs, *self.inputs[input]),
                (Op::Scalar(_), scalar) => line.args[0] = appended(&mut step.scalars, self.scalars[scalar]),
                _ => {}
            }
            values[at] = appended(&mut step.code, line);
        }
        for &(view, value) in &self.stores {
            let output = appended(&mut step.outputs, *view);
            step.code.push(Instruction { op: Op::Store, args: [values[usize::from(value)], output, 0] });
        }
        let fits = step.code.len() <= MAX_INSTRUCTIONS
            && step.inputs.len() + step.outputs.len() <= MAX_OPERANDS
            && step.scalars.len() <= MAX_SCALARS;
        (fits && !step.outputs.is_empty()).then_some(step)
    }
}
