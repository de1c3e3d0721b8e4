//! The op stream: kernels that have been asked for and have not run yet.

use std::ops::Range;

use crate::arena::Shared;
use crate::backend::ALIGNMENT;
use crate::kernel::{Instruction, Kernel};
use crate::plan::View;
use crate::profile::Origin;
use crate::storage::Storage;
use crate::{Array, DType, Layout};

/// One recorded kernel. Its ranges index the segment's tables and the stream's scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub kernel: Kernel,
    pub inputs: Range<usize>,
    pub outputs: Range<usize>,
    pub code: Range<usize>,
    pub scalars: Range<usize>,
}

/// A storage, as the planner sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    /// Whether something outside the segment can read it afterwards.
    pub live: bool,
    /// Its size, if it exists only within the segment.
    pub transient_bytes: Option<usize>,
}

/// All that a plan depends on, and so the key to the plan cache. It holds no scalars and no addresses,
/// and offsets only relative to the first use of each slot, so a window that slides over a dataset keeps its plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Segment {
    pub nodes: Vec<Node>,
    /// For each view: a word with its slot and kind, one with its offset, and one with each dimension's size and
    /// stride. This is much smaller than a [`View`], and is written and compared on every step.
    views: Vec<u64>,
    pub code: Vec<Instruction>,
    pub slots: Vec<Slot>,
}

impl Segment {
    /// The inputs or the outputs of a node.
    pub fn views(&self, range: Range<usize>) -> Vec<View> {
        // Most views are matrices.
        let (mut views, mut words) = (Vec::with_capacity(range.len().div_ceil(4)), &self.views[range]);
        while let [kind, byte_offset, rest @ ..] = words {
            let [rank, dtype, aligned, ..] = kind.to_le_bytes().map(usize::from);
            views.push(View {
                slot: (kind >> 32) as usize,
                byte_offset: *byte_offset as isize,
                dtype: DType::ALL[dtype],
                aligned: aligned == 1,
                layout: Layout::default(),
            });
            let Layout { shape, strides, .. } = &mut views.last_mut().expect("just pushed").layout;
            for &dim in &rest[..rank] {
                shape.push(dim as u32 as usize);
                strides.push((dim >> 32) as usize);
            }
            words = &rest[rank..];
        }
        views
    }
}

/// A storage that the segment uses, and the element offset of its first use.
pub(crate) struct Pinned {
    pub storage: Shared<Storage>,
    pub anchor: usize,
}

/// A kernel with its operands.
pub(crate) struct Launch<'a> {
    pub kernel: Kernel,
    pub inputs: &'a [Array],
    pub outputs: &'a [Array],
    pub code: &'a [Instruction],
    pub scalars: &'a [u64],
}

impl<'a> Launch<'a> {
    pub fn new(kernel: Kernel, inputs: &'a [Array], outputs: &'a [Array]) -> Self {
        Self { kernel, inputs, outputs, code: &[], scalars: &[] }
    }
}

/// The segment being recorded. Its vectors keep their capacity from one segment to the next.
#[derive(Default)]
pub(crate) struct Stream {
    pub segment: Segment,
    pub scalars: Vec<u64>,
    /// The op behind each node, for the profiler.
    pub origins: Vec<Origin>,
    pub pinned: Vec<Pinned>,
    /// The size of all pinned storage, and of the part of it that has no buffer yet.
    pub pinned_bytes: usize,
    pub promised_bytes: usize,
    /// The part of that which [`Self::count_dropped`] last found.
    pub dropped_bytes: usize,
}

impl Stream {
    pub fn record(&mut self, launch: &Launch<'_>) {
        let inputs = self.push_views(launch.inputs);
        let outputs = self.push_views(launch.outputs);
        let code = self.segment.code.len()..self.segment.code.len() + launch.code.len();
        self.segment.nodes.push(Node {
            kernel: launch.kernel,
            inputs,
            outputs,
            code,
            scalars: self.scalars.len()..self.scalars.len() + launch.scalars.len(),
        });
        self.origins.push(Origin::current());
        self.segment.code.extend_from_slice(launch.code);
        self.scalars.extend_from_slice(launch.scalars);
    }

