//! Matrix products.

use talario_core::kernel::matmul;
use talario_core::{Array, DType, Result, Scalar, Shape, broadcast_shapes, ensure};
use talario_macros::ops;

use super::pointwise::stepwise;
use crate::tape::{Saved, is_grad_enabled};
use crate::{Functional, Tensor, Tensors};

#[ops]
impl Tensor {
    /// The matrix product. A vector counts as a row on the left and a column on the right, and leading dimensions
    /// are broadcast.
    #[op(samples(
        "[m,k], [k,n]",
        "[k], [k,n]",
        "[b,m,k], [k]",
        "[b,m,k], [k,n]",
        "[a,1,m,k], [b,k,n]",
        "[2,a,1,2,m,k], [2,a,b,1,k,2]",
        "[m,0], [0,n]",
        "[m+30,k+40], [k+40,n+70]",
        "[m,2100], [2100,2]",
        "int[b,m,k], int[k,n]"
    ))]
    pub fn matmul(&self, other: &Tensor) -> Result<Tensor> {
        let (a, b) = (self.shape(), other.shape());
        ensure!(!a.is_empty() && !b.is_empty(), Shape, "cannot multiply {a} by {b}; each needs at least one dimension");
        let (left, right) = (a[a.len() - 1], b[b.len().saturating_sub(2)]);
        ensure!(left == right, Shape, "cannot multiply {a} by {b}; the inner sizes {left} and {right} differ");
        if self.dtype() != other.dtype() || !matches!(self.dtype(), DType::Int64 | DType::UInt8) {
            self.expect_float32("the first factor")?;
            other.expect_float32("the second factor")?;
        }
        match (a.len(), b.len()) {
            (1, 1) if self.dtype().is_float() => dot_rows(self, other),
            (_, 1) if self.dtype().is_float() && self.array().layout().strides.last() == Some(&1) => {
                dot_rows(self, other)
            }
            (2, 1) => other.matmul(&self.t()?),
            (_, 1) => self.matmul(&other.unsqueeze(1)?)?.squeeze_with(-1),
            (_, 2) => rows_times(self, other, false, None),
            (1, _) => self.unsqueeze(0)?.matmul(other)?.squeeze_with(-2),
            _ => {
                let batch = broadcast_shapes(&Shape::new(&a[..a.len() - 2])?, &Shape::new(&b[..b.len() - 2])?)?;
                let stretch = |tensor: &Tensor, own: Shape| {
                    tensor.expand(batch.iter().chain(&own[own.len() - 2..]).copied().collect::<Shape>())
                };
                product(&stretch(self, a)?, &stretch(other, b)?, false, None)
            }
        }
    }

    /// The product of two matrices.
    #[op(samples("[m,k], [k,n]"))]
    pub fn mm(&self, mat2: &Tensor) -> Result<Tensor> {
        self.matmul_of_ranks(mat2, [2, 2], "two matrices")
    }

    /// The product of a matrix and a vector.
    #[op(samples("[m,k], [k]"))]
    pub fn mv(&self, vec: &Tensor) -> Result<Tensor> {
        self.matmul_of_ranks(vec, [2, 1], "a matrix and a vector")
    }

    /// The inner product of two vectors.
    #[op(samples("[k], [k]", "int[k], int[k]"))]
    pub fn dot(&self, tensor: &Tensor) -> Result<Tensor> {
        self.matmul_of_ranks(tensor, [1, 1], "two vectors")
    }

    /// The products of two equally long batches of matrices.
    #[op(samples("[b,m,k], [b,k,n]"))]
    pub fn bmm(&self, mat2: &Tensor) -> Result<Tensor> {
        ensure!(
            self.shape().first() == mat2.shape().first(),
            Shape,
            "the batches {} and {} differ in length",
            self.shape(),
            mat2.shape()
        );
        self.matmul_of_ranks(mat2, [3, 3], "two batches of matrices")
    }

    /// The matrix of each element of this vector times each of another.
    #[op(samples("[a], [b]", "int[a], [b]"))]
    pub fn outer(&self, vec2: &Tensor) -> Result<Tensor> {
        ensure!(
            self.dim() == 1 && vec2.dim() == 1,
            Shape,
            "it takes two vectors, not {} and {}",
            self.shape(),
            vec2.shape()
        );
        self.unsqueeze(1)?.mul(vec2)
    }

    /// `beta * self + alpha * mat1.mm(mat2)`. With a `beta` of 0, NaNs in this tensor do not reach the result.
    #[op(in_place, samples("[m,n], [m,k], [k,n]", "[m,n], [m,k], [k,n], 0.2, -0.6", "[m,n], [m,k], [k,n], 0"))]
    pub fn addmm(
        &self,
        mat1: &Tensor,
        mat2: &Tensor,
        #[default(1)] beta: Scalar,
        #[default(1)] alpha: Scalar,
    ) -> Result<Tensor> {
        self.plus_product(mat1.mm(mat2)?, beta, alpha)
    }

    /// `addmm` for a matrix times a vector.
    #[op(in_place, samples("[m], [m,k], [k], 0.2, -0.6"))]
    pub fn addmv(
        &self,
        mat: &Tensor,
        vec: &Tensor,
        #[default(1)] beta: Scalar,
        #[default(1)] alpha: Scalar,
    ) -> Result<Tensor> {
        self.plus_product(mat.mv(vec)?, beta, alpha)
    }

    /// `addmm` for two batches of matrices.
    #[op(in_place, samples("[b,m,n], [b,m,k], [b,k,n]"))]
    pub fn baddbmm(
        &self,
        batch1: &Tensor,
        batch2: &Tensor,
        #[default(1)] beta: Scalar,
        #[default(1)] alpha: Scalar,
    ) -> Result<Tensor> {
        self.plus_product(batch1.bmm(batch2)?, beta, alpha)
    }

    fn plus_product(&self, product: Tensor, beta: Scalar, alpha: Scalar) -> Result<Tensor> {
        let [beta, alpha] =
            [beta, alpha].map(|factor| if product.dtype().is_float() { factor } else { factor.to_i64().into() });
        let addend = match beta.to_f64() {
            0.0 => stepwise(Self::zeros_like(self)?.array().clone(), [self.into()]),
            1.0 => self.clone(),
            _ => self.mul(beta)?,
        };
        addend.expand(product.shape())?.add_with(&product, alpha)
    }

    fn matmul_of_ranks(&self, other: &Tensor, ranks: [usize; 2], wanted: &str) -> Result<Tensor> {
        ensure!(
            [self.dim(), other.dim()] == ranks,
            Shape,
            "it takes {wanted}, not {} and {}; matmul() broadcasts",
            self.shape(),
            other.shape()
        );
        self.matmul(other)
    }
}

