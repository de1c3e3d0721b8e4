//! The gradient that a tensor has collected.

use talario_core::{Result, Shape};

use super::pass::{Pending, add_to, sum};
use super::sparse::Sparse;
use crate::Tensor;

#[derive(Clone, Default)]
pub(crate) enum Collected {
    #[default]
    Nothing,
    Dense(Tensor),
    /// With the dense copy that the user has asked for, if any, and that copy's version when it was made.
    Sparse(Sparse, Option<(Tensor, u64)>),
}

impl Collected {
    /// A write to the dense copy of a sparse gradient makes that the gradient.
    fn settle(&mut self) -> &mut Self {
        if let Self::Sparse(_, Some((copy, version))) = self
            && copy.array().version() != *version
        {
            *self = Self::Dense(copy.clone());
        }
        self
    }

    pub fn dense(&mut self, shape: Shape) -> Result<Option<Tensor>> {
        Ok(match self {
            Self::Nothing => None,
            Self::Dense(dense) | Self::Sparse(_, Some((dense, _))) => Some(dense.clone()),
            Self::Sparse(sparse, copy) => {
                let dense = Tensor::new(sparse.to_dense(shape)?);
                *copy = Some((dense.clone(), dense.array().version()));
                Some(dense)
            }
        })
    }

    pub fn is_sparse(&mut self) -> bool {
        matches!(self.settle(), Self::Sparse(..))
    }

    /// It is coalesced if it is sparse. The caller may write to the values, so the dense copy is forgotten.
    pub fn sparse(&mut self) -> Result<Option<&Sparse>> {
        let Self::Sparse(sparse, copy) = self.settle() else { return Ok(None) };
        (*sparse, *copy) = (sparse.coalesced()?, None);
        Ok(Some(sparse))
    }

    pub fn fill_with_zeros(&mut self) -> Result<()> {
        match self.settle() {
            Self::Nothing => {}
            Self::Dense(dense) if dense.requires_grad() => *dense = Tensor::zeros_like(dense)?,
            Self::Dense(dense) => dense.zero_()?,
            Self::Sparse(sparse, copy) => (*sparse, *copy) = (sparse.emptied(), None),
        }
        Ok(())
    }

    pub fn add_rows(&mut self, rows: Sparse, shape: &Shape) -> Result<()> {
        self.add(Pending::Sparse(rows), shape)
    }

    pub(super) fn add(&mut self, gradient: Pending, shape: &Shape) -> Result<()> {
        *self = match (&*self.settle(), gradient) {
            (Self::Nothing, Pending::Sparse(rows)) => Self::Sparse(rows, None),
            (Self::Sparse(earlier, _), Pending::Sparse(rows)) => Self::Sparse(earlier.clone().plus(&rows), None),
            (_, gradient) => {
                let gradient = gradient.into_tensor(shape)?;
                Self::Dense(match self.dense(*shape)? {
                    Some(total) if total.requires_grad() || gradient.requires_grad() => sum(&total, &gradient)?,
                    Some(total) => {
                        add_to(&total.array(), &gradient.array())?;
                        total
                    }
                    // The user may write to a leaf's gradient, so it has storage of its own.
                    None => gradient.unshared()?,
                })
            }
        };
        Ok(())
    }

    /// The same gradient on another device or in another dtype. Only a float32 one stays sparse.
    pub fn converted(mut self, shape: Shape, convert: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        if let Some(sparse) = self.sparse()? {
            let [rows, values] = sparse.parts().map(|part| Tensor::new(part.clone()));
            let values = convert(&values)?;
            if values.dtype() == talario_core::DType::Float32 {
                let rows = rows.to_device(&values.device())?;
                return Ok(Self::Sparse(Sparse::new(rows.array().clone(), values.array().clone()), None));
            }
        }
        self.dense(shape)?.map_or(Ok(Self::Nothing), |dense| convert(&dense.detach()).map(Self::Dense))
    }
}
