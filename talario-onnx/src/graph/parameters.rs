//! Telling the initializers that were learned from those that are settings. ONNX does not say which are which.

use std::rc::Rc;

use super::{Graph, Node, Origin};
use crate::weights::Names;
use crate::{Literal, Weight};

/// Whether an input of a node is a setting, or a statistic, that has no gradient.
fn is_setting(node: &Node, input: usize) -> bool {
    match &*node.op_type {
        "BatchNormalization" => input >= 3,
        "Clip" | "Dropout" | "OneHot" | "Pad" | "Pow" | "QuantizeLinear" | "Resize" | "Upsample" => input >= 1,
        "MatMulNBits" => (1..=4).contains(&input),
        "DequantizeLinear" | "NonMaxSuppression" | "QLinearConv" | "QLinearMatMul" | "Range" => true,
        _ => false,
    }
}

/// Makes a parameter of each float initializer that has a dimension and is no setting. Those that were in the graph
/// become weights, and are returned by name.
pub(crate) fn choose_weights(
    graph: &Graph,
    origins: &mut [Origin],
    weights: &mut Vec<Weight>,
    names: &mut Names,
) -> Vec<(String, Rc<Literal>)> {
    let (mut is_learned, mut is_set) = (vec![false; origins.len()], vec![false; origins.len()]);
    graph.each_node(&mut |node| {
        for (at, id) in node.inputs.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?))) {
            let flags = if is_setting(node, at) { &mut is_set } else { &mut is_learned };
            flags[id] = true;
        }
    });
    let mut literals = Vec::new();
    for (id, origin) in origins.iter_mut().enumerate() {
        let is_learned = is_learned[id] && !is_set[id];
        match origin {
            Origin::Weight(number) => weights[*number].is_parameter &= is_learned,
            Origin::Literal(literal, Some(name))
                if is_learned && literal.ty.is_float() && !literal.shape.is_empty() =>
            {
                let name = names.take(name);
                weights.push(Weight { name: name.clone(), ty: literal.ty, shape: literal.shape, is_parameter: true });
                literals.push((name, literal.clone()));
                *origin = Origin::Weight(weights.len() - 1);
            }
            _ => {}
        }
    }
    literals
}
