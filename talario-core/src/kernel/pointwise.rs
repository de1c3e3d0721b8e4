//! Pointwise programs: straight-line code that runs once per element.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;

use super::{Expr, Kernel, ReduceOp};
use crate::math::{Class, IntOp, WordOp};
use crate::stream::Launch;
use crate::{Array, DType, Device, Layout, Result, Scalar, Shape, broadcast_shapes, ensure};

/// The most instructions in a program.
pub const MAX_INSTRUCTIONS: usize = 64;
/// The most inputs and outputs of a program, together.
pub const MAX_OPERANDS: usize = 12;
/// The most scalars in a program.
pub const MAX_SCALARS: usize = 24;

/// What an [`Instruction`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The element of input `args[0]`. A byte becomes a float; anything else keeps its bits.
    Load,
    /// Writes value `args[0]` to output `args[1]`, undoing what `Load` does. Stores come last.
    Store,
    /// Scalar `args[0]` of the program.
    Scalar(Class),
    /// The element's row-major index.
    Index,
    /// The reduction of value `args[0]` over the element's row, in the order of any other reduction.
    Fold(ReduceOp),
    /// Computes with the values `args`.
    Word(WordOp),
    /// Computes with the values `args`.
    Int(IntOp),
}

impl Op {
    /// Its number in a shader.
    pub const fn code(self) -> u8 {
        match self {
            Self::Load => 0,
            Self::Store => 1,
            Self::Scalar(_) => 2,
            Self::Index => 3,
            Self::Fold(op) => 4 + op as u8,
            Self::Word(op) => 8 + op as u8,
            Self::Int(op) => 8 + WordOp::ALL.len() as u8 + op as u8,
        }
    }
}

/// One step of a program. A value is named by the position of the instruction that gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// Its arguments, padded with zeros.
    pub args: [u8; 3],
}

/// As one word, since a segment has hundreds.
impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(u32::from_le_bytes([self.op.code(), self.args[0], self.args[1], self.args[2]]));
    }
}

impl Instruction {
    /// The values that it reads.
    #[inline]
    pub fn values(&self) -> &[u8] {
        &self.args[..self.arity()]
    }

    #[inline]
    pub(crate) fn values_mut(&mut self) -> &mut [u8] {
        let arity = self.arity();
        &mut self.args[..arity]
    }

    #[inline]
    fn arity(&self) -> usize {
        match self.op {
            Op::Load | Op::Scalar(_) | Op::Index => 0,
            Op::Store | Op::Fold(_) => 1,
            Op::Word(op) => op.arity(),
            Op::Int(op) => op.signature().0.len(),
        }
    }
}

/// An operand of a pointwise program.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// An array, which is broadcast.
    Array(&'a Array),
    /// The same number everywhere.
    Scalar(Scalar),
}

impl<'a> From<&'a Array> for Input<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array)
    }
}

/// A program being written. [`map`] covers the usual case of one new output.
#[derive(Default)]
pub struct Program(RefCell<Draft>);

#[derive(Default)]
struct Draft {
    code: ArrayVec<Instruction, MAX_INSTRUCTIONS>,
    scalars: ArrayVec<u64, MAX_SCALARS>,
    inputs: ArrayVec<Array, MAX_OPERANDS>,
}

impl Draft {
    #[inline]
    fn push(&mut self, op: Op, args: [u8; 3]) -> u8 {
        self.code.push(Instruction { op, args });
        self.code.len() as u8 - 1
    }

    fn intern(&mut self, Instruction { op, args }: Instruction) -> u8 {
        // No instruction comes before its arguments.
        for at in args[0].max(args[1]).max(args[2])..self.code.len() as u8 {
            let earlier = &self.code[usize::from(at)];
            if earlier.args == args && earlier.op == op {
                return at;
            }
        }
        self.push(op, args)
    }
}

