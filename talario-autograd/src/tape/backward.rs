//! The backward pass: a loop over the entries that have been given a gradient, latest first.
//!
//! Rules are made of ops. So if recording stays on during a pass, its gradients can be differentiated in turn.

use std::cell::RefCell;

use talario_core::arena::Shared;
use talario_core::kernel::fill;
use talario_core::profile::Origin;
use talario_core::{Error, ErrorKind, Result, Scalar, bail, ensure};

use super::pass::{Pass, Pending};
use super::{Entry, Role, Sink, Watch, is_grad_enabled, with_grad_enabled};
use crate::{Tensor, Tensors};

thread_local! {
    static APPLYING: RefCell<Option<Shared<Entry>>> = const { RefCell::new(None) };
}

/// In a pass that is recorded, the entry whose rule is running. A rule cannot hold its own entry, which holds it.
pub(crate) fn applying() -> Option<Shared<Entry>> {
    APPLYING.with_borrow(Clone::clone)
}

/// Adds the gradients of `tensors` to each leaf that they were computed from. `grad_tensors` has the gradient of each,
/// and may leave out those that are one number. With `create_graph`, the leaves' gradients can be differentiated.
pub fn backward(
    tensors: &[Tensor],
    grad_tensors: &[Option<&Tensor>],
    retain_graph: Option<bool>,
    create_graph: bool,
) -> Result<()> {
    let retains = retain_graph.unwrap_or(create_graph);
    with_grad_enabled(create_graph, || accumulate(Pass::new(), tensors, grad_tensors, retains, &mut |_, _| Ok(())))
}

