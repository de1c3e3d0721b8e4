//! The passes of a merge sort, selection, and binary search.

use talario_core::kernel::Sort;
use talario_core::plan::{Step, View};

use super::{Context, Scratch, Stage, Task};
use crate::simd::{Isa, Vectorized};

/// The runs that the first pass sorts. One fits in L2, and a long line has enough of them for all threads.
pub(crate) const FIRST_RUN: usize = 8192;

/// Up to this many keys are sorted by counting, which has no branches.
const FEW_KEYS: usize = 32;

/// The keys that are compared at once with a bound or a needle.
const GROUP: usize = 8;

const _: () = assert!(FIRST_RUN * size_of::<i128>() <= Scratch::FLOATS * size_of::<f32>());

pub(super) struct SortPass {
    kernel: Sort,
    inputs: Vec<View>,
    outputs: [View; 2],
}

impl SortPass {
    pub fn new(kernel: Sort, step: &Step) -> Self {
        Self { kernel, inputs: step.inputs.clone(), outputs: [step.outputs[0], step.outputs[1]] }
    }

    /// The length of a line, and of the runs that the pass writes.
    fn lengths(&self) -> (usize, usize) {
        (self.outputs[0].layout.shape[1], self.kernel.merged_run.map_or(FIRST_RUN, |run| 2 * run))
    }
}

impl Stage for SortPass {
    fn cycles(&self) -> usize {
        let (lines, (len, run)) = (self.outputs[0].layout.shape[0], self.lengths());
        let kept = lines * len.div_ceil(run) * run.min(len).min(self.kernel.keep);
        if self.kernel.merged_run.is_some() { kept * 8 } else { lines * len + kept * 60 }
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        // SAFETY: the scratch memory is initialised and aligned, and holds a run.
        let entries = unsafe { std::slice::from_raw_parts_mut(scratch.start().cast(), FIRST_RUN) };
        context.instruction_set.dispatch(Sorting { pass: self, task, context, entries });
    }
}

struct Sorting<'a> {
    pass: &'a SortPass,
    task: Task,
    context: &'a Context<'a>,
    entries: &'a mut [i128],
}

impl Vectorized for Sorting<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        let Self { pass, task, context, entries } = self;
        let (Sort { merged_run, keep, .. }, (len, run)) = (pass.kernel, pass.lengths());
        let runs = len.div_ceil(run);
        let start_of = |view: &View| context.start::<i64>(view);
        let (all_keys, outputs) = (start_of(&pass.inputs[0]), [start_of(&pass.outputs[0]), start_of(&pass.outputs[1])]);
        for item in task.share(pass.outputs[0].layout.shape[0] * runs) {
            let (line, first) = if runs == 1 { (item, 0) } else { (item / runs, item % runs * run) };
            let (start, count) = (line * len + first, run.min(len - first));
            let keys = all_keys.wrapping_add(start);
            let (sorted_keys, sorted_positions) = (outputs[0].wrapping_add(start), outputs[1].wrapping_add(start));
            // SAFETY: the run is within its line and is this task's own, and only what the last pass kept is read.
            unsafe {
                let write = |place: usize, key: i64, position: i64| {
                    sorted_keys.add(place).write(key);
                    sorted_positions.add(place).write(position);
                };
                if let Some(half) = merged_run {
                    let positions = start_of(&pass.inputs[1]).add(start);
                    let (mut left, mut right) = (0..half.min(count), half..count);
                    for place in 0..count.min(keep) {
                        let from_right =
                            left.is_empty() || !right.is_empty() && *keys.add(right.start) < *keys.add(left.start);
                        let at = std::hint::select_unpredictable(from_right, right.start, left.start);
                        left.start += usize::from(!from_right);
                        right.start += usize::from(from_right);
                        write(place, *keys.add(at), *positions.add(at));
                    }
                    continue;
                }
                let keys = std::slice::from_raw_parts(keys, count);
                if count > FEW_KEYS {
                    for (place, &entry) in smallest(keys, keep, entries).iter().enumerate() {
                        write(place, (entry >> 64) as i64, first as i64 + entry as i64);
                    }
                    continue;
                }
                sort_few(keys, |place, at| write(place, keys[at], (first + at) as i64));
            }
        }
    }
}

/// Calls `put(place, position)` for each key. Its place is the number that come before it. The loops are too short for
/// vectors, so this is compiled without them.
#[inline(never)]
fn sort_few(keys: &[i64], put: impl Fn(usize, usize)) {
    let mut places = [0; FEW_KEYS];
    for (at, &key) in keys.iter().enumerate() {
        let mut place = places[at];
        for (&other, others_place) in keys[at + 1..].iter().zip(&mut places[at + 1..]) {
            place += usize::from(other < key);
            *others_place += usize::from(other >= key);
        }
        put(place, at);
    }
}

