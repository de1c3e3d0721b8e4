use bytemuck::{Pod, Zeroable};
use talario_core::kernel::Sort;
use talario_core::plan::Step;

use super::{Launch, WORKGROUP};
use crate::pipelines::Shader;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 4],
    count: u32,
    len: u32,
    run: u32,
    keep: u32,
}

enum Mode {
    FirstPass,
    Merge,
    Search,
}

pub(super) fn pass(kernel: &Sort, step: &Step) -> Launch {
    match kernel.merged_run {
        None => launch(Mode::FirstPass, 0, kernel.keep, step),
        Some(run) => launch(Mode::Merge, run, kernel.keep, step),
    }
}

pub(super) fn search(step: &Step) -> Launch {
    launch(Mode::Search, step.inputs[0].layout.shape[1], 0, step)
}

fn launch(mode: Mode, run: usize, keep: usize, step: &Step) -> Launch {
    let shape = step.outputs[0].layout.shape;
    let [count, len, run, keep] = [shape.numel(), shape[1], run, keep].map(|size| size as u32);
    let params = Params { operands: [0; 4], count, len, run, keep };
    Launch::new(Shader::Sort, vec![mode as u32], params, step.views(), shape.numel().div_ceil(WORKGROUP))
}
