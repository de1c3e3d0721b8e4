//! Models that are built here, written as files and loaded. Real exports are tested from PHP.

mod control;
mod files;
mod folding;
mod fusion;
mod fuzz;
mod refusals;

use std::rc::Rc;

use talario_autograd::Tensor;
use talario_core::{Device, Result, Shape};

use crate::node::Attribute as Plain;
use crate::proto::{self, Attribute, Data, Graph, Node, encode_model};
use crate::{ElementType, Literal, Model, Port, Type, Value};

thread_local! {
    static CPU: Device = Device::new(talario_cpu::Cpu::new(talario_cpu::InstructionSet::best()));
}

fn cpu() -> Device {
    CPU.with(Device::clone)
}

/// Names with spaces between them. `_` is one that is left out.
fn names(text: &str) -> Vec<String> {
    text.split_whitespace().map(|name| if name == "_" { "" } else { name }.to_owned()).collect()
}

/// From "outputs = Operator inputs".
fn node(text: &str) -> Node {
    let (outputs, call) = text.split_once('=').unwrap();
    let mut inputs = names(call);
    let operator = inputs.remove(0);
    let (domain, op_type) = operator.rsplit_once('.').unwrap_or(("", &operator));
    Node { domain: domain.into(), op_type: op_type.into(), inputs, outputs: names(outputs), ..Node::default() }
}

/// Nodes with semicolons between them.
fn nodes(text: &str) -> Vec<Node> {
    text.split(';').filter(|own| !own.trim().is_empty()).map(node).collect()
}

impl Node {
    fn with(mut self, name: &str, attribute: Attribute) -> Self {
        self.attributes.push((name.into(), attribute));
        self
    }

    fn int(self, name: &str, number: i64) -> Self {
        self.with(name, Attribute::Plain(Plain::Int(number)))
    }

    fn ints(self, name: &str, numbers: &[i64]) -> Self {
        self.with(name, Attribute::Plain(Plain::Ints(numbers.into())))
    }

    fn graph(self, name: &str, graph: Graph) -> Self {
        self.with(name, Attribute::Graph(Box::new(graph)))
    }
}

fn graph(inputs: &str, outputs: &str, nodes: Vec<Node>) -> Graph {
    let ports = |text| names(text).into_iter().map(|name| Port { name, ty: Type::Unknown }).collect();
    Graph { inputs: ports(inputs), outputs: ports(outputs), nodes, ..Graph::default() }
}

impl Graph {
    fn constant<T: bytemuck::Pod>(mut self, name: &str, ty: ElementType, shape: &[usize], elements: &[T]) -> Self {
        let shape = Shape::new(shape).unwrap();
        let literal = Literal::from_bytes(bytemuck::cast_slice(elements).into(), shape, ty).unwrap();
        self.initializers.push(proto::Tensor { name: name.into(), ty, shape, data: Data::Literal(Rc::new(literal)) });
        self
    }

    fn number(self, name: &str, number: f32) -> Self {
        self.constant(name, ElementType::FLOAT32, &[], &[number])
    }

    fn weight(self, name: &str, shape: &[usize]) -> Self {
        self.constant(name, ElementType::FLOAT32, shape, &wave(shape.iter().product()))
    }

    fn model(self) -> proto::Model {
        let opsets = [("", 17), ("ai.onnx.ml", 3), ("com.microsoft", 1), ("own", 1)];
        proto::Model {
            graph: self,
            opsets: opsets.map(|(name, version)| (name.into(), version)).into(),
            ..Default::default()
        }
    }

    fn load(self) -> Result<Model> {
        load(&encode_model(&self.model()))
    }
}

fn load(bytes: &[u8]) -> Result<Model> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Model::load(&file, &cpu())
}

fn wave(len: usize) -> Vec<f32> {
    (0..len).map(|at| ((at * at + len) as f32).sin()).collect()
}

fn floats(shape: &[usize]) -> Value {
    Tensor::from_slice(&wave(shape.iter().product()), shape, &cpu()).unwrap().into()
}

fn list(elements: &[f32]) -> Value {
    Tensor::from_slice(elements, elements.len(), &cpu()).unwrap().into()
}

/// The elements of each output.
fn run(model: &Model, inputs: &[Value]) -> Vec<Vec<f32>> {
    model.run_values(inputs).unwrap().iter().map(|output| output.floats().unwrap().to_vec()).collect()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, wanted: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(wanted), "{message}");
}
