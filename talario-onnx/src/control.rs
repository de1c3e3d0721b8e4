//! The operators that run subgraphs. Each pass through one checks the limits on time and memory.

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Device, Result, Scalar, Shape, bail, ensure, error};

use crate::executor::Executor;
use crate::signature::{Dimension, Type};
use crate::steps::{Block, take_block};
use crate::{ElementType, Node, Outputs, Value};

/// The operators that the executor runs itself.
pub const CONTROL_OPERATORS: &[&str] = &["Constant", "If", "Loop", "Scan", "SequenceMap"];

pub(crate) enum Control {
    If { then: Block, otherwise: Block },
    Loop(Block),
    Scan { body: Block, inputs: Vec<Along>, outputs: Vec<Along> },
    SequenceMap(Block),
}

/// How a scan goes along a tensor.
#[derive(Clone, Copy, Default)]
pub(crate) struct Along {
    axis: i64,
    is_reversed: bool,
}

impl Control {
    /// `None` for any other operator. It takes its subgraphs out of `blocks`.
    pub fn of(node: &Node<'_>, blocks: &mut Vec<(String, Block)>) -> Result<Option<Self>> {
        let (inputs, outputs) = (node.input_count(), node.output_count());
        let mut subgraph = |name, inputs, outputs| {
            take_block(blocks, name).and_then(|block| block.expect_arity(inputs, outputs).map(|()| block))
        };
        Ok(Some(match node.op_type() {
            "If" => {
                Self::If { then: subgraph("then_branch", 0, outputs)?, otherwise: subgraph("else_branch", 0, outputs)? }
            }
            "Loop" => {
                ensure!(inputs <= outputs + 2, File, "fewer outputs than values that it carries");
                Self::Loop(subgraph("body", inputs.max(2), outputs + 1)?)
            }
            "Scan" => {
                let scanned = node.int("num_scan_inputs")?.ok_or_else(|| node.missing("num_scan_inputs"))?;
                let states = usize::try_from(scanned).ok().and_then(|scanned| inputs.checked_sub(scanned));
                let states = states.filter(|&states| states < inputs && states <= outputs);
                let states = states.ok_or_else(|| error!(File, "{scanned} inputs to scan, out of {inputs}"))?;
                Self::Scan {
                    body: subgraph("body", inputs, outputs)?,
                    inputs: Along::each(node, ["scan_input_axes", "scan_input_directions"], inputs - states)?,
                    outputs: Along::each(node, ["scan_output_axes", "scan_output_directions"], outputs - states)?,
                }
            }
            "SequenceMap" => Self::SequenceMap(subgraph("body", inputs, outputs)?),
            _ => return Ok(None),
        }))
    }

    pub fn run(&self, inputs: &[Option<Value>], executor: &mut Executor) -> Result<Outputs> {
        match self {
            Self::If { then, otherwise } => {
                let [condition] = &required(inputs)?[..] else { bail!(Argument, "it takes one input") };
                executor.block(if is_true(condition)? { then } else { otherwise }, [])
            }
            Self::Loop(body) => repeat(body, inputs, executor),
            Self::Scan { body, inputs: scanned, outputs } => {
                scan(body, [scanned, outputs], required(inputs)?, executor)
            }
            Self::SequenceMap(body) => map(body, &required(inputs)?, executor),
        }
    }
}

impl Along {
    fn each(node: &Node<'_>, names: [&str; 2], count: usize) -> Result<Vec<Self>> {
        let [axes, directions] = names.map(|name| match node.ints(name)? {
            Some(all) if all.len() != count => {
                Err(error!(File, "{} numbers in {name}, in place of {count}", all.len()))
            }
            all => Ok(all.map_or(vec![0; count], <[_]>::to_vec)),
        });
        Ok(axes?
            .into_iter()
            .zip(directions?)
            .map(|(axis, direction)| Self { axis, is_reversed: direction != 0 })
            .collect())
    }
}

fn required(inputs: &[Option<Value>]) -> Result<Outputs> {
    inputs.iter().map(|input| input.clone().ok_or_else(|| error!(Argument, "an input is missing"))).collect()
}

fn is_true(condition: &Value) -> Result<bool> {
    Ok(condition.scalar()?.to_f64() != 0.0)
}

