//! Walking back from a value through the nodes that compute it.

use rustc_hash::FxHashMap;
use talario_core::Scalar;

use crate::graph::{Id, Node, Origin};
use crate::{ElementType, HOST_LEN};

/// No pattern has a product of more factors.
const MAX_FACTORS: usize = 8;

/// Where one graph's values come from, and how often each is used.
pub(super) struct Uses<'a> {
    pub producers: FxHashMap<Id, usize>,
    pub origins: &'a [Origin],
    pub counts: &'a [usize],
}

impl<'a> Uses<'a> {
    pub fn new(nodes: &[Node], origins: &'a [Origin], counts: &'a [usize]) -> Self {
        let producers = nodes.iter().enumerate().filter_map(|(at, node)| Some((node.output()?, at))).collect();
        Self { producers, origins, counts }
    }
}

/// One attempt at a pattern.
pub(super) struct Matcher<'a> {
    nodes: &'a [Node],
    uses: &'a Uses<'a>,
    /// The places of the nodes that the pattern has taken in.
    members: Vec<usize>,
}

impl<'a> Matcher<'a> {
    pub fn new(nodes: &'a [Node], uses: &'a Uses<'a>) -> Self {
        Self { nodes, uses, members: Vec::new() }
    }

    /// Takes in the node that gives a value, if it is this operator.
    pub fn node(&mut self, id: Id, op_type: &str) -> Option<&'a Node> {
        let at = *self.uses.producers.get(&id).filter(|&&at| self.nodes[at].is(op_type))?;
        self.members.push(at);
        Some(&self.nodes[at])
    }

    /// The same, giving its inputs if it has `N`.
    pub fn inputs<const N: usize>(&mut self, id: Id, op_type: &str) -> Option<[Id; N]> {
        self.attempt(|this| {
            let inputs: Option<Vec<_>> = this.node(id, op_type)?.inputs.iter().copied().collect();
            inputs?.try_into().ok()
        })
    }

    /// Keeps the nodes that `part` takes in only if it matches.
    pub fn attempt<T>(&mut self, part: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.members.len();
        part(self).or_else(|| {
            self.members.truncate(before);
            None
        })
    }

    /// Tries the two inputs of a commutative operator in both orders.
    pub fn either<T>(&mut self, id: Id, op_type: &str, part: impl Fn(&mut Self, Id, Id) -> Option<T>) -> Option<T> {
        self.attempt(|this| {
            let [a, b] = this.inputs(id, op_type)?;
            this.attempt(|this| part(this, a, b)).or_else(|| part(this, b, a))
        })
    }

    /// Whether this operator gives a value. Its node is not taken in.
    pub fn is(&self, id: Id, op_type: &str) -> bool {
        self.uses.producers.get(&id).is_some_and(|&at| self.nodes[at].is(op_type))
    }

    /// Whether a value is a weight or a constant.
    pub fn is_stored(&self, id: Id) -> bool {
        !matches!(self.uses.origins[id], Origin::Computed)
    }

    pub fn is_used_once(&self, id: Id) -> bool {
        self.uses.counts[id] == 1
    }

    /// The elements of a small constant.
    pub fn numbers(&self, id: Id) -> Option<Vec<Scalar>> {
        let Origin::Literal(literal, _) = &self.uses.origins[id] else { return None };
        (literal.shape.numel() <= HOST_LEN).then(|| literal.numbers().ok())?
    }

    /// A constant of shape [], which broadcasting cannot show.
    pub fn number(&self, id: Id) -> Option<f64> {
        let Origin::Literal(literal, _) = &self.uses.origins[id] else { return None };
        let is_fit = literal.shape.is_empty() && matches!(literal.ty, ElementType::FLOAT32 | ElementType::INT64);
        Some(self.numbers(id).filter(|_| is_fit)?[0].to_f64())
    }

    /// Matches a constant that is `wanted`, as far as exporters round it.
    pub fn constant(&self, id: Id, wanted: f64) -> Option<()> {
        is_close(self.number(id)?, wanted).then_some(())
    }

    /// A product as its constant factor and the others, however it is bracketed. It stops at values with other uses.
    pub fn factors(&mut self, id: Id) -> Option<(f64, Vec<Id>)> {
        let (mut constant, mut others, mut pending) = (1.0, Vec::new(), vec![id]);
        for _ in 0..2 * MAX_FACTORS {
            let Some(next) = pending.pop() else { return Some((constant, others)) };
            let is_own = next == id || self.is_used_once(next);
            if let Some(number) = self.number(next) {
                constant *= number;
            } else if is_own && let Some(factors) = self.inputs::<2>(next, "Mul") {
                pending.extend(factors);
            } else if is_own && let Some((dividend, divisor)) = self.attempt(|this| this.quotient(next)) {
                constant /= divisor;
                pending.push(dividend);
            } else {
                others.push(next);
            }
        }
        None
    }

    fn quotient(&mut self, id: Id) -> Option<(Id, f64)> {
        let [dividend, divisor] = self.inputs(id, "Div")?;
        Some((dividend, self.number(divisor)?))
    }

    /// The members in order, unless a node outside them uses any of their results but the last.
    pub fn closed(mut self, result: Id, inputs: &[Option<Id>]) -> Option<Vec<usize>> {
        self.members.sort_unstable();
        self.members.dedup();
        let nodes = || self.members.iter().map(|&at| &self.nodes[at]);
        let uses_within = |id| nodes().flat_map(|node| &node.inputs).filter(|input| **input == Some(id)).count();
        let is_internal = |id| uses_within(id) == self.uses.counts[id] && !inputs.contains(&Some(id));
        nodes().filter_map(Node::output).all(|id| id == result || is_internal(id)).then_some(self.members)
    }
}

pub(super) fn is_close(number: f64, wanted: f64) -> bool {
    (number - wanted).abs() <= wanted.abs() * 2e-7
}
