//! The sums of many terms over the shards of a step: on the device among a process's own shards, and in buckets among
//! the processes.

use std::ops::Range;

use talario_autograd::{Tensor, Tensors};
use talario_core::kernel::{fill, map};
use talario_core::{Array, DType, Device, Result, Shape};

use crate::network::Network;
use crate::peers::CHANNEL;
use crate::transfer::{Exchange, Transfer, add_floats};
use crate::tree::{Pieces, Subtrees};

/// A model's terms go in about this many buckets, so that all but the last travel during the backward pass.
const BUCKETS: usize = 8;

/// In elements. A smaller bucket is not worth its messages, and a larger one would be long in coming.
const BUCKET_LEN: Range<usize> = 1 << 18..1 << 23;

struct Term {
    shape: Shape,
    device: Device,
    /// Its sum in each of this process's subtrees, if any shard there had it.
    partials: Vec<Option<Array>>,
    /// It gets one in the first step that has it. So a sparse or a frozen parameter takes no room.
    bucket: Option<usize>,
    is_given: bool,
}

#[derive(Default)]
struct Bucket {
    terms: Vec<usize>,
    len: usize,
    /// How many of its terms the last shard has yet to give.
    missing: usize,
    transfer: Transfer,
}

/// Terms are float32, and are numbered in the order in which a shard is likely to give them.
pub(crate) struct Sums {
    terms: Vec<Term>,
    buckets: Vec<Bucket>,
    pieces: Pieces,
    subtrees: Subtrees,
    /// The subtrees that the current shard is added to.
    joined: Range<usize>,
    is_last: bool,
}

impl Sums {
    pub fn new(terms: impl Iterator<Item = (Shape, Device)>) -> Self {
        let term = |(shape, device)| Term { shape, device, partials: Vec::new(), bucket: None, is_given: false };
        let (buckets, pieces, subtrees) = Default::default();
        Self { terms: terms.map(term).collect(), buckets, pieces, subtrees, joined: 0..0, is_last: false }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn begin(&mut self, shards: usize, processes: usize) {
        self.pieces.share(shards, processes);
        self.subtrees.reset(shards);
        self.terms.iter_mut().for_each(|term| term.partials.clear());
        self.buckets.iter_mut().for_each(|bucket| bucket.missing = bucket.terms.len());
    }

    pub fn begin_shard(&mut self, shard: usize, is_last: bool) {
        (self.joined, self.is_last) = (self.subtrees.push(shard..shard + 1), is_last);
        self.terms.iter_mut().for_each(|term| term.is_given = false);
    }

    pub fn is_given(&self, term: usize) -> bool {
        self.terms[term].is_given
    }

    /// Takes the current shard's value of a term, once. A bucket leaves as soon as it is whole.
    pub fn give(&mut self, index: usize, mut sum: Option<Array>, network: Option<&Network>) -> Result<()> {
        let term = &mut self.terms[index];
        for left in term.partials.drain(self.joined.clone()).rev().flatten() {
            sum = Some(match sum {
                Some(right) => map([&left, &right], DType::Float32, |[left, right]| left + right)?,
                None => left,
            });
        }
        term.partials.push(sum);
        term.is_given = true;
        if let (true, Some(bucket), Some(network)) = (self.is_last, term.bucket, network) {
            self.buckets[bucket].missing -= 1;
            if self.buckets[bucket].missing == 0 {
                self.send(bucket, network)?;
                network.overlap();
            }
        }
        Ok(())
    }

    /// A term's total. Among several processes, that is after [`Self::receive`].
    pub fn take(&mut self, term: usize) -> Option<Array> {
        self.terms[term].partials.pop().flatten()
    }

    /// Sends the buckets that have not left, because this process has no shard.
    pub fn send_rest(&mut self, network: &Network) -> Result<()> {
        for bucket in 0..self.buckets.len() {
            if self.buckets[bucket].missing > 0 {
                self.send(bucket, network)?;
            }
        }
        Ok(())
    }

    /// Waits for the totals of the terms that any shard of any process has had.
    pub fn receive(&mut self, network: &Network, is_present: impl Fn(usize) -> bool) -> Result<()> {
        let known = self.buckets.len();
        self.add_buckets(&is_present);
        (known..self.buckets.len()).try_for_each(|bucket| self.send(bucket, network))?;
        for (at, bucket) in self.buckets.iter_mut().enumerate() {
            bucket.transfer = network.finish(CHANNEL + 1 + at)?;
            let (shape, device) = (Shape::new(&[bucket.len])?, &self.terms[bucket.terms[0]].device);
            let (totals, mut start) =
                (Array::from_bytes(bucket.transfer.result.get(), shape, DType::Float32, device)?, 0);
            for &index in &bucket.terms {
                let term = &mut self.terms[index];
                let total = totals.view(totals.layout().slice(0, start, term.shape.numel(), 1)).reshape(term.shape)?;
                let total = Tensor::new(total).to_device(&term.device)?.array().clone();
                term.partials.push(is_present(index).then_some(total));
                start += term.shape.numel();
            }
        }
        Ok(())
    }

    /// Every process makes the same ones.
    fn add_buckets(&mut self, is_present: impl Fn(usize) -> bool) {
        let is_new = |index: usize, term: &Term| term.bucket.is_none() && is_present(index);
        let new = self.terms.iter().enumerate().filter(|&(index, term)| is_new(index, term));
        let total: usize = new.map(|(_, term)| term.shape.numel()).sum();
        let (full, mut is_open) = ((total / BUCKETS).clamp(BUCKET_LEN.start, BUCKET_LEN.end), false);
        for (index, term) in self.terms.iter_mut().enumerate().filter(|(index, term)| is_new(*index, term)) {
            if !is_open {
                self.buckets.push(Bucket::default());
            }
            let at = self.buckets.len() - 1;
            let bucket = &mut self.buckets[at];
            bucket.terms.push(index);
            bucket.len += term.shape.numel();
            (term.bucket, is_open) = (Some(at), bucket.len < full);
        }
    }

    fn send(&mut self, at: usize, network: &Network) -> Result<()> {
        let (bucket, count) = (&mut self.buckets[at], self.pieces.count(network.rank));
        let (len, device) = (bucket.len * size_of::<f32>(), self.terms[bucket.terms[0]].device.clone());
        // Adding -0 changes no bit of any number, not even of +0. So it stands for a term that a subtree lacks.
        let nothing = fill(Shape::default(), (-0.0).into(), DType::Float32, &device)?;
        let own = bucket.transfer.own.resize(count * len)?;
        for piece in 0..count {
            let flat = |&index: &usize| {
                let (term, line) = (&mut self.terms[index], |shape: Shape| Shape::new(&[shape.numel()]));
                match term.partials[piece].take() {
                    Some(sum) => sum.reshape(line(term.shape)?),
                    None => nothing.broadcast_to(&line(term.shape)?),
                }
                .and_then(|part| Tensor::new(part).to_device(&device))
            };
            let parts: Tensors = bucket.terms.iter().map(flat).collect::<Result<_>>()?;
            let joined = Tensor::cat(&parts)?;
            drop(parts);
            joined.array().read(&mut own[piece * len..][..len])?;
        }
        bucket.missing = 0;
        let exchange = Exchange::Reduce { pieces: &self.pieces.list, len, combine: add_floats };
        network.start(CHANNEL + 1 + at, std::mem::take(&mut bucket.transfer), exchange)
    }
}
