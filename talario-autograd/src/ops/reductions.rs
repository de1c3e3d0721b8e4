//! Sums and products, over dimensions and running along one.

use talario_core::kernel::{ReduceOp, map, reduce, scan};
use talario_core::{DType, Result, ensure};
use talario_macros::ops;

use super::formula::mapped;
use super::reduced::{Reduced, widened};
use super::{FLOAT, cast};
use crate::tape::{Saved, is_grad_enabled, through};
use crate::{Ints, Tensor};

#[ops]
impl Tensor {
    /// The sum over some dimensions, or over all. Integers and bools are summed as int64.
    #[op(samples(
        "[a,b]",
        "[a,b,c], (0,-1)",
        "[a,b], 0, true",
        "[a,2100], 1",
        "[2100,9], 0",
        "[150,a+130], 0",
        "bool[a,b], 1",
        "[a,0], 1",
        "[]"
    ))]
    pub fn sum(
        &self,
        #[default(None)] dim: Ints,
        #[default(false)] keepdim: bool,
        #[default(None)] dtype: Option<DType>,
    ) -> Result<Tensor> {
        let ((input, dtype), reduced) = (self.accumulating_in(dtype)?, Reduced::of(self, dim, keepdim)?);
        let output = reduced.result(&reduced.apply(&input.array(), ReduceOp::Sum)?, dtype)?;
        Ok(input.chain(output, move |gradient| reduced.spread(gradient)))
    }

    /// The mean over some dimensions, or over all.
    #[op(samples(
        "[a,b]",
        "[a,b,c], (1,2), true",
        "[a,b], -2",
        "[a,2100], 1",
        "[2100,9], 0",
        "u8[a,b], 0, dtype=float32"
    ))]
    pub fn mean(
        &self,
        #[default(None)] dim: Ints,
        #[default(false)] keepdim: bool,
        #[default(None)] dtype: Option<DType>,
    ) -> Result<Tensor> {
        let (dtype, reduced) = (dtype.unwrap_or(self.dtype()), Reduced::of(self, dim, keepdim)?);
        ensure!(
            dtype.is_float(),
            DType,
            "the input must be floating point, not {dtype}; convert it with to(), or pass a dtype"
        );
        let (input, count) = (self.to_dtype(dtype)?, reduced.count() as f64);
        let mean = reduced.mean(&input.array())?;
        Ok(input.chain(reduced.result(&mean, dtype)?, move |gradient| {
            reduced.spread(&mapped([gradient], dtype, |[g]| g / count)?)
        }))
    }

    /// The product along a dimension, or of all elements. Integers and bools are multiplied as int64.
    #[op(samples("[a,3]", "[a,b,c], 1, true", "sparse[a,4], 1", "int[a,4], -1", "[a,0], 1"))]
    pub fn prod(
        &self,
        #[default(None)] dim: Option<i64>,
        #[default(false)] keepdim: bool,
        #[default(None)] dtype: Option<DType>,
    ) -> Result<Tensor> {
        let ((input, dtype), reduced) =
            (self.accumulating_in(dtype)?, Reduced::of(self, dim.map(Ints::from).unwrap_or_default(), keepdim)?);
        let (output, saved) = (reduced.apply(&input.array(), ReduceOp::Prod)?, Saved::new(&input));
        Ok(Self::with_gradient(reduced.result(&output, dtype)?, [Some(&input)], move |gradient, sink| {
            if is_grad_enabled() && reduced.count() > 0 {
                return through([saved.tensor()?], gradient, sink, |[x]| {
                    let lines = if dim.is_some() { x.at_least_1d()? } else { x.flatten()? };
                    let dim = dim.unwrap_or(0);
                    lines.running_products(dim)?.select(dim, -1)?.reshape_to(gradient.shape())
                });
            }
            // The product of the others, without dividing by a zero.
            let x = &saved.array()?;
            let zeros = reduced.apply(&map([x], FLOAT, |[x]| x.eq(0.0))?, ReduceOp::Sum)?;
            let rest = reduced.apply(&map([x], FLOAT, |[x]| x.eq(0.0).select(1.0, x))?, ReduceOp::Prod)?;
            sink.give(0, || {
                mapped([&reduced.spread(gradient)?, x, &zeros, &rest], FLOAT, |[g, x, zeros, rest]| {
                    zeros.eq(x.eq(0.0)).select(g * x.eq(0.0).select(rest, rest / x), 0.0)
                })
            })
        }))
    }

    /// Whether no element is zero, over some dimensions or over all.
    #[op(not_differentiable, samples("bool[a,2]", "sparse[a,b,2], (0,2), true", "u8[a,b], 1", "[a,0], 1"))]
    pub fn all(&self, #[default(None)] dim: Ints, #[default(false)] keepdim: bool) -> Result<Tensor> {
        self.finds(false, dim, keepdim)
    }

    /// Whether any element is not zero, over some dimensions or over all.
    #[op(not_differentiable, samples("bool[2]", "bool[a,2], -1", "[0]"))]
    pub fn any(&self, #[default(None)] dim: Ints, #[default(false)] keepdim: bool) -> Result<Tensor> {
        self.finds(true, dim, keepdim)
    }

    /// The running sum along a dimension. Integers and bools are summed as int64.
    #[op(in_place, samples("[a,b], 1", "[a,b,c], -2", "int[a,b], 0", "[2,600,a], 1", "[a+4,300], 1", "[], 0"))]
    pub fn cumsum(&self, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
        let ((input, dtype), axis) = (self.accumulating_in(dtype)?, self.resolve_dim(dim)?);
        let output = cast(&scan(&widened(&input.array())?, ReduceOp::Sum, axis)?, dtype)?;
        Ok(input.chain(output, move |gradient| gradient.sums_to_the_end(dim)))
    }

    /// The running product along a dimension. Integers and bools are multiplied as int64.
    #[op(in_place, samples("[a,4], 1", "sparse[5,b], 0", "int[a,4], -1"))]
    pub fn cumprod(&self, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
        let ((input, dtype), axis) = (self.accumulating_in(dtype)?, self.resolve_dim(dim)?);
        let output = cast(&scan(&widened(&input.array())?, ReduceOp::Prod, axis)?, dtype)?;
        let saved = Saved::new(&input);
        Ok(Self::with_gradient(output, [Some(&input)], move |gradient, sink| {
            if is_grad_enabled() {
                return through([saved.tensor()?], gradient, sink, |[x]| {
                    x.at_least_1d()?.running_products(dim)?.reshape_to(x.shape())
                });
            }
            // Past the first zero nothing has a gradient. That zero's own is found with a 1 in its place.
            let (x, gradient) = (&saved.array()?, &*gradient.array());
            let zeros = scan(&map([x], FLOAT, |[x]| x.eq(0.0))?, ReduceOp::Sum, axis)?;
            let products = scan(
                &map([x, &zeros], FLOAT, |[x, zeros]| (x.eq(0.0) & zeros.eq(1.0)).select(1.0, x))?,
                ReduceOp::Prod,
                axis,
            )?;
            let terms = |count: f64| {
                map([gradient, &products, &zeros], FLOAT, |[g, y, zeros]| zeros.eq(count).select(g * y, 0.0))
            };
            let before = Self::new(terms(0.0)?).sums_to_the_end(dim)?;
            let from = reduce(&terms(1.0)?, ReduceOp::Sum, |dim| dim == axis)?;
            sink.give(0, || {
                mapped([x, &zeros, &before, &from], FLOAT, |[x, zeros, before, from]| {
                    zeros.eq(0.0).select(before / x, (x.eq(0.0) & zeros.eq(1.0)).select(from, 0.0))
                })
            })
        }))
    }

    /// This tensor converted to the dtype that was asked for, and the dtype of its sum.
    fn accumulating_in(&self, dtype: Option<DType>) -> Result<(Tensor, DType)> {
        let own = if self.dtype().is_float() { self.dtype() } else { DType::Int64 };
        Ok((self.to_dtype(dtype.unwrap_or(self.dtype()))?, dtype.unwrap_or(own)))
    }

    /// `cumprod` by Hillis and Steele's doubling. It only multiplies, so all its derivatives hold at zeros too.
    fn running_products(&self, dim: i64) -> Result<Tensor> {
        let len = self.size(dim)? as i64;
        let mut reaches = std::iter::successors(Some(1), |reach| Some(2 * reach)).take_while(|&reach| reach < len);
        reaches.try_fold(self.float()?, |products, reach| {
            let later = products.narrow(dim, reach, len - reach)?.mul(&products.narrow(dim, 0, len - reach)?)?;
            Self::cat_with(&[products.narrow(dim, 0, reach)?, later], dim)
        })
    }

    fn sums_to_the_end(&self, dim: i64) -> Result<Tensor> {
        self.flip(dim)?.cumsum(dim)?.flip(dim)
    }

    /// `any` if `truth` is set, and `all` if it is not.
    fn finds(&self, truth: bool, dim: Ints, keepdim: bool) -> Result<Tensor> {
        let dtype = if self.dtype() == DType::UInt8 { DType::UInt8 } else { DType::Bool };
        if !dim.is_none() && dim.items()?.is_empty() {
            return self.ne(0)?.to_dtype(dtype);
        }
        let reduced = Reduced::of(self, dim, keepdim)?;
        let found = reduced.apply(&map([&*self.array()], FLOAT, |[x]| x.cast(DType::Bool) ^ !truth)?, ReduceOp::Sum)?;
        reduced.result(&map([&found], dtype, |[found]| found.gt(0.0) ^ !truth)?, dtype).map(Self::new)
    }
}
