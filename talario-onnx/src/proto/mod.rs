//! The messages of `onnx.proto`, as far as running a model needs them.
//!
//! rten-onnx reads the wire's values. Its own messages lack functions, strings and optionals, nest without a limit and
//! allocate whatever length a file claims, so these take their place.

mod decode;
mod encode;
mod wire;

use std::rc::Rc;

use talario_core::Shape;

pub(crate) use self::decode::{decode_model, decode_tensor};
pub(crate) use self::encode::encode_model;
use crate::node::Attribute as Plain;
use crate::signature::Port;
use crate::{ElementType, Literal};

/// The version of each domain. The default one is "".
pub(crate) type Opsets = Vec<(String, i64)>;

#[derive(Default)]
pub(crate) struct Model {
    pub producer: String,
    pub opsets: Opsets,
    pub graph: Graph,
    pub functions: Vec<Function>,
    pub metadata: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub initializers: Vec<Tensor>,
    /// The names of the sparse initializers.
    pub sparse: Vec<String>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// A function is declared as a node that calls it is written. Its attributes are the defaults.
#[derive(Default)]
pub(crate) struct Function {
    pub signature: Node,
    pub nodes: Vec<Node>,
    pub opsets: Opsets,
}

#[derive(Default)]
pub(crate) struct Node {
    pub name: String,
    pub domain: String,
    pub op_type: String,
    pub overload: String,
    /// One that is left out is "".
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub attributes: Vec<(String, Attribute)>,
}

pub(crate) enum Attribute {
    Plain(Plain),
    Tensor(Box<Tensor>),
    Graph(Box<Graph>),
    /// Within a function, the attribute of this name of the node that calls it.
    Reference(String),
}

pub(crate) struct Tensor {
    pub name: String,
    pub ty: ElementType,
    pub shape: Shape,
    pub data: Data,
}

pub(crate) enum Data {
    Literal(Rc<Literal>),
    /// Little-endian elements that have not been read: in an external file, or else in the model's own.
    Span {
        location: Option<String>,
        start: u64,
    },
    /// The model's weight of this name.
    Weight(String),
    /// Elements of a type that cannot be read.
    Unreadable,
}

impl Graph {
    /// About the memory of its names and declared types, without its nodes and weights.
    pub fn own_bytes(&self) -> usize {
        let ports = self.inputs.iter().chain(&self.outputs).map(|port| port.name.len() + port.ty.bytes());
        ports.sum::<usize>() + text_bytes(self.initializers.iter().map(|tensor| &tensor.name).chain(&self.sparse))
    }
}

impl Node {
    /// About the memory of all its names.
    pub fn name_bytes(&self) -> usize {
        let others = self.inputs.iter().chain(&self.outputs).chain(self.attributes.iter().map(|(name, _)| name));
        text_bytes([&self.name, &self.domain, &self.op_type, &self.overload].into_iter().chain(others))
    }
}

impl Attribute {
    /// About the memory of its value, unless that is a graph or a weight.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(Plain::String(text)) => text.len(),
            Self::Plain(Plain::Ints(all)) => size_of_val(&**all),
            Self::Plain(Plain::Floats(all)) => size_of_val(&**all),
            Self::Plain(Plain::Strings(all)) => text_bytes(&**all),
            Self::Tensor(tensor) => match &tensor.data {
                Data::Literal(literal) => literal.bytes().len() + text_bytes(literal.strings()),
                _ => 0,
            },
            _ => 0,
        }
    }
}

fn text_bytes<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts.into_iter().map(|text| size_of::<String>() + text.len()).sum()
}
