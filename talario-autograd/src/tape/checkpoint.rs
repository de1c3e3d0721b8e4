//! Activation checkpointing.
//!
//! A function is recorded as usual, except that what its rules save is dropped when it returns. The first rule that needs
//! one of those values runs the function again, and the values are matched up by their order. So the tape is the same
//! with and without a checkpoint, and so is every bit of the gradients.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use talario_core::precision::{Precision, precision, set_in_backward, set_precision};
use talario_core::random::{RNG_STATE_BYTES, rng_state, set_rng_state};
use talario_core::{Array, Device, Result, Shape, bail, ensure};

use super::saved::expect_version;
use super::{Saved, enable_grad, is_grad_enabled};
use crate::{Tensor, Tensors};

thread_local! {
    /// The innermost checkpoint whose function is running.
    static RUNNING: RefCell<Option<Rc<Checkpoint>>> = const { RefCell::new(None) };
    /// Whether there is one. Every op asks, and this is quicker.
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    static IS_RECOMPUTING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `function` on `inputs` without keeping its activations, which the backward pass computes again. It draws the
/// same random numbers then, and running statistics are updated only once. Tensors that it captures get their gradients too.
pub fn checkpoint<T>(function: impl Fn(&[Tensor]) -> Result<T> + 'static, inputs: &[Tensor]) -> Result<T> {
    let function = Rc::new(function);
    let again = function.clone();
    checkpoint_with(|| function(inputs), move |inputs| again(inputs).map(drop), inputs)
}

/// [`checkpoint`], where the first run and the second are started in different ways.
pub fn checkpoint_with<T>(
    first: impl FnOnce() -> T,
    again: impl Fn(&[Tensor]) -> Result<()> + 'static,
    inputs: &[Tensor],
) -> T {
    if !is_grad_enabled() {
        return first();
    }
    let inputs = inputs.iter().map(Saved::new).collect();
    note_entry();
    let replay = Replay { function: Box::new(again), inputs, modes: Modes::current() };
    let checkpoint = Rc::new(Checkpoint { replay: RefCell::new(Some(replay)), ..Checkpoint::default() });
    let result = checkpoint.run(first);
    checkpoint.slots.borrow_mut().iter_mut().for_each(|slot| slot.array = None);
    result
}

/// Whether a checkpoint's function is running for the second time, and so must not update any state.
pub fn is_recomputing() -> bool {
    IS_RECOMPUTING.get()
}

/// Called for each new entry, whose rule has the values that were saved since the last.
#[inline]
pub(super) fn note_entry() {
    if IS_RUNNING.get() {
        RUNNING.with_borrow(|running| running.iter().for_each(|own| own.on_tape.set(own.slots.borrow().len())));
    }
}

#[derive(Default)]
struct Checkpoint {
    slots: RefCell<Vec<Slot>>,
    /// How many of the slots belong to entries. Later ones are given up if their op needs no gradient, so a function
    /// may fill a cache on its first run.
    on_tape: Cell<usize>,
    /// It is gone once it has succeeded, and while it runs.
    replay: RefCell<Option<Replay>>,
    /// Whether it is a second run, whose values outlast its tape.
    is_replay: bool,
}

struct Slot {
    array: Option<Array>,
    shape: Shape,
    device: Device,
    version: u64,
    /// That of the tensor, of which `array` may be a rounded copy in one run and not in the other.
    source_version: u64,
    is_needed: bool,
}

type Function = dyn Fn(&[Tensor]) -> Result<()>;

struct Replay {
    function: Box<Function>,
    inputs: Vec<Saved>,
    modes: Modes,
}

/// The settings of a thread that a function's results depend on.
#[derive(Clone, Copy)]
struct Modes {
    generator: [u8; RNG_STATE_BYTES],
    precision: Precision,
    in_backward: bool,
    is_recomputing: bool,
}

impl Modes {
    fn current() -> Self {
        let in_backward = set_in_backward(false);
        set_in_backward(in_backward);
        Self { generator: rng_state(), precision: precision(), in_backward, is_recomputing: is_recomputing() }
    }

    fn set(self) {
        set_rng_state(self.generator);
        set_precision(self.precision);
        set_in_backward(self.in_backward);
        IS_RECOMPUTING.set(self.is_recomputing);
    }
}

/// Runs when it is dropped, so also after a panic.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Checkpoint {
    fn run<T>(self: &Rc<Self>, function: impl FnOnce() -> T) -> T {
        let mut outer = RUNNING.replace(Some(self.clone()));
        IS_RUNNING.set(true);
        let _restore = Finally(move || {
            IS_RUNNING.set(outer.is_some());
            RUNNING.set(outer.take());
        });
        function()
    }

    fn recompute(&self, device: &Device) -> Result<()> {
        let Some(replay) = self.replay.take() else {
            bail!(Autograd, "a checkpoint's function needs a gradient through its own earlier result");
        };
        let outcome = self.refill(&replay, device);
        if outcome.is_err() {
            self.replay.replace(Some(replay));
        }
        outcome
    }

    fn refill(&self, Replay { function, inputs, modes }: &Replay, device: &Device) -> Result<()> {
        let inputs = enable_grad(|| inputs.iter().map(Saved::tensor).collect::<Result<Tensors>>())?;
        // A plan starts each kernel as early as it can, which for all checkpoints would be at once.
        device.end_layer()?;
        let (second, outer) = (Rc::new(Self { is_replay: true, ..Self::default() }), Modes::current());
        let _restore = Finally(move || outer.set());
        Modes { is_recomputing: true, ..*modes }.set();
        second.run(|| enable_grad(|| function(&inputs)))?;

        let (mut slots, mut again) = (self.slots.borrow_mut(), second.slots.borrow_mut());
        let (count, now) = (self.on_tape.get(), second.on_tape.get());
        const ADVICE: &str = "it must run the same ops each time, so change no mode or state before backward()";
        ensure!(
            count == now,
            Autograd,
            "a checkpoint's function saved {count} tensors, and {now} when it ran again; {ADVICE}"
        );
        for (Slot { shape, source_version, .. }, new) in slots.iter().zip(again.iter()).take(count) {
            ensure!(
                *shape == new.shape,
                Autograd,
                "a checkpoint's function saved a tensor of shape {shape}, and one of {} when it ran again; {ADVICE}",
                new.shape
            );
            ensure!(
                *source_version == new.source_version,
                Autograd,
                "a tensor of shape {shape} was modified in place after a checkpoint's function had used it"
            );
        }
        for (slot, new) in slots.iter_mut().zip(again.iter_mut()) {
            (slot.array, slot.version) = (new.array.take().filter(|_| slot.is_needed), new.version);
        }
        Ok(())
    }
}

