//! Reading messages. The numbers are those of the fields in `onnx.proto`.

use std::rc::Rc;

use talario_core::{Result, Shape, bail, ensure, error};

use super::wire::{Field, Input, Wire};
use super::{Attribute, Data, Function, Graph, Model, Node, Plain, Tensor};
use crate::literal::stored_len;
use crate::signature::{Dimension, Port, Type};
use crate::{ElementType, Literal};

/// Elements of more bytes than this are left in the file.
const READ_AT_ONCE: usize = 256;

pub(crate) fn decode_model(input: &mut dyn Input, len: u64) -> Result<Model> {
    let ((mut wire, whole), mut model, mut has_graph) = (Wire::new(input, len)?, Model::default(), false);
    wire.message(whole, |wire, number, field| match number {
        2 => wire.string(field).map(|name| model.producer = name),
        7 => graph(wire, field).map(|graph| (model.graph, has_graph) = (graph, true)),
        8 => wire.push(&mut model.opsets, field, opset),
        14 => wire.push(&mut model.metadata, field, entry),
        25 => wire.push(&mut model.functions, field, function),
        _ => Ok(()),
    })?;
    ensure!(has_graph, File, "it is truncated, or not an ONNX file: it has no graph");
    ensure!(!model.opsets.is_empty(), File, "it is truncated, or older than ONNX 1.0: it names no opset");
    Ok(model)
}

pub(crate) fn decode_tensor(input: &mut dyn Input, len: u64) -> Result<Tensor> {
    let (mut wire, whole) = Wire::new(input, len)?;
    tensor(&mut wire, whole)
}

fn domain(wire: &mut Wire<'_>, field: Field) -> Result<String> {
    wire.string(field).map(|name| if name == "ai.onnx" { String::new() } else { name })
}

fn opset(wire: &mut Wire<'_>, message: Field) -> Result<(String, i64)> {
    let mut opset = (String::new(), 0);
    wire.message(message, |wire, number, field| match number {
        1 => domain(wire, field).map(|name| opset.0 = name),
        2 => wire.int(field).map(|version| opset.1 = version),
        _ => Ok(()),
    })?;
    Ok(opset)
}

fn entry(wire: &mut Wire<'_>, message: Field) -> Result<(String, String)> {
    let mut entry = (String::new(), String::new());
    wire.message(message, |wire, number, field| match number {
        1 => wire.string(field).map(|key| entry.0 = key),
        2 => wire.string(field).map(|value| entry.1 = value),
        _ => Ok(()),
    })?;
    Ok(entry)
}

fn graph(wire: &mut Wire<'_>, message: Field) -> Result<Graph> {
    let mut graph = Graph::default();
    wire.message(message, |wire, number, field| match number {
        1 => wire.push(&mut graph.nodes, field, node),
        5 => wire.push(&mut graph.initializers, field, tensor),
        11 => wire.push(&mut graph.inputs, field, port),
        12 => wire.push(&mut graph.outputs, field, port),
        15 => wire.message(field, |wire, number, values| match number {
            1 => wire.push(&mut graph.sparse, values, |wire, values| Ok(tensor(wire, values)?.name)),
            _ => Ok(()),
        }),
        _ => Ok(()),
    })?;
    Ok(graph)
}

fn function(wire: &mut Wire<'_>, message: Field) -> Result<Function> {
    let Function { mut signature, mut nodes, mut opsets } = Function::default();
    wire.message(message, |wire, number, field| match number {
        1 => wire.string(field).map(|name| signature.op_type = name),
        4 => wire.push(&mut signature.inputs, field, Wire::string),
        5 => wire.push(&mut signature.outputs, field, Wire::string),
        7 => wire.push(&mut nodes, field, node),
        9 => wire.push(&mut opsets, field, opset),
        10 => domain(wire, field).map(|name| signature.domain = name),
        11 => wire.push(&mut signature.attributes, field, attribute),
        13 => wire.string(field).map(|name| signature.overload = name),
        _ => Ok(()),
    })?;
    Ok(Function { signature, nodes, opsets })
}

