//! The order in which terms are added, and which process has which.
//!
//! Terms are the leaves of a binary tree: 0 is added to 1 and 2 to 3, then those sums to each other, and so on. A node
//! without a sibling moves up as it is. A process adds up the whole subtrees among its own terms, and the rest is added
//! after they have travelled. So the order is the same however the terms are shared out.

use std::ops::Range;

/// One of `parts` consecutive ranges that cover `0..total`. Their lengths differ by at most one, and the first is
/// among the longest.
pub(crate) fn part(total: usize, parts: usize, index: usize) -> Range<usize> {
    let start = |index: usize| (total as u128 * index as u128).div_ceil(parts as u128) as usize;
    start(index)..start(index + 1)
}

/// The subtrees that are complete so far, from left to right, each as its range of leaves.
#[derive(Default)]
pub(crate) struct Subtrees {
    leaves: usize,
    stack: Vec<Range<usize>>,
}

impl Subtrees {
    /// Starts anew, in a tree of this many leaves.
    pub fn reset(&mut self, leaves: usize) {
        self.leaves = leaves;
        self.stack.clear();
    }

    /// Adds the next subtree, and joins siblings. Gives the places of those that it was joined with. It is added to
    /// the last of them first, and the result takes the place at the range's start.
    pub fn push(&mut self, mut node: Range<usize>) -> Range<usize> {
        let (depth, leaves) = (self.stack.len(), self.leaves);
        let are_siblings = |left: &Range<usize>, right: &Range<usize>| {
            left.start.is_multiple_of(2 * left.len()) && right.end == leaves.min(left.end + left.len())
        };
        while let Some(left) = self.stack.pop_if(|left| are_siblings(left, &node)) {
            node.start = left.start;
        }
        self.stack.push(node);
        self.stack.len() - 1..depth
    }
}

/// The subtrees that the processes bring to a sum, from left to right, each with the rank that has it.
#[derive(Default)]
pub(crate) struct Pieces {
    pub list: Vec<(usize, Range<usize>)>,
    own: Subtrees,
}

impl Pieces {
    /// Shares out this many leaves among all the processes.
    pub fn share(&mut self, leaves: usize, processes: usize) {
        self.list.clear();
        for rank in 0..processes {
            self.own.reset(leaves);
            part(leaves, processes, rank).for_each(|leaf| _ = self.own.push(leaf..leaf + 1));
            self.list.extend(self.own.stack.drain(..).map(|node| (rank, node)));
        }
    }

    /// How many this process brings.
    pub fn count(&self, rank: usize) -> usize {
        self.list.iter().filter(|(owner, _)| *owner == rank).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sum as it would be written, by the definition.
    fn written(leaves: Range<usize>) -> String {
        if leaves.len() == 1 {
            return leaves.start.to_string();
        }
        let middle = leaves.start + leaves.len().next_power_of_two() / 2;
        format!("({}+{})", written(leaves.start..middle), written(middle..leaves.end))
    }

    fn fold(leaves: usize, nodes: impl Iterator<Item = (Range<usize>, String)>) -> Vec<String> {
        let (mut subtrees, mut sums) = (Subtrees::default(), Vec::<String>::new());
        subtrees.reset(leaves);
        for (node, text) in nodes {
            let sum = sums.drain(subtrees.push(node)).rfold(text, |right, left| format!("({left}+{right})"));
            sums.push(sum);
        }
        sums
    }

    #[test]
    fn the_order_is_the_same_for_any_number_of_processes() {
        let mut pieces = Pieces::default();
        for (leaves, processes) in (1..=40).flat_map(|leaves| (1..=45).map(move |processes| (leaves, processes))) {
            pieces.share(leaves, processes);
            let own = |rank| fold(leaves, part(leaves, processes, rank).map(|leaf| (leaf..leaf + 1, leaf.to_string())));
            let arrived = pieces.list.iter().map(|(_, node)| node.clone()).zip((0..processes).flat_map(own));
            assert_eq!(fold(leaves, arrived), [written(0..leaves)], "{leaves} leaves on {processes}");
        }
    }

    #[test]
    fn what_a_process_sends_is_bounded_by_its_own_share() {
        let mut pieces = Pieces::default();
        for processes in 1..=256 {
            pieces.share(256, processes);
            let most = if processes.is_power_of_two() { 1 } else { 2 * 256_usize.div_ceil(processes).ilog2() as usize };
            assert!((0..processes).all(|rank| pieces.count(rank) <= most), "{processes}");
        }
    }
}
