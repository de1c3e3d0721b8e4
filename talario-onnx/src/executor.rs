//! Running steps. A value is dropped at its last use, so that the planner knows that it need not be stored.

use std::cell::RefCell;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Device, Result, ensure, error};

use crate::graph::Id;
use crate::steps::{Action, Block, Step};
use crate::{Call, Outputs, Value, within};

/// The values of a model on one device. Between runs it has only the fixed ones.
pub(crate) struct Executor {
    pub device: Device,
    pub values: Vec<Option<Value>>,
    /// Whether each value follows from the constants, and from weights that need no gradient.
    pub is_fixed: Vec<bool>,
    /// Whether each step has fixed outputs, and so has run already.
    is_folded: Vec<bool>,
    /// Whether each block has been folded, by its first step.
    has_run: Vec<bool>,
    /// What each step's lowering has derived from fixed values.
    kept: Vec<RefCell<Vec<(&'static str, Tensor)>>>,
}

impl Executor {
    pub fn new(value_count: usize, step_count: usize, device: &Device) -> Result<Self> {
        let limits = Limits::current();
        Ok(Self {
            device: device.clone(),
            values: limits.collect((0..value_count).map(|_| None))?,
            is_fixed: limits.filled(false, value_count)?,
            is_folded: limits.filled(false, step_count)?,
            has_run: limits.filled(false, step_count)?,
            kept: limits.collect((0..step_count).map(|_| RefCell::default()))?,
        })
    }

    /// Constant folding: runs each step whose inputs are all fixed, and keeps the results that other steps use.
    fn fold(&mut self, block: &Block) -> Result<()> {
        let mut needed: FxHashSet<_> = block.outputs.iter().map(|&(id, _)| id).collect();
        for step in &block.steps {
            self.is_folded[step.number] = step.can_fold && step.uses.iter().all(|&id| self.is_fixed[id]);
            match self.is_folded[step.number] {
                true => step.outputs.iter().flatten().for_each(|&id| self.is_fixed[id] = true),
                false => needed.extend(&step.uses),
            }
        }
        let mut has_recorded = false;
        for step in &block.steps {
            if self.is_folded[step.number] {
                self.step(step)?;
                step.frees.iter().filter(|id| !needed.contains(id)).for_each(|&id| self.values[id] = None);
                has_recorded = true;
            }
        }
        // Recorded work may be abandoned, and these values outlive the run.
        if has_recorded { self.device.flush() } else { Ok(()) }
    }

    /// A block is folded when it first runs, as a branch that is not taken may not be valid.
    pub fn block(&mut self, block: &Block, inputs: impl IntoIterator<Item = Value>) -> Result<Outputs> {
        Limits::current().check(0)?;
        if let Some(first) = block.steps.first().filter(|first| !self.has_run[first.number]) {
            self.fold(block)?;
            self.has_run[first.number] = true;
        }
        block.inputs.iter().zip(inputs).for_each(|(&id, value)| self.values[id] = Some(value));
        for step in &block.steps {
            if !self.is_folded[step.number] {
                self.step(step)?;
                self.free(&step.frees);
            }
        }
        let outputs = block.outputs.iter().map(|&(id, _)| self.value(id)).collect();
        self.free(&block.left);
        outputs
    }

    /// Drops what a run that failed has left.
    pub fn clear(&mut self) {
        self.values
            .iter_mut()
            .zip(&self.is_fixed)
            .filter(|(_, is_fixed)| !**is_fixed)
            .for_each(|(value, _)| *value = None);
    }

    fn free(&mut self, ids: &[Id]) {
        ids.iter().filter(|&&id| !self.is_fixed[id]).for_each(|&id| self.values[id] = None);
    }

    fn value(&self, id: Id) -> Result<Value> {
        self.values[id].clone().ok_or_else(|| error!(Internal, "a value is used before it is computed"))
    }

    fn step(&mut self, step: &Step) -> Result<()> {
        let mut outputs =
            self.outputs(step).map_err(|cause| within(format_args!("{}", step.label), &cause))?.into_iter();
        for id in &step.outputs {
            if let (Some(id), output) = (id, outputs.next()) {
                ensure!(output.is_some(), File, "{}: it does not have {} outputs", step.label, step.outputs.len());
                self.values[*id] = output;
            }
        }
        Ok(())
    }

    fn outputs(&mut self, step: &Step) -> Result<Outputs> {
        Limits::current().check(0)?;
        let mut inputs = SmallVec::<[Option<Value>; 6]>::new();
        for id in &step.inputs {
            inputs.push(id.map(|id| self.value(id)).transpose()?);
        }
        let is_fixed = |at: usize| step.inputs[at].is_some_and(|id| self.is_fixed[id]);
        let call = Call { inputs: &inputs, is_fixed: &is_fixed, kept: &self.kept[step.number], device: &self.device };
        match &step.action {
            Action::Lower(lower) => lower(&call),
            Action::Fuse(fuse, nodes) => {
                fuse(&call)?.map_or_else(|| self.block(nodes, []), |fused| Ok(smallvec![fused]))
            }
            Action::Control(control) => control.run(&inputs, self),
        }
    }
}
