//! Talario's importer of ONNX models. It has no kernels: each node is lowered to ordinary ops, in each run.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.

mod call;
mod control;
mod element;
mod executor;
mod files;
mod fusion;
mod graph;
mod literal;
mod model;
mod node;
pub mod ops;
mod program;
mod proto;
mod session;
mod signature;
mod steps;
#[cfg(test)]
mod tests;
mod value;
mod weights;

pub use call::{Argument, Call, Lowering, Outputs, multiple, single};
pub use control::CONTROL_OPERATORS;
pub use element::ElementType;
pub use files::{Access, DataFile};
pub use literal::Literal;
pub use model::{Model, Named};
pub use node::Node;
pub use program::{Program, Source};
pub use session::{Session, Stamps};
pub use signature::{Dimension, Port, Type};
use talario_core::Error;
pub use value::{HOST_LEN, Host, List, Value};
pub use weights::Weight;

/// An error with the part of the model that it is about.
fn within(part: std::fmt::Arguments<'_>, cause: &Error) -> Error {
    Error::new(cause.kind(), format!("{part}: {cause}"))
}
