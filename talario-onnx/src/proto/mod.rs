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
