use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{ReduceOp, SCAN_CHUNK};
use talario_core::plan::Step;

use super::reduce::combination;
use super::{Launch, WORKGROUP};
use crate::pipelines::Shader;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 2],
    items: u32,
    len: u32,
    inner: u32,
    padding: u32,
}

pub(super) fn launch(op: ReduceOp, step: &Step) -> Launch {
    let [outer, len, inner] = [0, 1, 2].map(|dim| step.outputs[0].layout.shape[dim]);
    let items = outer * len.div_ceil(SCAN_CHUNK) * inner;
    let params = Params { items: items as u32, len: len as u32, inner: inner as u32, ..Zeroable::zeroed() };
    let (op, _) = combination(op, step.outputs[0].dtype);
    Launch::new(Shader::Scan, vec![op], params, step.views(), items.div_ceil(WORKGROUP))
}
