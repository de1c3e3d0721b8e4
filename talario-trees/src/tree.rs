//! One decision tree.

use std::collections::HashMap;

use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};

/// The most splits on the way from a root to a leaf.
pub const MAX_DEPTH: usize = 1000;

/// What a value must pass to go left.
///
/// Other comparisons reduce to these: `<` is `<=` the next number down, `>` and `>=` swap the children, and `==` is a
/// set of one [level](crate::Encoding::Levels).
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// It is no more than this.
    AtMost(f64),
    /// Its whole part is one of these.
    Among(Vec<u32>),
}

impl Test {
    /// The test `value as f32 < threshold`.
    pub fn below_in_f32(threshold: f32) -> Self {
        // Infinity stands for 2^128 in rounding.
        let widen = |number: f32| f64::from(number).clamp(-(2f64.powi(128)), 2f64.powi(128));
        let halfway = widen(threshold.next_down()).midpoint(widen(threshold));
        Self::AtMost(if (halfway as f32) < threshold { halfway } else { halfway.next_down() })
    }
}

/// A node that has children.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The position of a feature in the ensemble.
    pub feature: usize,
    /// What sends a row left.
    pub test: Test,
    /// Whether a missing value goes left.
    pub missing_left: bool,
    /// The numbers of the left and the right child.
    pub children: [usize; 2],
}

/// A node, as trees are built from them.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// It has children.
    Split(Split),
    /// It has a value for each of the tree's outputs.
    Leaf(Vec<f64>),
}

/// The outputs of an ensemble that a tree adds to.
pub type Outputs = std::ops::Range<usize>;

/// A node in 16 bytes. A step from any node is the same arithmetic, so that rows go down a tree without branches.
#[derive(Clone, Copy)]
struct Packed {
    /// The bits of a threshold, of a set, or of a leaf's one value; or else where the set or the values start.
    operand: u64,
    /// Which of a row's [slots](slot) it reads, and the flags below.
    slot: u32,
    /// The right child follows the left. A leaf reads NaN, goes right, and is its own right child.
    left: u32,
}

/// The operand has a bit for each member.
const SMALL_SET: u32 = 1 << 31;
/// The operand is the start of the members in its low half, and their end in its high half.
const LARGE_SET: u32 = 1 << 30;
const MISSING_IN_SET: u32 = 1 << 29;
const SLOT_BITS: u32 = MISSING_IN_SET - 1;

/// A row is a list of slots. The first is NaN. Each feature then has two: its value, with NaN for a missing one so that
/// it fails any threshold; and the same with minus infinity, which passes any.
pub(crate) fn slot(feature: usize, missing_left: bool) -> usize {
    1 + 2 * feature + usize::from(missing_left)
}

/// A tree whose structure has been checked. Its nodes are numbered level by level.
#[derive(Clone)]
pub struct Tree {
    nodes: Vec<Packed>,
    covers: Vec<f32>,
    members: Vec<u32>,
    /// The values of leaves that have several.
    values: Vec<f64>,
    outputs: Outputs,
    depth: usize,
    has_sets: bool,
}

impl Tree {
    /// Builds a tree from the nodes below `count` that node 0 leads to. `node` is asked for them level by level, and
    /// gives each with its cover: the weight of the training rows that reached it.
    pub fn new(count: usize, outputs: Outputs, node: &mut dyn FnMut(usize) -> Result<(Node, f32)>) -> Result<Self> {
        Self::within(Limits::current(), count, outputs, node)
    }

