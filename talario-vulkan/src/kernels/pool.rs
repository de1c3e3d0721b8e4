use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{Divisor, Pool, PoolPass};
use talario_core::plan::Step;

use super::{Launch, WORKGROUP};
use crate::pipelines::Shader;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 3],
    input_size: [u32; 2],
    output_size: [u32; 2],
    padding: [u32; 2],
    count: u32,
    divisor: f32,
}

pub(super) fn launch(Pool { pass, pooling }: &Pool, step: &Step) -> Launch {
    let (pass, divisor, positions) = match *pass {
        PoolPass::Max => (0, Divisor::Inside, step.outputs.get(1)),
        PoolPass::MaxGradient => (1, Divisor::Inside, step.inputs.get(1)),
        PoolPass::Average(divisor) => (2, divisor, None),
        PoolPass::AverageGradient(divisor) => (3, divisor, None),
    };
    let (rule, divisor) = match divisor {
        Divisor::Inside => (0, 0.0),
        Divisor::Padded => (1, 0.0),
        Divisor::Fixed(divisor) => (2, divisor as f32),
    };
    let pair = |sizes: [usize; 2]| sizes.map(|size| size as u32);
    let count = step.outputs[0].layout.shape.numel();
    let params = Params {
        operands: [0; 3],
        input_size: pair(pooling.input),
        output_size: pair(pooling.output),
        padding: pair(pooling.padding),
        count: count as u32,
        divisor,
    };
    // An adaptive window follows the input's size, which must not choose the pipeline.
    let kernel = if pooling.is_adaptive { [1; 2] } else { pooling.kernel };
    let mut constants = [[pass, rule], pair(kernel), pair(pooling.stride), pair(pooling.dilation)].concat();
    constants.extend([pooling.is_adaptive, positions.is_some()].map(u32::from));
    let views = [&step.inputs[0], &step.outputs[0]].into_iter().chain(positions);
    let launch = Launch::new(Shader::Pool, constants, params, views, count.div_ceil(WORKGROUP));
    let windows = (count as u64).saturating_mul((kernel[0] * kernel[1]) as u64);
    Launch { work: launch.work.saturating_add(windows), ..launch }
}
