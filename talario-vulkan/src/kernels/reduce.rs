use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{LANES, Op, Reduce, ReduceOp};
use talario_core::plan::Step;
use talario_core::{DType, MAX_RANK};

use super::{Launch, WORKGROUP, dims};
use crate::pipelines::Shader;

/// With this many results in columns, an invocation for each is enough to fill a GPU.
const MANY_RESULTS: usize = 1 << 15;

/// The results in columns that a workgroup shares. Eight floats are the smallest read that memory serves.
const COLUMNS: usize = 8;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    operands: [u64; 2],
    identity: u64,
    kept_shape: [u32; MAX_RANK],
    kept_strides: [u32; MAX_RANK],
    reduced_shape: [u32; MAX_RANK],
    reduced_strides: [u32; MAX_RANK],
    results: u32,
    chunks: u32,
    len: u32,
    padding: u32,
}

/// The opcode that `combine.glsl` takes, and the bits of its identity.
pub(super) fn combination(op: ReduceOp, dtype: DType) -> (u32, u64) {
    match (dtype, op.on_ints(), op.on_floats()) {
        (DType::Int64, (op, identity), _) => (Op::Int(op).code().into(), identity as u64),
        (_, _, (op, identity)) => (Op::Word(op).code().into(), identity.to_bits().into()),
    }
}

pub(super) fn launch(kernel: &Reduce, step: &Step) -> Launch {
    let [kept, reduced] = kernel.split(step);
    let (results, chunks, len) = (kept.shape.numel(), step.outputs[0].layout.shape[1], reduced.shape.numel());
    let (op, identity) = combination(kernel.op, step.inputs[0].dtype);
    let by_columns = results > 1 && kept.strides.last() < reduced.strides.last();
    let items_per_group = match by_columns {
        _ if len <= LANES => WORKGROUP,
        true if results * chunks >= MANY_RESULTS => WORKGROUP,
        true => COLUMNS,
        false => WORKGROUP / LANES,
    };
    let params = Params {
        identity,
        kept_shape: dims(&kept.shape),
        kept_strides: dims(&kept.strides),
        reduced_shape: dims(&reduced.shape),
        reduced_strides: dims(&reduced.strides),
        results: results as u32,
        chunks: chunks as u32,
        len: len as u32,
        ..Zeroable::zeroed()
    };
    let constants = vec![op, kept.rank() as u32, reduced.rank() as u32, items_per_group as u32, by_columns.into()];
    Launch::new(Shader::Reduce, constants, params, step.views().copied(), (results * chunks).div_ceil(items_per_group))
}
