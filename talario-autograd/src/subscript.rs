//! PyTorch's `x[..]`, for reading and for writing.

use std::str::FromStr;

use arrayvec::ArrayVec;
use talario_core::kernel::{IndexUse, ScatterOp, check_indices, map, scatter};
use talario_core::{Array, DType, Error, MAX_RANK, Result, Shape, bail, broadcast_shapes, ensure};

use crate::ops::{spread_along, true_positions};
use crate::{Operand, Tensor};

const SOURCE: &IndexUse = &IndexUse::Picks { op: "indexing", noun: "index", counted: "positions" };

/// One item between PyTorch's brackets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Index {
    /// One position, whose dimension is removed. A negative one counts from the end.
    At(i64),
    /// Python's `start:end:step`.
    Slice(Option<i64>, Option<i64>, i64),
    /// `None`: a new dimension of size 1.
    NewAxis,
    /// `...`: all dimensions that the other items leave.
    Ellipsis,
    /// Int64 positions along one dimension, or a bool mask over as many as it has.
    Tensor(Tensor),
}

impl FromStr for Index {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bounds = text.split(':').map(|bound| match bound.trim() {
            "" | "None" => Ok(None),
            bound => bound.parse().map(Some),
        });
        Ok(match (text.trim(), bounds.next(), bounds.next(), bounds.next().unwrap_or(Ok(None)), bounds.next()) {
            ("...", ..) => Self::Ellipsis,
            ("None" | "null", ..) => Self::NewAxis,
            (_, Some(Ok(Some(at))), None, ..) => Self::At(at),
            (_, Some(Ok(start)), Some(Ok(end)), Ok(step), None) => Self::Slice(start, end, step.unwrap_or(1)),
            _ => bail!(Argument, "'{text}' is not an integer, a slice such as '1:-1:2', '...' or 'None'"),
        })
    }
}

/// What stands between PyTorch's brackets. It parses from text such as `"1:, ::2"`, and is built up with `then`.
#[derive(Clone, Debug, Default)]
pub struct Subscript(ArrayVec<Index, { 2 * MAX_RANK + 1 }>);

impl Subscript {
    /// Appends an item.
    pub fn then(mut self, index: Index) -> Result<Self> {
        ensure!(self.0.try_push(index).is_ok(), Index, "there are more items than a tensor can have dimensions");
        Ok(self)
    }

    /// Appends the items of a text, which are separated by commas.
    pub fn then_text(self, text: &str) -> Result<Self> {
        text.trim().trim_end_matches(',').split(',').try_fold(self, |subscript, item| subscript.then(item.parse()?))
    }
}

impl FromStr for Subscript {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::default().then_text(text)
    }
}

impl Tensor {
    /// The elements that a subscript picks: a view, or a copy if it has a tensor in it.
    pub fn index(&self, subscript: &Subscript) -> Result<Self> {
        let read = || {
            let (view, picks) = self.resolve(subscript)?;
            if picks.is_empty() {
                return Ok(view);
            }
            let Picked { merged, dim, positions, shape, .. } = Picked::of(&view, &picks)?;
            merged.slices(dim, &positions, SOURCE)?.reshape_to(shape)
        };
        crate::registry::label("indexing", read)
    }

    /// Whether a subscript fits this tensor, whatever the values of its tensors are.
    #[doc(hidden)]
    pub fn accepts(&self, subscript: &Subscript) -> bool {
        self.resolve(subscript).is_ok()
    }

