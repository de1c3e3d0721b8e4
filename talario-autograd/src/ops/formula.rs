//! Pointwise programs on the tape, which gradient rules are written in.
//!
//! A formula is one kernel. If it needs a gradient itself, it is taken apart instead, and each of its instructions becomes
//! an op whose rule is a formula again. So there are derivatives of any order, and none outgrows a program. The planner
//! fuses the pieces.

use arrayvec::ArrayVec;
use talario_core::kernel::{Expr, Input, Instruction, MAX_INSTRUCTIONS, MAX_OPERANDS, Op, Program, fill};
use talario_core::math::WordOp;
use talario_core::{Array, DType, Result, Scalar, Shape, broadcast_shapes};

use super::FLOAT;
use super::partials::{Partial, partials};
use super::pointwise::elementwise;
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
    let Loaded { values, shape, first } = load(&program, &sources)?;
    let results = function(values[..].try_into().expect("a value for each source"));
    Ok(program.produce(shape, first.device(), results.map(|value| (value, FLOAT)))?.map(Tensor::new))
}

struct Loaded<'p> {
    values: ArrayVec<Expr<'p>, MAX_OPERANDS>,
    /// What the arrays broadcast to.
    shape: Shape,
    first: Array,
}

#[inline]
fn load<'p>(program: &'p Program, sources: &[&dyn Source]) -> Result<Loaded<'p>> {
    let (mut values, mut shape, mut first) = (ArrayVec::new(), Shape::default(), None);
    for source in sources {
        match source.value()? {
            Value::Scalar(scalar) => values.push(program.input(Input::Scalar(scalar))),
            Value::Array(array) => {
                values.push(program.input(&array));
                if first.is_none() {
                    (shape, first) = (*array.shape(), Some(array));
                } else if shape != *array.shape() {
                    shape = broadcast_shapes(&shape, array.shape())?;
                }
            }
        }
    }
    Ok(Loaded { values, shape, first: first.expect("an array among the sources") })
}

