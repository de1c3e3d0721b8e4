//! Attention, a tile at a time, so that its memory is linear in the length of the sequences.
//!
//! Every sum of products is a chain of fused multiply-adds in ascending order, from +0. A score `x` is the chain of a
//! query and a key, times the scale, plus the mask. With `causal` it is -inf for a later key, and tiles that hold only
//! such scores are left out.
//!
//! Forward, a query takes the tiles of keys in order. With `base` the largest score so far, or 0 while that is -inf,
//! its total and its output are multiplied by `exp(earlier largest - base)`. Then each `p = exp(x - base)` is added
//! to the total, and `p * keep` goes on with the output's chain, where `keep` is the factor from dropout. At the end the
//! output is multiplied by `1 / total`, and `base + log(total)` is saved as the query's `logsumexp`. A total of 0 gives zeros,
//! and a `logsumexp` of +inf.
//!
//! Backward, `p = exp(x - logsumexp)`, and a score's gradient is `p * (chain(gradient, value) * keep - delta) * scale`.

use arrayvec::ArrayVec;

use super::rounding::rounded;
use super::{Kernel, Matrix, ReduceOp, map, record, reduce};
use crate::plan::Step;
use crate::precision::{self, Factors};
use crate::random::Key;
use crate::stream::Launch;
use crate::{Array, DType, Layout, Result, Shape};

/// The queries and the keys in a tile.
pub const ATTENTION_TILE: usize = 32;

/// The features of a head are a multiple of this, so that a row is whole vectors on any CPU.
pub const HEAD_GRANULE: usize = 16;

/// The most features of a head. A GPU keeps an output's row in registers.
pub const MAX_HEAD: usize = 256;

/// The inputs that come first, and are factors of products: the query, the key, the value and the output's gradient.
const FACTORS: usize = 4;

/// Which pass an [`Attention`] kernel is. A mask is the last input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttentionPass {
    /// From `[query, key, value]` to `[output, logsumexp]`.
    Forward,
    /// From `[query, key, value, output's gradient, logsumexp, delta]` to the gradients of the first three.
    Backward,
}

/// An attention kernel. Its scalars are the scale, dropout's probability, the factor of what that keeps, and its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attention {
    /// Which pass it is.
    pub pass: AttentionPass,
    /// Whether a query sees no later key.
    pub causal: bool,
    /// Whether weights are dropped. The random number of each is at its row-major index.
    pub dropout: bool,
    /// What the factors of its products may be rounded to. If they are, the order of sums is free too.
    pub factors: Factors,
}

impl Attention {
    /// The inputs and the outputs as batches of matrices, and the mask. All but the mask have contiguous rows.
    pub fn operands(&self, step: &Step) -> (Vec<Matrix>, Option<Matrix>) {
        let (inputs, mask) = step.inputs.split_at(if self.pass == AttentionPass::Forward { 3 } else { 6 });
        (inputs.iter().chain(&step.outputs).copied().map(Matrix::of).collect(), mask.first().copied().map(Matrix::of))
    }
}

/// The settings of one call, which its gradient shares.
#[derive(Clone, Copy)]
pub struct AttentionSettings {
    /// What scores are multiplied by.
    pub scale: f32,
    /// Whether a query sees no later key.
    pub causal: bool,
    /// The probability that a weight is dropped, and the key of the draw.
    pub dropout: Option<(f64, Key)>,
}

impl AttentionSettings {
    /// The output and what the gradient needs of it. The operands are float32 and not empty, and share up to three
    /// leading dimensions. The mask has the shape of the scores.
    pub fn forward(self, [query, key, value]: [&Array; 3], mask: Option<&Array>) -> Result<[Array; 2]> {
        let last = query.shape().len() - 1;
        let outputs = [laid_out_like(query, value.shape()[last])?, column(query)?];
        self.launch(AttentionPass::Forward, [query, key, value], &[], mask, &outputs)?;
        Ok(outputs)
    }

