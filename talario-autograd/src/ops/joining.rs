//! Copies that join, repeat, reorder and pad.

use talario_core::kernel::{Expr, concatenate, fill, reverse, write};
use talario_core::{Array, DType, Layout, Result, Scalar, Shape, bail, ensure};
use talario_macros::ops;

use super::conversions::expect_to_fit;
use super::factories::generate;
use super::ordering::OWN_INDICES;
use crate::{Functional, Ints, PadMode, Sizes, Tensor, Tensors};

#[ops]
impl Tensor {
    /// The tensors end to end along a dimension. One of shape [0] fits any others.
    #[op(samples("([a,b], [c,b])", "([a,b], [a,1], int[a,c]), -1", "([0], [a,b], [a,0]), 1", "(bool[a])"))]
    pub fn cat(tensors: &[Tensor], #[default(0)] dim: i64) -> Result<Tensor> {
        let Some(dtype) = tensors.iter().map(Self::dtype).reduce(DType::promote) else {
            bail!(Argument, "there are no tensors")
        };
        let parts = || tensors.iter().filter(|tensor| tensor.shape() != [0]);
        let first = parts().next().unwrap_or(&tensors[0]);
        ensure!(first.dim() > 0, Shape, "a tensor of shape [] has no dimension to join along; use stack()");
        let (axis, mut shape) = (if first.shape() == [0] { 0 } else { first.resolve_dim(dim)? }, first.shape());
        shape[axis] = 0;
        for part in parts().map(Self::shape) {
            let fits =
                part.len() == shape.len() && (0..shape.len()).all(|other| other == axis || part[other] == shape[other]);
            ensure!(fits, Shape, "the shapes {} and {part} differ outside dimension {dim}", first.shape());
            shape[axis] += part[axis];
        }
        let whole = concatenate(parts().map(|part| part.array().clone()), shape, axis, dtype, &first.device())?;

        // A chain of entries, each of which takes one part's gradient and passes all of it on.
        let (mut result, mut end) = (Self::new(whole.clone()), 0);
        for part in tensors {
            let own = part.shape();
            let (start, len) = (end, if own == [0] { 0 } else { own[axis] });
            end += len;
            if part.is_tracked() {
                result = Self::with_gradient(whole.clone(), [Some(&result), Some(part)], move |gradient, sink| {
                    sink.give(1, || {
                        let part = gradient.part(move |layout| layout.slice(axis, start, len, 1));
                        if own == [0] { part.reshape_to(own) } else { Ok(part) }
                    })?;
                    sink.give(0, || Ok(gradient.clone()))
                });
            }
        }
        Ok(result)
    }

    /// Tensors of one shape, along a new dimension.
    #[op(samples("([a,b], [a,b], [a,b])", "([a], int[a]), -1", "([], [])"))]
    pub fn stack(tensors: &[Tensor], #[default(0)] dim: i64) -> Result<Tensor> {
        if let Some(odd) = tensors.iter().find(|tensor| tensor.shape() != tensors[0].shape()) {
            bail!(Shape, "the shapes {} and {} differ", tensors[0].shape(), odd.shape());
        }
        Self::cat_with(&tensors.iter().map(|tensor| tensor.unsqueeze(dim)).collect::<Result<Tensors>>()?, dim)
    }

    /// The whole tensor, repeated so many times along each dimension. Extra counts add leading dimensions.
    #[op(samples("[a,b], (2,3)", "[a], (2,1,c)", "int[a,b], (1,1)", "[a], (0)"))]
    pub fn repeat(&self, repeats: Ints) -> Result<Tensor> {
        let counts = repeats.shape()?;
        let Some(added) = counts.len().checked_sub(self.dim()) else {
            bail!(Argument, "repeats {counts} has no count for each dimension of {}", self.shape());
        };
        let mut result =
            self.copy()?.reshape_to(std::iter::repeat_n(1, added).chain(self.shape().iter().copied()).collect())?;
        for (dim, &count) in counts.iter().enumerate().rev().filter(|(_, count)| **count != 1) {
            result = result.tiled(dim, dim, count)?;
        }
        Ok(result)
    }

