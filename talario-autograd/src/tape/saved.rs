use talario_core::kernel::{Input, saved_factor};
use talario_core::{Array, Result, Scalar, bail, ensure};

use crate::{Operand, Tensor};

/// A value that a gradient rule needs, with the version that it had.
pub(crate) enum Saved {
    Array(Array, u64),
    Scalar(Scalar),
    /// Only a gradient that nobody wants would have needed it, so its memory is not held.
    Unneeded,
}

impl Saved {
    pub fn new(array: &Array) -> Self {
        Self::Array(array.clone(), array.version())
    }

    pub fn operand(operand: Operand<'_>) -> Self {
        match operand {
            Operand::Tensor(tensor) => Self::new(&tensor.array()),
            Operand::Scalar(scalar) => Self::Scalar(scalar),
        }
    }

    /// Saves `value` if the gradient of `input` will be wanted.
    pub fn for_gradient_of<'a, 'b>(input: impl Into<Operand<'a>>, value: impl Into<Operand<'b>>) -> Self {
        if input.into().tensor().is_some_and(Tensor::is_tracked) { Self::operand(value.into()) } else { Self::Unneeded }
    }

    /// The same for a factor of a product that has been recorded. It saves the 16-bit copy, if the product read one.
    pub fn factor_for(input: &Tensor, factor: &Tensor) -> Self {
        if input.is_tracked() { Self::new(&saved_factor(&factor.array())) } else { Self::Unneeded }
    }

    pub fn array(&self) -> Result<&Array> {
        let Self::Array(array, saved) = self else { bail!(Internal, "a gradient needs a tensor that was not saved") };
        let (shape, now) = (array.shape(), array.version());
        ensure!(
            now == *saved,
            Autograd,
            "a tensor of shape {shape} was modified in place after it was saved for the gradient (version {saved} then, {now} now)"
        );
        Ok(array)
    }

    pub fn input(&self) -> Result<Input<'_>> {
        if let Self::Scalar(scalar) = self { Ok(Input::Scalar(*scalar)) } else { self.array().map(Input::Array) }
    }
}