    pub(crate) fn within(
        limits: Limits,
        count: usize,
        outputs: Outputs,
        node: &mut dyn FnMut(usize) -> Result<(Node, f32)>,
    ) -> Result<Self> {
        ensure!((1..1 << 31).contains(&count), Argument, "a tree cannot have {count} nodes");
        let (nodes, covers) = (limits.with_capacity(count)?, limits.with_capacity(count)?);
        let mut tree = Self { nodes, covers, members: vec![], values: vec![], outputs, depth: 0, has_sets: false };
        let (mut queue, mut is_queued) = (limits.with_capacity(count)?, limits.filled(false, count)?);
        let mut known_values = HashMap::new();
        queue.push((0, 0));
        is_queued[0] = true;
        while let Some(&(number, depth)) = queue.get(tree.nodes.len()) {
            limits.check(0)?;
            let (node, cover) = node(number)?;
            ensure!(cover >= 0.0 && cover.is_finite(), Argument, "node {number} has a weight of {cover}");
            ensure!(depth <= MAX_DEPTH, Argument, "a tree is deeper than the limit of {MAX_DEPTH}");
            let packed = match node {
                Node::Leaf(values) => tree.pack_leaf(&values, &mut known_values, limits)?,
                Node::Split(split) => {
                    let left = queue.len() as u32;
                    for child in split.children {
                        match is_queued.get_mut(child) {
                            Some(is_queued @ false) => *is_queued = true,
                            Some(true) => bail!(Argument, "there are two ways to node {child}, so it is not a tree"),
                            None => bail!(Argument, "node {number} has a child that is not among the {count} nodes"),
                        }
                        queue.push((child, depth + 1));
                    }
                    tree.pack_split(split, left, limits)?
                }
            };
            tree.nodes.push(packed);
            tree.covers.push(cover);
            tree.depth = depth;
        }
        Ok(tree)
    }

    /// Builds a tree from a list of nodes and their covers.
    pub(crate) fn from_nodes(mut nodes: Vec<(Node, f32)>, outputs: Outputs, limits: Limits) -> Result<Self> {
        Self::within(limits, nodes.len(), outputs, &mut |at| Ok(std::mem::replace(&mut nodes[at], Node::PENDING)))
    }

    fn pack_leaf(&mut self, values: &[f64], known: &mut HashMap<Vec<u64>, u64>, limits: Limits) -> Result<Packed> {
        let width = self.outputs.len();
        ensure!(values.len() == width, Argument, "a leaf has {} values, and not {width}", values.len());
        ensure!(values.iter().all(|value| value.is_finite()), Argument, "a leaf has a value that is not finite");
        // Most leaves of a forest have rows of one class, so few of them differ.
        let operand = match (values, bytemuck::cast_slice::<f64, u64>(values)) {
            ([value], _) => value.to_bits(),
            (_, bits) if known.contains_key(bits) => known[bits],
            (_, bits) => {
                limits.reserve(&mut self.values, width)?;
                known.insert(bits.to_vec(), self.values.len() as u64);
                self.values.extend(values);
                known[bits]
            }
        };
        Ok(Packed { operand, slot: 0, left: (self.nodes.len() as u32).wrapping_sub(1) })
    }

    fn pack_split(&mut self, split: Split, left: u32, limits: Limits) -> Result<Packed> {
        let Split { feature, test, missing_left, .. } = split;
        ensure!(feature < SLOT_BITS as usize / 2, Argument, "there is no feature {feature}");
        let mut members = match test {
            Test::AtMost(threshold) => {
                ensure!(!threshold.is_nan(), Argument, "a threshold is not a number");
                return Ok(Packed { operand: threshold.to_bits(), slot: slot(feature, missing_left) as u32, left });
            }
            Test::Among(members) => members,
        };
        self.has_sets = true;
        let slot = slot(feature, false) as u32 | if missing_left { MISSING_IN_SET } else { 0 };
        if members.iter().all(|&member| member < u64::BITS) {
            let operand = members.iter().fold(0, |bits, member| bits | 1 << member);
            return Ok(Packed { operand, slot: slot | SMALL_SET, left });
        }
        limits.sort_by(&mut members, Ord::cmp)?;
        let start = self.members.len() as u64;
        limits.reserve(&mut self.members, members.len())?;
        self.members.extend(members);
        ensure!(u32::try_from(self.members.len()).is_ok(), Argument, "a tree lists too many categories");
        Ok(Packed { operand: start | (self.members.len() as u64) << 32, slot: slot | LARGE_SET, left })
    }

    fn large_set(&self, operand: u64) -> &[u32] {
        &self.members[operand as u32 as usize..(operand >> 32) as usize]
    }

