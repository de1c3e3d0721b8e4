//! Ops that take each element from one of several operands.

use talario_core::kernel::{Expr, map};
use talario_core::{DType, Result, Scalar, Shape, bail, ensure};
use talario_macros::ops;

use super::conversions::expect_to_fit;
use super::factories::generate;
use super::formula::mapped;
use super::partials::share;
use super::pointwise::{combine, elementwise};
use super::{EXACT_FLOATS, FLOAT};
use crate::arguments::result_type;
use crate::tape::Saved;
use crate::{Operand, Tensor};

#[ops]
impl Tensor {
    /// `self` where `condition` is true, and `other` elsewhere.
    #[op(samples("[a,b], bool[a,b], [b]", "[a], bool[b,a], -1.5", "int[a], bool[a], u8[a]", "int[a], bool[], [a]"))]
    pub fn r#where(&self, condition: &Tensor, other: Operand<'_>) -> Result<Tensor> {
        choose(condition, self.into(), other, self.result_type(other))
    }

    /// `value` where `mask` is true, and `self` elsewhere.
    #[op(
        in_place,
        samples("[a,b], bool[b], -2.5", "[a,b], bool[a,b], []", "int[a], bool[a], 7", "bool[a], bool[a], true")
    )]
    pub fn masked_fill(&self, mask: &Tensor, value: Operand<'_>) -> Result<Tensor> {
        let value = match value {
            Operand::Scalar(number) => {
                expect_to_fit(number, self.dtype())?;
                // As a float, it would take an int64 tensor's other elements through float32.
                Operand::Scalar(if self.dtype() == DType::Int64 { Scalar::Int(number.to_i64()) } else { number })
            }
            Operand::Tensor(tensor) => {
                ensure!(tensor.dim() == 0, Shape, "the value must have shape [], not {}", tensor.shape());
                return choose(mask, (&tensor.to_dtype(self.dtype())?).into(), self.into(), self.dtype());
            }
        };
        choose(mask, value, self.into(), self.dtype())
    }

    /// The larger of each pair of elements, or NaN if either is. Equal ones share the gradient.
    #[op(samples("[a,b], [b]", "[a], 0.5", "int[a], int[a]", "bool[a], bool[a]"))]
    pub fn maximum(&self, other: Operand<'_>) -> Result<Tensor> {
        elementwise(
            [self.into(), other],
            self.result_type(other),
            |[a, b]| a.max(b),
            |own, g, x| share(g, x[own], x[1 - own]),
        )
    }

    /// The smaller of each pair of elements, or NaN if either is. Equal ones share the gradient.
    #[op(samples("[a,b], [a,1]", "u8[a], int[a]"))]
    pub fn minimum(&self, other: Operand<'_>) -> Result<Tensor> {
        elementwise(
            [self.into(), other],
            self.result_type(other),
            |[a, b]| a.min(b),
            |own, g, x| share(g, x[1 - own], x[own]),
        )
    }

    /// Each element raised to `min`, then lowered to `max`.
    #[op(in_place, samples("[a,b], -1, 0.5", "[a,b], [b], [a,1]", "[a], None, [a]", "[a], 0", "int[a], -2, 3"))]
    pub fn clamp(
        &self,
        #[default(None)] min: Option<Operand<'_>>,
        #[default(None)] max: Option<Operand<'_>>,
    ) -> Result<Tensor> {
        let (x, dtype) = (self.into(), result_type([Some(self.into()), min, max].into_iter().flatten()));
        match (min, max) {
            (None, None) => bail!(Argument, "it needs a min, a max or both"),
            (Some(min), None) => elementwise(
                [x, min],
                dtype,
                |[x, min]| x.max(min),
                |position, g, [x, min]| if position == 0 { x.ge(min) } else { x.lt(min) }.select(g, 0.0),
            ),
            (None, Some(max)) => elementwise(
                [x, max],
                dtype,
                |[x, max]| x.min(max),
                |position, g, [x, max]| if position == 0 { x.le(max) } else { x.gt(max) }.select(g, 0.0),
            ),
            (Some(min), Some(max)) => elementwise(
                [x, min, max],
                dtype,
                |[x, min, max]| x.clamp(min, max),
                |position, g, [x, min, max]| {
                    let chosen = match position {
                        0 => x.ge(min) & x.le(max),
                        1 => x.lt(min) & min.lt(max),
                        _ => x.gt(max) | max.lt(min),
                    };
                    chosen.select(g, 0.0)
                },
            ),
        }
    }

    /// Each element raised to `min`.
    #[op(in_place, samples("[a,b], 0.5"))]
    pub fn clamp_min(&self, min: Operand<'_>) -> Result<Tensor> {
        self.clamp_with(min, None)
    }

    /// Each element lowered to `max`.
    #[op(in_place, samples("[a,b], [b]"))]
    pub fn clamp_max(&self, max: Operand<'_>) -> Result<Tensor> {
        self.clamp_with(None, max)
    }

    /// Each matrix with zeros above a diagonal: the main one, or one that far to its right.
    #[op(in_place, samples("[a,b]", "[a,b,c], -1", "bool[a,b], 2"))]
    pub fn tril(&self, #[default(0)] diagonal: i64) -> Result<Tensor> {
        self.keep_diagonals(|own| own.le(diagonal))
    }

    /// Each matrix with zeros below a diagonal: the main one, or one that far to its right.
    #[op(in_place, samples("[a,b]", "int[a,b,c], 1"))]
    pub fn triu(&self, #[default(0)] diagonal: i64) -> Result<Tensor> {
        self.keep_diagonals(|own| own.ge(diagonal))
    }

    fn keep_diagonals(&self, is_kept: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>) -> Result<Tensor> {
        ensure!(self.dim() >= 2, Shape, "it takes matrices, not a tensor of shape {}", self.shape());
        let [height, width] = [2, 1].map(|back| self.shape()[self.dim() - back]);
        let dtype = if height.max(width) < EXACT_FLOATS { FLOAT } else { DType::Int64 };
        let [rows, columns] =
            [[height, 1], [1, width]].map(|shape| generate(Shape::new(&shape)?, dtype, &self.device(), |at| at));
        let kept = map([&rows?, &columns?], DType::Bool, |[row, column]| is_kept(column - row))?;
        choose(&Tensor::new(kept), self.into(), false.into(), self.dtype())
    }
}

fn choose(condition: &Tensor, if_true: Operand<'_>, if_false: Operand<'_>, dtype: DType) -> Result<Tensor> {
    ensure!(
        condition.dtype() == DType::Bool,
        DType,
        "a mask must be bool, not {}; convert it with bool()",
        condition.dtype()
    );
    let output = combine([condition.into(), if_true, if_false], dtype, |[holds, a, b]| holds.select(a, b))?;
    let saved = Saved::constant(&condition.array());
    Ok(Tensor::with_gradient(output, [if_true.tensor(), if_false.tensor()], move |gradient, sink| {
        sink.give(0, || mapped([gradient, &saved], dtype, |[g, holds]| holds.select(g, 0.0)))?;
        sink.give(1, || mapped([gradient, &saved], dtype, |[g, holds]| holds.select(0.0, g)))
    }))
}