impl Program {
    /// The value of an operand at the current element.
    #[inline]
    pub fn input<'a>(&self, input: impl Into<Input<'a>>) -> Expr<'_> {
        match input.into() {
            Input::Scalar(value) => Expr::constant(self, value),
            Input::Array(array) => Expr::computed(self, self.load(array), array.dtype()),
        }
    }

    fn load(&self, array: &Array) -> u8 {
        let draft = &mut *self.0.borrow_mut();
        draft.inputs.push(array.clone());
        draft.push(Op::Load, [draft.inputs.len() as u8 - 1, 0, 0])
    }

    /// The row-major index of the current element.
    pub fn index(&self) -> Expr<'_> {
        Expr::computed(self, self.emit(Op::Index, &[]), DType::Int64)
    }

    /// The instructions so far, and the bits of their scalars.
    pub fn listing(&self) -> (ArrayVec<Instruction, MAX_INSTRUCTIONS>, ArrayVec<u64, MAX_SCALARS>) {
        let draft = self.0.borrow();
        (draft.code.clone(), draft.scalars.clone())
    }

    /// The word that the instruction at this position gives, as a float32.
    pub fn word(&self, position: u8) -> Expr<'_> {
        Expr::computed(self, position, DType::Float32)
    }

    /// Appends an instruction that computes with the values `args`, unless the program has it already. So writing a
    /// conversion or a subexpression twice is free.
    #[inline]
    pub(super) fn emit(&self, op: Op, args: &[u8]) -> u8 {
        let padded = std::array::from_fn(|at| args.get(at).copied().unwrap_or(0));
        self.0.borrow_mut().intern(Instruction { op, args: padded })
    }

    /// Equal scalars are not merged, since a program's code must not depend on their values.
    pub(super) fn emit_scalar(&self, class: Class, bits: u64) -> u8 {
        let draft = &mut *self.0.borrow_mut();
        draft.scalars.push(bits);
        draft.push(Op::Scalar(class), [draft.scalars.len() as u8 - 1, 0, 0])
    }

    /// Records the program with new arrays as its outputs, each value cast to its dtype.
    pub fn produce<const N: usize>(
        &self,
        shape: Shape,
        device: &Device,
        values: [(Expr<'_>, DType); N],
    ) -> Result<[Array; N]> {
        let mut outputs = ArrayVec::<Array, N>::new();
        for (_, dtype) in values {
            outputs.push(Array::unwritten(shape, dtype, device)?);
        }
        self.record(&outputs, &values.map(|(value, dtype)| value.stored_as(dtype)), false)?;
        Ok(outputs.into_inner().unwrap_or_else(|_| unreachable!("one output per value")))
    }

    /// Records the program with existing arrays of one shape as its outputs.
    pub fn assign<'a>(&self, writes: impl IntoIterator<Item = (&'a Array, Expr<'a>)>, guarded: bool) -> Result<()> {
        let (mut targets, mut values) = (ArrayVec::<Array, MAX_OPERANDS>::new(), ArrayVec::<u8, MAX_OPERANDS>::new());
        for (target, value) in writes {
            targets.push(target.clone());
            values.push(value.stored_as(target.dtype()));
        }
        for target in &targets {
            ensure!(
                target.shape() == targets[0].shape(),
                Shape,
                "the shapes {} and {} differ",
                targets[0].shape(),
                target.shape()
            );
            ensure!(
                !target.layout().repeats_elements(),
                Argument,
                "cannot write to an expanded tensor, whose elements share memory; clone it first"
            );
            // An input that overlaps a target in another order would be read half overwritten.
            for input in &mut self.0.borrow_mut().inputs {
                if input.shares_storage(target) && input.layout() != target.layout() {
                    *input = input.copy()?;
                }
            }
        }
        self.record(&targets, &values, guarded)?;
        targets.iter().for_each(|target| target.storage().note_write());
        Ok(())
    }

    fn record(&self, outputs: &[Array], values: &[u8], guarded: bool) -> Result<()> {
        let draft = &mut *self.0.borrow_mut();
        for (output, &value) in (0..).zip(values) {
            draft.push(Op::Store, [value, output, 0]);
        }
        let Draft { code, scalars, inputs } = draft;
        assert!(inputs.len() + outputs.len() <= MAX_OPERANDS);
        for input in inputs.iter_mut().filter(|input| input.shape() != outputs[0].shape()) {
            *input = input.broadcast_to(outputs[0].shape())?;
        }
        super::record(&Launch { kernel: Kernel::Pointwise { guarded }, inputs, outputs, code, scalars })
    }
}