    /// The gradients of the query, the key and the value, from that of the output and from what `forward` returned.
    /// The inputs may be what [`super::saved_factor`] returned.
    pub fn backward(
        self,
        inputs: [&Array; 3],
        mask: Option<&Array>,
        gradient: &Array,
        [output, logsumexp]: [&Array; 2],
    ) -> Result<[Array; 3]> {
        let last = output.shape().len() - 1;
        assert!(gradient.shape() == output.shape() && logsumexp.shape()[..last] == inputs[0].shape()[..last]);
        let delta =
            reduce(&map([gradient, output], DType::Float32, |[g, y]| g * y)?, ReduceOp::Sum, |dim| dim == last)?;
        let [query, key, value] = inputs.map(|input| laid_out_like(input, input.shape()[last]));
        let gradients = [query?, key?, value?];
        self.launch(AttentionPass::Backward, inputs, &[gradient, logsumexp, &delta], mask, &gradients)?;
        Ok(gradients)
    }

    fn launch(
        self,
        pass: AttentionPass,
        heads: [&Array; 3],
        more: &[&Array],
        mask: Option<&Array>,
        outputs: &[Array],
    ) -> Result<()> {
        let [query, key, value] = heads.map(|head| head.shape().split_last_chunk::<2>().expect("matrices"));
        assert!(
            query.0 == key.0
                && key.0 == value.0
                && query.0.len() <= 3
                && query.1[1] == key.1[1]
                && key.1[0] == value.1[0]
        );
        assert!(
            [key.1[1], value.1[1]].iter().all(|&size| size > 0 && size <= MAX_HEAD && size % HEAD_GRANULE == 0)
                && key.1[0] > 0
        );
        assert!(mask.is_none_or(|mask| mask.shape().split_last_chunk() == Some((query.0, &[query.1[0], key.1[0]]))));
        let mut inputs = ArrayVec::<Array, 7>::new();
        for (at, input) in heads.iter().chain(more).enumerate() {
            let (size, stride) = input.layout().dims().next_back().expect("a matrix");
            let input = if size == 1 || stride == 1 { (*input).clone() } else { input.copy()? };
            inputs.push(if at < FACTORS { rounded(&input, query.1[0].min(key.1[0]))? } else { input });
        }
        inputs.extend(mask.cloned());
        let factors = if inputs[0].device().preferences().takes_16_bit_factors { FACTORS } else { 0 };
        let factors = factors.min(heads.len() + more.len());
        assert!(inputs[factors..].iter().all(|input| input.dtype() == DType::Float32));

        let (p, key) = self.dropout.unwrap_or((0.0, Key::fixed(0)));
        let word = |value: f32| u64::from(value.to_bits());
        let scalars = [
            word(self.scale),
            word(p as f32),
            word(if p < 1.0 { (1.0 - p).recip() as f32 } else { 0.0 }),
            bytemuck::cast(key.words()),
        ];
        let kernel = Kernel::Attention(Attention {
            pass,
            causal: self.causal,
            dropout: self.dropout.is_some(),
            factors: precision::factors(),
        });
        record(&Launch { scalars: &scalars, ..Launch::new(kernel, &inputs, outputs) })
    }
}

/// A new array with `features` columns, whose other dimensions lie in the order of those of `like`. So the heads that
/// were transposed out of a projection are transposed back without a copy.
fn laid_out_like(like: &Array, features: usize) -> Result<Array> {
    let (Layout { mut shape, strides, .. }, last) = (*like.layout(), like.shape().len() - 1);
    shape[last] = features;
    let mut order: Shape = (0..=last).collect();
    if !like.layout().repeats_elements() {
        order[..last].sort_unstable_by_key(|&dim| (std::cmp::Reverse(strides[dim]), dim));
    }
    let stored = Array::unwritten(order.iter().map(|&dim| shape[dim]).collect(), DType::Float32, like.device())?;
    Ok(stored.view(stored.layout().pick((0..=last).map(|dim| order.iter().position(|&own| own == dim).unwrap_or(dim)))))
}

/// A new contiguous array with one number for each row.
fn column(like: &Array) -> Result<Array> {
    let mut shape = *like.shape();
    let last = shape.len() - 1;
    shape[last] = 1;
    Array::unwritten(shape, DType::Float32, like.device())
}