#[ops]
impl Functional {
    /// `input` times the transpose of `weight`, plus `bias`. A weight that needs no gradient may be 16-bit.
    #[op(samples(
        "[m,k], [n,k], [n]",
        "[a,b,k], [n,k]",
        "[k], [n,k], [n]",
        "[m+12,k+8], [16*n,k+8], [16*n]",
        "[m,2100], [n,2100], [n]"
    ))]
    pub fn linear(input: &Tensor, weight: &Tensor, #[default(None)] bias: Option<&Tensor>) -> Result<Tensor> {
        if weight.dim() == 1 {
            return Self::linear_with(input, &weight.unsqueeze(0)?, bias)?.squeeze_with(-1);
        }
        let (x, w) = (input.shape(), weight.shape());
        ensure!(w.len() == 2, Shape, "the weight must have shape [outFeatures, inFeatures], not {w}");
        ensure!(
            x.last() == Some(&w[1]),
            Shape,
            "the input has shape {x}, but a weight of shape {w} takes {} features",
            w[1]
        );
        input.expect_float32("the input")?;
        if !weight.dtype().is_float() || weight.requires_grad() {
            weight.expect_float32("the weight")?;
        }
        if let Some(bias) = bias {
            bias.expect_float32("the bias")?;
            let fits = bias.dim() == 0 || bias.shape() == [w[0]] || bias.shape() == [1];
            ensure!(
                fits,
                Shape,
                "the bias has shape {}, but a weight of shape {w} gives {} features",
                bias.shape(),
                w[0]
            );
        }
        rows_times(input, weight, true, bias)
    }
}

