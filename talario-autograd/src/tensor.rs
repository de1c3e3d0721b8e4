//! The tensor handle: an array, and its place on the tape.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use talario_core::arena::Shared;
use talario_core::{Array, DType, Device, Element, Result, Shape, ensure, host_vec};

use crate::Ints;
use crate::in_place::Base;
use crate::tape::{self, Collected, Collector, Entry, RemovableHandle, Sink, Sparse, Watch};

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
    /// Where its gradient is kept. A frozen parameter still has one, which tells it from a constant.
    collector: RefCell<Option<Collector>>,
}

impl Tensor {
    #[doc(hidden)]
    pub fn new(array: Array) -> Self {
        Self::on_tape(array, None)
    }

    pub(crate) fn on_tape(array: Array, entry: Option<Shared<Entry>>) -> Self {
        let (array, entry) = (RefCell::new(array), RefCell::new(entry));
        Self(Shared::new(Inner { array, entry, base: RefCell::new(None), collector: RefCell::new(None) }))
    }

    /// A result with a rule for sending its gradient back to `inputs`. The rule is kept only if one needs it. It computes
    /// with ops on tensors, so that it can be differentiated in turn.
    pub(crate) fn with_gradient<const N: usize>(
        array: Array,
        inputs: [Option<&Tensor>; N],
        rule: impl Fn(&Tensor, &mut Sink<'_>) -> Result<()> + 'static,
    ) -> Self {
        if !tape::is_grad_enabled() || !array.dtype().is_float() {
            return Self::new(array);
        }
        let edges = inputs.map(|input| input.and_then(Tensor::entry));
        let entry = edges.iter().any(Option::is_some).then(|| Entry::computed(&array, edges, rule));
        Self::on_tape(array, entry)
    }

    /// [`Tensor::with_gradient`] for an op whose only differentiable input is this tensor.
    pub(crate) fn chain(&self, array: Array, rule: impl Fn(&Tensor) -> Result<Tensor> + 'static) -> Self {
        Self::with_gradient(array, [Some(self)], move |gradient, sink| sink.give(0, || rule(gradient)))
    }

    /// A linear function of this tensor. Its gradient is its adjoint, whose own is the function again.
    pub(crate) fn linearly<F, A>(&self, function: F, adjoint: A) -> Result<Self>
    where
        F: Fn(&Array) -> Result<Array> + Clone + 'static,
        A: Fn(&Array) -> Result<Array> + Clone + 'static,
    {
        let output = function(&self.array())?;
        Ok(self.chain(output, move |gradient| gradient.linearly(adjoint.clone(), function.clone())))
    }

    /// This tensor if nothing else can see its elements, and otherwise a copy.
    pub(crate) fn unshared(self) -> Result<Self> {
        if Shared::references(&self.0) == 1 && self.array().owns_storage() { Ok(self) } else { self.copy() }
    }

    /// This tensor if it lies in row-major order from the start of its storage, and otherwise a copy that does.
    pub(crate) fn packed(&self) -> Result<Self> {
        if self.is_contiguous() && self.array().layout().offset == 0 { Ok(self.clone()) } else { self.copy() }
    }

    pub(crate) fn into_detached(self) -> Self {
        self.detach()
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

    pub(crate) fn has_entry(&self, entry: &Shared<Entry>) -> bool {
        self.0.entry.borrow().as_ref().is_some_and(|own| Shared::ptr_eq(own, entry))
    }

    /// Gives it a new entry, after a write. A retained gradient is that of the new elements, but hooks stay with the old.
    pub(crate) fn replace_entry(&self, entry: Option<Shared<Entry>>) {
        let was_tracked = self.0.entry.replace(entry.clone()).is_some();
        if let Some((collector, entry)) = self.0.collector.take().filter(|_| was_tracked).zip(entry) {
            self.0.collector.replace(Some(Collector::new(entry.watched(), collector.with(std::mem::take))));
        }
    }

    /// Gives a leaf a new entry or none, and a gradient. Its hooks stay, and earlier graphs no longer reach it.
    fn renew_leaf(&self, requires_grad: bool, grad: Collected) {
        let earlier = self.0.collector.take().map(|collector| collector.watch().clone());
        let outdated = self.0.entry.take().filter(|_| earlier.is_some());
        outdated.inspect(|entry| entry.unwatch());
        let watch = earlier.unwrap_or_else(|| Shared::new(Watch::default()));
        self.0.entry.replace(requires_grad.then(|| Entry::leaf(&self.array(), watch.clone())));
        self.0.collector.replace(Some(Collector::new(watch, grad)));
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

    /// Whether it was made by the user and not by a recorded op. Others keep their gradient only after
    /// [`Tensor::retain_grad`].
    pub fn is_leaf(&self) -> bool {
        self.entry().is_none_or(|entry| entry.is_leaf())
    }

    /// Makes a leaf collect its gradient, or stop doing so.
    pub fn requires_grad_(&self, requires_grad: bool) -> Result<&Self> {
        if requires_grad != self.requires_grad() {
            ensure!(self.is_leaf(), Autograd, "requiresGrad_: only a leaf can stop requiring a gradient; use detach()");
            self.expect_differentiable()?;
            self.0.base.take();
            self.renew_leaf(requires_grad, Collected::Nothing);
        }
        Ok(self)
    }

    fn expect_differentiable(&self) -> Result<()> {
        let dtype = self.dtype();
        ensure!(
            dtype.is_float(),
            DType,
            "only a floating-point tensor can require a gradient, and this one is {dtype}"
        );
        Ok(())
    }

    /// Whether it is a leaf that requires a gradient, or did before it was frozen.
    #[doc(hidden)]
    pub fn is_parameter(&self) -> bool {
        self.is_leaf() && (self.requires_grad() || self.0.collector.borrow().is_some())
    }

    /// The gradient that `backward` has collected in this tensor. Of a sparse one it is a dense copy, which takes its place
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
        match &*self.0.collector.borrow() {
            Some(collector) => collector.with(work),
            None => work(&mut Collected::Nothing),
        }
    }

    /// Makes a computed tensor keep its gradient, as a leaf does.
    pub fn retain_grad(&self) -> Result<()> {
        let entry = self.expect_entry("retainGrad")?;
        if !entry.is_leaf() {
            self.0.collector.borrow_mut().get_or_insert_with(|| Collector::new(entry.watched(), Collected::Nothing));
        }
        Ok(())
    }

    /// Whether [`Tensor::retain_grad`] has made a computed tensor keep its gradient.
    pub fn retains_grad(&self) -> bool {
        !self.is_leaf() && self.0.collector.borrow().is_some()
    }

    /// Has each backward pass call `hook` with this tensor's gradient. A tensor that it returns takes the gradient's place.
    pub fn register_hook(&self, hook: impl Fn(&Self) -> Result<Option<Self>> + 'static) -> Result<RemovableHandle> {
        Ok(self.expect_entry("registerHook")?.watched().add_hook(Rc::new(hook)))
    }

    fn expect_entry(&self, op: &str) -> Result<Shared<Entry>> {
        self.entry().ok_or_else(|| talario_core::error!(Autograd, "{op}: the tensor does not require a gradient"))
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
        tape::backward(std::slice::from_ref(self), &[gradient], Some(retain_graph), false)
    }

    /// A backward pass that calls `ready` with the position of each of `leaves` as soon as its gradient is whole.
    #[doc(hidden)]
    pub fn backward_announcing(
        &self,
        gradient: Option<&Self>,
        leaves: &[Self],
        ready: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        tape::backward_announcing(self, gradient, leaves, ready)
    }

    /// Replaces a leaf's gradient with a tensor of its shape and dtype, which it then shares. No hook runs.
    #[doc(hidden)]
    pub fn set_grad(&self, gradient: Self) {
        self.with_collected(|collected| *collected = Collected::Dense(gradient));
    }

    /// Adds float32 values to some rows of a leaf's gradient. Nothing else may write to either tensor. No hook runs.
    #[doc(hidden)]
    pub fn add_sparse_grad(&self, rows: &Self, values: &Self) -> Result<()> {
        let rows = Sparse::new(rows.array().clone(), values.array().clone());
        self.with_collected(|collected| collected.add_rows(rows, &self.shape()))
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
        let (requires_grad, is_parameter) = (self.requires_grad(), self.is_parameter());
        if requires_grad {
            moved.expect_differentiable()?;
        }
        self.0.array.swap(&moved.0.array);
        self.0.base.take();
        if is_parameter {
            self.renew_leaf(requires_grad, grad);
        }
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
