//! From messages to a graph: names become numbers, constants leave their nodes, and functions are inlined.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use talario_core::limits::Limits;
use talario_core::{Result, Shape, bail, ensure, error};

use super::order::sort;
use super::{Graph, Id, Node, Origin, Unsupported};
use crate::node::Attribute as Plain;
use crate::proto::{self, Attribute, Data};
use crate::{ElementType, Literal, Weight};

/// Of nodes, their inputs, outputs and attributes together. Functions that call each other twice double them.
const MAX_SIZE: usize = 1 << 21;

/// Each call copies a function's names and attributes, so this many bytes of those count as a node.
const BYTES_PER_UNIT: usize = 128;

/// Of subgraphs and calls within each other.
const MAX_DEPTH: usize = 32;

/// The graph, the origin of each value, and the weights.
pub(crate) fn build(model: &proto::Model, unsupported: &mut Unsupported) -> Result<(Graph, Vec<Origin>, Vec<Weight>)> {
    let mut builder = Builder {
        functions: model.functions.iter().map(|function| (key(&function.signature), function)).collect(),
        origins: Vec::new(),
        weights: Vec::new(),
        weight_numbers: FxHashMap::default(),
        calls: Vec::new(),
        size: 0,
        unsupported,
    };
    let opsets = model.opsets.iter().map(|(domain, version)| (&**domain, *version)).collect();
    let context = Context { opsets, arguments: FxHashMap::default() };
    let graph = builder
        .graph(&model.graph, &Scope { names: FxHashMap::default(), outer: None, context: &context, depth: 0 })?;
    Ok((graph, builder.origins, builder.weights))
}

type Key<'a> = [&'a str; 3];

fn key(node: &proto::Node) -> Key<'_> {
    [&node.domain, &node.op_type, &node.overload]
}

/// What the nodes of the model, or of one call of a function, share.
struct Context<'a> {
    opsets: FxHashMap<&'a str, i64>,
    arguments: FxHashMap<&'a str, &'a Attribute>,
}

struct Scope<'a, 's> {
    /// A function's input that its caller leaves out is `None`.
    names: FxHashMap<&'a str, Option<Id>>,
    outer: Option<&'s Scope<'a, 's>>,
    context: &'s Context<'a>,
    depth: usize,
}

impl<'a> Scope<'a, '_> {
    fn find(&self, name: &str) -> Result<Option<Id>> {
        match (self.names.get(name), self.outer) {
            _ if name.is_empty() => Ok(None),
            (Some(id), _) => Ok(*id),
            (None, Some(outer)) => outer.find(name),
            (None, None) => bail!(File, "its graph uses the value {name:?}, which nothing gives"),
        }
    }

    fn find_all(&self, names: &[String]) -> Result<Vec<Option<Id>>> {
        names.iter().map(|name| self.find(name)).collect()
    }

    fn define(&mut self, name: &'a str, id: Option<Id>) -> Result<()> {
        ensure!(self.names.insert(name, id).is_none(), File, "its graph gives the value {name:?} twice");
        Ok(())
    }

    fn deeper(&self) -> Result<usize> {
        ensure!(self.depth < MAX_DEPTH, File, "its subgraphs and functions are nested more than {MAX_DEPTH} deep");
        Ok(self.depth + 1)
    }

    /// A node's attributes, with those of the caller in the place of references.
    fn attributes(&self, node: &'a proto::Node) -> impl Iterator<Item = (&'a str, &'a Attribute)> {
        node.attributes.iter().filter_map(|(name, attribute)| match attribute {
            Attribute::Reference(argument) => Some((&**name, *self.context.arguments.get(&**argument)?)),
            _ => Some((&**name, attribute)),
        })
    }
}

struct Builder<'a, 'u> {
    functions: FxHashMap<Key<'a>, &'a proto::Function>,
    origins: Vec<Origin>,
    weights: Vec<Weight>,
    weight_numbers: FxHashMap<&'a str, usize>,
    /// The functions that are being inlined.
    calls: Vec<Key<'a>>,
    size: usize,
    unsupported: &'u mut Unsupported,
}