    /// The elements in reverse order along some dimensions.
    #[op(samples(
        "[a,b], (0)",
        "[a,b,c], (-1,0)",
        "u8[a], 0",
        "[], 0",
        "[a+8,b+40], 1",
        "int[a,b,c+8], (1,2)",
        "f16[a+8,b], 0"
    ))]
    pub fn flip(&self, dims: Ints) -> Result<Tensor> {
        dims.dims_of(self)?;
        let mut flipped = dims.items()?.iter().map(|&dim| self.resolve_dim(dim)).collect::<Result<Shape>>()?;
        if self.dim() == 0 || flipped.is_empty() {
            return self.copy();
        }
        flipped.sort_unstable();
        let flip = move |array: &Array| {
            let mut runs = flipped.chunk_by(|dim, next| dim + 1 == *next);
            runs.try_fold(array.clone(), |result, run| reverse(&result, run[0]..run[0] + run.len()))
        };
        self.linearly(flip, flip)
    }

    /// The elements shifted along some dimensions, or along the flattened tensor. Those that leave one end enter the other.
    #[op(samples("[a,b], 2", "[a,b,c], (1,-7), (0,2)", "int[a], 0, 0", "[0,a], 1, 0"))]
    pub fn roll(&self, shifts: Ints, #[default(None)] dims: Ints) -> Result<Tensor> {
        let (shifts, dims) = (shifts.items()?, dims.items()?);
        if dims.is_empty() && shifts.len() == 1 {
            return self.flatten()?.roll_with(&*shifts, 0)?.reshape_to(self.shape());
        }
        ensure!(
            shifts.len() == dims.len() && !dims.is_empty(),
            Argument,
            "the shifts {shifts} do not pair up with the dimensions {dims}"
        );
        shifts.iter().zip(dims.iter()).try_fold(self.clone(), |result, (&shift, &dim)| {
            let (_, size) = result.indexed_dim(dim)?;
            let moved = shift.rem_euclid(size.max(1));
            Self::cat_with(&[result.narrow(dim, size - moved, moved)?, result.narrow(dim, 0, size - moved)?], dim)
        })
    }

    /// A copy in which `dim` is `count` times as long, since everything from dimension `block` on is repeated.
    pub(super) fn tiled(&self, dim: usize, block: usize, count: usize) -> Result<Tensor> {
        let mut shape = self.shape();
        let [outer, inner] = [&shape[..block], &shape[block..]].map(|sizes| sizes.iter().product::<usize>());
        shape[dim] = shape[dim].saturating_mul(count);
        let shape = Layout::contiguous(shape)?.shape;
        self.reshape([outer, 1, inner])?.expand([outer, count.min(shape.numel()), inner])?.copy()?.reshape_to(shape)
    }

    /// A copy whose `len` slices of a dimension come from the positions that `source` gives.
    pub(super) fn rearranged(
        &self,
        dim: usize,
        len: usize,
        source: impl for<'p> FnOnce(Expr<'p>) -> Expr<'p>,
    ) -> Result<Tensor> {
        self.slices(dim, &generate(Shape::new(&[len])?, DType::Int64, &self.device(), source)?, OWN_INDICES)
    }
}

#[ops]
impl Functional {
    /// Adds margins. `pad` has their sizes before and after the last dimension, then the one before it, and so on.
    /// A negative size crops.
    #[op(samples(
        "[a,b], (1,2)",
        "[a+2,b+1], (-1,3,2,-2), value=1.5",
        "[a,b+2,c+1], (1,0,2,2), 'reflect'",
        "[a,b+1], (3,-1), 'replicate'",
        "[a+8,b+20], (9,3), 'reflect'",
        "int[a,b+1,c], (1,1,2,0), 'circular'"
    ))]
    pub fn pad(
        input: &Tensor,
        pad: Sizes<'_>,
        #[default("constant")] mode: PadMode,
        #[default(None)] value: Option<Scalar>,
    ) -> Result<Tensor> {
        let (mut shape, padded) = (input.shape(), pad.len() / 2);
        let fits = pad.len().is_multiple_of(2) && padded <= shape.len();
        ensure!(
            fits,
            Argument,
            "pad has {} sizes, but takes two for each of up to {} dimensions",
            pad.len(),
            shape.len()
        );
        let value = value.unwrap_or(0.into());
        ensure!(mode == PadMode::Constant || value.to_f64() == 0.0, Argument, "only the mode 'constant' takes a value");

        let (mut result, mut starts) = (input.clone(), Shape::default());
        for (pair, dim) in (0..shape.len()).rev().take(padded).enumerate() {
            let (before, after, size) = (pad.get(2 * pair), pad.get(2 * pair + 1), shape[dim] as i64);
            let (len, kept) = (
                size.saturating_add(before).saturating_add(after),
                size.saturating_add(before.min(0)).saturating_add(after.min(0)),
            );
            let (least, widest) = match mode {
                PadMode::Constant => (kept, i64::MAX),
                PadMode::Reflect => (len.saturating_sub(1), size - 1),
                PadMode::Replicate => (len.min(size).saturating_sub(1), i64::MAX),
                PadMode::Circular => (kept, kept),
            };
            ensure!(
                least >= 0 && before.max(after) <= widest,
                Shape,
                "margins of {before} and {after} do not fit dimension {dim} of {} in this mode",
                input.shape()
            );
            shape[dim] = len as usize;
            starts.push(before.max(0) as usize);
            result = match mode {
                PadMode::Constant => result.narrow(dim as i64, -before.min(0), kept)?,
                PadMode::Reflect => {
                    result.rearranged(dim, shape[dim], |at| -((at - before).abs() - (size - 1)).abs() + (size - 1))?
                }
                PadMode::Replicate => result.rearranged(dim, shape[dim], |at| (at - before).max(0).min(size - 1))?,
                PadMode::Circular => {
                    result.rearranged(dim, shape[dim], |at| (at + (kept - before.max(0))).fmod(kept) - before.min(0))?
                }
            };
        }
        if mode != PadMode::Constant && padded > 0 {
            return Ok(result);
        }
        expect_to_fit(value, input.dtype())?;
        let (output, kept) = (fill(shape, value, input.dtype(), &input.device())?, result.shape());
        let middle = move |layout: Layout| {
            (0..kept.len())
                .rev()
                .zip(starts.iter())
                .fold(layout, |layout, (dim, &start)| layout.slice(dim, start, kept[dim], 1))
        };
        write(&output.view(middle(*output.layout())), &*result.array())?;
        Ok(result.chain(output, move |gradient| Ok(gradient.part(middle))))
    }
}
