//! A formula that needs a gradient, as an op for each of its instructions.
//!
//! The rule of each such op is a formula again. So there are derivatives of any order, and none outgrows a program.
//! The planner fuses the pieces.

use arrayvec::ArrayVec;
use talario_core::kernel::{Expr, Instruction, MAX_INSTRUCTIONS, MAX_OPERANDS, MAX_SCALARS, Op, Program, fill};
use talario_core::math::WordOp;
use talario_core::{DType, Result, Scalar};

use super::FLOAT;
use super::formula::{Formula, Value};
use super::partials::partials;
use super::pointwise::elementwise;
use crate::{Operand, Tensor};

/// The result of a formula, on the tape.
#[cold]
pub(super) fn record(formula: &Formula<'_>, dtype: DType) -> Result<Tensor> {
    let mut loads = ArrayVec::<Tensor, MAX_OPERANDS>::new();
    for source in formula.sources {
        if let Value::Array(array) = source.value()? {
            loads.push(source.tracked()?.unwrap_or_else(|| Tensor::new(array)));
        }
    }
    if !dtype.is_float() || !loads.iter().any(Tensor::requires_grad) {
        return formula.compute(None, dtype);
    }
    let program = Program::default();
    let (value, shape, _) = formula.write(&program)?;
    let (root, (code, scalars)) = (usize::from(value.word()), program.listing());
    let mut listing = Listing { formula, loads, code, scalars, nodes: [const { None }; MAX_INSTRUCTIONS] };

    let (is_read, mut read) = (read_by(root, &listing.code), 0);
    for at in (0..=root).filter(|&at| is_read[at]) {
        listing.nodes[at] = listing.node(listing.code[at])?;
        read |= listing.nodes[at].as_ref().map_or(0, |node| node.loads);
    }
    let Node { tensor, loads: reached } = match listing.nodes[root].take() {
        Some(node) => node,
        None => Node { tensor: formula.compute(None, dtype)?, loads: 0 },
    };
    let result = if tensor.shape() == shape { tensor } else { tensor.expand(shape)? }.to_dtype(dtype)?;
    let flat = listing.loads.iter().enumerate().filter(|(load, _)| (read & !reached) >> load & 1 == 1);
    Ok(flat.fold(result, |result, (_, input)| flat_in(input, &result)))
}

/// The value of an instruction that varies with a tensor that has a gradient.
#[derive(Clone)]
struct Node {
    tensor: Tensor,
    /// A bit for each load that the gradient reaches from here.
    loads: u16,
}

struct Listing<'a> {
    formula: &'a Formula<'a>,
    /// The sources that are not numbers. Later loads of the program are constants.
    loads: ArrayVec<Tensor, MAX_OPERANDS>,
    code: ArrayVec<Instruction, MAX_INSTRUCTIONS>,
    scalars: ArrayVec<u64, MAX_SCALARS>,
    nodes: [Option<Node>; MAX_INSTRUCTIONS],
}

impl Listing<'_> {
    /// It gives `None` for a constant. The instruction's arguments have their nodes already.
    fn node(&self, instruction: Instruction) -> Result<Option<Node>> {
        let first = usize::from(instruction.args[0]);
        let converted = |dtype| {
            let convert = |node: &Node| node.tensor.to_dtype(dtype).map(|tensor| Node { tensor, loads: node.loads });
            self.nodes[first].as_ref().map(convert).transpose()
        };
        match instruction.op {
            Op::Load => {
                let tracked = self.loads.get(first).filter(|tensor| tensor.requires_grad());
                Ok(tracked.map(|tensor| Node { tensor: tensor.clone(), loads: 1 << first }))
            }
            Op::Word(WordOp::FromHalf | WordOp::FromBFloat) => converted(FLOAT),
            Op::Word(WordOp::ToHalf) => converted(DType::Float16),
            Op::Word(WordOp::ToBFloat) => converted(DType::BFloat16),
            op => self.computed(op, instruction.values()),
        }
    }

    fn computed(&self, op: Op, arguments: &[u8]) -> Result<Option<Node>> {
        let slopes = partials(op);
        let varying = |position: usize| slopes[position].and(self.nodes[usize::from(arguments[position])].as_ref());
        let Some(loads) = (0..arguments.len()).filter_map(varying).map(|node| node.loads).reduce(|a, b| a | b) else {
            return Ok(None);
        };
        let (mut tensors, mut numbers) = ([const { None }; 3], [Scalar::Float(0.0); 3]);
        for (position, &at) in arguments.iter().enumerate() {
            match (varying(position), self.code[usize::from(at)]) {
                (Some(node), _) => tensors[position] = Some(node.tensor.clone()),
                (None, Instruction { op: Op::Scalar(_), args: [scalar, ..] }) => {
                    numbers[position] = f32::from_bits(self.scalars[usize::from(scalar)] as u32).into();
                }
                (None, _) => tensors[position] = Some(self.constant(at)?),
            }
        }
        let tensor = elementwise(
            [0, 1, 2].map(|at| tensors[at].as_ref().map_or(numbers[at].into(), Operand::Tensor)),
            FLOAT,
            |values| Expr::of(op, &values[..arguments.len()]),
            move |position, g, values| {
                let slope = slopes[position].expect("an argument with no derivative is a constant")(g, values);
                // The branch that a select did not take has a gradient of 0, and its slope may be infinite.
                (g.eq(0.0) & slope.is_nan()).select(0.0, slope)
            },
        )?;
        Ok(Some(Node { tensor, loads }))
    }

    /// The value of an instruction, off the tape.
    fn constant(&self, at: u8) -> Result<Tensor> {
        let Instruction { op, args: [load, ..] } = self.code[usize::from(at)];
        let loaded = self.loads.get(usize::from(load)).filter(|_| op == Op::Load);
        let known = self.nodes[usize::from(at)].as_ref().map(|node| &node.tensor).or(loaded);
        known.map_or_else(|| self.formula.compute(Some(at), FLOAT), |tensor| Ok(tensor.detach()))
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

/// A result that only compares `input`, as the gradient of a ReLU does. Its derivative is then zeros, and not missing.
fn flat_in(input: &Tensor, result: &Tensor) -> Tensor {
    let shape = input.shape();
    Tensor::with_gradient(result.array().clone(), [Some(result), Some(input)], move |gradient, sink| {
        sink.give(0, || Ok(gradient.clone()))?;
        sink.give(1, || fill(shape, 0.into(), FLOAT, &gradient.device()).map(Tensor::new))
    })
}
