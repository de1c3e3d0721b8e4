//! Drawing from the gamma distribution, with the gradient of Figurnov et al., "Implicit Reparameterization Gradients".

use talario_core::kernel::{Expr, ReduceOp, fill, map, reduce, scan};
use talario_core::random::Key;
use talario_core::{Array, Result, Shape, bail};
use talario_macros::ops;

use super::FLOAT;
use super::factories::generate;
use super::random::standard_normal;
use crate::Tensor;
use crate::tape::Saved;

#[ops]
impl Tensor {
    /// A draw for each element from the gamma distribution with that concentration and a rate of 1. It is at least
    /// the smallest normal float, or NaN for a negative concentration.
    /// @internal
    #[op(samples("positive[a,b]"))]
    pub fn standard_gamma(&self) -> Result<Tensor> {
        self.expect_float32("the concentration")?;
        let draws = draw(&self.array())?;
        let saved = [Saved::new(self), Saved::constant(&draws)];
        Ok(self.chain(draws, move |gradient| {
            let concentration = saved[0].tensor()?;
            let slope = slope(&concentration.array(), &saved[1].array()?)?;
            gradient.mul(&concentration.chain(slope, |_| bail!(Autograd, "a gamma draw has no second derivative")))
        }))
    }
}

/// Marsaglia and Tsang's method, for a concentration that is raised by 1 if it is below 1.
fn draw(concentration: &Array) -> Result<Array> {
    /// A round accepts over 95% of its proposals, so 1 element in 80 million is left at the mode of the proposals.
    const ROUNDS: usize = 6;
    let centre = map([concentration], FLOAT, |[alpha]| alpha + alpha.lt(1.0) - 1.0 / 3.0)?;
    let mut cubes = fill(*concentration.shape(), 1.0.into(), FLOAT, concentration.device())?;
    for _ in 0..ROUNDS {
        cubes = map([&centre, &cubes], FLOAT, |[centre, earlier]| {
            let normal = standard_normal(centre.index());
            let step = normal / (centre.sqrt() * 3.0);
            let excess = (step + 3.0).fma(step, 3.0) * step;
            // The logarithm is NaN if the proposal is negative, which rejects it.
            let bound = step.log1p().fma(3.0, -excess).fma(centre, normal * normal * 0.5);
            let root = step + 1.0;
            centre.index().random_uniform(Key::draw()).log().lt(bound).select(root * root * root, earlier)
        })?;
    }
    map([concentration, &centre, &cubes], FLOAT, |[alpha, centre, cube]| {
        let uniform = -alpha.index().random_uniform(Key::draw()) + 1.0;
        let lowered = centre * cube * alpha.lt(1.0).select((uniform.log() / alpha).exp(), 1.0);
        alpha.ge(0.0).select(lowered.unless_nan(lowered, 0.0).max(f32::MIN_POSITIVE), f64::NAN)
    })
}

/// How a draw moves with the concentration while its quantile stays the same.
fn slope(concentration: &Array, draws: &Array) -> Result<Array> {
    let column = Shape::new(&[draws.shape().numel(), 1])?;
    let (alpha, x) = (concentration.reshape(column)?, draws.reshape(column)?);
    let [series, integral] = [by_series(&alpha, &x)?, by_quadrature(&alpha, &x)?];
    map([&x, &series, &integral], FLOAT, |[x, series, integral]| x.lt(1.0).select(series, integral))?
        .reshape(*draws.shape())
}

/// The sum over k of `x^(k+1) / (a (a+1) .. (a+k)) * (digamma(a+k+1) - log x)`. Below 1, its terms are positive.
fn by_series(alpha: &Array, x: &Array) -> Result<Array> {
    const TERMS: usize = 12;
    let steps = generate(Shape::new(&[TERMS])?, FLOAT, x.device(), |at| at)?;
    let factors = scan(&map([alpha, x, &steps], FLOAT, |[alpha, x, k]| x / (alpha + k))?, ReduceOp::Prod, 1)?;
    let terms = map([alpha, x, &steps, &factors], FLOAT, |[alpha, x, k, factor]| {
        factor * ((alpha + k + 1.0).digamma() - x.log())
    })?;
    reduce(&terms, ReduceOp::Sum, |dim| dim == 1)
}

/// The integral of `(log t - digamma(a)) * density(t) / density(x)` over the tail that x is in, by the
/// double-exponential rule in `log(t / x)`.
fn by_quadrature(alpha: &Array, x: &Array) -> Result<Array> {
    const NODES: usize = 32;
    const SPACING: f64 = 0.2;
    fn abscissa(at: Expr<'_>) -> Expr<'_> {
        at.fma(SPACING, -2.8)
    }
    let row = Shape::new(&[NODES])?;
    let nodes = generate(row, FLOAT, x.device(), |at| (abscissa(at) - (-abscissa(at)).exp()).exp())?;
    let weights = map([&nodes], FLOAT, |[node]| node * ((-abscissa(node.index())).exp() + 1.0) * SPACING)?;

    // The tail's width, signed by its direction.
    let reach =
        map([alpha, x], FLOAT, |[alpha, x]| (x.number(1.0) / ((x - alpha).abs() + x.sqrt())).copysign(x - alpha))?;
    let start = map([alpha, x], FLOAT, |[alpha, x]| {
        // The two logarithms of a large concentration would cancel.
        let inverse = alpha.number(1.0) / alpha;
        let gap = (inverse * inverse).fma(-1.0 / 120.0, 1.0 / 12.0).fma(inverse, 0.5) * inverse;
        alpha.gt(8.0).select(((x - alpha) / alpha).log1p() + gap, x.log() - alpha.digamma())
    })?;
    let terms = map([alpha, x, &reach, &start, &nodes, &weights], FLOAT, |[alpha, x, reach, start, node, weight]| {
        let u = reach * node;
        let near = u.fma(1.0 / 120.0, 1.0 / 24.0).fma(u, 1.0 / 6.0).fma(u, 0.5) * u * u;
        let curvature = u.abs().lt(0.1).select(near, u.expm1() - u);
        (start + u) * (alpha - x).fma(u, -x * curvature).exp() * weight * (x * reach)
    })?;
    reduce(&terms, ReduceOp::Sum, |dim| dim == 1)
}
