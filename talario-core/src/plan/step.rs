//! One kernel launch, and its operands.

use arrayvec::ArrayVec;

use crate::backend::Bindings;
use crate::kernel::{Instruction, Kernel, MAX_OPERANDS, Op};
use crate::{DType, Layout};

/// An operand of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// Which of [`Bindings::addresses`] it is relative to.
    pub slot: usize,
    /// From that address to its first element.
    pub byte_offset: isize,
    /// The type of its elements.
    pub dtype: DType,
    /// Whether its first element is on a 16-byte boundary.
    pub aligned: bool,
    /// Its shape and strides. The offset is 0.
    pub layout: Layout,
}

impl View {
    /// The address of its first element.
    #[inline]
    pub fn address(&self, bindings: &Bindings<'_>) -> u64 {
        bindings.addresses[self.slot].wrapping_add_signed(self.byte_offset as i64)
    }

    pub(super) fn bytes(&self) -> usize {
        self.layout.shape.numel() * self.dtype.size()
    }

    /// Whether both have each element in the same place.
    #[inline]
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        (self.slot, self.byte_offset) == (other.slot, other.byte_offset)
            && self.layout.shape == other.layout.shape
            && self.layout.dims().zip(other.layout.dims()).all(|(own, other)| own.0 == 1 || own == other)
    }
}

/// One kernel launch. [`Kernel`] says what each family's operands are.
#[derive(Clone, Debug)]
pub struct Step {
    /// What to run.
    pub kernel: Kernel,
    /// What it reads.
    pub inputs: Vec<View>,
    /// What it writes. None is empty.
    pub outputs: Vec<View>,
    /// Its program, if it is of a family that has one.
    pub code: Vec<Instruction>,
    /// Where each of its scalars is in [`Bindings::scalars`].
    pub scalars: Vec<usize>,
    /// A pointwise step whose output is this reduction's input, which then has a shape but no memory.
    pub prologue: Option<Box<Step>>,
    /// A pointwise step over the elements of this product, which is one of its inputs. Each operand is contiguous or
    /// is one number.
    pub epilogue: Option<Box<Step>>,
    /// Whether only its epilogue reads this product, so that a backend need not store it.
    pub discards_product: bool,
    /// Whether earlier steps must finish before it starts.
    pub barrier: bool,
    /// The recorded kernels that it does the work of, while the profiler is on.
    pub(crate) origins: Vec<usize>,
}

impl Step {
    pub(super) fn new(kernel: Kernel) -> Self {
        let (inputs, outputs, code, scalars, origins) = Default::default();
        Self {
            kernel,
            inputs,
            outputs,
            code,
            scalars,
            prologue: None,
            epilogue: None,
            discards_product: false,
            barrier: false,
            origins,
        }
    }

    /// Its own inputs, then its own outputs.
    pub fn views(&self) -> impl Iterator<Item = &View> + Clone {
        self.inputs.iter().chain(&self.outputs)
    }

    /// The same views, mutably.
    pub fn views_mut(&mut self) -> impl Iterator<Item = &mut View> {
        self.inputs.iter_mut().chain(&mut self.outputs)
    }

    /// Merges the dimensions that all operands, which have one shape, step through evenly.
    pub fn coalesce(&mut self) {
        let mut layouts: ArrayVec<Layout, MAX_OPERANDS> = ArrayVec::new();
        self.views().for_each(|view| layouts.push(view.layout));
        crate::layout::coalesce(&mut layouts);
        self.views_mut().zip(&layouts).for_each(|(view, layout)| view.layout = *layout);
    }

    /// All memory that it reads.
    pub(super) fn reads(&self) -> impl Iterator<Item = &View> {
        let own = self.prologue.as_deref().unwrap_or(self);
        own.inputs.iter().chain(self.epilogue.as_ref().map_or(&[][..], |epilogue| &epilogue.inputs))
    }

    /// All memory that it writes.
    pub(super) fn writes(&self) -> impl Iterator<Item = &View> {
        self.outputs.iter().chain(self.epilogue.as_ref().map_or(&[][..], |epilogue| &epilogue.outputs))
    }

    pub(super) fn uses_index(&self) -> bool {
        self.code.iter().any(|line| line.op == Op::Index)
    }
}
