//! Telling the initializers that were learned from those that are settings. ONNX does not say which are which.
//!
//! A stored model has the weights that are chosen here, so a change must keep the choice for graphs that load today.

use std::rc::Rc;

use super::{Graph, Node, Origin};
use crate::weights::Names;
use crate::{Literal, Weight};

/// What a node takes an input for. Of a value's several roles, the last in this order holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Unused,
    Learned,
    /// Part of a module's state, with no gradient.
    Statistic,
    Setting,
}

fn role(node: &Node, input: usize) -> Role {
    match (&*node.op_type, input) {
        ("BatchNormalization", 3..) => Role::Statistic,
        ("Clip" | "Dropout" | "OneHot" | "Pad" | "Pow" | "QuantizeLinear" | "Resize" | "Upsample", 1..)
        | ("NegativeLogLikelihoodLoss" | "SoftmaxCrossEntropyLoss", 2)
        | ("MatMulNBits", 1..=4)
        | ("DequantizeLinear" | "NonMaxSuppression" | "QLinearConv" | "QLinearMatMul" | "Range", _) => Role::Setting,
        _ => Role::Learned,
    }
}

/// Makes a parameter of each float initializer that has a dimension and is learned. Small ones and statistics, which
/// were left in the graph, become weights, and are returned by name.
pub(crate) fn choose_weights(
    graph: &Graph,
    origins: &mut [Origin],
    weights: &mut Vec<Weight>,
    names: &mut Names,
) -> Vec<(String, Rc<Literal>)> {
    let mut roles = vec![Role::Unused; origins.len()];
    graph.each_node(&mut |node| {
        for (at, id) in node.inputs.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?))) {
            roles[id] = roles[id].max(role(node, at));
        }
    });
    let mut literals = Vec::new();
    for (origin, role) in origins.iter_mut().zip(roles) {
        let (is_parameter, is_state) = (role == Role::Learned, matches!(role, Role::Learned | Role::Statistic));
        match origin {
            Origin::Weight(number) => weights[*number].is_parameter &= is_parameter,
            Origin::Literal(literal, Some(name)) if is_state && literal.ty.is_float() && !literal.shape.is_empty() => {
                let name = names.take(name);
                weights.push(Weight { name: name.clone(), ty: literal.ty, shape: literal.shape, is_parameter });
                literals.push((name, literal.clone()));
                *origin = Origin::Weight(weights.len() - 1);
            }
            _ => {}
        }
    }
    literals
}
