//! Variances and norms.

use talario_core::kernel::{Expr, Input, ReduceOp, fill, map};
use talario_core::{Array, Result, broadcast_shapes, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::formula::mapped;
use super::reduced::Reduced;
use crate::arguments::{DimsOrFlag, resolve_dim};
use crate::tape::{Saved, is_grad_enabled, no_grad};
use crate::{Functional, Ints, Tensor};

#[ops]
impl Tensor {
    /// The variance over some dimensions, or over all. It divides by the number of elements less `correction`.
    #[op(rust_only)]
    pub fn var(
        &self,
        #[default(None)] dim: Ints,
        #[default(1.0)] correction: f64,
        #[default(false)] keepdim: bool,
    ) -> Result<Tensor> {
        self.spread_of(dim, correction, keepdim, false)
    }

    /// The square root of `var`. Where it is 0, so is its gradient.
    #[op(rust_only)]
    pub fn std(
        &self,
        #[default(None)] dim: Ints,
        #[default(1.0)] correction: f64,
        #[default(false)] keepdim: bool,
    ) -> Result<Tensor> {
        self.spread_of(dim, correction, keepdim, true)
    }

    /// The variance or its root. Elements are measured from the first, in a unit near the largest, so that no square
    /// overflows or vanishes, and a large mean costs no digits.
    fn spread_of(&self, dim: Ints, correction: f64, keepdim: bool, is_root: bool) -> Result<Tensor> {
        self.expect_floating("the input")?;
        let (reduced, input) = (Reduced::of(self, dim, keepdim)?, self.array());
        let (count, largest) = (reduced.count() as f64, extreme_magnitude(&input, reduced, ReduceOp::Max)?);
        let freedom = (count - correction).max(0.0);
        let per_unit = map([&largest], FLOAT, |[largest]| largest.number(1.0) / invertible(largest).power_of_two())?;
        // Neither the first element nor the unit changes the result, so both count as constants.
        let moments = move |input: &Tensor, per_unit: &Array| -> Result<[Tensor; 2]> {
            let first = reduced.first(&input.array());
            let offsets =
                || mapped([input, &first, per_unit], FLOAT, |[x, first, per_unit]| x.fma(per_unit, -first * per_unit));
            let mean = mapped([&reduced.sum(&offsets()?)?], FLOAT, |[sum]| sum / count)?;
            let squares = mapped([&offsets()?, &mean], FLOAT, |[x, mean]| x.squared_difference(mean))?;
            Ok([mean, mapped([&reduced.sum(&squares)?], FLOAT, |[squares]| squares / freedom)?])
        };
        let kept = no_grad(|| moments(self, &per_unit))?;
        let result = map([&*kept[1].array(), &per_unit], self.dtype(), |[variance, per_unit]| match is_root {
            true => variance.sqrt() / per_unit,
            false => variance / per_unit / per_unit,
        })?;
        let saved = Saved::new(self);
        Ok(self.chain(reduced.result(&result, self.dtype())?, move |gradient| {
            let input = saved.tensor()?;
            let [mean, variance] = if is_grad_enabled() { moments(&input, &per_unit)? } else { kept.clone() };
            let slope =
                mapped([&gradient.reshape_to(variance.shape())?, &variance], FLOAT, |[g, variance]| match is_root {
                    true => variance.eq(0.0).select(0.0, g / variance.sqrt()) * freedom.recip(),
                    false => g * (2.0 / freedom),
                })?;
            let first = reduced.first(&input.array());
            mapped([&input, &first, &per_unit, &mean, &slope], FLOAT, |[x, first, per_unit, mean, slope]| {
                let scaled = slope * (x.fma(per_unit, -first * per_unit) - mean);
                if is_root { scaled } else { scaled / per_unit }
            })
        }))
    }

    /// The variance over some dimensions, or over all. It divides by the number of elements less `correction`,
    /// which is 1 unless `unbiased` is false. A bool in place of `dim` is `unbiased`.
    #[op(
        php_only = "var",
        samples("[a+1,b]", "[a,b+1,c], (1,2), keepdim=true", "[a,b], 0, false", "[a+2,b], 0, correction=1.5")
    )]
    fn any_var(
        &self,
        #[default(None)] dim: DimsOrFlag,
        #[default(None)] unbiased: Option<bool>,
        #[default(false)] keepdim: bool,
        #[default(None)] correction: Option<f64>,
    ) -> Result<Tensor> {
        self.var_with(dim.dims, correction_of(unbiased.or(dim.flag), correction)?, keepdim)
    }

    /// The square root of `var`. Where it is 0, so is its gradient.
    #[op(php_only = "std", samples("[a+1,b]", "[a,b+1], 1, correction=0", "[a+1], false"))]
    fn any_std(
        &self,
        #[default(None)] dim: DimsOrFlag,
        #[default(None)] unbiased: Option<bool>,
        #[default(false)] keepdim: bool,
        #[default(None)] correction: Option<f64>,
    ) -> Result<Tensor> {
        self.std_with(dim.dims, correction_of(unbiased.or(dim.flag), correction)?, keepdim)
    }

    /// The vector norm of order `p` over some dimensions, or over all. Order 0 counts what is not zero.
    #[op(samples(
        "[a,b]",
        "[a,b], 1, 0",
        "[a,b,c], 3, (0,2), true",
        "positive[a,b], -1.5, 1",
        "[a,b], inf, 1",
        "[a], 0"
    ))]
    pub fn norm(
        &self,
        #[default(2.0)] p: f64,
        #[default(None)] dim: Ints,
        #[default(false)] keepdim: bool,
    ) -> Result<Tensor> {
        self.expect_floating("the input")?;
        if p.is_infinite() {
            return if p > 0.0 { self.abs()?.amax_with(dim, keepdim) } else { self.abs()?.amin_with(dim, keepdim) };
        }
        let (reduced, dtype) = (Reduced::of(self, dim, keepdim)?, self.dtype());
        // The powers are taken in a unit near the element that counts most, so that they neither overflow nor vanish.
        let extreme = if p > 0.0 { ReduceOp::Max } else { ReduceOp::Min };
        let per_unit = match p.abs() > 1.0 {
            true => Some(map([&extreme_magnitude(&self.array(), reduced, extreme)?], FLOAT, |[size]| {
                size.number(1.0) / if p == 2.0 { invertible(size).power_of_two() } else { invertible(size) }
            })?),
            false => None,
        };
        let per_unit = per_unit.as_ref().map_or(Input::Scalar(1.0.into()), Input::Array);
        let powers = map([Input::Array(&self.array()), per_unit], FLOAT, |[x, per_unit]| match p {
            0.0 => x.ne(0.0),
            1.0 => x.abs(),
            2.0 => x.squared_product(per_unit),
            _ => (x.abs() * per_unit).pow(p),
        })?;
        let total = reduced.apply(&powers, ReduceOp::Sum)?;
        let norm = map([Input::Array(&total), per_unit], dtype, |[total, per_unit]| match p {
            0.0 | 1.0 => total,
            2.0 => total.sqrt() / per_unit,
            _ => total.pow(p.recip()) / per_unit,
        })?;
        let saved = [Saved::new(self), Saved::output(&norm)];
        Ok(self.chain(reduced.result(&norm, dtype)?, move |gradient| {
            mapped([&reduced.spread(gradient)?, &saved[0], &saved[1]], FLOAT, |[g, x, norm]| match p {
                0.0 => g.number(0.0),
                1.0 => g * x.sign(),
                2.0 => norm.eq(0.0).select(0.0, g * (x / norm)),
                _ => (x.eq(0.0) | norm.eq(0.0)).select(0.0, g * x.sign() * (x.abs() / norm).pow(p - 1.0)),
            })
        }))
    }
}

