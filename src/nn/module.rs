//! The `Module` trait, and what it derives from a module's members.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use talario_core::ensure;

use crate::{Device, Result, Tensor, no_grad};

/// A function of one tensor that may have parameters. Any such closure, and `Tensor::relu`, is one too.
///
/// An implementation gives [`Module::forward`] and [`Module::members`], and the rest follows from those.
pub trait Module {
    /// Computes the output.
    fn forward(&self, input: &Tensor) -> Result<Tensor>;

    /// What the module holds itself, by name. Only what is listed here is saved, loaded, moved and switched to eval.
    fn members(&self) -> Members<'_> {
        Members::new()
    }

    /// The tensors that an optimizer trains. A tied one is listed once.
    fn parameters(&self) -> Vec<Tensor> {
        let all = self.members().0.into_iter().flat_map(|(_, member)| match member {
            Member::Parameter(tensor) => vec![tensor.clone()],
            Member::Module(module) => module.parameters(),
            _ => Vec::new(),
        });
        distinct(all, |tensor| tensor)
    }

    /// The parameters with their dotted names.
    fn named_parameters(&self) -> Vec<(String, Tensor)> {
        distinct(self.members().tensors(false), |(_, tensor)| tensor)
    }

    /// The buffers with their dotted names.
    fn named_buffers(&self) -> Vec<(String, Tensor)> {
        let (parameters, mut all) = (self.parameters(), self.members().tensors(true));
        all.retain(|(_, tensor)| !parameters.iter().any(|parameter| parameter.is(tensor)));
        distinct(all, |(_, tensor)| tensor)
    }

    /// The parameters and buffers with their dotted names. They are detached, and share the module's elements.
    fn state_dict(&self) -> Vec<(String, Tensor)> {
        self.members().tensors(true).into_iter().map(|(name, tensor)| (name, tensor.detach())).collect()
    }

    /// Copies in a state dict from any device and dtype. If its keys or shapes are not the module's, this fails and
    /// changes nothing.
    fn load_state_dict(&self, state: &[(String, Tensor)]) -> Result<()> {
        self.load_state_dict_with(state, true).map(drop)
    }

    /// Like [`Module::load_state_dict`]. Unless it is `strict`, keys that only one side has are left out and returned.
    fn load_state_dict_with(&self, state: &[(String, Tensor)], strict: bool) -> Result<IncompatibleKeys> {
        load(&self.members().tensors(true), state, strict).map_err(|error| error.in_op("load_state_dict"))
    }

    /// Moves the parameters and buffers, in place, so that optimizers which hold them go on working.
    fn to_device(&self, device: &Device) -> Result<()> {
        let tensors = self.members().tensors(true);
        tensors.iter().try_for_each(|(_, tensor)| tensor.relocate(|tensor| tensor.to_device(device)))
    }

    /// Turns training mode on or off, for the module and all within it. A new module is in training mode.
    fn train(&self, training: bool) {
        for (_, member) in self.members().0 {
            match member {
                Member::Mode(mode) => mode.set(training),
                Member::Module(module) => module.train(training),
                _ => {}
            }
        }
    }

    /// Turns dropout off, and has batch normalisation use its running statistics.
    fn eval(&self) {
        self.train(false);
    }
}

impl<F: Fn(&Tensor) -> Result<Tensor>> Module for F {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self(input)
    }
}

/// A module's tensors and the modules within it, in the order of its state dict.
#[derive(Default)]
#[must_use]
pub struct Members<'a>(Vec<(String, Member<'a>)>);

enum Member<'a> {
    Parameter(&'a Tensor),
    Buffer(&'a Tensor),
    Module(&'a dyn Module),
    Mode(&'a Cell<bool>),
}

impl<'a> Members<'a> {
    /// No members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tensor that is trained, unless it is `None`.
    pub fn parameter(self, name: impl ToString, tensor: impl Into<Option<&'a Tensor>>) -> Self {
        self.with(name, tensor.into().map(Member::Parameter))
    }

    /// Adds a tensor that is saved and moved but not trained, unless it is `None`.
    pub fn buffer(self, name: impl ToString, tensor: impl Into<Option<&'a Tensor>>) -> Self {
        self.with(name, tensor.into().map(Member::Buffer))
    }

    /// Adds a module, whose keys get this name and a dot before them.
    pub fn module(self, name: impl ToString, module: &'a dyn Module) -> Self {
        self.with(name, Some(Member::Module(module)))
    }

    /// Adds a flag that [`Module::train`] sets and [`Module::eval`] clears.
    pub fn mode(self, training: &'a Cell<bool>) -> Self {
        self.with("", Some(Member::Mode(training)))
    }

    fn with(mut self, name: impl ToString, member: Option<Member<'a>>) -> Self {
        self.0.extend(member.map(|member| (name.to_string(), member)));
        self
    }

    fn tensors(self, with_buffers: bool) -> Vec<(String, Tensor)> {
        let named = |(name, member)| match member {
            Member::Parameter(tensor) => vec![(name, tensor.clone())],
            Member::Buffer(tensor) if with_buffers => vec![(name, tensor.clone())],
            Member::Module(module) => {
                let within = module.members().tensors(with_buffers);
                within.into_iter().map(|(key, tensor)| (format!("{name}.{key}"), tensor)).collect()
            }
            _ => Vec::new(),
        };
        self.0.into_iter().flat_map(named).collect()
    }
}

fn distinct<T>(items: impl IntoIterator<Item = T>, tensor: impl Fn(&T) -> &Tensor) -> Vec<T> {
    let mut kept: Vec<T> = Vec::new();
    for item in items {
        if !kept.iter().any(|earlier| tensor(earlier).is(tensor(&item))) {
            kept.push(item);
        }
    }
    kept
}

/// The keys that [`Module::load_state_dict_with`] left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IncompatibleKeys {
    /// Those that only the module has.
    pub missing: Vec<String>,
    /// Those that only the state has.
    pub unexpected: Vec<String>,
}

fn load(own: &[(String, Tensor)], state: &[(String, Tensor)], strict: bool) -> Result<IncompatibleKeys> {
    let only_in = |these: &[(String, Tensor)], those: &[(String, Tensor)]| -> Vec<String> {
        let shared: HashSet<_> = those.iter().map(|(name, _)| name).collect();
        these.iter().map(|(name, _)| name).filter(|name| !shared.contains(name)).cloned().collect()
    };
    let (missing, unexpected) = (only_in(own, state), only_in(state, own));
    ensure!(
        !strict || (missing.is_empty() && unexpected.is_empty()),
        Argument,
        "missing keys {missing:?}, unexpected keys {unexpected:?}"
    );
    let sources: HashMap<_, _> = state.iter().map(|(name, tensor)| (name, tensor)).collect();
    let pairs = || own.iter().filter_map(|(name, target)| Some((name, target, *sources.get(name)?)));
    for (name, target, source) in pairs() {
        let (given, wanted) = (source.shape(), target.shape());
        ensure!(given == wanted, Shape, "{name:?} has shape {given}, but the module's has {wanted}");
    }
    no_grad(|| pairs().try_for_each(|(_, target, source)| target.copy_(source)))?;
    Ok(IncompatibleKeys { missing, unexpected })
}
