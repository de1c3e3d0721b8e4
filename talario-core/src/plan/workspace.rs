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
    /// In one of the buffers that make up the workspace.
    Workspace { bank: usize, offset: usize },
}

/// Lays transient values out in the workspace, and returns the size of each of its banks. A range is reused only in a
/// later phase, so sharing it never calls for another barrier.
pub(super) fn place_values(steps: &[Step], slots: &[Slot], bank_bytes: usize) -> (Vec<Placement>, Vec<usize>) {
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
    let mut banks: Vec<Bank> = Vec::new();
    for (slot, bytes, phases) in values {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let mut gaps = banks.iter().map(|bank| bank.first_gap(bytes, &phases)).enumerate();
        let (bank, offset) = gaps.find(|(_, start)| start + bytes <= bank_bytes).unwrap_or((banks.len(), 0));
        banks.resize_with(banks.len().max(bank + 1), Bank::default);
        banks[bank].insert(Placed { bytes: offset..offset + bytes, phases });
        placements[slot] = Placement::Workspace { bank, offset };
    }
    (placements, banks.iter().map(Bank::bytes).collect())
}

struct Placed {
    bytes: Range<usize>,
    phases: Range<usize>,
}

/// The values in one buffer, in order of address.
#[derive(Default)]
struct Bank(Vec<Placed>);

impl Bank {
    /// The start of the first gap that is free throughout these phases.
    fn first_gap(&self, bytes: usize, phases: &Range<usize>) -> usize {
        let mut start = 0;
        for other in self.0.iter().filter(|other| other.phases.start < phases.end && phases.start < other.phases.end) {
            if start + bytes <= other.bytes.start {
                break;
            }
            start = start.max(other.bytes.end);
        }
        start
    }

    fn insert(&mut self, value: Placed) {
        self.0.insert(self.0.partition_point(|other| other.bytes.start <= value.bytes.start), value);
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|value| value.bytes.end).max().unwrap_or(0)
    }
}
