//! The backward pass: a loop over the entries that have been given a gradient, latest first.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

use talario_core::arena::Shared;
use talario_core::kernel::{Assembly, Program, fill, map};
use talario_core::precision::set_in_backward;
use talario_core::profile::Origin;
use talario_core::{Array, Error, ErrorKind, Layout, Result, Scalar, Shape, bail, ensure};

use super::{Edges, Entry, Role, Sparse};
use crate::Tensor;
use crate::in_place::embed;
use crate::ops::{cast, sum_to};

/// The sum of the gradients that an entry has been given.
pub(super) enum Pending {
    Whole(Array),
    /// The gradients so far are those of neighbouring slices, as after `chunk` or `unbind`.
    Slices(Assembly),
    Sparse(Sparse),
}

impl Pending {
    pub fn into_array(self, shape: Shape) -> Result<Array> {
        match self {
            Self::Whole(array) => Ok(array),
            Self::Slices(slices) => slices.finish(),
            Self::Sparse(rows) => rows.to_dense(shape),
        }
    }
}

/// An entry that holds a pending gradient, which it loses if the pass is abandoned.
struct Waiting(Shared<Entry>);

impl Waiting {
    /// Leaves come last, so a pass that fails on the way changes no gradient.
    fn priority(&self) -> (bool, u64) {
        (!self.0.is_leaf(), self.0.sequence)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.pending.take();
    }
}

impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> Ordering {
        self.priority().cmp(&other.priority())
    }
}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.priority() == other.priority()
    }
}

impl Eq for Waiting {}

thread_local! {
    /// Empty between passes, and kept for its capacity.
    static QUEUE: Cell<BinaryHeap<Waiting>> = const { Cell::new(BinaryHeap::new()) };
}

/// Takes the gradients of one op's inputs.
pub(crate) struct Sink<'a> {
    edges: &'a Edges,
    queue: &'a mut BinaryHeap<Waiting>,
}

impl Sink<'_> {
    /// Calls `gradient` only if this input needs one. The result may have any shape that the input broadcasts to.
    pub fn give(&mut self, input: usize, gradient: impl FnOnce() -> Result<Array>) -> Result<()> {
        let Some(entry) = &self.edges[input] else { return Ok(()) };
        let gradient = cast(&sum_to(&gradient()?, &entry.shape)?, entry.dtype)?;
        let total = match entry.pending.take() {
            Some(earlier) => {
                map([&earlier.into_array(entry.shape)?, &gradient], entry.dtype, |[earlier, gradient]| {
                    earlier + gradient
                })?
            }
            None => {
                self.queue.push(Waiting(entry.clone()));
                gradient
            }
        };
        entry.pending.set(Some(Pending::Whole(total)));
        Ok(())
    }

    /// Gives the gradient of some rows of a float32 matrix. It stays sparse while all its others are.
    pub fn give_rows(&mut self, input: usize, rows: Sparse) -> Result<()> {
        let Some(entry) = &self.edges[input] else { return Ok(()) };
        let total = match entry.pending.take() {
            Some(Pending::Sparse(earlier)) => earlier.plus(&rows),
            None => {
                self.queue.push(Waiting(entry.clone()));
                rows
            }
            dense => {
                entry.pending.set(dense);
                return self.give(input, || rows.to_dense(entry.shape));
            }
        };
        entry.pending.set(Some(Pending::Sparse(total)));
        Ok(())
    }

    /// Gives the gradient of the view that `cut` takes of an input. It is added where it belongs, so that taking a
    /// tensor apart costs no more than its size however many the parts are.
    pub fn give_part(&mut self, input: usize, cut: impl FnOnce(Layout) -> Layout, gradient: &Array) -> Result<()> {
        let Some(entry) = &self.edges[input] else { return Ok(()) };
        let whole = Layout::contiguous(entry.shape)?;
        let (part, mut earlier) = (cut(whole), entry.pending.take());
        let borders = match &mut earlier {
            Some(Pending::Slices(slices)) => slices.extend(part, gradient)?,
            _ => false,
        };
        let total = match earlier {
            Some(slices) if borders => slices,
            Some(earlier) => {
                let earlier = earlier.into_array(entry.shape)?;
                let total = if earlier.owns_storage() { earlier } else { earlier.copy()? };
                add_to(&total.view(part), gradient)?;
                Pending::Whole(total)
            }
            None => {
                let Some(slices) = Assembly::start(entry.shape, part, gradient)? else {
                    return self.give(input, || embed(gradient, part, whole));
                };
                self.queue.push(Waiting(entry.clone()));
                Pending::Slices(slices)
            }
        };
        entry.pending.set(Some(total));
        Ok(())
    }
}

