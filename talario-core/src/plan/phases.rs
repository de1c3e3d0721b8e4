//! Sorting steps into phases, within which they may run in any order or all at once.

use arrayvec::ArrayVec;

use super::{Step, View};
use crate::kernel::{Kernel, MAX_OPERANDS};

/// A step that writes more than this is not moved earlier, where its results would take memory for longer.
const MOVABLE_BYTES: usize = 256 << 10;

/// How many accesses to one slot are tracked by their ranges. Older ones are taken to conflict with everything.
const REMEMBERED: usize = 8;

/// The bytes of a slot that a view may touch: in `start..end`, the first `width` of every `pitch`.
#[derive(Clone, Copy)]
struct Footprint {
    start: isize,
    end: isize,
    width: usize,
    pitch: usize,
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Footprint {
    const ALL: Self = Self { start: isize::MIN / 2, end: isize::MAX / 2, width: 1, pitch: 1 };

    fn of(view: &View) -> Self {
        if view.layout.is_contiguous() {
            let (start, width) = (view.byte_offset, view.bytes());
            return Self { start, end: start + width as isize, width, pitch: 0 };
        }
        let (size, dims) = (view.dtype.size(), || view.layout.dims().filter(|&(size, _)| size > 1));
        let mut run = 1;
        while let Some((len, _)) = dims().find(|&(_, stride)| stride == run) {
            run *= len;
        }
        let pitch = dims().filter(|&(_, stride)| stride > run).fold(0, |pitch, (_, stride)| gcd(pitch, stride));
        let end = view.byte_offset + (view.layout.end() * size) as isize;
        // Any other stride must step over whole rows, or the view is taken to touch every byte in its range.
        let is_regular =
            dims().filter(|&(_, stride)| 0 < stride && stride <= run).map(|(len, _)| len).product::<usize>() == run;
        Self { start: view.byte_offset, end, width: run * size, pitch: if is_regular { pitch * size } else { 1 } }
    }

    fn overlaps(&self, other: &Self) -> bool {
        let pitch = gcd(self.pitch, other.pitch);
        let interleaved = pitch > 0 && {
            let ahead = (other.start - self.start).rem_euclid(pitch as isize) as usize;
            self.width <= ahead && ahead + other.width <= pitch
        };
        self.start < other.end && other.start < self.end && !interleaved
    }
}

#[derive(Clone, Copy)]
struct Access {
    slot: usize,
    footprint: Footprint,
    writes: bool,
}

#[derive(Clone, Default)]
struct History {
    recent: ArrayVec<(Access, usize), REMEMBERED>,
    /// The earliest phases for a read and for a write, given the accesses that are no longer tracked.
    floors: [usize; 2],
}

impl History {
    fn first_phase(&self, access: &Access) -> usize {
        let conflicts = self
            .recent
            .iter()
            .filter(|(other, _)| (other.writes || access.writes) && other.footprint.overlaps(&access.footprint));
        conflicts.fold(self.floors[usize::from(access.writes)], |first, (_, phase)| first.max(phase + 1))
    }