    /// Overwrites the elements that a subscript picks with a value that broadcasts to them.
    pub fn index_put_<'a>(&self, subscript: &Subscript, value: impl Into<Operand<'a>>) -> Result<()> {
        crate::registry::label("assignment", || self.put(subscript, value.into()))
    }

    fn put(&self, subscript: &Subscript, value: Operand<'_>) -> Result<()> {
        let (view, picks) = self.resolve(subscript)?;
        let mut value = match value {
            Operand::Scalar(number) if picks.is_empty() => return view.fill_(number),
            Operand::Scalar(number) => Self::full_with((), number, self.dtype(), &self.device(), false)?,
            Operand::Tensor(tensor) => tensor.to_device(&self.device())?.to_dtype(self.dtype())?,
        };
        while value.shape().first() == Some(&1) {
            value = value.squeeze_with(0)?;
        }
        match &picks[..] {
            [] => return view.copy_(&value),
            // One value under one mask needs no count, and so no wait for the device.
            [(first, mask)] if mask.dtype() == DType::Bool && value.dim() == 0 => {
                let trailing = std::iter::repeat_n(1, view.dim() - first - mask.dim());
                return view
                    .masked_fill_(&mask.reshape_to(mask.shape().iter().copied().chain(trailing).collect())?, &value);
            }
            _ => {}
        }
        let Picked { arranged, merged, dim, positions, shape } = Picked::of(&view, &picks)?;
        let indices = spread_along(&positions, dim, merged.shape())?;
        ensure!(
            value.array().broadcast_to(&shape).is_ok(),
            Shape,
            "a value of shape {} does not broadcast to the {shape} that are picked",
            value.shape()
        );
        let (values, target) = (value.expand(shape)?.reshape_to(*indices.shape())?, merged.array().clone());
        let direct = target.shares_storage(&self.array())
            && !target.layout().repeats_elements()
            && !target.shares_storage(&values.array());
        if direct && !self.is_tracked() && !values.is_tracked() {
            return scatter(ScatterOp::Assign, &target, dim, &indices, &values.array(), SOURCE);
        }
        let written = merged.scattered(ScatterOp::Assign, dim, indices, &values, SOURCE)?;
        arranged.overwrite(Operand::Tensor(&written.reshape_to(arranged.shape())?))
    }

    /// Applies the items that are not tensors. Returns that view, and each tensor with the view's dimension at which it
    /// starts.
    fn resolve(&self, Subscript(items): &Subscript) -> Result<(Self, ArrayVec<(usize, Self), MAX_RANK>)> {
        let covered = |item: &Index| match item {
            Index::NewAxis | Index::Ellipsis => 0,
            Index::Tensor(mask) if mask.dtype() == DType::Bool => mask.dim(),
            _ => 1,
        };
        let named: usize = items.iter().map(covered).sum();
        ensure!(
            named <= self.dim(),
            Index,
            "a tensor of shape {} has fewer than the {named} dimensions that are indexed",
            self.shape()
        );
        ensure!(
            items.iter().filter(|item| matches!(item, Index::Ellipsis)).count() <= 1,
            Index,
            "there can be only one '...'"
        );

        let (mut view, mut picks, mut dim) = (self.clone(), ArrayVec::new(), 0);
        for item in items {
            match *item {
                Index::At(at) => view = view.select(dim as i64, at)?,
                Index::Ellipsis => dim += self.dim() - named,
                Index::NewAxis => (view, dim) = (view.unsqueeze(dim as i64)?, dim + 1),
                Index::Slice(start, end, step) => {
                    ensure!(step > 0, Index, "a slice's step must be 1 or more, not {step}; to reverse, use flip()");
                    let size = view.shape()[dim] as i64;
                    let bound = |at: i64| if at < 0 { (at + size).max(0) } else { at.min(size) } as usize;
                    let (start, step) = (bound(start.unwrap_or(0)), step as usize);
                    let len = bound(end.unwrap_or(size)).saturating_sub(start).div_ceil(step);
                    (view, dim) = (view.part(move |layout| layout.slice(dim, start, len, step)), dim + 1);
                }
                Index::Tensor(ref tensor) => {
                    let mut tensor = tensor.to_device(&self.device())?;
                    match tensor.dtype() {
                        DType::Int64 => {}
                        DType::Bool if tensor.dim() == 0 => {
                            (view, tensor) = (view.unsqueeze(dim as i64)?, tensor.unsqueeze(0)?)
                        }
                        DType::Bool => {
                            let fits = view.shape()[dim..].starts_with(&tensor.shape());
                            ensure!(
                                fits,
                                Index,
                                "a mask of shape {} does not fit {} from dimension {dim}",
                                tensor.shape(),
                                view.shape()
                            );
                        }
                        other => bail!(DType, "a tensor that indexes must be int64 or bool, not {other}"),
                    }
                    let width = if tensor.dtype() == DType::Bool { tensor.dim() } else { 1 };
                    picks.push((dim, tensor));
                    dim += width;
                }
            }
        }
        Ok((view, picks))
    }
}

/// What several tensors pick together, as positions along one dimension.
struct Picked {
    /// The view with the indexed dimensions side by side: where they were, or else in front.
    arranged: Tensor,
    /// The same view, with those dimensions merged into `dim`.
    merged: Tensor,
    dim: usize,
    positions: Array,
    /// The shape of the result.
    shape: Shape,
}

impl Picked {
    fn of(view: &Tensor, picks: &[(usize, Tensor)]) -> Result<Self> {
        let (sizes, mut indexed, mut joint) = (view.shape(), Shape::default(), None::<Array>);
        for (first, tensor) in picks {
            let is_mask = tensor.dtype() == DType::Bool;
            let dims = *first..first + if is_mask { tensor.dim() } else { 1 };
            let extent = sizes[dims.clone()].iter().product::<usize>() as i64;
            dims.for_each(|dim| indexed.push(dim));
            let own = match is_mask {
                true => true_positions(&tensor.array())?,
                false => {
                    map([&*tensor.array()], DType::Int64, |[at]| (at.lt(0) & at.ge(-extent)).select(at + extent, at))?
                }
            };
            if picks.len() > 1 {
                check_indices(&own, extent as usize, SOURCE)?;
            }
            joint = Some(match joint {
                None => own,
                Some(outer) => {
                    let fit = broadcast_shapes(outer.shape(), own.shape()).is_ok();
                    ensure!(
                        fit,
                        Index,
                        "indices of shapes {} and {} do not broadcast together",
                        outer.shape(),
                        own.shape()
                    );
                    // An index that is out of range must stay so in the merged dimension, or it would pick a wrong
                    // element.
                    map([&outer, &own], DType::Int64, |[outer, at]| {
                        (outer.ge(0) & outer.le(i32::MAX) & at.ge(0) & at.lt(extent)).select(outer * extent + at, -1)
                    })?
                }
            });
        }
        let positions = joint.expect("there is a tensor");
        let (first, count) = (indexed[0], indexed.len());
        let dim = if indexed[count - 1] - first == count - 1 { first } else { 0 };
        let others: Shape = (0..sizes.len()).filter(|dim| !indexed.contains(dim)).collect();
        let arranged =
            view.permute(others[..dim].iter().chain(indexed.iter()).chain(&others[dim..]).copied().collect::<Shape>())?;
        let mut shape: Shape = others.iter().map(|&other| sizes[other]).collect();
        positions.shape().iter().rev().try_for_each(|&size| shape.insert(dim, size))?;
        Ok(Self {
            merged: arranged.flatten_with(dim as i64, (dim + count - 1) as i64)?,
            arranged,
            dim,
            positions,
            shape,
        })
    }
}