    /// One node and its cover.
    pub(crate) fn node(&self, at: usize) -> (Node, f32) {
        let Some((feature, children)) = self.branch(at) else {
            return (Node::Leaf(self.leaf(at).to_vec()), self.covers[at]);
        };
        let Packed { operand, slot: own, .. } = self.nodes[at];
        let test = match own & (SMALL_SET | LARGE_SET) {
            0 => Test::AtMost(f64::from_bits(operand)),
            SMALL_SET => Test::Among((0..u64::BITS).filter(|member| operand >> member & 1 == 1).collect()),
            _ => Test::Among(self.large_set(operand).to_vec()),
        };
        let missing_left = own & MISSING_IN_SET != 0 || own as usize == slot(feature, true);
        (Node::Split(Split { feature, test, missing_left, children }), self.covers[at])
    }

    /// The feature and the children of a node, unless it is a leaf.
    #[inline]
    pub(crate) fn branch(&self, at: usize) -> Option<(usize, [usize; 2])> {
        let Packed { slot, left, .. } = self.nodes[at];
        Some((((slot & SLOT_BITS) as usize).checked_sub(1)? / 2, [left as usize, left as usize + 1]))
    }

    /// The values of a leaf.
    #[inline]
    pub(crate) fn leaf(&self, at: usize) -> &[f64] {
        let operand = &self.nodes[at].operand;
        match self.outputs.len() {
            1 => std::slice::from_ref(bytemuck::cast_ref(operand)),
            width => &self.values[*operand as usize..][..width],
        }
    }

    /// The share of a node's training rows that went to each of its children.
    pub(crate) fn shares(&self, children: [usize; 2]) -> [f64; 2] {
        let [left, right] = children.map(|child| f64::from(self.covers[child]));
        if left + right > 0.0 { [left, right].map(|cover| cover / (left + right)) } else { [0.5; 2] }
    }

    /// The node that a row goes to from this one, which for a leaf is itself. `read` gives the row's slots.
    #[inline(always)]
    pub(crate) fn step<const MAY_HAVE_SETS: bool>(&self, at: u32, read: impl Fn(usize) -> f64) -> u32 {
        let Packed { operand, slot, left } = self.nodes[at as usize];
        let goes_left = if MAY_HAVE_SETS && slot > SLOT_BITS {
            self.is_member(read((slot & SLOT_BITS) as usize), operand, slot)
        } else {
            read(slot as usize) <= f64::from_bits(operand)
        };
        left.wrapping_add(u32::from(!goes_left))
    }

    #[inline]
    fn is_member(&self, value: f64, operand: u64, flags: u32) -> bool {
        match value as u32 {
            _ if value.is_nan() => flags & MISSING_IN_SET != 0,
            _ if value < 0.0 => false,
            code if flags & SMALL_SET != 0 => operand.unbounded_shr(code) & 1 == 1,
            code => self.large_set(operand).binary_search(&code).is_ok(),
        }
    }

    /// Gives each feature another position.
    pub(crate) fn renumber(&mut self, position: impl Fn(usize) -> usize) {
        for at in 0..self.nodes.len() {
            if let Some((feature, _)) = self.branch(at) {
                let own = &mut self.nodes[at].slot;
                *own = *own - 2 * feature as u32 + 2 * position(feature) as u32;
            }
        }
    }

    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn outputs(&self) -> Outputs {
        self.outputs.clone()
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn has_sets(&self) -> bool {
        self.has_sets
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        let Self { nodes, covers, members, values, .. } = self;
        size_of_val(&**nodes) + size_of_val(&**covers) + size_of_val(&**members) + size_of_val(&**values)
    }
}

impl Node {
    /// Holds the place of a node that is yet to be grown.
    pub(crate) const PENDING: (Self, f32) = (Self::Leaf(Vec::new()), 0.0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float32_threshold_divides_float64_values_where_rounding_does() {
        let ends = [0.0, -0.0, 1.0, f32::MAX, f32::MIN, f32::INFINITY, f32::MIN_POSITIVE];
        let thresholds = (0..=u32::MAX).step_by(1_000_003).map(f32::from_bits).filter(|number| !number.is_nan());
        for threshold in thresholds.chain(ends) {
            let Test::AtMost(last) = Test::below_in_f32(threshold) else { panic!() };
            assert!((last as f32) < threshold && last.next_up() as f32 >= threshold, "{threshold:e}");
        }
    }
}
