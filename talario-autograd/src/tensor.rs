//! The tensor handle: an array, and its place on the tape.

use std::cell::{Cell, Ref, RefCell};

use talario_core::arena::Shared;
use talario_core::{Array, DType, Device, Element, Result, Shape, ensure, host_vec};

use crate::Ints;
use crate::in_place::Base;
use crate::tape::{self, Collected, Entry, Sink};

/// An n-dimensional array on a device, which can record how it was computed.
///
/// Ops look eager and run lazily: each checks its arguments and returns at once, and the work is done when a
/// value is read. A `Tensor` is a handle, so `clone` gives another handle to the same tensor, and
/// [`Tensor::copy`] gives a new one. Tensors belong to the thread that made them.
#[derive(Clone)]
pub struct Tensor(Shared<Inner>);

pub(crate) struct Inner {
    array: RefCell<Array>,
    /// Where its gradient goes, if it needs one.
    pub entry: RefCell<Option<Shared<Entry>>>,
    /// What it is a view of.
    pub base: RefCell<Option<Base>>,
    /// Whether it has stopped requiring a gradient, which tells a frozen parameter from a constant.
    is_frozen: Cell<bool>,
}

impl Tensor {
    #[doc(hidden)]
    pub fn new(array: Array) -> Self {
        let (entry, base, is_frozen) = Default::default();
        Self(Shared::new(Inner { array: RefCell::new(array), entry, base, is_frozen }))
    }

    /// A result with a rule for sending its gradient back to `inputs`. The rule is kept only if one needs it.
    pub(crate) fn with_gradient<const N: usize>(
        array: Array,
        inputs: [Option<&Tensor>; N],
        rule: impl Fn(&Array, &mut Sink<'_>) -> Result<()> + 'static,
    ) -> Self {
        let edges = inputs.map(|input| input.filter(|_| tape::is_grad_enabled()).and_then(Tensor::entry));
        let entry = (array.dtype().is_float() && edges.iter().any(Option::is_some))
            .then(|| Entry::computed(&array, edges, rule));
        let tensor = Self::new(array);
        tensor.0.entry.replace(entry);
        tensor
    }

    /// [`Tensor::with_gradient`] for an op whose only differentiable input is this tensor.
    pub(crate) fn chain(&self, array: Array, rule: impl Fn(&Array) -> Result<Array> + 'static) -> Self {
        Self::with_gradient(array, [Some(self)], move |gradient, sink| sink.give(0, || rule(gradient)))
    }

    pub(crate) fn inner(&self) -> &Inner {
        &self.0
    }

    #[doc(hidden)]
    pub fn array(&self) -> Ref<'_, Array> {
        self.0.array.borrow()
    }

    /// Whether both are handles to one tensor.
    #[doc(hidden)]
    pub fn is(&self, other: &Self) -> bool {
        Shared::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn entry(&self) -> Option<Shared<Entry>> {
        self.follow_base();
        self.0.entry.borrow().clone()
    }

    /// Whether an op on it now is recorded on the tape.
    pub(crate) fn is_tracked(&self) -> bool {
        tape::is_grad_enabled() && self.requires_grad()
    }

    /// Copies row-major elements to a device.
    pub fn from_slice<T: Element>(elements: &[T], shape: impl Into<Ints>, device: &Device) -> Result<Self> {
        Self::from_bytes(bytemuck::cast_slice(elements), shape, T::DTYPE, device)
    }

    /// Copies row-major, little-endian elements to a device.
    pub fn from_bytes(bytes: &[u8], shape: impl Into<Ints>, dtype: DType, device: &Device) -> Result<Self> {
        Array::from_bytes(bytes, shape.into().shape()?, dtype, device).map(Self::new)
    }

    /// The elements, row-major and little-endian.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.array().to_bytes()
    }