pub(crate) fn backward(root: &Tensor, gradient: Option<&Tensor>, retain_graph: bool) -> Result<()> {
    let Some(entry) = root.entry() else {
        bail!(
            Autograd,
            "the tensor does not require a gradient: none of its inputs does, or it was computed under noGrad"
        );
    };
    let (shape, device) = (root.shape(), root.device());
    let seed = match gradient {
        Some(gradient) => {
            ensure!(
                gradient.shape() == shape,
                Shape,
                "the gradient has shape {}, but the tensor has {shape}",
                gradient.shape()
            );
            ensure!(
                gradient.device() == device,
                Device,
                "the gradient is on {}, but the tensor is on {device}",
                gradient.device()
            );
            gradient.array().clone()
        }
        None => {
            ensure!(
                root.numel() == 1,
                Autograd,
                "a tensor of shape {shape} is not one number; sum it, or pass its gradient"
            );
            fill(shape, Scalar::Int(1), root.dtype(), &device)?
        }
    };

    // A leaf that is given the caller's own gradient, or a part of it, need not copy that unless one of them is written.
    let unshared = |pending: Pending| match (&pending, gradient) {
        (Pending::Whole(own), Some(given)) if own.shares_storage(&given.array()) => {
            Ok::<_, Error>(own.copy_on_write()?.map_or(pending, Pending::Whole))
        }
        _ => Ok(pending),
    };
    let mut queue = QUEUE.take();
    Sink { edges: &[Some(entry.clone())], queue: &mut queue }.give(0, || Ok(seed))?;
    while let Some(waiting) = queue.pop() {
        let (current, gradient) = (&*waiting.0, waiting.0.pending.take().expect("a waiting entry has a gradient"));
        // A custom rule runs the user's code, so nothing stays borrowed.
        let role = current.role.borrow().clone();
        match role {
            Role::Leaf => current.collected.borrow_mut().add(unshared(gradient)?, current.shape)?,
            Role::Computed(rule) => {
                let gradient = gradient.into_array(current.shape)?;
                let (origin, outer) = (Origin { op: current.op, is_gradient: true }, set_in_backward(true));
                let outcome =
                    origin.records(|| rule.apply(&gradient, &mut Sink { edges: rule.edges(), queue: &mut queue }));
                set_in_backward(outer);
                outcome.map_err(|error| blame(error, current))?;
                // A view or a sum that several passes share has nothing to free, so it stays usable.
                if !retain_graph && (rule.holds_tensors() || current.sequence == entry.sequence) {
                    current.role.replace(Role::Spent);
                }
            }
            Role::Spent => bail!(
                Autograd,
                "backward() ran a second time over a graph that the first call freed; compute the result again, or pass retainGraph: true to the first call"
            ),
        }
    }
    QUEUE.set(queue);
    Ok(())
}

fn blame(error: Error, entry: &Entry) -> Error {
    match error.kind() {
        ErrorKind::Autograd if !entry.op.is_empty() => {
            Error::new(ErrorKind::Autograd, format!("in {}, {error}", entry.op))
        }
        _ => error,
    }
}

pub(super) fn add_to(total: &Array, gradient: &Array) -> Result<()> {
    let program = Program::default();
    program.assign([(total, program.input(total) + program.input(gradient))], false)
}
