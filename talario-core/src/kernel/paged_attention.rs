//! Attention while generating: the newest token of each sequence attends to a cache of keys and values.
//!
//! A table gives the slot in the cache of each position of each sequence, so sequences can share a prefix. Lengths are
//! data and not shapes, so one plan serves every step.
//!
//! The order of sums is that of [`super::Attention`], with tiles by position, and over the visible keys only. So a token
//! gets the same bits whether it was generated or read in a prompt, and whatever else is in its batch.

use arrayvec::ArrayVec;

use super::{HEAD_GRANULE, Kernel, MAX_HEAD, fill, record, write};
use crate::plan::Step;
use crate::stream::Launch;
use crate::{Array, DType, Result, ensure};

/// The operands of [`Kernel::PagedAttention`], in the order of its inputs. Its outputs are the result and the cache.
///
/// The kernel also stores the newest key and value, in the slot of their position. No other sequence may have that slot.
/// A position or a slot that is out of range stands for the last one.
pub struct PagedAttention<'a> {
    /// Of shape `[sequences, heads, width]`. A group of neighbouring heads shares one head of keys and values.
    pub queries: &'a Array,
    /// The newest keys, of shape `[sequences, shared heads, width]`.
    pub keys: &'a Array,
    /// The newest values, of the same shape.
    pub values: &'a Array,
    /// Of shape `[2, shared heads, slots, width]`: the keys, then the values. Its width is padded to [`HEAD_GRANULE`].
    pub cache: &'a Array,
    /// The slots, of shape `[sequences, positions]`.
    pub table: &'a Array,
    /// The position of each sequence's newest token.
    pub positions: &'a Array,
    /// What is added to the scores, of shape `[sequences, heads, positions]`.
    pub bias: Option<&'a Array>,
}

/// The sizes of a [`Kernel::PagedAttention`] step. Its operands are contiguous, and its floats aligned.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the shapes in `PagedAttention` name them")]
pub struct PagedSizes {
    pub sequences: usize,
    pub heads: usize,
    pub shared_heads: usize,
    pub width: usize,
    pub slots: usize,
    pub positions: usize,
}

impl PagedSizes {
    /// Reads them from the step's operands.
    pub fn of(step: &Step) -> Self {
        let [queries, cache, table] = [0, 3, 4].map(|at| step.inputs[at].layout.shape);
        let (sequences, heads, width) = (queries[0], queries[1], queries[2]);
        Self { sequences, heads, shared_heads: cache[1], width, slots: cache[2], positions: table[1] }
    }
}

impl PagedAttention<'_> {
    /// Records the kernel, and returns its result, which has the shape of the queries. Each sees the last `window` keys.
    pub fn record(&self, scale: f32, window: Option<u32>) -> Result<Array> {
        self.check()?;
        let width = self.cache.shape()[3];
        let mut inputs = ArrayVec::<Array, 7>::new();
        for heads in [self.queries, self.keys, self.values] {
            inputs.push(padded(heads, width)?);
        }
        inputs.extend([self.cache.clone(), self.table.contiguous()?, self.positions.contiguous()?]);
        inputs.extend(self.bias.map(Array::contiguous).transpose()?);
        let outputs = [Array::unwritten(*inputs[0].shape(), DType::Float32, self.cache.device())?, self.cache.clone()];
        let scalars = [scale.to_bits().into(), window.unwrap_or(u32::MAX).max(1).into()];
        record(&Launch { scalars: &scalars, ..Launch::new(Kernel::PagedAttention, &inputs, &outputs) })?;
        self.cache.storage().note_write();
        Ok(outputs[0].view(outputs[0].layout().slice(2, 0, self.queries.shape()[2], 1)))
    }

    fn check(&self) -> Result<()> {
        let Self { queries, keys, values, cache, table, positions, bias } = *self;
        ensure!(
            [queries, keys, values, cache].into_iter().chain(bias).all(|array| array.dtype() == DType::Float32)
                && [table, positions].iter().all(|array| array.dtype() == DType::Int64),
            DType,
            "paged attention takes float32 heads and an int64 table"
        );
        let (q, c, t) = (queries.shape(), cache.shape(), table.shape());
        let fits = (q.len(), c.len(), t.len()) == (3, 4, 2)
            && [q, c, t].iter().all(|shape| !shape.contains(&0))
            && [keys, values].iter().all(|heads| *heads.shape() == [q[0], c[1], q[2]])
            && q[1].is_multiple_of(c[1])
            && (c[0], c[3], t[0]) == (2, q[2].next_multiple_of(HEAD_GRANULE), q[0])
            && *positions.shape() == [q[0]]
            && bias.is_none_or(|bias| *bias.shape() == [q[0], q[1], t[1]])
            && is_dense(cache);
        ensure!(fits, Shape, "queries {q} and keys {} do not fit a cache {c} with a table {t}", keys.shape());
        ensure!(c[3] <= MAX_HEAD, Shape, "generation takes heads of up to {MAX_HEAD} features, not {}", q[2]);
        Ok(())
    }
}

fn is_dense(array: &Array) -> bool {
    array.layout().is_contiguous() && array.layout().offset.is_multiple_of(4)
}

/// Dense heads of this width. Zeros add nothing to a product.
fn padded(heads: &Array, width: usize) -> Result<Array> {
    let (mut shape, own) = (*heads.shape(), heads.shape()[2]);
    if own == width {
        return if is_dense(heads) { Ok(heads.clone()) } else { heads.copy() };
    }
    shape[2] = width;
    let wide = fill(shape, 0.into(), DType::Float32, heads.device())?;
    write(&wide.view(wide.layout().slice(2, 0, own, 1)), heads).map(|()| wide)
}