fn node(wire: &mut Wire<'_>, message: Field) -> Result<Node> {
    let mut node = Node::default();
    wire.message(message, |wire, number, field| match number {
        1 => wire.push(&mut node.inputs, field, Wire::string),
        2 => wire.push(&mut node.outputs, field, Wire::string),
        3 => wire.string(field).map(|name| node.name = name),
        4 => wire.string(field).map(|name| node.op_type = name),
        5 => wire.push(&mut node.attributes, field, attribute),
        7 => domain(wire, field).map(|name| node.domain = name),
        8 => wire.string(field).map(|name| node.overload = name),
        _ => Ok(()),
    })?;
    Ok(node)
}

fn attribute(wire: &mut Wire<'_>, message: Field) -> Result<(String, Attribute)> {
    let (mut name, mut reference, mut kind, mut nested) = (String::new(), String::new(), 0, None);
    let (mut float, mut int, mut text) = (0.0, 0, Vec::new());
    let (mut floats, mut ints, mut strings) = (Vec::new(), Vec::new(), Vec::new());
    wire.message(message, |wire, number, field| match number {
        1 => wire.string(field).map(|own| name = own),
        2 => wire.float(field).map(|number| float = number),
        3 => wire.int(field).map(|number| int = number),
        4 => wire.bytes(field).map(|bytes| text = bytes),
        5 => tensor(wire, field).map(|tensor| nested = Some(Attribute::Tensor(Box::new(tensor)))),
        6 => graph(wire, field).map(|graph| nested = Some(Attribute::Graph(Box::new(graph)))),
        7 => wire.fixed(&mut floats, field),
        8 => wire.ints(&mut ints, field),
        9 => wire.push(&mut strings, field, Wire::bytes),
        20 => wire.int(field).map(|number| kind = number),
        21 => wire.string(field).map(|own| reference = own),
        _ => Ok(()),
    })?;
    wire.limits.check(floats.len() + size_of_val(&ints[..]) + 2 * size_of_val(&strings[..]))?;
    let plain = match (kind, nested) {
        _ if !reference.is_empty() => return Ok((name, Attribute::Reference(reference))),
        (4 | 5, Some(nested)) => return Ok((name, nested)),
        (1, _) => Plain::Float(float),
        (2, _) => Plain::Int(int),
        (3, _) => String::from_utf8(text).map_or(Plain::Other, Plain::String),
        (6, _) => Plain::Floats(floats.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()),
        (7, _) => Plain::Ints(ints.into()),
        (8, _) => {
            let texts: Option<_> = strings.into_iter().map(|bytes| String::from_utf8(bytes).ok()).collect();
            texts.map_or(Plain::Other, Plain::Strings)
        }
        _ => Plain::Other,
    };
    Ok((name, Attribute::Plain(plain)))
}

/// The fields in which a tensor may have its elements.
#[derive(Default)]
struct Elements {
    bytes: Vec<u8>,
    /// The start and length of bytes that were left in the file.
    span: Option<(u64, usize)>,
    ints: Vec<i64>,
    strings: Vec<String>,
    external: Vec<(String, String)>,
    is_external: bool,
}

fn tensor(wire: &mut Wire<'_>, message: Field) -> Result<Tensor> {
    let (mut name, mut ty, mut sizes, mut elements) = (String::new(), ElementType(0), Vec::new(), Elements::default());
    wire.message(message, |wire, number, field| match (number, field) {
        (1, _) => wire.ints(&mut sizes, field),
        (2, _) => wire.int(field).map(|number| ty = ElementType(number)),
        // Packed floats are the same bytes as raw data.
        (4 | 9 | 10, _) if elements.span.is_some() => Err(wire.malformed()),
        (4 | 9 | 10, Field::Bytes(len)) if len > READ_AT_ONCE && elements.bytes.is_empty() => {
            elements.span = Some((wire.position(), len));
            Ok(())
        }
        (4 | 9 | 10, _) => wire.fixed(&mut elements.bytes, field),
        (5 | 7 | 11, _) => wire.ints(&mut elements.ints, field),
        (6, _) => wire.push(&mut elements.strings, field, Wire::string),
        (8, _) => wire.string(field).map(|own| name = own),
        (13, _) => wire.push(&mut elements.external, field, entry),
        (14, _) => wire.int(field).map(|location| elements.is_external = location == 1),
        _ => Ok(()),
    })?;
    let checked = || {
        let sizes = sizes.iter().map(|&size| usize::try_from(size).map_err(|_| error!(File, "a size is {size}")));
        let shape = Shape::new(&wire.limits.try_collect(sizes)?)?;
        Ok((shape, elements.into_data(ty, shape, wire)?))
    };
    let (shape, data) = checked().map_err(|cause| crate::within(format_args!("the tensor {name:?}"), &cause))?;
    Ok(Tensor { name, ty, shape, data })
}