#[ops]
impl Functional {
    /// The input divided by its norm along `dim`, or by `eps` if that is larger.
    #[op(samples("[a,b]", "[a,b,c], 1, (0,2)"))]
    pub fn normalize(
        input: &Tensor,
        #[default(2.0)] p: f64,
        #[default(1)] dim: Ints,
        #[default(1e-12)] eps: f64,
    ) -> Result<Tensor> {
        input.div(&input.norm_with(p, dim, true)?.clamp_min(eps)?)
    }

    /// The cosine of the angle between vectors that lie along `dim`. A length below `eps` counts as `eps`.
    #[op(samples("[a,b+1], [a,b+1]", "[a,1,c+1], [b,c+1], -1"))]
    pub fn cosine_similarity(
        x1: &Tensor,
        x2: &Tensor,
        #[default(1)] dim: i64,
        #[default(1e-8)] eps: f64,
    ) -> Result<Tensor> {
        let (shape, dtype) = (broadcast_shapes(&x1.shape(), &x2.shape())?, x1.result_type(x2.into()));
        let dim = resolve_dim(dim, shape.len().max(1), &shape)?;
        let direction = |x: &Tensor| {
            // Only the vectors' own dimension is stretched, so that comparing all pairs takes each norm once.
            let sizes: Ints = (0..shape.len())
                .map(|other| match (other + x.dim()).checked_sub(shape.len()) {
                    _ if other == dim => shape[dim] as i64,
                    own => own.map_or(1, |own| x.shape()[own] as i64),
                })
                .collect();
            let x = x.to_dtype(dtype)?.expand(sizes)?;
            let length = x.norm_with(2.0, dim, true)?;
            let raised = map([&*length.array()], dtype, |[length]| length.max(eps))?;
            x.div(&length.chain(raised, |gradient| Ok(gradient.clone())))
        };
        direction(x1)?.mul(&direction(x2)?)?.sum_with(dim, false, None)
    }
}

pub(super) fn correction_of(unbiased: Option<bool>, correction: Option<f64>) -> Result<f64> {
    ensure!(unbiased.is_none() || correction.is_none(), Argument, "it takes unbiased or correction, not both");
    Ok(correction.or(unbiased.map(f64::from)).unwrap_or(1.0))
}

/// The largest or smallest magnitude among the elements of each result, or 1 if there are none.
fn extreme_magnitude(input: &Array, over: Reduced, extreme: ReduceOp) -> Result<Array> {
    if over.count() == 0 {
        return fill(over.shape(true), 1.0.into(), FLOAT, input.device());
    }
    over.apply(&map([input], FLOAT, |[x]| x.abs())?, extreme)
}

/// The nearest magnitude whose reciprocal is a normal float.
fn invertible(magnitude: Expr<'_>) -> Expr<'_> {
    magnitude.clamp(f32::MIN_POSITIVE, f32::MIN_POSITIVE.recip())
}
