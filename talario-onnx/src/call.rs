//! A node as its lowering sees it in a run.

use std::cell::RefCell;

use smallvec::{SmallVec, smallvec};
use talario_autograd::{Operand, Tensor};
use talario_core::{Device, Result, Scalar, Shape, error};

use crate::{ElementType, List, Value};

/// A node's results, in order. Those after the last that is named may be left out.
pub type Outputs = SmallVec<[Value; 4]>;

/// Records the ops of one node.
pub type Lowering = Box<dyn Fn(&Call<'_>) -> Result<Outputs>>;

/// The lowering of a node with one output.
pub fn single(lower: impl Fn(&Call<'_>) -> Result<Value> + 'static) -> Result<Lowering> {
    Ok(Box::new(move |call| Ok(smallvec![lower(call)?])))
}

/// The lowering of a node with any number of outputs.
pub fn multiple(lower: impl Fn(&Call<'_>) -> Result<Outputs> + 'static) -> Result<Lowering> {
    Ok(Box::new(lower))
}

/// The inputs of a node. A lowering never writes to one.
pub struct Call<'a> {
    pub(crate) inputs: &'a [Option<Value>],
    /// Whether each input follows from the weights alone, while none of those needs a gradient.
    pub(crate) is_fixed: &'a dyn Fn(usize) -> bool,
    /// What [`Call::once`] has kept for this node.
    pub(crate) kept: &'a RefCell<Vec<(&'static str, Tensor)>>,
    pub(crate) device: &'a Device,
}

/// A tensor, or a number that is known on the host and so needs no memory.
pub enum Argument {
    /// A tensor.
    Tensor(Tensor),
    /// The element of a tensor of shape [].
    Number(Scalar),
}

impl Argument {
    /// As ops take it.
    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Tensor(tensor) => tensor.into(),
            Self::Number(number) => Operand::Scalar(*number),
        }
    }
}

impl<'a> Call<'a> {
    /// Where the model is.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// The number of inputs, with those that are left out before the last.
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// An input, if it is given.
    pub fn get(&self, at: usize) -> Option<&'a Value> {
        self.inputs.get(at)?.as_ref()
    }

    /// A required input.
    pub fn input(&self, at: usize) -> Result<&'a Value> {
        self.get(at).ok_or_else(|| error!(Argument, "input {at} is missing"))
    }

    /// The element type of an input.
    pub fn ty(&self, at: usize) -> Result<ElementType> {
        self.input(at)?.ty()
    }

    /// The shape of an input.
    pub fn shape(&self, at: usize) -> Result<Shape> {
        self.input(at)?.shape()
    }

    /// An input on the device, in the dtype that holds its type.
    pub fn tensor(&self, at: usize) -> Result<Tensor> {
        self.input(at)?.tensor(self.device)
    }

    /// An input on the device, as float32.
    pub fn float(&self, at: usize) -> Result<Tensor> {
        self.input(at)?.float(self.device)
    }

    /// [`Self::float`] of an optional input.
    pub fn optional_float(&self, at: usize) -> Result<Option<Tensor>> {
        self.get(at).map(|_| self.float(at)).transpose()
    }

    /// An input as the operand of a pointwise op.
    pub fn argument(&self, at: usize) -> Result<Argument> {
        match self.input(at)?.on_host() {
            Some(&[number]) if self.shape(at)?.is_empty() => Ok(Argument::Number(number)),
            _ => self.tensor(at).map(Argument::Tensor),
        }
    }

    /// [`Value::ints`] of an input.
    pub fn ints(&self, at: usize) -> Result<List<i64>> {
        self.input(at)?.ints()
    }

    /// [`Value::ints`] of an optional input.
    pub fn optional_ints(&self, at: usize) -> Result<Option<List<i64>>> {
        self.get(at).map(Value::ints).transpose()
    }

    /// Whether these inputs, where they are given, stay the same from one run to the next.
    pub fn are_fixed(&self, inputs: &[usize]) -> bool {
        inputs.iter().all(|&at| self.get(at).is_none() || (self.is_fixed)(at))
    }

    /// What `derive` makes of the inputs `from`, such as weights in another order. If those are weights that have not
    /// changed, it is kept under its name from one run to the next.
    pub fn once(&self, name: &'static str, from: &[usize], derive: impl FnOnce() -> Result<Tensor>) -> Result<Tensor> {
        if !self.are_fixed(from) {
            return derive();
        }
        if let Some((_, tensor)) = self.kept.borrow().iter().find(|(own, _)| *own == name) {
            return Ok(tensor.clone());
        }
        let tensor = derive()?;
        // Recorded work may be abandoned, and this outlives the run.
        self.device.flush()?;
        self.kept.borrow_mut().push((name, tensor.clone()));
        Ok(tensor)
    }
}
