//! Ops that rearrange a tensor without copying it. A write to a view shows in the tensor it was taken from.

use talario_core::{Layout, Result, Shape, bail, ensure};
use talario_macros::ops;

use crate::arguments::resolve_dim;
use crate::{Ints, Tensor};

#[ops]
impl Tensor {
    /// The same elements under another shape, in which one size may be -1. It copies only if it has to.
    #[op(samples("[a,b,c], (a*b,c)", "[a,b], (-1)", "u8[a,6], (a,2,-1)", "[], (1,1)"))]
    pub fn reshape(&self, shape: Ints) -> Result<Tensor> {
        self.reshape_to(infer_shape(shape, self.shape())?)
    }

    /// Like `reshape`, but it fails where that would copy.
    #[op(samples("[a,6], (a,3,2)"))]
    pub fn view(&self, size: Ints) -> Result<Tensor> {
        let (shape, layout) = (infer_shape(size, self.shape())?, *self.array().layout());
        ensure!(
            layout.reshape(shape)?.is_some(),
            Shape,
            "{} with strides {} cannot be viewed as {shape}; use reshape()",
            layout.shape,
            layout.strides
        );
        self.reshape_to(shape)
    }

    /// Merges the dimensions from `startDim` to `endDim` into one.
    #[op(samples("[a,b,c]", "[a,b,c], 1", "[a,b,c], 0, -2", "[]"))]
    pub fn flatten(&self, #[default(0)] start_dim: i64, #[default(-1)] end_dim: i64) -> Result<Tensor> {
        let (shape, first, last) = (self.shape(), self.resolve_dim(start_dim)?, self.resolve_dim(end_dim)?);
        ensure!(first <= last, Argument, "startDim {start_dim} comes after endDim {end_dim}");
        let (merged, after) = shape[first..].split_at((last + 1 - first).min(shape.len()));
        self.reshape_to(shape[..first].iter().chain([&merged.iter().product()]).chain(after).copied().collect())
    }

    /// Splits a dimension into several, of which one size may be -1.
    #[op(samples("[a,b*c], 1, (b,c)", "[2*a,b], -2, (-1,1,2)"))]
    pub fn unflatten(&self, dim: i64, sizes: Ints) -> Result<Tensor> {
        let ((dim, size), mut shape) = (self.indexed_dim(dim)?, self.shape());
        let sizes = infer_shape(sizes, Shape::new(&[size as usize])?)?;
        ensure!(!sizes.is_empty(), Argument, "there are no sizes");
        shape.remove(dim);
        sizes.iter().rev().try_for_each(|&size| shape.insert(dim, size))?;
        self.reshape_to(shape)
    }

    /// Removes the dimensions of size 1, or those of them that are listed.
    #[op(samples("[a,1,b,1]", "[1,a,1], 0", "[1,a], (0,1)"))]
    pub fn squeeze(&self, #[default(None)] dim: Ints) -> Result<Tensor> {
        let (listed, nothing_listed) = (dim.dims_of(self)?, !dim.is_none() && dim.items()?.is_empty());
        let shape = self.shape();
        self.reshape_to(
            shape
                .iter()
                .zip(listed)
                .filter(|&(&size, listed)| size != 1 || !listed || nothing_listed)
                .map(|(&size, _)| size)
                .collect(),
        )
    }

    /// Inserts a dimension of size 1.
    #[op(samples("[a,b], 1", "[a], -1", "[], 0"))]
    pub fn unsqueeze(&self, dim: i64) -> Result<Tensor> {
        let mut shape = self.shape();
        shape.insert(resolve_dim(dim, self.dim() + 1, &self.shape())?, 1)?;
        self.reshape_to(shape)
    }

    /// Swaps two dimensions.
    #[op(samples("[a,b,c], 0, -1", "[a,b], 1, 1", "[], 0, 0"))]
    pub fn transpose(&self, dim0: i64, dim1: i64) -> Result<Tensor> {
        let (a, b) = (self.resolve_dim(dim0)?, self.resolve_dim(dim1)?);
        Ok(self.reorder(
            (0..self.dim())
                .map(|dim| {
                    if dim == a {
                        b
                    } else if dim == b {
                        a
                    } else {
                        dim
                    }
                })
                .collect(),
        ))
    }

    /// The transpose of a matrix. A vector or a number is unchanged.
    #[op(samples("[a,b]", "[a]"))]
    pub fn t(&self) -> Result<Tensor> {
        ensure!(self.dim() <= 2, Shape, "{} has more than 2 dimensions; use transpose()", self.shape());
        self.transpose(0, -1)
    }