pub(super) fn transposed(matrices: &Array) -> Array {
    let rank = matrices.shape().len();
    matrices.view(matrices.layout().transpose(rank - 2, rank - 1))
}

/// Every row of `input` times one vector. A GEMM would use one SIMD lane for that, and a reduction uses them all.
fn dot_rows(input: &Tensor, vector: &Tensor) -> Result<Tensor> {
    /// Fusion never stores the terms, but the stream counts them against its memory until it is planned.
    const TERMS: usize = 1 << 23;
    let sums = |rows: &Tensor| rows.mul(vector)?.sum_with(-1, false, None);
    if input.dim() == 1 || input.numel() <= TERMS {
        return sums(input);
    }
    let slabs = input.split((TERMS / (input.numel() / input.shape()[0])).max(1) as i64)?;
    Tensor::cat(&slabs.iter().map(sums).collect::<Result<Tensors>>()?)
}

/// Every row of `input` times one matrix, as a single product.
fn rows_times(input: &Tensor, matrix: &Tensor, transpose: bool, bias: Option<&Tensor>) -> Result<Tensor> {
    if input.dim() == 2 {
        return product(input, matrix, transpose, bias);
    }
    let mut shape = input.shape();
    let features = shape.remove(shape.len() - 1);
    let rows = product(&input.reshape_to(Shape::new(&[shape.numel(), features])?)?, matrix, transpose, bias)?;
    shape.push(rows.shape()[1]);
    rows.reshape_to(shape)
}

/// `a` times `b` or its transpose, plus a bias. The factors have the same leading dimensions.
fn product(a: &Tensor, b: &Tensor, transpose_b: bool, bias: Option<&Tensor>) -> Result<Tensor> {
    if !a.dtype().is_float() {
        return integer_product(&a.long()?, &b.long()?)?.to_dtype(a.dtype());
    }
    oriented_product([a, b], [false, transpose_b, false], bias)
}

/// A product of floats, in which the first factor, the second and the result may each be transposed.
fn oriented_product([a, b]: [&Tensor; 2], [ta, tb, tc]: [bool; 3], bias: Option<&Tensor>) -> Result<Tensor> {
    let orient = |matrices: &Array, transpose: bool| if transpose { transposed(matrices) } else { matrices.clone() };
    let right = orient(&b.array(), tb);
    let output = orient(&matmul(&orient(&a.array(), ta), &right, bias.map(Tensor::array).as_deref())?, tc);
    if !is_grad_enabled() {
        return Ok(Tensor::new(output));
    }
    // A gradient laid out like its factor needs no copy to become a weight's gradient, even through `t()`.
    let column_major = right.layout().strides.last() != Some(&1);
    let (saved_a, saved_b) = (Saved::factor_for(b, a), Saved::factor_for(a, b));
    Ok(Tensor::with_gradient(output, [Some(a), Some(b), bias], move |gradient, sink| {
        sink.give(0, || oriented_product([gradient, &saved_b.tensor()?], [tc, !tb, ta], None))?;
        sink.give(1, || match column_major {
            true => oriented_product([gradient, &saved_a.tensor()?], [!tc, ta, !tb], None),
            false => oriented_product([&saved_a.tensor()?, gradient], [!ta, tc, tb], None),
        })?;
        sink.give(2, || Ok(gradient.clone()))
    }))
}

/// Integers have no kernel of their own, so the terms are written out, as many at a time as fit a few megabytes.
fn integer_product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    const TERMS: usize = 1 << 20;
    let (depth, outputs) = (a.size(-1)?, a.numel() / a.size(-1)?.max(1) * b.size(-1)?);
    let slab = (TERMS / outputs.max(1)).max(1);
    let sum = |start: usize| {
        let (start, len) = (start as i64, slab.min(depth - start) as i64);
        a.narrow(-1, start, len)?
            .unsqueeze(-1)?
            .mul(&b.narrow(-2, start, len)?.unsqueeze(-3)?)?
            .sum_with(-2, false, None)
    };
    (slab..depth).step_by(slab).try_fold(sum(0)?, |total, start| total.add(&sum(start)?))
}
