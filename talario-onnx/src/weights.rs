//! Parting a model's weights from its graph.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use talario_core::limits::Limits;
use talario_core::{DType, Result, Shape};
use talario_io::Region;

use crate::files::Files;
use crate::literal::{stored_len, unconverted_dtype};
use crate::proto::{self, Attribute, Data};
use crate::{ElementType, HOST_LEN, Literal, within};

/// A tensor that the model's owner holds, and passes to each run.
pub struct Weight {
    /// That of its initializer, made unique.
    pub name: String,
    /// Its type in the graph.
    pub ty: ElementType,
    /// The size of each dimension.
    pub shape: Shape,
    /// Whether training may change it.
    pub is_parameter: bool,
}

impl Weight {
    /// The dtype that it is loaded as.
    pub fn dtype(&self) -> Result<DType> {
        unconverted_dtype(self.ty).map_or_else(|| self.ty.dtype(), Ok)
    }
}

/// The names that weights have taken, each with the next number to try after it.
#[derive(Default)]
pub(crate) struct Names(FxHashMap<String, usize>);

impl Names {
    pub fn take(&mut self, wanted: &str) -> String {
        // PHP would make an integer of a key that is one.
        let is_unfit = wanted.is_empty() || wanted.parse::<i64>().is_ok();
        let wanted = if is_unfit { format!("_{wanted}") } else { wanted.to_owned() };
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let next = self.0.entry(wanted.clone()).or_default();
            *next += 1;
            name = format!("{wanted}_{next}");
        }
        self.0.insert(name.clone(), 0);
        name
    }
}

/// Leaves each tensor of a model either in memory, or as the name of a weight.
pub(crate) struct Separation<'a, 'b> {
    /// `None` for a saved graph, whose weights are named already.
    pub files: Option<&'a mut Files<'b>>,
    pub names: Names,
    /// The weights that cannot be loaded straight from a file.
    pub literals: Vec<(String, Rc<Literal>)>,
}

impl Separation<'_, '_> {
    pub fn model(&mut self, model: &mut proto::Model) -> Result<()> {
        self.graph(&mut model.graph)?;
        let mut nodes = model.functions.iter_mut().flat_map(|own| own.nodes.iter_mut().chain([&mut own.signature]));
        nodes.try_for_each(|node| self.node(node))
    }

    fn graph(&mut self, graph: &mut proto::Graph) -> Result<()> {
        graph.initializers.iter_mut().try_for_each(|tensor| self.tensor(Some(&tensor.name.clone()), tensor))?;
        graph.nodes.iter_mut().try_for_each(|node| self.node(node))
    }

    fn node(&mut self, node: &mut proto::Node) -> Result<()> {
        let constant = node.outputs.first().filter(|_| node.domain.is_empty() && node.op_type == "Constant");
        node.attributes.iter_mut().try_for_each(|(_, attribute)| match attribute {
            Attribute::Tensor(tensor) => self.tensor(constant.map(String::as_str), tensor),
            Attribute::Graph(graph) => self.graph(graph),
            _ => Ok(()),
        })
    }

    /// Only a tensor that is a value of the graph has a `name`. Any other is a setting of its node.
    fn tensor(&mut self, name: Option<&str>, tensor: &mut proto::Tensor) -> Result<()> {
        Limits::current().check(0)?;
        let name = name.filter(|_| tensor.ty.dtype().is_ok() && tensor.shape.numel() > HOST_LEN);
        let data = self.data(name, tensor);
        tensor.data = data.map_err(|cause| within(format_args!("the tensor {:?}", tensor.name), &cause))?;
        Ok(())
    }

    fn data(&mut self, name: Option<&str>, tensor: &proto::Tensor) -> Result<Data> {
        let literal = match (&tensor.data, &mut self.files) {
            (Data::Literal(literal), _) => literal.clone(),
            (Data::Span { location: Some(name), .. }, None) => return Ok(Data::Weight(self.names.take(name))),
            (Data::Span { location, start }, Some(files)) => match name.zip(unconverted_dtype(tensor.ty)) {
                Some((name, dtype)) => {
                    let (name, shape) = (self.names.take(name), tensor.shape);
                    let file = files.holding(location.as_deref(), *start, stored_len(tensor.ty, shape)?)?;
                    file.regions.push(Region { name: name.clone(), start: *start, shape, dtype });
                    return Ok(Data::Weight(name));
                }
                None => files.literal(tensor)?,
            },
            _ => return Ok(Data::Unreadable),
        };
        let Some(name) = name.map(|name| self.names.take(name)) else { return Ok(Data::Literal(literal)) };
        self.literals.push((name.clone(), literal));
        Ok(Data::Weight(name))
    }
}