/// The `keep` smallest keys in order, each with its position in the low half. That makes ties go by position.
///
/// It collects the keys that are below a bound. Whenever it has twice as many as it needs, it drops the larger ones and
/// lowers the bound, so for a small `keep` most keys cost one comparison.
#[inline(always)]
fn smallest<'a>(keys: &[i64], keep: usize, entries: &'a mut [i128]) -> &'a [i128] {
    let entry = |position: usize| i128::from(keys[position]) << 64 | position as i128;
    let (keep, room) = (keep.min(keys.len()), (2 * keep).max(2 * GROUP));
    if keep == 0 {
        return &[];
    }
    // A whole group is written before the entries are counted.
    let mut held = if room + GROUP > keys.len() { keys.len() } else { room };
    entries[..held].iter_mut().enumerate().for_each(|(position, own)| *own = entry(position));
    let mut next = held;
    while held > keep {
        let bound = (drop_larger(&mut entries[..held], keep) >> 64) as i64;
        held = keep;
        while held < room && next < keys.len() {
            let group = keys[next..].first_chunk::<GROUP>();
            if group.is_none_or(|group| group.iter().fold(false, |any, &key| any | (key < bound))) {
                for (position, &key) in keys.iter().enumerate().skip(next).take(GROUP) {
                    entries[held] = entry(position);
                    held += usize::from(key < bound);
                }
            }
            next += GROUP;
        }
    }
    sort(&mut entries[..held]);
    &entries[..held]
}

/// Moves the `keep` smallest entries to the front, and returns the largest of them.
#[inline(never)]
fn drop_larger(entries: &mut [i128], keep: usize) -> i128 {
    *entries.select_nth_unstable(keep - 1).1
}

/// Compiled once, and not for each instruction set.
#[inline(never)]
fn sort(entries: &mut [i128]) {
    entries.sort_unstable();
}

/// Finds the key of one rank in each line, in time that is linear in its length.
pub(super) struct Selection {
    rank: usize,
    /// The keys, room for a copy of them, and the positions.
    operands: [View; 3],
}

impl Selection {
    pub fn new(kernel: Sort, step: &Step) -> Self {
        Self { rank: kernel.keep - 1, operands: [step.inputs[0], step.outputs[0], step.outputs[1]] }
    }
}

impl Stage for Selection {
    fn cycles(&self) -> usize {
        self.operands[0].layout.shape.numel() * 12
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let [lines, len] = [0, 1].map(|dim| self.operands[0].layout.shape[dim]);
        let [keys, copies, positions] = self.operands.each_ref().map(|view| context.start::<i64>(view));
        let own = task.share(lines);
        for line in own.clone() {
            // SAFETY: the operands are contiguous and do not overlap, and the lines are this task's own.
            unsafe {
                let keys = std::slice::from_raw_parts(keys.add(line * len), len);
                // The task's first line of room stays in the cache.
                let copy = std::slice::from_raw_parts_mut(copies.add(own.start * len), len);
                copy.copy_from_slice(keys);
                let (before, &mut wanted, _) = copy.select_nth_unstable(self.rank);
                // A stable sort leaves equal keys in their order.
                let earlier = before.iter().filter(|&&key| key == wanted).count();
                let position = (0..len).filter(|&at| keys[at] == wanted).nth(earlier).unwrap_or(0);
                positions.add(line * len + self.rank).write(position as i64);
            }
        }
    }
}

pub(super) struct Search {
    sorted: View,
    needles: View,
    output: View,
}

impl Search {
    pub fn new(step: &Step) -> Self {
        Self { sorted: step.inputs[0], needles: step.inputs[1], output: step.outputs[0] }
    }
}

impl Stage for Search {
    fn cycles(&self) -> usize {
        self.output.layout.shape.numel() * 5 * (self.sorted.layout.shape[1].ilog2() as usize + 1)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let (len, per_line) = (self.sorted.layout.shape[1], self.needles.layout.shape[1]);
        let [sorted, needles, output] =
            [&self.sorted, &self.needles, &self.output].map(|view| context.start::<i64>(view));
        let mut own = task.share(self.output.layout.shape.numel());
        while !own.is_empty() {
            let (line, mut count) = (own.start / per_line, 0);
            let end = own.end.min((line + 1) * per_line);
            // SAFETY: the operands are contiguous and have as many lines, and the elements are this task's own.
            unsafe {
                let line = std::slice::from_raw_parts(sorted.add(line * len), len);
                for at in own.start..end {
                    count = rank(line, *needles.add(at), count);
                    output.add(at).write(count as i64);
                }
            }
            own.start = end;
        }
    }
}

/// How many keys are no larger than the needle. Needles mostly ascend, so it looks just after the last one's place first.
#[inline(always)]
fn rank(keys: &[i64], needle: i64, last: usize) -> usize {
    if last > 0 && keys[last - 1] > needle {
        return keys[..last].partition_point(|&key| key <= needle);
    }
    let (mut start, mut span) = (last, GROUP);
    if let Some(near) = keys[start..].first_chunk::<GROUP>().filter(|near| near[GROUP - 1] > needle) {
        return start + near.iter().filter(|&&key| key <= needle).count();
    }
    // Galloping: the search costs the logarithm of the distance, and not of the line.
    while keys.get(start + span).is_some_and(|&key| key <= needle) {
        (start, span) = (start + span, 4 * span);
    }
    start + keys[start..keys.len().min(start + span)].partition_point(|&key| key <= needle)
}