fn repeat(body: &Block, inputs: &[Option<Value>], executor: &mut Executor) -> Result<Outputs> {
    let given = |at: usize| inputs.get(at).and_then(Option::as_ref);
    let trips = given(0).map_or(Ok(i64::MAX), |count| count.scalar().map(Scalar::to_i64))?;
    let mut condition =
        given(1).map_or_else(|| Value::host([true.into()], &[], ElementType::BOOL), |own| Ok(own.clone()))?;
    let mut carried = required(inputs.get(2..).unwrap_or_default())?;
    let (count, gathered) = (carried.len(), &body.outputs[1 + carried.len()..]);
    let mut columns = vec![Vec::new(); gathered.len()];
    // ONNX Runtime and the reference obey the body's condition even if the node was given none.
    for trip in 0..trips {
        if !is_true(&condition)? {
            break;
        }
        let mut results =
            executor.block(body, [Value::host_ints([trip], &[])?, condition].into_iter().chain(carried))?;
        condition = results.remove(0);
        append(&mut columns, results.drain(count..))?;
        carried = results;
    }
    for (rows, (_, ty)) in columns.iter().zip(gathered) {
        carried.push(stacked(rows, Along::default(), ty, &executor.device)?);
    }
    Ok(carried)
}

fn scan(
    body: &Block,
    [along, gathered]: [&[Along]; 2],
    mut states: Outputs,
    executor: &mut Executor,
) -> Result<Outputs> {
    let (count, device) = (states.len() - along.len(), executor.device.clone());
    let scanned: Outputs = states.drain(count..).collect();
    let mut lengths = scanned.iter().zip(along).map(|(input, along)| input.tensor(&device)?.size(along.axis));
    let length = lengths.next().unwrap_or(Ok(0))?;
    for other in lengths {
        ensure!(other? == length, Shape, "the inputs that it scans differ in length");
    }
    let mut columns = vec![Vec::new(); gathered.len()];
    for trip in 0..length {
        for (input, along) in scanned.iter().zip(along) {
            let at = if along.is_reversed { length - 1 - trip } else { trip };
            states.push(input.moved(&device, |tensor| tensor.select(along.axis, at as i64))?);
        }
        states = executor.block(body, states)?;
        append(&mut columns, states.drain(count..))?;
    }
    for ((rows, &along), (_, ty)) in columns.iter().zip(gathered).zip(&body.outputs[count..]) {
        states.push(stacked(rows, along, ty, &device)?);
    }
    Ok(states)
}

fn map(body: &Block, inputs: &[Value], executor: &mut Executor) -> Result<Outputs> {
    let length = inputs.first().ok_or_else(|| error!(Argument, "it has no input"))?.items()?.len();
    let fits = |input: &Value| !matches!(input, Value::Sequence(items) if items.len() != length);
    ensure!(inputs.iter().all(fits), Shape, "its sequences differ in length");
    let mut columns = vec![Vec::new(); body.outputs.len()];
    for at in 0..length {
        let item = |input: &Value| if let Value::Sequence(items) = input { items[at].clone() } else { input.clone() };
        append(&mut columns, executor.block(body, inputs.iter().map(item))?)?;
    }
    Ok(columns.into_iter().map(|items| Value::Sequence(items.into())).collect())
}

/// Only tensors are gathered, so that no loop can nest sequences without end.
fn append(columns: &mut [Vec<Value>], row: impl IntoIterator<Item = Value>) -> Result<()> {
    columns
        .iter_mut()
        .zip(row)
        .try_for_each(|(column, value)| value.ty().and_then(|_| Limits::current().push(column, value)))
}

fn stacked(rows: &[Value], Along { axis, is_reversed }: Along, declared: &Type, device: &Device) -> Result<Value> {
    let Some(first) = rows.first() else { return no_rows(declared, axis, device) };
    let mut tensors = Limits::current().try_collect(rows.iter().map(|row| row.tensor(device)))?;
    if is_reversed {
        tensors.reverse();
    }
    Value::new(Tensor::stack_with(&tensors, axis)?, first.ty()?)
}

/// What a loop that never ran has gathered. A size that the body does not declare is 0, as in ONNX Runtime.
fn no_rows(declared: &Type, axis: i64, device: &Device) -> Result<Value> {
    let Type::Tensor(ty, row) = declared else { bail!(DType, "it never ran, and does not declare its results' type") };
    let sizes = row.iter().flatten().map(|size| if let Dimension::Fixed(size) = size { *size } else { 0 });
    let shape = Shape::new(&[0].into_iter().chain(sizes).collect::<Vec<_>>())?;
    Value::new(Tensor::zeros(shape, device)?.movedim(0, axis)?, *ty)
}