    fn record(&mut self, access: Access, phase: usize) {
        if self.recent.len() == REMEMBERED {
            let (oldest, phase) = self.recent.remove(0);
            self.floors[usize::from(!oldest.writes)..].iter_mut().for_each(|floor| *floor = (*floor).max(phase + 1));
        }
        self.recent.push((access, phase));
    }
}

fn is_guarded(step: &Step) -> bool {
    matches!(step.kernel, Kernel::Pointwise { guarded: true })
}

/// Lists what a step reads and writes. The fault flag is one more slot: kernels that check indices write it, and guarded
/// ones read it.
fn list_accesses(step: &Step, flag: usize, accesses: &mut Vec<Access>) {
    // Indices may pick any element along their dimension, which the view does not show.
    let picked = match step.kernel {
        Kernel::Gather(_) => step.inputs.first(),
        Kernel::Scatter(_) => step.outputs.first(),
        _ => None,
    };
    accesses.clear();
    let mut add = |view: &View, writes| {
        let footprint = if picked == Some(view) { Footprint::ALL } else { Footprint::of(view) };
        accesses.push(Access { slot: view.slot, footprint, writes });
    };
    step.reads().for_each(|view| add(view, false));
    step.writes().for_each(|view| add(view, true));
    let writes = step.kernel.can_fault();
    accesses.extend((writes || is_guarded(step)).then_some(Access { slot: flag, footprint: Footprint::ALL, writes }));
}

/// Puts each step in the first phase after those that it conflicts with, and marks where each phase starts.
pub(super) fn place_barriers(steps: &mut Vec<Step>, slots: usize) {
    let mut histories: Vec<_> = std::iter::repeat_with(History::default).take(slots + 1).collect();
    let (mut phases, mut accesses, mut latest) = (Vec::with_capacity(steps.len()), Vec::with_capacity(MAX_OPERANDS), 0);
    let first_phase = |histories: &[History], step: &Step, accesses: &mut Vec<Access>| {
        list_accesses(step, slots, accesses);
        accesses.iter().map(|access| histories[access.slot].first_phase(access)).max().unwrap_or(0)
    };
    // An optimizer's updates wait for each other, so that a backend can launch them as one.
    for group in steps.chunk_by(|a, b| is_guarded(a) && is_guarded(b)) {
        let members = group.iter().filter(|_| group.len() > 1);
        let together = members.map(|step| first_phase(&histories, step, &mut accesses)).max().unwrap_or(0);
        for step in group {
            let is_movable = step.writes().map(View::bytes).sum::<usize>() <= MOVABLE_BYTES && !is_guarded(step);
            let earliest = together.max(if is_movable { 0 } else { latest });
            let phase = first_phase(&histories, step, &mut accesses).max(earliest);
            accesses.iter().for_each(|&access| histories[access.slot].record(access, phase));
            latest = latest.max(phase);
            phases.push(phase);
        }
    }

    if !phases.is_sorted() {
        let mut sorted: Vec<_> = phases.drain(..).zip(steps.drain(..)).collect();
        sorted.sort_by_cached_key(|(phase, _)| *phase);
        (phases, *steps) = sorted.into_iter().unzip();
    }
    let mut previous = 0;
    steps
        .iter_mut()
        .zip(phases)
        .for_each(|(step, phase)| step.barrier = std::mem::replace(&mut previous, phase) != phase);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{DType, Layout};

    fn view(offset: usize, dims: &[(usize, usize)]) -> View {
        let layout = Layout {
            shape: dims.iter().map(|dim| dim.0).collect(),
            strides: dims.iter().map(|dim| dim.1).collect(),
            offset: 0,
        };
        View { slot: 0, byte_offset: 4 * offset as isize, dtype: DType::Float32, aligned: false, layout }
    }

    #[test]
    fn blocks_of_columns_are_apart() {
        let [left, right] = [0, 4].map(|start| Footprint::of(&view(start, &[(5, 12), (2, 2), (2, 1)])));
        assert!(!left.overlaps(&right) && !right.overlaps(&left) && left.overlaps(&left));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn views_that_share_an_element_overlap(views in [(0..9usize, [(1..4usize, 0..13usize), (1..4usize, 0..7usize), (1..4usize, 0..3usize)]), (0..9usize, [(1..4usize, 0..13usize), (1..4usize, 0..7usize), (1..4usize, 0..3usize)])]) {
            let [a, b] = views.map(|(offset, dims)| view(offset, &dims));
            let places = |view: View| (0..view.layout.shape.numel()).map(move |at| view.byte_offset + 4 * view.layout.position(at) as isize);
            let share = places(a).any(|place| places(b).any(|other| other == place));
            prop_assert!(!share || Footprint::of(&a).overlaps(&Footprint::of(&b)));
        }
    }
}
