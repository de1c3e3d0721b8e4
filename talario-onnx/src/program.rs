//! A model's graph, checked and ready to run. It has no weights and no device, so a server can keep it.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use talario_core::limits::Limits;
use talario_core::{Error, ErrorKind, Result, bail};

use crate::files::{Access, DataFile, Files};
use crate::graph::{self, Origin, Unsupported};
use crate::signature::Port;
use crate::steps::{Block, Compiler};
use crate::weights::{Names, Separation};
use crate::{ElementType, Literal, Weight, fusion, proto, within};

/// A refusal lists no more than this many things.
const MAX_LISTED: usize = 100;

/// What a model computes.
pub struct Program {
    /// What a run takes. Initializers are not among them.
    pub inputs: Vec<Port>,
    /// What a run gives.
    pub outputs: Vec<Port>,
    /// The tensors that a run needs besides.
    pub weights: Vec<Weight>,
    /// The name of the program that wrote the file.
    pub producer: String,
    /// The version of each domain. The default one is "".
    pub opsets: Vec<(String, i64)>,
    /// The file's own notes, such as the names of classes.
    pub metadata: Vec<(String, String)>,
    /// How many nodes each operator has, with functions inlined.
    pub operators: BTreeMap<String, usize>,
    /// What keeps it from running.
    pub unsupported: Vec<String>,
    /// The model without its weights, for [`Program::from_saved`].
    pub saved: Vec<u8>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) block: Block,
    pub(crate) step_count: usize,
}

/// A model's file, read as far as its weights.
pub struct Source {
    /// What it computes.
    pub program: Rc<Program>,
    /// Its own file, and then the external ones.
    pub files: Vec<DataFile>,
    pub(crate) literals: Literals,
}

/// Weights that are in memory, by name.
type Literals = Vec<(String, Rc<Literal>)>;

impl Source {
    /// Reads and checks a file. What is not supported is no error here, and is listed in the program.
    pub fn open(path: &Path, access: &mut dyn Access) -> Result<Self> {
        let mut open = || {
            let mut files = Files::new(path, access)?;
            let (program, literals) = Program::new(files.decode_model()?, Some(&mut files))?;
            Ok(Self { program: Rc::new(program), files: files.all, literals })
        };
        open().map_err(|cause| of_file(within(format_args!("cannot read {}", path.display()), &cause)))
    }
}

/// Whatever is wrong with the contents is an error of the file.
fn of_file(cause: Error) -> Error {
    match cause.kind() {
        ErrorKind::Memory | ErrorKind::Device => cause,
        _ => Error::new(ErrorKind::File, cause.to_string()),
    }
}

impl Program {
    /// The program whose [`Program::saved`] these bytes were.
    pub fn from_saved(bytes: &[u8]) -> Result<Self> {
        let read = || Self::new(proto::decode_model(&mut Cursor::new(bytes), bytes.len() as u64)?, None);
        let (program, _) = read().map_err(|cause| of_file(within(format_args!("its graph"), &cause)))?;
        program.expect_supported("its graph").map(|()| program)
    }

    fn new(mut model: proto::Model, files: Option<&mut Files<'_>>) -> Result<(Self, Literals)> {
        let mut separation = Separation { files, names: Names::default(), literals: Vec::new() };
        separation.model(&mut model)?;
        let Separation { mut names, mut literals, .. } = separation;

        let initializers: FxHashSet<_> = model.graph.initializers.iter().map(|tensor| &tensor.name).collect();
        let inputs = model.graph.inputs.iter().filter(|port| !initializers.contains(&port.name)).cloned();
        let (inputs, outputs) = (Limits::current().collect(inputs)?, model.graph.outputs.clone());
        let mut unsupported = Unsupported::default();
        for (role, ports) in [("input", &inputs), ("output", &outputs)] {
            for Port { name, ty } in ports.iter().filter(|port| !port.ty.is_supported(role == "output")) {
                unsupported.add(format!("the {role} {name:?} with the type {}", ty.name()));
            }
        }

        let (mut graph, mut origins, mut weights) = graph::build(&model, &mut unsupported)?;
        graph::simplify(&mut graph, origins.len());
        let mut operators = BTreeMap::new();
        graph.each_node(&mut |node| *operators.entry(node.operator()).or_default() += 1);
        graph::narrow_float64(&mut graph, &mut origins, &mut unsupported)?;
        keep_used_literals(&graph, &mut origins, &mut unsupported);
        literals.extend(graph::choose_weights(&graph, &mut origins, &mut weights, &mut names));
        fusion::fuse(&mut graph, &mut origins)?;
        let mut compiler = Compiler { origins: &origins, unsupported: &mut unsupported, step_count: 0 };
        let (block, step_count) = (compiler.block(graph)?, compiler.step_count);

        let (saved, proto::Model { producer, opsets, metadata, .. }) = (proto::encode_model(&model), model);
        let unsupported = unsupported.all;
        let program = Self {
            inputs,
            outputs,
            weights,
            producer,
            opsets,
            metadata,
            operators,
            unsupported,
            saved,
            origins,
            block,
            step_count,
        };
        Ok((program, literals))
    }

    /// Fails with one message that lists all that is not supported.
    pub fn expect_supported(&self, subject: &str) -> Result<()> {
        let (listed, others) = self.unsupported.split_at(self.unsupported.len().min(MAX_LISTED));
        let rest = if others.is_empty() { String::new() } else { format!("; and {} more", others.len()) };
        if !listed.is_empty() {
            bail!(File, "{subject} has what is not supported: {}{rest}", listed.join("; "));
        }
        Ok(())
    }
}

/// Forgets the constants that nothing uses, and checks the types of the others.
fn keep_used_literals(graph: &graph::Graph, origins: &mut [Origin], unsupported: &mut Unsupported) {
    let mut is_used = vec![false; origins.len()];
    graph.each_use(&mut |id| is_used[id] = true);
    for (origin, is_used) in origins.iter_mut().zip(is_used) {
        match origin {
            Origin::Literal(..) if !is_used => *origin = Origin::Computed,
            Origin::Literal(literal, _) if literal.ty != ElementType::STRING && literal.ty.dtype().is_err() => {
                unsupported.add(format!("a constant of the type {}", literal.ty));
            }
            _ => {}
        }
    }
}
