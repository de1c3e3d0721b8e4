//! Removing nodes that do nothing, or whose results nothing uses.

use super::{Graph, Id};

/// `count` is the number of values.
pub(crate) fn simplify(graph: &mut Graph, count: usize) {
    bypass_identities(graph, &mut (0..count).collect::<Vec<_>>());
    drop_unused(graph, &mut vec![false; count]);
}

fn bypass_identities(graph: &mut Graph, sources: &mut [Id]) {
    for node in &mut graph.nodes {
        node.inputs.iter_mut().flatten().for_each(|id| *id = sources[*id]);
        node.subgraphs.iter_mut().for_each(|(_, graph)| bypass_identities(graph, sources));
        if let (true, &[Some(input)], Some(output)) = (node.is("Identity"), &node.inputs[..], node.output()) {
            sources[output] = input;
        }
    }
    graph.outputs.iter_mut().for_each(|(id, _)| *id = sources[*id]);
}

fn drop_unused(graph: &mut Graph, is_used: &mut [bool]) {
    graph.outputs.iter().for_each(|&(id, _)| is_used[id] = true);
    graph.nodes.reverse();
    graph.nodes.retain_mut(|node| {
        let is_needed = node.outputs.iter().flatten().any(|&id| is_used[id]);
        if is_needed {
            node.inputs.iter().flatten().for_each(|&id| is_used[id] = true);
            node.subgraphs.iter_mut().for_each(|(_, graph)| drop_unused(graph, is_used));
        }
        is_needed
    });
    graph.nodes.reverse();
}
