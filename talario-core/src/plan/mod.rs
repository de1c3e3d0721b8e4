//! The planner: from a recorded segment to the steps that a backend runs.
//!
//! It drops dead kernels, fuses, groups the rest into phases that need no barrier within them, and lays
//! internal values out in one workspace by lifetime.

mod cache;
mod prune;
mod schedule;

pub(crate) use cache::{CompiledPlan, PlanCache};
pub(crate) use schedule::Placement;

use crate::backend::Bindings;
use crate::kernel::{Instruction, Kernel};
use crate::stream::Segment;
use crate::{DType, Layout};

/// An operand of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// Which of [`Bindings::addresses`] it is relative to.
    pub slot: usize,
    /// From that address to its first element.
    pub byte_offset: isize,
    /// The type of its elements.
    pub dtype: DType,
    /// Whether its first element is on a 16-byte boundary.
    pub aligned: bool,
    /// Its shape and strides. The offset is 0.
    pub layout: Layout,
}

impl View {
    /// The address of its first element.
    #[inline]
    pub fn address(&self, bindings: &Bindings<'_>) -> u64 {
        bindings.addresses[self.slot].wrapping_add_signed(self.byte_offset as i64)
    }
}

/// One kernel launch. [`Kernel`] says what each family's operands are.
#[derive(Clone, Debug)]
pub struct Step {
    /// What to run.
    pub kernel: Kernel,
    /// What it reads.
    pub inputs: Vec<View>,
    /// What it writes. None is empty.
    pub outputs: Vec<View>,
    /// A pointwise kernel's program.
    pub code: Vec<Instruction>,
    /// Where that program's scalars start in [`Bindings::scalars`].
    pub first_scalar: usize,
    /// Whether earlier steps must finish before it starts.
    pub barrier: bool,
}

impl Step {
    /// The inputs, then the outputs.
    pub fn views(&self) -> impl Iterator<Item = &View> + Clone {
        self.inputs.iter().chain(&self.outputs)
    }
}

/// What a backend compiles.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The launches, in order.
    pub steps: Vec<Step>,
}

/// Returns the plan, where each slot lives, and the size of the workspace.
fn plan(segment: &Segment) -> (Plan, Vec<Placement>, usize) {
    let mut steps: Vec<Step> = (segment.nodes.iter())
        .map(|node| Step {
            kernel: node.kernel,
            inputs: segment.views[node.inputs.clone()].to_vec(),
            outputs: segment.views[node.outputs.clone()].to_vec(),
            code: segment.code[node.code.clone()].to_vec(),
            first_scalar: node.first_scalar,
            barrier: false,
        })
        .collect();
    prune::drop_dead_steps(&mut steps, &segment.slots);
    prune::fuse_relu(&mut steps, &segment.slots);
    steps.iter_mut().for_each(prune::coalesce_dims);
    schedule::place_barriers(&mut steps, segment.slots.len());
    let (placements, workspace_bytes) = schedule::place_values(&steps, &segment.slots);
    (Plan { steps }, placements, workspace_bytes)
}