impl<'a> Builder<'a, '_> {
    fn grow(&mut self, size: usize) -> Result<()> {
        self.size += size;
        ensure!(self.size <= MAX_SIZE, File, "its graph has more than {MAX_SIZE} nodes, edges and attributes");
        Limits::current().check(0)
    }

    /// Counts what is copied for a call of a function. Outside one, the file's own size limits that.
    fn copy(&mut self, bytes: usize) -> Result<()> {
        self.grow(if self.calls.is_empty() { 0 } else { bytes / BYTES_PER_UNIT })
    }

    fn value(&mut self, origin: Origin) -> Result<Id> {
        self.grow(1)?;
        Limits::current().push(&mut self.origins, origin).map(|()| self.origins.len() - 1)
    }

    fn graph(&mut self, source: &'a proto::Graph, outer: &Scope<'a, '_>) -> Result<Graph> {
        let mut scope = Scope { names: FxHashMap::default(), outer: Some(outer), depth: outer.deeper()?, ..*outer };
        let mut graph = Graph::default();
        self.copy(source.own_bytes())?;
        for tensor in &source.initializers {
            let origin = self.origin(tensor, true);
            scope.define(&tensor.name, Some(self.value(origin)?))?;
        }
        for name in &source.sparse {
            self.unsupported.add("sparse initializers".into());
            scope.define(name, Some(self.value(Origin::Computed)?))?;
        }
        // Older exporters list the initializers among the inputs.
        let inputs: Vec<_> = source.inputs.iter().filter(|port| !scope.names.contains_key(&*port.name)).collect();
        for port in inputs {
            graph.inputs.push(self.value(Origin::Computed)?);
            scope.define(&port.name, graph.inputs.last().copied())?;
        }
        self.nodes(&source.nodes, &mut scope, &mut graph.nodes)?;
        self.grow(source.inputs.len() + source.outputs.len())?;
        for port in &source.outputs {
            let id = scope.find(&port.name)?.ok_or_else(|| error!(File, "an output of its graph has no value"))?;
            graph.outputs.push((id, port.ty.clone()));
        }
        graph.nodes = sort(graph.nodes)?;
        Ok(graph)
    }

    /// Every output is named first, as the nodes need not be in order.
    fn nodes(&mut self, sources: &'a [proto::Node], scope: &mut Scope<'a, '_>, nodes: &mut Vec<Node>) -> Result<()> {
        for name in sources.iter().flat_map(|node| &node.outputs).filter(|name| !name.is_empty()) {
            scope.define(name, Some(self.value(Origin::Computed)?))?;
        }
        for source in sources {
            self.grow(1 + source.inputs.len() + source.outputs.len() + source.attributes.len())?;
            self.copy(source.name_bytes() + scope.attributes(source).map(|(_, own)| own.bytes()).sum::<usize>())?;
            let (inputs, outputs) = (scope.find_all(&source.inputs)?, scope.find_all(&source.outputs)?);
            match self.functions.get(&key(source)) {
                Some(&function) => self.inline(function, source, [inputs, outputs], scope, nodes)?,
                None if key(source) == ["", "Constant", ""] => {
                    let origin = self.constant(source, scope)?;
                    outputs.iter().flatten().for_each(|&id| self.origins[id] = origin.clone());
                }
                None => Limits::current().push(nodes, self.node(source, [inputs, outputs], scope)?)?,
            }
        }
        Ok(())
    }

    fn node(
        &mut self,
        source: &'a proto::Node,
        [inputs, outputs]: [Vec<Option<Id>>; 2],
        scope: &Scope<'a, '_>,
    ) -> Result<Node> {
        let (name, domain, op_type) = (source.name.clone(), source.domain.clone(), source.op_type.clone());
        let opset = scope.context.opsets.get(&*domain).copied();
        let opset = opset.ok_or_else(|| error!(File, "it is truncated or damaged: it has no opset for {op_type}"))?;
        let mut node = Node { name, domain, op_type, opset, inputs, outputs, ..Node::default() };
        for (name, attribute) in scope.attributes(source) {
            let plain = match attribute {
                Attribute::Graph(graph) => {
                    node.subgraphs.push((name.into(), self.graph(graph, scope)?));
                    continue;
                }
                Attribute::Plain(plain) => plain.clone(),
                Attribute::Tensor(tensor) => {
                    let Data::Literal(literal) = &tensor.data else {
                        self.unsupported.add(format!("{} with the type {}", node.operator(), tensor.ty));
                        continue;
                    };
                    Plain::Tensor(literal.clone())
                }
                Attribute::Reference(_) => Plain::Other,
            };
            node.attributes.push((name.into(), plain));
        }
        Ok(node)
    }

    fn inline(
        &mut self,
        function: &'a proto::Function,
        call: &'a proto::Node,
        [inputs, outputs]: [Vec<Option<Id>>; 2],
        caller: &Scope<'a, '_>,
        nodes: &mut Vec<Node>,
    ) -> Result<()> {
        let (signature, name) = (&function.signature, &call.op_type);
        ensure!(!self.calls.contains(&key(call)), File, "its function {name:?} calls itself");
        let fits = inputs.len() <= signature.inputs.len() && outputs.len() <= signature.outputs.len();
        ensure!(fits, File, "its function {name:?} is called with too many inputs or outputs");
        // Such a graph's names would be those of the caller.
        if caller.attributes(call).any(|(_, attribute)| matches!(attribute, Attribute::Graph(_))) {
            self.unsupported.add(format!("a graph as an argument of the function {name:?}"));
            return Ok(());
        }
        self.grow(signature.inputs.len() + signature.attributes.len() + function.opsets.len())?;
        let defaults = signature.attributes.iter().map(|(name, attribute)| (&**name, attribute));
        let context = Context {
            opsets: function.opsets.iter().map(|(domain, version)| (&**domain, *version)).collect(),
            arguments: defaults.chain(caller.attributes(call)).collect(),
        };
        let mut scope = Scope { names: FxHashMap::default(), outer: None, context: &context, depth: caller.deeper()? };
        for (at, name) in signature.inputs.iter().enumerate() {
            scope.define(name, inputs.get(at).copied().flatten())?;
        }
        self.calls.push(key(call));
        self.copy(signature.name_bytes())?;
        self.nodes(&function.nodes, &mut scope, nodes)?;
        self.calls.pop();
        for (name, output) in signature.outputs.iter().zip(outputs) {
            let (inputs, outputs) = (vec![scope.find(name)?], vec![output]);
            nodes.push(Node { op_type: "Identity".into(), opset: 16, inputs, outputs, ..Node::default() });
        }
        Ok(())
    }

    fn constant(&mut self, node: &'a proto::Node, scope: &Scope<'a, '_>) -> Result<Origin> {
        let [(name, attribute)] = scope.attributes(node).collect::<Vec<_>>()[..] else {
            bail!(File, "its Constant {:?} does not have one attribute", node.name);
        };
        let list = |len| Shape::new(&[len]);
        let (scalar, float, int) = (Shape::new(&[])?, ElementType::FLOAT32, ElementType::INT64);
        let literal = match attribute {
            Attribute::Tensor(tensor) => return Ok(self.origin(tensor, false)),
            Attribute::Plain(Plain::Float(number)) => Literal::from_bytes(number.to_le_bytes().into(), scalar, float),
            Attribute::Plain(Plain::Int(number)) => Literal::from_bytes(number.to_le_bytes().into(), scalar, int),
            Attribute::Plain(Plain::String(text)) => Literal::from_strings(vec![text.clone()], scalar),
            Attribute::Plain(Plain::Floats(all)) => {
                Literal::from_bytes(bytemuck::cast_slice(all).into(), list(all.len())?, float)
            }
            Attribute::Plain(Plain::Ints(all)) => {
                Literal::from_bytes(bytemuck::cast_slice(all).into(), list(all.len())?, int)
            }
            Attribute::Plain(Plain::Strings(all)) => Literal::from_strings(all.to_vec(), list(all.len())?),
            _ => {
                self.unsupported.add(format!("Constant with the attribute {name}"));
                return Ok(Origin::Computed);
            }
        };
        Ok(Origin::Literal(Rc::new(literal?), None))
    }

    fn origin(&mut self, tensor: &'a proto::Tensor, is_initializer: bool) -> Origin {
        match &tensor.data {
            Data::Literal(literal) => Origin::Literal(literal.clone(), is_initializer.then(|| tensor.name.clone())),
            Data::Weight(name) => Origin::Weight(*self.weight_numbers.entry(name).or_insert_with(|| {
                let is_parameter = is_initializer && tensor.ty.is_float();
                self.weights.push(Weight { name: name.clone(), ty: tensor.ty, shape: tensor.shape, is_parameter });
                self.weights.len() - 1
            })),
            Data::Span { .. } | Data::Unreadable => {
                self.unsupported.add(format!("a constant of the type {}", tensor.ty));
                Origin::Computed
            }
        }
    }
}
