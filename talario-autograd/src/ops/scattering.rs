//! Writing elements by position. Values for one place arrive in the order of their indices, on every device.

use talario_core::kernel::{IndexUse, ScatterOp, fill, map, scatter};
use talario_core::{Array, DType, Layout, Result, Scalar, Shape, ensure};
use talario_macros::ops;

use super::cast;
use super::conversions::expect_to_fit;
use super::indexing::{index_use, spread_along};
use crate::tape::Saved;
use crate::{Combine, Operand, Tensor};

#[ops]
impl Tensor {
    /// The opposite of `gather`: this tensor, with each element of `src` at its index along `dim`. Of several for
    /// one place, the last stays, unless `reduce` combines them.
    #[op(
        in_place,
        samples(
            "[a,b], 1, index<b>[a,1], [a+1,2]",
            "[a,b], 0, index<a>[c,b], 1.5",
            "int[a], 0, index<a>[b], int[b]",
            "bool[a,b], 1, index<b>[a,c], true",
            "[a,b], 1, index<b>[a,c], [a,c], 'add'",
            "int[a], 0, index<a>[b], 2, 'multiply'"
        )
    )]
    pub fn scatter(
        &self,
        dim: i64,
        index: &Tensor,
        src: Operand<'_>,
        #[default(None)] reduce: Option<Combine>,
    ) -> Result<Tensor> {
        let op = match reduce {
            None => ScatterOp::Assign,
            Some(Combine::Add) => ScatterOp::Add,
            Some(Combine::Multiply) => ScatterOp::Multiply,
        };
        self.scatter_elements(op, dim, index, src, &const { index_use("scatter") })
    }

    /// This tensor, with each element of `src` added at its index along `dim`.
    #[op(
        in_place,
        samples("[a,b], 1, index<b>[a,c], [a,c]", "int[a], 0, index<a>[b], int[b]", "[], 0, index<1>[], []")
    )]
    pub fn scatter_add(&self, dim: i64, index: &Tensor, src: &Tensor) -> Result<Tensor> {
        self.scatter_elements(ScatterOp::Add, dim, index, src.into(), &const { index_use("scatterAdd") })
    }

    /// This tensor, with `alpha` times each slice of `source` added to the slice at its index.
    #[op(
        in_place,
        samples("[a,b], 0, index<a>[c], [c,b]", "[a,b], 1, index<b>[c], [a,c], -2", "u8[a], 0, index<a>[b], u8[b]")
    )]
    pub fn index_add(&self, dim: i64, index: &Tensor, source: &Tensor, #[default(1)] alpha: Scalar) -> Result<Tensor> {
        ensure!(index.dim() <= 1, Shape, "the indices must be a list, not of shape {}", index.shape());
        let (dim, target, values) = (self.resolve_dim(dim)?, self.at_least_1d()?, source.at_least_1d()?);
        let indices = spread_along(&index.array(), dim, target.shape())?;
        let shape = *indices.shape();
        ensure!(
            values.shape() == shape,
            Shape,
            "the source has shape {}, but these indices take {shape}",
            source.shape()
        );
        self.expect_same_dtype(source)?;
        let values = if alpha == Scalar::Int(1) { values } else { values.mul(alpha)?.to_dtype(self.dtype())? };
        target
            .scattered(ScatterOp::Add, dim, indices, &values, &const { index_use("indexAdd") })?
            .reshape_to(self.shape())
    }

    pub(super) fn expect_same_dtype(&self, source: &Tensor) -> Result<()> {
        let (own, given) = (self.dtype(), source.dtype());
        ensure!(own == given, DType, "the source is {given}, but the tensor is {own}; convert it with to()");
        Ok(())
    }

    pub(super) fn scatter_elements(
        &self,
        op: ScatterOp,
        dim: i64,
        index: &Tensor,
        src: Operand<'_>,
        source: &'static IndexUse,
    ) -> Result<Tensor> {
        let (dim, indices) = (self.resolve_dim(dim)?, index.at_least_1d()?.array().clone());
        let shape = *indices.shape();
        let values = match src {
            _ if shape.contains(&0) && !src.tensor().is_some_and(Self::is_tracked) => return self.copy(),
            Operand::Scalar(value) => {
                expect_to_fit(value, self.dtype())?;
                Self::new(fill(Shape::default(), value, self.dtype(), &self.device())?.broadcast_to(&shape)?)
            }
            Operand::Tensor(src) => {
                self.expect_same_dtype(src)?;
                let src = src.at_least_1d()?;
                let covers =
                    src.dim() == shape.len() && src.shape().iter().zip(shape.iter()).all(|(own, needed)| own >= needed);
                ensure!(
                    covers,
                    Shape,
                    "the source has shape {}, which does not cover indices of shape {shape}",
                    src.shape()
                );
                src.part(move |layout| Layout { shape, ..layout })
            }
        };
        self.at_least_1d()?.scattered(op, dim, indices, &values, source)?.reshape_to(self.shape())
    }

    /// A copy that has been scattered to. `values` has this tensor's dtype and the shape of `indices`.
    pub(crate) fn scattered(
        &self,
        op: ScatterOp,
        dim: usize,
        indices: Array,
        values: &Tensor,
        source: &'static IndexUse,
    ) -> Result<Tensor> {
        let tracked = self.is_tracked() || values.is_tracked();
        ensure!(
            op != ScatterOp::Multiply || !tracked,
            Autograd,
            "a scatter that multiplies has no gradient; detach() its inputs"
        );
        let wide = match self.dtype() {
            dtype if op == ScatterOp::Assign => dtype,
            dtype if dtype.is_float() => DType::Float32,
            _ => DType::Int64,
        };
        let target = map([&*self.array()], wide, |[x]| x)?;
        scatter(op, &target, dim, &indices, &cast(&values.array(), wide)?, source)?;
        let saved = Saved::constant(&indices);
        Ok(Self::with_gradient(cast(&target, self.dtype())?, [Some(self), Some(values)], move |gradient, sink| {
            let indices = saved.array()?;
            sink.give(1, || gradient.gathered(dim, indices.clone(), ScatterOp::Add, source))?;
            sink.give(0, || {
                if op == ScatterOp::Add {
                    return Ok(gradient.clone());
                }
                let zeros = fill(Shape::default(), 0.into(), gradient.dtype(), &gradient.device())?;
                let zeros = Self::new(zeros.broadcast_to(indices.shape())?);
                gradient.scattered(op, dim, indices, &zeros, source)
            })
        }))
    }
}
