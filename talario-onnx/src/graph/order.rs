//! Topological order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use talario_core::limits::Limits;
use talario_core::{Result, bail};

use super::Node;

/// Puts each node after those whose outputs it uses, by Kahn's algorithm. Nodes that are in order stay so.
pub(super) fn sort(nodes: Vec<Node>) -> Result<Vec<Node>> {
    let limits = Limits::current();
    limits.check(2 * size_of_val(&nodes[..]))?;
    let numbered = || nodes.iter().enumerate();
    let producers: FxHashMap<_, _> =
        numbered().flat_map(|(at, node)| node.outputs.iter().flatten().map(move |&id| (id, at))).collect();
    let (mut waiting, mut consumers) = (vec![0_usize; nodes.len()], vec![Vec::new(); nodes.len()]);
    for (at, node) in numbered() {
        node.each_use(&mut |id| {
            if let Some(&producer) = producers.get(&id) {
                waiting[at] += 1;
                consumers[producer].push(at);
            }
        });
        limits.check(0)?;
    }
    let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(|&at| waiting[at] == 0).map(Reverse).collect();
    let (mut sorted, mut left): (_, Vec<_>) = (Vec::with_capacity(nodes.len()), nodes.into_iter().map(Some).collect());
    while let Some(Reverse(at)) = ready.pop() {
        sorted.extend(left[at].take());
        for &consumer in &consumers[at] {
            waiting[consumer] -= 1;
            ready.extend((waiting[consumer] == 0).then_some(Reverse(consumer)));
        }
    }
    if let Some(stuck) = left.iter().flatten().next() {
        bail!(File, "its graph has a cycle, on which {} depends", stuck.label());
    }
    Ok(sorted)
}
