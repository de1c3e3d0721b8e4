//! One exchange among all the processes, with the memory that its messages use.
//!
//! A reduction is a reduce-scatter and an all-gather. Each process finishes the tree for one slice of the elements, and
//! sends that slice to the others. So it sends each of its pieces once and the result once, however many they are.
#![allow(unsafe_code)]

use std::ops::Range;

use talario_core::{Result, host_vec};

use crate::mpi::{Mpi, Requests};
use crate::tree::{Subtrees, part};

/// Combines the elements on the right into those on the left.
pub(crate) type Combine = fn(&mut [u8], &[u8]);

/// Slices start on multiples of this many bytes, so that none cuts an element.
const GRAIN: usize = 64;

/// Adds float32 as every exact device does, with subnormals as zeros.
pub(crate) fn add_floats(left: &mut [u8], right: &[u8]) {
    elementwise(left, right, |left, right| flushed(flushed(left) + flushed(right)));
}

fn flushed(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0f32.copysign(value) } else { value }
}

pub(crate) fn add_integers(left: &mut [u8], right: &[u8]) {
    elementwise(left, right, i64::wrapping_add);
}

#[inline]
pub(crate) fn elementwise<T: bytemuck::Pod>(left: &mut [u8], right: &[u8], function: impl Fn(T, T) -> T) {
    for (left, right) in left.chunks_exact_mut(size_of::<T>()).zip(right.chunks_exact(size_of::<T>())) {
        let result = function(bytemuck::pod_read_unaligned(left), bytemuck::pod_read_unaligned(right));
        left.copy_from_slice(bytemuck::bytes_of(&result));
    }
}

/// Bytes whose allocation is kept from one use to the next.
#[derive(Default)]
pub(crate) struct Bytes {
    kept: Vec<u8>,
    len: usize,
}

impl Bytes {
    /// What they hold afterwards is arbitrary.
    pub fn resize(&mut self, len: usize) -> Result<&mut [u8]> {
        if len > self.kept.len() {
            self.kept = Vec::new();
            self.kept = host_vec(len)?;
            self.kept.resize(len, 0);
        }
        self.len = len;
        Ok(&mut self.kept[..len])
    }

    pub fn get(&self) -> &[u8] {
        &self.kept[..self.len]
    }
}

