use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use talario_core::MAX_RANK;
use talario_core::kernel::{MAX_OPERANDS, MAX_SCALARS, Op};
use talario_core::plan::Step;

use super::{Binding, Launch, WORKGROUP, dims};
use crate::pipelines::Shader;

/// From here on a GPU is full even if each invocation takes four elements, and their loads overlap.
const MANY_ELEMENTS: usize = 1 << 17;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; MAX_OPERANDS],
    scalars: [u64; MAX_SCALARS],
    strides: [[u32; MAX_RANK]; MAX_OPERANDS],
    shape: [u32; MAX_RANK],
    count: u32,
    padding: u32,
}

pub(super) fn launch(step: &Step, guarded: bool) -> Launch {
    let shape = step.outputs[0].layout.shape;
    let mut params = Params { shape: dims(&shape), count: shape.numel() as u32, ..Zeroable::zeroed() };
    let mut sizes = 0;
    for (operand, view) in step.views().enumerate() {
        params.strides[operand] = dims(&view.layout.strides);
        sizes |= view.dtype.size().ilog2() << (2 * operand);
    }

    let elements = if shape.numel() >= MANY_ELEMENTS { 4 } else { 1 };
    let mut constants = vec![shape.len() as u32, step.inputs.len() as u32, sizes, guarded.into(), elements as u32];
    constants.extend(
        step.code.iter().map(|line| u32::from_le_bytes([line.op.code(), line.args[0], line.args[1], line.args[2]])),
    );
    let shader = Shader::Pointwise(step.code.iter().map(|line| line.op.code()).collect());
    let mut launch =
        Launch::new(shader, constants, params, step.views().copied(), shape.numel().div_ceil(WORKGROUP * elements));
    let scalars =
        step.code.iter().filter(|line| matches!(line.op, Op::Scalar(_))).map(|line| usize::from(line.args[0]));
    let place = |scalar| offset_of!(Params, scalars) + scalar * size_of::<u64>();
    launch.bindings.extend(scalars.map(|scalar| (place(scalar), Binding::Scalar(step.first_scalar + scalar))));
    launch
}
