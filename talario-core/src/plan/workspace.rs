//! Where the values of a plan live.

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
    let phases = || steps.chunk_by(|_, next| !next.barrier).enumerate();
    let mut last_phase = vec![0; slots.len()];
    for (phase, steps) in phases() {
        steps.iter().flat_map(|step| step.reads().chain(step.writes())).for_each(|view| last_phase[view.slot] = phase);
    }

    let mut placements = vec![Placement::Unused; slots.len()];
    let mut workspace = Workspace::default();
    for (phase, steps) in phases() {
        workspace.occupied.retain(|(_, slot)| last_phase[*slot] >= phase);
        for view in steps.iter().flat_map(|step| step.reads().chain(step.writes())) {
            if placements[view.slot] == Placement::Unused {
                placements[view.slot] = match slots[view.slot].transient_bytes {
                    Some(bytes) => Placement::Workspace { offset: workspace.place(bytes, view.slot) },
                    None => Placement::Own,
                };
            }
        }
    }
    (placements, workspace.size)
}

#[derive(Default)]
struct Workspace {
    /// The ranges in use and their slots, by address.
    occupied: Vec<(Range<usize>, usize)>,
    size: usize,
}

impl Workspace {
    /// Takes the smallest gap that fits, or else the end.
    fn place(&mut self, bytes: usize, slot: usize) -> usize {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let gap_starts = std::iter::once(0).chain(self.occupied.iter().map(|(range, _)| range.end));
        let gap_ends = self.occupied.iter().map(|(range, _)| range.start).chain([usize::MAX]);
        let gaps = gap_starts.zip(gap_ends).map(|(start, end)| start..end).enumerate();
        let (index, gap) = gaps
            .filter(|(_, gap)| gap.len() >= bytes)
            .min_by_key(|(_, gap)| gap.len())
            .expect("the last gap is endless");
        self.occupied.insert(index, (gap.start..gap.start + bytes, slot));
        self.size = self.size.max(gap.start + bytes);
        gap.start
    }
}