/// [`backward`], which calls `ready` with the position of each of `leaves` as soon as that has collected its gradient.
pub(crate) fn backward_announcing(
    root: &Tensor,
    gradient: Option<&Tensor>,
    leaves: &[Tensor],
    ready: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<()> {
    for (at, leaf) in leaves.iter().enumerate() {
        leaf.entry().and_then(|entry| entry.watch()).inspect(|watch| watch.listed_at.set(at));
    }
    let announce = &mut |entry: &Shared<Entry>, watch: &Watch| {
        let at = watch.listed_at.get();
        if leaves.get(at).is_some_and(|leaf| leaf.has_entry(entry)) { ready(at) } else { Ok(()) }
    };
    let pass = Pass::with_early_leaves(root.entry().into_iter());
    with_grad_enabled(false, || accumulate(pass, std::slice::from_ref(root), &[gradient], false, announce))
}

type OnLeaf<'a> = &'a mut dyn FnMut(&Shared<Entry>, &Watch) -> Result<()>;

fn accumulate(
    mut pass: Pass,
    roots: &[Tensor],
    given: &[Option<&Tensor>],
    retains: bool,
    on_leaf: OnLeaf<'_>,
) -> Result<()> {
    let mut run = || {
        seed(&mut pass, roots, given)?;
        while let Some((entry, mut gradient)) = pass.next() {
            let mut is_hooked = false;
            if let Some(watch) = entry.watch() {
                is_hooked = watch.has_hooks();
                if is_hooked {
                    gradient = watch.run_hooks(gradient, &entry.shape)?;
                }
                if entry.is_leaf() {
                    watch.collect(apart_from(given, gradient)?, &entry.shape)?;
                    on_leaf(&entry, &watch)?;
                    continue;
                }
                let whole = gradient.into_tensor(&entry.shape)?;
                watch.collect(Pending::Whole(whole.clone()), &entry.shape)?;
                gradient = Pending::Whole(whole);
            }
            let holds_tensors = apply(&mut pass, &entry, gradient)?;
            // A view or a sum that several passes share has nothing to free, so it stays usable.
            if !retains && (holds_tensors || is_hooked || roots.iter().any(|root| root.has_entry(&entry))) {
                entry.spend();
            }
        }
        Ok(())
    };
    run().map_err(|error: Error| error.in_op("backward"))
}

/// The gradient of `output`, which is one number, with respect to each of `inputs`. No tensor's `grad` changes.
pub fn grad(output: &Tensor, inputs: &[Tensor]) -> Result<Tensors> {
    Ok(grad_with(std::slice::from_ref(output), inputs, &[], None, false, false)?.into_iter().flatten().collect())
}

/// [`grad`] for the sum of several outputs, each weighted by its gradient. With `create_graph`, the results can be
/// differentiated in turn. With `allow_unused`, an input that no output depends on gives `None`, and not an error.
///
/// ```
/// use talario_autograd::Tensor;
/// use talario_autograd::autograd::{grad, grad_with};
///
/// let cpu = talario_core::Device::new(talario_cpu::Cpu::new(talario_cpu::InstructionSet::best()));
/// let x = [Tensor::from_slice(&[2.0_f32], [1], &cpu)?.requires_grad_(true)?.clone()];
/// let slope = grad_with(&[x[0].pow(3)?], &x, &[], None, true, false)?.remove(0).unwrap();
/// assert_eq!(grad(&slope, &x)?[0].item::<f32>()?, 12.0);
/// # Ok::<(), talario_core::Error>(())
/// ```
pub fn grad_with(
    outputs: &[Tensor],
    inputs: &[Tensor],
    grad_outputs: &[Option<&Tensor>],
    retain_graph: Option<bool>,
    create_graph: bool,
    allow_unused: bool,
) -> Result<Vec<Option<Tensor>>> {
    let run = || {
        let found = gradients(outputs, inputs, grad_outputs, retain_graph.unwrap_or(create_graph))?;
        let own = |(at, gradient): (usize, Option<Tensor>)| {
            ensure!(
                allow_unused || gradient.is_some(),
                Autograd,
                "no output was computed from input {at}; pass allowUnused: true to get null for it"
            );
            gradient.map(Tensor::unshared).transpose()
        };
        found.into_iter().enumerate().map(own).collect::<Result<_>>()
    };
    with_grad_enabled(create_graph, run).map_err(|error| error.in_op("grad"))
}

/// For a rule whose own kernels have no derivatives, in a pass that is recorded: the gradients of `composite`, which
/// computes the same result from other ops.
pub(crate) fn through<const N: usize>(
    inputs: [Tensor; N],
    gradient: &Tensor,
    sink: &mut Sink<'_>,
    composite: impl FnOnce(&[Tensor; N]) -> Result<Tensor>,
) -> Result<()> {
    // Each gets an entry of its own, since one input may be another, or be computed from it.
    let inputs = inputs.map(|input| input.chain(input.array().clone(), |gradient| Ok(gradient.clone())));
    let (output, positions) = (composite(&inputs)?, (0..N).filter(|&at| inputs[at].requires_grad()));
    let tracked: Tensors = positions.clone().map(|at| inputs[at].clone()).collect();
    let found = gradients(&[output], &tracked, &[Some(gradient)], true)?;
    positions.zip(found).try_for_each(|(at, found)| found.map_or(Ok(()), |found| sink.give(at, || Ok(found))))
}

fn gradients(
    outputs: &[Tensor],
    inputs: &[Tensor],
    grad_outputs: &[Option<&Tensor>],
    retains: bool,
) -> Result<Vec<Option<Tensor>>> {
    ensure!(!inputs.is_empty(), Argument, "there are no inputs");
    let sequence = |(at, input): (usize, &Tensor)| match input.entry() {
        Some(entry) => Ok(entry.sequence),
        None => bail!(Autograd, "input {at} does not require a gradient; call requiresGrad_() on it before it is used"),
    };
    let sequences = inputs.iter().enumerate().map(sequence).collect::<Result<Vec<_>>>()?;
    let mut targets = sequences.clone();
    targets.sort_unstable();
    targets.dedup();

    let (mut pass, mut found) =
        (Pass::between(outputs.iter().filter_map(Tensor::entry), &targets), vec![None; targets.len()]);
    seed(&mut pass, outputs, grad_outputs)?;
    while let Some((entry, mut gradient)) = pass.next() {
        let watch = entry.watch().filter(|watch| watch.has_hooks());
        if let Some(watch) = &watch {
            gradient = watch.run_hooks(gradient, &entry.shape)?;
        }
        let gradient = gradient.into_tensor(&entry.shape)?;
        if let Ok(at) = targets.binary_search(&entry.sequence) {
            found[at] = Some(gradient.clone());
        }
        if pass.goes_through(&entry)
            && (apply(&mut pass, &entry, Pending::Whole(gradient))? || watch.is_some())
            && !retains
        {
            entry.spend();
        }
    }
    Ok(sequences.iter().map(|sequence| found[targets.binary_search(sequence).ok()?].clone()).collect())
}

/// Gives each root its gradient.
fn seed(pass: &mut Pass, roots: &[Tensor], gradients: &[Option<&Tensor>]) -> Result<()> {
    ensure!(!roots.is_empty(), Argument, "there is no tensor to differentiate");
    ensure!(
        gradients.is_empty() || gradients.len() == roots.len(),
        Argument,
        "there are {} gradients for {} tensors",
        gradients.len(),
        roots.len()
    );
    for (at, root) in roots.iter().enumerate() {
        let name = || if roots.len() == 1 { "the tensor".into() } else { format!("tensor {at}") };
        let Some(entry) = root.entry() else {
            bail!(
                Autograd,
                "{} does not require a gradient: none of its inputs does, or it was computed under noGrad, or it is a gradient that was taken without createGraph",
                name()
            );
        };
        let (shape, device) = (root.shape(), root.device());
        let gradient = match gradients.get(at).copied().flatten() {
            Some(gradient) => {
                let (own, home) = (gradient.shape(), gradient.device());
                ensure!(own == shape, Shape, "the gradient has shape {own}, but {} has {shape}", name());
                ensure!(home == device, Device, "the gradient is on {home}, but {} is on {device}", name());
                if gradient.is_tracked() { gradient.clone() } else { gradient.detach() }
            }
            None => {
                ensure!(
                    root.numel() == 1,
                    Autograd,
                    "a tensor of shape {shape} is not one number; sum it, or pass its gradient"
                );
                Tensor::new(fill(shape, Scalar::Int(1), root.dtype(), &device)?)
            }
        };
        if pass.wants(&entry) {
            pass.add(&entry, gradient)?;
        }
    }
    Ok(())
}

/// Sends an entry's gradient on to its inputs, and says whether its rule holds tensors.
fn apply(pass: &mut Pass, entry: &Shared<Entry>, gradient: Pending) -> Result<bool> {
    // A custom rule runs the user's code, so nothing stays borrowed.
    let rule = match &*entry.role.borrow() {
        Role::Leaf => return Ok(false),
        Role::Computed(rule) => rule.clone(),
        Role::Spent => bail!(
            Autograd,
            "backward() ran a second time over a graph that the first call freed; compute the result again, or pass retainGraph: true to the first call"
        ),
    };
    let gradient = gradient.into_tensor(&entry.shape)?;
    let outer_entry = is_grad_enabled().then(|| APPLYING.replace(Some(entry.clone())));
    let origin = Origin { op: entry.op, is_gradient: true };
    let outcome = origin.records(|| rule.apply(&gradient, &mut Sink { edges: rule.edges(), pass }));
    if let Some(outer) = outer_entry {
        APPLYING.set(outer);
    }
    outcome.map(|()| rule.holds_tensors()).map_err(|error| blame(error, entry))
}

/// A leaf that is given the caller's own gradient, or a part of it, need not copy that unless one of them is written.
fn apart_from(given: &[Option<&Tensor>], gradient: Pending) -> Result<Pending> {
    let Pending::Whole(own) = &gradient else { return Ok(gradient) };
    if own.is_tracked() || !given.iter().flatten().any(|given| own.array().shares_storage(&given.array())) {
        return Ok(gradient);
    }
    let copy = own.array().copy_on_write()?;
    Ok(copy.map_or(gradient, |copy| Pending::Whole(Tensor::new(copy))))
}

fn blame(error: Error, entry: &Entry) -> Error {
    match error.kind() {
        ErrorKind::Autograd if !entry.op.is_empty() => {
            Error::new(ErrorKind::Autograd, format!("in {}, {error}", entry.op))
        }
        _ => error,
    }
}
