//! The state of one backward pass: the entries that have been given a gradient, and the sums that they hold.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

use talario_core::arena::Shared;
use talario_core::kernel::{Assembly, Program, map};
use talario_core::precision::set_in_backward;
use talario_core::{Array, Layout, Result, Shape};

use super::{Edges, Entry, Role, Sparse, is_grad_enabled};
use crate::Tensor;
use crate::in_place::embed;

/// The sum of the gradients that an entry has been given.
pub(super) enum Pending {
    Whole(Tensor),
    /// The gradients so far are those of neighbouring slices, as after `chunk` or `unbind`. In a pass that is itself
    /// recorded, their sum has an entry.
    Slices(Assembly, Option<Shared<Entry>>),
    Sparse(Sparse),
}

impl Pending {
    pub fn into_tensor(self, shape: &Shape) -> Result<Tensor> {
        match self {
            Self::Whole(tensor) => Ok(tensor),
            Self::Slices(slices, entry) => Ok(Tensor::on_tape(slices.finish()?, entry)),
            Self::Sparse(rows) => rows.to_dense(*shape).map(Tensor::new),
        }
    }

    fn entry(&self) -> Option<Shared<Entry>> {
        match self {
            Self::Whole(tensor) => tensor.entry(),
            Self::Slices(_, entry) => entry.clone(),
            Self::Sparse(_) => None,
        }
    }
}

/// An entry in a queue that gives the latest first.
struct Waiting {
    priority: u64,
    entry: Shared<Entry>,
}

impl Waiting {
    fn new(entry: &Shared<Entry>) -> Self {
        Self { priority: entry.sequence << 1 | 1, entry: entry.clone() }
    }

    /// A leaf that comes straight after its last user.
    fn early(leaf: &Shared<Entry>) -> Self {
        let last_user = leaf.watch().map_or(0, |watch| watch.last_user.get());
        Self { priority: last_user << 1, entry: leaf.clone() }
    }
}

impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> Ordering {
        self.priority.cmp(&other.priority)
    }
}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.priority == other.priority
    }
}

impl Eq for Waiting {}