/// A new array that holds a function of the broadcast inputs, at least one of which is an array.
pub fn map<'a, const N: usize>(
    inputs: [impl Into<Input<'a>>; N],
    dtype: DType,
    function: impl for<'p> FnOnce([Expr<'p>; N]) -> Expr<'p>,
) -> Result<Array> {
    let inputs = inputs.map(Into::into);
    let (shape, device) = common_shape(&inputs)?;
    let program = Program::default();
    let value = function(inputs.map(|input| program.input(input)));
    program.produce(shape, device, [(value, dtype)]).map(|[output]| output)
}

/// The shape that the arrays broadcast to, and the first one's device.
fn common_shape<'a>(inputs: &[Input<'a>]) -> Result<(Shape, &'a Device)> {
    let mut arrays =
        inputs.iter().filter_map(|input| if let Input::Array(array) = input { Some(*array) } else { None });
    let first = arrays.next().expect("an array among the inputs");
    let mut shape = *first.shape();
    for array in arrays {
        if *array.shape() != shape {
            shape = broadcast_shapes(&shape, array.shape())?;
        }
    }
    Ok((shape, first.device()))
}

/// A new array with one value everywhere.
pub fn fill(shape: Shape, value: Scalar, dtype: DType, device: &Device) -> Result<Array> {
    let program = Program::default();
    program.produce(shape, device, [(program.input(Input::Scalar(value)), dtype)]).map(|[output]| output)
}

/// A new array of zeros, which are written only when it is first used.
pub fn blank(shape: Shape, dtype: DType, device: &Device) -> Result<Array> {
    let array = Array::unwritten(shape, dtype, device)?;
    array.storage().is_blank.set(array.byte_len() > 0);
    // One that may not fit must fail here.
    if array.byte_len() > device.memory().available() / 2 {
        zero_if_blank(&array)?;
    }
    Ok(array)
}

/// Records the zeros of a [`blank`] array's storage, if they are still to be written.
#[inline]
pub(crate) fn zero_if_blank(array: &Array) -> Result<()> {
    #[cold]
    fn zero(array: &Array) -> Result<()> {
        let (whole, program) = (Layout::contiguous(Shape::new(&[array.storage().len])?)?, Program::default());
        let zero = program.input(Input::Scalar(0.into())).stored_as(array.dtype());
        array.storage().is_blank.set(false);
        program.record(&[array.view(whole)], &[zero], false).inspect_err(|_| array.storage().is_blank.set(true))
    }
    if array.storage().is_blank.get() { zero(array) } else { Ok(()) }
}

/// Writes a value, broadcast and converted, to an array.
pub fn write<'a>(target: &Array, value: impl Into<Input<'a>>) -> Result<()> {
    let program = Program::default();
    program.assign([(target, program.input(value))], false)
}

/// The parts end to end along `dim`, converted to `dtype`. Each has `shape` outside that dimension, and they fill it.
pub fn concatenate(
    parts: impl Iterator<Item = Array>,
    shape: Shape,
    dim: usize,
    dtype: DType,
    device: &Device,
) -> Result<Array> {
    let (whole, mut start) = (Array::unwritten(shape, dtype, device)?, 0);
    for part in parts {
        let len = part.shape()[dim];
        write(&whole.view(whole.layout().slice(dim, start, len, 1)), &part)?;
        start += len;
    }
    assert_eq!(start, shape[dim]);
    Ok(whole)
}
