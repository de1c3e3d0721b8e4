use bytemuck::{Pod, Zeroable};
use talario_core::kernel::{LANES, Op, Reduce, ReduceOp};
use talario_core::plan::Step;
use talario_core::{DType, MAX_RANK};

use super::pointwise::Mode;
use super::{Launch, WORKGROUP, dims};
use crate::Limits;
use crate::pipelines::Shader;

/// With this many results in columns, an invocation for each is enough to fill a GPU.
const MANY_RESULTS: usize = 1 << 15;

/// With fewer, more workgroups matter more than whole reads.
const FEW_RESULTS: usize = 1024;

/// The results in columns that a workgroup shares, so that it reads half a line of the cache at a time.
const COLUMNS: usize = 16;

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
    divisor: u32,
}

/// The opcode that `combine` in `arithmetic.glsl` takes, and the bits of its identity.
pub(super) fn combination(op: ReduceOp, dtype: DType) -> (u32, u64) {
    match (dtype, op.on_ints(), op.on_floats()) {
        (DType::Int64, (op, identity), _) => (Op::Int(op).code().into(), identity as u64),
        (_, _, (op, identity)) => (Op::Word(op).code().into(), identity.to_bits().into()),
    }
}

pub(super) fn launch(kernel: &Reduce, step: &Step, limits: Limits) -> Launch {
    let [kept, reduced] = kernel.split(step);
    let (results, chunks, len) = (kept.shape.numel(), step.outputs[0].layout.shape[1], reduced.shape.numel());
    let (op, identity) = combination(kernel.op, step.inputs[0].dtype);
    let by_columns = results > 1 && kept.strides.last() < reduced.strides.last();
    let (items_per_group, invocations) = match by_columns {
        _ if kernel.in_order => (WORKGROUP, WORKGROUP),
        // An invocation that has all the lanes would have as many copies of the prologue.
        _ if step.prologue.is_none() && (len <= LANES || by_columns && results * chunks >= MANY_RESULTS) => {
            (WORKGROUP, WORKGROUP)
        }
        true if results * chunks >= FEW_RESULTS => (COLUMNS, (COLUMNS * LANES).min(1 << limits.invocations.ilog2())),
        _ => (WORKGROUP / LANES, WORKGROUP),
    };
    let params = Params {
        // A mean keeps two sums, one in each half.
        identity: if kernel.divisor.is_some() { identity << 32 | identity } else { identity },
        divisor: kernel.divisor.unwrap_or(0),
        kept_shape: dims(&kept.shape),
        kept_strides: dims(&kept.strides),
        reduced_shape: dims(&reduced.shape),
        reduced_strides: dims(&reduced.strides),
        results: results as u32,
        chunks: chunks as u32,
        len: len as u32,
        ..Zeroable::zeroed()
    };
    let prologue = step.prologue.as_deref().map(|prologue| in_two_parts(prologue, kernel.kept));
    let ranks = prologue.as_ref().map_or([kept.rank(), reduced.rank()], |(_, ranks)| *ranks);
    // A long lane waits for memory, unless many of its loads are under way at once.
    let turns = match len.div_ceil(LANES) {
        16.. if limits.unroll => 16,
        turns => turns.next_power_of_two().min(4),
    };
    let sizes = [
        ranks[0],
        ranks[1],
        items_per_group,
        by_columns.into(),
        prologue.is_some().into(),
        turns,
        len.next_power_of_two().min(LANES),
        kernel.in_order.into(),
        kernel.divisor.is_some().into(),
        invocations,
    ];
    let constants = std::iter::once(op).chain(sizes.map(|size| size as u32)).collect();
    let launch =
        Launch::new(Shader::Reduce, constants, params, step.views(), (results * chunks).div_ceil(items_per_group));
    let Some((prologue, _)) = prologue else { return launch };
    launch.running(&prologue, turns, |view| match view.layout.strides[ranks[0]..].iter().all(|&stride| stride == 0) {
        _ if view.slot == step.inputs[0].slot => Mode::Attached,
        true => Mode::Uniform,
        false => Mode::InMemory,
    })
}

/// Merges a prologue's kept dimensions, and apart from them the reduced ones, so that finding an element seldom takes
/// a division. Returns the rank of each part too.
fn in_two_parts(prologue: &Step, kept: usize) -> (Step, [usize; 2]) {
    let [mut outer, inner] = [0..kept, kept..prologue.outputs[0].layout.rank()].map(|dims| {
        let mut part = prologue.clone();
        part.views_mut().for_each(|view| view.layout = view.layout.pick(dims.clone()));
        // The output is never stored, so its strides must not keep dimensions apart.
        part.outputs[0].layout.strides.fill(0);
        part.coalesce();
        part
    });
    let ranks = [&outer, &inner].map(|part| part.outputs[0].layout.rank());
    for (view, inner) in outer.views_mut().zip(inner.views()) {
        for (size, stride) in inner.layout.dims() {
            view.layout.shape.push(size);
            view.layout.strides.push(stride);
        }
    }
    (outer, ranks)
}
