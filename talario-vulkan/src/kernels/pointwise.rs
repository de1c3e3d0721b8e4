//! Pointwise programs: alone, over rows, and within other kernels.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use talario_core::MAX_RANK;
use talario_core::kernel::{Kernel, LANES, LONGEST_ROW, MAX_OPERANDS, MAX_SCALARS};
use talario_core::plan::{Step, View};

use super::{Launch, WORKGROUP, dims};
use crate::Limits;
use crate::pipelines::Shader;
use crate::spirv::Linked;

/// From here on a GPU is full even if each invocation takes four elements, and their loads overlap.
const MANY_ELEMENTS: usize = 1 << 17;

/// The most programs in one launch. Each workgroup looks through all their starts.
const MAX_BATCH: usize = 64;

/// The id of the first constant in `program.glsl`.
pub(super) const FIRST_PROGRAM_CONSTANT: usize = 16;

/// How `program.glsl` accesses an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    InMemory,
    Uniform,
    Attached,
    InQuads,
}

/// `Program`, up to its strides.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Operands {
    addresses: [u64; MAX_OPERANDS],
    scalars: [u64; MAX_SCALARS],
    shape: [u32; MAX_RANK],
    count: u32,
    first_stride: u32,
}

impl Launch {
    /// Gives the launch a program that an invocation runs on `elements` at once. `mode` says how each operand is accessed.
    pub(super) fn running(mut self, step: &Step, elements: usize, mode: impl Fn(&View) -> Mode) -> Self {
        let by_operand = |bits: &dyn Fn(&View) -> u32| {
            step.views().enumerate().map(|(at, view)| bits(view) << (2 * at)).sum::<u32>()
        };
        self.constants.reserve_exact(FIRST_PROGRAM_CONSTANT + 2 - self.constants.len());
        self.constants.resize(FIRST_PROGRAM_CONSTANT, 0);
        self.constants.extend([by_operand(&|view| view.dtype.size().ilog2()), by_operand(&|view| mode(view) as u32)]);
        let uniform = step.views().enumerate().map(|(at, view)| u16::from(mode(view) == Mode::Uniform) << at).sum();
        self.program = Linked { code: step.code.clone(), inputs: step.inputs.len() as u8, uniform, elements };
        self.program_at = self.params.len().next_multiple_of(16);
        self.add_operands(step);
        self
    }

    fn add_operands(&mut self, step: &Step) {
        let (start, shape) = (self.params.len().next_multiple_of(16), step.outputs[0].layout.shape);
        let operands = Operands { shape: dims(&shape), count: shape.numel() as u32, ..Zeroable::zeroed() };
        self.params.resize(start, 0);
        self.params.extend_from_slice(&bytemuck::bytes_of(&operands)[..offset_of!(Operands, first_stride)]);
        step.views().for_each(|view| self.params.extend(bytemuck::bytes_of(&dims(&view.layout.strides))));
        self.bind_views(start, step.views());
        self.bind_scalars(start + offset_of!(Operands, scalars), &step.scalars);
    }
}

/// One launch for the first step, and for those after it that run the same program in the same phase, such as an
/// optimizer's updates.
pub(super) fn launch(steps: &[Step], guarded: bool) -> Launch {
    let (first, rank) = (&steps[0], steps[0].outputs[0].layout.rank());
    let is_alike = |step: &&Step| {
        let kind = |view: &View| (view.dtype.size(), view.layout.rank());
        !step.barrier
            && step.kernel == (Kernel::Pointwise { guarded })
            && step.code == first.code
            && step.views().map(kind).eq(first.views().map(kind))
    };
    let steps = &steps[..1 + steps[1..].iter().take(MAX_BATCH - 1).take_while(is_alike).count()];
    let counts = || steps.iter().map(|step| step.outputs[0].layout.shape.numel());
    let elements = if counts().sum::<usize>() >= MANY_ELEMENTS { 4 } else { 1 };

    let program_bytes = (offset_of!(Operands, first_stride) + first.views().count() * size_of::<[u32; MAX_RANK]>())
        .next_multiple_of(16);
    let (mut params, mut groups) = (vec![program_bytes as u32, steps.len().div_ceil(4) as u32, 0, 0], 0);
    for count in counts() {
        params.push(groups as u32);
        groups += count.div_ceil(WORKGROUP * elements);
    }
    params.resize(params.len().next_multiple_of(4), u32::MAX);
    let in_quads = elements == 4 && {
        let modes = modes_in_quads(first);
        modes.is_some() && steps[1..].iter().all(|step| modes_in_quads(step) == modes)
    };
    let constants = vec![rank as u32, guarded.into(), elements as u32, (steps.len() > 1).into(), in_quads.into()];
    let mut launch = Launch::new(Shader::Pointwise, constants, (), [], groups);
    launch.params.extend_from_slice(bytemuck::cast_slice(&params));
    launch.steps = steps.len();
    launch = launch.running(first, elements, |view| if in_quads { mode_in_quads(view) } else { Mode::InMemory });
    steps[1..].iter().for_each(|step| launch.add_operands(step));
    launch
}

/// How an operand is accessed if an invocation takes four neighbours in a row.
fn mode_in_quads(view: &View) -> Mode {
    match view.layout.strides.split_last() {
        Some((0, _)) => Mode::Uniform,
        Some((1, outer)) if view.aligned && view.dtype.is_float() && outer.iter().all(|stride| stride % 4 == 0) => {
            Mode::InQuads
        }
        _ => Mode::InMemory,
    }
}

/// Each operand's mode, if the rows are whole quads and the outputs are written as vectors.
fn modes_in_quads(step: &Step) -> Option<Vec<Mode>> {
    let suits = step.outputs[0].layout.shape.last().is_some_and(|len| len % 4 == 0)
        && step.outputs.iter().all(|view| mode_in_quads(view) == Mode::InQuads);
    suits.then(|| step.views().map(mode_in_quads).collect())
}

/// The invocations that hold a row which is too long for the lanes of a reduction.
fn long_row_width(limits: Limits) -> usize {
    if limits.invocations as usize >= 2 * WORKGROUP { 2 * WORKGROUP } else { WORKGROUP }
}

/// The longest row that a workgroup's registers hold.
pub(crate) fn longest_row(limits: Limits) -> usize {
    LONGEST_ROW / LANES * long_row_width(limits)
}

pub(super) fn rows(step: &Step, limits: Limits) -> Launch {
    let [rows, len] = [0, 1].map(|dim| step.outputs[0].layout.shape[dim]);
    // Coarse sizes keep the pipelines few when the length changes from call to call.
    let width = if len > LONGEST_ROW { long_row_width(limits) } else { len.next_power_of_two().min(LANES) };
    let (invocations, needed) = (width.max(WORKGROUP), len.div_ceil(width));
    let elements = needed.next_power_of_two().min(needed.next_multiple_of(8));
    let constants = [width, elements, invocations].map(|constant| constant as u32).into();
    let launch = Launch::new(Shader::Rows, constants, (), [], rows.div_ceil(invocations / width));
    launch.running(step, elements, |view| if view.layout.strides[1] == 0 { Mode::Uniform } else { Mode::InMemory })
}
