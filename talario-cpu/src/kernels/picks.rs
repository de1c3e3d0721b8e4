//! Reading a vector from positions that are known beforehand, and are the same for many rows or planes.

use super::lanes::MAX_LANES;
use crate::simd::{Isa, gather, load};

/// A position for each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Picks {
    pub offsets: [u32; MAX_LANES],
    /// The start of two vectors that hold them all, so that one shuffle picks them. Otherwise [`Self::SCATTERED`].
    window: u32,
}

impl Picks {
    const SCATTERED: u32 = u32::MAX;

    /// Finds the window, once the offsets are filled in. The first `readable` floats of the source can all be read.
    #[inline(always)]
    pub fn settle<S: Isa>(&mut self, readable: usize) {
        let (offsets, span) = (&self.offsets[..S::F32_LANES], 2 * S::F32_LANES);
        let (low, high) =
            offsets.iter().fold((u32::MAX, 0), |(low, high), &offset| (low.min(offset), high.max(offset)));
        let fits = readable >= span && ((high - low) as usize) < span;
        self.window = if fits { low.min((readable - span) as u32) } else { Self::SCATTERED };
    }

    #[inline(always)]
    pub fn positions<S: Isa>(&self) -> S::u32s {
        // SAFETY: the array holds the widest vector.
        bytemuck::cast(unsafe { load::<S>(self.offsets.as_ptr().cast()) })
    }

    /// # Safety
    /// It has been settled for this instruction set, and the source has the offsets and what was called readable.
    #[inline(always)]
    pub unsafe fn read<S: Isa>(&self, simd: S, source: *const f32) -> S::f32s {
        // SAFETY: the caller vouches for the source, and the window lies in its readable part.
        unsafe {
            if self.window == Self::SCATTERED {
                return gather::<S>(source, &self.offsets);
            }
            let lanes = simd.sub_u32s(self.positions::<S>(), simd.splat_u32s(self.window));
            simd.shuffle(source.add(self.window as usize), lanes)
        }
    }
}

/// The entries of a table: 17 KiB, to leave half of L1 for the data.
pub(super) const TABLE_ENTRIES: usize = 256;

impl super::Scratch {
    pub(super) fn picks(&mut self) -> &mut [Picks; TABLE_ENTRIES] {
        const { assert!(size_of::<[Picks; TABLE_ENTRIES]>() <= Self::FLOATS * size_of::<f32>()) };
        // SAFETY: the memory is initialised, aligned and large enough, and any bits are a `Picks`.
        unsafe { &mut *self.start().cast() }
    }
}
