//! The passes that take work out of a plan. None of them changes a bit of any result.

use super::Step;
use crate::Layout;
use crate::kernel::{Instruction, Kernel, Op};
use crate::layout::coalesce;
use crate::math::WordOp;
use crate::stream::Slot;

/// Drops steps whose results nobody can read. One that checks indices stays, since its fault is a result too.
pub(super) fn drop_dead_steps(steps: &mut Vec<Step>, slots: &[Slot]) {
    let mut needed: Vec<bool> = slots.iter().map(|slot| slot.live).collect();
    steps.reverse();
    steps.retain(|step| {
        let keep = step.kernel.can_fault() || step.outputs.iter().any(|output| needed[output.slot]);
        if keep {
            step.inputs.iter().for_each(|input| needed[input.slot] = true);
        }
        keep
    });
    steps.reverse();
}

/// Folds a ReLU into the matmul or convolution before it, if nothing else sees the value between them.
pub(super) fn fuse_relu(steps: &mut Vec<Step>, slots: &[Slot]) {
    let mut uses = vec![0usize; slots.len()];
    let mut first_user = vec![usize::MAX; slots.len()];
    for (index, step) in steps.iter().enumerate() {
        for view in step.views() {
            uses[view.slot] += 1;
            first_user[view.slot] = first_user[view.slot].min(index);
        }
    }
    for index in 0..steps.len() {
        if !is_relu(&steps[index]) {
            continue;
        }
        let (input, output) = (steps[index].inputs[0], steps[index].outputs[0]);
        let private = slots[input.slot].transient_bytes.is_some() && uses[input.slot] == 2;
        let producer = &mut steps[first_user[input.slot]];
        let product = producer.outputs[0];
        if private
            && first_user[output.slot] == index
            && input.layout.is_contiguous()
            && output.layout.is_contiguous()
            && (input.dtype, input.layout.shape.numel()) == (output.dtype, product.layout.shape.numel())
            && let Kernel::Product(kernel) = &mut producer.kernel
        {
            kernel.relu = true;
            producer.outputs[0] = super::View { layout: product.layout, ..output };
            first_user[output.slot] = first_user[input.slot];
            steps[index].outputs.clear();
        }
    }
    steps.retain(|step| !step.outputs.is_empty());
}

fn is_relu(step: &Step) -> bool {
    step.kernel == Kernel::Pointwise { guarded: false }
        && matches!(
            step.code[..],
            [
                Instruction { op: Op::Load, .. },
                Instruction { op: Op::Word(WordOp::Relu), .. },
                Instruction { op: Op::Store, args: [1, ..] }
            ]
        )
}

/// Gives kernels as few dimensions to step through as the strides allow.
pub(super) fn coalesce_dims(step: &mut Step) {
    match &mut step.kernel {
        Kernel::Pointwise { .. } | Kernel::Gather(_) => {
            let mut layouts: Vec<Layout> = step.views().map(|view| view.layout).collect();
            coalesce(&mut layouts);
            step.inputs
                .iter_mut()
                .chain(&mut step.outputs)
                .zip(layouts)
                .for_each(|(view, layout)| view.layout = layout);
        }
        _ => {}
    }
}