    #[inline]
    fn push_views(&mut self, arrays: &[Array]) -> Range<usize> {
        let start = self.segment.views.len();
        for array in arrays {
            let (layout, storage) = (array.layout(), array.storage());
            let slot = storage.slot.get().map_or_else(|| self.pin(storage, layout.offset), |slot| slot as usize);
            let size = storage.dtype.size();
            let byte_offset = (layout.offset as i64 - self.pinned[slot].anchor as i64) * size as i64;
            let aligned = (layout.offset * size).is_multiple_of(4 * DType::Float32.size());
            let kind = layout.rank() | (storage.dtype as usize) << 8 | usize::from(aligned) << 16;
            self.segment.views.extend_from_slice(&[kind as u64 | (slot as u64) << 32, byte_offset as u64]);
            // Both fit 32 bits wherever the stride is ever taken, since no storage has more elements than that.
            for (size, stride) in layout.dims() {
                self.segment.views.push(size as u64 | (stride as u64) << 32);
            }
        }
        start..self.segment.views.len()
    }

    /// Whether a kernel reduces or rounds the newest result, to at most half its bytes.
    pub fn is_shrunk_by(&self, launch: &Launch<'_>) -> bool {
        let ([input], [output]) = (launch.inputs, launch.outputs) else { return false };
        matches!(launch.kernel, Kernel::Pointwise { .. } | Kernel::Reduce(_))
            && 2 * output.storage().bytes() <= input.storage().bytes()
            // A new result is the last to be pinned.
            && input.storage().slot.get().is_some_and(|slot| slot as usize + 1 == self.pinned.len())
    }

    /// Counts the values that have no buffer and that nothing else can read. Later ones will take their place.
    pub fn count_dropped(&mut self) {
        let storages = self.pinned.iter().map(|pinned| &pinned.storage);
        let dropped = storages.filter(|storage| !storage.has_buffer() && Shared::references(storage) == 1);
        self.dropped_bytes = dropped.map(|storage| storage.bytes().next_multiple_of(ALIGNMENT)).sum();
    }

    /// Gives a storage the next slot.
    fn pin(&mut self, storage: &Shared<Storage>, anchor: usize) -> usize {
        let slot = self.pinned.len();
        storage.slot.set(Some(slot as u32));
        self.pinned.push(Pinned { storage: storage.clone(), anchor });
        let bytes = storage.bytes().next_multiple_of(ALIGNMENT);
        self.pinned_bytes += bytes;
        if !storage.has_buffer() {
            self.promised_bytes += bytes;
        }
        slot
    }

    /// Notes which values are still held. One that only the stream refers to is internal to the segment.
    pub fn seal(&mut self) {
        self.segment.slots.clear();
        self.segment.slots.extend(self.pinned.iter().map(|Pinned { storage, .. }| {
            let live = Shared::references(storage) > 1;
            // Its 16-bit copy has a later slot, and is internal too unless something else holds it.
            storage.rounded.borrow_mut().take_if(|_| !live);
            Slot { live, transient_bytes: (!live && !storage.has_buffer()).then(|| storage.bytes()) }
        }));
    }

    /// The slot of each output of each node.
    pub fn written_slots(&self) -> impl Iterator<Item = usize> {
        self.segment.nodes.iter().flat_map(|node| self.segment.views(node.outputs.clone())).map(|view| view.slot)
    }

    /// Marks everything that the segment writes as unusable, because the segment will not run to its end.
    pub fn poison(&self) {
        self.written_slots().for_each(|slot| self.pinned[slot].storage.is_poisoned.set(true));
    }

    /// Hands the segment over, and starts the next.
    pub fn take(&mut self) -> Self {
        self.pinned.iter().for_each(|pinned| pinned.storage.slot.set(None));
        std::mem::take(self)
    }

    /// Starts the next segment.
    pub fn clear(&mut self) {
        self.pinned.drain(..).for_each(|pinned| pinned.storage.slot.set(None));
        self.segment.nodes.clear();
        self.segment.views.clear();
        self.segment.code.clear();
        self.scalars.clear();
        self.origins.clear();
        (self.pinned_bytes, self.promised_bytes, self.dropped_bytes) = (0, 0, 0);
    }
}
