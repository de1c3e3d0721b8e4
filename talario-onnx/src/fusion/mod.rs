//! Patterns of nodes that are one op here.
//!
//! Shapes are known only in a run, so a fusion checks them then. If they do not fit, the nodes run as they were.

mod activations;
mod attention;
mod matcher;
mod normalization;
mod products;

use talario_core::Result;
use talario_core::limits::Limits;

use self::matcher::{Matcher, Uses};
use crate::graph::{Fusion, Graph, Id, Node, Origin, Rewritten};
use crate::signature::Type;
use crate::{Call, ElementType};

/// What a pattern has found.
struct Found {
    name: &'static str,
    inputs: Vec<Option<Id>>,
    fusion: Fusion,
}

/// Looks for a pattern that ends in a value.
type Pattern = fn(&mut Matcher<'_>, Id) -> Option<Found>;

const PATTERNS: &[Pattern] =
    &[attention::attention, normalization::layer_norm, activations::gelu, activations::gated, products::linear];

pub(crate) fn fuse(graph: &mut Graph, origins: &mut Vec<Origin>) -> Result<()> {
    let mut counts = vec![0; origins.len()];
    graph.each_use(&mut |id| counts[id] += 1);
    fuse_within(graph, origins, &mut counts)
}

fn fuse_within(graph: &mut Graph, origins: &mut Vec<Origin>, counts: &mut Vec<usize>) -> Result<()> {
    for (_, subgraph) in graph.nodes.iter_mut().flat_map(|node| &mut node.subgraphs) {
        fuse_within(subgraph, origins, counts)?;
    }
    products::fold_batch_norms(graph, origins, counts)?;
    let uses = Uses::new(&graph.nodes, origins, counts);
    // From the last node back, so that the longest pattern wins.
    for last in (0..graph.nodes.len()).rev() {
        Limits::current().check(0)?;
        let Some(result) = graph.nodes[last].output() else { continue };
        let find = |pattern: &Pattern| {
            let mut matcher = Matcher::new(&graph.nodes, &uses);
            let found = pattern(&mut matcher, result)?;
            Some((matcher.closed(result, &found.inputs)?, found))
        };
        if let Some((members, Found { name, inputs, fusion })) = PATTERNS.iter().find_map(find) {
            let nodes: Vec<_> = members.into_iter().map(|at| std::mem::take(&mut graph.nodes[at])).collect();
            let node_name = nodes.last().map(|node| node.name.clone()).unwrap_or_default();
            graph.nodes[last] = Node {
                name: node_name,
                op_type: name.into(),
                inputs,
                outputs: vec![Some(result)],
                subgraphs: vec![(
                    String::new(),
                    Graph { inputs: Vec::new(), outputs: vec![(result, Type::Unknown)], nodes },
                )],
                rewritten: Some(Rewritten::Fusion(fusion)),
                ..Node::default()
            };
        }
    }
    graph.nodes.retain(|node| !node.outputs.is_empty());
    Ok(())
}

/// Whether each input that is given is a tensor of float32. Others round after each node, which a fused op does not.
fn is_float32(call: &Call<'_>) -> bool {
    call.inputs.iter().flatten().all(|input| input.ty().is_ok_and(|ty| ty == ElementType::FLOAT32))
}