/// What the processes do with their bytes.
#[derive(Clone, Copy)]
pub(crate) enum Exchange<'a> {
    /// The result is each one's bytes in turn, which are this many.
    Gather(&'a [usize]),
    /// The result is the tree over these pieces, which have `len` bytes each. That of one piece is a broadcast.
    Reduce { pieces: &'a [(usize, Range<usize>)], len: usize, combine: Combine },
}

#[derive(Default)]
pub(crate) struct Transfer {
    /// What this process brings: for a reduction, its pieces one after another.
    pub own: Bytes,
    pub result: Bytes,
    /// It uses this tag and the next.
    tag: usize,
    /// This process's slice of every piece.
    slices: Bytes,
    slice: Range<usize>,
    nodes: Vec<Range<usize>>,
    subtrees: Subtrees,
    /// Where in `slices` each subtree's value is.
    places: Vec<usize>,
    /// Until the slices are folded.
    combine: Option<Combine>,
    arrivals: Requests,
    rest: Requests,
}

impl Transfer {
    /// Posts the messages. Every process must start the same exchange under this tag.
    ///
    /// # Safety
    /// Until [`Self::advance`] gives true, nothing else is done to the transfer, and it is not dropped. It may be moved.
    pub unsafe fn start(&mut self, mpi: &mut Mpi, tag: usize, exchange: Exchange<'_>) -> Result<()> {
        self.tag = tag;
        // SAFETY: the bytes are the transfer's, on the heap, and the ranges that are received do not overlap.
        unsafe {
            match exchange {
                Exchange::Gather(lens) => self.start_gather(mpi, lens),
                Exchange::Reduce { pieces, len, combine } => {
                    self.combine = Some(combine);
                    self.start_reduce(mpi, pieces, len)
                }
            }
        }
    }

    unsafe fn start_gather(&mut self, mpi: &mut Mpi, lens: &[usize]) -> Result<()> {
        let (own, mut result) = (self.own.get(), self.result.resize(lens.iter().sum())?);
        for (rank, &len) in lens.iter().enumerate() {
            let place = result.split_off_mut(..len).expect("the sum of the lengths");
            if rank == mpi.rank {
                place.copy_from_slice(own);
            } else {
                // SAFETY: as in `start`.
                unsafe { mpi.receive(place, Some(rank), self.tag, &mut self.rest)? };
            }
        }
        // SAFETY: as in `start`.
        mpi.others().try_for_each(|rank| unsafe { mpi.send(own, rank, self.tag, &mut self.rest) })
    }

    unsafe fn start_reduce(&mut self, mpi: &mut Mpi, pieces: &[(usize, Range<usize>)], len: usize) -> Result<()> {
        let size = mpi.size;
        let slice_of = |rank| {
            let grains = part(len.div_ceil(GRAIN), size, rank);
            len.min(grains.start * GRAIN)..len.min(grains.end * GRAIN)
        };
        self.slice = slice_of(mpi.rank);
        self.nodes.clear();
        self.nodes.extend(pieces.iter().map(|(_, node)| node.clone()));
        let (mut own, mut slices) = (self.own.get(), self.slices.resize(pieces.len() * self.slice.len())?);
        let result = self.result.resize(len)?;
        // SAFETY: as in `start`.
        unsafe {
            for &(owner, _) in pieces {
                let place = slices.split_off_mut(..self.slice.len()).expect("a slice for each piece");
                if owner == mpi.rank {
                    let piece = own.split_off(..len).expect("the process's own pieces");
                    place.copy_from_slice(&piece[self.slice.clone()]);
                    mpi.others()
                        .try_for_each(|rank| mpi.send(&piece[slice_of(rank)], rank, self.tag, &mut self.rest))?;
                } else {
                    mpi.receive(place, Some(owner), self.tag, &mut self.arrivals)?;
                }
            }
            mpi.others()
                .try_for_each(|rank| mpi.receive(&mut result[slice_of(rank)], Some(rank), self.tag + 1, &mut self.rest))
        }
    }

    /// The bytes of the result.
    pub fn len(&self) -> usize {
        self.result.len
    }

    /// Does what can be done without waiting, and says whether the result is whole.
    pub fn advance(&mut self, mpi: &mut Mpi) -> Result<bool> {
        if let Some(combine) = self.combine {
            if !mpi.test(&mut self.arrivals)? {
                return Ok(false);
            }
            self.combine = None;
            self.fold(combine);
            let folded = &self.slices.get()[..self.slice.len()];
            self.result.kept[self.slice.clone()].copy_from_slice(folded);
            // SAFETY: as in `start`.
            mpi.others().try_for_each(|rank| unsafe { mpi.send(folded, rank, self.tag + 1, &mut self.rest) })?;
        }
        mpi.test(&mut self.rest)
    }

    /// Leaves the tree's root in the first slice.
    fn fold(&mut self, combine: Combine) {
        let len = self.slice.len();
        self.subtrees.reset(self.nodes.last().map_or(0, |node| node.end));
        self.places.clear();
        for (piece, node) in self.nodes.iter().enumerate() {
            let place = self.places.drain(self.subtrees.push(node.clone())).rfold(piece * len, |right, left| {
                let (before, after) = self.slices.kept.split_at_mut(right);
                combine(&mut before[left..left + len], &after[..len]);
                left
            });
            self.places.push(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subnormals_are_zeros_as_on_a_device() {
        let least = f32::MIN_POSITIVE;
        let mut left = [least * 1.5, least / 2.0, -least * 1.5, -0.0, 0.0, 1.5];
        let right = [-least, least, least, -0.0, -0.0, 2.0];
        add_floats(bytemuck::cast_slice_mut(&mut left), bytemuck::cast_slice(&right));
        assert_eq!(left.map(f32::to_bits), [0.0, least, -0.0, -0.0, 0.0, 3.5].map(f32::to_bits));
    }
}