pub(super) struct Formula<'a> {
    pub sources: &'a [&'a dyn Source],
    pub function: &'a dyn for<'p> Fn(&[Expr<'p>]) -> Expr<'p>,
}

/// The value of an instruction that depends on a tensor with a gradient.
#[derive(Clone)]
struct Node {
    tensor: Tensor,
    /// A bit for each load that the gradient reaches from here.
    loads: u16,
}

impl Formula<'_> {
    pub fn evaluate(&self, dtype: DType) -> Result<Tensor> {
        if is_grad_enabled() { self.take_apart(dtype) } else { self.compute(None, dtype) }
    }

    /// The result as a constant, or else the value of the instruction at a position.
    fn compute(&self, position: Option<u8>, dtype: DType) -> Result<Tensor> {
        let program = Program::default();
        let Loaded { values, shape, first } = load(&program, self.sources)?;
        let result = (self.function)(&values);
        let wanted = position.map_or(result, |position| program.word(position));
        let [output] = program.produce(shape, first.device(), [(wanted, dtype)])?;
        Ok(Tensor::new(output))
    }

    #[cold]
    fn take_apart(&self, dtype: DType) -> Result<Tensor> {
        let mut loads = ArrayVec::<Tensor, MAX_OPERANDS>::new();
        for source in self.sources {
            if let Value::Array(array) = source.value()? {
                loads.push(source.tracked()?.unwrap_or_else(|| Tensor::new(array)));
            }
        }
        if !dtype.is_float() || !loads.iter().any(Tensor::requires_grad) {
            return self.compute(None, dtype);
        }
        let program = Program::default();
        let Loaded { values, shape, .. } = load(&program, self.sources)?;
        let root = usize::from((self.function)(&values).word());
        let (code, scalars) = program.listing();
        let is_read = read_by(root, &code);

        let constant = |at: u8| match code[usize::from(at)] {
            Instruction { op: Op::Load, args: [load, ..] } if usize::from(load) < loads.len() => {
                Ok(loads[usize::from(load)].clone())
            }
            _ => self.compute(Some(at), FLOAT),
        };
        let (mut nodes, mut loads_read) = ([const { None::<Node> }; MAX_INSTRUCTIONS], 0);
        for (at, instruction) in code.iter().enumerate().filter(|&(at, _)| is_read[at]) {
            let argument = |position: usize| nodes[usize::from(instruction.args[position])].clone();
            let converted = |dtype| -> Result<Option<Node>> {
                let convert = |node: Node| Ok(Node { tensor: node.tensor.to_dtype(dtype)?, ..node });
                argument(0).map(convert).transpose()
            };
            nodes[at] = match instruction.op {
                Op::Load => {
                    let load = instruction.args[0];
                    let tensor = loads.get(usize::from(load)).filter(|tensor| tensor.requires_grad());
                    loads_read |= u16::from(tensor.is_some()) << load;
                    tensor.map(|tensor| Node { tensor: tensor.clone(), loads: 1 << load })
                }
                Op::Word(WordOp::FromHalf | WordOp::FromBFloat) => converted(FLOAT)?,
                Op::Word(WordOp::ToHalf) => converted(DType::Float16)?,
                Op::Word(WordOp::ToBFloat) => converted(DType::BFloat16)?,
                op => {
                    let (slopes, arity) = (partials(op), instruction.values().len());
                    let varied = (0..arity).filter(|&position| slopes[position].is_some()).filter_map(argument);
                    let Some(reached) = varied.map(|node| node.loads).reduce(|a, b| a | b) else { continue };
                    let mut held = [const { None::<Tensor> }; 3];
                    let mut numbers = [Scalar::Float(0.0); 3];
                    for (position, &value) in instruction.values().iter().enumerate() {
                        match (code[usize::from(value)], argument(position)) {
                            (Instruction { op: Op::Scalar(_), args: [scalar, ..] }, _) => {
                                numbers[position] = f32::from_bits(scalars[usize::from(scalar)] as u32).into();
                            }
                            (_, Some(node)) if slopes[position].is_some() => held[position] = Some(node.tensor),
                            (_, Some(node)) => held[position] = Some(node.tensor.detach()),
                            (_, None) => held[position] = Some(constant(value)?),
                        }
                    }
                    let operands = [0, 1, 2].map(|at| held[at].as_ref().map_or(numbers[at].into(), Operand::Tensor));
                    Some(Node { tensor: one_instruction(op, arity, slopes, operands)?, loads: reached })
                }
            };
        }

        let Node { tensor, loads: reached } = match nodes[root].take() {
            Some(node) => node,
            None => Node { tensor: self.compute(None, dtype)?, loads: 0 },
        };
        let result = if tensor.shape() == shape { tensor } else { tensor.expand(shape)? }.to_dtype(dtype)?;
        let flat = loads.iter().enumerate().filter(|(load, _)| (loads_read & !reached) >> load & 1 == 1);
        Ok(flat.fold(result, |result, (_, input)| flat_in(input, &result)))
    }
}

/// Which instructions the value of `root` is computed from.
fn read_by(root: usize, code: &[Instruction]) -> [bool; MAX_INSTRUCTIONS] {
    let mut is_read = [false; MAX_INSTRUCTIONS];
    is_read[root] = true;
    for at in (0..=root).rev() {
        if is_read[at] {
            code[at].values().iter().for_each(|&value| is_read[usize::from(value)] = true);
        }
    }
    is_read
}

fn one_instruction(op: Op, arity: usize, slopes: [Option<Partial>; 3], operands: [Operand<'_>; 3]) -> Result<Tensor> {
    elementwise(
        operands,
        FLOAT,
        |values| Expr::of(op, &values[..arity]),
        move |position, g, values| {
            let slope = slopes[position].expect("an operand with no derivative is detached")(g, values);
            // The branch that a select did not take has a gradient of 0, and its slope may be infinite.
            (g.eq(0.0) & slope.is_nan()).select(0.0, slope)
        },
    )
}

/// A result that only compares `input`, as the gradient of a ReLU does. Its derivative is then zeros, and not missing.
fn flat_in(input: &Tensor, result: &Tensor) -> Tensor {
    let shape = input.shape();
    Tensor::with_gradient(result.array().clone(), [Some(result), Some(input)], move |gradient, sink| {
        sink.give(0, || Ok(gradient.clone()))?;
        sink.give(1, || fill(shape, 0.into(), FLOAT, &gradient.device()).map(Tensor::new))
    })
}
