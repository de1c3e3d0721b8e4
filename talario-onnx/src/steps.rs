//! From a graph to the steps that run it: each node's lowering, and the values that can be freed after it.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use talario_core::limits::Limits;
use talario_core::{ErrorKind, Result, bail, ensure, error};

use crate::control::Control;
use crate::graph::{self, Fusion, Graph, Id, Origin, Rewritten, Unsupported};
use crate::signature::Type;
use crate::{Lowering, Node, ops};

/// The versions of the default domain. A later one may change what an operator does.
const OPSETS: RangeInclusive<i64> = 9..=27;

/// The last version of `ai.onnx.ml`.
const LAST_ML_OPSET: i64 = 5;

/// A graph or a subgraph.
pub(crate) struct Block {
    pub inputs: Vec<Id>,
    pub outputs: Vec<(Id, Type)>,
    pub steps: Vec<Step>,
    /// Its own values that are left after the last step.
    pub left: Vec<Id>,
}

pub(crate) struct Step {
    /// Its place among all steps of the model.
    pub number: usize,
    pub label: String,
    pub inputs: Vec<Option<Id>>,
    pub outputs: Vec<Option<Id>>,
    /// Each value that it uses, in its blocks too, and that they do not make themselves.
    pub uses: Vec<Id>,
    /// The values that no later step uses.
    pub frees: Vec<Id>,
    /// Whether the same inputs give the same outputs, in a bounded time.
    pub can_fold: bool,
    pub action: Action,
}

pub(crate) enum Action {
    Lower(Lowering),
    /// With the nodes that it stands for.
    Fuse(Fusion, Block),
    Control(Control),
}

pub(crate) struct Compiler<'a> {
    pub origins: &'a [Origin],
    pub unsupported: &'a mut Unsupported,
    pub step_count: usize,
}

impl Compiler<'_> {
    /// A node that is not supported is noted, and left out.
    pub fn block(&mut self, graph: Graph) -> Result<Block> {
        let mut steps = Vec::new();
        for node in graph.nodes {
            let operator = node.operator();
            match self.step(node) {
                Ok(Some(step)) => Limits::current().push(&mut steps, step)?,
                Ok(None) => self.unsupported.add(format!("the operator {operator}")),
                Err(cause) if matches!(cause.kind(), ErrorKind::Memory | ErrorKind::Device) => return Err(cause),
                Err(cause) => self.unsupported.add(format!("{operator} with {cause}")),
            }
        }
        let mut block = Block { inputs: graph.inputs, outputs: graph.outputs, steps, left: Vec::new() };
        let mut own = block.own_values();
        let results: Vec<_> = block.outputs.iter().map(|&(id, _)| id).filter(|id| own.remove(id)).collect();
        for step in block.steps.iter_mut().rev() {
            step.frees =
                step.uses.iter().chain(step.outputs.iter().flatten()).copied().filter(|id| own.remove(id)).collect();
        }
        block.left = own.into_iter().chain(results).collect();
        Ok(block)
    }

    /// `None` if there is no such operator.
    fn step(&mut self, mut node: graph::Node) -> Result<Option<Step>> {
        let (mut uses, mut blocks): (Vec<_>, _) = (node.inputs.iter().flatten().copied().collect(), Vec::new());
        for (name, graph) in std::mem::take(&mut node.subgraphs) {
            let block = self.block(graph)?;
            uses.extend(block.captures());
            blocks.push((name, block));
        }
        let action = match node.rewritten.take() {
            Some(Rewritten::Lowering(lowering)) => Action::Lower(lowering),
            Some(Rewritten::Fusion(fusion)) => Action::Fuse(fusion, take_block(&mut blocks, "")?),
            None => match self.action(&node, &mut blocks)? {
                Some(action) => action,
                None => return Ok(None),
            },
        };
        if let Some((name, _)) = blocks.first() {
            bail!(File, "the attribute {name}");
        }
        let can_fold = !matches!(action, Action::Control(_)) && !ops::is_random(&node.op_type);
        self.step_count += 1;
        let (number, label, graph::Node { inputs, outputs, .. }) = (self.step_count - 1, node.label(), node);
        Ok(Some(Step { number, label, inputs, outputs, uses, frees: Vec::new(), can_fold, action }))
    }

    fn action(&mut self, node: &graph::Node, blocks: &mut Vec<(String, Block)>) -> Result<Option<Action>> {
        match (&*node.domain, node.opset) {
            ("", opset) if !OPSETS.contains(&opset) && !is_unchanged_since(node) => {
                self.unsupported.add(format!("opset {opset} (only {} to {} are)", OPSETS.start(), OPSETS.end()));
            }
            ("ai.onnx.ml", opset) if opset > LAST_ML_OPSET => {
                self.unsupported.add(format!("opset {opset} of ai.onnx.ml"))
            }
            _ => {}
        }
        let constant = |id: &Option<Id>| match id.map(|id| &self.origins[id]) {
            Some(Origin::Literal(literal, _)) => literal.to_host().and_then(Result::ok),
            _ => None,
        };
        let inputs: Vec<_> = node.inputs.iter().map(|id| (id.is_some(), constant(id))).collect();
        let outputs: Vec<_> = node.outputs.iter().map(Option::is_some).collect();
        let (op_type, opset, attributes) = (&*node.op_type, node.opset, &node.attributes[..]);
        let view = Node { op_type, opset, attributes, inputs: &inputs, outputs: &outputs, asked: RefCell::default() };
        let action = match ops::find(&node.domain, op_type) {
            Some(operator) => Some(Action::Lower(operator(&view)?)),
            None if node.domain.is_empty() => Control::of(&view, blocks)?.map(Action::Control),
            None => None,
        };
        action.map(|action| view.expect_all_asked().map(|()| action)).transpose()
    }
}

/// Whether a node of an older opset means what it does in the first that is supported.
fn is_unchanged_since(node: &graph::Node) -> bool {
    match node.opset {
        // Opset 7 brought NumPy's broadcasting. Before, that took an attribute, which is refused.
        1..7 => matches!(&*node.op_type, "And" | "Not" | "Or" | "Xor"),
        7..9 => !matches!(&*node.op_type, "Scan" | "Upsample"),
        _ => false,
    }
}

pub(crate) fn take_block(blocks: &mut Vec<(String, Block)>, name: &str) -> Result<Block> {
    let at = blocks.iter().position(|(own, _)| own == name).ok_or_else(|| error!(File, "no attribute {name}"))?;
    Ok(blocks.swap_remove(at).1)
}

impl Block {
    fn own_values(&self) -> FxHashSet<Id> {
        self.inputs.iter().chain(self.steps.iter().flat_map(|step| step.outputs.iter().flatten())).copied().collect()
    }

    /// The values of outer graphs that it uses.
    fn captures(&self) -> Vec<Id> {
        let mut known = self.own_values();
        let uses = self.steps.iter().flat_map(|step| &step.uses).chain(self.outputs.iter().map(|(id, _)| id));
        uses.copied().filter(|&id| known.insert(id)).collect()
    }

    pub fn expect_arity(&self, inputs: usize, outputs: usize) -> Result<()> {
        let (own_inputs, own_outputs) = (self.inputs.len(), self.outputs.len());
        ensure!(
            (own_inputs, own_outputs) == (inputs, outputs),
            File,
            "a subgraph of {own_inputs} inputs and {own_outputs} outputs, in place of {inputs} and {outputs}"
        );
        Ok(())
    }
}
