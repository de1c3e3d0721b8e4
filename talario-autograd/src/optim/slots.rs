//! The parameters that an optimizer holds, each with its state.

use talario_core::{Result, ensure};

use crate::Tensor;

/// A parameter, with `N` tensors of state that are made on its first update.
pub(super) struct Slot<const N: usize> {
    pub parameter: Tensor,
    state: [Option<Tensor>; N],
    pub steps: i64,
}

pub(super) struct Slots<const N: usize>(Vec<Slot<N>>);

impl<const N: usize> Slots<N> {
    pub fn new(parameters: impl IntoIterator<Item = Tensor>) -> Result<Self> {
        let slots: Vec<_> =
            parameters.into_iter().map(|parameter| Slot { parameter, state: [const { None }; N], steps: 0 }).collect();
        ensure!(!slots.is_empty(), Argument, "an optimizer needs at least one parameter");
        ensure!(
            slots.iter().all(|slot| slot.parameter.is_leaf()),
            Autograd,
            "an optimizer's parameters must be leaves"
        );
        Ok(Self(slots))
    }

    pub fn step(&mut self, update: impl Fn(&mut Slot<N>, &Tensor) -> Result<()>) -> Result<()> {
        for slot in &mut self.0 {
            if let Some(gradient) = slot.parameter.try_grad()? {
                update(slot, &gradient)?;
            }
        }
        self.0.iter().try_for_each(|slot| slot.parameter.array().device().flush())?;
        // Counted after the flush, which fails on a bad label. Such a step changes nothing.
        self.0.iter_mut().filter(|slot| slot.parameter.grad().is_some()).for_each(|slot| slot.steps += 1);
        Ok(())
    }

    pub fn zero_grad(&self) {
        self.0.iter().for_each(|slot| slot.parameter.zero_grad());
    }
}

impl<const N: usize> Slot<N> {
    /// One of the state tensors, on the parameter's device. It starts at zero.
    pub fn state(&mut self, index: usize) -> Result<Tensor> {
        self.state_from(index, 0.0)
    }

    /// A state tensor that only some settings need.
    pub fn state_if(&mut self, needed: bool, index: usize) -> Result<Option<Tensor>> {
        needed.then(|| self.state(index)).transpose()
    }

    pub fn state_from(&mut self, index: usize, initial: f64) -> Result<Tensor> {
        let device = self.parameter.device();
        let state = match &self.state[index] {
            Some(state) => state.to_device(&device)?,
            None => Tensor::full(self.parameter.shape(), initial, &device)?,
        };
        Ok(self.state[index].insert(state).clone())
    }
}
