//! A program's runs, and what it keeps from one to the next while its weights stay the same.

use std::cell::RefCell;
use std::rc::Rc;

use talario_autograd::{Tensor, is_grad_enabled};
use talario_core::limits::Limits;
use talario_core::precision::{Precision, precision};
use talario_core::{Array, Device, Result, ensure};

use crate::executor::Executor;
use crate::graph::{Id, Origin};
use crate::signature::Port;
use crate::{Outputs, Program, Value, Weight, within};

/// Runs a program with the weights that its owner holds.
pub struct Session {
    /// What it runs.
    pub program: Rc<Program>,
    bound: RefCell<Option<Bound>>,
}

struct Bound {
    executor: Executor,
    stamps: Stamps,
    precision: Precision,
    /// The values that are weights on the tape, with those weights' numbers.
    tracked: Vec<(Id, usize)>,
}

/// The storage and the version of each weight that is not on the tape.
pub struct Stamps(Vec<Option<(Array, u64)>>);

fn is_tracked(weight: &Tensor) -> bool {
    is_grad_enabled() && weight.requires_grad()
}

impl Stamps {
    /// Those of the weights as they are now.
    pub fn of(weights: &[Tensor]) -> Result<Self> {
        let stamp = |weight: &Tensor| (!is_tracked(weight)).then(|| (weight.array().clone(), weight.array().version()));
        Limits::current().collect(weights.iter().map(stamp)).map(Self)
    }

    /// Whether the same weights are on the tape, and the others are unchanged.
    pub fn hold_for(&self, weights: &[Tensor]) -> bool {
        let holds = |(stamp, weight): (&Option<(Array, u64)>, &Tensor)| match (stamp, &*weight.array()) {
            (None, _) => is_tracked(weight),
            (Some((then, version)), now) => {
                !is_tracked(weight)
                    && now.shares_storage(then)
                    && now.version() == *version
                    && now.layout() == then.layout()
            }
        };
        self.0.len() == weights.len() && self.0.iter().zip(weights).all(holds)
    }
}

impl Session {
    /// A session that has kept nothing yet.
    pub fn new(program: Rc<Program>) -> Self {
        Self { program, bound: RefCell::new(None) }
    }

    /// The outputs for these inputs. They and the weights are in the program's order. It runs where the weights are,
    /// or if there are none, where the inputs are, and else on `device`.
    pub fn run(&self, weights: &[Tensor], inputs: &[Value], device: &Device) -> Result<Outputs> {
        let given =
            inputs.iter().find_map(|input| if let Value::Tensor(tensor, _) = input { Some(tensor) } else { None });
        let (program, device) =
            (&*self.program, &weights.first().or(given).map_or_else(|| device.clone(), Tensor::device));
        let count = program.inputs.len();
        ensure!(inputs.len() == count, Argument, "the model takes {count} inputs, not {}", inputs.len());
        let admit = |(Port { name, ty }, value): (&Port, _)| {
            ty.admit(value, device).map_err(|cause| within(format_args!("the input {name:?}"), &cause))
        };
        let inputs: Outputs = program.inputs.iter().zip(inputs).map(admit).collect::<Result<_>>()?;

        // It is taken out, so that a panic leaves nothing half done.
        let is_current = |kept: &Bound| {
            kept.executor.device == *device && kept.precision == precision() && kept.stamps.hold_for(weights)
        };
        let mut bound = self.bound.take().filter(is_current).map_or_else(|| self.bind(weights, device), Ok)?;
        let Bound { executor, tracked, .. } = &mut bound;
        let outputs = tracked
            .iter()
            .try_for_each(|&(id, at)| {
                as_value(&program.weights[at], &weights[at], device).map(|value| executor.values[id] = Some(value))
            })
            .and_then(|()| executor.block(&program.block, inputs));
        executor.clear();
        self.bound.replace(Some(bound));
        outputs?.iter().map(|output| released(output, device)).collect()
    }

    fn bind(&self, weights: &[Tensor], device: &Device) -> Result<Bound> {
        let program = &*self.program;
        program.expect_supported("the model")?;
        let count = program.weights.len();
        ensure!(weights.len() == count, Argument, "the model has {count} weights, not {}", weights.len());
        let (mut executor, mut tracked) =
            (Executor::new(program.origins.len(), program.step_count, device)?, Vec::new());
        for (id, origin) in program.origins.iter().enumerate() {
            executor.values[id] = match *origin {
                Origin::Computed => None,
                Origin::Literal(ref literal, _) => Some(literal.to_value(device)?),
                Origin::Weight(at) if is_tracked(&weights[at]) => {
                    tracked.push((id, at));
                    None
                }
                Origin::Weight(at) => Some(as_value(&program.weights[at], &weights[at].detach(), device)?),
            };
            executor.is_fixed[id] = executor.values[id].is_some();
        }
        // Converted weights outlive the run, whose recorded work may be abandoned.
        device.flush()?;
        Ok(Bound { executor, stamps: Stamps::of(weights)?, precision: precision(), tracked })
    }
}

/// A module may have been converted to other floats than the graph's.
fn as_value(weight: &Weight, tensor: &Tensor, device: &Device) -> Result<Value> {
    let (Weight { name, ty, shape, .. }, dtype) = (weight, tensor.dtype());
    ensure!(
        tensor.device() == *device,
        Device,
        "the weight {name:?} is on {}, but the others are on {device}",
        tensor.device()
    );
    ensure!(tensor.shape() == *shape, Shape, "the weight {name:?} has shape {}, not {shape}", tensor.shape());
    if dtype == weight.dtype()? {
        return Ok(Value::Tensor(tensor.clone(), *ty));
    }
    ensure!(dtype.is_float() && ty.is_float(), DType, "the weight {name:?} is {dtype}, not {ty}");
    Value::new(tensor.clone(), *ty)
}

/// An output that the caller may write to, as it shares nothing with the model or its inputs. The copy is fused.
fn released(output: &Value, device: &Device) -> Result<Value> {
    Ok(match output {
        Value::Tensor(..) | Value::Host(_) => Value::Tensor(output.tensor(device)?.copy()?, output.ty()?),
        Value::Sequence(items) => {
            Value::Sequence(Limits::current().try_collect(items.iter().map(|item| released(item, device)))?.into())
        }
        Value::Strings(..) | Value::Maps(_) | Value::Absent => output.clone(),
    })
}