/// A value that was saved within a checkpoint.
pub(super) struct Deferred {
    checkpoint: Rc<Checkpoint>,
    slot: usize,
}

impl Deferred {
    /// It gives `None` outside a checkpoint.
    #[inline]
    pub fn of(array: &Array, source: &Array) -> Option<Self> {
        if IS_RUNNING.get() { Self::in_running(array, source.version()) } else { None }
    }

    fn in_running(array: &Array, source_version: u64) -> Option<Self> {
        let checkpoint = RUNNING.with_borrow(Clone::clone)?;
        let (shape, device, version) = (*array.shape(), array.device().clone(), array.version());
        let slot = checkpoint.slots.borrow().len();
        checkpoint.slots.borrow_mut().push(Slot {
            array: Some(array.clone()),
            shape,
            device,
            version,
            source_version,
            is_needed: true,
        });
        Some(Self { checkpoint, slot })
    }

    pub fn array(&self) -> Result<Array> {
        let (array, version, device) = {
            let Slot { array, version, device, .. } = &self.checkpoint.slots.borrow()[self.slot];
            (array.clone(), *version, device.clone())
        };
        match array {
            Some(array) => expect_version(&array, version).map(|()| array),
            None => self.checkpoint.recompute(&device).and_then(|()| self.array()),
        }
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        let Checkpoint { slots, on_tape, is_replay, .. } = &*self.checkpoint;
        let slots = &mut *slots.borrow_mut();
        slots[self.slot].is_needed = false;
        if !is_replay {
            slots[self.slot].array = None;
        }
        while slots.len() > on_tape.get() && slots.pop_if(|slot| !slot.is_needed).is_some() {}
    }
}
