//! Writing messages, to save a model's graph without its weights. The numbers are those of the fields in `onnx.proto`.

use rten_onnx::protobuf::varint::{MAX_VARINT_LEN, encode_varint};

use super::{Attribute, Data, Function, Graph, Model, Node, Opsets, Plain, Tensor};
use crate::signature::{Dimension, Port, Type};

/// The first with overloads of functions.
const IR_VERSION: i64 = 10;

/// An ONNX file in which each weight is external data, whose location is its name.
pub(crate) fn encode_model(model: &Model) -> Vec<u8> {
    let mut out = Writer(Vec::new());
    out.int(1, IR_VERSION);
    out.bytes(2, &model.producer);
    out.message(7, |out| out.graph(&model.graph));
    out.opsets(8, &model.opsets);
    model.metadata.iter().for_each(|(key, value)| out.entry(14, key, value));
    model.functions.iter().for_each(|function| out.message(25, |out| out.function(function)));
    out.0
}

struct Writer(Vec<u8>);

impl Writer {
    fn varint(&mut self, number: u64) {
        self.0.extend_from_slice(encode_varint(number, &mut [0; MAX_VARINT_LEN]));
    }

    fn int(&mut self, field: u64, number: i64) {
        self.varint(field << 3);
        self.varint(number as u64);
    }

    fn float(&mut self, field: u64, number: f32) {
        self.varint(field << 3 | 5);
        self.0.extend(number.to_le_bytes());
    }

    fn bytes(&mut self, field: u64, bytes: impl AsRef<[u8]>) {
        self.varint(field << 3 | 2);
        self.varint(bytes.as_ref().len() as u64);
        self.0.extend_from_slice(bytes.as_ref());
    }

    fn strings(&mut self, field: u64, strings: &[String]) {
        strings.iter().for_each(|text| self.bytes(field, text));
    }

    fn message(&mut self, field: u64, write: impl FnOnce(&mut Self)) {
        let mut message = Self(Vec::new());
        write(&mut message);
        self.bytes(field, message.0);
    }

    fn entry(&mut self, field: u64, key: &str, value: &str) {
        self.message(field, |out| [(1, key), (2, value)].into_iter().for_each(|(field, text)| out.bytes(field, text)));
    }

    fn opsets(&mut self, field: u64, opsets: &Opsets) {
        for (domain, version) in opsets {
            self.message(field, |out| {
                out.bytes(1, domain);
                out.int(2, *version);
            });
        }
    }

    fn graph(&mut self, graph: &Graph) {
        graph.nodes.iter().for_each(|node| self.message(1, |out| out.node(node)));
        graph.initializers.iter().for_each(|tensor| self.message(5, |out| out.tensor(tensor)));
        graph.inputs.iter().for_each(|port| self.message(11, |out| out.port(port)));
        graph.outputs.iter().for_each(|port| self.message(12, |out| out.port(port)));
    }

    fn function(&mut self, Function { signature, nodes, opsets }: &Function) {
        self.bytes(1, &signature.op_type);
        self.strings(4, &signature.inputs);
        self.strings(5, &signature.outputs);
        nodes.iter().for_each(|node| self.message(7, |out| out.node(node)));
        self.opsets(9, opsets);
        self.bytes(10, &signature.domain);
        signature.attributes.iter().for_each(|attribute| self.message(11, |out| out.attribute(attribute)));
        self.bytes(13, &signature.overload);
    }

    fn node(&mut self, node: &Node) {
        self.strings(1, &node.inputs);
        self.strings(2, &node.outputs);
        self.bytes(3, &node.name);
        self.bytes(4, &node.op_type);
        node.attributes.iter().for_each(|attribute| self.message(5, |out| out.attribute(attribute)));
        self.bytes(7, &node.domain);
        self.bytes(8, &node.overload);
    }

    fn attribute(&mut self, (name, attribute): &(String, Attribute)) {
        self.bytes(1, name);
        let (kind, ()) = match attribute {
            Attribute::Plain(Plain::Float(number)) => (1, self.float(2, *number)),
            Attribute::Plain(Plain::Int(number)) => (2, self.int(3, *number)),
            Attribute::Plain(Plain::String(text)) => (3, self.bytes(4, text)),
            Attribute::Tensor(tensor) => (4, self.message(5, |out| out.tensor(tensor))),
            Attribute::Graph(graph) => (5, self.message(6, |out| out.graph(graph))),
            Attribute::Plain(Plain::Floats(all)) => (6, self.bytes(7, bytemuck::cast_slice(all))),
            Attribute::Plain(Plain::Ints(all)) => {
                (7, self.message(8, |out| all.iter().for_each(|&int| out.varint(int as u64))))
            }
            Attribute::Plain(Plain::Strings(all)) => (8, self.strings(9, all)),
            Attribute::Reference(name) => (0, self.bytes(21, name)),
            Attribute::Plain(Plain::Tensor(_) | Plain::Other) => (0, ()),
        };
        self.int(20, kind);
    }

    fn tensor(&mut self, tensor: &Tensor) {
        tensor.shape.iter().for_each(|&size| self.int(1, size as i64));
        self.int(2, tensor.ty.0);
        self.bytes(8, &tensor.name);
        match &tensor.data {
            Data::Literal(literal) if literal.strings().is_empty() => self.bytes(9, literal.bytes()),
            Data::Literal(literal) => self.strings(6, literal.strings()),
            Data::Weight(location) | Data::Span { location: Some(location), .. } => {
                self.entry(13, "location", location);
                if let Data::Span { start, .. } = tensor.data {
                    self.entry(13, "offset", &start.to_string());
                }
                self.int(14, 1);
            }
            Data::Span { location: None, .. } | Data::Unreadable => {}
        }
    }

    fn port(&mut self, port: &Port) {
        self.bytes(1, &port.name);
        self.message(2, |out| out.declared(&port.ty));
    }

    fn declared(&mut self, ty: &Type) {
        match ty {
            Type::Tensor(element, shape) => self.message(1, |out| {
                out.int(1, element.0);
                if let Some(shape) = shape {
                    out.message(2, |out| shape.iter().for_each(|size| out.message(1, |out| out.dimension(size))));
                }
            }),
            Type::Sequence(inner) => self.message(4, |out| out.message(1, |out| out.declared(inner))),
            Type::Map(key, inner) => self.message(5, |out| {
                out.int(1, key.0);
                out.message(2, |out| out.declared(inner));
            }),
            Type::Optional(inner) => self.message(9, |out| out.message(1, |out| out.declared(inner))),
            Type::SparseOrOpaque => self.bytes(7, []),
            Type::Unknown => {}
        }
    }

    fn dimension(&mut self, dimension: &Dimension) {
        match dimension {
            Dimension::Fixed(size) => self.int(1, *size as i64),
            Dimension::Named(name) => self.bytes(2, name),
            Dimension::Unknown => {}
        }
    }
}
