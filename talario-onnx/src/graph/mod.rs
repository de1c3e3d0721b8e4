//! A model's graph while it is being prepared: values are numbered, functions are inlined, and nodes are in order.

mod build;
mod float64;
mod order;
mod parameters;
mod simplify;

use std::rc::Rc;

use rustc_hash::FxHashSet;

pub(crate) use self::build::build;
pub(crate) use self::float64::narrow_float64;
pub(crate) use self::parameters::choose_weights;
pub(crate) use self::simplify::simplify;
use crate::node::Attribute;
use crate::signature::Type;
use crate::{Call, ElementType, Literal, Lowering, Value};

/// A value's number. Subgraphs number theirs with the main graph's.
pub(crate) type Id = usize;

/// Where a value comes from.
#[derive(Clone)]
pub(crate) enum Origin {
    /// A node, or its graph's caller.
    Computed,
    /// Elements that are in the graph, with their name if they are an initializer.
    Literal(Rc<Literal>, Option<String>),
    /// The weight of this number.
    Weight(usize),
}

#[derive(Default)]
pub(crate) struct Graph {
    pub inputs: Vec<Id>,
    pub outputs: Vec<(Id, Type)>,
    pub nodes: Vec<Node>,
}

/// The ops of several nodes as one, or `None` if these inputs do not allow that.
pub(crate) type Fusion = Box<dyn Fn(&Call<'_>) -> talario_core::Result<Option<Value>>>;

#[derive(Default)]
pub(crate) struct Node {
    pub name: String,
    pub domain: String,
    pub op_type: String,
    pub opset: i64,
    pub inputs: Vec<Option<Id>>,
    pub outputs: Vec<Option<Id>>,
    pub attributes: Vec<(String, Attribute)>,
    pub subgraphs: Vec<(String, Graph)>,
    pub rewritten: Option<Rewritten>,
}

/// What a pass has put in the place of an operator's own lowering.
pub(crate) enum Rewritten {
    Lowering(Lowering),
    /// The node's one subgraph has the nodes that it stands for.
    Fusion(Fusion),
}

impl Graph {
    /// Calls `visit` with each node, at any depth.
    pub fn each_node<'a>(&'a self, visit: &mut dyn FnMut(&'a Node)) {
        for node in &self.nodes {
            visit(node);
            node.subgraphs.iter().for_each(|(_, graph)| graph.each_node(visit));
        }
    }

    /// Calls `visit` with each use of a value, at any depth. An output of a graph is a use.
    pub fn each_use(&self, visit: &mut dyn FnMut(Id)) {
        self.nodes.iter().for_each(|node| node.each_use(visit));
        self.outputs.iter().for_each(|&(id, _)| visit(id));
    }
}

impl Node {
    /// Whether it is this operator of the default domain.
    pub fn is(&self, op_type: &str) -> bool {
        self.op_type == op_type && self.domain.is_empty() && self.rewritten.is_none()
    }

    pub fn input(&self, at: usize) -> Option<Id> {
        *self.inputs.get(at)?
    }

    /// The output of a node that has no other.
    pub fn output(&self) -> Option<Id> {
        self.outputs.split_first().filter(|(_, others)| others.iter().all(Option::is_none)).and_then(|(id, _)| *id)
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, attribute)| attribute)
    }

    /// An integer attribute, or `None` if it is something else.
    pub fn int(&self, name: &str, default: i64) -> Option<i64> {
        self.attribute(name).map_or(Some(default), |own| if let Attribute::Int(int) = own { Some(*int) } else { None })
    }

    /// A float attribute, or `None` if it is something else.
    pub fn float(&self, name: &str, default: f32) -> Option<f32> {
        self.attribute(name)
            .map_or(Some(default), |own| if let Attribute::Float(own) = own { Some(*own) } else { None })
    }

    /// The type that a cast gives.
    pub fn cast_type(&self) -> Option<ElementType> {
        self.int("to", 0).filter(|_| self.is("Cast")).map(ElementType)
    }

    /// Calls `visit` with each input, and with each value that is used within a subgraph.
    pub fn each_use(&self, visit: &mut dyn FnMut(Id)) {
        self.inputs.iter().flatten().for_each(|&id| visit(id));
        self.subgraphs.iter().for_each(|(_, graph)| graph.each_use(visit));
    }

    /// The operator's name, with its domain unless that is ONNX's own.
    pub fn operator(&self) -> String {
        match &*self.domain {
            "" | "ai.onnx.ml" => self.op_type.clone(),
            domain => format!("{domain}.{}", self.op_type),
        }
    }

    /// How an error names it.
    pub fn label(&self) -> String {
        if self.name.is_empty() { self.operator() } else { format!("{} {:?}", self.operator(), self.name) }
    }
}

/// What a model has that is not supported: each thing once, in the order that it was found.
#[derive(Default)]
pub(crate) struct Unsupported {
    pub all: Vec<String>,
    seen: FxHashSet<String>,
}

impl Unsupported {
    pub fn add(&mut self, what: String) {
        if self.seen.insert(what.clone()) {
            self.all.push(what);
        }
    }
}