thread_local! {
    /// Empty between passes, and kept for their capacity.
    static QUEUE: Cell<BinaryHeap<Waiting>> = const { Cell::new(BinaryHeap::new()) };
    static LEAVES: Cell<Vec<Shared<Entry>>> = const { Cell::new(Vec::new()) };
    static PASSES_RUNNING: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Pass {
    queue: BinaryHeap<Waiting>,
    /// They come last, so a pass that fails on the way changes no gradient.
    leaves: Vec<Shared<Entry>>,
    was_in_backward: bool,
    /// If it computes only some gradients, the sequence numbers of those entries, in order.
    wanted: Option<Vec<u64>>,
    /// The sequence number of the oldest entry whose gradient is asked for.
    oldest_target: u64,
    /// Whether each leaf comes as soon as its gradient is whole.
    has_early_leaves: bool,
    /// A rule or a hook may run a pass of its own, which is one deeper.
    depth: usize,
    /// What outer passes had pending in the entries that this one has reached, with their depths.
    shadowed: Vec<(Shared<Entry>, usize, Pending)>,
}

impl Pass {
    /// A pass to every leaf.
    pub fn new() -> Self {
        PASSES_RUNNING.set(PASSES_RUNNING.get() + 1);
        Self {
            queue: QUEUE.take(),
            leaves: LEAVES.take(),
            was_in_backward: set_in_backward(true),
            wanted: None,
            oldest_target: 0,
            has_early_leaves: false,
            depth: PASSES_RUNNING.get(),
            shadowed: Vec::new(),
        }
    }

    /// A pass along the paths from `roots` to the entries whose sequence numbers are `targets`, in order.
    pub fn between(roots: impl Iterator<Item = Shared<Entry>>, targets: &[u64]) -> Self {
        let (mut pass, mut reached) = (Self::new(), Vec::new());
        pass.oldest_target = targets.first().copied().unwrap_or(u64::MAX);
        pass.walk(roots, |entry, _| reached.push(entry.clone()));
        reached.sort_unstable_by_key(|entry| entry.sequence);
        pass.wanted = Some(Vec::new());
        for entry in reached {
            if targets.binary_search(&entry.sequence).is_ok() || pass.goes_through(&entry) {
                pass.wanted.get_or_insert_default().push(entry.sequence);
            }
        }
        pass
    }

    /// A pass to every leaf, in which each comes as soon as its gradient is whole.
    pub fn with_early_leaves(roots: impl Iterator<Item = Shared<Entry>>) -> Self {
        let mut pass = Self::new();
        pass.has_early_leaves = true;
        pass.walk(roots, |user, inputs| {
            inputs
                .iter()
                .flatten()
                .filter_map(|input| input.watch())
                .for_each(|watch| watch.last_user.set(user.sequence));
        });
        pass
    }

    /// Visits each entry that the roots lead to, with its edges, in the order of a pass.
    fn walk(&mut self, roots: impl Iterator<Item = Shared<Entry>>, mut visit: impl FnMut(&Shared<Entry>, &Edges)) {
        self.queue.extend(roots.map(|root| Waiting::new(&root)));
        let mut last = 0;
        while let Some(Waiting { entry, .. }) = self.queue.pop() {
            if entry.sequence < self.oldest_target || std::mem::replace(&mut last, entry.sequence) == entry.sequence {
                continue;
            }
            let role = entry.role.borrow();
            let edges = if let Role::Computed(rule) = &*role { rule.edges() } else { &[] };
            self.queue.extend(edges.iter().flatten().map(Waiting::new));
            visit(&entry, edges);
        }
    }

    #[inline]
    pub fn wants(&self, entry: &Entry) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.binary_search(&entry.sequence).is_ok())
    }

    /// Whether an entry's inputs may need gradients. Those of a spent one are not known, but they are older than it.
    pub fn goes_through(&self, entry: &Entry) -> bool {
        match &*entry.role.borrow() {
            Role::Leaf => false,
            Role::Computed(rule) => rule.edges().iter().flatten().any(|input| self.wants(input)),
            Role::Spent => entry.sequence > self.oldest_target,
        }
    }

    /// The latest entry that has been given a gradient. No other can add to that.
    pub fn next(&mut self) -> Option<(Shared<Entry>, Pending)> {
        let entry = self.queue.pop().map(|waiting| waiting.entry).or_else(|| self.leaves.pop())?;
        let gradient = entry.pending.take().expect("a waiting entry has a gradient");
        Some((entry, gradient))
    }

    /// Takes what an entry has been given so far, and queues it if that is nothing. The caller puts back a new sum.
    fn take(&mut self, entry: &Shared<Entry>) -> Option<Pending> {
        let (earlier, depth) = (entry.pending.take(), entry.pass.replace(self.depth));
        match earlier {
            Some(own) if depth == self.depth => return Some(own),
            Some(outer) => self.shadowed.push((entry.clone(), depth, outer)),
            None => {}
        }
        match entry.is_leaf() {
            false => self.queue.push(Waiting::new(entry)),
            true if self.has_early_leaves => self.queue.push(Waiting::early(entry)),
            true => self.leaves.push(entry.clone()),
        }
        None
    }

    pub fn add(&mut self, entry: &Shared<Entry>, mut gradient: Tensor) -> Result<()> {
        if *gradient.array().shape() != entry.shape {
            gradient = gradient.summed_to(&entry.shape)?;
        }
        if gradient.dtype() != entry.dtype {
            gradient = gradient.to_dtype(entry.dtype)?;
        }
        if let Some(earlier) = self.take(entry) {
            gradient = sum(&earlier.into_tensor(&entry.shape)?, &gradient)?;
        }
        entry.pending.set(Some(Pending::Whole(gradient)));
        Ok(())
    }

    fn add_part(&mut self, entry: &Shared<Entry>, part: Layout, gradient: &Tensor) -> Result<()> {
        let (gradient, mut earlier) = (gradient.to_dtype(entry.dtype)?, self.take(entry));
        let on_tape = if is_grad_enabled() { sum_with_part(entry, earlier.as_ref(), part, &gradient) } else { None };
        let values = &*gradient.array();
        let borders = match &mut earlier {
            Some(Pending::Slices(slices, _)) => slices.extend(part, values)?,
            _ => false,
        };
        entry.pending.set(Some(match earlier {
            Some(Pending::Slices(slices, _)) if borders => Pending::Slices(slices, on_tape),
            Some(earlier) => {
                let total = earlier.into_tensor(&entry.shape)?.unshared()?.array().clone();
                add_to(&total.view(part), values)?;
                Pending::Whole(Tensor::on_tape(total, on_tape))
            }
            None => match Assembly::start(entry.shape, part, values)? {
                Some(slices) => Pending::Slices(slices, on_tape),
                None => {
                    Pending::Whole(Tensor::on_tape(embed(values, part, Layout::contiguous(entry.shape)?)?, on_tape))
                }
            },
        }));
        Ok(())
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let abandoned = self.queue.drain().map(|waiting| waiting.entry).chain(self.leaves.drain(..));
        abandoned.for_each(|entry| drop(entry.pending.take()));
        for (entry, depth, pending) in self.shadowed.drain(..) {
            entry.pending.set(Some(pending));
            entry.pass.set(depth);
        }
        QUEUE.set(std::mem::take(&mut self.queue));
        LEAVES.set(std::mem::take(&mut self.leaves));
        PASSES_RUNNING.set(self.depth - 1);
        set_in_backward(self.was_in_backward);
    }
}

