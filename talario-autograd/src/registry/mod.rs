//! Every op as data, for the PHP binding and the property tests. `#[ops]` writes the entries.

mod values;

use talario_core::Result;
pub use values::{Argument, Types, Value};

use crate::Tensor;

/// Every op.
pub fn ops() -> impl Iterator<Item = &'static Op> {
    crate::ops::TABLES.iter().copied().flatten()
}

pub struct Op {
    /// `Tensor`, `Functional` or `Update`.
    pub class: &'static str,
    /// Its name in PHP.
    pub name: &'static str,
    pub doc: &'static str,
    /// Whether the first parameter is `self`.
    pub is_method: bool,
    pub parameters: &'static [Parameter],
    pub returns: Returns,
    pub differentiable: bool,
    /// Argument lists, in the notation of `docs/adding-an-op.md`.
    pub samples: &'static [&'static str],
    /// Takes one value for each parameter.
    pub call: fn(&[Value<'_>]) -> Result<Output>,
}

pub struct Parameter {
    pub name: &'static str,
    pub types: Types,
    pub default: Option<Value<'static>>,
}

impl Parameter {
    pub(crate) const fn new<'a, T: Argument<'a>>(name: &'static str, default: Option<Value<'static>>) -> Self {
        let types = if let Some(Value::None) = default { T::TYPES.union(Types::NONE) } else { T::TYPES };
        Self { name, types, default }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Tensor,
    Bool,
    /// It writes to its first argument.
    Nothing,
}

pub enum Output {
    Tensor(Tensor),
    Bool(bool),
    Nothing,
}

/// What an op's function returns.
pub(crate) trait Outcome: Sized {
    const RETURNS: Returns;

    fn erase(self) -> Result<Output>;

    fn tensor(&self) -> Option<&Tensor> {
        None
    }
}

impl Outcome for Result<Tensor> {
    const RETURNS: Returns = Returns::Tensor;

    fn erase(self) -> Result<Output> {
        self.map(Output::Tensor)
    }

    fn tensor(&self) -> Option<&Tensor> {
        self.as_ref().ok()
    }
}

impl Outcome for Result<bool> {
    const RETURNS: Returns = Returns::Bool;

    fn erase(self) -> Result<Output> {
        self.map(Output::Bool)
    }
}

impl Outcome for Result<()> {
    const RETURNS: Returns = Returns::Nothing;

    fn erase(self) -> Result<Output> {
        self.map(|()| Output::Nothing)
    }
}

/// Puts an op's name on its error, or on its result's new tape entry.
pub(crate) fn label<T>(op: &'static str, outcome: Result<T>) -> Result<T>
where
    Result<T>: Outcome,
{
    if let Some(tensor) = outcome.tensor()
        && let Some(entry) = &*tensor.inner().entry.borrow()
    {
        entry.op.update(|earlier| earlier.or(Some(op)));
    }
    outcome.map_err(|error| error.in_op(op))
}
