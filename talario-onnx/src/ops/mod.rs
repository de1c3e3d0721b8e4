//! The lowering of each operator.

use talario_core::Result;

use crate::{Lowering, Node, single};

/// Checks a node at load, and gives its lowering.
pub type Operator = fn(&Node<'_>) -> Result<Lowering>;

/// The operator of this name. The default domain is "".
pub fn find(domain: &str, op_type: &str) -> Option<Operator> {
    match (domain, op_type) {
        ("", "Identity") => Some(|_| single(|call| call.input(0).cloned())),
        _ => None,
    }
}
