use bytemuck::{Pod, Zeroable};
use talario_core::plan::{Step, View};

use super::{Launch, WORKGROUP};
use crate::pipelines::Shader;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 2],
    count: u32,
    len: u32,
    inner: u32,
    padding: u32,
}

pub(super) fn launch(step: &Step) -> Launch {
    let View { dtype, layout, .. } = &step.outputs[0];
    let [count, len, inner] = [layout.shape.numel(), layout.shape[1], layout.shape[2]].map(|size| size as u32);
    let (params, groups) = (Params { count, len, inner, ..Zeroable::zeroed() }, (count as usize).div_ceil(WORKGROUP));
    Launch::new(Shader::Reverse, vec![dtype.size() as u32], params, step.views(), groups)
}
