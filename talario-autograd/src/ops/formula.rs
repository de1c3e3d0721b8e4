//! Pointwise programs on the tape, which gradient rules are written in.

use arrayvec::ArrayVec;
use talario_core::kernel::{Expr, Input, MAX_OPERANDS, Program};
use talario_core::{Array, DType, Result, Scalar, Shape, broadcast_shapes};

use super::{FLOAT, instructions};
use crate::tape::{Saved, is_grad_enabled};
use crate::{Operand, Tensor};

/// An operand of a formula. An [`Array`] is a constant.
pub(crate) trait Source {
    fn value(&self) -> Result<Value>;

    /// The tensor, if it needs a gradient.
    fn tracked(&self) -> Result<Option<Tensor>>;
}

pub(crate) enum Value {
    Array(Array),
    Scalar(Scalar),
}

impl Source for Array {
    fn value(&self) -> Result<Value> {
        Ok(Value::Array(self.clone()))
    }

    fn tracked(&self) -> Result<Option<Tensor>> {
        Ok(None)
    }
}

impl Source for Tensor {
    fn value(&self) -> Result<Value> {
        self.array().value()
    }

    fn tracked(&self) -> Result<Option<Tensor>> {
        Ok(self.requires_grad().then(|| self.clone()))
    }
}

impl Source for Operand<'_> {
    fn value(&self) -> Result<Value> {
        match *self {
            Self::Tensor(tensor) => tensor.value(),
            Self::Scalar(scalar) => Ok(Value::Scalar(scalar)),
        }
    }

    fn tracked(&self) -> Result<Option<Tensor>> {
        self.tensor().map_or(Ok(None), Tensor::tracked)
    }
}

impl Source for Saved {
    fn value(&self) -> Result<Value> {
        self.scalar().map_or_else(|| self.array().map(Value::Array), |scalar| Ok(Value::Scalar(scalar)))
    }

    fn tracked(&self) -> Result<Option<Tensor>> {
        self.requires_grad().then(|| self.tensor()).transpose()
    }
}

/// `map` on the tape: a function of the broadcast sources, at least one of which is not a number.
pub(crate) fn mapped<const N: usize>(
    sources: [&dyn Source; N],
    dtype: DType,
    function: impl for<'p> Fn([Expr<'p>; N]) -> Expr<'p>,
) -> Result<Tensor> {
    Formula { sources: &sources, function: &|values| function(values.try_into().expect("a value for each source")) }
        .evaluate(dtype)
}

/// Two float32 functions of the same sources, from one program.
pub(super) fn mapped_pair<const N: usize>(
    sources: [&dyn Source; N],
    function: impl for<'p> Fn([Expr<'p>; N]) -> [Expr<'p>; 2],
) -> Result<[Tensor; 2]> {
    if is_grad_enabled() {
        let [first, second] = [0, 1].map(|at| mapped(sources, FLOAT, |values| function(values)[at]));
        return Ok([first?, second?]);
    }
    let program = Program::default();
    let mut values = ArrayVec::new();
    let (shape, first) = load(&program, &sources, &mut values)?;
    let results = function(values[..].try_into().expect("a value for each source"));
    Ok(program.produce(shape, first.device(), results.map(|value| (value, FLOAT)))?.map(Tensor::new))
}

/// A function of some sources. It is one kernel, unless it needs a gradient itself.
pub(super) struct Formula<'a> {
    pub sources: &'a [&'a dyn Source],
    pub function: &'a dyn for<'p> Fn(&[Expr<'p>]) -> Expr<'p>,
}

impl Formula<'_> {
    pub fn evaluate(&self, dtype: DType) -> Result<Tensor> {
        if is_grad_enabled() { instructions::record(self, dtype) } else { self.compute(None, dtype) }
    }

    /// Writes it into a program. Returns its value, its shape, and the first source that is an array.
    #[inline]
    pub fn write<'p>(&self, program: &'p Program) -> Result<(Expr<'p>, Shape, Array)> {
        let mut values = ArrayVec::new();
        let (shape, first) = load(program, self.sources, &mut values)?;
        Ok(((self.function)(&values), shape, first))
    }

    /// The result as a constant, or else the value of the instruction at a position.
    pub fn compute(&self, position: Option<u8>, dtype: DType) -> Result<Tensor> {
        let program = Program::default();
        let (result, shape, first) = self.write(&program)?;
        let wanted = position.map_or(result, |position| program.word(position));
        let [output] = program.produce(shape, first.device(), [(wanted, dtype)])?;
        Ok(Tensor::new(output))
    }
}

/// Adds the value of each source to `values`. Returns the shape that the arrays broadcast to, and the first of them.
#[inline]
fn load<'p>(
    program: &'p Program,
    sources: &[&dyn Source],
    values: &mut ArrayVec<Expr<'p>, MAX_OPERANDS>,
) -> Result<(Shape, Array)> {
    let (mut shape, mut first) = (Shape::default(), None);
    for source in sources {
        match source.value()? {
            Value::Scalar(scalar) => values.push(program.input(Input::Scalar(scalar))),
            Value::Array(array) => {
                values.push(program.input(&array));
                if first.is_none() {
                    (shape, first) = (*array.shape(), Some(array));
                } else if !covers(&shape, array.shape()) {
                    shape = broadcast_shapes(&shape, array.shape())?;
                }
            }
        }
    }
    Ok((shape, first.expect("an array among the sources")))
}

/// Whether broadcasting `other` against `shape` leaves that as it is. It mostly does, and this is quicker.
#[inline]
fn covers(shape: &[usize], other: &[usize]) -> bool {
    let Some(added) = shape.len().checked_sub(other.len()) else { return false };
    other.iter().zip(&shape[added..]).all(|(&own, &size)| own == size || own == 1)
}
