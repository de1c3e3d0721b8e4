use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{Indexed, Lines, Scatter, ScatterOp};
use talario_core::plan::Step;
use talario_core::{Layout, MAX_RANK};

use super::reduce::combination;
use super::{Launch, WORKGROUP, dims};
use crate::pipelines::Shader;

/// A scatter with fewer lines than this shares each among several invocations, by the low bits of the index.
const TARGET_INVOCATIONS: usize = 1 << 15;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 3],
    missing: u64,
    strides: [[u32; MAX_RANK]; 3],
    shape: [u32; MAX_RANK],
    count: u32,
    extent: u32,
    stride: u32,
    fault_source: u32,
    line_len: u32,
    line_strides: [u32; 2],
    parts: u32,
}

impl Params {
    fn new(kernel: &Indexed, layouts: [Layout; 3], fault_source: u32) -> Self {
        Self {
            strides: layouts.map(|layout| dims(&layout.strides)),
            shape: dims(&layouts[0].shape),
            count: layouts[0].shape.numel() as u32,
            extent: kernel.extent as u32,
            stride: kernel.stride as u32,
            fault_source,
            parts: 1,
            ..Zeroable::zeroed()
        }
    }

    fn launch(self, step: &Step, scatter: Option<ScatterOp>, rank: usize, same_indices: bool) -> Launch {
        let (dtype, combines) = (step.outputs[0].dtype, scatter.and_then(ScatterOp::combination));
        let op = combines.map_or(0, |op| combination(op, dtype).0);
        let constants = vec![
            op,
            scatter.is_some().into(),
            combines.is_some().into(),
            rank as u32,
            dtype.size() as u32,
            same_indices.into(),
        ];
        let lines = (self.count as usize).next_multiple_of(if same_indices { WORKGROUP } else { 1 });
        Launch::new(Shader::Index, constants, self, step.views(), (lines * self.parts as usize).div_ceil(WORKGROUP))
    }
}

pub(super) fn gather(kernel: &Indexed, step: &Step, fault_source: u32) -> Launch {
    let layouts = [step.inputs[0], step.inputs[1], step.outputs[0]].map(|view| view.layout);
    let missing = if step.outputs[0].dtype.is_float() { u64::MAX } else { 0 };
    Params { missing, ..Params::new(kernel, layouts, fault_source) }.launch(step, None, layouts[0].rank(), false)
}

pub(super) fn scatter(scatter: &Scatter, step: &Step, fault_source: u32) -> Launch {
    let (kernel, Lines { starts, len, strides }) = (&scatter.indexed, scatter.lines(step));
    let parts = 1 << (TARGET_INVOCATIONS / starts[0].shape.numel()).min(kernel.extent).min(len).max(1).ilog2();
    let params = Params {
        line_len: len as u32,
        line_strides: strides.map(|stride| stride as u32),
        parts,
        ..Params::new(kernel, starts, fault_source)
    };
    let same_indices = starts[1].strides == [0] && params.count as usize >= WORKGROUP / 8;
    params.launch(step, Some(scatter.op), starts[0].rank(), same_indices)
}
