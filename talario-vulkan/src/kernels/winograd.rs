use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{Correlation, Winograd};
use talario_core::plan::Step;

use super::{Divisor, Launch, WORKGROUP};
use crate::pipelines::Shader;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 4],
    rows: Divisor,
    tiles: Divisor,
    tiles_across: Divisor,
    count: u32,
    plane: [u32; 2],
    padding: [i32; 2],
    strides: [u32; 2],
    pitch: u32,
    scales: [f32; 3],
    fallback: Fallback,
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
struct Fallback {
    /// The channels, rows and columns of an image.
    image: [u32; 3],
    padding: [i32; 2],
    /// Those of the filters, or of the output's gradient.
    factor_shape: [u32; 4],
    factor_strides: [u32; 2],
    is_flipped: u32,
}

pub(super) fn launch(Winograd { transform, tiles, padding, fallback, .. }: &Winograd, step: &Step) -> Launch {
    let (from, to) = (&step.inputs[0], &step.outputs[0]);
    let (planes, matrices) = if transform.is_inverse() { (to, from) } else { (from, to) };
    let (shape, strides, rows) = (planes.layout.shape, planes.layout.strides, matrices.layout.shape[1]);
    let count = rows * shape[1];
    let fallback = fallback.map(|Correlation { padding, is_flipped }| Fallback {
        image: [1, 2, 3].map(|dim| step.inputs[1].layout.shape[dim] as u32),
        padding: padding.map(|padding| padding as i32),
        factor_shape: [0, 1, 2, 3].map(|dim| step.inputs[2].layout.shape[dim] as u32),
        factor_strides: [0, 1].map(|dim| step.inputs[2].layout.strides[dim] as u32),
        is_flipped: is_flipped.into(),
    });
    let params = Params {
        operands: [0; 4],
        rows: Divisor::new(rows),
        tiles: Divisor::new(tiles[0] * tiles[1]),
        tiles_across: Divisor::new(tiles[1]),
        count: count as u32,
        plane: [shape[2] as u32, shape[3] as u32],
        padding: padding.map(|padding| padding as i32),
        strides: [strides[0] as u32, strides[1] as u32],
        pitch: matrices.layout.strides[0] as u32,
        scales: Winograd::SCALES,
        fallback: fallback.unwrap_or_default(),
    };
    let views = [planes, matrices].into_iter().chain(&step.inputs[1..]);
    Launch::new(Shader::Winograd, vec![*transform as u32], params, views, count.div_ceil(WORKGROUP))
}
