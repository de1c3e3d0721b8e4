//! The values that gradient rules keep.

use talario_core::arena::Shared;
use talario_core::kernel::saved_factor;
use talario_core::{Array, Result, Scalar, bail, ensure};

use super::checkpoint::Deferred;
use super::{Entry, applying, is_grad_enabled};
use crate::{Operand, Tensor};

/// A value that a gradient rule needs, and its place on the tape, through which the gradient is differentiated in turn.
pub(crate) struct Saved(Value, Place);

enum Value {
    /// With the version that it had.
    Array(Array, u64),
    /// A checkpoint computes it again.
    Deferred(Deferred),
    Scalar(Scalar),
    /// Only a gradient that nobody wants would have needed it, so its memory is not held.
    Unneeded,
}

enum Place {
    Constant,
    Input(Shared<Entry>),
    Output,
}

impl Saved {
    const UNNEEDED: Self = Self(Value::Unneeded, Place::Constant);

    /// `array` is `source`, or a rounded copy of it.
    fn at(array: &Array, source: &Array, place: impl FnOnce() -> Place) -> Self {
        let held = || Value::Array(array.clone(), array.version());
        if !is_grad_enabled() {
            return Self(held(), Place::Constant);
        }
        let place = place();
        Self(Deferred::of(array, source).map_or_else(held, Value::Deferred), place)
    }

    /// An input of the op.
    pub fn new(input: &Tensor) -> Self {
        let array = &*input.array();
        Self::at(array, array, || input.entry().map_or(Place::Constant, Place::Input))
    }

    /// The op's own result, in any shape.
    pub fn output(result: &Array) -> Self {
        Self::at(result, result, || Place::Output)
    }

    /// What has no derivative, such as indices or a mask.
    pub fn constant(array: &Array) -> Self {
        Self::at(array, array, || Place::Constant)
    }

    pub fn operand(operand: Operand<'_>) -> Self {
        match operand {
            Operand::Tensor(tensor) => Self::new(tensor),
            Operand::Scalar(scalar) => Self(Value::Scalar(scalar), Place::Constant),
        }
    }

    /// Saves `value` if the gradient of `input` will be wanted.
    pub fn for_gradient_of<'a, 'b>(input: impl Into<Operand<'a>>, value: impl Into<Operand<'b>>) -> Self {
        if input.into().tensor().is_some_and(Tensor::is_tracked) { Self::operand(value.into()) } else { Self::UNNEEDED }
    }

    /// A factor of a product that has been recorded. It saves the 16-bit copy, if the product read one.
    pub fn factor(factor: &Tensor) -> Self {
        let array = &*factor.array();
        Self::at(&saved_factor(array), array, || factor.entry().map_or(Place::Constant, Place::Input))
    }

    /// The same, if the gradient of `input` will be wanted.
    pub fn factor_for(input: &Tensor, factor: &Tensor) -> Self {
        if input.is_tracked() { Self::factor(factor) } else { Self::UNNEEDED }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Value::Scalar(scalar) = self.0 { Some(scalar) } else { None }
    }

    pub fn requires_grad(&self) -> bool {
        !matches!(self.1, Place::Constant)
    }

    /// The elements, as a constant.
    pub fn array(&self) -> Result<Array> {
        match &self.0 {
            Value::Array(array, version) => expect_version(array, *version).map(|()| array.clone()),
            Value::Deferred(deferred) => deferred.array(),
            Value::Scalar(_) | Value::Unneeded => bail!(Internal, "a gradient needs a tensor that was not saved"),
        }
    }

    /// The tensor, which is on the tape if the pass is recorded.
    pub fn tensor(&self) -> Result<Tensor> {
        let array = self.array()?;
        match &self.1 {
            Place::Input(entry) if is_grad_enabled() => Ok(Tensor::on_tape(array, Some(entry.clone()))),
            Place::Output if is_grad_enabled() => {
                let Some(entry) = applying() else { bail!(Internal, "a saved result was used outside its rule") };
                Tensor::on_tape(array.reshape(entry.shape)?, Some(entry)).reshape_to(*array.shape())
            }
            _ => Ok(Tensor::new(array)),
        }
    }
}

pub(super) fn expect_version(array: &Array, saved: u64) -> Result<()> {
    let (shape, now) = (array.shape(), array.version());
    ensure!(
        now == saved,
        Autograd,
        "a tensor of shape {shape} was modified in place after it was saved for the gradient (version {saved} then, {now} now)"
    );
    Ok(())
}
