//! Where the values of a plan live.

use std::cmp::Reverse;
use std::ops::Range;

use super::Step;
use crate::backend::ALIGNMENT;
use crate::stream::Slot;

/// Where a slot's storage is while a plan runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// No step touches it.
    Unused,
    /// In its own buffer.
    Own,
    Workspace {
        offset: usize,
    },
}

/// Lays transient values out in the workspace, and returns its size. A range is reused only in a later
/// phase, so sharing it never calls for another barrier.
pub(super) fn place_values(steps: &[Step], slots: &[Slot]) -> (Vec<Placement>, usize) {
    let mut lives: Vec<Option<Range<usize>>> = vec![None; slots.len()];
    for (phase, steps) in steps.chunk_by(|_, next| !next.barrier).enumerate() {
        for view in steps.iter().flat_map(|step| step.reads().chain(step.writes())) {
            lives[view.slot].get_or_insert(phase..phase).end = phase + 1;
        }
    }
    let mut placements: Vec<_> =
        lives.iter().map(|life| if life.is_some() { Placement::Own } else { Placement::Unused }).collect();

    // The largest go first, and the small ones fill the gaps that they leave.
    let transient = |(slot, life): (usize, Option<_>)| Some((slot, slots[slot].transient_bytes?, life?));
    let mut values: Vec<_> = lives.into_iter().enumerate().filter_map(transient).collect();
    values.sort_by_key(|(_, bytes, life)| (Reverse(*bytes), life.start));
    let mut placed = Vec::with_capacity(values.len());
    for (slot, bytes, life) in values {
        placements[slot] = Placement::Workspace { offset: place(&mut placed, bytes.next_multiple_of(ALIGNMENT), life) };
    }
    (placements, placed.iter().map(|value| value.bytes.end).max().unwrap_or(0))
}

struct Placed {
    bytes: Range<usize>,
    phases: Range<usize>,
}

/// Takes the first gap that is free throughout these phases. `placed` stays in order of address.
fn place(placed: &mut Vec<Placed>, bytes: usize, phases: Range<usize>) -> usize {
    let mut start = 0;
    for other in placed.iter().filter(|other| other.phases.start < phases.end && phases.start < other.phases.end) {
        if start + bytes <= other.bytes.start {
            break;
        }
        start = start.max(other.bytes.end);
    }
    let at = placed.partition_point(|other| other.bytes.start <= start);
    placed.insert(at, Placed { bytes: start..start + bytes, phases });
    start
}
