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

/// Whether each value is added to the scores of a softmax, or chosen among them. Such a matrix is taken for a mask,
/// whose infinities would turn into NaN in training.
fn terms_of_scores(nodes: &[&Node], count: usize) -> Vec<bool> {
    const PASSING: &[&str] =
        &["Add", "Cast", "Expand", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze", "Where"];
    let mut is_term = vec![false; count];
    for node in nodes.iter().rev() {
        let passes = PASSING.iter().any(|name| node.is(name)) && node.output().is_some_and(|id| is_term[id]);
        if passes || node.is("Softmax") {
            node.inputs.iter().flatten().for_each(|&id| is_term[id] = true);
        }
    }
    is_term
}

/// Makes a parameter of each float initializer that has a dimension and is learned. Small ones and statistics, which
/// were left in the graph, become weights, and are returned by name.
pub(crate) fn choose_weights(
    graph: &Graph,
    origins: &mut [Origin],
    weights: &mut Vec<Weight>,
    names: &mut Names,
) -> Vec<(String, Rc<Literal>)> {
    let (mut roles, mut is_scale, mut nodes) =
        (vec![Role::Unused; origins.len()], vec![false; origins.len()], Vec::new());
    graph.each_node(&mut |node| nodes.push(node));
    for node in &nodes {
        if let (true, Some(&Some(scale))) = (node.is("DynamicQuantizeLinear"), node.outputs.get(1)) {
            is_scale[scale] = true;
        }
        // An activation's scale is multiplied by that of the weights.
        let joins_scales = node.is("Mul") && node.inputs.iter().flatten().any(|&id| is_scale[id]);
        for (at, id) in node.inputs.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?))) {
            roles[id] = roles[id].max(if joins_scales { Role::Setting } else { role(node, at) });
        }
    }
    let (is_term, mut literals) = (terms_of_scores(&nodes, origins.len()), Vec::new());
    for ((origin, role), is_term) in origins.iter_mut().zip(roles).zip(is_term) {
        let shape = match origin {
            Origin::Weight(number) => weights[*number].shape,
            Origin::Literal(literal, _) => literal.shape,
            Origin::Computed => continue,
        };
        // A vector there is a classifier's bias.
        let is_mask = is_term && shape.iter().filter(|&&size| size > 1).count() > 1;
        let role = if is_mask { role.max(Role::Statistic) } else { role };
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