/// Takes the gradients of one op's inputs.
pub(crate) struct Sink<'a> {
    pub(super) edges: &'a Edges,
    pub(super) pass: &'a mut Pass,
}

impl<'a> Sink<'a> {
    #[inline]
    fn wanted(&self, input: usize) -> Option<&'a Shared<Entry>> {
        self.edges[input].as_ref().filter(|entry| self.pass.wants(entry))
    }

    /// Calls `gradient` only if this input needs one. The result may have any shape that the input broadcasts to.
    pub fn give(&mut self, input: usize, gradient: impl FnOnce() -> Result<Tensor>) -> Result<()> {
        let Some(entry) = self.wanted(input) else { return Ok(()) };
        self.pass.add(entry, gradient()?)
    }

    /// Gives the gradient of some rows of a float32 matrix. It stays sparse while all its others are.
    pub fn give_rows(&mut self, input: usize, rows: Sparse) -> Result<()> {
        let Some(entry) = self.wanted(input) else { return Ok(()) };
        entry.pending.set(Some(match self.pass.take(entry) {
            None => Pending::Sparse(rows),
            Some(Pending::Sparse(earlier)) => Pending::Sparse(earlier.plus(&rows)),
            Some(dense) => {
                Pending::Whole(sum(&dense.into_tensor(&entry.shape)?, &Tensor::new(rows.to_dense(entry.shape)?))?)
            }
        }));
        Ok(())
    }

    /// Gives the gradient of the view that `cut` takes of an input. It is added where it belongs, so that taking a
    /// tensor apart costs no more than its size however many the parts are.
    pub fn give_part(&mut self, input: usize, cut: impl FnOnce(Layout) -> Layout, gradient: &Tensor) -> Result<()> {
        let Some(entry) = self.wanted(input) else { return Ok(()) };
        self.pass.add_part(entry, cut(Layout::contiguous(entry.shape)?), gradient)
    }
}

/// Of two tensors of one shape and dtype.
pub(super) fn sum(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let total = map([&*a.array(), &*b.array()], a.dtype(), |[a, b]| a + b)?;
    Ok(Tensor::with_gradient(total, [Some(a), Some(b)], |gradient, sink| {
        (0..2).try_for_each(|term| sink.give(term, || Ok(gradient.clone())))
    }))
}

/// The entry of the gradient of `whole`, once `values` are added to the view `part` of what it was given earlier.
fn sum_with_part(whole: &Entry, earlier: Option<&Pending>, part: Layout, values: &Tensor) -> Option<Shared<Entry>> {
    let edges = [earlier.and_then(Pending::entry), values.entry()];
    edges.iter().any(Option::is_some).then(|| {
        Entry::computed_as(whole.shape, whole.dtype, edges, move |gradient, sink| {
            let gradient = gradient.packed()?;
            sink.give(1, || Ok(gradient.part(move |_| part)))?;
            sink.give(0, || Ok(gradient))
        })
    })
}

pub(super) fn add_to(total: &Array, gradient: &Array) -> Result<()> {
    let program = Program::default();
    program.assign([(total, program.input(total) + program.input(gradient))], false)
}