impl Elements {
    fn into_data(mut self, ty: ElementType, shape: Shape, wire: &Wire<'_>) -> Result<Data> {
        if ty == ElementType::STRING {
            return Ok(Data::Literal(Rc::new(Literal::from_strings(self.strings, shape)?)));
        }
        let Ok(width) = stored_len(ty, Shape::new(&[])?) else { return Ok(Data::Unreadable) };
        let needed = stored_len(ty, shape)?;
        let span = |location, start, len| {
            ensure!(len == needed, File, "{ty} {shape} takes {needed} bytes, but it has {len}");
            Ok(Data::Span { location, start })
        };
        if self.is_external {
            let find = |key: &str| self.external.iter().find(|(own, _)| own == key).map(|(_, value)| value);
            let count = |key, default| {
                find(key).map_or(Ok(default), |text| text.parse().map_err(|_| error!(File, "its {key} is {text:?}")))
            };
            let Some(location) = find("location") else { bail!(File, "it names no external file") };
            return span(Some(location.clone()), count("offset", 0)? as u64, count("length", needed)?);
        }
        if let Some((start, len)) = self.span {
            return span(None, start, len);
        }
        wire.limits.reserve(&mut self.bytes, self.ints.len() * width)?;
        self.bytes.extend(self.ints.iter().flat_map(|number| number.to_le_bytes().into_iter().take(width)));
        Ok(Data::Literal(Rc::new(Literal::from_bytes(self.bytes, shape, ty)?)))
    }
}

fn port(wire: &mut Wire<'_>, message: Field) -> Result<Port> {
    let mut port = Port { name: String::new(), ty: Type::Unknown };
    wire.message(message, |wire, number, field| match number {
        1 => wire.string(field).map(|name| port.name = name),
        2 => declared(wire, field).map(|ty| port.ty = ty),
        _ => Ok(()),
    })?;
    Ok(port)
}

fn declared(wire: &mut Wire<'_>, message: Field) -> Result<Type> {
    let mut ty = Type::Unknown;
    wire.message(message, |wire, kind, variant| {
        if !matches!(kind, 1 | 4 | 5 | 7..=9) {
            return Ok(());
        }
        let (mut element, mut dimensions, mut inner) = (ElementType(0), None, Box::new(Type::Unknown));
        wire.message(variant, |wire, number, field| match (kind, number) {
            (1 | 5, 1) => wire.int(field).map(|number| element = ElementType(number)),
            (1, 2) => shape(wire, field).map(|shape| dimensions = Some(shape)),
            (4 | 9, 1) | (5, 2) => declared(wire, field).map(|ty| *inner = ty),
            _ => Ok(()),
        })?;
        ty = match kind {
            1 => Type::Tensor(element, dimensions),
            4 => Type::Sequence(inner),
            5 => Type::Map(element, inner),
            9 => Type::Optional(inner),
            _ => Type::SparseOrOpaque,
        };
        Ok(())
    })?;
    Ok(ty)
}

fn shape(wire: &mut Wire<'_>, message: Field) -> Result<Vec<Dimension>> {
    let mut shape = Vec::new();
    wire.message(
        message,
        |wire, number, field| if number == 1 { wire.push(&mut shape, field, dimension) } else { Ok(()) },
    )?;
    Ok(shape)
}

fn dimension(wire: &mut Wire<'_>, message: Field) -> Result<Dimension> {
    let mut dimension = Dimension::Unknown;
    wire.message(message, |wire, number, field| match number {
        // Some exporters write -1 for any size.
        1 => wire.int(field).map(|size| dimension = usize::try_from(size).map_or(Dimension::Unknown, Dimension::Fixed)),
        2 => wire.string(field).map(|name| dimension = Dimension::Named(name)),
        _ => Ok(()),
    })?;
    Ok(dimension)
}