    /// The elements in row-major order, converted to `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let bytes = self.detach().to_dtype(T::DTYPE)?.to_bytes()?;
        let mut elements = host_vec(self.numel())?;
        elements.extend(bytes.chunks_exact(size_of::<T>()).map(T::from_bytes));
        Ok(elements)
    }

    /// The only element, converted to `T`.
    pub fn item<T: Element>(&self) -> Result<T> {
        ensure!(
            self.numel() == 1,
            Shape,
            "item: a tensor of shape {} has {} elements, not one",
            self.shape(),
            self.numel()
        );
        let bytes = &mut [0; size_of::<i64>()][..size_of::<T>()];
        self.detach().to_dtype(T::DTYPE)?.array().read(bytes)?;
        Ok(T::from_bytes(bytes))
    }

    /// The size of each dimension.
    pub fn shape(&self) -> Shape {
        *self.array().shape()
    }

    /// The number of dimensions.
    pub fn dim(&self) -> usize {
        self.array().shape().len()
    }

    /// The size of one dimension. A negative one counts from the end.
    pub fn size(&self, dim: i64) -> Result<usize> {
        ensure!(self.dim() > 0, Index, "size: a tensor of shape [] has no dimension {dim}");
        Ok(self.shape()[self.resolve_dim(dim)?])
    }

    /// The number of elements.
    pub fn numel(&self) -> usize {
        self.array().shape().numel()
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.array().dtype()
    }

    /// Where the tensor lives.
    pub fn device(&self) -> Device {
        self.array().device().clone()
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.array().layout().is_contiguous()
    }

    /// Whether `backward` computes a gradient through this tensor.
    pub fn requires_grad(&self) -> bool {
        self.follow_base();
        self.0.entry.borrow().is_some()
    }

    /// Whether it was made by the user and not by a recorded op. Only leaves keep their gradient.
    pub fn is_leaf(&self) -> bool {
        self.entry().is_none_or(|entry| entry.is_leaf())
    }

    /// Makes a leaf collect its gradient, or stop doing so.
    pub fn requires_grad_(&self, requires_grad: bool) -> Result<&Self> {
        if requires_grad != self.requires_grad() {
            ensure!(self.is_leaf(), Autograd, "requiresGrad_: only a leaf can stop requiring a gradient; use detach()");
            let dtype = self.dtype();
            ensure!(
                dtype.is_float(),
                DType,
                "only a floating-point tensor can require a gradient, and this one is {dtype}"
            );
            self.0.base.take();
            self.0.entry.replace(requires_grad.then(|| Entry::leaf(&self.array())));
            self.0.is_frozen.set(!requires_grad);
        }
        Ok(self)
    }

    /// Whether it is a leaf that requires a gradient, or did before it was frozen.
    #[doc(hidden)]
    pub fn is_parameter(&self) -> bool {
        self.is_leaf() && (self.requires_grad() || self.0.is_frozen.get())
    }

    /// The gradient that `backward` has collected in this leaf. Of a sparse one it is a dense copy, which takes its place
    /// if it is written to. If there is no memory for that copy, using it is an error.
    pub fn grad(&self) -> Option<Self> {
        self.try_grad().unwrap_or_else(|_| Some(Self::new(self.array().poisoned_like())))
    }

    #[doc(hidden)]
    pub fn try_grad(&self) -> Result<Option<Self>> {
        self.with_collected(|collected| collected.dense(self.shape()))
    }

    #[doc(hidden)]
    pub fn has_sparse_grad(&self) -> bool {
        self.with_collected(Collected::is_sparse)
    }

    /// The row numbers of a sparse gradient, in order, and its values. Of a row's repeats, all but the last are zeros.
    #[doc(hidden)]
    pub fn sparse_grad(&self) -> Result<Option<[Self; 2]>> {
        self.with_collected(|collected| {
            Ok(collected.sparse()?.map(|sparse| sparse.parts().map(|part| Self::new(part.clone()))))
        })
    }

    /// Forgets the collected gradient.
    pub fn zero_grad(&self) {
        self.with_collected(std::mem::take);
    }

    /// Fills the collected gradient with zeros. A sparse one is left with no rows.
    #[doc(hidden)]
    pub fn fill_grad_with_zeros(&self) -> Result<()> {
        self.with_collected(Collected::fill_with_zeros)
    }

    fn with_collected<T>(&self, work: impl FnOnce(&mut Collected) -> T) -> T {
        match &*self.0.entry.borrow() {
            Some(entry) => work(&mut entry.collected.borrow_mut()),
            None => work(&mut Collected::Nothing),
        }
    }

    /// A tensor that shares this one's elements and is not on the tape.
    pub fn detach(&self) -> Self {
        Self::new(self.array().clone())
    }

    /// Adds the gradient of this one-element tensor to each leaf it was computed from, and frees the tape.
    pub fn backward(&self) -> Result<()> {
        self.backward_with(None, false)
    }

    /// [`Tensor::backward`] from the gradient of a tensor of any shape, optionally keeping the tape for another pass.
    pub fn backward_with(&self, gradient: Option<&Self>, retain_graph: bool) -> Result<()> {
        tape::backward(self, gradient, retain_graph).map_err(|error| error.in_op("backward"))
    }

    /// Moves a leaf and its gradient, in place, so that optimizers which hold it go on working.
    #[doc(hidden)]
    pub fn relocate(&self, convert: impl Fn(&Self) -> Result<Self>) -> Result<()> {
        ensure!(self.is_leaf(), Autograd, "to: a parameter must be a leaf, but this one was computed; detach() it");
        let moved = convert(&self.detach())?;
        if moved.array().shares_storage(&self.array()) {
            return Ok(());
        }
        let grad = self.with_collected(|collected| collected.clone()).converted(self.shape(), convert)?;
        moved.requires_grad_(self.requires_grad())?.with_collected(|collected| *collected = grad);
        self.0.array.swap(&moved.0.array);
        self.0.entry.swap(&moved.0.entry);
        self.0.base.take();
        Ok(())
    }

    /// Takes over the storage of a tensor that is not used again, in place of copying it. If anything could observe
    /// the difference, it does nothing and returns false.
    #[doc(hidden)]
    pub fn adopt_storage(&self, source: &Self) -> bool {
        let is_alike =
            self.shape() == source.shape() && self.dtype() == source.dtype() && self.device() == source.device();
        let can = is_alike && self.is_leaf() && self.array().owns_storage() && source.array().owns_storage();
        if can {
            self.0.array.replace(source.array().clone());
        }
        can
    }

    /// A dimension as an index from the front. A 0-d tensor takes 0 and -1, as in PyTorch.
    pub(crate) fn resolve_dim(&self, dim: i64) -> Result<usize> {
        crate::arguments::resolve_dim(dim, self.dim().max(1), self.array().shape())
    }

    pub(crate) fn expect_floating(&self, name: &str) -> Result<()> {
        ensure!(
            self.dtype().is_float(),
            DType,
            "{name} must be floating point, not {}; convert it with to()",
            self.dtype()
        );
        Ok(())
    }

    pub(crate) fn expect_float32(&self, name: &str) -> Result<()> {
        let dtype = self.dtype();
        ensure!(dtype == DType::Float32, DType, "{name} must be float32, not {dtype}; convert it with to()");
        Ok(())
    }
}
