//! `Talario\Internal\Onnx`: reading and running ONNX models.

mod loading;
mod values;

use std::rc::Rc;

use talario::{Device, Result, Tensors};
use talario_core::{ensure, error};
use talario_onnx::{Dimension, Port, Program, Session, Stamps, Type as Declared, Weight};

use self::loading::Kept;
use crate::method::{Method, TENSOR_LIST, Type};
use crate::value::{Outcome, Reply};
use crate::zend::Call;
use crate::{nested, room, settings, warm};

/// What a program takes, as a multiple of its saved graph.
const PROGRAM_FACTOR: usize = 16;

const PORTS: &str = "list<array{name: string, type: string, shape: ?list<int|string|null>}>";

/// What a script's model holds besides its weights.
struct Held {
    session: Session,
    /// Where it runs if it has no weights, and is given no tensor.
    device: Device,
    /// The model that the worker keeps, and the weights that it lent to this one.
    lender: Option<(Rc<Kept>, Stamps)>,
}

impl Held {
    fn new(program: Rc<Program>, device: Device) -> Self {
        Self { session: Session::new(program), device, lender: None }
    }
}

pub fn methods() -> Vec<Method> {
    let on_model = |name, returns, doc, body: fn(&Program, &Call<'_>) -> Result<Reply>| {
        let run = move |call: &Call<'_>| Ok(body(&call.held::<Held>(0)?.session.program, call)?);
        Method::new_static(name, returns, doc, run).takes("model", Type::HANDLE)
    };
    vec![
        Method::new_static("load", Type::ARRAY, "A model, which the worker keeps, and its weights.", loading::load)
            .takes("path", Type::STRING)
            .takes("mmap", Type::BOOL)
            .may_take("repository", Type::HANDLE)
            .may_take("folder", Type::STRING)
            .returning("array{\\Talario\\Internal\\Handle, list<\\Talario\\Tensor>}"),
        Method::new_static("open", Type::HANDLE, "A model that need not be supported, without weights.", loading::open)
            .takes("path", Type::STRING),
        Method::new_static("restore", Type::HANDLE, "The model of a saved graph, which the worker keeps.", restore)
            .takes("graph", Type::STRING),
        on_model("graph", Type::STRING, "The model without its weights.", |program, _| {
            room::expect(program.saved.len(), format_args!("the graph"), "a string")?;
            Ok(Reply::Bytes(program.saved.clone()))
        }),
        on_model("weights", Type::ARRAY, "Each weight's name, shape, dtype, and whether it is trained.", weights)
            .returning("list<array{string, list<int>, \\Talario\\DType, bool}>"),
        on_model("inputs", Type::ARRAY, "What a run takes.", |program, _| Ok(ports(&program.inputs))).returning(PORTS),
        on_model("outputs", Type::ARRAY, "What a run gives.", |program, _| Ok(ports(&program.outputs)))
            .returning(PORTS),
        on_model("describe", Type::ARRAY, "The rest that the file says.", describe).returning(
            "array{producer: string, opsets: array<array-key, int>, metadata: array<array-key, string>, \
             operators: array<array-key, int>, unsupported: list<string>}",
        ),
        Method::new_static("run", Type::ARRAY, "The outputs in order, from the inputs by name.", run)
            .takes("model", Type::HANDLE)
            .takes("inputs", Type::ARRAY)
            .of("array<array-key, mixed>")
            .takes("parameters", Type::ARRAY)
            .of(TENSOR_LIST)
            .takes("buffers", Type::ARRAY)
            .of(TENSOR_LIST)
            .returning("list<mixed>"),
    ]
}

fn restore(call: &Call<'_>) -> Outcome {
    let graph = call.bytes(0).unwrap_or_default();
    let program = warm::built_from(&[graph], PROGRAM_FACTOR, || Program::from_saved(graph))?;
    Ok(Reply::handle(Held::new(program, settings::device(None)?)))
}

fn weights(program: &Program, _: &Call<'_>) -> Result<Reply> {
    let describe = |weight: &Weight| {
        let (shape, dtype) = (Reply::Shape(weight.shape), Reply::DType(weight.dtype()?));
        Ok(Reply::List(vec![weight.name.clone().into(), shape, dtype, weight.is_parameter.into()]))
    };
    program.weights.iter().map(describe).collect::<Result<_>>().map(Reply::List)
}

fn ports(ports: &[Port]) -> Reply {
    let size = |dimension: &Dimension| match dimension {
        Dimension::Fixed(size) => Reply::from(*size),
        Dimension::Named(name) => name.clone().into(),
        Dimension::Unknown => Reply::Null,
    };
    let describe = |Port { name, ty }: &Port| {
        let shape = if let Declared::Tensor(_, Some(shape)) = ty {
            Reply::List(shape.iter().map(size).collect())
        } else {
            Reply::Null
        };
        Reply::Map(vec![("name", name.clone().into()), ("type", ty.name().into()), ("shape", shape)])
    };
    Reply::List(ports.iter().map(describe).collect())
}

fn describe(program: &Program, _: &Call<'_>) -> Result<Reply> {
    let opsets = program.opsets.iter().map(|(domain, version)| (domain.clone(), Reply::Scalar((*version).into())));
    let metadata = program.metadata.iter().map(|(key, value)| (key.clone(), value.clone().into()));
    let operators = program.operators.iter().map(|(name, &count)| (name.clone(), count.into()));
    Ok(Reply::Map(vec![
        ("producer", program.producer.clone().into()),
        ("opsets", Reply::Entries(opsets.collect())),
        ("metadata", Reply::Entries(metadata.collect())),
        ("operators", Reply::Entries(operators.collect())),
        ("unsupported", Reply::List(program.unsupported.iter().cloned().map(Reply::from).collect())),
    ]))
}

fn run(call: &Call<'_>) -> Outcome {
    let Held { session, device, lender } = call.held(0)?;
    let weights = in_order(&session.program, call)?;
    let inputs = values::inputs(
        call.input(1),
        &session.program.inputs,
        &weights.first().map_or_else(|| device.clone(), |own| own.device()),
    )?;
    // While the weights are as they were lent, what the kept model has folded from them serves every request.
    let outputs = match lender.as_ref().filter(|(_, lent)| lent.hold_for(&weights)) {
        Some((kept, _)) => kept.model.run_values(&inputs),
        None => session.run(&weights, &inputs, device),
    };
    Ok(values::outputs(&outputs?)?)
}

/// The parameters and the buffers, merged into the program's order.
fn in_order(program: &Program, call: &Call<'_>) -> Result<Tensors> {
    let (parameters, buffers) =
        (nested::tensors(call.input(2), "parameters")?, nested::tensors(call.input(3), "buffers")?);
    let count = parameters.len() + buffers.len();
    ensure!(count == program.weights.len(), Argument, "the model has {} weights, not {count}", program.weights.len());
    let (mut parameters, mut buffers) = (parameters.iter(), buffers.iter());
    let next = |weight: &Weight| {
        let tensor = if weight.is_parameter { parameters.next() } else { buffers.next() };
        tensor.cloned().ok_or_else(|| error!(Argument, "the weight {:?} is missing", weight.name))
    };
    program.weights.iter().map(next).collect()
}
