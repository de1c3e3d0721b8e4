//! From a plan's step to a shader, its constants and its parameters. Each `Params` mirrors the block of that name
//! in its shader.

mod gemm;
mod index;
mod pointwise;
mod pool;
mod reduce;
mod scan;
mod sort;

use bytemuck::Pod;
use talario_core::MAX_RANK;
use talario_core::backend::Bindings;
use talario_core::kernel::{Contraction, Kernel};
use talario_core::plan::{Step, View};

use crate::Limits;
use crate::faults::Faults;
use crate::pipelines::Shader;

/// The size of every workgroup but the GEMM's, and the largest that all devices have.
const WORKGROUP: usize = 128;

/// Moving an element to or from memory takes about as long as this many multiply-adds.
const WORK_PER_ELEMENT: u64 = 32;

/// A parameter that changes from run to run.
pub(crate) enum Binding {
    Address(View),
    Scalar(usize),
}

impl Binding {
    pub fn value(&self, bindings: &Bindings<'_>) -> u64 {
        match self {
            Self::Address(view) => view.address(bindings),
            Self::Scalar(index) => bindings.scalars[*index],
        }
    }
}

pub(crate) struct Launch {
    pub shader: Shader,
    pub constants: Vec<u32>,
    pub params: Vec<u8>,
    /// By their offset in `params`.
    pub bindings: Vec<(usize, Binding)>,
    pub groups: usize,
    /// Roughly, in multiply-adds.
    pub work: u64,
}

impl Launch {
    /// `params` starts with room for the address of each view.
    fn new(
        shader: Shader,
        constants: Vec<u32>,
        params: impl Pod,
        views: impl IntoIterator<Item = View>,
        groups: usize,
    ) -> Self {
        let (mut bindings, mut work) = (Vec::new(), 0);
        for (index, view) in views.into_iter().enumerate() {
            work += view.layout.shape.numel() as u64 * WORK_PER_ELEMENT;
            bindings.push((index * size_of::<u64>(), Binding::Address(view)));
        }
        Self { shader, constants, params: bytemuck::bytes_of(&params).to_vec(), bindings, groups, work }
    }
}

pub(crate) fn launch(step: &Step, limits: Limits, faults: &mut Faults) -> Launch {
    match &step.kernel {
        Kernel::Pointwise { guarded } => pointwise::launch(step, *guarded),
        Kernel::Reduce(kernel) => reduce::launch(kernel, step),
        Kernel::Product(kernel) => gemm::launch(&Contraction::of(kernel, step), limits),
        Kernel::Pool(kernel) => pool::launch(kernel, step),
        Kernel::Gather(kernel) => index::gather(kernel, step, faults.number(kernel.source)),
        Kernel::Scatter(kernel) => index::scatter(kernel, step, faults.number(kernel.indexed.source)),
        Kernel::Scan(op) => scan::launch(*op, step),
        Kernel::Sort(kernel) => sort::pass(kernel, step),
        Kernel::Search => sort::search(step),
    }
}

/// Sizes or strides as a shader takes them. They fit, because no tensor has more than `i32::MAX` elements.
fn dims(values: &[usize]) -> [u32; MAX_RANK] {
    std::array::from_fn(|dim| values.get(dim).map_or(0, |&value| value as u32))
}
