//! From a plan's step to a shader, its constants and its parameters. Each `Params` mirrors the block of that name
//! in its shader.

mod attention;
mod gemm;
mod index;
mod linear;
mod paged_attention;
mod pointwise;
mod pool;
mod reduce;
mod reverse;
mod scan;
mod sort;
mod tiles;
mod winograd;

use bytemuck::{Pod, Zeroable};
use talario_core::MAX_RANK;
use talario_core::backend::Bindings;
use talario_core::kernel::{self, Contraction, Kernel, MAX_OPERANDS, MAX_SCALARS, Matrix};
use talario_core::plan::{Step, View};

pub(crate) use self::pointwise::longest_row;
use crate::Limits;
use crate::faults::Faults;
use crate::pipelines::Shader;
use crate::spirv::Linked;
pub(crate) use linear::FEW_ROWS;

/// The usual size of a workgroup, and the largest that all devices have.
const WORKGROUP: usize = 128;

/// Moving an element to or from memory takes about as long as this many multiply-adds.
const WORK_PER_ELEMENT: u64 = 32;

/// A parameter that changes from run to run.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Address { slot: usize, byte_offset: isize },
    Scalar(usize),
}

impl Binding {
    pub fn value(&self, bindings: &Bindings<'_>) -> u64 {
        match self {
            Self::Address { slot, byte_offset } => bindings.addresses[*slot].wrapping_add_signed(*byte_offset as i64),
            Self::Scalar(index) => bindings.scalars[*index],
        }
    }
}

pub(crate) struct Launch {
    pub shader: Shader,
    pub constants: Vec<u32>,
    /// Its pointwise program, which may be empty.
    pub program: Linked,
    pub params: Vec<u8>,
    /// Where that program's operands are in `params`.
    pub program_at: usize,
    /// By their offset in `params`.
    pub bindings: Vec<(usize, Binding)>,
    pub groups: usize,
    /// Roughly, in multiply-adds.
    pub work: u64,
    /// How many steps it carries out.
    pub steps: usize,
}

impl Launch {
    /// `params` starts with room for the address of each view.
    fn new<'a>(
        shader: Shader,
        constants: Vec<u32>,
        params: impl Pod,
        views: impl IntoIterator<Item = &'a View>,
        groups: usize,
    ) -> Self {
        let mut launch = Self {
            shader,
            constants,
            program: Linked::default(),
            // With room for a program, since a new shape waits for this.
            params: Vec::with_capacity(1024),
            program_at: 0,
            bindings: Vec::with_capacity(MAX_OPERANDS + MAX_SCALARS),
            groups,
            work: 0,
            steps: 1,
        };
        launch.params.extend_from_slice(bytemuck::bytes_of(&params));
        launch.bind_views(0, views);
        launch
    }

    /// Has their addresses written one after another, from `start` in the parameters.
    fn bind_views<'a>(&mut self, start: usize, views: impl IntoIterator<Item = &'a View>) {
        for (at, view) in (start..).step_by(size_of::<u64>()).zip(views) {
            self.work = self.work.saturating_add(view.layout.shape.numel() as u64 * WORK_PER_ELEMENT);
            self.bindings.push((at, Binding::Address { slot: view.slot, byte_offset: view.byte_offset }));
        }
    }

    fn bind_scalars(&mut self, start: usize, scalars: &[usize]) {
        self.bindings.extend((start..).step_by(size_of::<u64>()).zip(scalars.iter().copied().map(Binding::Scalar)));
    }
}

/// The launch for the first of these steps, which may take in some of the others.
pub(crate) fn launch(steps: &[Step], limits: Limits, faults: &mut Faults) -> Launch {
    let step = &steps[0];
    match &step.kernel {
        Kernel::Pointwise { guarded } => pointwise::launch(steps, *guarded),
        Kernel::Rows => pointwise::rows(step, limits),
        Kernel::Reduce(kernel) => reduce::launch(kernel, step, limits),
        Kernel::Product(kernel) => gemm::launch(&Contraction::of(kernel, step), step, limits),
        Kernel::Linear(weights) => linear::launch(*weights, step, limits),
        Kernel::Dequantize(format) => linear::dequantize(*format, step),
        Kernel::Winograd(kernel) => winograd::launch(kernel, step),
        Kernel::Pool(kernel) => pool::launch(kernel, step),
        Kernel::Gather(kernel) => index::gather(kernel, step, faults.number(kernel.source)),
        Kernel::Scatter(kernel) => index::scatter(kernel, step, faults.number(kernel.indexed.source)),
        Kernel::Scan(op) => scan::launch(*op, step),
        Kernel::Reverse => reverse::launch(step),
        Kernel::Sort(kernel) => sort::pass(kernel, step),
        Kernel::Search => sort::search(step),
        Kernel::Attention(kernel) => attention::launch(kernel, step, limits),
        Kernel::PagedAttention => paged_attention::launch(step, limits),
    }
}

/// `Divisor` in `axis.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Divisor {
    value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// By Granlund and Montgomery's "Division by Invariant Integers using Multiplication".
    fn new(value: usize) -> Self {
        let (value, power) = (value as u64, (value as u64).next_power_of_two());
        Self { value: value as u32, multiplier: (((power - value) << 32) / value + 1) as u32, shift: power.ilog2() }
    }
}

/// `Axis` in `axis.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Axis {
    inner_sizes: [Divisor; 2],
    strides: [i32; 3],
}

/// A matrix's batch, rows and columns.
type Axes = [Axis; 3];

fn axes(matrix: &Matrix) -> Axes {
    [matrix.batch, matrix.rows, matrix.columns].map(|axis| Axis {
        inner_sizes: [axis.sizes[1], axis.sizes[2]].map(Divisor::new),
        strides: axis.strides.map(|stride| stride as i32),
    })
}

/// Whether every `width` neighbours along the columns are one aligned vector.
fn has_vector_rows(matrix: &Matrix, width: usize) -> bool {
    let steps_by_vectors = |axis: &kernel::Axis, dims: usize| {
        (0..dims).all(|dim| axis.sizes[dim] == 1 || axis.strides[dim] % width as isize == 0)
    };
    let columns = &matrix.columns;
    matrix.view.aligned
        && (columns.strides[2], columns.sizes[2] % width) == (1, 0)
        && steps_by_vectors(columns, 2)
        && steps_by_vectors(&matrix.rows, 3)
        && steps_by_vectors(&matrix.batch, 3)
}

/// Sizes or strides as a shader takes them. They fit, because no tensor has more than `i32::MAX` elements.
fn dims(values: &[usize]) -> [u32; MAX_RANK] {
    std::array::from_fn(|dim| values.get(dim).map_or(0, |&value| value as u32))
}
