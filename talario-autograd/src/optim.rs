//! Optimizers, with PyTorch's defaults and arithmetic.

use talario_core::{Result, ensure};

use crate::Tensor;
use crate::ops::Update;

/// Updates parameters from their gradients.
pub trait Optimizer {
    /// Updates each parameter that has a gradient, and starts the recorded work.
    fn step(&mut self) -> Result<()>;

    /// Forgets every parameter's gradient.
    fn zero_grad(&self);
}

/// A parameter, with `N` tensors of state that are made on its first update.
struct Slot<const N: usize> {
    parameter: Tensor,
    state: [Option<Tensor>; N],
    steps: i64,
}

struct Slots<const N: usize>(Vec<Slot<N>>);

impl<const N: usize> Slots<N> {
    fn new(parameters: impl IntoIterator<Item = Tensor>) -> Result<Self> {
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

    fn step(&mut self, update: impl Fn(&mut Slot<N>, &Tensor) -> Result<()>) -> Result<()> {
        for slot in &mut self.0 {
            if let Some(gradient) = slot.parameter.grad() {
                update(slot, &gradient)?;
            }
        }
        self.0.iter().try_for_each(|slot| slot.parameter.array().device().flush())?;
        // Counted only now, since a step that met a fault has changed nothing.
        self.0.iter_mut().filter(|slot| slot.parameter.grad().is_some()).for_each(|slot| slot.steps += 1);
        Ok(())
    }

    fn zero_grad(&self) {
        self.0.iter().for_each(|slot| slot.parameter.zero_grad());
    }
}

impl<const N: usize> Slot<N> {
    /// One of the state tensors, on the parameter's device.
    fn state(&mut self, index: usize) -> Result<Tensor> {
        let device = self.parameter.device();
        let state = match &self.state[index] {
            Some(state) => state.to_device(&device)?,
            None => Tensor::zeros(self.parameter.shape(), &device)?,
        };
        Ok(self.state[index].insert(state).clone())
    }
}

/// Stochastic gradient descent, optionally with momentum.
pub struct Sgd {
    slots: Slots<1>,
    /// The learning rate.
    pub lr: f64,
    /// How much of the velocity is kept at each step. It is 0 at first.
    pub momentum: f64,
    /// How much of each new gradient is left out of the velocity. It is 0 at first.
    pub dampening: f64,
    /// The L2 penalty. It is 0 at first.
    pub weight_decay: f64,
    /// Whether the momentum is Nesterov's. It is `false` at first.
    pub nesterov: bool,
}

impl Sgd {
    /// An optimizer for these leaves.
    pub fn new(parameters: impl IntoIterator<Item = Tensor>, lr: f64) -> Result<Self> {
        Ok(Self {
            slots: Slots::new(parameters)?,
            lr,
            momentum: 0.0,
            dampening: 0.0,
            weight_decay: 0.0,
            nesterov: false,
        })
    }
}

impl Optimizer for Sgd {
    fn step(&mut self) -> Result<()> {
        self.slots.step(|slot, gradient| {
            let velocity = (self.momentum != 0.0).then(|| slot.state(0)).transpose()?;
            // The first velocity is the whole gradient.
            let dampening = if slot.steps == 0 { 0.0 } else { self.dampening };
            Update::sgd(
                &slot.parameter,
                gradient,
                velocity.as_ref(),
                self.lr,
                self.momentum,
                dampening,
                self.weight_decay,
                self.nesterov,
                false,
            )
        })
    }

    fn zero_grad(&self) {
        self.slots.zero_grad();
    }
}

/// Adam (Kingma and Ba, 2014).
pub struct Adam {
    slots: Slots<2>,
    /// The learning rate.
    pub lr: f64,
    /// The decay of the running averages of the gradient and of its square. They are 0.9 and 0.999 at first.
    pub betas: (f64, f64),
    /// Added to the denominator. It is 1e-8 at first.
    pub eps: f64,
    /// The L2 penalty. It is 0 at first.
    pub weight_decay: f64,
}

impl Adam {
    /// An optimizer for these leaves.
    pub fn new(parameters: impl IntoIterator<Item = Tensor>, lr: f64) -> Result<Self> {
        Ok(Self { slots: Slots::new(parameters)?, lr, betas: (0.9, 0.999), eps: 1e-8, weight_decay: 0.0 })
    }
}

impl Optimizer for Adam {
    fn step(&mut self) -> Result<()> {
        self.slots.step(|slot, gradient| {
            let (mean, square, (beta1, beta2)) = (slot.state(0)?, slot.state(1)?, self.betas);
            Update::adam(
                &slot.parameter,
                gradient,
                &mean,
                &square,
                None,
                slot.steps + 1,
                self.lr,
                beta1,
                beta2,
                self.eps,
                self.weight_decay,
                false,
                false,
            )
        })
    }

    fn zero_grad(&self) {
        self.slots.zero_grad();
    }
}