    /// Takes the dimensions in the order given.
    #[op(samples("[a,b,c], (2,0,1)", "[a,b], (-1,0)"))]
    pub fn permute(&self, dims: Ints) -> Result<Tensor> {
        let items = dims.items()?;
        ensure!(items.len() == self.dim(), Shape, "{items} does not list each dimension of {}", self.shape());
        dims.dims_of(self)?;
        Ok(self.reorder(items.iter().map(|&dim| self.resolve_dim(dim)).collect::<Result<_>>()?))
    }

    /// Moves some dimensions to new places. The others keep their order.
    #[op(samples("[a,b,c], 0, -1", "[a,b,c,2], (3,0), (1,2)", "[], 0, 0"))]
    pub fn movedim(&self, source: Ints, destination: Ints) -> Result<Tensor> {
        let (from, to) = (source.items()?, destination.items()?);
        ensure!(from.len() == to.len(), Argument, "the dimensions {from} do not pair up with the places {to}");
        let (moved, _) = (source.dims_of(self)?, destination.dims_of(self)?);
        let mut staying = (0..self.dim()).filter(|&dim| from.is_empty() || !moved[dim]);
        let at = |place| match to.iter().position(|&dim| self.resolve_dim(dim).is_ok_and(|dim| dim == place)) {
            Some(pair) => self.resolve_dim(from[pair]),
            None => Ok(staying.next().expect("a dimension for each free place")),
        };
        Ok(self.reorder((0..self.dim()).map(at).collect::<Result<_>>()?))
    }

    /// `expand` to the shape of `other`.
    #[op(samples("[a,1], int[c,a,b]"))]
    pub fn expand_as(&self, other: &Tensor) -> Result<Tensor> {
        self.expand(other.shape())
    }

    /// `view` with the shape of `other`.
    #[op(samples("[6], int[3,2]"))]
    pub fn view_as(&self, other: &Tensor) -> Result<Tensor> {
        self.view(other.shape())
    }

    /// `reshape` to the shape of `other`.
    #[op(samples("[a,b], int[b,a]"))]
    pub fn reshape_as(&self, other: &Tensor) -> Result<Tensor> {
        self.reshape(other.shape())
    }

    /// Stretches dimensions of size 1, and adds leading ones. A size of -1 keeps the dimension as it is.
    #[op(samples("[a,1], (b,a,c)", "[1,b], (a,-1)", "[], (a)"))]
    pub fn expand(&self, size: Ints) -> Result<Tensor> {
        let mut sizes = size.items()?;
        for (size, &own) in sizes.iter_mut().rev().zip(self.shape().iter().rev()).filter(|(size, _)| **size == -1) {
            *size = own as i64;
        }
        let layout = self.array().layout().broadcast_to(&Ints::from(&*sizes).shape()?)?;
        Ok(self.viewed(layout, |gradient| Ok(gradient.clone())))
    }

    pub(crate) fn reshape_to(&self, shape: Shape) -> Result<Tensor> {
        let own = self.shape();
        match self.array().layout().reshape(shape)? {
            Some(layout) => Ok(self.viewed(layout, move |gradient| gradient.reshape_to(own))),
            None => self.copy()?.reshape_to(shape),
        }
    }

    fn reorder(&self, order: Shape) -> Tensor {
        let mut inverse = order;
        order.iter().enumerate().for_each(|(to, &from)| inverse[from] = to);
        let layout = self.array().layout().pick(order.iter().copied());
        self.viewed(layout, move |gradient| Ok(gradient.reorder(inverse)))
    }
}

/// Fills in a size of -1, and checks that the shape has as many elements as `own`.
fn infer_shape(shape: Ints, own: Shape) -> Result<Shape> {
    let (given, numel) = (shape.items()?, own.numel());
    let mut sizes = given;
    let unknown = sizes.iter().position(|&size| size == -1).inspect(|&dim| sizes[dim] = 1);
    ensure!(sizes.iter().all(|&size| size >= 0), Shape, "the shape {given} can have one -1 and no other negative size");
    let mut shape = Layout::contiguous(Ints::from(&*sizes).shape()?)?.shape;
    if let Some(dim) = unknown {
        let Some(size) = numel.checked_div(shape.numel()) else { bail!(Shape, "the -1 in {given} could be any size") };
        shape[dim] = size;
    }
    ensure!(shape.numel() == numel, Shape, "cannot arrange the {numel} elements of {own} as {given}");
    Ok(shape)
}
