//! The planner: from a recorded segment to the steps that a backend runs.
//!
//! It drops dead kernels, shortens the lives of large values, fuses, sorts the rest into phases that need no barrier
//! within them, and lays internal values out in a workspace by lifetime.

mod cache;
mod fuse;
mod phases;
mod programs;
mod shorten;
mod step;
mod workspace;

pub(crate) use cache::{CompiledPlan, PlanCache};
pub use step::{Step, View};
pub(crate) use workspace::Placement;

use crate::DType;
use crate::backend::Preferences;
use crate::kernel::Kernel;
use crate::stream::{Segment, Slot};

/// What a backend compiles.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The launches, in order.
    pub steps: Vec<Step>,
}

/// Returns the plan, where each slot lives, and the size of each bank of the workspace. The plan's own slots follow the segment's.
pub(crate) fn plan(segment: &Segment, preferences: Preferences) -> (Plan, Vec<Placement>, Vec<usize>) {
    let is_profiled = crate::profile::is_on();
    let mut steps: Vec<Step> = (segment.nodes.iter().enumerate())
        .map(|(origin, node)| Step {
            inputs: segment.views(node.inputs.clone()),
            outputs: segment.views(node.outputs.clone()),
            code: segment.code[node.code.clone()].to_vec(),
            scalars: node.scalars.clone().collect(),
            origins: if is_profiled { vec![origin] } else { Vec::new() },
            ..Step::new(node.kernel)
        })
        .collect();
    drop_dead_steps(&mut steps, &segment.slots);
    let mut slots = segment.slots.clone();
    shorten::shorten_lives(&mut steps, &mut slots);
    fuse::fuse(&mut steps, &slots, preferences);
    steps
        .iter_mut()
        .filter(|step| matches!(step.kernel, Kernel::Pointwise { .. } | Kernel::Gather(_)))
        .for_each(Step::coalesce);
    phases::place_barriers(&mut steps, slots.len());
    let (placements, banks) = workspace::place_values(&steps, &slots, preferences.largest_buffer);
    (Plan { steps }, placements, banks)
}

/// Drops steps whose results nobody can read. One that checks indices stays, since its fault is a result too.
fn drop_dead_steps(steps: &mut Vec<Step>, slots: &[Slot]) {
    let mut needed: Vec<bool> = slots.iter().map(|slot| slot.live).collect();
    let mut kept = Vec::with_capacity(steps.len());
    for step in steps.iter_mut().rev() {
        if matches!(step.kernel, Kernel::Pool(_)) {
            step.outputs.pop_if(|positions| positions.dtype == DType::Int64 && !needed[positions.slot]);
        }
        let keep = step.kernel.can_fault() || step.outputs.iter().any(|output| needed[output.slot]);
        if keep {
            step.inputs.iter().for_each(|input| needed[input.slot] = true);
        }
        kept.push(keep);
    }
    steps.retain(|_| kept.pop() == Some(true));
}
