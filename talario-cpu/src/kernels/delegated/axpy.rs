//! A pointwise program that is `y + alpha * x` over contiguous floats, as calls to AXPY.

use std::sync::Arc;

use talario_core::kernel::{Instruction, Op};
use talario_core::math::WordOp;
use talario_core::plan::{Step, View};
use talario_core::{DType, Result};
use talario_tessero::Blas;

use super::Delegate;
use crate::kernels::pointwise::Pointwise;
use crate::kernels::{Context, Scratch, Stage, Task, pieces};

/// A call takes this many elements, so that a copy of y is still in the cache when x is added to it.
const PIECE: usize = 16 * 1024;

/// Whether the product is rounded before it is added.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rounding {
    Fused,
    Separate,
}

impl Rounding {
    /// Probes how a library rounds, since none documents it.
    pub fn of(blas: &dyn Blas) -> Result<Option<Self>> {
        // The product's last bit is lost unless it is fused. An odd length tests both the vector loop and its tail.
        let (factor, mut y) = (1.0 + f32::EPSILON, [-1.0 - 2.0 * f32::EPSILON; 131]);
        blas.axpy(factor, &[factor; 131], &mut y)?;
        let all = |sum: f32, rounding| y.iter().all(|&element| element == sum).then_some(rounding);
        Ok(all(f32::EPSILON * f32::EPSILON, Self::Fused).or(all(0.0, Self::Separate)))
    }
}

/// A program, read as `y + sign * scale * x`. Each operand is the position of an input or of a scalar.
struct Form {
    x: usize,
    y: usize,
    sign: f32,
    scale: Option<(usize, Rounding)>,
}

impl Form {
    fn of(code: &[Instruction]) -> Option<Self> {
        let at = |value: u8| code[usize::from(value)];
        let load = |value| (at(value).op == Op::Load).then_some(usize::from(at(value).args[0]));
        let scalar = |value| matches!(at(value).op, Op::Scalar(_)).then_some(usize::from(at(value).args[0]));
        let scaled = |[a, b, _]: [u8; 3]| load(a).zip(scalar(b)).or(load(b).zip(scalar(a)));

        let Instruction { op, args } = at(code.last()?.args[0]);
        let (y, sign, product, rounding) = match op {
            Op::Word(WordOp::Fma) => (load(args[2])?, 1.0, args, Rounding::Fused),
            Op::Word(op @ (WordOp::Add | WordOp::Sub)) => {
                let (y, sign, term) = (load(args[0])?, if op == WordOp::Add { 1.0 } else { -1.0 }, at(args[1]));
                if term.op != Op::Word(WordOp::Mul) {
                    return Some(Self { x: load(args[1])?, y, sign, scale: None });
                }
                (y, sign, term.args, Rounding::Separate)
            }
            _ => return None,
        };
        scaled(product).map(|(x, scalar)| Self { x, y, sign, scale: Some((scalar, rounding)) })
    }
}

pub(super) struct Axpy {
    blas: Arc<dyn Blas>,
    x: View,
    y: View,
    output: View,
    sign: f32,
    /// Where alpha's magnitude is among the plan's scalars, unless it is 1.
    scalar: Option<usize>,
    guarded: bool,
    builtin: Pointwise,
}

impl Axpy {
    pub fn new(step: &Step, guarded: bool, delegate: &Delegate) -> Option<Self> {
        let (&[output], Form { x, y, sign, scale }) = (&step.outputs[..], Form::of(&step.code)?) else { return None };
        let (x, y, blas) = (step.inputs[x], step.inputs[y], delegate.blas.clone());
        let plain = step.views().all(|view| view.dtype == DType::Float32 && view.layout.strides == [1]);
        // An exact device must stay exact.
        let changes_bits =
            blas.description().canonical && scale.is_some_and(|(_, rounding)| Some(rounding) != delegate.axpy_rounding);
        (plain && x.slot != output.slot && !changes_bits).then(|| {
            let scalar = scale.map(|(scalar, _)| step.scalars[scalar]);
            Self { blas, x, y, output, sign, scalar, guarded, builtin: Pointwise::new(step) }
        })
    }
}

impl Stage for Axpy {
    fn cycles(&self) -> usize {
        self.builtin.cycles()
    }

    fn tasks(&self, threads: usize) -> usize {
        threads.min(self.blas.description().callers)
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, scratch: &mut Scratch) {
        let alpha = self.sign * self.scalar.map_or(1.0, |at| f32::from_bits(context.bindings.scalars[at] as u32));
        if self.guarded && context.faults.is_pending() {
            return;
        }
        // BLAS skips an alpha of 0, and would hide a NaN in x.
        if alpha == 0.0 {
            // SAFETY: the same contract.
            return unsafe { self.builtin.run(task, context, scratch) };
        }
        for piece in pieces(task.share(self.output.layout.shape[0]), PIECE) {
            let [x, y, output] =
                [&self.x, &self.y, &self.output].map(|view| context.start::<f32>(view).wrapping_add(piece.start));
            // SAFETY: the piece is within each view and is this task's own. The output is y itself or is apart from
            // both inputs.
            let (x, output) = unsafe {
                if output != y {
                    output.copy_from_nonoverlapping(y, piece.len());
                }
                (std::slice::from_raw_parts(x, piece.len()), std::slice::from_raw_parts_mut(output, piece.len()))
            };
            if let Err(error) = self.blas.axpy(alpha, x, output) {
                context.faults.fail(error);
            }
        }
    }
}
