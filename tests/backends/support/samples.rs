//! Random arguments for an op's sample.

use talario::DType;
use talario_autograd::registry::Op;
use talario_autograd::registry::samples::{self, Holds};

use super::data::{Data, Random};

#[derive(Clone)]
pub struct Sampled {
    pub data: Data,
    pub differentiable: bool,
}

pub type Arg = samples::Arg<Sampled>;

/// One argument for each of the op's parameters. With `wild`, floats are any bits at all, unless they are probabilities.
pub fn arguments(op: &Op, sample: &'static str, random: &mut Random, wild: bool) -> Vec<Arg> {
    let args = op.read_sample(sample, || {
        let most = if random.below(4) == 0 { 19 } else { 5 };
        1 + random.below(most) as i64
    });
    let mut draw = |(holds, shape): &(Holds, Vec<usize>)| Sampled {
        data: random.data(shape, holds.dtype(), |random| element(*holds, random, wild)),
        differentiable: holds.dtype().is_float() && *holds != Holds::Constant,
    };
    args.iter().map(|arg| arg.map(&mut draw)).collect()
}

fn element(holds: Holds, random: &mut Random, wild: bool) -> f32 {
    match holds {
        Holds::Unit => random.between(0.05, 0.95),
        _ if wild && holds.dtype().is_float() => random.wild(),
        Holds::Any(DType::Float32) => random.between(-3.0, 3.0),
        Holds::Any(DType::Int64) => random.below(13) as f32 - 6.0,
        Holds::Any(DType::UInt8) => random.below(256) as f32,
        Holds::Any(DType::Bool) => random.below(2) as f32,
        Holds::Any(_) => random.below(129) as f32 / 16.0 - 4.0,
        Holds::Positive | Holds::Constant => random.between(0.25, 3.0),
        Holds::Large => random.between(10.0, 20.0),
        Holds::Sparse => random.between(0.5, 2.0) * random.below(4).min(1) as f32,
        Holds::Nonzero => (1 + random.below(6)) as f32 * [1.0, -1.0][random.below(2)],
        Holds::IndicesBelow(bound) => random.below(bound) as f32,
    }
}
