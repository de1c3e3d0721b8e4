//! Every op as data, for the PHP binding, the census and the property tests. `#[ops]` writes the entries.

pub mod samples;
mod values;

use talario_core::Result;
use talario_core::profile::Origin;
pub(crate) use values::mismatch;
pub use values::{Argument, Types, Value};

use crate::{Tensor, Tensors};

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
    /// Whether the last parameter, a list of tensors, may also be given as that many arguments.
    pub variadic: bool,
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
    Pair,
    List,
    /// A tensor or several, by its arguments.
    Either,
}

pub enum Output {
    Tensor(Tensor),
    Tensors(Tensors),
    Bool(bool),
    Nothing,
}

impl Output {
    pub(crate) fn first_or_both(pair: (Tensor, Tensor), both: bool) -> Self {
        if both { pair.erase() } else { pair.0.erase() }
    }
}

/// What an op's function returns, when it succeeds.
pub(crate) trait Outcome: Sized {
    const RETURNS: Returns;

    fn erase(self) -> Output;
}

macro_rules! outcomes {
    ($($outcome:ty, $returns:ident, $erase:expr;)+) => {$(
        impl Outcome for $outcome {
            const RETURNS: Returns = Returns::$returns;

            fn erase(self) -> Output {
                $erase(self)
            }
        }
    )+};
}

outcomes! {
    Tensor, Tensor, Output::Tensor;
    Tensors, List, Output::Tensors;
    (Tensor, Tensor), Pair, |(a, b)| Output::Tensors([a, b].into_iter().collect());
    Output, Either, std::convert::identity;
    bool, Bool, Output::Bool;
    (), Nothing, |()| Output::Nothing;
}

/// Names the type in a `Result`, for `#[ops]`.
pub(crate) trait Fallible {
    type Success: Outcome;
}

impl<T: Outcome> Fallible for Result<T> {
    type Success = T;
}

/// Runs an op, with its name on its error, on its kernels and on its tape entries.
#[inline]
pub(crate) fn label<T>(op: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    Origin { op, is_gradient: false }.records(work).map_err(|error| error.in_op(op))
}
