//! Views and in-place writes on the tape.
//!
//! An in-place write gives the base tensor, which owns the storage, a new tape entry. Each view notices that when it
//! is next used, and derives its own entry from the new one.

use talario_core::kernel::{Input, fill, write};
use talario_core::{Array, Layout, Result, Scalar, Shape, ensure};

use crate::ops::sum_to;
use crate::tape::{Entry, is_grad_enabled};
use crate::{Operand, Tensor};

/// The tensor that a view was taken from.
pub(crate) struct Base {
    tensor: Tensor,
    /// The sequence number that the base's entry had when the view's entry was derived from it.
    seen: Option<u64>,
}

fn sequence(tensor: &Tensor) -> Option<u64> {
    tensor.inner().entry.borrow().as_ref().map(|entry| entry.sequence)
}

/// The view `whole` of a storage of zeros, whose view `part` holds `values`.
pub(crate) fn embed(values: &Array, part: Layout, whole: Layout) -> Result<Array> {
    let storage = fill(Shape::new(&[whole.end().max(part.end())])?, Scalar::Int(0), values.dtype(), values.device())?;
    // An expanded view has one place for several elements, and that gets their sum.
    let shape = part.dims().map(|(size, stride)| if stride == 0 { size.min(1) } else { size }).collect();
    write(&storage.view(Layout { shape, ..part }), &sum_to(values, &shape)?)?;
    Ok(storage.view(whole))
}

/// [`embed`] on the tape.
fn embedded(values: &Tensor, part: Layout, whole: Layout) -> Result<Tensor> {
    values.linearly(move |values| embed(values, part, whole), move |gradient| embed(gradient, whole, part))
}

/// The gradients of a write to the view `part` of a tensor: that of the old elements, and that of the written ones.
fn split_at_write(gradient: &Tensor, part: Layout, whole: Layout) -> Result<[Tensor; 2]> {
    let kept = embed(&gradient.array(), whole, whole)?;
    let written = kept.view(part).copy()?;
    write(&kept.view(part), Input::Scalar(Scalar::Int(0)))?;
    Ok([
        gradient.chain(kept, move |gradient| split_at_write(gradient, part, whole).map(|[kept, _]| kept)),
        gradient.chain(written, move |gradient| embedded(gradient, part, whole)),
    ])
}

impl Tensor {
    /// A view of this tensor, with the rule that takes its gradient back.
    pub(crate) fn viewed(&self, layout: Layout, rule: impl Fn(&Self) -> Result<Self> + 'static) -> Self {
        let array = self.array().view(layout);
        if is_grad_enabled() { self.adopt(self.chain(array, rule)) } else { Self::new(array) }
    }

    /// The view that `cut` takes of any layout of this shape.
    pub(crate) fn part(&self, cut: impl Fn(Layout) -> Layout + 'static) -> Self {
        let array = self.array().view(cut(*self.array().layout()));
        if !is_grad_enabled() {
            return Self::new(array);
        }
        self.adopt(Self::with_gradient(array, [Some(self)], move |gradient, sink| sink.give_part(0, &cut, gradient)))
    }

    fn adopt(&self, view: Self) -> Self {
        let tensor = self.owner();
        view.inner().base.replace(Some(Base { seen: sequence(&tensor), tensor }));
        view
    }

    /// The tensor whose entry stands for this one's storage.
    fn owner(&self) -> Self {
        let base = self.inner().base.borrow();
        base.as_ref()
            .map(|base| &base.tensor)
            .filter(|base| base.array().shares_storage(&self.array()))
            .unwrap_or(self)
            .clone()
    }

    /// Renews a view's entry if its base has a new one.
    pub(crate) fn follow_base(&self) {
        if let Some(Base { tensor, seen }) = &mut *self.inner().base.borrow_mut()
            && *seen != sequence(tensor)
            && tensor.array().shares_storage(&self.array())
        {
            let (part, whole) = (*self.array().layout(), *tensor.array().layout());
            let derive = |edge| {
                Entry::computed(&self.array(), [Some(edge)], move |gradient, sink| {
                    sink.give(0, || embedded(gradient, part, whole))
                })
            };
            self.replace_entry(tensor.entry().map(derive));
            *seen = sequence(tensor);
        }
    }

    /// Overwrites the elements with a value that broadcasts to them.
    pub(crate) fn overwrite(&self, value: Operand<'_>) -> Result<()> {
        let source = value.tensor();
        if !self.dtype().is_float() || !(self.is_tracked() || source.is_some_and(Self::is_tracked)) {
            return write(&self.array(), value.hold().input());
        }
        let owner = self.owner();
        ensure!(
            !(owner.requires_grad() && owner.is_leaf()),
            Autograd,
            "cannot write in place to a leaf that requires a gradient, or to a view of one; do it under noGrad"
        );
        let (part, whole) = (*self.array().layout(), *owner.array().layout());
        ensure!(!whole.repeats_elements(), Autograd, "cannot record a write to an expanded tensor; clone it first");
        let edges = [owner.entry(), source.and_then(Self::entry)];
        write(&self.array(), value.hold().input())?;
        let entry = Entry::computed(&owner.array(), edges, move |gradient, sink| {
            let [kept, written] = split_at_write(gradient, part, whole)?;
            sink.give(1, || Ok(written))?;
            sink.give(0, || Ok(kept))
        });
        owner.replace_entry(Some(entry));
        Ok(())
    }

    /// Replaces the elements with a function of them. Every op's in-place form is this.
    pub(crate) fn update_in_place(&self, op: impl Fn(&Self) -> Result<Self>) -> Result<()> {
        let mut result = op(self)?;
        if result.requires_grad() {
            // The gradient may need the old elements, so the op is recorded again on a copy. Nothing reads the first
            // result, so its kernels are dropped.
            result = op(&self.copy()?)?;
        }
        let (own, computed) = (self.dtype(), result.dtype());
        ensure!(
            computed.category() <= own.category(),
            DType,
            "the result is {computed}, which does not fit this {own} tensor"
        );
        ensure!(
            result.shape() == self.shape(),
            Shape,
            "the result has shape {}, not this tensor's {}",
            result.shape(),
            self.shape()
        );
        self.overwrite(Operand::Tensor(&result))
    }
}
