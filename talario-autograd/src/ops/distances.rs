//! Distances between vectors, and the losses that rank by them.

use talario_core::{Result, Shape, bail, broadcast_shapes, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::pointwise::InTermsOf::Output as OfOutput;
use super::pointwise::{elementwise, real};
use crate::{ComputeMode, Functional, Reduction, Tensor, Tensors};

#[ops]
impl Tensor {
    /// The distance of order `p` from each row of [.., n, features] to each of [.., m, features], as [.., n, m]. By
    /// default, Euclidean distances of more than 25 rows come from a matrix product, which loses digits of close pairs.
    #[op(samples("[2,a,c], [b,c], 1.5", "[a,c+3], [b,c+3], 2, 'use_mm_for_euclid_dist'"))]
    pub fn cdist(
        x1: &Tensor,
        x2: &Tensor,
        #[default(2.0)] p: f64,
        #[default("use_mm_for_euclid_dist_if_necessary")] compute_mode: ComputeMode,
    ) -> Result<Tensor> {
        /// Up to this many rows, PyTorch subtracts.
        const FEW_ROWS: usize = 25;
        /// Fusion never stores the terms, but the stream counts them against its memory until it is planned.
        const TERMS: usize = 1 << 23;
        let (a, b) = (x1.shape(), x2.shape());
        let (&[ref own @ .., n, features], &[ref others @ .., m, other_features]) = (&*a, &*b) else {
            bail!(Shape, "it takes matrices, not {a} and {b}");
        };
        ensure!(features == other_features, Shape, "the rows of {a} and {b} differ in length");
        ensure!(p >= 0.0, Argument, "p must be 0 or more, not {p}");
        x1.expect_float32("x1")?;
        x2.expect_float32("x2")?;
        let batch = broadcast_shapes(&Shape::new(own)?, &Shape::new(others)?)?;
        let by_product = match compute_mode {
            ComputeMode::ProductIfLarge => n.max(m) > FEW_ROWS,
            ComputeMode::Product => true,
            ComputeMode::Differences => false,
        };
        if p == 2.0 && by_product {
            let (x2, squares) = (x2.transpose(-1, -2)?, |x: &Tensor, dim| x.square()?.sum_with(dim, true, None));
            return root(&squares(x1, -1)?.add(&squares(&x2, -2)?)?.add_with(&x1.matmul(&x2)?, -2)?, p);
        }
        let terms_per_row =
            batch.iter().chain([&m, &features]).fold(1, |terms: usize, &size| terms.saturating_mul(size));
        let slabs = x1.split_with((TERMS / terms_per_row.max(1)).max(1) as i64, -2)?;
        let distances = slabs.iter().map(|rows| distances(&rows.unsqueeze(-2)?, &x2.unsqueeze(-3)?, p));
        Self::cat_with(&distances.collect::<Result<Tensors>>()?, -2)
    }
}

#[ops]
impl Functional {
    /// The norm of order `p` of `x1 - x2 + eps` along the last dimension.
    #[op(samples("[a,b], [a,b]"))]
    pub fn pairwise_distance(
        x1: &Tensor,
        x2: &Tensor,
        #[default(2.0)] p: f64,
        #[default(1e-6)] eps: f64,
        #[default(false)] keepdim: bool,
    ) -> Result<Tensor> {
        x1.sub(x2)?.add(eps)?.norm_with(p, -1, keepdim)
    }

    /// By how much `positive` fails to be nearer to `anchor` than `negative` is, by `margin`. With `swap`, the
    /// negative's distance is from the nearer of the other two.
    #[op(samples("[a,b+1], [a,b+1], [a,b+1], 2.5, swap=true"))]
    pub fn triplet_margin_loss(
        anchor: &Tensor,
        positive: &Tensor,
        negative: &Tensor,
        #[default(1.0)] margin: f64,
        #[default(2.0)] p: f64,
        #[default(1e-6)] eps: f64,
        #[default(false)] swap: bool,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
    ) -> Result<Tensor> {
        ensure!(margin > 0.0, Argument, "margin must be above 0, not {margin}");
        expect_same_rank([anchor, positive, negative])?;
        let distance = |x1, x2| Self::pairwise_distance_with(x1, x2, p, eps, false);
        let mut far = distance(anchor, negative)?;
        if swap {
            far = far.minimum(&distance(positive, negative)?)?;
        }
        let losses = distance(anchor, positive)?.add(margin)?.sub(&far)?.clamp_min(0.0)?;
        reduction.or_legacy(size_average, reduce).apply(losses)
    }

    /// By how much `input1` fails to be `margin` above `input2` where the target is 1, or below it where that is -1.
    #[op(samples("[a], [a], [a], 0.5"))]
    pub fn margin_ranking_loss(
        input1: &Tensor,
        input2: &Tensor,
        target: &Tensor,
        #[default(0.0)] margin: f64,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
    ) -> Result<Tensor> {
        expect_same_rank([input1, input2, target])?;
        let losses = input2.sub(input1)?.mul(target)?.add(margin)?.clamp_min(0.0)?;
        reduction.or_legacy(size_average, reduce).apply(losses)
    }

    /// One less the cosine of two vectors where the target is 1, and its excess over `margin` where that is -1.
    #[op(samples("[a+12,b+1], [a+12,b+1], nonzero[a+12], -0.2"))]
    pub fn cosine_embedding_loss(
        input1: &Tensor,
        input2: &Tensor,
        target: &Tensor,
        #[default(0.0)] margin: f64,
        #[default(None)] size_average: Option<bool>,
        #[default(None)] reduce: Option<bool>,
        #[default("mean")] reduction: Reduction,
    ) -> Result<Tensor> {
        const EPS: f64 = 1e-12;
        ensure!(
            target.dim() <= 1 && [input1.dim(), input2.dim()] == [target.dim() + 1; 2],
            Shape,
            "it takes two matrices and a target for each row, or two vectors and one target, not {}, {} and {}",
            input1.shape(),
            input2.shape(),
            target.shape()
        );
        let dot = |a: &Tensor, b: &Tensor| a.mul(b)?.sum_with(-1, false, None);
        let length = |x| dot(x, x)?.add(EPS)?.sqrt();
        let cosine = dot(input1, input2)?.div(&length(input1)?.mul(&length(input2)?)?)?;
        let apart = cosine.sub(margin)?.clamp_min(0.0)?.r#where(&target.eq(-1)?, 0.0)?;
        reduction.or_legacy(size_average, reduce).apply(cosine.neg()?.add(1.0)?.r#where(&target.eq(1)?, &apart)?)
    }
}

fn expect_same_rank(tensors: [&Tensor; 3]) -> Result<()> {
    let [a, b, c] = tensors.map(Tensor::shape);
    ensure!(
        a.len() == b.len() && b.len() == c.len(),
        Shape,
        "the shapes {a}, {b} and {c} must have as many dimensions"
    );
    Ok(())
}

/// Along the last dimension. Only the operands are kept for the gradient, and not their differences.
fn distances(a: &Tensor, b: &Tensor, p: f64) -> Result<Tensor> {
    let power = if p.is_infinite() { 1.0 } else { p };
    let terms = elementwise(
        [a.into(), b.into()],
        FLOAT,
        |[a, b]| match power {
            0.0 => (a - b).abs().sign().unless_nan(a - b, a - b),
            1.0 => (a - b).abs(),
            2.0 => a.squared_difference(b),
            _ => (a - b).abs().pow(power),
        },
        move |own, g, ends| {
            let difference = ends[own] - ends[1 - own];
            match power {
                0.0 => g.number(0.0),
                1.0 => g * difference.sign(),
                2.0 => g * (difference + difference),
                _ => {
                    difference.eq(0.0).select(0.0, g * difference.abs().pow(power - 1.0) * (difference.sign() * power))
                }
            }
        },
    )?;
    if p.is_infinite() && terms.size(-1)? > 0 {
        return terms.amax_with(-1, false);
    }
    let sums = terms.sum_with(-1, false, None)?;
    if power == 0.0 || power == 1.0 { Ok(sums) } else { root(&sums, p) }
}

/// The `p`th root of a sum that rounding may have left below 0. At 0 its gradient is 0.
fn root(sums: &Tensor, p: f64) -> Result<Tensor> {
    real(
        sums,
        |sum| if p == 2.0 { sum.relu().sqrt() } else { sum.pow(p.recip()) },
        OfOutput,
        move |g, y| y.eq(0.0).select(0.0, g / (if p == 2.0 { y } else { y.pow(p - 1.0) } * p)),
    )
}
