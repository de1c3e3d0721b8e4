//! Sums, means and maxima of bags of embeddings.

use talario_core::kernel::{IndexUse, map, search};
use talario_core::{DType, Result, Shape, bail, ensure};
use talario_macros::ops;

use super::factories::generate;
use super::pointwise::refuse_where;
use crate::{BagMode, Combine, Functional, ScatterReduction, Tensor};

#[ops]
impl Functional {
    /// One vector for each bag of indices into `weight`. The bags are the rows of a matrix, or the runs of a list that
    /// start at `offsets`. `paddingIdx` is left out of them, and an empty bag gives zeros.
    #[op(samples(
        "index<a>[b,c], [a,d], mode='sum', perSampleWeights=[b,c]",
        "index<a>[b], [a,d], index<1>[2], paddingIdx=0",
        "index<a>[b,c], [a,d], mode='max'"
    ))]
    pub fn embedding_bag(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] offsets: Option<&Tensor>,
        #[default(None)] max_norm: Option<f64>,
        #[default(2.0)] norm_type: f64,
        #[default(false)] scale_grad_by_freq: bool,
        #[default("mean")] mode: BagMode,
        #[default(false)] sparse: bool,
        #[default(None)] per_sample_weights: Option<&Tensor>,
        #[default(false)] include_last_offset: bool,
        #[default(None)] padding_idx: Option<i64>,
    ) -> Result<Tensor> {
        weight.expect_floating("the weight")?;
        let (count, mut bags) = bags_of(input, offsets, include_last_offset)?;
        let (ids, device) = (input.flatten()?, weight.device());
        let mut vectors =
            Self::embedding_with(&ids, weight, padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)?
                .float()?;
        if let Some(factors) = per_sample_weights {
            ensure!(mode == BagMode::Sum, Argument, "perSampleWeights is only for the mode 'sum'");
            let (own, wanted) = (factors.shape(), input.shape());
            ensure!(own == wanted, Shape, "perSampleWeights has shape {own}, but the input has {wanted}");
            vectors = vectors.mul(&factors.flatten()?.unsqueeze(1)?)?;
        }
        // One more bag takes what is left out.
        if let Some(padding) = padding_idx {
            bags = bags.masked_fill(&ids.eq(padding.rem_euclid(weight.shape()[0] as i64))?, count as i64)?;
        }
        let start = |value: f64| Tensor::full([count + 1, weight.shape()[1]], value, &device);
        let sizes = || {
            Tensor::zeros_with(count + 1, DType::Int64, &device, false)?
                .scatter_with(0, &bags, 1, Combine::Add)?
                .unsqueeze(1)
        };
        let output = match mode {
            BagMode::Sum => start(0.0)?.index_add(0, &bags, &vectors)?,
            BagMode::Mean => start(0.0)?.index_add(0, &bags, &vectors)?.div(&sizes()?.clamp_min(1)?)?,
            BagMode::Max => first_maxima(&vectors, &bags, &start(f64::NEG_INFINITY)?)?,
        };
        output.narrow(0, 0, count as i64)?.to_dtype(weight.dtype())
    }
}

/// The largest of each feature in each bag, or 0 in an empty one. Of several, the first gets the gradient.
fn first_maxima(vectors: &Tensor, bags: &Tensor, lowest: &Tensor) -> Result<Tensor> {
    let (bags, len) = (bags.unsqueeze(1)?.expand_as(vectors)?, vectors.shape()[0]);
    let maxima = lowest.scatter_reduce(0, &bags, &vectors.detach(), ScatterReduction::Amax)?.gather(0, &bags)?;
    let rows = generate(Shape::new(&[len, 1])?, DType::Int64, &vectors.device(), |at| at)?;
    let candidates = map([&*vectors.array(), &*maxima.array(), &rows], DType::Int64, |[x, maximum, row]| {
        x.matches(maximum).select(row, len as i64)
    })?;
    let none = Tensor::full(lowest.shape(), len as i64, &vectors.device())?;
    let winners = none.scatter_reduce(0, &bags, &Tensor::new(candidates), ScatterReduction::Amin)?;
    Functional::pad(vectors, &[0, 0, 0, 1])?.gather(0, &winners)
}

/// How many bags there are, and which each index is in. Those past the last offset are in one more.
fn bags_of(input: &Tensor, offsets: Option<&Tensor>, has_end: bool) -> Result<(usize, Tensor)> {
    const DISORDERED: &IndexUse = &IndexUse::Flags {
        op: "embeddingBag",
        complaint: "the offsets must start at 0, and ascend to no more than the number of indices",
    };
    let (len, device) = (input.numel() as i64, input.device());
    let offsets = match (&*input.shape(), offsets) {
        (&[rows, each], None) => {
            let bags = generate(Shape::new(&[len as usize])?, DType::Int64, &device, |at| at.quotient(each as i64))?;
            return Ok((rows, Tensor::new(bags)));
        }
        ([_], Some(offsets)) if offsets.dim() == 1 && offsets.numel() >= usize::from(has_end) => offsets,
        _ => bail!(
            Shape,
            "it takes a matrix of indices, or a list of them with a list of offsets, not {}",
            input.shape()
        ),
    };
    ensure!(offsets.dtype() == DType::Int64, DType, "the offsets must be int64, not {}", offsets.dtype());
    if offsets.numel() == 0 {
        return Ok((0, Tensor::zeros_like(input)?));
    }
    refuse_where(&offsets.diff()?.array(), DISORDERED, |size| size.lt(0))?;
    refuse_where(&offsets.array(), DISORDERED, |start| {
        start.lt(0) | start.gt(len) | (start.index().eq(0) & start.ne(0))
    })?;
    let places = generate(Shape::new(&[1, len as usize])?, DType::Int64, &device, |at| at)?;
    let started = Tensor::new(search(&offsets.unsqueeze(0)?.array(), &places)?);
    Ok((offsets.numel() - usize::from(has_end), started.flatten()?.sub(1)?.clamp_min(0)?))
}
