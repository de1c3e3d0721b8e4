//! Programs from one or two masks to a mask. Each has four results at most, so it runs on bytes and not on floats.

use talario_core::DType;
use talario_core::kernel::{Instruction, MAX_INSTRUCTIONS, Op};
use talario_core::math::{Class, Host, Word};
use talario_core::plan::{Step, View};

use crate::kernels::{Context, Scratch, Stage, Task, part};
use crate::simd::{CACHE_LINE_BYTES, Isa, Vectorized};

pub(super) struct TruthTable {
    code: Vec<Instruction>,
    scalars: Vec<usize>,
    /// The two inputs, which may be the same, and the output.
    views: [View; 3],
}

impl TruthTable {
    pub fn of(step: &Step) -> Option<Self> {
        let (&[first] | &[first, _], &[output]) = (&step.inputs[..], &step.outputs[..]) else { return None };
        let fits = step.views().all(|view| view.dtype == DType::Bool && view.layout.is_contiguous())
            && step.code.iter().all(|instruction| instruction.op != Op::Index);
        let views = [first, *step.inputs.last()?, output];
        fits.then(|| Self { code: step.code.clone(), scalars: step.scalars.clone(), views })
    }

    /// The program's result for one pair of truth values. A word is held in the low half of an `i64`.
    fn evaluate(&self, inputs: [bool; 2], context: &Context<'_>) -> u8 {
        let (mut values, mut result) = ([0i64; MAX_INSTRUCTIONS], false);
        for (at, instruction) in self.code.iter().enumerate() {
            let (operand, args) =
                (usize::from(instruction.args[0]), instruction.args.map(|arg| values[usize::from(arg)]));
            match instruction.op {
                Op::Load => values[at] = f32::from(inputs[operand]).to_bits().into(),
                Op::Scalar(class) => {
                    let bits = context.bindings.scalars[self.scalars[operand]];
                    values[at] = if class == Class::Word { (bits as u32).into() } else { bits as i64 };
                }
                Op::Word(op) => values[at] = op.apply(args.map(|arg| Word::new(Host, arg as u32))).raw().into(),
                Op::Int(op) => values[at] = op.apply(args),
                Op::Store => result = f32::from_bits(args[0] as u32) != 0.0,
                Op::Index | Op::Fold(_) => unreachable!("not a function of the inputs alone"),
            }
        }
        result.into()
    }
}

impl Stage for TruthTable {
    fn cycles(&self) -> usize {
        self.views[2].layout.shape.numel() / 8
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let own = part(self.views[2].layout.shape.numel(), CACHE_LINE_BYTES, task.index, task.count);
        let [neither, first, second, both] =
            [[false, false], [true, false], [false, true], [true, true]].map(|inputs| self.evaluate(inputs, context));
        context.instruction_set.dispatch(Polynomial {
            coefficients: [neither, neither ^ first, neither ^ second, neither ^ first ^ second ^ both],
            operands: self.views.each_ref().map(|view| context.start::<u8>(view).wrapping_add(own.start)),
            len: own.len(),
        });
    }
}

/// The table in algebraic normal form: `c0 ^ c1 a ^ c2 b ^ c3 a b`.
struct Polynomial {
    coefficients: [u8; 4],
    operands: [*mut u8; 3],
    len: usize,
}

impl Vectorized for Polynomial {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        type Line = [u8; CACHE_LINE_BYTES];
        let Self { coefficients: [c0, c1, c2, c3], operands: [first, second, output], len } = self;
        let value = |a: u8, b: u8| c0 ^ (c1 & a) ^ (c2 & b) ^ (c3 & a & b);
        // SAFETY: the elements are within the views and are this task's own. The output may be an input, so each is
        // read before it is written.
        unsafe {
            for line in 0..len / CACHE_LINE_BYTES {
                let (mut a, b) = (first.cast::<Line>().add(line).read(), second.cast::<Line>().add(line).read());
                for at in 0..CACHE_LINE_BYTES {
                    a[at] = value(a[at], b[at]);
                }
                output.cast::<Line>().add(line).write(a);
            }
            for at in len / CACHE_LINE_BYTES * CACHE_LINE_BYTES..len {
                output.add(at).write(value(*first.add(at), *second.add(at)));
            }
        }
    }
}
